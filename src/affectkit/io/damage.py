"""One message for whatever goes wrong while a recording is read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from affectkit.errors import InputError


@contextmanager
def reading(path: Path, signal: str) -> Iterator[None]:
    """Name the file in every error. Libraries raise all kinds of them on a damaged file."""
    if not path.exists():
        raise InputError(f"{path}: There is no such file. Check its name and folder.")
    if path.is_file() and path.stat().st_size == 0:
        raise InputError(f"{path}: The file is empty. Copy or export it again.")
    try:
        yield
    except InputError as error:
        if str(error).startswith(str(path)):
            raise
        raise type(error)(f"{path}: {error}") from error
    except MemoryError:
        raise
    except Exception as error:
        cause = str(error).partition(", please report")[0]
        raise InputError(
            f"{path}: It cannot be read as a {path.suffix} {signal} file ({cause}). It may be "
            "damaged, cut off or of another format; copy or export it again."
        ) from error
