"""The Numba kernels. They compile on first use, and Numba is slow to import, so import them late.

A recursive filter cannot be vectorised along time, but it can across signals: time is its outer
loop, and neighbouring signals share the processor's vector lanes.
"""

import numpy as np
from numba import njit

LANES = 32
SECTIONS = 4
STATE_SIZE = (2 * SECTIONS + 1) * LANES


@njit(cache=True, nogil=True, fastmath={"contract"}, error_model="numpy")
def filter_both_ways(
    source: np.ndarray,
    tile: np.ndarray,
    sections: tuple,
    gain: float,
    dc_gain: float,
    state: np.ndarray,
    first: int,
) -> None:
    """Filter `source` (samples, groups, LANES) into `tile`, forwards and then back to `first`.

    Each section is (b1, b2, a1, a2). A pass subtracts its first sample before filtering. That
    equals SciPy's steady-state initial conditions, and keeps large offsets out of the arithmetic.
    `state` is float64 scratch: poles close to 1 need its precision.
    """
    last = tile.shape[0] - 1
    given, copied = source.reshape(-1), tile.reshape(-1)
    for at in range(len(given)):
        copied[at] = given[at]
    for group in range(tile.shape[1]):
        for origin in (0, last):
            for slot in range(STATE_SIZE):
                state[slot] = tile[origin, group, slot] if slot < LANES else 0.0
            for step in range(last + 1 - min(origin, first)):
                # The unsigned index is needed for the compiler to vectorise the next loop.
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


# Reordering sums lets the compiler use vector instructions.
kernel = njit(cache=True, nogil=True, fastmath={"contract", "reassoc"}, error_model="numpy")


@kernel
def central_moments(signals: np.ndarray, result: np.ndarray) -> None:
    """Fill `result` (4, signals) with the mean and the second to fourth central moments."""
    count = signals.shape[1]
    for row in range(signals.shape[0]):
        mean = second = third = fourth = 0.0
        for time in range(count):
            mean += signals[row, time]
        mean /= count
        for time in range(count):
            deviation = signals[row, time] - mean
            square = deviation * deviation
            second += square
            third += square * deviation
            fourth += square * square
        result[0, row] = mean
        result[1, row] = second / count
        result[2, row] = third / count
        result[3, row] = fourth / count


@kernel
def derivative_variances(signals: np.ndarray, result: np.ndarray) -> None:
    """Fill `result` (3, signals) with the variances of a signal and its two differences."""
    count = signals.shape[1]
    for row in range(signals.shape[0]):
        signal = signals[row]
        level = np.float64(signal[0])
        first_slope = signal[1] - level
        total = first_slope
        squares = slopes = first_slope * first_slope
        bends = 0.0
        for time in range(count - 2):
            middle, value = np.float64(signal[time + 1]), np.float64(signal[time + 2])
            slope = value - middle
            total += value - level
            squares += (value - level) ** 2
            slopes += slope * slope
            bends += (slope - (middle - signal[time])) ** 2
        # Differences telescope, so their means follow from the ends.
        mean_slope = (signal[-1] - level) / (count - 1)
        mean_bend = (np.float64(signal[-1]) - signal[-2] - first_slope) / (count - 2)
        result[0, row] = squares / count - (total / count) ** 2
        result[1, row] = slopes / (count - 1) - mean_slope**2
        result[2, row] = bends / (count - 2) - mean_bend**2


@kernel
def fill_frames(signals: np.ndarray, taper: np.ndarray, hop: int, frames: np.ndarray) -> None:
    """Fill `frames` (signals, frames, padded) with tapered stretches less their mean, and zeros."""
    length = len(taper)
    for row in range(frames.shape[0]):
        for at in range(frames.shape[1]):
            samples, frame = signals[row, at * hop : at * hop + length], frames[row, at]
            total = 0.0
            for time in range(length):
                total += samples[time]
            mean = total / length
            for time in range(length):
                frame[time] = (samples[time] - mean) * taper[time]
            frame[length:] = 0


@kernel
def squared_magnitudes(parts: np.ndarray, power: np.ndarray) -> None:
    """Fill `power` from the first columns of the complex `parts`."""
    for row in range(power.shape[0]):
        for column in range(power.shape[1]):
            part = parts[row, column]
            power[row, column] = part.real * part.real + part.imag * part.imag


# A float32's bits after its sign sort as its size does, with infinity and NaN last.
_MAGNITUDE, _INFINITY = np.int32(0x7FFFFFFF), np.int32(0x7F800000)


@kernel
def block_extremes(bits: np.ndarray, edges: np.ndarray, result: np.ndarray) -> None:
    """Fill `result` (4, signals, blocks) from float32 (signals, samples), both viewed as int32.

    It gets the highest and lowest finite sample, how many samples equal either, and how many are
    not finite. The compiler vectorises the maximum of integers, but not of floats that may be NaN,
    and the casts keep it from widening them.
    """
    for row in range(bits.shape[0]):
        for block in range(len(edges) - 1):
            samples = bits[row, edges[block] : max(edges[block + 1], edges[block] + 1)]
            highest, lowest = np.int32(-_MAGNITUDE), _MAGNITUDE
            extreme = gaps = np.int32(0)
            for time in range(len(samples)):
                size = np.int32(samples[time] & _MAGNITUDE)
                value, is_gap = np.int32(-size) if samples[time] < 0 else size, size >= _INFINITY
                highest = max(highest, np.int32(-_MAGNITUDE) if is_gap else value)
                lowest = min(lowest, _MAGNITUDE if is_gap else value)
                gaps = np.int32(gaps + np.int32(is_gap))
            for time in range(len(samples)):
                size = np.int32(samples[time] & _MAGNITUDE)
                value = np.int32(-size) if samples[time] < 0 else size
                extreme = np.int32(extreme + np.int32((value == highest) | (value == lowest)))
            result[0, row, block] = -highest | ~_MAGNITUDE if highest < 0 else highest
            result[1, row, block] = -lowest | ~_MAGNITUDE if lowest < 0 else lowest
            result[2, row, block], result[3, row, block] = extreme, gaps
