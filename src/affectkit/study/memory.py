"""A study from recordings that are in memory: MNE objects, arrays, and tables of samples."""

import re
from collections.abc import Iterator, Mapping, Sequence, ValuesView
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from affectkit.errors import InputError, error_context, listed
from affectkit.io.memory import is_epochs, is_raw
from affectkit.modalities import MODALITIES
from affectkit.study.config import Config
from affectkit.study.epochs import RENAMED, Epochs, epoch_rows, renaming_notes, without_clashes
from affectkit.study.markers import MarkerOptions, describe_markers, lasting_labels
from affectkit.study.notes import Note
from affectkit.study.rows import Row
from affectkit.study.sources import Source
from affectkit.study.study import Study, reserved_columns
from affectkit.study.table import build_study, recording_of

NAME = "the data"
RECORDING = "_recording"
# What MNE's `anonymize` and the EDF standard put in the place of a person's code.
NO_CODES = ("", "0", "X")


def is_in_memory(value: Any) -> bool:
    """Whether this is one recording or several, as opposed to a table, a path or a study."""
    if isinstance(value, list | tuple | ValuesView):
        return bool(value) and all(map(is_in_memory, value))
    return isinstance(value, np.ndarray | Mapping) or is_raw(value) or is_epochs(value)


@contextmanager
def config_advice() -> Iterator[None]:
    """Data in memory has no study.toml, so say what stands for it."""
    try:
        yield
    except InputError as error:
        table = re.search(r"\[(\w+)[.\w]*\]", str(error))
        if table and "study.toml" in str(error):
            error.args = (f"{error} In Python that table is config={{'{table[1]}': {{...}}}}.",)
        raise


def study_in_memory(
    given: Any, config: Config, metadata: Any = None, person: str = "", at_rest: bool = False
) -> Study:
    """A trial for each epoch, marked stretch or whole recording, with its row of `metadata`.

    Recordings that do not say whose they are belong to `person`.
    """
    rows: list[Row] = []
    notes: list[Note] = []
    items = list(_items(given))
    codes = _codes([signals for _, signals in items])
    for number, ((owner, signals), code) in enumerate(zip(items, codes, strict=True), start=1):
        name = f"recording {number}" + f" ({owner})" * bool(owner)
        with error_context(name * (len(items) > 1)):
            own = _rows(signals, name, config)
        rows += [{"subject": owner or code, RECORDING: str(number)} | row for row in own]
    if not rows:
        raise InputError("No recording was given.")
    table = _with_metadata(pd.DataFrame(rows), metadata)
    if (unnamed := table["subject"].isna()).any():
        table.loc[unnamed, "subject"] = person or _only_person(table, notes)
    if at_rest and "baseline" not in table:
        table["baseline"] = True
    if "onset" not in table and not person:
        config = _with_marked_trials(table, config, notes)
    is_ordered = all(is_epochs(signals.get("eeg")) for _, signals in items)
    table = _with_trial_names(table.drop(columns=RECORDING), is_ordered)
    notes += renaming_notes(table)
    return build_study(table.set_axis(range(1, len(table) + 1)), config, NAME, notes=notes)


def _items(given: Any, owner: str = "") -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Each set of signals that were recorded together, and the person that a mapping names."""
    if isinstance(given, list | tuple | ValuesView):
        yield from (item for one in given for item in _items(one, owner))
    elif not isinstance(given, Mapping):
        yield owner, {"eeg": given}
    elif given.keys() & MODALITIES.keys():
        if others := given.keys() - MODALITIES.keys():
            raise InputError(
                f"{listed(sorted(map(str, others)))} is no kind of signal. Give labels as "
                "`metadata`, or make a DataFrame with a row for each trial."
            )
        yield owner, given
    else:
        yield from (item for name, own in given.items() for item in _items(own, str(name)))


def _codes(items: Sequence[Mapping[str, Any]]) -> list[str | None]:
    """The person's code that each MNE object holds, if any."""
    infos = (getattr(one.get("eeg"), "info", None) for one in items)
    people = ((info.get("subject_info") if isinstance(info, Mapping) else None) for info in infos)
    codes = (str((person or {}).get("his_id") or "") for person in people)
    return [None if code in NO_CODES else code for code in codes]


def _rows(signals: Mapping[str, Any], name: str, config: Config) -> list[Row]:
    sources = {
        modality: cell
        if isinstance(cell, str | Path)
        else Source(Path(f"{modality} of {name}"), in_memory=recording_of(cell, modality, config))
        for modality, cell in signals.items()
    }
    eeg = sources.get("eeg")
    if not (isinstance(eeg, Source) and isinstance(eeg.in_memory, Epochs)):
        return [sources]
    if not eeg.in_memory.parts:
        raise InputError("It holds no epochs. If MNE dropped them all, its `drop_log` says why.")
    if len(sources) > 1:
        raise InputError(
            "Epochs cannot be lined up with another signal. Give the `Raw` instead, or a DataFrame "
            "with each trial's own recordings in its row."
        )
    return epoch_rows(eeg, config, config.table("markers", MarkerOptions))


def _with_metadata(table: pd.DataFrame, metadata: Any) -> pd.DataFrame:
    if metadata is not None:
        try:
            given = pd.DataFrame(metadata).reset_index(drop=True)
        except ValueError as error:
            raise InputError(f"`metadata` makes no table: {error}.") from error
        if len(given) != len(table):
            raise InputError(
                f"`metadata` has {len(given)} rows for {len(table)} epochs or recordings. Give "
                "one for each."
            )
        given = without_clashes(given) if "onset" in table else given
        table = pd.concat([table, given], axis=1)
    # Whatever its letter case, the column that was given last counts.
    reserved = reserved_columns()
    names = pd.Index(
        [str(one).casefold() if str(one).casefold() in reserved else one for one in table]
    )
    table = table.set_axis(names, axis=1).loc[:, ~names.duplicated(keep="last")]
    return table.astype({"subject": object})


def _only_person(table: pd.DataFrame, notes: list[Note]) -> str:
    """Unnamed recordings may be several people or one person's runs, and a wrong guess leaks."""
    remedy = 'a column `subject` in the metadata, or a mapping such as {"p01": epochs}'
    if table[RECORDING].nunique() > 1:
        raise InputError(f"Not every recording says whose it is. Name the people with {remedy}.")
    notes.append(Note(f"All was taken as one person. To name people, give {remedy}."))
    return "1"


def _with_marked_trials(table: pd.DataFrame, config: Config, notes: list[Note]) -> Config:
    """Annotations that last are the trials, if every recording has some."""
    if config.tables.get("markers") or "eeg" not in table:
        return config
    markers = [getattr(getattr(one, "in_memory", None), "markers", ()) for one in table["eeg"]]
    if labels := lasting_labels(markers):
        return config.with_defaults("markers", trials=labels)
    if markers[0]:
        text = "Each recording is one trial; to cut it, give `Epochs`, or `markers` in `config`."
        notes.append(Note(f"{text} {describe_markers(markers[0])}"))
    return config


def _with_trial_names(table: pd.DataFrame, is_ordered: bool) -> pd.DataFrame:
    """MNE keeps epochs in the order of time. Their numbers say so, where they have no others."""
    if not is_ordered:
        return table
    sitting = [name for name in ("subject", "session") if name in table]
    if "trial" in table and table.duplicated([*sitting, "trial"]).any():
        table = table.rename(columns={"trial": f"{RENAMED}trial"})
    if "trial" in table:
        return table
    return table.assign(trial=table.groupby(sitting, dropna=False).cumcount() + 1)
