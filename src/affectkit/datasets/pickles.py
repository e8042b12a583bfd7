"""Pickles of arrays and plain containers. Nothing that a file names is imported or called.

The allow-list maps NumPy's names to stand-ins that build only arrays of plain numbers. NumPy's own
constructors are not safe to allow: they let a file pass its bytes off as pointers to objects.
"""

import codecs
import io
import mmap
import pickle
import pickletools
import zipfile
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from affectkit.errors import InputError
from affectkit.io.files import MEGABYTE, check_size, reading, unpacking_limit

_MOST_UNPACKED_BYTES = 2048 * MEGABYTE
_BYTES = ("BINSTRING", "BINBYTES", "BINBYTES8", "BYTEARRAY8")
_FEWEST_MAPPED_BYTES = MEGABYTE
_OPCODES = {opcode.code.encode("latin-1"): opcode for opcode in pickletools.opcodes}
_LENGTH_BYTES = {
    pickletools.TAKEN_FROM_ARGUMENT1: 1,
    pickletools.TAKEN_FROM_ARGUMENT4: 4,
    pickletools.TAKEN_FROM_ARGUMENT4U: 4,
    pickletools.TAKEN_FROM_ARGUMENT8U: 8,
}


def load_pickle(path: Path) -> Any:
    """Load a pickle from Python 2 or 3. Large arrays stay on disk until they are used."""
    with reading(path, "benchmark"), path.open("rb") as file:
        return _unpickle(memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)), file)


def load_npz(path: Path) -> dict[str, Any]:
    """Load an .npz whose members may be pickles, stored as objects or as strings of bytes."""
    with reading(path, "benchmark"), zipfile.ZipFile(path) as archive:
        limit = unpacking_limit(path.stat().st_size, _MOST_UNPACKED_BYTES)
        check_size(path, sum(member.file_size for member in archive.infolist()), limit)
        return {
            name.removesuffix(".npy"): _load_npy(io.BytesIO(archive.read(name)))
            for name in archive.namelist()
        }


def _load_npy(file: io.BytesIO) -> Any:
    npy = np.lib.format
    read_header = (
        npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    )
    if read_header(file)[2].hasobject:
        return _unpickle(memoryview(file.getvalue()), file)
    file.seek(0)
    array = npy.read_array(file)
    if array.dtype.kind == "S" and array.size == 1:
        return _unpickle(memoryview(content := array.tobytes()), io.BytesIO(content))
    return array


class _Dtype:
    def __init__(self, code: str | bytes, *_: object) -> None:
        self.dtype = np.dtype(_text(code))

    def __setstate__(self, state: tuple) -> None:
        self.dtype = self.dtype.newbyteorder(_text(state[1]))


class _Array:
    value: Any = None

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, state: tuple) -> None:
        shape, kind, is_fortran, content = state[-4:]
        if kind.dtype == object:  # how NumPy stores a dictionary or a ragged list
            self.value = content if shape else content[0]
        else:
            self.value = _from_buffer(content, kind, shape, "F" if is_fortran else "C")


def _from_buffer(
    content: Any, kind: _Dtype, shape: tuple[int, ...], order: Any, axes: Any = None
) -> np.ndarray:
    array = np.frombuffer(content, kind.dtype)
    return (
        array.reshape(shape).transpose(axes) if order == "K" else array.reshape(shape, order=order)
    )


def _scalar(kind: _Dtype, content: bytes) -> Any:
    return np.frombuffer(content, kind.dtype).item()


def _latin_1_bytes(text: str, _: str) -> bytes:
    return codecs.latin_1_encode(text)[0]


def _text(value: Any) -> Any:
    """Decode a Python 2 string, which is loaded as bytes."""
    return value.decode("latin-1") if isinstance(value, bytes) else value


_ALLOWED: dict[tuple[str, str], Callable[..., Any]] = {
    ("numpy", "dtype"): _Dtype,
    ("numpy", "ndarray"): _Array,
    ("numpy.core.multiarray", "_reconstruct"): _Array,
    ("numpy.core.multiarray", "scalar"): _scalar,
    ("numpy.core.numeric", "_frombuffer"): _from_buffer,
    ("_codecs", "encode"): _latin_1_bytes,
    ("__builtin__", "bytes"): lambda: b"",
    ("collections", "OrderedDict"): OrderedDict,
}


class _AllowListUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        stand_in = _ALLOWED.get((module.replace("._core", ".core"), name))
        if stand_in is None:
            raise InputError(
                f"It holds '{module}.{name}', which is neither an array nor a plain container, "
                "and could run code. Use the benchmark's own download."
            )
        # A new function each time, since a pickle can set attributes on what it is given.
        return lambda *arguments: stand_in(*arguments)


def _set_aside(content: memoryview, file: BinaryIO) -> tuple[bytes, list[memoryview]]:
    """The pickle from the file's position on, with its long strings of bytes as separate buffers.

    Unlike `pickletools.genops`, this steps over the arrays' bytes without reading them. It refuses
    a length or a memo index beyond the file, for which Python would set memory aside.
    """
    size, kept, buffers = len(content), [], []
    start = at = frame_end = file.tell()
    while (opcode := _OPCODES.get(file.read(1))) and opcode.name != "STOP":
        limit = frame_end if at < frame_end else size
        width = opcode.arg.n if opcode.arg else 0
        claimed = length = 0
        if width in _LENGTH_BYTES:
            length = int.from_bytes(file.read(_LENGTH_BYTES[width]), "little")
            file.seek(min(length, size), io.SEEK_CUR)
        elif width == pickletools.UP_TO_NEWLINE:
            line = file.readline()
            claimed = int(line) if opcode.name == "PUT" else 0
            if opcode.name in ("GLOBAL", "INST"):
                file.readline()
        else:
            number = int.from_bytes(file.read(width), "little")
            claimed = number if opcode.name in ("LONG_BINPUT", "FRAME") else 0
        before, at = at, file.tell()
        if opcode.name == "FRAME":
            frame_end = at + claimed
        if at > limit or claimed > size or length > size:
            raise pickle.UnpicklingError("it claims more than it holds")
        if opcode.name in _BYTES and length >= _FEWEST_MAPPED_BYTES and before >= frame_end:
            kept += [content[start:before], memoryview(pickle.NEXT_BUFFER)]
            buffers.append(content[at - length : at])
            start = at
    return b"".join([*kept, content[start : file.tell()]]), buffers


def _unpickle(content: memoryview, file: BinaryIO) -> Any:
    """`content` is all of the `file`."""
    pickled, buffers = _set_aside(content, file)
    unpickler = _AllowListUnpickler(io.BytesIO(pickled), encoding="bytes", buffers=buffers)
    return _plain(unpickler.load(), {})


def _plain(value: Any, done: dict[int, Any]) -> Any:
    """Swap the stand-ins for their arrays. `done` keeps shared parts from being walked again."""
    if id(value) not in done:
        if isinstance(value, _Array):
            done[id(value)] = _plain(value.value, done)
        elif isinstance(value, dict):
            done[id(value)] = {_text(key): _plain(one, done) for key, one in value.items()}
        elif isinstance(value, list | tuple):
            done[id(value)] = [_plain(one, done) for one in value]
        else:
            return value
    return done[id(value)]
