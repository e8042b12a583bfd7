"""The options that `features`, `evaluate`, `explain` and `train` share."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, NonNegativeInt, PositiveInt

from affectkit.features.cache import Cache
from affectkit.workers import Workers, no_progress


def as_tuple(value: Any) -> tuple[Any, ...]:
    """One choice or several, as several."""
    return tuple(value) if isinstance(value, list | tuple) else () if value is None else (value,)


def _split_lists(value: Any) -> tuple[str, ...]:
    """
    >>> _split_lists(["eeg, AU0[1,2]_r", "age"])
    ('eeg', 'AU0[1,2]_r', 'age')
    """
    names = (name for text in as_tuple(value) for name in re.split(r",(?![^\[]*\])", str(text)))
    return tuple(name.strip() for name in names if name.strip())


Names = Annotated[tuple[str, ...], BeforeValidator(_split_lists)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Options(BaseModel):
    """Each is the command line's option of the same name; `sets` is `--set`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    inputs: Names = ()
    where: Annotated[tuple[str, ...], BeforeValidator(as_tuple)] = ()
    channels: Names = ()
    bands: Names = ()
    sets: Names = ()
    window: Seconds | None = None
    step: Seconds | None = None
    calibration: str = "none"
    hold_out: str | None = None
    folds: int | None = None
    permutations: NonNegativeInt = 1000
    seed: NonNegativeInt = Field(0, lt=2**32)
    jobs: PositiveInt | None = None
    device: Literal["auto", "cpu", "cuda"] = "auto"
    cache: Path | bool = Field(True, exclude=True)
    cluster: Any = Field(None, exclude=True)
    progress: Any = Field(no_progress, exclude=True)

    @property
    def workers(self) -> Workers:
        return Workers(self.jobs, self.progress, self.cluster)

    @property
    def store(self) -> Cache:
        if isinstance(self.cache, Path):
            return Cache(self.cache.absolute())
        return Cache.default() if self.cache else Cache()
