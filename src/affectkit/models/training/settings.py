"""The settings that every network shares."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Literal, Self

from pydantic import (
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    TypeAdapter,
    model_validator,
)

from affectkit.models.base import Settings

Optimizer = Literal["adam", "adamw", "sgd"]


class TrainingSettings(Settings):
    """A network's own settings add to these, and restate the defaults that its paper gives."""

    model_config = ConfigDict(allow_inf_nan=False)

    epochs: PositiveInt = 40
    batch_size: int = Field(default=64, ge=2)
    windows_per_epoch: NonNegativeInt = 0
    """A fresh sample of this many rows makes an epoch. 0 takes them all."""
    optimizer: Optimizer = "adam"
    learning_rate: PositiveFloat = 1e-3
    weight_decay: NonNegativeFloat = 0.0
    decay_every: NonNegativeInt = 0
    """The learning rate falls to a tenth after every so many epochs. 0 keeps it."""
    validation: float = Field(default=0.2, ge=0, le=0.5)
    """The share of the training people, or trials, that picks the epoch. 0 keeps the last one."""
    members: PositiveInt = 1
    """Average this many networks. Each has other validation people, who also fit a temperature."""
    patience: NonNegativeInt = 10
    """Stop after this many epochs with no better validation loss. 0 runs them all."""
    class_weights: bool = True
    label_smoothing: float = Field(default=0.0, ge=0, lt=1)
    noise: NonNegativeFloat = 0.0
    """The spread of Gaussian noise on the scaled inputs, while training."""
    select_p: float = Field(default=1.0, gt=0, le=1)
    """Keep the features whose ANOVA over the training trials has p below this. 1 keeps all."""
    search: bool = False
    """Try the model's grid of settings, and keep the one with the best validation loss."""
    adapt_steps: NonNegativeInt = 60
    """Steps of fine-tuning on a new person's calibration recordings."""


class MethodSettings(TrainingSettings):
    """For the five methods. With `paper`, the values in `PAPER` take the defaults' place."""

    PAPER: ClassVar[Mapping[str, Any]] = {
        **{"members": 1, "validation": 0, "batch_size": 64, "windows_per_epoch": 0},
        **{"class_weights": False, "label_smoothing": 0},
    }

    paper: bool = False
    epochs: PositiveInt = 60
    batch_size: int = Field(default=32, ge=2)
    windows_per_epoch: NonNegativeInt = 2048
    validation: float = Field(default=0.34, ge=0, le=0.5)
    members: PositiveInt = 3
    label_smoothing: float = Field(default=0.2, ge=0, lt=1)

    @classmethod
    def preset(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """The defaults that follow from the given settings."""
        is_paper = TypeAdapter(dict[str, bool]).validate_python({"paper": given.get("paper", 0)})
        return {**MethodSettings.PAPER, **cls.PAPER} if is_paper["paper"] else {}

    @model_validator(mode="wrap")
    @classmethod
    def _with_preset(cls, given: Mapping[str, Any], validate: Callable[[Any], Self]) -> Self:
        settings = validate({**cls.preset(given), **given})
        # A recipe's own defaults overrule whatever the user did not set.
        settings.model_fields_set.intersection_update(given)
        return settings


class AdversarialSettings(TrainingSettings):
    """For a network that gives an `embedding` to a domain classifier."""

    reversal: bool = True
    alpha: NonNegativeFloat = 0.1


class LayerSettings(TrainingSettings):
    width: int = Field(default=64, ge=2)
    dropout: float = Field(default=0.3, ge=0, lt=1)


class TransformerSettings(LayerSettings):
    heads: PositiveInt = 4
    layers: PositiveInt = 1

    @model_validator(mode="after")
    def _heads_share_the_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width={self.width} must be a multiple of heads={self.heads}")
        return self

    @property
    def sizes(self) -> dict[str, Any]:
        return self.model_dump(include={"width", "heads", "layers", "dropout"})
