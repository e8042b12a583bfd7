"""Opening a file: its bytes or text within limits on size, and one message for any damage."""

import gzip
import re
import stat
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from affectkit.errors import InputError, error_context

MEGABYTE = 2**20
MOST_BYTES = 2048 * MEGABYTE
# Real exports pack 3 to 20 times; a file built to exhaust memory packs about 1,000 times.
MOST_PACKING = 100
ALWAYS_UNPACKED_BYTES = 64 * MEGABYTE
BYTE_ORDER_MARKS = (b"\xff\xfe", b"\xfe\xff")
GZIP_START = b"\x1f\x8b"


def check_size(path: Path, size_bytes: int, most_bytes: int) -> None:
    """Refuse a file whose content is larger than allowed."""
    if size_bytes > most_bytes:
        raise InputError(
            f"{path}: its content is too large: the limit for this file is "
            f"{most_bytes / MEGABYTE:,.0f} MB. Check that it is the right file; if so, save it "
            "uncompressed, split it, or export fewer columns."
        )


def unpacking_limit(packed_bytes: int, most_bytes: int) -> int:
    """How many bytes a compressed file of this size may unpack to."""
    return min(most_bytes, max(ALWAYS_UNPACKED_BYTES, MOST_PACKING * packed_bytes))


def read_bytes(path: str | Path, most_bytes: int = MOST_BYTES) -> bytes:
    """Return a file's content, unpacked if it is gzipped."""
    path = Path(path)
    try:
        status = path.stat()
        size_bytes = status.st_size
        check_size(path, size_bytes, most_bytes)
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"{path}: this is not a file. Name the file itself.")
        with path.open("rb", buffering=0) as file:
            content = file.readall()
        if content.startswith(GZIP_START):
            limit = unpacking_limit(size_bytes, most_bytes)
            with gzip.open(path) as packed:
                content = packed.read(limit + 1)
            check_size(path, len(content), limit)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: the gzip file is damaged ({error}). Copy it again.") from error
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}. Check the path.") from error
    return content


def decode(content: bytes, path: str | Path) -> str:
    """Turn UTF-8, UTF-16 or Windows-1252 into text whose lines end in a newline alone."""
    from charset_normalizer import from_bytes

    # Left to its defaults, the library rejects text that does not look like prose, such as a
    # table of numbers. With these settings it takes the first encoding that fits the whole file.
    match = from_bytes(
        content,
        cp_isolation=_encodings(content),
        steps=1,
        chunk_size=0,
        threshold=float("inf"),
        preemptive_behaviour=False,
    ).best()
    if match is None or "\0" in (text := str(match)):
        raise InputError(f"{path}: this is not text, or it is damaged. Save it as UTF-8 text.")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _encodings(content: bytes) -> list[str]:
    """Without a byte-order mark, UTF-16 shows by the zero beside each Latin letter."""
    even, odd = content[:400:2], content[1:400:2]
    for encoding, letters, zeros in ("utf_16_le", even, odd), ("utf_16_be", odd, even):
        if (
            0 not in letters
            and zeros.count(0) > 0.8 * len(zeros)
            and content[:2] not in BYTE_ORDER_MARKS
        ):
            return [encoding]
    return ["utf_8", "utf_16", "cp1252"]


def read_text(path: str | Path, most_bytes: int = MOST_BYTES) -> str:
    """Return a text file's content."""
    return decode(read_bytes(path, most_bytes), path)


@contextmanager
def reading(path: Path, signal: str) -> Iterator[None]:
    """Name the file in any error, and turn a library's error on a damaged file into ours."""
    if not path.exists():
        raise InputError(f"{path}: There is no such file. Check its name and folder.")
    if path.is_file() and path.stat().st_size == 0:
        raise InputError(f"{path}: The file is empty. Copy or export it again.")
    try:
        with error_context(path):
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = str(error).partition(", please report")[0]
        if library := re.search(r"pip install [\w-]+", cause):
            raise InputError(f"{path}: Its format needs a further library: {library[0]}") from error
        raise InputError(
            f"{path}: It cannot be read as a {path.suffix} {signal} file ({cause}). It may be "
            "damaged, cut off or of another format; copy or export it again."
        ) from error
