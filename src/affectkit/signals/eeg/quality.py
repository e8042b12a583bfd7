"""Figures on a recording's quality, taken before any cleaning."""

import numpy as np

from affectkit.errors import listed
from affectkit.signals.eeg.conditioning import bridge_gaps, find_mains
from affectkit.signals.eeg.faults import block_edges, excerpt, find_faults, odd_channels
from affectkit.signals.eeg.recording import EEG


def quality(eeg: EEG) -> dict[str, float | str]:
    """The median channel's amplitude, flat and noisy channels, mains hum and missing samples."""
    faults = find_faults(eeg.samples_uv, block_edges(eeg.samples_uv.shape[1], eeg.rate_hz))
    seconds = bridge_gaps(excerpt(eeg.samples_uv, round(eeg.rate_hz), most=30))
    joined = seconds.reshape(len(seconds), -1)
    silent, noisy = odd_channels(joined, eeg.rate_hz)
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
