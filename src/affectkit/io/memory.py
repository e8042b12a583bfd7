"""Gaze and body signals that are in memory, read as the same table in a file would be."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from affectkit.errors import InputError
from affectkit.io.body.options import BodyOptions
from affectkit.io.gaze.options import GazeOptions
from affectkit.io.tables import SampleFile, find_layout
from affectkit.signals.recording import Marker

if TYPE_CHECKING:
    from affectkit.signals.body.recording import Body
    from affectkit.signals.gaze.recording import Gaze

NAME = Path("the samples")
# What MNE's channel types are called in a table, and the factor from MNE's unit to the named one.
BODY_TYPES = {
    "ecg": ("ECG", 1e3),
    "gsr": ("EDA uS", 1e6),
    "resp": ("respiration", 1.0),
    "temperature": ("temperature", 1.0),
}


def is_raw(value: Any) -> bool:
    return hasattr(value, "n_times") and hasattr(value, "annotations")


def is_epochs(value: Any) -> bool:
    return hasattr(value, "event_id") and hasattr(value, "tmin")


def gaze_in_memory(samples: Any, options: GazeOptions) -> "Gaze":
    """Read a DataFrame, a mapping of columns, or the eye-tracking channels of an MNE `Raw`."""
    from affectkit.io.gaze.formats import read_samples
    from affectkit.io.gaze.raw import to_gaze

    text = _as_text(_gaze_channels(samples) if is_raw(samples) else samples, "x_deg and y_deg")
    file = SampleFile.from_text(text, NAME, find_layout(text, NAME))
    return _with_annotations(to_gaze(read_samples(file, options), options), samples)


def body_in_memory(samples: Any, options: BodyOptions) -> "Body":
    """Read a DataFrame, a mapping of columns, or the body channels of an MNE `Raw`."""
    from affectkit.io.body.text import body_of_text

    text = _as_text(_body_channels(samples) if is_raw(samples) else samples, "eda or ecg")
    return _with_annotations(body_of_text(text, NAME, options), samples)


def _as_text(samples: Any, usual: str) -> str:
    if not isinstance(samples, pd.DataFrame | pd.Series | Mapping):
        raise InputError(
            f"A {type(samples).__name__} does not say what its values are. Give a DataFrame with "
            f"named columns, such as time and {usual}."
        )
    try:
        table = pd.DataFrame(samples)
    except ValueError as error:
        raise InputError(f"The samples make no table: {error}.") from error
    is_timed = isinstance(table.index, pd.DatetimeIndex | pd.TimedeltaIndex)
    if (name := table.index.name or "time" * is_timed) and name not in table:
        table = table.reset_index(names=name)
    spans = table.select_dtypes("timedelta")
    table = table.assign(**{str(one): spans[one].dt.total_seconds() for one in spans})
    # An empty line would not count as a lost sample.
    return table.to_csv(index=False, lineterminator="\n", na_rep="NaN" * (table.shape[1] == 1))


def _gaze_channels(raw: Any) -> dict[str, np.ndarray]:
    """MNE keeps a channel's eye and axis in its location, and has units for some only."""
    from mne.io.constants import FIFF

    units = {FIFF.FIFF_UNIT_PX: "_px", FIFF.FIFF_UNIT_RAD: "_rad", FIFF.FIFF_UNIT_M: "_mm"}
    columns = {"time": raw.times}
    for at, (channel, kind) in enumerate(
        zip(raw.info["chs"], raw.get_channel_types(), strict=True)
    ):
        if kind in ("eyegaze", "pupil"):
            eye = {-1: "left_", 1: "right_"}.get(channel["loc"][3], "")
            what = "pupil" if kind == "pupil" else {-1: "x", 1: "y"}.get(channel["loc"][4])
            unit = units.get(channel["unit"], "")
            name = f"{eye}{what}{unit}" if what else channel["ch_name"]
            columns[name] = _good_samples(raw, at) * (1e3 if unit == "_mm" else 1)
    return columns


def _body_channels(raw: Any) -> dict[str, np.ndarray]:
    """Channels of MNE's body types, and untyped ones, which count by their names."""
    columns = {"time": raw.times}
    for at, (label, kind) in enumerate(zip(raw.ch_names, raw.get_channel_types(), strict=True)):
        if kind in (*BODY_TYPES, "misc", "bio") and label not in raw.info["bads"]:
            name, factor = BODY_TYPES.get(kind, (label, 1.0))
            columns.setdefault(name, _good_samples(raw, at) * factor)
    return columns


def _good_samples(raw: Any, channel: int) -> np.ndarray:
    """NaN where the user has marked the channel, or a stretch of it, as bad."""
    name, values = raw.ch_names[channel], raw.get_data([channel])[0]
    for one in raw.annotations:
        if _is_bad(one["description"]) and name in (one.get("ch_names") or [name]):
            start_s = one["onset"] - raw.first_time
            values[(raw.times >= start_s) & (raw.times < start_s + one["duration"])] = np.nan
    return values * (np.nan if name in raw.info["bads"] else 1)


def _is_bad(label: str) -> bool:
    return label.casefold().startswith("bad")


def _with_annotations(recording: Any, samples: Any) -> Any:
    if not is_raw(samples):
        return recording
    markers = [
        Marker(float(one["onset"] - samples.first_time), one["description"], float(one["duration"]))
        for one in samples.annotations
        if not _is_bad(one["description"])
    ]
    return replace(recording, markers=tuple(markers))
