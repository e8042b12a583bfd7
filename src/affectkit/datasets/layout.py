"""What all layouts share: finding their files, and the rows and notes that make a study."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import pandas as pd

from affectkit.errors import InputError, suggest
from affectkit.signals.recording import Recording
from affectkit.study.notes import Note
from affectkit.study.sources import PartsReader, Source

MAX_DEPTH = 6
SIGNALS_FIRST = Note(
    "The folder also holds the benchmark's own EEG features. To use those, write shipped = true "
    "under [dataset] in a study.toml there."
)


@dataclass(frozen=True)
class Files:
    """The files in and below a folder."""

    folder: Path
    paths: tuple[Path, ...]

    @classmethod
    def under(cls, path: Path) -> Self:
        path = Path(os.path.abspath(path))  # noqa: PTH100, for a link keeps its telling name
        if path.is_file():
            return cls(path.parent, (path,))
        paths = []
        for parent, folders, names in os.walk(path, followlinks=True):
            deep = len(Path(parent).parts) - len(path.parts) >= MAX_DEPTH
            folders[:] = (
                [] if deep else [name for name in folders if not name.startswith((".", "__"))]
            )
            paths += [Path(parent, name) for name in names]
        return cls(path, tuple(sorted(paths)))

    def find(self, pattern: str) -> dict[tuple[Any, ...], Path]:
        """The files whose paths end so, in any case, by the pattern's groups; digits as numbers."""
        ending = re.compile(f"/{pattern}$", re.IGNORECASE)
        found: dict[tuple[Any, ...], Path] = {}
        for path in self.paths:
            if match := ending.search(path.as_posix()):
                key = tuple(int(part) if part.isdigit() else part for part in match.groups())
                if key and key in found:
                    raise InputError(
                        f"{found[key]} and {path} are two copies of one recording. Remove one, "
                        "or name a folder that holds only one."
                    )
                found.setdefault(key, path)
        return dict(sorted(found.items()))

    def one(self, name: str) -> Path | None:
        """The first file whose path ends so."""
        return self.find(name).get(())


@dataclass
class Contents:
    """A benchmark's trials, as `build_study` takes them. `tables` are defaults for study.toml."""

    rows: list[dict[str, Any]] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    shipped: dict[str, tuple[str, ...]] = field(default_factory=dict)
    tables: dict[str, dict[str, Any]] = field(default_factory=dict)
    facts: list[tuple[str, str, pd.DataFrame]] = field(default_factory=list)

    def takes_features(self, signals: Collection, features: Collection, shipped: bool) -> bool:
        """Signals come first, since no smoothing has looked ahead in them, unless `shipped`."""
        if signals and features and not shipped:
            self.notes.append(SIGNALS_FIRST)
        return bool(features) and (shipped or not signals)

    def note_absent(self, people: Iterable[object], sessions: Collection[int] = ()) -> None:
        """Name the people, and the sessions of the others, that a whole download would have."""
        present = {(str(row["subject"]), row.get("session")) for row in self.rows}
        here = {subject for subject, _ in present}
        for person in map(str, people):
            if person not in here:
                self.notes.append(Note("The download lacks these people.", person))
                continue
            absent = (f"{person} session {one}" for one in sessions if (person, one) not in present)
            self.notes += [Note("The download lacks these sessions.", name) for name in absent]


def require_columns(table: pd.DataFrame, names: Iterable[str], path: Path) -> None:
    for name in names:
        if name not in table:
            raise InputError(f"{path} has no column '{name}'. {suggest(name, table.columns)}")


def source(path: Path | None, part: object, reader: PartsReader) -> Source | None:
    """One part of a file that the download may lack."""
    return Source(path, str(part), reader) if path else None


class LazyParts(Mapping[str, Recording]):
    """The recordings of a large file, each made only when it is asked for."""

    def __init__(self, makers: Mapping[str, Callable[[], Recording]]) -> None:
        self._makers = makers

    def __getitem__(self, part: str) -> Recording:
        return self._makers[part]()

    def __contains__(self, part: object) -> bool:
        return part in self._makers

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)
