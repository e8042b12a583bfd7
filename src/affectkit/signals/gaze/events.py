"""Eye-movement events and their measures, as a NumPy record array with a row per event."""

from enum import IntEnum

import numpy as np

from affectkit.signals.gaze.track import Track, velocity
from affectkit.signals.runs import grow, lasting, reduce_runs, run_indices, widen


class Kind(IntEnum):
    """What a sample belongs to. `NONE` is lost tracking, or a post-saccadic oscillation."""

    NONE = 0
    FIXATION = 1
    SACCADE = 2
    PURSUIT = 3
    BLINK = 4


# Lengths are in the unit of the gaze. A fixation has its centre in x and y; a movement, its start.
MEASURES = (
    *("onset_s", "duration_s", "x", "y", "end_x", "end_y"),
    *("amplitude", "peak_speed", "peak_acceleration", "dispersion_x", "dispersion_y"),
)
EVENT = np.dtype([("kind", np.int8), *((name, float) for name in MEASURES)])

PEAK_REACH_S = 0.004
LID_MOVE_S = 0.2
LID_PAUSE_S = 0.02
LONGEST_DROPOUT_S = 0.075


def make_events(kinds: np.ndarray, **measures: np.ndarray) -> np.ndarray:
    """Build the record array; a measure that is not given is NaN."""
    events = np.empty(len(kinds), EVENT)
    events["kind"] = kinds
    for name in MEASURES:
        events[name] = measures.get(name, np.nan)
    return events


def label_gaps(track: Track, moving: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which samples are blinks or lost, and the `Kind` of each of those.

    Movement next to a gap comes from the eyelid, so it counts as part of the gap. A brief gap in
    gaze that stays still is a dropout of the tracker, and a fixation goes on through it.
    """
    lost, timeline = track.gaps.lost, track.timeline
    moving = moving & widen(lost, timeline.samples(LID_MOVE_S))
    if track.blink_margin_s is None:
        calm = ~(lost | moving)
        moving |= calm & ~lasting(calm, max(timeline.samples(LID_PAUSE_S), 3))
        is_long = lasting(lost, timeline.samples(LONGEST_DROPOUT_S))
        lost = is_long | grow(lost & widen(moving, 1), lost)
    unusable = grow(lost, moving)
    is_blink = grow(track.gaps.blinks & lost, unusable & ~lost)[unusable]
    return unusable, np.where(is_blink & track.gaps.tells_blinks, Kind.BLINK, Kind.NONE)


def measure_events(labels: np.ndarray, track: Track) -> np.ndarray:
    """Turn a `Kind` per slot of the track's timeline into events, in order of onset."""
    timeline, position = track.timeline, track.position
    edges = np.concatenate([[0], np.flatnonzero(labels[1:] != labels[:-1]) + 1, [len(labels)]])
    is_event = labels[edges[:-1]] != Kind.NONE
    starts, stops = edges[:-1][is_event], edges[1:][is_event]
    kinds = labels[starts]
    rests, moves = kinds == Kind.FIXATION, (kinds == Kind.SACCADE) | (kinds == Kind.PURSUIT)

    def over_events(how: np.ufunc, values: np.ndarray) -> np.ndarray:
        return reduce_runs(how, values, starts, stops)

    def extent(values: np.ndarray) -> np.ndarray:
        return over_events(np.maximum, values) - over_events(np.minimum, values)

    nowhere = complex(np.nan, np.nan)
    centres = np.where(rests, over_events(np.add, position) / (stops - starts), nowhere)
    # A saccade starts from the sample before it: at a low rate its first may be at the target.
    departures = np.maximum(starts - (kinds == Kind.SACCADE), 0)
    origins = np.where(moves, position[departures], centres)
    targets = np.where(moves, position[stops - 1], nowhere)
    peaks = np.full((2, len(kinds)), np.nan)
    if moves.any():
        peaks[:, moves] = _peaks(track, starts[moves], stops[moves])
    return make_events(
        kinds,
        onset_s=timeline.time_s[starts],
        duration_s=timeline.ends_s(stops) - timeline.time_s[starts],
        x=origins.real,
        y=origins.imag,
        end_x=targets.real,
        end_y=targets.imag,
        amplitude=np.abs(targets - origins),
        peak_speed=peaks[0],
        peak_acceleration=peaks[1],
        dispersion_x=np.where(rests, extent(position.real), np.nan),
        dispersion_y=np.where(rests, extent(position.imag), np.nan),
    )


def _peaks(track: Track, starts: np.ndarray, stops: np.ndarray) -> list[np.ndarray]:
    """Each movement's peak speed and acceleration, from its own samples and those around it."""
    rate_hz, reach = track.timeline.rate_hz, max(track.timeline.samples(PEAK_REACH_S), 1)
    samples = run_indices(starts - reach - 1, stops + reach)
    speed = np.abs(velocity(track.position.take(samples, mode="clip"), rate_hz, reach))
    acceleration = np.abs(np.diff(speed, prepend=0)) * rate_hz
    acceleration[samples == 0] = 0  # Nothing is known of the speed before the recording.
    ends = np.cumsum(stops - starts + 2 * reach + 1) - reach
    runs = ends - (stops - starts), ends
    return [reduce_runs(np.maximum, values, *runs) for values in (speed, acceleration)]
