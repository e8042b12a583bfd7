import os
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from affectkit.errors import InputError
from affectkit.io.face import FaceOptions, read_face
from affectkit.signals.face.frames import APPEARANCE, appearance
from affectkit.signals.face.tracking import FaceTracker
from tests.face.videos import drawn_face, write_video

WALL = np.full((180, 400), 90, np.uint8)
NOISE = np.random.default_rng(0).integers(0, 256, (30, 180, 240), np.uint8)


def centres(face):
    return face.boxes_px[:, :2] + face.boxes_px[:, 2:] / 2


@pytest.mark.parametrize(
    ("name", "n_frames", "with_face"),
    [
        ("single_face.mp4", 72, 72),
        ("no_face.mp4", 95, 0),
        ("face_noface.mov", 169, 72),
        ("WolfgangLanger_Pexels.mp4", 472, 472),
    ],
)
def test_real_videos(shared_data, name, n_frames, with_face):
    face = read_face(shared_data / "face_videos" / name)
    assert len(face.found) == n_frames
    assert face.found[:with_face].sum() >= 0.97 * with_face
    assert face.found[with_face:].sum() <= 0.01 * (n_frames - with_face)
    if name == "face_noface.mov":  # two clips of different rates
        assert np.diff(face.times_s)[[10, 150]] == pytest.approx([1 / 30, 1 / 24], abs=0.002)


def test_a_cameras_tags_need_not_be_utf_8(tmp_path):
    path = write_video(tmp_path / "a.mp4", [WALL] * 3)
    assert b"VideoHandler" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"VideoHandler", b"Vid\xe9oHandler"))
    assert len(read_face(path).found) == 3


def test_real_photographs(shared_data):
    one, many = (
        read_face(shared_data / f"face_videos/{name}_face.jpg") for name in ("single", "multi")
    )
    assert (one.crops.shape, one.notes) == ((1, 100, 100), ())
    assert "faces are in view" in many.notes[0]


@pytest.mark.parametrize("suffix", [".mp4", ".avi", ".mkv"])
def test_a_moving_face_is_followed_at_its_own_times(tmp_path, suffix):
    places = 90 + 3 * np.arange(20)
    face = read_face(write_video(tmp_path / f"a{suffix}", [drawn_face(at=(x, 90)) for x in places]))
    np.testing.assert_allclose(face.times_s, np.arange(20) / 25, atol=1e-3)
    np.testing.assert_allclose(centres(face)[:, 0], places, atol=10)
    assert (face.crops.shape, face.notes) == ((4, 100, 100), ())


def test_uneven_frames_keep_the_containers_times(tmp_path):
    times_s = [0, 0.04, 0.08, 0.12, 1.0, 1.04, 1.08]
    face = read_face(write_video(tmp_path / "a.mkv", [drawn_face()] * 7, times_s=times_s))
    np.testing.assert_allclose(face.gaps_s(), [[0.16, 1.0]], atol=1e-3)


@pytest.mark.parametrize("turns", [1, 2, -1])
def test_a_phones_rotation_is_respected(tmp_path, turns):
    stored = np.rot90(drawn_face(at=(100, 90)), -turns)
    face = read_face(write_video(tmp_path / "a.mp4", [stored] * 3, rotation_deg=90 * turns))
    np.testing.assert_allclose(centres(face), [(100, 90)] * 3, atol=6)


def test_a_photograph_is_turned_by_its_camera_and_by_the_heads_tilt(tmp_path):
    tilted = cv2.warpAffine(
        drawn_face(), cv2.getRotationMatrix2D((120, 90), -38, 1), (240, 180), borderValue=90
    )
    orientation = Image.Exif()
    orientation[274] = 6
    Image.fromarray(np.rot90(tilted)).save(tmp_path / "a.jpg", exif=orientation)
    np.testing.assert_allclose(centres(read_face(tmp_path / "a.jpg")), [(120, 90)], atol=8)


def test_a_face_that_comes_and_goes_is_found_in_just_its_frames(tmp_path):
    shown = np.arange(30) // 6 % 2 == 1
    frames = [drawn_face() if one else noise for one, noise in zip(shown, NOISE, strict=True)]
    assert read_face(write_video(tmp_path / "a.mp4", frames)).found.tolist() == shown.tolist()


def test_a_bystander_never_takes_the_participants_place():
    tracker, places = FaceTracker(), []
    for frame in range(40):
        picture = drawn_face(at=(300, 90), side_px=70 + frame, onto=WALL)
        if not 10 <= frame < 30:
            picture = drawn_face(at=(100, 90), onto=picture)
        box = tracker.update(picture, frame / 5)
        places.append(round(box.x_px, -2) if box else None)
    assert places[:30] == [100] * 10 + [None] * 20
    assert places[32:] == [100] * 8


