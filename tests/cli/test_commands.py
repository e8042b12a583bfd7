import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.signal import resample

from affectkit.simulate.eeg import write_edf
from tests.studies import CHANNELS, noisy_trial, write_edf_study


@pytest.fixture
def study(tmp_path):
    write_edf_study(tmp_path / "study")
    return tmp_path / "study"


def fresh(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True)


def test_help_imports_no_heavy_library():
    imported = fresh("-X", "importtime", "-m", "affectkit", "--help").stderr
    assert " typer" in imported
    assert not re.findall(r" (torch|mne|sklearn|numpy|pandas)\b", imported)


@pytest.mark.parametrize("name", ["f.csv", "f.parquet"])
def test_features_are_a_tidy_table(run, study, tmp_path, name):
    options = ["--set", "de", "--bands", "alpha", "--channels", "F3,O1", "--window", 2]
    assert run("features", study, "--out", tmp_path / name, *options)[0] == 0
    table = (pd.read_csv if name == "f.csv" else pd.read_parquet)(tmp_path / name)
    assert len(table) == 36
    assert sorted(table.filter(like="de_")) == ["de_alpha_F3", "de_alpha_O1"]
    alert = table["trial"].astype(int) % 2 == 1
    assert table["de_alpha_F3"][alert].min() > table["de_alpha_F3"][~alert].max()


def spoil(kind, study):
    file, samples = study / "p1_1.edf", noisy_trial(np.random.default_rng(5), 15)
    if kind == "missing":
        file.unlink()
    elif kind == "empty":
        file.write_bytes(b"")
    elif kind == "cut off":
        file.write_bytes(file.read_bytes()[:-700])
    elif kind == "duplicated":
        shutil.copy(study / "p0_1.edf", file)
    elif kind == "lacks a channel":
        write_edf(file, samples[:3], CHANNELS[:3])
    elif kind == "another rate":
        write_edf(file, resample(samples, 2 * samples.shape[1], axis=1), CHANNELS, rate_hz=256)
    elif kind == "flat channel":
        write_edf(file, samples * [[1], [1], [0], [1]], CHANNELS)


@pytest.mark.parametrize("command", ["evaluate", "check"])
@pytest.mark.parametrize("kind", ["missing", "empty", "cut off", "duplicated", "lacks a channel"])
def test_a_bad_file_exits_2_with_its_name_and_line(run, study, tmp_path, command, kind):
    spoil(kind, study)
    out = ["--out", tmp_path / "out"] if command == "evaluate" else []
    code, text = run(command, study, "--target", "state", *out)
    assert code == 2
    assert re.search(r"trials.csv, line 9.*p1_1.edf", text)


@pytest.mark.parametrize("kind", ["another rate", "flat channel"])
def test_an_odd_file_gives_a_right_result_and_a_note(run, study, tmp_path, kind):
    spoil(kind, study)
    assert run("evaluate", study, "--target", "state", "--out", tmp_path)[0] == 0
    results = json.loads((tmp_path / "results.json").read_text())
    assert results["scores"][0]["balanced_accuracy"] > 0.9
    assert any("p1" in place for note in results["notes"] for place in note["where"])


def test_check_gives_every_problem_at_once(run, study):
    assert run("check", study)[0] == 0
    (study / "p0_0.edf").unlink()
    (study / "p2_2.edf").write_bytes(b"not an EDF file")
    spoil("lacks a channel", study)
    code, text = run("check", study, "--target", "stat")
    assert code == 2
    assert all(part in text for part in ("p0_0.edf", "p2_2.edf: ", "O2", "Did you mean 'state'"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--bands", "60-90"], "64 Hz"),
        (["--where", "state=clam"], "Did you mean 'calm'"),
        (["--hold-out", "subjects"], "Did you mean 'subject'"),
        (["--window", "9"], "shorter than one window"),
        (["--set", "hjort"], "Did you mean 'hjorth'"),
        (["--jobs", "0"], "greater than 0"),
    ],
)
def test_a_wrong_option_exits_2_with_a_remedy(run, study, tmp_path, options, message):
    code, text = run("evaluate", study, "--target", "state", "--out", tmp_path, *options)
    assert code == 2
    assert message in text


def test_the_demo_finds_what_it_planted_and_says_that_it_is_simulated(run, tmp_path):
    code, text = run("demo", tmp_path)
    assert code == 0
    assert "reads valence:5 better than chance" in text
    report = (tmp_path / "report.html").read_text()
    assert "This study is simulated" in report
    assert "alpha at F4" in report
