"""Zero-phase recursive filters, equal to SciPy's `sosfiltfilt`, for many signals at once."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from affectkit.signals.eeg.biquads import LANES, SECTIONS, STATE_SIZE, filter_both_ways

TILE_VALUES = 2**17  # half a megabyte, which a core's own cache holds
_PASS_THROUGH = (1.0, 0.0, 0.0, 0.0, 0.0)


class Filter(NamedTuple):
    """Up to four second-order sections, each (b0, b1, b2, a1, a2)."""

    sections: tuple[tuple[float, ...], ...]

    @property
    def padding(self) -> int:
        """Samples of mirror image added at each end; SciPy's choice."""
        return 3 * (2 * len(self.sections) + 1)

    @property
    def dc_gain(self) -> float:
        gain = 1.0
        for b0, b1, b2, a1, a2 in self.sections:
            gain *= (b0 + b1 + b2) / (1 + a1 + a2)
        return gain

    def reach(self, down_to: float) -> int:
        """Samples until the response to an impulse has decayed to this share."""
        slowest_pole = max((a2 for *_, a2 in self.sections), default=0.25) ** 0.5
        return int(np.ceil(np.log(down_to) / np.log(slowest_pole)))


@lru_cache(maxsize=256)
def butterworth(low_hz: float, high_hz: float, rate_hz: float) -> Filter:
    """An order-4 Butterworth band-pass. An edge at 0 Hz or at half the rate is left open.

    Designed here in closed form because importing `scipy.signal` takes longer than filtering a
    small study.
    """
    poles = np.exp(1j * np.pi * np.array([5, 7]) / 8)  # one of each conjugate pair
    low, high = np.tan(np.pi * np.array([low_hz, high_hz]) / rate_hz)
    open_below, open_above = low_hz <= 0, high_hz >= rate_hz / 2
    if open_below and open_above:
        return Filter(())
    if open_below:
        poles, numerator = poles * high, high**2 * np.array([1, 2, 1])
    elif open_above:
        poles, numerator = poles * low, np.array([1, -2, 1])
    else:
        middle = poles * (high - low) / 2
        spread = np.sqrt(middle**2 - low * high)
        poles = np.concatenate([middle + spread, middle - spread])
        numerator = (high - low) * np.array([1, 0, -1])
    digital = (1 + poles) / (1 - poles)
    sections = np.column_stack(
        [numerator / abs(1 - poles[:, None]) ** 2, -2 * digital.real, abs(digital) ** 2]
    )
    return Filter(tuple(map(tuple, sections.tolist())))


class Tile:
    """A few rows of signals (rows, channels, samples), laid out once for any number of filters."""

    def __init__(self, signals: np.ndarray) -> None:
        self.rows, self.channels, self.samples = signals.shape
        self._lanes = self.rows * self.channels
        self._margin = margin = min(3 * (2 * SECTIONS + 1), self.samples - 1)
        width = -(-self._lanes // LANES) * LANES
        self._padded = np.empty((self.samples + 2 * margin, width), np.float32)
        self._padded[:, self._lanes :] = 0
        own = self._padded[margin : margin + self.samples]
        self.unpack(own)[...] = signals
        self._padded[:margin] = 2 * own[0] - own[1 : margin + 1][::-1]
        self._padded[margin + self.samples :] = 2 * own[-1] - own[::-1][1 : margin + 1]
        self._work = np.empty_like(self._padded)

    def filtered(self, design: Filter) -> np.ndarray:
        """Return (samples, lanes), in a buffer that the next call overwrites."""
        np.copyto(self._work, self._padded)
        unused = max(self._margin - design.padding, 0)
        work = self._work[unused : len(self._work) - unused]
        sections = design.sections + (_PASS_THROUGH,) * (SECTIONS - len(design.sections))
        groups = work.reshape(len(work), -1, LANES)
        filter_both_ways(groups, sections, design.dc_gain, np.empty(STATE_SIZE))
        return self._work[self._margin : self._margin + self.samples]

    def unpack(self, by_lane: np.ndarray) -> np.ndarray:
        """View (n, lanes) as (rows, channels, n)."""
        return by_lane[:, : self._lanes].reshape(-1, self.rows, self.channels).transpose(1, 2, 0)


def tiles(signals: np.ndarray) -> Iterator[tuple[slice, Tile]]:
    """Cut (rows, channels, samples) into runs of rows that fit the cache and fill the lanes."""
    rows, channels, samples = signals.shape
    lanes = max(TILE_VALUES // samples // LANES, 1) * LANES
    step = max(lanes // channels, 1)
    for start in range(0, rows, step):
        run = slice(start, start + step)
        yield run, Tile(signals[run])


def zero_phase(signals: np.ndarray, design: Filter) -> np.ndarray:
    """Filter along the last axis, forwards and backwards; float32, same shape."""
    rows = signals.reshape(-1, 1, signals.shape[-1])
    result = np.empty(rows.shape, np.float32)
    for run, tile in tiles(rows):
        result[run] = tile.unpack(tile.filtered(design))
    return result.reshape(signals.shape)
