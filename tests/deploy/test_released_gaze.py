"""The models in `released/gaze` were trained by 0.1.0 on `write_gaze_study` with seed 0."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import affectkit as ak
from affectkit.signals.gaze.detection import find_events
from affectkit.signals.gaze.events import Kind
from affectkit.signals.gaze.options import EventOptions
from affectkit.signals.gaze.track import Track
from affectkit.simulate.gaze import simulate_gaze

RELEASED = Path(__file__).with_name("released") / "gaze"
PX_PER_DEG = 38
SCREEN = "[gaze]\nscreen_px = [1920, 1080]\nscreen_mm = [530, 298]\ndistance_mm = 600\n"


def write_gaze_study(folder, people, seed, trials=8):
    """Fixations are shorter when people are alert."""
    rows = []
    for person, trial in np.ndindex(people, trials):
        state, name = ("alert", "calm")[trial % 2], f"p{person}_{trial}.csv"
        fixation_s = 0.25 if state == "alert" else 0.33
        gaze = simulate_gaze(8, 120, seed=[seed, person, trial], fixation_s=fixation_s)
        x, y = gaze.positions["left"].T
        samples = {
            "time_s": gaze.time_s,
            "x_px": 960 + PX_PER_DEG * x,
            "y_px": 540 + PX_PER_DEG * y,
            "pupil_mm": gaze.pupils["left"],
        }
        pd.DataFrame(samples).round(4).to_csv(folder / name, index=False)
        rows.append({"subject": f"p{person}", "gaze": name, "state": state})
    pd.DataFrame(rows).to_csv(folder / "trials.csv", index=False)
    (folder / "study.toml").write_text(SCREEN)


@pytest.mark.parametrize("name", ["gaze", "ictd", "gazetrait"])
def test_a_released_gaze_model_predicts_what_it_did(name, tmp_path):
    write_gaze_study(tmp_path, people=1, seed=1)
    then = pd.read_csv(RELEASED / f"format1_{name}.csv")
    now = ak.load(RELEASED / f"format1_{name}.model").predict(tmp_path)
    assert now["predicted"].tolist() == then["predicted"].tolist()
    np.testing.assert_allclose(now["p_alert"], then["p_alert"], atol=1e-3)


def test_the_released_manuals_call_for_bare_arrays_finds_the_true_saccades():
    gaze = simulate_gaze(20, blinks_per_s=0)
    events = find_events(Track.of(gaze.time_s, *gaze.positions["left"].T), EventOptions())
    assert (events["kind"] == Kind.SACCADE).sum() == (gaze.events["kind"] == "saccade").sum()
