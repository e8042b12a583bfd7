import json
import shutil
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import pytest
from pytest import approx

import affectkit as ak
from affectkit.errors import InputError
from affectkit.study.folder import read_study
from tests.study.recordings import study_of, texts, write_edf

EXAMPLES = Path(__file__).parents[2] / "examples"
MARKERS = [(1, "rest"), (10, "S  1"), (14, "stop"), (20, "S  2"), (25, "stop"), (58, "S  1")]


def cut(tmp_path, markers, trials=None):
    write_edf(tmp_path / "p01.edf", MARKERS)
    (tmp_path / "study.toml").write_text(f"[markers]\n{markers}")
    if trials:
        (tmp_path / "trials.csv").write_text(trials)
    return read_study(tmp_path)


def spans(study):
    return np.column_stack(study.spans("eeg")).tolist()


def test_markers_alone_make_a_study(tmp_path):
    study = cut(tmp_path, 'trials = {1 = "calm", S2 = "tense"}\nend = "stop"\nrest = "rest"')
    assert spans(study) == [[1, 9], [10, 4], [20, 5]]
    assert study.trials[["subject", "trial", "condition", "baseline"]].to_numpy().tolist() == [
        ["p01", "rest1", "", True],
        ["p01", "1", "calm", False],
        ["p01", "2", "tense", False],
    ]
    assert "nothing marks the trial's end. p01 trial 3" in texts(study)


def test_trials_past_the_end_or_without_a_baseline_are_named(tmp_path):
    study = cut(
        tmp_path, 'trials = "S*"\nend = "stop"\nstart_s = 0.5\nduration_s = 3\nbaseline_s = 11'
    )
    assert spans(study) == [[20.5, 3]]
    assert "before its recording. p01 trial 1" in texts(study)
    assert "past the end of its recording. p01 trial 3" in texts(study)


@pytest.mark.parametrize(
    ("markers", "message"),
    [
        ('trials = "S 7"\nduration_s = 1', r"p01.edf.*S 7.*never occurs.*'S  1' \(2\)"),
        ("trials = [1, 7]\nduration_s = 1", "'7' never occurs in any recording"),
        ('trials = 1\nend = "halt"', "halt, which should end a trial, never occurs"),
        ("trials = 1", "nothing ends them"),
        ("trials = 1\nduration_s = 500", "no trial can be cut"),
        ("trials = 1\nduration = 5", "Did you mean 'duration_s'"),
    ],
)
def test_mistaken_markers_are_refused(tmp_path, markers, message):
    with pytest.raises(InputError, match=message):
        cut(tmp_path, markers)


def test_a_table_may_list_recordings_or_name_each_trial_s_marker(tmp_path):
    markers = "trials = [1, 2]\nduration_s = 1"
    listed = cut(tmp_path, markers, "subject,eeg,group\nann,p01.edf,b\n")
    assert (spans(listed), set(listed.trials["group"])) == ([[10, 1], [20, 1], [58, 1]], {"b"})
    rows = "subject,eeg,marker\nann,p01.edf,2\nann,p01.edf,1\n"
    assert spans(cut(tmp_path, markers, rows + "ann,p01.edf,1\n")) == [[20, 1], [10, 1], [58, 1]]
    with pytest.raises(InputError, match="1 rows name the marker '1', but it starts 2"):
        cut(tmp_path, markers, rows)


def mne_epochs():
    samples = np.random.default_rng(0).normal(0, 1e-5, (3, 2, 100))
    events = np.array([[100, 0, 1], [300, 0, 2], [500, 0, 1]])
    metadata = pd.DataFrame({"valence": [3, 8, 4]})
    info = mne.create_info(["F3", "F4"], 100, "eeg")
    return mne.EpochsArray(
        samples, info, events, -0.2, {"sad": 1, "glad": 2}, metadata=metadata, verbose="error"
    )


def samples_of(study, trial_id):
    source = study.trials["eeg"][trial_id]
    return source.read("eeg", study.config)[source.part].samples_uv


def test_epochs_are_trials_from_a_file_or_from_memory(tmp_path):
    epochs = mne_epochs()
    epochs.save(tmp_path / "p01-epo.fif", verbose="error")
    cell = np.empty(1, dtype=object)
    cell[0] = epochs
    for study in read_study(tmp_path / "p01-epo.fif"), study_of(eeg=cell):
        assert study.trials["condition"].tolist() == ["sad", "glad", "sad"]
        assert study.numbers("valence").tolist() == [3, 8, 4]
        assert study.spans("eeg")[0] == approx(0.2)
        assert samples_of(study, 1) == approx(epochs.get_data()[1] * 1e6, abs=1e-4)


