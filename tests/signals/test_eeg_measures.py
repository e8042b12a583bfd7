import mne
import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import signal, stats

from affectkit.errors import InputError
from affectkit.signals.eeg import connectivity, montage, time_domain
from affectkit.signals.eeg.bands import DEFAULT_BANDS, Band
from affectkit.signals.eeg.smoothers import linear_dynamic_system, moving_average
from affectkit.signals.eeg.spectra import wavelet_bands, wavelet_details, welch
from tests.eeg_signals import noise, power_law, sine

SEED_CAP = tuple(
    """Fp1 Fpz Fp2 AF3 AF4 F7 F5 F3 F1 Fz F2 F4 F6 F8 FT7 FC5 FC3 FC1 FCz FC2 FC4 FC6 FT8 T7 C5 C3
    C1 Cz C2 C4 C6 T8 TP7 CP5 CP3 CP1 CPz CP2 CP4 CP6 TP8 P7 P5 P3 P1 Pz P2 P4 P6 P8 PO7 PO5 PO3
    POz PO4 PO6 PO8 CB1 O1 Oz O2 CB2""".split()  # noqa: SIM905
)


@given(length=st.integers(12, 2000), offset_uv=st.sampled_from([0, 60_000]))
def test_moments_and_hjorth_equal_their_formulas(length, offset_uv):
    samples = noise(2, 3, length) ** 2 / 10 + np.float32(offset_uv)
    x = samples.astype(float)
    moments = [
        x.mean(-1),
        x.std(-1),
        x.min(-1),
        x.max(-1),
        stats.skew(x, -1),
        stats.kurtosis(x, -1),
    ]
    assert_allclose(time_domain.moments(samples), np.stack(moments, 1), rtol=1e-5, atol=1e-6)
    level, slope, bend = (np.diff(x, order).std(-1) for order in range(3))
    hjorth = [level**2, slope / level, bend * level / slope**2]
    assert_allclose(time_domain.hjorth(samples), np.stack(hjorth, 1), rtol=1e-5)


def test_permutation_entropy_equals_a_count_of_sorted_triples():
    samples = noise(1, 500).cumsum(axis=1).round()
    triples = np.lib.stride_tricks.sliding_window_view(samples[0], 3)
    _, counts = np.unique(triples.argsort(kind="stable"), axis=0, return_counts=True)
    assert_allclose(time_domain.permutation_entropy(samples), stats.entropy(counts, base=6), 1e-5)


@pytest.mark.parametrize(
    ("rate_hz", "length", "segment", "padded"),
    [(128, 7680, 256, 256), (125, 125, 125, 125), (200, 50, 50, 200), (1000, 200_000, 2000, 2000)],
)
def test_welch_equals_scipy(rate_hz, length, segment, padded):
    samples = noise(3, length, offset_uv=60_000)
    _, expected = signal.welch(samples.astype(float), rate_hz, "hamming", segment, nfft=padded)
    assert_allclose(welch(samples, rate_hz).density.T, expected, rtol=1e-3, atol=1e-6)


def test_welch_power_of_a_sine_is_half_its_squared_amplitude():
    power = welch(sine(10, 20, 200, 8)[None], 200).power(DEFAULT_BANDS)[:, 0]
    assert_allclose(power, [0, 0, 200, 0, 0], atol=0.01)


def test_spectral_entropy_equals_scipy():
    spectrum = welch(power_law(2, 2560, 128, exponent=1), 128)
    expected = stats.entropy(spectrum.density[2:91], base=89)
    assert_allclose(spectrum.entropy(1, 45), expected, rtol=1e-5)


