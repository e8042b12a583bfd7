"""The tables of OpenFace and Py-Feat, and others that name their action units as these do."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from affectkit.errors import InputError, listed
from affectkit.io.face import openface3
from affectkit.io.face.options import FaceOptions
from affectkit.io.face.participant import FRAME_SIZE, participant_rows
from affectkit.io.face.timing import frame_times
from affectkit.io.head import export_head, head_table
from affectkit.io.tables import SampleFile
from affectkit.io.timestamps import UNIT_SPELLINGS, holds_dates, named_time_unit
from affectkit.signals.face.recording import Face, Measure
from affectkit.signals.face.regions import N_LANDMARKS, action_unit_region, shape_measures
from affectkit.signals.holds import frozen, is_fine

FROZEN = "Where the tracker only repeats its last values, the face counts as missing."
SHORTEST_FROZEN_S = 0.5

_ACTION_UNIT = re.compile(r"au[_ ]?(\d+)(?:[_ .]([rc]))?")
_LANDMARKS = [f"{axis}_{point}" for point in range(N_LANDMARKS) for axis in "xy"]
_BOX = ["facerectx", "facerecty", "facerectwidth", "facerectheight"]
_OPENFACE_POSE = {"pitch": "pose_rx", "yaw": "pose_ry", "roll": "pose_rz"}
_LOST_CODES = (-9999, -999, -99, -1, 999, 9999)
_SCORES = ("confidence", "facescore")
_TIME_UNIT = rf"([\W_]*({'|'.join(UNIT_SPELLINGS.values())}|μs)\W*)?"
_TIME_COLUMNS = (f"time_?stamps?{_TIME_UNIT}", f"time{_TIME_UNIT}", "onset")
_SINGLE = ("frame", "face_id", "face", "success", *_SCORES, *_BOX, *FRAME_SIZE)

_HEADER_NAMES = ("frame", "timestamp", "AU01_r", "AU01", *openface3.HEADER_NAMES)


def recognises(path: Path) -> bool:
    file = head_table(export_head(path), path, _HEADER_NAMES)
    if file is None:
        return False
    has_units = any(_ACTION_UNIT.fullmatch(name.lower()) for name in file.columns)
    return has_units or openface3.recognises(file)


def read_face_table(path: Path, options: FaceOptions) -> Face:
    return read_face_samples(SampleFile.open(path, _HEADER_NAMES), options)


def read_face_samples(file: SampleFile, options: FaceOptions) -> Face:
    """Read action units, head pose and landmarks; the hundreds of other columns are not parsed."""
    respelt = tuple(name.replace(" ", "_") for name in file.layout.columns)
    file = replace(file, layout=replace(file.layout, columns=respelt))
    time, unit = _time_column(file)
    is_openface3 = openface3.recognises(file)
    rows, notes = openface3.read_columns(file) if is_openface3 else _read_columns(file, time)
    if rows.empty:
        raise InputError(f"{file.path}: the table has no frames. Run the face tracker again.")
    shown = _shows_a_face(rows, options)
    rows = _without_codes(rows)
    keep, found, crowd_notes = participant_rows(rows, _boxes(rows), shown, options, file.path)
    rows = rows.iloc[keep]
    found = found & _is_measured(rows)
    timing = frame_times(rows, unit, options, file.path)
    numbers = rows["frame"].to_numpy() if "frame" in rows else None
    rows = rows.select_dtypes("number").astype(np.float32)
    rows.loc[~found] = np.nan
    if not options.MAY_BE_STILL and (is_frozen := _is_frozen(rows, timing.frame_s)).any():
        found, notes = found & ~is_frozen, (*notes, FROZEN)
        rows.loc[is_frozen] = np.nan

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
        numbers=numbers,
        is_timed=timing.is_believable,
        clock_s=timing.clock_s,
        notes=(*notes, *crowd_notes, *timing.notes),
    )


def _time_column(file: SampleFile) -> tuple[str | None, str | None]:
    """The column of time stamps, and its unit where the table states one."""
    names = [name.casefold() for name in file.columns]
    for pattern in _TIME_COLUMNS:
        for name in filter(re.compile(pattern).fullmatch, names):
            if name == "onset" or holds_dates(file, name):  # BIDS counts seconds
                return name, "s"
            suffix = re.sub("^time_?(stamps?)?", "", name)
            return name, named_time_unit(f"{suffix} {file.unit_of(name)}")
    return None, None


def _read_columns(file: SampleFile, time: str | None) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """The columns that we use, under lower-case names; that of the time stamps is `time`."""
    present = {name.casefold() for name in file.columns}
    # Case tells OpenFace's landmarks in pixels (x_0) from those in millimetres (X_0), and a
    # 69th point belongs to a mesh that is numbered in another way.
    has_landmarks = present.issuperset(_LANDMARKS) and f"x_{N_LANDMARKS}" not in present
    measured = [
        *(name for name in sorted(present) if _ACTION_UNIT.fullmatch(name)),
        *(name for name in (*_OPENFACE_POSE, *_OPENFACE_POSE.values()) if name in present),
        *(_LANDMARKS if has_landmarks else ()),
    ]
    if not measured:
        raise InputError(
            f"{file.path}: no action units, head pose or landmarks among the columns "
            f"({listed(file.columns)}). Supply a table from OpenFace or Py-Feat, or a video."
        )
    numbers = [*measured, *(name for name in _SINGLE if name in present)]
    text = ["approx_time"] if "approx_time" in present else []
    if time:
        (text if holds_dates(file, time) else numbers).append(time)
    rows, notes = file.read(numbers, text)
    return rows.rename(columns={time: "time"}), notes


def _measures(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.drop(columns=[*_SINGLE, "time", "approx_time"], errors="ignore")


def _is_measured(rows: pd.DataFrame) -> np.ndarray:
    return _measures(rows).notna().any(axis=1).to_numpy()


def _is_frozen(rows: pd.DataFrame, frame_s: float) -> np.ndarray:
    """A face at rest may well keep round values, such as action units of 0."""
    values = _measures(rows).to_numpy()
    return frozen(values, frame_s, SHORTEST_FROZEN_S) & is_fine(values)


def _shows_a_face(rows: pd.DataFrame, options: FaceOptions) -> np.ndarray:
    """OpenFace fills a failed frame with zeros or guesses; Py-Feat leaves it empty."""
    shown = rows[_BOX[0]].notna().to_numpy() if _BOX[0] in rows else _is_measured(rows)
    if units := list(filter(_ACTION_UNIT.fullmatch, rows.columns)):
        shown = shown & ~rows[units].isin(_LOST_CODES).all(axis=1).to_numpy()
    if "success" in rows:
        shown = shown & (rows["success"] == 1).to_numpy()
    for score in rows.columns.intersection(_SCORES):
        full = 100 if 10 < rows[score].max() <= 100 else 1  # Some trackers give percent.
        shown = shown & (rows[score] >= full * options.min_confidence).to_numpy()
    return shown


def _without_codes(rows: pd.DataFrame) -> pd.DataFrame:
    """One measure may be lost in a frame with a face. In a signed measure, -1 is a value."""
    blanked = {}
    for name in rows.columns:
        is_unit = _ACTION_UNIT.fullmatch(name)
        if is_unit or name in _OPENFACE_POSE or name in _OPENFACE_POSE.values():
            values = rows[name].to_numpy(float)
            is_code = np.isin(values, _LOST_CODES)
            if not is_unit or (values[~is_code] < 0).any():
                is_code &= values != -1
            if is_code.any():
                blanked[name] = np.where(is_code, np.nan, values)
    return rows.assign(**blanked)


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
    # Other trackers write degrees beside a position, and no angle in radians is so large.
    angles = rows[rows.columns.intersection(list(_OPENFACE_POSE))].to_numpy()
    is_radians = has_translation and not (np.abs(angles) > 2 * np.pi).any()
    for angle, openface_name in _OPENFACE_POSE.items():
        if openface_name in rows:
            pose[Measure("head", f"{angle}_deg")] = np.degrees(rows[openface_name].to_numpy())
        elif angle in rows:
            values = rows[angle].to_numpy()
            pose[Measure("head", f"{angle}_deg")] = np.degrees(values) if is_radians else values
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
