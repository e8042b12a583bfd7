"""When each trial took place, as far as a study's table tells."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from affectkit.io.tables import is_numeric
from affectkit.modalities import timed_modalities
from affectkit.study.study import Study

PLACE = "place in time"
STAGES = {"pre": 0, "before": 0, "first": 0, "post": 1, "after": 1, "second": 1}
BLOCK_COLUMN = re.compile(
    r"(block|run|phase|recording|segment|part|file|chunk)_?(id|n|nr|no|num|number|index|name)?",
    re.IGNORECASE,
)
ORDER_COLUMN = re.compile(
    r"(trial|presentation|stimulus|viewing|run)?_?(order|position|sequence)(_in_\w+)?"
    r"|trial_?(n|nr|no|num|number|index|idx)|time|time_?stamp|(start|onset|trial)_(time|ms|s)",
    re.IGNORECASE,
)
MOMENT = re.compile(
    r"(\d{1,4}[-/. ]+(\d\d?|[a-z]{3,9})[-/., ]+\d{1,4}|[a-z]{3,9}\.? \d\d?,? \d{4})([T ,].*)?"
    r"|\d?\d:\d\d(:\d\d.*)?( ?[ap]m)?",
    re.IGNORECASE,
)


class Order(NamedTuple):
    """`times` rise within each person's session, and are NaN where a study's table gives none.

    `places` number each person's trials from 0: by session, then by time or else as the table does.
    """

    times: np.ndarray
    places: np.ndarray

    @property
    def is_known(self) -> bool:
        return not np.isnan(self.times).any()


def order_in_time(study: Study) -> Order:
    """Each study of a pool tells the order in its own way."""
    timed = [(part, _times(part)) for _, part in study.parts()]
    return Order(
        np.concatenate([times for _, times in timed]),
        np.concatenate([_places(part, times) for part, times in timed]),
    )


def known_places(study: Study, chosen: np.ndarray) -> np.ndarray:
    """The place in time of each `chosen` trial among its person's; NaN where it is not known."""
    places, order = np.full(len(study), np.nan), order_in_time(study.take(chosen))
    places[chosen] = np.where(np.isnan(order.times), np.nan, order.places)
    return places


def recording_of(study: Study) -> np.ndarray:
    """Number the recordings that trials are cut from, by the stream with the fewest files."""
    streams = [name for name in timed_modalities() if name in study.modalities]
    people = _sessions(study)
    numbers = [
        combined(people, pd.factorize(study.trials[name], use_na_sentinel=False)[0])
        for name in streams
        if study.trials[name].notna().mean() > 0.5
    ]
    return min(numbers, key=np.max, default=people)


def onsets_of(study: Study) -> np.ndarray:
    """Each trial's onset in its recording, in seconds; 0 where the table gives none."""
    streams = [name for name in timed_modalities() if name in study.modalities]
    return max((study.spans(name)[0] for name in streams or timed_modalities()[:1]), key=np.ptp)


def _times(study: Study) -> np.ndarray:
    """The sorting of a table is no order in time: people sort tables by condition."""
    sessions = _sessions(study)
    candidates = [
        _as_numbers(study, name) for name in study.text_columns if ORDER_COLUMN.fullmatch(name)
    ]
    if recording_of(study).max() == sessions.max():
        candidates.append(onsets_of(study))
    if not study.numbered_by_place:
        candidates.append(_as_numbers(study, "trial"))
    for times in candidates:
        # A number that repeats within a session, such as a block's, does not order its trials.
        if not np.isnan(times).any() and _mostly_distinct(times, sessions):
            return times
    return np.full(len(study), np.nan)


def coarse_times(study: Study) -> list[np.ndarray]:
    """What tells of time without ordering every trial: onsets, and numbered sessions or blocks."""
    names = ["session", *filter(BLOCK_COLUMN.fullmatch, study.text_columns)]
    clocks = [onsets_of(study), *(_as_numbers(study, name) for name in names)]
    return [clock for clock in clocks if np.ptp(clock) > 0]


def _places(study: Study, times: np.ndarray) -> np.ndarray:
    names = study.trials["session"]
    numbers = _as_numbers(study, "session")
    sessions = pd.factorize(names)[0] if np.isnan(numbers).any() else numbers
    if np.isnan(times).any():
        order = np.lexsort((onsets_of(study), recording_of(study), sessions))
        order = order if np.ptp(onsets_of(study)) else np.argsort(sessions, kind="stable")
    else:
        order = np.lexsort((times, sessions))
    return (
        study.trials[["subject"]].iloc[order].groupby("subject").cumcount().sort_index().to_numpy()
    )


def combined(*codes: np.ndarray) -> np.ndarray:
    """Number the distinct combinations of several numberings, from 0.

    >>> combined(np.array([0, 0, 1, 1]), np.array([5, 7, 5, 5])).tolist()
    [0, 1, 2, 2]
    """
    return np.unique(np.column_stack(codes), axis=0, return_inverse=True)[1].ravel()


def moments_s(cells: pd.Series) -> np.ndarray | None:
    """Seconds since 1970 if the cells hold dates or times of day, with NaN for an empty one.

    The day comes first in 03/04/2024, unless another cell shows that the month does.

    >>> np.diff(moments_s(pd.Series(["03/04/2024 09:00", "03/14/2024 09:00"]))).item() / 86400
    10.0
    """
    known = cells[cells != ""].drop_duplicates()
    if known.empty or not all(map(MOMENT.fullmatch, known)):
        return None
    starts_with_year = known.str.match(r"\d{4}").any()
    ends_with_day = known.str.match(r"\d\d?[-/.](1[3-9]|[23]\d)[-/.]").any()
    day_first = not (starts_with_year or ends_with_day)
    dates = pd.to_datetime(cells, format="mixed", dayfirst=day_first, errors="coerce", utc=True)
    if dates.isna().all():
        return None
    return (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy(float)


def since_first(times: np.ndarray, study: Study) -> np.ndarray:
    """Each trial's time, counted from the person's earliest."""
    people = study.trials["subject"].to_numpy()
    return times - pd.Series(times).groupby(people).transform("min").to_numpy()


def _sessions(study: Study) -> np.ndarray:
    keys = ["subject", "session"]
    return study.trials[keys].groupby(keys, sort=False).ngroup().to_numpy()


def _as_numbers(study: Study, column: str) -> np.ndarray:
    """Numbers, dates, clock times, or names such as t1 and t2 that differ only in a number."""
    cells = study.trials[column]
    if is_numeric(cells):
        return study.numbers(column)
    if cells.str.casefold().isin(STAGES).all():
        return cells.str.casefold().map(STAGES).to_numpy(float)
    parts = cells.str.extract(r"^(\D*)(\d+)$")
    if parts[0].nunique(dropna=False) == 1 and parts[1].notna().all():
        return parts[1].astype(float).to_numpy()
    if (moments := moments_s(cells)) is not None:
        return since_first(moments, study)
    return np.full(len(cells), np.nan)


def _mostly_distinct(times: np.ndarray, sessions: np.ndarray) -> bool:
    return bool(combined(sessions, times).max() + 1 > 0.9 * len(times))
