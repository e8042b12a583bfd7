"""Rows of a table of trials that hold no trial: units under the header, remarks at the foot."""

import pandas as pd

from affectkit.io.tables import is_missing, is_numeric
from affectkit.study.notes import Note


def without_strays(table: pd.DataFrame, name: str) -> tuple[pd.DataFrame, list[Note]]:
    """Leave out such rows, each with a note. Kept, each would count as one more person."""
    subject = next((column for column in table if column.casefold() == "subject"), None)
    if subject is None:
        return table, []
    strays = dict.fromkeys(
        _remarks(table, subject), "Left out: a row at the table's end holds no trial."
    )
    if _starts_with_units(table.drop(index=list(strays)), subject):
        strays[table.index[0]] = "Left out: the row under the header only describes the columns."
    notes = [Note(why, f"{name}, line {line}") for line, why in sorted(strays.items())]
    return table.drop(index=list(strays)), notes


def _remarks(table: pd.DataFrame, subject: str) -> list[int]:
    """The last lines, as far as they fill no other cell or have prose in place of a person."""
    people = table[subject]
    if people.empty or people.duplicated().iloc[-1]:
        return []
    filled = (table != "").sum(axis=1)
    # A remark's commas spill it over a few cells, which a real name with spaces would all fill.
    is_prose = people.str.contains(r"\s\S+\s|:|^[#*]") & (filled <= filled.iloc[0] / 2)
    is_odd = (is_prose | (filled == 1)) & (filled < filled.iloc[0]) & (people != "")
    is_remark = is_odd & ~people.isin(people[~is_odd])
    return list(table.index[is_remark[::-1].cummin()[::-1]])


def _starts_with_units(table: pd.DataFrame, subject: str) -> bool:
    """Whether the first row names no person, and has words where all the others have numbers."""
    first, rest = table.iloc[:1], table.iloc[1:]
    if len(rest) < 2 or first[subject].isin(rest[subject]).any():
        return False
    if first[subject].str.contains(r"\d").any():
        return False
    above_numbers = [first[column] for column in table if is_numeric(rest[column])]
    if any(map(is_numeric, above_numbers)):
        return False
    is_rule = first.iloc[0].str.fullmatch("[-=_:]+").all()
    return bool(is_rule) or not all(is_missing(cell).all() for cell in above_numbers)
