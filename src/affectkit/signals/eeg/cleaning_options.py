"""The `[cleaning]` table of study.toml, and what cleaning learns about one person's cap."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Auto = Literal["auto"]
Off = Literal[False]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False, strict=True)]


class Cleaning(BaseModel):
    """A step that is "auto" runs only where the samples call for it; `false` turns it off."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    resample_hz: Positive | None = None
    high_pass_hz: Positive | Auto | Off = "auto"
    low_pass_hz: Positive | Off = False
    mains_hz: Positive | Auto | Off = "auto"
    reference: str | tuple[str, ...] = ()
    bad_channels: tuple[str, ...] = ()
    find_bad_channels: bool = True
    remove_eyes: bool | Auto = "auto"
    reject_uv: Positive | Auto | Off = "auto"
    learn_from_file: bool = False
    smoothing: Literal["lds", "moving_average"] | Off = False
    smoothing_windows: int = Field(default=5, ge=1)

    @model_validator(mode="after")
    def _passes_something(self) -> Self:
        if (
            self.low_pass_hz
            and self.high_pass_hz != "auto"
            and self.high_pass_hz >= self.low_pass_hz
        ):
            raise ValueError("high_pass_hz must lie below low_pass_hz")
        return self


class Cap(BaseModel):
    """What one recording taught about its channels; it amounts to one spatial matrix.

    Each eye component has a filter, which reads it from the channels, and a pattern, with which
    it shows in them.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    channels: tuple[str, ...]
    bad_channels: tuple[str, ...] = ()
    eye_filters: tuple[tuple[float, ...], ...] = ()
    eye_patterns: tuple[tuple[float, ...], ...] = ()
