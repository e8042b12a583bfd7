"""One row's worth of a recording, cleaned and parsed once for every feature set."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from affectkit.signals.gaze.detection import detect_events
from affectkit.signals.gaze.events import Kind, make_events
from affectkit.signals.gaze.eyes import combine_eyes, distinct_eyes, gaze_position, wrapped
from affectkit.signals.gaze.options import EventOptions, PupilOptions
from affectkit.signals.gaze.pupil import clean_pupils, light_drive, remove_light
from affectkit.signals.gaze.recording import Gaze
from affectkit.signals.gaze.runs import cover
from affectkit.signals.gaze.spans import mean_within, time_within
from affectkit.signals.gaze.track import Clock

MOST_LOST = 0.5
# The pupil needs this long to respond, so a trial's first moments can stand in for a baseline.
PUPIL_LATENCY_S = 0.2


class Spans(NamedTuple):
    """Values that each hold from an onset to an end: samples or events."""

    onsets_s: np.ndarray
    ends_s: np.ndarray
    values: np.ndarray

    @classmethod
    def of_samples(cls, clock: Clock, values: np.ndarray) -> Self:
        return cls(clock.time_s, clock.ends_s(np.arange(1, len(values) + 1)), values)

    @classmethod
    def of_events(cls, events: np.ndarray, values: np.ndarray) -> Self:
        return cls(events["onset_s"], events["onset_s"] + events["duration_s"], values)

    def mean(self, edges_s: np.ndarray) -> np.ndarray:
        return mean_within(self.onsets_s, self.ends_s, edges_s, self.values)

    def seconds(self, edges_s: np.ndarray) -> np.ndarray:
        """Time between the edges, weighted by the values."""
        return time_within(self.onsets_s, self.ends_s, edges_s, self.values)


NOTHING = Spans(np.empty(0), np.empty(0), np.empty(0))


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
    lost_share: float
    mostly_lost: bool
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls,
        gaze: Gaze,
        start_s: float,
        events: EventOptions,
        pupil: PupilOptions,
        light: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> Self:
        """Parse a cut of a recording; `light` is the times and values of the brightness."""
        end_s = gaze.duration_s
        clock = Clock.of(gaze.time_s) if len(gaze.time_s) > 1 else None
        row_s = np.array([start_s, end_s])
        lost = lost_shares(gaze, clock, row_s)
        usable = {name for name, share in lost.items() if share <= MOST_LOST}
        notes = [f"Over half of the {name} is lost" for name in lost if name not in usable]
        pupils = {}
        if clock and "pupil signal" in usable:
            sizes = clean_pupils(gaze, clock, events.blink_margin_s, pupil.max_gap_s)
            if np.isnan(sizes["both"]).all():
                notes.append(f"No pupil size is possible in {gaze.pupil_unit}")
            if light is not None:
                drive = light_drive(clock.time_s, *light)
                sizes = {
                    eye: remove_light(size, drive, pupil.brightness_slope)
                    for eye, size in sizes.items()
                }
            pupils = {eye: Spans.of_samples(clock, size) for eye, size in sizes.items()}
        notes = [f"{cause}, so its features are missing." for cause in notes]

        # The first signal is the one that events rest on.
        lost_share = next(iter(lost.values()), np.nan)
        found, kinds, looks = make_events(np.empty(0)), frozenset[Kind](), NOTHING
        mostly_lost = lost_share > MOST_LOST
        if not mostly_lost and not (events.detector == "device" and gaze.events is None):
            found, kinds, remarks = detect_events(gaze, events)
            looks = _looks(gaze, clock, found)
            notes += remarks
        lost_share = lost_share if usable else np.nan
        return cls(
            gaze, start_s, end_s, found, kinds, looks, pupils, lost_share, mostly_lost, tuple(notes)
        )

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


def lost_shares(gaze: Gaze, clock: Clock | None, row_s: np.ndarray) -> dict[str, float]:
    """For each signal, the share of the row in which neither eye gave a sample."""
    shares = {}
    first_coordinates = {eye: values[:, 0] for eye, values in gaze.positions.items()}
    for name, eyes in (("gaze signal", first_coordinates), ("pupil signal", gaze.pupils)):
        if eyes and clock:
            seen = ~np.isnan(clock.place(combine_eyes(distinct_eyes(eyes))))
            seen_s = Spans.of_samples(clock, seen).seconds(row_s)[0]
            # A row that starts between two samples has lost nothing by that.
            late_s = np.clip(clock.time_s[0] - row_s[0], 0, 1 / clock.rate_hz)
            shares[name] = max(round(1 - (seen_s + late_s) / (row_s[1] - row_s[0]), 6), 0.0)
        elif eyes:
            shares[name] = 1.0
    return shares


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
