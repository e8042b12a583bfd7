"""Find faces with the Haar cascades that OpenCV ships, and follow one from frame to frame."""

from collections.abc import Iterable, Iterator
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from affectkit.errors import require
from affectkit.signals.face.crowd import stands_out

cv2 = require("cv2", "face")

SEARCH_SIDE_PX = 360  # whole pictures are searched with their shorter side at most this long
NEAR_FACE_PX = 40  # a known face is sought again at this size
NEAR_SPAN = 2.0  # in a patch this many faces wide
SAME_FACE = 0.6  # boxes closer than this many box widths show the same face
ROLLS_DEG = (0.0, 20.0, -20.0, 40.0, -40.0)  # a cascade tolerates about 12° of tilt


class Box(NamedTuple):
    """A square around a face: its centre, its side and its anticlockwise tilt."""

    x_px: float
    y_px: float
    side_px: float
    roll_deg: float = 0.0

    def distance(self, other: "Box") -> float:
        """From centre to centre, in sides of this box."""
        return float(np.hypot(self.x_px - other.x_px, self.y_px - other.y_px) / self.side_px)

    def bounds_px(self) -> tuple[float, float, float, float]:
        """Left, top, width and height."""
        half = self.side_px / 2
        return self.x_px - half, self.y_px - half, self.side_px, self.side_px

    def to_picture(self, face_px: int, span: float) -> np.ndarray:
        """The affine map (2, 3) from the pixels of `cut(..., face_px, span)` to the picture's."""
        turn = cv2.getRotationMatrix2D((0, 0), self.roll_deg, self.side_px / face_px)[:, :2]
        centre = np.full(2, face_px * span / 2)
        return np.column_stack([turn, (self.x_px, self.y_px) - turn @ centre])


def cut(grey: np.ndarray, box: Box, face_px: int, span: float = 1.0) -> np.ndarray:
    """An upright patch, `span` faces wide, in which the face is `face_px` wide."""
    # Warping only samples the picture, so a large face is warped larger and then averaged down.
    detail = int(np.clip(round(box.side_px / face_px), 1, 4))
    side_px = round(face_px * span)
    patch = cv2.warpAffine(
        grey,
        box.to_picture(face_px * detail, span),
        (side_px * detail, side_px * detail),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return cv2.resize(patch, (side_px, side_px), interpolation=cv2.INTER_AREA)


class FaceDetector:
    """Two different cascades. A new face needs both to agree; a known one needs only one."""

    def __init__(self) -> None:
        self._strict, self._lenient = _cascade("alt2"), _cascade("default")

    def find_all(self, grey: np.ndarray, roll_deg: float = 0.0) -> list[Box]:
        """Every face at about this tilt that is wider than a fifteenth of the shorter side."""
        height, width = grey.shape
        scale = min(1.0, SEARCH_SIDE_PX / min(height, width))
        small = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        size = small.shape[::-1]
        to_small = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), roll_deg, 1.0)
        upright = cv2.warpAffine(small, to_small, size, flags=cv2.WARP_INVERSE_MAP)
        seen = self._strict.detectMultiScale(_normalised(upright), 1.2, 2, minSize=(24, 24))
        candidates = [_box(bounds, to_small / scale, roll_deg) for bounds in seen]
        faces: list[Box] = []
        for candidate in sorted(candidates, key=lambda box: -box.side_px):
            face = self._confirm(grey, candidate)
            if face and all(other.distance(face) > SAME_FACE for other in faces):
                faces.append(face)
        return faces

    def find_near(self, grey: np.ndarray, last: Box) -> Box | None:
        """The face of about the same size and place as `last`, at whatever tilt."""
        tilted = sorted(ROLLS_DEG[1:], key=lambda roll: abs(roll - last.roll_deg))
        attempts = [(self._strict, roll) for roll in (0.0, *tilted[:3])]
        for cascade, roll_deg in [*attempts, (self._lenient, last.roll_deg)]:
            if face := _look(cascade, grey, last._replace(roll_deg=roll_deg), min_votes=2):
                return face
        return None

    def _confirm(self, grey: np.ndarray, candidate: Box) -> Box | None:
        face = _look(self._strict, grey, candidate, min_votes=6)
        if face is None or _look(self._lenient, grey, face, min_votes=6) is None:
            return None
        return self.find_near(grey, face)  # so that a first box fits as closely as later ones


