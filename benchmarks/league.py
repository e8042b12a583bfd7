"""`auto` beside the plain pipelines that an expert would try, on every real study.

`python -m benchmarks.league [WORD ...]` runs the tasks whose names hold one of the words.
With `--auto` the plain pipelines are skipped.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from pyriemann.tangentspace import TangentSpace
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline

import affectkit as ak
from affectkit.evaluation.cross_validation import cross_validate
from affectkit.evaluation.evaluate import prepare
from affectkit.evaluation.request import Request
from affectkit.options import EvaluateOptions
from benchmarks.harness import REAL_DATA
from tests.studies import described

# The study, its target, the calibrations, and any other options.
TASKS = (
    ("sam40", "task", ("none", "unlabelled"), {}),
    ("sam40", "task", ("none",), {"window": 1}),
    ("horror_music", "condition", ("none", "unlabelled"), {}),
    ("picture_matching", "picture", ("none", "unlabelled"), {}),
    ("picture_matching", "group", ("none",), {}),
    ("ravdess_au", "emotion", ("none", "unlabelled"), {"inputs": "AU*"}),
    ("stress_predict", "state", ("none", "baseline", "unlabelled"), {}),
    ("cybersick", "sick", ("none",), {}),
    ("uniss_fgd", "emotion", ("none",), {}),
    ("ceap360vr", "valence:5", ("none",), {}),
)
TIME_LOCKED = ("picture_matching",)
SHRINKAGE = 0.05


def tangent_space(problem):
    """pyRiemann's tangent space of the covariance summed over bands, with logistic regression.

    It has its own loop, because a model standardises what it gives to an estimator.
    """
    matrices = np.nan_to_num(problem.features["covariance"].values).sum(axis=1, dtype=float)
    level = np.einsum("rcc->r", matrices)[:, None, None] / matrices.shape[1] + 1e-6
    matrices = (1 - SHRINKAGE) * matrices + SHRINKAGE * level * np.eye(matrices.shape[1])
    pipeline = make_pipeline(
        TangentSpace(metric={"mean": "logeuclid", "map": "riemann"}),
        LogisticRegression(class_weight="balanced", max_iter=1000),
    )
    labels, people = problem.labels, problem.features.rows["subject"]
    predicted = cross_val_predict(pipeline, matrices, labels, groups=people, cv=LeaveOneGroupOut())
    return 100 * balanced_accuracy_score(labels, predicted)


def prepared(study, target, models, **options):
    """`evaluate` up to its folds. Its test, controls and verdict would take most of the time."""
    options = EvaluateOptions.parse(options | {"jobs": 1})
    (evaluation,), _ = prepare(Request.read(study, [target], options), models, options)
    return evaluation


def scores(study, target, models, **options):
    """By the names of `models`, which share one extraction."""
    run = prepared(study, target, list(models.values()), **options)
    return {
        title: 100 * cross_validate(run.problem(name), run.folds, run.options, name).trials.headline
        for title, name in zip(models, run.names, strict=True)
    }


def all_scores(study, target, **options):
    if "--auto" in sys.argv:
        return scores(study, target, {"auto": "auto"}, **options)
    has_eeg, has_windows = "eeg" in study.modalities, "window" in options
    # The others take minutes on windows.
    slow = {} if has_windows else {"svm": "svm", "forest": "forest" + ":trees=50" * has_eeg}
    found = scores(study, target, {"auto": "auto", "logistic": "logistic"} | slow, **options)
    if has_eeg:
        found |= scores(study, target, {"band power": "logistic"}, sets="psd_relative", **options)
    if has_eeg and not has_windows and options["calibration"] == "none":
        run = prepared(study, target, ["logistic"], sets="covariance")
        found["tangent space"] = tangent_space(run.problem("logistic"))
    if study.name in TIME_LOCKED:
        lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.5)
        found |= scores(study, target, {"waveform": lda}, sets="evoked", **options)
    return found


def main():
    words = [word for word in sys.argv[1:] if word != "--auto"]
    columns = ("logistic", "svm", "forest", "band power", "tangent space", "waveform")
    print(f"| Task | Calibration | `auto` | {' | '.join(columns)} | Lead |")
    print("|---" * (len(columns) + 4) + "|")
    leads = []
    for name, target, calibrations, options in TASKS:
        title = f"{name} `{target}`" + ", 1 s windows" * ("window" in options)
        if words and not any(word in title for word in words):
            continue
        with tempfile.TemporaryDirectory() as folder:
            study = ak.read_study(described(REAL_DATA / name, Path(folder)))
            for calibration in calibrations:
                plain = all_scores(study, target, calibration=calibration, **options)
                own = plain.pop("auto")
                leads.append(own - max(plain.values(), default=np.nan))
                cells = " | ".join(f"{plain[one]:.1f}" if one in plain else "" for one in columns)
                print(f"| {title} | `{calibration}` | {own:.1f} | {cells} | {leads[-1]:+.1f} |")
                sys.stdout.flush()
    print(f"\nMean lead {np.mean(leads):+.1f}, worst {np.min(leads):+.1f}.")


if __name__ == "__main__":
    main()
