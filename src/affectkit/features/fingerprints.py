"""Recognise a stretch of a recording after it was cropped, rescaled or saved less exactly.

As in the fingerprinting of music, a landmark is a run of neighbouring peaks, known by the numbers
of samples between them and by which is higher. Copies share many landmarks at one shift.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from affectkit.signals.body.recording import Body
from affectkit.signals.eeg.arrays import among
from affectkit.signals.eeg.preprocessing.settings import OutputMontage
from affectkit.signals.eeg.recording import EEG
from affectkit.signals.face.recording import Face
from affectkit.signals.gaze.recording import Gaze
from affectkit.signals.recording import Recording

PEAKS = 10
PHASES = 4
# Slopes are taken over these weights, which pass over both drift and rounding.
SLOPE = (1, 1, -1, -1)
FEWEST_KEPT, KEPT_SHARE, MOST_KEPT = 256, 1 / 16, 1024
# Runs of even gaps, or that recur, are a rhythm that any recording may have.
FEWEST_GAPS = 3
LEAST_DISTINCT = 0.8
SHORT_S, SHORT_PAIRS = 4, 6
MAINS_HZ = (50, 60)
MOST_REPEATS = 50
FEWEST_MATCHES, LEAST_SHARE = 6, 0.3
MIXERS = np.random.RandomState(0).randint(1, 2**62, PEAKS - 1, np.int64).astype(np.uint64) * 2 + 1


def fingerprint(
    recording: Recording, onset_s: float, duration_s: float, output: OutputMontage | None = None
) -> np.ndarray:
    """Shape (landmarks, 2): a hash, and the sample at which it lies. A duration of NaN is all.

    EEG is taken at the rate and electrodes of the study's `output`, which a copy may not have had.
    """
    end_s = np.inf if np.isnan(duration_s) else onset_s + duration_s
    onset_s, end_s = (min(max(at_s, 0.0), recording.duration_s) for at_s in (onset_s, end_s))
    with np.errstate(invalid="ignore"):
        found = [landmarks(signal) for signal in _signals(recording, onset_s, end_s, output)]
    return np.vstack([np.empty((0, 2), np.int64), *found])


def landmarks(signal: np.ndarray) -> np.ndarray:
    """Those with the lowest hashes are kept, so that two cuts of a signal keep the same ones."""
    if len(signal) < 4 * PEAKS:
        return np.empty((0, 2), np.int64)
    slope = np.convolve(signal, SLOPE, "valid")
    at = np.flatnonzero((slope[1:-1] > slope[:-2]) & (slope[1:-1] >= slope[2:])) + 1
    if len(at) < PEAKS:
        return np.empty((0, 2), np.int64)
    gaps, heights = at[1:] - at[:-1], slope[at]
    steps = (2 * gaps + (heights[1:] > heights[:-1])).view(np.uint64)
    hashes = (np.correlate(steps, MIXERS) >> 1).view(np.int64)
    order = hashes.argsort()
    ordered, is_new = hashes[order], np.ones(len(hashes) + 1, bool)
    is_new[1:-1] = ordered[1:] != ordered[:-1]
    if np.count_nonzero(is_new[:-1]) < LEAST_DISTINCT * len(hashes):
        return np.empty((0, 2), np.int64)
    count = min(max(int(KEPT_SHARE * len(hashes)), FEWEST_KEPT), MOST_KEPT)
    kept = order[is_new[:-1] & is_new[1:]][:count]
    runs = np.sort(gaps[kept[:, None] + np.arange(PEAKS - 1)])
    kept = kept[(runs[:, 1:] != runs[:, :-1]).sum(axis=1) + 1 >= FEWEST_GAPS]
    return np.column_stack([hashes[kept], at[kept]])


def matching(fingerprints: Sequence[np.ndarray]) -> list[tuple[int, int]]:
    """The pairs of places whose signals agree over all the time that they would share."""
    table = pd.DataFrame(np.vstack(fingerprints), columns=["hash", "at"])
    table["trial"] = np.repeat(np.arange(len(fingerprints)), list(map(len, fingerprints)))
    table = table[table.duplicated("hash", keep=False)]
    table = table[table.groupby("hash")["at"].transform("size") <= MOST_REPEATS]
    pairs = table.merge(table, on="hash").query("trial_x < trial_y")
    pairs = pairs.assign(shift=pairs["at_x"] - pairs["at_y"])
    # A resampled copy lies between two whole shifts.
    pairs = pd.concat([pairs, pairs.assign(shift=pairs["shift"] - 1)])
    counts = pairs.groupby(["trial_x", "trial_y", "shift"]).size()

    def expected(one: np.ndarray, other: np.ndarray, shift: int) -> int:
        places = one[:, 1], other[:, 1] + shift
        first, last = max(at.min() for at in places), min(at.max() for at in places)
        return min(int(np.sum((first <= at) & (at <= last))) for at in places)

    found = (
        (one, other)
        for one, other, shift, count in counts[counts >= FEWEST_MATCHES].reset_index().to_numpy()
        if count >= LEAST_SHARE * expected(fingerprints[one], fingerprints[other], shift)
    )
    return [(int(one), int(other)) for one, other in dict.fromkeys(found)]


def _without_hum(signal: np.ndarray, rate_hz: float) -> np.ndarray:
    """Fixed notches, so that every cut of a signal is filtered alike."""
    lag = max(1, int(rate_hz / 140))
    for mains_hz in MAINS_HZ:
        middle = 2 * np.cos(2 * np.pi * mains_hz * lag / rate_hz) * signal[lag:-lag]
        signal = signal[2 * lag :] - middle + signal[: -2 * lag]
    return signal


def _eeg_signals(eeg: EEG, onset_s: float, end_s: float, output: OutputMontage) -> list[np.ndarray]:
    span = eeg.samples_uv[:, round(onset_s * eeg.rate_hz) : round(end_s * eeg.rate_hz)]
    # Differences are the same in any reference. A short trial needs several to be known.
    order = np.argsort(eeg.channels)
    if (is_used := among(eeg.channels, output.channels)).sum() > 1:
        order = order[is_used[order]]
    count = min(len(order) // 2, SHORT_PAIRS if end_s - onset_s < SHORT_S else 1)
    signals = span[order[:count]] - span[order[::-1][:count]] if count else span
    if output.differs_from(eeg.rate_hz) and span.shape[1] > 4 * PEAKS:
        from affectkit.signals.eeg.preprocessing.temporal import resample

        # A copy's samples may fall anywhere between these, so each of several phases is kept.
        step = max(1, round(eeg.rate_hz / output.rate_hz / PHASES))
        shifted = (np.nan_to_num(signals[:, at * step :]) for at in range(PHASES))
        signals = [row for one in shifted for row in resample(one, eeg.rate_hz, output.rate_hz)]
    return [_without_hum(signal, output.rate_hz) for signal in signals]


def _signals(
    recording: Recording, onset_s: float, end_s: float, output: OutputMontage | None
) -> list[np.ndarray]:
    match recording:
        case EEG(rate_hz=rate_hz, channels=channels):
            output = output or OutputMontage(channels, rate_hz)
            return _eeg_signals(recording, onset_s, end_s, output)
        case Gaze():
            gaze = recording.cut(onset_s, end_s - onset_s)
            pupils = [gaze.pupils[eye] for eye in sorted(gaze.pupils)[:1]]
            return [*pupils, *(gaze.positions[eye][:, 0] for eye in sorted(gaze.positions)[:1])]
        case Face(times_s=times_s):
            return [np.nansum(recording.values[(onset_s <= times_s) & (times_s < end_s)], axis=1)]
        case Body():
            traces = (one for one in recording.traces.values() if one.samples.ndim == 1)
            return [trace.between(onset_s, end_s) for trace in traces]
    return []