def _cascade(name: str) -> Any:
    """Python reads the file, since on Windows OpenCV cannot open a path beyond ASCII."""
    text = Path(cv2.data.haarcascades, f"haarcascade_frontalface_{name}.xml").read_text("utf-8")
    storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
    cascade = cv2.CascadeClassifier()
    cascade.read(storage.getFirstTopLevelNode())
    return cascade


def _look(cascade: Any, grey: np.ndarray, box: Box, min_votes: int) -> Box | None:
    patch = _normalised(cut(grey, box, NEAR_FACE_PX, NEAR_SPAN))
    smallest, largest = round(NEAR_FACE_PX * 0.7), round(NEAR_FACE_PX * 1.4)
    seen = cascade.detectMultiScale(
        patch, 1.08, min_votes, minSize=(smallest, smallest), maxSize=(largest, largest)
    )
    to_picture = box.to_picture(NEAR_FACE_PX, NEAR_SPAN)
    faces = [_box(bounds, to_picture, box.roll_deg) for bounds in seen]
    return min(faces, key=box.distance, default=None)


def _box(bounds: np.ndarray, to_picture: np.ndarray, roll_deg: float) -> Box:
    left, top, side, _ = bounds
    x_px, y_px = to_picture @ (left + side / 2, top + side / 2, 1)
    return Box(x_px, y_px, side * np.hypot(*to_picture[0, :2]), roll_deg)


def _normalised(grey: np.ndarray) -> np.ndarray:
    """The cascades pass over patches of low contrast, so a dim picture gets the full range."""
    return cv2.normalize(grey, None, 0, 255, cv2.NORM_MINMAX)


SEARCH_EVERY_S = 0.3  # how often whole frames are searched for a lost face
SEARCH_OTHERS_EVERY_S = 2.0  # and for other people, while the participant is in view
FORGET_OTHERS_S = 5.0  # how long the place of another person's face is remembered
MAX_COAST_S = 2.0  # how long a partly hidden face is followed by template matching alone
MIN_SIMILARITY = 0.7  # the least correlation with the face last detected
MAX_FROM_POSITION = 0.25  # in shares of the frame


