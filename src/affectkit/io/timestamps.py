"""A table's time stamps in seconds: from numbers in any unit, dates or times of day."""

import re
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np
import pandas as pd

from affectkit.errors import InputError
from affectkit.io.dates import YEAR_LAST
from affectkit.io.tables import SampleFile, is_missing, is_numeric, split_rows, to_numbers
from affectkit.signals.runs import median

UNITS_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9, "min": 1 / 60}
UNIT_SPELLINGS = {
    "s": "s|secs?|seconds",
    "ms": "ms|msec|milliseconds",
    "us": "us|microseconds",
    "ns": "ns",
    "min": "mins?|minutes",
}
_INFERRED_UNITS = ("ms", "s", "us", "ns")  # In order of preference, where two fit.
_DAY_S = 24 * 3600
_COUNTED_ROWS = 20
_HEAD_BYTES = 50_000


class Sampling(NamedTuple):
    """How a kind of device samples, which tells the unit of stamps that state none.

    Units differ by 1,000, so a range of rates about that wide leaves one. A device that sends
    packets is stamped in bursts, and its rate shows only over `burst_rows`.
    """

    slowest_hz: float
    fastest_hz: float
    burst_rows: int = 1


class Stamps(NamedTuple):
    """Time stamps in seconds, NaN where missing, with their unit in the file and notes."""

    time_s: np.ndarray
    unit: str
    notes: tuple[str, ...] = ()


def read_stamps(cells: pd.Series, unit: str | None, sampling: Sampling, path: Path) -> Stamps:
    """Convert a column, indexed by line, from `unit` or else from the unit that fits `sampling`.

    Numbers that fit no unit are read as seconds; the caller judges the rate that results.

    >>> stamps = read_stamps(pd.Series([0, 4000, 8000]), None, Sampling(4, 3000), Path("a.csv"))
    >>> stamps.unit, stamps.time_s.tolist()
    ('us', [0.0, 0.004, 0.008])
    """
    if _shows_dates(cells):
        return Stamps(_parse_dates(cells, path), "s")
    return in_seconds(to_numbers(cells, path, grouped=False), unit, sampling)


def in_seconds(numbers: np.ndarray, unit: str | None, sampling: Sampling) -> Stamps:
    """As `read_stamps`, for stamps that are numbers already."""
    notes: tuple[str, ...] = ()
    if unit is None:
        step = usual_step(numbers, sampling.burst_rows)
        fitting = (
            one
            for one in _INFERRED_UNITS
            if sampling.slowest_hz * step <= UNITS_PER_SECOND[one] < sampling.fastest_hz * step
        )
        if (unit := next(fitting, "s")) != "s":
            notes = (f"The time stamps state no unit, and were read as {unit}.",)
    return Stamps(numbers / UNITS_PER_SECOND[unit], unit, notes)


def counts_rows(cells: pd.Series) -> bool:
    """Whether a column runs 0, 1, 2 or 1, 2, 3: a count of samples as likely as of milliseconds."""
    first = pd.to_numeric(cells.iloc[:_COUNTED_ROWS], errors="coerce").to_numpy()
    return len(first) == _COUNTED_ROWS and first[0] in (0, 1) and bool((np.diff(first) == 1).all())


def refuse_count(name: str, table: str) -> NoReturn:
    raise InputError(
        f"The column '{name}' may count samples or milliseconds. Give rate_hz under [{table}] in "
        "study.toml, which is 1000 for milliseconds."
    )


def named_time_unit(heading: str) -> str | None:
    """The unit that a column's heading holds as a word.

    >>> named_time_unit("Time [µs]"), named_time_unit("timeMs"), named_time_unit("times")
    ('us', 'ms', None)
    """
    spaced = re.sub(r"(?<=[a-z]{3})(?=[A-Z])|(?<=[a-z])(?=[A-Z][a-z])", " ", heading)
    for word in re.findall("[a-z]+", spaced.casefold().replace("μ", "u")):
        for unit, spellings in UNIT_SPELLINGS.items():
            if re.fullmatch(spellings, word):
                return unit
    return None


def usual_step(stamps: np.ndarray, lag: int = 1) -> float:
    """The median step forwards per row, measured over `lag` rows; 0 where there is none."""
    stamps = stamps[:100_000]
    is_known = ~np.isnan(stamps)
    known = stamps[is_known]
    lag = max(min(lag, len(known) - 1), 1)
    rows_apart: np.ndarray | int = lag
    if len(known) < len(stamps):
        rows = np.flatnonzero(is_known)
        rows_apart = rows[lag:] - rows[:-lag]
    steps = (known[lag:] - known[:-lag]) / rows_apart
    return median(steps[steps > 0], default=0.0)


def holds_dates(file: SampleFile, column: str) -> bool:
    """Whether a column starts with dates or times of day, and so must be read as text."""
    if b":" not in file.body[:_HEAD_BYTES]:
        return False
    return ":" in first_row(file).get(file.find(column) or "", "")


def first_row(file: SampleFile) -> dict[str, str]:
    """The cells of the first row of samples, by column, without parsing the rest."""
    rows = split_rows(file.body[:_HEAD_BYTES].decode(errors="ignore"), file.layout.separator)
    cells = next((cells for _, cells in rows if any(cells)), [])
    return dict(zip(file.layout.columns, cells, strict=False))


def _shows_dates(cells: pd.Series) -> bool:
    return not is_numeric(cells.iloc[:100]) and cells.str.contains(":", regex=False).any()


def _parse_dates(stamps: pd.Series, path: Path) -> np.ndarray:
    cells = stamps.mask(is_missing(stamps)).str.replace(",", ".")
    dates = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
    seconds = (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    if seconds.isna().all():
        seconds = _times_of_day_s(cells)
        if (first := seconds.first_valid_index()) is not None:
            seconds += _midnight_s(stamps[first], seconds[first])
    if (wrong := seconds.isna() & cells.notna()).any():
        raise InputError(
            f"{path}, line {wrong.idxmax()}: '{stamps[wrong.idxmax()]}' in column "
            f"'{stamps.name}' is not a time. Write seconds, or times such as 14:03:59.250."
        )
    return seconds.to_numpy()


def _times_of_day_s(cells: pd.Series) -> pd.Series:
    """Seconds from the first day's midnight, on a clock of 12 or 24 hours."""
    parts = cells.str.lower().str.extract(r"(\d+:\d\d:[\d.]+)(?:\s*([ap])\.?\s?m\b)?")
    seconds, half_s = pd.to_timedelta(parts[0], errors="coerce").dt.total_seconds(), _DAY_S / 2
    seconds = seconds.where(parts[1].isna(), seconds % half_s + half_s * (parts[1] == "p"))
    return seconds + _DAY_S * (seconds.ffill().diff() < -half_s).cumsum()


def _midnight_s(stamp: str, time_of_day_s: float) -> float:
    """When the day of a stamp with its year last began; 0 for a stamp without a date.

    01/02 is read day first, unless the clock is one of 12 hours. A wrong reading lies 27 days or
    more from the right one, so it overlaps no other file, and lines nothing up wrongly.
    """
    if not re.match(YEAR_LAST, stamp):
        return 0
    is_american = "/" in stamp and bool(re.search(r"(?i)[ap]\.?m\b", stamp))
    date = pd.to_datetime(
        stamp, errors="coerce", dayfirst=not is_american, utc=True, format="mixed"
    )
    return 0 if pd.isna(date) else round(date.timestamp() - time_of_day_s)
