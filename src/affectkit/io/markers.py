"""Markers from a column or trigger channel that holds a code for every sample."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from affectkit.io.tables import is_missing
from affectkit.signals.recording import Marker

PULSE_S = 0.25  # A code that is held for longer is a state, such as a block of trials.
_ROUTES_S = 0.1  # How far apart one event may arrive by cable and over the network.
_SETTLING_S, _SETTLING_SAMPLES = 0.002, 2  # How far apart the bits of one code may arrive.
_LOW_BYTE = 0xFF  # Stimuli and responses usually have a byte each.


class CodeRun(NamedTuple):
    start: int
    stop: int
    code: int

    @property
    def length(self) -> int:
        return self.stop - self.start


def marker_runs(cells: pd.Series) -> list[tuple[int, int, str]]:
    """The start, stop and label of each run of a code or a text; zero and missing mean none.

    >>> marker_runs(pd.Series(["0", "7.0", "7", "n/a", "go"]))
    [(1, 3, '7'), (4, 5, 'go')]
    """
    labels = cells.mask(is_missing(cells), "").str.replace(r"^(-?\d+)[.,]0*$", r"\1", regex=True)
    codes, names = pd.factorize(labels.mask(labels == "0", ""))
    edges = np.flatnonzero(np.diff(codes, prepend=-1, append=-1)).tolist()
    runs = zip(edges, edges[1:], names[codes[edges[:-1]]], strict=False)
    return [(start, stop, label) for start, stop, label in runs if label]


def new_markers(
    found: Iterable[Marker], known: Iterable[Marker], within_s: float = _ROUTES_S
) -> list[Marker]:
    """Leave out the events that another source has recorded already, which would count twice.

    >>> new_markers([Marker(5.02, "go"), Marker(9, "go")], known=[Marker(5, "go")])
    [Marker(time_s=9, label='go', duration_s=0.0)]
    """
    keys = sorted((one.label, one.time_s) for one in known)
    return [
        one
        for one in found
        if bisect_left(keys, (one.label, one.time_s - within_s))
        == bisect_left(keys, (one.label, one.time_s + within_s))
    ]


def trigger_markers(codes: np.ndarray, rate_hz: float, mask: int | None = None) -> list[Marker]:
    """A marker for each of the `trigger_events`.

    >>> trigger_markers(np.array([0, 7, 7, 0]), rate_hz=2)
    [Marker(time_s=0.5, label='7', duration_s=1.0)]
    """
    return [
        Marker(event.start / rate_hz, str(event.code), event.length / rate_hz)
        for event in trigger_events(codes, rate_hz, mask)
    ]


def trigger_events(codes: np.ndarray, rate_hz: float, mask: int | None = None) -> list[CodeRun]:
    """The start of each stimulus, which not every change of the channel is. NaN is passed over.

    The channel's resting level is no event. Neither are bits that are still rising or falling, nor
    the return to a held code after a pulse on other bits. Only the bits of `mask` are looked at.

    >>> trigger_events(np.array([0, 1, 3, 3, 3, 2, 0]), rate_hz=500)
    [CodeRun(start=1, stop=5, code=3)]
    """
    known = np.flatnonzero(np.isfinite(codes))
    if not len(known):
        return []
    values = np.rint(codes[known]).astype(np.int64) & (-1 if mask is None else mask)
    changes = np.append(0, np.flatnonzero(np.diff(values)) + 1)
    starts, stops = known[changes], known[np.append(changes[1:], len(known)) - 1] + 1
    pulse, settling = PULSE_S * rate_hz, max(_SETTLING_S * rate_hz, _SETTLING_SAMPLES)
    levels = _above_rest(values[changes], stops - starts, pulse)
    runs = list(map(CodeRun, starts.tolist(), stops.tolist(), levels.tolist()))
    return _onsets(list(_settled(runs, settling, pulse)), settling, pulse)


def _above_rest(levels: np.ndarray, lengths: np.ndarray, pulse: float) -> np.ndarray:
    """Inputs that are not connected read high, and some ports rest at a code other than zero."""
    if levels.min() > 0:
        levels = levels & ~(stuck if (stuck := _stuck_bits(levels)) in levels else 0)
    if levels.all():
        rest = levels[lengths.argmax()]
        rests = levels == rest
        if (lengths[~rests] < pulse).all() and lengths[rests].sum() > 2 * lengths[~rests].sum():
            return np.where(rests, 0, levels)
    return levels


def _stuck_bits(levels: np.ndarray) -> int:
    return int(np.bitwise_and.reduce(levels)) & ~_LOW_BYTE


def _settled(runs: list[CodeRun], settling: float, pulse: float) -> Iterator[CodeRun]:
    """Give a code the samples on which its bits were still on their way, or bounced."""
    last, passing = CodeRun(0, 0, 0), list[CodeRun]()
    for run in runs:
        if run.length <= settling:
            passing.append(run)
            continue
        start, bits = run.start, last.code | run.code
        bounced = run.code == last.code and run.length + last.length < pulse
        while run.code and passing and (passing[-1].code or bounced):
            if passing[-1].code & ~bits or run.start - passing[-1].start > 2 * settling:
                break
            start = passing.pop().start
        if run.code == last.code and not passing:
            last = last._replace(stop=run.stop)
            continue
        yield from (last, *passing)
        last, passing = run._replace(start=start), []
    yield from (last, *passing)


def _onsets(runs: list[CodeRun], settling: float, pulse: float) -> list[CodeRun]:
    events: list[CodeRun] = []
    held: dict[int, int] = {}  # The codes that are on, and their places in `events`.
    # A column of labels never rests, and each of its changes counts.
    rests = any(run.length and not run.code for run in runs)
    for before, run in pairwise(runs):
        changed = before.code ^ run.code
        other_byte = run.code & (~_LOW_BYTE if changed & _LOW_BYTE else _LOW_BYTE)
        is_one_byte = not (changed & _LOW_BYTE and changed & ~_LOW_BYTE)
        is_overlaid = rests and is_one_byte and other_byte in held
        only_fell = not run.code & ~before.code
        is_passing = settling < before.length < pulse or run.length <= settling < before.length
        held = {code: at for code, at in held.items() if run.code & code == code}
        code = run.code & ~other_byte if is_overlaid else run.code
        is_return = only_fell and run.code in held and before.length < pulse
        if code and not (rests and (is_return or (only_fell and is_passing))):
            held[code] = len(events)
            events.append(run._replace(code=code))
        for own, at in held.items():
            if is_overlaid or is_return or own == code:
                events[at] = events[at]._replace(stop=run.stop)
    return events