class FaceTracker:
    """Finds the participant's box in consecutive grey frames, from a file or a camera.

    The participant is the largest face when a face is first seen, or the one nearest to
    `position` (shares of width and height). Faces seen beside the participant are remembered,
    so that they are not taken for the participant who looks away. `widths_px` holds, every few
    seconds, the width of the participant's face and of the widest other one, or 0.
    """

    def __init__(self, position: tuple[float, float] | None = None) -> None:
        self.widths_px: dict[float, tuple[float, float]] = {}
        self._position = position
        self._detector = FaceDetector()
        self._box: Box | None = None
        self._lost = True
        self._template = np.empty((0, 0), np.uint8)
        self._others: dict[Box, float] = {}  # and when each was last seen
        self._detected_s = self._searched_s = -np.inf
        self._tilts_deg = cycle(ROLLS_DEG[1:])

    @property
    def is_evident(self) -> bool:
        """Whether the face that is followed is plainly the participant's, by the frames so far."""
        return bool(self._position) or stands_out(*np.array(list(self.widths_px.values())).T)

    def update(self, grey: np.ndarray, time_s: float) -> Box | None:
        """The participant's face in the next frame, shape (height, width), uint8, or None."""
        box = self._follow(grey, time_s)
        if time_s - self._searched_s >= (SEARCH_OTHERS_EVERY_S if box else SEARCH_EVERY_S):
            box = self._search(grey, time_s, box)
        self._lost = box is None
        self._box = box or self._box
        return box

    def find_in_photograph(self, grey: np.ndarray) -> Box | None:
        """Search a single picture at every tilt; a video spreads that over its frames."""
        searches = (self._search(grey, 0.0, None) for _ in ROLLS_DEG[1:])
        return next(filter(None, searches), None)

    def track(
        self, frames: Iterable[tuple[float, np.ndarray]]
    ) -> Iterator[tuple[float, np.ndarray, Box | None]]:
        """Add the box to each (time, frame) of a finished video.

        Unlike `update` this can look back: a face found by a search is traced through the
        frames that were passed over before it.
        """
        waiting: list[tuple[float, np.ndarray]] = []
        for time_s, grey in frames:
            box = self.update(grey, time_s)
            if box is None:
                waiting.append((time_s, grey))
                if time_s - waiting[0][0] > len(ROLLS_DEG) * SEARCH_EVERY_S:
                    yield *waiting.pop(0), None
                continue
            yield from self._trace_back(waiting, box)
            waiting.clear()
            yield time_s, grey, box
        yield from ((*frame, None) for frame in waiting)

    def _trace_back(
        self, frames: list[tuple[float, np.ndarray]], box: Box | None
    ) -> list[tuple[float, np.ndarray, Box | None]]:
        traced = []
        for time_s, grey in reversed(frames):
            box = self._detector.find_near(grey, box) if box else None
            traced.append((time_s, grey, box))
        return traced[::-1]

    def _follow(self, grey: np.ndarray, time_s: float) -> Box | None:
        last = self._box
        if last is None or time_s - self._detected_s > MAX_COAST_S:
            return None
        box = self._detector.find_near(grey, last)
        if self._lost and box and self._similarity(grey, box)[0] < MIN_SIMILARITY:
            return None  # a false match on the background where the face was
        if box is None or self._is_other(box):
            similarity, box = self._similarity(grey, last)
            return box if similarity >= MIN_SIMILARITY else None
        return self._remember(grey, time_s, _smoothed(last, box))

    def _similarity(self, grey: np.ndarray, box: Box) -> tuple[float, Box]:
        """How well, and where, the face last detected fits the picture around `box`."""
        span = 1.5
        fit = cv2.matchTemplate(
            cut(grey, box, NEAR_FACE_PX, span), self._template, cv2.TM_CCOEFF_NORMED
        )
        _, similarity, _, corner = cv2.minMaxLoc(fit)
        centre = np.add(corner, NEAR_FACE_PX / 2)
        x_px, y_px = box.to_picture(NEAR_FACE_PX, span) @ (*centre, 1)
        return similarity, box._replace(x_px=x_px, y_px=y_px)

    def _search(self, grey: np.ndarray, time_s: float, box: Box | None) -> Box | None:
        self._searched_s = time_s
        faces = self._detector.find_all(grey)
        if box is None:
            box = self._choose(faces, grey.shape) or self._choose(
                self._detector.find_all(grey, next(self._tilts_deg)), grey.shape
            )
            if box:
                self._remember(grey, time_s, box)
        others = [face for face in faces if box is None or box.distance(face) > SAME_FACE]
        widths_px = box.side_px if box else 0, max((face.side_px for face in others), default=0)
        self.widths_px[time_s // SEARCH_OTHERS_EVERY_S] = widths_px
        missed = {
            old: seen_s
            for old, seen_s in self._others.items()
            if time_s - seen_s < FORGET_OTHERS_S and all(old.distance(new) > 1 for new in others)
        }
        # Until the participant is found, any face may be theirs, so none is marked as other.
        self._others = missed | dict.fromkeys(others if box or self._box else (), time_s)
        return box

    def _choose(self, faces: list[Box], shape: tuple[int, ...]) -> Box | None:
        faces = [face for face in faces if not self._is_other(face)]
        if self._box:
            return min(faces, key=self._box.distance, default=None)
        if self._position is None:
            return max(faces, key=lambda face: face.side_px, default=None)
        x, y = self._position
        away = {
            face: np.hypot(face.x_px / shape[1] - x, face.y_px / shape[0] - y) for face in faces
        }
        return min(
            (face for face in faces if away[face] < MAX_FROM_POSITION),
            key=away.__getitem__,
            default=None,
        )

    def _is_other(self, face: Box) -> bool:
        own = self._box.distance(face) if self._box else np.inf
        return any(other.distance(face) < min(own, 1.0) for other in self._others)

    def _remember(self, grey: np.ndarray, time_s: float, box: Box) -> Box:
        self._template, self._detected_s = cut(grey, box, NEAR_FACE_PX), time_s
        return box


def _smoothed(last: Box, new: Box) -> Box:
    """Damp the detector's jitter, which would pass for expression, but keep up with real moves."""
    pull = float(np.clip(last.distance(new) * 8, 0.3, 1.0))
    return Box(
        last.x_px + pull * (new.x_px - last.x_px),
        last.y_px + pull * (new.y_px - last.y_px),
        last.side_px + 0.3 * (new.side_px - last.side_px),
        new.roll_deg,
    )
