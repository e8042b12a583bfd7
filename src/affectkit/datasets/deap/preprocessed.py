"""DEAP's preprocessed files, for Python and for MATLAB."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from affectkit.datasets.arrays import as_eeg, load_mat, member, shaped
from affectkit.datasets.deap.original import CHANNELS
from affectkit.datasets.deap.sheet import RATINGS, SHEET
from affectkit.datasets.layout import LazyParts
from affectkit.datasets.pickles import load_pickle
from affectkit.errors import InputError
from affectkit.signals.body.recording import Body, Trace
from affectkit.signals.recording import Recording
from affectkit.study.config import Config
from affectkit.study.notes import Note

RATE_HZ = 128
BASELINE_S = 3


def with_parts(trials: pd.DataFrame | None, path: Path, notes: list[Note]) -> pd.DataFrame:
    """One person's trials with their `part` of the file: from the sheet, or the file's labels."""
    labels = shaped(_load(path, "labels"), (None, len(RATINGS)), path, "labels")
    numbers = np.arange(1, len(labels) + 1)
    if trials is None:
        if (labels < 1).any():
            raise InputError(
                f"{path}: it has ratings below 1, so it is from the copy of DEAP in which high "
                f"valence and arousal were flipped to 9 - x. Put {SHEET} from DEAP's metadata "
                "archive in the folder, or use the official download."
            )
        return pd.DataFrame(labels, columns=RATINGS).assign(
            trial=numbers, experiment_id=numbers, part=numbers
        )
    trials = trials[trials["experiment_id"].isin(numbers)]
    if len(trials) < len(labels):
        raise InputError(
            f"{path}: {SHEET} rates {len(trials)} of its {len(labels)} videos. Download it again."
        )
    if not np.allclose(labels[trials["experiment_id"] - 1], trials[RATINGS], atol=0.011):
        text = (
            f"The labels in the file differ from {SHEET}, as in the copy of DEAP with flipped "
            "valence and arousal. The sheet's were used."
        )
        notes.append(Note(text, path.name))
    return trials.assign(part=trials["experiment_id"])


def _load(path: Path, key: str) -> Any:
    stored = load_mat(path, [key]) if path.suffix.lower() == ".mat" else load_pickle(path)
    return member(stored, key, path)


def _videos(path: Path) -> dict[str, np.ndarray]:
    """Rows are in the videos' order, for everyone; each begins with the baseline."""
    data = shaped(_load(path, "data"), (None, 40, None), path, "data")
    return {str(number): signals for number, signals in enumerate(data, start=1)}


def read_eeg(path: Path, config: Config) -> Mapping[str, Recording]:
    return LazyParts(
        {
            part: partial(as_eeg, signals[:32], RATE_HZ, CHANNELS)
            for part, signals in _videos(path).items()
        }
    )


def read_body(path: Path, config: Config) -> Mapping[str, Recording]:
    note = (
        "DEAP's preprocessed skin resistance may have lost its offset, so it cannot be turned "
        "into conductance. Skin measures are in kΩ with the sign reversed, not in µS."
    )

    def body(signals: np.ndarray) -> Body:
        rows = {"skin": signals[36] / -1000, "breath": signals[37], "pulse": signals[38]}
        traces = {kind: Trace(row.astype(np.float32), RATE_HZ) for kind, row in rows.items()}
        return Body(traces, notes=(note,))

    return LazyParts({part: partial(body, signals) for part, signals in _videos(path).items()})
