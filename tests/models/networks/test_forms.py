"""The five methods as their papers have them, and as they are by default."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import affectkit as ak
from affectkit.errors import InputError
from affectkit.features.blocks import Block
from affectkit.models.base import Task
from affectkit.models.calibration import Calibration
from affectkit.models.networks.method import by_electrode
from affectkit.models.registry import build_model
from affectkit.models.training.data import validation_rows
from affectkit.report.model_items import attention
from benchmarks import mechanisms
from tests.models.networks.test_models import CHANNELS, fitted, simulate, unfitted
from tests.studies import write_edf_study


def test_the_papers_form_changes_defaults_but_not_what_the_user_set():
    settings = unfitted("attgraph:paper=true,epochs=3").settings
    assert (settings.learning_rate, settings.whiten, settings.epochs) == (0.01, False, 3)
    assert unfitted("attgraph:paper=false").settings == unfitted("attgraph").settings
    with pytest.raises(InputError, match="paper"):
        unfitted("attgraph:paper=perhaps")


@pytest.mark.parametrize(
    ("bands", "expected"),
    [((), [[4, 8], [8, 13], [13, 30], [30, 50]]), (("mu=9-12",), [[9, 12]])],
)
def test_emotrans_brings_its_bands_and_filter_unless_the_user_names_others(
    bands, expected, tmp_path
):
    write_edf_study(tmp_path, people=2)
    (tmp_path / "study.toml").write_text("[cleaning]\nlow_pass_hz = 40")
    trained = ak.train(tmp_path, "state", "emotrans:paper=true,epochs=1", bands=bands, jobs=1)
    eeg = trained.pipeline.recipe.extractors["eeg"]
    assert [list(band[1:]) for band in eeg.bands] == expected
    assert (eeg.rate_hz, eeg.cleaning.high_pass_hz, eeg.cleaning.low_pass_hz) == (128, 2, 40)


def test_each_electrode_gets_its_row_of_every_matrix():
    names, (first, second) = ("A-1", "B", "C"), np.triu_indices(3)
    halves = np.random.default_rng(0).normal(size=(4, 2, 3, 3))
    matrices = halves + halves.mT
    pairs = tuple(f"{names[a]}-{names[b]}" for a, b in zip(first, second, strict=True))
    rows = by_electrode(Block(matrices[..., first, second], {"band": ("x", "y"), "pair": pairs}))
    assert rows.axes["channel"] == names
    np.testing.assert_array_equal(rows.values[:, 1], matrices[:, :, 1].reshape(4, 6))


@pytest.mark.parametrize(("trial_s", "taken"), [(2, True), (60, False)])
def test_the_waveform_counts_only_in_short_trials(trial_s, taken):
    training = simulate(["log_covariance"], [], rows=8)
    evoked = Block(np.ones((8, 1, 4), np.float32), {"time_ms": ("0",), "channel": CHANNELS}, "eeg")
    spans = pd.DataFrame({"trial_id": range(8), "modality": "eeg", "onset_s": 0, "end_s": trial_s})
    blocks = {**training.features.blocks, "evoked": evoked}
    training = replace(training, features=replace(training.features, blocks=blocks, spans=spans))
    assert ("evoked" in fitted("attgraph", training, epochs=1).axes) == taken


def test_three_members_validate_on_each_person_once():
    rows = simulate([], []).features.rows
    held = [validation_rows(rows, np.arange(96) % 2, 0.34, seed=0, turn=turn) for turn in range(3)]
    assert np.sum(held, axis=0).tolist() == [1] * 96


def weak_effect(rows, seed):
    """The best possible model is right 84 times in 100."""
    study = simulate(["action_units"], [], rows, seed)
    study.features["action_units"].values[:] += study.labels[:, None]
    return study


def test_the_temperature_undoes_label_smoothing():
    model, new = unfitted("gazetrait:label_smoothing=0.6,epochs=6"), weak_effect(2000, seed=1)
    model.fit(weak_effect(480, seed=0))
    probabilities = model.predict(new.features)
    hits = probabilities.argmax(axis=1) == new.labels
    assert hits.mean() == pytest.approx(0.84, abs=0.03)
    assert probabilities.max(axis=1).mean() == pytest.approx(hits.mean(), abs=0.04)


def test_unlabelled_recordings_restore_the_mix_of_classes():
    model = build_model("gazetrait:epochs=4", Task(("a", "b"), Calibration("unlabelled")))
    model.fit(weak_effect(192, seed=0))
    person = weak_effect(200, seed=1).features
    person["action_units"].values[:] += 0.3
    assert model.adapt(person, None).predict(person)[:, 1].mean() == pytest.approx(0.5, abs=0.01)
    assert model.predict(person)[:, 1].mean() > 0.55


def test_attention_is_drawn_for_each_predicted_class():
    training = simulate(["de"], ["de"])
    model = fitted("attgraph", training)
    charts = {one.name: one for one in attention("net", [model.details(training.features)])}
    by_class = charts["net Global attention by class"].data
    for code, name in enumerate("ab"):
        own = model.attention(training.features.take(training.labels == code))["nodes"]
        np.testing.assert_allclose(by_class[name][list(CHANNELS)], own, rtol=1e-5)
    uneven = training.features.take(np.arange(len(training.labels)) % 4 > training.labels)
    overall = list(model.details(uneven)["maps"]["Global attention"].values())
    np.testing.assert_allclose(overall, model.attention(uneven)["nodes"], rtol=1e-5)


def test_gazetrait_finds_a_trait_that_turns_the_effect_round():
    own, without_traits, logistic = mechanisms.scores("gazetrait", trials=10)
    assert own > max(without_traits, logistic) + 10
