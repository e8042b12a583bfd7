import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.metrics import balanced_accuracy_score

import affectkit as ak
from tests.studies import column_table, evaluate_columns, in_memory, noisy_trial


def said(results):
    return results.verdict.text


def test_the_score_is_near_the_best_possible_for_a_known_effect():
    results = evaluate_columns(column_table(people=10, trials=60, effect=1.5), permutations=200)
    assert results.score == pytest.approx(norm.cdf(1.5 / 2), abs=0.04)
    assert said(results).startswith("The model reads label better than chance")


def test_shuffled_labels_score_at_chance():
    scores = [
        evaluate_columns(column_table(effect=0, seed=seed), folds=4).score for seed in range(8)
    ]
    assert np.mean(scores) == pytest.approx(0.5, abs=0.04)


def test_windows_of_one_trial_never_stand_on_both_sides():
    def score(seed):
        random = np.random.default_rng(seed)
        gains = random.uniform(0.5, 2, (40, 8, 1))
        channels = ("F3", "F4", "C3", "C4", "P3", "P4", "O1", "O2")
        trials = [
            in_memory(10 * g * random.standard_normal((8, 10 * 128)), channels) for g in gains
        ]
        table = pd.DataFrame({"subject": "p", "eeg": trials, "label": random.permutation(40) % 2})
        results = ak.evaluate(
            table, "label", window=2, step=1, folds=3, permutations=0, sets="de", cache=False
        )
        assert (results.window_predictions.groupby("trial")["fold"].nunique() == 1).all()
        return results.score

    assert np.mean([score(seed) for seed in range(10)]) == pytest.approx(0.5, abs=0.07)


def test_the_files_hold_the_contracted_columns_and_agree(tmp_path):
    table = column_table().assign(rating=lambda t: t["x1"] + t["x2"])
    evaluate_columns(
        table, target=["label", "rating:continuous"], model=["auto", "svm"], out=tmp_path
    )
    rows = pd.read_csv(tmp_path / "predictions.csv")
    leading = ["subject", "session", "trial", "target", "model", "fold", "true", "predicted"]
    assert list(rows.columns) == [*leading, "p_a", "p_b"]
    assert len(rows) == 4 * len(table)
    scores = json.loads((tmp_path / "results.json").read_text())["scores"]
    first = rows[: len(table)]
    expected = balanced_accuracy_score(first["true"], first["predicted"])
    assert scores[0]["balanced_accuracy"] == pytest.approx(expected)
    assert scores[2]["correlation"] > 0.98
    assert scores[2]["rmse"] < 0.25


@pytest.mark.parametrize("calibration", ["baseline", "unlabelled", "labelled:3"])
def test_calibration_removes_large_differences_between_people(calibration):
    table = column_table(people=8, trials=24, effect=3, offsets=8)
    table["baseline"] = np.arange(len(table)) % 24 < 6
    assert evaluate_columns(table).score < 0.7
    results = evaluate_columns(table, calibration=calibration)
    assert results.score > 0.8
    assert len(results.predictions) == 8 * (12 if calibration.startswith("labelled") else 18)


def test_calibration_says_what_it_needs():
    with pytest.raises(ak.InputError, match=r"rest recording.*p0 has 0"):
        evaluate_columns(column_table(), calibration="baseline")


def test_unlabelled_calibration_is_also_scored_under_a_skewed_mix():
    table = column_table(people=8, trials=32, effect=2, offsets=3)
    results = evaluate_columns(table, calibration="unlabelled")
    skewed = results.findings[0].controls["skewed_mix"]
    shares = pd.crosstab(skewed.people, skewed.true, normalize="index").max(axis=1)
    assert shares.tolist() == [0.8] * 8
    assert skewed.headline < results.score - 0.08
    assert "mix the classes" in said(results)
    assert f"mostly of one class, it scores {skewed.headline:.1%}" in said(results)


