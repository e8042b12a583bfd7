"""Zero-phase recursive filters, equal to SciPy's `sosfiltfilt`, for many signals at once."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from affectkit.signals.eeg.arrays import aligned

TILE_VALUES = 2**17  # half a megabyte, which a core's own cache holds
_PASS_THROUGH = (0.0, 0.0, 0.0, 0.0)


class Filter(NamedTuple):
    """Up to four second-order sections, each (b1, b2, a1, a2) with b0 = a0 = 1."""

    sections: tuple[tuple[float, ...], ...] = ()
    gain: float = 1.0
    dc_gain: float = 1.0

    @property
    def padding(self) -> int:
        """Samples of odd reflection added at each end, as in `sosfiltfilt`."""
        return 3 * (2 * len(self.sections) + 1)

    @property
    def reach(self) -> int:
        """Samples until the response to an impulse has decayed to a millionth."""
        slowest_pole = max((a2 for *_, a2 in self.sections), default=0.25) ** 0.5
        return math.ceil(math.log(1e-6) / math.log(slowest_pole))


@lru_cache(maxsize=256)
def butterworth(low_hz: float, high_hz: float, rate_hz: float) -> Filter:
    """An order-4 Butterworth band-pass. An edge at 0 Hz or at half the rate is left open.

    This equals `scipy.signal.butter`. Importing `scipy.signal` would add about 0.4 s to every
    command that measures EEG, a fifth of `affectkit features` on a small study.
    """
    poles = np.exp(1j * np.pi * np.array([5, 7]) / 8)  # one of each conjugate pair
    low, high = np.tan(np.pi * np.array([low_hz, high_hz]) / rate_hz)
    open_below, open_above = low_hz <= 0, high_hz >= rate_hz / 2
    if open_below and open_above:
        return Filter()
    if open_below:
        poles, zeros, scale = poles * high, (2.0, 1.0), high**2
    elif open_above:
        poles, zeros, scale = poles * low, (-2.0, 1.0), 1
    else:
        middle = poles * (high - low) / 2
        spread = np.sqrt(middle**2 - low * high)
        poles = np.concatenate([middle + spread, middle - spread])
        zeros, scale = (0.0, -1.0), high - low
    digital = ((1 + poles) / (1 - poles)).tolist()
    sections = tuple((*zeros, -2 * pole.real, abs(pole) ** 2) for pole in digital)
    return Filter(sections, float(np.prod(scale / abs(1 - poles) ** 2)), float(open_below))


def zero_phase(signals: np.ndarray, design: Filter) -> np.ndarray:
    """Filter along the last axis, forwards and backwards; float32, same shape."""
    rows = signals.reshape(-1, 1, signals.shape[-1])
    result = np.empty(rows.shape, np.float32)
    for run, tile in tiles(rows):
        result[run] = tile.unpack(tile.filtered(design))
    return result.reshape(signals.shape)


def stretches(
    stop: int, reach: int, start: int = 0, multiple: int = 1
) -> Iterator[tuple[slice, slice]]:
    """Cut a long signal into stretches that can be filtered one by one.

    Yields the samples to filter, and those among them that are free of edge effects. The latter
    cover the signal from `start` to `stop`, in lengths that are a `multiple` of some number.
    """
    length = -(-max(8 * reach, 2**14) // multiple) * multiple
    for first in range(start, stop, length):
        before, last = min(first, reach), min(first + length, stop)
        yield slice(first - before, last + reach), slice(before, before + last - first)


class Tile:
    """A few rows of signals (rows, channels, samples), laid out once for any number of filters."""

    def __init__(self, signals: np.ndarray) -> None:
        from affectkit.signals.eeg.kernels import LANES, SECTIONS, STATE_SIZE

        self.rows, self.channels, self.samples = signals.shape
        self._lanes = self.rows * self.channels
        self._margin = margin = min(3 * (2 * SECTIONS + 1), self.samples - 1)
        self.width = width = -(-self._lanes // LANES) * LANES
        self._padded = np.empty((self.samples + 2 * margin, width), np.float32)
        self._padded[:, self._lanes :] = 0
        own = self._padded[margin : margin + self.samples]
        self.unpack(own)[...] = signals
        self._padded[:margin] = 2 * own[0] - own[1 : margin + 1][::-1]
        self._padded[margin + self.samples :] = 2 * own[-1] - own[::-1][1 : margin + 1]
        self._work = aligned(self._padded.size, np.float32).reshape(self._padded.shape)
        self._state = aligned(STATE_SIZE, np.float64)

    def filtered(self, design: Filter, first: int = 0) -> np.ndarray:
        """Return (samples, lanes), valid from `first` on, in a buffer that the next call reuses."""
        from affectkit.signals.eeg.kernels import LANES, SECTIONS, filter_both_ways

        unused = max(self._margin - design.padding, 0)
        used, shape = slice(unused, len(self._work) - unused), (-1, self.width // LANES, LANES)
        source, work = self._padded[used].reshape(shape), self._work[used].reshape(shape)
        sections = design.sections + (_PASS_THROUGH,) * (SECTIONS - len(design.sections))
        filter_both_ways(source, work, sections, design.gain, design.dc_gain, self._state, first)
        return self._work[self._margin : self._margin + self.samples]

    def unpack(self, by_lane: np.ndarray) -> np.ndarray:
        """View (n, lanes) as (rows, channels, n)."""
        return by_lane[:, : self._lanes].reshape(-1, self.rows, self.channels).transpose(1, 2, 0)


def tiles(signals: np.ndarray) -> Iterator[tuple[slice, Tile]]:
    """Cut (rows, channels, samples) into runs of rows that fit the cache and fill the lanes."""
    from affectkit.signals.eeg.kernels import LANES

    rows, channels, samples = signals.shape
    lanes = max(TILE_VALUES // samples // LANES, 1) * LANES
    step = max(lanes // channels, 1)
    for start in range(0, rows, step):
        run = slice(start, start + step)
        yield run, Tile(signals[run])
