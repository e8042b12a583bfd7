"""Each measure against planted values or NeuroKit2, and what bad signals must not give."""

import neurokit2 as nk
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from affectkit.features.body import BodyExtractor
from affectkit.signals.body.measures import process
from affectkit.signals.body.recording import BeatList, Body, Trace
from affectkit.simulate.body import body_signals
from tests.body.exports import beating, measured, measures_of, rmssd_ms, sweating

RANDOM_BEATS_S = np.cumsum(np.random.default_rng(0).normal(0.85, 0.0215, 70))


@pytest.mark.parametrize(("kind", "rate_hz"), [("ecg", 130), ("ecg", 1000), ("pulse", 64)])
@pytest.mark.parametrize("sign", [1, -1])
def test_rate_and_variability_of_planted_beats_either_way_up(kind, rate_hz, sign):
    found = measures_of(kind, sign * beating(kind, np.cumsum([0.8, 0.9] * 20), rate_hz), rate_hz)
    assert found[:4].tolist() == approx([60 / 0.85, 50, 100, 100], rel=0.04)


@given(
    per_min=st.integers(40, 180), rate_hz=st.sampled_from([64, 130, 256]), seed=st.integers(0, 9)
)
def test_any_heart_is_timed_between_samples(per_min, rate_hz, seed):
    beats_s = np.cumsum(60 / per_min * np.random.default_rng(seed).normal(1, 0.02, 30))
    found = measures_of("ecg", beating("ecg", beats_s, rate_hz), rate_hz)
    assert found["rate_per_min"] == approx(60 / np.diff(beats_s).mean(), rel=0.005)
    assert found["rmssd_ms"] == approx(rmssd_ms(beats_s), abs=3)


def test_variability_agrees_with_neurokit():
    ecg = nk.ecg_simulate(130, sampling_rate=250, heart_rate_std=4, noise=0.03, random_state=0)
    peaks = nk.ecg_peaks(nk.ecg_clean(ecg, 250), 250)[1]
    theirs = nk.hrv_time(peaks, 250).iloc[0][["HRV_MeanNN", "HRV_SDNN", "HRV_RMSSD", "HRV_pNN50"]]
    ours = measures_of("ecg", ecg, 250)
    assert [60_000 / ours.iloc[0], *ours[1:3]] == approx(theirs[:3].tolist(), rel=0.04)
    assert ours["pnn50_percent"] == approx(theirs["HRV_pNN50"], abs=3)


def test_pulse_breath_and_skin_of_an_independent_simulator():
    pulse = nk.ppg_simulate(40, 64, heart_rate=75, random_state=0)
    breath = nk.rsp_simulate(60, sampling_rate=25, respiratory_rate=12, random_state=0)
    skin = 5 + nk.eda_simulate(60, sampling_rate=32, scr_number=5, noise=0.001, random_state=0)
    assert measures_of("pulse", pulse, 64)["rate_per_min"] == approx(75, abs=2)
    assert measures_of("breath", breath, 25)["rate_per_min"] == approx(12, abs=0.5)
    found = measures_of("skin", skin[::8], 4)
    assert found[["level_us", "responses_per_min"]].tolist() == approx([skin.mean(), 5], abs=0.05)


def test_band_power_is_half_the_squared_swing_where_the_stretch_is_long_enough():
    beats_s = [1.0]
    while (now_s := beats_s[-1]) < 200:
        swings_s = 0.04 * np.sin(2 * np.pi * 0.1 * now_s) + 0.02 * np.sin(2 * np.pi * 0.25 * now_s)
        beats_s.append(now_s + 0.8 + swings_s)
    ecg = beating("ecg", np.array(beats_s), 130)
    powers = [measures_of("ecg", ecg, 130, length_s=one)[-2:].tolist() for one in (200, 90, 50)]
    expected = [[800, 200], [np.nan, 200], [np.nan, np.nan]]
    np.testing.assert_allclose(powers, expected, rtol=0.08)


