"""A tracker that repeats its last value has lost the eye or the face."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from affectkit.io.face import read_face
from affectkit.io.gaze import GazeOptions, read_gaze
from affectkit.io.gaze.raw import GAZE_HOLD_S
from affectkit.signals.gaze.detection import detect_events, event_table
from affectkit.signals.holds import frozen

RATE_HZ = 100


def looking(seed=0, noise_deg=0.05):
    """Twenty fixations of 0.5 s."""
    random = np.random.default_rng(seed)
    places = np.repeat(random.uniform(-10, 10, (20, 2)), 50, axis=0)
    return places + random.normal(0, noise_deg, places.shape)


def samples():
    pupil = 4 + np.random.default_rng(1).normal(0, 0.01, 1000)
    table = pd.DataFrame(looking(), columns=["x_deg", "y_deg"]).assign(pupil_mm=pupil).round(4)
    return table.assign(time_s=np.arange(1000) / RATE_HZ)


def saved(table, folder):
    table.to_csv(folder / "a.csv", index=False)
    return folder / "a.csv"


def events_of(path):
    gaze = read_gaze(path)
    return event_table(gaze, detect_events(gaze).events)


@pytest.mark.parametrize("last", [235, 420, 999])
def test_a_frozen_eye_gives_what_a_lost_one_gives(tmp_path, last):
    table, signals = samples(), ["x_deg", "y_deg", "pupil_mm"]
    table.loc[221:last, signals] = np.nan
    lost, events = read_gaze(saved(table, tmp_path)), events_of(tmp_path / "a.csv")
    held = read_gaze(saved(table.ffill(), tmp_path))
    np.testing.assert_array_equal(held.positions["both"], lost.positions["both"])
    np.testing.assert_array_equal(held.pupils["both"], lost.pupils["both"])
    pd.testing.assert_frame_equal(events_of(tmp_path / "a.csv"), events)


def test_a_pupil_freezes_by_itself_and_a_whole_file_may_be_frozen(tmp_path):
    table = samples()
    table.loc[300:399, "pupil_mm"] = 4.07
    gaze = read_gaze(saved(table, tmp_path))
    assert np.flatnonzero(np.isnan(gaze.pupils["both"])).tolist() == list(range(301, 400))
    assert np.isfinite(gaze.positions["both"]).all()
    dead = table[:200].assign(x_deg=1.23, y_deg=2, pupil_mm=4)
    assert np.isnan(read_gaze(saved(dead, tmp_path)).pupils["both"]).all()
    assert events_of(tmp_path / "a.csv").empty


def test_the_devices_own_fixation_on_a_frozen_eye_is_left_out(tmp_path):
    table = samples().assign(fixation=np.minimum(np.arange(1000) // 50, 4))
    table.loc[200:, ["x_deg", "y_deg"]] = 1.5
    columns = {"x": "x_deg", "y": "y_deg", "fixation": "fixation"}
    gaze = read_gaze(saved(table, tmp_path), GazeOptions(columns=columns))
    assert gaze.events["onset_s"].tolist() == [0, 0.5, 1, 1.5]


@given(st.integers(0, 999), st.sampled_from([0.01, 0.1, 0.25, 1, 3]), st.sampled_from([1, 4, 16]))
def test_coarse_and_upsampled_gaze_is_sound(seed, step_deg, repeats):
    coarse = np.round(looking(seed) / step_deg) * step_deg
    assert not frozen(np.repeat(coarse, repeats, axis=0), 1 / RATE_HZ / repeats, *GAZE_HOLD_S).any()


def test_gaze_that_was_smoothed_into_fixations_is_sound():
    in_saccade = np.arange(1000)[:, None] % 50 < 8
    smoothed = np.where(in_saccade, looking(noise_deg=1), looking(noise_deg=0))
    assert not frozen(smoothed, 1 / RATE_HZ, *GAZE_HOLD_S).any()


def test_upsampled_gaze_freezes_too():
    upsampled = np.repeat(looking(), 4, axis=0)
    upsampled[3000:] = upsampled[3000]
    found = frozen(upsampled, 1 / RATE_HZ / 4, *GAZE_HOLD_S)
    assert np.flatnonzero(found).tolist() == list(range(3001, 4000))


@pytest.mark.parametrize("last", [129, 299])
def test_a_frozen_face_is_missing_and_one_at_rest_is_not(tmp_path, last):
    units = np.random.default_rng(0).uniform(0.5, 2, (300, 2)).round(2)
    units[20:80], units[100 : last + 1] = 0, (4.56, 0)
    table = pd.DataFrame(units, columns=["AU06_r", "AU12_r"]).assign(timestamp=np.arange(300) / 30)
    face = read_face(saved(table, tmp_path))
    assert np.flatnonzero(~face.found).tolist() == list(range(101, last + 1))
    assert np.isnan(face.values[101 : last + 1]).all()
