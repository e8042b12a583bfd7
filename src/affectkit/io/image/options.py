"""The `[image]` table of study.toml."""

from pydantic import BaseModel, ConfigDict

DEFAULT_ENCODER = "facebook/dinov2-small"


class ImageOptions(BaseModel):
    """How stimulus pictures are described."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    encoder: str = DEFAULT_ENCODER
    """The pretrained model behind the set `embedding`: a Hugging Face name or a folder."""
