"""A model with the rows and labels that it learns from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from threading import Lock
from typing import Any, Self

import numpy as np

from affectkit.errors import InputError
from affectkit.evaluation.delays import choose_delay
from affectkit.evaluation.design import lengths_s
from affectkit.features.blocks import Block, Features
from affectkit.features.storage import allocate
from affectkit.models.base import Model, Task, Training
from affectkit.models.calibration import uncalibrated_inputs
from affectkit.models.registry import build_model
from affectkit.options import TrainOptions
from affectkit.study.notes import Note
from affectkit.study.order import PLACE, known_places
from affectkit.study.study import Study, name_trials
from affectkit.study.targets import Target
from affectkit.study.trace_targets import TraceTarget
from affectkit.workers import Workers

# Each trial is thinned by itself, so one fold can do it for all.
_THINNING = Lock()


@dataclass(frozen=True, eq=False)
class Problem:
    """An unfitted model with its normalised rows, which all hold some signal.

    Each row has a label, which is NaN where there is none, and may be `calibrating` its person.
    With a mask of `skewed` rows, new people are also scored as if they had only those.
    A trace has `delayed` labels for each delay that may be chosen, and `labels` at `delay_s`.
    """

    model: Model
    features: Features
    labels: np.ndarray
    calibrating: np.ndarray
    skewed: np.ndarray | None = None
    delayed: Mapping[float, np.ndarray] = field(default_factory=dict)
    delay_s: float | None = None
    _thinned: dict[int, tuple[Features, np.ndarray]] = field(default_factory=dict, init=False)

    @property
    def labelled(self) -> np.ndarray:
        return ~np.isnan(self.labels)

    @property
    def scored(self) -> np.ndarray:
        """Mask the rows that may be scored. A row whose label calibrates may not."""
        return self.labelled & ~(self.calibrating & self.model.task.calibration.uses_labels)

    def rows_of(self, trial_ids: np.ndarray) -> np.ndarray:
        return np.isin(self.features.trial_ids, trial_ids)

    def trials_of(self, rows: np.ndarray) -> np.ndarray:
        return np.unique(self.features.trial_ids[rows])

    def take(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            features=self.features.take(rows),
            labels=self.labels[rows],
            calibrating=self.calibrating[rows],
            skewed=None,
            delayed={delay_s: labels[rows] for delay_s, labels in self.delayed.items()},
        )

    def aligned_on(self, trial_ids: np.ndarray) -> Self:
        """With a trace's labels at the delay that suits these trials."""
        if not self.delayed:
            return self
        classes = len(self.model.task.classes)
        delay_s = choose_delay(self.features, self.delayed, self.rows_of(trial_ids), classes)
        return replace(self, labels=self.delayed[delay_s], delay_s=delay_s)

    def training(self, trial_ids: np.ndarray) -> Training:
        if not (rows := self.rows_of(trial_ids) & self.labelled).any():
            raise InputError(
                "A fold has no trial to train on that holds this model's inputs. Record more "
                "people, or choose another --hold-out."
            )
        columns = sum(block.flat.shape[1] for block in self.features.blocks.values())
        trials = len(self.trials_of(rows))
        is_windowed = trials < rows.sum() and not self.delayed
        if is_windowed and (most := self.model.windows_needed(trials, columns)):
            with _THINNING:
                if most not in self._thinned:
                    self._thinned[most] = self.features.thinned(most)
            features, kept = self._thinned[most]
            return Training(features.take(rows[kept]), self.labels[kept][rows[kept]])
        return Training(self.features.take(rows), self.labels[rows])


def model_for(choice: Any, target: Target, options: TrainOptions) -> Model:
    task = Task(target.classes, options.calibration, options.seed, options.device, target.ordered)
    return build_model(choice, task)


def make_problem(
    model: Model, features: Features, study: Study, target: Target, workers: Workers
) -> Problem:
    """Label the rows and calibrate each person. Its notes name the trials that are left out."""
    delayed = {}
    if isinstance(target, TraceTarget):
        delayed = target.of_windows(features.rows, lengths_s(study, features.spans))
        rows = features.rows.assign(end_s=features.rows["start_s"] + target.labeller.window_s)
        features = replace(features, rows=rows, notes=(*features.notes, *target.gaps(rows)))
    labels = next(iter(delayed.values())) if delayed else target.of_rows(features.rows)
    places = known_places(study, ~np.isnan(target.labels))[features.trial_ids]
    features = replace(features, rows=features.rows.assign(**{PLACE: places}))
    calibrating = model.task.calibration.choose(features, labels, model.task.categories)
    problem = normalised(Problem(model, features, labels, calibrating, None, delayed), workers)
    wanted = features.rows[~np.isnan(labels)].drop_duplicates("trial_id")
    usable = wanted["trial_id"].isin(problem.trials_of(problem.labelled))
    if len(np.unique(problem.labels[problem.labelled])) < 2:
        raise InputError(
            f"Only {usable.sum()} of {len(wanted)} labelled trials have usable signals, "
            "which leaves nothing to tell apart. Run `affectkit check` to see why."
        )
    why = f"Left out: no usable {' or '.join(features.inputs)}."
    lost = [Note(why, name) for name in name_trials(wanted[~usable])]
    notes = (*features.notes, *uncalibrated_inputs(features, calibrating), *lost)
    return replace(problem, features=replace(problem.features, notes=notes))


def normalised(raw: Problem, workers: Workers) -> Problem:
    """Normalise each person's rows on their own recordings, and drop the rows without signal."""

    def normalise(rows: np.ndarray) -> Features:
        return raw.model.normalise(raw.features.take(rows), raw.calibrating[rows])[0]

    people = list(raw.features.people.values())
    here = replace(workers, cluster=None)  # Sending the rows would cost more than the work.
    blocks: dict[str, Block] = {}
    for rows, part in zip(people, here.map(normalise, people, "Preparing people"), strict=True):
        for name, block in part.blocks.items():
            if name not in blocks:
                shape = (len(raw.features), *block.values.shape[1:])
                blocks[name] = replace(block, values=allocate(shape, block.values.dtype))
            blocks[name].values[rows] = block.values
    problem = replace(raw, features=replace(raw.features, blocks=blocks))
    present = problem.features.present
    return problem if present.all() else problem.take(present)
