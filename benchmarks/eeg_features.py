"""EEG features beside SciPy, antropy, mne-features and mne-connectivity, on one core.

The inputs are a DEAP-sized person and an hour of 64 channels at 1,000 Hz, both float32 noise. Each
remark gives the largest difference: absolute for entropy, skew, kurtosis and PLV, else relative.
"""

import tracemalloc
from typing import NamedTuple

import antropy
import numpy as np
from mne_connectivity import spectral_connectivity_time
from mne_features.feature_extraction import extract_features
from scipy import signal, stats

from affectkit.features.eeg.extractor import EEGExtractor
from affectkit.features.extractor import Trial
from affectkit.signals.eeg import connectivity, time_domain
from affectkit.signals.eeg.arrays import per_signal
from affectkit.signals.eeg.bands import DEFAULT_BANDS
from affectkit.signals.eeg.filter_bank import band_statistics, gaussian_entropy
from affectkit.signals.eeg.recording import EEG
from affectkit.signals.eeg.spectra import wavelet_details, welch
from benchmarks.harness import best_time, compare, is_quick, one_core, show, show_cost

CHANNELS = """Fp1 Fp2 AF3 AF4 F7 F3 Fz F4 F8 FC5 FC1 FC2 FC6 T7 C3 Cz C4 T8 CP5 CP1 CP2 CP6 P7 P3 Pz
P4 P8 PO3 PO4 O1 Oz O2 Fpz AF7 AFz AF8 F5 F1 F2 F6 FT7 FC3 FCz FC4 FT8 C5 C1 C2 C6 TP7 CP3 CPz CP4
TP8 P9 P5 P1 P2 P6 P10 PO7 POz PO8 Iz""".split()  # noqa: SIM905
SIX = "pow_freq_bands hjorth_mobility hjorth_complexity skewness kurtosis wavelet_coef_energy"


class Data(NamedTuple):
    name: str
    trials: np.ndarray
    rate_hz: int

    def windows(self):
        """All windows of one second, as (windows, channels, samples)."""
        count, channels, _ = self.trials.shape
        by_second = self.trials.reshape(count, channels, -1, self.rate_hz).swapaxes(1, 2)
        return np.ascontiguousarray(by_second).reshape(-1, channels, self.rate_hz)


def make(name, trials, channels, duration_s, rate_hz):
    shape = (trials, channels, duration_s * rate_hz)
    samples = np.random.default_rng(0).standard_normal(shape, np.float32)
    samples *= 10
    return Data(name, samples, rate_hz)


