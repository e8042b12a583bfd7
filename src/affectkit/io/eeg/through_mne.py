"""The formats that MNE reads, and MNE's own objects."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mne
import numpy as np

from affectkit.io.eeg.channels import Channel, Kind
from affectkit.io.eeg.options import EEGOptions, microvolts_per
from affectkit.io.eeg.stored import Stored
from affectkit.signals.recording import Marker

_CHUNK_VALUES = 2**21  # MNE returns float64, so a long file is read in pieces.
_KINDS: dict[str, Kind | None] = {"eeg": None, "eog": "eog", "stim": "trigger"}
_BIOSEMI_CODE_RANGE = 2**16  # The higher bits of Status report the amplifier's state.
_log_level_lock = threading.Lock()


def quietly(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """Call MNE without its log, whose level is one global for all threads."""
    with _log_level_lock, mne.use_log_level("error"):
        return function(*arguments, **keywords)


def open_raw(path: Path, options: EEGOptions) -> Stored:
    """Open any continuous file that MNE reads."""
    return stored_raw(quietly(mne.io.read_raw, path))


def open_bdf(path: Path, options: EEGOptions) -> Stored:
    """Open a BDF file; edfio would hold several copies of a long one in memory."""
    from affectkit.io.eeg.edf import check_length

    check_length(path)
    return stored_raw(quietly(mne.io.read_raw_bdf, path, encoding="latin-1"), is_bdf=True)


def stored_raw(raw: Any, is_bdf: bool = False) -> Stored:
    """Describe a `Raw` object, whose samples may still be on disk."""
    channels, gains = describe(raw.info, raw._orig_units or {}, is_bdf)

    def load(rows: list[int]) -> np.ndarray:
        samples = np.empty((len(rows), raw.n_times), np.float32)
        step = max(1, _CHUNK_VALUES // len(channels))
        for start in range(0, raw.n_times, step):
            chunk = raw.get_data(rows, start, min(start + step, raw.n_times))
            np.multiply(chunk, gains[rows, None], out=samples[:, start : start + step])
        for target, row in zip(samples, rows, strict=True):
            if is_bdf and channels[row].label == "Status":
                target %= _BIOSEMI_CODE_RANGE
        return samples

    events = raw.annotations
    markers = [
        Marker(float(onset - raw.first_time), str(label), float(duration))
        for onset, label, duration in zip(
            events.onset, events.description, events.duration, strict=True
        )
    ]
    return Stored(channels, load, float(raw.info["sfreq"]), markers, raw.info["bads"])


def describe(
    info: Any, file_units: dict[str, str], is_bdf: bool = False
) -> tuple[list[Channel], np.ndarray]:
    """Return the channels, and the gains that undo MNE's conversion to volts.

    Going back to the file's own unit lets the option `unit` mean the same for every format.
    """
    channels, gains = [], []
    for label, kind in zip(info.ch_names, info.get_channel_types(), strict=True):
        unit = file_units.get(label, "V")
        size_uv = microvolts_per(unit)
        if size_uv is None and not is_bdf and kind in ("eeg", "eog"):
            unit, size_uv = "V", 1e6
        channels.append(Channel(label, unit, _KINDS.get(kind, "other")))
        gains.append(1e6 / size_uv if size_uv and channels[-1].kind in (None, "eog") else 1.0)
    return channels, np.array(gains)
