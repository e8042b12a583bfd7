"""Stretches in which a video repeats one frame, as a stalled camera makes it do.

An encoder goes on refining a repeated frame and codes it anew at each key frame, so repeats are
only nearly equal. It also drops the noise and the least movements of a person who sits still. So a
hold of the picture is judged by the frames around it, as a tracker's is in `signals.holds`.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from affectkit.signals.face.tracking import Box, cv2
from affectkit.signals.holds import FEWEST_SAMPLES
from affectkit.signals.runs import cover, find_runs, grow, lasting

STALLED = "Where the video only repeats one frame, the face counts as missing."
BLOCKS = 16  # The face is averaged over this many blocks a side, which evens out coding noise.
DRIFT_PER_CONTRAST, DRIFT_LEVELS = 0.05, (1.0, 2.5)  # How far a block's grey may stray in a hold.
REPEAT_LEVELS = 0.05  # The mean change of a pixel in a repeat; a camera's noise is far above it.
LEAST_REPEATS = 0.2  # A share of the frames; the others may be the encoder refining the picture.
LONGEST_PADDING_S = 0.25
SHORTEST_STALL_S = 1.0
SHORTEST_ALONE_S = 2.5  # With nothing to compare it with, a hold must last longer.
LIVELY_S = 1.0  # Longer than a blink, which may be all that shows of a still person.

Tracked = tuple[float, np.ndarray, Box | None]


class Hold(NamedTuple):
    """Frames in which the face looks as in the first, and how many repeat the one before."""

    first: int
    frames: int
    repeats: int
    start_s: float
    last_s: float

    @property
    def length_s(self) -> float:
        return self.last_s - self.start_s

    @property
    def is_copied(self) -> bool:
        return self.repeats >= LEAST_REPEATS * (self.frames - 1)

    def stands_for(self, least_s: float) -> bool:
        return self.length_s >= least_s and self.frames >= FEWEST_SAMPLES and self.is_copied


class HoldFinder:
    """Compares the face's part of consecutive frames, so a clock in the corner hides no stall."""

    def __init__(self) -> None:
        self._hold: Hold | None = None
        self._holds: list[Hold] = []
        self._count = 0
        self._place = np.s_[0:0, 0:0]
        self._first = self._previous = np.empty(0)
        self._drift = 0.0

    @property
    def is_stalled(self) -> bool:
        """Whether the picture stands now. A live stream cannot wait for the frames after it."""
        return self._hold is not None and self._hold.stands_for(SHORTEST_ALONE_S)

    def update(self, time_s: float, grey: np.ndarray, box: Box | None) -> None:
        hold, pixels = self._hold, grey[self._place]
        if (
            hold
            and box
            and pixels.shape == self._previous.shape
            and np.abs(_blocks(pixels) - self._first).max() <= self._drift
        ):
            is_repeat = cv2.norm(pixels, self._previous, cv2.NORM_L1) < REPEAT_LEVELS * pixels.size
            self._hold = hold._replace(
                frames=hold.frames + 1, repeats=hold.repeats + is_repeat, last_s=time_s
            )
            self._previous = pixels
        else:
            if hold and hold.length_s >= LONGEST_PADDING_S:
                self._holds.append(hold)
            self._hold = self._begin(time_s, grey, box) if box else None
        self._count += 1

    def watch(self, tracked: Iterable[Tracked]) -> Iterator[Tracked]:
        for frame in tracked:
            self.update(*frame)
            yield frame

    def stalled(self, found: np.ndarray, frame_s: float) -> np.ndarray:
        """Mask the stalled frames of a finished video. The first of a stall was still filmed."""
        holds = [*self._holds, self._hold] if self._hold else self._holds

        def frames_of(chosen: Iterable[Hold]) -> np.ndarray:
            spans = [(one.first, one.frames) for one in chosen]
            firsts, counts = np.array(spans, int).reshape(-1, 2).T
            return cover(firsts, firsts + counts, len(found))

        copied = frames_of(one for one in holds if one.is_copied and one.repeats)
        still = frames_of(one for one in holds if one.length_s >= SHORTEST_STALL_S)
        # A key frame may cut one stall into several holds.
        standing = grow(frames_of(one for one in holds if one.stands_for(SHORTEST_STALL_S)), copied)
        if (standing == found).all():
            return standing & (found.sum() * frame_s >= SHORTEST_ALONE_S)
        lively = lasting(found & ~copied & ~still, max(round(LIVELY_S / frame_s), 2))
        stalled = standing & grow(lively, standing)
        stalled[find_runs(stalled)[0]] = False
        return stalled

    def _begin(self, time_s: float, grey: np.ndarray, box: Box) -> Hold | None:
        left, top, side, _ = map(round, box.bounds_px())
        self._place = np.s_[max(top, 0) : max(top + side, 0), max(left, 0) : max(left + side, 0)]
        self._previous = grey[self._place]
        if not self._previous.size:
            return None
        self._first = _blocks(self._previous)
        self._drift = float(np.clip(DRIFT_PER_CONTRAST * self._first.std(), *DRIFT_LEVELS))
        return Hold(self._count, 1, 0, time_s, time_s)


def _blocks(pixels: np.ndarray) -> np.ndarray:
    return cv2.resize(pixels.astype(np.float32), (BLOCKS, BLOCKS), interpolation=cv2.INTER_AREA)
