"""MNE objects, arrays and tables of samples, where files would go."""

import mne
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import affectkit as ak

mne.set_log_level("error")
ARRAY = {"rate_hz": 128, "channels": ["F3", "F4", "P3", "P4"], "unit": "V"}


@pytest.fixture(scope="module")
def people():
    return ak.example_epochs(people=3, trials=6)


def tone_raw(**more):
    """Noise on five channels, with 10 Hz of 20 µV on F4 from 4 to 6 s; its clock starts at 10 s."""
    volts = np.random.default_rng(0).normal(size=(5, 1280)) * 1e-6
    volts[1, 512:768] += 20e-6 * np.sin(2 * np.pi * 10 * np.arange(256) / 128)
    info = mne.create_info(["F3", "F4", "P3", "P4", "VEOG"], 128, [*["eeg"] * 4, "eog"])
    raw = mne.io.RawArray(volts, info, first_samp=1280)
    return raw.set_annotations(mne.Annotations(**more)) if more else raw


def samples(source, **options):
    return ak.extract_features(source, sets="raw", cache=False, **options)["raw"].values


def test_epochs_start_at_their_event_in_microvolts_without_bad_channels():
    raw = tone_raw()
    raw.info["bads"] = ["P4"]
    events = np.array([[1280 + 128, 0, 1], [1280 + 512, 0, 2]])
    epochs = mne.Epochs(raw, events, {"off": 1, "on": 2}, -0.5, 2 - 1 / 128, baseline=None)
    study = ak.read_study(epochs)
    assert study.trials["condition"].tolist() == ["off", "on"]
    found = samples(study)
    assert_allclose(found[1, 1], raw.get_data()[1, 512:768] * 1e6, atol=0.2)
    assert found.shape == (2, 4, 256)
    assert not np.isclose(found[:, 3], epochs.get_data("P4", tmin=0)[:, 0] * 1e6, atol=0.2).all()


def test_a_raw_is_cut_at_its_lasting_annotations_and_loses_its_bad_stretches():
    raw = tone_raw(onset=[1, 4, 1.5], duration=[2, 2, 0.25], description=["off", "on", "BAD_jump"])
    assert ak.read_study(raw).trials["condition"].tolist() == ["off", "on"]
    found = samples(raw)
    assert_allclose(found[1, 1], raw.get_data()[1, 512:768] * 1e6, atol=0.2)
    assert np.isnan(found[0, :, 64:96]).all()


def test_a_bad_stretch_that_was_kept_in_an_epoch_is_left_out():
    raw = tone_raw(onset=[4.5], duration=[0.25], description=["BAD_jump"])
    events = np.array([[1280 + 128, 0, 1], [1280 + 512, 0, 1]])
    epochs = mne.Epochs(raw, events, None, -0.5, 2, baseline=None, reject_by_annotation=False)
    lost = np.isnan(samples(epochs))
    assert lost[1, :, 64:96].all()
    assert not lost[0].any()
    assert not lost[1, :, :48].any()


def test_every_form_gives_the_same_features(people):
    def table(source, **more):
        frame = ak.extract_features(ak.read_study(source, **more), cache=False).to_frame()
        return frame[["subject", "trial", "mood", *frame.filter(like="de_")]]

    joined = mne.concatenate_epochs(people)
    expected = table(people)
    assert expected["subject"].unique().tolist() == ["p01", "p02", "p03"]
    pd.testing.assert_frame_equal(table(joined), expected)
    pd.testing.assert_frame_equal(
        table(joined.get_data(), metadata=joined.metadata, **ARRAY), expected
    )
    nameless = {one.metadata["subject"].iloc[0]: one.copy() for one in people}
    for one in nameless.values():
        one.metadata = one.metadata.drop(columns="subject")
    pd.testing.assert_frame_equal(table(nameless), expected)


def test_metadata_is_kept_whatever_it_is_called(people):
    epochs = people[0].copy()
    epochs.metadata = pd.DataFrame(
        {"Subject": 7, "condition": list("ababab"), "face": "happy", "onset": 99.0, "trial": 1}
    )
    trials = ak.read_study(epochs).trials
    assert trials["condition"].tolist() == list("ababab")
    assert trials["trial"].tolist() == list("123456")
    assert trials.loc[0, ["subject", "metadata_face", "onset"]].tolist() == ["7", "happy", "0"]


