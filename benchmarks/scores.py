"""Models on the real studies that they can take, with four folds of people.

`python -m benchmarks.scores [MODEL ...]` gives a row for each model, on four studies.
With `--league [WORD ...]`, the five methods stand beside `auto` and `logistic` on the league's
tasks, or on those whose names hold one of the words.
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd

import affectkit as ak
from affectkit.models.registry import MODELS
from benchmarks.harness import REAL_DATA
from benchmarks.league import TASKS, scores
from tests.studies import described

STUDIES = ("sam40", "ravdess_au", "uniss_fgd", "ceap360vr")
METHODS = ("attgraph", "emotrans", "emfnn:size=small", "ictd", "gazetrait")


def score(study, target, model, **options):
    """NaN where the study lacks the model's signal."""
    try:
        return scores(study, target, {model: model}, folds=4, **options)[model]
    except ak.InputError as error:
        if " needs " not in str(error):
            raise
        return float("nan")


def show(title, figures):
    cells = ("" if pd.isna(one) else f"{one:.1f}" for one in figures)
    print(f"| {title} | {' | '.join(cells)} |", flush=True)


def every_model(models, folder):
    tasks = [next(task for task in TASKS if task[0] == name) for name in STUDIES]
    studies = {name: ak.read_study(described(REAL_DATA / name, folder)) for name in STUDIES}
    for model in models or ("emfnn:size=small" if name == "emfnn" else name for name in MODELS):
        figures = [score(studies[name], target, model, **own) for name, target, _, own in tasks]
        show(f"`{model}`", figures)


def league(methods, words, folder):
    models, rows = ("auto", "logistic", *methods), []
    print(f"| Task | Calibration | `{'` | `'.join(models)}` |\n{'|---' * (len(models) + 2)}|")
    for name, target, calibrations, options in TASKS:
        title = f"{name} `{target}`" + ", 1 s windows" * ("window" in options)
        for calibration in calibrations:
            line = f"{title} | `{calibration}`"
            if not words or any(word in line for word in words):
                study = ak.read_study(described(REAL_DATA / name, folder / str(len(rows))))
                given = options | {"calibration": calibration}
                rows.append({model: score(study, target, model, **given) for model in models})
                show(line, rows[-1].values())
    table = pd.DataFrame(rows)
    show("Mean lead over `logistic` | ", table.sub(table["logistic"], axis=0).mean())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*")
    parser.add_argument("--league", nargs="*", metavar="WORD")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if asked.league is None:
            every_model(asked.models, Path(folder))
        else:
            league(asked.models or METHODS, asked.league, Path(folder))


if __name__ == "__main__":
    main()
