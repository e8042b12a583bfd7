"""A file of moment-by-moment ratings: samples, labelled intervals, or the times of presses."""

import re
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from affectkit.errors import InputError, listed
from affectkit.io.tables import (
    NUMBER,
    UNITS,
    find_layout,
    is_missing,
    is_numeric,
    non_data_rows,
    read_sheet,
    read_table,
)
from affectkit.io.tables.text import MOST_TABLE_BYTES
from affectkit.io.timestamps import Sampling, Stamps, named_time_unit, read_stamps, usual_step

# ELAN writes the form of its times after the heading. Neither of these two names a unit.
_FORM = r"(hh:mm:)?ss\.ms(ec)?"
_UNIT = rf"([\W_]*(in )?({_FORM}|[mµμun]?s|m?secs?|(milli)?seconds|mins?|minutes)\W*)?"
_CLOCK = r"((js|video|media|movie|film|clip|elapsed|relative|recording|unix|date)[\W_]?)?"
START = re.compile(rf"(onset|start|begin|tmin)([\W_]*time)?{_UNIT}", re.IGNORECASE)
END = re.compile(rf"(end|stop|offset|tmax)([\W_]*time)?{_UNIT}", re.IGNORECASE)
DURATION = re.compile(rf"(duration|dur|length){_UNIT}", re.IGNORECASE)
TIME = re.compile(rf"(t|seconds?|secs?|ms|{_CLOCK}time([\W_]?stamp)?s?){_UNIT}", re.IGNORECASE)
RATER = re.compile(r"(rater|annotator|coder|observer|judge)([\W_]?id)?", re.IGNORECASE)
PERSON = re.compile(r"(subject|participant|person)([\W_]?id)?", re.IGNORECASE)
ROLES = (START, END, DURATION, TIME)
HEADINGS = ("time", "onset", "start", "second")
_VALUE = re.compile(rf"{NUMBER.pattern}|(\d[\d./-]+[ T])?\d+:\d\d.*", re.IGNORECASE)
# CARMA and DARMA draw this line under the header, and stamp each rating with the end of its bin.
BINNED = "%%%%%%"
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

    def by_rater(self) -> list["TraceFile"]:
        """The rows of each, where a column says who rated."""
        if not (column := next(filter(RATER.fullmatch, self.values), None)):
            return [self]
        return [
            self._replace(
                starts_s=self.starts_s[rows],
                ends_s=None if self.ends_s is None else self.ends_s[rows],
                values=self.values.iloc[rows].drop(columns=column),
            )
            for rows in self.values.groupby(column).indices.values()
        ] or [self]


def read_trace(path: Path) -> TraceFile:
    """Its rows come in time order."""
    if not path.is_file():
        raise InputError(f"{path}: the file does not exist. Paths are relative to the table.")
    try:
        return _read(path)
    except InputError:
        _refuse_without_header(path)
        raise


def _read(path: Path) -> TraceFile:
    table = read_table(path, expect=HEADINGS)
    first, end, duration = _time_columns(table, path)
    is_rule = table[first] == BINNED
    table = table[~is_rule]
    if has_words := not is_numeric(table[first]):
        remarks = [line for lines in non_data_rows(table, first) for line in lines]
        table = table.drop(index=[at for at in remarks if not table.at[at, first][:1].isdecimal()])

    _refuse_several_people(table, path)

    def stamps(column: str, usual: str | None) -> Stamps:
        if (empty := is_missing(table[column])).any():
            raise InputError(
                f"{path}, line {table.index[empty][0]}: '{column}' has no value. Fill it in, or "
                "delete the row."
            )
        return read_times(table[column], _stated_unit(table, column) or usual, path)

    starts, ends_s = stamps(first, "s"), None
    has_a_rate = _has_a_rate(starts.time_s)
    # A table of events, as BIDS has them, gives samples a duration of nothing.
    if duration and has_a_rate:
        is_nothing = is_missing(table[duration]) | table[duration].str.fullmatch(r"0[.,]?0*")
        duration = None if is_nothing.all() else duration
    if last := end or duration:
        ends_s = stamps(last, starts.unit).time_s + (0 if end else starts.time_s)
        if (early := ends_s < starts.time_s).any():
            raise InputError(
                f"{path}, line {table.index[early][0]}: by '{last}', the interval ends before it "
                "starts. Correct the cell."
            )
    elif has_a_rate:
        starts = stamps(first, None)
    order = starts.time_s.argsort(kind="stable")
    # Columns without a name hold row numbers, as R and pandas write them.
    others = [one for one in table if not re.fullmatch(r"column \d+|Unnamed: \d+", one)]
    values = table[[one for one in others if not any(role.fullmatch(one) for role in ROLES)]]
    file = TraceFile(
        path,
        starts.time_s[order] - (usual_step(starts.time_s) if is_rule.any() else 0),
        None if ends_s is None else ends_s[order],
        values.iloc[order],
        bool(_stated_unit(table, first)) or (has_words and table[first].str.contains(":").any()),
        starts.notes,
    )
    for own in file.by_rater():
        if own.is_sampled:
            _refuse_restarts(pd.Series(own.starts_s, own.values.index).sort_index(), path)
    return file


