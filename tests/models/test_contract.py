"""What every model promises."""

import numpy as np
import pandas as pd
import pytest

import affectkit as ak
from affectkit.models.registry import MODELS, model_class
from affectkit.simulate.study import simulate_study

STRONG = {"eeg": 1.3, "gaze": 0.6, "face": 1.0}
# Small enough to be quick; everything else is the default.
SETTINGS = {
    "attgraph": "members=2,adapt_steps=10",
    "emfnn": "size=small,picture=colour,members=2,patience=4",
    **dict.fromkeys(("ictd", "emotrans"), "members=2"),
    **{"forest": "trees=30", "boosting": "trees=20"},
}


def choice(name, epochs=None):
    settings = [SETTINGS[name]] if name in SETTINGS else []
    if epochs and "epochs" in model_class(name).SETTINGS.model_fields:
        settings.append(f"epochs={epochs}")
    return f"{name}:{','.join(settings)}"


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    """Trials of a strong feeling and of none, with the class as `label`."""
    folder = tmp_path_factory.mktemp("study")
    table = simulate_study(folder, people=6, clips=60, trial_s=3, effects=STRONG, noise=0).trials
    valence = table["valence"].replace("", "nan").astype(float)
    table = table.assign(label=np.where(valence > 6, "high", "low"), stimulus="")
    return table[(valence > 6.4) | valence.between(4.3, 5.2)].reset_index(drop=True)


def held_out(table, name, epochs=None):
    return ak.evaluate(table, "label", choice(name, epochs), folds=2, permutations=0, jobs=1)


@pytest.mark.parametrize("name", MODELS)
def test_it_learns_a_planted_effect_and_predicts_the_same_after_saving(name, trials, tmp_path):
    new = trials["subject"] > "p04"
    model = ak.train(trials[~new], "label", choice(name), tmp_path / "model", jobs=1)
    rows = model.predict(trials[new])
    assert (rows["true"] == rows["predicted"]).groupby(rows["true"]).mean().mean() > 0.7
    pd.testing.assert_frame_equal(ak.load(tmp_path / "model").predict(trials[new]), rows, atol=1e-6)


@pytest.mark.parametrize("name", MODELS)
def test_it_stays_at_chance_without_an_effect_and_sees_nothing_of_held_out_people(name, trials):
    table = trials.assign(label=np.random.default_rng(0).permutation(trials["label"]))
    results = held_out(table, name, epochs=2)
    assert results.score == pytest.approx(0.5, abs=0.13)

    before = results.predictions.query("fold == '1'").set_index(["subject", "trial"])
    scored = table["subject"].isin(before.index.get_level_values("subject"))
    table.loc[scored, "label"] = table["label"].map({"low": "high", "high": "low"})
    fewer = table[~scored | (table.index % 2 == 0)]
    after = held_out(fewer, name, epochs=2).predictions.query("fold == '1'")
    after = after.set_index(["subject", "trial"])
    assert (after["true"] != before["true"][after.index]).all()
    np.testing.assert_allclose(after["p_high"], before["p_high"][after.index], atol=1e-5)


@pytest.mark.parametrize("calibration", ["none", "unlabelled", "labelled:2"])
@pytest.mark.parametrize("kind", ["subject", "trial"])
@pytest.mark.parametrize("name", ["auto", "logistic", "attgraph"])
def test_a_scored_label_never_moves_its_own_fold(name, kind, calibration, trials):
    table = trials[trials["subject"] <= "p03"].reset_index(drop=True)
    options = {"hold_out": kind, "calibration": calibration, "folds": 2, "inputs": "eeg"}
    options["channels"] = "F3,F4,Cz,O1"

    def last_fold():
        results = ak.evaluate(table, "label", choice(name, 2), permutations=0, jobs=1, **options)
        rows = results.predictions
        return rows[rows["fold"] == rows["fold"].iloc[-1]]

    before = last_fold()
    table.loc[table.index[-1], "label"] = {"low": "high", "high": "low"}[table["label"].iloc[-1]]
    after = last_fold()
    assert (before["true"] != after["true"]).sum() == 1
    np.testing.assert_array_equal(before["p_high"], after["p_high"])
