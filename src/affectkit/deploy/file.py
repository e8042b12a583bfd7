"""The saved model: one safetensors file of arrays and JSON, whose opening runs no code."""

import io
import json
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from affectkit.deploy.assets import portable_reading, portable_recipe
from affectkit.deploy.electrodes import ElectrodeNorms
from affectkit.deploy.pipeline import Pipeline
from affectkit.deploy.ranges import TrainingRange, ranges_of_format_1
from affectkit.deploy.screen import GazeCentre
from affectkit.errors import InputError, listed
from affectkit.features.cache import digest
from affectkit.features.recipe import Recipe
from affectkit.io.bundle import ARRAY, read_bundle, write_bundle
from affectkit.io.files import unpacking_limit
from affectkit.io.output import refuse_overwrite
from affectkit.models.base import Model, Task
from affectkit.models.calibration import Calibration
from affectkit.models.registry import kind_of, rebuild_model
from affectkit.models.sklearn_io import archived_attributes

KIND = "affectkit model"
FORMAT = 2
MOST_BYTES = 2**31
RAW_SETS = ("raw", "face_crops")
MODELS_THAT_KEEP_ROWS = ("knn", "svm", "tca")
DAMAGE = (SafetensorError, zipfile.BadZipFile, LookupError, TypeError, ValueError, RuntimeError)


def save_model(pipeline: Pipeline, path: Path) -> None:
    guard_model(path, pipeline.card["calibrated"])
    model = pipeline.model
    content = {
        "kind": KIND,
        "format": FORMAT,
        "name": pipeline.name,
        "model": kind_of(model),
        "settings": model.settings.model_dump(mode="json"),
        "classes": model.task.classes,
        "ordered": model.task.ordered,
        "calibration": str(model.task.calibration),
        "seed": model.task.seed,
        "state": model.state(),
        "recipe": portable_recipe(pipeline.recipe).to_json(),
        "target": pipeline.target,
        "reading": pipeline.reading,
        "card": pipeline.card,
        "layout": pipeline.layout,
        "ranges": pipeline.ranges,
        "electrodes": pipeline.electrodes,
        "centre": pipeline.centre,
        "prior": pipeline.prior,
        "statistics": pipeline.statistics,
    }
    keeps_rows = content["model"] in MODELS_THAT_KEEP_ROWS or getattr(model, "rehearsal", None)
    if keeps_rows and (raw := [name for name in RAW_SETS if name in pipeline.card["sets"]]):
        raise InputError(
            f"{pipeline.name} keeps training rows, and with the set {listed(raw)} its file would "
            "hold people's recordings. Choose another --set or --model."
        )
    write_bundle(content | {"checksum": digest(content)}, path)


