"""Cut a trial into clean rows, and compute the sets on them."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from affectkit.errors import InputError
from affectkit.features.blocks import Block
from affectkit.features.eeg.rows import Rows
from affectkit.features.eeg.sets import SETS
from affectkit.features.extractor import Measured, Trial
from affectkit.signals.eeg.cleaning import CleanEEG
from affectkit.signals.eeg.cleaning_options import Cap, Cleaning
from affectkit.signals.eeg.cleaning_windows import Tally, clean_windows
from affectkit.signals.eeg.recording import EEG

if TYPE_CHECKING:
    from affectkit.features.eeg.extractor import EEGExtractor

FEWEST_SAMPLES = 12
LEAST_USABLE_SHARE = 0.25
BATCH_VALUES = 2**19
SEQUENCES = ("raw", "de_steps", "grid_steps")


def measure_trial(extractor: "EEGExtractor", eeg: CleanEEG, trial: Trial) -> Measured:
    """One row, from a recording that was cleaned as a whole."""
    first = round(trial.onset_s * eeg.rate_hz)
    span = slice(first, first + round(trial.length_s * eeg.rate_hz))
    samples_uv = eeg.samples_uv[None, :, span]
    _require_samples(samples_uv.shape[-1], "The trial", "Give onset and duration in seconds.")
    rows = _rows(extractor, samples_uv)
    if eeg.usable is None or eeg.usable[span].all():
        return Measured(_blocks(rows))
    usable = eeg.usable[span]
    if usable.sum() >= max(LEAST_USABLE_SHARE * len(usable), FEWEST_SAMPLES):
        return Measured(_blocks(replace(rows, usable=usable)))
    blank = {
        name: replace(block, values=np.full_like(block.values, np.nan))
        for name, block in _blocks(rows).items()
    }
    return Measured(blank, ("The EEG was left out: under a quarter of the trial is usable.",))


def measure_windows(extractor: "EEGExtractor", eeg: EEG, cap: Cap, trial: Trial) -> Measured:
    """A row per window, each cleaned and filtered with nothing but its own past."""
    target, count = extractor.target, len(trial.starts_s)
    length = round(trial.length_s * target.rate_hz)
    _require_samples(length, f"A window of {trial.length_s:g} s", "Choose a longer --window.")
    native_hz = eeg.rate_hz if target.differs_from(eeg.rate_hz) else target.rate_hz
    native_length = int(np.ceil(length * native_hz / target.rate_hz - 1e-6))
    most_past = round(extractor.PAST_S * native_hz)

    blocks: dict[str, Block] = {}
    tally = Tally()
    for batch, past, rows_uv in _batches(eeg, cap, trial, native_length, most_past):
        clean_uv, lost = clean_windows(
            rows_uv, past, native_hz, extractor.cleaning, cap, target, tally
        )
        rows = _rows(extractor, clean_uv)
        rows = replace(rows, are_windows=True, past=rows.samples_uv.shape[-1] - length)
        for name, block in _blocks(rows).items():
            if name not in blocks:
                empty = np.empty((count, *block.values.shape[1:]), np.float32)
                blocks[name] = replace(block, values=empty)
            blocks[name].values[batch] = block.values
            blocks[name].values[batch][lost] = np.nan
    return Measured(_smoothed(blocks, extractor.cleaning), tally.notes)


def _batches(
    eeg: EEG, cap: Cap, trial: Trial, length: int, most_past: int
) -> Iterator[tuple[slice, int, np.ndarray]]:
    """Yield runs of windows with equally long pasts: their rows, that past, and their samples."""
    channels = np.array([eeg.channels.index(name) for name in cap.channels])
    samples = eeg.samples_uv.shape[1]
    # Rounding may put the last window's end a sample beyond the recording's.
    length = min(length, samples)
    starts = np.minimum(np.round(trial.starts_s * eeg.rate_hz).astype(int), samples - length)
    pasts = np.clip(starts - round(trial.onset_s * eeg.rate_hz), 0, np.minimum(starts, most_past))
    size = max(BATCH_VALUES // (len(channels) * (most_past + length)), 1)
    for (past, _), run in groupby(range(len(starts)), lambda row: (int(pasts[row]), row // size)):
        rows = list(run)
        windows = sliding_window_view(eeg.samples_uv, past + length, axis=1)
        samples_uv = windows[channels, starts[rows, None] - past].astype(np.float32, copy=False)
        yield slice(rows[0], rows[-1] + 1), past, samples_uv


def _rows(extractor: "EEGExtractor", samples_uv: np.ndarray) -> Rows:
    return Rows(samples_uv, extractor.rate_hz, extractor.channels, extractor.bands, extractor.sets)


def _blocks(rows: Rows) -> dict[str, Block]:
    return {name: SETS[name](rows) for name in rows.sets}


def _require_samples(count: int, what: str, remedy: str) -> None:
    if count < FEWEST_SAMPLES:
        raise InputError(f"{what} holds {count} samples of EEG, too few to measure. {remedy}")


def _smoothed(blocks: dict[str, Block], cleaning: Cleaning) -> dict[str, Block]:
    if not cleaning.smoothing:
        return blocks
    from affectkit.signals.eeg.smoothing import linear_dynamic_system, moving_average

    def smooth(values: np.ndarray) -> np.ndarray:
        if cleaning.smoothing == "lds":
            return linear_dynamic_system(values)
        return moving_average(values, cleaning.smoothing_windows)

    return {
        name: block if name in SEQUENCES else replace(block, values=smooth(block.values))
        for name, block in blocks.items()
    }
