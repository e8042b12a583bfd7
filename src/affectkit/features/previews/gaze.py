"""Gaze and pupil over time, with their events and where the eyes were lost."""

from dataclasses import replace

import numpy as np

from affectkit.features.gaze.segment import DataLoss
from affectkit.features.previews.preview import GAP, LOST, Inset, Lane, Preview, broken
from affectkit.signals.gaze.detection import detect_events
from affectkit.signals.gaze.events import Kind
from affectkit.signals.gaze.options import EventOptions
from affectkit.signals.gaze.rates import at_one_rate
from affectkit.signals.gaze.recording import Gaze, gaze_position
from affectkit.signals.gaze.track import BLINK_RANGE_S, ends_pause, gaze_timeline
from affectkit.signals.runs import find_runs

TROUBLE = "The tracker lost the eyes for part of the time, blinks included"
EVENT_KINDS = (Kind.FIXATION, Kind.PURSUIT, Kind.SACCADE, Kind.BLINK)


def preview_gaze(
    gaze: Gaze, options: EventOptions, field: tuple[float, ...], spans_s: np.ndarray
) -> Preview:
    """`field` is the screen's left, top, right and bottom."""
    events = detect_events(gaze, options).events
    by_kind = {kind.name.lower(): events[events["kind"] == kind] for kind in EVENT_KINDS}
    shades = {
        name: np.c_[one["onset_s"], one["onset_s"] + one["duration_s"]]
        for name, one in by_kind.items()
    }
    lanes = [*_traces(gaze), Lane("events", shades=shades)]
    shares = {"": np.array([_seen(gaze.cut(start, end - start)) for start, end in spans_s])}
    fixations, (left, top, right, bottom) = by_kind["fixation"], field
    title = f"Fixations ({gaze.position_unit})"
    inset = Inset(title, fixations["x"], fixations["y"], (left, right), (bottom, top))
    shown = inset if len(fixations) else None
    return Preview(shares, lanes, lanes, shown, gaze.resumes_s, trouble=TROUBLE)


def _seen(cut: Gaze) -> float:
    """A file that holds only the device's events does not tell what was lost."""
    cut = at_one_rate(cut)
    timeline = gaze_timeline(cut.time_s, cut.resumes_s) if len(cut.time_s) > 1 else None
    return 1 - float(np.nan_to_num(DataLoss.of(cut, timeline, 0, cut.duration_s).share))


def _traces(gaze: Gaze) -> list[Lane]:
    time_s = gaze.time_s
    if len(time_s) < 2:
        return []
    steps_s, period_s = np.diff(time_s), 1 / gaze.rate_hz
    is_pause = (steps_s > BLINK_RANGE_S[1]) | ends_pause(time_s, gaze.resumes_s)
    # Some trackers write no rows while the eyes are lost.
    is_jump = is_pause | (steps_s > 3 * period_s)
    jumps_s = np.c_[time_s[:-1] + period_s, time_s[1:]]

    def lane(name: str, values: np.ndarray, unit: str) -> Lane:
        starts, stops = find_runs(np.isnan(values))
        lost_s = np.c_[time_s[starts], time_s[stops - 1] + period_s]
        lost_s = np.vstack([lost_s, jumps_s[is_jump & ~is_pause]])
        shades = {GAP: jumps_s[is_pause], LOST: lost_s[np.argsort(lost_s[:, 0])]}
        return Lane(name, *broken(time_s, values, np.flatnonzero(is_jump) + 1), unit, shades=shades)

    lanes = []
    if gaze.positions:
        position, unit = gaze_position(gaze), gaze.position_unit
        position[np.isnan(position)] = complex(np.nan, np.nan)
        lanes += [
            lane("gaze x (right)", position.real, unit),
            lane("gaze y (down)", position.imag, unit),
        ]
    for eye, sizes in gaze.pupils.items():
        pupil = lane("pupil" if eye == "both" else f"{eye} pupil", sizes, gaze.pupil_unit)
        lanes.append(replace(pupil, is_bad=bool(np.isnan(sizes).all())))
    return lanes
