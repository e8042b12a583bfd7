"""Keep an output from replacing a file that is the user's own."""

from collections.abc import Collection
from pathlib import Path

from affectkit.errors import InputError

HEADER_BYTES = 4096


def refuse_other_table(path: Path, ours: Collection[str]) -> None:
    """A table may replace only an earlier one of its kind, known by the columns `ours`."""
    if not path.exists() or (path.is_file() and path.stat().st_size == 0):
        return
    if not (path.is_file() and set(ours) <= _columns(path)):
        raise InputError(
            f"{path} exists and is not an earlier output of this command. Choose another --out, "
            "or delete it first."
        )


def _columns(path: Path) -> set[str]:
    if path.suffix.casefold() == ".parquet":
        from pyarrow import ArrowInvalid, parquet

        try:
            return set(parquet.read_schema(path).names)
        except ArrowInvalid:
            return set()
    with path.open(encoding="utf-8", errors="replace") as file:
        return set(file.readline(HEADER_BYTES).strip().replace("\t", ",").split(","))
