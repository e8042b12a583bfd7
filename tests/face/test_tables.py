import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from affectkit.errors import InputError
from affectkit.io.face import FaceOptions, read_face
from affectkit.signals.face.regions import shape_measures

POINTS = np.random.default_rng(0).uniform(0, 100, (68, 2))


def openface(n_frames=60, rate_hz=30, **columns):
    frames = np.arange(n_frames)
    tracking = {"frame": frames + 1, "timestamp": (frames / rate_hz).round(3), "confidence": 0.98}
    return pd.DataFrame({**tracking, "success": 1, "AU12_r": 1.5, "pose_Ry": np.pi / 6} | columns)


def py_feat(frames, rate_hz=25, **columns):
    clock = [f"{int(at // 60):02}:{int(at % 60):02}" for at in np.asarray(frames) / rate_hz]
    box = {"FaceRectX": 10, "FaceRectY": 10, "FaceRectWidth": 100, "FaceRectHeight": 100}
    described = {"FaceScore": 0.99, "Yaw": 0.5, "AU12": 0.7, "happiness": 0.9, "input": "a, b.mp4"}
    return pd.DataFrame({**box, **described, "frame": frames, "approx_time": clock} | columns)


def measure(face, label):
    return face.values[:, [one.label for one in face.measures].index(label)]


@pytest.fixture
def read(tmp_path):
    def write_and_read(table, style=None, **options):
        table.to_csv(tmp_path / "face.csv", index=False, **style or {})
        return read_face(tmp_path / "face.csv", FaceOptions(**options))

    return write_and_read


@pytest.mark.parametrize(
    ("name", "frames", "rate_hz"), [("openface2_demo", 490, 25), ("openface1_test", 100, 1000)]
)
def test_real_openface_files(shared_data, name, frames, rate_hz):
    path = shared_data / f"formats/gaze/openface/{name}.csv"
    face, table = read_face(path), pd.read_csv(path, skipinitialspace=True)
    assert (face.found.sum(), face.landmarks_px.shape) == (frames, (frames, 68, 2))
    assert 1 / face.frame_s == pytest.approx(rate_hz)
    assert [sum(one.name.endswith(kind) for one in face.measures) for kind in ("_r", "_c")] == [
        17,
        18,
    ]
    np.testing.assert_allclose(measure(face, "AU12_r"), table["AU12_r"], rtol=1e-6)
    np.testing.assert_allclose(face.landmarks_px[:, 30], table[["x_30", "y_30"]], rtol=1e-6)
    assert any("not believable" in note for note in face.notes) == (rate_hz == 1000)
    assert read_face(path, FaceOptions(rate_hz=20)).duration_s == pytest.approx(frames / 20)


@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}, {"sep": "\t"}])
def test_failed_and_doubtful_frames_are_missing(read, style):
    table = openface()
    table.loc[10:19, ["success", "AU12_r"]] = 0
    table.loc[20:24, "confidence"] = 0.2
    face = read(table, style)
    assert np.flatnonzero(np.isnan(measure(face, "AU12_r"))).tolist() == list(range(10, 25))
    assert (np.nanmean(measure(face, "AU12_r")), measure(face, "head_yaw_deg")[0]) == pytest.approx(
        (1.5, 30)
    )
    np.testing.assert_allclose(face.gaps_s(), [[10 / 30, 25 / 30]], atol=0.002)


@pytest.mark.parametrize("clock_s", [0, 1.7e9])
def test_absent_first_frames_do_not_shift_the_rest(read, clock_s):
    table = openface(120)[60:]
    face = read(table.assign(timestamp=table["timestamp"] + clock_s))
    assert face.times_s[0] == pytest.approx(2, abs=0.002)
    assert (face.clock_s or 0) == pytest.approx(clock_s, abs=0.002)


def test_a_frame_count_that_began_before_the_clock_shifts_nothing(read):
    face = read(openface(120, frame=np.arange(301, 421)))
    np.testing.assert_allclose(face.times_s, np.arange(120) / 30, atol=0.001)
    assert face.clock_s is None


@pytest.mark.parametrize("code", [-999, -1, 9999])
def test_one_lost_measure_is_missing_in_frames_that_show_a_face(read, code):
    lost = np.arange(60) < 10
    signed = np.where(lost, -1, -0.5)
    table = openface(AU12_r=np.where(lost, code, 1.5), AU06_r=0.5, AU04_r=signed)
    face = read(table.assign(pose_Ry=np.where(lost, -999, 0.0)))
    assert face.found.all()
    for label in "AU12_r", "head_yaw_deg":
        np.testing.assert_array_equal(np.isnan(measure(face, label)), lost)
    np.testing.assert_array_equal(measure(face, "AU04_r"), signed)


