"""An even grid of samples from time stamps that jitter, drift and skip.

An amplifier samples at a fixed rate and is stamped on arrival, so `fit_timeline` fits one rate.
An eye tracker stamps each sample as it is taken, so `follow_stamps` keeps those times.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from affectkit.errors import InputError
from affectkit.signals.lazy import cached_property
from affectkit.signals.recording import Marker
from affectkit.signals.runs import bridge

_BLOCK = 256  # About a second of samples: a radio link catches up within that after a stall.
LONGEST_FILL = 2**24  # More missing samples than this means that a time stamp is wrong.


@dataclass(frozen=True, eq=False)
class Timeline:
    """An even grid: the sample stamped `stamps_s[i]` lies in slot `slots[i]`; other slots are gaps.

    `clock_s` is the time of slot 0 on the device's clock, where that is known.
    """

    slots: np.ndarray
    stamps_s: np.ndarray
    rate_hz: float
    clock_s: float | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def counted(cls, counts: np.ndarray, rate_hz: float, notes: tuple[str, ...] = ()) -> Self:
        """A grid at the declared rate, for samples without time stamps."""
        return cls(counts, counts / rate_hz, rate_hz, None, notes)

    @property
    def n_slots(self) -> int:
        return int(self.slots[-1]) + 1

    @property
    def has_gaps(self) -> bool:
        return self.n_slots > len(self.slots)

    @cached_property
    def time_s(self) -> np.ndarray:
        """The time of each slot: its sample's stamp, or an interpolated time inside a gap."""
        if not self.has_gaps:
            return self.stamps_s
        time_s = self.place(self.stamps_s)
        # The sample before a gap lasts one period, however long the gap is.
        before = np.flatnonzero(np.diff(self.slots) > 1)
        time_s[self.slots[before] + 1] = self.stamps_s[before] + 1 / self.rate_hz
        return bridge(time_s, np.isnan(time_s))

    def place(self, values: np.ndarray, dtype: DTypeLike | None = None) -> np.ndarray:
        """Lay out one value per stamp on the grid, as a new array with NaN in the gaps."""
        dtype = dtype or np.result_type(values, float)
        if not self.has_gaps:
            return np.array(values, dtype)
        placed = np.full(self.n_slots, np.nan, dtype)
        placed[self.slots] = values
        return placed

    def place_markers(self, markers: Sequence[Marker]) -> list[Marker]:
        """Move markers from the stamps' clock to the grid, following any drift of the rate."""
        lateness_s = self.stamps_s - self.slots / self.rate_hz
        starts = np.arange(0, len(self.slots), _BLOCK)
        counts = np.diff(starts, append=len(self.slots))
        block_times_s, block_lateness_s = (
            np.add.reduceat(values, starts) / counts for values in (self.stamps_s, lateness_s)
        )
        times_s = np.array([marker.time_s for marker in markers])
        times_s = times_s - np.interp(times_s, block_times_s, block_lateness_s)
        return [
            marker._replace(time_s=time_s)
            for marker, time_s in zip(markers, times_s.tolist(), strict=True)
        ]

    def ends_s(self, stops: np.ndarray) -> np.ndarray:
        """The end times of runs of slots with these exclusive stops."""
        return np.append(self.time_s, self.time_s[-1] + 1 / self.rate_hz)[stops]

    def samples(self, duration_s: float) -> int:
        """The number of slots nearest to this duration."""
        return round(duration_s * self.rate_hz)


