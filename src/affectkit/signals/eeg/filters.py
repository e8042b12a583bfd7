"""Zero-phase recursive filters, equal to SciPy's `sosfiltfilt`, for many signals at once."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np


class Filter(NamedTuple):
    """Up to four second-order sections, each (b1, b2, a1, a2) with b0 = a0 = 1."""

    sections: tuple[tuple[float, ...], ...] = ()
    gain: float = 1.0
    dc_gain: float = 1.0

    @property
    def padding(self) -> int:
        """Samples of mirror image added at each end; SciPy's choice."""
        return 3 * (2 * len(self.sections) + 1)

    @property
    def reach(self) -> int:
        """Samples until the response to an impulse has decayed to a millionth."""
        slowest_pole = max((a2 for *_, a2 in self.sections), default=0.25) ** 0.5
        return int(np.ceil(np.log(1e-6) / np.log(slowest_pole)))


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
    from affectkit.signals.eeg.tiles import tiles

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
