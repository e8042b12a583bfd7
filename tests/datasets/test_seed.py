import pickle

import numpy as np
import pytest

from affectkit.datasets import read_dataset, recognise
from affectkit.errors import InputError
from tests.datasets.layouts import seed, write_seed, write_seed_iv, write_seed_v
from tests.datasets.layouts.signals import features
from tests.datasets.reading import assert_stamped, features_of, noted, recordings

SEED_CODES = {"negative": -1, "neutral": 0, "positive": 1}
SEED_IV_CODES = {"neutral": 0, "sad": 1, "fear": 2, "happy": 3}
SEED_V_CODES = {"disgust": 0, "fear": 1, "sad": 2, "neutral": 3, "happy": 4}


@pytest.fixture(scope="module")
def seed_folder(tmp_path_factory):
    return write_seed(tmp_path_factory.mktemp("seed"), people=(2, 10))


def planted(row, shape, codes):
    """What the fixture wrote for this row, if the row has the right label."""
    return features(int(row.subject), int(row.trial), shape, codes[row.emotion], int(row.session))


def test_seed_signals_land_by_the_numbers_in_their_names(seed_folder):
    study = read_dataset(seed_folder)
    assert (study.name, len(study), study.trials["stimulus"].nunique()) == ("SEED", 90, 15)
    for row, eeg in recordings(study, "eeg"):
        assert_stamped(eeg, int(row.subject), int(row.trial), int(row.session))
        assert SEED_CODES[row.emotion] == seed.SEED_LABELS[int(row.trial) - 1]
    assert ([name.upper() for name in eeg.channels], eeg.rate_hz) == (seed.CHANNELS, 200)
    assert noted(study, "lacks these people") == [
        str(one) for one in range(1, 16) if one not in (2, 10)
    ]


