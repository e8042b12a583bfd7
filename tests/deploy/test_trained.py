import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import affectkit as ak
from affectkit.report.timeline import timeline_figure
from affectkit.simulate.eeg import write_edf
from affectkit.simulate.study import simulate_study
from tests.deploy.labs import muse_samples, write_muse, write_muse_study
from tests.studies import CHANNELS, column_table, evaluate_columns, noisy_trial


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
    with pytest.raises(ak.InputError, match=r"at least 2 recordings.*p0 has 1"):
        model.predict(table[:1])
    with pytest.raises(ak.InputError, match="of one class"):
        model.predict(table[table["label"] == "a"])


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


def test_a_fresh_process_names_a_new_headband_files_class_with_window_times(tmp_path):
    (tmp_path / "study").mkdir()
    study = write_muse_study(tmp_path / "study", people=["me"], trials=20, seconds=30)
    ak.train(study, "state", out=tmp_path / "model", window=2, jobs=1)
    study.rename(tmp_path / "gone")
    write_muse(tmp_path / "new.csv", muse_samples("calm", 30))
    command = [sys.executable, "-m", "affectkit", "predict", "model", "new.csv", "--out=p.csv"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=True)
    windows = re.findall(r"new\.csv +(\d+) +(\d+) +(\w+)", done.stdout)
    assert windows == [(str(start), str(start + 2), "calm") for start in range(0, 30, 2)]
    assert pd.read_csv(tmp_path / "p.csv")[["trial", "predicted"]].to_numpy().tolist() == [
        ["new.csv", "calm"]
    ]
    assert "Warning" not in done.stdout


def test_a_long_recording_gets_a_time_line_with_its_gaps_and_warnings(windowed, tmp_path, run):
    parts = [muse_samples("calm", 10), muse_samples("alert", 10, seed=1), np.zeros((1024, 4))]
    path = write_muse(tmp_path / "long.csv", np.vstack([*parts, muse_samples("calm", 10) / 20]))
    outputs = ["--timeline", tmp_path / "t.csv", "--plot", tmp_path / "t.png"]
    for _ in range(2):
        code, printed = run("predict", windowed, path, "--step=0.5", *outputs)
        assert code == 0
    assert "amplitude is far below that of training" in printed
    windows = pd.read_csv(tmp_path / "t.csv").set_index("start_s", drop=False)
    np.testing.assert_allclose(windows["end_s"], np.arange(2, 34.1, 0.5))
    assert set(windows["predicted"][:8.0]) == {"calm"}
    assert set(windows["predicted"][17.0:18.0]) == {"alert"}
    assert windows["predicted"][20.0:22.0].isna().all()
    assert not windows["unfamiliar"][:18.0].any()
    assert windows["unfamiliar"][25.0:].all()

    figure = timeline_figure(windows.assign(session=""), ["alert", "calm"])
    lines = {line.get_label(): line.get_data() for line in figure.axes[0].lines}
    np.testing.assert_array_equal(lines["calm"], windows[["end_s", "p_calm"]].T)
    assert 23 in list(lines["no estimate"][0])
    (tmp_path / "mine.png").write_bytes(b"a photograph")
    assert (
        "not an earlier output"
        in run("predict", windowed, path, "--plot", tmp_path / "mine.png")[1]
    )


def test_a_time_line_needs_windows(saved):
    with pytest.raises(ak.InputError, match=r"ak.train\(STUDY, .*window=2"):
        ak.load(saved).predict(saved.parent, step=1)


def test_bare_files_of_several_signals_pair_up_by_name(tmp_path):
    study = simulate_study(tmp_path, people=2, clips=6, trial_s=2, effects={"eeg": 1, "gaze": 1})
    model = ak.train(study, "valence:5", window=2, jobs=1)
    eeg, gaze = (sorted((tmp_path / modality).iterdir()) for modality in ("eeg", "gaze"))
    table = pd.DataFrame({"subject": "new", "eeg": eeg, "gaze": gaze})
    expected = model.predict(table)["p_high"].tolist()
    assert model.predict([*eeg, *gaze[::-1]])["p_high"].tolist() == expected
    assert model.predict([gaze[1], eeg[1]])["p_high"].tolist() == pytest.approx(expected[1:])
    with pytest.raises(ak.InputError, match=r"do not tell which files go with .*p02\.edf"):
        model.predict([*eeg, gaze[0]])
    with pytest.raises(ak.InputError, match=r"subjects\.csv is not plainly any of eeg, gaze"):
        model.predict([eeg[0], tmp_path / "subjects.csv"])


def test_advice_to_train_again_keeps_the_choice_of_features():
    chosen = {"sets": "de", "channels": ["F3", "P3"], "bands": {"mu": (8, 13)}}
    epochs = ak.example_epochs(people=2)
    with pytest.raises(ak.InputError, match=r"'de'.*'F3,P3'.*'mu=8-13'"):
        ak.train(epochs, "mood", **chosen).predict(epochs[0], step=1)


def test_the_name_of_a_file_is_no_config_for_a_study():
    with pytest.raises(ak.InputError, match="takes tables"):
        ak.read_study(column_table(), config="study.toml")
