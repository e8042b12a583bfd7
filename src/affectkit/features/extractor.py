"""What a modality must provide to turn its recordings into blocks."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from affectkit.features.blocks import Block, Level
from affectkit.features.previews.preview import Preview
from affectkit.modalities import MODALITIES
from affectkit.study.config import Config

SHIPPED = "affectkit.features.shipped:ShippedExtractor"

Facts = Mapping[str, Any]


class Selection(NamedTuple):
    """What the user chose with `--channels`, `--bands` and `--window`, and for what purpose."""

    channels: tuple[str, ...] = ()
    bands: tuple[str, ...] = ()
    window_s: float | None = None
    for_models: bool = False


@dataclass(frozen=True, eq=False)
class Trial:
    """The rows to measure: from each of `starts_s` for `length_s`, on the recording's time.

    Without windows there is one row, the whole trial. A window may also use a fixed stretch of its
    past, back to `onset_s` at most, and nothing after its end. A live stream asks for one window.
    """

    onset_s: float
    starts_s: np.ndarray
    length_s: float
    context: Mapping[str, Any] = field(default_factory=dict)


class Measured(NamedTuple):
    """A block per set with a row per start, and sentences on what was lost or assumed."""

    blocks: Mapping[str, Block]
    notes: tuple[str, ...] = ()


class Extractor(BaseModel, ABC):
    """One modality's part of a recipe.

    Its fields are every setting that decides a value. They are stored as JSON in the cache key and
    the saved model, so they hold no arrays. An InputError raised here gets the file and the table's
    line put in front of it. Methods run in threads, and on cached files not at all, so the module
    should import heavy libraries inside them.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    SETS: ClassVar[tuple[str, ...]]
    """Every set that it can give. Names are unique over all modalities."""
    DEFAULT_SETS: ClassVar[tuple[str, ...]]
    """The flat, cheap sets that baselines and `affectkit features` use."""
    LEVEL: ClassVar[Level] = "row"
    """'stimulus' for pictures: they have no time, and their one row serves every window."""
    PAST_S: ClassVar[float] = 0.0
    """How much of a window's past its features may use."""

    sets: tuple[str, ...]
    window_s: float | None = None

    @classmethod
    def configure(cls, sets: tuple[str, ...], config: Config, selection: Selection) -> Self:
        """Build it from `study.toml` and the user's choices."""
        return cls(sets=sets, window_s=selection.window_s)

    def inspect(self, recording: Any) -> Facts:
        """What `resolved` must know of a recording, such as channels and rate, as JSON values."""
        return {}

    def resolved(self, facts: Mapping[str, Facts]) -> Self:
        """Fill in what is still open, from the facts of each file by its name.

        It is called on the unresolved extractor with each file alone, and again with all of them;
        where the answers differ, the file is measured again. A saved model's never changes.
        """
        return self

    def calibrated(self, recording: Any, trial: Trial) -> Self:
        """Freeze what cleaning learns from one person's rest recording, for use with windows."""
        return self

    def context(self, row: Mapping[str, Any], config: Config) -> Mapping[str, Any]:
        """Pick what `measure` needs from a trial's row, never a label: JSON values, or Paths."""
        return {}

    def covariates(self, context: Mapping[str, Any]) -> Mapping[str, float]:
        """What a model should regress out of a trial's features, as one trial cannot show it."""
        return {}

    def prepare(self, recording: Any) -> Any:
        """Do the work that is done once per file, adding to the recording's notes.

        With windows, nothing done here may carry one sample's value to another time.
        """
        return recording

    @abstractmethod
    def measure(self, recording: Any, trial: Trial) -> Measured:
        """Compute every set of `sets`. Axes are the same for all files; unusable rows are NaN."""

    def quality(self, recording: Any) -> Mapping[str, float | str]:
        """Figures on signal quality for `check`, by column name, such as `lost_percent`."""
        return {}

    def preview(self, recording: Any, spans_s: np.ndarray) -> Preview:
        """What the page of `check` draws of a recording as read; `spans_s` are its trials' ends.

        Without it, a trial counts as usable wherever `measure` gives it values.
        """
        return Preview()


def extractor_class(kind: str) -> type[Extractor]:
    """`kind` is a modality, or "shipped" for the features that a benchmark supplies."""
    return resolve_name(SHIPPED) if kind == "shipped" else MODALITIES[kind].load("extractor")
