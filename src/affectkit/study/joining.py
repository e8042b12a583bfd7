"""Which row of a sheet of ratings belongs to which trial. Order counts only when asked for."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from affectkit.errors import InputError, listed
from affectkit.study.markers import marker_key
from affectkit.study.sheets import LOOP_COUNTER, TRIAL, Sheet, bare_names, columns_like

How = Literal["auto", "stimulus", "trial", "order"]
CODE_COLUMN = r".*(trigger|marker|ttl|code).*|trig"
NUMBERED_TRIAL = r"(?i)(?:trial|t)?[-_ ]?\d+"


class Join(NamedTuple):
    """For each trial, the place of its row in the sheet, or -1; and what paired them."""

    rows: np.ndarray
    basis: str


def join_sheet(trials: pd.DataFrame, names: Sequence[str], sheet: Sheet, how: How) -> Join:
    """Pair one sitting's trials, in the order of recording, with the rows of its sheet.

    `names` are the columns of `trials` that may name the stimulus.
    """
    if how == "order":
        return _by_order(len(trials), sheet)
    if how != "trial":
        for name in names:
            if join := _by_stimulus(trials[name], sheet, insist=how == "stimulus"):
                return join
    if how != "stimulus" and (join := _by_number(trials, sheet, insist=how == "trial")):
        return join
    example = listed(trials[names[0] if names else "trial"], most=3)
    raise InputError(
        f"No column ({listed(sheet.rows.columns, 8)}) names the {len(trials)} recorded trials "
        f"({example}) by {'stimulus or number' if how == 'auto' else how}. If its {len(sheet)} "
        "rows are in the order of recording, add --join order."
    )


def stimulus_keys(cells: Iterable[str]) -> list[str]:
    return [marker_key(name) for name in bare_names(pd.Series(list(cells), dtype=str))]


def naming_columns(sheet: Sheet) -> list[str]:
    """The columns that may hold what a marker says: the stimulus, or a trigger's code."""
    return [*filter(None, [sheet.stimulus_column]), *columns_like(sheet.rows, CODE_COLUMN)]


def _by_stimulus(names: pd.Series, sheet: Sheet, insist: bool) -> Join | None:
    keys = stimulus_keys(names)
    for column in naming_columns(sheet):
        own, theirs = keys, stimulus_keys(sheet.rows[column])
        is_by_digits = not set(own) & set(theirs)
        if is_by_digits:  # Marker 3 may mean clip03, but only their order or the user can tell.
            own, theirs = _last_numbers(own), _last_numbers(theirs)
        basis = f"the sheet's column '{column}'"
        for rows in np.arange(len(sheet)), np.flatnonzero(~sheet.is_practice):
            if own == [theirs[row] for row in rows] and len(set(own)) > 1:
                return Join(rows, basis)
        if (
            len((set(own) & set(theirs)) - {""}) > len(set(own)) / 2
            and len(set(own)) > 1
            and (insist or not is_by_digits)
        ):
            return Join(_paired(own, theirs, sheet), basis)
    return None


def _last_numbers(keys: Iterable[str]) -> list[str]:
    return [str(int(digits[-1])) if (digits := re.findall(r"\d+", key)) else "" for key in keys]


def _paired(own: Sequence[str], theirs: Sequence[str], sheet: Sheet) -> np.ndarray:
    """Pair by key. A key that practice uses too is the real trial's; other repeats are refused."""
    rows = {key: row for row, key in enumerate(theirs)}
    real = [(key, row) for row, key in enumerate(theirs) if not sheet.is_practice[row]]
    in_sheet, recorded = Counter(key for key, _ in real), Counter(own)
    rows |= dict(real)
    for key in in_sheet.keys() & recorded.keys():
        if in_sheet[key] > 1 or recorded[key] > 1:
            raise InputError(
                f"'{key}' has {in_sheet[key]} rows and {recorded[key]} recorded trials, so they "
                "cannot be paired by name. Remove the surplus, or add --join order."
            )
    return np.array([rows.get(key, -1) for key in own], dtype=int)


def _numbers(sheet: Sheet, pattern: str = TRIAL) -> list[str] | None:
    """The sheet's own trial numbers, where it has any."""
    for column in columns_like(sheet.rows, pattern):
        if sheet.rows[column][~sheet.is_practice].str.fullmatch(NUMBERED_TRIAL + r"(?:\.0)?").all():
            return _last_numbers(cell.removesuffix(".0") for cell in sheet.rows[column])
    return None


def _by_number(trials: pd.DataFrame, sheet: Sheet, insist: bool) -> Join | None:
    basis = "the sheet's trial numbers"
    for column in columns_like(sheet.rows, TRIAL) if "marker" not in trials else ():
        own, named = stimulus_keys(trials["trial"]), stimulus_keys(sheet.rows[column])
        if set(own) & set(named) and not all(key.isdigit() for key in own):
            return Join(_paired(own, named, sheet), "the sheet's trial names")
    if (theirs := _numbers(sheet)) is None:
        return None
    numbers = sorted(
        int(key) for key, practice in zip(theirs, sheet.is_practice, strict=True) if not practice
    )
    if "marker" not in trials:
        if not (insist or trials["trial"].str.fullmatch(NUMBERED_TRIAL).all()):
            return None
        own = _last_numbers(trials["trial"])
        if "0" in theirs and "0" not in own:
            raise InputError("It counts trials from 0 and the files do not. Add --join order.")
        return Join(_paired(own, theirs, sheet), basis)
    # Markers carry no number: the last one must be the sheet's last trial, or all could be shifted.
    if not insist and (len(set(numbers)) < len(numbers) or _is_log(sheet)):
        return None
    first = min(1, *numbers)
    if numbers[-1] - first + 1 != len(trials):
        if sheet.is_practice.any() and not insist:
            return None
        raise InputError(_mismatch(len(trials), f"its trials run from {first} to {numbers[-1]}"))
    return Join(_paired([str(first + at) for at in range(len(trials))], theirs, sheet), basis)


def _by_order(n_trials: int, sheet: Sheet) -> Join:
    """Rows count in the order of the sheet's trial numbers, or else as they stand."""
    rows = np.arange(len(sheet))
    real = rows[~sheet.is_practice]
    numbers = _numbers(sheet, LOOP_COUNTER if _is_log(sheet) else TRIAL)
    if numbers and len({numbers[row] for row in real}) == len(real):
        rows[real] = sorted(real, key=lambda row: int(numbers[row]))
    if n_trials not in (len(rows), len(real)):
        practice = f" and {len(rows) - len(real)} of practice" if len(real) < len(rows) else ""
        raise InputError(_mismatch(n_trials, f"it has {len(real)} rows of trials{practice}"))
    return Join(rows if n_trials == len(rows) else rows[real], "their order")


def _is_log(sheet: Sheet) -> bool:
    """In PsychoPy's log, a column `trial` may number the conditions before shuffling."""
    return bool(columns_like(sheet.rows, LOOP_COUNTER))


def _mismatch(n_trials: int, in_sheet: str) -> str:
    return (
        f"The counts do not match: {n_trials} trials were recorded, but {in_sheet}. Check which "
        "markers start a trial, and whether the recording began late or the sheet lacks a row."
    )
