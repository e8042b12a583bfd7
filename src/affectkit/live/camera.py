"""A face from a camera or a video file, as a feed with one measured frame per sample."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue

import numpy as np

from affectkit.errors import InputError
from affectkit.io.face.options import FaceOptions
from affectkit.io.face.video import grey_frames
from affectkit.live.feeds import Feed, Window
from affectkit.signals.face.crowd import CHOOSE, UNDECIDED
from affectkit.signals.face.frames import describe_frames
from affectkit.signals.face.recording import Face
from affectkit.signals.face.stalls import HoldFinder
from affectkit.signals.face.tracking import Box, FaceTracker, cv2

Clock = Callable[[], float]
REOPEN_S = 1.0


def open_camera(camera: int | Path, options: FaceOptions, clock: Clock, alone: bool) -> Feed:
    """`alone` says that the model takes no other signal."""
    if isinstance(camera, int) or str(camera).isdecimal():
        return CameraFeed(int(str(camera)), options, clock)
    if not camera.is_file():
        raise InputError(f"--camera {camera}: give a camera's number, such as 0, or a video file.")
    return VideoFeed(camera, options, clock if alone else None)


class FaceFeed(Feed):
    def add_frame(self, time_s: float, face: Face) -> None:
        self.add(np.array([time_s]), np.array([face], dtype=object))


class VideoFeed(FaceFeed):
    """A file starts with the other signals and keeps their pace; with a `clock`, it keeps that."""

    def __init__(self, path: Path, options: FaceOptions, clock: Clock | None) -> None:
        super().__init__()
        tracker, holds = FaceTracker(options.position), HoldFinder()
        tracked = tracker.track(grey_frames(path, []))
        self._faces: Iterator[Face] = (
            _measured(*frame, tracker, holds, options) for frame in tracked
        )
        self._next: Face | None = next(self._faces)
        self._clock, self._shift_s = clock, 0.0

    def poll(self, window: Window, others: Sequence[Feed]) -> None:
        if self._clock:
            begin_s = until_s = self._clock()
        else:
            begin_s = window.origin_s
            until_s = max((one.newest_s + one.period_s for one in others), default=-np.inf)
        if self._next and self.newest_s == -np.inf:
            self._shift_s = begin_s - self._next.times_s[0]
        while self._next and np.isfinite(begin_s) and not self.covers(window):
            face = self._next
            if (time_s := face.times_s[0] + self._shift_s) > until_s:
                return
            self._next = next(self._faces, None)
            if self._next:
                self.period_s = self._next.times_s[0] - face.times_s[0]
            self.add_frame(time_s, face)
        self.lost = self._next is None


class CameraFeed(FaceFeed):
    """A thread reads and tracks, so that frames are stamped as they come. It survives a loss."""

    def __init__(self, number: int, options: FaceOptions, clock: Clock) -> None:
        super().__init__()
        self._capture = cv2.VideoCapture(number)
        if not self._capture.isOpened():
            raise InputError(
                f"Camera {number} cannot be opened. Check that it is plugged in, that no other "
                "program uses it, and that this one may; the first camera is 0."
            )
        self._faces: SimpleQueue[Face | Exception] = SimpleQueue()
        self._stopping = threading.Event()
        self._thread = threading.Thread(
            target=self._watch, args=(number, options, clock), daemon=True
        )
        self._thread.start()

    def poll(self, window: Window, others: Sequence[Feed]) -> None:
        while not self._faces.empty():
            if isinstance(face := self._faces.get(), Exception):
                raise face
            self.add_frame(face.times_s[0], face)

    def close(self) -> None:
        super().close()
        self._stopping.set()
        self._thread.join()
        self._capture.release()

    def _watch(self, number: int, options: FaceOptions, clock: Clock) -> None:
        try:
            tracker, holds = FaceTracker(options.position), HoldFinder()
            while not self._stopping.is_set():
                works, picture = self._capture.read()
                if works:
                    time_s, grey = clock(), cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
                    box = tracker.update(grey, time_s)
                    self._faces.put(_measured(time_s, grey, box, tracker, holds, options))
                elif not self._stopping.wait(REOPEN_S):
                    self._capture.open(number)
        except Exception as error:  # Raised again in the main thread.
            self._faces.put(error)


def _measured(
    time_s: float,
    grey: np.ndarray,
    box: Box | None,
    tracker: FaceTracker,
    holds: HoldFinder,
    options: FaceOptions,
) -> Face:
    holds.update(time_s, grey, box)
    box = None if holds.is_stalled else box
    if tracker.is_evident:
        return describe_frames([(time_s, grey, box)], options.landmark_model)
    nothing = describe_frames([(time_s, grey, None)], options.landmark_model)
    return replace(nothing, notes=(f"{UNDECIDED} {CHOOSE} in a file for --config.",))
