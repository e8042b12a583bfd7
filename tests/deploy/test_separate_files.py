"""Files of different signals are lined up by what they show."""

import numpy as np
import pandas as pd
import pytest

import affectkit as ak
from affectkit.deploy.inputs import study_of_files
from affectkit.study.config import Config

DATE_S = 1.7e9


def write(folder, name, start_s, length_s, marker_s=None, label="go"):
    time_s = np.arange(length_s * 100) / 100
    values = np.random.default_rng(0).normal(5, 1, len(time_s))
    columns = {"eeg": ["Fz", "Cz", "Pz"], "gaze": ["x_deg", "y_deg"], "face": ["AU12_r"]}[name]
    table = pd.DataFrame({"time": start_s + time_s, **dict.fromkeys(columns, values)})
    if marker_s:
        table["marker"] = np.where(np.isin(time_s, marker_s), label, "")
    table.to_csv(folder / f"{name}.csv", index=False)
    return folder / f"{name}.csv"


def spans(files, tables=None, whole_trials=False):
    names = [file.stem for file in files]
    study = study_of_files(files, names, Config(tables or {}), whole_trials=whole_trials)
    return np.array([study.spans(name) for name in names])[..., 0]


@pytest.mark.parametrize(
    ("eeg", "gaze", "expected"),
    [
        ((DATE_S, 20), (DATE_S + 6, 20), [[6, 14], [0, 14]]),
        ((DATE_S + 6, 10), (DATE_S, 20), [[0, 10], [6, 10]]),
        ((0, 20, 8), (500, 10, 2), [[6, 10], [0, 10]]),
        ((0, 20, 8), (500, 20, 2), [[6, 14], [0, 14]]),
    ],
)
def test_dates_and_markers_line_files_up(tmp_path, eeg, gaze, expected):
    files = [write(tmp_path, "eeg", *eeg), write(tmp_path, "gaze", *gaze)]
    np.testing.assert_allclose(spans(files), expected, atol=0.01)


def test_three_files_give_the_stretch_that_all_share(tmp_path):
    starts_s = {"eeg": 0, "gaze": 3, "face": 5}
    files = [write(tmp_path, name, DATE_S + at_s, 12) for name, at_s in starts_s.items()]
    np.testing.assert_allclose(spans(files), [[5, 7], [2, 7], [0, 7]], atol=0.01)


def test_files_of_other_lengths_or_days_are_refused_until_their_start_is_given(tmp_path):
    told = {"markers": {"stream_starts_s": {"gaze": 3}}}
    for start_s, cause in (DATE_S + 86_400, "do not overlap"), (0, "last 20 and 17 s"):
        files = [write(tmp_path, "eeg", DATE_S, 20), write(tmp_path, "gaze", start_s, 17)]
        with pytest.raises(ak.InputError, match=f"{cause}.*stream_starts_s"):
            spans(files)
        np.testing.assert_allclose(spans(files, told), [[3, 17], [0, 17]], atol=0.01)
    assert spans(files, whole_trials=True)[:, 0].tolist() == [0, 0]


def read_table(folder, eeg, gaze, config=None, **columns):
    files = {"eeg": write(folder, "eeg", *eeg), "gaze": write(folder, "gaze", *gaze)}
    return ak.read_study(pd.DataFrame({"subject": "p", "duration": 2, **files, **columns}), config)


@pytest.mark.parametrize(
    ("eeg", "gaze", "expected"),
    [
        ((DATE_S, 20), (DATE_S + 6, 20), [1, 4]),
        ((0, 20, 8), (500, 15, 2), [1, 4]),
        ((0, 20, 8), (500, 20, 2), [1, 4]),
        ((0, 20, 8), (500, 15, 8.03), [7, 10]),
        ((0, 20), (500, 15), [7, 10]),
    ],
)
def test_a_tables_onsets_are_converted_by_dates_and_markers(tmp_path, eeg, gaze, expected):
    study = read_table(tmp_path, eeg, gaze, onset=[7, 10])
    assert study.spans("eeg")[0].tolist() == [7, 10]
    np.testing.assert_allclose(study.spans("gaze")[0], expected, atol=0.01)
    assert any("lined up by" in note.text for note in study.notes) == (expected != [7, 10])


def test_samples_in_memory_are_lined_up_by_their_dates_too():
    time_s = DATE_S + np.arange(1000) / 50
    gaze = pd.DataFrame({"time": time_s, "x_deg": 1, "y_deg": 2})
    study = ak.read_study({"gaze": gaze, "body": pd.DataFrame({"time": time_s + 6, "eda": 3.0})})
    spans_s = [np.ravel(study.spans(name)) for name in ("gaze", "body")]
    np.testing.assert_allclose(spans_s, [[6, 14], [0, 14]], atol=0.03)


def test_a_tables_own_onsets_overrule_the_files(tmp_path):
    study = read_table(tmp_path, (0, 20, 8), (500, 15, 2), onset=[7, 10], gaze_onset=[7, 10])
    assert study.spans("gaze")[0].tolist() == [7, 10]


