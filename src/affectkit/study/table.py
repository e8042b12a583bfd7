"""Turn a table of trials, from a file or from memory, into a `Study`."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from math import isnan
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from affectkit.errors import InputError, error_context, listed
from affectkit.io.body.options import BodyOptions
from affectkit.io.eeg import from_array, from_epochs, from_mne
from affectkit.io.eeg.options import EEGOptions
from affectkit.io.gaze.options import GazeOptions
from affectkit.io.memory import body_in_memory, gaze_in_memory, is_epochs, is_raw
from affectkit.io.tables import MISSING, to_numbers
from affectkit.modalities import MODALITIES
from affectkit.signals.recording import Recording
from affectkit.study.config import Config, locate
from affectkit.study.epochs import Epochs, one_epoch
from affectkit.study.events import cut_rows, needs_cutting
from affectkit.study.facts import join_facts
from affectkit.study.identity import refuse_two_spellings, require_key, with_identity
from affectkit.study.missing import without_codes
from affectkit.study.notes import Note
from affectkit.study.rows import LEFT_OUT, LINE
from affectkit.study.sources import Source
from affectkit.study.stimuli import free_image_column, with_stimulus
from affectkit.study.study import Study, reserved_columns, timing_columns
from affectkit.study.targets import check_scales
from affectkit.study.timing import with_times
from affectkit.study.traits import with_big_five

INVISIBLE = "[\u00ad\u200b\u200e\u200f\u2060\ufeff]"  # They come along with pasted text.


def build_study(
    table: pd.DataFrame,
    config: Config | None = None,
    name: str = "the table",
    facts: Iterable[tuple[str, str, pd.DataFrame]] = (),
    notes: Iterable[Note] = (),
    shipped: Mapping[str, tuple[str, ...]] | None = None,
) -> Study:
    """Check a table of trials and complete its identity columns.

    The index of `table` gives the line numbers for messages. A modality's cells may be paths,
    `Source`s, recordings, MNE objects or arrays. `facts` are tables to join, each as
    (name, key column, table).
    """
    config = config or Config()
    trials, cutting_notes = complete_trials(table, config, name)
    is_trial = [str(column).strip().casefold() == "trial" for column in table]
    by_place = _is_numbered_by_place(_as_text(table.loc[:, is_trial], name), trials)
    trials, stimulus_notes = with_stimulus(trials)
    refuse_two_spellings(trials["stimulus"], name)
    notes = (*notes, *cutting_notes, *stimulus_notes)
    lines = pd.DataFrame({name: trials.index})
    trials = trials.reset_index(drop=True)
    reasons = trials.pop(LEFT_OUT) if LEFT_OUT in trials else pd.Series("", trials.index)
    study = Study(trials, lines, config, {}, shipped or {}, notes, by_place)
    for facts_name, key, facts_table in facts:
        study = join_facts(study, _as_text(facts_table, facts_name), key, facts_name)
    joined = _with_sources(study.trials.set_axis(lines[name]), config, name)
    study = replace(study, trials=joined.reset_index(drop=True))
    return with_big_five(check_scales(without_codes(_without_unusable(study, reasons))))


def complete_trials(
    table: pd.DataFrame, config: Config, name: str
) -> tuple[pd.DataFrame, list[Note]]:
    """Name each trial, locate its recordings, and cut those that hold many; the index is kept.

    Trials that turn out unusable are still there, with the reason in the column `LEFT_OUT`.
    """
    given = _as_text(table, name)
    require_key(given, "subject", name)
    if given.empty:
        raise InputError(f"{name} has a header but no trials. Add a row for each trial.")
    trials = _with_sources(with_identity(given, name), config, name)
    trials, timing_notes = with_times(trials, table, config, name)
    if not needs_cutting(trials, config):
        return trials, timing_notes
    # Trial names get the recording's number as a prefix only if a session has several recordings.
    is_alone = ~trials.duplicated(["subject", "session"], keep=False).to_numpy()
    trials.loc[is_alone, "trial"] = given["trial"][is_alone] if "trial" in given else ""
    seconds = {
        column: to_numbers(trials[column], name) for column in timing_columns() if column in trials
    }
    rows, notes = cut_rows(
        trials.assign(**seconds, **{LINE: trials.index}).to_dict("records"), config
    )
    cut = pd.DataFrame(rows).set_index(LINE)
    cut = cut.round(dict.fromkeys(timing_columns(), 6))
    return _with_sources(
        with_identity(_as_text(cut, name), name), config, name
    ), timing_notes + notes


def _is_numbered_by_place(given: pd.DataFrame, trials: pd.DataFrame) -> bool:
    """Whether only the sorting of the table's rows says which trial came first."""
    unnamed = given.index[given["trial"] == ""] if "trial" in given else given.index
    scored = trials[~trials["baseline"] & trials.index.isin(unnamed)]
    rows = scored[~scored.index.duplicated()]
    if len(rows) == len(scored):
        return len(rows) > 0
    # The trials that were cut from one row are in true order; several rows of a session are not.
    return bool(rows.duplicated(["subject", "session"]).any())


