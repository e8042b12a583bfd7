"""Exports of Tobii Studio (old and new layout) and Tobii Pro Lab, glasses included."""

import numpy as np
import pandas as pd

from affectkit.errors import InputError
from affectkit.io.gaze.columns import (
    PREFIX_OF_EYE,
    Columns,
    Roles,
    angles_deg,
    column_key,
    configured_roles,
    from_samples,
    label_markers,
    load,
    match_columns,
    preamble_value,
    stated_size,
    take_rows,
    time_to_seconds,
)
from affectkit.io.gaze.options import GazeOptions
from affectkit.io.gaze.raw import RawGaze
from affectkit.io.tables import SampleFile
from affectkit.signals.gaze.recording import Screen
from affectkit.signals.recording import Marker

HEADER_NAMES = ["Timestamp", "RecordingTimestamp", "Recording timestamp", "GazePointX"]
HEADER_NAMES += ["Recording timestamp [ms]", "Recording timestamp [μs]", "Sensor", "PupilLeft"]
GAZE = "gazepoint<eye>{0}(a?dcspx|dacspx|px)? gazepoint{0}<eye>"
SAMPLES = {
    "time": "recordingtimestamp(ms|us)? timestamp",
    "fine_time": "eyetrackertimestamp(us)? microsecondtimestamp",
    "x": GAZE.format("x"),
    "y": GAZE.format("y"),
    "pupil": "pupil<eye> pupildiameter<eye>(mm)?",
    "validity": "validity<eye>",
    "openness": "eyeopenness<eye>(mm)?",
    "sensor": "sensor",
    "fixation": "fixationindex",
    "saccade": "saccadeindex",
    "event": "eyemovementtype gazeeventtype",
    "event_index": "eyemovementtypeindex",
    "stimulus": "presentedstimulusname medianame stimuliname presentedmedianame",
    "marker": "eventmarkervalue",
}
GEOMETRY = {
    "resolution": "recordingresolution",
    "width_px": "recordingresolutionwidth(px)?",
    "height_px": "recordingresolutionheight(px)?",
    "media_width_px": "mediawidth",
    "media_height_px": "mediaheight",
    "x_mm": "gazepoint<eye>x(adcs|dacs)mm",
    "y_mm": "gazepoint<eye>y(adcs|dacs)mm",
    "distance": "eyepos(ition)?<eye>z(adcs|dacs)mm distance<eye>",
}
GLASSES = {f"{axis}_3d": f"gaze(point)?3d(positioncombined)?{axis}(hucsmm|mm)?" for axis in "xyz"}
ON_MEDIA = {axis: f"gazepoint{axis}mcspx" for axis in "xy"}
FIXATION_POINT = {
    f"fixation_{axis}": f"(mapped)?fixationpoint{axis}(dacspx|mcspx)?" for axis in "xy"
}
# Each column that names an event, with the column of its details.
MESSAGES = {
    "event": "eventvalue descriptor",
    "studioevent": "studioeventdata",
    "externalevent": "externaleventvalue",
    "keypressevent": "",
    "mouseevent": "",
}
TEXT = ("validity", "sensor", "stimulus", "resolution", "message", "detail")
WIDEST_ANGLE_DEG = 90


def recognises(file: SampleFile) -> bool:
    own = {
        "own": "recordingtimestamp.* gazepointx(left|right)? validityleft",
        "time": SAMPLES["time"],
    }
    return len(match_columns(file.columns, own)) == len(own)


def read(file: SampleFile, options: GazeOptions) -> RawGaze:
    roles = _roles(file, options)
    columns, notes = load(file, roles, TEXT, ragged=True)
    unit = next((end for end in ("ms", "us") if column_key(roles["time"]).endswith(end)), None)
    # Studio always counts milliseconds; Pro Lab, whose names have spaces, may count either.
    time_to_seconds(
        columns, unit or (None if " " in roles["time"] else "ms"), file.path, options, notes
    )
    messages = _messages(columns)
    columns = take_rows(columns, _is_sample(columns))
    _refine_time(columns)
    for prefix in "left_", "right_":
        if f"{prefix}validity" in columns:  # Studio's codes from 2 on mean a doubtful or lost eye
            columns[f"{prefix}valid"] = _is_among(
                columns[f"{prefix}validity"], "valid", "0", "1", "0.0", "1.0"
            )
    if head_mounted := "z_3d" in columns:  # these axes point left and up
        columns["x"], columns["y"] = angles_deg(-columns["x_3d"], -columns["y_3d"], columns["z_3d"])
    raw = from_samples(columns, file.path, options, notes)
    raw.markers += messages
    raw.keeps_lost_rows = True
    if "stimulus" in columns:
        raw.markers += label_markers(raw.time_s, columns["stimulus"])
    if head_mounted:
        raw.position_unit, raw.head_mounted = "deg", True
    elif "mcs" in column_key(roles.get("x", roles.get("fixation_x", ""))):
        notes.append("Gaze counts from the corner of the stimulus: the export has no other.")
    else:
        raw.screen = _screen(file, columns, raw)
    if preamble_value(file.preamble, "Event recording mode"):
        _set_psychopy_axes(raw, options)
    return raw


