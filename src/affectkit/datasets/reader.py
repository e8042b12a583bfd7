"""Tell which benchmark a folder holds, and read it as a study."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from affectkit.datasets.catalogue import DATASETS, Dataset
from affectkit.datasets.layout import Contents, Files
from affectkit.errors import InputError, listed
from affectkit.keywords import Tables
from affectkit.public import public
from affectkit.study import folder as study_folder
from affectkit.study.config import Config
from affectkit.study.memory import config_advice, is_in_memory, study_in_memory
from affectkit.study.study import Study
from affectkit.study.table import build_study

if TYPE_CHECKING:
    import mne


class DatasetOptions(BaseModel):
    """The `[dataset]` table of a study.toml in the benchmark's folder."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    shipped: bool = False
    """Take the benchmark's own features where the folder has signals too."""


def recognise(folder: str | Path) -> Dataset | None:
    """Which benchmark a folder holds, going by the names in it."""
    return _recognise(Files.under(Path(folder)))


def read_dataset(folder: str | Path, shipped: bool | None = None) -> Study:
    """Read a benchmark's signals; its own features if `shipped`, or if there are no signals."""
    files = Files.under(Path(folder))
    dataset = _recognise(files)
    if dataset is None:
        raise InputError(
            f"{folder} is laid out as none of {listed(one.name for one in DATASETS)}. Name the "
            "folder as it was downloaded and unpacked, without renaming what is in it."
        )
    config = Config.read(files.folder)
    if shipped is None:
        shipped = config.table("dataset", DatasetOptions).shipped
    contents: Contents = dataset.layout.contents(files, shipped)
    # The folder's own study.toml overrules, key by key.
    tables = {"study": {"name": dataset.name}, **contents.tables}
    tables |= {name: {**tables.get(name, {}), **own} for name, own in config.tables.items()}
    table = pd.DataFrame(contents.rows, index=range(1, len(contents.rows) + 1))
    study = build_study(
        table,
        Config(tables, files.folder),
        dataset.name,
        contents.facts,
        contents.notes,
        contents.shipped,
    )
    return replace(study, numbered_by_place=True) if contents.order_is_unknown else study


def _recognise(files: Files) -> Dataset | None:
    found = [dataset for dataset in DATASETS if dataset.layout.recognises(files)]
    if len(found) > 1:
        raise InputError(
            f"{files.folder} holds {listed(one.name for one in found)}. Name the folder of one."
        )
    return found[0] if found else None


Signal: TypeAlias = Union["mne.io.BaseRaw", "mne.BaseEpochs", np.ndarray, Mapping[Any, Any]]
StudyLike: TypeAlias = Study | pd.DataFrame | str | Path | Signal | Sequence[Signal]


@public()
def read_study(
    source: StudyLike,
    config: Tables | None = None,
    *,
    metadata: pd.DataFrame | Mapping[str, Any] | None = None,
    rate_hz: float | None = None,
    channels: Sequence[str] | None = None,
    unit: str | None = None,
) -> Study:
    """Make a study from files, or from recordings in memory.

    Parameters
    ----------
    source
        A table of trials, its folder, or a benchmark's or BIDS folder. In memory: MNE `Epochs` or
        `Raw`; an array of (epochs, channels, samples); a list of these, if they name `subject`; a
        mapping from each person's name to theirs; or a DataFrame of trials, whose signal columns
        hold paths, MNE objects, arrays, or DataFrames of gaze or body samples.
    config
        For data in memory, the tables of a study.toml, such as `{"cleaning": {"reject_uv": 150}}`.
    metadata
        More columns, with a row for each epoch or recording: `subject`, labels and so on.
    rate_hz
        The sampling rate of arrays of EEG.
    channels
        The names of their channels, in order.
    unit
        Their unit: V, mV, uV or nV. MNE's `get_data` gives V.

    Returns
    -------
    Study
        A row per trial, in `trials`.

    Examples
    --------
    >>> len(ak.read_study(ak.example_epochs(people=2)))
    24
    >>> (epochs,) = ak.example_epochs(people=1)
    >>> array, names = epochs.get_data(), epochs.ch_names
    >>> ak.read_study(array, metadata=epochs.metadata, rate_hz=128, channels=names, unit="V")
    <Study 'in memory': 12 trials of 1 people, eeg>
    """
    facts = {"rate_hz": rate_hz, "channels": channels, "unit": unit}
    if not isinstance(config or {}, Mapping):
        raise InputError(
            "`config` takes tables, as in {'cleaning': {'reject_uv': 150}}. A study.toml is read "
            "by itself where it lies beside the table of trials."
        )
    tables = dict(config or {})
    if stated := {name: value for name, value in facts.items() if value is not None}:
        tables["eeg"] = {**tables.get("eeg", {}), **stated}
    if is_in_memory(source):
        tables["study"] = {"name": "in memory", **tables.get("study", {})}
        with config_advice():
            return study_in_memory(source, Config(tables), metadata)
    if metadata is not None:
        raise InputError("`metadata` goes with MNE objects and arrays. Add columns to the table.")
    if isinstance(source, pd.DataFrame):
        with config_advice():
            return build_study(source.set_axis(range(1, len(source) + 1)), Config(tables))
    if tables:
        raise InputError("`config` goes with data in memory. Beside a table, write a study.toml.")
    if isinstance(source, Study):
        return source
    if not isinstance(source, str | PathLike):
        raise InputError(
            f"This {type(source).__name__} is no study. Give a path, a DataFrame of trials, MNE "
            "`Epochs` or `Raw`, or arrays."
        )
    path = Path(source)
    has_table = path.is_dir() and study_folder.find_table(path, "trials")
    if not has_table and (path.is_dir() or path.suffix == ".mat") and recognise(path):
        return read_dataset(path)
    return study_folder.read_study(path)