def _without_unusable(study: Study, reasons: pd.Series) -> Study:
    usable = (reasons == "").to_numpy()
    if not usable.any():
        raise InputError(
            f"{study.place(0)}: no trial can be cut. {reasons[0]} Check [markers] in study.toml."
        )
    notes = map(Note, reasons[~usable], study.trial_names(~usable))
    return study.with_notes(notes).take(usable)


def _as_text(table: pd.DataFrame, name: str) -> pd.DataFrame:
    names = [str(column).strip() for column in table]
    reserved = reserved_columns()
    names = [column.casefold() if column.casefold() in reserved else column for column in names]
    if twice := sorted(column for column, count in Counter(names).items() if count > 1):
        raise InputError(f"{name} has two columns named {listed(twice)}. Rename one of them.")
    columns = dict(free_image_column(table.set_axis(names, axis=1)).items())
    texts = [column for column in columns if column not in MODALITIES]
    # All columns are tidied as one, since a call for each would be slow in a wide table.
    cells, count = _tidied([columns[column] for column in texts]), len(table)
    tidy = {column: cells[at * count : (at + 1) * count] for at, column in enumerate(texts)}
    arrays = {column: tidy.get(column, own.array) for column, own in columns.items()}
    return pd.DataFrame(arrays, index=table.index)


def _tidied(columns: list[pd.Series]) -> Any:
    """The columns' cells as trimmed text, end to end in one array."""
    text = pd.concat([pd.Series([], dtype=str), *map(_spelt, columns)], ignore_index=True)
    text = text.fillna("").astype(str)
    if text.str.contains(r"[^\x00-\x7f]").any():  # Normalising takes a call for each cell.
        text = text.str.replace(INVISIBLE, "", regex=True).str.normalize("NFC")
    return text.str.strip().array


def _spelt(cells: pd.Series) -> pd.Series:
    if isinstance(cells.dtype, pd.StringDtype):
        return cells
    # Whole numbers that pandas holds as floats must join and name as '1', not '1.0'.
    if pd.api.types.is_float_dtype(cells):
        values = cells.to_numpy(float, na_value=0)
        if (values == values.round()).all():
            cells = cells.convert_dtypes()
        elif cells.dtype == float:  # As below, in a third of the time.
            return pd.Series(
                [None if isnan(one) else repr(one) for one in cells.tolist()], dtype=str
            )
    return cells.astype(str).where(cells.notna())


def _with_sources(trials: pd.DataFrame, config: Config, name: str) -> pd.DataFrame:
    recordings: dict[int, Source] = {}

    def source(modality: str, line: int, cell: Any) -> Source | None:
        if isinstance(cell, Source):
            return cell
        if isinstance(cell, str | Path):
            names = str(cell).split(";") if MODALITIES[modality].join else [str(cell)]
            paths = [locate(config.folder, one) for one in names if one.strip() not in MISSING]
            return Source(paths[0], joined=tuple(paths[1:])) if paths else None
        if pd.api.types.is_scalar(cell) and pd.isna(cell):
            return None
        if id(cell) not in recordings:
            with error_context(f"{name}, line {line}"):
                recording = recording_of(cell, modality, config)
            place = Path(f"{modality} of {Path(name).name}, line {line}")
            recordings[id(cell)] = Source(place, in_memory=recording)
        return recordings[id(cell)]

    sources = {
        modality: [source(modality, *row) for row in trials[modality].items()]
        for modality in MODALITIES
        if modality in trials
    }
    if "eeg" in sources and "epoch" in trials:
        sources["eeg"] = list(map(one_epoch, sources["eeg"], trials["epoch"]))
    return trials.assign(**{key: np.array(cells, dtype=object) for key, cells in sources.items()})


def recording_of(cell: Any, modality: str, config: Config) -> Recording:
    """Read an MNE object, an array or a table of samples."""
    if isinstance(cell, Recording):
        return cell
    if modality == "gaze":
        return gaze_in_memory(cell, config.table("gaze", GazeOptions))
    if modality == "body":
        return body_in_memory(cell, config.table("body", BodyOptions))
    if modality == "eeg":
        options = config.table("eeg", EEGOptions)
        if isinstance(cell, np.ndarray):
            return _from_array(cell, options)
        if is_epochs(cell):
            return Epochs(from_epochs(cell, options), cell.metadata)
        if is_raw(cell):
            return from_mne(cell, options)
    raise InputError(f"Column '{modality}' holds a {type(cell).__name__}. Give a file's path.")


def _from_array(samples: np.ndarray, options: EEGOptions) -> Recording:
    rate_hz, channels, unit = options.rate_hz, options.channels, options.unit
    if rate_hz is None or channels is None or unit is None:
        raise InputError(
            "An array does not say its rate, channels and unit. Give all three to `ak.read_study` "
            "or `predict`, as in "
            "config={'eeg': {'rate_hz': 256, 'channels': ['F3', 'F4'], 'unit': 'uV'}}."
        )
    convert = partial(from_array, rate_hz=rate_hz, channels=channels, unit=unit)
    if samples.ndim == 3:
        return Epochs(
            {str(number): convert(epoch) for number, epoch in enumerate(samples, start=1)}
        )
    return convert(samples)
