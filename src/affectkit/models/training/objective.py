"""The training loss: the task's, plus a network's own penalty and the domain adversary's."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn

from affectkit.models.training.settings import TrainingSettings


class Outputs(NamedTuple):
    """One pass while training. The loss is `task_weight` × the task's loss + `penalty`.

    `embedding`, shape (rows, width) or (rows, nodes, width), goes to the domain adversary.
    """

    logits: Tensor
    embedding: Tensor | None = None
    penalty: Tensor | None = None
    task_weight: float = 1.0


def cross_entropies(logits: Tensor, classes: Tensor, smoothing: float = 0.0) -> Tensor:
    """One for each row. In a stack, PyTorch's `cross_entropy` runs in Python and imports SymPy."""
    logs = logits.log_softmax(dim=1)
    own = logs.gather(1, classes.unsqueeze(1)).squeeze(1)
    return -(own.lerp(logs.mean(dim=1), smoothing) if smoothing else own)


def task_loss(logits: Tensor, targets: Tensor, weights: Tensor, smoothing: float = 0.0) -> Tensor:
    """Weighted cross-entropy for class indices, and squared error for ratings."""
    if targets.is_floating_point():
        losses = (logits[:, 0] - targets) ** 2
    else:
        losses = cross_entropies(logits, targets, smoothing)
    return (losses * weights).mean()


def with_noise(values: Tensor, spread: float) -> Tensor:
    return values.add(torch.randn_like(values), alpha=spread) if spread else values


def reverse_gradient(values: Tensor, alpha: float) -> Tensor:
    """The same values, through which the gradient flows multiplied by −`alpha`."""
    return torch.lerp(values.detach(), values, -alpha)


class Adversary(nn.Module):
    """Tells domains apart from an embedding, and so teaches the network to hide them."""

    def __init__(self, width: int, domains: int, alpha: float, hidden: int = 100) -> None:
        super().__init__()
        self.alpha = alpha
        self.classify = nn.Sequential(
            nn.Linear(width, hidden, bias=False),
            nn.BatchNorm1d(hidden, track_running_stats=False),
            nn.ReLU(),
            nn.Linear(hidden, domains),
        )

    def forward(self, embedding: Tensor, domains: Tensor) -> Tensor:
        if embedding.ndim == 3:
            domains = domains[:, None].expand(embedding.shape[:2]).flatten()
            embedding = embedding.flatten(0, 1)
        logits = self.classify(reverse_gradient(embedding, self.alpha))
        return cross_entropies(logits, domains).mean()


class Objective(nn.Module):
    """A network with all that training adds to it. Maps a batch to its loss."""

    def __init__(
        self,
        network: nn.Module,
        outputs: Callable[[Any, Mapping[str, Tensor]], Outputs],
        settings: TrainingSettings,
        noisy: Collection[str],
    ) -> None:
        super().__init__()
        self.network = network
        self.outputs = outputs
        self.noise = settings.noise
        self.noisy = noisy
        self.smoothing = settings.label_smoothing
        self.adversary: Adversary | None = None
        self.freeze_batch_norm = False
        """For fine-tuning, where one person's few rows would give poor batch statistics."""

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for layer in self.network.modules():
            if self.freeze_batch_norm and getattr(layer, "track_running_stats", False):
                layer.eval()
        return self

    def forward(
        self, inputs: dict[str, Tensor], targets: Tensor, weights: Tensor, domains: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The whole loss, and the task's part of it."""
        noisy = {name: with_noise(inputs[name], self.noise) for name in self.noisy}
        result = self.outputs(self.network, inputs | noisy)
        task = task_loss(result.logits, targets, weights, self.smoothing)
        loss = task if result.task_weight == 1 else result.task_weight * task
        if result.penalty is not None:
            loss = loss + result.penalty
        if self.adversary is not None:
            loss = loss + self.adversary(result.embedding, domains)
        return loss, task.detach()
