"""Rating scales: the `[scales]` table of study.toml, such as `valence = [1, 9]`."""

from dataclasses import replace
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np

from affectkit.errors import InputError, suggest
from affectkit.study.notes import Note
from affectkit.study.study import Study


class Scale(NamedTuple):
    lowest: float
    highest: float

    def at(self, share: float) -> float:
        """The rating that lies this share of the way up.

        >>> Scale(1, 9).at(0.5)
        5.0
        """
        return self.lowest + share * (self.highest - self.lowest)


def scale_of(study: Study, column: str) -> Scale | None:
    """A column's stated scale. Keys may be patterns, such as `"felt_*"`."""
    for pattern, ends in study.config.tables.get("scales", {}).items():
        if fnmatchcase(column.casefold(), pattern.casefold()):
            match ends:
                case [int() | float() as lowest, int() | float() as highest] if lowest < highest:
                    return Scale(lowest, highest)
            raise InputError(
                f"{study.config.path} [scales]: {pattern} = {ends!r}. Write the lowest and the "
                f"highest rating, such as {pattern} = [1, 9]."
            )
    return None


def ratings_within(study: Study, column: str, scale: Scale) -> np.ndarray:
    """Read ratings, refusing one that the scale cannot give, such as 99 for 'no answer'."""
    ratings = study.numbers(column)
    if len(outside := np.flatnonzero((ratings < scale.lowest) | (ratings > scale.highest))):
        origin = study.origins.get(column, study.table_name)
        raise InputError(
            f"{origin}, line {study.lines[origin][outside[0]]}: {column} is "
            f"{ratings[outside[0]]:g}, outside its scale of {scale.lowest:g} to {scale.highest:g}. "
            "Correct it, leave it empty if there was no answer, or mend [scales] in study.toml."
        )
    return ratings


def check_scales(study: Study) -> Study:
    """Hold every column to its scale, and note the scales that fit no column."""
    notes = []
    for pattern in study.config.tables.get("scales", {}):
        columns = [
            one for one in study.text_columns if fnmatchcase(one.casefold(), pattern.casefold())
        ]
        for column in columns:
            if scale := scale_of(study, column):
                ratings_within(study, column, scale)
        if not columns:
            hint = suggest(pattern, study.text_columns)
            notes.append(Note(f"The scale '{pattern}' in study.toml fits no column. {hint}"))
    return replace(study, notes=(*study.notes, *notes))
