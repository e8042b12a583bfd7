"""What a model cannot judge gets no prediction and a reason, whose remedy works."""

import shlex
from dataclasses import replace

import mne
import numpy as np
import pandas as pd
import pytest

import affectkit as ak
from affectkit.io.eeg import read_eeg
from affectkit.io.eeg.options import EEGOptions
from affectkit.simulate.eeg import write_edf
from affectkit.simulate.gaze import simulate_gaze
from tests.deploy.labs import (
    MUSE,
    cap_table,
    listening,
    muse_samples,
    take_windows,
    write_muse,
)
from tests.studies import CHANNELS, column_table, in_memory, noisy_trial, write_edf_study

pytestmark = pytest.mark.filterwarnings("ignore::affectkit.PredictionWarning")

SOME = [0, 2, 4, 7, 9]


def replaced(samples, rows, values):
    samples = samples.copy()
    samples[rows] = values
    return samples


def noise_like(samples):
    return np.random.default_rng(0).normal(0, np.median(samples.std(axis=1)), samples.shape)


SPOILERS = {
    "average": (lambda x: x - x.mean(axis=0), "another reference"),
    "one electrode": (lambda x: x - x[5], "another reference"),
    "two electrodes": (lambda x: x - x[[1, 9]].mean(axis=0), "another reference"),
    "dead": (lambda x: replaced(x, slice(0, len(x) * 14 // 30), 0), "dead"),
    "all dead": (lambda x: 0 * x, "no usable"),
    "noise": (noise_like, "only noise"),
    "some noise": (lambda x: replaced(x, SOME, noise_like(x)[SOME]), "only noise"),
    "weak": (lambda x: x / 8, "far below"),
    "strong": (lambda x: x * 4, "far above"),
}


@pytest.fixture(scope="module", params=["auto", "logistic"])
def cap_model(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("cap") / "model"
    ak.train(cap_table(6), "state", request.param, path, jobs=1)
    return ak.load(path)


def test_sound_new_people_get_predictions(cap_model):
    table = cap_model.predict(cap_table(3))
    assert set(table["predicted"]) == {"a", "b"}
    assert set(table["reason"]) == {""}


@pytest.mark.parametrize("kind", SPOILERS)
def test_spoiled_eeg_gets_no_prediction_and_the_reason(cap_model, kind):
    spoil, cause = SPOILERS[kind]
    with pytest.warns(ak.PredictionWarning, match=cause):
        table = cap_model.predict(cap_table(1, spoil))
    assert set(table["predicted"]) == {""}
    assert table["p_a"].isna().all()
    assert table["reason"].str.contains(cause).all()


def test_on_real_eeg_new_people_pass_and_spoiled_recordings_do_not(shared_data):
    study = shared_data / "sam40"
    table = pd.read_csv(study / "trials.csv")
    table["eeg"] = [study / name for name in table["eeg"]]
    model, new = ak.train(table[:96], "task", jobs=1), table[96:192]
    assert (model.predict(new)["predicted"] == "").sum() <= 1
    sound = [read_eeg(path, EEGOptions()) for path in new["eeg"][:4]]
    for spoil, _ in SPOILERS.values():
        spoiled = [replace(one, samples_uv=spoil(one.samples_uv).astype("f4")) for one in sound]
        assert set(model.predict(new[:4].assign(eeg=spoiled))["predicted"]) == {""}


@pytest.mark.parametrize("reference", ["by the remedy", "average", "two electrodes"])
def test_a_model_that_knows_its_reference_predicts_the_same_in_any_other(reference):
    if reference in SPOILERS:
        own = SPOILERS[reference][0]
        study = cap_table(6, own)
    else:
        own, study = np.copy, ak.read_study(cap_table(6), {"cleaning": {"reference": "average"}})
    model = ak.train(study, "state", jobs=1)
    expected = model.predict(cap_table(1, own))["p_a"].to_numpy()
    assert not np.isnan(expected).any()
    for other in (np.copy, lambda x: x - x[[0, 6]].mean(axis=0)):
        np.testing.assert_allclose(model.predict(cap_table(1, other))["p_a"], expected, atol=1e-3)


def test_the_command_and_its_table_give_the_reason(windowed, tmp_path, run):
    good = write_muse(tmp_path / "good.csv", muse_samples("calm", 4))
    dead = write_muse(tmp_path / "dead.csv", muse_samples("calm", 4) * [0, 1, 1, 0])
    code, text = run("predict", windowed, good, dead, "--out", tmp_path / "p.csv")
    table = pd.read_csv(tmp_path / "p.csv", keep_default_na=False)
    assert (code, table["predicted"].tolist()) == (0, ["calm", ""])
    assert table["unfamiliar"].tolist() == [False, True]
    assert all("dead" in one and "TP9, TP10" in one for one in (text, table["reason"][1]))
    assert run("predict", windowed, dead)[0] == 2


def test_live_gives_no_estimate_from_dead_weak_or_noisy_electrodes(headband):
    def samples(state, seed):
        return muse_samples(state, 4, seed) + muse_samples("", 4, 100 + seed)[:, :1]

    states = ["calm", "alert"] * 6
    eeg = [in_memory(samples(one, seed).T, MUSE, 256) for seed, one in enumerate(states)]
    table = pd.DataFrame({"subject": "me", "eeg": eeg, "state": states})
    model, muse, good = ak.train(table, "state", window=2), headband(), samples("calm", 50)
    spoiled = {"dead": good * [0, 0, 1, 1], "noise": noise_like(good.T).T, "below": good / 10}
    with listening(model, muse, step=4) as estimates:
        for samples in (*spoiled.values(), good, good):
            muse.send(samples)
        taken = take_windows(estimates, 5)
    assert [one.predicted for one in taken[:3]] + [taken[4].predicted] == [None] * 3 + ["calm"]
    assert all(cause in one.reason for cause, one in zip(spoiled, taken, strict=False))


def test_the_inputs_for_onnx_are_blank_where_there_is_no_prediction(windowed, tmp_path):
    samples = np.vstack([muse_samples("calm", 2), muse_samples("calm", 2) / 20])
    for values in ak.load(windowed).onnx_inputs(write_muse(tmp_path / "a.csv", samples)).values():
        assert np.isnan(values).mean(axis=1).tolist() == [0, 1]


def test_spoiled_rest_calibrates_nobody(muse_study, tmp_path):
    model = ak.train(muse_study, "state", window=2, calibration="baseline")
    rest = write_muse(tmp_path / "rest.csv", muse_samples("", 8) * [0, 0, 1, 1])
    with pytest.raises(ak.InputError, match="dead"):
        model.calibrate(rest)


SCREEN = {"screen_px": [1920, 1080], "screen_mm": [530, 300], "distance_mm": 600}


def write_gaze(path, seed, screen_px=(1920, 1080), pupil=True):
    gaze = simulate_gaze(3, 60, seed=seed, pupil_mm=3 + seed % 2)
    shares = np.tan(np.radians(gaze.positions["left"])) * 600 / [530, 300] + 0.5
    table = pd.DataFrame(shares * screen_px, columns=["x_px", "y_px"]).assign(time=gaze.time_s)
    (table.assign(pupil_mm=gaze.pupils["left"]) if pupil else table).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def gaze_model(tmp_path_factory):
    folder, trials = tmp_path_factory.mktemp("gaze"), np.arange(48)
    files = [write_gaze(folder / f"{trial}.csv", int(trial)) for trial in trials]
    table = pd.DataFrame({"subject": trials // 8, "gaze": files, "state": ["low", "high"] * 24})
    return ak.train(ak.read_study(table, {"gaze": SCREEN}), "state", jobs=1)


def test_gaze_without_the_pupil_gets_no_prediction_unless_asked(gaze_model, tmp_path):
    path = write_gaze(tmp_path / "a.csv", 101, pupil=False)
    with pytest.warns(ak.PredictionWarning, match="no usable pupil.*partial=True"):
        assert gaze_model.predict(path)["predicted"].item() == ""
    with pytest.warns(ak.PredictionWarning, match="part of the signals"):
        assert gaze_model.predict(path, partial=True)["predicted"].item()


@pytest.mark.parametrize("screen_px", [(2560, 1440), (1280, 720)])
def test_gaze_from_another_screen_needs_its_geometry(gaze_model, tmp_path, screen_px):
    same = [write_gaze(tmp_path / f"same{seed}.csv", seed) for seed in range(100, 106)]
    other = [write_gaze(tmp_path / f"{seed}.csv", seed, screen_px) for seed in range(100, 106)]
    expected, refused = gaze_model.predict(same), gaze_model.predict(other)
    assert expected["predicted"].tolist() == ["low", "high"] * 3
    assert set(refused["predicted"]) == {""}
    assert refused["reason"].str.contains("another screen").all()
    found = gaze_model.predict(other, config={"gaze": SCREEN | {"screen_px": screen_px}})
    np.testing.assert_allclose(found["p_low"], expected["p_low"], atol=1e-3)


def test_a_file_that_states_another_screen_is_not_overruled(gaze_model, tmp_path):
    lines = ["MSG\t0 DISPLAY_COORDS 0 0 1279 1023", "START\t0 \tLEFT\tSAMPLES\tEVENTS"]
    lines += [f"{ms}\t640.0\t512.0\t900.0\t..." for ms in range(0, 400, 2)]
    (tmp_path / "a.asc").write_text("\n".join(lines))
    with pytest.raises(ak.InputError, match="states a screen of 1280 by 1024"):
        gaze_model.predict(tmp_path / "a.asc")


def test_a_column_that_is_empty_or_in_another_unit_gives_no_prediction():
    model, new = ak.train(column_table(), "label", inputs="x*"), column_table(1, seed=1)
    new.loc[0, "x0"] = np.nan
    assert model.predict(new)["reason"].tolist() == [
        "There is no usable x0, which the model uses.",
        *[""] * 15,
    ]
    assert set(model.predict(new.assign(x0=new["x0"] + 50))["predicted"]) == {""}


def follow(message, run, study, out):
    """Run the training command that a message ends with."""
    words = shlex.split(message.partition("affectkit ")[2])
    assert run(*({"STUDY": study, "MODEL": out}.get(word, word) for word in words))[0] == 0
    return out


def test_the_advice_for_fewer_channels_works(saved, tmp_path, run):
    samples = noisy_trial(np.random.default_rng(9), alpha_uv=15)
    write_edf(new := tmp_path / "new.edf", samples[:3], CHANNELS[:3])
    code, text = run("predict", saved, new)
    assert (code, "lacks channel O2" in text) == (2, True)
    model = follow(text, run, saved.parent, tmp_path / "fewer")
    assert ak.load(model).predict(new)["predicted"].item() == "alert"


def test_the_advice_for_slower_eeg_works(saved, tmp_path, run):
    samples = noisy_trial(np.random.default_rng(9), alpha_uv=15, rate_hz=64)
    write_edf(new := tmp_path / "new.edf", samples, CHANNELS, rate_hz=64)
    code, text = run("predict", saved, new)
    assert code == 2
    assert run("predict", follow(text, run, saved.parent, tmp_path / "m"), new)[0] == 0


def test_the_advice_for_a_time_line_works(saved, tmp_path, run):
    arguments = [saved.parent, "--timeline", tmp_path / "t.csv"]
    model = follow(run("predict", saved, *arguments)[1], run, saved.parent, tmp_path / "m")
    assert run("predict", model, *arguments)[0] == 0


def test_the_advice_for_calibration_works(muse_study, windowed, tmp_path, run):
    arguments = [muse_study / "ada_0.csv", "--out", tmp_path / "own"]
    model = follow(run("calibrate", windowed, *arguments)[1], run, muse_study, tmp_path / "m")
    assert run("calibrate", model, *arguments)[0] == 0


def test_a_study_may_have_a_dot_in_its_folders_name(saved, tmp_path):
    write_edf_study(tmp_path / "study_v1.2", people=1, seed=4)
    table = ak.load(saved).predict(tmp_path / "study_v1.2")
    assert table["predicted"].equals(table["true"])


def test_an_own_network_whose_code_has_changed_is_refused(tmp_path):
    code = (
        "from torch import nn\nclass Net(nn.Linear):\n"
        "    def __init__(self, shape, n): super().__init__(shape[0], n)\n"
        "    def forward(self, x): return super().forward(x)\n"
    )
    (path := tmp_path / "net.py").write_text(code)
    ak.train(column_table(3), "label", f"{path}:Net:epochs=2", tmp_path / "m", inputs="x*")
    path.write_text(code.replace("return ", "return -"))
    with pytest.raises(ak.InputError, match="code has changed"):
        ak.load(tmp_path / "m", f"{path}:Net")
    path.write_text(f"# Put back.\n{code}")
    assert ak.load(tmp_path / "m", f"{path}:Net").classes == ("a", "b")


def test_electrodes_that_never_followed_each_other_are_no_noise_in_a_longer_recording():
    *known, new = ak.example_epochs(people=4, trials=24)
    tense = new[new.metadata["mood"] == "tense"]
    raw = mne.io.RawArray(np.hstack(tense.get_data()), new.info, verbose="error")
    (trial,) = ak.train(known, "mood", jobs=1).predict(raw).itertuples()
    assert (trial.predicted, trial.reason) == ("tense", "")