def load_model(path: Path, factory: Any = None) -> Pipeline:
    """Open a saved model. A user's own network is rebuilt by the `factory` that they pass."""
    try:
        _check_header(path)
        content = read_bundle(path)
        if content.pop("checksum") != digest(content):
            raise ValueError("its checksum differs")
        _check_archives(content["state"], unpacking_limit(path.stat().st_size, MOST_BYTES))
        if content["format"] == 1:
            _migrate_from_1(content)
        recipe = portable_recipe(Recipe.from_json(content["recipe"]))
        return Pipeline(
            name=content["name"],
            model=_restore(content, factory),
            recipe=recipe,
            target=content["target"],
            reading=portable_reading(content["reading"], recipe),
            card=content["card"],
            layout=content["layout"],
            ranges={name: TrainingRange.restore(one) for name, one in content["ranges"].items()},
            electrodes=content["electrodes"] and ElectrodeNorms(*content["electrodes"]),
            centre=content["centre"] and GazeCentre(*content["centre"]),
            prior=content["prior"],
            statistics=content["statistics"],
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (*DAMAGE, AttributeError) as error:
        raise InputError(
            f"{path} is damaged, or not an affectkit model. Copy it again or train anew."
        ) from error


def guard_model(path: Path, calibrated: bool = False) -> None:
    """A model for everyone and one person's never replace each other."""

    def is_like(calibrated: bool) -> bool:
        try:
            return _check_header(path)["card"]["calibrated"] == calibrated
        except (*DAMAGE, AttributeError):
            return False

    if calibrated and is_like(False):
        raise InputError(f"{path} exists, and is a model for everyone. Choose another --out.")
    refuse_overwrite(path, lambda _: is_like(calibrated))


def _migrate_from_1(content: dict[str, Any]) -> None:
    content["ranges"] = ranges_of_format_1(
        content.pop("familiar"), content["layout"], content["card"]["people"]
    )
    content |= {"statistics": content.pop("reference"), "electrodes": None, "centre": None}
    content |= {"prior": None, "ordered": False}  # Its probabilities stay class-balanced.
    content["recipe"]["resolved"] = content["recipe"].pop("settled")
    if content["model"] == "auto":
        for view in (term["view"] for term in content["state"]["terms"]):
            view["inverse_std"], view["components"] = view.pop("gain"), view.pop("landmarks")
    for scaler in content["state"].get("scalers", {}).values():
        scaler["inverse_std"] = scaler.pop("gain")
    if content["model"] in ("attgraph", "ictd", "emfnn", "emotrans", "gazetrait"):
        # One network on the paper's inputs. The settings that it stored overrule the paper's.
        own = {"fuse": "outputs"} if content["model"] == "ictd" else {}
        content["state"]["settings"] |= {"paper": True, **own}
    if "estimator" in content["state"] and content["model"] != "own_estimator":
        from affectkit.models.frozen import freeze

        fitted = archived_attributes(content["state"]["estimator"])
        content["state"]["estimator"] = vars(freeze(fitted))


def _check_header(path: Path) -> dict[str, Any]:
    """Tell from the JSON alone whether the arrays are worth reading."""
    if not path.is_file():
        raise InputError("There is no such file. Name a model that `affectkit train` saved.")
    if path.stat().st_size > MOST_BYTES:
        raise InputError(
            f"It is larger than a model may be, {MOST_BYTES / 2**30:g} GiB. Check that it is the "
            "right file."
        )
    with safe_open(path, framework="numpy") as file:
        header = json.loads(file.metadata()["content"])
    if header["kind"] != KIND:
        raise ValueError("it is of another kind")
    if header["format"] > FORMAT:
        raise InputError(
            f"It has model format {header['format']}, from a newer affectkit; this one reads up "
            f"to {FORMAT}. Upgrade affectkit."
        )
    arrays = [part[ARRAY] for part in _parts(header) if isinstance(part, dict) and ARRAY in part]
    if len(set(arrays)) < len(arrays):
        raise ValueError("it would unpack one array many times")
    return header


def _check_archives(state: Any, most_bytes: int) -> None:
    """scikit-learn estimators are stored as zip archives, in which sparse matrices are too."""

    def unpacked_sizes(data: bytes) -> Iterator[int]:
        if zipfile.is_zipfile(io.BytesIO(data)):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                for member in archive.infolist():
                    yield member.file_size
                    if not member.filename.endswith(".json"):
                        yield from unpacked_sizes(archive.read(member))

    total = 0
    for part in _parts(state):
        for size in unpacked_sizes(part.tobytes()) if isinstance(part, np.ndarray) else ():
            if (total := total + size) > most_bytes:
                raise InputError(
                    f"It would unpack to over {most_bytes / 2**20:,.0f} MiB, far more than a "
                    "model of its size does. Get it again from its source."
                )


def _parts(value: Any) -> Iterator[Any]:
    yield value
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _parts(inner)


def _restore(content: Mapping[str, Any], factory: Any) -> Model:
    calibration = Calibration.parse(content["calibration"])
    task = Task(tuple(content["classes"]), calibration, content["seed"], ordered=content["ordered"])
    model = rebuild_model(content["model"], content["settings"], task, factory)
    model.restore(content["state"])
    return model
