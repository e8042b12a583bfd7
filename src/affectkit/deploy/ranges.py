"""What each block of features held in training: which signals, and how far they spread."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from affectkit.deploy.doubts import Doubt, Doubts, allowance, gathered
from affectkit.features.blocks import Block, Features
from affectkit.modalities import modality_of
from affectkit.models.scaling import LIMIT, Scaler

MOST_ROWS = 2000
FOLDS = 5
MARGIN = 1.5
# No row within this many training spreads is far, however alike the training rows were.
# A mean over very many features varies less.
LEAST_LIMIT, LEAST_LIMIT_OF_MANY, MANY = 3.0, 1.5, 1000
# The model needs what this share of training had. What was rarer, it was scored without.
USUAL_SHARE = 0.9
FEWEST_FEATURES = 4
ELECTRODES = "whole set of electrodes"
GAZE_SIGNALS = {"pupil": "pupil", "x": "gaze position", "y": "gaze position"}
GAZE_SIGNALS |= {"fixation": "eye movements", "saccade": "eye movements"}


class Signal(NamedTuple):
    """A part of a block that training nearly always had. Beyond `limit` a row is far.

    Unless it is `in_every_window`, a trial lacks it only if all of its windows do.
    """

    limit: float = np.inf
    in_every_window: bool = False


class TrainingRange(NamedTuple):
    """One block's training moments, the distance beyond which a row is far, and its signals."""

    mean: np.ndarray
    inverse_std: np.ndarray
    limit: float
    signals: Mapping[str, Signal]

    @classmethod
    def fit(cls, block: Block, rows: pd.DataFrame) -> Self:
        every = -(-len(rows) // MOST_ROWS)
        values = block.flat[::every]
        scaled = _scaled_by_the_others(values, rows[::every])
        signals = {}
        for name, columns in signals_of(block).items():
            has = pd.Series(_holds(block, name, columns))
            if has.groupby(rows["trial_id"].to_numpy()).any().mean() >= USUAL_SHARE:
                is_part = columns.sum() >= FEWEST_FEATURES and not columns.all()
                limit = _limit(scaled[:, columns]) if is_part else np.inf
                signals[name] = Signal(limit, bool(has.mean() >= USUAL_SHARE))
        limit = _widened(_limit(scaled), block.input, rows["subject"].nunique())
        return cls(*Scaler.fit(values), limit, signals)

    @classmethod
    def restore(cls, stored: list[Any]) -> Self:
        mean, inverse_std, limit, signals = stored
        return cls(mean, inverse_std, limit, {name: Signal(*one) for name, one in signals.items()})

    def doubts(self, block: Block, rows: Features) -> Iterator[tuple[Doubt, np.ndarray]]:
        scaled = Scaler(self.mean, self.inverse_std)(block.flat)
        far = _distances(scaled) > self.limit
        # A live window belongs to no trial.
        trials = rows.trial_ids if "trial_id" in rows.rows else np.full(len(rows), np.nan)
        for name, columns in signals_of(block).items():
            if signal := self.signals.get(name):
                if (lacks := ~_holds(block, name, columns)).any():
                    if not signal.in_every_window:
                        lacks &= np.isin(trials, np.setdiff1d(trials, trials[~lacks]))
                    present = rows.from_inputs([block.input]).present
                    part = ELECTRODES if name == "eeg" else name
                    yield _missing(block.input, part), lacks & present
                    yield _missing(block.input, block.input), lacks & ~present
                beyond = _distances(scaled[:, columns]) > signal.limit
                yield _far(block.input, name), beyond
                far &= ~beyond
        yield _far(block.input, block.input), far


def signals_of(block: Block) -> dict[str, np.ndarray]:
    """Mask the columns of each part that a recording may lack by itself, such as the pupil."""
    axis = next((one for one in ("feature", "measure", "column") if one in block.axes), None)
    is_one_signal = block.input in ("eeg", "image") or modality_of(block.input) != block.input
    if axis is None or is_one_signal:
        names = [block.input, ELECTRODES] if "channel" in block.axes else [block.input]
        return dict.fromkeys(names, np.ones(block.flat.shape[1], dtype=bool))

    def signal_of(label: str) -> str:
        if axis == "column" or block.input == "face":
            return label.partition("=")[0]
        word = label.partition("_")[0]
        return GAZE_SIGNALS.get(word, "") if block.input == "gaze" else word

    place = list(block.axes).index(axis)
    owners = np.array([signal_of(labels[place]) for labels in block.labels])
    parts = {name: owners == name for name in dict.fromkeys(owners.tolist()) if name}
    return parts or {block.input: owners == ""}


def range_doubts(ranges: Mapping[str, TrainingRange], rows: Features) -> Doubts:
    """The rows that lack a signal of training, or lie far from it."""
    return gathered(found for name, one in ranges.items() for found in one.doubts(rows[name], rows))


def ranges_of_format_1(
    stored: Mapping[str, Any], layout: Mapping[str, Any], people: int
) -> dict[str, Any]:
    """Its limits came from the training rows' own distances, and only ever gave a warning."""
    ranges = {}
    for name, (mean, inverse_std, limit) in stored.items():
        parts = signals_of(Block.missing(1, layout[name]["axes"], layout[name]["input"]))
        varied = {one: inverse_std[columns] > 0 for one, columns in parts.items()}
        signals = {
            one: Signal()
            for one, at in varied.items()
            if (at.all() if one == ELECTRODES else at.any())
        }
        limit = _widened(max(limit, _least_limit(len(mean))), layout[name]["input"], people)
        ranges[name] = [mean, inverse_std, limit, signals]
    return ranges


def _widened(limit: float, source: str, people: int) -> float:
    """Scaled values are clipped, so a limit near that would never be reached."""
    if modality_of(source) not in ("eeg", "body"):
        return limit
    return min(limit * allowance(people), max(limit, 0.75 * LIMIT))


def _holds(block: Block, signal: str, columns: np.ndarray) -> np.ndarray:
    if signal == ELECTRODES:
        known = np.moveaxis(~np.isnan(block.values), 1 + list(block.axes).index("channel"), 1)
        return known.reshape(*known.shape[:2], -1).any(axis=2).all(axis=1)
    return block.present if columns.all() else ~np.isnan(block.flat[:, columns]).all(axis=1)


def _scaled_by_the_others(values: np.ndarray, rows: pd.DataFrame) -> np.ndarray:
    """New people lie further out than those of training, so scale each by the other people."""
    groups = rows["subject" if rows["subject"].nunique() > 1 else "trial_id"]
    folds, scaled = pd.factorize(groups)[0] % FOLDS, np.empty_like(values)
    for fold in np.unique(folds):
        scaled[folds == fold] = Scaler.fit(values[folds != fold])(values[folds == fold])
    return scaled


def _distances(scaled: np.ndarray) -> np.ndarray:
    """Each row's root mean square, in training spreads, over the values that it has."""
    return np.sqrt(np.vecdot(scaled, scaled) / np.count_nonzero(scaled, axis=1).clip(min=1))


def _limit(scaled: np.ndarray) -> float:
    return max(MARGIN * float(np.quantile(_distances(scaled), 0.99)), _least_limit(scaled.shape[1]))


def _least_limit(features: int) -> float:
    return LEAST_LIMIT if features < MANY else LEAST_LIMIT_OF_MANY


def _missing(source: str, signal: str) -> Doubt:
    return Doubt(source, f"There is no usable {signal}, which the model uses.", unfamiliar=False)


def _far(source: str, signal: str) -> Doubt:
    return Doubt(
        source,
        f"Measures of the {signal} lie far from all of training. Check the sensors and the unit.",
    )
