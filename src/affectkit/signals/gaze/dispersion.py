"""The loop of I-DT. It has its own module so that other detectors do not wait for Numba."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True)
def find_compact(
    position: np.ndarray, lost: np.ndarray, max_dispersion: float, shortest: int
) -> np.ndarray:
    """Mark runs of at least `shortest` samples whose width plus height is within the limit.

    The sample that breaks a run stays unmarked, which keeps neighbouring runs apart.
    """
    still = np.zeros(len(position), np.bool_)
    start = 0
    while start + shortest <= len(position):
        left = right = position[start].real
        top = bottom = position[start].imag
        stop = start
        while stop < len(position) and not lost[stop]:
            x, y = position[stop].real, position[stop].imag
            left, right, top, bottom = min(left, x), max(right, x), min(top, y), max(bottom, y)
            if right - left + bottom - top > max_dispersion:
                break
            stop += 1
        if stop - start >= shortest:
            still[start:stop] = True
            start = stop
        start += 1
    return still
