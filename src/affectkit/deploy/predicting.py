"""Apply a trained model to a study."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from affectkit.deploy import familiar
from affectkit.deploy.calibrating import choose_trials, fit_person, holds_input
from affectkit.deploy.trained import Estimates, Trained
from affectkit.errors import InputError, listed
from affectkit.features.blocks import Features, first_rows, mean_of_runs
from affectkit.models.options import Options
from affectkit.models.outputs import prediction_table
from affectkit.models.people import uncalibrated_input
from affectkit.study.notes import Note
from affectkit.study.study import Study

ROWS_AT_ONCE = 1024
# A stray window is no news; the time line marks it all the same.
UNFAMILIAR_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Predicted:
    """Predictions per trial and per window, and what was assumed or left out.

    `windows` is None for a model of whole trials. `warnings` name trials unlike those of training.
    """

    trials: pd.DataFrame
    windows: pd.DataFrame | None
    notes: tuple[Note, ...]
    warnings: tuple[Note, ...]


def predict(trained: Trained, study: Study, options: Options) -> Predicted:
    """Predict every trial but the rest recordings, calibrating to each person as needed."""
    if (step_s := options.step) is not None:
        trained.require_windows("--step", step_s)
    if trained.reference is not None and len(people := study.trials["subject"].unique()) > 1:
        raise InputError(
            f"The model is calibrated to one person, and {study.table_name} holds "
            f"{listed(people)}. Choose with --where subject=…, or use the model that `train` saved."
        )
    features, labels = trained.features(study, options, step_s), trained.known_labels(study)
    notes = [*study.notes, *features.notes]
    notes += [
        Note(f"No {modality} recording was given, so that input of the model is not used.")
        for modality in trained.recipe.extractors
        if modality not in study.modalities
    ]
    models = dict.fromkeys(study.trials["subject"], trained)
    if trained.needs_calibration:
        # Calibration sees the windows that it saw in scoring, whatever the step.
        scored = features if step_s is None else trained.features(study, options)
        calibrating = choose_trials(trained, study, scored, labels)
        models |= _calibrated(trained, scored, labels, calibrating)
        notes += _uncalibrated_inputs(scored, calibrating)
        notes.append(Note(trained.model.task.calibration.assumption))
    outputs, far = _estimate(models, features)

    shown = ~features.rows["baseline"].to_numpy()
    if not (estimated := shown & ~np.isnan(outputs[:, 0])).any():
        reasons = dict.fromkeys(note.text for note in features.notes)
        raise InputError(" ".join(["No trial has a signal to predict from.", *reasons]))
    lost = np.setdiff1d(features.trial_ids[shown], features.trial_ids[estimated])
    notes += [Note("No estimate: no usable signal.", name) for name in study.trial_names(lost)]
    warnings = []
    for source, rows in far.items():
        shares = pd.Series(rows[estimated]).groupby(features.trial_ids[estimated]).mean()
        names = study.trial_names(shares.index[shares >= UNFAMILIAR_SHARE].to_numpy())
        warnings += [Note(familiar.warning(source), name) for name in names]
    rows = features.rows.assign(unfamiliar=np.any(list(far.values()), axis=0))
    tables = _tables(trained, rows[shown].reset_index(drop=True), outputs[shown], labels)
    return Predicted(*tables, tuple(notes), tuple(warnings))


def _calibrated(
    trained: Trained, features: Features, labels: np.ndarray, calibrating: np.ndarray
) -> dict[str, Trained]:
    present = features.present
    return {
        str(person): fit_person(trained, features.take(rows), labels, calibrating)
        for person, rows in features.rows.groupby("subject", sort=False).indices.items()
        if present[rows].any()
    }


def _uncalibrated_inputs(features: Features, calibrating: np.ndarray) -> Iterator[Note]:
    for person, rows in features.rows.groupby("subject", sort=False).indices.items():
        own = features.take(rows)
        recordings = own.take(calibrating[own.trial_ids])
        for source in features.inputs:
            if holds_input(own, source) and not holds_input(recordings, source):
                yield uncalibrated_input(source, str(person))


def _estimate(models: dict[str, Trained], features: Features) -> Estimates:
    """Each person's rows by their own model, in parts, since encoded rows can be large."""
    width = next(iter(models.values())).model.task.outputs
    outputs = np.full((len(features), width), np.nan)
    far = {source: np.zeros(len(features), dtype=bool) for source in features.inputs}
    for person, own in features.rows.groupby("subject", sort=False).indices.items():
        trained = models[str(person)]
        for rows in np.split(own, range(ROWS_AT_ONCE, len(own), ROWS_AT_ONCE)):
            outputs[rows], beyond = trained.estimate(trained.model.encode(features.take(rows)))
            for source in beyond:
                far[source][rows] = beyond[source]
    return Estimates(outputs, far)


def _tables(
    trained: Trained, rows: pd.DataFrame, outputs: np.ndarray, labels: np.ndarray
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    classes = trained.model.task.classes
    rows = rows.assign(target=trained.target, model=trained.name)
    true = None if np.isnan(labels).all() else labels[rows["trial_id"]]
    first = first_rows(rows["trial_id"])
    trials = prediction_table(
        rows.iloc[first].drop(columns="start_s").reset_index(drop=True),
        mean_of_runs(outputs, first),
        classes,
        None if true is None else true[first],
    )
    if trained.recipe.window_s is None:
        return trials, None
    rows["end_s"] = rows["start_s"] + trained.recipe.window_s
    windows = prediction_table(rows.round({"start_s": 6, "end_s": 6}), outputs, classes, true)
    return trials, windows.assign(unfamiliar=rows["unfamiliar"])
