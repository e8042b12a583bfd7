"""A table of recordings from the files of a folder: the `[files]` table of study.toml."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import pandas as pd
from pydantic import BaseModel, ConfigDict

from affectkit.errors import InputError, listed
from affectkit.io.body import recognises as recognises_body
from affectkit.io.eeg import ARRAY_SUFFIXES
from affectkit.io.recognition import modalities_of
from affectkit.modalities import timed_modalities
from affectkit.study.config import Config
from affectkit.study.file_names import SUBJECT, name_cells
from affectkit.study.notes import Note
from affectkit.study.wearables import recorded_together, without_signal_words

OTHER_FOLDERS = re.compile(r"\..*|stim.*|clips|derivatives|sourcedata", re.IGNORECASE)
MISWRITTEN = re.compile(r"[^/]\*\*|\*\*[^/]|\{\d\w*\}")


class FileOptions(BaseModel):
    """Each signal's files, as a pattern such as `raw/{subject}/{session}_*.vhdr`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    eeg: str | None = None
    gaze: str | None = None
    body: str | None = None
    face: str | None = None


class MatchedFile(NamedTuple):
    """A file, relative to the folder, and the cells that its name gives."""

    file: str
    cells: Mapping[str, str]


def find_recordings(config: Config) -> tuple[pd.DataFrame, list[Note]]:
    """A row for each recording, with the files of all its signals side by side."""
    folder, notes = config.folder, []
    patterns = config.table("files", FileOptions).model_dump(exclude_none=True)
    found = {name: match_files(folder, pattern) for name, pattern in patterns.items()}
    if not patterns:
        found = _recognised(folder)
        notes.append(Note("Signals and people were told from the files' names and first lines."))
    if "body" in found:
        found["body"] = _joined(found["body"], config)
    spellings: dict[str, str] = {}
    rows: dict[tuple[str, ...], dict[str, str]] = {}
    for modality in (name for name in timed_modalities() if name in found):
        for key, (file, cells) in _keyed(found[modality], found.values()).items():
            row = rows.setdefault(key, {})
            row |= {**cells, **row, modality: file}
            row["subject"] = spellings.setdefault(key[0], cells["subject"])
    table = pd.DataFrame(
        [rows[key] for key in sorted(rows, key=lambda key: natural_key(" ".join(key)))]
    )
    return table.fillna("").set_axis(range(1, len(table) + 1)), notes


def match_files(folder: Path, pattern: str) -> list[MatchedFile]:
    """The files that a pattern finds; `{name}` stands for a cell and `*` for anything."""
    pattern = pattern.replace("\\", "/")
    if not PurePosixPath(pattern).name or MISWRITTEN.search(pattern):
        raise InputError(
            f"'{pattern}' is no pattern of files. Write one such as raw/{{subject}}_*.edf, with "
            "a word between braces, and ** only in place of whole folders."
        )
    expression, names = "", set()
    for part in re.split(r"(\{\w+\}|\*+)", PurePosixPath(pattern).as_posix()):
        if re.fullmatch(r"\{\w+\}", part):
            name = part[1:-1]
            expression += f"(?P={name})" if name in names else f"(?P<{name}>[^/]+?)"
            names.add(name)
        else:
            expression += {"*": "[^/]*", "**": ".*"}.get(part, re.escape(part))
    anchor = Path(pattern).anchor
    wild = re.sub(r"(\{\w+\}|(?<!\*)\*(?!\*))+", "*", pattern[len(anchor) :])
    files = (path if anchor else path.relative_to(folder) for path in (folder / anchor).glob(wild))
    found = [
        MatchedFile(file, match.groupdict())
        for file in sorted((file.as_posix() for file in files), key=natural_key)
        if (match := re.fullmatch(expression.replace(".*/", "(?:.*/)?"), file))
        and not Path(file).name.startswith((".", "~$"))
    ]
    if not found:
        raise InputError(f"No file in {folder} fits '{pattern}'. Give it relative to that folder.")
    return found


def name_key(name: str) -> str:
    """A key that is equal for different spellings of one person or session.

    >>> {name_key(name) for name in ("sub-07", "P7", "007", "Subject 7")}
    {'7'}
    """
    numbered = re.fullmatch(
        r"(?:sub(?:j|ject)?|participant|ses(?:sion)?|pp?|s|vp|id)?[-_ ]?p?(\d+)", name, re.I
    )
    return str(int(numbered[1])) if numbered else name.casefold().removeprefix("sub-")