def _set_psychopy_axes(raw: RawGaze, options: GazeOptions) -> None:
    """psychopy_tobii_controller borrows Studio's names, but has the axes and unit of its window."""
    raw.centred = raw.y_up = True
    sizes = np.abs(np.concatenate([[], *(xy[np.isfinite(xy)] for xy in raw.positions.values())]))
    if len(sizes) and not options.position_unit and (sizes > WIDEST_ANGLE_DEG).mean() < 0.01:
        raise InputError(
            f"{raw.path}: gaze is in the unit of PsychoPy's window, which the file does not state. "
            'Give position_unit = "deg" or "px" under [gaze] in study.toml; convert other units to '
            "pixels from the centre first."
        )


def _roles(file: SampleFile, options: GazeOptions) -> Roles:
    roles = match_columns(file.columns, SAMPLES | GEOMETRY)
    if len(glasses := match_columns(file.columns, GLASSES)) == len(GLASSES):
        roles |= glasses
    elif not {"x", "left_x", "right_x"} & roles.keys():
        roles |= match_columns(file.columns, ON_MEDIA) or match_columns(
            file.columns, FIXATION_POINT
        )
    if not any(role.endswith("pupil") for role in roles):
        roles |= match_columns(file.columns, {"pupil": "pupildiameterfiltered(mm)?"})
    for name, details in MESSAGES.items():
        roles |= match_columns(file.columns, {f"{name}_message": name, f"{name}_detail": details})
    return roles | configured_roles(options)


def _messages(columns: Columns) -> list[Marker]:
    markers = []
    for name in MESSAGES:
        if (labels := columns.get(f"{name}_message")) is not None:
            details = columns.get(f"{name}_detail")
            for row in np.flatnonzero((labels != "") & np.isfinite(columns["time"])):
                label = labels[row] if details is None else f"{labels[row]} {details[row]}".strip()
                markers.append(Marker(float(columns["time"][row]), label))
    return markers


def _is_sample(columns: Columns) -> np.ndarray:
    """Which rows come from the eye tracker, and not from the mouse, the keys or the program."""
    if "sensor" in columns:
        return _is_among(columns["sensor"], "eye tracker")
    rated = [values != "" for role, values in columns.items() if role.endswith("validity")]
    if rated:
        return np.any(rated, axis=0)
    silent = [values == "" for role, values in columns.items() if role.endswith("message")]
    measured = [
        ~np.isnan(values)
        for role, values in columns.items()
        if role.split("_")[-1] in ("x", "pupil")
    ]
    everywhere = np.ones(len(columns["time"]), dtype=bool)
    return np.all([everywhere, *silent], axis=0) | np.any([~everywhere, *measured], axis=0)


def _is_among(cells: np.ndarray, *words: str) -> np.ndarray:
    codes, found = pd.factorize(cells)
    return np.array([word.casefold() in words for word in found], dtype=bool)[codes]


def _refine_time(columns: Columns) -> None:
    """Above 1,000 Hz whole milliseconds repeat; the tracker's microseconds do not."""
    if "fine_time" in columns and (np.diff(columns["time"]) == 0).any():
        lead_s = columns["fine_time"] / 1e6 - columns["time"]
        if np.ptp(lead_s) < 0.1:
            columns["time"] = columns["fine_time"] / 1e6 - np.median(lead_s)


def _screen(file: SampleFile, columns: Columns, raw: RawGaze) -> Screen:
    stated = [preamble_value(file.preamble, "Recording resolution")]
    stated += [*columns.get("resolution", ())[:1]]
    stated += [f"{columns[role][:1]}" for role in ("width_px", "height_px") if role in columns]
    size_px = stated_size(" ".join(stated)) or _size_without_media(columns)
    distances = [values for role, values in columns.items() if role.endswith("distance")]
    distances_mm = np.concatenate([[], *(values[values > 0] for values in distances)])
    size_mm = None
    for eye, points in raw.positions.items():
        prefix = PREFIX_OF_EYE[eye]
        if size_px and not size_mm and {f"{prefix}x_mm", f"{prefix}y_mm"} <= columns.keys():
            points_mm = np.column_stack([columns[f"{prefix}x_mm"], columns[f"{prefix}y_mm"]])
            size_mm = _size_mm(points, points_mm, size_px)
    return Screen(size_px, size_mm, float(np.median(distances_mm)) if len(distances_mm) else None)


def _size_without_media(columns: Columns) -> tuple[float, float] | None:
    """In rows without a stimulus, old Tobii Studio writes the screen's size as the media size."""
    if not {"stimulus", "media_width_px", "media_height_px"} <= columns.keys():
        return None
    rows = np.flatnonzero(_is_among(columns["stimulus"], "no media"))[:1]
    return stated_size(f"{columns['media_width_px'][rows]} {columns['media_height_px'][rows]}")


def _size_mm(
    points_px: np.ndarray, points_mm: np.ndarray, size_px: tuple[float, float]
) -> tuple[float, float] | None:
    """The screen's size, from gaze that is given both in pixels and in millimetres."""
    seen = np.isfinite(points_px + points_mm).all(axis=1) & (points_px > 0).all(axis=1)
    # Pixels are whole numbers, so gaze must have moved over many for the ratio to be exact.
    if not seen.any() or points_px[seen].std(axis=0).min() < 3:
        return None
    width, height = size_px * points_mm[seen].std(axis=0) / points_px[seen].std(axis=0)
    return (float(width), float(height)) if width and height else None
