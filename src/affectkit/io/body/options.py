"""The `[body]` table of study.toml."""

from typing import Literal
from zoneinfo import available_timezones

from pydantic import BaseModel, ConfigDict, PositiveFloat, field_validator


class BodyOptions(BaseModel):
    """What a file of body signals does not say about itself."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    rate_hz: PositiveFloat | None = None
    """Samples a second of a table without times."""
    time_column: str | None = None
    """The column of times, where its name is unusual."""
    time_unit: Literal["s", "ms", "us", "ns"] | None = None
    time_zone: str | None = None
    """Where dates that state no zone were written, such as `Europe/Berlin`."""
    skin: str | None = None
    """The column or channel of skin conductance, where its name is unusual; so too below."""
    ecg: str | None = None
    pulse: str | None = None
    breath: str | None = None
    temperature: str | None = None
    motion: tuple[str, str, str] | None = None
    """The accelerometer's three axes."""
    skin_unit: Literal["uS", "nS", "mS", "ohm", "kohm", "Mohm", "arbitrary"] | None = None
    """It overrules the file's own. `arbitrary` values must rise with conductance."""
    motion_units_per_g: PositiveFloat | None = None
    """What the accelerometer reads for the pull of gravity."""

    @field_validator("time_zone")
    @classmethod
    def _is_known(cls, name: str | None) -> str | None:
        if name is not None and name not in available_timezones():
            raise ValueError('write a time zone such as "Europe/Berlin" or "UTC"')
        return name
