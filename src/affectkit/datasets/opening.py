"""Open a study in any of its forms."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from affectkit.datasets.reading import read_dataset, recognise
from affectkit.errors import InputError
from affectkit.study import reading
from affectkit.study.building import build_study
from affectkit.study.config import Config
from affectkit.study.study import Study

StudyLike: TypeAlias = Study | pd.DataFrame | str | Path


def read_study(source: StudyLike, config: Mapping[str, Any] | None = None) -> Study:
    """Read a table of trials, its folder, or a benchmark's or BIDS folder.

    A DataFrame may hold paths, MNE objects or arrays in its signal columns; `config` then stands
    for `study.toml`, as in `{"eeg": {"rate_hz": 256}}`.
    """
    if isinstance(source, pd.DataFrame):
        return build_study(source.set_axis(range(1, len(source) + 1)), Config(config or {}))
    if config:
        raise InputError("`config` goes with a DataFrame. Beside a table, write a study.toml.")
    if isinstance(source, Study):
        return source
    path = Path(source)
    has_table = path.is_dir() and reading.find_table(path, "trials")
    if not has_table and (path.is_dir() or path.suffix == ".mat") and recognise(path):
        return read_dataset(path)
    return reading.read_study(path)
