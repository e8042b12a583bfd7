"""Adam, AdamW and SGD, by PyTorch's fused functions.

Its optimiser classes call the same ones, but import its compiler, which is slow to load.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam
from torch.optim.sgd import sgd

from affectkit.models.training.settings import TrainingSettings

ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False}
SGD: dict[str, Any] = {"momentum": 0.9, "dampening": 0.0, "nesterov": False}


class FusedOptimizer:
    """Its state lies beside the weights from the start, so a GPU can record a step."""

    def __init__(self, weights: Sequence[Tensor], settings: TrainingSettings) -> None:
        self.weights = weights
        self.kind = settings.optimizer
        self.learning_rate = settings.learning_rate
        self.weight_decay = settings.weight_decay
        self._states = [(one, *self._fresh_state(one)) for one in weights]

    def descend(self, loss: Tensor) -> None:
        """Take one step. Weights that the loss does not depend on stay as they are."""
        self._step(torch.autograd.grad(loss, self.weights, allow_unused=True))

    @torch.no_grad()
    def _step(self, found: Sequence[Tensor | None]) -> None:
        # The fused functions read a gradient in the order of its memory.
        used = [
            (gradient.contiguous(), *state)
            for gradient, state in zip(found, self._states, strict=True)
            if gradient is not None
        ]
        gradients, weights, *state = map(list, zip(*used, strict=True))
        shared: dict[str, Any] = {"lr": self.learning_rate, "weight_decay": self.weight_decay}
        shared |= {"fused": True, "maximize": False}
        if self.kind == "sgd":
            sgd(weights, gradients, state[0], **SGD, **shared)
        else:
            means, squares, steps = state
            shared["decoupled_weight_decay"] = self.kind == "adamw"
            adam(weights, gradients, means, squares, [], steps, **ADAM, **shared)

    def _fresh_state(self, weights: Tensor) -> list[Tensor]:
        if self.kind == "sgd":
            return [torch.zeros_like(weights)]
        steps = weights.new_zeros((), dtype=torch.float32)
        return [torch.zeros_like(weights), torch.zeros_like(weights), steps]