def test_seed_eye_features_are_cut_at_the_clips_lengths(seed_folder):
    cut = list(recordings(read_dataset(seed_folder), "gaze"))
    assert len(cut) == 90
    for row, eyes in cut:
        shape = (seed.SEED_SECONDS[int(row.trial) - 1] // 4, 33)
        np.testing.assert_array_equal(eyes.values["eye_features"], planted(row, shape, SEED_CODES))


def test_shipped_features_keep_their_axes_and_are_marked_as_smoothed(seed_folder):
    study = read_dataset(seed_folder / "SEED_EEG/ExtractedFeatures_1s")
    found = features_of(study, "de", "psd_moving_average", "dcau")
    expected = np.array(
        [planted(row, (2, 5, 62), SEED_CODES).mean(axis=0) for row in study.trials.itertuples()]
    )
    np.testing.assert_allclose(found["de"].values, expected, rtol=1e-6)
    np.testing.assert_allclose(found["psd_moving_average"].values, expected + 110, rtol=1e-6)
    assert found["dcau"].values.shape == (90, 5, 23)
    assert noted(study, "smoothed")
    picked = features_of(study, "de", channels=("oz", "FP1"), bands=("gamma",))["de"]
    assert picked.axes == {"band": ("gamma",), "channel": ("Oz", "Fp1")}
    np.testing.assert_allclose(picked.values[:, 0], expected[:, 4, [59, 0]], rtol=1e-6)
    with pytest.raises(InputError, match="no channel 'Cz9'"):
        features_of(study, "de", channels=("Cz9",))


def test_a_session_that_cannot_be_numbered_gets_no_eye_features(tmp_path):
    study = read_dataset(write_seed(tmp_path, people=(1,), sessions=2, forms=("features", "eyes")))
    assert study.modalities == ("eeg",)
    assert noted(study, "rank of its date") == ["1"]
    assert noted(study, "lacks these sessions") == ["1 session 3"]


def test_seed_multimodal_stands_alone(tmp_path):
    study = read_dataset(
        write_seed(tmp_path, people=(8,), sessions=1, forms=("multimodal", "eyes"))
    )
    found = features_of(study, "de", "eye_features", window_s=4)
    rows = study.trials.itertuples()
    expected = [
        planted(row, (length // 4, 5, 62), SEED_CODES)
        for row, length in zip(rows, seed.SEED_SECONDS, strict=True)
    ]
    np.testing.assert_allclose(found["de"].values, np.concatenate(expected), rtol=1e-6)
    assert found["eye_features"].values.shape == (499 + 343, 33)
    assert found["eye_features"].axes["feature"][11:13] == ("pupil12", "eye13")


def test_eye_features_of_another_length_are_refused(tmp_path):
    write_seed(tmp_path, people=(8,), sessions=1, forms=("eyes",))
    halves = {"train_data_eye": np.ones((498, 33)), "test_data_eye": np.ones((343, 33))}
    next(tmp_path.rglob("8_1")).write_bytes(pickle.dumps(halves))
    with pytest.raises(InputError, match=r"8_1: it has 841 windows"):
        features_of(read_dataset(tmp_path), "eye_features")


def test_seed_iv(tmp_path):
    write_seed_iv(tmp_path, people=(10,), windows=1)
    study = read_dataset(tmp_path)
    assert (study.name, study.trials["stimulus"].nunique()) == ("SEED-IV", 72)
    assert noted(study, "shipped = true")
    for row, eeg in recordings(study, "eeg"):
        assert_stamped(eeg, 10, int(row.trial), int(row.session))
    (tmp_path / "study.toml").write_text("[dataset]\nshipped = true")
    found = features_of(read_dataset(tmp_path), "de", "eye_features")
    for name, shape in (("de", (1, 5, 62)), ("eye_features", (1, 31))):
        expected = [planted(row, shape, SEED_IV_CODES)[0] for row in study.trials.itertuples()]
        np.testing.assert_allclose(found[name].values, expected, rtol=1e-6)


def test_short_windows_share_the_shipped_window_that_they_lie_in(tmp_path):
    study = read_dataset(write_seed_iv(tmp_path, people=(1,), sessions=1, forms=("eyes",)))
    short, own = (features_of(study, "eye_features", window_s=length) for length in (2, 4))
    np.testing.assert_array_equal(
        short["eye_features"].values, own["eye_features"].values.repeat(2, axis=0)
    )
    assert noted(short, "windows share them")


def test_seed_v_features(tmp_path):
    study = read_dataset(write_seed_v(tmp_path, people=(1, 10)))
    assert (study.name, len(study), study.trials["stimulus"].nunique()) == ("SEED-V", 90, 45)
    found = features_of(study, "de", "eye_features", window_s=4)
    de, eyes = (
        np.concatenate([planted(row, shape, SEED_V_CODES) for row in study.trials.itertuples()])
        for shape in ((2, 62, 5), (2, 33))
    )
    np.testing.assert_allclose(found["de"].values, de.swapaxes(1, 2), rtol=1e-6)
    np.testing.assert_allclose(found["eye_features"].values, eyes, rtol=1e-6)


def test_seed_v_raw_files_go_by_session_and_prefer_the_repaired_twin(tmp_path):
    study = read_dataset(write_seed_v(tmp_path, people=(7,), forms=("signals",), rate_hz=4))
    windows = dict.fromkeys("123", 0)
    for row, eeg in recordings(study, "eeg"):
        assert eeg.bad_channels == (("FC4",) if row.session == "1" else ())
        assert_stamped(eeg.pick(eeg.channels[:20]), 7, int(row.trial), int(row.session))
        assert eeg.samples_uv[-1, 3] == pytest.approx(61)
        windows[row.session] += eeg.duration_s // 4
    assert list(windows.values()) == [681, 541, 601]


def test_a_damaged_file_is_named(tmp_path):
    write_seed(tmp_path, people=(1,), sessions=1, forms=("signals",))
    path = next(tmp_path.rglob("1_*.mat"))
    path.write_bytes(path.read_bytes()[:300_000])
    with pytest.raises(InputError, match=path.name):
        features_of(read_dataset(tmp_path), "de")


def test_a_renamed_folder_is_known_by_its_labels(tmp_path):
    write_seed(tmp_path, people=(1,), sessions=1, forms=("signals",))
    folder = (tmp_path / "SEED_EEG/Preprocessed_EEG").rename(tmp_path / "mine")
    assert recognise(folder).name == "SEED"
    (folder / "label.mat").unlink()
    assert recognise(folder) is None


def test_a_trials_eye_features_come_as_a_sequence_of_one_length(tmp_path):
    study = read_dataset(write_seed_iv(tmp_path, people=(1,), sessions=1, forms=("eyes",)))
    steps = features_of(study, "eye_steps")["eye_steps"].values
    windows = features_of(study, "eye_features", window_s=4)
    for trial, own in enumerate(steps):
        course = windows["eye_features"].values[windows.trial_ids == trial]
        np.testing.assert_allclose(own, course[np.arange(32) * len(course) // 32], rtol=1e-6)
