"""What recordings of every modality share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple


class Marker(NamedTuple):
    """An event in a recording, timed from its first sample."""

    time_s: float
    label: str
    duration_s: float = 0.0


@dataclass(frozen=True, kw_only=True, eq=False)
class Recording(ABC):
    """One stream from one device. Its times count in seconds from its first sample.

    `clock_s` is the time of that sample on the device's own clock, where the file gives one.
    `notes` are whole sentences on what was assumed, renamed or left out on the way in. They
    name no file, so that the report can count equal ones.
    """

    markers: tuple[Marker, ...] = ()
    clock_s: float | None = None
    notes: tuple[str, ...] = ()

    @property
    @abstractmethod
    def duration_s(self) -> float: ...