def test_missed_beats_do_not_pass_for_variability():
    heights = np.where(np.isin(np.arange(70), [20, 45]), 0.1, 1)
    found = measures_of("pulse", beating("pulse", RANDOM_BEATS_S, 64, heights), 64)
    assert rmssd_ms(RANDOM_BEATS_S) == approx(26, abs=3)
    assert found["rmssd_ms"] == approx(rmssd_ms(RANDOM_BEATS_S), abs=3)


def test_a_premature_beat_is_marked_and_left_out():
    beats_s = RANDOM_BEATS_S - 0.3 * (np.arange(70) == 30)
    body = Body({"ecg": Trace(beating("ecg", beats_s, 250), 250)})
    beats = process(body)["ecg"]
    assert beats.times_s == approx(beats_s, abs=0.002)
    assert np.flatnonzero(~beats.is_good).tolist() == [30]
    assert measured(body)["ecg_rmssd_ms"][0] == approx(rmssd_ms(RANDOM_BEATS_S), abs=2)


def test_a_swinging_arm_gives_no_pulse_however_regular():
    pulse = Trace(beating("pulse", RANDOM_BEATS_S, 64), 64)
    times_s = np.arange(60 * 32) / 32
    swing_g = 0.5 * np.sin(2 * np.pi * 2 * times_s) * (times_s >= 30)
    body = Body({"pulse": pulse, "motion": Trace(np.c_[swing_g, 0 * swing_g, 1 + 0 * swing_g], 32)})
    still, moving = (measured(body, onset_s, 25).iloc[0] for onset_s in (2, 32))
    assert still["pulse_rate_per_min"] == approx(60 / 0.85, abs=1)
    assert moving.filter(like="pulse").isna().all()
    assert [still["motion_mean_g"], moving["motion_mean_g"]] == approx([0, 0.5 / 2**0.5], abs=0.02)
    assert [still["motion_moving_percent"], moving["motion_moving_percent"]] == [0, 100]


@pytest.mark.parametrize(
    ("kind", "rate_hz"), [("ecg", 130), ("ecg", 1000), ("pulse", 64), ("breath", 25), ("skin", 4)]
)
def test_noise_and_flat_or_lost_signals_give_nothing(kind, rate_hz):
    count = 120 * rate_hz
    noise = np.random.default_rng(0).normal(1, 0.5, count)
    hum = noise / 50 + np.sin(2 * np.pi * 50 * np.arange(count) / rate_hz)
    for samples in (noise, hum, np.full(count, 3.3), np.zeros(count), np.full(count, np.nan)):
        body = Body({kind: Trace(samples, rate_hz)})
        for window_s in (None, 20):
            assert measured(body, window_s=window_s).isna().all(axis=None)
        assert BodyExtractor(sets=()).quality(body)[f"{kind}_usable_percent"] < 5


def test_clipping_keeps_the_rate_and_gives_no_false_variability():
    heights = np.random.default_rng(1).uniform(0.8, 1.2, 70)
    ecg, pulse = (
        measures_of(kind, beating(kind, RANDOM_BEATS_S, 128, heights).clip(max=0.4), 128)
        for kind in ("ecg", "pulse")
    )
    assert [ecg["rate_per_min"], pulse["rate_per_min"]] == approx([60 / 0.85] * 2, abs=0.5)
    assert ecg["rmssd_ms"] == approx(rmssd_ms(RANDOM_BEATS_S), abs=3)
    assert np.isnan(pulse["rmssd_ms"])
    saturated = sweating([(10, 1)], 60, 4, level_us=24.9) + np.arange(240) / 50
    assert np.isnan(measures_of("skin", saturated.clip(max=25), 4)["level_us"])


def test_no_interval_spans_a_gap():
    ecg = beating("ecg", RANDOM_BEATS_S, 250)
    ecg[5000:5500] = ecg[9001] = np.nan
    found = measures_of("ecg", ecg, 250)
    assert found["rmssd_ms"] == approx(rmssd_ms(RANDOM_BEATS_S), abs=2)


