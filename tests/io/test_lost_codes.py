"""What programs write in place of lost samples, or beside the signal, is not signal."""

import numpy as np
import pandas as pd
import pytest

from affectkit.errors import InputError
from affectkit.io.body import read_body
from affectkit.io.eeg import read_eeg
from affectkit.io.face import read_face
from affectkit.io.gaze import GazeOptions, read_gaze

TIME_S = np.arange(200) / 100
LOST = (TIME_S >= 0.5) & (TIME_S < 0.8)
WAVE = np.sin(2 * np.pi * 10 * TIME_S).round(3)


@pytest.fixture
def write(tmp_path):
    def written(**columns):
        pd.DataFrame(columns).to_csv(tmp_path / "a.csv", index=False)
        return tmp_path / "a.csv"

    return written


@pytest.mark.parametrize("code", [-32768, -999, 9999])
@pytest.mark.parametrize("unit", ["px", "deg"])
def test_gaze_at_a_code_is_lost(write, code, unit):
    axes = {f"{axis}_{unit}": np.where(LOST, code, 5 + WAVE) for axis in "xy"}
    gaze = read_gaze(write(time=TIME_S, **axes))
    np.testing.assert_array_equal(np.isnan(gaze.positions["both"][:, 0]), LOST)


@pytest.mark.parametrize("code", [-1, 9999])
def test_skin_and_action_units_at_a_code_are_lost(write, code):
    values = np.where(LOST, code, 2 + WAVE / 10)
    skin = read_body(write(time=TIME_S, EDA=values)).traces["skin"]
    np.testing.assert_array_equal(np.isnan(skin.samples), LOST)
    face = read_face(write(timestamp=TIME_S, AU12_r=values, AU06_r=values))
    np.testing.assert_array_equal(face.found, ~LOST)


@pytest.mark.parametrize("offset_uv", [0, 300])
def test_rows_of_zeros_are_lost_only_where_the_eeg_never_comes_near_zero(write, offset_uv):
    signal = np.where(LOST, 0, 20 * WAVE + offset_uv)
    eeg = read_eeg(write(time=TIME_S, F3=signal, F4=-signal))
    np.testing.assert_array_equal(np.isnan(eeg.samples_uv[0]), LOST & (offset_uv > 0))


def test_labels_beside_numbered_channels_are_no_eeg(write):
    path = write(time=TIME_S, ch1=20 * WAVE, ch2=10 * WAVE, valence=7, mood=LOST * 1)
    assert read_eeg(path).channels == ("ch1", "ch2")


def test_gaze_stamps_that_count_rows_need_a_rate(write):
    path = write(timestamp=np.arange(200), x_deg=WAVE, y_deg=1)
    with pytest.raises(InputError, match=r"a\.csv.*count samples.*rate_hz under \[gaze\]"):
        read_gaze(path)
    np.testing.assert_allclose(read_gaze(path, GazeOptions(rate_hz=100)).time_s, TIME_S)
