"""Cleaning across channels: interpolation, eye components and reference, as one matrix."""

from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legval

from affectkit.errors import listed
from affectkit.signals.eeg.arrays import among
from affectkit.signals.eeg.montage import positions
from affectkit.signals.eeg.preprocessing.settings import FittedPreprocessing
from affectkit.signals.recording import detailed

FEWEST_SOURCES = 6
MOST_BAD_SHARE = 1 / 3


class SpatialFilter(NamedTuple):
    """`matrix` (wanted, channels) maps the recorded channels to the wanted, clean ones."""

    matrix: np.ndarray
    sound: np.ndarray
    """Which of the wanted channels are good or were interpolated. The others are zero."""
    interpolated: tuple[str, ...]
    unrepaired: tuple[str, ...]
    notes: tuple[str, ...]
    used: np.ndarray
    """Which of the recorded channels enter the result."""
    picks: np.ndarray | None
    """The channels that the matrix takes, if that is all it does."""

    def apply(self, signals: np.ndarray) -> np.ndarray:
        """Mix (..., channels, samples)."""
        return self.matrix @ signals if self.picks is None else signals.take(self.picks, axis=-2)


@lru_cache(maxsize=256)
def spatial_filter(
    fitted: FittedPreprocessing, wanted: tuple[str, ...], reference: tuple[str, ...] = ()
) -> SpatialFilter:
    """Interpolate what can be, take out the eye components, re-reference, and pick channels."""
    places = _places(fitted.channels)
    bad, placed = among(fitted.channels, fitted.bad_channels), ~np.isnan(places[:, 0])
    sources = placed & ~bad
    enough = sources.sum() >= FEWEST_SOURCES and bad.mean() <= MOST_BAD_SHARE
    mended = bad & placed & enough
    matrix = np.eye(len(fitted.channels))
    if mended.any():
        matrix[mended] = spline_weights(places[sources], places[mended]) @ matrix[sources]
    if fitted.eye_filters:
        matrix -= np.array(fitted.eye_patterns).T @ (np.array(fitted.eye_filters) @ matrix)
    if reference:
        named = among(fitted.channels, reference)
        sound = named & (mended | ~bad)
        matrix -= matrix[sound if sound.any() else named].mean(axis=0)
    matrix[bad & ~mended] = 0
    matrix = matrix[[fitted.channels.index(name) for name in wanted]].astype(np.float32)

    names, relevant = np.array(fitted.channels), among(fitted.channels, wanted + reference)
    interpolated = tuple(names[mended & relevant].tolist())
    unrepaired = tuple(names[bad & ~mended & relevant].tolist())
    notes = []
    if fitted.eye_filters:
        notes.append(
            detailed("Eye artefacts were removed by ICA.", f"components: {len(fitted.eye_filters)}")
        )
    if reference:
        notes.append(f"The EEG was re-referenced to the mean of {listed(reference, most=4)}.")
    only_picks = np.count_nonzero(matrix) == len(matrix) and (matrix.max(axis=1) == 1).all()
    return SpatialFilter(
        matrix,
        ~among(wanted, unrepaired),
        interpolated,
        unrepaired,
        tuple(notes),
        used=np.count_nonzero(matrix, axis=0) > 0,
        picks=matrix.argmax(axis=1) if only_picks else None,
    )


def repair_notes(interpolated: Collection[str], unrepaired: Collection[str]) -> list[str]:
    notes = []
    if interpolated:
        notes.append(detailed("Bad channels were interpolated.", listed(interpolated)))
    if unrepaired:
        sentence = (
            "Bad channels have no features, since interpolating them takes standard names, "
            f"{FEWEST_SOURCES} good channels, and no more than a third bad."
        )
        notes.append(detailed(sentence, listed(unrepaired)))
    return notes


_places = lru_cache(maxsize=16)(positions)


def spline_weights(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Spherical splines of order 4 between places on the unit sphere, (targets, sources)."""
    degrees = np.arange(1, 21)
    series = np.append(0, (2 * degrees + 1) / (degrees * (degrees + 1.0)) ** 4 / (4 * np.pi))
    count = len(sources)
    system = np.ones((count + 1, count + 1))
    system[:count, :count] = legval(sources @ sources.T, series) + 1e-5 * np.eye(count)
    system[count, count] = 0
    reach = np.vstack([legval(sources @ targets.T, series), np.ones(len(targets))])
    return np.linalg.solve(system, reach)[:count].T
