"""The tables of OpenFace 1 and 2 and of Py-Feat."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from affectkit.errors import InputError, listed
from affectkit.io.face.options import FaceOptions
from affectkit.io.face.participant import participant_rows
from affectkit.io.face.timing import TIME_COLUMNS, frame_times
from affectkit.io.tables import SampleFile
from affectkit.signals.face.recording import Face, Measure
from affectkit.signals.face.regions import N_LANDMARKS, action_unit_region
from affectkit.signals.face.shape import shape_measures

_ACTION_UNIT = re.compile(r"au[_ ]?(\d+)(?:[_ .]([rc]))?")
_LANDMARKS = [f"{axis}_{point}" for point in range(N_LANDMARKS) for axis in "xy"]
_BOX = ["facerectx", "facerecty", "facerectwidth", "facerectheight"]
_OPENFACE_POSE = {"pitch": "pose_rx", "yaw": "pose_ry", "roll": "pose_rz"}
_SCORES = ("confidence", "facescore")
_SINGLE = ("frame", "face_id", "face", "success", *_SCORES, *TIME_COLUMNS, *_BOX)


def read_face_table(path: Path, options: FaceOptions) -> Face:
    return read_face_samples(
        SampleFile.open(path, ["frame", "timestamp", "AU01_r", "AU01"]), options
    )


def read_face_samples(file: SampleFile, options: FaceOptions) -> Face:
    """Read action units, head pose and landmarks; the hundreds of other columns are not parsed."""
    rows, notes = _read_columns(file)
    shown = _shows_a_face(rows, options)
    keep, found, crowd_notes = participant_rows(rows, _boxes(rows), shown, options, file.path)
    rows = rows.iloc[keep]
    timing = frame_times(rows, options, file.path)
    rows = rows.select_dtypes("number").astype(np.float32)
    rows.loc[~found] = np.nan

    landmarks_px = _landmarks(rows)
    measures = _action_units(rows) | _pose(rows, has_translation=file.find("Z") is not None)
    if landmarks_px is not None:
        measures |= shape_measures(landmarks_px)
    return Face(
        times_s=timing.times_s,
        frame_s=timing.frame_s,
        found=found,
        measures=tuple(measures),
        values=np.column_stack(list(measures.values())),
        landmarks_px=landmarks_px,
        boxes_px=_boxes(rows),
        clock_s=timing.clock_s,
        notes=(*notes, *crowd_notes, *timing.notes),
    )


def _read_columns(file: SampleFile) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """The columns that we use, under lower-case names."""
    respelt = tuple(name.replace(" ", "_") for name in file.layout.columns)
    file = replace(file, layout=replace(file.layout, columns=respelt))
    present = {name.casefold() for name in file.columns}
    # Case tells OpenFace's landmarks in pixels (x_0) from those in millimetres (X_0), and a
    # 69th point belongs to a mesh that is numbered in another way.
    has_landmarks = present.issuperset(_LANDMARKS) and f"x_{N_LANDMARKS}" not in present
    described = [
        *(name for name in sorted(present) if _ACTION_UNIT.fullmatch(name)),
        *(name for name in (*_OPENFACE_POSE, *_OPENFACE_POSE.values()) if name in present),
        *(_LANDMARKS if has_landmarks else ()),
    ]
    if not described:
        raise InputError(
            f"{file.path}: no action units, head pose or landmarks among the columns "
            f"({listed(file.columns)}). Supply a table from OpenFace or Py-Feat, or a video."
        )
    numbers = [*described, *(name for name in _SINGLE if name in present)]
    rows, notes = file.read(numbers, ["approx_time"] if "approx_time" in present else [])
    if rows.empty:
        raise InputError(f"{file.path}: the table has no frames. Run the face tracker again.")
    return rows, notes


def _shows_a_face(rows: pd.DataFrame, options: FaceOptions) -> np.ndarray:
    """OpenFace fills a failed frame with zeros or guesses; Py-Feat leaves it empty."""
    shown = rows.drop(columns=[*_SINGLE, "approx_time"], errors="ignore").notna().any(axis=1)
    if "success" in rows:
        shown &= rows["success"] == 1
    for score in rows.columns.intersection(_SCORES):
        shown &= rows[score] >= options.min_confidence
    return shown.to_numpy()


def _action_units(rows: pd.DataFrame) -> dict[Measure, np.ndarray]:
    units = {}
    for match in filter(None, map(_ACTION_UNIT.fullmatch, rows.columns)):
        number, kind = int(match[1]), f"_{match[2]}" if match[2] else ""
        measure = Measure(action_unit_region(number), f"AU{number:02}{kind}")
        units[measure] = rows[match[0]].to_numpy()
    return units


def _pose(rows: pd.DataFrame, has_translation: bool) -> dict[Measure, np.ndarray]:
    """OpenFace writes radians. Py-Feat wrote degrees until it added the columns X, Y and Z."""
    pose = {}
    for angle, openface_name in _OPENFACE_POSE.items():
        if openface_name in rows:
            pose[Measure("head", f"{angle}_deg")] = np.degrees(rows[openface_name].to_numpy())
        elif angle in rows:
            values = rows[angle].to_numpy()
            pose[Measure("head", f"{angle}_deg")] = (
                np.degrees(values) if has_translation else values
            )
    return pose


def _landmarks(rows: pd.DataFrame) -> np.ndarray | None:
    if _LANDMARKS[0] not in rows:
        return None
    return rows[_LANDMARKS].to_numpy().reshape(-1, N_LANDMARKS, 2)


def _boxes(rows: pd.DataFrame) -> np.ndarray | None:
    if set(_BOX) <= set(rows.columns):
        return rows[_BOX].to_numpy()
    if (landmarks_px := _landmarks(rows)) is None:
        return None
    return np.hstack([landmarks_px.min(axis=1), np.ptp(landmarks_px, axis=1)])
