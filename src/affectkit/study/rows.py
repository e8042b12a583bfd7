"""Rows of the table of trials while they are cut and lined up."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from affectkit.modalities import timed_modalities

Row = dict[str, Any]
ROUNDING_S = 0.01
# Temporary columns: a row's line in the table, and the reason why a trial is unusable.
LINE, LEFT_OUT = "(line)", "(left out)"


def has_times(rows: Sequence[Row], *columns: str) -> bool:
    return any(not pd.isna(row.get(column)) for row in rows for column in columns)


def has_onset(row: Row) -> bool:
    return has_times([row], "onset", *(f"{name}_onset" for name in timed_modalities()))
