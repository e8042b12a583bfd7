import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from affectkit.errors import InputError
from affectkit.signals.eeg.recording import EEG
from affectkit.signals.recording import Marker
from affectkit.study.folder import read_study
from affectkit.study.sync import fit_clock
from tests.io.xdf_files import write_xdf
from tests.study.recordings import study_of, texts

EVENTS_S = 30 + np.random.default_rng(0).uniform(5, 60, 40).cumsum()
CUT = {"trials": "go", "duration_s": 2}


def logged(times_s, label="go", rate_hz=1e6):
    return [Marker(round(time_s * rate_hz) / rate_hz, label) for time_s in times_s]


def stream(markers=(), length_s=2000, rate_hz=1, clock_s=None):
    samples = np.zeros((1, round(length_s * rate_hz)), np.float32)
    return EEG(samples, rate_hz, ("Cz",), markers=tuple(markers), clock_s=clock_s)


@given(
    offset_s=st.floats(-25, 500),
    drift=st.floats(-1e-3, 1e-3),
    missed=st.sets(st.integers(0, 39), max_size=10),
    label=st.sampled_from(["go", "VideoStart"]),
)
def test_offset_and_drift_are_recovered_despite_missed_markers(offset_s, drift, missed, label):
    true_s = offset_s + (1 + drift) * EVENTS_S
    other = logged([*np.delete(true_s, sorted(missed)), true_s[-1] + 77], label, rate_hz=30)
    clock = fit_clock(logged(EVENTS_S[1:], rate_hz=250), other)
    assert clock.at(EVENTS_S) == approx(true_s, abs=1 / 30)


def test_an_event_in_every_stream_lines_up_within_a_sample_of_the_slowest():
    devices = {
        "eeg": (256, 0, 1),
        "gaze": (60, -7.3, 1.0004),
        "body": (32, 12.9, 0.9997),
        "face": (25, 3.1, 1.001),
    }
    streams = {}
    for name, (rate_hz, offset_s, ratio) in devices.items():
        own_s = offset_s + ratio * EVENTS_S
        # Only the leader marks the flash: the others must find it through the fitted clock.
        markers = logged(np.delete(own_s, 30), "tick", rate_hz)
        flash = logged(own_s[30:31], "go", rate_hz) if name == "eeg" else []
        streams[name] = [stream(markers + flash, rate_hz=rate_hz)]
        streams[name][0].samples_uv[0, round(own_s[30] * rate_hz)] = 1
    study = study_of({"markers": CUT}, **streams)
    for name, [recording] in streams.items():
        flash_s = recording.samples_uv.argmax() / recording.rate_hz
        assert study.spans(name)[0] == approx([flash_s], abs=1 / 25)


def test_even_markers_that_could_pair_two_ways_are_refused():
    with pytest.raises(InputError, match="more than one way"):
        fit_clock(logged(np.arange(10) * 5.0), logged(np.arange(9) * 5.0 + 2))


def test_another_sitting_s_markers_are_refused():
    others_s = np.random.default_rng(1).uniform(5, 60, 40).cumsum()
    with pytest.raises(InputError, match="same sitting"):
        fit_clock(logged(EVENTS_S), logged(others_s))


@pytest.mark.parametrize(
    ("other", "message"),
    [(stream(clock_s=9000), "do not overlap"), (stream(), "neither markers nor a clock")],
)
def test_streams_that_cannot_be_lined_up_are_refused(other, message):
    with pytest.raises(InputError, match=message):
        study_of({"markers": CUT}, eeg=[stream(logged([10, 90]), clock_s=0)], face=[other])


def test_a_trial_outside_one_stream_stays_without_it():
    config = {"markers": CUT | {"stream_starts_s": {"face": 4}}}
    study = study_of(config, eeg=[stream(logged([10, 90]))], face=[stream(length_s=50)])
    assert (study.spans("face")[0][0], study.trials["face"][1]) == (6, None)
    assert "outside the face stream" in texts(study)


def test_markers_may_be_declared_the_same():
    config = {"markers": CUT | {"same": {"Video*": "go"}}}
    study = study_of(config, eeg=[stream(logged([10]))], gaze=[stream(logged([13], "Video a"))])
    assert study.spans("gaze")[0].tolist() == [13]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("study.toml", '[markers]\ntrials = "go"\nduration_s = 2'),
        ("trials.csv", "subject,eeg,gaze,onset,duration\np1,p1.xdf,p1.xdf,5,2\n"),
    ],
)
def test_streams_of_one_xdf_file_share_its_clock(tmp_path, name, text):
    wander = np.random.default_rng(0).normal(0, 1, (1000, 2))
    write_xdf(
        tmp_path / "p1.xdf",
        ("amp", "EEG", 100, ["C3", "C4"], 100 + np.arange(1000) / 100, wander),
        ("eyes", "Gaze", 50, ["x_deg", "y_deg"], 101.5 + np.arange(400) / 50, wander[:400]),
        ("task", "Markers", 0, ["marker"], [105], ["go"]),
    )
    (tmp_path / name).write_text(text)
    study = read_study(tmp_path)
    assert [study.spans(one)[0][0] for one in ("eeg", "gaze")] == approx([5, 3.5])


def test_stamps_that_each_count_from_zero_are_no_shared_clock():
    streams = {"eeg": [stream(logged([10, 90]), clock_s=0)]}
    streams["face"] = [stream(length_s=200, clock_s=0)]
    with pytest.raises(InputError, match=r"from its own start.*stream_starts_s = \{face = 0\}"):
        study_of({"markers": CUT}, **streams)
    followed = study_of({"markers": CUT | {"stream_starts_s": {"face": 0}}}, **streams)
    assert followed.spans("face")[0].tolist() == [10, 90]
