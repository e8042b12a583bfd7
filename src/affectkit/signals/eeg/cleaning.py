"""Clean a whole recording. Which steps it needs is decided once, from all of it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from affectkit.errors import InputError, listed
from affectkit.signals.eeg.cleaning_options import Cap, Cleaning
from affectkit.signals.eeg.conditioning import bridge_gaps, choose_filters, resample
from affectkit.signals.eeg.eyes import eye_components
from affectkit.signals.eeg.faults import (
    Faults,
    block_edges,
    excerpt,
    find_faults,
    odd_channels,
    peak_to_peak,
    with_neighbours,
)
from affectkit.signals.eeg.filters import stretches
from affectkit.signals.eeg.recording import EEG
from affectkit.signals.eeg.spatial import Mixing, mixing, repair_notes

REJECT_UV = 500
SHORTEST_FOR_ICA_S = 30
SAME_RATE = 0.005  # Clocks that differ by less than this share shift no band noticeably.
BRIDGED = "Short gaps were bridged with straight lines."


class Target(NamedTuple):
    """What cleaning is to deliver: these channels at this rate, against this reference."""

    channels: tuple[str, ...]
    rate_hz: float
    reference: tuple[str, ...] = ()

    def differs_from(self, rate_hz: float) -> bool:
        return abs(rate_hz / self.rate_hz - 1) > SAME_RATE

    def resampling_note(self, rate_hz: float) -> str:
        return f"The EEG was resampled from {rate_hz:g} to {self.rate_hz:g} Hz."


@dataclass(frozen=True, eq=False)
class CleanEEG(EEG):
    """EEG without gaps. Samples that are not `usable` are a bridge, and no measurement."""

    usable: np.ndarray | None = None


def clean(eeg: EEG, cleaning: Cleaning | None = None, target: Target | None = None) -> CleanEEG:
    """Filter, mend and choose the channels, and mark the seconds that cannot be used."""
    cleaning = cleaning or Cleaning()
    target = target or Target(eeg.channels, cleaning.resample_hz or eeg.rate_hz)
    faults = find_faults(eeg.samples_uv, block_edges(eeg.samples_uv.shape[1], eeg.rate_hz))
    filtered = _filtered(eeg, cleaning, target)
    mix = mixing(_learn(filtered, faults, cleaning), target.channels, target.reference)
    if empty := np.compress(faults.missing.all(axis=1) & mix.used, eeg.channels).tolist():
        raise InputError(
            f"Channel {listed(empty)} holds no samples and cannot be interpolated. Name the other "
            "channels with --channels, or leave the recording out."
        )
    samples_uv = _mixed(filtered.samples_uv, mix)
    # Resampling may round the length across a second; the faults' blocks decide.
    edges = block_edges(eeg.samples_uv.shape[1], eeg.rate_hz) * filtered.rate_hz / eeg.rate_hz
    edges = np.append(edges[:-1].round().astype(int), samples_uv.shape[1])
    sound = ~np.isin(target.channels, mix.unrepaired)
    swing_uv = peak_to_peak(samples_uv, edges)[sound].max(axis=0, initial=0)
    lost, notes = _lost_seconds(faults, mix.used, swing_uv, cleaning)
    usable = np.repeat(~lost, np.diff(edges)) if lost.any() else None
    if usable is not None:
        for signal in samples_uv:
            signal[:] = bridge_gaps(np.where(usable, signal, np.nan)[None])[0]
    return CleanEEG(
        samples_uv,
        filtered.rate_hz,
        target.channels,
        usable=usable,
        markers=eeg.markers,
        clock_s=eeg.clock_s,
        notes=(
            *filtered.notes,
            *repair_notes(mix.interpolated, mix.unrepaired),
            *mix.notes,
            *notes,
        ),
    )


def learn_cap(eeg: EEG, cleaning: Cleaning) -> Cap:
    """Find a calibration recording's bad channels and eye components."""
    faults = find_faults(eeg.samples_uv, block_edges(eeg.samples_uv.shape[1], eeg.rate_hz))
    return _learn(_filtered(eeg, cleaning, Target(eeg.channels, eeg.rate_hz)), faults, cleaning)