def in_pieces(call, signals):
    """Give a peer some ten million samples at a time: the hour at once would exhaust memory."""
    pieces = np.array_split(signals, min(max(signals.size // 10**7, 1), len(signals)))
    return np.concatenate([call(piece) for piece in pieces])


def absolute(ours, theirs):
    return abs(ours - theirs).max()


def relative(ours, theirs):
    return abs(ours / theirs - 1).max()


def entropy_beside_scipy(data):
    def ours():
        found = band_statistics(data.trials, data.rate_hz, DEFAULT_BANDS, step=data.rate_hz)
        return gaussian_entropy(found.step_power)

    def peer(signals):
        by_band = []
        for band in DEFAULT_BANDS:
            design = signal.butter(4, band[1:], "bandpass", fs=data.rate_hz, output="sos")
            seconds = signal.sosfiltfilt(design, signals).reshape(len(signals), -1, data.rate_hz)
            by_band.append(0.5 * np.log(2 * np.pi * np.e * seconds.var(axis=-1)))
        return np.stack(by_band, axis=-1)

    compare(
        f"DE, {data.name}",
        ours,
        "SciPy",
        lambda: in_pieces(peer, data.trials.reshape(-1, data.trials.shape[-1])),
        lambda ours, theirs: absolute(np.moveaxis(ours, 3, 1).reshape(theirs.shape), theirs),
        repeats=2,
    )


def welch_beside_scipy(data, signals, what):
    length = min(2 * data.rate_hz, signals.shape[-1])

    def peer(piece):
        frequencies_hz, density = signal.welch(piece, data.rate_hz, "hamming", length)
        inside = [
            (frequencies_hz >= low) & (frequencies_hz < high) for _, low, high in DEFAULT_BANDS
        ]
        return np.stack([density[:, bins].sum(axis=1) for bins in inside], 1) * frequencies_hz[1]

    compare(
        f"Welch power of {what}, {data.name}",
        lambda: welch(signals, data.rate_hz, top_hz=45).power(DEFAULT_BANDS),
        "SciPy",
        lambda: in_pieces(peer, signals.reshape(-1, signals.shape[-1])),
        lambda ours, theirs: relative(ours.mT.reshape(theirs.shape), theirs),
    )


def shape_beside_peers(data, windows):
    def moments(piece):
        plain = [measure(piece, axis=-1) for measure in (np.mean, np.std, np.min, np.max)]
        return np.stack([*plain, stats.skew(piece, axis=-1), stats.kurtosis(piece, axis=-1)], 1)

    compare(
        f"Moments, {data.name}",
        lambda: time_domain.moments(windows),
        "SciPy",
        lambda: in_pieces(moments, windows),
        absolute,
    )
    compare(
        f"Hjorth, {data.name}",
        lambda: time_domain.hjorth(windows)[:, 1:],
        "antropy",
        lambda: in_pieces(lambda piece: np.stack(antropy.hjorth_params(piece), 1), windows),
        relative,
    )


def six_beside_mne_features(data, windows):
    """The peer's Hjorth puts a zero before each window, so it differs by about 1/samples."""
    levels = min(int(np.log2(data.rate_hz / 7)), 6)
    settings = {
        # Its bands hold their upper edge, and its segments are 256 samples unless told.
        "pow_freq_bands__freq_bands": np.array(
            [(low, high - 0.5) for _, low, high in DEFAULT_BANDS]
        ),
        "pow_freq_bands__normalize": False,
        "pow_freq_bands__psd_params": {"welch_n_fft": data.rate_hz},
    }

    def energies(signals):
        return np.array([np.vecdot(level, level) for level in wavelet_details(signals, levels)])

    def ours():
        power = welch(windows, data.rate_hz, top_hz=45).power(DEFAULT_BANDS)
        hjorth, moments = time_domain.hjorth(windows), time_domain.moments(windows)
        shape = [hjorth[:, 1], hjorth[:, 2], moments[:, 4], moments[:, 5] + 3]
        return [power.mT, *shape, per_signal(energies, windows).mT]

    def peer(piece):
        return extract_features(piece.astype(float), data.rate_hz, SIX.split(), settings)

    peer(windows[:1])
    ours_s, found = best_time(ours)
    peer_s, expected = best_time(lambda: in_pieces(peer, windows), repeats=1)
    found = [part.reshape(len(windows), -1) for part in found]
    expected = np.split(expected, np.cumsum([part.shape[1] for part in found[:-1]]), axis=1)
    measures = (relative, relative, relative, absolute, absolute, relative)
    remark = ", ".join(
        f"{name} {measure(one, other):.0e}"
        for name, measure, one, other in zip(SIX.split(), measures, found, expected, strict=True)
    )
    show(f"Six features, {data.name}", ours_s, "mne-features", peer_s, remark)


def plv_beside_mne_connectivity(data, windows, count):
    """On the first `count` windows, and without delta, whose wavelets the peer finds too long."""
    bands, windows = DEFAULT_BANDS[1:], windows[:count]
    windows = windows - windows.mean(axis=-1, keepdims=True)
    frequencies_hz = np.concatenate([connectivity.band_frequencies(band) for band in bands])
    first, second = np.tril_indices(windows.shape[1], -1)
    ends = np.cumsum([len(connectivity.band_frequencies(band)) for band in bands[:-1]])

    def peer():
        by_frequency = spectral_connectivity_time(
            windows.astype(float),
            frequencies_hz,
            "plv",
            indices=(first, second),
            sfreq=data.rate_hz,
            n_cycles=connectivity.wavelet_cycles(frequencies_hz),
            verbose="error",
        ).get_data()
        return np.stack([part.mean(axis=-1) for part in np.split(by_frequency, ends, -1)], -1)

    compare(
        f"PLV of {count} windows, {data.name}",
        lambda: connectivity.coherence(windows, data.rate_hz, bands, phase_only=True),
        "mne-connectivity",
        peer,
        lambda ours, theirs: absolute(ours[:, :, first, second].mT, theirs),
        repeats=1,
    )


def extraction(data, sets, window_s):
    """Return a call that cleans and measures every trial, as `affectkit features` does."""
    recordings = [EEG(one, data.rate_hz, tuple(CHANNELS[: len(one)])) for one in data.trials]
    extractor = EEGExtractor(sets=sets, window_s=window_s)
    extractor = extractor.resolved({"": extractor.inspect(recordings[0])})
    length_s = window_s or recordings[0].duration_s
    trial = Trial(0, np.arange(0, recordings[0].duration_s, length_s), length_s)
    return lambda: [extractor.measure(extractor.prepare(one), trial) for one in recordings]


def sets_beside_entropy(data):
    seconds = {name: best_time(extraction(data, (name,), 1), 2)[0] for name in EEGExtractor.SETS}
    for name, ours_s in seconds.items():
        show_cost(f"Cleaning and `{name}` in windows, {data.name}", ours_s, "`de`", seconds["de"])


def memory(data):
    sets = ("de", "covariance", "psd", "hjorth", "moments", "wavelet")
    for window_s, what in ((None, "as one trial"), (1, "in windows")):
        call = extraction(data, sets, window_s)
        ours_s, _ = best_time(call, repeats=1)
        tracemalloc.start()
        call()
        share = 1 + tracemalloc.get_traced_memory()[1] / data.trials.nbytes
        tracemalloc.stop()
        remark = f"peak memory {share:.1f} times the samples, themselves included"
        show(f"Cleaning and {len(sets)} sets, {data.name} {what}", ours_s, remark=remark)


def live_window():
    eeg = EEG(make("", 1, 62, 2, 200).trials[0], 200, tuple(CHANNELS[:62]))
    extractor = EEGExtractor(sets=("de", "covariance"), window_s=1)
    extractor = extractor.resolved({"": extractor.inspect(eeg)})
    trial = Trial(0, np.ones(1), 1)
    ours_s, _ = best_time(lambda: extractor.measure(extractor.prepare(eeg), trial), repeats=50)
    show("Cleaning, DE and covariance of one window, 62 channels at 200 Hz", ours_s)


def main():
    quick = is_quick()
    person = make("a DEAP-sized person", 2 if quick else 40, 32, 60, 128)
    hour = make("an hour at 1,000 Hz", 1, 64, 20 if quick else 3600, 1000)
    with one_core():
        for data, plv_windows in ((person, 60), (hour, 10)):
            windows = data.windows()
            entropy_beside_scipy(data)
            welch_beside_scipy(data, data.trials, "trials")
            welch_beside_scipy(data, windows, "windows")
            shape_beside_peers(data, windows)
            six_beside_mne_features(data, windows)
            plv_beside_mne_connectivity(data, windows, 2 if quick else plv_windows)
        del windows
        sets_beside_entropy(person)
        memory(hour)
        live_window()


if __name__ == "__main__":
    main()
