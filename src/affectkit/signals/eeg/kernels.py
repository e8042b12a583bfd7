"""Compiled loops over signals (signals, samples), each a single sweep through the cache."""

import numpy as np
from numba import njit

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
def wavelet_level(
    signals: np.ndarray, low: tuple, high: tuple, smooth: np.ndarray, detail: np.ndarray
) -> None:
    """One level of the discrete wavelet transform, with the signals mirrored at both ends."""
    count, taps = signals.shape[1], len(low)
    padded = np.empty(count + 2 * taps, np.float32)
    for row in range(signals.shape[0]):
        for time in range(count):
            padded[time + taps] = signals[row, time]
        for step in range(taps):
            padded[taps - 1 - step] = padded[taps + step]
            padded[taps + count + step] = padded[taps + count - 1 - step]
        for place in range(smooth.shape[1]):
            slow = fast = np.float32(0)
            for tap in range(taps):
                value = padded[np.uint64(2 * place + taps + 1 - tap)]
                slow += low[tap] * value
                fast += high[tap] * value
            smooth[row, place] = slow
            detail[row, place] = fast
