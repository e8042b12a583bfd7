"""The ratings themselves, against stimuli, traits, an outcome and experts' ratings."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from affectkit.errors import InputError, listed
from affectkit.evaluation.metrics import correlation
from affectkit.evaluation.scores import Predictions
from affectkit.io.tables import is_numeric, read_table
from affectkit.study.study import IDENTITY, Study
from affectkit.study.table import build_study
from affectkit.study.targets import Target, labels_for, scale_of
from affectkit.study.traits import ITEM_COLUMN, ITEMS

RATING = re.compile(r"valence|arousal|dominance|liking|^[fp]_emotion_[va]$", re.IGNORECASE)
TRAITS = {*ITEMS, *"ocean"}


def rating_views(study: Study, targets: Sequence[Target]) -> dict[str, pd.DataFrame]:
    numeric = [name for name in study.text_columns if is_numeric(study.trials[name])]
    rated = {column for target in targets for column in target.columns}
    names = [
        name
        for name in numeric
        if name not in study.origins and not ITEM_COLUMN.fullmatch(name)
        if name.casefold() not in TRAITS
        and (name in rated or RATING.search(name) or scale_of(study, name))
    ]
    if not names:
        return {}
    ratings = pd.DataFrame({name: study.numbers(name) for name in names})
    views = {"ratings": ratings.dropna(how="all").rename_axis("trial_id")}
    if plane := _pairs(names, "valence|_v$", lambda found: "_a" if found[0] == "_v" else "arousal"):
        views["plane"] = views["ratings"][list(plane[0])].dropna()
    felt = _pairs(names, "felt|^f_", lambda found: "p_" if found[0] == "f_" else "perceived")
    for pair in felt:
        views[f"felt_against_perceived_{pair[0]}"] = views["ratings"][list(pair)].dropna()
    if traits := [name for name in numeric if name.casefold() in TRAITS]:
        both = ratings.assign(**{name: study.numbers(name) for name in traits})
        people = both.groupby(study.trials["subject"]).mean()
        views["traits"] = people.corr(min_periods=4).loc[traits, names].rename_axis("trait")
    return views


def _pairs(
    names: list[str], pattern: str, partner: Callable[[re.Match[str]], str]
) -> list[tuple[str, str]]:
    """The columns that turn into another column when `pattern` is replaced by its `partner`."""
    by_folded = {name.casefold(): name for name in names}
    swapped = {name: re.sub(pattern, partner, name.casefold()) for name in names}
    return [
        (name, by_folded[other])
        for name, other in swapped.items()
        if by_folded.get(other, name) != name
    ]


def rater_agreement(study: Study, classes: pd.Series) -> pd.DataFrame:
    """For each stimulus, its commonest class and the share of its trials that have that class."""
    counts = pd.crosstab(study.trials["stimulus"], classes).drop(index="", errors="ignore")
    table = {"agreement": counts.max(axis=1) / counts.sum(axis=1), "class": counts.idxmax(axis=1)}
    return pd.DataFrame(table).assign(trials=counts.sum(axis=1)).sort_values("agreement")


DIMENSIONS = ("valence", "arousal", "dominance", "liking")
KEYS = ["subject", "session", "trial"]
FEWEST_TRIALS = 10


def behaviour_score(study: Study, outcome: str) -> dict[str, pd.DataFrame]:
    """Fit outcome = β₀ + Σ β·dimension on the ratings, and score it on held-out people."""
    from sklearn.linear_model import LinearRegression
    from sklearn.model_selection import GroupKFold, KFold, cross_val_predict

    outcome = study.column(outcome)
    dimensions = [
        name for name in study.trials if name.casefold() in DIMENSIONS and name != outcome
    ]
    table = pd.DataFrame({name: study.numbers(name) for name in (*dimensions, outcome)}).dropna()
    if not dimensions or len(table) < FEWEST_TRIALS:
        raise InputError(
            f"--outcome {outcome} needs {FEWEST_TRIALS} trials that have it and ratings in columns "
            f"named {listed(DIMENSIONS)}, or in some of those."
        )
    ratings, observed = table[dimensions], table[outcome]
    people = study.trials["subject"][table.index]
    groups = people if people.nunique() > 1 else None
    folds = KFold(5) if groups is None else GroupKFold(min(10, people.nunique()))
    scores = cross_val_predict(LinearRegression(), ratings, observed, groups=groups, cv=folds)
    fitted = LinearRegression().fit(ratings, observed)
    terms = pd.Index(["intercept", *dimensions], name="term")
    held_out = study.trials.loc[table.index, KEYS].assign(
        **{outcome: observed}, behaviour_score=scores
    )
    return {
        "behaviour_weights": pd.DataFrame({"weight": [fitted.intercept_, *fitted.coef_]}, terms),
        "behaviour": held_out.set_index(KEYS),
    }


def read_experts(path: Path) -> Study:
    """A table with `subject` and `trial`, and a column of classes or ratings for each expert."""
    table = read_table(path, expect=["subject"])
    if "trial" not in {name.casefold() for name in table}:
        raise InputError(f"{path} needs a 'trial' column: ratings never join by row order.")
    return build_study(table, name=str(path))


def expert_agreement(experts: Study, target: Target, scored: Predictions) -> pd.DataFrame:
    """Compare each expert with the held-out predictions, and with the study's own labels."""
    rated = pd.MultiIndex.from_frame(experts.trials[KEYS])
    rows = rated.get_indexer(pd.MultiIndex.from_frame(scored.rows[KEYS]))
    found = {}
    for name in (name for name in experts.text_columns if name not in IDENTITY):
        labels = np.where(rows >= 0, _labels(experts, name, target)[rows], np.nan)
        if (known := ~np.isnan(labels)).sum() > 1:
            found[name] = {"trials": known.sum()} | {
                f"{measure} with {side}": value
                for side, others in (("the model", scored.predicted), ("the labels", scored.true))
                for measure, value in _agreement(labels[known], others[known], target).items()
            }
    if not found:
        raise InputError(
            f"{experts.table_name} rates no scored trial for {target.name}. Use the study's "
            "subjects, sessions and trials, and its classes or rating scale."
        )
    return pd.DataFrame.from_dict(found, orient="index").rename_axis("expert")


def _labels(experts: Study, column: str, target: Target) -> np.ndarray:
    """An expert may name the classes, or rate on the target's scale and be cut like it."""
    codes = {name.casefold(): code for code, name in enumerate(target.classes)}
    named = experts.trials[column].str.casefold().map(codes).to_numpy(float)
    if not np.isnan(named).all() or len(target.columns) > 1 or ":" not in target.name:
        return named
    return labels_for(experts, f"{column}:{target.name.rpartition(':')[2]}", target.classes)


def _agreement(first: np.ndarray, second: np.ndarray, target: Target) -> dict[str, float]:
    from sklearn.metrics import cohen_kappa_score

    if not target.classes:
        return {"correlation": correlation(first, second)}
    return {"agreement": np.mean(first == second), "kappa": cohen_kappa_score(first, second)}