@pytest.mark.parametrize("rate_hz", [4, 32, 500])
def test_one_large_response_does_not_hide_the_small_ones(rate_hz):
    planted = [(5 + 14 * at, 2 if at == 3 else 0.1) for at in range(8)]
    skin = sweating(planted, 120, rate_hz)
    skin += np.random.default_rng(0).normal(0, 0.001, len(skin))
    responses = process(Body({"skin": Trace(skin, rate_hz)}))["skin"].responses
    assert responses.onsets_s == approx([onset_s for onset_s, _ in planted], abs=0.3)
    assert responses.amplitudes_us == approx([size for _, size in planted], rel=0.05, abs=0.03)
    assert measures_of("skin", skin, rate_hz)["responses_per_min"] == approx(4, abs=0.05)


@pytest.mark.parametrize(("rate_hz", "noise_us"), [(4, 0.002), (4, 0.03), (100, 0.002), (100, 0.1)])
def test_noise_and_drift_are_no_responses(rate_hz, noise_us):
    skin = np.random.default_rng(0).normal(np.linspace(5, 5.4, 120 * rate_hz), noise_us)
    found = measures_of("skin", skin, rate_hz)
    assert found[["level_us", "slope_us_min"]].tolist() == approx([5.2, 0.2], abs=0.01)
    assert found[["responses_per_min", "response_us"]].tolist() == [0, 0]


@pytest.mark.parametrize("level_us", [0.3, 12])
def test_the_share_of_time_rising_is_the_same_at_any_level(level_us):
    skin = level_us * np.interp(np.arange(1600), [0, 400, 1600], [1, 1.2, 1])
    assert measures_of("skin", skin, 4)["rising_percent"] == approx(25, abs=1)


def test_skin_that_loses_contact_keeps_its_level_and_gains_no_response():
    skin = np.random.default_rng(0).normal(3, 0.001, 480)
    skin[100:140], skin[300:304] = 0.002, 1.5
    body = Body({"skin": Trace(skin, 4)})
    found = measured(body).iloc[0]
    assert found[["skin_level_us", "skin_responses_per_min"]].tolist() == approx([3, 0], abs=0.001)
    assert np.isnan(measured(body, 22, 16)["skin_level_us"][0])
    assert 75 < BodyExtractor(sets=()).quality(body)["skin_usable_percent"] < 100 - 44 / 4.8


def test_the_event_related_response_starts_one_to_four_seconds_after_the_onset():
    skin = sweating([(12.2, 0.3), (30.3, 0.3), (55.5, 0.3)], 70, 32) + np.arange(70 * 32) / 1e5
    found = [
        measures_of("skin", skin, 32, onset_s=onset_s, length_s=length_s)[-2:].tolist()
        for onset_s, length_s in ((10, 6), (30, 6), (50, 8), (10, 3))
    ]
    expected = [[0.3, 2.2], [0, np.nan], [0, np.nan], [np.nan, np.nan]]
    np.testing.assert_allclose(found, expected, rtol=0.06)


@pytest.mark.parametrize("per_min", [6, 15, 40])
def test_breathing(per_min):
    belt = np.sin(2 * np.pi * per_min / 60 * np.arange(90 * 50) / 50) + np.arange(90 * 50) / 5000
    found = measures_of("breath", belt, 50)
    assert found["rate_per_min"] == approx(per_min, rel=0.01)
    assert found["depth"] == approx(2, rel=0.25)


def test_temperature_and_its_slope_on_the_skin_only():
    celsius = np.linspace(33, 32, 480)
    celsius[200:280] = 382.18  # What an E4 writes when its sensor fails.
    assert measures_of("temperature", celsius, 4).tolist() == approx([32.5, -0.5], abs=0.01)
    assert measures_of("temperature", celsius - 15, 4).isna().all()


