"""What counts as bad EEG, and what is left out. Signals are (..., channels, samples).

The rules work on blocks of time: the seconds of a whole recording, or one block for a window.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from affectkit.errors import listed
from affectkit.signals.eeg.arrays import differences, lower_median
from affectkit.signals.eeg.preprocessing.settings import Cleaning
from affectkit.signals.eeg.preprocessing.spatial import MOST_BAD_SHARE, SpatialFilter
from affectkit.signals.eeg.preprocessing.temporal import bridge_gaps, find_mains
from affectkit.signals.eeg.recording import EEG

MOST_MISSING = 0.1
FAULTY_SHARE = 0.2
NOISY_UV = 25
DEAD_SHARE = 0.9
LEAST_USABLE_SHARE = 0.25
RAIL_PILE = 4


class Faults(NamedTuple):
    """Each is (..., channels, blocks). Over a tenth of a block must be `missing` or `clipped`."""

    gap_samples: np.ndarray
    missing: np.ndarray
    flat: np.ndarray
    clipped: np.ndarray

    @property
    def faulty_channels(self) -> np.ndarray:
        """Channels that fail in over a fifth of the blocks in which any channel works.

        If over a third of them do, that time is given up instead, where enough of it is left.
        """
        faulty = self.missing | self.flat | self.clipped
        if not faulty.any():
            return faulty[..., 0]
        recording = ~faulty.all(axis=-2, keepdims=True)
        share = (faulty & recording).sum(axis=-1) / np.maximum(recording.sum(axis=-1), 1)
        are_many = (share > FAULTY_SHARE).mean(axis=-1, keepdims=True) > MOST_BAD_SHARE
        return share > np.where(are_many, 1 - LEAST_USABLE_SHARE, FAULTY_SHARE)


def block_edges(samples: int, rate_hz: float) -> np.ndarray:
    """Edges of blocks of one second; the last block takes what is left over.

    >>> block_edges(35, 10).tolist()
    [0, 10, 20, 35]
    """
    starts = np.round(np.arange(max(int(samples / rate_hz), 1)) * rate_hz).astype(int)
    return np.append(starts, samples)


def segment_edges(eeg: EEG) -> np.ndarray:
    """Edges of blocks that begin anew with each segment. A gap between segments is one block."""
    edges = {0, eeg.samples_uv.shape[1]}
    for start, stop in eeg.segments.tolist():
        edges.update((start + block_edges(stop - start, eeg.rate_hz)).tolist())
    return np.array(sorted(edges))


def recorded_seconds(eeg: EEG, most: int) -> np.ndarray:
    """Up to `most` evenly spread seconds from within the segments, (channels, seconds, samples)."""
    if not (segments := eeg.segments.tolist()):
        return bridge_gaps(excerpt(eeg.samples_uv, round(eeg.rate_hz), most))
    length = min(round(eeg.rate_hz), max(stop - start for start, stop in segments))
    starts = [at for start, stop in segments for at in range(start, stop - length + 1, length)]
    starts = starts[:: -(-len(starts) // most)]
    seconds = sliding_window_view(eeg.samples_uv, length, axis=1)
    return bridge_gaps(seconds[np.arange(len(seconds))[:, None], starts])


def _extremes(signals: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each block's highest and lowest sample, the count of samples at either, and that of gaps."""
    from affectkit.signals.eeg.kernels import block_extremes

    rows = np.ascontiguousarray(signals, np.float32).reshape(-1, signals.shape[-1])
    found = np.empty((4, *signals.shape[:-1], len(edges) - 1), np.int32)
    block_extremes(rows.view(np.int32), edges, found.reshape(4, len(rows), -1))
    return *found[:2].view(np.float32), *found[2:]


def peak_to_peak(signals: np.ndarray, edges: np.ndarray | None = None) -> np.ndarray:
    """Shape (..., blocks); without `edges`, all samples are one block."""
    edges = np.array([0, signals.shape[-1]]) if edges is None else edges
    highest, lowest, *_ = _extremes(signals, edges)
    return highest - lowest


def with_neighbours(blocks: np.ndarray) -> np.ndarray:
    """Widen a mask of artefacts by a block on each side, into which filters smear them."""
    widened = blocks.copy()
    widened[..., 1:] |= blocks[..., :-1]
    widened[..., :-1] |= blocks[..., 1:]
    return widened


def find_faults(signals: np.ndarray, edges: np.ndarray) -> Faults:
    highest, lowest, extreme, gaps = _extremes(signals, edges)
    most = MOST_MISSING * (edges[1:] - edges[:-1])
    flat = highest == lowest
    clipped = (extreme > np.maximum(most, RAIL_PILE)) & ~flat
    for block in set(np.nonzero(clipped)[-1].tolist()):
        own = clipped[..., block]
        own[own] = _is_clipped(signals[..., edges[block] : edges[block + 1]][own])
    return Faults(gaps, gaps > most, flat, clipped)


