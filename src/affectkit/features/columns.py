"""Plain columns of the study's tables as blocks."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from affectkit.errors import InputError, listed
from affectkit.features.blocks import Block, Level
from affectkit.io.tables import is_mostly_numeric
from affectkit.study.labels import (
    UNLABELLED,
    in_one_spelling,
    refuse_formula_errors,
    refuse_slips,
)
from affectkit.study.missing import checked_numbers
from affectkit.study.notes import Note
from affectkit.study.spellings import keys_of, label_key
from affectkit.study.study import Study

LEVELS: dict[str, Level] = {
    "action_units": "row",
    "trial_columns": "row",
    "person_columns": "person",
    "stimulus_columns": "stimulus",
}
MOST_CATEGORIES = 200


class Column(BaseModel):
    """A column and its block. One with `categories` becomes an indicator for each of them."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    block: str
    categories: tuple[str, ...] = ()


def describe_column(study: Study, name: str) -> Column:
    cells = study.trials[name]
    # Mostly numbers means numbers: a typo must be refused, not turn the column into categories.
    if name != "stimulus" and is_mostly_numeric(cells):
        return Column(name=name, block=_block_of(study, name))
    labels = in_one_spelling(cells)
    filled = labels[labels != ""].str.casefold()
    if filled.empty:
        raise InputError(f"{study.table_name}: the input '{name}' is empty. Leave it out.")
    if name != "stimulus":
        refuse_formula_errors(study, name, labels)
        refuse_slips(study, name, labels, "give it a word that differs clearly")
    categories = tuple(sorted(filled.unique()))
    if len(categories) > MOST_CATEGORIES:
        raise InputError(
            f"The input '{name}' holds {len(categories)} different texts; the limit is "
            f"{MOST_CATEGORIES}. Leave it out of --inputs."
        )
    return Column(name=name, block=_block_of(study, name), categories=categories)


def _block_of(study: Study, name: str) -> str:
    if re.match(r"AU\d", name, flags=re.IGNORECASE):
        return "action_units"
    cells = study.trials[name].array
    for key, block in (("subject", "person_columns"), ("stimulus", "stimulus_columns")):
        if _has_one_value_each(cells, study.trials[key].array):
            return block
    return "trial_columns"


def _has_one_value_each(cells: Iterable[str], groups: Iterable[str]) -> bool:
    """Whether the filled cells are the same within each group, and some group has several."""
    values: dict[str, str] = {}
    filled = 0
    for group, cell in zip(groups, cells, strict=True):
        if cell and values.setdefault(group, cell) != cell:
            return False
        filled += bool(cell)
    return len(values) < filled


def column_blocks(study: Study, columns: Sequence[Column]) -> tuple[dict[str, Block], list[Note]]:
    """A block per group of columns, with a row per trial."""
    blocks: dict[str, Block] = {}
    notes: list[Note] = []
    for block, level in LEVELS.items():
        values: dict[str, np.ndarray] = {}
        for column in (column for column in columns if column.block == block):
            encoded, remarks = _encode(study, column)
            values |= encoded
            notes += remarks
        if values:
            table = np.column_stack(list(values.values())).astype(np.float32)
            axes = {"column": tuple(values)}
            blocks[block] = Block(table, axes, block, level, block == "trial_columns")
    return blocks, notes


def _encode(study: Study, column: Column) -> tuple[dict[str, np.ndarray], Iterable[Note]]:
    name = study.column(column.name)
    if column.categories:
        cells = study.trials[name].str.casefold()
        keys, exact = keys_of(cells), pd.Index(column.categories).get_indexer(cells)
        by_key = {label_key(one): code for code, one in enumerate(column.categories)}
        codes = np.where(exact >= 0, exact, keys.map(by_key).fillna(-1))
        if len(new := cells[(codes < 0) & ~keys.isin(UNLABELLED)]):
            raise InputError(
                f"{study.place(new.index[0])}: {name} is '{new.iloc[0]}', which the model never "
                f"saw. Use one of {listed(column.categories)}, or leave the cell empty."
            )
        missing = codes < 0
        values = {
            f"{column.name}={category}": np.where(missing, np.nan, codes == code)
            for code, category in enumerate(column.categories)
        }
    else:
        numbers = checked_numbers(study, name)
        if len(huge := np.flatnonzero(np.abs(numbers) > 1e18)):
            raise InputError(f"{study.place(huge[0])}: {name} is {numbers[huge[0]]}. Empty it.")
        values, missing = {column.name: numbers}, np.isnan(numbers)
    why = f"'{name}' is empty; models take the training mean for it."
    return values, [Note(why, one) for one in study.trial_names(missing)] if missing.any() else []
