"""DEAP's sheet of ratings, which alone links the order of showing to the videos."""

from pathlib import Path

import pandas as pd

from affectkit.datasets.layout import Files, require_columns
from affectkit.errors import InputError
from affectkit.io.tables import read_table, to_numbers

RATINGS = ["valence", "arousal", "dominance", "liking"]
SHEET = "participant_ratings.csv"
_KEYS = ["participant_id", "trial", "experiment_id"]


def read_sheet(files: Files) -> pd.DataFrame | None:
    """The ratings in the order of showing. The sheet may lie beside the folder that was named."""
    beside = (files.folder.parent / folder / SHEET for folder in ("", "metadata_csv"))
    path = files.one(SHEET) or next(filter(Path.is_file, beside), None)
    if path is None:
        return None
    table = read_table(path, expect=_KEYS).rename(columns=str.casefold)
    require_columns(table, (*_KEYS, *RATINGS), path)
    columns = table.columns.intersection([*_KEYS, *RATINGS, "familiarity"])
    sheet = pd.DataFrame({name: to_numbers(table[name], path) for name in columns}, table.index)
    twice = sheet.duplicated(_KEYS[:2]) | sheet.duplicated(_KEYS[::2])
    if (wrong := twice | sheet[_KEYS].isna().any(axis=1)).any():
        raise InputError(
            f"{path}, line {wrong.idxmax()}: a trial or video is empty or repeated. Mend it."
        )
    return sheet.astype(dict.fromkeys(_KEYS, int)).sort_values(_KEYS)
