"""Swings over the limit: whether they cost a channel, or the time in which they happen."""

import numpy as np

from affectkit.signals.eeg.arrays import among
from affectkit.signals.eeg.preprocessing.artifacts import (
    FAULTY_SHARE,
    peak_to_peak,
    with_neighbours,
)
from affectkit.signals.eeg.preprocessing.settings import (
    Cleaning,
    FittedPreprocessing,
    OutputMontage,
)
from affectkit.signals.eeg.preprocessing.spatial import MOST_BAD_SHARE, spatial_filter
from affectkit.signals.eeg.recording import EEG


def block_swings(
    filtered: EEG, edges: np.ndarray, fitted: FittedPreprocessing, cleaning: Cleaning
) -> np.ndarray:
    """Each channel's swing in each block. A blink that ICA takes out does not count against it."""
    swing_uv = peak_to_peak(filtered.samples_uv, edges)
    if not fitted.eye_filters:
        return swing_uv
    for block in np.flatnonzero((swing_uv > cleaning.limit_uv).any(axis=0) & (np.diff(edges) > 0)):
        samples_uv = filtered.samples_uv[:, edges[block] : edges[block + 1]]
        swing_uv[:, block] = swing_without_eyes(samples_uv, fitted)
    return swing_uv


def swing_without_eyes(samples_uv: np.ndarray, fitted: FittedPreprocessing) -> np.ndarray:
    if fitted.eye_filters:
        unmended = fitted.model_copy(update={"bad_channels": ()})
        samples_uv = spatial_filter(unmended, fitted.channels).apply(samples_uv)
    return peak_to_peak(samples_uv)[..., 0]


def swinging_channels(
    swing_uv: np.ndarray,
    bad: np.ndarray,
    lengths: np.ndarray,
    fitted: FittedPreprocessing,
    output: OutputMontage,
    cleaning: Cleaning,
) -> np.ndarray:
    """Mask the channels to give up for their swings, among those that enter the features."""
    swinging, over_limit = np.zeros(len(bad), bool), swing_uv > cleaning.limit_uv
    if cleaning.find_bad_channels and over_limit.any() and lengths.any():
        used = among(fitted.channels, output.channels + output.reference)
        swinging[used] = _given_up(over_limit[used], bad[used], lengths)
    return swinging


def unexcused(fitted: FittedPreprocessing, output: OutputMontage) -> np.ndarray:
    """Bad channels whose swings still count, because there are too many to give up.

    Otherwise a recording could escape the limit by being worse.
    """
    bad = among(fitted.channels, fitted.bad_channels)
    if np.count_nonzero(bad) / len(bad) <= MOST_BAD_SHARE:
        return np.zeros(len(bad), bool)
    wanted = among(fitted.channels, output.channels)
    return bad & wanted & (bad[wanted].mean() > MOST_BAD_SHARE)


def _given_up(over_limit: np.ndarray, bad: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The channels that are better given up than the time in which they swing too widely.

    `over_limit` is (channels, blocks), and `lengths` the blocks'. The worst channels go first,
    until four fifths of the time can be kept or a third of the channels are bad. Of these steps
    the one that keeps most is taken, so one loose electrode does not cost a recording.
    """
    lost = with_neighbours(over_limit & ~bad[:, None])
    order = np.argsort(-(lost @ lengths), kind="stable")
    spare = max(int(MOST_BAD_SHARE * len(bad)) - bad.sum(), 0)
    still_lost = np.logical_or.accumulate(lost[order[::-1]])[::-1][: spare + 1]
    time_kept = np.minimum(~still_lost @ lengths / lengths.sum(), 1 - FAULTY_SHARE)
    count = np.argmax(time_kept * ((~bad).sum() - np.arange(spare + 1)))
    return np.isin(np.arange(len(bad)), order[:count])
