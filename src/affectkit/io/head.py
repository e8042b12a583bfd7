"""The start of a file, from which each reader tells whether the file is its own."""

import gzip
import re
import zlib
from collections.abc import Sequence
from pathlib import Path

from affectkit.errors import InputError
from affectkit.io.tables import SampleFile, find_layout

_HEAD_BYTES = 16_384
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz")
_FEWEST_SAMPLE_BYTES = 4_096
# Logs of PsychoPy and E-Prime may mention gaze or electrodes, but hold no samples.
_EXPERIMENT_LOG = re.compile(r"\.this(n|trialn)\b|psychopyversion|experimentname", re.IGNORECASE)


def read_head(path: Path) -> str:
    """The ASCII characters at the start of a file, which is enough in any encoding."""
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            head = file.read(_HEAD_BYTES)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot be read ({error}). Copy it again, or move it.") from error
    return re.sub(r"\r+\n?", "\n", head.replace(b"\0", b"").decode("ascii", "ignore"))


def is_text(path: Path) -> bool:
    return path.name.lower().endswith(_TEXT_SUFFIXES) and path.is_file()


def export_head(path: Path) -> str:
    """The start of a text file that may hold samples; empty for any other file."""
    if not is_text(path) or path.stat().st_size < _FEWEST_SAMPLE_BYTES:
        return ""
    head = read_head(path)
    return "" if _EXPERIMENT_LOG.search(head) else head


def head_table(head: str, path: Path, expect: Sequence[str]) -> SampleFile | None:
    """The whole lines of `head` as a table, for its column names; None if they are no table."""
    text = head[: head.rfind("\n") + 1] or head
    try:
        return SampleFile.from_text(text, path, find_layout(text, path, expect)) if text else None
    except InputError:
        return None
