"""From a study and the user's options to the rows and labels that a model learns from."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from affectkit.errors import InputError
from affectkit.features.blocks import Features
from affectkit.features.cache import Cache
from affectkit.features.extraction import extract
from affectkit.features.extractor import Selection
from affectkit.features.recipe import Needs, Recipe, choose_inputs
from affectkit.models.base import Model, Task, Training
from affectkit.models.calibration import Calibration
from affectkit.models.giveaways import refuse_giveaway
from affectkit.models.options import Options
from affectkit.models.people import calibration_trials, represent_people, trials_with_rows
from affectkit.models.registry import build_model
from affectkit.study.notes import Note
from affectkit.study.study import Study
from affectkit.study.targets import Target, read_target


@dataclass(frozen=True, eq=False)
class Problem:
    """An unfitted model with the rows that it takes, which all hold some signal.

    `calibrating` masks the study's trials that calibrate their person, and `usable` those that
    have a label and rows.
    """

    model: Model
    target: Target
    features: Features
    calibrating: np.ndarray
    usable: np.ndarray
    cache: Cache = field(default_factory=Cache)

    @property
    def scored(self) -> np.ndarray:
        """The trials that may be scored: one whose label calibrates may not."""
        labelled = self.model.task.calibration.kind == "labelled"
        return self.usable & ~self.calibrating if labelled else self.usable

    def rows_of(self, trial_ids: np.ndarray) -> Features:
        return self.features.take(np.isin(self.features.trial_ids, trial_ids))

    def training(self, trial_ids: np.ndarray) -> Training:
        features = self.rows_of(trial_ids[self.usable[trial_ids]])
        if not len(features):
            raise InputError(
                "A fold has no trial to train on that holds this model's inputs. Record more "
                "people, or choose another --hold-out."
            )
        return Training(features, self.target.labels[features.trial_ids])


class Workbench:
    """Holds one study's targets and features, so that every model and control shares them."""

    def __init__(self, study: Study, targets: Sequence[str], options: Options) -> None:
        self.options = options
        self.calibration = Calibration.parse(options.calibration)
        self.study = study.where(*options.where)
        self.targets = [read_target(self.study, spec) for spec in dict.fromkeys(targets)]
        answers = [column for target in self.targets for column in target.columns]
        self.inputs = choose_inputs(self.study, options.inputs, options.sets, skip=answers)
        for target in self.targets:
            for column in self.inputs.columns:
                refuse_giveaway(self.study, column, target)
        self._extracted: list[tuple[Features, Recipe]] = []

    @property
    def notes(self) -> tuple[Note, ...]:
        extraction = (note for features, _ in self._extracted for note in features.notes)
        labels = (note for target in self.targets for note in target.notes)
        return (*self.study.notes, *labels, *extraction, *self._idle_options())

    def model(self, choice: Any, target: Target) -> Model:
        task = Task(target.classes, self.calibration, self.options.seed, self.options.device)
        return build_model(choice, task)

    def load(self, wishes: Sequence[Needs]) -> None:
        """Extract all that will be asked for, reading each file once per window length."""
        for window_s in dict.fromkeys(self._window(needs) for needs in wishes):
            sets = (
                one for needs in wishes if self._window(needs) == window_s for one in needs.sets
            )
            self.features(Needs(tuple(dict.fromkeys(sets)), window_s))

    def features(self, needs: Needs) -> tuple[Features, Recipe]:
        """The blocks that `needs` names, and the settled recipe that gives them."""
        window_s = self._window(needs)
        for features, recipe in self._extracted:
            if recipe.window_s == window_s and set(needs.sets) <= set(features.blocks):
                return features.only(needs.sets), recipe.only(needs.sets)
        selection = Selection(self.options.channels, self.options.bands, window_s)
        planned = replace(
            Recipe.plan(self.study, self.inputs, needs.sets, selection),
            step_s=self.options.step if window_s else None,
            clean_from_rest=window_s is not None and self.calibration.kind == "baseline",
        )
        features, recipe = extract(self.study, planned, self.options.workers, self.options.store)
        self._extracted.append((features, recipe))
        return features.only(needs.sets), recipe

    def problem(self, model: Model, target: Target) -> Problem:
        features, _ = self.features(model.needs(self.inputs))
        calibrating = calibration_trials(model, self.study, features, target.labels)
        features = represent_people(model, features, calibrating, self.options.workers)
        if not (present := features.present).all():
            features = features.take(present)
        labelled = ~np.isnan(target.labels)
        usable = labelled & trials_with_rows(features, len(self.study))
        why = f"Left out: no usable {' or '.join(features.inputs)}."
        lost = [Note(why, name) for name in self.study.trial_names(labelled & ~usable)]
        if len(np.unique(target.labels[usable])) < 2:
            raise InputError(
                f"Only {usable.sum()} of {labelled.sum()} labelled trials have usable signals, "
                "which leaves nothing to tell apart. Run `affectkit check` to see why."
            )
        features = replace(features, notes=(*features.notes, *lost))
        return Problem(model, target, features, calibrating, usable, self.options.store)

    def _idle_options(self) -> list[Note]:
        """Note each of the user's choices that nothing extracted could follow."""
        used = [one for _, recipe in self._extracted for one in recipe.extractors.values()]
        has_eeg = any(hasattr(one, "bands") for one in used)
        has_windows = any(one.window_s for one in used)
        lacking = {} if has_eeg else dict.fromkeys(("channels", "bands"), "there is no EEG")
        if not has_windows:
            lacking |= dict.fromkeys(("window", "step"), "no recording was cut into windows")
        return [
            Note(f"--{name} had no effect: {why}.")
            for name, why in lacking.items()
            if getattr(self.options, name)
        ]

    def _window(self, needs: Needs) -> float | None:
        return self.options.window or needs.window_s
