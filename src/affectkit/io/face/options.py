"""The `[face]` table of study.toml."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat

from affectkit.io.image import DEFAULT_ENCODER

RATE_REMEDY = "Give the video's frame rate as rate_hz under [face] in study.toml."

Share = Annotated[float, Field(ge=0, le=1)]


class FaceOptions(BaseModel):
    """What a face table or video does not say about itself."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    MAY_BE_STILL: ClassVar[bool] = False

    rate_hz: PositiveFloat | None = None
    """Frames a second of a table; times then come from its frame numbers."""
    time_unit: Literal["s", "ms", "us", "ns"] | None = None
    """The unit of a table's time stamps."""
    min_confidence: Share = 0.5
    """A table's frames below this confidence count as having no face."""
    position: tuple[Share, Share] | None = None
    """Where the participant sits in a video with several faces: shares of width and height."""
    face_id: int | None = None
    """The participant in a table with several faces: the tracker's number, or a row from 0."""
    landmark_model: Path | None = None
    """A 68-point dlib shape predictor, for landmarks from video."""
    encoder: str = DEFAULT_ENCODER
    """The pretrained model that describes crops: a Hugging Face name or a folder."""


class StimulusFaceOptions(FaceOptions):
    """A watched face may be a photograph, so what repeats is no frozen tracker or camera."""

    MAY_BE_STILL: ClassVar[bool] = True
