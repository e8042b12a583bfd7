"""The formats that MNE reads, and MNE's own objects."""

import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import mne
import numpy as np

from affectkit.errors import InputError
from affectkit.io.dates import has_date_field, start_clock_s
from affectkit.io.eeg import brainvision, edf, splits
from affectkit.io.eeg.channels import Channel, Kind
from affectkit.io.eeg.marks import BAD, BREAK, split_marks
from affectkit.io.eeg.options import EEGOptions, microvolts_per
from affectkit.io.eeg.raw import HOLDS_EPOCHS, HoldsEpochs, RawEEG
from affectkit.signals.recording import Marker

_CHUNK_VALUES = 2**21  # MNE returns float64, so a long file is read in pieces.
_KINDS: dict[str, Kind | None] = {"eeg": None, "eog": "eog", "stim": "trigger"}
_EDF_FAMILY = (".edf", ".bdf")
_COMBINED_TRIGGERS = {"STI 014", "STI014", "STI101"}
# GDF's table of events: ten kinds of artefact, a rejected trial, and a segment after a break.
_GDF_BAD = {str(code) for code in (*range(0x101, 0x10B), 0x3FF)}
_GDF_BREAK, _GDF_END = str(0x7FFE), 0x8000
_log_level_lock = threading.Lock()


