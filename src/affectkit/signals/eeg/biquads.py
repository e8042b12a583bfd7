"""The compiled core of every EEG filter. It stays small, since it compiles on first use.

A recursive filter cannot be vectorised along time, but it can across signals: time is the outer
loop here, and neighbouring signals share the processor's vector lanes.
"""

import numpy as np
from numba import njit

LANES = 32
SECTIONS = 4
STATE_SIZE = (2 * SECTIONS + 1) * LANES


@njit(cache=True, nogil=True, fastmath={"contract"}, error_model="numpy")
def filter_both_ways(
    tile: np.ndarray, sections: tuple, gain: float, dc_gain: float, state: np.ndarray, first: int
) -> None:
    """Filter `tile` (samples, groups, LANES) in place, forwards and then back to `first`.

    Each section is (b1, b2, a1, a2). A pass filters the departure from its first sample,
    which equals starting at rest on that level and keeps large offsets out of the arithmetic.
    `state` is float64 scratch: poles close to 1 need its precision.
    """
    last = tile.shape[0] - 1
    for group in range(tile.shape[1]):
        for origin in (0, last):
            for slot in range(STATE_SIZE):
                state[slot] = tile[origin, group, slot] if slot < LANES else 0.0
            for step in range(last + 1 - min(origin, first)):
                # Were it plain that time can run backwards, the compiler would not vectorise.
                time = np.uint64(abs(origin - step))
                for lane in range(LANES):
                    level = state[lane]
                    value = tile[time, group, lane] - level
                    slot = lane
                    for b1, b2, a1, a2 in sections:
                        newer, older = state[slot + LANES], state[slot + 2 * LANES]
                        newest = value - a2 * older - a1 * newer
                        value = newest + b2 * older + b1 * newer
                        state[slot + LANES], state[slot + 2 * LANES] = newest, newer
                        slot += 2 * LANES
                    tile[time, group, lane] = gain * value + dc_gain * level


@njit(cache=True, nogil=True, fastmath={"contract"}, error_model="numpy")
def add_sums(by_lane: np.ndarray, length: int, sums: np.ndarray, squares: np.ndarray) -> None:
    """Add up (samples, lanes), and its squares, over each run of `length` samples."""
    for run in range(sums.shape[0]):
        samples = by_lane[run * length : (run + 1) * length]
        for time in range(samples.shape[0]):
            for lane in range(samples.shape[1]):
                value = np.float64(samples[time, lane])
                sums[run, lane] += value
                squares[run, lane] += value * value
