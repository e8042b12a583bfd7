"""The networks as models: what they ask of a study, and what they learn from its blocks."""

import json

import numpy as np
import pandas as pd
import pytest

from affectkit.errors import InputError
from affectkit.features.blocks import Block, Features
from affectkit.features.columns import Column
from affectkit.features.extractor import extractor_class
from affectkit.features.recipe import Inputs
from affectkit.models.base import Task, Training
from affectkit.models.networks.sequences import amplitude_spectra
from affectkit.models.registry import build_model

CHANNELS = ("F3", "F4", "O1", "O2")
PAIRS = tuple(f"{one}-{other}" for at, one in enumerate(CHANNELS) for other in CHANNELS[at:])
STEP_MEASURES = ("pupil", "saccade_amplitude", "eyes", "brows", "nose", "mouth")


def numbered(count):
    return tuple(map(str, range(count)))


BANDS = {"band": ("alpha", "beta"), "channel": CHANNELS}
BLOCKS = {
    "de": ("eeg", BANDS),
    "psd": ("eeg", BANDS),
    "log_covariance": ("eeg", {"band": ("alpha", "beta"), "pair": PAIRS}),
    "de_steps": ("eeg", {"step": numbered(4), **BANDS}),
    "gaze": ("gaze", {"feature": ("pupil_mean", "pupil_sd", "fixation_rate", "blink_rate")}),
    "eye_features": ("gaze", {"feature": ("pupil_x", "pupil_y", "dispersion", "blinks")}),
    "eyes": ("gaze", {"feature": numbered(4), "eye": ("left", "right")}),
    "eye_steps": ("gaze", {"step": numbered(16), "feature": ("pupil_x", "blinks")}),
    "pupil_steps": ("gaze", {"step": numbered(16), "feature": ("left", "change")}),
    "gaze_steps": ("gaze", {"step": numbered(16), "feature": ("x", "y")}),
    "gazetrait_steps": ("gaze", {"step": numbered(5), "feature": STEP_MEASURES}),
    "face_regions": ("face", {"region": ("brows", "mouth"), "descriptor": ("mean", "sd")}),
    "face_crops": ("face", {"step": numbered(2), "y": numbered(20), "x": numbered(20)}),
    "colour": ("image", {"measure": numbered(3)}),
    "embedding": ("image", {"dimension": numbered(8)}),
    "pixels": ("image", {"colour": numbered(3), "y": numbered(16), "x": numbered(16)}),
    "action_units": ("action_units", {"column": ("AU01_r", "AU04_r", "AU12_r", "AU15_r")}),
    "person_columns": ("person_columns", {"column": ("openness",)}),
    "trial_columns": ("trial_columns", {"column": ("reaction_s",)}),
}
QUICK = "members=1,batch_size=16,learning_rate=0.003"
NAMES = ("ictd:width=16", "emfnn:size=small", "emotrans:width=16", "gazetrait:width=16")
BASELINES = (
    *("dbn", "dcca", "lstm", "spectral_cnn", "cnn_transformer"),
    *("cnn1d", "cnn2d", "cnn3d", "cnn4d"),
)


def offering(*modalities, columns=(), shipped=None):
    sets = {name: extractor_class(name).SETS for name in modalities}
    defaults = {name: extractor_class(name).DEFAULT_SETS for name in modalities}
    described = tuple(Column(name=block, block=block) for block in columns)
    return Inputs(sets | (shipped or {}), defaults | (shipped or {}), described)