def test_confidence_in_percent_and_degrees_beside_a_position_are_read_as_such(read):
    sure = np.arange(60) >= 40
    face = read(py_feat(np.arange(60), FaceScore=np.where(sure, 98, 3), Yaw=20.0, X=0, Y=0, Z=1))
    np.testing.assert_array_equal(face.found, sure)
    assert measure(face, "head_yaw_deg")[-1] == 20


def test_a_position_in_pixels_is_refused():
    with pytest.raises(ValueError, match="less than or equal to 1"):
        FaceOptions(position=(640, 360))


@pytest.mark.parametrize("rate_hz", [24, 25, 30, 12.5])
def test_py_feat_gives_its_rate_through_whole_seconds(read, rate_hz):
    table = py_feat(np.arange(0, 900, 3), rate_hz)
    table.iloc[5, :8] = np.nan
    face = read(table)
    np.testing.assert_allclose(face.times_s, table["frame"] / rate_hz, rtol=0.002)
    assert np.flatnonzero(~face.found).tolist() == [5]
    assert [one.label for one in face.measures] == ["AU12", "head_yaw_deg"]


def test_py_feat_writes_radians_beside_a_position_and_degrees_without(read):
    assert measure(read(py_feat(range(99))), "head_yaw_deg")[0] == 0.5
    assert measure(read(py_feat(range(99), X=0, Y=0, Z=9)), "head_yaw_deg")[0] == pytest.approx(
        28.648, abs=1e-3
    )


def test_the_participant_is_followed_among_other_faces(read):
    own, other = py_feat(range(50)), py_feat(range(50), FaceRectX=400, FaceRectWidth=80, AU12=0.1)
    other.loc[40:, "FaceRectWidth"] = 150
    table = pd.concat([other, own.drop(range(20, 30))]).sort_values("frame", kind="stable")
    face = read(table)
    assert np.flatnonzero(~face.found).tolist() == list(range(20, 30))
    assert np.nanmin(measure(face, "AU12")) == pytest.approx(0.7)
    assert "Several faces" in face.notes[0]
    assert measure(read(table, face_id=0), "AU12").max() == pytest.approx(0.1)


def test_someone_who_leans_in_at_the_start_is_not_the_participant(read):
    helper = py_feat(range(8), FaceRectX=400, FaceRectWidth=150, AU12=0.1)
    face = read(pd.concat([helper, py_feat(range(50))]).sort_values("frame", kind="stable"))
    np.testing.assert_allclose(measure(face, "AU12"), 0.7)


def test_of_two_people_side_by_side_neither_is_taken_unasked(read):
    own = py_feat(range(50))
    other = own.assign(FaceRectX=400, FaceRectWidth=1.05 * own["FaceRectWidth"], AU12=0.1)
    table = pd.concat([other, own]).sort_values("frame", kind="stable")
    assert not read(table).found.any()
    assert "set face_id" in read(table).notes[0]
    np.testing.assert_allclose(measure(read(table, face_id=1), "AU12"), 0.7)


TWO_FACES = pd.concat([openface(face_id=0), openface(face_id=1)]).sort_values("frame")


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (openface()[:0], {}, "no frames"),
        (openface().drop(columns=["AU12_r", "pose_Ry"]), {}, "no action units"),
        (openface(timestamp=0), {}, "rate_hz"),
        (py_feat(range(20)), {}, "too coarse.*rate_hz"),
        (pd.concat([openface(), openface()]), {}, "line 62: 'frame'.*does not rise"),
        (TWO_FACES, {}, "line 3.*face_id"),
        (TWO_FACES, {"face_id": 2}, "no face 2, only 0, 1"),
    ],
)
def test_unusable_tables_are_refused_with_a_remedy(read, table, options, message):
    with pytest.raises(InputError, match=f"face.csv.*{message}"):
        read(table, **options)


@given(st.floats(0.1, 10), st.floats(-3, 3), st.floats(-500, 500))
def test_shape_does_not_depend_on_distance_roll_or_place(scale, roll, shift_px):
    turn = scale * np.array([[np.cos(roll), np.sin(roll)], [-np.sin(roll), np.cos(roll)]])
    for original, moved in shape_measures(np.stack([POINTS, POINTS @ turn + shift_px])).values():
        assert moved == pytest.approx(original, abs=1e-9)


def test_shape_is_in_units_of_the_distance_between_the_eyes():
    points = np.zeros((1, 68, 2))
    points[0, [36, 45, 48, 54]] = [(0, 0), (100, 0), (20, 70), (80, 70)]
    points[0, [51, 57]] = (50, 75)
    measures = {measure.label: values[0] for measure, values in shape_measures(points).items()}
    assert (measures["mouth_width"], measures["mouth_corner_lift"]) == pytest.approx((0.6, 0.05))


