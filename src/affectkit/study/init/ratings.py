"""Sheets of ratings from PsychoPy, E-Prime or a person, and which row rates which trial."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from affectkit.errors import InputError, listed, suggest
from affectkit.io.eprime import is_eprime_log, read_eprime_log
from affectkit.io.tables import read_table
from affectkit.study.identity import TRUE
from affectkit.study.markers import marker_key
from affectkit.study.spellings import MEDIA, bare_name
from affectkit.study.stimuli import STIMULUS
from affectkit.study.study import reserved_columns
from affectkit.study.timing import TIME_COLUMN

SUBJECT = r"subject|participant([ _]?id)?|subj(ect)?[ _]?(id|nr)|sub|id"
TRIAL = r"trial[ _]?(n|no|nr|num|number|index|id)?"
CONDITION = r"cond(ition)?|task|emotion|phase|block"
PRACTICE = (
    r"(?i)(?<![a-z])prac(?:ti[cs]e)?(?!tic)|practi[cs]e(?!d)|warm.?up|^training(?:proc|list)?$"
)
LOOP_COUNTER = r"(?i).*\.this(N|TrialN)"
# The suffixes of columns that hold answers, as in `slider.rt`, and the suffix that each gets.
ANSWERS = {"response": "", "rating": "", "keys": "", "resp": "", "value": "", "rt": "_rt"}
ANSWERS |= {"corr": "_correct", "acc": "_correct"}
BOOKKEEPING = (
    r"(?i)date|exp(Name|Start|Version)|psychopyVersion|frameRate|OS|notes|this\w+|Experiment\w*"
    r"|Session\w*|Clock.*|RandomSeed|Runtime\w*|StudioVersion|DataFile.*|Running.*|Procedure.*"
)


@dataclass(frozen=True, eq=False)
class RatingSheet:
    """The rows of a sheet that are trials, practice included, as text indexed by line."""

    path: Path
    rows: pd.DataFrame
    stimulus_column: str | None

    @classmethod
    def read(cls, path: Path, stimulus_column: str | None = None) -> Self:
        expect = ["subject", "participant", "trial", "stimulus"]
        rows = read_eprime_log(path) if is_eprime_log(path) else read_table(path, expect)
        rows = rows.mask(rows.isin(["None", "NULL", "[]"]), "")
        for name in columns_like(rows, f"{SUBJECT}|session|{TRIAL}"):  # SPSS writes 1 as 1.00.
            rows[name] = rows[name].str.replace(r"^(\d+)[.,]0+$", r"\1", regex=True)
        if stimulus_column is None:
            stimulus_column = _stimulus_column(rows)
        elif not (named := columns_like(rows, re.escape(stimulus_column))):
            hint = suggest(stimulus_column, rows.columns)
            raise InputError(f"{path} has no column '{stimulus_column}'. {hint}")
        else:
            stimulus_column = named[0]
        sheet = cls(path, rows, stimulus_column)
        # Instructions and breaks get rows too, but name no stimulus and count in no loop.
        trial_columns = (
            columns_like(rows, LOOP_COUNTER) if stimulus_column is None else [stimulus_column]
        )
        return (
            sheet.take((rows[trial_columns] != "").any(axis=1) | sheet.is_practice)
            if trial_columns
            else sheet
        )

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, keep: Iterable[bool]) -> Self:
        return replace(self, rows=self.rows[np.array(list(keep), dtype=bool)])

    @property
    def is_practice(self) -> np.ndarray:
        """Rows in a loop named for practice, flagged as such, or with a cell that says so."""
        found = np.zeros(len(self), dtype=bool)
        for name, cells in self.rows.items():
            if re.fullmatch(r"(?i)(is)?[ _]?(practi[cs]e|training)", name):
                found |= cells.str.casefold().isin(TRUE).to_numpy()
            elif re.fullmatch(LOOP_COUNTER, name) and re.search(PRACTICE, name.partition(".")[0]):
                found |= (cells != "").to_numpy()
            says_so = cells.map(lambda cell: len(cell) < 80 and bool(re.search(PRACTICE, cell)))
            if not says_so.all():
                found |= says_so.to_numpy(dtype=bool)
        return found

    @property
    def stimuli(self) -> pd.Series | None:
        """Each row's stimulus, without folder and suffix."""
        return (
            None if self.stimulus_column is None else self.rows[self.stimulus_column].map(bare_name)
        )

    def answers(self) -> pd.DataFrame:
        """The columns that belong in a table of trials, under plain names."""
        skipped = {self.stimulus_column, *columns_like(self.rows, f"{SUBJECT}|{TRIAL}")}
        kept = {} if self.stimuli is None else {"stimulus": self.stimuli}
        for name, cells in self.rows.items():
            plain = None if name in skipped else _plain_name(name)
            if plain and (cells[~self.is_practice] != "").any():
                kept[name if plain in kept else plain] = cells.str.replace(
                    r"^\['(.*)'\]$", r"\1", regex=True
                )
        return pd.DataFrame(kept, index=self.rows.index)


