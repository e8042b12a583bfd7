"""A recording as a device wrote it, and the steps that make any of them a `Gaze`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from math import isfinite
from operator import and_
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from affectkit.errors import InputError
from affectkit.io.gaze.options import GazeOptions
from affectkit.io.timestamps import usual_step
from affectkit.signals.gaze.rates import SUSTAINED_STEPS
from affectkit.signals.gaze.recording import (
    EVENT_COLUMNS,
    NO_DEGREES,
    Gaze,
    PositionUnit,
    PupilUnit,
    Screen,
)
from affectkit.signals.gaze.track import ends_pause
from affectkit.signals.holds import frozen
from affectkit.signals.recording import Marker
from affectkit.signals.runs import cover, lasting, median

Events = Mapping[str, Any]
"""Some of `EVENT_COLUMNS`, each an array or one value for all."""

PLAUSIBLE_PUPIL_MM = (0.5, 15)
USUAL_CODES = (-99999, -32768, -32767, -9999, -999, 9999, 32767, 65535, 99999)
BLINK_NOTE = "What the device measured during its own blinks counts as lost."
FROZEN_NOTE = "Where the tracker only repeats its last value, the eye counts as lost."
# Between these lengths, a repeated value may be sound or frozen. A pupil rests longer than gaze.
GAZE_HOLD_S, PUPIL_HOLD_S = (0.1, 10), (0.5, 60)
SLOWEST_STEP_S = 0.26

LONGEST_GAP_S = 24 * 3600
GAP_STEPS = 5
# Samples from two cameras arrive slightly out of order; a larger jump back is a clock reset.
MOST_LAG_S = 0.1


@dataclass
class RawGaze:
    """What a reader found, in the file's own units and axes, timed on the device's clock.

    Times count from `clock_s`. `lines` says where each sample stands in the file.
    `blocks_s` are the times at which the file says that a block of recording starts.
    `keeps_lost_rows` says that the format has a row even for a lost sample.
    """

    path: Path
    time_s: np.ndarray = field(default_factory=lambda: np.empty(0))
    lines: np.ndarray | None = None
    clock_s: float = 0.0
    positions: dict[str, np.ndarray] = field(default_factory=dict)
    position_unit: str = "px"
    y_up: bool = False
    centred: bool = False
    pupils: dict[str, np.ndarray] = field(default_factory=dict)
    pupil_unit: str = "mm"
    events: list[Events] = field(default_factory=list)
    markers: list[Marker] = field(default_factory=list)
    screen: Screen = field(default_factory=Screen)
    head_mounted: bool = False
    wraps: bool = False
    blocks_s: list[float] = field(default_factory=list)
    keeps_lost_rows: bool = False
    notes: list[str] = field(default_factory=list)

    def sort(self) -> None:
        """Sort the samples by time, and drop those with a missing or repeated stamp."""
        rows, notes = _in_order(self.time_s, self.path, self.lines)
        self.keep(rows)
        self.notes += notes

    def keep(self, rows: np.ndarray | slice) -> None:
        self.time_s = self.time_s[rows]
        self.lines = None if self.lines is None else self.lines[rows]
        self.positions = {eye: values[rows] for eye, values in self.positions.items()}
        self.pupils = {eye: values[rows] for eye, values in self.pupils.items()}

    def add(self, other: "RawGaze") -> None:
        """Merge another part of the recording, interpolating its samples to these time stamps."""
        self.sort()
        other.sort()
        if not len(self.time_s):
            self.time_s, self.lines = other.time_s, other.lines
            self.positions, self.pupils = {}, {}
        elif len(other.time_s) and not np.array_equal(self.time_s, other.time_s):
            _blank_lost(other, ())  # or a code such as 0 would be mixed into its neighbours
            self.notes.append("Signals with their own time stamps were interpolated to one set.")
        if other.positions:
            self.position_unit, self.y_up = other.position_unit, other.y_up
        if other.pupils:
            self.pupil_unit = other.pupil_unit
        for ours, theirs in (self.positions, other.positions), (self.pupils, other.pupils):
            for eye, values in theirs.items():
                ours[eye] = _resample(values, other.time_s, self.time_s)
        self.events += other.events
        self.blocks_s += other.blocks_s
        self.keeps_lost_rows |= other.keeps_lost_rows
        self.markers = list(dict.fromkeys(self.markers + other.markers))
        self.notes += other.notes


def to_gaze(raw: RawGaze, options: GazeOptions) -> Gaze:
    """Apply the study's options, blank lost samples, and convert units, axes and times."""
    raw.sort()
    events = _joined(raw.events, raw.notes)
    if not (len(raw.time_s) and (raw.positions or raw.pupils)) and events is None:
        raise InputError(
            f"{raw.path}: the file holds no gaze, pupil sizes or eye events. Export it again "
            "with its samples."
        )
    for name in "position_unit", "y_up", "centred", "pupil_unit", "head_mounted":
        if (stated := getattr(options, name)) is not None:
            setattr(raw, name, stated)
    _blank_lost(raw, options.lost)
    _fill_slower_pupils(raw)
    _thin_to_slower_gaze(raw)
    if events is not None:
        _blank_blinks(raw, events)
    period_s = usual_step(raw.time_s)
    resumes_s = _resumes_s(raw, period_s)
    events = _blank_frozen(raw, events, period_s)
    screen = _screen(raw.screen, options)
    axes = _Axes(raw, screen)
    pupil_unit = _pupil_unit(raw)
    start_s = float(raw.time_s[0] if len(raw.time_s) else events["onset_s"][0])
    if events is not None:
        events["onset_s"] = events["onset_s"] - start_s
        events["pupil"] = _diameters(events["pupil"], raw.pupil_unit)
        _place_events(events, axes)
    has_places = raw.positions or (events is not None and np.isfinite(events["x"]).any())
    if has_places and axes.unit != "deg":
        raw.notes.append(NO_DEGREES)
    timed = (marker for marker in raw.markers if isfinite(marker.time_s))
    markers = sorted(timed, key=lambda marker: marker.time_s)
    return Gaze(
        time_s=raw.time_s - start_s,
        positions={eye: axes.place(xy).astype(np.float32) for eye, xy in raw.positions.items()},
        position_unit=axes.unit,
        pupils={
            eye: _diameters(sizes, raw.pupil_unit).astype(np.float32)
            for eye, sizes in raw.pupils.items()
        },
        pupil_unit=pupil_unit,
        events=None if events is None else pd.DataFrame(events),
        screen=screen,
        head_mounted=raw.head_mounted,
        wraps=options.wraps or raw.wraps,
        resumes_s=tuple((resumes_s - start_s).tolist()),
        markers=tuple(marker._replace(time_s=marker.time_s - start_s) for marker in markers),
        clock_s=raw.clock_s + start_s,
        notes=tuple(dict.fromkeys(raw.notes)),
    )