def test_a_files_metadata_keeps_columns_whose_names_are_taken(tmp_path):
    epochs = mne_epochs()
    epochs.metadata = epochs.metadata.assign(condition=[*"abb"], face=["ann", "bo", "ann"])
    epochs.save(tmp_path / "p01-epo.fif", verbose="error")
    study = read_study(tmp_path / "p01-epo.fif")
    first = study.trials.loc[0, ["condition", "metadata_condition", "metadata_face"]]
    assert first.tolist() == ["sad", "a", "ann"]
    assert "now called metadata_condition, metadata_face" in texts(study)


def test_a_column_picks_epochs_of_an_array(tmp_path):
    samples = mne_epochs().get_data() * 1e6
    np.save(tmp_path / "a.npy", samples)
    (tmp_path / "study.toml").write_text("[eeg]\nrate_hz = 100\n")
    (tmp_path / "trials.csv").write_text("subject,eeg,epoch\np1,a.npy,3\np1,a.npy,1\n")
    assert samples_of(read_study(tmp_path), 0) == approx(samples[2], abs=1e-4)


def test_arrays_in_memory_need_rate_channels_and_unit():
    arrays = list(mne_epochs().get_data())
    config = {"eeg": {"rate_hz": 100, "channels": ["F3", "F4"], "unit": "V"}}
    assert samples_of(study_of(config, eeg=arrays), 2) == approx(arrays[2] * 1e6, abs=1e-4)
    with pytest.raises(InputError, match=r"line 2: An array does not say its rate"):
        study_of(eeg=arrays)


def test_a_bids_folder_is_a_study_of_its_lasting_events(tmp_path):
    (tmp_path / "dataset_description.json").write_text(json.dumps({"Name": "a"}))
    (tmp_path / "participants.tsv").write_text("participant_id\tage\nsub-01\t25\nsub-02\tn/a\n")
    for name in "sub-01/eeg/sub-01_task-film", "sub-02/eeg/sub-02_task-film":
        write_edf(tmp_path / f"{name}_eeg.edf")
        (tmp_path / f"{name}_events.tsv").write_text(
            "onset\tduration\ttrial_type\tstim_file\tvalence\n"
            "20\t5\tglad\tb.mp4\t8\n3\t0\tkey\tn/a\tn/a\n5\t4\tsad\ta.mp4\tn/a\n"
        )
    study = read_study(tmp_path)
    assert spans(study) == [[5, 4], [20, 5]] * 2
    assert study.trials.loc[
        1, ["subject", "trial", "stimulus", "trial_type", "valence", "age"]
    ].tolist() == [*("sub-01", "film_2", "b.mp4", "glad", "8", "25")]
    assert samples_of(study, 3).shape == (2, 3840)


def test_real_bids_folder_without_lasting_events_has_whole_recordings(shared_data):
    study = read_study(shared_data / "formats/eeg/bids/tiny_bids")
    assert study.trials[["subject", "task", "age"]].to_numpy().tolist() == [
        ["sub-01", "rest", "29"]
    ]


@pytest.mark.parametrize(
    ("name", "counts"),
    [("eeglab", {"stimulus": 80, "response": 74}), ("muse", {"house": 39, "face": 34})],
)
def test_real_recordings_are_scored_with_only_a_study_toml(shared_data, tmp_path, name, counts):
    for file in [*(shared_data / "formats/eeg" / name).iterdir(), EXAMPLES / name / "study.toml"]:
        shutil.copyfile(file, tmp_path / file.name)
    ak.evaluate(tmp_path, target="condition", out=tmp_path / "out")
    predictions = pd.read_csv(tmp_path / "out/predictions.csv")
    assert predictions["true"].value_counts().to_dict() == counts
    if name == "eeglab":
        assert (predictions["true"] == predictions["predicted"]).mean() > 0.6


@pytest.mark.parametrize("markers", [[], MARKERS])
def test_a_lone_recording_is_one_trial_unless_its_markers_last(tmp_path, markers):
    whole = read_study(write_edf(tmp_path / "a.edf", markers))
    np.testing.assert_array_equal(spans(whole), [[0, np.nan]])
    assert ("'stop' (2)" in texts(whole)) == bool(markers)
    assert spans(read_study(write_edf(tmp_path / "b.edf", [(3, "film", 8)]))) == [[3, 8]]


def test_a_marker_in_fullwidth_letters_starts_a_trial_too(tmp_path):
    wide = "".join(chr(ord(letter) + 0xFEE0) for letter in "Go1")
    path = write_edf(tmp_path / "a.edf", [(5, "go1"), (15, wide)])
    study = study_of({"markers": {"trials": {"go1": "start"}, "duration_s": 2}}, eeg=[path])
    assert study.spans("eeg")[0].tolist() == [5, 15]
