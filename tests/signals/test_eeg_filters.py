import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import signal

from affectkit.errors import InputError
from affectkit.signals.eeg.bands import DEFAULT_BANDS, Band, bands_at_rate, parse_bands
from affectkit.signals.eeg.filter_bank import band_statistics, gaussian_entropy
from affectkit.signals.eeg.filters import butterworth, zero_phase
from affectkit.signals.eeg.windows import window_statistics
from tests.eeg_signals import noise


def scipy_bands(samples, rate_hz):
    """Shape (..., bands, channels, samples)."""
    designs = [signal.butter(4, b[1:], "bandpass", fs=rate_hz, output="sos") for b in DEFAULT_BANDS]
    return np.stack([signal.sosfiltfilt(sos, samples.astype(float)) for sos in designs], axis=-3)


@pytest.mark.parametrize(("rate_hz", "offset_uv"), [(128, 0), (250, -4000), (2048, 60_000)])
def test_differential_entropy_equals_scipy(rate_hz, offset_uv):
    samples = noise(3, 14, 6 * rate_hz, offset_uv=offset_uv)
    variance = scipy_bands(samples, rate_hz).reshape(3, 5, 14, 6, rate_hz).var(axis=-1)
    expected = 0.5 * np.log(2 * np.pi * np.e * np.moveaxis(variance, -1, 1))
    found = band_statistics(samples, rate_hz, DEFAULT_BANDS, step=rate_hz).step_power
    assert_allclose(gaussian_entropy(found), expected, atol=1e-4)


@given(rows=st.integers(1, 4), channels=st.integers(1, 70), length=st.integers(30, 900))
def test_covariance_equals_scipy_at_any_shape(rows, channels, length):
    samples = noise(rows, channels, length)
    filtered = scipy_bands(samples, 128)
    centred = filtered - filtered.mean(axis=-1, keepdims=True)
    found = band_statistics(samples, 128, DEFAULT_BANDS, covariance=True).covariance
    assert_allclose(found, centred @ centred.mT / length, atol=1e-3)


@pytest.mark.parametrize(
    ("rate_hz", "past", "length"),
    [
        (128, 128, 128),
        (128, 0, 128),
        (128, 40, 128),
        (250, 250, 16),
        (256, 256, 256),
        (128, 128, 640),
    ],
)
def test_a_window_is_filtered_with_its_past_and_its_mirror_image(rate_hz, past, length):
    time_s = np.arange(past + length) / rate_hz
    drift_and_hum = 4000 + 300 * time_s + 100 * np.sin(2 * np.pi * 50 * time_s)
    samples = (noise(3, 5, past + length) + drift_and_hum).astype(np.float32)
    half = rate_hz // 2
    padded = np.pad(samples, ((0, 0), (0, 0), (max(half - past, 0), half)), "reflect")
    own = scipy_bands(padded, rate_hz)[..., -half - length : -half]
    own -= own.mean(axis=-1, keepdims=True)
    sizes = own.std(axis=-1)
    scale = sizes[..., None] * sizes[..., None, :]
    found = window_statistics(samples, rate_hz, DEFAULT_BANDS, past, covariance=True)
    assert_allclose(found.power, sizes**2, rtol=1e-3)
    assert_allclose(found.covariance / scale, own @ own.mT / length / scale, atol=1e-3)


@pytest.mark.parametrize("rate_hz", [128, 250, 2048])
@pytest.mark.parametrize("band", DEFAULT_BANDS)
def test_the_design_has_the_response_of_scipys_butterworth(band, rate_hz):
    design = butterworth(band.low_hz, band.high_hz, rate_hz)
    ours = [(1, b1, b2, 1, a1, a2) for b1, b2, a1, a2 in design.sections]
    theirs = signal.butter(4, band[1:], "bandpass", fs=rate_hz, output="sos")
    assert_allclose(design.gain * signal.sosfreqz(ours)[1], signal.sosfreqz(theirs)[1], atol=1e-8)


@pytest.mark.parametrize(("edges", "kind", "cutoff"), [((0, 30), "low", 30), ((5, 125), "high", 5)])
def test_an_open_edge_makes_a_low_or_high_pass(edges, kind, cutoff):
    samples = noise(3, 1000, offset_uv=100)
    expected = signal.sosfiltfilt(signal.butter(4, cutoff, kind, fs=250, output="sos"), samples)
    assert_allclose(zero_phase(samples, butterworth(*edges, 250)), expected, atol=1e-3)


def test_entropy_of_a_sine_rests_on_its_variance():
    sine = 10 * np.sin(2 * np.pi * 10 * np.arange(2000) / 200)
    power = band_statistics(np.array([[sine, 2 * sine]]), 200, parse_bands("alpha")).power
    single, double = gaussian_entropy(power)[0, 0]
    assert single == pytest.approx(3.375, abs=0.02)
    assert double - single == pytest.approx(np.log(2), abs=1e-5)


def test_a_flat_channel_has_no_power_and_finite_entropy():
    power = band_statistics(np.full((1, 1, 500), 4000.0), 128, DEFAULT_BANDS).power
    assert not power.any()
    assert np.isfinite(gaussian_entropy(power)).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [("alfa", "Did you mean 'alpha'"), ("13-8", "lower edge first"), ("a=1-2,a=3-4", "twice")],
)
def test_bad_bands_are_explained(text, message):
    with pytest.raises(InputError, match=message):
        parse_bands(text)


def test_only_a_default_band_may_be_left_out_for_the_rate():
    bands, notes = bands_at_rate(None, 64)
    assert bands == DEFAULT_BANDS[:4]
    assert "gamma reaches 45 Hz" in notes[0]
    with pytest.raises(InputError, match="stops at 32 Hz"):
        bands_at_rate([Band("gamma", 31, 45)], 64)
