"""From a recording to its events, by the chosen detector."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from affectkit.errors import InputError
from affectkit.signals.gaze.adaptive import label_adaptive
from affectkit.signals.gaze.events import Kind, label_gaps, make_events, measure_events
from affectkit.signals.gaze.options import EventOptions
from affectkit.signals.gaze.rates import at_one_rate
from affectkit.signals.gaze.recording import (
    NO_DEGREES,
    SIDES,
    Gaze,
    combine_eyes,
    distinct_eyes,
    gaze_position,
    wrapped,
)
from affectkit.signals.gaze.track import Track, find_gaps, gaze_timeline, velocity
from affectkit.signals.runs import find_runs, lasting

IVT_REACH_S = 0.006
# Without geometry: the usual width of a screen and of a scene camera's picture.
SCREEN_DEG, SCENE_DEG, USUAL_WIDTH_PX = 40.0, 100.0, 1600
WIDEST_USUAL_PX = 2000

HEAD_MOVES = (
    "The tracker is worn on the head, where holding a target looks like pursuit whenever the head "
    "turns. Slow movements therefore count as fixation."
)
NO_SAMPLES = "There are no gaze positions to detect events in, so the device's own are used."
BETTER_EYE = "Of the device's events, those of the eye with more fixation are used."
PUPIL_ONLY = "There is only a pupil signal, so the only events are blinks."
NO_BLINKS = "The tracker drops so many samples that blinks cannot be told apart, and are missing."


class Detected(NamedTuple):
    """Events (see `events.EVENT`), the kinds that could have been found, and notes."""

    events: np.ndarray
    kinds: frozenset[Kind]
    notes: tuple[str, ...] = ()


def detect_events(gaze: Gaze, options: EventOptions | None = None) -> Detected:
    """Find the events of both eyes together."""
    options = options or EventOptions()
    if options.detector == "device":
        return _device_events(gaze)
    gaze = at_one_rate(gaze)
    if gaze.positions:
        return _from_positions(gaze, options)
    if gaze.events is not None:
        found = _device_events(gaze)
        return found._replace(notes=(NO_SAMPLES, *found.notes))
    return _from_pupils(gaze, options)


def find_events(
    track: Track, options: EventOptions, degree: float = 1.0, pursuit: bool = True
) -> np.ndarray:
    """Detect and measure the events of a track, in whose unit one degree is `degree`."""
    scaled = track if degree == 1 else replace(track, position=track.position / degree)
    shortest = {"min_fixation_s": options.min_fixation_s} if options.min_fixation_s else {}
    if options.detector == "ivt":
        labels = label_ivt(scaled, options.max_speed_deg_s, **shortest)
    elif options.detector == "idt":
        from affectkit.signals.gaze.idt import label_idt

        labels = label_idt(scaled, options.max_dispersion_deg, **shortest)
    else:
        labels = label_adaptive(scaled, pursuit=pursuit, **shortest)
    return measure_events(labels, track)


def label_ivt(
    track: Track, max_speed_deg_s: float = 30.0, min_fixation_s: float = 0.06
) -> np.ndarray:
    """I-VT: a sample is in a saccade if it is faster than the threshold, else in a fixation."""
    timeline = track.timeline
    reach = max(timeline.samples(IVT_REACH_S), 1)
    fast = np.abs(velocity(track.position, timeline.rate_hz, reach)) > max_speed_deg_s
    labels = np.where(fast, np.int8(Kind.SACCADE), np.int8(Kind.NONE))
    unusable, gap_labels = label_gaps(track, fast)
    labels[unusable] = gap_labels
    labels[lasting(~(fast | unusable), timeline.samples(min_fixation_s))] = Kind.FIXATION
    return labels


def device_kinds(gaze: Gaze) -> frozenset[Kind]:
    """The kinds of event that the device reports. All of them report fixations."""
    names = {"fixation", *_device_table(gaze)["kind"].unique()}
    return frozenset(Kind[name.upper()] for name in names)


def _device_table(gaze: Gaze) -> pd.DataFrame:
    if gaze.events is None:
        raise InputError("The file holds no events of the device's own. Use another detector.")
    return gaze.events


def _from_positions(gaze: Gaze, options: EventOptions) -> Detected:
    kinds = {Kind.FIXATION, Kind.SACCADE, Kind.BLINK}
    notes = [] if gaze.position_unit == "deg" else [NO_DEGREES]
    if options.detector == "adaptive":
        if gaze.head_mounted and not gaze.wraps:
            notes.append(HEAD_MOVES)
        else:
            kinds.add(Kind.PURSUIT)
    events = make_events(np.empty(0))
    if len(gaze.time_s) > 1:
        position = gaze_position(gaze)
        track = Track.of(
            gaze.time_s, position.real, position.imag, options.blink_margin_s, gaze.resumes_s
        )
        events = find_events(track, options, _degree(gaze), Kind.PURSUIT in kinds)
        if not track.gaps.tells_blinks:
            kinds.remove(Kind.BLINK)
            notes.append(NO_BLINKS)
    if gaze.wraps:
        events["x"], events["end_x"] = wrapped(events["x"]), wrapped(events["end_x"])
    return Detected(events, frozenset(kinds), tuple(notes))


def _from_pupils(gaze: Gaze, options: EventOptions) -> Detected:
    if not gaze.pupils or len(gaze.time_s) < 2:
        return Detected(make_events(np.empty(0)), frozenset())
    timeline = gaze_timeline(gaze.time_s, gaze.resumes_s)
    missing = np.isnan(timeline.place(combine_eyes(distinct_eyes(gaze.pupils))))
    gaps = find_gaps(missing, timeline, options.pupil_margin_s)
    if not gaps.tells_blinks:
        return Detected(make_events(np.empty(0)), frozenset(), (NO_BLINKS,))
    starts, stops = find_runs(gaps.blinks)
    onsets_s = timeline.time_s[starts]
    blinks = make_events(
        np.full(len(starts), Kind.BLINK),
        onset_s=onsets_s,
        duration_s=timeline.ends_s(stops) - onsets_s,
    )
    return Detected(blinks, frozenset({Kind.BLINK}), (PUPIL_ONLY,))


def _device_events(gaze: Gaze) -> Detected:
    """Where a device reports each eye, keep the one with more fixation, so none counts twice."""
    table = _device_table(gaze)
    eyes, names = table["eye"].to_numpy(str), table["kind"].to_numpy(str)
    kinds = np.array([Kind[name.upper()] for name in names], np.int8)
    column = {name: table[name].to_numpy(float) for name in table.columns.drop(["kind", "eye"])}
    fixating_s = np.where(kinds == Kind.FIXATION, column["duration_s"], 1e-6)
    better = max(SIDES, key=lambda side: fixating_s[eyes == side].sum())
    shift = column["end_x"] - column["x"]
    travel = np.hypot(wrapped(shift) if gaze.wraps else shift, column["end_y"] - column["y"])
    if gaze.position_unit == "deg":
        column["amplitude"] = np.where(
            np.isnan(column["amplitude_deg"]), travel, column["amplitude_deg"]
        )
        column["peak_speed"] = column["peak_speed_deg_s"]
    else:
        column["amplitude"] = travel
    events = make_events(kinds, **column)[(eyes == better) | (eyes == "both")]
    notes = [BETTER_EYE] if {*SIDES} <= {*eyes} else []
    is_lid = _saccades_around_blinks(events)
    if is_lid.any():
        notes.append("The device's saccades that enclose a blink are the lid's, and are left out.")
    return Detected(events[~is_lid], device_kinds(gaze), tuple(notes))


def _saccades_around_blinks(events: np.ndarray) -> np.ndarray:
    onsets_s, ends_s = events["onset_s"], events["onset_s"] + events["duration_s"]
    blinks_s = np.sort(((onsets_s + ends_s) / 2)[events["kind"] == Kind.BLINK])
    holds_one = np.searchsorted(blinks_s, ends_s) > np.searchsorted(blinks_s, onsets_s)
    return holds_one & (events["kind"] == Kind.SACCADE)


def _degree(gaze: Gaze) -> float:
    """One degree in the unit of the gaze; without geometry, as on a usual screen."""
    if gaze.position_unit == "deg":
        return 1.0
    width = _width_px(gaze) if gaze.position_unit == "px" else 1
    return width / (SCENE_DEG if gaze.head_mounted else SCREEN_DEG)


def _width_px(gaze: Gaze) -> float:
    """Gaze that often lies beyond a usual screen shows a finer one, around whose middle it lies."""
    if gaze.screen.size_px:
        return gaze.screen.size_px[0]
    x_px = np.concatenate([points[:, 0] for points in gaze.positions.values()])
    if (x_px > WIDEST_USUAL_PX).sum() <= 0.1 * np.isfinite(x_px).sum():
        return USUAL_WIDTH_PX
    return max(2 * float(np.nanmedian(x_px)), WIDEST_USUAL_PX)


def event_table(gaze: Gaze, events: np.ndarray) -> pd.DataFrame:
    """A readable table: `kind` as a word, `onset` and `duration` in seconds, units in names."""
    unit = gaze.position_unit
    names = {"onset_s": "onset", "duration_s": "duration"}
    names |= {
        "peak_speed": f"peak_speed_{unit}_s",
        "peak_acceleration": f"peak_acceleration_{unit}_s2",
    }
    table = pd.DataFrame(events).round(4)
    # Rounding down keeps an event's first sample inside it, and the next event's first outside.
    limits_s = np.array([events["onset_s"], events["onset_s"] + events["duration_s"]])
    onsets_us, ends_us = np.floor(limits_s * 1e6 + 1e-3)
    table["onset_s"], table["duration_s"] = onsets_us / 1e6, (ends_us - onsets_us) / 1e6
    table["kind"] = np.array([kind.name.lower() for kind in Kind])[events["kind"]]
    return table.rename(
        columns={name: names.get(name, f"{name}_{unit}") for name in table.columns[1:]}
    )
