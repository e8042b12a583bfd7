"""The training loop: epochs, validation and early stopping, for one run or a stack of them."""

import logging
import math
import time
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.func import functional_call, stack_module_state, vmap

from affectkit.errors import InputError
from affectkit.models.training.data import Examples
from affectkit.models.training.device import in_passes
from affectkit.models.training.objective import Objective, task_loss
from affectkit.models.training.optimizer import FusedOptimizer
from affectkit.models.training.settings import TrainingSettings
from affectkit.workers.process import keep_freed_memory

LONG_RUN_S = 120
TIMED_STEPS = 9
SLOW_START_S = 2

STEPS_BEFORE_CAPTURE = 3


class LongRunWarning:
    """Times the first steps, and warns if the run will be long: once a model and process."""

    announced: ClassVar[set[str]] = set()

    def __init__(self, name: str, most_steps: int, device: torch.device, advice: str) -> None:
        self.name = name
        self.most_steps = most_steps
        self.device = device
        self.advice = advice
        self._times_s: list[float] = []

    def tick(self, step: int) -> None:
        if step > TIMED_STEPS or self.name in self.announced:
            return
        self._times_s.append(self._now_s())
        # The first step loads libraries, and on a GPU an early one records the graph.
        slow = self._times_s[-1] - self._times_s[0] > SLOW_START_S and self.device.type == "cpu"
        if slow or step == TIMED_STEPS:
            run_s = np.diff(self._times_s).min() * self.most_steps
            if run_s > LONG_RUN_S:
                self.announced.add(self.name)
                logging.getLogger("affectkit").warning(
                    "%s takes up to %.0f minutes a fold on this %s. %s",
                    self.name,
                    run_s / 60,
                    "GPU" if self.device.type == "cuda" else "CPU",
                    self.advice,
                )

    def _now_s(self) -> float:
        if self.device.type == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()


class Stack:
    """Trains several networks in one step, with their examples concatenated and weights stacked.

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
        self.optimizer = FusedOptimizer([one for one in weights if one.requires_grad], settings)
        self._capture = capture and device.type == "cuda"
        self._graph: torch.cuda.CUDAGraph | None = None
        self._steps = 0

    def step(self, rows: Tensor) -> None:
        """Learn from the examples at `rows`, shape (members, batch)."""
        self._steps += 1
        if not self._capture or self._steps <= STEPS_BEFORE_CAPTURE:
            self._optimise(rows)
            return
        if self._graph is None:
            self._graph, self._rows = torch.cuda.CUDAGraph(), rows.clone()
            with torch.cuda.graph(self._graph):
                self._optimise(self._rows)
        self._rows.copy_(rows)
        self._graph.replay()

    def _optimise(self, rows: Tensor) -> None:
        if self._state:
            losses, task = vmap(self._member_loss, randomness="different")(
                self._state, self._batch(rows)
            )
            loss = losses.sum()
        else:
            loss, task = self._objective(*self._batch(rows[0]))
        self.optimizer.descend(loss)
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


class TrainingRun:
    """The state of one network's training on one fold: batches, curves and the best epoch."""

    def __init__(
        self, objective: Objective, examples: Examples, settings: TrainingSettings, seed: int
    ) -> None:
        self.name = type(objective.network).__name__
        self.objective = objective
        self.examples = examples
        self.settings = settings
        rows = min(len(examples.train), settings.windows_per_epoch or len(examples.train))
        self.batch_size = max(2, min(settings.batch_size, rows))
        self.steps_per_epoch = math.ceil(rows / self.batch_size)
        self.curves: dict[str, list[float]] = {}
        self.epoch = self.best_epoch = 0
        self.best_loss = math.inf
        self.best_weights: dict[str, Tensor] = {}
        self.best_logits: np.ndarray | None = None
        """What the best weights gave for the validation rows."""
        self.finished = False
        self._random = np.random.default_rng(seed)

    @property
    def shape(self) -> tuple[object, ...]:
        """Runs of one shape can share a stack."""
        weights = [tensor.shape for tensor in self.objective.state_dict().values()]
        inputs = [values.shape[1:] for values in self.examples.inputs.values()]
        return self.batch_size, *weights, *inputs

    def batches(self) -> Iterator[np.ndarray]:
        """Rows for each step. An epoch's last batch is filled up from its first, never short."""
        while True:
            order = self._random.permutation(self.examples.train)
            yield from np.resize(order, (self.steps_per_epoch, self.batch_size))

    def end_epoch(self, training_loss: float, logits: Tensor | None) -> None:
        self.epoch += 1
        validation = {} if logits is None else self._scores(logits)
        measured = {"training loss": training_loss, **validation}
        for name, value in measured.items():
            if not math.isfinite(value):
                raise InputError(self._why_not_finite(name, value))
            self.curves.setdefault(name, []).append(value)
        if logits is None:
            self.best_epoch = self.epoch
        elif validation["validation loss"] < self.best_loss:
            self.best_loss, self.best_epoch = validation["validation loss"], self.epoch
            self.best_logits = logits.numpy()
        stalled = 0 < self.settings.patience <= self.epoch - self.best_epoch
        self.finished = stalled or self.epoch == self.settings.epochs
        if self.best_epoch == self.epoch and (validation or self.finished):
            weights = self.objective.network.state_dict()
            self.best_weights = {name: tensor.clone() for name, tensor in weights.items()}

    def _scores(self, logits: Tensor) -> dict[str, float]:
        rows = self.examples.validation
        targets = torch.as_tensor(self.examples.targets[rows])
        weights = torch.as_tensor(self.examples.weights[rows]).float()
        scores = {"validation loss": task_loss(logits, targets, weights).item()}
        if not targets.is_floating_point():
            hits = logits.argmax(dim=1) == targets
            scores["validation accuracy"] = (hits * weights).mean().item()
        return scores

    def _why_not_finite(self, name: str, value: float) -> str:
        network, rate = self.name, self.settings.learning_rate
        return (
            f"{network}: the {name} became {value} in epoch {self.epoch}. Its inputs are finite, "
            f"so either training diverged at learning_rate={rate:g}, or the network divides by 0 "
            f"or takes its log or root. Try learning_rate={rate / 10:g}."
        )


