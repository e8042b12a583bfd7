"""The recording type for skin conductance, heart, breathing, temperature and motion."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from affectkit.errors import InputError, listed
from affectkit.signals.recording import Recording, date_order_hint, is_wall_clock

# Time zones differ by half an hour at least, so devices that start closer than this share one.
SAME_ZONE_S = 20 * 60
BREAK_GAP_S = 0.1  # Too long to be bridged.


class Trace(NamedTuple):
    """One evenly sampled signal, whose first sample lies at `start_s`; a gap is NaN.

    Skin is in µS, temperature in °C, and motion in g with a column for each axis, unless the
    unit `is_arbitrary`.
    """

    samples: np.ndarray
    rate_hz: float
    start_s: float = 0.0
    is_arbitrary: bool = False

    @property
    def end_s(self) -> float:
        return self.start_s + len(self.samples) / self.rate_hz

    @property
    def is_known(self) -> np.ndarray:
        return ~np.isnan(self.samples).any(axis=tuple(range(1, self.samples.ndim)))

    def time_s(self, places: np.ndarray) -> np.ndarray:
        return self.start_s + places / self.rate_hz

    def places(self, times_s: np.ndarray) -> np.ndarray:
        """The first sample at or after each time, as far as the trace reaches."""
        places = np.ceil((times_s - self.start_s) * self.rate_hz - 1e-3)
        return places.clip(0, len(self.samples)).astype(int)

    def part(self, first: int, stop: int) -> Self:
        start_s = self.start_s + first / self.rate_hz
        return self._replace(samples=self.samples[first:stop], start_s=start_s)

    def cut(self, start_s: float, stop_s: float) -> Self:
        """The part from `start_s` up to `stop_s`, with its times unchanged."""
        return self.part(*self.places(np.array([start_s, stop_s])))

    def between(self, start_s: float, stop_s: float) -> np.ndarray:
        return self.cut(start_s, stop_s).samples


class BeatList(NamedTuple):
    """Beats that a device found. The interval before the first, or after a break, is NaN."""

    times_s: np.ndarray
    intervals_s: np.ndarray

    @property
    def end_s(self) -> float:
        return float(self.times_s[-1])

    def cut(self, start_s: float, stop_s: float) -> Self:
        kept = slice(*np.searchsorted(self.times_s, [start_s, stop_s]))
        intervals_s = self.intervals_s[kept].copy()
        intervals_s[:1] = np.nan
        return self._replace(times_s=self.times_s[kept], intervals_s=intervals_s)


@dataclass(frozen=True, eq=False)
class Body(Recording):
    """Any of `skin`, `ecg`, `pulse`, `breath`, `temperature` and `motion`, each at its own rate.

    A list of `beats` may stand in for the trace of `ecg` or `pulse`. At each of `breaks_s` the
    recording was paused for an unknown time.
    """

    traces: Mapping[str, Trace]
    beats: Mapping[str, BeatList] = field(default_factory=dict)
    breaks_s: tuple[float, ...] = ()

    @property
    def signals(self) -> dict[str, Trace | BeatList]:
        return {**self.beats, **self.traces}

    @property
    def held(self) -> set[str]:
        """What it has samples or a list of beats of."""
        return {*self.traces, *(f"{kind} beats" for kind in self.beats)}

    @property
    def duration_s(self) -> float:
        return max((signal.end_s for signal in self.signals.values()), default=0.0)

    def broken_at(self, breaks_s: Sequence[float]) -> Self:
        """Put a short gap after each break, so that no filter or heartbeat reaches across it."""
        if not breaks_s:
            return self
        traces = {
            kind: one._replace(samples=one.samples.copy()) for kind, one in self.traces.items()
        }
        for trace, at_s in product(traces.values(), breaks_s):
            first, stop = trace.places(np.array([at_s, at_s + BREAK_GAP_S]))
            trace.samples[first : stop + 1] = np.nan
        note = "The recording was paused; each part was filtered by itself."
        return replace(self, traces=traces, breaks_s=tuple(breaks_s), notes=(*self.notes, note))

    def cut(self, start_s: float, stop_s: float) -> Self:
        """The signals from `start_s` up to `stop_s`, with their times unchanged."""
        return replace(
            self,
            traces={kind: one.cut(start_s, stop_s) for kind, one in self.traces.items()},
            beats={kind: one.cut(start_s, stop_s) for kind, one in self.beats.items()},
        )


def join_bodies(parts: Sequence[Body]) -> Body:
    """One recording from the files of several devices, lined up by their clocks.

    A signal that several hold comes from the first, but samples go before a list of beats.
    """
    notes = [note for part in parts for note in part.notes]
    seen: set[str] = set()
    for part in parts:
        own = part.held
        if own and own <= seen:
            raise InputError(
                f"Several of these files hold {listed(sorted(own))}. Name one for each signal."
            )
        if twice := sorted(own & seen):
            notes.append(f"Several files hold {listed(twice)}; the first one's was used.")
        seen |= own
    sampled = [part for part in parts if part.signals] or parts  # The rest hold only markers.
    clock_s = min(part.clock_s or 0.0 for part in sampled)
    _check_clocks(sampled, [(part.clock_s or 0.0) - clock_s for part in sampled])
    traces: dict[str, Trace] = {}
    beats: dict[str, BeatList] = {}
    markers, breaks_s = [], []
    for part in parts:
        shift_s = (part.clock_s or 0.0) - clock_s
        for kind, trace in part.traces.items():
            traces.setdefault(kind, trace._replace(start_s=trace.start_s + shift_s))
        for kind, own_beats in part.beats.items():
            beats.setdefault(kind, own_beats._replace(times_s=own_beats.times_s + shift_s))
        markers += [one._replace(time_s=one.time_s + shift_s) for one in part.markers]
        breaks_s += [at_s + shift_s for at_s in part.breaks_s]
    notes += [
        f"The list of {kind} beats was not used, as there are samples of that signal."
        for kind in beats
        if kind in traces
    ]
    return Body(
        traces,
        {kind: one for kind, one in beats.items() if kind not in traces},
        tuple(sorted(breaks_s)),
        is_local=all(part.is_local for part in sampled),
        markers=tuple(sorted(markers)),
        clock_s=clock_s,
        notes=tuple(dict.fromkeys(notes)),
    )


def _check_clocks(parts: Sequence[Body], shifts_s: Sequence[float]) -> None:
    early, late = (listed(parts[shifts_s.index(pick(shifts_s))].signals) for pick in (min, max))
    lead_s = max(shifts_s)
    if len({is_wall_clock(part.clock_s) for part in parts}) > 1:
        raise InputError(
            f"The file with {late} is timed by date, and the one with {early} is not, so they "
            "cannot be lined up. Give that one a column `time` of dates or Unix times."
        )
    apart = f"the file with {late} starts {lead_s:.6g} s after the one with {early}"
    if lead_s > SAME_ZONE_S and len({part.is_local for part in parts}) > 1:
        raise InputError(
            f"By their time stamps {apart}, but only one states its time zone. Give the other's "
            'under [body] in study.toml, such as time_zone = "Europe/Berlin" or "UTC".'
        )
    if lead_s >= min(shift + one.duration_s for shift, one in zip(shifts_s, parts, strict=True)):
        raise InputError(
            f"By their time stamps these files do not overlap: {apart}. Check that they are of "
            "the same sitting, and export them with times on one clock." + date_order_hint(lead_s)
        )
