"""BIDS eye tracking: a headerless table for each eye, described by JSON sidecars."""

import json
import re
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from affectkit.errors import InputError
from affectkit.io.files import MEGABYTE, read_text
from affectkit.io.gaze import gazepoint, plain
from affectkit.io.gaze.columns import (
    PREFIX_OF_EYE,
    from_events,
    from_samples,
    load,
    match_columns,
    take_rows,
    time_to_seconds,
)
from affectkit.io.gaze.options import GazeOptions, Positive
from affectkit.io.gaze.raw import RawGaze
from affectkit.io.tables import Layout, SampleFile
from affectkit.io.timestamps import UNITS_PER_SECOND, named_time_unit, usual_step
from affectkit.signals.gaze.recording import Screen
from affectkit.signals.recording import Marker

NAME = re.compile(r"(?P<run>.+?)(_recording-(?P<label>[a-zA-Z0-9+]+))?_physio\.tsv(\.gz)?")
EYE_LABELS = ("eye1", "eye2", "eye3", "left", "right", "cyclopean", "gaze", "pupil")
SAMPLES = {"time": "timestamp onset time", "x": "xcoordinate", "y": "ycoordinate"}
SAMPLES |= {"pupil": "pupilsize"}
SAMPLES |= {f"{eye}_pupil": f"{eye}pupildiameter pupildiameter{eye}" for eye in ("left", "right")}
EVENTS = {"time": "onset", "duration": "duration", "event": "trialtype", "label": "message"}


class Display(BaseModel):
    """`StimulusPresentation` in the events' sidecar; lengths are in metres."""

    ScreenResolution: tuple[Positive, Positive] | Literal["n/a"] = "n/a"
    ScreenSize: tuple[Positive, Positive] | Literal["n/a"] = "n/a"
    ScreenDistance: Positive | tuple[float, float, float] | Literal["n/a"] = "n/a"
    ScreenOrigin: tuple[str, str] = ("top", "left")


class Sidecar(BaseModel):
    """The keys that matter here; each column may have an entry of its own besides."""

    model_config = ConfigDict(extra="allow")

    Columns: tuple[str, ...] = ()
    SamplingFrequency: Positive | None = None
    StartTime: float = 0.0
    RecordedEye: str = "cyclopean"
    SampleCoordinateSystem: str = "gaze-on-screen"
    OnsetSource: str = "timestamp"
    StimulusPresentation: Display = Display()

    def about(self, column: str, key: str) -> str:
        entry = (self.model_extra or {}).get(column)
        return str(entry.get(key, "")) if isinstance(entry, dict) else ""


def is_physio(path: Path) -> bool:
    return bool(NAME.fullmatch(path.name))


def companions(path: Path) -> list[Path]:
    """The other eyes' tables, the tables of events, and the sidecars of them all."""
    tables = _eye_tables(path)
    tables += [*filter(None, map(_physio_events, tables)), _task_events(path)]
    found = [file for table in tables for file in (table, *_sidecars(table))]
    return [file for file in dict.fromkeys(found) if file != path and file.is_file()]


def read(path: Path, options: GazeOptions) -> RawGaze:
    # A table with gaze comes first, and gives the time stamps.
    raw, *others = sorted(
        (_read_eye(table, options) for table in _eye_tables(path)),
        key=lambda part: not part.positions,
    )
    for other in others:
        raw.add(other)
    display = _describe(_task_events(path)).StimulusPresentation
    size_px, size_m, distance_m = (
        display.ScreenResolution,
        display.ScreenSize,
        display.ScreenDistance,
    )
    raw.screen = Screen(
        None if size_px == "n/a" else size_px,
        None if size_m == "n/a" else (_mm(size_m[0]), _mm(size_m[0]) * size_m[1] / size_m[0]),
        None if distance_m == "n/a" else _mm(float(np.linalg.norm(distance_m))),
    )
    if raw.position_unit in ("px", "fraction"):
        raw.centred = "center" in display.ScreenOrigin
        raw.y_up = "bottom" in display.ScreenOrigin
        if raw.centred and options.y_up is None:
            raw.y_up = True
            raw.notes.append("Gaze counts from the screen's centre; y was taken to grow upwards.")
    if len(raw.time_s) and _task_events(path).is_file():
        _add_task_events(raw, _task_events(path), _describe(path).StartTime)
    return raw


def _mm(length: float) -> float:
    """BIDS asks for metres, but its own example has a viewing distance of 60."""
    return length * (1000 if length < 15 else 10 if length < 250 else 1)


def _read_eye(path: Path, options: GazeOptions) -> RawGaze:
    sidecar = _describe(path)
    file = _open(path, sidecar)
    if gazepoint.has_fields(file.columns):
        roles, pupil_unit = gazepoint.find_roles(file.columns)
        roles |= match_columns(file.columns, {"time": "onset time"})
        columns, notes = load(file, {"time": "onset"} | roles, ["stimulus"])
        return gazepoint.to_draft(columns, pupil_unit, path, options, notes)
    prefix = PREFIX_OF_EYE.get(sidecar.RecordedEye.casefold(), "")
    roles = {
        prefix + role if role in ("x", "y", "pupil") else role: name
        for role, name in match_columns(file.columns, SAMPLES).items()
    }
    if not roles.keys() - {"time"}:
        raise InputError(f"{path}: its sidecar names no x_coordinate or pupil_size among Columns.")
    columns, notes = load(file, roles)
    per_second = 1.0
    if "time" in roles:
        stated = named_time_unit(sidecar.about(roles["time"], "Units"))
        per_second = time_to_seconds(columns, stated, path, options, notes)
    elif rate_hz := options.rate_hz or sidecar.SamplingFrequency:
        columns["time"], per_second = np.arange(len(columns["line"])) / rate_hz, 1.0
    else:
        raise InputError(f"{path}: it has no time stamps. Give SamplingFrequency in its sidecar.")
    raw = from_samples(columns, path, options, notes)
    labels = {role: sidecar.about(name, "Units") for role, name in roles.items()}
    plain.set_units(raw, columns, labels, options)
    about_pupil = sidecar.about("pupil_size", "Description").casefold()
    if "area" in about_pupil and "diameter" not in about_pupil:
        raw.pupil_unit = "mm2" if raw.pupil_unit in ("mm", "mm2") else "area"
    raw.head_mounted = sidecar.SampleCoordinateSystem in ("eye-in-head", "gaze-in-world")
    if (events := _physio_events(path)) and len(raw.time_s):
        _add_physio_events(raw, events, per_second, prefix.rstrip("_") or "both")
    return raw


