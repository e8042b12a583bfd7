import numpy as np
import pandas as pd
import pytest

import affectkit as ak
from affectkit.simulate.eeg import write_edf
from affectkit.simulate.study import simulate_study
from tests.deploy.labs import CAP, cap_table, muse_samples, write_muse
from tests.studies import column_table, evaluate_columns


@pytest.mark.parametrize("calibration", ["baseline", "unlabelled", "labelled:3"])
def test_a_saved_calibration_repeats_what_was_scored_on_one_trial_alone(calibration, tmp_path):
    table = column_table(people=5, trials=20, offsets=2).assign(baseline=lambda t: t.index % 20 < 2)
    scored = evaluate_columns(table, calibration=calibration).predictions.query("subject == 'p0'")
    model = ak.train(table[20:], "label", inputs="x*", calibration=calibration)
    model.calibrate(table, tmp_path / "own", where="subject=p0")
    alone = ak.load(tmp_path / "own").predict(table[19:20])
    assert alone["p_b"].item() == pytest.approx(scored["p_b"].iloc[-1], abs=1e-5)


def test_cleaning_is_frozen_from_the_rest_recording_and_saved(tmp_path, run):
    def at_rest(table):
        return table.assign(baseline=table.index % 6 == 0)

    ak.train(at_rest(cap_table(4)), "state", out=tmp_path / "all", window=2, calibration="baseline")
    rest, new = tmp_path / "rest.edf", tmp_path / "new.edf"
    sound = [one.samples_uv for one in cap_table(1)["eeg"]]
    write_edf(rest, sound[0] * (np.array(CAP) != "P3")[:, None], CAP)
    write_edf(new, sound[1], CAP)
    assert run("calibrate", tmp_path / "all", rest, "--out", tmp_path / "own")[0] == 0
    own = ak.load(tmp_path / "own")
    assert own.pipeline.recipe.extractors["eeg"].cap.bad_channels == ("P3",)
    table = pd.DataFrame({"subject": "x", "eeg": [rest, new], "baseline": [True, False]})
    as_scored = ak.load(tmp_path / "all").predict_in_full(table, step=1).windows
    found = own.predict_in_full(new, step=1).windows
    np.testing.assert_allclose(found["p_a"], as_scored["p_a"], rtol=1e-6, equal_nan=False)
    assert "for everyone" in run("calibrate", tmp_path / "all", rest, "--out", tmp_path / "all")[1]


def test_one_long_recording_can_be_an_unlabelled_session(muse_study, tmp_path):
    model = ak.train(muse_study, "state", window=2, memory=0, calibration="unlabelled")
    session = 3 * np.vstack([muse_samples("calm", 16), muse_samples("alert", 16, seed=1)])
    windows = model.predict_in_full(write_muse(tmp_path / "long.csv", session)).windows
    assert windows["predicted"].tolist() == ["calm"] * 8 + ["alert"] * 8
    with pytest.raises(ak.InputError, match="at least 2 recordings"):
        model.calibrate(write_muse(tmp_path / "short.csv", session[:2048]))
    with pytest.raises(ak.InputError, match="from 16 to 1800 s"):
        model.calibrate_live(seconds=10)


def test_what_cannot_serve_is_refused(muse_study, windowed, tmp_path):
    with pytest.raises(ak.InputError, match=r"scored without calibration.*calibration='baseline'"):
        ak.load(windowed).calibrate(muse_study)
    with pytest.raises(ak.InputError, match="needs labelled trials"):
        ak.train(muse_study, "state", window=2, calibration="labelled:1").calibrate_live(60)
    model = ak.train(muse_study, "state", window=2, calibration="baseline")
    with pytest.raises(ak.InputError, match="where='subject=ada'"):
        model.calibrate(muse_study)
    with pytest.raises(ak.InputError, match=r"no usable eeg.*flat"):
        model.calibrate(write_muse(tmp_path / "flat.csv", np.zeros((1024, 4))))
    own = model.calibrate(muse_study, where="subject=ada")
    with pytest.raises(ak.InputError, match="one person's already"):
        own.calibrate(muse_study, where="subject=ben")
    with pytest.raises(ak.InputError, match="calibrated to one person"):
        own.predict(muse_study)


def test_a_prediction_names_the_inputs_that_it_had_to_do_without(tmp_path):
    effects = {"eeg": 0.6, "face": 0.3}
    study = simulate_study(tmp_path, people=2, clips=6, trial_s=2, effects=effects)

    def said(calibration, table):
        model = ak.train(study, "valence:5", calibration=calibration)
        return {note for note in model.predict_in_full(table).notes if "not used" in note.text}

    table = study.trials
    assert said("baseline", table) == set()
    faceless, model = table.drop(columns="face"), ak.train(study, "valence:5")
    with pytest.warns(ak.PredictionWarning, match="No prediction.*no usable face.*partial=True"):
        assert set(model.predict(faceless)["predicted"]) == {""}
    with pytest.warns(ak.PredictionWarning, match="part of the signals.*no usable face"):
        assert set(model.predict(faceless, partial=True)["predicted"]) == {"high", "low"}
    faceless_rest = table["baseline"] & (table["subject"] == "p02")
    (note,) = said("baseline", table.assign(face=table["face"].where(~faceless_rest, None)))
    assert tuple(note) == (
        "No face among the calibration recordings, so that input is not used.",
        "p02",
    )


def test_an_option_of_streams_is_not_ignored_beside_files(saved, tmp_path, run):
    code, text = run("calibrate", saved, "rest.edf", "--camera", 0, "--out", tmp_path / "own")
    assert (code, "--camera goes with streams" in text) == (2, True)
