"""The eye-tracking recording type.

x grows to the right and y grows downwards, in every unit. Degrees count from the centre of the
screen or scene; pixels and fractions count from its top left corner.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from affectkit.errors import InputError
from affectkit.signals.recording import Recording
from affectkit.signals.runs import bridge

PositionUnit = Literal["deg", "px", "fraction"]
# Pupil sizes are always diameters: a reader takes the root of an area.
PupilUnit = Literal["mm", "px", "arbitrary"]

NO_DEGREES = (
    "The screen's geometry is unknown, so events are detected as on a usual screen, and lengths "
    "are not in degrees. Give screen_px, screen_mm and distance_mm under [gaze] in study.toml."
)

EVENT_COLUMNS = (
    "kind",  # fixation, saccade, blink or pursuit
    "eye",  # left, right or both
    "onset_s",
    "duration_s",
    "x",  # where a fixation lies or a saccade starts, in the recording's `position_unit`
    "y",
    "end_x",  # where a saccade ends
    "end_y",
    "amplitude_deg",
    "peak_speed_deg_s",
    "pupil",  # mean size, in the recording's `pupil_unit`
)


@dataclass(frozen=True)
class Screen:
    """What is known of a flat screen, or scene image, that the eye faces at its centre.

    Angles need `size_mm` and `distance_mm`, or else `size_px` and `px_per_deg` at the centre.
    """

    size_px: tuple[float, float] | None = None
    size_mm: tuple[float, float] | None = None
    distance_mm: float | None = None
    px_per_deg: tuple[float, float] | None = None

    def convert(self, points: ArrayLike, unit: PositionUnit, to: PositionUnit) -> np.ndarray | None:
        """Change the unit of points, shape (..., 2); None where too little is known for that.

        >>> Screen((1000, 500), (600, 400), 300).convert([1000, 250], "px", "deg").tolist()
        [45.0, 0.0]
        """
        points = np.asarray(points, dtype=float)
        if unit == to:
            return points
        if "px" in (unit, to) and self.size_px is None:
            return None
        size_px = np.array(self.size_px)
        if "deg" not in (unit, to):
            return points / size_px if unit == "px" else points * size_px
        if self.size_mm and self.distance_mm:
            size_over_distance = np.array(self.size_mm) / self.distance_mm
        elif self.size_px and self.px_per_deg:
            size_over_distance = np.radians(size_px / self.px_per_deg)
        else:
            return None
        if unit == "deg":
            fractions = np.tan(np.radians(points)) / size_over_distance + 0.5
            return self.convert(fractions, "fraction", to)
        # NumPy is slow over many rows of two columns, so each axis is taken by itself.
        tangents = np.empty(points.shape)
        for axis, size in enumerate(size_px if unit == "px" else (1, 1)):
            tangents[..., axis] = (points[..., axis] / size - 0.5) * size_over_distance[axis]
        return np.degrees(np.arctan(tangents, out=tangents), out=tangents)


@dataclass(frozen=True, eq=False)
class Gaze(Recording):
    """Where the eyes looked and how wide the pupils were; a lost sample is NaN.

    `time_s`, shape (samples,), holds the true time stamps: strictly rising, perhaps uneven, with
    gaps where the device paused. `positions` (samples, 2) and `pupils` (samples,) are float32,
    keyed by `left`, `right`, or `both` for a signal that belongs to no one eye. Either may be
    empty, and they need not name the same eyes. `events` are the device's own, by onset, with
    the columns `EVENT_COLUMNS` and NaN for what it does not say; None where it gives none.

    Positions are degrees wherever the geometry allows. `wraps` says that x is a longitude, so
    that -179 lies beside 179. `span_s` is the length where the samples do not give it.
    `resumes_s` are the times of the first sample after each pause of the device.
    """

    time_s: np.ndarray
    positions: Mapping[str, np.ndarray] = field(default_factory=dict)
    position_unit: PositionUnit = "deg"
    pupils: Mapping[str, np.ndarray] = field(default_factory=dict)
    pupil_unit: PupilUnit = "mm"
    events: pd.DataFrame | None = None
    screen: Screen = Screen()
    head_mounted: bool = False
    wraps: bool = False
    span_s: float | None = None
    resumes_s: tuple[float, ...] = ()

    @property
    def rate_hz(self) -> float:
        """The usual sampling rate, pauses aside; NaN with under two samples."""
        steps_s = np.diff(self.time_s)
        if not len(steps_s):
            return float("nan")
        # A mean, because stamps rounded to whole milliseconds bias the median.
        return float(1 / steps_s[steps_s < 5 * np.median(steps_s)].mean())

    @property
    def duration_s(self) -> float:
        if self.span_s is not None:
            return self.span_s
        if len(self.time_s) > 1:
            return float(self.time_s[-1] + 1 / self.rate_hz)
        if self.events is None or self.events.empty:
            return 0.0
        return float((self.events["onset_s"] + self.events["duration_s"]).max())

    def from_pixels(self, points_px: ArrayLike) -> np.ndarray:
        """Map screen pixels, shape (..., 2), to the coordinates of `positions` and `events`."""
        points = self.screen.convert(points_px, "px", self.position_unit)
        if points is None:
            raise InputError(
                "Screen pixels cannot be compared with this gaze without the screen's geometry. "
                "Give screen_px, screen_mm and distance_mm under [gaze] in study.toml."
            )
        return points

    def cut(self, onset_s: float, duration_s: float | None = None) -> Self:
        """Return a stretch, timed from `onset_s`; events that cross its edges are trimmed."""
        if duration_s is None:
            duration_s = max(self.duration_s - onset_s, 0.0)
        end_s = onset_s + duration_s
        # The nanosecond keeps rounding from moving a sample that lies on an edge.
        kept = slice(*np.searchsorted(self.time_s, [onset_s - 1e-9, end_s - 1e-9]))
        return replace(
            self,
            time_s=self.time_s[kept] - onset_s,
            positions={eye: values[kept] for eye, values in self.positions.items()},
            pupils={eye: values[kept] for eye, values in self.pupils.items()},
            events=None if self.events is None else _cut_events(self.events, onset_s, end_s),
            markers=tuple(
                marker._replace(time_s=marker.time_s - onset_s)
                for marker in self.markers
                if onset_s <= marker.time_s < end_s
            ),
            clock_s=None if self.clock_s is None else self.clock_s + onset_s,
            span_s=duration_s,
            resumes_s=tuple(at - onset_s for at in self.resumes_s if onset_s < at < end_s),
        )


def _cut_events(events: pd.DataFrame, onset_s: float, end_s: float) -> pd.DataFrame:
    onsets_s = events["onset_s"].to_numpy()
    starts_s = np.maximum(onsets_s, onset_s)
    ends_s = np.minimum(onsets_s + events["duration_s"].to_numpy(), end_s)
    inside = ends_s > starts_s
    trimmed = events[inside].reset_index(drop=True)
    return trimmed.assign(
        onset_s=starts_s[inside] - onset_s, duration_s=(ends_s - starts_s)[inside]
    )


SIDES = ("left", "right")


def combine_eyes(eyes: Sequence[np.ndarray]) -> np.ndarray:
    """The mean of one or two eyes, with no step where one of them is lost.

    >>> combine_eyes([np.array([3.0, 3.0, 3.0]), np.array([4.0, np.nan, 4.0])]).tolist()
    [3.5, 3.5, 3.5]
    """
    if len(eyes) == 1:
        return eyes[0]
    first, second = eyes
    half_difference = (second - first) / 2
    unknown = np.isnan(half_difference)
    half_difference[unknown] = 0
    half_difference = bridge(half_difference, unknown)
    return np.where(np.isnan(first), second - half_difference, first + half_difference)


def distinct_eyes(signals: Mapping[str, np.ndarray]) -> list[np.ndarray]:
    """The eyes to combine: left and right, or else the one signal that there is."""
    sides = [signals[side] for side in SIDES if side in signals]
    return [signals["both"]] if "both" in signals and len(sides) < 2 else sides


def gaze_position(gaze: Gaze) -> np.ndarray:
    """Both eyes' gaze as x + iy, NaN where lost. A longitude is unwrapped."""
    eyes = [as_complex(one) for one in distinct_eyes(gaze.positions)]
    if gaze.wraps:
        eyes = [unwrapped(eye) for eye in eyes]
        turns = np.rint((eyes[-1] - eyes[0]).real / 360)
        eyes[-1] -= 360 * bridge(np.nan_to_num(turns), np.isnan(turns))
    return combine_eyes(eyes)


def as_complex(points: np.ndarray) -> np.ndarray:
    """Points of shape (..., 2) as x + iy."""
    return np.array(points, float, order="C").view(complex)[..., 0]


def unwrapped(position: np.ndarray) -> np.ndarray:
    """Undo the jumps of a longitude at ±180 degrees."""
    known, position = np.isfinite(position), position.copy()
    position.real[known] = np.unwrap(position.real[known], period=360)
    return position


def wrapped(longitude_deg: np.ndarray) -> np.ndarray:
    return (longitude_deg + 180) % 360 - 180


def one_eye(gaze: Gaze, side: str) -> Gaze:
    """The recording of one eye. Signals and events of `both` stand in for a missing eye."""

    def pick(signals: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        return next(({side: signals[eye]} for eye in (side, "both") if eye in signals), {})

    events = gaze.events
    if events is not None and len(events):
        own = events[events["eye"].isin([side, "both"])]
        events = own if len(own) else None
    return replace(gaze, positions=pick(gaze.positions), pupils=pick(gaze.pupils), events=events)
