from dataclasses import replace

import numpy as np
import pytest

from affectkit.cli.studies import datasets
from affectkit.datasets import read_dataset, recognise
from affectkit.errors import InputError
from tests.datasets.layouts import (
    affec,
    others,
    write_affec,
    write_dreamer,
    write_esee,
    write_faced,
)
from tests.datasets.layouts.signals import features
from tests.datasets.reading import assert_stamped, features_of, noted, recordings


@pytest.mark.parametrize("compressed", [True, False])
def test_dreamer(tmp_path, compressed):
    study = read_dataset(
        write_dreamer(tmp_path, 2, seconds=1, compressed=compressed) / "DREAMER.mat"
    )
    assert (study.name, len(study), study.trials["baseline"].sum()) == ("DREAMER", 72, 36)
    backwards = replace(study, trials=study.trials[::-20])
    for row, eeg in [*recordings(study, "eeg"), *recordings(backwards, "eeg")]:
        person, clip = int(row.subject), int(row.trial.split()[0])
        assert_stamped(eeg, person, clip, session=int(not row.baseline), offset_uv=4000)
        assert eeg.duration_s == 1 + (row.trial == "1")
        if not row.baseline:
            rated = [int(row.valence), int(row.arousal), int(row.dominance)]
            assert rated == others.dreamer_scores(person)[:, clip - 1].tolist()
    assert list(eeg.channels) == others.DREAMER_CHANNELS
    assert next(recordings(study, "body"))[1].traces["ecg"].rate_hz == 256
    assert study.trials["intended_emotion"][[1, 35]].tolist() == ["calmness", "surprise"]


def test_a_dreamer_of_one_person(tmp_path):
    study = read_dataset(write_dreamer(tmp_path, 1, seconds=1))
    assert study.trials["subject"].tolist() == ["1"] * 36
    assert_stamped(next(recordings(study, "eeg"))[1], 1, 1, session=0, offset_uv=4000)


def test_a_cut_off_dreamer_is_named(tmp_path):
    path = write_dreamer(tmp_path, 1, seconds=1) / "DREAMER.mat"
    path.write_bytes(path.read_bytes()[:100_000])
    with pytest.raises(InputError, match=r"DREAMER\.mat: It cannot be read.*damaged"):
        read_dataset(tmp_path)


@pytest.mark.parametrize("gain", [1, 1e-6])
def test_faced_arrays_are_in_clip_order_and_ratings_in_the_order_of_showing(tmp_path, gain):
    study = read_dataset(write_faced(tmp_path, (0, 122), seconds=1, gain=gain))
    names = "anger disgust fear sadness neutral amusement inspiration joy tenderness".split()  # noqa: SIM905
    for row, eeg in recordings(study, "eeg"):
        clip = int(row.stimulus[-2:])
        assert_stamped(eeg, int(row.subject[3:]), clip)
        assert (int(row.trial), row.emotion) == (29 - clip, names[others.FACED_CLASSES[clip - 1]])
        assert row.polarity == (
            "negative" if clip <= 12 else "positive" if clip >= 17 else "neutral"
        )
        assert (float(row.arousal), float(row.valence)) == pytest.approx(
            (4 + clip / 100, 4.5 + clip / 100)
        )
    assert (len(study), eeg.channels[:3], eeg.channels[-2:]) == (
        56,
        ("Fp1", "Fp2", "Fz"),
        ("A2", "A1"),
    )


def test_faced_features(tmp_path):
    study = read_dataset(write_faced(tmp_path, (5,), forms=("features",)))
    found = features_of(study, "de", "psd", window_s=1)
    expected = np.concatenate(
        [
            features(5, clip, (2, 5, 32), level / 4)
            for clip, level in enumerate(others.FACED_CLASSES, start=1)
        ]
    )
    np.testing.assert_allclose(found["de"].values, expected, rtol=1e-6)
    np.testing.assert_allclose(found["psd"].values, expected + 10, rtol=1e-6)
    assert noted(study, "no ratings") == ["sub005"]


def test_esee(tmp_path):
    study = read_dataset(write_esee(tmp_path, (10,), seconds=2))
    assert (
        study.trials["emotion"].tolist()
        == ["anger", "tenderness", "disgust", "sadness", "neutral"] * 2
    )
    for row, gaze in recordings(study, "gaze"):
        right_mm = 3 + (int(row.trial) - 1) % 5 / 4
        sizes_mm = [np.nanmean(gaze.pupils[eye]) for eye in ("right", "left")]
        assert sizes_mm == pytest.approx([right_mm, right_mm + 1], abs=0.01)


def test_esee_as_released_says_how_to_export_it(tmp_path):
    (tmp_path / "eSEEd_v2.mat").touch()
    with pytest.raises(InputError, match="writetable"):
        read_dataset(tmp_path)


@pytest.mark.parametrize("nested", [False, True])
def test_affec_streams_line_up_with_their_trials(tmp_path, nested):
    clip = read_dataset(write_affec(tmp_path, ("acl", "xx2"), trials=3, nested=nested)).trials
    clip = clip["stimulus"].iloc[-1]
    (tmp_path / "stimuli.csv").write_text(f"stimulus,landmarks\n{clip},actor.csv\n")
    study = read_dataset(tmp_path)
    assert (study.trials["landmarks"] == "actor.csv").equals(study.trials["stimulus"] == clip)
    assert (study.name, len(study), study.trials["baseline"].sum()) == ("AFFEC", 24, 12)
    assert noted(study, "lacks these people") == ["sub-gone"]
    assert len(noted(study, "sidecar")) == 2
    assert set(study.trials["gender"]) == {"female"}
    assert {"age", *"OCEAN"} <= set(study.trials)

    study = study.take(~study.trials["baseline"].to_numpy())
    valence = study.numbers("f_emotion_v")
    assert valence.tolist() == [
        affec.VALENCE[affec.EMOTIONS.index(one)] for one in study.trials["trial_type"]
    ]
    table = features_of(study, "face", "body").to_frame()
    has_face = study.trials["subject"] == "sub-acl"
    np.testing.assert_allclose(
        table["face_AU12_r_mean"], np.where(has_face, valence / 2, np.nan), atol=0.01
    )
    np.testing.assert_allclose(table["body_skin_level_us"], 3 + valence, atol=0.1)
    for row, gaze in recordings(study, "gaze"):
        trial = gaze.cut(float(row.onset), float(row.duration))
        assert trial.pupils["left"].mean() == pytest.approx(20 + float(row.f_emotion_v), abs=0.01)
    for row, eeg in recordings(study, "eeg"):
        start = round((float(row.onset) - 2) * eeg.rate_hz)
        assert eeg.samples_uv[0, start + 1 : start + 3] == pytest.approx(
            [int(row.session), int(row.trial)], abs=0.01
        )


def test_a_folder_of_two_sets_or_of_none(tmp_path):
    assert recognise(tmp_path) is None
    with pytest.raises(InputError, match="none of SEED"):
        read_dataset(tmp_path)
    for name in ("DREAMER.mat", "s01.dat"):
        (tmp_path / name).touch()
    with pytest.raises(InputError, match="holds DEAP, DREAMER"):
        recognise(tmp_path)


def test_the_list_says_how_to_obtain_each_and_how_they_were_tested(capsys):
    datasets()
    printed = capsys.readouterr().out
    assert printed.count("obtain:") == 8
    assert "published layouts" in printed
