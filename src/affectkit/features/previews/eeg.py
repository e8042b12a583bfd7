"""The EEG as it was recorded, with the channels and seconds that cleaning gave up."""

import numpy as np

from affectkit.features.previews.preview import GAP, LOST, Inset, Lane, Preview, covered, runs_s
from affectkit.signals.eeg.periodograms import periodograms
from affectkit.signals.eeg.preprocessing.artifacts import block_edges, recorded_seconds
from affectkit.signals.eeg.preprocessing.pipeline import CleanEEG
from affectkit.signals.eeg.recording import EEG
from affectkit.signals.runs import cover
from affectkit.signals.spans import span_means

# All channels share a scale, and there are few scales, so that recordings can be compared.
REACHES_UV = (25, 50, 100, 250, 500)
DENSE_S, DENSE_CHANNELS = 20, 10
TOP_HZ = 70
TROUBLE = "Cleaning gave up channels or seconds"
SPECTRUM_DB = (-30.0, 50.0)


def preview_eeg(eeg: EEG, prepared: EEG, spans_s: np.ndarray) -> Preview:
    """Windows are cleaned one by one, so for them `prepared` holds no decisions."""
    count = eeg.samples_uv.shape[1]
    is_gap = ~cover(eeg.segments[:, 0], eeg.segments[:, 1], count)
    shades, shares, bad = {GAP: runs_s(is_gap, eeg.rate_hz)}, {}, set(eeg.bad_channels)
    times_s = np.arange(count) / eeg.rate_hz
    if isinstance(prepared, CleanEEG):
        bad = {*prepared.interpolated, *prepared.bad_channels}
        lost_s = np.empty((0, 2))
        if prepared.usable is not None:
            lost_s = runs_s(~prepared.usable, prepared.rate_hz)
            is_lost = ~prepared.usable[np.arange(count) * len(prepared.usable) // count]
            shades[LOST] = runs_s(is_lost & ~is_gap, eeg.rate_hz)
        good = 1 - len(bad & set(prepared.channels)) / len(prepared.channels)
        shares[""] = good * (1 - covered(lost_s, spans_s))
    shown = eeg.pick(prepared.channels)
    signals = _without_drift(shown, times_s)
    sizes_uv = np.nan_to_num(np.abs([one[:: count // 5000 + 1] for one in signals]))
    usual_uv = np.median(np.percentile(sizes_uv, 98, axis=1))
    if eeg.duration_s > DENSE_S and len(signals) > DENSE_CHANNELS:
        usual_uv *= 2  # The peaks of many seconds share a pixel, and would fill narrow lanes.
    reach_uv = next((one for one in REACHES_UV if one >= usual_uv), REACHES_UV[-1])
    lanes = [
        Lane(name, times_s, signal, "µV", (-reach_uv, reach_uv), shades, is_bad=name in bad)
        for name, signal in zip(shown.channels, signals, strict=True)
    ]
    caption = f"As recorded, less its drift. Each lane spans ±{reach_uv} µV."
    spectrum = _spectrum(shown, [lane.is_bad for lane in lanes])
    return Preview(shares, lanes, lanes, spectrum, eeg.breaks_s, caption, TROUBLE)


def _without_drift(eeg: EEG, times_s: np.ndarray) -> list[np.ndarray]:
    edges = block_edges(len(times_s), eeg.rate_hz)
    middles_s = (edges[:-1] + edges[1:]) / 2 / eeg.rate_hz
    # Many short signals are averaged at once; long ones in turn, which saves memory.
    lots = np.array_split(eeg.samples_uv, min(eeg.samples_uv.size // 2**20 + 1, len(eeg.channels)))
    by_block = np.vstack([span_means(lot.T, edges[:-1], edges[1:]).T for lot in lots])
    signals = []
    for signal, means in zip(eeg.samples_uv, by_block, strict=True):
        known = np.isfinite(means)
        drift = np.interp(times_s, middles_s[known], means[known]) if known.any() else 0
        signals.append((signal - drift).astype(np.float32))
    return signals


def _spectrum(eeg: EEG, is_bad: list[bool]) -> Inset:
    seconds = recorded_seconds(eeg, most=120)
    taper = np.hanning(seconds.shape[-1] + 1)[:-1].astype(np.float32)
    hz = np.fft.rfftfreq(len(taper), 1 / eeg.rate_hz)
    shown = (hz > 0) & (hz <= TOP_HZ) & (hz < eeg.rate_hz / 2)
    power = periodograms(seconds, taper, len(taper)).mean(axis=(1, 2))[:, shown]
    power_db = 10 * np.log10(2 * power / (eeg.rate_hz * taper @ taper) + 1e-12)
    title = "Spectrum by channel (dB over Hz)"
    return Inset(title, hz[shown], power_db, (0, min(TOP_HZ, eeg.rate_hz / 2)), SPECTRUM_DB, is_bad)