def train(runs: Sequence[TrainingRun], device: torch.device, capture: bool, advice: str) -> None:
    """Train runs of one shape and settings together; leave each network at its best epoch.

    They step together, but each counts its own epochs. A finished run keeps stepping, and
    those steps are discarded.
    """
    keep_freed_memory()
    settings = runs[0].settings
    stack = Stack(
        [run.objective.train() for run in runs],
        [run.examples for run in runs],
        settings,
        device,
        capture,
    )
    most_steps = settings.epochs * max(1, settings.members // len(runs))
    most_steps *= max(run.steps_per_epoch for run in runs)
    warning = LongRunWarning(runs[0].name, most_steps, device, advice)
    streams = [run.batches() for run in runs]
    step = 0
    while active := [run for run in runs if not run.finished]:
        until_an_epoch_ends = min(
            run.steps_per_epoch - step % run.steps_per_epoch for run in active
        )
        plan = np.array([[next(one) for one in streams] for _ in range(until_an_epoch_ends)])
        for rows in torch.as_tensor(plan + stack.first_rows[:, None], device=device):
            stack.step(rows)
            step += 1
            warning.tick(step)
        for place, run in enumerate(runs):
            if not run.finished and step % run.steps_per_epoch == 0:
                training_loss = stack.losses[place].item() / run.steps_per_epoch
                stack.losses[place] = 0
                run.end_epoch(training_loss, _validation_logits(run, stack, place))
        if settings.decay_every and runs[0].epoch % settings.decay_every == 0:
            stack.optimizer.learning_rate /= 10
    for run in runs:
        run.objective.network.load_state_dict(run.best_weights)
        run.objective.cpu().eval()


def _validation_logits(run: TrainingRun, stack: Stack, place: int) -> Tensor | None:
    if not len(run.examples.validation):
        return None
    device, network = stack.losses.device, run.objective.network
    rows = torch.as_tensor(run.examples.validation + stack.first_rows[place], device=device)
    inputs = {name: values[rows] for name, values in stack.inputs.items()}
    logits = torch.cat(list(in_passes(network.eval(), inputs, device)))
    network.train()
    return logits.cpu()
