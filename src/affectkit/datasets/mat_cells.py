"""The cells of one field of a MAT v5 struct, one at a time. SciPy can only load all of them."""

import io
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from affectkit.datasets.arrays import opening
from affectkit.errors import InputError

_MATRIX, _COMPRESSED = 14, 15
_HEADER_BYTES = 128
# The flags, shape and name of a 1 × 1 cell array `x`, in which SciPy is handed each cell.
_WRAPPER = struct.pack("<4I4I2H4s", 6, 8, 1, 0, 5, 8, 1, 1, 1, 1, b"x")


class _Inflating(io.RawIOBase):
    def __init__(self, file: BinaryIO) -> None:
        self._file, self._inflater = file, zlib.decompressobj()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while packed := self._inflater.unconsumed_tail or self._file.read(2**18):
            if content := self._inflater.decompress(packed, len(buffer)):
                buffer[: len(content)] = content
                return len(content)
        content = self._inflater.decompress(b"", len(buffer))
        buffer[: len(content)] = content
        return len(content)


def field_cells(path: Path, field: str) -> Iterator[Any]:
    """Yield each cell of `field` in the file's first variable, with structs as dictionaries."""
    from scipy.io import loadmat

    with opening(path), path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
        if header[-4:] != b"\x00\x01IM":
            raise InputError(f"{path}: not a MAT v5 file. Download it again, or save it with -v7.")
        stream: BinaryIO = file
        if _tag(stream)[0] == _COMPRESSED:
            stream = io.BufferedReader(_Inflating(file))
            _tag(stream)
        *_, name_bytes, names = (_element(stream) for _ in range(5))
        width = int.from_bytes(name_bytes, "little")
        fields = [
            names[at : at + width].split(b"\0")[0].decode() for at in range(0, len(names), width)
        ]
        for _ in range(fields.index(field)):
            _element(stream)
        _tag(stream)
        _, shape, _ = (_element(stream) for _ in range(3))
        rows, columns = struct.unpack("<2I", shape)
        for _ in range(rows * columns):
            cell = _element(stream)
            outer, inner = (
                struct.pack("<2I", _MATRIX, len(cell) + more) for more in (len(_WRAPPER) + 8, 0)
            )
            yield loadmat(
                io.BytesIO(b"".join([header, outer, _WRAPPER, inner, cell])), simplify_cells=True
            )["x"]


def _tag(stream: BinaryIO) -> tuple[int, int]:
    return struct.unpack("<2I", stream.read(8))


def _element(stream: BinaryIO) -> bytes:
    kind, size = _tag(stream)
    if small_size := kind >> 16:  # up to four bytes are kept in the tag itself
        return struct.pack("<I", size)[:small_size]
    content = stream.read(size)
    stream.read(-size % 8)
    return content