def test_the_participant_may_return_to_where_someone_else_once_was():
    both = drawn_face(at=(100, 90), onto=drawn_face(at=(300, 90), side_px=70, onto=WALL))
    tracker = FaceTracker()
    for time_s, picture in enumerate([both, *[WALL] * 6]):
        tracker.update(picture, time_s)
    assert tracker.update(drawn_face(at=(300, 90), onto=WALL), 7).x_px == pytest.approx(300, abs=6)


def test_position_chooses_among_faces(tmp_path):
    both = drawn_face(at=(100, 90), onto=drawn_face(at=(300, 90), side_px=70, onto=WALL))
    path = write_video(tmp_path / "a.mp4", [both] * 3)
    assert "Several faces" in read_face(path).notes[0]
    assert centres(read_face(path, FaceOptions(position=(0.8, 0.5))))[0, 0] == pytest.approx(
        300, abs=6
    )


def test_of_two_people_side_by_side_neither_is_taken_unasked(tmp_path):
    both = drawn_face(at=(100, 90), onto=drawn_face(at=(300, 90), onto=WALL))
    path = write_video(tmp_path / "a.mp4", [both] * 3)
    face = read_face(path)
    assert np.isnan(face.values).all()
    assert len(face.notes) == 1
    assert "set position" in face.notes[0]
    assert read_face(path, FaceOptions(position=(0.8, 0.5))).found.all()


def test_no_face_is_a_missing_recording_and_says_so(tmp_path):
    face = read_face(write_video(tmp_path / "a.mp4", NOISE[:5]))
    assert np.isnan(face.values).all()
    assert face.notes == ("No face was found, so the face is missing.",)


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_video_without_its_index_is_refused(tmp_path, kept):
    path = write_video(tmp_path / "a.mp4", NOISE[:5])
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=r"a\.mp4: cannot be read as a video"):
        read_face(path)


@pytest.mark.parametrize("suffix", [".mp4", ".avi"])
def test_a_cut_off_video_is_read_as_far_as_it_goes(tmp_path, suffix):
    index_first = {"movflags": "faststart"} if suffix == ".mp4" else None
    path = write_video(tmp_path / f"a{suffix}", NOISE[:12], options=index_first)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    face = read_face(path)
    assert 3 <= len(face.times_s) <= 7
    assert any("ends sooner" in note for note in face.notes)


def test_a_list_of_other_files_is_not_a_video(tmp_path):
    write_video(tmp_path / "other.mp4", [drawn_face()] * 2)
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(InputError, match="cannot be read as a video"):
        read_face(tmp_path / "a.mp4")


def test_appearance_finds_an_edges_direction_and_region_whatever_the_light():
    crop = np.full((100, 100), 40, np.uint8)
    crop[74:80, :] = 100
    values = appearance(crop)
    edges = {
        one.label
        for one, value in zip(APPEARANCE, values, strict=True)
        if "edges" in one.name and value
    }
    assert edges == {"mouth_left_edges_90", "mouth_right_edges_90"}
    np.testing.assert_allclose(appearance(2 * crop + 9), values, atol=1e-5)


def test_a_file_that_is_no_landmark_model_is_named(tmp_path):
    pytest.importorskip("dlib")
    (tmp_path / "model.dat").write_text("not a model")
    Image.fromarray(drawn_face()).save(tmp_path / "a.png")
    with pytest.raises(InputError, match=r"model\.dat.*68-point"):
        read_face(tmp_path / "a.png", FaceOptions(landmark_model=tmp_path / "model.dat"))


@pytest.mark.skipif("AFFECTKIT_LANDMARKS" not in os.environ, reason="needs a 68-point dlib model")
def test_landmarks_show_a_real_smile(shared_data):
    options = FaceOptions(landmark_model=Path(os.environ["AFFECTKIT_LANDMARKS"]))
    face = read_face(shared_data / "face_videos/single_face.mp4", options)
    width = face.values[:, face.measures.index(("mouth", "width"))]
    assert width[30:60].min() > 1.2 * width[:15].max()


def test_the_cascades_load_from_a_folder_that_opencv_cannot_name(tmp_path, monkeypatch):
    folder = shutil.copytree(cv2.data.haarcascades, tmp_path / "Zoë 王")
    unopened = cv2.CascadeClassifier
    monkeypatch.setattr(cv2.data, "haarcascades", str(folder))
    monkeypatch.setattr(cv2, "CascadeClassifier", lambda *path: unopened())  # as on Windows
    assert FaceTracker().find_in_photograph(drawn_face())[:2] == pytest.approx((120, 90), abs=8)
