"""Codes for a missing value: those under `[missing]`, and numbers that look like one."""

import json
import re
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pandas as pd

from affectkit.errors import InputError, suggest
from affectkit.io.tables import is_number
from affectkit.study.notes import Note
from affectkit.study.study import Study, reserved_columns
from affectkit.study.traces import TRACE

# As SPSS users and surveys write them: 99, -999, 88, 998, 999.9, -9, -1.
LARGE_CODE = re.compile(r"-?(([6-9])\2+|9+[678]|99+\.9+)")
SMALL_CODES = (-1, -2, -7, -8, -9)
FEWEST_FOR_NINE = 30
DATE_SERIALS = (30_000, 60_000)  # Excel's numbers for the days of 1982 to 2064.
SHORT_SCALE = 10
SHORTEST_BLOCK = 3  # Every second row may well be a trial without a rating.


def _entries(study: Study, table: str, column: str) -> list[Any]:
    """What a table of study.toml says about a column, by its name or by a pattern."""
    return [
        value
        for pattern, value in study.config.tables.get(table, {}).items()
        if fits(column, pattern)
    ]


def fits(column: str, pattern: str) -> bool:
    column, pattern = column.casefold(), pattern.casefold()
    return column == pattern or fnmatchcase(column, pattern)


def declared_codes(study: Study, column: str) -> list[str]:
    entries = _entries(study, "missing", column)
    return [str(code) for one in entries for code in (one if isinstance(one, list) else [one])]


def is_declared(study: Study, column: str) -> bool:
    """Whether `[missing]` names this very column, so that its other words are all classes."""
    return column.casefold() in map(str.casefold, study.config.tables.get("missing", {}))


def without_codes(study: Study) -> Study:
    """Empty the cells that hold a declared code."""
    columns = [name for name in study.text_columns if name not in reserved_columns()]
    notes = []
    for pattern in study.config.tables.get("missing", {}):
        if not any(fits(name, pattern) for name in columns) and pattern.partition(".")[0] != TRACE:
            text = f"'{pattern}' under [missing] fits no column. {suggest(pattern, columns)}"
            _refuse_codes_left_in(study, pattern, columns, text)
            notes.append(Note(text))
    for column in columns:
        if codes := declared_codes(study, column):
            cells = study.trials[column]
            is_code = _plain(cells).isin(_plain(pd.Series(codes)))
            study = study.with_column(column, cells.mask(is_code, ""))
            if is_code.any():
                notes.append(Note(f"{is_code.sum()} cells of '{column}' hold a code for missing."))
    return study.with_notes(notes)


def _refuse_codes_left_in(study: Study, pattern: str, columns: list[str], why: str) -> None:
    """A study.toml may serve tables that lack a column, but a misspelt name leaves its codes in."""
    codes = _plain(pd.Series(declared_codes(study, pattern), dtype=str))
    for column in columns:
        if get_close_matches(pattern.casefold(), [column.casefold()], cutoff=0.8):
            own = _plain(pd.Series(declared_codes(study, column), dtype=str))
            is_code = _plain(study.trials[column]).isin(codes[~codes.isin(own)])
            if is_code.any() and not is_declared(study, column):
                raise InputError(
                    f"{study.cell(column, is_code)}, and {why} Correct the name in study.toml. If "
                    f"the value is a true one, add {as_key(column)} = [] there."
                )


def _plain(cells: pd.Series) -> pd.Series:
    plain = cells.str.casefold().str.replace("−", "-").str.replace(",", ".")
    return plain.str.replace(r"^(-?\d+)\.0*$", r"\1", regex=True)


def refuse_merged_blocks(study: Study, column: str) -> None:
    """Merged cells, saved as CSV, leave a label in the first row of each block only."""
    scored = study.trials[~study.trials["baseline"]]
    is_filled = (scored[column] != "").to_numpy()
    block_rows = np.diff([*np.flatnonzero(is_filled), len(scored)])
    starts_filled = is_filled[~scored["subject"].duplicated()].all()
    is_merged = starts_filled and len(block_rows) > 1 and block_rows.min() >= SHORTEST_BLOCK
    if is_merged and not is_declared(study, column):
        raise InputError(
            f"{study.cell(column, study.trials.index == scored.index[1])}, and only the first row "
            "of each block is filled, as under merged cells. Fill in every row. If the others "
            f"have no label, write {as_key(column)} = [] under [missing] in study.toml."
        )


def as_key(column: str) -> str:
    return column if re.fullmatch(r"[\w-]+", column, re.ASCII) else json.dumps(column)


def how_to_declare(column: str, code: str, true_range: str = "") -> str:
    """The remedy for a cell that may be a value or may stand for none."""
    key = as_key(column)
    return (
        f"If it means no value, empty such cells, or write {key} = [{code}] under [missing] in "
        f"study.toml. If it is a true value, write {key} = [{true_range}] under "
        f"[{'scales' if true_range else 'missing'}]."
    )


