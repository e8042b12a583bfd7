import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import affectkit as ak
from affectkit.simulate.study import simulate_study
from tests.studies import column_table, evaluate_columns, in_memory, noisy_trial

PEOPLE, TRIALS = 6, 20
CONFOUNDS = ("shuffled", "identity", "time", "length", "loss", "stimulus")


def study_with(confound):
    """EEG of noise under random labels, with one confound planted."""
    random, rows = np.random.default_rng(0), []
    for person in range(PEOPLE):
        labels, clips = random.permutation(TRIALS) % 2, random.permutation(TRIALS)
        labels = {"time": np.arange(TRIALS) * 2 // TRIALS, "stimulus": clips % 2}.get(
            confound, labels
        )
        head = random.uniform(0.3, 3, (4, 1))
        for label, clip in zip(labels, clips, strict=True):
            samples = noisy_trial(
                random,
                seconds=12 + 2 * (label if confound == "length" else clip % 2 * (confound is None)),
            )
            samples *= {"identity": head, "shuffled": random.lognormal(0, 0.8, (4, 1))}.get(
                confound, 1
            )
            if confound == "loss" and label:
                samples[:, 256:640] = np.nan
            rows.append((f"p{person}", len(rows) % TRIALS, clip, in_memory(samples), label))
    return pd.DataFrame(rows, columns=["subject", "trial", "stimulus", "eeg", "label"])


def fired(results):
    return {check.name for check in results.findings[0].audit if check.fired}


@pytest.mark.parametrize("confound", [None, *CONFOUNDS])
def test_each_check_and_rival_finds_its_confound_and_no_other(confound):
    results = ak.evaluate(
        study_with(confound), "label", sets="de", folds=2, permutations=0, cache=False
    )
    assert fired(results) - {"calibration"} == {confound} & {"shuffled", "identity"}
    telling = {rival.name for rival in results.findings[0].rivals if rival.alone > 0.9}
    assert telling == {confound} & {"time", "length", "loss", "stimulus"}


def test_overconfidence_is_flagged_and_calibrated_probabilities_are_not():
    table = column_table(people=10, trials=40)
    assert "calibration" in fired(evaluate_columns(table, model=DecisionTreeClassifier(), folds=2))
    assert "calibration" not in fired(evaluate_columns(table, folds=2))


def test_shuffled_windows_inflate_the_score_for_rated_stress(shared_data):
    results = ak.evaluate(shared_data / "sam40", "stress:5", folds=7, permutations=0)
    shuffled = next(check for check in results.findings[0].audit if check.name == "shuffled")
    assert shuffled.value > results.score + 0.15
    assert "Shuffling windows" in results.verdict.text


def test_a_trace_of_the_pupil_beside_a_column_is_audited_as_whole_trials(tmp_path):
    study = simulate_study(tmp_path, people=2, clips=8, trial_s=2, effects={"gaze": 1})
    table = study.trials.assign(cue=100 * (study.numbers("valence") > 5))
    options = {"inputs": "gaze,cue", "sets": "pupil_trace", "permutations": 0, "jobs": 1}
    results = ak.evaluate(table, "valence:5", "tree", **options)
    assert results.score == 1
    assert "identity" in [check.name for check in results.findings[0].audit]