def _add_physio_events(raw: RawGaze, path: Path, per_second: float, eye: str) -> None:
    sidecar = _describe(path)
    file = _open(path, sidecar)
    roles = {"time": "onset"} | match_columns(file.columns, EVENTS | {"closed": "blink"})
    columns, notes = load(file, roles, ["label"])
    if sidecar.OnsetSource == "n/a":  # onsets are row numbers
        columns["time"] = raw.time_s[0] + columns["time"] * usual_step(raw.time_s)
    else:
        columns["time"] = columns["time"] / per_second
    if "label" in columns:
        told = take_rows(
            columns, ~np.isin(columns["label"], ("", "n/a")) & ~np.isnan(columns["time"])
        )
        raw.markers += map(Marker, told["time"].tolist(), told["label"])
    if "event" in columns and "duration" in columns:
        columns = take_rows(columns, columns["event"] != "n/a")
        # BIDS asks for seconds, but its own example uses the unit of the time stamps.
        unit = named_time_unit(sidecar.about("duration", "Units"))
        too_long = plain.too_long_for_seconds(columns["duration"])
        divisor = UNITS_PER_SECOND[unit] if unit else per_second if too_long else 1
        columns["duration"] = columns["duration"] / divisor
        columns["event"] = np.where(columns.get("closed", 0) == 1, "blink", columns["event"])
        columns["eye"] = np.full(len(columns["time"]), eye)
        raw.events += from_events(columns, path, notes).events
    raw.notes += notes


def _add_task_events(raw: RawGaze, path: Path, start_time_s: float) -> None:
    """The run's own events, on a clock by which the first sample falls at `StartTime`."""
    file = SampleFile.open(path, ["onset"])
    roles = match_columns(file.columns, {"duration": "duration", "label": "trialtype value"})
    first_s = np.nanmin(raw.time_s, initial=np.inf)
    if abs(start_time_s / 1000 - first_s) < 0.01 < first_s:  # converters give the tracker's stamp
        start_time_s = 0
    if "label" in roles:
        columns, _ = load(file, roles | {"time": "onset"}, ["label"])
        columns = take_rows(columns, ~np.isnan(columns["time"]))
        times_s = columns["time"] - start_time_s + first_s
        durations_s = np.nan_to_num(columns.get("duration", np.zeros_like(times_s)))
        raw.markers += map(Marker, times_s.tolist(), columns["label"], durations_s.tolist())


def _open(path: Path, sidecar: Sidecar) -> SampleFile:
    if not sidecar.Columns:
        raise InputError(f"{path}: no JSON sidecar names its Columns. Put the sidecar beside it.")
    text = read_text(path)
    has_header = text.startswith(sidecar.Columns[0] + "\t")
    layout = Layout("\t", int(has_header), sidecar.Columns, len(sidecar.Columns))
    return SampleFile.from_text(text, path, layout)


def _describe(table: Path) -> Sidecar:
    keys: dict[str, Any] = {}
    for path in _sidecars(table):
        try:
            keys |= json.loads(read_text(path, 16 * MEGABYTE))
        except (ValueError, TypeError, RecursionError) as error:
            raise InputError(f"{path}: this is not a JSON object ({error}). Correct it.") from None
    try:
        return Sidecar.model_validate(keys)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(
            f"{table}: its sidecar has {problem['loc'][0]} = {problem['input']!r}: "
            f"{problem['msg']}. Correct the sidecar."
        ) from None


def _sidecars(table: Path) -> list[Path]:
    """The JSON files that apply to a table, by inheritance: the most general first."""
    *entities, suffix = table.name.split(".")[0].split("_")
    found = []
    for folder in table.absolute().parents[:4]:
        beside = (path for path in folder.glob(f"*{suffix}.json"))
        applying = [path for path in beside if set(path.stem.split("_")) <= {*entities, suffix}]
        found += sorted(applying, key=lambda path: -len(path.name))
        if not folder.name.startswith(("sub-", "ses-")) and folder != table.absolute().parent:
            break
    return found[::-1]


def _run(path: Path) -> str:
    return NAME.sub(r"\g<run>", path.name)


def _eye_tables(path: Path) -> list[Path]:
    names = (
        f"{_run(path)}_recording-{label}_physio.tsv{end}"
        for label in EYE_LABELS
        for end in (".gz", "")
    )
    tables = [table for table in map(path.with_name, names) if table.is_file()]
    return tables if path in tables else [path]


def _physio_events(table: Path) -> Path | None:
    events = table.with_name(table.name.replace("_physio.", "_physioevents."))
    return events if events.is_file() else None


def _task_events(path: Path) -> Path:
    return path.with_name(f"{_run(path)}_events.tsv")
