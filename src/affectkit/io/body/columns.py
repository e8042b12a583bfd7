"""What the readers of text share: rows without a header, units under one, and the time column."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from affectkit.errors import InputError
from affectkit.io.body.names import TIME_WORDS, words
from affectkit.io.body.options import BodyOptions
from affectkit.io.dates import has_local_date
from affectkit.io.tables import NUMBER, Layout, SampleFile, is_missing
from affectkit.io.timestamps import (
    UNITS_PER_SECOND,
    Sampling,
    Stamps,
    counts_rows,
    first_row,
    holds_dates,
    named_time_unit,
    read_stamps,
    refuse_count,
    usual_step,
)
from affectkit.signals.recording import is_wall_clock
from affectkit.signals.runs import median

# Steps of 0.5 and of 500 both fit two units, and are read as milliseconds.
_SAMPLING = Sampling(slowest_hz=2, fastest_hz=2200, burst_rows=500)
_MOST_UNIT_ROWS = 2
_SHORTEST_SLOW_S = 4  # Skin and temperature show nothing in less, so nobody records that little.
# Skin and temperature change by far less than these shares in 0.1 s, and by more in 100 s.
_DRIFT_S, _MOST_DRIFT = 0.1, {"skin": 0.01, "temperature": 0.001}
_SLOWEST_LOG_S = 60


def bare_rows(text: str, path: Path, names: Sequence[str], skipped_lines: int = 0) -> SampleFile:
    """A table of numbers without a header, whose columns are known."""
    first = "".join(text[:20_000].split("\n")[skipped_lines:][:5])
    # A comma in a single column is a decimal one, unless a spreadsheet left it trailing.
    has_commas = len(names) > 1 or re.search(r",(,|$)", first)
    separator = next((mark for mark in "\t;" if mark in first), "," if has_commas else ";")
    width = text[:20_000].split("\n")[skipped_lines:][0].count(separator) + 1
    layout = Layout(separator, skipped_lines, tuple(names), max(width, len(names)))
    return SampleFile.from_text(text, path, layout)


def below_units(file: SampleFile) -> SampleFile:
    """Take rows of words under the header for units, as Shimmer writes them."""
    for _ in range(_MOST_UNIT_ROWS):
        row = {name: cell.strip() for name, cell in first_row(file).items()}
        cells = pd.Series(list(row.values()), dtype="str")
        if is_missing(cells).all() or any(map(NUMBER.match, cells)):
            break
        above = len(file.body) - len(file.body.lstrip(b"\n")) + 1
        layout = replace(file.layout, header_line=file.layout.header_line + above, units=row)
        file = replace(file, layout=layout, body=file.body.lstrip(b"\n").partition(b"\n")[2])
    return file


def find_time_column(file: SampleFile, options: BodyOptions) -> str | None:
    """A device may count from its own start in one column, and give the date in another."""
    timed = [name for name in file.columns if TIME_WORDS & set(words(name))]
    timed.sort(key=lambda name: "unix" not in words(name) and not holds_dates(file, name))
    return options.time_column or file.find("t") or next(iter(timed), None)


def has_local_dates(file: SampleFile, column: str) -> bool:
    """Whether a column holds dates that state no time zone."""
    return has_local_date(first_row(file).get(file.find(column) or "", ""))


def seconds(
    cells: pd.Series, file: SampleFile, options: BodyOptions, signals: Mapping[str, np.ndarray]
) -> Stamps:
    """The time stamps of a column, none of which may be missing, beside these `signals`."""
    name = str(cells.name)
    unit: str | None = options.time_unit or named_time_unit(f"{name} {file.unit_of(name)}")
    if unit is None and "unix" in words(name) and not holds_dates(file, name):
        unit = unix_unit(cells.median())
    if unit is None and counts_rows(cells):
        return Stamps(cells.to_numpy() / (options.rate_hz or refuse_count(name, "body")), "s")
    stamps = read_stamps(cells, unit, _SAMPLING, file.path)
    if (missing := np.isnan(stamps.time_s)).any():
        raise InputError(
            f"Line {cells.index[missing.argmax()]} has no time. Fill it in, or remove the row."
        )
    if unit is None and _is_unit_doubtful(stamps, signals):
        raise InputError(
            f"The unit of '{name}' is unclear. Give its time_unit under [body] in study.toml."
        )
    return stamps


def unix_unit(stamp: float) -> str | None:
    """The unit in which a number is a Unix time of these years.

    >>> unix_unit(1.7e15), unix_unit(60)
    ('us', None)
    """
    units = ("s", "ms", "us", "ns")
    return next((unit for unit in units if is_wall_clock(stamp / UNITS_PER_SECOND[unit])), None)


def _is_unit_doubtful(stamps: Stamps, signals: Mapping[str, np.ndarray]) -> bool:
    """Whether no unit fits the rate, or the stamps may be those of a much slower signal."""
    is_brief = np.ptp(stamps.time_s) < _SHORTEST_SLOW_S
    may_be_slow = signals.keys() <= _MOST_DRIFT.keys()
    if may_be_slow and stamps.unit != "s" and not is_wall_clock(stamps.time_s[0]):
        is_hasty = any(_drift(stamps, one) > _MOST_DRIFT[kind] for kind, one in signals.items())
        return bool(is_brief) or is_hasty or is_wall_clock(1000 * stamps.time_s[0])
    if stamps.unit in ("us", "ns"):
        return is_wall_clock(1000 * stamps.time_s[0])
    return usual_step(stamps.time_s) > 500


def _drift(stamps: Stamps, values: np.ndarray) -> float:
    """The usual relative change in `_DRIFT_S`; 0 if rows in the next larger unit suit no log."""
    if 1000 * usual_step(stamps.time_s) > _SLOWEST_LOG_S * (1 + 1e-6):
        return 0
    levels = pd.Series(values).groupby(stamps.time_s // _DRIFT_S).mean()
    return median(levels[levels > 0].pct_change().abs().to_numpy()[1:], default=0)
