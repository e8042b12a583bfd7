"""Drawn faces, which the detector takes for faces, and videos of them."""

from fractions import Fraction

import av
import cv2
import numpy as np


def drawn_face(smile=0.0, at=(120, 90), side_px=100, onto=None):
    """A grey picture, 180 × 240 unless it is drawn `onto` another, with a face centred `at`."""
    face = np.full((120, 120), 90, np.uint8)
    cv2.ellipse(face, (60, 60), (42, 56), 0, 0, 360, 195, -1)
    for x in (41, 79):
        cv2.ellipse(face, (x, 48), (13, 8), 0, 0, 360, 130, -1)
        cv2.ellipse(face, (x, 49), (8, 4), 0, 0, 360, 40, -1)
        cv2.line(face, (x - 11, 38), (x + 11, 38), 70, 3)
    cv2.line(face, (60, 46), (60, 67), 225, 5)
    cv2.ellipse(face, (60, 73), (9, 3), 0, 0, 360, 110, -1)
    cv2.ellipse(face, (60, 88), (round(15 + 6 * smile), round(1 + 6 * smile)), 0, 0, 180, 75, 4)
    picture = np.full((180, 240), 90, np.uint8) if onto is None else onto.copy()
    scale = side_px / 100
    move = np.array([[scale, 0, at[0] - 60 * scale], [0, scale, at[1] - 60 * scale]])
    cv2.warpAffine(
        cv2.GaussianBlur(face, (0, 0), 1.5),
        move,
        picture.shape[::-1],
        picture,
        borderMode=cv2.BORDER_TRANSPARENT,
    )
    return picture


def write_video(path, frames, rate_hz=25, times_s=None, rotation_deg=0, options=None):
    """H.264, whose frames are stored out of order. `times_s` makes their spacing uneven."""
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream("libx264", rate_hz, {"preset": "ultrafast", "bf": "2"})
        stream.height, stream.width = frames[0].shape
        if times_s is not None:
            stream.codec_context.time_base = Fraction(1, 1000)
        if rotation_deg:
            stream.set_display_rotation(rotation_deg)
        for at, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), format="gray")
            if times_s is not None:
                frame.pts, frame.time_base = round(1000 * times_s[at]), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
