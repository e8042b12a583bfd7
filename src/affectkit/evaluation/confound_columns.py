"""A table's unused columns, as things that the label may follow."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from affectkit.errors import InputError
from affectkit.io.tables import is_numeric
from affectkit.models.regression import indicators, spline
from affectkit.study.order import moments_s, since_first
from affectkit.study.study import IDENTITY, Study, timing_columns
from affectkit.study.targets import Target

MOST_POSITIONS = 300
DAY_S = 86_400
# Facts about the recording, as opposed to what the person felt or did.
CIRCUMSTANCE = re.compile(
    r"(^|[\W_])(site|lab|laboratory|cent(er|re)|room|location|device|headset|cap|amplifier|tracker"
    r"|camera|scanner|experimenter|operator|technician|batch|day|date|daytime|brightness|luminance"
    r"|loudness|lighting)($|[\W_\d])",
    re.IGNORECASE,
)


def spare_columns(
    study: Study, target: Target, used: Collection[str], between_people: bool = False
) -> list[str]:
    """The columns that have no role, and that the user has not declared to rename the label."""
    # Where each person has one label, sessions are no course in time but waves of recording.
    identity = set(IDENTITY) - ({"session"} if between_people else set())
    taken = {*target.columns, *used, *identity, *timing_columns(), "landmarks"}
    taken |= {study.column(name) for name in study.config.about.renames_label}
    names = [name for name in study.text_columns if name not in taken]
    return [name for name in names if not study.trials[name].equals(study.trials["stimulus"])]


def is_personal(study: Study, column: str) -> bool:
    return bool(study.trials.groupby("subject")[column].nunique().mean() < 1.5)


def is_circumstance(study: Study, column: str) -> bool:
    """Whether a column tells where, when or by whom a trial was recorded."""
    return bool(CIRCUMSTANCE.search(column)) or moments_s(study.trials[column]) is not None


def column_bases(study: Study, column: str, between_people: bool) -> list[np.ndarray]:
    """The ways to read a column: as an amount or a time, and as codes, such as those of sites.

    There is none for a constant column, or for text that is nearly always different.
    """
    cells, people = study.trials[column], study.trials["subject"].nunique()
    if (count := cells.nunique()) < 2:
        return []
    if (amounts := study.numbers(column) if is_numeric(cells) else _amounts(cells)) is not None:
        smooth = [spline(amounts, 3)]
    elif (moments := moments_s(cells)) is not None:
        days = moments // DAY_S if between_people else since_first(moments // DAY_S, study)
        smooth = [np.hstack([spline(days, 3), spline(moments % DAY_S, 3)])]
    else:
        smooth = []
    # A measurement's values hardly repeat, and codes are whole numbers or words.
    most = min(people / 3 if smooth else len(cells) / 2, MOST_POSITIONS)
    if count > most or (amounts is not None and np.nansum(amounts % 1)):
        return smooth
    return [indicators(pd.factorize(cells.str.casefold())[0]), *smooth * (count > 3)]


def asked_basis(study: Study, target: Target, column: str, between_people: bool) -> np.ndarray:
    is_usable = column in study.text_columns and column not in target.columns
    if not (bases := column_bases(study, column, between_people) if is_usable else []):
        raise InputError(
            f"--confound {column}: it cannot be held equal, since it is the target, never varies "
            "or hardly ever repeats. Name a column such as the site or age."
        )
    return bases[0]


def _amounts(cells: pd.Series) -> np.ndarray | None:
    """Numbers typed with a unit or a remark, if most cells are such.

    >>> _amounts(pd.Series(["25 years", "89+", "30,5", "41", "unknown"])).tolist()
    [25.0, 89.0, 30.5, 41.0, nan]
    """
    numbers = cells.str.extract(r"^[<>~]?\s*(-?\d+(?:[.,]\d+)?)\D*$")[0]
    if numbers[cells != ""].notna().mean() < 0.8:
        return None
    return numbers.str.replace(",", ".").astype(float).to_numpy()