def columns_like(rows: pd.DataFrame, pattern: str) -> list[str]:
    return [name for name in rows if re.fullmatch(pattern, name, re.IGNORECASE)]


def _stimulus_column(rows: pd.DataFrame) -> str | None:
    """Of the columns named for stimuli, then those of media files, the first that varies most."""
    media = [name for name in rows if rows[name].str.contains(MEDIA, case=False).any()]
    names = [*filter(STIMULUS.fullmatch, rows), *media]
    varied = {name: rows[name][rows[name] != ""].nunique() for name in names}
    return max(varied, key=varied.__getitem__) if max(varied.values(), default=0) > 1 else None


def _plain_name(name: str) -> str | None:
    """`valence` for `valence_slider.response`; None for a program's own bookkeeping.

    >>> [_plain_name(name) for name in ("Arousal.RT", "clip.started", "duration", "mood")]
    ['Arousal_rt', None, 'sheet_duration', 'mood']
    """
    if re.fullmatch(BOOKKEEPING, name):
        return None
    if dotted := re.fullmatch(r"(?:[\w.]+\.)?(\w+)\.([A-Za-z]\w*)(?:\[.*\])?", name):
        if dotted[2].lower() not in ANSWERS:
            return None
        component = re.sub(
            r"(?i)^(slider|rating|rate)_|_?(slider|rating|scale|resp)$", "", dotted[1]
        )
        name = (component or dotted[1]) + ANSWERS[dotted[2].lower()]
    is_reserved = name.casefold() in (*reserved_columns(), "marker", "epoch")
    return f"sheet_{name}" if is_reserved or TIME_COLUMN.fullmatch(name) else name


JoinMethod = Literal["auto", "stimulus", "trial", "order"]
BY_NUMBER, BY_ORDER = "the sheet's trial numbers", "their order"
CODE_COLUMN = r".*(trigger|marker|ttl|code).*|trig"
NUMBERED_TRIAL = r"(?i)(?:trial|t)?[-_ ]?\d+"


class RowMatch(NamedTuple):
    """For each trial, the place of its row in the sheet, or -1; and what paired them."""

    rows: np.ndarray
    basis: str


def join_sheet(
    trials: pd.DataFrame, names: Sequence[str], sheet: RatingSheet, how: JoinMethod
) -> RowMatch:
    """Pair one sitting's trials, in the order of recording, with the rows of its sheet.

    Rows are paired by their order only if `how` asks for it. `names` are the columns of
    `trials` that may name the stimulus.
    """
    if how == "order":
        return _by_order(len(trials), sheet)
    if how != "trial":
        for name in names:
            if join := _by_stimulus(trials[name], sheet, is_requested=how == "stimulus"):
                return join
    if how != "stimulus" and (join := _by_number(trials, sheet, is_requested=how == "trial")):
        return join
    example = listed(trials[names[0] if names else "trial"], most=3)
    raise InputError(
        f"No column ({listed(sheet.rows.columns, 8)}) names the {len(trials)} recorded trials "
        f"({example}) by {'stimulus or number' if how == 'auto' else how}. If its {len(sheet)} "
        "rows are in the order of recording, add --join order."
    )


def stimulus_keys(cells: Iterable[str]) -> list[str]:
    return [marker_key(bare_name(cell)) for cell in cells]


def naming_columns(sheet: RatingSheet) -> list[str]:
    """The columns that may hold what a marker says: the stimulus, or a trigger's code."""
    return [*filter(None, [sheet.stimulus_column]), *columns_like(sheet.rows, CODE_COLUMN)]


def _by_stimulus(names: pd.Series, sheet: RatingSheet, is_requested: bool) -> RowMatch | None:
    keys = stimulus_keys(names)
    for column in naming_columns(sheet):
        own, theirs = keys, stimulus_keys(sheet.rows[column])
        is_by_digits = not set(own) & set(theirs)
        if is_by_digits:  # Marker 3 counts as clip03 only if the order agrees or on request.
            own, theirs = _last_numbers(own), _last_numbers(theirs)
        basis = f"the sheet's column '{column}'"
        for rows in np.arange(len(sheet)), np.flatnonzero(~sheet.is_practice):
            if own == [theirs[row] for row in rows] and len(set(own)) > 1:
                return RowMatch(rows, basis)
        if (
            len((set(own) & set(theirs)) - {""}) > len(set(own)) / 2
            and len(set(own)) > 1
            and (is_requested or not is_by_digits)
        ):
            return RowMatch(_paired(own, theirs, sheet), basis)
    return None


