"""Refuse an input column that is the answer in disguise."""

import pandas as pd

from affectkit.errors import InputError
from affectkit.features.columns import LEVELS, Column
from affectkit.io.tables import is_numeric
from affectkit.study.study import Study
from affectkit.study.targets import Target

# With fewer trials than this, a column may match the labels by luck.
FEWEST_TRIALS = 20
SAME_RATING = 0.995


def refuse_giveaway(study: Study, column: Column, target: Target) -> None:
    cells = study.trials[column.name].str.casefold()
    values = (
        cells.where(cells != "") if column.categories else pd.Series(study.numbers(column.name))
    )
    if column.name in target.columns:
        cause = "the target is made from it"
    elif _codes_the_label(values, column, target):
        cause = "its value alone tells the label of every trial"
    elif not column.categories and _rescales_the_rating(values, study, target):
        cause = "it is the same rating on another scale"
    else:
        return
    raise InputError(
        f"The input '{column.name}' gives away --target {target.name}: {cause}. "
        "Leave it out of --inputs."
    )


def _codes_the_label(values: pd.Series, column: Column, target: Target) -> bool:
    """Whether the column's values repeat, and each goes with one label."""
    pairs = pd.DataFrame({"value": values, "label": target.labels}).dropna()
    distinct = pairs["value"].nunique()
    # A fact such as brightness tells one stimulus from all others, yet is no label.
    if LEVELS[column.block] != "row" and not column.categories and distinct > len(target.classes):
        return False
    repeats_enough = len(pairs) - distinct >= max(FEWEST_TRIALS, len(pairs) / 2)
    varies = pairs["label"].nunique() > 1
    return repeats_enough and varies and len(pairs.drop_duplicates()) == distinct


def _rescales_the_rating(values: pd.Series, study: Study, target: Target) -> bool:
    ratings = [name for name in target.columns if is_numeric(study.trials[name])]
    table = pd.DataFrame({name: study.numbers(name) for name in ratings} | {"": values})
    return bool((table.corr(min_periods=FEWEST_TRIALS).loc[ratings, ""].abs() > SAME_RATING).any())
