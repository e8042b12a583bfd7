"""Each trial's onset and duration in seconds, however its table gives them."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from affectkit.errors import InputError, listed
from affectkit.io.tables import UNITS, is_missing, is_numeric, to_numbers
from affectkit.io.timestamps import UNIT_SPELLINGS, UNITS_PER_SECOND, named_time_unit
from affectkit.modalities import timed_modalities
from affectkit.study.config import Config
from affectkit.study.epochs import holds_epochs
from affectkit.study.notes import Note
from affectkit.study.rows import ROUNDING_S
from affectkit.study.sources import Source
from affectkit.study.study import timing_columns

TIME_COLUMN = re.compile(
    r"(?:(?:trial|stim(?:ulus)?|t)[-_. ]?)?"
    r"(?:(?P<onset>onset|start|begin)|(?P<duration>duration|dur|length|len)|(?P<end>end|stop|offset))"
    rf"(?:[-_. ]?time)?(?:[-_. (\[]+(?:in )?(?P<unit>{'|'.join(UNIT_SPELLINGS.values())})[)\]]?)?",
    re.IGNORECASE,
)
CLOCK = r"^(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)$"


class _Times(NamedTuple):
    """A table of trials whose columns of times are being read."""

    trials: pd.DataFrame
    units: dict[str, str]
    name: str
    notes: list[Note]

    def seconds(self, column: str) -> np.ndarray:
        cells = self.trials[column]
        if cells.str.contains(":").any():
            self.notes.append(Note(f"'{column}' was read as (hours,) minutes and seconds."))
            return _from_clock(cells, self.name)
        named = TIME_COLUMN.fullmatch(column)
        unit = named_time_unit((named and named["unit"]) or self.units.get(column.casefold(), ""))
        if unit and unit != "s":
            self.notes.append(Note(f"'{column}' was converted from {unit} to seconds."))
        return to_numbers(cells, self.name) / UNITS_PER_SECOND[unit or "s"]

    def named(self, role: str) -> list[str]:
        """The columns of times that are called by another word for this role."""
        return [
            column
            for column in self.trials
            if (parts := TIME_COLUMN.fullmatch(column))
            and parts[role]
            and column not in ("onset", "duration")
            and is_numeric(self.trials[column].str.replace(":", ""))
        ]


def with_times(
    trials: pd.DataFrame, given: pd.DataFrame, config: Config, name: str
) -> tuple[pd.DataFrame, list[Note]]:
    """Put times in seconds under `onset` and `duration`, and refuse trials that have no place."""
    units = {column.casefold(): unit for column, unit in given.attrs.get(UNITS, {}).items()}
    times = _Times(trials, units, name, [])
    found = {
        column: times.seconds(column)
        for column in timing_columns()
        if column in trials and not is_missing(trials[column]).all()
    }
    files = _files(trials)
    is_timed = any(column.endswith("onset") for column in found)
    is_cut = not is_timed and bool(config.tables.get("markers", {}).get("trials"))
    if files and not is_cut:
        found |= _under_other_names(times, found, files)
        _refuse_unplaced(trials, found, files, name)
    if not times.notes:
        return trials, []
    cells = {
        column: np.where(np.isnan(seconds), "", np.char.mod("%.15g", seconds))
        for column, seconds in found.items()
    }
    return trials.assign(**cells), times.notes


def _from_clock(cells: pd.Series, name: str) -> np.ndarray:
    parts = cells.str.extract(CLOCK)
    is_clock = parts[2].notna()
    # Beside 1:30, a plain 1.30 or 2 could be minutes or seconds.
    if len(odd := cells[~is_clock & ~is_missing(cells) & (cells != "0")]):
        raise InputError(
            f"{name}, line {odd.index[0]}: {cells.name} is '{odd.iloc[0]}', but the column holds "
            "times such as 1:30. Write them all as minutes:seconds, or all in seconds."
        )
    hours, minutes, seconds = (parts[at].str.replace(",", ".").astype(float) for at in range(3))
    if hours.notna().any() and not seconds[hours.notna()].any():
        first = cells[hours.notna()].index[(hours + minutes).dropna().argmax()]
        raise InputError(
            f"{name}, line {first}: {cells.name} is '{cells[first]}'. A spreadsheet turns 1:30 "
            "into an hour and a half, so this is ambiguous. Write the column in seconds."
        )
    total = 3600 * hours.fillna(0) + 60 * minutes + seconds
    return total.mask(cells == "0", 0.0).to_numpy()


def _files(trials: pd.DataFrame) -> dict[str, pd.Series]:
    """For each signal, a name for each row's recording; '' where there is none."""
    return {
        modality: trials[modality].map(_file_name).astype(str)
        for modality in timed_modalities()
        if modality in trials
    }


