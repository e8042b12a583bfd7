"""`NetworkModel`: the `Model` that every network subclasses."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy, deepcopy
from dataclasses import replace
from functools import partial
from itertools import chain, product
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn

from affectkit.errors import InputError
from affectkit.features.blocks import Block, Features
from affectkit.models.base import Model, Training
from affectkit.models.networks.budget import Budget
from affectkit.models.networks.ensemble import Ensemble
from affectkit.models.scaling import Scaler, class_weights
from affectkit.models.training.data import (
    Examples,
    Input,
    against_new_person,
    anova_p,
    fit_scaler,
    scale,
    training_domains,
    validation_rows,
)
from affectkit.models.training.device import choose_device, in_passes, reproducibly
from affectkit.models.training.loop import TrainingRun, train
from affectkit.models.training.objective import Adversary, Objective, Outputs
from affectkit.models.training.settings import TrainingSettings

Shapes = Mapping[str, tuple[int, ...]]

FOLDS_ON_A_GPU = 16
# Training rows kept with an adversarial model, to train against a new person's unlabelled rows.
REHEARSED_ROWS = 2048


class NetworkModel(Model):
    """A subclass gives `needs`, `inputs` and `build`, and `outputs` if it adds to the loss.

    Once fitted, `module` maps the inputs, each passed through its entry in `scalers`, to logits.
    For a rating it gives one number, in units of `target_spread` from `target_mean`. With several
    `members`, it is an `Ensemble` of what `build` makes.
    """

    SETTINGS: ClassVar[type[TrainingSettings]] = TrainingSettings
    IN_PROCESSES = True
    STACKS: ClassVar[bool] = False
    """Whether the module runs under `vmap` and in a CUDA graph: no LSTM, no branch on values."""
    SEARCH: ClassVar[Mapping[str, Sequence[Any]]] = {"learning_rate": (1e-2, 1e-3, 1e-4)}
    """The grid that `search=true` tries."""
    FASTER: ClassVar[str] = "Lower epochs or windows_per_epoch, or use --folds, to shorten it."
    """The advice in the warning that a run will be long."""
    SPARE_VALUES: ClassVar[int] = 2**22
    """How many values building may make beyond its weights, when a saved state is restored."""

    axes: dict[str, dict[str, tuple[str, ...]]]
    """The labelled axes of each training block, in order. `inputs` and `build` may read them."""
    block_inputs: dict[str, str]
    """The modality or group of columns that each block comes from."""
    module: Any

    @abstractmethod
    def inputs(self, features: Features) -> dict[str, Input]:
        """Arrange blocks, row by row, as the named arguments of the module's `forward`.

        It always gets the blocks of training: one that new recordings lack is all NaN.
        """

    @abstractmethod
    def build(self, shapes: Shapes) -> nn.Module:
        """Make a fresh module with `task.outputs` outputs. `shapes` leave out rows and masks."""

    def outputs(self, module: Any, inputs: Mapping[str, Tensor]) -> Outputs:
        """One pass while training."""
        return Outputs(module(**inputs))

    def pretrain(self, inputs: Mapping[str, Tensor], classes: Tensor) -> None:
        """Set a fresh module's weights from the scaled training rows. Ratings are all class 0."""

    def fit(self, training: Training) -> None:
        vars(self).update(vars(next(self.fit_together([training]))))

    def folds_at_once(self) -> int:
        return FOLDS_ON_A_GPU if choose_device(self.task.device).type == "cuda" else 1

    def fit_together(self, folds: Sequence[Training]) -> Iterator[Self]:
        if len(folds) > 1 and not self._stacks:
            for fold in folds:
                yield from self.fit_together([fold])
            return
        best: dict[int, tuple[float, Self]] = {}
        for settings in self._candidates():
            models = [copy(self) for _ in folds]
            runs = [one._start(fold, settings) for one, fold in zip(models, folds, strict=True)]
            self._train(list(chain(*runs)))
            for place, (model, own) in enumerate(zip(models, runs, strict=True)):
                model.curves, model.best_epoch = own[0].curves, own[0].best_epoch
                if isinstance(model.module, Ensemble):
                    model.module.fit(own, folds[place].shares)
                loss = sum(run.best_loss for run in own)
                if place not in best or loss < best[place][0]:
                    best[place] = loss, model
        yield from (model for _, model in best.values())

    def adapt(self, features: Features, labels: np.ndarray | None) -> Self:
        """Fine-tune on labelled rows. Align the embedding, and the mix, to unlabelled ones."""
        model = copy(self)
        model.module = deepcopy(self.module)
        if self.settings.adapt_steps and (labels is not None or self.rehearsal):
            model._tune(features, labels)
        mixes = self.task.calibration.uses_session and self.task.categories
        if mixes and self.balances_classes and isinstance(model.module, Ensemble):
            model.module.match_mix(model._logits(features).numpy())
        return model

    def _tune(self, features: Features, labels: np.ndarray | None) -> None:
        inputs = self._arrange(features)
        new = scale(inputs, self.scalers)
        if labels is None:
            examples = against_new_person(self._examples(**self.rehearsal), new)
        else:
            examples = self._examples(new, labels)
        gentle = {"learning_rate": self.settings.learning_rate / 10, "decay_every": 0}
        brief = {"epochs": self.settings.adapt_steps, "windows_per_epoch": self.settings.batch_size}
        settings = self.settings.model_copy(update=gentle | brief)
        with reproducibly(self.task.seed, torch.device("cpu")):
            runs = [self._run(member, inputs, examples, settings) for member in self.members]
        for run in runs:
            run.objective.freeze_batch_norm = True
        self._train(runs)

    @property
    def members(self) -> list[Any]:
        """The modules that `build` made."""
        return list(self.module.members) if isinstance(self.module, Ensemble) else [self.module]

    @property
    def balances_classes(self) -> bool:
        return self.settings.class_weights

    def predict(self, features: Features) -> np.ndarray:
        logits = self._logits(features)
        if self.task.classes:
            return logits.softmax(dim=1).numpy()
        return logits.numpy() * self.target_spread + self.target_mean

    def apply(self, method: Callable[..., Any], features: Features) -> list[Any]:
        """Call the module, or a method with the same arguments, on a few rows at a time."""
        device = choose_device(self.task.device)
        self.module.to(device)
        with reproducibly(self.task.seed, device):
            results = list(in_passes(method, scale(self._arrange(features), self.scalers), device))
        self.module.cpu()
        return results

    def attention(self, features: Features) -> dict[str, np.ndarray]:
        """The mean, over rows and members, of each tensor that a member's `attention` names."""

        def summed(**inputs: Tensor) -> list[dict[str, Tensor]]:
            found = (member.attention(**inputs) for member in self.members)
            return [{name: one.sum(dim=0) for name, one in own.items()} for own in found]

        sums = list(chain(*self.apply(summed, features)))
        count = len(features) * len(self.members)
        totals = {name: torch.stack([one[name] for one in sums]).sum(dim=0) for name in sums[0]}
        return {name: total.cpu().numpy() / count for name, total in totals.items()}

    def details(self, features: Features) -> dict[str, Any]:
        size = sum(tensor.numel() for tensor in self.module.parameters())
        return {"size": size, "curves": self.curves, "epoch": self.best_epoch}

    def state(self) -> dict[str, Any]:
        return {
            "settings": self.settings.model_dump(mode="json"),
            "blocks": [
                [name, self.block_inputs[name], [[axis, list(one)] for axis, one in axes.items()]]
                for name, axes in self.axes.items()
            ],
            "shapes": [[name, list(shape)] for name, shape in self.shapes.items()],
            "scalers": {name: scaler._asdict() for name, scaler in self.scalers.items()},
            "target": [self.target_mean, self.target_spread],
            "weights": {name: one.numpy() for name, one in self.module.state_dict().items()},
            "rehearsal": self.rehearsal,
            "curves": self.curves,
            "epoch": self.best_epoch,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self.settings = self.SETTINGS.model_validate(state["settings"])
        self.block_inputs = {name: source for name, source, _ in state["blocks"]}
        self.axes = {
            name: {axis: tuple(labels) for axis, labels in axes}
            for name, _, axes in state["blocks"]
        }
        self.shapes = {name: tuple(shape) for name, shape in state["shapes"]}
        self.scalers = {name: Scaler(**one) for name, one in state["scalers"].items()}
        self.target_mean, self.target_spread = state["target"]
        self.rehearsal: dict[str, Any] = state["rehearsal"]
        self.curves, self.best_epoch = state["curves"], state["epoch"]
        budget = Budget(state["weights"].values(), self.SPARE_VALUES)
        with reproducibly(self.task.seed, torch.device("cpu")), budget:
            self._join([self.build(self.shapes) for _ in range(self.settings.members)])
        self.module.load_state_dict({k: torch.tensor(v) for k, v in state["weights"].items()})

    @property
    def _stacks(self) -> bool:
        # A stack has one learning rate, and a recorded step cannot change it.
        return self.STACKS and not self.settings.decay_every

    @property
    def _adversarial(self) -> bool:
        return getattr(self.settings, "reversal", False)

    def _candidates(self) -> list[TrainingSettings]:
        grid = self.SEARCH if self.settings.search else {}
        return [
            self.settings.model_copy(update=dict(zip(grid, values, strict=True)))
            for values in product(*grid.values())
        ]

    def _join(self, members: Sequence[nn.Module]) -> None:
        self.module = Ensemble(members, self.task.outputs) if members[1:] else members[0]
        self.module.eval()

    def _logits(self, features: Features) -> Tensor:
        return torch.cat(self.apply(self.module, features)).cpu().double()

    def _arrange(self, features: Features) -> dict[str, Input]:
        blocks = {
            name: features.blocks.get(name)
            or Block.missing(len(features), axes, self.block_inputs[name])
            for name, axes in self.axes.items()
        }
        return self.inputs(replace(features, blocks=blocks))

    def _start(self, fold: Training, settings: TrainingSettings) -> list[TrainingRun]:
        """Fit one fold's scalers, and build each member afresh with its training run."""
        features, labels, seed = fold.features, fold.labels, self.task.seed
        self.settings = settings
        self.axes = {name: dict(block.axes) for name, block in features.blocks.items()}
        self.block_inputs = {name: block.input for name, block in features.blocks.items()}
        split = partial(validation_rows, features.rows, self._classes(labels), settings.validation)
        held = np.array([split(seed, turn) for turn in range(settings.members)])
        if settings.search and not held.any():
            raise InputError(
                "search=true compares settings on validation people or trials, and this fold has "
                "none. Set validation above 0, add recordings, or leave the search out."
            )
        rows = np.flatnonzero(~held.all(axis=0))
        inputs = self._arrange(features)
        self.shapes = {name: one.values.shape[1:] for name, one in inputs.items()}
        self.scalers = {name: fit_scaler(one, rows) for name, one in inputs.items()}
        if settings.select_p < 1:
            self._select(inputs, fold, rows)
        self.target_mean, self.target_spread = float(labels.mean()), float(labels.std()) or 1.0

        scaled = scale(inputs, self.scalers)
        self.rehearsal = {}
        if self._adversarial and self.task.calibration.uses_session:
            kept = np.random.default_rng(seed).permutation(rows)[:REHEARSED_ROWS]
            sample = {name: values[kept] for name, values in scaled.items()}
            self.rehearsal = {"inputs": sample, "labels": labels[kept]}
        runs = []
        for turn, own in enumerate(held):
            examples = self._examples(scaled, labels, own)
            examples.domains[~own] = training_domains(features.rows[~own])
            with reproducibly(seed + turn, torch.device("cpu")):
                self.module = self.build(self.shapes)
                known = {name: torch.as_tensor(one[~own]) for name, one in scaled.items()}
                self.pretrain(known, torch.as_tensor(self._classes(labels[~own])))
                runs.append(self._run(self.module, inputs, examples, settings))
        self._join([run.objective.network for run in runs])
        return runs

    def _select(self, inputs: Mapping[str, Input], fold: Training, rows: np.ndarray) -> None:
        """Zero the features that fail the ANOVA. Each input keeps at least its best one."""
        for name, one in inputs.items():
            if one.scaled and one.selectable:
                p = anova_p(one, rows, fold.features.trial_ids, fold.labels, not self.task.classes)
                self.scalers[name].inverse_std[(p >= self.settings.select_p) & (p > p.min())] = 0

    def _classes(self, labels: np.ndarray) -> np.ndarray:
        return labels.astype(np.int64) if self.task.classes else np.zeros(len(labels), np.int64)

    def _examples(
        self, inputs: dict[str, np.ndarray], labels: np.ndarray, held: np.ndarray | None = None
    ) -> Examples:
        held = np.zeros(len(labels), dtype=bool) if held is None else held
        classes, weights = self._classes(labels), np.ones(len(labels))
        sides = np.flatnonzero(~held), np.flatnonzero(held)
        if self.settings.class_weights:
            for side in filter(len, sides):
                weights[side] = class_weights(classes[side])
        ratings = ((labels - self.target_mean) / self.target_spread).astype(np.float32)
        targets = classes if self.task.classes else ratings
        return Examples(inputs, targets, weights, np.zeros_like(classes), *sides)

    def _run(
        self,
        module: nn.Module,
        inputs: Mapping[str, Input],
        examples: Examples,
        settings: TrainingSettings,
    ) -> TrainingRun:
        noisy = [name for name, one in inputs.items() if one.noisy]
        objective = Objective(module.eval(), self.outputs, settings, noisy)
        # A first pass gives the embedding's width, and initialises any lazy layer.
        sample = {name: torch.as_tensor(values[:2]) for name, values in examples.inputs.items()}
        embedding = self.outputs(module, sample).embedding
        if self._adversarial and embedding is not None and examples.domains.any():
            domains = int(examples.domains.max()) + 1
            objective.adversary = Adversary(embedding.shape[-1], domains, self.settings.alpha)
        return TrainingRun(objective, examples, settings, self.task.seed)

    def _train(self, runs: Sequence[TrainingRun]) -> None:
        device = choose_device(self.task.device)
        stacks: dict[object, list[TrainingRun]] = {}
        for run in runs:
            stacks.setdefault(run.shape if self._stacks else run, []).append(run)
        for stack in stacks.values():
            with reproducibly(self.task.seed, device):
                train(stack, device, self._stacks, self.FASTER)
