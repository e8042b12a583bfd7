"""A deep belief network: restricted Boltzmann machines, learnt one by one and then fine-tuned."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn


class RBM(nn.Module):
    """Binary hidden units over binary visible ones, or over Gaussian ones of unit variance."""

    visible_bias: Tensor

    def __init__(self, visible: int, hidden: int, gaussian: bool) -> None:
        super().__init__()
        self.linear = nn.Linear(visible, hidden)
        self.gaussian = gaussian
        self.register_buffer("visible_bias", torch.zeros(visible))

    def forward(self, visible: Tensor) -> Tensor:
        return self.linear(visible).sigmoid()

    def reconstruct(self, hidden: Tensor) -> Tensor:
        mean = hidden @ self.linear.weight + self.visible_bias
        return mean if self.gaussian else mean.sigmoid()

    @torch.no_grad()
    def contrast(self, visible: Tensor, rate: float) -> None:
        """One step of contrastive divergence on a batch."""
        hidden = self(visible)
        dreamt = self.reconstruct(hidden.bernoulli())
        dreamt_hidden = self(dreamt)
        step = rate / len(visible)
        self.linear.weight.add_(hidden.T @ visible - dreamt_hidden.T @ dreamt, alpha=step)
        self.linear.bias.add_((hidden - dreamt_hidden).sum(dim=0), alpha=step)
        self.visible_bias.add_((visible - dreamt).sum(dim=0), alpha=step)


class DBN(nn.Module):
    def __init__(self, features: int, outputs: int, widths: Sequence[int] = (128, 64)) -> None:
        super().__init__()
        self.machines = nn.ModuleList(
            RBM(visible, hidden, gaussian=depth == 0)
            for depth, (visible, hidden) in enumerate(pairwise([features, *widths]))
        )
        self.classifier = nn.Linear(widths[-1], outputs)

    def forward(self, values: Tensor) -> Tensor:
        for machine in self.machines:
            values = machine(values)
        return self.classifier(values)

    @torch.no_grad()
    def pretrain(self, values: Tensor, steps: int, batch_size: int) -> None:
        """Fit each machine, without labels, to what the one below makes of standardised rows."""
        machine: RBM
        for machine in self.machines:  # type: ignore[assignment]
            # Gaussian units are unbounded, and diverge at the rate that suits binary ones.
            rate = 0.005 if machine.gaussian else 0.05
            for rows in torch.randint(len(values), (steps, batch_size)):
                machine.contrast(values[rows], rate)
            values = machine(values)
