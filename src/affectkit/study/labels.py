"""A column of words as classes: one spelling for each, and none for a missing label."""

from collections.abc import Collection

import pandas as pd

from affectkit.errors import InputError
from affectkit.io.tables import FORMULA_ERROR, MISSING, is_number
from affectkit.study.missing import LARGE_CODE, how_to_declare, is_declared
from affectkit.study.spellings import RARER, find_slip, keys_of, label_key
from affectkit.study.study import Study

NO_ANSWER = ("no answer", "no response", "no data", "no label", "not rated", "not available", "??")
# These are classes in some studies: no pain, an unknown face.
USUALLY_CLASSES = frozenset({"none", "unknown"})
RARER_LABEL = 1.5  # Classes are seldom one letter apart, unlike names.
UNLABELLED = frozenset(map(label_key, (*MISSING, *NO_ANSWER, "---", "???"))) - USUALLY_CLASSES


def in_one_spelling(cells: pd.Series, classes: Collection[str] = ()) -> pd.Series:
    """Give each label its commonest spelling, and empty the missing ones that are not `classes`."""
    keys = keys_of(cells)
    kept = {*map(label_key, classes), *(["-", "–"] if (keys == "+").any() else [])}
    is_label = ~keys.isin(UNLABELLED - kept)
    counts = cells[is_label].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    usual = {label_key(cell): cell for cell in reversed(counts.index)}
    return keys.map(usual).astype(object).fillna("").astype(str)


def doubtful_classes(cells: pd.Series) -> list[str]:
    """The cells that may be a class or may stand for a missing label."""
    labels = in_one_spelling(cells)
    counts = labels[labels != ""].value_counts()
    words = counts[
        [not is_number(one) and label_key(one) not in USUALLY_CLASSES for one in counts.index]
    ]
    if words.empty:
        return []
    keys = keys_of(cells)
    # NA is negative affect beside PA, and perhaps wherever it is as common as a class.
    is_class = (keys == "na").sum() >= max(words.mean() / 2, 2) or (keys == "pa").any()
    doubtful = list(cells[keys == "na"].unique()) if is_class else []
    for label, count in counts.items():
        is_python_s = label == "None" and all(map(str.islower, words.index))
        if label_key(label) in USUALLY_CLASSES and (RARER * count <= words.mean() or is_python_s):
            doubtful.append(label)
    return doubtful


def refuse_doubtful(study: Study, column: str, cells: pd.Series) -> None:
    if not is_declared(study, column) and (doubtful := doubtful_classes(cells)):
        code = doubtful[0]
        raise InputError(
            f"{study.cell(column, cells == code)}, which may be a class or a missing label. "
            + how_to_declare(column, f'"{code}"')
        )


def refuse_formula_errors(study: Study, column: str, labels: pd.Series) -> None:
    if (is_error := labels.str.fullmatch(FORMULA_ERROR)).any():
        raise InputError(
            f"{study.cell(column, is_error)}, a spreadsheet's error. Mend the formula, or empty "
            "the cell."
        )


def refuse_slips(study: Study, column: str, labels: pd.Series, otherwise: str) -> None:
    """Refuse a rare label that is a typo of another, or a number among words or the reverse."""
    if slip := find_slip(labels, RARER_LABEL):
        raise InputError(
            f"{study.cell(column, labels == slip[0])}, which looks like a slip for '{slip[1]}'. "
            f"Correct it. If it is a class of its own, {otherwise}."
        )
    filled = labels != ""
    numeric = labels.map({one: is_number(one) for one in labels.unique()}).astype(bool)
    is_code = labels.map(lambda one: bool(LARGE_CODE.fullmatch(one))).astype(bool)
    words = filled & ~numeric
    for odd, usual in (numeric, words), (words, numeric):
        if odd.any() and RARER * odd.sum() <= labels[usual].value_counts().mean():
            raise InputError(
                f"{study.cell(column, odd)}, unlike the other labels, such as "
                f"'{labels[usual].iloc[0]}'. Correct it, or empty it if the label is missing. If "
                f"it is a class of its own, {otherwise}."
            )
    if words.any() and is_code.any() and not is_declared(study, column):
        raise InputError(
            f"{study.cell(column, is_code)}, which looks like a code for a missing label. "
            + how_to_declare(column, labels[is_code].iloc[0])
        )
