import numpy as np
from numpy.testing import assert_array_equal
from pytest import approx

from affectkit.simulate.gaze import simulate_gaze


def test_the_seed_decides_everything():
    first, again, other = (simulate_gaze(3, seed=seed).positions["left"] for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert not np.allclose(first, other, equal_nan=True)


def test_the_pupil_effect_begins_at_its_onset_and_reaches_its_size():
    plain, planted = (
        simulate_gaze(10, 100, pupil_effect_mm=mm, effect_onset_s=2, blinks_per_s=0)
        for mm in (0, 0.4)
    )
    effect_mm = planted.pupils["left"] - plain.pupils["left"]
    assert effect_mm[:200] == approx(0)
    assert effect_mm[600:] == approx(0.4, abs=0.002)


def test_the_events_tile_the_recording_and_lie_where_the_samples_do():
    gaze = simulate_gaze(20, pursuit_share=0.2)
    assert gaze.events["duration_s"].sum() == approx(20)
    fixations = gaze.events.query("kind == 'fixation' and duration_s > 0.1")
    middles = np.searchsorted(gaze.time_s, fixations["onset_s"] + fixations["duration_s"] / 2)
    assert gaze.positions["left"][middles] == approx(fixations[["x", "y"]].to_numpy(), abs=0.5)
