"""When the frames of a face table were filmed."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from affectkit.errors import InputError
from affectkit.io.face.options import RATE_REMEDY, FaceOptions
from affectkit.io.timestamps import UNITS_PER_SECOND, Sampling, read_stamps
from affectkit.signals.face.recording import PHOTOGRAPH_S
from affectkit.signals.recording import is_wall_clock

_SAMPLING = Sampling(slowest_hz=0.5, fastest_hz=250)
_FASTEST_BELIEVABLE_HZ = 500
_LONGEST_PLAIN_STEP_S = 2
_DAY_S = 24 * 3600
_USUAL_HZ = (30, 25, 24, 60, 50, 15, 20, 10, 30_000 / 1001, 24_000 / 1001, 60_000 / 1001)
_UNTIMED_NOTE = (
    "The time stamps imply a frame rate that is not believable, so only the whole recording can "
    f"be used. {RATE_REMEDY}"
)


class FrameTimes(NamedTuple):
    times_s: np.ndarray
    frame_s: float
    clock_s: float | None = None
    notes: tuple[str, ...] = ()

    @property
    def is_believable(self) -> bool:
        return _UNTIMED_NOTE not in self.notes


def frame_times(
    rows: pd.DataFrame, unit: str | None, options: FaceOptions, path: Path
) -> FrameTimes:
    """Times from the video's first frame: by `rate_hz` if given, else by the column `time`.

    `unit` is that of `time`, where the table states one.
    """
    if len(rows) == 1:
        return FrameTimes(np.zeros(1), PHOTOGRAPH_S)
    frames = None
    if "frame" in rows:
        frames = _rising(rows["frame"], path)
        counts_from_one = "success" in rows and frames[0] >= 1  # OpenFace does; Py-Feat from 0
        frames = frames - counts_from_one
    if options.rate_hz and frames is not None:
        return _at_rate(frames, options.rate_hz)
    if "time" in rows and rows["time"].nunique() > 1:  # all 0 for a folder of pictures
        timing = _from_stamps(rows["time"], frames, options.time_unit or unit, path)
        if timing.is_believable or not options.rate_hz:
            return timing
    if options.rate_hz:
        return _at_rate(np.arange(len(rows)), options.rate_hz)
    if frames is not None and "approx_time" in rows:
        note = "Py-Feat gives whole seconds only; frames were timed by the rate that fits them."
        rate_hz = _rate_from_whole_seconds(frames, rows["approx_time"], path)
        return _at_rate(frames, rate_hz)._replace(notes=(note,))
    raise InputError(f"{path}: the table does not say when its frames were filmed. {RATE_REMEDY}")


def _rising(column: pd.Series, path: Path) -> np.ndarray:
    wrong = column.isna() | (column.diff() <= 0)
    if wrong.any():
        raise InputError(
            f"{path}, line {wrong.idxmax()}: '{column.name}' is empty or does not rise. Keep one "
            "video per table, with its rows in order."
        )
    return column.to_numpy()


def _at_rate(frames: np.ndarray, rate_hz: float) -> FrameTimes:
    return FrameTimes(frames / rate_hz, float(np.median(np.diff(frames))) / rate_hz)


def _from_stamps(
    cells: pd.Series, frames: np.ndarray | None, unit: str | None, path: Path
) -> FrameTimes:
    stamps_s = read_stamps(cells, unit or "s", _SAMPLING, path).time_s
    notes: tuple[str, ...] = ()
    stamps_s = _rising(pd.Series(stamps_s, cells.index, name=cells.name), path)
    if unit is None:
        step = float(np.median(np.diff(stamps_s) / (1 if frames is None else np.diff(frames))))
        place = f"{path}, line {cells.index[1]}"
        unit = _evident_unit(stamps_s, step, frames is not None, place)
        stamps_s = stamps_s / UNITS_PER_SECOND[unit]
        notes = () if unit == "s" else (f"The time stamps state no unit, and were read as {unit}.",)
    frame_s = float(np.median(np.diff(stamps_s)))
    if 1 / frame_s > _FASTEST_BELIEVABLE_HZ:
        notes = (*notes, _UNTIMED_NOTE)
    # The first frames may be among the absent ones; the frame numbers tell how many.
    start_s = stamps_s[0]
    if frames is not None:
        start_s -= frames[0] * np.ptp(stamps_s) / np.ptp(frames)
        # A count that began before the clock did is not the video's own.
        start_s = max(start_s, 0) if stamps_s[0] >= 0 else start_s
    counts_from_start = abs(start_s) < 1 and stamps_s[0] >= 0
    clock_s = None if counts_from_start else float(start_s)
    return FrameTimes(stamps_s - (clock_s or 0.0), frame_s, clock_s, notes)


def _evident_unit(stamps: np.ndarray, step: float, counts_frames: bool, place: str) -> str:
    """Rows 33 or 40 apart are a video's frames in ms. Rows 5 apart may be 5 s or 5 ms apart.

    Rows 20, 30 or 60 apart may be summaries of so many seconds, unless they would last over a
    day. Unix times show their unit by their size.
    """
    if step <= _LONGEST_PLAIN_STEP_S:
        return "s"
    for unit in "ms", "us", "ns":
        if (step_ms := 1000 * step / UNITS_PER_SECOND[unit]) <= 1000 * _LONGEST_PLAIN_STEP_S:
            stamps_s = stamps / UNITS_PER_SECOND[unit]
            is_round = round(step_ms, 1) in (20, 30, 60) and not counts_frames
            may_be_summaries = is_round and 1000 * np.ptp(stamps_s) < _DAY_S
            if is_wall_clock(stamps_s[0]) or (step_ms > 15 and not may_be_summaries):
                return unit
            break
    raise InputError(
        f"{place}: the time stamps state no unit, and their step of {step:g} fits more than one. "
        "Give time_unit (s, ms, us or ns) under [face] in study.toml."
    )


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
    raise InputError(f"{path}: 'approx_time' is too coarse to give the frame rate. {RATE_REMEDY}")
