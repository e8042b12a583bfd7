"""The sets that `auto` adds to entropy: values from formulas, with lost channels and baselines."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import affectkit as ak
from affectkit.features.eeg.extractor import EEGExtractor
from affectkit.features.eeg.sets import SETS, Rows
from affectkit.features.extractor import Trial
from affectkit.models.auto import PREFERRED_SETS, SPECTRA
from affectkit.options import FeatureOptions, TrainOptions
from affectkit.signals.eeg.bands import DEFAULT_BANDS
from affectkit.study.config import Config
from tests.eeg_signals import CAP, blinks, brain, recording
from tests.studies import CHANNELS, RATE_HZ, in_memory, noisy_trial, tone

VIEWS = PREFERRED_SETS["eeg"]


def rows_of(samples, channels=CHANNELS):
    return Rows(samples[None].astype(np.float32), RATE_HZ, channels, DEFAULT_BANDS, VIEWS)


def measure(name, samples):
    return SETS[name](rows_of(samples)).values[0]


def noise(seconds=20):
    return noisy_trial(np.random.default_rng(0), seconds=seconds)


def test_a_sine_has_the_log_of_half_its_squared_amplitude():
    samples = np.outer([1, -1, 1, -1], tone(11, 10, seconds=4))
    assert measure("log_power", samples)[2] == pytest.approx(np.log(50), abs=0.01)
    assert measure("power_change", samples)[2] == pytest.approx(0, abs=0.01)
    assert measure("relative_spectrum", samples)[:, 0].argmax() + 1 == 11


def test_one_artefact_moves_log_power_far_less_than_entropy():
    spoilt = noise(60)
    spoilt[:, 1280:1408] *= 30
    moved = {name: measure(name, spoilt) - measure(name, noise(60)) for name in ("de", "log_power")}
    assert moved["log_power"].max() < 0.2
    assert 2 * moved["de"].min() > 1


@pytest.mark.parametrize("name", ["relative_power", "relative_spectrum", "power_change"])
def test_relative_sets_ignore_the_gain(name):
    np.testing.assert_allclose(measure(name, 7 * noise()), measure(name, noise()), atol=1e-4)


@pytest.mark.parametrize("name", SPECTRA)
def test_spectra_are_the_same_in_any_reference(name):
    against_o2 = noise() - noise()[3]
    np.testing.assert_allclose(measure(name, against_o2), measure(name, noise()), atol=1e-4)


@pytest.mark.parametrize("lost", [[False], [False, False], [False, True, True]])
def test_too_few_channels_for_an_average_keep_their_reference(lost):
    rows = rows_of(np.tile(tone(11, 10, seconds=4), (len(lost), 1)), CHANNELS[: len(lost)])
    values = SETS["log_power"](replace(rows, lost=np.array([lost]))).values
    assert values[0, 2, 0] == pytest.approx(np.log(50), abs=0.01)


def test_change_of_power_does_not_tell_the_length_of_a_trial_that_drifts():
    drifting = noise(200) * np.exp(np.linspace(0, 4, 200 * RATE_HZ))
    short, long = (measure("power_change", drifting[:, : s * RATE_HZ]).mean() for s in (40, 200))
    assert short == pytest.approx(long, rel=0.05)


def test_the_waveform_is_in_steps_from_the_first_and_missing_past_the_end():
    values = measure("evoked", np.tile(100 + np.arange(64.0), (4, 1)))[:, 0]
    np.testing.assert_array_equal(values, [*range(0, 64, 8), *[np.nan] * 8])


@pytest.mark.parametrize("name", ["log_covariance", "relative_power", "scalp_power"])
def test_a_lost_channel_leaves_the_values_that_the_others_give_alone(name):
    lost = SETS[name](replace(rows_of(noise()), lost=np.array([[False, True, False, False]])))
    alone = SETS[name](rows_of(noise()[[0, 2, 3]], ("F3", "O1", "O2")))
    axis = list(alone.axes)[-1]
    np.testing.assert_allclose(lost.select(axis, alone.axes[axis]).values, alone.values, atol=1e-4)


def test_a_baseline_applies_to_every_view():
    before = noise(4)
    eeg = in_memory(np.hstack([before, 2 * before]))
    extractor = EEGExtractor(sets=VIEWS, baseline_s=4)
    extractor = extractor.resolved({"file": extractor.inspect(eeg)})
    blocks = extractor.measure(extractor.prepare(eeg), Trial(4, np.array([4.0]), 4)).blocks
    assert blocks["log_power"].values == pytest.approx(np.log(4), abs=1e-3)
    for name in ("relative_power", "relative_spectrum"):
        assert blocks[name].values == pytest.approx(0, abs=1e-3)
    assert blocks["log_covariance"].select("pair", ["F3-F3"]).values[0, 0] == pytest.approx(
        np.log(4), abs=1e-3
    )
    first_step = 2 * before[:, :8].mean(axis=1) - before.mean(axis=1)
    np.testing.assert_allclose(blocks["evoked"].values[0, 0], first_step, atol=1e-3)


@pytest.mark.parametrize(
    ("options", "left_out"),
    [({"window": 1}, {"evoked", "power_change"}), ({"bands": "alpha"}, {"evoked"})],
)
def test_views_that_do_not_suit_the_options_are_left_out(options, left_out):
    table = pd.DataFrame({"subject": "p", "eeg": [in_memory(noise(4))]})
    assert set(VIEWS) - set(ak.extract_features(table, sets=VIEWS, **options).blocks) == left_out


@pytest.mark.parametrize(
    ("options", "channels", "remove_eyes", "is_removed"),
    [
        (TrainOptions(), CAP[:8], "auto", False),
        (TrainOptions(), CAP[:8], True, True),
        (TrainOptions(), CAP, "auto", True),
        (FeatureOptions(), CAP[:8], "auto", True),
    ],
)
def test_only_models_of_a_small_cap_keep_its_blinks(options, channels, remove_eyes, is_removed):
    truth, artefact = brain(30, channels=channels), blinks(30, channels=channels)
    eeg = recording(truth + artefact, channels=channels)
    config = Config(tables={"cleaning": {"remove_eyes": remove_eyes}})
    extractor = EEGExtractor.configure(("de",), config, options.selection)
    cleaned = extractor.resolved({"file": extractor.inspect(eeg)}).prepare(eeg)
    left = (cleaned.samples_uv - truth)[0] @ artefact[0] / (artefact[0] @ artefact[0])
    assert left == pytest.approx(0 if is_removed else 1, abs=0.15)
    assert any("left in" in note for note in cleaned.notes) != is_removed