def simulate(sets, planted, rows=96, seed=0):
    """Noise, where the class raises the blocks in `planted`."""
    random, labels = np.random.default_rng(seed), np.arange(rows) % 2.0
    blocks = {}
    for name in (name for name in sets if name in BLOCKS):
        source, axes = BLOCKS[name]
        values = random.standard_normal((rows, *map(len, axes.values())), np.float32)
        values[labels == 1] += 4 * (name in planted)
        blocks[name] = Block(values, axes, source)
    table = pd.DataFrame({"subject": np.arange(rows) // 16, "trial_id": np.arange(rows)})
    return Training(Features(table, blocks), labels)


def unfitted(choice, classes=("a", "b")):
    return build_model(choice, Task(classes, device="cpu"))


def fitted(choice, training, classes=("a", "b"), epochs=8):
    model = unfitted(f"{choice}{',' if ':' in choice else ':'}{QUICK},epochs={epochs}", classes)
    model.fit(training)
    return model


def accuracy(model, held_out):
    return np.mean(model.predict(held_out.features).argmax(axis=1) == held_out.labels)


EVERYTHING = offering("eeg", "gaze", "face", "image", columns=["person_columns", "trial_columns"])
SHIPPED = offering(shipped={"eeg": ("de",), "gaze": ("eye_features",)})
SHIPPED_STEPS = offering(shipped={"gaze": ("eye_features", "eye_steps")})


@pytest.mark.parametrize(
    ("choice", "inputs", "planted"),
    [
        ("ictd:width=16", EVERYTHING, "pupil_steps"),
        ("ictd:width=16", EVERYTHING, "gaze_steps"),
        ("ictd:width=16,iffn=false,cosine=false", EVERYTHING, "gaze"),
        ("ictd:width=16", SHIPPED, "eye_features"),
        ("ictd:width=16,fuse=projections", SHIPPED_STEPS, "eye_steps"),
        ("emfnn:size=small", offering("eeg"), "de_steps"),
        ("emfnn:size=small", offering("gaze", "image"), "eyes"),
        ("emfnn:size=small", offering("gaze", "image"), "embedding"),
        ("emfnn:size=small,picture=scratch", offering("image"), "pixels"),
        ("emfnn:size=small", offering("image", columns=["trial_columns"]), "trial_columns"),
        ("emfnn:size=small", SHIPPED, "eye_features"),
        ("emotrans:paper=true", offering("eeg", "face"), "psd"),
        ("emotrans", offering("eeg", "face"), "log_covariance"),
        ("attgraph", offering("eeg"), "log_covariance"),
        ("emfnn:size=small", offering("eeg"), "log_covariance"),
        ("emotrans", offering("eeg", "face"), "face_regions"),
        ("emotrans", offering("face"), "face_crops"),
        ("emotrans", SHIPPED, "de"),
        ("gazetrait", offering("gaze"), "gazetrait_steps"),
        ("gazetrait", EVERYTHING, "trial_columns"),
        ("gazetrait", offering(columns=["person_columns"]), "person_columns"),
        *((name, offering("eeg"), "de_steps") for name in ("cnn1d", "lstm", "cnn_transformer")),
        *((name, offering("gaze"), "gaze_steps") for name in ("cnn1d", "lstm", "cnn_transformer")),
        *((name, SHIPPED, "de") for name in ("cnn1d", "lstm", "cnn_transformer", "cnn4d", "dcca")),
        ("dcca", offering("gaze"), "gaze"),
    ],
)
def test_it_finds_an_effect_in_any_one_of_its_inputs(choice, inputs, planted):
    sets = unfitted(choice).needs(inputs).sets
    model = fitted(choice, simulate(sets, [planted]))
    assert accuracy(model, simulate(sets, [planted], seed=1)) > 0.85


@pytest.mark.parametrize("choice", NAMES)
def test_it_predicts_ratings_though_rows_and_blocks_are_missing(choice):
    sets = unfitted(choice).needs(EVERYTHING).sets
    training, new = simulate(sets, sets), simulate(sets, sets, seed=1)
    for place, block in enumerate(training.features.blocks.values()):
        block.values[place::7] = np.nan
    model = fitted(choice, Training(training.features, 3 + 4 * training.labels), classes=())
    assert np.abs(model.predict(new.features)[:, 0] - (3 + 4 * new.labels)).mean() < 1
    fewer = new.features.only(list(new.features.blocks)[1:])
    assert np.corrcoef(model.predict(fewer)[:, 0], new.labels)[0, 1] > 0.8
    assert json.dumps(model.details(fewer), allow_nan=False)


@pytest.mark.parametrize("choice", NAMES + BASELINES)
def test_33_rows_in_batches_of_32_train_and_one_row_is_predicted(choice):
    name, _, settings = choice.partition(":")
    model = unfitted(f"{name}:{settings},members=1,epochs=1,batch_size=32,validation=0")
    training = simulate(model.needs(EVERYTHING).sets, [], rows=33)
    model.fit(training)
    (probabilities,) = model.predict(training.features.take(np.array([0])))
    assert probabilities.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("choice", "inputs", "wanted"),
    [
        ("ictd", offering("eeg"), "eye tracking"),
        ("emotrans", offering("gaze"), "EEG, a 'face' column"),
        ("emfnn", offering("face"), "EEG, eye tracking"),
        ("gazetrait", SHIPPED, "eye-tracker recordings"),
        ("spectral_cnn", SHIPPED, "eye-tracker recordings"),
        ("cnn3d", offering("gaze"), "EEG"),
        ("lstm", offering("face"), "EEG or eye tracking"),
        ("dcca", offering("eeg"), "eye tracking, or two kinds"),
    ],
)
def test_a_model_names_the_signal_that_the_study_lacks(choice, inputs, wanted):
    with pytest.raises(InputError, match=f"needs {wanted}"):
        unfitted(choice).needs(inputs)


def test_heads_that_do_not_divide_the_width_are_refused():
    with pytest.raises(InputError, match="multiple of heads=8"):
        unfitted("ictd:paper=true,width=20")


def test_the_small_size_changes_defaults_but_not_what_the_user_set():
    small = unfitted("emfnn:paper=true,size=small,learning_rate=0.5").settings
    assert (small.optimizer, small.learning_rate) == ("adam", 0.5)
    assert unfitted("emfnn:paper=true").settings.optimizer == "sgd"


def test_contrast_moves_the_overall_level_to_a_corner_and_keeps_a_pattern():
    features = simulate(["de"], [], rows=2).features
    features["de"].values[0] = 100
    features["de"].values[1] = [[1, -1, 0, 0], [-1, 1, 0, 0]]
    grids = unfitted("emfnn:paper=true,contrast=0.9").inputs(features)["eeg"].values
    assert grids[..., 0, 0].ravel() == pytest.approx([90, 90, 0, 0])
    assert grids[..., 1:, :].max(axis=(1, 2, 3, 4)) == pytest.approx([100 * 0.1 * 0.1, 1], rel=1e-4)


def test_ictd_selects_among_statistics_and_keeps_its_time_series():
    training = simulate(["pupil_steps", "gaze_steps", "gaze"], [])
    training.features["gaze"].values[:, [1, 2]] += 2 * training.labels[:, None]
    scalers = fitted("ictd:paper=true,width=16", training, epochs=1).scalers
    assert (scalers["pupil_statistics"].inverse_std > 0).tolist() == [False, True]
    assert (scalers["gaze_statistics"].inverse_std > 0).tolist() == [True, False]
    assert scalers["pupil_steps"].inverse_std.all()


def test_the_cosine_loss_aligns_pupil_and_gaze():
    training = simulate(["pupil_steps", "gaze_steps"], ["pupil_steps", "gaze_steps"])

    def distance(choice):
        model = fitted(choice, training)
        return model.apply(model.module.with_cosine_loss, training.features)[0][1].item()

    assert (
        distance("ictd:width=16,cosine_weight=0.9") < 0.1 < distance("ictd:width=16,cosine=false")
    )


def test_emotrans_attends_to_the_action_unit_that_carries_the_class():
    training = simulate(["action_units"], [], rows=320)
    training.features["action_units"].values[:, 2] += 2 * training.labels
    bars = fitted("emotrans:select_p=1", training).details(training.features)["bars"]
    descriptors = bars["Attention to descriptors (action_units)"]
    assert list(descriptors) == ["brows AU01_r", "brows AU04_r", "mouth AU12_r", "mouth AU15_r"]
    assert max(descriptors, key=descriptors.get) == "mouth AU12_r"
    assert list(bars["Attention to face regions"]) == ["brows", "mouth"]
    assert sum(bars["Attention to face regions"].values()) == pytest.approx(1)


def test_gazetrait_takes_position_only_where_no_face_gives_regions():
    model = unfitted("gazetrait")
    features = simulate(model.needs(offering("gaze")).sets, [], rows=2).features
    features["gazetrait_steps"].values[1, :, 2:] = np.nan
    position = model.inputs(features)["gaze"].values[..., -2:]
    assert np.isnan(position[0]).all()
    assert position[1, 0] == pytest.approx(features["gaze_steps"].values[1, :3].mean(axis=0))


def test_gazetrait_adds_noise_to_traits_and_room_alone():
    model = unfitted("gazetrait")
    inputs = model.inputs(simulate(model.needs(EVERYTHING).sets, [], rows=2).features)
    assert {name for name, one in inputs.items() if one.noisy} == {"traits", "room"}


def test_a_spectrum_peaks_at_half_the_amplitude_and_bridges_gaps():
    wave = 3 + 2 * np.sin(np.arange(16) * np.pi / 4)
    wave[[0, 4]] = np.nan
    (spectrum,) = amplitude_spectra(wave.reshape(1, 16, 1))[0]
    np.testing.assert_allclose(spectrum, [3, 0, 1, 0, 0, 0, 0, 0, 0], atol=1e-5)
