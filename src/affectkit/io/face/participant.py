"""Pick the participant out of a table that has a row for every face in a frame."""

from pathlib import Path

import numpy as np
import pandas as pd

from affectkit.errors import InputError, listed
from affectkit.io.face.options import FaceOptions

_REMEDY = "set face_id under [face] in study.toml"


def participant_rows(
    rows: pd.DataFrame,
    boxes_px: np.ndarray | None,
    shown: np.ndarray,
    options: FaceOptions,
    path: Path,
) -> tuple[np.ndarray, np.ndarray, tuple[str, ...]]:
    """Return one row number per frame, whether that row shows the participant, and notes."""
    starts = _frame_starts(rows)
    if options.face_id is None and len(starts) == len(rows):
        return starts, shown, ()
    frames = np.split(np.arange(len(rows)), starts[1:])
    notes: tuple[str, ...] = ()
    if options.face_id is not None:
        own = shown & (_face_ids(rows, frames, options.face_id, path) == options.face_id)
    elif boxes_px is None:
        raise InputError(
            f"{path}, line {rows.index[np.setdiff1d(np.arange(len(rows)), starts)[0]]}: a frame "
            f"has several rows, and no landmarks tell the faces apart. Keep one, or {_REMEDY}."
        )
    else:
        own = _follow([frame[shown[frame]] for frame in frames], boxes_px)
        notes = (
            f"Up to {max(map(len, frames))} faces are in view; the one that was largest at first "
            f"was taken for the participant. To choose another, {_REMEDY}.",
        )
    keep = np.array([frame[own[frame].argmax()] for frame in frames])
    return keep, own[keep], notes


def _frame_starts(rows: pd.DataFrame) -> np.ndarray:
    for name in ("frame", "timestamp"):
        if name in rows:
            return np.flatnonzero(rows[name].diff() != 0)
    # OpenFace numbers the faces of a photograph, and gives it no frame.
    return np.arange(1 if "face" in rows else len(rows))


def _face_ids(rows: pd.DataFrame, frames: list[np.ndarray], wanted: int, path: Path) -> np.ndarray:
    """OpenFace's own numbers, or else each face's place within its frame."""
    places = np.concatenate([np.arange(len(frame)) for frame in frames])
    ids = rows["face_id"].to_numpy() if "face_id" in rows else places
    if wanted not in ids:
        known = listed(f"{each:g}" for each in np.unique(ids))
        raise InputError(
            f"{path}: there is no face {wanted}, only {known}. "
            "Correct face_id under [face] in study.toml."
        )
    return ids


def _follow(frames: list[np.ndarray], boxes_px: np.ndarray) -> np.ndarray:
    """Mark the face that continues the first largest one; trackers renumber faces freely."""
    centres = boxes_px[:, :2] + boxes_px[:, 2:] / 2
    own = np.zeros(len(boxes_px), bool)
    last, others = None, np.empty(0, int)
    for faces in filter(len, frames):
        if last is None:
            face = faces[boxes_px[faces, 2].argmax()]
        else:
            distances = np.linalg.norm(centres[faces, None] - centres[[last, *others]], axis=-1)
            nearest = distances[:, 0].argmin()
            if distances[nearest].argmin() > 0:  # it continues someone else
                continue
            face = faces[nearest]
        own[face], last = True, face
        others = faces[faces != face] if len(faces) > 1 else others
    return own
