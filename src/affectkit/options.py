"""The options of the public functions. Each is checked and parsed here, once.

They are described in `affectkit.keywords`.
"""

import re
from collections.abc import Callable, Mapping
from numbers import Real
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pandas.api.types import is_list_like
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PlainSerializer,
    PlainValidator,
    PositiveInt,
    model_validator,
)

from affectkit.errors import InputError
from affectkit.features.cache import Cache
from affectkit.features.extractor import Selection
from affectkit.models.calibration import Calibration
from affectkit.models.splits import HOLD_OUTS, HoldOut
from affectkit.study.config import validate
from affectkit.study.study import as_conditions
from affectkit.workers import Workers, no_progress

DEFAULT_MEMORY_S = 8.0
TRACE_WINDOW_S = 5.0
LONGEST_DELAY_S = 60


def as_tuple(value: Any) -> tuple[Any, ...]:
    """One choice or several, as several."""
    return tuple(value) if isinstance(value, list | tuple) else () if value is None else (value,)


def targets_of(target: Any, needed: bool = True) -> tuple[str, ...]:
    targets = as_tuple(target)
    if (needed and not targets) or not all(isinstance(one, str) for one in targets):
        raise InputError(
            "Name the column to predict with --target. Labels in memory go into the metadata."
        )
    return targets


def as_texts(value: Any) -> tuple[str, ...]:
    """Python's values as they would be typed.

    >>> as_texts({"rest": "relax", "traits": ["a", "b"], "mu": (8, 13)})
    ('rest=relax', 'traits=a,b', 'mu=8-13')
    >>> as_texts({"N400": (0.3, 0.5, ["Cz", "Pz"])}), as_texts(["alpha", (20, 30)])
    (('N400=0.3-0.5@Cz,Pz',), ('alpha', '20-30'))
    """

    def is_range(one: Any) -> bool:
        return is_list_like(one) and [isinstance(part, Real) for part in one][:2] == [True, True]

    def text(one: Any) -> str:
        if is_range(one):
            low, high, *places = one
            return "@".join([f"{low:g}-{high:g}", *map(text, places)])
        return ",".join(map(text, one)) if is_list_like(one) else str(one)

    if isinstance(value, Mapping):
        return tuple(f"{name}={text(one)}" for name, one in value.items())
    return tuple(map(text, value if is_list_like(value) else as_tuple(value)))


def _bands(value: Any) -> tuple[str, ...]:
    """A bare pair of numbers is one band."""
    is_pair = is_list_like(value) and [isinstance(one, Real) for one in value] == [True, True]
    return _split_lists([value] if is_pair else value)


def _split_lists(value: Any) -> tuple[str, ...]:
    """
    >>> _split_lists(["eeg, AU0[1,2]_r", "age"])
    ('eeg', 'AU0[1,2]_r', 'age')
    """
    names = (name for text in as_texts(value) for name in re.split(r",(?![^\[]*\])", text))
    return tuple(name.strip() for name in names if name.strip())


def _conditions(value: Any) -> tuple[str, ...]:
    if not all(isinstance(one, str | Mapping) for one in as_tuple(value)):
        raise ValueError("give a text such as 'age>30', or a mapping such as {'session': 1}")
    return as_conditions(as_tuple(value))


def _jobs(value: Any) -> Any:
    """MNE and scikit-learn write -1 for all cores."""
    return None if value == -1 else value


def _calibration(value: Any) -> Calibration:
    return Calibration.parse(str(value))


def _hold_out(value: Any) -> str:
    """One of ours in lower case, or a column as it was typed."""
    name = str(value or "subject").strip()
    return name.casefold() if name.casefold() in HOLD_OUTS else name


Names = Annotated[tuple[str, ...], BeforeValidator(_split_lists)]
Texts = Annotated[tuple[str, ...], BeforeValidator(as_texts)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class CommonOptions(BaseModel):
    """Which trials to use, and how to compute."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    where: Annotated[tuple[str, ...], BeforeValidator(_conditions)] = ()
    seed: NonNegativeInt = Field(0, lt=2**32)
    jobs: Annotated[PositiveInt | None, BeforeValidator(_jobs)] = None
    device: Literal["auto", "cpu", "cuda"] = "auto"
    cache: Path | bool = Field(True, exclude=True)
    cluster: Any = Field(None, exclude=True)
    progress: Callable[..., Any] = Field(no_progress, exclude=True)

    @classmethod
    def parse(cls, keywords: Mapping[str, Any]) -> Self:
        return validate(cls, keywords, "Options")

    def but(self, **changes: Any) -> Self:
        """A copy with other values, which must be parsed already."""
        return self.model_copy(update=changes)

    @property
    def workers(self) -> Workers:
        return Workers(self.jobs, self.progress, self.cluster)

    @property
    def store(self) -> Cache:
        if isinstance(self.cache, Path):
            return Cache(self.cache.absolute())
        return Cache.default() if self.cache else Cache()


class PredictOptions(CommonOptions):
    step: Seconds | None = None


class FeatureOptions(PredictOptions):
    inputs: Names = ()
    channels: Names = ()
    reference: Names = ()
    bands: Annotated[tuple[str, ...], BeforeValidator(_bands)] = ()
    sets: Names = ()
    window: Seconds | None = None

    @property
    def selection(self) -> Selection:
        return Selection(self.channels, self.bands, self.window)


class TrainOptions(FeatureOptions):
    calibration: Annotated[Calibration, PlainValidator(_calibration), PlainSerializer(str)] = Field(
        "none", validate_default=True
    )
    memory: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    delay: Annotated[float, Field(ge=-LONGEST_DELAY_S, le=LONGEST_DELAY_S)] | None = None

    def for_traces(self) -> Self:
        """A trace needs windows. A memory would blur it, and hide a part of its delay."""
        return self.but(window=self.window or TRACE_WINDOW_S, memory=self.memory or 0.0)

    @property
    def selection(self) -> Selection:
        return super().selection._replace(for_models=True)

    @property
    def memory_s(self) -> float:
        """By default only `--window` brings a memory; a network's own windows stay as designed."""
        if self.memory is not None:
            return self.memory
        return DEFAULT_MEMORY_S if self.window else 0.0


class EvaluateOptions(TrainOptions):
    hold_out: Annotated[str, BeforeValidator(_hold_out)] = "subject"
    same_class: Texts = ()
    folds: int | None = None
    confound: Names = ()
    permutations: NonNegativeInt = 1000
    refit: Literal["auto", "chosen"] = "auto"
    splitter: Any = Field(None, exclude=True)
    """The object that was given as `hold_out`, if it was no name."""

    @model_validator(mode="before")
    @classmethod
    def _set_splitter_apart(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        splitter = given.get("hold_out")
        if splitter is None or isinstance(splitter, str):
            return given
        if isinstance(splitter, type) or not hasattr(splitter, "split"):
            raise ValueError("give hold_out a name, or a splitter such as GroupKFold(5)")
        if given.get("folds"):
            raise ValueError("a splitter has its own number of folds. Leave `folds` out")
        kind = splitter.by if isinstance(splitter, HoldOut) else "subject"
        return {**given, "hold_out": kind, "splitter": splitter}