def checked_numbers(study: Study, column: str, *, are_ratings: bool = False) -> np.ndarray:
    """Read a column as numbers, refusing one that is far more likely a code or a slip."""
    numbers = study.numbers(column)
    counted = ~np.isnan(numbers)
    if are_ratings:
        counted &= ~study.trials["baseline"].to_numpy()
        people = study.trials["subject"].to_numpy()[counted]
    values = numbers[counted]
    if not len(values) or _entries(study, "scales", column):  # A scale has vouched for them.
        return numbers
    if (odd := likely_code(values)) is not None:
        cause = "which looks like a code for a missing value."
    elif (odd := _likely_date(values)) is not None:
        cause = "which looks like a number that a spreadsheet turned into a date. Type it again."
    elif are_ratings and (odd := _likely_slip(values)) is not None:
        cause = "far outside the other ratings. Correct it if it is a slip."
    elif are_ratings and (odd := _on_another_scale(values, people)) is not None:
        cause = "and this person seems to have rated on another scale. Put all on one."
    else:
        return numbers
    codes = ", ".join([*filter(is_number, declared_codes(study, column)), f"{odd:.15g}"])
    remedy = how_to_declare(column, codes, f"{np.nanmin(numbers):.15g}, {np.nanmax(numbers):.15g}")
    raise InputError(f"{study.cell(column, counted & (numbers == odd))}, {cause} {remedy}")


def likely_code(values: np.ndarray) -> float | None:
    levels, counts = np.unique(values, return_counts=True)
    is_large = np.zeros(len(levels), dtype=bool)
    for at in np.flatnonzero(np.abs(levels) > 60):
        is_large[at] = bool(LARGE_CODE.fullmatch(f"{levels[at]:.15g}"))
    rest = levels[~is_large]
    if len(rest) < 2:
        return None
    span = rest[-1] - rest[0]
    for code, count in zip(levels[is_large], counts[is_large], strict=True):
        is_apart = max(code - rest[-1], rest[0] - code) > span or (code < 0 <= rest[0])
        is_heaped = abs(code) > 900 and count >= 4 * counts[~is_large].max()
        # Beside a few ages or percentages, 66 or 99 is one more of them.
        is_likely = 0 < code < 100 and rest[-1] > 2 * SHORT_SCALE and (code < 99 or len(rest) < 6)
        if (is_apart and not is_likely) or is_heaped:
            return float(code)
    others = rest[~np.isin(rest, SMALL_CODES)]
    # A code is cut off from the scale; on a scale from -1 or -2 upwards, it is the next step.
    if rest[0] in SMALL_CODES and len(others) > 2 and others[0] >= 0 and rest[-1] >= -rest[0]:
        is_cut_off = others[0] > 0 and len(others) == len(rest) - 1
        if is_cut_off or rest[-1] >= SHORT_SCALE:
            return float(rest[0])
    if rest[0] == -9 and len(rest) > 2 and rest[1] >= -3 and rest[-1] < 9:
        return -9.0
    is_short_scale = set(rest[:-1]) in (
        {*range(low, top + 1)} for low in (0, 1) for top in (4, 5, 6, 7)
    )
    return 9.0 if rest[-1] == 9 and is_short_scale and len(values) >= FEWEST_FOR_NINE else None


def _likely_date(values: np.ndarray) -> float | None:
    is_date = (values > DATE_SERIALS[0]) & (values < DATE_SERIALS[1]) & (values % 1 == 0)
    is_mixed = is_date.any() and not is_date.all() and np.abs(values[~is_date]).max() <= 100
    return float(values[is_date][0]) if is_mixed else None


def _likely_slip(values: np.ndarray) -> float | None:
    """A rare number far above a short scale, such as 55 for 5."""
    is_far = np.abs(values) > SHORT_SCALE
    if not 0 < is_far.mean() <= 0.1:
        return None
    is_apart = np.abs(values[is_far]).min() > 2 * max(
        np.abs(values[~is_far]).max(), SHORT_SCALE / 2
    )
    return float(values[is_far][0]) if is_apart else None


def _on_another_scale(values: np.ndarray, people: np.ndarray) -> float | None:
    """A rating of a few people who range far above a short scale, or keep to 0 to 1 below it."""
    own = pd.Series(np.abs(values)).groupby(people).agg(["median", "max", "nunique"])
    is_far = (own["median"] > 2 * SHORT_SCALE) & (own["nunique"] > 2)
    if 0 < is_far.mean() <= 0.5 and (own["max"][~is_far] <= SHORT_SCALE).all():
        return float(values[np.abs(values).argmax()])
    is_share = ((own["max"] <= 1) & (own["nunique"] > 2))[people].to_numpy()
    shares, others = values[is_share], values[~is_share]
    if not (len(shares) and len(others)) or np.abs(others).max() <= 2:
        return None
    # On a slider that reaches below 1, these people may just have felt little.
    if (others % 1).any() and others.min() < 1:
        return None
    fractions = shares[shares % 1 != 0]
    if not len(fractions):
        return None
    return float(fractions[0] if len(shares) <= len(others) else others.max())
