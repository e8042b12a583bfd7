import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from affectkit.evaluation.comparisons import compare
from affectkit.evaluation.scores import Predictions, jackknife_variance


def predictions(true, outputs, classes, people=None):
    people = np.zeros(len(true)) if people is None else people
    rows = pd.DataFrame({"subject": people.astype(str), "trial_id": np.arange(len(true))})
    return Predictions(rows, true.astype(float), outputs, classes)


@given(st.integers(0, 1000), st.integers(3, 5))
def test_class_scores_equal_scikit_learn(seed, count):
    random = np.random.default_rng(seed)
    true = np.r_[np.arange(count), random.integers(0, count, 30)]
    votes = random.integers(1, 4, (len(true), count))
    outputs = votes / votes.sum(axis=1, keepdims=True)
    guessed = outputs.argmax(axis=1)
    assert predictions(true, outputs, tuple("abcde"[:count])).scores() == pytest.approx(
        {
            "balanced_accuracy": metrics.balanced_accuracy_score(true, guessed),
            "accuracy": metrics.accuracy_score(true, guessed),
            "macro_f1": metrics.f1_score(true, guessed, average="macro"),
            "auc": metrics.roc_auc_score(true, outputs, multi_class="ovr"),
        }
    )


def test_continuous_scores_equal_scipy_and_scikit_learn():
    true, guessed = np.random.default_rng(0).standard_normal((2, 30))
    people = np.arange(30) // 6
    table = pd.DataFrame({"true": true, "guessed": guessed}).groupby(people)
    within = np.c_[true, guessed] - table.transform("mean").to_numpy()
    gaps = np.mean((true[:, None] - guessed) ** 2)
    assert predictions(true, guessed[:, None], (), people).scores() == pytest.approx(
        {
            "correlation": stats.pearsonr(*within.T).statistic,
            "correlation_between_people": stats.pearsonr(*table.mean().to_numpy().T).statistic,
            "concordance": 1 - np.mean((true - guessed) ** 2) / gaps,
            "mae": metrics.mean_absolute_error(true, guessed),
            "rmse": metrics.root_mean_squared_error(true, guessed),
        }
    )


def test_the_jackknife_of_a_mean_gives_its_standard_error():
    values = np.random.default_rng(0).standard_normal(9)
    without_each = [np.delete(values, one).mean() for one in range(9)]
    assert jackknife_variance(without_each) == pytest.approx(stats.sem(values) ** 2)


def test_the_interval_covers_the_population_score_and_is_not_boundless():
    random, covered = np.random.default_rng(0), []
    people, true = np.repeat(np.arange(10), 20), np.arange(200) % 2
    for _ in range(300):
        right = random.random(200) < random.uniform(0.5, 0.9, 10)[people]
        outputs = np.eye(2)[np.where(right, true, 1 - true)]
        low, high = predictions(true, outputs, ("a", "b"), people).interval()
        covered.append(low <= 0.7 <= high)
    assert 0.95 <= np.mean(covered) < 1


def test_five_people_get_no_interval():
    true = np.arange(20) % 2
    assert predictions(true, np.eye(2)[true], ("a", "b"), np.arange(20) // 4).interval() is None


def test_paired_tests_equal_scipy_and_are_corrected_for_their_number():
    values = np.random.default_rng(0).standard_normal((3, 12)) + np.array([[2], [0], [1.9]])
    scores = {name: dict(enumerate(row)) for name, row in zip("abc", values, strict=True)}
    clear, faint = compare(scores, [("a", "b"), ("a", "c")])
    assert clear.t_p == pytest.approx(2 * stats.ttest_rel(values[0], values[1]).pvalue)
    assert clear.wilcoxon_p == pytest.approx(2 * stats.wilcoxon(values[0], values[1]).pvalue)
    assert faint.t_p == pytest.approx(stats.ttest_rel(values[0], values[2]).pvalue)


def counterbalanced(effect):
    """Outputs that drift far more than they follow the label; half of the people have 1 first."""
    person, place = np.divmod(np.arange(12 * 24), 24)
    true = ((place // 12) ^ (person % 2)).astype(float)
    noise = np.random.default_rng(0).standard_normal(len(true))
    high = 1 / (1 + np.exp(-(effect * (true - 0.5) + (place - 11.5) / 6 + noise)))
    rows = pd.DataFrame({"subject": person, "place in time": place})
    return Predictions(rows, true, np.c_[1 - high, high], ("a", "b"))


def test_a_counterbalanced_drift_does_not_hide_that_a_model_predicts():
    with_effect = counterbalanced(0.9)
    assert with_effect.p_above_chance() > 0.05
    assert with_effect.p_predicts() < 0.001
    assert counterbalanced(0).p_predicts() > 0.2