def _last_numbers(keys: Iterable[str]) -> list[str]:
    return [str(int(digits[-1])) if (digits := re.findall(r"\d+", key)) else "" for key in keys]


def _paired(own: Sequence[str], theirs: Sequence[str], sheet: RatingSheet) -> np.ndarray:
    """Pair by key. A real trial wins over practice with its key; other repeats are refused."""
    rows = {key: row for row, key in enumerate(theirs)}
    real = [(key, row) for row, key in enumerate(theirs) if not sheet.is_practice[row]]
    in_sheet, recorded = Counter(key for key, _ in real), Counter(own)
    rows |= dict(real)
    for key in in_sheet.keys() & recorded.keys():
        if in_sheet[key] > 1 or recorded[key] > 1:
            raise InputError(
                f"'{key}' has {in_sheet[key]} rows and {recorded[key]} recorded trials, so they "
                "cannot be paired by name. Remove the surplus, or add --join order."
            )
    return np.array([rows.get(key, -1) for key in own], dtype=int)


def _numbers(sheet: RatingSheet, pattern: str = TRIAL) -> list[str] | None:
    """The sheet's own trial numbers, where it has any."""
    for column in columns_like(sheet.rows, pattern):
        if sheet.rows[column][~sheet.is_practice].str.fullmatch(NUMBERED_TRIAL + r"(?:\.0)?").all():
            return _last_numbers(cell.removesuffix(".0") for cell in sheet.rows[column])
    return None


def _by_number(trials: pd.DataFrame, sheet: RatingSheet, is_requested: bool) -> RowMatch | None:
    for column in (
        columns_like(sheet.rows, f"{TRIAL}|{CONDITION}") if "marker" not in trials else ()
    ):
        own, named = stimulus_keys(trials["trial"]), stimulus_keys(sheet.rows[column])
        if set(own) & set(named) and not all(key.isdigit() for key in own):
            return RowMatch(_paired(own, named, sheet), f"the sheet's column '{column}'")
    if (theirs := _numbers(sheet)) is None:
        return None
    numbers = sorted(
        int(key) for key, practice in zip(theirs, sheet.is_practice, strict=True) if not practice
    )
    if "marker" not in trials:
        if not (is_requested or trials["trial"].str.fullmatch(NUMBERED_TRIAL).all()):
            return None
        own = _last_numbers(trials["trial"])
        if "0" in theirs and "0" not in own:
            raise InputError("It counts trials from 0 and the files do not. Add --join order.")
        return RowMatch(_paired(own, theirs, sheet), BY_NUMBER)
    # Markers have no trial numbers, so the counts must match, or every rating could be shifted.
    if not is_requested and (len(set(numbers)) < len(numbers) or _is_psychopy_log(sheet)):
        return None
    first = min(1, *numbers)
    if numbers[-1] - first + 1 != len(trials):
        if sheet.is_practice.any() and not is_requested:
            return None
        raise InputError(_mismatch(len(trials), f"its trials run from {first} to {numbers[-1]}"))
    own = [str(first + at) for at in range(len(trials))]
    return RowMatch(_paired(own, theirs, sheet), BY_NUMBER)


def _by_order(n_trials: int, sheet: RatingSheet) -> RowMatch:
    """Rows count in the order of the sheet's trial numbers, or else as they stand."""
    rows = np.arange(len(sheet))
    real = rows[~sheet.is_practice]
    numbers = _numbers(sheet, LOOP_COUNTER if _is_psychopy_log(sheet) else TRIAL)
    if numbers and len({numbers[row] for row in real}) == len(real):
        rows[real] = sorted(real, key=lambda row: int(numbers[row]))
    if n_trials not in (len(rows), len(real)):
        practice = f" and {len(rows) - len(real)} of practice" if len(real) < len(rows) else ""
        raise InputError(_mismatch(n_trials, f"it has {len(real)} rows of trials{practice}"))
    return RowMatch(rows if n_trials == len(rows) else rows[real], BY_ORDER)


def _is_psychopy_log(sheet: RatingSheet) -> bool:
    """In PsychoPy's log, a column `trial` may number the conditions before shuffling."""
    return bool(columns_like(sheet.rows, LOOP_COUNTER))


def _mismatch(n_trials: int, in_sheet: str) -> str:
    return (
        f"The counts do not match: {n_trials} trials were recorded, but {in_sheet}. Check which "
        "markers start a trial, and whether the recording began late or the sheet lacks a row."
    )