def natural_key(text: str) -> list[int | str]:
    """A key that sorts p2 before p10."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", text))]


def _recognised(folder: Path) -> dict[str, list[MatchedFile]]:
    files: dict[str, list[PurePosixPath]] = {}
    for path in sorted(folder.rglob("*")):
        file = PurePosixPath(path.relative_to(folder).as_posix())
        is_skipped = any(OTHER_FOLDERS.fullmatch(part) for part in file.parts[:-1])
        if is_skipped or file.name.startswith((".", "trials.")):
            continue
        if path.is_dir() and recognises_body(path):
            files.setdefault("body", []).append(file)
        for modality in modalities_of(path) if path.is_file() or path.suffix == ".mff" else ():
            if modality != "body" or file.parent not in files.get("body", ()):
                files.setdefault(modality, []).append(file)
    # If there are files in a device's format, array files are logs or results rather than EEG.
    if from_devices := [one for one in files.get("eeg", ()) if one.suffix not in ARRAY_SUFFIXES]:
        files["eeg"] = from_devices
    # Where recordings name their person, a file that names nobody is a stimulus or a result.
    if any(SUBJECT.search(str(file)) for some in files.values() for file in some):
        files = {
            name: [one for one in some if SUBJECT.search(str(one))] for name, some in files.items()
        }
    if not any(files.values()):
        raise InputError(
            f"No recording was recognised in {folder}. Name the files under [files] in study.toml, "
            'such as eeg = "raw/{subject}.vhdr", or list them in a trials.csv.'
        )
    return {
        name: list(map(MatchedFile, map(str, some), name_cells(_plain(name, some))))
        for name, some in files.items()
        if some
    }


def _plain(modality: str, files: list[PurePosixPath]) -> list[PurePosixPath]:
    return list(map(without_signal_words, files)) if modality == "body" else files


def _joined(files: list[MatchedFile], config: Config) -> list[MatchedFile]:
    """Put the files that several devices or signals left of one recording in one cell."""
    sittings: dict[tuple[str, str], dict[str, Mapping[str, str]]] = {}
    for found in files:
        sittings.setdefault(_subject_and_session(found), {})[found.file] = found.cells
    return [
        MatchedFile(";".join(group), _agreed([cells[file] for file in group]))
        for cells in sittings.values()
        for group in recorded_together(list(cells), config)
    ]


def _agreed(cells: list[Mapping[str, str]]) -> dict[str, str]:
    return {
        key: value
        for key, value in cells[0].items()
        if key in ("subject", "session") or all(one.get(key) == value for one in cells)
    }


def _keyed(
    files: list[MatchedFile], every_signal: Iterable[list[MatchedFile]]
) -> dict[tuple[str, ...], MatchedFile]:
    """Key files by person and session, and by the rest of their name where a person has several."""
    counts = [Counter(map(_subject_and_session, some)) for some in every_signal]
    keyed: dict[tuple[str, ...], MatchedFile] = {}
    for found in files:
        cells = {"subject": "p1", **found.cells}
        sitting = _subject_and_session(found)
        if all(count[sitting] <= 1 for count in counts):
            cells.pop("trial", None)
            key: tuple[str, ...] = sitting
        else:
            # A trial's name that was told from the path has the condition in it already.
            is_told = cells.get("condition", "") in cells.get("trial", "")
            skipped = ("subject", "session", *(["condition"] if is_told else []))
            others = [value for name, value in sorted(cells.items()) if name not in skipped]
            key = (*sitting, *(name_key(value) for value in others or [Path(found.file).stem]))
        if key in keyed:
            raise InputError(
                f"{listed([keyed[key].file, found.file])} seem to be the same recording. Remove "
                "one, or tell them apart under [files] in study.toml, with a pattern such as "
                '"{subject}/{trial}.edf".'
            )
        keyed[key] = MatchedFile(found.file, cells)
    return keyed


def _subject_and_session(found: MatchedFile) -> tuple[str, str]:
    return name_key(found.cells.get("subject", "p1")), name_key(found.cells.get("session", ""))
