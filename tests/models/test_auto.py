import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import affectkit as ak
from affectkit.evaluation.results import ALL_INPUTS
from affectkit.features.blocks import Block, Features
from affectkit.models.auto.stacking import stacking_weights, worth_weighing
from affectkit.models.calibration import Calibration
from affectkit.simulate.gaze import simulate_gaze
from affectkit.simulate.study import simulate_study
from tests.studies import column_table, evaluate_columns, in_memory, noisy_trial


def test_probabilities_are_calibrated():
    rows = evaluate_columns(column_table(people=10, trials=150, effect=1.2), folds=5).predictions
    bins = rows.assign(hit=rows["true"] == "b").groupby(pd.qcut(rows["p_b"], 4), observed=True)
    np.testing.assert_allclose(bins["hit"].mean(), bins["p_b"].mean(), atol=0.05)


def test_a_rare_class_counts_as_much_as_a_common_one():
    table = column_table(people=10, trials=80, effect=1.5)
    table = table[(table["label"] == "a") | (table.index % 6 == 0)]
    rows = evaluate_columns(table, folds=5).predictions
    recalls = (rows["true"] == rows["predicted"]).groupby(rows["true"]).mean()
    assert recalls["b"] == pytest.approx(recalls["a"], abs=0.12)


def test_a_curved_boundary_is_found():
    table = column_table(people=6, trials=60, effect=0, columns=2)
    table["label"] = np.where(table["x0"] * table["x1"] > 0, "a", "b")
    assert evaluate_columns(table).score > 0.9


def test_a_subset_of_inputs_scores_as_a_model_fitted_on_it_alone():
    table = column_table().assign(AU12=lambda t: t["x0"] + t["x1"])
    subset = evaluate_columns(table, inputs="x*,AU12").findings[0].inputs["action_units alone"]
    alone = evaluate_columns(table, inputs="AU12").findings[0].first
    np.testing.assert_allclose(subset.outputs, alone.outputs, atol=1e-6)


@pytest.fixture(scope="module")
def two_signals(tmp_path_factory):
    effects = {"eeg": 0.35, "face": 0.5}
    return simulate_study(tmp_path_factory.mktemp("two"), clips=30, trial_s=4, effects=effects)


def test_fusing_separate_evidence_beats_the_better_input(two_signals):
    results = ak.evaluate(two_signals, "valence:continuous", folds=4, permutations=0)
    scores = {name: one.headline for name, one in results.findings[0].inputs.items()}
    assert scores[ALL_INPUTS] > max(scores["eeg alone"], scores["face alone"]) + 0.02


def test_people_without_a_face_recording_are_still_scored(two_signals):
    table = two_signals.trials.copy()
    faceless = table["subject"] > "p08"
    table.loc[faceless, "face"] = None
    rows = ak.evaluate(table, "valence:5", folds=4, permutations=0).predictions
    assert len(rows) == (~table["baseline"]).sum()
    assert (rows["true"] == rows["predicted"])[rows["subject"] > "p08"].mean() > 0.6


def test_steady_brightness_is_regressed_out_of_the_pupil(tmp_path):
    random, rows = np.random.default_rng(0), []
    for trial in range(120):
        label, light = trial % 2, random.uniform(0, 200)
        pupil_mm = 5 - 0.01 * light + 0.25 * label
        gaze = simulate_gaze(2, 60, seed=trial, pupil_mm=pupil_mm)
        rows.append((f"p{trial // 20}", gaze, label, light))
    table = pd.DataFrame(rows, columns=["subject", "gaze", "label", "brightness"])
    options = {"folds": 3, "permutations": 0}
    assert ak.evaluate(table.drop(columns="brightness"), "label", **options).score < 0.7
    assert ak.evaluate(table, "label", **options).score > 0.85
    ak.train(table[20:], "label", out=tmp_path / "model")
    new = ak.load(tmp_path / "model").predict(table[:20])
    assert (new["true"] == new["predicted"]).mean() > 0.85


