"""Where live signals come from, and whether a model can run on them."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, PositiveFloat

from affectkit.deploy.assets import supplied_recipe
from affectkit.deploy.inputs import lab_settings, with_settings
from affectkit.deploy.pipeline import Pipeline
from affectkit.errors import InputError, listed
from affectkit.features.recipe import Recipe
from affectkit.features.shipped import ShippedExtractor
from affectkit.modalities import live_sources
from affectkit.options import Texts, as_tuple
from affectkit.study.config import Config


def streamed() -> list[str]:
    """The modalities that come as LSL streams."""
    return [name for name, source in live_sources().items() if source.stream_types]


class Sources(BaseModel):
    """Each is the command line's option of the same name; `streams` is `--stream`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    streams: Texts = ()
    camera: int | Path | None = None
    config: dict[str, Any] | Path | None = None
    network: bool = False
    wait: PositiveFloat = 60

    def settings(self, pipeline: Pipeline) -> Config:
        return with_settings(lab_settings(pipeline), self.config)

    def require_camera(self, modalities: Collection[str]) -> None:
        if "face" in modalities and self.camera is None:
            raise InputError("The model takes a face. Give --camera 0, or a video file.")

    def names(self, modality: str, config: Config) -> list[str]:
        """The streams that the user named for a modality."""
        names = []
        for choice in self.streams:
            kind, _, name = choice.partition("=")
            if kind.casefold() not in streamed() or not name:
                raise InputError(f"--stream {choice}: write eeg=NAME, gaze=NAME or body=NAME.")
            names += [name] if kind.casefold() == modality else []
        return names or list(as_tuple(config.tables.get(modality, {}).get("stream")))


def live_recipe(pipeline: Pipeline, sources: Sources) -> Recipe:
    """The model's recipe, if a window's own signals are all that it needs."""
    pipeline.require_windows("Running live")
    recipe = pipeline.recipe
    extractors: dict[str, Any] = dict(recipe.extractors)
    signals = [
        modality
        for modality, one in extractors.items()
        if modality in live_sources() and not isinstance(one, ShippedExtractor)
    ]
    if others := [*(extractors.keys() - signals), *(column.name for column in recipe.columns)]:
        raise InputError(
            f"No stream gives the model's {listed(others)}. Train one on recorded signals alone: "
            + pipeline.training_command(inputs=",".join(signals) or "eeg")
        )
    if "eeg" in signals and not extractors["eeg"].runs_live:
        raise InputError(
            "The model's EEG windows rest on other parts of a file. Train again without smoothing "
            "and learn_from_file under [cleaning] and baseline_s under [markers] in study.toml."
        )
    if "gaze" in signals and extractors["gaze"].pupil.brightness:
        raise InputError(
            "The model corrects the pupil for the stimulus's brightness, which no stream gives. "
            "Train again without brightness under [pupil] in study.toml."
        )
    if "face" in signals and not extractors["face"].has_crops:
        raise InputError(
            "The model learnt from another program's face tables, whose measures a camera does not "
            "give. Train on the videos, or leave face out of --inputs."
        )
    if sources.camera is not None and "face" not in signals:
        raise InputError(f"The model takes {listed(signals)} and no face. Leave --camera out.")
    return supplied_recipe(recipe, sources.settings(pipeline))
