import cv2
import numpy as np
import pytest

from affectkit.io.face import FaceOptions, read_face
from affectkit.io.face.options import StimulusFaceOptions
from affectkit.io.face.video import grey_frames
from affectkit.live.camera import open_camera
from affectkit.live.feeds import Window
from affectkit.signals.face.stalls import STALLED
from tests.face.videos import drawn_face, write_video

RATE_HZ = 10


def filmed(count, sway_px=4.0):
    noise = np.random.default_rng(0).normal(0, 2, (count, 180, 240))
    faces = [drawn_face(at=(120 + sway_px * np.sin(step / 2), 90)) for step in range(count)]
    return list((faces + noise).round().astype(np.uint8))


def read(folder, frames, options=None, rate_hz=RATE_HZ):
    return read_face(write_video(folder / "a.mp4", frames, rate_hz), options)


def test_a_stall_is_missing_though_a_clock_runs_in_the_corner(tmp_path):
    frames = filmed(30)
    frames = [one.copy() for one in frames[:15] + [frames[15]] * 20 + frames[20:]]
    for count, frame in enumerate(frames):
        cv2.putText(frame, str(count), (2, 14), cv2.FONT_HERSHEY_PLAIN, 1, 255)
    face = read(tmp_path, frames)
    np.testing.assert_allclose(face.gaps_s(), [[1.6, 3.5]], atol=0.15)
    assert STALLED in face.notes
    assert np.isnan(face.values[~face.found]).all()
    assert np.isfinite(face.values[face.found]).all()
    assert len(face.crops) == len(face.crop_times_s)
    assert not ((face.crop_times_s > 1.8) & (face.crop_times_s < 3.4)).any()


def test_a_video_that_never_changes_is_missing_unless_it_is_a_stimulus(tmp_path):
    frames = filmed(1) * 30
    assert not read(tmp_path, frames).found.any()
    assert read(tmp_path, frames, StimulusFaceOptions()).found.all()


def test_a_person_who_sits_very_still_is_kept(tmp_path):
    assert read(tmp_path, filmed(15) + filmed(30, sway_px=0.3)).found.all()


def test_a_face_of_which_compression_leaves_only_the_blinks_is_kept(tmp_path):
    rest = [drawn_face()] * 20
    assert read(tmp_path, [*rest, drawn_face(0.5), drawn_face(1), *rest]).found.all()


@pytest.mark.parametrize("copies", [2, 6])
def test_a_low_rate_padded_with_copies_is_kept(tmp_path, copies):
    frames = [frame for frame in filmed(72 // copies) for _ in range(copies)]
    assert read(tmp_path, frames, rate_hz=30).found.all()


def test_live_drops_a_face_that_stands(tmp_path):
    video = write_video(tmp_path / "a.mp4", filmed(1) * 20, rate_hz=5)
    feed = open_camera(video, FaceOptions(), iter([0, 4]).__next__, alone=True)
    for _ in range(2):
        feed.poll(Window(0, 0, 4), [])
    assert [face.found.item() for face in feed.between(-1, 4)[1]] == [True] * 13 + [False] * 7


def test_a_freeze_planted_in_a_real_video(shared_data, tmp_path):
    frames = [grey for _, grey in grey_frames(shared_data / "face_videos" / "single_face.mp4", [])]
    face = read(tmp_path, frames[:40] + [frames[40]] * 45, rate_hz=30)
    np.testing.assert_allclose(face.gaps_s(), [[41 / 30, 85 / 30]], atol=0.15)