@pytest.mark.parametrize("kind", ["subject", "subject+stimulus", "stimulus", "session", "trial"])
def test_every_hold_out_scores_each_trial_once(kind):
    table = column_table(people=4, trials=24, effect=4)
    table = table.assign(stimulus=table.index % 6, session=table.index % 24 // 12)
    results = evaluate_columns(table, hold_out=kind, folds=3, permutations=50)
    assert len(results.predictions.drop_duplicates(["subject", "session", "trial"])) == len(table)
    assert results.score > 0.85
    assert results.findings[0].permutation.p_value < 0.05


def test_one_person_falls_to_trials_and_says_so():
    results = evaluate_columns(column_table(people=1, trials=40, effect=3))
    assert results.settings["hold_out"] == "trial"
    assert results.score > 0.8
    assert "one person" in said(results)


def test_few_people_are_shown_one_by_one_beside_their_base_rate():
    table = column_table(people=4, trials=20, effect=0)
    table["label"] = np.where((table.index % 20 < 18) == (table.index < 40), "a", "b")
    results = evaluate_columns(table)
    assert results.findings[0].controls["base_rate"].headline == pytest.approx(0.9)
    assert "4 people are too few" in said(results)
    assert "within_person" in results.findings[0].controls


def test_features_that_only_recognise_the_clip_are_unmasked():
    random = np.random.default_rng(0)
    table = column_table(people=8, trials=24, effect=0, columns=30)
    clip = table.index % 24
    table.iloc[:, :30] += 2 * random.standard_normal((24, 30))[clip]
    table = table.assign(stimulus=clip, label=np.array(["a", "b"])[clip % 2])
    results = evaluate_columns(table)
    controls = results.findings[0].controls
    assert results.score > 0.9
    assert controls["stimulus_alone"].headline == 1
    assert controls["unseen_stimuli"].headline < 0.7
    assert results.verdict.rivals == ["stimulus"]


def test_a_true_effect_survives_unseen_stimuli():
    table = column_table(people=8, trials=24, effect=3).assign(stimulus=lambda t: t.index % 24)
    results = evaluate_columns(table)
    assert results.findings[0].controls["unseen_stimuli"].headline > 0.85
    assert results.findings[0].controls["stimulus_alone"].headline < 0.6


def test_the_number_of_cores_changes_nothing():
    one, two = (
        evaluate_columns(column_table(), jobs=jobs, cache=False).predictions for jobs in (1, 2)
    )
    pd.testing.assert_frame_equal(one, two)


def test_a_class_that_one_person_has_is_refused():
    table = column_table()
    table.loc[3, "label"] = "c"
    with pytest.raises(ak.InputError, match=r"line 4: class 'c'.*only with subject p0"):
        evaluate_columns(table)


def test_an_empty_label_is_left_out_by_name():
    table = column_table()
    table.loc[2, "label"] = ""
    results = evaluate_columns(table)
    assert len(results.predictions) == len(table) - 1
    assert any("no label" in text and place == "p0 trial 3" for text, place in results.notes)


@pytest.mark.parametrize(
    "disguise",
    [
        lambda table: table["rating"],
        lambda table: 10 - 2 * table["rating"],
        lambda table: np.where(table["rating"] > 0, "up", "down"),
    ],
)
def test_a_column_that_gives_the_target_away_is_refused_by_name(disguise):
    table = column_table().assign(rating=lambda t: t["x0"] + t["x1"]).assign(hint=disguise)
    with pytest.raises(ak.InputError, match="'hint' gives away"):
        evaluate_columns(table, target="rating:0", inputs="x*,hint")


def test_rows_copied_to_another_person_are_a_leak():
    table = column_table(columns=10)
    table.iloc[20, :10] = table.iloc[0, :10]
    with pytest.raises(ak.InputError, match=r"line 1 .*line 21 .*same samples"):
        evaluate_columns(table)


def test_options_that_nothing_took_are_noted():
    def idle(table, **options):
        notes = ak.extract_features(table, **options).notes
        return [note.text.split()[0] for note in notes if "had no effect" in note.text]

    options = {"channels": "F3", "bands": "alpha", "window": 2, "step": 1}
    assert idle(column_table(), inputs="x*", **options) == [f"`{name}`" for name in options]
    eeg = pd.DataFrame(
        {"subject": ["p"], "eeg": [in_memory(noisy_trial(np.random.default_rng(0)))]}
    )
    assert idle(eeg, **options) == []
    assert idle(eeg, step=1) == ["`step`"]


def test_a_trial_that_calibrates_with_its_label_may_not_be_scored_as_a_copy():
    table = column_table(people=3, columns=8)
    table = pd.concat([table, table[:1]]).assign(trial=range(49))
    assert len(evaluate_columns(table).predictions) == 49
    with pytest.raises(ak.InputError, match=r"trained on.*line 1 .*line 49 "):
        evaluate_columns(table, calibration="labelled:1")


def test_the_trials_that_calibrate_are_the_first_in_time_however_the_table_is_sorted():
    table = column_table().assign(trial=np.tile(np.arange(1, 17), 8))
    later = table[table.groupby(["subject", "label"]).cumcount() >= 2]
    results = evaluate_columns(table.sample(frac=1, random_state=0), calibration="labelled:2")
    scored = results.predictions[["subject", "trial"]].astype(str).to_numpy().tolist()
    assert sorted(scored) == sorted(later[["subject", "trial"]].astype(str).to_numpy().tolist())
