"""The 68 landmarks of a detected face, from a dlib model file."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from affectkit.errors import InputError, require
from affectkit.signals.face.detection import Box, cut
from affectkit.signals.face.regions import N_LANDMARKS

_FACE_PX, _SPAN = 160, 1.5
# dlib's models expect the box of its own detector, which is smaller and sits lower than ours.
_EXPECTED_BOX = (50, 62, 190, 202)


def find_landmarks(grey: np.ndarray, box: Box, model: Path) -> np.ndarray:
    """Landmarks in the picture's pixels, shape (68, 2)."""
    shape = _predictor(model)(cut(grey, box, _FACE_PX, _SPAN))
    points = np.array([(point.x, point.y, 1) for point in shape.parts()])
    return points @ box.to_picture(_FACE_PX, _SPAN).T


@cache
def _predictor(model: Path) -> Callable[[np.ndarray], Any]:
    dlib = require("dlib", "landmarks")
    remedy = (
        "Name a 68-point dlib shape predictor (.dat) as landmark_model under [face] in study.toml."
    )
    try:
        predictor = dlib.shape_predictor(str(model))
    except RuntimeError as error:
        raise InputError(f"{model}: dlib cannot open this as a landmark model. {remedy}") from error
    box = dlib.rectangle(*_EXPECTED_BOX)
    n_points = predictor(np.zeros((8, 8), np.uint8), box).num_parts
    if n_points != N_LANDMARKS:
        raise InputError(f"{model}: this model gives {n_points} landmarks. {remedy}")
    return lambda face: predictor(face, box)
