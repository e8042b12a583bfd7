"""A face from a video or a photograph."""

from dataclasses import replace
from pathlib import Path

from affectkit.io.face.container import grey_frames
from affectkit.io.face.options import FaceOptions
from affectkit.io.image import read_image
from affectkit.signals.face.frames import describe_frames
from affectkit.signals.face.recording import Face
from affectkit.signals.face.tracking import FaceTracker


def read_video(path: Path, options: FaceOptions) -> Face:
    """Follow the participant through a video. A damaged one is read as far as it goes."""
    notes: list[str] = []
    tracker = FaceTracker(options.position)
    face = describe_frames(tracker.track(grey_frames(path, notes)), options.landmark_model)
    return replace(face, notes=(*dict.fromkeys(notes), *_crowd_notes(tracker, options)))


def read_photograph(path: Path, options: FaceOptions) -> Face:
    """A recording of one frame."""
    grey = read_image(path).grey()
    tracker = FaceTracker(options.position)
    face = describe_frames([(0.0, grey, tracker.find_in_photograph(grey))], options.landmark_model)
    return replace(face, notes=_crowd_notes(tracker, options))


def _crowd_notes(tracker: FaceTracker, options: FaceOptions) -> tuple[str, ...]:
    if tracker.most_faces < 2 or options.position:
        return ()
    return (
        f"Up to {tracker.most_faces} faces are in view; the one that was largest at first was "
        "taken for the participant. To choose another, set position under [face] in study.toml.",
    )
