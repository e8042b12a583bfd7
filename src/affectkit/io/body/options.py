"""The `[body]` table of study.toml."""

from pydantic import BaseModel, ConfigDict, PositiveFloat


class BodyOptions(BaseModel):
    """What a file of body signals does not say about itself."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    rate_hz: PositiveFloat | None = None
    """Samples a second of a table without times."""
    time: str | None = None
    """The column of times, where its name is unusual."""
    time_unit: str | None = None
    """`s`, `ms`, `us` or `ns`."""
    skin: str | None = None
    """The column or channel of skin conductance, where its name is unusual; so too below."""
    ecg: str | None = None
    pulse: str | None = None
    breath: str | None = None
    skin_unit: str | None = None
    """`uS`, `nS`, `S`, `ohm` or `kohm`."""