def quietly(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """Call MNE without its log, whose level is one global for all threads."""
    with _log_level_lock, mne.use_log_level("error"):
        return function(*arguments, **keywords)


def open_raw(path: Path, options: EEGOptions) -> RawEEG:
    """Open any continuous file that MNE reads."""
    suffix = path.suffix.lower()
    if suffix == ".eeg" and path.with_suffix(".vhdr").is_file():
        return open_raw(path.with_suffix(".vhdr"), options)
    _check_whole(path)
    try:
        raw = _read_cnt(path, options) if suffix == ".cnt" else quietly(mne.io.read_raw, path)
    except (TypeError, ValueError) as error:
        if "epoch" not in str(error).lower() and "No raw data" not in str(error):
            raise
        raise HoldsEpochs(HOLDS_EPOCHS) from error
    opened = raw_from_mne(raw, suffix)
    if has_date_field(path) and (start_s := start_clock_s(raw.info["meas_date"])):
        # MNE calls every date UTC, but one converted from another format is still local time.
        is_local = not raw.info.get("utc_offset")
        opened = replace(opened, clock_s=start_s + float(raw.first_time), is_local=is_local)
    return brainvision.with_marker_fields(opened, path) if suffix == ".vhdr" else opened


def open_bids(path: Path, options: EEGOptions) -> RawEEG:
    """Open a file of a BIDS folder, whose sidecars give channel types, bad channels and events."""
    import mne_bids

    suffix = path.suffix.lower()
    own = (edf.open_edf if suffix in _EDF_FAMILY else open_raw)(path, options)
    located = mne_bids.get_bids_path_from_fname(path.absolute(), check=False)
    extras = {"encoding": "latin-1"} if suffix in _EDF_FAMILY else {}
    told = raw_from_mne(quietly(mne_bids.read_raw_bids, located, extras), suffix)
    channels = [
        channel if channel.kind == "other" else channel._replace(kind=typed.kind)
        for channel, typed in zip(own.channels, told.channels, strict=True)
    ]
    markers = own.markers
    if quietly(located.find_matching_sidecar, "events", ".tsv", on_error="ignore"):
        # The events replace the file's own, but its pauses and bad stretches remain.
        markers = [*told.markers, *split_marks(own.markers, options.not_marks)[1]]
    return replace(own, channels=channels, markers=markers, bad_labels=told.bad_labels)


def open_epochs(path: Path, options: EEGOptions) -> list[RawEEG]:
    """Open an epoched FIF or EEGLAB file."""
    _check_whole(path)
    if path.suffix.lower() == ".set":
        return raw_from_epochs(quietly(mne.read_epochs_eeglab, path), ".set")
    return raw_from_epochs(quietly(mne.read_epochs, path, proj=False))


def epoch_metadata(path: Path) -> Any:
    """The table that an epoched FIF file may hold, with a row for each epoch; else None."""
    is_fif = ".fif" in path.suffixes
    return quietly(mne.read_epochs, path, preload=False).metadata if is_fif else None


def raw_from_mne(raw: Any, suffix: str = ".fif") -> RawEEG:
    """Describe a `Raw` object, whose samples may still be on disk."""
    channels, gains = _describe(raw.info, raw._orig_units or {}, suffix)
    if suffix == ".gdf":  # MNE takes a unit that it does not know, such as µV, for volts.
        for row in np.flatnonzero(np.equal(raw._raw_extras[0]["units"], 1)):
            channels[row], gains[row] = channels[row]._replace(unit=""), 1

    def load(rows: list[int]) -> np.ndarray:
        samples = np.empty((len(rows), raw.n_times), np.float32)
        step = max(1, _CHUNK_VALUES // len(channels))
        for start in range(0, raw.n_times if rows else 0, step):
            chunk = raw.get_data(rows, start, min(start + step, raw.n_times))
            np.multiply(chunk, gains[rows, None], out=samples[:, start : start + step])
        return samples

    events, rate_hz = raw.annotations, float(raw.info["sfreq"])
    markers, channel_marks = [], dict[str, list[Marker]]()
    for onset, label, duration, names in zip(
        events.onset, events.description, events.duration, events.ch_names, strict=True
    ):
        marker = Marker(float(onset - raw.first_time), str(label), float(np.nan_to_num(duration)))
        if names and split_marks([marker])[1]:
            for name in names:
                channel_marks.setdefault(name, []).append(marker)
        else:
            markers.append(marker)
    markers = _in_words(markers, suffix, rate_hz)
    return RawEEG(channels, load, rate_hz, markers, raw.info["bads"], channel_marks=channel_marks)


def _in_words(markers: list[Marker], suffix: str, rate_hz: float) -> list[Marker]:
    """Restate the numbers by which GDF, Neuroscan and ERPLAB mark breaks and bad stretches."""
    worded = []
    for at, marker in enumerate(markers):
        time_s, label, duration_s = marker
        if suffix == ".gdf" and label in _GDF_BAD:
            end = str(int(label) + _GDF_END)
            ends_s = (one.time_s - time_s for one in markers[at:] if one.label == end)
            lasts_s = duration_s if duration_s > 1.5 / rate_hz else next(ends_s, 0)
            worded.append(Marker(time_s, BAD, lasts_s) if lasts_s else marker)
        elif (suffix, label) in ((".gdf", _GDF_BREAK), (".set", "-99"), (".set", "-99.0")):
            worded.append(Marker(time_s, BREAK))
        elif (suffix, label) == (".cnt", "0"):
            # A pause or a DC reset has no stimulus code. Its place is known to a sample or two.
            worded += [Marker(time_s, BREAK), Marker(time_s - 2 / rate_hz, BAD, 4 / rate_hz)]
        else:
            worded.append(marker)
    return worded


def _read_cnt(path: Path, options: EEGOptions) -> Any:
    """Neuroscan and ANT share this suffix."""
    with path.open("rb") as file:
        if file.read(4) in (b"RIFF", b"RF64"):
            return quietly(mne.io.read_raw_ant, path)
    try:
        return quietly(mne.io.read_raw_cnt, path, data_format=options.data_format)
    except (RuntimeError, ValueError) as error:
        if "data_format" not in str(error):
            raise
        raise InputError(
            "Its header does not tell how the samples are stored. Under [eeg] in study.toml, give "
            'data_format = "int32", or "int16" for older amplifiers.'
        ) from error


def raw_from_epochs(epochs: Any, suffix: str = ".fif") -> list[RawEEG]:
    """Describe each epoch of an `Epochs` object. Its event is its one marker, besides marks."""
    channels, gains = _describe(epochs.info, {}, suffix)
    channels = [
        each._replace(kind="other") if each.kind == "trigger" else each for each in channels
    ]
    volts = quietly(epochs.get_data, copy=False)
    event_s = 0.0 - float(epochs.tmin)
    labels = {code: label for label, code in epochs.event_id.items()}

    def to_raw(epoch: np.ndarray, code: int, annotations: list[Any]) -> RawEEG:
        timed = [
            Marker(at_s + event_s, str(label), lasts_s) for at_s, lasts_s, label in annotations
        ]
        return RawEEG(
            channels,
            lambda rows: (epoch[rows] * gains[rows, None]).astype(np.float32),
            float(epochs.info["sfreq"]),
            [Marker(event_s, str(labels[code])), *split_marks(timed)[1]],
            epochs.info["bads"],
        )

    return list(map(to_raw, volts, epochs.events[:, 2], epochs.get_annotations_per_epoch()))


def _check_whole(path: Path) -> None:
    if path.suffix.lower() == ".vhdr":
        brainvision.check_parts(path)
    if earlier := splits.earlier_part(path):
        raise InputError(
            f"It continues {earlier.name}. Name only the first part of a split recording, and keep "
            "the others beside it; they are read with it."
        )
    if missing := [part.name for part in splits.later_parts(path) if not part.is_file()]:
        raise InputError(f"It continues in {missing[0]}, which is not beside it. Copy that too.")


def _describe(
    info: Any, file_units: dict[str, str], suffix: str
) -> tuple[list[Channel], np.ndarray]:
    """Return the channels, and the gains that undo MNE's conversion to volts.

    Going back to the file's own unit lets the option `unit` mean the same for every format.
    """
    channels, gains = [], []
    # Neuromag's combined trigger channel repeats what its single lines carry.
    combined = _COMBINED_TRIGGERS.intersection(info.ch_names)
    for label, mne_kind in zip(info.ch_names, info.get_channel_types(), strict=True):
        kind, unit = _KINDS.get(mne_kind, "other"), file_units.get(label, "")
        if kind == "trigger" and combined and label.startswith("STI") and label not in combined:
            kind = "other"
        if kind == "trigger" and suffix == ".mff":  # MNE makes these of the annotations.
            kind = "read"
        is_voltage = kind in (None, "eog")
        if is_voltage and suffix not in _EDF_FAMILY and not microvolts_per(unit):
            unit = "V" if suffix in (".fif", ".gz") else "uV"
        size_uv = microvolts_per(unit)
        channels.append(Channel(label, unit, kind))
        gains.append(1e6 / size_uv if size_uv and is_voltage else 1.0)
    return channels, np.array(gains)
