import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import affectkit as ak
from affectkit.modalities import MODALITIES
from affectkit.models.regression import Residuals, indicators
from affectkit.study.config import Config
from affectkit.study.table import build_study
from affectkit.study.trace_targets import read_trace_target
from tests.toy_modality import MAT
from tests.traced_studies import traced_study

TARGET = "trace.valence:continuous"
QUICK = {"window": 2, "cache": False, "jobs": 1}


@pytest.fixture(autouse=True)
def mat(monkeypatch):
    monkeypatch.setitem(MODALITIES, "mat", MAT)


def evaluate(table, target=TARGET, permutations=200, **options):
    return ak.evaluate(table, target, folds=2, permutations=permutations, **QUICK, **options)


def rewrite(path, change):
    trace = pd.read_csv(path)
    trace.assign(valence=change(trace["valence"].to_numpy())).to_csv(path, index=False)


def test_a_planted_effect_is_claimed_at_its_delay_and_reported(tmp_path):
    table, out = traced_study(tmp_path, "effect", seconds=48), tmp_path / "out"
    results = evaluate(table, out=out)
    assert results.verdict.is_plain
    assert "lag 2 s behind" in results.verdict.text
    assert "gives p = 0.005, the smallest that this design can reach" in results.verdict.text
    results.save(tmp_path / "saved")
    assert ak.load_results(tmp_path / "saved").to_json() == results.to_json()

    rows = pd.read_csv(out / "predictions.csv")
    assert len(rows) == 10 * 23  # The last window's rating would lie beyond the trial.
    own = rows[rows["subject"] == "p3"]
    assert (own["end_s"] - own["start_s"] == 2).all()
    rated = pd.read_csv(table["trace"][3])["valence"].to_numpy()
    assert own["true"].tolist() == approx(rated[8:].reshape(-1, 8).mean(axis=1), abs=1e-5)
    within = rows[["true", "predicted"]].groupby(rows["subject"]).transform(lambda x: x - x.mean())
    (score,) = json.loads((out / "results.json").read_text())["scores"]
    assert score["correlation"] == approx(within.corr().iloc[0, 1], abs=0.01)
    assert (score["delay_s"], score["trials"], score["windows"]) == (2, 10, 230)
    drawn = pd.read_csv(out / "figures/traces.csv").query("title == 'p3 trial 1, film 0'")
    assert drawn["rated"].tolist() == approx(own["true"].tolist())

    model = ak.train(table[:-1], TARGET, out=tmp_path / "model", **QUICK)
    assert ak.load(tmp_path / "model").card["delay_s"] == 2
    new = model.predict_in_full(table[-1:], cache=False)
    assert any("delay of 2 s" in note.text for note in new.notes)
    assert new.windows["true"][:-1].tolist() == approx(rows["true"][-23:].tolist())
    assert new.score.headline > 0.6
    assert new.score_text.startswith("Score on 23 windows in 1 of 1 trials")
    assert "true" not in model.predict(table[-1:].drop(columns="trace"), cache=False)
    # A trace is safe even where it was an earlier output, which `predict` is free to replace.
    model.predict(table[-1:], out=out / "a.csv", cache=False)
    with pytest.raises(ak.InputError, match="this command reads it"):
        model.predict(table[-1:].assign(trace=str(out / "a.csv")), out=out / "a.csv")


@pytest.mark.parametrize("target", [TARGET, "trace.valence:5"])
def test_signals_that_only_tell_the_moment_are_put_down_to_time(tmp_path, target):
    results = evaluate(traced_study(tmp_path, "moment", seed=1), target)
    assert results.verdict.rivals[0] == "time"
    assert "the moment in the stimulus" in results.verdict.text.partition(".\n")[0]
    if target == TARGET:
        assert results.verdict.text.startswith("The stimulus explains the score")
        rows = results.predictions
        moments = rows.groupby("start_s")["true"]
        others = (moments.transform("sum") - rows["true"]) / (moments.transform("size") - 1)
        alone = results.findings[0].controls["moment_alone"].predicted
        assert alone[others.notna()] == approx(others.dropna(), abs=1e-5)


def test_a_held_out_trace_never_moves_its_fold_or_its_delay(tmp_path):
    table = traced_study(tmp_path, "drift", people=4, films=2, seconds=32)
    before = evaluate(table, permutations=0).findings[0].first
    held_out = (before.rows["fold"] == "1").to_numpy()
    for path in table["trace"][table["subject"].isin(before.rows["subject"][held_out])]:
        rewrite(path, lambda ratings: 3 * ratings[::-1])
    after = evaluate(table, permutations=0).findings[0].first
    again = (after.rows["fold"] == "1").to_numpy()
    assert after.delays_s["1"] == before.delays_s["1"]
    np.testing.assert_array_equal(after.predicted[again], before.predicted[held_out])
    assert after.predicted[~again][0] != before.predicted[~held_out][0]