class _Axes:
    """Converts a file's coordinates to degrees, or to the best unit that the geometry allows."""

    def __init__(self, raw: RawGaze, screen: Screen) -> None:
        self.raw, self.screen = raw, screen
        is_angle = raw.position_unit in ("deg", "rad")
        self.source = cast(PositionUnit, "deg" if is_angle else raw.position_unit)
        choices: tuple[PositionUnit, ...] = ("deg", "px", "fraction")
        self.unit = next(
            to for to in choices if screen.convert([0, 0], self.source, to) is not None
        )
        self.size = {"deg": (0, 0), "fraction": (1, 1), "px": screen.size_px}[self.source]

    def place(self, points: np.ndarray) -> np.ndarray:
        raw = self.raw
        if raw.position_unit == "rad":
            points = np.degrees(points)
        if raw.y_up or raw.centred:
            if self.size is None:
                raise InputError(
                    f"{raw.path}: its pixels do not count from the top left, so the screen's "
                    "size is needed. Give screen_px under [gaze] in study.toml."
                )
            origin = np.multiply(self.size, (0.5, 0.5) if raw.centred else (0, 1))
            points = origin + points * (1, -1 if raw.y_up else 1)
        return cast(np.ndarray, self.screen.convert(points, self.source, self.unit))


def _screen(own: Screen, options: GazeOptions) -> Screen:
    stated: dict[str, Any] = {
        "size_px": options.screen_px,
        "size_mm": options.screen_mm,
        "distance_mm": options.distance_mm,
        "px_per_deg": options.px_per_deg and (options.px_per_deg,) * 2,
    }
    known = vars(own) | ({"size_mm": None} if options.px_per_deg else {})
    return Screen(**known | {name: value for name, value in stated.items() if value})


