"""DEAP's original BDF files: an hour each, in the order of showing, cut by the status channel."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from affectkit.datasets.arrays import as_eeg, electrodes, opening
from affectkit.datasets.layout import LazyParts
from affectkit.errors import InputError, listed
from affectkit.signals.body.recording import Body, Trace
from affectkit.signals.eeg.recording import EEG
from affectkit.signals.recording import Recording
from affectkit.study.config import Config
from affectkit.study.notes import Note

# The order of the preprocessed files. The originals have two orders, so their names decide.
CHANNELS = electrodes(
    """Fp1 AF3 F3 F7 FC5 FC1 C3 T7 CP5 CP1 P3 P7 PO3 O1 Oz Pz
    Fp2 AF4 Fz F4 F8 FC6 FC2 Cz C4 T8 CP6 CP2 P4 P8 PO4 O2"""
)
VIDEO_S, BASELINE_S, REST_S = 60, 5, 120
LAST_AT_TWENTE = 22
_SCREEN, _VIDEO = 1, 4
_UNRECORDED = {28: (24, 25, 26)}  # places in the order of showing


class Events(NamedTuple):
    """Start and end, in seconds, of the rest and of each video with the fixation before it."""

    rest: tuple[float, float] | None
    videos: list[tuple[float, float]]


def find_events(path: Path) -> Events:
    """Read the last channel's low byte straight from the file.

    Later files give that channel no name and set its higher bits, and a library would decode all
    48 channels to get at it.
    """
    from affectkit.io.eeg.edf import check_length

    with opening(path), path.open("rb") as file:
        try:
            check_length(path)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        header = file.read(256)
        record_s, n_signals = float(header[244:252]), int(header[252:256])
        file.seek(256 + 216 * n_signals)
        counts = [int(file.read(8)) for _ in range(n_signals)]
        content = np.memmap(path, np.uint8, "r", offset=256 * (n_signals + 1))
    record_bytes = 3 * sum(counts)
    records = content[: len(content) - len(content) % record_bytes].reshape(-1, record_bytes)
    codes = np.array(records[:, -3 * counts[-1] :: 3], int).ravel()
    starts = np.flatnonzero(np.diff(codes, prepend=0))
    codes, times_s = codes[starts], starts * record_s / counts[-1]
    videos = [(time_s - BASELINE_S, time_s + VIDEO_S) for time_s in times_s[codes == _VIDEO]]
    # The first screen is the start and the second the rest; later ones ask for ratings.
    screens_s = times_s[(codes == _SCREEN) & (times_s < (videos[0][0] if videos else 0))]
    rest = (screens_s[1], min(screens_s[1] + REST_S, videos[0][0])) if len(screens_s) > 1 else None
    return Events(rest, videos)


def with_parts(trials: pd.DataFrame, path: Path, notes: list[Note]) -> pd.DataFrame:
    """Add to one person's trials, in the order of showing, the `part` of the file; 0 for none."""
    n_videos = len(find_events(path).videos)
    recorded = np.ones(len(trials), bool)
    if n_videos < len(trials):
        recorded = ~trials["trial"].isin(_UNRECORDED.get(int(path.stem[1:]), ())).to_numpy()
    if n_videos != recorded.sum():
        raise InputError(
            f"{path}: its status channel marks {n_videos} videos, but {len(trials)} were rated, "
            "so ratings cannot be matched to them. Download it again, or remove it."
        )
    lost = (f"{path.stem} trial {trial}" for trial in trials["trial"][~recorded])
    notes += [Note("The original file has no marker for these trials.", name) for name in lost]
    return trials.assign(part=recorded.cumsum() * recorded)


def read_eeg(path: Path, config: Config) -> Mapping[str, Recording]:
    def eeg(volts: np.ndarray, rate_hz: float) -> EEG:
        scalp, eyes = np.split(1e6 * volts, [len(CHANNELS)])
        note = (
            "BioSemi records without a reference, so the mean of the 32 electrodes was taken off."
        )
        recording = as_eeg(scalp - scalp.mean(axis=0), rate_hz, CHANNELS, note)
        return replace(recording, eog_uv=(eyes[::2] - eyes[1::2]).astype(np.float32))

    return _parts(path, [*CHANNELS, "EXG1", "EXG2", "EXG3", "EXG4"], eeg)


def read_body(path: Path, config: Config) -> Mapping[str, Recording]:
    def body(signals: np.ndarray, rate_hz: float) -> Body:
        skin, breath, pulse = signals.astype(np.float32)
        if int(path.stem[1:]) <= LAST_AT_TWENTE:
            skin_us, note = skin / 1000, "Skin conductance was read as nS, as recorded at Twente."
        else:
            skin_us = 1e6 / np.where(skin > 0, skin, np.nan)
            note = "Skin resistance was read as ohm, as recorded at Geneva, and turned into µS."
        traces = {"skin": skin_us, "breath": 1e6 * breath, "pulse": 1e6 * pulse}
        return Body({kind: Trace(row, rate_hz) for kind, row in traces.items()}, notes=(note,))

    return _parts(path, ["GSR1", "Resp", "Plet"], body)


def _parts(
    path: Path, names: list[str], make: Callable[[np.ndarray, float], Recording]
) -> LazyParts:
    import mne

    from affectkit.io.eeg.through_mne import quietly

    with opening(path):
        raw = quietly(mne.io.read_raw_bdf, path, encoding="latin-1")
    if absent := [name for name in names if name not in raw.ch_names]:
        raise InputError(f"{path}: it lacks the channels {listed(absent)}. Download it again.")
    rate_hz = raw.info["sfreq"]

    def cut(start_s: float, end_s: float) -> Recording:
        with opening(path):
            samples = raw.get_data(names, round(start_s * rate_hz), round(end_s * rate_hz))
        return make(samples, rate_hz)

    events = find_events(path)
    spans = {str(number): span for number, span in enumerate(events.videos, start=1)}
    spans |= {"rest": events.rest} if events.rest else {}
    return LazyParts({part: partial(cut, *span) for part, span in spans.items()})
