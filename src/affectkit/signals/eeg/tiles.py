"""Signals laid out for the compiled filter: time first, in pieces that fit the cache."""

from collections.abc import Iterator

import numpy as np

from affectkit.signals.eeg.biquads import LANES, SECTIONS, STATE_SIZE, filter_both_ways
from affectkit.signals.eeg.filters import Filter

TILE_VALUES = 2**17  # half a megabyte, which a core's own cache holds
_PASS_THROUGH = (0.0, 0.0, 0.0, 0.0)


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
        self._work = _aligned(self._padded.size, np.float32).reshape(self._padded.shape)
        self._state = _aligned(STATE_SIZE, np.float64)

    def filtered(self, design: Filter, first: int = 0) -> np.ndarray:
        """Return (samples, lanes), valid from `first` on, in a buffer that the next call reuses."""
        np.copyto(self._work, self._padded)
        unused = max(self._margin - design.padding, 0)
        work = self._work[unused : len(self._work) - unused]
        sections = design.sections + (_PASS_THROUGH,) * (SECTIONS - len(design.sections))
        groups = work.reshape(len(work), -1, LANES)
        filter_both_ways(groups, sections, design.gain, design.dc_gain, self._state, first)
        return self._work[self._margin : self._margin + self.samples]

    def unpack(self, by_lane: np.ndarray) -> np.ndarray:
        """View (n, lanes) as (rows, channels, n)."""
        return by_lane[:, : self._lanes].reshape(-1, self.rows, self.channels).transpose(1, 2, 0)


def _aligned(size: int, dtype: type) -> np.ndarray:
    """An empty array that starts on a cache line, so that no vector straddles two."""
    spare: np.ndarray = np.empty(size + 16, dtype)
    return spare[-spare.ctypes.data % 64 // spare.itemsize :][:size]


def tiles(signals: np.ndarray) -> Iterator[tuple[slice, Tile]]:
    """Cut (rows, channels, samples) into runs of rows that fit the cache and fill the lanes."""
    rows, channels, samples = signals.shape
    lanes = max(TILE_VALUES // samples // LANES, 1) * LANES
    step = max(lanes // channels, 1)
    for start in range(0, rows, step):
        run = slice(start, start + step)
        yield run, Tile(signals[run])