def _blank_lost(raw: RawGaze, codes: tuple[float, ...]) -> None:
    """Replace the codes for lost tracking, such as a pupil of 0 or gaze at 0, 0, with NaN."""
    blanked = False
    for eye, sizes in raw.pupils.items():
        coded = (sizes <= 0) | (sizes > 1e7) | _is_code(sizes, codes)
        raw.pupils[eye] = np.where(coded, np.nan, sizes)
        blanked |= bool(coded.any())
    for eye, points in raw.positions.items():
        x, y = points.T
        if (coded := x == y).any():
            is_origin = _is_code(x, (0, -1))
            if raw.position_unit in ("deg", "rad") or raw.centred:
                # Here 0, 0 is a likely place to look, so the pupil must be lost too.
                pupils = [raw.pupils[eye]] if eye in raw.pupils else list(raw.pupils.values())
                is_origin &= np.isnan(pupils).all(axis=0) if pupils else False
            coded &= is_origin | _is_code(x, USUAL_CODES)
        distances = np.abs(x) + np.abs(y)
        coded |= _is_code(x, codes) | _is_code(y, codes) | (distances > 1e7)
        points[coded | np.isnan(distances)] = np.nan
        blanked |= bool(coded.any())
    if blanked:
        raw.notes.append("Zeros and other codes for lost tracking were read as missing.")


def _is_code(values: np.ndarray, codes: tuple[float, ...]) -> np.ndarray:
    return np.isin(values, codes) if codes else np.zeros(len(values), bool)


def _are_apart(rows: np.ndarray, n_rows: int) -> bool:
    return SUSTAINED_STEPS < len(rows) < 0.7 * n_rows and (np.diff(rows) == 1).mean() <= 0.25


def _fill_slower_pupils(raw: RawGaze) -> None:
    """A pupil that is seldom given in two rows running is a slower signal, not a lost one."""
    for eye, sizes in raw.pupils.items():
        rows = np.flatnonzero(~np.isnan(sizes))
        if not _are_apart(rows, len(sizes)):
            continue
        steps_s = np.diff(raw.time_s[rows])
        period_s = np.quantile(steps_s, 0.3)
        if period_s <= SLOWEST_STEP_S:
            is_usual = steps_s < 1.75 * period_s
            between = cover(rows[:-1][is_usual], rows[1:][is_usual], len(sizes))
            filled = np.interp(raw.time_s, raw.time_s[rows], sizes[rows])
            raw.pupils[eye] = np.where(between, filled, sizes)
            raw.notes.append("The pupil has a lower rate than the rows, and was interpolated.")


def _thin_to_slower_gaze(raw: RawGaze) -> None:
    """Keep the rows of a gaze that is slower than they are, and as many where it is lost.

    Interpolated gaze would pass for that of a faster tracker, with saccades that are too slow.
    """
    if not raw.positions:
        return
    rows = np.flatnonzero(~reduce(and_, (np.isnan(xy[:, 0]) for xy in raw.positions.values())))
    if not _are_apart(rows, len(raw.time_s)):
        return
    steps = np.diff(rows)
    # Gaze that is mostly lost leaves lone samples too, but at no steady pace.
    is_usual = np.abs(steps - median(steps)) <= 1
    if is_usual.mean() < 0.8 or median(np.diff(raw.time_s[rows])) > SLOWEST_STEP_S:
        return
    stride = steps[is_usual].mean()
    slots = np.append(0, np.rint(steps / stride).clip(min=1).cumsum())
    before = np.arange(rows[0] - stride, -0.5, -stride)
    after = np.arange(rows[-1] + stride, len(raw.time_s) - 0.5, stride)
    kept = np.concatenate([before, np.interp(np.arange(slots[-1] + 1), slots, rows), after])
    # The first row stays, since the trials' onsets count from it.
    raw.keep(np.union1d(0, np.rint(kept).astype(int)))
    raw.notes.append("Gaze has a lower rate than the rows, so only the rows at its rate are used.")


