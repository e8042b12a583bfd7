import pickle

import numpy as np
import pandas as pd
import pytest

import affectkit as ak
from affectkit.io.bundle import read_bundle, write_bundle
from affectkit.simulate.eeg import write_edf
from tests.studies import CHANNELS, column_table, evaluate_columns, noisy_trial, write_edf_study


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    write_edf_study(folder)
    ak.train(folder, "state", out=folder / "model")
    return folder / "model"


def test_channels_are_matched_by_name(saved, tmp_path):
    samples = noisy_trial(np.random.default_rng(9), alpha_uv=15)
    write_edf(tmp_path / "a.edf", samples, CHANNELS)
    write_edf(tmp_path / "b.edf", samples[::-1], CHANNELS[::-1])
    write_edf(tmp_path / "c.edf", samples[[0, 2, 3]], ["F3", "O1", "O2"])
    rows = ak.load(saved).predict([tmp_path / "a.edf", tmp_path / "b.edf"])
    assert rows["predicted"].tolist() == ["alert", "alert"]
    assert rows["p_alert"][0] == pytest.approx(rows["p_alert"][1])
    with pytest.raises(ak.InputError, match=r"c\.edf.*F4"):
        ak.load(saved).predict(tmp_path / "c.edf")


def test_a_file_at_another_rate_gets_the_right_class(saved, tmp_path):
    samples = noisy_trial(np.random.default_rng(9), alpha_uv=15).repeat(2, axis=1)
    write_edf(tmp_path / "fast.edf", samples, CHANNELS, rate_hz=256)
    assert ak.load(saved).predict(tmp_path / "fast.edf")["predicted"].item() == "alert"


@pytest.mark.parametrize("calibration", ["none", "baseline", "unlabelled", "labelled:3"])
def test_use_repeats_what_was_scored(calibration, tmp_path):
    table = column_table(people=5, trials=20, offsets=2).assign(baseline=lambda t: t.index % 20 < 2)
    scored = evaluate_columns(table, calibration=calibration).predictions.query("subject == 'p0'")
    new = table["subject"] == "p0"
    ak.train(table[~new], "label", out=tmp_path / "m", inputs="x*", calibration=calibration)
    used = ak.load(tmp_path / "m").predict(table[new]).set_index("trial").loc[scored["trial"]]
    np.testing.assert_allclose(used["p_b"], scored["p_b"], atol=1e-5)


def test_unlabelled_calibration_refuses_recordings_that_cannot_serve():
    table = column_table()
    model = ak.train(table, "label", inputs="x*", calibration="unlabelled")
    with pytest.raises(ak.InputError, match=r"at least 4 recordings.*p0 has 2"):
        model.predict(table[:2])
    with pytest.raises(ak.InputError, match="of one class"):
        model.predict(table[table["label"] == "a"])


def test_the_file_names_nobody(saved):
    assert b"p0" not in str(read_bundle(saved)).encode()


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: b"", pickle.dumps])
def test_a_damaged_file_is_refused(saved, tmp_path, damage):
    (tmp_path / "m").write_bytes(damage(saved.read_bytes()))
    with pytest.raises(ak.InputError, match="damaged"):
        ak.load(tmp_path / "m")


def test_a_file_from_a_newer_release_is_refused(saved, tmp_path):
    write_bundle(read_bundle(saved) | {"format": 99}, tmp_path / "m")
    with pytest.raises(ak.InputError, match="Upgrade"):
        ak.load(tmp_path / "m")


def test_outputs_never_replace_the_users_files(saved):
    table = saved.parent / "trials.csv"
    before = pd.read_csv(table)
    for write in (
        lambda: ak.train(table, "state", out=table),
        lambda: ak.extract_features(table, out=table),
        lambda: ak.load(saved).predict(table, out=table),
        lambda: ak.demo(saved.parent),
    ):
        with pytest.raises(ak.InputError, match=r"exists|already"):
            write()
    assert pd.read_csv(table).equals(before)