def rejection_limit_uv(cleaning: Cleaning) -> float:
    return REJECT_UV if cleaning.reject_uv == "auto" else cleaning.reject_uv or np.inf


def _learn(filtered: EEG, faults: Faults, cleaning: Cleaning) -> Cap:
    bad = np.isin(filtered.channels, filtered.bad_channels + cleaning.bad_channels)
    if cleaning.find_bad_channels:
        silent, noisy = odd_channels(filtered.samples_uv, filtered.rate_hz)
        bad |= faults.faulty_channels | silent | noisy
    filters, patterns = np.empty((2, 0, len(bad)))
    long_enough = filtered.duration_s >= SHORTEST_FOR_ICA_S
    if long_enough if cleaning.remove_eyes == "auto" else cleaning.remove_eyes:
        filters, patterns = eye_components(filtered, ~bad)
    return Cap(
        channels=filtered.channels,
        bad_channels=np.compress(bad, filtered.channels).tolist(),
        eye_filters=tuple(map(tuple, filters)),
        eye_patterns=tuple(map(tuple, patterns)),
    )


def _filtered(eeg: EEG, cleaning: Cleaning, target: Target) -> EEG:
    """Bridge, resample and filter, with one new copy of the samples at most."""
    if target.differs_from(eeg.rate_hz):
        eeg = _resampled(eeg, target)
    rate_hz, samples_uv = eeg.rate_hz, eeg.samples_uv
    sample = bridge_gaps(excerpt(samples_uv, round(rate_hz), most=10))
    [filtering] = choose_filters(sample.reshape(1, len(sample), -1), rate_hz, cleaning)
    result = np.empty_like(samples_uv, np.float32, order="C")
    for outer, inner in stretches(samples_uv.shape[1], filtering.design(rate_hz).reach):
        stretch = filtering.apply(bridge_gaps(samples_uv[None, :, outer]), rate_hz)
        result[:, outer][:, inner] = stretch[0, :, inner]
    return replace(eeg, samples_uv=result, notes=eeg.notes + filtering.notes)


def _resampled(eeg: EEG, target: Target) -> EEG:
    def one_by_one(signals: np.ndarray) -> np.ndarray:
        rows = [resample(bridge_gaps(row[None]), eeg.rate_hz, target.rate_hz) for row in signals]
        return np.vstack(rows)

    return replace(
        eeg,
        samples_uv=one_by_one(eeg.samples_uv),
        eog_uv=one_by_one(eeg.eog_uv) if eeg.eog_uv is not None and len(eeg.eog_uv) else None,
        rate_hz=target.rate_hz,
        notes=(*eeg.notes, target.resampling_note(eeg.rate_hz)),
    )


def _mixed(samples_uv: np.ndarray, mix: Mixing) -> np.ndarray:
    """Mix in place, so that a long recording is not held a third time."""
    result = samples_uv[: len(mix.matrix)]
    for outer, _ in stretches(samples_uv.shape[1], reach=0):
        result[:, outer] = mix.apply(samples_uv[:, outer])
    return result


def _lost_seconds(
    faults: Faults, used: np.ndarray, swing_uv: np.ndarray, cleaning: Cleaning
) -> tuple[np.ndarray, list[str]]:
    flat = faults.flat[used]
    # A channel that never lived is reported as bad; it must not cost every second.
    dropouts = flat[flat.mean(axis=1) < 0.9].any(axis=0) | flat.all(axis=0)
    gaps = faults.missing[used].any(axis=0) | dropouts
    limit_uv = rejection_limit_uv(cleaning)
    wild = with_neighbours((swing_uv > limit_uv) & ~gaps) & ~gaps
    notes = [BRIDGED] if faults.gap_samples[used][:, ~gaps].any() else []
    if cleaning.reject_uv == "auto" and (swing_uv > limit_uv).mean() > 0.5:
        wild[:] = False
        notes.append(
            f"Most of the EEG swings by over {limit_uv:g} µV, so nothing was rejected for its "
            "size. Check its unit."
        )
    for lost, cause in ((gaps, "missing or flat samples"), (wild, f"swings over {limit_uv:g} µV")):
        if lost.any():
            notes.append(f"{lost.sum()} of {len(lost)} s of EEG were left out for {cause}.")
    return gaps | wild, notes