def follow_stamps(stamps_s: np.ndarray, longest_gap_s: float) -> Timeline:
    """A grid for two or more rising stamps that are true sampling times, as an eye tracker's are.

    Such a device may vary its rate, so only a clear jump is a gap. A longer gap than
    `longest_gap_s` gets no more slots, which bounds memory when blocks lie hours apart.

    >>> follow_stamps(np.array([*range(20), 22]) / 100, longest_gap_s=1).slots[-3:].tolist()
    [18, 19, 22]
    """
    steps_s = np.diff(stamps_s)
    # Stamps rounded to milliseconds alternate (3, 3, 4 at 300 Hz), so the median is too low.
    some_s = np.sort(steps_s[:: len(steps_s) // 5000 * 2 + 1])
    is_gap = steps_s > 1.75 * some_s[9 * (len(some_s) - 1) // 10]
    period_s = float(steps_s.mean(where=~is_gap))
    if not is_gap.any():
        return Timeline(np.arange(len(stamps_s)), stamps_s, 1 / period_s)
    advance = np.ones(len(steps_s), int)
    advance[is_gap] = np.rint(np.minimum(steps_s[is_gap], longest_gap_s) / period_s).clip(min=2)
    return Timeline(np.append(0, advance.cumsum()), stamps_s, 1 / period_s)


def fit_timeline(
    stamps_s: np.ndarray, declared_hz: float | None = None, counts: np.ndarray | None = None
) -> Timeline:
    """Fit one rate to the time stamps, and find the gaps.

    The declared rate, or else a whole number, is kept where it fits within the stamps' own
    jitter. `counts` numbers the samples, for devices whose counter shows lost ones.

    >>> timeline = fit_timeline(np.array([5.0, 5.01, 5.02, 5.05, 5.06]))
    >>> timeline.rate_hz, timeline.slots.tolist()
    (100.0, [0, 1, 2, 5, 6])
    """
    counts = np.arange(len(stamps_s)) if counts is None else counts
    times_s = stamps_s - stamps_s[0]
    _check_order(times_s)
    part = np.searchsorted(_gaps(times_s, counts), np.arange(len(times_s)))
    part_time_s, part_count = (np.bincount(part, x) / np.bincount(part) for x in (times_s, counts))
    centred_s, centred = times_s - part_time_s[part], counts - part_count[part]
    period_s = (centred @ centred_s) / (centred @ centred)
    lost = np.rint(np.diff(part_time_s) / period_s - np.diff(part_count)).clip(min=0)
    if lost.sum() > LONGEST_FILL:
        raise InputError(
            f"Its time stamps leap by {np.diff(times_s).max():.0f} s after sample "
            f"{np.diff(times_s).argmax() + 1}. Mend that stamp, or split the file there."
        )
    slots = counts + np.concatenate([[0], lost.cumsum()]).astype(int)[part]

    rate_hz, notes = declared_hz or float(round(1 / period_s)), []
    jitter_s = np.abs(centred_s - centred * period_s).max()
    if abs(slots[-1] * (period_s * rate_hz - 1)) > max(0.5, jitter_s * rate_hz):
        rate_hz = round(1 / period_s, 6)
        if declared_hz:
            notes.append(f"The time stamps' rate was used, not the declared {declared_hz:g} Hz.")
    clock_s = stamps_s[0] + np.median((times_s - slots / rate_hz)[: 8 * _BLOCK])
    return Timeline(slots, stamps_s, float(rate_hz), float(clock_s), tuple(notes))


def _check_order(times_s: np.ndarray) -> None:
    steps_s = np.diff(times_s)
    if (steps_s < -1).any() or not times_s[-1] > 0:
        place = f" after sample {steps_s.argmin() + 1}" if len(steps_s) else ""
        raise InputError(
            f"Its time stamps stand still or run backwards{place}. Sort the rows by time, or "
            "split the file where the clock restarts."
        )


def _gaps(times_s: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The samples that precede a gap: a long wait after which the stamps stay late."""
    waits_s = np.diff(times_s) / np.diff(counts)
    usual_s = np.median(waits_s)
    is_steady = np.mean(waits_s <= usual_s / 2) < 1e-3 and np.mean(waits_s > 1.5 * usual_s) < 0.2
    if is_steady or len(waits_s) < 10:
        return np.flatnonzero(waits_s > 1.6 * usual_s)
    longest_s = np.maximum.reduceat(waits_s, np.arange(0, len(waits_s), _BLOCK))
    is_long = waits_s > 1.6 * np.quantile(longest_s, 0.25, method="lower")
    period_s = waits_s[~is_long].mean()
    lateness_s = times_s - counts * period_s

    def stays_late(at: int) -> bool:
        before_s = np.quantile(lateness_s[max(0, at - _BLOCK) : at + 1], 0.1)
        after_s = np.quantile(lateness_s[at + 1 : at + 1 + _BLOCK], 0.1)
        return bool(after_s - before_s > (waits_s[at] - period_s) / 2)

    return np.array([at for at in np.flatnonzero(is_long).tolist() if stays_late(at)], dtype=int)
