import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from affectkit.evaluation.problem import Problem
from affectkit.features.blocks import Block, Features
from affectkit.models.auto import Auto
from affectkit.models.base import Settings, Task, Training


def windows(counts, values):
    trials = np.repeat(np.arange(len(counts)), counts)
    rows = pd.DataFrame({"trial_id": trials, "subject": (trials // 20).astype(str)})
    axes = {"column": tuple(map(str, range(values.shape[1])))}
    return Features(rows, {"x": Block(values.astype(np.float32), axes, "x")})


@given(st.lists(st.integers(1, 30), min_size=1, max_size=6), st.integers(0, 99))
def test_thinned_windows_keep_each_trials_mean(counts, seed):
    random = np.random.default_rng(seed)
    values = random.standard_normal((sum(counts), 3))
    values[random.random(values.shape) < [0, 0.3, 0.9]] = np.nan
    features = windows(counts, values)
    some, kept = features.thinned(4)
    assert np.bincount(some.trial_ids).tolist() == [min(count, 4) for count in counts]
    np.testing.assert_array_equal(some.trial_ids, features.trial_ids[kept])
    np.testing.assert_allclose(
        pd.DataFrame(some["x"].flat).groupby(some.trial_ids).mean(),
        pd.DataFrame(values).groupby(features.trial_ids).mean(),
        atol=1e-5,
    )
    np.testing.assert_array_equal(features["x"].flat, values.astype(np.float32))


def test_auto_gives_the_same_probabilities_from_a_sample_of_windows():
    random, labels = np.random.default_rng(0), np.repeat(np.arange(240.0) % 2, 12)
    values = random.standard_normal((2880, 1001)) + 0.05 * labels[:, None]
    features, task = windows([12] * 240, values), Task(("a", "b"))
    problem = Problem(Auto(Settings(), task), features, labels, np.zeros(2880, bool))
    sampled, trained = problem.training(np.arange(200)), problem.rows_of(np.arange(200))
    assert len(sampled.labels) == 4 * 200
    chances = []
    for training in (sampled, Training(features.take(trained), labels[trained])):
        problem.model.fit(training)
        chances.append(problem.model.predict(features.take(~trained))[:, 1])
    assert np.std(chances[1]) > 0.15
    assert np.abs(chances[0] - chances[1]).mean() < 0.03