def test_a_class_that_training_lacks_is_never_predicted():
    table = column_table(people=4, trials=10)
    table["label"] = np.where(table["subject"] < "p2", "a", "b")
    assert evaluate_columns(table, hold_out="trial").score == 1


@pytest.mark.parametrize("calibration", ["none", "baseline"])
@pytest.mark.parametrize(("seconds", "is_read"), [(1, True), (11, False)])
def test_an_evoked_response_is_read_in_short_trials_alone(seconds, is_read, calibration):
    random, rows = np.random.default_rng(0), []
    for trial in range(60):
        samples = noisy_trial(random, seconds=seconds)
        samples[:, 32:64] += (-1) ** trial * 8 * np.hanning(32)
        if trial % 10 == 0:  # A rest, with a swing that would shift all its person's trials.
            samples[:, 32:64] += 30 * (trial // 10 - 2.5) * np.hanning(32)
        rows.append({"subject": trial // 10, "eeg": in_memory(samples), "label": "ab"[trial % 2]})
    table = pd.DataFrame(rows).assign(baseline=np.arange(60) % 10 == 0)
    score = ak.evaluate(table, "label", calibration=calibration, permutations=0, jobs=1).score
    assert score > 0.85 if is_read else score < 0.7


def test_a_rest_recording_helps_where_people_differ_and_costs_little_where_not():
    def gain(offsets):
        table = column_table(people=12, trials=30, effect=1.5, offsets=offsets)
        table["baseline"] = (table["label"] == "a") & ~table.duplicated(["subject", "label"])
        none, rest = (evaluate_columns(table, calibration=one) for one in ("none", "baseline"))
        return rest.score - none.score

    assert gain(offsets=0) > -0.02
    assert gain(offsets=3) > 0.05


def test_two_unlabelled_recordings_a_person_take_out_large_offsets():
    table = column_table(people=20, trials=2, effect=4, offsets=20)
    assert evaluate_columns(table, calibration="unlabelled").score > 0.9


def test_one_long_recording_a_person_calibrates_by_its_length_in_scoring():
    def choose(seconds):
        rows = pd.DataFrame({"subject": "p", "trial_id": 0, "start_s": np.arange(seconds)})
        block = Block(np.ones((seconds, 1), np.float32), {"column": ("x",)})
        features = Features(rows.assign(baseline=False), {"x": block})
        return Calibration("unlabelled").choose(features, np.arange(seconds) % 2, ("a", "b"))

    assert choose(61).all()
    with pytest.raises(ak.InputError, match="p has 1 of 2"):
        choose(59)


def test_an_input_of_noise_is_not_weighed_beside_one_that_holds_up():
    random, errors = np.random.default_rng(0), np.eye(2)[np.arange(200) % 2] - 0.5
    scores = random.standard_normal((3, 200, 2)) + np.reshape([1, 0, 1], (3, 1, 1)) * errors
    kept = worth_weighing(scores, np.array(["eeg", "gaze", "body"]), errors, np.arange(200) // 20)
    assert kept.tolist() == [True, False, True]


def test_weights_stay_near_equal_on_slight_evidence_and_part_on_much():
    def shares(trials):
        targets = np.eye(2)[np.arange(trials) % 2]
        scores = np.random.default_rng(0).standard_normal((4, trials, 2))
        scores[0] += 0.6 * targets
        weights = stacking_weights(scores, targets, np.ones(trials))
        return weights / weights.sum()

    assert shares(30).min() > 0.1
    assert shares(2000)[0] > 0.85


def test_stacked_probabilities_of_noise_stay_near_even():
    """Of many useless predictors some fit by luck, which new trials do not repeat."""
    random, gaps = np.random.default_rng(0), []
    for _ in range(40):
        scores, new = random.standard_normal((2, 30, 60, 1)) * [1, -1]
        weights = stacking_weights(scores, np.eye(2)[np.arange(60) % 2], np.ones(60))
        gaps.append(np.abs(softmax(np.tensordot(weights, new, 1), axis=1) - 0.5).mean())
    assert np.mean(gaps) < 0.125