def _blank_blinks(raw: RawGaze, events: Events) -> None:
    """Some devices go on reporting a pupil during the blinks that they mark themselves."""
    for eye, sizes in raw.pupils.items():
        own = (events["eye"] == eye) | (events["eye"] == "both") | (eye == "both")
        own &= events["kind"] == "blink"
        shut = during(raw.time_s, events["onset_s"][own], events["duration_s"][own])
        if not np.isnan(sizes[shut]).all():
            raw.pupils[eye] = np.where(shut, np.nan, sizes)
            raw.notes.append(BLINK_NOTE)


def _blank_frozen(raw: RawGaze, events: Any, period_s: float) -> Any:
    """Blank the values that a tracker only repeats; return the events less its fixations there."""
    gazes = {eye: frozen(xy, period_s, *GAZE_HOLD_S) for eye, xy in raw.positions.items()}
    is_lost = reduce(and_, gazes.values()) if gazes else np.zeros(len(raw.time_s), bool)
    pupils = {}
    for eye, sizes in raw.pupils.items():
        pupils[eye] = frozen(sizes[:, None], period_s, *PUPIL_HOLD_S)
        if (is_held := gazes.get(eye, is_lost)).any():
            pupils[eye] |= is_held & (sizes == np.roll(sizes, 1))
    for signals, masks in (raw.positions, gazes), (raw.pupils, pupils):
        for eye in (eye for eye, mask in masks.items() if mask.any()):
            signals[eye][masks[eye]] = np.nan
            raw.notes.append(FROZEN_NOTE)
    if events is None or not is_lost.any():
        return events
    middles_s = events["onset_s"] + events["duration_s"] / 2
    kept = (np.interp(middles_s, raw.time_s, is_lost) < 1) | (events["kind"] != "fixation")
    return {name: values[kept] for name, values in events.items()}


def during(time_s: np.ndarray, onsets_s: np.ndarray, durations_s: np.ndarray) -> np.ndarray:
    """Which of these rising times fall within an event."""
    limits_s = np.array([onsets_s, onsets_s + durations_s]) - 1e-6
    starts, stops = np.searchsorted(time_s, limits_s[:, durations_s >= 0])
    return cover(starts, stops, len(time_s))


def longest_step_s(time_s: np.ndarray) -> float:
    """A longer step between two samples is a gap."""
    return max(GAP_STEPS * usual_step(time_s), MOST_LAG_S)


def _resumes_s(raw: RawGaze, usual_s: float) -> np.ndarray:
    """The time of the first sample after each pause.

    Where lost samples have rows of their own, a jump between two good samples is no blink.
    """
    signals = [*(points[:, 0] for points in raw.positions.values()), *raw.pupils.values()]
    steps_s = raw.time_s[1:] - raw.time_s[:-1]
    is_late = steps_s > 1.75 * usual_s
    if not (signals and is_late.any()):
        return np.empty(0)
    is_pause = ends_pause(raw.time_s, sorted(raw.blocks_s)) & is_late
    seen = np.isfinite(signals).sum(axis=0) > 0
    if raw.keeps_lost_rows or not seen.all():
        is_jump = steps_s > longest_step_s(raw.time_s)
        is_jump &= ~lasting(is_jump, SUSTAINED_STEPS)
        is_pause |= is_jump & seen[:-1] & seen[1:]
    return raw.time_s[1:][is_pause]


def _pupil_unit(raw: RawGaze) -> PupilUnit:
    if not raw.pupils and raw.pupil_unit == "mm":
        return "mm"
    if raw.pupil_unit in ("area", "mm2"):
        raw.notes.append("Pupil areas were converted to diameters.")
    if raw.pupil_unit in ("area", "arbitrary"):
        return "arbitrary"
    if raw.pupil_unit == "px":
        return "px"
    for sizes in raw.pupils.values():
        seen = _diameters(sizes[~np.isnan(sizes)], raw.pupil_unit)
        if len(seen) and not PLAUSIBLE_PUPIL_MM[0] < median(seen) < PLAUSIBLE_PUPIL_MM[1]:
            raw.notes.append("Pupil sizes cannot be millimetres, so their unit is arbitrary.")
            return "arbitrary"
    return "mm"


def _diameters(sizes: np.ndarray, unit: str) -> np.ndarray:
    if unit in ("area", "mm2"):
        return 2 * np.sqrt(np.where(sizes > 0, sizes, np.nan) / np.pi)
    return sizes * 1000 if unit == "m" else sizes