@pytest.mark.parametrize("exponent", [0, 1, 2])
def test_aperiodic_line_ignores_a_peak_that_periodic_power_shows(exponent):
    background = power_law(4, 120 * 128, 128, exponent)
    alpha_uv2 = 100 * (np.arange(8, 14, 0.5) ** -exponent).sum() / 2
    spectrum = welch(background + sine(10, np.sqrt(2 * 9 * alpha_uv2), 128, 120), 128)
    line = spectrum.aperiodic()
    assert_allclose(line.mean(axis=1), [2, exponent], atol=0.04)
    periodic_db = spectrum.periodic(DEFAULT_BANDS[1:], line).mean(axis=1)
    assert_allclose(periodic_db, [0, 10, 0, 0], atol=0.3)


def test_wavelet_energy_and_entropy_follow_their_formulas():
    samples = noise(1, 1280)
    squares = pywt.wavedec(samples[0].astype(float), "db4", level=3)[1] ** 2
    expected = [squares.mean() / 8, stats.entropy(squares) - np.log(len(squares))]
    assert_allclose(wavelet_bands(samples, 128, DEFAULT_BANDS)[:, 2, 0], expected, 1e-4)


@pytest.mark.parametrize("length", [1, 2, 5, 8, 9, 128, 1001])
def test_wavelet_details_equal_those_of_pywavelets(length):
    samples = noise(3, length).astype(np.float32)
    for found in wavelet_details(samples, 4):
        samples, expected = pywt.dwt(samples, "db4")
        assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("phase_only", [True, False])
@pytest.mark.parametrize("seed", range(6))
def test_coherence_equals_a_plain_convolution_at_any_size(seed, phase_only):
    random = np.random.default_rng(seed)
    rate_hz, hop = [(128, 1), (250, 2), (1000, 8)][seed % 3]
    channels, length = random.integers(2, 20), int(rate_hz * random.uniform(0.3, 3))
    samples = np.float32(100 + random.normal(0, 10, (channels, length)))
    usable = random.random(length) < 0.8
    centred = samples - samples.mean(axis=1, keepdims=True, dtype=float)
    found = connectivity.coherence(
        samples[None], rate_hz, DEFAULT_BANDS, usable, phase_only=phase_only
    )[0]

    def expected_at(frequency_hz):
        width_s = max(frequency_hz / 2, 2.5) / frequency_hz / (2 * np.pi)
        reach = int(4 * width_s * rate_hz)
        times_s = np.arange(-reach, reach + 1) / rate_hz
        morlet = np.exp(2j * np.pi * frequency_hz * times_s - 0.5 * (times_s / width_s) ** 2)
        waves = signal.fftconvolve(centred, morlet[None], "same")[:, ::hop][:, usable[::hop]]
        waves = waves / abs(waves) if phase_only else waves
        waves /= np.linalg.norm(waves, axis=1, keepdims=True)
        return abs(waves @ waves.conj().T)

    for own, band in zip(found, DEFAULT_BANDS, strict=True):
        expected = np.mean([*map(expected_at, connectivity.band_frequencies(band))], axis=0)
        assert_allclose(own, expected, atol=1e-4)


@pytest.mark.parametrize("rate_hz", [128, 200, 1000])
def test_wavelet_energy_of_alpha_lands_in_alpha_at_any_rate(rate_hz):
    energy = wavelet_bands(sine(10, 20, rate_hz, 20)[None], rate_hz, DEFAULT_BANDS)[0, :, 0]
    assert energy.argmax() == 2
    assert energy.sum() == pytest.approx(200, rel=0.1)


@pytest.mark.parametrize("phase_only", [True, False])
@pytest.mark.parametrize(("rate_hz", "tolerance"), [(128, 2e-3), (500, 0.01)])
def test_coherence_and_phase_locking_equal_those_of_mne_wavelets(phase_only, rate_hz, tolerance):
    samples = noise(2, 4, 3 * rate_hz) + noise(2, 1, 3 * rate_hz, seed=1)
    samples -= samples.mean(axis=-1, keepdims=True)
    found = connectivity.coherence(samples, rate_hz, DEFAULT_BANDS, phase_only=phase_only)
    for index, band in enumerate(DEFAULT_BANDS):
        frequencies = connectivity.band_frequencies(band)
        cycles = np.maximum(frequencies / 2, 2.5)
        waves = mne.time_frequency.tfr_array_morlet(
            samples.astype(float), rate_hz, frequencies, cycles, zero_mean=False
        ).swapaxes(1, 2)
        waves = waves / abs(waves) if phase_only else waves
        waves /= np.linalg.norm(waves, axis=-1, keepdims=True)
        assert_allclose(found[:, index], abs(waves @ waves.conj().mT).mean(axis=1), atol=tolerance)


