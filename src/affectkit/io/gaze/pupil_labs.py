"""Exports of Pupil Core, Pupil Invisible and Neon: a folder of tables, read as one recording."""

import re
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from affectkit.errors import InputError
from affectkit.io.gaze.columns import (
    Columns,
    angles_deg,
    column_key,
    from_events,
    from_samples,
    load,
    match_columns,
    take_rows,
)
from affectkit.io.gaze.options import GazeOptions
from affectkit.io.gaze.raw import BLINK_NOTE, RawGaze, during
from affectkit.io.tables import SampleFile, to_numbers
from affectkit.signals.recording import Marker

HEADER_NAMES = ["gaze_timestamp", "pupil_timestamp", "start_timestamp", "confidence", "label"]
HEADER_NAMES += ["timestamp [ns]", "start timestamp [ns]"]
FILE_NAMES = ["gaze_positions", "gaze", "pupil_positions", "3d_eye_states", "pupil", "fixations"]
FILE_NAMES += ["saccades", "blinks", "annotations", "events"]
# The columns that identify each table, in the order of reading: gaze gives the time stamps.
SIGNS = {
    "core gaze": (
        "gazetimestamp|timestamp|worldtimestamp",
        "normposx|xnorm",
        "basedata|gazetimestamp",
    ),
    "cloud gaze": ("timestampns", "gazexpx|azimuthdeg|gazeposition(onsurface|inreferenceimage).*"),
    "core pupil": ("pupiltimestamp|timestamp|worldtimestamp", "eyeid|id", "diameter(3d)?"),
    "cloud pupil": ("timestampns", "pupildiameter(left|right)?mm"),
    "core fixation": ("starttimestamp", "duration", "normposx"),
    "core blink": ("starttimestamp", "duration", "endtimestamp"),
    "cloud fixation": ("starttimestampns", "endtimestampns", "fixationid"),
    "cloud saccade": ("starttimestampns", "endtimestampns", "saccadeid"),
    "cloud blink": ("starttimestampns", "endtimestampns", "blinkid"),
    "core marker": ("timestamp", "label", "duration", "index"),
    "cloud marker": ("timestampns", "name", "type"),
}
CORE = {
    "time": "(gaze|pupil|start)timestamp timestamp worldtimestamp",
    "duration": "duration",
    "x": "normposx xnorm",
    "y": "normposy ynorm",
    "confidence": "confidence",
    "label": "label",
} | {f"{axis}_3d": f"gazepoint3d{axis}" for axis in "xyz"}
CORE_PUPIL = {"time": CORE["time"], "eye": "eyeid id", "confidence": "confidence"}
CORE_PUPIL |= {"mm": "diameter3d", "px": "diameter", "method": "method"}
CORE_EYES = {0: "right", 1: "left"}
CLOUD = {
    "stamp": "(start)?timestampns",
    "end_stamp": "endtimestampns",
    "recording": "recordingid",
    "block": "sectionid",
    "valid": "worn",
    "openness": "eyelidaperture<eye>mm",
    "closed": "blinkid",
    "pupil": "pupildiameter<eye>mm",
    "amplitude_deg": "amplitudedeg",
    "label": "name",
}
CLOUD_POSITIONS = {
    "deg": {"x": "azimuthdeg", "y": "elevationdeg"},
    "px": {axis: f"(gaze|fixation|gazepositioninreferenceimage){axis}px" for axis in "xy"},
    "fraction": {axis: f"(fixation|gazepositiononsurface){axis}normalized" for axis in "xy"},
}
# Gaze that was mapped to a surface or a picture no longer moves with the head.
MAPPED = {"mapped": "onsurf (gaze|fixation)detected(onsurface|inreferenceimage)"}


@lru_cache(maxsize=256)
def table_kind(names: tuple[str, ...]) -> str | None:
    keys = "\n".join(map(column_key, names))
    for kind, signs in SIGNS.items():
        if all(re.search(f"^(?:{sign})$", keys, re.MULTILINE) for sign in signs):
            return kind
    return None


