"""Settings that several networks share."""

from typing import Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from affectkit.models.training.settings import TrainingSettings

Optimizer = Literal["adam", "adamw", "sgd"]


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
