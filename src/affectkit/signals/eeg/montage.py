"""Electrode names and positions, and what follows: their order, pairs and the scalp grid."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache

import numpy as np

from affectkit.errors import InputError, listed

# From nasion to inion, and from the midline outwards, in steps of 5% of the way.
_ROWS = "N NFp Fp AFp AF AFF F FFC FC FCC C CCP CP CPP P PPO PO POO O OI I".split()  # noqa: SIM905
_LEFT_COLUMNS = ("1h", "1", "3h", "3", "5h", "5", "7h", "7", "9h", "9")
_STEP_DEG = 9
_RING = 8  # Steps from Cz to the ring through Fpz, T7 and Oz.
# Degrees from Cz, and from the nose towards the left ear.
_OFF_GRID = {"A1": (105, 90), "M1": (105, 112), "CB1": (90, 153), "O9": (90, 162)}
_OLD_NAMES = {"T3": "T7", "T4": "T8", "T5": "P7", "T6": "P8"}
_DECORATION = re.compile(
    r"^(?:EEG|RAW)[ ._:-]*|[ _:-]+(?:REF\d?|LE|AR|AVG?|CAR|[AM][12]|A1A2|M1M2)$|\.+$", re.IGNORECASE
)
_BANK_NAME = re.compile(r"[BDGH]\d+|A(?:[3-9]|\d\d)")

GRID_SIZE = 11
_SAME_PLACE = 0.02  # On the unit sphere; neighbours of the 10-05 system lie 0.1 or more apart.


@lru_cache(maxsize=4096)
def standard_name(label: str) -> str | None:
    """Return the 10-05 name that a channel's label stands for, if any.

    >>> [standard_name(label) for label in ("EEG Fp1-Ref", "FP1", "T3", "Fpz-Cz")]
    ['Fp1', 'Fp1', 'T7', None]
    """
    return _spellings().get(_DECORATION.sub("", label.strip()).upper())


def positions(channels: Sequence[str]) -> np.ndarray:
    """Places on the unit sphere, shape (channels, 3): x right, y front, z up; NaN if unknown.

    Caps numbered in banks (BioSemi's A1 to A32, B1, ...) get NaN: their C3 is not the 10-20 C3.
    """
    places = np.full((len(channels), 3), np.nan)
    if sum(bool(_BANK_NAME.fullmatch(label)) for label in channels) > len(channels) / 5:
        return places
    for row, label in enumerate(channels):
        if name := standard_name(label):
            places[row] = _places()[name]
    return places


def flat_positions(channels: Sequence[str]) -> np.ndarray:
    """Places seen from above, shape (channels, 2): x right, y front; NaN if unknown.

    Cz is the origin, the ring through Fpz and T7 has radius 0.8, nasion and inion radius 1.

    >>> flat_positions(["T8", "Fz"]).round(2).tolist()
    [[0.8, 0.0], [0.0, 0.4]]
    """
    x, y, z = positions(channels).T
    radius = np.arccos(np.clip(z, -1, 1)) / (np.pi / 2)
    azimuth = np.arctan2(y, x)
    return np.column_stack([radius * np.cos(azimuth), radius * np.sin(azimuth)])


@cache
def _spellings() -> dict[str, str]:
    return {name.upper(): name for name in _places()} | _OLD_NAMES


@cache
def _places() -> dict[str, np.ndarray]:
    """The spherical 10-05 system, computed rather than read from MNE's `spherical_1005`.

    That table is missing before MNE 1.13, and its rounding moves predictions by up to 3e-4.
    """
    left = {name: _on_sphere(*angles) for name, angles in _OFF_GRID.items()}
    midline = {}
    for step, row in enumerate(_ROWS):
        polar_deg, in_front = abs(step - 10) * _STEP_DEG, step <= 10
        midline[f"{row}z"] = _on_sphere(polar_deg, 0 if in_front else 180)
        if polar_deg >= _RING * _STEP_DEG:
            for steps, column in enumerate(_LEFT_COLUMNS[:2], start=1):
                azimuth_deg = steps * _STEP_DEG if in_front else 180 - steps * _STEP_DEG
                left[row + column] = _on_sphere(polar_deg, azimuth_deg)
            continue
        rim = [_on_sphere(ring * _STEP_DEG, step * _STEP_DEG) for ring in (8, 9, 10)]
        places = [*_arc(midline[f"{row}z"], rim[0]), *rim]
        for column, place in zip(_LEFT_COLUMNS, places, strict=True):
            left[(row.replace("C", "T") if column[0] in "79" else row) + column] = place
    right = {
        re.sub(r"\d", lambda odd: str(int(odd[0]) + 1), name): place * (-1, 1, 1)
        for name, place in left.items()
    }
    return midline | left | right


def _on_sphere(polar_deg: float, azimuth_deg: float) -> np.ndarray:
    polar, azimuth = np.radians([polar_deg, azimuth_deg])
    across = np.sin(polar)
    return np.array([-across * np.sin(azimuth), across * np.cos(azimuth), np.cos(polar)])


def _arc(middle: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Places evenly between two, on the circle that also passes through the end's mirror image."""
    normal = np.array([0, end[2] - middle[2], middle[1] - end[1]])
    centre = normal * (normal @ middle) / (normal @ normal)
    start, stop = middle - centre, end - centre
    angle = np.arccos(start @ stop / (start @ start))
    shares = np.arange(1, _RING)[:, None] / _RING
    spokes = np.sin((1 - shares) * angle) * start + np.sin(shares * angle) * stop
    return centre + spokes / np.sin(angle)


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
