"""DGCNN: Chebyshev graph convolution over one graph that is learnt with the weights."""

import torch
from torch import Tensor, nn


class DGCNN(nn.Module):
    """Maps features of shape (batch, nodes, bands) to logits, through `order` Chebyshev terms."""

    def __init__(
        self, nodes: int, bands: int, outputs: int, width: int = 32, order: int = 2, dense: int = 64
    ) -> None:
        super().__init__()
        self.order = order
        self.adjacency = nn.Parameter(nn.init.xavier_normal_(torch.empty(nodes, nodes)))
        self.project = nn.Linear(order * bands, width, bias=False)
        self.classify = nn.Sequential(
            nn.ReLU(inplace=True),
            nn.Flatten(),
            nn.Linear(nodes * width, dense),
            nn.ReLU(),
            nn.Linear(dense, outputs),
        )

    def forward(self, eeg: Tensor) -> Tensor:
        # A product per row is faster than one that is thousands of rows long and ten wide.
        weights = self.project.weight.expand(eeg.shape[0], -1, -1)
        return self.classify(weights @ self.chebyshev_terms(eeg).mT)

    def graph(self) -> Tensor:
        """D^-½ A D^-½, shape (nodes, nodes), where A is the adjacency's positive part."""
        adjacency = self.adjacency.relu()
        degree = adjacency.sum(dim=1)
        scale = (degree + (degree == 0)).rsqrt()
        return scale[:, None] * adjacency * scale

    def chebyshev_terms(self, eeg: Tensor) -> Tensor:
        """Tₖ(L − I) X for each k, side by side: shape (batch, nodes, order × bands)."""
        shifted_laplacian = -self.graph().T
        # With nodes last, one matrix product serves the whole batch.
        terms = [eeg.mT.contiguous()]
        for k in range(1, self.order):
            spread = terms[-1] @ shifted_laplacian
            terms.append(spread if k == 1 else 2 * spread - terms[-2])
        return torch.cat(terms, dim=1).mT
