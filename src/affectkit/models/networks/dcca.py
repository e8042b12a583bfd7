"""Deep canonical correlation analysis of two views, under a classifier."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from affectkit.models.networks.layers import Dense, Fusion


def canonical_correlations(first: Tensor, second: Tensor, ridge: float = 1e-3) -> Tensor:
    """The singular values of Σ₁₁^-½ Σ₁₂ Σ₂₂^-½ for two projections (batch, width)."""
    return torch.linalg.svdvals(_whitened(first, ridge).T @ _whitened(second, ridge)).float()


def _whitened(values: Tensor, ridge: float) -> Tensor:
    centred = (values - values.mean(dim=0)).double() / (len(values) - 1) ** 0.5
    covariance = centred.T @ centred + ridge * torch.eye(values.shape[1], device=values.device)
    return torch.linalg.solve_triangular(
        torch.linalg.cholesky(covariance), centred.T, upper=False
    ).T


class Projection(Dense):
    """Dense layers that end in a linear one."""

    def __init__(self, features: int, hidden: int, width: int, dropout: float) -> None:
        super().__init__(features, [hidden, hidden], dropout)
        self.layers.append(nn.Linear(hidden, width))
        self.width = width


class DCCA(Fusion):
    """`views` names two inputs, each with its number of features."""

    def __init__(
        self,
        views: Mapping[str, int],
        outputs: int,
        width: int = 64,
        components: int = 8,
        dropout: float = 0.3,
    ) -> None:
        branches = {
            name: Projection(features, width, components, dropout)
            for name, features in views.items()
        }
        super().__init__(branches, [], outputs, dropout)

    def with_correlation_loss(self, **inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The logits, and 1 − the mean canonical correlation of the batch's two projections."""
        first, second = self.embed(**inputs)
        logits = self.classifier(torch.cat([first, second], dim=1))
        return logits, 1 - canonical_correlations(first, second).mean()
