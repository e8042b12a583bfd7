import numpy as np
import pandas as pd
import pytest

import affectkit as ak


@pytest.fixture
def study(tmp_path):
    """Only the last person's files have Oz."""
    random, rows = np.random.default_rng(0), []
    for person in range(3):
        for trial in range(4):
            names = ["F3", "F4", "P3", "P4", "Oz"][: 4 + (person == 2)]
            table = pd.DataFrame(random.normal(0, 10, (256, len(names))), columns=names)
            table.assign(time=np.arange(256) / 128).to_csv(
                tmp_path / f"{person}{trial}.csv", index=False
            )
            rows.append((f"p{person}", f"{person}{trial}.csv", "ab"[trial % 2]))
    table = pd.DataFrame(rows, columns=["subject", "eeg", "state"])
    table.to_csv(tmp_path / "trials.csv", index=False)

    def with_settings(text):
        (tmp_path / "study.toml").write_text(f"[eeg]\n{text}\n")
        return tmp_path

    return with_settings


@pytest.mark.parametrize(
    ("setting", "key"),
    [
        ('exclude = ["Oz", "P44"]', "exclude"),
        ('exclude = ["Oz", "P44*"]', "exclude"),
        ('exclude = ["Oz"]\neog = ["P44"]', "eog"),
        ('exclude = ["Oz"]\nrename = { P44 = "ECG" }', "rename"),
        ('exclude = ["Oz"]\nmarker_column = "P44"', "marker_column"),
    ],
)
def test_a_name_that_no_file_has_is_refused_with_the_nearest(study, setting, key):
    with pytest.raises(ak.InputError, match=f"`{key}` names 'P44.*Did you mean 'P4'"):
        ak.extract_features(study(setting), jobs=1)
    (problem,) = ak.check(study(setting), jobs=1).problems
    assert "P44" in problem
    found = ak.extract_features(study(setting.replace("P44", "P4")), jobs=1)
    assert set(found["de"].axes["channel"]) == {"F3", "F4", "P3"}


def test_channels_that_are_excluded_as_a_precaution_may_be_absent(study):
    found = ak.extract_features(study('exclude = ["Oz", "EXG*", "Status"]'), jobs=1)
    assert set(found["de"].axes["channel"]) == {"F3", "F4", "P3", "P4"}


def test_a_name_may_be_that_of_files_which_where_or_predict_leave_out(study):
    folder = study('exclude = ["Oz"]')
    model = ak.train(folder, "state", where="subject!=p2", jobs=1)
    assert not ak.check(ak.read_study(folder).where("subject=p0"), jobs=1).problems
    assert len(model.predict(folder / "00.csv")) == 1
    table = pd.read_csv(folder / "trials.csv")
    table[table["subject"] == "p0"].to_csv(folder / "new.csv", index=False)
    assert len(model.predict(folder / "new.csv")) == 4


def test_a_name_that_cannot_apply_to_an_array_is_refused():
    samples = np.random.default_rng(0).normal(0, 10, (2, 3, 256))
    eeg = {"rate_hz": 128, "channels": ["F3", "F4", "Cz"], "unit": "uV", "exclude": ["Cz"]}
    with pytest.raises(ak.InputError, match="`exclude` cannot be applied to arrays"):
        ak.extract_features(ak.read_study(samples, {"eeg": eeg}), jobs=1)
