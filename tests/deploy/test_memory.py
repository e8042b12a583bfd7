import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import affectkit as ak
from affectkit.features.blocks import Block, Features
from affectkit.features.memory import Memory
from tests.deploy.labs import listening, muse_samples, take_windows, write_muse
from tests.deploy.test_live import assert_same
from tests.studies import in_memory, noisy_trial


@given(st.integers(0, 99), st.sampled_from([0.1, 0.25, 1.0]), st.integers(1, 4))
def test_the_memory_is_a_rolling_mean_over_seconds_within_each_trial(seed, step_s, memory_s):
    random = np.random.default_rng(seed)
    values = np.where(random.random((60, 2)) < 0.2, np.nan, random.normal(size=(60, 2)))
    rows = pd.DataFrame({"trial_id": np.arange(60) // 30, "start_s": np.arange(60) % 30 * step_s})
    blocks = {
        name: Block(values, {axis: ("a", "b")})
        for name, axis in [("de", "band"), ("raw", "sample")]
    }
    found = Memory(memory_s).averaged(Features(rows, blocks))
    rolling = (
        pd.DataFrame(values).groupby(rows["trial_id"]).rolling(round(memory_s / step_s) + 1, 1)
    )
    expected = np.where(np.isnan(values), np.nan, rolling.mean())
    np.testing.assert_allclose(found["de"].values, expected, atol=1e-6)
    np.testing.assert_array_equal(found["raw"].values, values)


def faint_study(people=4):
    random = np.random.default_rng(people)
    return pd.DataFrame(
        {
            "subject": f"p{at // 8}",
            "state": "ab"[at % 2],
            "eeg": in_memory(noisy_trial(random, 4 * (at % 2), 16)),
        }
        for at in range(8 * people)
    )


@pytest.mark.parametrize("model", ["auto", "logistic"])
def test_a_memory_lifts_single_windows_and_predict_repeats_evaluate(model):
    table, same = faint_study(), {"model": model, "window": 1, "jobs": 1}
    off, on = (ak.evaluate(table, "state", memory=m, permutations=0, **same) for m in (0, None))
    without, scored = (one.findings[0].runs[model].windows for one in (off, on))
    assert scored.headline > without.headline + 0.08
    assert "by half after 4.5 s, and in full after 9 s" in on.verdict.text
    assert "averaged" not in off.verdict.text
    trained = ak.train(table[8:], "state", **same)
    windows = trained.predict_in_full(table[:8]).windows.dropna(subset="p_a")
    assert len(windows) > 120
    np.testing.assert_allclose(windows["p_a"], scored.chances[windows.index, 0], atol=1e-3)


def test_a_change_shows_after_the_stated_delay_at_any_step(muse_study, tmp_path):
    ak.train(muse_study, "state", out=tmp_path / "model", window=1, memory=4)
    model = ak.load(tmp_path / "model")
    assert any("in full after 5 s" in limit for limit in model.card["limits"])
    alert, calm = muse_samples("alert", 8), muse_samples("calm", 8, seed=1)
    files = [
        write_muse(tmp_path / f"{name}.csv", np.vstack(parts))
        for name, parts in {"change": (alert, calm), "alert": (alert, alert)}.items()
    ]
    for step in (0.25, 1):
        change, steady = (model.predict_in_full(one, step=step).windows for one in files)
        before = change["end_s"] <= 8
        np.testing.assert_allclose(change["p_calm"][before], steady["p_calm"][before], atol=1e-6)
        assert 9 < change["end_s"][change["predicted"] == "calm"].min() <= 11


def test_a_break_in_the_stream_empties_the_memory(windowed, tmp_path, headband):
    model, muse, alert = ak.load(windowed), headband(), muse_samples("alert", 4)
    expected = model.predict_in_full(write_muse(tmp_path / "a.csv", alert), step=1).windows
    with listening(model, muse, step=1) as estimates:
        muse.send(muse_samples("calm", 4))
        assert {one.predicted for one in take_windows(estimates, 3)} == {"calm"}
        muse.next_s += 2
        muse.send(alert)
        assert_same(take_windows(estimates, 3), expected)


def test_a_score_with_another_memory_stays_off_the_card(muse_study, tmp_path):
    ak.evaluate(muse_study, "state", out=tmp_path, window=2, memory=0, permutations=0)
    with pytest.raises(ak.InputError, match="another `memory`"):
        ak.train(muse_study, "state", results=tmp_path, window=2)
