import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

from affectkit.errors import InputError
from affectkit.features.eeg.extractor import EEGExtractor
from affectkit.features.extractor import Trial
from tests.eeg_signals import (
    CAP,
    apply,
    blinks,
    brain,
    extractor_for,
    measure,
    noise,
    recording,
    sine,
    whole,
)

SETS = EEGExtractor.SETS
FEW = ("F3", "F4", "P3", "P4")


@pytest.mark.parametrize(
    ("rate_hz", "window_s"), [(128, None), (64, 1), (250.05, 0.25), (125, 1.5), (2048, 1)]
)
def test_every_set_is_labelled_and_lacks_only_what_rests_on_a_flat_channel(rate_hz, window_s):
    samples = noise(4, round(3.1 * rate_hz))
    samples[1] = 0
    eeg = recording(samples, rate_hz, FEW)
    blocks, notes = apply(extractor_for(eeg, SETS, window_s), eeg)
    for name, block in blocks.items():
        assert block.values.shape == (int(3.1 / (window_s or 3)), *map(len, block.axes.values()))
        lacking = np.isnan(block.flat)
        if "row" in block.axes:
            assert lacking.mean() == pytest.approx(1 / 121), name
        elif {"channel", "pair"} & set(block.axes):
            assert (lacking == ["F4" in " ".join(label) for label in block.labels]).all(), name
    assert "a third bad. (F4" in notes
    assert ("gamma reaches 45 Hz" in notes) == (rate_hz == 64)


def test_derived_sets_follow_their_formulas():
    tones = np.outer([20, 10, 5, 5], sine(10, 1, 128, 24)) + noise(4, 3072) / 100
    eeg = recording(tones, 128, FEW)
    blocks, _ = apply(extractor_for(eeg, SETS, bands=("alpha",)), eeg)
    de = 0.5 * np.log(2 * np.pi * np.e * np.array([200, 50, 12.5, 12.5]))
    expected = {
        "de": de,
        "dasm": [np.log(2), 0],
        "rasm": [de[0] / de[1], 1],
        "dcau": [np.log(4), np.log(2)],
        "dasm_power": [150, 0],
        "rasm_power": [4, 1],
        "psd_relative": 1,
        "correlation": 1,
        "covariance": np.outer([20, 10, 5, 5], [20, 10, 5, 5]).ravel() / 2,
        "de_steps": np.tile(de, 12),
        "raw": tones.ravel(),
    }
    for name, values in expected.items():
        assert_allclose(blocks[name].flat[0], values, rtol=0.01, atol=0.02, err_msg=name)
    assert blocks["dcau"].axes["pair"] == ("F3-P3", "F4-P4")
    assert blocks["spectrum"].values[0, :, 0].sum() == pytest.approx(200, rel=0.01)
    assert blocks["grid"].values[0, 0, :5, :5].sum() == pytest.approx(de[0], rel=0.01)


@pytest.mark.parametrize("rate_hz", [128, 1000])
def test_a_window_keeps_its_power_without_its_future(rate_hz):
    eeg = recording([sine(10, 20, rate_hz, 5)], rate_hz, ["Oz"])
    first, *later = measure(eeg, "power", 1, bands=("alpha",))[0].ravel()
    assert_allclose(later, 200, rtol=0.05)
    assert_allclose(first, 200, rtol=0.1)


def test_steps_follow_a_change_within_the_window():
    louder = sine(20, 10, 128, 4) * np.tile(np.repeat([1, 3], 128), 2)
    values, _ = measure(recording([louder], 128, ["Cz"]), "de_steps", 2, bands=("beta",))
    assert_allclose(values[:, 3] - values[:, 0], np.log(3), atol=0.05)


def test_channels_are_matched_by_name():
    first = recording([sine(10, 20, 250, 4), np.zeros(1000)], channels=("F3", "F4"))
    swapped, lacking = first.pick(["F4", "F3"]), first.pick(["F3"])
    assert_array_equal(measure(first, "power")[0], measure(swapped, "power")[0])
    assert_allclose(measure(swapped, "power")[0][0, 2], [200, np.nan], atol=5)
    with pytest.raises(InputError, match="lacks channel F4"):
        apply(extractor_for(first, ["de"]), lacking)
    open_ended = EEGExtractor(sets=("de",))
    facts = {"c.edf": open_ended.inspect(lacking), "a.edf": open_ended.inspect(first)}
    with pytest.raises(InputError, match=r"c\.edf lacks channel F4"):
        open_ended.resolved(facts)


