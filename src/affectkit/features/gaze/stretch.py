"""One row's worth of a recording, cleaned and parsed once for every feature set."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from affectkit.features.gaze.loss import MOST_LOST, Loss
from affectkit.signals.gaze.detection import detect_events
from affectkit.signals.gaze.events import Kind, make_events
from affectkit.signals.gaze.eyes import gaze_position, wrapped
from affectkit.signals.gaze.options import EventOptions, PupilOptions
from affectkit.signals.gaze.pupil import clean_pupils, light_drive, remove_light
from affectkit.signals.gaze.recording import Gaze
from affectkit.signals.gaze.runs import cover
from affectkit.signals.gaze.spans import NOTHING, Spans
from affectkit.signals.gaze.track import Clock

Light = tuple[np.ndarray, np.ndarray]

# The pupil needs this long to respond, so a trial's first moments can stand in for a baseline.
PUPIL_LATENCY_S = 0.2


@dataclass(frozen=True, eq=False)
class Stretch:
    """A row from `start_s` to `end_s`, and its past back to time 0.

    `looks` are gaze positions as x + iy: samples clear of blinks, or else the device's fixations.
    `kinds` are the events that could have been found. A signal that is mostly lost is left out.
    """

    gaze: Gaze
    start_s: float
    end_s: float
    events: np.ndarray
    kinds: frozenset[Kind]
    looks: Spans
    pupils: dict[str, Spans]
    loss: Loss
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls,
        gaze: Gaze,
        start_s: float,
        events: EventOptions,
        pupil: PupilOptions,
        light: Light | None = None,
    ) -> Self:
        """Parse a cut of a recording; `light` is the times and values of the brightness."""
        end_s = gaze.duration_s
        clock = Clock.of(gaze.time_s) if len(gaze.time_s) > 1 else None
        loss = Loss.of(gaze, clock, start_s, end_s)
        notes, pupils = loss.notes, {}
        if clock and gaze.pupils and loss.pupil <= MOST_LOST:
            pupils = _pupils(gaze, clock, events.blink_margin_s, pupil, light)
            if np.isnan(pupils["both"].values).all():
                notes.append(f"No believable pupil size in {gaze.pupil_unit} is left to measure.")
        found, kinds, looks = make_events(np.empty(0)), frozenset[Kind](), NOTHING
        if loss.allows_events and not (events.detector == "device" and gaze.events is None):
            found, kinds, remarks = detect_events(gaze, events)
            looks = _looks(gaze, clock, found)
            notes += remarks
        return cls(gaze, start_s, end_s, found, kinds, looks, pupils, loss, tuple(notes))

    def edges(self, steps: int) -> np.ndarray:
        """The limits of equal steps through the row."""
        return np.linspace(self.start_s, self.end_s, steps + 1)

    def of_kind(self, kind: Kind) -> np.ndarray:
        return self.events[self.events["kind"] == kind]

    def ended(self, kind: Kind) -> np.ndarray:
        """The events that end within the row. Counting these favours no length of row."""
        events = self.of_kind(kind)
        ends_s = events["onset_s"] + events["duration_s"]
        last_s = self.gaze.time_s[-1] if len(self.gaze.time_s) else self.end_s - 1e-6
        return events[(ends_s > self.start_s) & (ends_s <= last_s)]

    def whole(self, kind: Kind) -> np.ndarray:
        """Those of `ended` whose onset was seen too, so that their measures are true."""
        events = self.ended(kind)
        first_s = self.gaze.time_s[0] if len(self.gaze.time_s) else 0.0
        return events[events["onset_s"] > first_s]

    def share(self, kind: Kind, steps: int = 1) -> np.ndarray:
        """The share of each step that events of this kind fill."""
        if kind not in self.kinds:
            return np.full(steps, np.nan)
        events, edges_s = self.of_kind(kind), self.edges(steps)
        return Spans.of_events(events, np.ones(len(events))).seconds(edges_s) / np.diff(edges_s)

    def pupil(self, steps: int, eye: str = "both") -> np.ndarray:
        return self.pupils.get(eye, NOTHING).mean(self.edges(steps))

    def pupil_baseline(self, baseline_s: float) -> float:
        """The size just before the row, or failing that at its first measurement."""
        onsets_s, _, sizes = trace = self.pupils.get("both", NOTHING)
        measured_s = onsets_s[(onsets_s >= self.start_s) & ~np.isnan(sizes)]
        if not len(measured_s):
            return np.nan
        first_s = measured_s[0]
        edges_s = [self.start_s - baseline_s, self.start_s, first_s + PUPIL_LATENCY_S]
        before, first = trace.mean(np.array(edges_s))
        return first if np.isnan(before) else before


def _pupils(
    gaze: Gaze, clock: Clock, margin_s: float, options: PupilOptions, light: Light | None
) -> dict[str, Spans]:
    sizes = clean_pupils(gaze, clock, margin_s, options.max_gap_s)
    if light is not None:
        drive, slope = light_drive(clock.time_s, *light), options.brightness_slope
        sizes = {eye: remove_light(size, drive, slope) for eye, size in sizes.items()}
    return {eye: Spans.of_samples(clock, size) for eye, size in sizes.items()}


def _looks(gaze: Gaze, clock: Clock | None, events: np.ndarray) -> Spans:
    if gaze.positions and clock:
        position = clock.place(gaze_position(gaze))
        blinks = Spans.of_events(events[events["kind"] == Kind.BLINK], np.empty(0))
        starts, stops = np.searchsorted(clock.time_s, [blinks.onsets_s, blinks.ends_s - 1e-9])
        position[cover(starts, stops, len(position))] = np.nan
        looks = Spans.of_samples(clock, position)
    else:
        fixations = events[events["kind"] == Kind.FIXATION]
        looks = Spans.of_events(fixations, fixations["x"] + 1j * fixations["y"])
    onsets_s, ends_s, points = (one[~np.isnan(looks.values)] for one in looks)
    if gaze.wraps and len(points):
        # Longitudes are put on the side of the circle where most of them lie.
        middle = np.angle(np.exp(1j * np.radians(points.real)) @ (ends_s - onsets_s), deg=True)
        points.real = middle + wrapped(points.real - middle)
    return Spans(onsets_s, ends_s, points)