def read_times(cells: pd.Series, unit: str | None, path: Path) -> Stamps:
    """Numbers, dates, times of day, or minutes and seconds as a video player shows them."""
    if cells.empty:
        return Stamps(np.empty(0), "s")
    if cells.str.fullmatch(r"\d+:\d\d([.,]\d+)?").any():
        cells = cells.str.replace(r"^(\d:\d\d([.,]\d+)?)$", r"0\1", regex=True)
        cells = cells.str.replace(r"^(\d+:\d\d([.,]\d+)?)$", r"0:\1", regex=True)
    return read_stamps(cells, unit, SAMPLING, path)


def _time_columns(table: pd.DataFrame, path: Path) -> tuple[str, str | None, str | None]:
    """Those of each row's start, end and duration. Of several clocks, `time` is the one."""
    names = sorted(table, key=lambda name: name.casefold() != "time")
    start, end, duration, time = (next(filter(role.fullmatch, names), None) for role in ROLES)
    if start and time and table[start].nunique() < table[time].nunique() / 2:
        return time, None, None  # The onset is that of the trial, repeated in each sample.
    if first := start or time:
        return first, end, duration
    raise InputError(
        f"{path} has no column 'time', only {listed(table)}. Its header must name the column of "
        "seconds 'time' or, for intervals, 'onset' and 'duration'."
    )


def _stated_unit(table: pd.DataFrame, column: str) -> str | None:
    heading = f"{column} {table.attrs.get(UNITS, {}).get(column, '')}"
    return named_time_unit(re.sub(_FORM, "s", heading, flags=re.IGNORECASE))


def _has_a_rate(stamps: np.ndarray) -> bool:
    steps = np.diff(np.unique(stamps))
    if len(steps) < FEWEST_FOR_A_RATE:
        return False
    return bool(np.mean(np.abs(steps / np.median(steps) - 1) < 0.5) > 0.8)


def _refuse_without_header(path: Path) -> None:
    """It is not read by position: 0, 5 may be a time and a rating, or the ends of an interval."""
    layout = find_layout(read_sheet(path, HEADINGS, MOST_TABLE_BYTES), path, HEADINGS)
    cells = list(layout.columns[: layout.named_fields])
    is_value = [bool(_VALUE.fullmatch(cell)) for cell in cells]
    # Raters may be numbered, as in 'time,1,2', but a header does not begin with a number.
    has_times = sum(":" in cell for cell in compress(cells, is_value)) > 1
    if not any(is_value[:1]) and not has_times:
        return
    separator = layout.separator if len(cells) > 1 else ","
    samples, intervals = (
        separator.join(names).replace("\t", "<tab>")
        for names in (("time", "valence"), ("start", "end", "mood"))
    )
    raise InputError(
        f"{path} has no header: line {layout.header_line} holds values ({listed(cells)}). Add a "
        f"first line that names every column, such as '{samples}' for ratings, '{intervals}' for "
        "intervals, or 'time' for presses."
    ) from None


def _refuse_several_people(table: pd.DataFrame, path: Path) -> None:
    """Each of them would get the ratings of all."""
    for column in filter(PERSON.fullmatch, table):
        if len(people := table[column][~is_missing(table[column])].unique()) > 1:
            raise InputError(
                f"{path} holds several people in '{column}': {listed(people)}. Give each a file "
                "of their own or, for the mean of all, name that column 'rater'."
            )


def _refuse_restarts(times_s: pd.Series, path: Path) -> None:
    """Sorting would mix the ratings of several trials or people."""
    steps_s = np.diff(times_s)
    if (back := steps_s < -1).any() and back.mean() < 0.2:
        raise InputError(
            f"{path}, line {times_s.index[1:][back][0]}: the time runs backwards. Give each trial "
            "and person a file of their own, name several raters in a column 'rater' or, if this "
            "is one trace, sort its rows by time."
        )
