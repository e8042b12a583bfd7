"""The gaze of one trial or window (a row), cleaned and parsed once for all feature sets."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from affectkit.features.gaze.breaks import Breaks
from affectkit.signals.gaze.detection import detect_events
from affectkit.signals.gaze.events import Kind, make_events
from affectkit.signals.gaze.options import EventOptions, PupilOptions
from affectkit.signals.gaze.pupil import clean_pupils, light_drive, remove_light
from affectkit.signals.gaze.rates import at_most_rate, at_one_rate
from affectkit.signals.gaze.recording import Gaze, gaze_position, wrapped
from affectkit.signals.gaze.track import BLINK_RANGE_S, ends_pause, gaze_timeline
from affectkit.signals.runs import cover
from affectkit.signals.spans import NOTHING, Spans
from affectkit.signals.timeline import Timeline

MOST_LOST = 0.5
# Pauses do not count as data loss if at least this much of the row was recorded.
ENOUGH_S = 2.0

Light = tuple[np.ndarray, np.ndarray]

# The pupil needs this long to respond, so a trial's first moments can stand in for a baseline.
PUPIL_LATENCY_S = 0.2


class DataLoss(NamedTuple):
    """The shares of `recorded_s` without a sample from either eye; NaN for an absent signal."""

    gaze: float
    pupil: float
    recorded_s: float
    has_pauses: bool

    @classmethod
    def of(cls, gaze: Gaze, timeline: Timeline | None, start_s: float, end_s: float) -> Self:
        row_s, length_s = np.array([start_s, end_s]), end_s - start_s
        is_pause = np.diff(gaze.time_s) > BLINK_RANGE_S[1]
        is_pause |= ends_pause(gaze.time_s, gaze.resumes_s)
        paused_s = Spans(gaze.time_s[:-1], gaze.time_s[1:], is_pause).seconds(row_s)[0]
        recorded_s = max(length_s - paused_s, min(length_s, ENOUGH_S))

        def share(eyes: Iterable[np.ndarray]) -> float:
            if not (known := [~np.isnan(eye) for eye in eyes]):
                return np.nan
            if timeline is None:
                return 1.0
            seen = timeline.place(np.any(known, axis=0)) == 1
            seen_s = Spans.of_samples(timeline, seen).seconds(row_s)[0]
            # A row that starts between two samples has lost nothing by that.
            seen_s += np.clip(timeline.time_s[0] - start_s, 0, 1 / timeline.rate_hz)
            return max(round(1 - seen_s / recorded_s, 6), 0.0)

        of_gaze = share(position[:, 0] for position in gaze.positions.values())
        return cls(of_gaze, share(gaze.pupils.values()), recorded_s, paused_s > 0)

    @property
    def share(self) -> float:
        """The loss of the signal in which events are detected."""
        return self.pupil if np.isnan(self.gaze) else self.gaze

    @property
    def allows_events(self) -> bool:
        return not self.share > MOST_LOST

    @property
    def notes(self) -> list[str]:
        notes = [
            f"Over half of the {name} signal is lost, so its features are missing."
            for name, share in (("gaze", self.gaze), ("pupil", self.pupil))
            if share > MOST_LOST
        ]
        if self.has_pauses:
            notes.append("The time stamps jump; rates and shares are of the recorded time.")
        return notes


@dataclass(frozen=True, eq=False)
class Segment:
    """A row from `start_s` to `end_s`, with the samples before it from time 0.

    `positions` are x + iy: samples clear of blinks, or else the device's fixations.
    `kinds` are the events that could have been found. A signal that is mostly lost is left out.
    """

    gaze: Gaze
    start_s: float
    end_s: float
    rate_hz: float
    events: np.ndarray
    kinds: frozenset[Kind]
    positions: Spans
    pupils: dict[str, Spans]
    loss: DataLoss
    breaks: Breaks
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls,
        gaze: Gaze,
        start_s: float,
        events: EventOptions,
        pupil: PupilOptions,
        light: Light | None = None,
        most_hz: float | None = None,
    ) -> Self:
        """Parse a cut of a recording; `light` is the times and values of the brightness."""
        gaze = at_one_rate(gaze)
        slowed = at_most_rate(gaze, most_hz) if most_hz else gaze
        gaze, was_faster = slowed, slowed is not gaze
        end_s = gaze.duration_s
        timeline = gaze_timeline(gaze.time_s, gaze.resumes_s) if len(gaze.time_s) > 1 else None
        loss = DataLoss.of(gaze, timeline, start_s, end_s)
        notes, pupils = loss.notes, {}
        if was_faster:
            notes.append(f"Gaze was resampled to {most_hz:g} Hz, the study's or the model's rate.")
        if timeline and gaze.pupils and loss.pupil <= MOST_LOST:
            pupils = _pupils(gaze, timeline, events.pupil_margin_s, pupil, light)
            if np.isnan(pupils["both"].values).all():
                notes.append(f"No believable pupil size in {gaze.pupil_unit} is left to measure.")
        found, kinds, positions = make_events(np.empty(0)), frozenset[Kind](), NOTHING
        if loss.allows_events and not (events.detector == "device" and gaze.events is None):
            found, kinds, remarks = detect_events(gaze, events)
            positions = _positions(gaze, timeline, found)
            notes += remarks
        breaks = Breaks.of(gaze, timeline, events.blink_margin_s)
        rate_hz = timeline.rate_hz if timeline else np.nan
        return cls(
            gaze, start_s, end_s, rate_hz, found, kinds, positions, pupils, loss, breaks, (*notes,)
        )

    @property
    def tracked_s(self) -> float:
        return self.breaks.tracked_s(self.start_s, self.end_s)

    def edges(self, steps: int) -> np.ndarray:
        """The limits of equal steps through the row."""
        return np.linspace(self.start_s, self.end_s, steps + 1)

    def of_kind(self, kind: Kind) -> np.ndarray:
        return self.events[self.events["kind"] == kind]

    def ended(self, kind: Kind) -> np.ndarray:
        """The events seen to end within the row. Their rate is unbiased at any row length."""
        events = self.of_kind(kind)
        ends_s = events["onset_s"] + events["duration_s"]
        last_s = self.gaze.time_s[-1] if len(self.gaze.time_s) else self.end_s - 1e-6
        is_inside = (ends_s > self.start_s) & (ends_s <= last_s)
        return events[is_inside & self.breaks.spare(ends_s, ends_s)]

    def whole(self, kind: Kind) -> np.ndarray:
        """The events of `ended` whose onset was recorded too, so none is truncated."""
        events = self.ended(kind)
        first_s = self.gaze.time_s[0] if len(self.gaze.time_s) else 0.0
        onsets_s, ends_s = events["onset_s"], events["onset_s"] + events["duration_s"]
        return events[(onsets_s > first_s) & self.breaks.spare(onsets_s, ends_s)]

    def pairs(self, kind: Kind) -> tuple[np.ndarray, np.ndarray]:
        """The events before those that start in the row, and these, with no break in between."""
        events = self.of_kind(kind)
        earlier, later = events[:-1], events[1:]
        follows = self.breaks.spare(earlier["onset_s"] + earlier["duration_s"], later["onset_s"])
        follows &= later["onset_s"] > self.start_s
        return earlier[follows], later[follows]

    def share(self, kind: Kind, steps: int = 1) -> np.ndarray:
        """The share of each step that events of this kind fill."""
        if kind not in self.kinds:
            return np.full(steps, np.nan)
        events, edges_s = self.of_kind(kind), self.edges(steps)
        return Spans.of_events(events, np.ones(len(events))).seconds(edges_s) / np.diff(edges_s)

    def pupil(self, steps: int, eye: str = "both") -> np.ndarray:
        return self.pupils.get(eye, NOTHING).mean(self.edges(steps))

    def pupil_baseline(self, baseline_s: float) -> float:
        """The size just before the row, or failing that at its start, give or take a blink."""
        onsets_s, _, sizes = trace = self.pupils.get("both", NOTHING)
        measured_s = onsets_s[(onsets_s >= self.start_s) & ~np.isnan(sizes)]
        if not len(measured_s):
            return np.nan
        first_s = measured_s[0]
        edges_s = [self.start_s - baseline_s, self.start_s, first_s + PUPIL_LATENCY_S]
        before, first = trace.mean(np.array(edges_s))
        is_early = first_s - self.start_s <= BLINK_RANGE_S[1]
        return first if np.isnan(before) and is_early else before


def _pupils(
    gaze: Gaze, timeline: Timeline, margin_s: float, options: PupilOptions, light: Light | None
) -> dict[str, Spans]:
    sizes = clean_pupils(gaze, timeline, margin_s, options.max_gap_s)
    if light is not None:
        drive, slope = light_drive(timeline.time_s, *light), options.brightness_slope
        sizes = {eye: remove_light(size, drive, slope) for eye, size in sizes.items()}
    return {eye: Spans.of_samples(timeline, size) for eye, size in sizes.items()}


def _positions(gaze: Gaze, timeline: Timeline | None, events: np.ndarray) -> Spans:
    if gaze.positions and timeline:
        position = timeline.place(gaze_position(gaze))
        blinks = Spans.of_events(events[events["kind"] == Kind.BLINK], np.empty(0))
        starts, stops = np.searchsorted(timeline.time_s, [blinks.onsets_s, blinks.ends_s - 1e-9])
        position[cover(starts, stops, len(position))] = np.nan
        positions = Spans.of_samples(timeline, position)
    else:
        fixations = events[events["kind"] == Kind.FIXATION]
        positions = Spans.of_events(fixations, fixations["x"] + 1j * fixations["y"])
    onsets_s, ends_s, points = (one[~np.isnan(positions.values)] for one in positions)
    if gaze.wraps and len(points):
        # Unwrap longitudes around their circular mean.
        middle = np.angle(np.exp(1j * np.radians(points.real)) @ (ends_s - onsets_s), deg=True)
        points.real = middle + wrapped(points.real - middle)
    return Spans(onsets_s, ends_s, points)
