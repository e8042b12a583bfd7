"""Standard electrode names, and their places on a spherical head.

The places follow from the geometry of the 10-05 system, so that neither costs an import of MNE.
"""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np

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


def standard_name(label: str) -> str | None:
    """Return the 10-05 name that a channel's label stands for, if any.

    >>> [standard_name(label) for label in ("EEG Fp1-Ref", "FP1", "T3", "Fpz-Cz")]
    ['Fp1', 'Fp1', 'T7', None]
    """
    return _spellings().get(_DECORATION.sub("", label.strip()).upper())


def positions(channels: Sequence[str]) -> np.ndarray:
    """Places on the unit sphere, shape (channels, 3): x right, y front, z up; NaN if unknown.

    On a cap numbered in banks (A1 to A32, B1, ...) no place is known: its C3 is not C3.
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
