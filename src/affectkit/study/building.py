"""Turn a table of trials, from a file or from memory, into a `Study`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from affectkit.errors import InputError, listed, suggest
from affectkit.signals.recording import Recording
from affectkit.study.config import Config
from affectkit.study.notes import Note
from affectkit.study.sources import MODALITIES, Source
from affectkit.study.study import IDENTITY, TIMING, Study

RESERVED = (*IDENTITY, *TIMING, *MODALITIES, "landmarks", "brightness")
TRUE = ("true", "yes", "y", "t", "x", "1", "1.0")
FALSE = ("false", "no", "n", "f", "", "0", "0.0")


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
    trials = _as_text(table, name)
    _require_key(trials, "subject", name)
    if trials.empty:
        raise InputError(f"{name} has a header but no trials. Add a row for each trial.")
    lines = pd.DataFrame({name: trials.index})
    trials = _with_identity(trials, name).reset_index(drop=True)
    study = Study(trials, lines, config, shipped=shipped or {}, notes=tuple(notes))
    for facts_name, key, facts_table in facts:
        study = _join(study, _as_text(facts_table, facts_name), key, facts_name)
    sources = {
        modality: _sources(study, modality) for modality in MODALITIES if modality in study.trials
    }
    return replace(study, trials=study.trials.assign(**sources))


def _as_text(table: pd.DataFrame, name: str) -> pd.DataFrame:
    names = [str(column).strip() for column in table]
    names = [column.casefold() if column.casefold() in RESERVED else column for column in names]
    if twice := sorted({column for column in names if names.count(column) > 1}):
        raise InputError(f"{name} has two columns named {listed(twice)}. Rename one of them.")
    return pd.DataFrame(
        {
            column: cells if column in MODALITIES else _cells_as_text(cells)
            for column, cells in table.set_axis(names, axis=1).items()
        }
    )


def _cells_as_text(cells: pd.Series) -> pd.Series:
    # Whole numbers that pandas holds as floats must join and name as '1', not '1.0'.
    plain = cells.convert_dtypes() if pd.api.types.is_float_dtype(cells) else cells
    return plain.astype(str).where(cells.notna(), "").str.strip()


def _require_key(table: pd.DataFrame, key: str, name: str) -> None:
    if key not in table:
        raise InputError(
            f"{name} needs a column named '{key}'; rename the one that holds it. "
            f"{suggest(key, table.columns)}"
        )
    if len(empty := table.index[table[key] == ""]):
        raise InputError(f"{name}, line {listed(empty)}: '{key}' is empty. Fill it in.")


def _with_identity(trials: pd.DataFrame, name: str) -> pd.DataFrame:
    trials = trials.assign(**{column: "" for column in IDENTITY if column not in trials})
    for key in ("subject", "session", "stimulus"):
        _refuse_two_spellings(trials[key], name)
    place = (trials.groupby(["subject", "session"]).cumcount() + 1).astype(str)
    trials["trial"] = trials["trial"].where(trials["trial"] != "", place)
    repeated = trials[trials.duplicated(["subject", "session", "trial"], keep=False)]
    if len(repeated):
        first = repeated.iloc[0]
        raise InputError(
            f"{name}, lines {listed(repeated.index)}: trials repeat, such as '{first['trial']}' of "
            f"{first['subject']}. Number them apart, add a 'session' column, or delete the copy."
        )
    flags = trials["baseline"].str.casefold()
    if len(unclear := flags[~flags.isin(TRUE + FALSE)]):
        raise InputError(
            f"{name}, line {unclear.index[0]}: baseline is '{unclear.iloc[0]}'. Write true for "
            "rest recordings and leave the others empty, or rename the column."
        )
    trials["baseline"] = flags.isin(TRUE)
    return trials[[*IDENTITY, *trials.columns.difference(IDENTITY, sort=False)]]


def _refuse_two_spellings(cells: pd.Series, name: str) -> None:
    # Taken as two people, 'P01' and 'p01' would stand on both sides of a split.
    spellings = cells.drop_duplicates()
    alike = spellings[spellings.str.casefold().duplicated(keep=False)]
    if len(alike):
        raise InputError(
            f"{name}, lines {listed(alike.index)}: {cells.name} is spelt {listed(alike)}, which "
            "differ only in letter case. Use one spelling, or names that differ clearly."
        )


def _join(study: Study, facts: pd.DataFrame, key: str, name: str) -> Study:
    _require_key(facts, key, name)
    keys = facts[key].str.casefold()
    if len(twice := facts[keys.duplicated(keep=False)]):
        raise InputError(
            f"{name}, lines {listed(twice.index)}: {key} '{twice[key].iloc[0]}' has several rows. "
            "Keep one."
        )
    rows = pd.Index(keys).get_indexer(study.trials[key].str.casefold())
    found = rows >= 0
    named = (study.trials[key] != "").to_numpy()
    if named.any() and not found.any():
        raise InputError(
            f"No {key} of {name} ({listed(facts[key], 3)}) is in {study.table_name} "
            f"({listed(study.trials[key].unique(), 3)}). Spell them alike, leading zeros included."
        )
    joined = facts.drop(columns=key).iloc[rows].reset_index(drop=True)
    joined[~found] = ""
    for column in joined.columns.intersection(study.trials.columns):
        if (found & (joined[column] != study.trials[column])).any():
            raise InputError(
                f"{name} and {study.table_name} disagree in column '{column}'. Rename one of them."
            )
    joined = joined.drop(columns=study.trials.columns, errors="ignore")
    absent = study.trials.loc[named & ~found, key].unique()
    return replace(
        study,
        trials=pd.concat([study.trials, joined], axis=1),
        lines=study.lines.assign(**{name: np.where(found, facts.index[rows], 0)}),
        origins={**study.origins, **dict.fromkeys(joined, name)},
        notes=(*study.notes, *(Note(f"No row in {Path(name).name}.", one) for one in absent)),
    )


def _sources(study: Study, modality: str) -> pd.Series:
    recordings: dict[int, Source] = {}

    def source(trial_id: int, cell: Any) -> Source | None:
        if isinstance(cell, Source):
            return cell
        if isinstance(cell, str | Path):
            return Source(locate(study.config.folder, cell)) if str(cell).strip() else None
        if pd.api.types.is_scalar(cell) and pd.isna(cell):
            return None
        if id(cell) not in recordings:
            name = Path(f"{modality} of {study.place(trial_id)}")
            recordings[id(cell)] = Source(name, in_memory=_recording(cell, modality, study.config))
        return recordings[id(cell)]

    return pd.Series([source(*row) for row in study.trials[modality].items()], dtype=object)


def locate(folder: Path, cell: str | Path) -> Path:
    """Resolve a path in a table, which may have been written on Windows."""
    return folder / str(cell).strip().replace("\\", "/")


def _recording(cell: Any, modality: str, config: Config) -> Recording:
    if isinstance(cell, Recording):
        return cell
    if modality != "eeg":
        raise InputError(f"Column '{modality}' holds a {type(cell).__name__}; give a file's path.")
    from affectkit.io.eeg import from_array, from_mne
    from affectkit.io.eeg.options import EEGOptions

    options = config.table("eeg", EEGOptions)
    if isinstance(cell, np.ndarray):
        return from_array(cell, rate_hz=options.rate_hz, channels=options.channels, unit=options.unit)
    return from_mne(cell, options)