UNEVEN_S = np.array([4, 5, 7, 11, 13, 16, 17])


@pytest.mark.parametrize(
    ("eeg", "gaze", "cause"),
    [
        ((DATE_S, 20), (DATE_S + 86_400, 15), "do not overlap"),
        ((0, 20, [2, 8, 13]), (0, 15, [1, 3, 11]), "same intervals"),
        ((0, 20, [2, 8, 13]), (0, 20, [1, 3, 11]), "same intervals"),
        ((0, 20, [2, 6, 10, 14]), (0, 15, [3, 7, 11]), "more than one way"),
        ((0, 20, [*UNEVEN_S]), (0, 15, [*UNEVEN_S - 3], "clip_on"), "other names"),
    ],
)
def test_files_that_deny_a_common_start_are_refused_until_it_is_stated(tmp_path, eeg, gaze, cause):
    with pytest.raises(ak.InputError, match=f"gaze.csv.*{cause}.*stream_starts_s = {{gaze = 0}}"):
        read_table(tmp_path, eeg, gaze, onset=[7, 10])
    for remedy in (
        {"config": {"markers": {"stream_starts_s": {"gaze": 0}}}},
        {"gaze_onset": [7, 10]},
    ):
        study = read_table(tmp_path, eeg, gaze, onset=[7, 10], **remedy)
        assert study.spans("gaze")[0].tolist() == [7, 10]


def test_markers_in_one_rhythm_line_files_up_once_they_are_declared_the_same(tmp_path):
    eeg, gaze = (0, 20, [*UNEVEN_S]), (0, 15, [*UNEVEN_S - 3], "clip_on")
    study = read_table(tmp_path, eeg, gaze, {"markers": {"same": {"clip_on": "go"}}}, onset=[7, 10])
    np.testing.assert_allclose(study.spans("gaze")[0], [4, 7], atol=0.01)


@pytest.mark.parametrize(
    ("eeg", "gaze"),
    [
        ((0, 20, [2, 6, 10, 14]), (0, 15, [2, 6, 10])),
        ((0, 20, [2, 14]), (0, 15, [2, 14.2])),
        ((0, 20, [*UNEVEN_S]), (0, 23, [*UNEVEN_S], "clip_on")),
        ((0, 20, [*UNEVEN_S]), (0, 15, [1, 3, 6, 8, 12, 14], "click")),
    ],
)
def test_markers_that_meet_or_tell_nothing_leave_the_onsets_as_they_are(tmp_path, eeg, gaze):
    assert read_table(tmp_path, eeg, gaze, onset=[7, 10]).spans("gaze")[0].tolist() == [7, 10]


def test_one_streams_own_onsets_leave_another_to_be_lined_up(tmp_path):
    face = write(tmp_path, "face", DATE_S + 5, 15)
    columns = {"onset": [7, 10], "gaze_onset": [1, 4], "face": face}
    study = read_table(tmp_path, (DATE_S, 20), (0, 15), **columns)
    onsets_s = [study.spans(name)[0] for name in ("gaze", "face")]
    np.testing.assert_allclose(onsets_s, [[1, 4], [2, 5]], atol=0.01)


def test_a_gap_among_a_streams_own_onsets_is_refused(tmp_path):
    with pytest.raises(ak.InputError, match="'gaze_onset' is empty"):
        read_table(tmp_path, (0, 20), (0, 15), onset=[7, 10], gaze_onset=[1, None])
    study = read_table(tmp_path, (0, 20), (0, 15), onset=[7, 10], gaze_onset=[7, None])
    assert study.spans("gaze")[0].tolist() == [7, 10]


def test_no_stated_start_is_ignored(tmp_path):
    def onsets_s(**starts_s):
        config = {"markers": {"stream_starts_s": starts_s}}
        return read_table(tmp_path, (0, 20), (0, 20), config, onset=[7, 10]).spans("gaze")[0]

    with pytest.raises(ak.InputError, match="one of the streams"):
        onsets_s(eyes=3)
    with pytest.raises(ak.InputError, match=r"stream_starts_s = \{gaze = -3\}"):
        onsets_s(eeg=3)
    assert onsets_s(gaze=-3).tolist() == onsets_s(eeg=5, gaze=2).tolist() == [10, 13]


def test_a_rest_without_markers_does_not_hide_those_of_the_trials(tmp_path):
    (rest := tmp_path / "rest").mkdir()
    eeg = [write(rest, "eeg", 0, 20), write(tmp_path, "eeg", 0, 20, 8)]
    gaze = [write(rest, "gaze", 0, 20), write(tmp_path, "gaze", 0, 15, 2)]
    table = pd.DataFrame({"subject": "p", "baseline": [True, False], "eeg": eeg, "gaze": gaze})
    study = ak.read_study(table)
    np.testing.assert_allclose(study.spans("eeg")[0], [0, 6], atol=0.01)
    np.testing.assert_allclose(study.spans("gaze")[1], [np.nan, 14], atol=0.01)
