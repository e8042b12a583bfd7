"""The gaze stream of an XDF file, with the file's marker streams."""

import re
from pathlib import Path

import numpy as np

from affectkit.errors import InputError, suggest
from affectkit.io.gaze import gazepoint, plain, pupil_labs
from affectkit.io.gaze.columns import Columns, Roles, from_samples, match_columns
from affectkit.io.gaze.options import GazeOptions
from affectkit.io.gaze.raw import RawGaze
from affectkit.io.xdf import Stream, pick_stream, read_streams, stream_markers
from affectkit.modalities import GAZE_STREAMS

ROLE_OF_CHANNEL_KIND = {"screenx": "x", "screeny": "y", "diameter": "pupil"}
CORE_PUPILS = {
    "mm": {"right_pupil": "diameter03d", "left_pupil": "diameter13d"},
    "px": {"right_pupil": "diameter02d", "left_pupil": "diameter12d"},
}


def read(path: Path, options: GazeOptions) -> RawGaze:
    streams = read_streams(path)
    try:
        stream = pick_stream(streams, GAZE_STREAMS, options.stream)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    raw = from_stream(stream, path, options)
    raw.markers += stream_markers(streams)
    return raw


def from_stream(stream: Stream, path: Path, options: GazeOptions) -> RawGaze:
    is_configured = plain.is_configured(options)
    if gazepoint.has_fields(stream.labels) and not is_configured:
        roles, pupil_unit = gazepoint.find_roles(stream.labels)
        return gazepoint.to_draft(_load(stream, roles, path), pupil_unit, path, options, [])
    if "norm_pos_x" in stream.labels and not is_configured:
        return _pupil_core(stream, path, options)
    return _any_stream(stream, path, options)


def _load(stream: Stream, roles: Roles, path: Path) -> Columns:
    columns = {}
    for role, label in roles.items():
        if label not in stream.labels:
            raise InputError(
                f"{path}: there is no channel '{label}'. {suggest(label, stream.labels)}"
            )
        values = stream.values[:, stream.labels.index(label)].astype(float)
        if role.endswith(("marker", "event", "stimulus")):
            values = np.char.mod("%.12g", values).astype(object)
        columns[role] = values
    return columns | {"time": stream.times_s}  # the recorder's clock, which the markers share


def _pupil_core(stream: Stream, path: Path, options: GazeOptions) -> RawGaze:
    columns = _load(stream, match_columns(stream.labels, pupil_labs.CORE), path)
    pupils = {
        unit: _load(stream, match_columns(stream.labels, patterns), path)
        for unit, patterns in CORE_PUPILS.items()
    }
    has_mm = any((sizes > 0).any() for role, sizes in pupils["mm"].items() if role != "time")
    pupil_unit = "mm" if has_mm else "px"
    columns |= pupils[pupil_unit]
    position_unit = pupil_labs.core_positions(columns)
    raw = from_samples(columns, path, options, [])
    raw.position_unit, raw.pupil_unit, raw.head_mounted = position_unit, pupil_unit, True
    return raw


def _any_stream(stream: Stream, path: Path, options: GazeOptions) -> RawGaze:
    """Find roles by the channels' stated types, and else as in a table."""
    roles: Roles = {}
    for label, kind in zip(stream.labels, stream.channel_kinds, strict=True):
        if role := ROLE_OF_CHANNEL_KIND.get(kind.lower()):
            eye = re.search("left|right", label.lower())
            roles.setdefault(f"{eye[0]}_{role}" if eye else role, label)
    notes: list[str] = []
    if plain.is_configured(options) or not roles:
        roles = plain.find_roles(stream.labels, path, options, notes)
    unit_of = dict(zip(stream.labels, stream.units, strict=True))
    columns = _load(stream, roles, path)
    labels = {role: f"{label} {unit_of[label]}" for role, label in roles.items()}
    raw = plain.from_labelled_samples(columns, labels, path, options, notes)
    raw.head_mounted |= bool(re.search("(?i)neon|invisible|pupil_labs", stream.name))
    return raw
