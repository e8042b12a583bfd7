"""The training loop: epochs, validation and early stopping, for one run or a stack of them."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from affectkit.errors import InputError
from affectkit.models.training.clock import Clock
from affectkit.models.training.device import in_passes
from affectkit.models.training.examples import Examples
from affectkit.models.training.objective import Objective, task_loss
from affectkit.models.training.settings import TrainingSettings
from affectkit.models.training.stack import Stack
from affectkit.workers import keep_freed_memory


class Run:
    """One network on its way through the epochs of one fold."""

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

    def end_epoch(self, training_loss: float, validation: dict[str, float]) -> None:
        self.epoch += 1
        measured = {"training loss": training_loss, **validation}
        for name, value in measured.items():
            if not math.isfinite(value):
                raise InputError(self._why_not_finite(name, value))
            self.curves.setdefault(name, []).append(value)
        if not validation:
            self.best_epoch = self.epoch
        elif validation["validation loss"] < self.best_loss:
            self.best_loss, self.best_epoch = validation["validation loss"], self.epoch
        stalled = 0 < self.settings.patience <= self.epoch - self.best_epoch
        self.finished = stalled or self.epoch == self.settings.epochs
        if self.best_epoch == self.epoch and (validation or self.finished):
            weights = self.objective.network.state_dict()
            self.best_weights = {name: tensor.clone() for name, tensor in weights.items()}

    def _why_not_finite(self, name: str, value: float) -> str:
        network, rate = self.name, self.settings.learning_rate
        return (
            f"{network}: the {name} became {value} in epoch {self.epoch}. Its inputs are finite, "
            f"so either training diverged at learning_rate={rate:g}, or the network divides by 0 "
            f"or takes its log or root. Try learning_rate={rate / 10:g}."
        )


def train(runs: Sequence[Run], device: torch.device, capture: bool, advice: str) -> None:
    """Train runs of one shape and settings together; leave each network at its best epoch.

    They step together, but each counts its own epochs. One that has finished idles along.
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
    most_steps = settings.epochs * max(run.steps_per_epoch for run in runs)
    clock = Clock(runs[0].name, most_steps, device, advice)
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
            clock.tick(step)
        for place, run in enumerate(runs):
            if not run.finished and step % run.steps_per_epoch == 0:
                training_loss = stack.losses[place].item() / run.steps_per_epoch
                stack.losses[place] = 0
                run.end_epoch(training_loss, _validate(run, stack, place))
        if settings.decay_every and runs[0].epoch % settings.decay_every == 0:
            stack.optimizer.param_groups[0]["lr"] /= 10
    for run in runs:
        run.objective.network.load_state_dict(run.best_weights)
        run.objective.cpu().eval().zero_grad()


def _validate(run: Run, stack: Stack, place: int) -> dict[str, float]:
    if not len(run.examples.validation):
        return {}
    device, network = stack.losses.device, run.objective.network
    rows = torch.as_tensor(run.examples.validation + stack.first_rows[place], device=device)
    inputs = {name: values[rows] for name, values in stack.inputs.items()}
    logits = torch.cat(list(in_passes(network.eval(), inputs, device)))
    network.train()
    targets, weights = stack.targets[rows], stack.weights[rows]
    scores = {"validation loss": task_loss(logits, targets, weights).item()}
    if not targets.is_floating_point():
        scores["validation accuracy"] = ((logits.argmax(dim=1) == targets) * weights).mean().item()
    return scores
