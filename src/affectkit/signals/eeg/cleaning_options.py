"""The `[cleaning]` table of study.toml, and what cleaning learns about one person's cap."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, WrapValidator, model_validator


def _one_of(choices: str) -> WrapValidator:
    """Give one plain message where pydantic would give one for each alternative."""

    def validate(value: Any, handler: Any) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise ValueError(f"give {choices}") from None

    return WrapValidator(validate)


Positive = Annotated[float, Field(gt=0, allow_inf_nan=False, strict=True)]
NumberOrOff = Annotated[Positive | Literal[False], _one_of("a number above 0, or false")]
NumberOrAuto = Annotated[
    Positive | Literal["auto", False], _one_of('a number above 0, "auto" or false')
]


class Cleaning(BaseModel):
    """A step that is "auto" runs only where the samples call for it; `false` turns it off."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    resample_hz: Positive | None = None
    high_pass_hz: NumberOrAuto = "auto"
    low_pass_hz: NumberOrOff = False
    mains_hz: NumberOrAuto = "auto"
    reference: str | tuple[str, ...] = ()
    bad_channels: tuple[str, ...] = ()
    find_bad_channels: bool = True
    remove_eyes: Annotated[bool | Literal["auto"], _one_of('true, false or "auto"')] = "auto"
    reject_uv: NumberOrAuto = "auto"
    learn_from_file: bool = False
    smoothing: Literal["lds", "moving_average", False] = False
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
