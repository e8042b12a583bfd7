"""External assets: files and downloads that a recipe relies on.

A saved model names none; its user does. A stored path would reveal where the study was kept, and
would let a model's maker choose what gets opened.
"""

from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Any

from affectkit.errors import InputError
from affectkit.features.cache import digest
from affectkit.features.recipe import Recipe
from affectkit.io.image import DEFAULT_ENCODER
from affectkit.keywords import Tables
from affectkit.study.config import Config, locate

# Streams are often named after the participant.
PRIVATE_OPTIONS = ("landmark_model", "encoder", "stream")


def portable_reading(tables: Tables, recipe: Recipe) -> dict[str, dict[str, Any]]:
    """The reader options of the recipe's modalities, less those that name something."""
    return {
        modality: {key: value for key, value in table.items() if key not in PRIVATE_OPTIONS}
        for modality, table in tables.items()
        if modality in recipe.extractors
    }


def portable_recipe(recipe: Recipe) -> Recipe:
    """Keep the digest of an encoder's folder, and the bare name of a table of brightness."""
    extractors: dict[str, Any] = dict(recipe.extractors)
    for modality, one in extractors.items():
        if (encoder := getattr(one, "encoder", None)) and encoder.content:
            extractors[modality] = _with(one, encoder=_with(encoder, name=""))
        if (pupil := getattr(one, "pupil", None)) and pupil.brightness:
            name = PureWindowsPath(pupil.brightness).name
            extractors[modality] = _with(one, pupil=_with(pupil, brightness=name))
    return replace(recipe, extractors=extractors)


def supplied_recipe(recipe: Recipe, config: Config) -> Recipe:
    """Take what the recipe relies on from the user's settings, if it is what training had."""
    extractors: dict[str, Any] = dict(recipe.extractors)
    for modality, one in extractors.items():
        table = config.tables.get(modality, {})
        if encoder := getattr(one, "encoder", None):
            given = encoder.find(table.get("encoder", DEFAULT_ENCODER), config.folder)
            if (given.content or given.name) != (encoder.content or encoder.name):
                raise _unsupplied(modality, "encoder", encoder.name or "its folder")
            extractors[modality] = _with(one, encoder=_with(encoder, name=given.name))
        if content := getattr(one, "landmark_model_content", ""):
            path = table.get("landmark_model")
            if not path or digest(locate(config.folder, path)) != content:
                raise _unsupplied(modality, "landmark_model", "its file")
        brightness = config.tables.get("pupil", {}).get("brightness")
        if brightness and (pupil := getattr(one, "pupil", None)) and pupil.brightness:
            extractors[modality] = _with(one, pupil=_with(pupil, brightness=brightness))
    return replace(recipe, extractors=extractors)


def _with(settings: Any, **changes: Any) -> Any:
    return settings.model_copy(update=changes)


def _unsupplied(modality: str, key: str, value: str) -> InputError:
    return InputError(
        f"The model needs the {key} that it was trained with, and opens only what you name. Write "
        f'{key} = "{value}" under [{modality}] in study.toml, or in a file for --config.'
    )
