"""The `Model` type."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from affectkit.features.blocks import Features, first_rows
from affectkit.features.recipe import Inputs, Needs
from affectkit.models.calibration import Calibration, SubjectStatistics, standardise
from affectkit.signals.lazy import cached_property


@dataclass(frozen=True)
class Task:
    """What a model is built for. Without `classes` the target is continuous.

    `ordered` classes are the steps of a rating scale, named by their numbers.
    """

    classes: tuple[str, ...]
    calibration: Calibration = field(default_factory=Calibration)
    seed: int = 0
    device: str = "auto"
    ordered: bool = False

    @property
    def outputs(self) -> int:
        return len(self.classes) or 1

    @property
    def categories(self) -> tuple[str, ...]:
        """The classes, unless they are a scale's steps, which mostly count as ratings."""
        return () if self.ordered else self.classes


@dataclass(frozen=True, eq=False)
class Training:
    """One training fold: a label for each row, as a class index or a rating, in floats.

    A class may be absent.
    """

    features: Features
    labels: np.ndarray

    @cached_property
    def shares(self) -> np.ndarray:
        """Each row's share of its trial, so that a long trial counts as much as a short one."""
        windows = np.diff(first_rows(self.features.trial_ids), append=len(self.labels))
        return np.repeat(1 / windows, windows)


class Settings(BaseModel):
    """A model's settings, as in `--model attgraph:epochs=10,reversal=false`."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class Model(ABC):
    """Says which features it `needs`; then `fit`, `adapt` to a new person, and `predict`.

    Those three take rows that went through `normalise`. That step learns nothing from other people
    or from labels, so it is done once for all folds.
    """

    SETTINGS: ClassVar[type[Settings]] = Settings
    INPUTS: ClassVar[str] = "any"
    """What `affectkit models` lists as its inputs, beside the docstring's first line."""
    IN_PROCESSES: ClassVar[bool] = False
    """Whether folds need a process each, rather than a thread."""

    def __init__(self, settings: Any, task: Task) -> None:
        self.settings = settings
        self.task = task

    @property
    def balances_classes(self) -> bool:
        """Whether fitting gave all classes the same weight."""
        return True

    def needs(self, inputs: Inputs) -> Needs:
        """Name the blocks to extract, or raise an InputError that says what the study lacks."""
        return Needs(inputs.usual())

    def encode(self, features: Features) -> Features:
        """Change each row by a fixed formula, ahead of calibration."""
        return features

    def normalise(
        self, person: Features, calibrating: np.ndarray
    ) -> tuple[Features, SubjectStatistics]:
        """Encode one person's rows, and standardise them on those that `calibrating` masks."""
        encoded = self.encode(person)
        statistics = self.statistics(encoded.take(calibrating))
        return standardise(encoded, statistics), statistics

    def statistics(self, recordings: Features) -> SubjectStatistics:
        """What one person's rows are standardised on, from their encoded calibration rows."""
        return self.task.calibration.statistics(recordings)

    def personalise(self, recordings: Features, labels: np.ndarray) -> Self:
        """`adapt` to normalised calibration rows, with their labels only if those are allowed."""
        if not len(recordings):
            return self
        return self.adapt(recordings, labels if self.task.calibration.uses_labels else None)

    def windows_needed(self, trials: int, columns: int) -> int | None:
        """How many of each trial's windows `fit` needs, if they keep its mean. None is all."""
        return None

    @abstractmethod
    def fit(self, training: Training) -> None:
        """Learn from one fold. Any validation is split from it by whole people or trials."""

    def folds_at_once(self) -> int:
        """How many folds `fit_together` should be given. Above 1, groups run one after another."""
        return 1

    def fit_together(self, folds: Sequence[Training]) -> Iterator[Self]:
        """Yield a fitted copy for each fold. A GPU can train several in the time of one."""
        for training in folds:
            model = deepcopy(self)
            model.fit(training)
            yield model

    def adapt(self, features: Features, labels: np.ndarray | None) -> Self:
        """Return a model for one new person, from their calibration rows. This one is unchanged.

        `labels` are given under `labelled:K` alone.
        """
        return self

    @abstractmethod
    def predict(self, features: Features) -> np.ndarray:
        """Give probabilities, shape (rows, classes), or ratings, shape (rows, 1).

        A row's result does not depend on the other rows. Any value may be NaN, and a block may be
        absent altogether where new recordings lack a modality.
        """

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """All that was learnt, as nested JSON values and NumPy arrays, with nobody's name."""

    @abstractmethod
    def restore(self, state: Mapping[str, Any]) -> None:
        """Take back a `state`, in which tuples have become lists."""

    def details(self, features: Features) -> dict[str, Any]:
        """What the report may draw of a fitted model, given held-out rows, as JSON values.

        Known keys: `size` (parameters), `curves` ({name: a value per epoch}), `input_weights`
        ({input: weight}), `maps` ({title: {channel: value}}) and `maps_by_class` ({class: maps}).
        """
        return {}
