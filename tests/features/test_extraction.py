from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import affectkit as ak
from affectkit.study.sources import Source
from tests.studies import in_memory, noisy_trial, tone


def alpha_power(table, **options):
    return ak.extract_features(table, sets="power", bands="alpha", cache=False, **options)


def three_tones():
    return in_memory(np.concatenate([tone(10, size, 4) for size in (10, 20, 30)])[None], ["Oz"])


def test_trials_are_cut_by_onset_and_duration_whatever_the_row_order():
    table = pd.DataFrame({"subject": "p", "eeg": three_tones(), "onset": [8, 0, 4], "duration": 4})
    np.testing.assert_allclose(alpha_power(table)["power"].flat[:, 0], [450, 50, 200], rtol=0.05)


def test_a_long_file_is_read_once_for_all_its_trials(tmp_path):
    reads = []

    def reader(path, config):
        reads.append(path.name)
        return {"": three_tones()}

    for name in "ab":
        (tmp_path / name).touch()
    sources = [Source(Path(tmp_path, name), reader=reader) for name in "aaabbb"]
    alpha_power(
        pd.DataFrame({"subject": "p", "eeg": sources, "onset": [0, 4, 8] * 2, "duration": 4})
    )
    assert sorted(reads) == ["a", "b"]


def test_trials_of_unequal_length_or_without_a_recording_keep_their_rows():
    random = np.random.default_rng(0)
    recordings = [in_memory(noisy_trial(random, seconds=length)) for length in (5, 2, 1)]
    table = pd.DataFrame({"subject": "p", "eeg": [*recordings, None], "age": 30})
    features = alpha_power(table, window=2, inputs="eeg,age")
    assert features.rows["trial"].tolist() == ["1", "1", "2", "3", "4"]
    assert features.rows["start_s"].tolist() == [0, 2, 0, 0, 0]
    assert features["power"].present.tolist() == [True, True, True, False, False]
    assert features["person_columns"].flat[:, 0].tolist() == [30] * 5
    assert {note.place for note in features.notes} >= {"p trial 3", "p trial 4"}


def test_a_trial_past_the_end_of_its_file_is_refused_by_line():
    table = pd.DataFrame({"subject": "p", "eeg": three_tones(), "onset": [0, 10], "duration": 4})
    with pytest.raises(ak.InputError, match=r"line 2.*starts at 10 s.*0 to 12 s"):
        alpha_power(table)


def test_columns_are_grouped_by_what_they_vary_with():
    table = pd.DataFrame(
        {
            "subject": ["a", "a", "b", "b"],
            "stimulus": ["x", "y", "x", "y"],
            "age": [20, 20, 30, 30],
            "shown": ["sad", "Happy", "sad", "Happy"],
            "reaction_s": ["0,5", "0,75", "", "1"],
        }
    )
    features = ak.extract_features(table, inputs="age,shown,REACTION_S")
    assert features["person_columns"].axes == {"column": ("age",)}
    assert features["stimulus_columns"].flat.tolist() == [[0, 1], [1, 0]] * 2
    np.testing.assert_equal(features["trial_columns"].flat[:, 0], [0.5, 0.75, np.nan, 1])


@pytest.mark.parametrize(
    ("inputs", "message"),
    [("duration", "never an input"), ("scor", "Did you mean 'score'"), ("score", "line 3: '3x'")],
)
def test_a_wrong_input_column_is_explained(inputs, message):
    table = pd.DataFrame({"subject": "p", "duration": 4, "score": ["1", "2", "3x"]})
    with pytest.raises(ak.InputError, match=message):
        ak.extract_features(table, inputs=inputs)
