"""What amplifiers report on channels of their own: markers, pauses and lost signal."""

import re
from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from affectkit.io.eeg.marks import BAD, BREAK
from affectkit.signals.recording import Marker
from affectkit.signals.runs import find_runs

# The bits of BioSemi's Status channel.
TRIGGER_BITS, _NEW_EPOCH, _CMS_IN_RANGE = 2**16 - 1, 2**16, 2**20
_INDEX, _VALUE, _FILLED = "markerindex", "markervalueint", "interpolated"  # Emotiv
_WORN = "headbandon"  # Mind Monitor


def biosemi_marks(status: np.ndarray, rate_hz: float) -> list[Marker]:
    """A break where recording resumed, and the stretches without the common-mode electrode."""
    resumed, _ = find_runs(status & _NEW_EPOCH > 0)
    in_range = status & _CMS_IN_RANGE > 0
    # Other makers' programs never set that bit.
    lost = _stretches(~in_range, rate_hz) if in_range.any() else []
    return [Marker(at / rate_hz, BREAK) for at in resumed.tolist()] + lost


@lru_cache(maxsize=16)
def reporting_channels(labels: tuple[str, ...]) -> Mapping[str, int]:
    """The rows that `reported_markers` reads, by their plain names."""
    rows = {re.sub(r"^eeg\.|[_ ]", "", label.lower()): row for row, label in enumerate(labels)}
    wanted = (_FILLED, _WORN, *((_INDEX, _VALUE) if _INDEX in rows else ()))
    return {name: rows[name] for name in wanted if name in rows}


def reported_markers(channels: dict[str, np.ndarray], rate_hz: float) -> list[Marker]:
    """Markers, and marks where software made up lost samples or a headband was off.

    Emotiv's MarkerIndex is n where the nth marker starts and -n where it ends. A marker whose value
    was text has none in the file, and is called by its index.
    """
    whole = {name: np.rint(np.nan_to_num(row)).astype(int) for name, row in channels.items()}
    # These channels rest at zero; one that does not is something else of the same name.
    whole = {name: row for name, row in whole.items() if name == _VALUE or _rests(row)}
    marks = _stretches(whole[_FILLED] > 0, rate_hz) if _FILLED in whole else []
    if _WORN in channels and (channels[_WORN] == 1).any():
        marks += _stretches(channels[_WORN] == 0, rate_hz)
    if _INDEX not in whole:
        return marks
    index = whole[_INDEX]
    value = whole.get(_VALUE, 0 * index)
    changes = np.flatnonzero(np.diff(index, prepend=0) | np.diff(value, prepend=0)).tolist()
    ends = {-index[at]: at for at in reversed(changes) if index[at] < 0}
    return marks + [
        Marker(
            at / rate_hz,
            str(value[at] or f"marker {index[at]}"),
            max(ends.get(index[at], at) - at, 0) / rate_hz,
        )
        for at in changes
        if index[at] > 0 or (index[at] == 0 and value[at])
    ]


def _rests(values: np.ndarray) -> bool:
    return bool(np.mean(values == 0) > 0.2)


def _stretches(is_bad: np.ndarray, rate_hz: float) -> list[Marker]:
    starts, stops = (edges.tolist() for edges in find_runs(is_bad))
    return [
        Marker(start / rate_hz, BAD, (stop - start) / rate_hz)
        for start, stop in zip(starts, stops, strict=True)
    ]
