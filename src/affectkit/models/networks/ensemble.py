"""Several networks as one, with the temperature that makes their probabilities true."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from affectkit.models.auto.stacking import bias_for_mix, stacking_weights
from affectkit.models.training.loop import TrainingRun


class Ensemble(nn.Module):
    """The mean of its members' logits, divided by a temperature.

    `mix` is each class's share of the training trials, and `bias` belongs to one new person.
    """

    temperature: Tensor
    mix: Tensor
    bias: Tensor

    def __init__(self, members: Sequence[nn.Module], outputs: int) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)
        self.register_buffer("temperature", torch.ones(1))
        self.register_buffer("mix", torch.ones(outputs))
        self.register_buffer("bias", torch.zeros(outputs))

    def forward(self, **inputs: Tensor) -> Tensor:
        logits = torch.stack([member(**inputs) for member in self.members])
        return logits.mean(dim=0) / self.temperature + self.bias

    def fit(self, runs: Sequence[TrainingRun], shares: np.ndarray) -> None:
        """Fit to what each member gave for its own validation rows, which it did not learn from."""
        targets = runs[0].examples.targets
        is_rating = targets.dtype.kind == "f"
        targets = targets[:, None] if is_rating else np.eye(len(self.mix))[targets]
        self.mix.copy_(torch.as_tensor(np.average(targets, axis=0, weights=shares)))
        if not (runs := [run for run in runs if run.best_logits is not None]):
            return
        rows = np.concatenate([run.examples.validation for run in runs])
        logits = np.concatenate([run.best_logits for run in runs])
        weights = np.concatenate([run.examples.weights[run.examples.validation] for run in runs])
        weights *= shares[rows] / np.bincount(rows)[rows]
        self.temperature.fill_(1 / stacking_weights(logits[None], targets[rows], weights).item())

    def match_mix(self, logits: np.ndarray) -> None:
        """Shift the logits so that one person's rows mix the classes as training did."""
        self.bias += torch.as_tensor(bias_for_mix(logits, self.mix.numpy()))
