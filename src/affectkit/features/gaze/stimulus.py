"""What a study says about the stimulus: its brightness, and the face in it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from affectkit.errors import InputError, listed
from affectkit.features.gaze.segment import Light
from affectkit.io.face import read_face
from affectkit.io.face.options import RATE_REMEDY, FaceOptions, StimulusFaceOptions
from affectkit.io.tables import SampleFile, is_numeric, to_numbers
from affectkit.io.timestamps import usual_step
from affectkit.signals.face.recording import Face
from affectkit.signals.gaze.options import PupilOptions
from affectkit.study.config import Config, locate

STEADY_LIGHT = (
    "The model auto regresses each stimulus's brightness out of the pupil features, within its "
    "training fold. For other models and exported features, give brightness_slope under [pupil]."
)
UNKNOWN_LIGHT = "No brightness is given to correct the pupil size for, so its features are missing."


def face_context(row: Mapping[str, Any], config: Config) -> dict[str, Any]:
    """The file in the column `landmarks`, or None in a trial that has none."""
    cell = _cell(row, "landmarks")
    if not cell:
        return {} if cell is None else {"landmarks": None}
    path = locate(config.folder, cell)
    if not path.is_file():
        raise InputError(
            f"The landmarks of stimulus '{row['stimulus']}' should be in {path}, which does not "
            "exist. Paths are relative to the study's folder."
        )
    options = config.table("face", FaceOptions).model_dump()
    return {"landmarks": path, "face": options, "films_people": "face" in row}


def brightness_context(
    row: Mapping[str, Any], config: Config, options: PupilOptions
) -> dict[str, Any]:
    """The trial's brightness as a number, or the table and stimulus of its time course."""
    cell = _cell(row, options.brightness or "brightness")
    if cell is None and options.brightness:
        path = locate(config.folder, options.brightness)
        if not path.is_file():
            raise InputError(
                f"{config.path} [pupil]: brightness = '{options.brightness}' is neither a column "
                "of the study nor a file. Name one, or leave the line out."
            )
        return {"brightness": path, "stimulus": row["stimulus"]}
    cells = pd.Series([cell]) if cell else None
    if cells is None or not (options.brightness or is_numeric(cells)):
        return {}
    return {"brightness": float(to_numbers(cells, f"Brightness of '{row['stimulus']}'")[0])}


def read_light(context: Mapping[str, Any], options: PupilOptions) -> tuple[Light | None, list[str]]:
    """The times and values of the brightness, if it can be taken out of the pupil; and notes."""
    source, has_slope = context.get("brightness"), options.brightness_slope is not None
    light = None
    if isinstance(source, Path):
        courses = _read_courses(source, source.stat().st_mtime_ns)
        light = courses.get(context["stimulus"], courses.get(None))
        if light is None and context["stimulus"]:
            raise InputError(
                f"{source} has no brightness for stimulus '{context['stimulus']}', only for "
                f"{listed(courses)}. Add its rows."
            )
    elif source is not None and not np.isnan(source):
        if not has_slope:
            return None, [STEADY_LIGHT]
        light = np.zeros(1), np.array([source])
    if light is not None:
        what = "Brightness was" if has_slope else "Changes of brightness within each trial were"
        return light, [f"{what} taken out of the pupil size."]
    if has_slope:
        # An uncorrected size is not comparable with corrected ones, so it is made missing.
        return (np.zeros(1), np.array([np.nan])), [UNKNOWN_LIGHT]
    return None, []


def read_stimulus_face(context: Mapping[str, Any]) -> Face | None:
    if not (path := context.get("landmarks")):
        return None
    options, changed_ns = StimulusFaceOptions(**context["face"]), path.stat().st_mtime_ns
    if context["films_people"] and (options.rate_hz or options.time_unit):
        # These then describe the participants' camera, so the stimulus's own times come first.
        own_times = options.model_copy(update={"rate_hz": None, "time_unit": None})
        with suppress(InputError):
            return _read_face(path, changed_ns, own_times)
    return _read_face(path, changed_ns, options)


# Cached, as participants share stimuli. `changed_ns` makes an edited file miss the cache.
@lru_cache(maxsize=256)
def _read_face(path: Path, changed_ns: int, options: FaceOptions) -> Face:
    face = read_face(path, options)
    if face.landmarks_px is None:
        raise InputError(
            f"{path} gives no facial landmarks. Export them from OpenFace (x_0 to y_67), or for a "
            "video give landmark_model under [face] in study.toml."
        )
    if not face.is_timed:
        raise InputError(f"{path}: its time stamps are not believable. {RATE_REMEDY}")
    return replace(face, crops=None)


@lru_cache(maxsize=4)
def _read_courses(path: Path, changed_ns: int) -> dict[str | None, Light]:
    file = SampleFile.open(path, ("time",))
    time, value = file.find("time", "time_s", "time_ms"), file.find("brightness", "luminance")
    if not (time and value):
        raise InputError(
            f"{path} needs the columns time (seconds) and brightness or luminance, but has "
            f"{listed(file.columns)}. Rename them."
        )
    stimulus = file.find("stimulus")
    table, _ = file.read([time, value], [stimulus] if stimulus else [])
    if (empty := table[[time, value]].isna().any(axis=1)).any():
        raise InputError(
            f"{path}, line {empty.idxmax()}: the {time} or the {value} is missing. Fill it in, or "
            "remove the row to have it interpolated."
        )
    table = table.sort_values(time)
    if time == file.find("time_ms"):
        table[time] /= 1000
    elif time == file.find("time") and _may_be_milliseconds(table[time].unique()):
        raise InputError(f"{path}: '{time}' could be milliseconds. Name it time_ms, or time_s.")
    groups = table.groupby(stimulus) if stimulus else [(None, table)]
    return {name: (rows[time].to_numpy(), rows[value].to_numpy()) for name, rows in groups}


def _may_be_milliseconds(times: np.ndarray) -> bool:
    """As seconds, these would be over a quarter of an hour, in steps far slower than the pupil."""
    return len(times) > 1 and times[-1] >= 1000 and usual_step(times) >= 4


def _cell(row: Mapping[str, Any], column: str) -> str | None:
    return next((cell for name, cell in row.items() if name.casefold() == column.casefold()), None)