def all_signals(duration_s, seed):
    table = body_signals(duration_s, [1, -1, 2], seed=seed, rate_hz=64)
    random = np.random.default_rng(seed)
    lost = random.integers(len(table))
    table.iloc[lost : lost + 40] = np.nan
    bursts = np.repeat(random.random(duration_s) < 0.1, 32)[:, None]
    names = {"ecg": "ECG", "pulse": "PPG", "breath": "Resp"}
    traces = {kind: Trace(table[name].to_numpy(), 64) for kind, name in names.items()}
    return Body(
        {
            **traces,
            "skin": Trace(table["EDA (uS)"].to_numpy()[::16], 4, 0.1),
            "temperature": Trace(random.normal(33, 0.1, 4 * duration_s), 4),
            "motion": Trace(random.normal(0.58, 0.005 + 0.2 * bursts, (32 * duration_s, 3)), 32),
        }
    )


@given(seed=st.integers(0, 99), window_s=st.sampled_from([2, 5, 30]), row=st.integers(0, 11))
def test_a_window_needs_only_its_own_samples_and_a_fixed_past(seed, window_s, row):
    body = all_signals(140, seed)
    whole = measured(body, 3, window_s=window_s, step_s=9.25)
    start_s = 3 + 9.25 * row
    first_s = max(start_s - BodyExtractor.PAST_S, 3)
    heard = body.cut(first_s, start_s + window_s)
    alone = measured(heard, first_s, start_s + window_s - first_s, window_s, start_s - first_s)
    pd.testing.assert_series_equal(
        alone.iloc[-1], whole.iloc[row], check_names=False, rtol=1e-6, atol=1e-6
    )


def test_features_do_not_grow_with_a_trials_length():
    beats_s = np.cumsum([0.8, 0.85, 0.9, 0.85] * 75)
    skin = sweating([(at, 0.2) for at in range(3, 250, 10)], 250, 4)
    traces = {"ecg": Trace(beating("ecg", beats_s, 100), 100), "skin": Trace(skin, 4)}
    short, long = (measured(Body(traces), 20, length_s).iloc[0] for length_s in (40, 200))
    kept = short.dropna().index.drop(["skin_slope_us_min", "ecg_pnn50_percent"])
    assert short[kept].tolist() == approx(long[kept].tolist(), rel=0.03)


@pytest.mark.filterwarnings("error")
@given(
    seed=st.integers(0, 999),
    rate_hz=st.sampled_from([0.5, 1, 2, 4, 20, 64, 300]),
    seconds=st.sampled_from([0.01, 1, 1.3, 3, 40]),
    window_s=st.sampled_from([None, 0.5, 5]),
)
def test_scraps_of_signal_measure_nothing_outside_themselves(seed, rate_hz, seconds, window_s):
    random = np.random.default_rng(seed)
    samples = 30 + random.normal(0, 0.1, int(seconds * rate_hz) + 2).cumsum().round(seed % 3)
    samples[random.random(len(samples)) < random.choice([0, 0.01, 0.3])] = np.nan
    traces = {
        kind: Trace(samples, rate_hz, start_s=10)
        for kind in ("skin", "ecg", "breath", "temperature")
    }
    motion = Trace(np.c_[samples, samples, samples], rate_hz, start_s=10)
    beats = BeatList(np.array([10, 10.8, 11.6]), np.array([np.nan, 0.8, 0.8]))
    pulse = ({"pulse": traces["ecg"]}, {}) if seed % 2 else ({}, {"pulse": beats})
    body = Body(traces | {"motion": motion} | pulse[0], pulse[1])
    assert not np.isinf(measured(body, 0, 60, window_s)).any(axis=None)
    for onset_s in (0, 60):
        assert measured(body, onset_s, 10, window_s).isna().all(axis=None)
    shares = pd.Series(BodyExtractor(sets=()).quality(body)).filter(like="usable")
    assert shares.between(0, 100).all()