def test_runs_of_one_person_are_never_taken_for_several_people():
    runs = [tone_raw(), tone_raw()]
    with pytest.raises(ak.InputError, match="whose it is"):
        ak.read_study(runs, metadata={"mood": ["a", "b"]})
    with pytest.raises(ak.InputError, match="whose it is"):
        ak.read_study(runs)
    for raw in runs:
        raw.info["subject_info"] = {"his_id": "ada"}
    assert ak.read_study(runs).trials["subject"].tolist() == ["ada", "ada"]


def test_an_array_without_rate_and_names_is_refused_and_the_remedy_works(people):
    *known, new = people
    # Training's own unit, rate and names must not be lent to other objects.
    arrays = [one.get_data() * 1e3 for one in known]
    metadata = pd.concat([one.metadata for one in known])
    study = ak.read_study(arrays, metadata=metadata, **ARRAY | {"unit": "mV"})
    model = ak.train(study, "mood")
    for call in (lambda one: ak.evaluate(one, "mood"), model.predict):
        with pytest.raises(ak.InputError, match="does not say its rate, channels and unit"):
            call(new.get_data())
    expected = ak.train(known, "mood").predict(new)
    assert expected["p_tense"].std() > 0.05
    found = ak.predict(model, new.get_data(), config={"eeg": ARRAY})
    assert_allclose(found["p_tense"], expected["p_tense"], atol=1e-4)
    shuffled = new.copy().reorder_channels(["P4", "F4", "P3", "F3"])
    assert_allclose(model.predict(shuffled)["p_tense"], expected["p_tense"], atol=1e-4)


def test_a_raw_calibrates_as_a_rest_recording(people):
    rested = [one.copy() for one in people]
    for one in rested:
        one.metadata = one.metadata.assign(baseline=[True, *[False] * 5])
    *known, new = rested
    model = ak.train(known, "mood", calibration="baseline")
    own = model.calibrate(mne.io.RawArray(new.get_data()[0], new.info))
    assert_allclose(own.predict(new[1:])["p_tense"], model.predict(new)["p_tense"], atol=1e-4)


@pytest.mark.parametrize("modality", ["gaze", "body"])
def test_samples_in_memory_equal_their_file_and_their_raw(modality, tmp_path):
    time, random = np.arange(2000) / 100, np.random.default_rng(0)
    if modality == "gaze":
        x_px = np.repeat(random.uniform(400, 1400, 40), 50)
        table = pd.DataFrame(
            {"left_x_px": x_px, "left_y_px": 500.0, "left_pupil_mm": 3 + time / 20}
        )
        info = mne.create_info(["a", "b", "c"], 100, "misc")
        raw = mne.io.RawArray((table * [1, 1, 1e-3]).T.to_numpy(), info)
        kinds = {"a": ("eyegaze", "px", "left", "x"), "b": ("eyegaze", "px", "left", "y")}
        mne.preprocessing.eyetracking.set_channel_types_eyetrack(
            raw, kinds | {"c": ("pupil", "m", "left")}
        )
    else:
        table = pd.DataFrame({"eda [uS]": 5 + time / 10})
        raw = mne.io.RawArray(table.T.to_numpy() * 1e-6, mne.create_info(["a"], 100, "gsr"))
    table = table.set_axis(pd.Index(time, name="time"))
    table.to_csv(tmp_path / "one.csv")
    config = {"gaze": {"screen_px": (1920, 1080), "px_per_deg": 40}}
    cells = [{modality: one} for one in (tmp_path / "one.csv", table, raw)]
    found = ak.extract_features(ak.read_study({"p": cells}, config), cache=False).to_frame()
    values = found.select_dtypes("float32").to_numpy()
    assert np.isfinite(values[0]).sum() > 2
    assert_allclose(values[1:], values[[0, 0]], rtol=1e-4, atol=1e-5)
