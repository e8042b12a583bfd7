"""The face recording type."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from affectkit.signals.lazy import cached_property
from affectkit.signals.recording import Recording

CROP_PX = 100
PHOTOGRAPH_S = 1.0  # a single frame has no length of its own
LONGEST_FRAME_S = 0.25  # a longer wait is a gap, unless the frames around it are as slow
NEIGHBOURS = 3


class Measure(NamedTuple):
    """Something measured in every frame, and the region of the face that it describes."""

    region: str
    name: str

    @property
    def label(self) -> str:
        """`AU12_r`, `mouth_width`, `head_yaw_deg`: an action unit needs no region."""
        return self.name if self.name.startswith("AU") else f"{self.region}_{self.name}"


@dataclass(frozen=True, eq=False)
class Face(Recording):
    """One person's face, frame by frame. Time 0 is the video's first frame.

    Frames may be unevenly spaced or absent, so go by `times_s`, never by position. Where
    `found` is false, the values, landmarks and boxes are NaN. Pixels count from the top left.
    Only pictures and videos have `crops`, and a video keeps a few a second to bound its memory.
    """

    times_s: np.ndarray  # (frames,), rising
    frame_s: float  # how long a frame usually lasts
    found: np.ndarray  # (frames,), bool
    measures: tuple[Measure, ...]
    values: np.ndarray  # (frames, measures)
    landmarks_px: np.ndarray | None = None  # (frames, 68, 2): x, y
    boxes_px: np.ndarray | None = None  # (frames, 4): left, top, width, height
    crops: np.ndarray | None = None  # (crops, 100, 100), grey, uint8
    crop_times_s: np.ndarray = field(default_factory=lambda: np.empty(0))
    numbers: np.ndarray | None = None  # (frames,): the video's own count, which shows absent frames
    is_timed: bool = True  # false where the stamps cannot be true, so only the whole can be used

    @cached_property
    def held_s(self) -> np.ndarray:
        """How long each frame lasts: until the next, or before a gap as long as those before it."""
        steps_s = np.diff(self.times_s)
        if not len(steps_s):
            return np.full(len(self.times_s), self.frame_s)
        padded = np.pad(steps_s, NEIGHBOURS, constant_values=self.frame_s)
        usual_s = np.median(sliding_window_view(padded, NEIGHBOURS), axis=1)
        before_s, after_s = usual_s[: len(self.times_s)], usual_s[NEIGHBOURS + 1 :]
        is_gap = steps_s > np.maximum(LONGEST_FRAME_S, 1.75 * np.maximum(before_s[:-1], after_s))
        if self.numbers is not None:
            is_gap |= np.diff(self.numbers) > 1.5 * np.median(np.diff(self.numbers))
        held_s = np.append(
            np.where(is_gap, np.minimum(before_s[:-1], steps_s), steps_s), before_s[-1]
        )
        # Stamps in whole milliseconds make even frames look uneven.
        is_usual = np.abs(held_s - self.frame_s) < 0.0011
        return np.where(is_usual, held_s[is_usual].sum() / max(is_usual.sum(), 1), held_s)

    @property
    def duration_s(self) -> float:
        return float(self.times_s[-1] + self.held_s[-1])

    def without(self, frames: np.ndarray) -> Self:
        """The same recording, with no face in the frames of this mask."""

        def blanked(values: np.ndarray) -> np.ndarray:
            return np.where(frames, np.nan, values.T).T

        kept = ~np.isin(self.crop_times_s, self.times_s[frames])
        return replace(
            self,
            found=self.found & ~frames,
            values=blanked(self.values),
            landmarks_px=None if self.landmarks_px is None else blanked(self.landmarks_px),
            boxes_px=None if self.boxes_px is None else blanked(self.boxes_px),
            crops=None if self.crops is None else self.crops[kept],
            crop_times_s=self.crop_times_s[kept],
        )

    def gaps_s(self) -> np.ndarray:
        """Start and stop of each stretch without a face, shape (gaps, 2)."""
        seen_s = self.times_s[self.found]
        starts_s = np.r_[0.0, seen_s + self.held_s[self.found]]
        stops_s = np.r_[seen_s, self.duration_s]
        return np.column_stack([starts_s, stops_s])[stops_s - starts_s > self.frame_s / 2]
