"""A face from a photograph or a video, whose frames are upright and timed by their container."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from affectkit.errors import InputError, require
from affectkit.io.face.options import FaceOptions
from affectkit.io.image import read_image
from affectkit.signals.face.crowd import CHOOSE, CHOSEN, UNDECIDED
from affectkit.signals.face.frames import describe_frames
from affectkit.signals.face.recording import Face
from affectkit.signals.face.stalls import STALLED, HoldFinder
from affectkit.signals.face.tracking import FaceTracker

av = require("av", "face")

_REMEDY = "Copy it again from the camera, or convert it to MP4."
# Only real containers are allowed: FFmpeg would also follow playlists to other files or URLs.
_CONTAINERS = {"format_whitelist": "mov,avi,matroska,mpeg,mpegts,asf,flv"}
# Before version 19, PyAV must be told to put up with a camera's tags that are not UTF-8.
_ANY_TAGS = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}


def _open(path: Path) -> Any:
    return av.open(str(path.absolute()), options=_CONTAINERS, **_ANY_TAGS)


def grey_frames(path: Path, notes: list[str]) -> Iterator[tuple[float, np.ndarray]]:
    """Yield each frame's time from the first frame, and its pixels; add any damage to `notes`."""
    first_s, last_s = None, -np.inf
    try:
        with _open(path) as container:
            for time_s, frame in _decode(path, container, notes):
                if time_s <= last_s:
                    notes.append("Video frames whose times do not rise were left out.")
                    continue
                first_s, last_s = time_s if first_s is None else first_s, time_s
                upright = np.rot90(frame.to_ndarray(format="gray"), round(frame.rotation / 90))
                yield time_s - first_s, np.ascontiguousarray(upright)
    except av.FFmpegError as error:
        if first_s is None:
            raise InputError(
                f"{path}: cannot be read as a video ({error.strerror}). {_REMEDY}"
            ) from error
        notes.append("A video is damaged, and was read up to the damage.")
    if first_s is None:
        raise InputError(f"{path}: no frame of this video can be decoded. {_REMEDY}")


def _decode(path: Path, container: Any, notes: list[str]) -> Iterator[tuple[float, Any]]:
    stream = container.streams.best("video")
    if stream is None:
        raise InputError(f"{path}: holds no video. Name the camera's file in the face column.")
    # AVI stores no presentation times, and FFmpeg's guesses are out of order with B-frames.
    # So decoded frames take the packets' decoding times, in order.
    is_avi = container.format.name == "avi"
    slots: deque[int] = deque()
    n_packets = 0
    for packet in container.demux(stream):
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            notes.append("Damaged frames of a video were left out.")
            continue
        if packet.size:
            slots.append(packet.dts)
            n_packets = packet.dts + 1 if is_avi else n_packets + 1
        for frame in frames:
            stamp = slots.popleft() if is_avi and slots else frame.pts
            if stamp is None:
                notes.append("Video frames without a time were left out.")
            else:
                yield float(stamp * stream.time_base), frame
    if n_packets < stream.frames - 1:
        notes.append("A video ends sooner than its header says, and was read as far as it goes.")


def stated_length_s(path: Path) -> float | None:
    """A video's length by its container, without decoding it."""
    with suppress(av.FFmpegError), _open(path) as container:
        return container.duration and container.duration / av.time_base
    return None


def read_video(path: Path, options: FaceOptions) -> Face:
    """Follow the participant through a video. A damaged one is read as far as it goes."""
    notes: list[str] = []
    tracker, holds = FaceTracker(options.position), HoldFinder()
    tracked = tracker.track(grey_frames(path, notes))
    face = describe_frames(holds.watch(tracked), options.landmark_model)
    if not options.MAY_BE_STILL and (stalled := holds.stalled(face.found, face.frame_s)).any():
        face = face.without(stalled)
        notes.append(STALLED)
    return _if_evident(replace(face, notes=tuple(dict.fromkeys(notes))), tracker, options)


def read_photograph(path: Path, options: FaceOptions) -> Face:
    """A recording of one frame."""
    grey = read_image(path).grey()
    tracker = FaceTracker(options.position)
    face = describe_frames([(0.0, grey, tracker.find_in_photograph(grey))], options.landmark_model)
    return _if_evident(face, tracker, options)


def _if_evident(face: Face, tracker: FaceTracker, options: FaceOptions) -> Face:
    """Among several faces, keep the one that was followed only if it is plainly the participant."""
    if options.position or not any(others_px for _, others_px in tracker.widths_px.values()):
        return face
    if tracker.is_evident:
        return replace(face, notes=(*face.notes, f"{CHOSEN} {CHOOSE} in study.toml."))
    nothing = describe_frames(
        ((at_s, np.empty(0), None) for at_s in face.times_s), options.landmark_model
    )
    return replace(nothing, notes=(*face.notes, f"{UNDECIDED} {CHOOSE} in study.toml."))
