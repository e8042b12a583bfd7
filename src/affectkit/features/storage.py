"""Arrays that go to disk when they are too large for memory, and ways to walk them in pieces."""

import math
import os
import shutil
import tempfile
from collections.abc import Iterator

import numpy as np

from affectkit.errors import InputError

VALUES_AT_ONCE = 2**23


def most_bytes() -> int:
    """The largest array that is kept in memory."""
    return int(float(os.environ.get("AFFECTKIT_ARRAY_MB", 500)) * 1e6)


def allocate(shape: tuple[int, ...], dtype: type | np.dtype = np.float32) -> np.ndarray:
    """An uninitialised array, mapped from a temporary file if it is large."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size <= most_bytes():
        return np.empty(shape, dtype)
    # Writing to a mapped file on a full disk ends the process without a word, so look first.
    if size > shutil.disk_usage(folder := tempfile.gettempdir()).free:
        raise InputError(
            f"The features need {size / 1e9:.1f} GB more in {folder}, and the disk is too full. "
            "Make room, point TMPDIR at another disk, or choose a longer --window or --step."
        )
    with tempfile.TemporaryFile() as file:
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))


def slices(count: int, width: int, most: int | None = None) -> Iterator[slice]:
    """Cut `count` rows of `width` values each into slices that are cheap to copy."""
    step = max(1, (most or VALUES_AT_ONCE) // max(1, width))
    return (slice(start, start + step) for start in range(0, max(count, 1), step))


def pieces(values: np.ndarray) -> Iterator[slice]:
    return slices(len(values), math.prod(values.shape[1:]))


def take_rows(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`values[rows]`, for a mask or an array of positions."""
    if values.nbytes <= most_bytes():
        return values[rows]
    positions = np.arange(len(values))[rows]
    taken = allocate((len(positions), *values.shape[1:]), values.dtype)
    for piece in pieces(taken):
        taken[piece] = values[positions[piece]]
    return taken


class SpillBuffer:
    """Holds arrays until they can be stacked: in memory at first, and then on disk."""

    def __init__(self) -> None:
        self.file = tempfile.SpooledTemporaryFile(most_bytes())  # noqa: SIM115

    def put(self, values: np.ndarray) -> tuple[int, tuple[int, ...]]:
        place = self.file.seek(0, os.SEEK_END)
        self.file.write(np.ascontiguousarray(values, np.float32).data)
        return place, values.shape

    def get(self, place: int, shape: tuple[int, ...]) -> np.ndarray:
        self.file.seek(place)
        return np.frombuffer(self.file.read(4 * math.prod(shape)), np.float32).reshape(shape)

    def close(self) -> None:
        self.file.close()
