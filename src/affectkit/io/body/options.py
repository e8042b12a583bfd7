"""The `[body]` table of study.toml."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, PositiveFloat


class BodyOptions(BaseModel):
    """What a file of body signals does not say about itself."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    rate_hz: PositiveFloat | None = None
    """Samples a second of a table without times."""
    time_column: str | None = None
    """The column of times, where its name is unusual."""
    time_unit: Literal["s", "ms", "us", "ns"] | None = None
    skin: str | None = None
    """The column or channel of skin conductance, where its name is unusual; so too below."""
    ecg: str | None = None
    pulse: str | None = None
    breath: str | None = None
    skin_unit: Literal["uS", "nS", "mS", "ohm", "kohm", "arbitrary"] | None = None
    """It overrules the file's own. `arbitrary` values must rise with conductance."""
