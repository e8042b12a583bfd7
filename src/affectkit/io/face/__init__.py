"""Faces from OpenFace and Py-Feat tables, videos and photographs."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path

from affectkit.errors import InputError, listed
from affectkit.io import image
from affectkit.io.face.options import FaceOptions
from affectkit.signals.face.crowd import UNDECIDED
from affectkit.signals.face.recording import Face

__all__ = ["FORMATS", "FaceOptions", "read_face", "recognises"]

VIDEOS = (".mp4", ".mov", ".avi", ".mkv", ".webm", ".m4v", ".mpg", ".mpeg", ".mts", ".wmv", ".flv")
# The module and function that read each kind of file; a module is imported when first needed.
FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".xlsx", ".gz"), "table.read_face_table"),
    **dict.fromkeys(VIDEOS, "video.read_video"),
    **dict.fromkeys(sorted(image.SUFFIXES), "video.read_photograph"),
}


def recognises(path: Path) -> bool:
    """Whether a file is a video or a table of action units. A picture may be a stimulus instead."""
    from affectkit.io.face import table

    return path.suffix.lower() in VIDEOS or table.recognises(path)


def read_face(path: str | Path, options: FaceOptions | None = None) -> Face:
    """Read the participant's face. A file in which none is found gives a recording without one."""
    path = Path(path)
    if path.suffix.lower() not in FORMATS:
        raise InputError(
            f"{path}: '{path.suffix}' is not a known kind of face file. "
            f"Use one of {listed(FORMATS, most=30)}."
        )
    module, function = FORMATS[path.suffix.lower()].split(".")
    read = getattr(import_module(f"{__name__}.{module}"), function)
    face: Face = read(path, options or FaceOptions())
    if not face.found.any():
        is_explained = any(note.startswith(UNDECIDED) for note in face.notes)
        note = "No face was found, so the face is missing."
        return face if is_explained else replace(face, notes=(*face.notes, note))
    if len(face.gaps_s()):
        gap_note = "Some frames are absent or show no face; they count as missing, at their times."
        return replace(face, notes=(*face.notes, gap_note))
    return face