def test_chosen_channels_may_be_spelt_freely_and_are_mended_from_the_others():
    samples = brain(5)
    samples[CAP.index("T7")] = 0
    extractor = extractor_for(recording(samples), ["power"], channels=("t3", "FP1"))
    blocks, _ = apply(extractor, recording(samples))
    assert blocks["power"].axes["channel"] == ("T7", "Fp1")
    assert blocks["power"].values.min() > 0.1
    with pytest.raises(InputError, match="Did you mean 'Fp1'"):
        extractor_for(recording(samples), ["de"], channels=("Fp11",))


@pytest.mark.parametrize("window_s", [None, 1])
def test_mixed_rates_meet_at_the_lowest(window_s):
    slow, fast = (
        recording([sine(10, 20, hz, 6) + sine(35, 9, hz, 6)], hz, ["Cz"]) for hz in (128, 500)
    )
    extractor = EEGExtractor(sets=("power", "raw"), window_s=window_s)
    extractor = extractor.resolved({"a": extractor.inspect(fast), "b": extractor.inspect(slow)})
    (expected, _), (found, notes) = apply(extractor, slow), apply(extractor, fast)
    assert_allclose(found["power"].values, expected["power"].values, rtol=0.02, atol=0.2)
    assert found["raw"].axes == expected["raw"].axes
    assert "resampled to 128 Hz. (from 500 Hz)" in notes


def test_a_filter_does_not_spread_a_gap():
    intact = recording(noise(3, 6250), channels=FEW[:3])
    broken = recording(intact.samples_uv, channels=FEW[:3])
    broken.samples_uv[1, :250] = np.nan
    expected, _ = measure(intact, "power", 1, high_pass_hz=5)
    found, notes = measure(broken, "power", 1, high_pass_hz=5)
    assert (np.isnan(found[0]) == [False, True, False]).all()
    assert np.isfinite(found[1:]).all()
    assert_allclose(found[2:], expected[2:], rtol=1e-4)
    assert "(F4 in 1 of 25 windows)" in notes


def test_a_whole_trial_is_measured_on_its_usable_part():
    samples = np.outer([20, 10, 20, 10], sine(10, 1, 250, 24)) + noise(4, 6000) / 10
    intact = recording(samples, channels=FEW)
    samples[:2, 1000:3000], samples[:, 4600] = np.nan, 5000
    extractor = extractor_for(
        intact, ["power", "psd", "moments", "plv", "de_steps"], bands=["8-12"]
    )
    expected, (found, _) = (
        apply(extractor, intact)[0],
        apply(extractor, recording(samples, 250, FEW)),
    )
    for name in ("power", "psd", "moments", "plv"):
        assert_allclose(found[name].values, expected[name].values, rtol=0.05, atol=1, err_msg=name)
    assert np.flatnonzero(np.isnan(found["de_steps"].values[0, :, 0, 0])).tolist() == [
        2,
        3,
        4,
        5,
        8,
        9,
    ]


@pytest.mark.parametrize("window_s", [None, 1])
def test_a_recording_without_signal_gives_no_numbers(window_s):
    values, notes = measure(recording(np.zeros((19, 1000))), "de", window_s)
    assert np.isnan(values).all()
    assert "flat or clipped samples" in notes


@pytest.mark.parametrize("window_s", [None, 1])
def test_the_average_reference_spans_the_cap_whatever_is_chosen(window_s):
    eeg = recording(brain(4))
    values, _ = measure(eeg, "raw", window_s, channels=("Cz",), reference="average")
    expected = eeg.samples_uv[CAP.index("Cz")] - eeg.samples_uv.mean(axis=0)
    assert_allclose(values.ravel(), expected, atol=1e-3)


@pytest.fixture(scope="module")
def raw_session():
    samples = brain(40) / 2 + blinks(40) + 500 * noise(19, 1) + sine(50, 30, 250, 40)
    samples[CAP.index("C3")] = 0
    return recording(samples)


