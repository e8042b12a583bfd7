"""When each row of a face table was filmed. Frames can be absent, so a row's place says nothing."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from affectkit.errors import InputError
from affectkit.io.face.options import FaceOptions
from affectkit.signals.face.recording import PHOTOGRAPH_S

TIME_COLUMNS = ("timestamp", "time", "time_s", "onset")
_BELIEVABLE_HZ = (0.5, 500)
_USUAL_HZ = (30, 25, 24, 60, 50, 15, 20, 10, 30_000 / 1001, 24_000 / 1001, 60_000 / 1001)
_REMEDY = "Give the video's frame rate as rate_hz under [face] in study.toml."


class Timing(NamedTuple):
    times_s: np.ndarray
    frame_s: float
    clock_s: float | None = None
    notes: tuple[str, ...] = ()


def frame_times(rows: pd.DataFrame, options: FaceOptions, path: Path) -> Timing:
    """Times from the video's first frame: by `rate_hz` if given, else by the table's stamps."""
    if len(rows) == 1:
        return Timing(np.zeros(1), PHOTOGRAPH_S)
    frames = None
    if "frame" in rows:
        frames = _rising(rows["frame"], path)
        counts_from_one = "success" in rows and frames[0] >= 1  # OpenFace does; Py-Feat from 0
        frames = frames - counts_from_one
    stamps = next((rows[name] for name in TIME_COLUMNS if name in rows), None)
    has_stamps = stamps is not None and stamps.nunique() > 1  # all 0 for a folder of pictures
    if options.rate_hz and (frames is not None or not has_stamps):
        return _at_rate(np.arange(len(rows)) if frames is None else frames, options.rate_hz)
    if stamps is not None and has_stamps:
        return _stamped(_rising(stamps, path), frames)
    if frames is not None and "approx_time" in rows:
        rate_hz = _rate_from_whole_seconds(frames, rows["approx_time"], path)
        note = f"Py-Feat gives whole seconds only; they fit {rate_hz:.4g} frames a second."
        return _at_rate(frames, rate_hz)._replace(notes=(note,))
    raise InputError(f"{path}: the table does not say when its frames were filmed. {_REMEDY}")


def _rising(column: pd.Series, path: Path) -> np.ndarray:
    wrong = column.isna() | (column.diff() <= 0)
    if wrong.any():
        raise InputError(
            f"{path}, line {wrong.idxmax()}: '{column.name}' is empty or does not rise. Keep one "
            "video per table, with its rows in order."
        )
    return column.to_numpy()


def _at_rate(frames: np.ndarray, rate_hz: float) -> Timing:
    return Timing(frames / rate_hz, float(np.median(np.diff(frames))) / rate_hz)


def _stamped(stamps_s: np.ndarray, frames: np.ndarray | None) -> Timing:
    frame_s = float(np.median(np.diff(stamps_s)))
    notes = []
    if not _BELIEVABLE_HZ[0] <= 1 / frame_s <= _BELIEVABLE_HZ[1]:
        notes.append(
            f"The time stamps imply {1 / frame_s:.4g} frames a second, which is not believable, "
            f"so onsets and windows cannot be trusted. {_REMEDY}"
        )
    # The first frames may be among the absent ones; the frame numbers tell how many.
    start_s = stamps_s[0]
    if frames is not None:
        start_s -= frames[0] * np.ptp(stamps_s) / np.ptp(frames)
    counts_from_start = abs(start_s) < 1 and stamps_s[0] >= 0
    clock_s = None if counts_from_start else float(start_s)
    return Timing(stamps_s - (clock_s or 0.0), frame_s, clock_s, tuple(notes))


def _rate_from_whole_seconds(frames: np.ndarray, clock: pd.Series, path: Path) -> float:
    """Each 'mm:ss' bounds the rate from both sides; prefer a usual rate within the bounds."""
    parts = clock.str.extract(r"^(\d+):(\d\d)$").astype(float)
    seconds = (60 * parts[0] + parts[1]).to_numpy()
    later = seconds > 0
    if later.any():
        slowest = np.nanmax(frames / (seconds + 1))
        fastest = np.min(frames[later] / seconds[later])
        if slowest <= fastest:
            usual = (rate for rate in _USUAL_HZ if slowest < rate <= fastest)
            return float(next(usual, (slowest + fastest) / 2))
    raise InputError(f"{path}: 'approx_time' is too coarse to give the frame rate. {_REMEDY}")
