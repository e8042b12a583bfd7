"""What follows from the electrodes' places: their order, their pairs and the scalp grid."""

import re
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from affectkit.errors import InputError, listed
from affectkit.signals.eeg.names import flat_positions, positions

GRID_SIZE = 11
_SAME_PLACE = 0.02  # On the unit sphere; neighbours of the 10-05 system lie 0.1 or more apart.


def in_scalp_order(channels: Iterable[str]) -> tuple[str, ...]:
    """Sort from front to back and from left to right; unknown names follow, by their numbers.

    >>> in_scalp_order(["ch10", "O1", "F4", "ch2", "F7", "Fz"])
    ('F7', 'Fz', 'F4', 'O1', 'ch2', 'ch10')
    """
    return _in_scalp_order(frozenset(channels))


@lru_cache(maxsize=16)
def _in_scalp_order(channels: frozenset[str]) -> tuple[str, ...]:
    names = sorted(channels, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(9), name))
    x, y, _ = positions(names).T
    rows = [re.sub(r"\d.*|z$", "", name).replace("T", "C") for name in names]
    front = [y[[row == own for row in rows]].mean() for own in rows]
    return tuple(names[index] for index in np.lexsort((x, -np.array(front))))


def left_right_pairs(channels: tuple[str, ...]) -> tuple[tuple[int, int], ...]:
    """Indices of each left electrode and its mirror image, such as F3 and F4."""
    return _mirror_pairs(channels, (1, 0, 0), "left and right, such as F3 and F4")


def front_back_pairs(channels: tuple[str, ...]) -> tuple[tuple[int, int], ...]:
    """Indices of each frontal electrode and its mirror image, such as F3 and P3."""
    return _mirror_pairs(channels, (0, -1, 0), "front and back, such as F3 and P3")


@lru_cache(maxsize=16)
def _mirror_pairs(
    channels: tuple[str, ...], direction: tuple[int, int, int], example: str
) -> tuple[tuple[int, int], ...]:
    places = positions(channels)
    along = places @ direction
    mirrored = places - 2 * np.outer(along, direction)
    meets = np.linalg.norm(mirrored[:, None] - places, axis=2) < _SAME_PLACE
    firsts = np.flatnonzero(meets.any(axis=1) & (along < -_SAME_PLACE))
    if not len(firsts):
        raise InputError(
            f"The channels {listed(channels)} hold no pair of {example}. Give the channels their "
            "standard names in study.toml, or choose another --set."
        )
    return tuple((int(first), int(meets[first].argmax())) for first in firsts)


def on_grid(values: np.ndarray, channels: tuple[str, ...]) -> np.ndarray:
    """Lay (..., channels) out as (..., 11, 11), nose up. Cells without an electrode are 0."""
    return (values @ _grid_weights(channels)).reshape(*values.shape[:-1], GRID_SIZE, GRID_SIZE)


@lru_cache(maxsize=16)
def _grid_weights(channels: tuple[str, ...]) -> np.ndarray:
    """Give each electrode a cell of its own near its place; in dense caps, cells are shared."""
    from scipy.optimize import linear_sum_assignment

    x, y = flat_positions(channels).T
    if unknown := [name for name, place in zip(channels, x, strict=True) if np.isnan(place)]:
        raise InputError(
            f"The scalp grid needs each electrode's place, and {listed(unknown)} is no standard "
            "name. Give the channels their standard names in study.toml, or choose --channels."
        )
    cells, half = GRID_SIZE**2, GRID_SIZE // 2
    rows, columns = np.divmod(np.arange(cells), GRID_SIZE)
    distances = (half * (1 - y[:, None]) - rows) ** 2 + (half * (1 + x[:, None]) - columns) ** 2
    electrodes, seats = linear_sum_assignment(np.tile(distances, -(-len(channels) // 64)))
    weights = np.zeros((len(channels), cells), np.float32)
    weights[electrodes, seats % cells] = 1
    return weights / np.maximum(weights.sum(axis=0), 1)
