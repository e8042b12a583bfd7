"""Which rows of a face table show the participant, where several faces are in view."""

from pathlib import Path

import numpy as np
import pandas as pd

from affectkit.errors import InputError, listed
from affectkit.io.face.options import FaceOptions
from affectkit.signals.face.crowd import CHOSEN, UNDECIDED, stands_out

FRAME_SIZE = ["framewidth", "frameheight"]
MOST_TRIED = 3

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
    faces = [frame[shown[frame]] for frame in frames]
    if options.face_id is not None:
        own = shown & (_face_ids(rows, frames, options.face_id, path) == options.face_id)
    elif boxes_px is None:
        own = shown
    elif options.position:
        own = _nearest(rows, boxes_px, shown, options.position, path)
    else:
        own = _evident(faces, boxes_px)
        keep = np.array([frame[own[frame].argmax()] for frame in frames])
        note = f"{CHOSEN if own.any() else UNDECIDED} To choose, {_REMEDY}."
        return keep, own[keep], (note,) if shown.any() else ()
    if boxes_px is not None and own.any():
        own = _follow(faces, boxes_px, int(own.argmax()))
    elif (
        boxes_px is None
        and len(starts) < len(rows)
        and not ("face_id" in rows and options.face_id is not None)
    ):
        remedy = f"Keep one, or {_REMEDY}" if "face_id" in rows else "Keep the participant's rows"
        raise InputError(
            f"{path}, line {rows.index[np.setdiff1d(np.arange(len(rows)), starts)[0]]}: a frame "
            f"has several rows, and no landmarks tell the faces apart. {remedy}."
        )
    keep = np.array([frame[own[frame].argmax()] for frame in frames])
    return keep, own[keep], ()


def _frame_starts(rows: pd.DataFrame) -> np.ndarray:
    for name in ("frame", "time"):
        if name in rows:
            return np.flatnonzero(rows[name] != rows[name].shift())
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


def _nearest(
    rows: pd.DataFrame,
    boxes_px: np.ndarray,
    shown: np.ndarray,
    position: tuple[float, float],
    path: Path,
) -> np.ndarray:
    """A mask of the one row whose face comes nearest to this place in the picture."""
    if not set(FRAME_SIZE) <= set(rows.columns):
        raise InputError(
            f"{path}: several faces are in view, and position needs the picture's size, which "
            f"this table lacks. In its place, {_REMEDY}."
        )
    places = (boxes_px[:, :2] + boxes_px[:, 2:] / 2) / rows[FRAME_SIZE].to_numpy()
    away = np.where(shown, np.linalg.norm(places - position, axis=1), np.inf)
    return shown & (np.arange(len(rows)) == away.argmin())


def _evident(frames: list[np.ndarray], boxes_px: np.ndarray) -> np.ndarray:
    """A mask of the rows of the face that stands out, of those in the first crowded frame."""
    crowded = max(frames, key=lambda faces: min(len(faces), 2))
    own_frame = np.repeat(np.arange(len(frames)), list(map(len, frames)))
    rows = np.concatenate(frames)
    for start in sorted(crowded, key=lambda row: -boxes_px[row, 2])[:MOST_TRIED]:
        own = _follow(frames, boxes_px, start)
        widths_px = np.zeros((2, len(frames)))
        np.maximum.at(widths_px, (1 - own[rows], own_frame), boxes_px[rows, 2])
        if stands_out(*widths_px):
            return own
    return np.zeros(len(boxes_px), bool)


def _follow(frames: list[np.ndarray], boxes_px: np.ndarray, start: int) -> np.ndarray:
    """Follow the face of one row forwards and back by its place, since trackers renumber faces."""
    centres = boxes_px[:, :2] + boxes_px[:, 2:] / 2
    own = np.zeros(len(boxes_px), bool)
    frames = [faces for faces in frames if len(faces)]
    at = next(at for at, faces in enumerate(frames) if start in faces)
    for course in frames[at:], frames[at::-1]:
        last, others = start, np.empty(0, int)
        for faces in course:
            distances = np.linalg.norm(centres[faces, None] - centres[[last, *others]], axis=-1)
            nearest = distances[:, 0].argmin()
            if distances[nearest].argmin() == 0:  # or it is nearer to another person's last place
                last = faces[nearest]
                own[last] = True
                others = faces[faces != last] if len(faces) > 1 else others
    return own
