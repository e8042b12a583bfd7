"""Bring every person's rows to the form that a model takes, each from their own recordings."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from affectkit.features.blocks import Block, Features
from affectkit.features.storage import allocate
from affectkit.models.base import Model
from affectkit.models.calibration import Reference
from affectkit.study.notes import Note
from affectkit.study.study import Study
from affectkit.workers import Workers


def calibration_trials(
    model: Model, study: Study, features: Features, labels: np.ndarray
) -> np.ndarray:
    """Mask the study's trials that calibrate their person, among those with any signal."""
    usable = trials_with_rows(features, len(study))
    chosen = np.zeros(len(study), dtype=bool)
    task = model.task
    chosen[usable] = task.calibration.trials(study.trials[usable], labels[usable], task.classes)
    return chosen


def trials_with_rows(features: Features, count: int) -> np.ndarray:
    return np.bincount(features.trial_ids[features.present], minlength=count) > 0


def measure_reference(model: Model, encoded: Features, calibrating: np.ndarray) -> Reference:
    own = calibrating[encoded.trial_ids]
    return model.reference(encoded.take(own)) if own.any() else {}


def represent_people(
    model: Model, features: Features, calibrating: np.ndarray, workers: Workers
) -> Features:
    """Encode the rows and put them relative to their person's `calibrating` trials."""

    def represent(rows: np.ndarray) -> Features:
        encoded = model.encode(features.take(rows))
        return model.represent(encoded, measure_reference(model, encoded, calibrating))

    people = list(features.rows.groupby("subject", sort=False).indices.values())
    here = replace(workers, cluster=None)  # Sending the rows would cost more than the work.
    result = _gather(features, people, here.map(represent, people, "Preparing people"))
    lost = [
        uncalibrated_input(name, person)
        for name in features.inputs
        for person in features.rows["subject"][
            features.from_inputs([name]).present & ~result.from_inputs([name]).present
        ].unique()
    ]
    return replace(result, notes=(*features.notes, *lost))


def uncalibrated_input(name: str, person: str) -> Note:
    return Note(f"No {name} among the calibration recordings, so that input is not used.", person)


def _gather(
    features: Features, people: Sequence[np.ndarray], parts: Iterable[Features]
) -> Features:
    blocks: dict[str, Block] = {}
    for rows, part in zip(people, parts, strict=True):
        for name, block in part.blocks.items():
            if name not in blocks:
                shape = (len(features), *block.values.shape[1:])
                blocks[name] = replace(block, values=allocate(shape, block.values.dtype))
            blocks[name].values[rows] = block.values
    return replace(features, blocks=blocks)
