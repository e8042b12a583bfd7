"""A file of moment-by-moment ratings: samples, labelled intervals, or the times of presses."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from affectkit.errors import InputError, listed
from affectkit.io.tables import UNITS, is_missing, is_numeric, non_data_rows, read_table
from affectkit.io.timestamps import Sampling, Stamps, named_time_unit, read_stamps

_UNIT = r"([\W_]*(in )?([mµμun]?s|m?secs?|(milli)?seconds|mins?|minutes)\W*)?"
START = re.compile(rf"(onset|start|begin)([\W_]*time)?{_UNIT}", re.IGNORECASE)
END = re.compile(rf"(end|stop|offset)([\W_]*time)?{_UNIT}", re.IGNORECASE)
DURATION = re.compile(rf"(duration|dur|length){_UNIT}", re.IGNORECASE)
TIME = re.compile(rf"(t|times?|time[\W_]?stamps?|seconds){_UNIT}", re.IGNORECASE)
SAMPLING = Sampling(slowest_hz=0.2, fastest_hz=200)
# Only this many evenly spaced rows show a rate, and with it the unit of their stamps.
FEWEST_FOR_A_RATE = 30


class TraceFile(NamedTuple):
    """`values` are the other columns, as text by line. Only intervals have `ends_s`."""

    path: Path
    starts_s: np.ndarray
    ends_s: np.ndarray | None
    values: pd.DataFrame
    states_unit: bool
    notes: tuple[str, ...]

    @property
    def is_sampled(self) -> bool:
        return self.ends_s is None and bool(len(self.values.columns))


def read_trace(path: Path) -> TraceFile:
    """Its rows come in time order."""
    if not path.is_file():
        raise InputError(f"{path}: the file does not exist. Paths are relative to the table.")
    table = read_table(path, expect=["time", "onset", "start"])
    start, end, duration, time = (
        next(filter(role.fullmatch, table), None) for role in (START, END, DURATION, TIME)
    )
    if (first := start or time) is None:
        raise InputError(
            f"{path} has no column 'time', only {listed(table)}. Name the column of seconds "
            "'time' or, for intervals, 'onset' and 'duration'."
        )
    if has_words := not is_numeric(table[first]):
        remarks = [line for lines in non_data_rows(table, first) for line in lines]
        table = table.drop(index=[at for at in remarks if not table.at[at, first][:1].isdecimal()])
    units = table.attrs.get(UNITS, {})
    stated = named_time_unit(f"{first} {units.get(first, '')}")

    def stamps(column: str, usual: str | None) -> Stamps:
        if (empty := is_missing(table[column])).any():
            raise InputError(
                f"{path}, line {table.index[empty][0]}: '{column}' has no value. Fill it in, or "
                "delete the row."
            )
        unit = named_time_unit(f"{column} {units.get(column, '')}") or usual
        if table.empty:
            return Stamps(np.empty(0), "s")
        return read_stamps(table[column], unit, SAMPLING, path)

    starts, ends_s = stamps(first, "s"), None
    if last := end or duration:
        ends_s = stamps(last, starts.unit).time_s + (0 if end else starts.time_s)
        if (early := ends_s < starts.time_s).any():
            raise InputError(
                f"{path}, line {table.index[early][0]}: by '{last}', the interval ends before it "
                "starts. Correct the cell."
            )
    elif _has_a_rate(starts.time_s):
        starts = stamps(first, None)
    order = starts.time_s.argsort(kind="stable")
    # Columns without a name hold row numbers, as R and pandas write them.
    others = [one for one in table if not re.fullmatch(r"column \d+|Unnamed: \d+", one)]
    values = table[[one for one in others if one not in (start, end, duration, time)]]
    file = TraceFile(
        path,
        starts.time_s[order],
        None if ends_s is None else ends_s[order],
        values.iloc[order],
        bool(stated) or (has_words and table[first].str.contains(":").any()),
        starts.notes,
    )
    if file.is_sampled:
        _refuse_restarts(starts.time_s, table.index, path)
    return file


def _has_a_rate(stamps: np.ndarray) -> bool:
    steps = np.diff(np.unique(stamps))
    if len(steps) < FEWEST_FOR_A_RATE:
        return False
    return bool(np.mean(np.abs(steps / np.median(steps) - 1) < 0.5) > 0.8)


def _refuse_restarts(times_s: np.ndarray, lines: pd.Index, path: Path) -> None:
    """Sorting would mix the ratings of several trials or people."""
    steps_s = np.diff(times_s)
    if (back := steps_s < -1).any() and back.mean() < 0.2:
        raise InputError(
            f"{path}, line {lines[1:][back][0]}: the time runs backwards. Give each trial and "
            "rater a file of their own or, if this is one trace, sort its rows by time."
        )