def test_a_header_retyped_with_spaces_loses_no_measure(read):
    retyped = read(openface().rename(columns=lambda name: name.replace("_", " ").title()))
    assert retyped.measures == read(openface()).measures


def stamped(step, name="timestamp"):
    return pd.DataFrame({name: np.round(np.arange(60) * step, 3), "AU12": 0.5})


@pytest.mark.parametrize(
    ("table", "step_s"),
    [
        (openface(timestamp=np.arange(60) * 40), 0.04),
        (openface(timestamp=np.arange(60) * 20), 0.02),
        (stamped(100 / 3), 1 / 30),
        (stamped(1e6 / 60), 1 / 60),
        (stamped(1000), 1),
        (stamped(5, "Time [ms]"), 0.005),
        (stamped(5, "timestamp_s"), 5),
        (stamped(5).assign(frame=np.arange(60) * 150), 5),
    ],
)
def test_the_unit_of_time_is_stated_or_evident(read, table, step_s):
    np.testing.assert_allclose(read(table).times_s, np.arange(60) * step_s, atol=1e-5)


@pytest.mark.parametrize("step", [3, 5, 10, 20, 30, 60, 5000])
def test_stamps_that_fit_two_units_are_refused_until_one_is_given(read, step):
    with pytest.raises(InputError, match=r"face.csv, line 3.*time_unit"):
        read(stamped(step))
    assert read(stamped(step), time_unit="s").times_s[1] == step
    assert read(stamped(step), time_unit="ms").times_s[1] == pytest.approx(step / 1000)


def test_a_rate_replaces_unbelievable_stamps_even_without_frame_numbers(read):
    assert not read(stamped(0.001)).is_timed
    assert read(stamped(0.001), rate_hz=30).duration_s == pytest.approx(2)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("options", "smiles"),
    [
        ({}, [0.9]),
        ({"face_id": 0}, [0.1, 0.9]),
        ({"face_id": 1}, [0.1, 0.9]),
        ({"position": (0.8, 0.1)}, [0.1]),
    ],
)
def test_one_person_is_followed_when_faces_change_rows(read, options, smiles, seed):
    small = py_feat(range(250), FaceRectX=400, FaceRectWidth=80, AU12=0.1)
    table = pd.concat([py_feat(range(250), AU12=0.9), small]).sample(frac=1, random_state=seed)
    table = table.sort_values("frame", kind="stable").assign(FrameWidth=640, FrameHeight=480)
    (smile,) = set(measure(read(table, **options), "AU12"))
    assert round(float(smile), 3) in smiles


def test_a_position_is_not_ignored_where_a_table_lacks_the_pictures_size(read):
    table = pd.concat([py_feat(range(50)), py_feat(range(50), FaceRectX=400)]).sort_values("frame")
    with pytest.raises(InputError, match="In its place, set face_id"):
        read(table, position=(0.8, 0.5))
    assert read(table, face_id=1).found.all()


def test_py_feat_2_has_a_mesh_beside_its_landmarks(read):
    columns = {f"{axis}_{at}": POINTS[at, "xy".index(axis)] for axis in "xy" for at in range(68)}
    columns |= {f"mesh_{axis}_{at}": 1.0 for axis in "xyz" for at in range(478)}
    columns |= {"X": 0, "Y": 0, "Z": 9, "gaze_yaw": 0.1, "valence": 0.2, "Identity": None}
    face = read(py_feat(range(39), 30, **columns))
    np.testing.assert_allclose(face.landmarks_px[0], POINTS, rtol=1e-6)
    assert (face.duration_s, measure(face, "head_yaw_deg")[0]) == pytest.approx(
        (1.3, 28.648), abs=1e-3
    )


@pytest.mark.parametrize("style", [{}, {"sep": "\t"}])
def test_openface_3_is_timed_by_its_frames_and_measures_only_a_frames_first_face(read, style):
    own, other = [10, 10, 110, 110, 0.99, *[5.0] * 10], [400, 10, 450, 60, 0.9, *[5.0] * 10]
    units = [[0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 1e-5]]
    faces = [(0, 0, own), (1, None, None), (2, 0, other), (2, 1, own), (3, 0, own), (3, 1, other)]
    table = pd.DataFrame(faces, columns=["frame_index", "face_id", "face_detection"])
    table.insert(0, "timestamp", "2025-06-12 10:00:00")
    table["action_units"] = [box and units for box in table["face_detection"]]
    with pytest.raises(InputError, match="rate_hz"):
        read(table, style)
    face = read(table, style, rate_hz=10)
    assert face.times_s.tolist() == [0, 0.1, 0.2, 0.3]
    np.testing.assert_allclose(measure(face, "AU12"), [0.6, np.nan, np.nan, 0.6])
    assert face.found.tolist() == [True, False, False, True]