def recognises(file: SampleFile) -> bool:
    return table_kind(file.columns) is not None


def holds_samples(file: SampleFile) -> bool:
    """Whether a table is one of gaze or pupil samples, not one of the export's event lists."""
    return (table_kind(file.columns) or "").endswith(("gaze", "pupil"))


def siblings(path: Path) -> list[Path]:
    """The export's other tables: `p1_blinks.csv` belongs to `p1_gaze.csv`."""
    name = re.fullmatch(
        f"(.*?)({'|'.join(FILE_NAMES)})(?!.*(?:gaze|fixations|blinks))(.*?)(\\.gz)?", path.name
    )
    if not name:
        return []
    names = (f"{name[1]}{table}{name[3]}{end}" for table in FILE_NAMES for end in ("", ".gz"))
    return [other for other in map(path.with_name, names) if other != path and other.is_file()]


def read(file: SampleFile, options: GazeOptions) -> RawGaze:
    others = (SampleFile.open(path, HEADER_NAMES) for path in siblings(file.path))
    tables = {table_kind(table.columns): table for table in (*others, file)}
    family = str(table_kind(file.columns)).split()[0]
    is_mapped = any(match_columns(table.columns, MAPPED) for table in tables.values())
    raw = RawGaze(file.path, head_mounted=not is_mapped, keeps_lost_rows=True)
    start_ns = None
    placed, off_s = False, np.empty(0)
    for kind in SIGNS:
        if kind not in tables or not kind.startswith(family):
            continue
        if kind == "core pupil":
            _add_core_pupils(raw, tables[kind], options)
            continue
        if family == "core":
            columns, unit, notes = _load_core(tables[kind], kind)
        else:
            columns, unit, notes, start_ns = _load_cloud(tables[kind], start_ns)
        if "cloud blink" in tables:  # The device's own blinks are surer than the lids' opening.
            columns = {role: one for role, one in columns.items() if "openness" not in role}
        if "x" in columns and not placed:
            raw.position_unit, placed = unit, True
        elif "x" in columns and unit != raw.position_unit:
            del columns["x"], columns["y"]
        part = _part(kind.split()[1], columns, tables[kind].path, options, notes)
        part.position_unit = raw.position_unit
        raw.add(part)
        if kind == "cloud gaze":
            is_off = ~columns.get("valid", np.True_) | (columns.get("closed", np.nan) > 0)
            off_s = columns["time"][np.broadcast_to(is_off, len(columns["time"]))]
        elif kind == "cloud pupil":  # this table has no flags of its own
            for sizes in raw.pupils.values():
                sizes[np.isin(raw.time_s, off_s)] = np.nan
        elif kind == "cloud blink":
            _blank_gaze(raw, during(raw.time_s, columns["time"], columns["duration"]))
    raw.clock_s = (start_ns or 0) / 1e9
    return raw


def _blank_gaze(raw: RawGaze, shut: np.ndarray) -> None:
    """The network gives a gaze even while the eyes are shut."""
    for points in raw.positions.values():
        if not np.isnan(points[shut]).all():
            points[shut] = np.nan
            raw.notes.append(BLINK_NOTE)


def core_positions(columns: Columns) -> str:
    """Make `x` and `y` angles where the 3D gaze point is given; return their unit."""
    if {"x_3d", "y_3d", "z_3d"} <= columns.keys() and np.isfinite(columns["z_3d"]).any():
        columns["x"], columns["y"] = angles_deg(*(columns[f"{axis}_3d"] for axis in "xyz"))
        return "deg"
    if "y" in columns:
        columns["y"] = 1 - columns["y"]
    return "fraction"


