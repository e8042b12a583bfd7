import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from affectkit.errors import InputError
from affectkit.signals.gaze.recording import Gaze, Screen
from affectkit.signals.recording import Marker

WIDE_PIXELS = Screen((1000, 1000), (800, 400), 400)


def test_angles_follow_each_side_of_a_pixel():
    expected = [45, -np.degrees(np.arctan(0.5))]
    assert_allclose(WIDE_PIXELS.convert([1000, 0], "px", "deg"), expected)


def test_pixels_per_degree_hold_at_the_centre():
    screen = Screen((1000, 800), px_per_deg=(40, 20))
    assert_allclose(screen.convert([504, 404], "px", "deg"), [0.1, 0.2], rtol=1e-4)


@given(st.floats(-500, 1500), st.floats(-500, 1500), st.sampled_from(["deg", "fraction"]))
def test_conversions_can_be_undone(x, y, unit):
    there = WIDE_PIXELS.convert([x, y], "px", unit)
    assert_allclose(WIDE_PIXELS.convert(there, unit, "px"), [x, y], atol=1e-6)


def test_pixels_cannot_meet_degrees_without_geometry():
    with pytest.raises(InputError, match="screen_px"):
        Gaze(np.arange(3.0)).from_pixels([1, 2])


def test_rate_ignores_pauses_and_rounded_stamps():
    time_s = np.round(np.arange(900) / 300, 3)
    assert Gaze(np.append(time_s, time_s + 60)).rate_hz == pytest.approx(300, rel=1e-3)


def test_a_cut_is_timed_from_its_onset():
    time_s = np.arange(100) / 10
    gaze = Gaze(
        time_s,
        pupils={"left": time_s},
        events=pd.DataFrame({"onset_s": [0, 1.5, 4.5], "duration_s": [1.0, 1, 2]}),
        markers=(Marker(1, "before"), Marker(3, "within")),
        clock_s=50,
    ).cut(2, 3)
    assert_allclose(gaze.time_s, time_s[:30], atol=1e-12)
    assert_allclose(gaze.pupils["left"], time_s[20:50])
    assert_allclose(gaze.events, [[0, 0.5], [2.5, 0.5]])
    assert (gaze.markers, gaze.clock_s, gaze.duration_s) == ((Marker(1, "within"),), 52, 3)
