"""Studies without an effect, on which the permutation test must hold its level."""

import numpy as np
import pandas as pd

from affectkit.evaluation.permutation import permutation_test
from affectkit.features.blocks import Block, Features
from affectkit.models.splits import hold_out

PEOPLE, CLIPS, COLUMNS = 6, 16, 10
KINDS = ("no effect", "recognised clips", "recognised clips, own ratings, trials missing")


def as_features(values, people, stimuli=""):
    rows = pd.DataFrame({"subject": people.astype(str), "stimulus": stimuli, "session": ""})
    rows = rows.assign(trial="", trial_id=np.arange(len(rows)))
    axes = {"column": tuple(map(str, range(values.shape[1])))}
    return Features(rows, {"x": Block(values.astype(np.float32), axes, "x")})


def null_study(kind, seed):
    """People differ in their features and base rates; clips may show in features and labels."""
    random = np.random.default_rng(seed)
    people, clips = np.divmod(np.arange(PEOPLE * CLIPS), CLIPS)
    values = random.standard_normal((len(people), COLUMNS))
    values += random.standard_normal((PEOPLE, COLUMNS))[people]
    ratings = random.standard_normal(len(people)) + 0.5 * random.standard_normal(PEOPLE)[people]
    if kind == "no effect":
        return as_features(values, people), (ratings > 0).astype(float)
    values += 2 * random.standard_normal((CLIPS, COLUMNS))[clips]
    features = as_features(values, people, clips.astype(str))
    if kind == "recognised clips":
        return features, (random.permutation(CLIPS) % 2)[clips].astype(float)
    labels = ratings + 1.5 * random.standard_normal(CLIPS)[clips] > 0
    kept = random.random(len(people)) > 0.1
    return features.take(kept), labels[kept].astype(float)


def false_alarm_rate(kind, studies, shuffles):
    def p_value(seed):
        features, labels = null_study(kind, seed)
        folds = hold_out("subject", features.rows)
        return permutation_test(features, labels, 2, folds, shuffles, seed).p_value

    return np.mean([p_value(seed) < 0.05 for seed in range(studies)])
