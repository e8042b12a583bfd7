"""Turn tracked frames into a `Face`."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from affectkit.signals.face.appearance import APPEARANCE, appearance
from affectkit.signals.face.detection import Box, cut
from affectkit.signals.face.recording import CROP_PX, PHOTOGRAPH_S, Face
from affectkit.signals.face.regions import N_LANDMARKS
from affectkit.signals.face.shape import shape_measures

CROPS_PER_S = 5


def crop_slots(times_s: float | np.ndarray) -> np.ndarray:
    """The first frame with a face in each slot keeps its crop."""
    return np.asarray(times_s * CROPS_PER_S + 1e-6).astype(int)


def describe_frames(
    tracked: Iterable[tuple[float, np.ndarray, Box | None]], landmark_model: Path | None = None
) -> Face:
    """Measure the face in each (time, grey frame, box), holding one frame at a time."""
    times_s, boxes, looks, landmarks = [], [], [], []
    crops: dict[int, tuple[float, np.ndarray]] = {}
    for time_s, grey, box in tracked:
        times_s.append(time_s)
        boxes.append(box)
        if box is None:
            continue
        crop = cut(grey, box, CROP_PX)
        crops.setdefault(int(crop_slots(time_s)), (time_s, crop))
        looks.append(appearance(crop))
        if landmark_model:
            from affectkit.signals.face.landmarks import find_landmarks

            landmarks.append(find_landmarks(grey, box, landmark_model))

    found = np.array([box is not None for box in boxes])

    def per_frame(values: list, *shape: int) -> np.ndarray:
        filled = np.full((len(found), *shape), np.nan, np.float32)
        filled[found] = np.reshape(values, (-1, *shape))
        return filled

    measures = dict(zip(APPEARANCE, per_frame(looks, len(APPEARANCE)).T, strict=True))
    landmarks_px = per_frame(landmarks, N_LANDMARKS, 2) if landmark_model else None
    if landmarks_px is not None:
        measures |= shape_measures(landmarks_px)
    return Face(
        times_s=np.array(times_s),
        frame_s=float(np.median(np.diff(times_s))) if len(times_s) > 1 else PHOTOGRAPH_S,
        found=found,
        measures=tuple(measures),
        values=np.column_stack(list(measures.values())),
        landmarks_px=landmarks_px,
        boxes_px=per_frame([box.bounds_px() for box in boxes if box], 4),
        crops=np.array([crop for _, crop in crops.values()], np.uint8).reshape(
            -1, CROP_PX, CROP_PX
        ),
        crop_times_s=np.array([time_s for time_s, _ in crops.values()]),
    )