def test_a_lagged_copy_is_locked_and_another_frequency_is_not():
    tones = np.array([[sine(10, 5, 128, 20), sine(10, 9, 128, 20, 1.0), sine(11, 5, 128, 20)]])
    locking = connectivity.coherence(tones, 128, [Band("alpha", 8, 14)], phase_only=True)
    assert_allclose(locking[0, 0, 0], [1, 1, 0], atol=0.02)


def test_the_seed_cap_has_its_27_and_23_pairs():
    def named(pairs):
        return {f"{SEED_CAP[one]}-{SEED_CAP[other]}" for one, other in pairs}

    sideways = named(montage.left_right_pairs(SEED_CAP))
    lengthways = named(montage.front_back_pairs(SEED_CAP))
    assert (len(sideways), len(lengthways)) == (27, 23)
    assert {"Fp1-Fp2", "T7-T8", "CB1-CB2"} <= sideways
    assert {"Fpz-Oz", "FT7-TP7", "F4-P4", "AF3-PO3"} <= lengthways


def test_pairs_and_grid_need_standard_names():
    with pytest.raises(InputError, match="no pair of left and right"):
        montage.left_right_pairs(("ch1", "ch2"))
    with pytest.raises(InputError, match="ch2 is no standard name"):
        montage.on_grid(np.ones(2), ("Cz", "ch2"))


def test_each_electrode_has_its_own_cell_in_its_own_quarter():
    grid = montage.on_grid(np.arange(1.0, 63), SEED_CAP)
    cells = {name: tuple(np.argwhere(grid == n + 1)[0]) for n, name in enumerate(SEED_CAP)}
    assert np.count_nonzero(grid) == 62
    assert [cells[name] for name in ("Cz", "Fpz", "T7", "Pz")] == [(5, 5), (1, 5), (5, 1), (7, 5)]


def test_lds_equals_a_kalman_smoother():
    series = noise(30, 1).astype(float)
    series[7] = np.nan
    mean, variance, forward = np.nanmean(series), 0.1, []
    for value in series[:, 0]:
        if not np.isnan(value):
            gain = variance / (variance + 1)
            mean, variance = mean + gain * (value - mean), variance * (1 - gain)
        forward.append((mean, variance))
        variance += 1e-3
    expected = [mean]
    for mean, variance in forward[-2::-1]:
        expected.insert(0, mean + variance / (variance + 1e-3) * (expected[0] - mean))
    expected[7] = np.nan
    assert_allclose(linear_dynamic_system(series)[:, 0], expected, rtol=1e-8)


def test_moving_average_passes_over_lost_windows():
    series = np.array([[1.0], [3], [np.nan], [5], [9]])
    assert_allclose(moving_average(series, 3)[:, 0], [2, 2, np.nan, 7, 7])


@pytest.mark.parametrize("smooth", [linear_dynamic_system, lambda one: moving_average(one, 3)])
def test_a_channel_lost_in_some_windows_is_not_smoothed_towards_zero(smooth):
    series = np.full((8, 3), 5.0)
    series[2:4, 1] = series[1:, 2] = np.nan
    assert_allclose(smooth(series), series)


def test_sliding_moments_take_100_samples_at_every_30th():
    samples = np.random.default_rng(0).normal(size=(2, 3, 200))
    expected = [time_domain.moments(samples[..., at : at + 100]) for at in (0, 30, 60, 90)]
    assert_allclose(time_domain.sliding_moments(samples), np.stack(expected, axis=1), rtol=1e-5)
