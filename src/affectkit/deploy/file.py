"""The saved model: one safetensors file of arrays and JSON, whose opening runs no code."""

from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from affectkit.deploy.trained import Trained
from affectkit.errors import InputError
from affectkit.features.recipe import Recipe
from affectkit.io.bundle import read_bundle, write_bundle
from affectkit.models.base import Task
from affectkit.models.calibration import Calibration
from affectkit.models.registry import kind_of, rebuild_model

KIND = "affectkit model"
FORMAT = 1


def save_model(trained: Trained, path: Path) -> None:
    refuse_other_file(path)
    model = trained.model
    content = {
        "kind": KIND,
        "format": FORMAT,
        "name": trained.name,
        "model": kind_of(model),
        "settings": model.settings.model_dump(mode="json"),
        "classes": model.task.classes,
        "calibration": str(model.task.calibration),
        "seed": model.task.seed,
        "state": model.state(),
        "recipe": trained.recipe.to_json(),
        "target": trained.target,
        "reading": trained.reading,
        "card": trained.card,
        "reference": trained.reference,
    }
    write_bundle(content, path)


def load_model(path: Path, factory: Any = None) -> Trained:
    """Open a saved model. A user's own network is rebuilt by the `factory` that they pass."""
    content = _read(path)
    if content["format"] > FORMAT:
        raise InputError(
            f"{path} has model format {content['format']}, from a newer affectkit; this one reads "
            f"up to {FORMAT}. Upgrade affectkit."
        )
    try:
        calibration = Calibration.parse(content["calibration"])
        task = Task(tuple(content["classes"]), calibration, content["seed"])
        model = rebuild_model(content["model"], content["settings"], task, factory)
        model.restore(content["state"])
        recipe = Recipe.from_json(content["recipe"])
        described = (content[key] for key in ("target", "reading", "card", "reference"))
        return Trained(content["name"], model, recipe, *described)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise _damaged(path) from error


def refuse_other_file(path: Path) -> None:
    """A model may replace an earlier model, and nothing else."""
    if path.exists():
        try:
            _read(path)
        except InputError:
            raise InputError(f"{path} exists and is no model. Choose another --out.") from None


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"{path} is not a file. Name a model that `affectkit train` saved.")
    try:
        content = read_bundle(path)
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise _damaged(path) from error
    if content.get("kind") != KIND or not isinstance(content.get("format"), int):
        raise _damaged(path)
    return content


def _damaged(path: Path) -> InputError:
    return InputError(f"{path} is damaged, or not an affectkit model. Copy it again or train anew.")
