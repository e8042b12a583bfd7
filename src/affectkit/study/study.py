"""The `Study` type: one row per trial."""

import csv
import operator
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import starmap
from typing import Any, Self

import numpy as np
import pandas as pd

from affectkit.displays import Displayed
from affectkit.errors import InputError, listed, suggest
from affectkit.io.tables import is_number, is_numeric, to_numbers
from affectkit.modalities import MODALITIES
from affectkit.study.config import Config
from affectkit.study.notes import Note, told
from affectkit.study.spellings import keys_of, label_key

IDENTITY = ["subject", "session", "trial", "stimulus", "baseline"]
CONDITION = re.compile(r"(.+?)(!=|<=|>=|==?|<|>)(.*)", re.DOTALL)
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def timing_columns() -> list[str]:
    prefixes = ("", *(f"{modality}_" for modality in MODALITIES))
    return [f"{prefix}{name}" for prefix in prefixes for name in ("onset", "duration")]


def reserved_columns() -> list[str]:
    """The columns that have a meaning of their own, in any letter case."""
    return [*IDENTITY, *timing_columns(), *MODALITIES, "landmarks", "brightness"]


def as_conditions(given: Iterable[str | Mapping[str, Any]]) -> tuple[str, ...]:
    """
    >>> as_conditions(["age>30", {"session": 1, "clip": ["sea", "war, day 2"]}])
    ('age>30', 'session=1', 'clip=sea,"war, day 2"')
    """

    def quoted(text: str) -> str:
        return '"{}"'.format(text.replace('"', '""')) if set(text) & set(',"') else text

    def condition(column: str, values: Any) -> str:
        several = values if pd.api.types.is_list_like(values) else [values]
        return f"{column}={','.join(quoted(str(one)) for one in several)}"

    return tuple(
        text
        for one in given
        for text in (starmap(condition, one.items()) if isinstance(one, Mapping) else [one])
    )