def _file_name(source: Source | None) -> str:
    """A file of epochs places its trials by itself."""
    return "" if source is None or holds_epochs(source) else str(source)


def _is_shared(trials: pd.DataFrame, files: pd.Series) -> np.ndarray:
    """Which rows share their recording with another trial of the person."""
    keys = [trials["subject"].to_numpy(), files.to_numpy()]
    is_scored = (~trials["baseline"]).groupby(keys)
    return (
        (files != "") & (is_scored.transform("size") > 1) & is_scored.transform("any")
    ).to_numpy()


def _under_other_names(
    times: _Times, found: dict[str, np.ndarray], files: dict[str, pd.Series]
) -> dict[str, np.ndarray]:
    """Times from columns such as `start`, `length` and `end`."""
    trials, name = times.trials, times.name
    starts, lengths, ends = map(times.named, ("onset", "duration", "end"))
    if not starts and (lengths or "duration" in found):  # With a length, an offset is a start.
        starts = [column for column in ends if column.casefold().startswith("offset")]
    taken: dict[str, np.ndarray] = {}
    if "onset" not in found:
        if not starts or any(column.endswith("_onset") for column in found):
            return {}
        if not any(_is_shared(trials, one).any() for one in files.values()):
            if lengths or ends or "duration" in found:
                raise InputError(
                    f"{name} has a column '{starts[0]}' but no 'onset'. If it says where each "
                    "trial starts in its file, name it 'onset' and give it in seconds. If the "
                    f"files are cut already, name it 'logged_{starts[0]}'."
                )
            return {}
        taken["onset"] = times.seconds(_only(starts, "onset", name))
        times.notes.append(Note(f"'{starts[0]}' was taken as the onset."))
    if any(column.endswith("duration") for column in found) or not (lengths or ends):
        return taken
    column = _only(lengths, "duration", name) if lengths else _only(ends, "end", name)
    taken["duration"] = times.seconds(column) - (0 if lengths else (found | taken)["onset"])
    if len(early := trials.index[taken["duration"] <= 0]):
        raise InputError(
            f"{name}, line {early[0]}: by '{column}', the trial ends before it starts. Correct "
            "the cell, or add a column 'duration' in seconds."
        )
    times.notes.append(Note(f"'{column}' was taken as the {'duration' if lengths else 'end'}."))
    return taken


def _only(columns: list[str], role: str, name: str) -> str:
    if len(columns) > 1:
        raise InputError(
            f"{name}: each of {listed(columns)} could be the trials' {role}. Give the right times "
            "in seconds, in columns named 'onset' and 'duration'."
        )
    return columns[0]


