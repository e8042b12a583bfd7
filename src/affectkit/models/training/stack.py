"""One optimiser step for a stack of networks, each on its own batch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.func import functional_call, stack_module_state, vmap

from affectkit.models.training.examples import Examples
from affectkit.models.training.objective import Objective
from affectkit.models.training.settings import TrainingSettings

STEPS_BEFORE_CAPTURE = 3
SGD_MOMENTUM = 0.9


class Stack:
    """Holds the examples on the device, end to end, and the weights side by side.

    Each objective's own weights become views of the stack, so it can be scored alone at any time.
    With `capture`, a GPU records the step once and replays it, with no Python in between.
    """

    def __init__(
        self,
        objectives: Sequence[Objective],
        examples: Sequence[Examples],
        settings: TrainingSettings,
        device: torch.device,
        capture: bool,
    ) -> None:
        def joined(arrays: list[np.ndarray]) -> Tensor:
            tensors = [torch.as_tensor(array, device=device) for array in arrays]
            return torch.cat(tensors) if len(tensors) > 1 else tensors[0]

        names = examples[0].inputs
        self.inputs = {name: joined([one.inputs[name] for one in examples]) for name in names}
        self.targets = joined([one.targets for one in examples])
        self.weights = joined([one.weights for one in examples]).float()
        self.domains = joined([one.domains for one in examples])
        self.first_rows = np.cumsum([0, *(len(one.targets) for one in examples[:-1])])
        self.losses = torch.zeros(len(objectives), device=device)
        """Each member's task loss, summed over the steps since the caller cleared it."""

        for objective in objectives:
            objective.to(device)
        self._objective = objectives[0]
        self._state = _share_weights(objectives) if len(objectives) > 1 else None
        weights = self._state.values() if self._state else self._objective.parameters()
        self._learnt = [tensor for tensor in weights if tensor.requires_grad]
        self._capture = capture and device.type == "cuda"
        self.optimizer = _optimizer(self._learnt, settings, self._capture)
        self._graph: torch.cuda.CUDAGraph | None = None
        self._steps = 0

    def step(self, rows: Tensor) -> None:
        """Learn from the examples at `rows`, shape (members, batch)."""
        self._steps += 1
        if not self._capture or self._steps <= STEPS_BEFORE_CAPTURE:
            self._descend(rows)
            return
        if self._graph is None:
            self._graph, self._rows = torch.cuda.CUDAGraph(), rows.clone()
            with torch.cuda.graph(self._graph):
                self._descend(self._rows)
        self._rows.copy_(rows)
        self._graph.replay()

    def _descend(self, rows: Tensor) -> None:
        if self._state:
            losses, task = vmap(self._member_loss, randomness="different")(
                self._state, self._batch(rows)
            )
            loss = losses.sum()
        else:
            loss, task = self._objective(*self._batch(rows[0]))
        gradients = torch.autograd.grad(loss, self._learnt, allow_unused=True)
        for tensor, gradient in zip(self._learnt, gradients, strict=True):
            # The fused optimisers read a gradient in the order of its memory.
            tensor.grad = None if gradient is None else gradient.contiguous()
        self.optimizer.step()
        self.losses += task

    def _member_loss(self, state: dict[str, Tensor], batch: tuple[Any, ...]) -> Any:
        return functional_call(self._objective, state, batch)

    def _batch(self, rows: Tensor) -> tuple[Any, ...]:
        inputs = {
            name: values.index_select(0, rows.flatten()).unflatten(0, rows.shape)
            for name, values in self.inputs.items()
        }
        return inputs, self.targets[rows], self.weights[rows], self.domains[rows]


def _share_weights(objectives: Sequence[Objective]) -> dict[str, Tensor]:
    parameters, buffers = stack_module_state(list(objectives))
    state = parameters | buffers
    for place, objective in enumerate(objectives):
        for name, tensor in (*objective.named_parameters(), *objective.named_buffers()):
            tensor.data = state[name].data[place]
    return state


def _optimizer(
    weights: list[Tensor], settings: TrainingSettings, capture: bool
) -> torch.optim.Optimizer:
    shared: dict[str, Any] = {"lr": settings.learning_rate, "weight_decay": settings.weight_decay}
    if settings.optimizer == "sgd":
        return torch.optim.SGD(weights, momentum=SGD_MOMENTUM, fused=True, **shared)
    kind = torch.optim.AdamW if settings.optimizer == "adamw" else torch.optim.Adam
    return kind(weights, fused=True, capturable=capture, **shared)