def test_another_study_is_scored_on_its_own_traces(tmp_path):
    studies = []
    for seed in range(2):
        (folder := tmp_path / str(seed)).mkdir()
        table = traced_study(folder, "effect", seed, people=3)
        table["trace"] = [Path(one).name for one in table["trace"]]
        studies.append(build_study(table, Config(folder=folder)))
    results = ak.evaluate(studies[0], TARGET, test=studies[1], permutations=0, delay=0, **QUICK)
    rated = pd.read_csv(tmp_path / "1/p0_0.csv")["valence"].to_numpy().reshape(-1, 8)
    assert results.predictions["true"][:30].tolist() == approx(rated.mean(axis=1), abs=1e-5)


@pytest.mark.parametrize("same_film", [False, True])
def test_two_studies_share_a_film_only_if_their_traces_do(tmp_path, same_film):
    tables = []
    for seed in range(2):
        (folder := tmp_path / str(seed)).mkdir()
        tables.append(traced_study(folder, "moment", seed, people=8))
    tables = [tables[0][:4], tables[0][4:] if same_film else tables[1][:4]]
    studies = [build_study(one.reset_index(drop=True), Config()) for one in tables]
    (finding,) = ak.evaluate(studies, TARGET, permutations=0, delay=0, **QUICK).findings
    assert len(set(finding.design.moments.stimuli)) == (1 if same_film else 2)


def test_check_names_every_bad_trace_and_what_is_left_out(tmp_path):
    table = traced_study(tmp_path, "effect", people=4, seconds=32)
    paths = [Path(one) for one in table["trace"]]
    rewrite(paths[0], lambda ratings: 5)
    pd.read_csv(paths[1])[:64].to_csv(paths[1], index=False)
    checkup = ak.check(table, TARGET, **QUICK)
    notes = {(note.text, note.place) for note in checkup.notes}
    assert any("never changes" in text and place == "p0_0.csv" for text, place in notes)
    assert any("8 of a trial's windows" in text and "p1" in place for text, place in notes)
    assert checkup.designs[TARGET][0] == "40 windows in 3 trials of 3 people."

    paths[2].unlink()
    pd.read_csv(paths[3]).eval("time = time + 900").to_csv(paths[3], index=False)
    missing, late = ak.check(table, **QUICK).problems
    assert "p2_0.csv: the file does not exist" in missing
    assert "p3_0.csv runs from 900" in late


def test_what_needs_one_label_a_trial_refuses_a_trace(tmp_path):
    table = traced_study(tmp_path, "effect", people=2, seconds=32).assign(mood=["a", "b"])
    for command, target, options, message in [
        (ak.compare, TARGET, {}, "one label a trial"),
        (ak.explain, TARGET, {}, "one label a trial"),
        (ak.evaluate, TARGET, {"calibration": "labelled:1"}, "one label a trial"),
        (ak.evaluate, [TARGET, "mood"], {}, "Run them apart"),
        (ak.evaluate, "mood", {"delay": 2}, "goes with a trace"),
        (ak.evaluate, TARGET, {"window": 12, "cache": False}, "Choose a shorter"),
    ]:
        with pytest.raises(ak.InputError, match=message):
            command(table, target, **options)


def test_crossed_levels_are_taken_out_as_least_squares_would():
    random = np.random.default_rng(0)
    trials, moments = np.array(np.nonzero(random.random((12, 20)) < 0.8))
    values = random.standard_normal((len(trials), 3)) + np.c_[trials + moments**2 / 50]
    exact = Residuals(trials, [indicators(moments)])(values)
    assert Residuals(trials, levels=moments)(values) == approx(exact, abs=0.01)


def test_real_presses_give_the_labels_that_came_with_them(shared_data):
    folder = shared_data / "cybersick"
    rows = pd.read_csv(folder / "trials.csv")
    table = rows[["subject"]].drop_duplicates()
    table["trace"] = [str(folder / f"presses/{one}.csv") for one in table["subject"]]
    target = read_trace_target(ak.read_study(table), "trace", 5)
    windows = rows.assign(trial_id=pd.factorize(rows["subject"])[0], start_s=rows["onset"])
    assert np.mean(target.of_rows(windows) == (rows["sick"] == "yes")) > 0.99