@pytest.mark.parametrize("resample_hz", [None, 128])
def test_a_live_window_equals_the_same_window_of_a_file(raw_session, resample_hz):
    extractor = extractor_for(raw_session, SETS, 1, resample_hz=resample_hz)
    extractor = extractor.calibrated(raw_session, whole(raw_session, 1))
    saved = EEGExtractor.model_validate_json(extractor.model_dump_json())
    offline = extractor.measure(extractor.prepare(raw_session), Trial(3, np.arange(3.0, 12), 1))
    for row, (begin_s, start_s) in {0: (3, 0), 7: (9, 1)}.items():
        arrived = raw_session.samples_uv[:, 250 * begin_s : 250 * (begin_s + start_s + 1)]
        buffer = saved.prepare(replace(raw_session, samples_uv=arrived))
        for name, block in saved.measure(buffer, Trial(0, np.array([start_s]), 1)).blocks.items():
            expected = offline.blocks[name].values[row]
            assert_allclose(block.values[0], expected, rtol=1e-3, atol=1e-3, err_msg=name)


def test_windows_lose_their_blinks_once_something_was_learnt(raw_session):
    plain = extractor_for(raw_session, ["power"], 1)
    calibrated = plain.calibrated(raw_session, whole(raw_session, 1))
    from_file = extractor_for(raw_session, ["power"], 1, learn_from_file=True)
    before, *after = (
        apply(one, raw_session)[0]["power"].values for one in (plain, calibrated, from_file)
    )
    assert after[0][:, 0, 0].mean() < 0.1 * before[:, 0, 0].mean()
    assert_array_equal(*after)
    assert before[:, :, plain.channels.index("C3")].min() > 0.01
    assert (calibrated.runs_live, from_file.runs_live) == (True, False)


@pytest.mark.parametrize("smoothing", ["lds", "moving_average"])
def test_smoothing_stays_within_its_trial(smoothing):
    eeg = recording(noise(2, 10_000) * np.repeat([1, 3], 5000), channels=FEW[:2])
    trial = Trial(0, np.arange(20.0), 1)
    rough = extractor_for(eeg, ["de"], 1).measure(eeg, trial).blocks["de"].values
    smooth = (
        extractor_for(eeg, ["de"], 1, smoothing=smoothing).measure(eeg, trial).blocks["de"].values
    )
    assert (smooth.std(axis=0) < 0.8 * rough.std(axis=0)).all()
    assert_allclose(smooth.mean(), rough.mean(), atol=0.02)
    with pytest.raises(InputError, match="Give --window"):
        extractor_for(eeg, ["de"], smoothing=smoothing)


def test_a_long_trial_equals_scipy_and_fits_in_three_times_its_size():
    eeg = recording(noise(19, 600_000, offset_uv=5000), 128)
    extractor = extractor_for(eeg, ["power", "covariance", "psd", "hjorth"], high_pass_hz=False)
    apply(extractor, replace(eeg, samples_uv=eeg.samples_uv[:, :500]))
    tracemalloc.start()
    blocks, _ = apply(extractor, eeg)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert eeg.samples_uv.nbytes + peak_bytes < 3 * eeg.samples_uv.nbytes
    delta = signal.butter(4, (1, 4), "bandpass", fs=128, output="sos")
    expected = np.cov(signal.sosfiltfilt(delta, eeg.samples_uv[:2].astype(float)), bias=True)
    assert_allclose(blocks["covariance"].values[0, 0, :2, :2], expected, atol=1e-4)


def test_a_window_too_short_to_measure_is_refused():
    with pytest.raises(InputError, match="holds 5 samples"):
        measure(recording(brain(1)), "de", 0.02)


@pytest.mark.parametrize("window_s", [None, 2])
def test_a_baseline_cancels_each_channels_gain(window_s):
    doubled = sine(20, 10, 128, 16) * np.repeat([1, 2], 1024)
    eeg = recording(np.outer([1, 3], doubled), 128, FEW[:2])
    extractor = extractor_for(eeg, ["de", "power", "moments"], window_s, bands=("beta",))
    extractor = extractor.model_copy(update={"baseline_s": 4})
    prepared, starts_s = extractor.prepare(eeg), np.arange(0, 8, window_s or 8)
    blocks, _ = extractor.measure(prepared, Trial(8, 8 + starts_s, window_s or 8))
    assert_allclose(blocks["de"].values, np.log(2), atol=0.03)
    assert_allclose(blocks["power"].values, 4, rtol=0.05)
    blocks, notes = extractor.measure(prepared, Trial(0, starts_s, window_s or 8))
    assert np.isnan(blocks["de"].values).all()
    assert "lacks de, power" in notes[-1]