def _part(
    what: str, columns: Columns, path: Path, options: GazeOptions, notes: list[str]
) -> RawGaze:
    if what in ("gaze", "pupil"):
        return from_samples(columns, path, options, notes)
    if what == "marker":
        columns = take_rows(columns, np.isfinite(columns["time"]))
        durations_s = np.nan_to_num(columns.get("duration", np.zeros_like(columns["time"])))
        markers = map(Marker, columns["time"].tolist(), columns["label"], durations_s.tolist())
        return RawGaze(path, markers=list(markers), notes=notes)
    columns["event"] = np.full(len(columns["time"]), what, dtype=object)
    return from_events(columns, path, notes)


def _load_core(file: SampleFile, kind: str) -> tuple[Columns, str, list[str]]:
    columns, notes = load(file, match_columns(file.columns, CORE), ["label"])
    if kind == "core fixation":  # in milliseconds, while those of blinks are in seconds
        columns["duration"] = columns["duration"] / 1000
        # On a surface, a fixation has a row for each frame of the scene video.
        columns = take_rows(columns, ~pd.Series(columns["time"]).duplicated().to_numpy())
    return columns, core_positions(columns), notes


def _add_core_pupils(raw: RawGaze, file: SampleFile, options: GazeOptions) -> None:
    """Each eye has its own rows and time stamps, and a row for each of two methods."""
    columns, notes = load(file, match_columns(file.columns, CORE_PUPIL), ["method"])
    unit = "mm" if "px" not in columns or (columns.get("mm", np.zeros(1)) > 0).any() else "px"
    if "method" in columns:
        from_3d = np.char.find(columns["method"].astype(str), "3d") >= 0
        columns = take_rows(columns, from_3d if unit == "mm" or from_3d.all() else ~from_3d)
    for number, eye in CORE_EYES.items():
        own = take_rows(columns | {f"{eye}_pupil": columns[unit]}, columns["eye"] == number)
        if len(own["time"]):
            part = from_samples(own, file.path, options, notes)
            part.pupil_unit = unit
            raw.add(part)


def _refuse_several_recordings(columns: Columns, path: Path) -> None:
    """An enrichment of Pupil Cloud puts every recording of a project into one table."""
    names = columns.get("recording", np.empty(0))
    if (is_other := (names != names[:1]) & (names != "")).any():
        raise InputError(
            f"{path}, line {columns['line'][is_other.argmax()]}: another recording starts here. "
            "Save the rows of each 'recording id' as a file of their own."
        )


def _load_cloud(
    file: SampleFile, start_ns: int | None
) -> tuple[Columns, str, list[str], int | None]:
    """A float cannot hold Unix nanoseconds, so the first stamp is subtracted as an integer."""
    unit = next(
        (unit for unit, axes in CLOUD_POSITIONS.items() if match_columns(file.columns, axes)), "px"
    )
    roles = match_columns(file.columns, CLOUD | CLOUD_POSITIONS[unit])
    columns, notes = load(file, roles, ("stamp", "label", "valid", "recording"))
    _refuse_several_recordings(columns, file.path)
    for role in sorted({"stamp", "end_stamp"} & roles.keys(), reverse=True):
        try:
            stamps_ns = columns[role].astype(np.int64)
        except (ValueError, OverflowError):  # some program has saved them as floats
            cells = pd.Series(columns[role], columns["line"], name=roles[role])
            stamps_ns = to_numbers(cells, file.path)
        if start_ns is None:
            start_ns = next((int(stamp) for stamp in stamps_ns if 0 < stamp < 2**62), None)
        columns["time" if role == "stamp" else "end"] = (stamps_ns - (start_ns or 0)) / 1e9
    if "end" in columns:
        columns["duration"] = columns["end"] - columns["time"]
    if "valid" in columns:
        columns["valid"] = ~np.isin(
            columns["valid"], ("0", "0.0", "0,0", "False", "FALSE", "false")
        )
    if unit == "deg" and "y" in columns:
        columns["y"] = -columns["y"]
    return columns, unit, notes, start_ns