def _joined(parts: list[Events], notes: list[str]) -> Any:
    """Every column of all the events, by onset; None without any."""
    if not parts:
        return None
    defaults = dict.fromkeys(EVENT_COLUMNS, np.nan) | {"eye": "both"}
    events = {
        name: np.concatenate(
            [np.broadcast_to(part.get(name, default), len(part["onset_s"])) for part in parts]
        )
        for name, default in defaults.items()
    }
    timed = np.flatnonzero(np.isfinite(events["onset_s"]) & (events["duration_s"] >= 0))
    if len(timed) < len(events["onset_s"]):
        notes.append("Events without an onset or a duration were left out.")
    order = timed[np.argsort(events["onset_s"][timed], kind="stable")]
    return {name: values[order] for name, values in events.items()} if len(order) else None


def _place_events(events: dict[str, np.ndarray], axes: _Axes) -> None:
    for x, y in ("x", "y"), ("end_x", "end_y"):
        events[x], events[y] = axes.place(np.column_stack([events[x], events[y]])).T
    if axes.unit == "deg":
        across = (events["end_x"] - events["x"] + 180) % 360 - 180
        travelled = np.hypot(across, events["end_y"] - events["y"])
        stated = events["amplitude_deg"]
        events["amplitude_deg"] = np.where(np.isnan(stated), travelled, stated)


def _in_order(
    time_s: np.ndarray, path: Path, lines: np.ndarray | None
) -> tuple[np.ndarray | slice, list[str]]:
    """Return the rows whose times rise strictly, and notes; refuse a clock that is broken."""

    def refusal(row: int, cause: str) -> InputError:
        place = f"sample {row + 1}" if lines is None else f"line {lines[row]}"
        return InputError(f"{path}, {place}: {cause}")

    notes = []
    rows: np.ndarray | slice = slice(None)
    steps_s = time_s[1:] - time_s[:-1]
    if not (steps_s > 0).all() or np.isnan(time_s[:1]).any():
        rows = np.flatnonzero(~np.isnan(time_s))
        if len(rows) < len(time_s):
            notes.append("Rows without a time stamp were left out.")
        lag_s = np.maximum.accumulate(time_s[rows]) - time_s[rows]
        if (late := lag_s > MOST_LAG_S).any():
            raise refusal(
                rows[late.argmax()],
                f"time jumps back by {lag_s[late.argmax()]:g} s. If the file joins several "
                "recordings or people, export each to a file of its own.",
            )
        if lag_s.any():
            notes.append("Samples that were slightly out of order were sorted by time.")
        firsts = np.unique(time_s[rows], return_index=True)[1]
        if len(firsts) < len(rows):
            notes.append("Of samples with the same time stamp, only the first was kept.")
        if len(firsts) < 0.4 * len(rows):
            raise refusal(
                rows[np.argmax(np.diff(time_s[rows]) == 0) + 1],
                "most time stamps repeat, as when a spreadsheet has rounded them. Use the "
                "tracker's own export.",
            )
        rows = rows[firsts]
        steps_s = np.diff(time_s[rows])
    longest_s = steps_s.max(initial=0)
    if longest_s > LONGEST_GAP_S:
        raise refusal(
            np.arange(len(time_s))[rows][steps_s.argmax() + 1],
            f"time jumps ahead by {longest_s:g} s. Correct the time stamp, or split the file.",
        )
    if longest_s > MOST_LAG_S and longest_s > longest_step_s(time_s[rows]):
        notes.append("The time stamps have gaps, which were kept as stretches without data.")
    return rows, notes


def _resample(values: np.ndarray, time_s: np.ndarray, new_time_s: np.ndarray) -> np.ndarray:
    """Interpolate samples to other times; NaN beside a lost sample, in a gap and outside."""
    if np.array_equal(time_s, new_time_s):
        return values
    if not len(time_s):
        return np.full((len(new_time_s), *values.shape[1:]), np.nan)
    gaps = np.flatnonzero(np.diff(time_s) > GAP_STEPS * usual_step(time_s)) + 1
    time_s = np.insert(time_s, gaps, (time_s[gaps - 1] + time_s[gaps]) / 2)
    values = np.insert(values, gaps, np.nan, axis=0)
    return np.apply_along_axis(
        lambda signal: np.interp(new_time_s, time_s, signal, np.nan, np.nan), 0, values
    )
