import numpy as np
import pytest

from affectkit.datasets import read_dataset, recognise
from affectkit.errors import InputError
from tests.datasets.layouts import deap, write_deap
from tests.datasets.reading import assert_stamped, features_of, noted, recordings

RATINGS = ["valence", "arousal", "dominance", "liking"]


def identity(row):
    return int(row.subject[1:]), int(row.stimulus.removeprefix("video"))


def assert_rated(study, videos):
    for row in study.trials[~study.trials["baseline"]].itertuples():
        person, video = identity(row)
        assert [float(getattr(row, name)) for name in RATINGS] == list(
            deap.ratings(person, videos)[video - 1]
        )


@pytest.mark.parametrize(("form", "sheet"), [("python", True), ("python", False), ("matlab", True)])
def test_preprocessed_rows_are_in_the_videos_order(tmp_path, form, sheet):
    study = read_dataset(
        write_deap(tmp_path, (2, 23), videos=12, seconds=2, form=form, sheet=sheet)
    )
    assert (study.name, len(study), study.trials["baseline"].sum()) == ("DEAP", 48, 24)
    assert_rated(study, 12)
    assert study.numbered_by_place is not sheet
    for row, eeg in recordings(study.take(~study.trials["baseline"].to_numpy()), "eeg"):
        person, video = identity(row)
        assert_stamped(eeg, person, video)
        assert video == (
            deap.order_of_showing(person, 12)[int(row.trial) - 1] if sheet else int(row.trial)
        )
    assert list(eeg.channels) == deap.GENEVA
    features = features_of(study, "de")
    assert features["de"].axes["band"] == ("theta", "alpha", "beta", "gamma")
    spans = features.spans
    assert spans[["onset_s", "end_s"]].drop_duplicates().to_numpy().tolist() == [[0, 3], [3, 5]]
    assert len(noted(study, "lacks these people")) == 30
    assert not noted(study, "flipped")


def test_body_signals_follow_arousal(tmp_path):
    study = read_dataset(write_deap(tmp_path, (1,), videos=8, seconds=20))
    study = study.take(~study.trials["baseline"].to_numpy())
    table = features_of(study, "body").to_frame()
    for measure in ("body_pulse_rate_per_min", "body_breath_rate_per_min"):
        assert np.corrcoef(table[measure], study.numbers("arousal"))[0, 1] > 0.6


def test_preprocessed_skin_is_not_judged_as_microsiemens(tmp_path):
    _, body = next(recordings(read_dataset(write_deap(tmp_path, (1,), videos=2)), "body"))
    assert [kind for kind, trace in body.traces.items() if trace.is_arbitrary] == ["skin"]


def test_the_flipped_copy_is_refused_or_overruled_by_the_sheet(tmp_path):
    write_deap(tmp_path, (1,), seconds=0, flipped=True)
    study = read_dataset(tmp_path / "data_preprocessed_python")
    assert_rated(study, 40)
    assert noted(study, "flipped") == ["s01.dat"]
    next(tmp_path.rglob("*.csv")).unlink()
    with pytest.raises(InputError, match=r"s01\.dat.*flipped.*participant_ratings\.csv"):
        read_dataset(tmp_path)


@pytest.mark.parametrize("person", [1, 28])
def test_originals_join_ratings_through_the_order_of_showing(tmp_path, person):
    study = read_dataset(write_deap(tmp_path, (person,), videos=28, form="original", rate_hz=8))
    assert_rated(study, 28)
    seen = 0
    for row, eeg in recordings(study, "eeg"):
        if row.trial == "rest":
            expected = deap.video_eeg(person, 0, 5, 120 * 8, 8)
        elif not row.baseline:
            expected, seen = deap.video_eeg(*identity(row), float(row.valence), 65 * 8, 8), seen + 1
        else:
            continue
        np.testing.assert_allclose(eeg.samples_uv, expected - expected.mean(axis=0), atol=0.05)
    lost = [f"s28 trial {trial}" for trial in (24, 25, 26)] if person == 28 else []
    assert (noted(study, "no marker"), seen, study.trials["trial"][0]) == (
        lost,
        28 - len(lost),
        "rest",
    )
    _, body = next(recordings(study, "body"))
    np.testing.assert_allclose(body.traces["skin"].samples, 5, rtol=1e-3)


def test_originals_need_the_sheet_and_a_marker_for_each_rating(tmp_path):
    write_deap(tmp_path, (1,), videos=2, form="original", rate_hz=8, sheet=False)
    with pytest.raises(InputError, match=r"Put participant_ratings\.csv"):
        read_dataset(tmp_path)
    write_deap(tmp_path / "other", (1,), videos=3, seconds=0)
    next(tmp_path.rglob("*.dat")).unlink()
    with pytest.raises(InputError, match="marks 2 videos, but 3 were rated"):
        read_dataset(tmp_path)


def test_face_videos_are_numbered_in_the_order_of_showing(tmp_path):
    study = read_dataset(write_deap(tmp_path, (3, 23), videos=6, seconds=1, face_frames=2))
    filmed = study.take(study.trials["face"].notna().to_numpy())
    assert filmed.trial_names(np.arange(len(filmed))) == [
        f"s03 trial {trial}" for trial in range(1, 6)
    ]
    upturn = features_of(filmed, "face").to_frame()["face_mouth_left_edges_120_mean"]
    assert np.corrcoef(upturn, filmed.numbers("valence"))[0, 1] > 0.8


def test_a_cut_off_file_is_named(tmp_path):
    path = next(write_deap(tmp_path, (1,), videos=12, seconds=1).rglob("*.dat"))
    path.write_bytes(path.read_bytes()[:-1000])
    with pytest.raises(InputError, match=r"s01\.dat: It cannot be read.*damaged"):
        read_dataset(tmp_path)


def test_a_labs_own_files_are_not_taken_for_deap(tmp_path):
    for name in ("s01.bdf", "s02.mat", "s03.dat", "s03.vhdr"):
        (tmp_path / name).touch()
    assert recognise(tmp_path) is None