def _is_clipped(signals: np.ndarray) -> np.ndarray:
    """Whether the samples of (signals, samples) dwell on a rail.

    They pile up there, unlike coarse or repeated samples, of which other levels hold as many.
    """
    railed, ordered = np.zeros(len(signals), int), np.sort(signals)
    usual = np.maximum(signals.shape[1] / (1 + (ordered[:, 1:] != ordered[:, :-1]).sum(axis=1)), 2)
    for values in signals, -signals:
        on_rail = values == np.fmax.reduce(values, axis=1, keepdims=True)
        below = np.where(on_rail, np.nan, values)
        next_level = (below == np.fmax.reduce(below, axis=1, keepdims=True)).sum(axis=1)
        dwells = (on_rail[:, 1:] & on_rail[:, :-1]).any(axis=1)
        count = on_rail.sum(axis=1)
        railed += count * (dwells & (count >= RAIL_PILE * np.maximum(next_level, usual)))
    return railed > MOST_MISSING * signals.shape[1]


def excerpt(signals: np.ndarray, length: int, most: int) -> np.ndarray:
    """Up to `most` evenly spread blocks of `length`: (..., samples) to (..., blocks, length)."""
    length = min(length, signals.shape[-1])
    count = signals.shape[-1] // length
    blocks = signals[..., : count * length].reshape(*signals.shape[:-1], count, length)
    return blocks[..., :: -(-count // most), :]


def outlier_channels(signals: np.ndarray, rate_hz: float) -> tuple[np.ndarray, np.ndarray]:
    """Which channels are nearly silent, and which are noisy, compared with the median channel.

    The measure is the RMS difference between samples 8 ms apart, in the median second. Drift and
    blinks hardly change it.
    """
    seconds = excerpt(signals, round(rate_hz), most=15)[..., :: max(round(rate_hz / 128), 1)]
    steps = differences(seconds)
    size_uv = lower_median(np.sqrt(np.vecdot(steps, steps) / (2 * max(steps.shape[-1], 1))))
    typical_uv = lower_median(size_uv)[..., None]
    silent = size_uv < np.minimum(typical_uv / 20, 0.5)
    return silent, size_uv > np.maximum(5 * typical_uv, NOISY_UV)


def find_bad_channels(
    filtered_uv: np.ndarray, rate_hz: float, faults: Faults, cleaning: Cleaning
) -> np.ndarray:
    """Mask (..., channels) the channels to interpolate: faulty, nearly silent or noisy."""
    if not cleaning.find_bad_channels:
        return np.zeros(filtered_uv.shape[:-1], bool)
    silent, noisy = outlier_channels(filtered_uv, rate_hz)
    return faults.faulty_channels | silent | noisy


class Rejection(NamedTuple):
    """Masks of shape (..., blocks)."""

    empty: np.ndarray
    """Left out for missing, flat or clipped samples."""
    large: np.ndarray
    """Left out for its amplitude, or for that of a neighbour."""
    bridged: np.ndarray
    """Kept, with a short gap interpolated."""

    @property
    def lost(self) -> np.ndarray:
        return self.empty | self.large


def reject(
    faults: Faults, swing_uv: np.ndarray, spatial: SpatialFilter, cleaning: Cleaning
) -> Rejection:
    """Decide which blocks are left out.

    `faults` are those of the recorded channels. `swing_uv`, shape (..., channels, blocks), is the
    peak-to-peak amplitude of those that are judged. The limit does not depend on the rest of the
    recording, so a worse recording never keeps more than a better one.
    """
    if not spatial.used.all():
        faults = Faults(*(values[..., spatial.used, :] for values in faults))
    gap_samples, missing, flat, clipped = faults
    # A channel that is flat throughout is reported as bad, and must not cost every block.
    dead = flat.sum(axis=-1, keepdims=True) / flat.shape[-1] >= DEAD_SHARE
    empty = (missing | (flat & ~dead)).any(axis=-2) | flat.all(axis=-2)
    over_limit = (swing_uv > cleaning.limit_uv).any(axis=-2)
    # Unlike a gap, a clipped swing has passed through the filters, and so spoils its neighbours.
    large = with_neighbours(over_limit & ~empty)
    empty |= clipped.any(axis=-2)
    large &= ~empty
    return Rejection(empty, large, gap_samples.any(axis=-2) & ~empty & ~large)


def quality(eeg: EEG) -> dict[str, float | str]:
    """Before cleaning: the median amplitude, bad channels, mains hum and missing samples."""
    faults = find_faults(eeg.samples_uv, segment_edges(eeg))
    seconds = recorded_seconds(eeg, most=30)
    joined = seconds.reshape(len(seconds), -1)
    silent, noisy = outlier_channels(joined, eeg.rate_hz)
    flat = faults.faulty_channels | faults.flat.all(axis=1) | silent
    [mains_hz], [mains_uv] = find_mains(joined[None], eeg.rate_hz)
    return {
        "channels": len(eeg.channels),
        "rate_hz": round(eeg.rate_hz, 2),
        "amplitude_uv": float(np.median(seconds.std(axis=-1, dtype=float))),
        "flat": listed(np.compress(flat, eeg.channels)),
        "noisy": listed(np.compress(noisy, eeg.channels)),
        "mains_hz": float(mains_hz),
        "mains_uv": float(mains_uv),
        "missing_percent": float(100 * faults.gap_samples.sum() / eeg.samples_uv.size),
    }
