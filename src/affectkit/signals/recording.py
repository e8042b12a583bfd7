"""What recordings of every modality share."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

UNIX_TIMES_S = (1e9, 2.5e9)  # From 2001 to 2049: such a clock is a wall clock.


class Marker(NamedTuple):
    """An event in a recording, timed from its first sample."""

    time_s: float
    label: str
    duration_s: float = 0.0


@dataclass(frozen=True, kw_only=True, eq=False)
class Recording(ABC):
    """One stream from one device. Its times count in seconds from its first sample.

    `clock_s` is the time of that sample on the device's own clock, where the file gives one.
    It `is_local` if the file gave a date without a time zone, which was read as if in UTC.
    `notes` are whole sentences on what was assumed, renamed or left out on the way in. They
    name no file, so that the report can count equal ones; what differs from file to file follows
    the sentence in brackets, as `detailed` writes it.
    """

    markers: tuple[Marker, ...] = ()
    clock_s: float | None = None
    is_local: bool = False
    notes: tuple[str, ...] = ()

    @property
    @abstractmethod
    def duration_s(self) -> float: ...


def date_order_hint(lead_s: float) -> str:
    """What to add to a refusal of dates that lie as far apart as 01/02 and 02/01 do."""
    hint = " A date such as 01/02/2027 can be read in two ways; write it as 2027-02-01."
    return hint if 26 < abs(lead_s) / 86_400 < 366 else ""


def is_wall_clock(clock_s: float | None) -> bool:
    return clock_s is not None and UNIX_TIMES_S[0] < clock_s < UNIX_TIMES_S[1]


def detailed(sentence: str, detail: object) -> str:
    """A note with a detail that is this recording's own, such as a count or a list of channels."""
    return f"{sentence} ({detail})"


def split_detail(note: str) -> tuple[str, str]:
    """A note's sentence, and its detail if it has one.

    >>> split_detail(detailed("Seconds were lost.", "3 of 20"))
    ('Seconds were lost.', '(3 of 20)')
    """
    found = re.fullmatch(r"(.*?\.) (\(.*\))", note, re.DOTALL)
    return (found[1], found[2]) if found else (note, "")