def _refuse_unplaced(
    trials: pd.DataFrame, found: dict[str, np.ndarray], files: dict[str, pd.Series], name: str
) -> None:
    """Refuse trials that would run into each other, or be the very same samples."""
    empty = np.full(len(trials), np.nan)
    is_scored = ~trials["baseline"].to_numpy()
    places = {"subject": trials["subject"].to_numpy()}
    for modality, recordings in files.items():
        onsets, durations = (
            np.where(
                np.isnan(own := found.get(f"{modality}_{one}", empty)), found.get(one, empty), own
            )
            for one in ("onset", "duration")
        )
        is_shared, has_file = _is_shared(trials, recordings), (recordings != "").to_numpy()
        # A rest with only a duration is the start of its file.
        is_lost = is_shared & np.isnan(onsets) & (is_scored | np.isnan(durations))
        if len(lines := trials.index[is_lost]):
            raise InputError(
                f"{name}, line {listed(lines, 4)}: another row names the same {modality} file, and "
                "no onset says where this trial lies in it. Give each such row an 'onset' and a "
                "'duration' in seconds, or correct the file's name, or delete a copied row."
            )
        _refuse_half_own_onsets(trials.index, found, modality, recordings, name)
        is_begun = has_file & ~np.isnan(onsets)
        others_end = (is_begun & is_scored & ~np.isnan(durations)).any()
        # Only the one trial of a file may run to its end, and only after the file's rests.
        in_file = pd.DataFrame({"onset": onsets, "scored": is_scored}).groupby(
            recordings.to_numpy()
        )
        is_last = (in_file["onset"].transform("max") == onsets) & (
            in_file["scored"].transform("sum") == 1
        )
        is_doubtful = (is_shared & ~is_last.to_numpy()) | (is_scored & others_end)
        is_open = is_begun & np.isnan(durations) & is_doubtful
        if len(lines := trials.index[is_open]):
            raise InputError(
                f"{name}, line {listed(lines, 4)}: the trial has an onset but no duration, so it "
                f"would run to the end of its {modality} file. Give every row a 'duration' in "
                "seconds."
            )
        spans = pd.DataFrame({"onset": onsets, "duration": durations}, trials.index)
        _refuse_ends_as_durations(spans[is_shared], recordings[is_shared], name)
        places |= {
            modality: recordings.to_numpy(),
            f"{modality} from": np.where(has_file, onsets, 0),
        }
        places[f"{modality} for"] = np.where(has_file, durations, 0)
    has_any = np.any([one != "" for one in files.values()], axis=0)
    scored = pd.DataFrame(places, trials.index)[is_scored & has_any]
    if len(lines := scored.index[scored.duplicated(keep=False)]):
        raise InputError(
            f"{name}, lines {listed(lines, 4)}: two trials are the same stretch of one recording. "
            "Correct the onset or the file's name, or delete the copy."
        )


def _refuse_half_own_onsets(
    lines: pd.Index, found: dict[str, np.ndarray], modality: str, recordings: pd.Series, name: str
) -> None:
    """Where other rows show that a file has a clock of its own, `onset` cannot stand in."""
    if (own := found.get(f"{modality}_onset")) is None or "onset" not in found:
        return
    apart = recordings[np.abs(own - found["onset"]) > ROUNDING_S]
    is_lost = np.isnan(own) & ~np.isnan(found["onset"]) & recordings.isin(apart[apart != ""])
    if len(lost := lines[is_lost.to_numpy()]):
        raise InputError(
            f"{name}, line {listed(lost, 4)}: '{modality}_onset' is empty, and in other rows of "
            f"that file it differs from 'onset'. Fill it in, or empty the row's '{modality}' too."
        )


def _refuse_ends_as_durations(spans: pd.DataFrame, recordings: pd.Series, name: str) -> None:
    for rows in spans.groupby(recordings.to_numpy()).indices.values():
        if len(rows) <= 2:
            continue
        some = spans.iloc[rows]
        onsets, durations = some.sort_values("onset").to_numpy().T
        if (durations > onsets).all() and (durations[:-1] <= onsets[1:]).all():
            raise InputError(
                f"{name}, lines {listed(some.index, 4)}: each duration lies between its trial's "
                "onset and the next, as the time of an end does. Name the column 'end'."
            )
