"""The Numba kernels of the wavelet measures. Numba is slow to import, so import them late."""

from typing import Any

import numpy as np
from numba.np.unsafe import ndarray

from affectkit.signals.eeg.kernels import kernel

TAPS_AT_ONCE = 5
to_fixed_tuple: Any = ndarray.to_fixed_tuple


@kernel
def wavelet_level(signals: np.ndarray, low: tuple, high: tuple) -> tuple[np.ndarray, np.ndarray]:
    """One level of `pywt.dwt` on (signals, samples), which is several times slower than this."""
    count, taps = signals.shape[1], len(low)
    smooth = np.empty((len(signals), (count + taps - 1) // 2), np.float32)
    detail, padded = np.empty_like(smooth), np.empty(count + 2 * taps, np.float32)
    for row in range(len(signals)):
        for time in range(count):
            padded[taps + time] = signals[row, time]
        # Both ends grow together, so that a signal shorter than the filter is mirrored again.
        for step in range(taps):
            padded[taps - 1 - step] = padded[taps + step]
            padded[taps + count + step] = padded[taps + count - 1 - step]
        for place in range(smooth.shape[1]):
            slow = fast = np.float32(0)
            for tap in range(taps):
                value = padded[np.uint64(2 * place + taps + 1 - tap)]
                slow += low[tap] * value
                fast += high[tap] * value
            smooth[row, place], detail[row, place] = slow, fast
    return smooth, detail


@kernel
def fill_block(row: np.ndarray, means: np.ndarray, first: int, block: np.ndarray) -> None:
    """Copy centred samples from `first` on into (hop, reads, channels); zeros stand outside."""
    hop, reads, channels = block.shape
    for phase in range(hop):
        for read in range(reads):
            time = first + read * hop + phase
            block[phase, read] = 0
            if 0 <= time < row.shape[1]:
                for channel in range(channels):
                    block[phase, read, channel] = row[channel, time] - means[channel]


@kernel
def _convolve(
    block: np.ndarray, starts: np.ndarray, taps: np.ndarray, length: int, parts: np.ndarray
) -> None:
    """Fill `parts` (2, reads × channels) with one wavelet's real and imaginary coefficients.

    `starts` says where each lag starts in the flat `block`. The cosine is even and the sine odd,
    so one product serves a lag on both sides.
    """
    middle = len(starts) // 2
    parts[:] = 0
    for first in range(0, length, TAPS_AT_ONCE):
        # Tuples and unsigned indices are needed for the compiler to vectorise the next loop.
        cosines = to_fixed_tuple(taps[0, first:], TAPS_AT_ONCE)
        sines = to_fixed_tuple(taps[1, first:], TAPS_AT_ONCE)
        ahead = to_fixed_tuple(starts[middle + first :], TAPS_AT_ONCE)
        behind = to_fixed_tuple(starts[middle - first :: -1], TAPS_AT_ONCE)
        for place in range(parts.shape[1]):
            real, imaginary = parts[0, place], parts[1, place]
            for tap in range(TAPS_AT_ONCE):
                later = block[np.uint64(ahead[tap] + place)]
                earlier = block[np.uint64(behind[tap] + place)]
                real += cosines[tap] * (later + earlier)
                imaginary += sines[tap] * (later - earlier)
            parts[0, place], parts[1, place] = real, imaginary


@kernel
def add_cross_spectra(
    block: np.ndarray,
    starts: np.ndarray,
    taps: np.ndarray,
    lengths: np.ndarray,
    weights: np.ndarray,
    phase_only: bool,
    work: np.ndarray,
    cross: np.ndarray,
) -> None:
    """Add a block's cross-spectra to `cross` (frequencies, 2, channels, channels).

    Only the lower triangle is filled, with real and imaginary parts. `work` is scratch.
    """
    channels, reads = cross.shape[2], len(weights)
    size = 2 * reads * channels
    parts = work[:size].reshape(2, reads * channels)
    by_read = work[:size].reshape(2 * reads, channels)
    by_channel = work[size : 2 * size].reshape(channels, 2 * reads)
    scales = np.repeat(weights, channels)
    for frequency in range(len(taps)):
        _convolve(block, starts, taps[frequency], lengths[frequency], parts)
        for place in range(len(scales)):
            real, imaginary, scale = parts[0, place], parts[1, place], scales[place]
            if phase_only:
                scale /= np.sqrt(real * real + imaginary * imaginary + np.float32(1e-30))
            parts[0, place], parts[1, place] = scale * real, scale * imaginary
        for channel in range(channels):
            for read in range(2 * reads):
                by_channel[channel, read] = by_read[read, channel]
        _add_products(by_channel.reshape(channels, 2, reads), cross[frequency])


@kernel
def _add_products(parts: np.ndarray, cross: np.ndarray) -> None:
    """Add the products of (channels, 2, reads). BLAS is slower on matrices this small."""
    for one in range(len(parts)):
        for other in range(one + 1):
            real = imaginary = np.float32(0)
            for read in range(parts.shape[2]):
                a, b = parts[one, 0, read], parts[one, 1, read]
                c, d = parts[other, 0, read], parts[other, 1, read]
                real += a * c + b * d
                imaginary += b * c - a * d
            cross[0, one, other] += real
            cross[1, one, other] += imaginary


@kernel
def mean_coherence(cross: np.ndarray, result: np.ndarray) -> None:
    """Fill `result` with the mean coherence in `cross`. A flat channel has 0 with the others."""
    channels, share = len(result), np.float32(1 / len(cross))
    scales = np.empty(channels, np.float32)
    result[:] = 0
    for own in cross:
        for one in range(channels):
            scales[one] = 1 / np.sqrt(own[0, one, one]) if own[0, one, one] > 0 else 0
        for one in range(channels):
            for other in range(channels):  # Whole rows vectorise, though half of them is empty.
                size = np.sqrt(own[0, one, other] ** 2 + own[1, one, other] ** 2)
                result[one, other] += share * size * scales[one] * scales[other]
    for one in range(channels):
        for other in range(one):
            result[one, other] = result[other, one] = np.minimum(result[one, other], 1)
        result[one, one] = 1
