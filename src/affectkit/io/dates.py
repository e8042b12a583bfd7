"""Dates in a file: in its stamps, and in its header, where anonymising often replaces them."""

import re
from datetime import UTC, datetime, time
from pathlib import Path

from affectkit.signals.recording import is_wall_clock

_DATED_SUFFIXES = (".edf", ".bdf", ".vhdr", ".fif", ".fif.gz")
# The day or the month comes first, as in 05.01.2027, 1/5/27 and 05-Jan-2027.
YEAR_LAST = r"(?<![\d.])\d\d?[-/. ](?:\d\d?|[A-Za-z]{3})[-/. ](?:20)?\d\d,? +(?=\d\d?:\d\d)"
_LOCAL_DATE = re.compile(
    rf"(?:\d{{4}}[-/]\d\d?[-/]\d\d?[ T]|{YEAR_LAST})\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?+"
    r"(?! ?(?:Z|UTC|GMT|[-+]\d\d))"
)


def has_local_date(text: str) -> bool:
    """Whether a text holds a date and time that state no zone.

    >>> [has_local_date(f"2027-01-05 14:03:59,25{zone}") for zone in ("", "Z", " +0100")]
    [True, False, False]
    """
    return bool(_LOCAL_DATE.search(text))


def has_date_field(path: Path) -> bool:
    """Whether the format gives one date for the whole file, and no time for each sample."""
    return path.name.lower().endswith(_DATED_SUFFIXES)


def start_clock_s(started: datetime | None) -> float | None:
    """A start as if in UTC; None for a placeholder, which is midnight or long ago.

    >>> [start_clock_s(datetime(*one)) for one in [(1985, 1, 1, 9), (2024, 1, 1), (2024, 1, 1, 9)]]
    [None, None, 1704099600.0]
    """
    if started is None or started.time() == time():
        return None
    clock_s = started.replace(tzinfo=UTC).timestamp()
    return clock_s if is_wall_clock(clock_s) else None