@dataclass(frozen=True, eq=False, repr=False)
class Study(Displayed):
    """Trials with their labels, and the sources of their recordings.

    `trials` is numbered from 0 and always has the `IDENTITY` columns. `baseline` is boolean, a
    modality's cells are `Source` or None, and every other cell is text, with '' for empty.
    `lines` holds each trial's line in each table that was joined, the trials table first, and
    `origins` names the table of a joined column. `shipped` lists, by modality, the feature sets
    that a benchmark supplies in place of signals. With `numbered_by_place`, `trial` is only the
    row's place in the table, which need not be an order in time. `whole` is the study that these
    trials were taken from, if any were left out.
    Make one with `study.table.build_study`.
    """

    trials: pd.DataFrame
    lines: pd.DataFrame
    config: Config = field(default_factory=Config)
    origins: Mapping[str, str] = field(default_factory=dict)
    shipped: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    numbered_by_place: bool = False
    whole: "Study | None" = None

    def __len__(self) -> int:
        return len(self.trials)

    def _display(self) -> list[str | pd.DataFrame]:
        people = self.trials["subject"].nunique()
        signals = listed(self.modalities) or "no signals"
        title = f"Study '{self.name}': {len(self)} trials of {people} people, {signals}"
        return [title, self.trials.loc[:, (self.trials != "").any()], *told(self.notes)]

    @property
    def name(self) -> str:
        return self.config.about.name or self.config.folder.resolve().name

    @property
    def study_names(self) -> np.ndarray:
        """The study that each trial comes from: this one, unless a `study` column names others."""
        return np.asarray(self.trials.get("study", [self.name] * len(self)))

    @property
    def table_name(self) -> str:
        return str(self.lines.columns[0])

    @property
    def modalities(self) -> tuple[str, ...]:
        return tuple(m for m in MODALITIES if m in self.trials and self.trials[m].notna().any())

    @property
    def text_columns(self) -> list[str]:
        return [name for name in self.trials if name not in (*MODALITIES, "baseline")]

    def parts(self) -> Iterator[tuple[str, "Study"]]:
        """The studies that these trials come from, in turn and by name. A pool has several."""
        yield self.name, self

    def place(self, trial_id: int) -> str:
        """Where a trial stands in the user's table."""
        return f"{self.table_name}, line {self.lines.iat[trial_id, 0]}"

    def cell(self, column: str, among: np.ndarray | pd.Series) -> str:
        """Name the first cell that a mask picks, such as "t.csv, line 3: valence is '99'"."""
        first, origin = int(np.argmax(among)), self.origins.get(column, self.table_name)
        value = self.trials[column].iloc[first]
        return f"{origin}, line {self.lines[origin].iloc[first]}: {column} is '{value[:60]}'"

    def trial_names(self, chosen: np.ndarray) -> list[str]:
        """Name the trials that a mask or an array of ids picks."""
        return name_trials(self.trials.loc[chosen, IDENTITY])

    def column(self, name: str) -> str:
        """Return the column that a user means by `name`, whatever its letter case."""
        if (
            name.casefold() == "image"
            and "image" not in self.trials
            and "image_name" in self.trials
        ):
            return "image_name"
        if name in self.trials:
            return name
        for column in self.trials:
            if column.casefold() == name.strip().casefold():
                return column
        hint = suggest(name, self.text_columns)
        raise InputError(f"{self.table_name} has no column '{name}'. {hint}")

    def numbers(self, column: str) -> np.ndarray:
        """Read a column as numbers; an empty cell is NaN."""
        origin = self.origins.get(column, self.table_name)
        return to_numbers(self.trials[column].set_axis(self.lines[origin]), origin)

    def spans(self, modality: str) -> tuple[np.ndarray, np.ndarray]:
        """Each trial's onset and duration in seconds; a duration of NaN runs to the file's end."""

        def timing(name: str, default: float) -> np.ndarray:
            seconds = np.full(len(self), default)
            for column in (name, f"{modality}_{name}"):
                if column in self.trials:
                    given = self.numbers(column)
                    seconds = np.where(np.isnan(given), seconds, given)
            return seconds

        return timing("onset", 0.0), timing("duration", np.nan)

    def with_notes(self, notes: Iterable[Note]) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def with_column(self, column: str, cells: pd.Series) -> Self:
        return replace(self, trials=self.trials.assign(**{column: cells}))

    def take(self, keep: np.ndarray, why: str = "") -> Self:
        """Keep the trials of a mask, noting `why` for each of the others."""
        if keep.all():
            return self
        left_out = [Note(why, name) for name in self.trial_names(~keep)] if why else []
        return replace(
            self,
            trials=self.trials[keep].reset_index(drop=True),
            lines=self.lines[keep].reset_index(drop=True),
            notes=(*self.notes, *left_out),
            whole=self if self.whole is None else self.whole,
        )

    def only(self, trial_ids: np.ndarray) -> Self:
        """Keep these trials, in the order of the table."""
        return self.take(np.isin(np.arange(len(self)), trial_ids))

    def where(self, *given: str | Mapping[str, Any]) -> Self:
        """Keep the trials that meet every condition, such as `age>30` or `{"session": 1}`.

        Rest recordings with an empty cell in that column stay, since they serve all trials.
        """
        keep, conditions = np.ones(len(self), dtype=bool), as_conditions(given)
        for condition in conditions:
            keep &= self._meets(condition)
        if not keep.any():
            raise InputError(f"No trial meets all of: {listed(conditions)}. Loosen --where.")
        if keep.all():
            return self
        note = Note(f"--where {' '.join(conditions)} kept {keep.sum()} of {len(self)} trials.")
        return self.with_notes([note]).take(keep)

    def _meets(self, condition: str) -> np.ndarray:
        if not (parts := CONDITION.fullmatch(condition)):
            raise InputError(
                f"--where {condition}: write it as column=value, column=a,b, column!=value or "
                "column>number, in quotes if it holds < or >."
            )
        column, sign, value = self.column(parts[1]), parts[2], parts[3].strip()
        if sign in COMPARISONS:
            return self._compares(column, sign, value)
        values = next(csv.reader([value.replace("\n", " ")], skipinitialspace=True)) or [""]
        hits = self._matches(column, [one.strip() for one in values])
        is_shared = (self.trials[column] == "") & self.trials["baseline"]
        return (~hits if sign == "!=" else hits) | is_shared.to_numpy()

    def _compares(self, column: str, sign: str, value: str) -> np.ndarray:
        limit = pd.Series([value])
        if column not in self.text_columns or not is_numeric(limit):
            raise InputError(
                f"--where {column}{sign}{value}: {sign} compares numbers. Use = or !=."
            )
        cells = self.trials[column]
        is_shared = self.trials["baseline"] & ~cells.map(is_number).astype(bool)
        numbers = self.with_column(column, cells.mask(is_shared, "")).numbers(column)
        return COMPARISONS[sign](numbers, to_numbers(limit, "--where")) | is_shared.to_numpy()

    def _matches(self, column: str, values: Iterable[str]) -> np.ndarray:
        cells = self.trials[column].astype(str)
        keys = keys_of(cells)
        keep = np.zeros(len(self), dtype=bool)
        for value in values:
            hits = (keys == label_key(value)).to_numpy()
            wanted = pd.Series([value])
            if not hits.any() and is_numeric(cells) and is_numeric(wanted):
                hits = self.numbers(column) == to_numbers(wanted, "--where")
            if not hits.any():
                hint = suggest(value, cells.unique())
                raise InputError(f"--where: no trial has {column} = '{value}'. {hint}")
            keep = keep | hits
        return keep


def name_trials(rows: pd.DataFrame) -> list[str]:
    """Name each row's trial, such as 'p01 trial 3'."""
    return [
        f"{subject} session {session} trial {trial}" if session else f"{subject} trial {trial}"
        for subject, session, trial in rows[["subject", "session", "trial"]].to_numpy()
    ]
