"""A trained model with all that it needs to go from raw files to predictions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from affectkit.errors import InputError, listed
from affectkit.features.blocks import Features, mean_of_runs
from affectkit.features.extraction import extract
from affectkit.features.recipe import Recipe
from affectkit.models.base import Model
from affectkit.models.calibration import Reference
from affectkit.models.options import Options
from affectkit.models.outputs import prediction_table
from affectkit.models.people import calibration_trials, measure_reference
from affectkit.study.notes import Note
from affectkit.study.study import Study
from affectkit.study.targets import labels_for


@dataclass(frozen=True, eq=False)
class Predicted:
    """Tables of predictions per trial and per window, and what was assumed or left out."""

    trials: pd.DataFrame
    windows: pd.DataFrame
    notes: tuple[Note, ...]


@dataclass(frozen=True, eq=False)
class Trained:
    """`target` is as the user wrote it. `reading` holds the training study's reader options.

    A model that was calibrated to one person holds their `reference`.
    """

    name: str
    model: Model
    recipe: Recipe
    target: str
    reading: Mapping[str, Mapping[str, Any]]
    card: Mapping[str, Any]
    reference: Reference | None = None

    def estimate(self, features: Features) -> np.ndarray:
        """Outputs for one person's rows, NaN for those without signal. Calibrate first."""
        outputs = np.full((len(features), self.model.task.outputs), np.nan)
        rows = self.model.represent(self.model.encode(features), self.reference or {})
        if (present := rows.present).any():
            outputs[present] = self.model.predict(rows.take(present))
        return outputs

    def calibrated(self, features: Features, labels: np.ndarray, calibrating: np.ndarray) -> Self:
        """Fit to one person as in scoring. `labels` and `calibrating` go by trial id."""
        recordings = self.model.encode(features.take(calibrating[features.trial_ids]))
        reference = measure_reference(self.model, recordings, calibrating)
        recordings = self.model.represent(recordings, reference)
        recordings = recordings.take(recordings.present)
        labelled = self.model.task.calibration.kind == "labelled"
        model = self.model.adapt(recordings, labels[recordings.trial_ids] if labelled else None)
        return replace(self, model=model, reference=reference)

    @property
    def needs_calibration(self) -> bool:
        return self.reference is None and self.model.task.calibration.kind != "none"

    def features(self, study: Study, options: Options) -> Features:
        if not self.recipe.columns and not set(study.modalities) & set(self.recipe.extractors):
            raise InputError(
                f"The model takes {listed(self.recipe.extractors)}, and {study.table_name} names "
                "no such file. Add that column."
            )
        return extract(study, self.recipe, options.workers, options.store)[0]

    def predict(self, study: Study, options: Options) -> Predicted:
        """Predict every trial but the rest recordings, calibrating to each person as needed."""
        features, labels = self.features(study, options), self.known_labels(study)
        calibrating = self.calibration_trials(study, features, labels)
        outputs = np.full((len(features), self.model.task.outputs), np.nan)
        for rows in features.rows.groupby("subject", sort=False).indices.values():
            own = features.take(rows)
            if own.present.any():
                ready = self.calibrated(own, labels, calibrating) if calibrating.any() else self
                outputs[rows] = ready.estimate(own)
        shown = ~features.rows["baseline"].to_numpy()
        if not (estimated := shown & ~np.isnan(outputs[:, 0])).any():
            reasons = dict.fromkeys(note.text for note in features.notes)
            raise InputError(" ".join(["No trial has a signal to predict from.", *reasons]))
        lost = np.setdiff1d(features.trial_ids[shown], features.trial_ids[estimated])
        notes = [Note("No estimate: no usable signal.", name) for name in study.trial_names(lost)]
        if self.needs_calibration:
            notes.append(Note(self.model.task.calibration.assumption))
        rows = features.rows[shown].reset_index(drop=True)
        trials, windows = self._tables(rows, outputs[shown], labels)
        return Predicted(trials, windows, (*study.notes, *features.notes, *notes))

    def known_labels(self, study: Study) -> np.ndarray:
        """The new trials' labels in the model's own coding, NaN where there are none."""
        return labels_for(study, self.target, self.model.task.classes)

    def calibration_trials(
        self, study: Study, features: Features, labels: np.ndarray
    ) -> np.ndarray:
        if not self.needs_calibration:
            return np.zeros(len(study), dtype=bool)
        chosen = calibration_trials(self.model, study, features, labels)
        if self.model.task.calibration.kind == "unlabelled" and self.model.task.classes:
            own = pd.Series(labels[chosen]).groupby(study.trials["subject"][chosen].to_numpy())
            one_class = (own.nunique() == 1) & (own.count() == own.size())
            if one_class.any():
                raise InputError(
                    f"All recordings of {listed(one_class.index[one_class])} are of one class, and "
                    "calibration 'unlabelled' would centre it away. Add recordings of the other "
                    "classes, or use a model with --calibration none."
                )
        return chosen

    def _tables(
        self, rows: pd.DataFrame, outputs: np.ndarray, labels: np.ndarray
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        classes = self.model.task.classes
        rows = rows.assign(target=self.target, model=self.name)
        true = None if np.isnan(labels).all() else labels[rows["trial_id"]]
        first = np.flatnonzero(np.diff(rows["trial_id"], prepend=-1))
        trials = prediction_table(
            rows.iloc[first].drop(columns="start_s").reset_index(drop=True),
            mean_of_runs(outputs, first),
            classes,
            None if true is None else true[first],
        )
        if self.recipe.window_s is None:
            return trials, trials
        rows["end_s"] = rows["start_s"] + self.recipe.window_s
        return trials, prediction_table(rows, outputs, classes, true)
