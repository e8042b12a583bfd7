import numpy as np
import pytest
from pytest import approx

from affectkit.errors import InputError
from affectkit.io.eeg import EEGOptions, read_eeg
from affectkit.io.xdf import read_streams, stream_markers
from tests.io.xdf_files import write_xdf


def amplifier(name="amp", n=500):
    return (name, "EEG", 100, ["C3", "ACC_X"], 50 + np.arange(n) / 100, np.ones((n, 2)))


def test_time_stamps_beat_the_declared_rate(tmp_path):
    times_s = 100 + np.arange(300_000) / 250.05
    spikes = np.searchsorted(times_s, [110, 1290])
    samples = np.zeros((len(times_s), 1))
    samples[spikes] = 100
    path = write_xdf(
        tmp_path / "a.xdf",
        ("amp", "EEG", 250, ["Cz"], times_s, samples),
        ("task", "Markers", 0, ["marker"], times_s[spikes], ["early", "late"]),
    )
    eeg = read_eeg(path)
    assert [marker.time_s * eeg.rate_hz for marker in eeg.markers] == approx(spikes, abs=0.01)
    assert np.flatnonzero(eeg.samples_uv).tolist() == spikes.tolist()
    assert eeg.rate_hz == approx(250.05)
    assert "not the declared 250 Hz" in eeg.notes[0]


def test_every_stream_is_read_and_numbers_can_be_markers(tmp_path):
    path = write_xdf(
        tmp_path / "a.xdf",
        amplifier(),
        ("tracker", "Gaze", 60, ["x", "y"], 50.5 + np.arange(6) / 60, [[1, 2], [3, 4]] * 3),
        ("port", "Markers", 0, ["code"], [52.0], [[7]]),
    )
    streams = read_streams(path)
    assert (streams[1].labels, streams[1].values.tolist()) == (("x", "y"), [[1, 2], [3, 4]] * 3)
    assert stream_markers(streams, 50.5) == ((1.5, "7", 0),)
    assert read_eeg(path).channels == ("C3",)


def test_two_amplifiers_need_a_name(tmp_path):
    path = write_xdf(tmp_path / "a.xdf", amplifier("left"), amplifier("right", 300))
    with pytest.raises(InputError, match=r"2 streams of type EEG.*`stream`"):
        read_eeg(path)
    assert read_eeg(path, EEGOptions(stream="right")).duration_s == 3


def test_a_cut_off_file_is_refused(tmp_path):
    path = write_xdf(tmp_path / "a.xdf", amplifier())
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="cut off"):
        read_eeg(path)


EVENTS = [(1.0, "1"), (2.5, "2"), (4.0, "1")]
SENT = ("task", "Markers", 0, ["marker"], [50 + at_s for at_s, _ in EVENTS], ["1", "2", "1"])
PORT = np.zeros((500, 1))
for at_s, code in EVENTS:
    PORT[round(at_s * 100) :][:5] = int(code)


def events_of(path, *streams):
    markers = read_eeg(write_xdf(path / "a.xdf", *streams)).markers
    return [(round(one.time_s, 3), one.label) for one in markers]


def test_a_marker_stream_that_was_recorded_twice_counts_once(tmp_path):
    again = (*SENT[:4], [51.001, 52.501, 53.0], ["1", "2", "2"])
    assert events_of(tmp_path, amplifier(), SENT, again) == sorted([*EVENTS, (3.0, "2")])


def test_an_event_that_came_by_cable_and_network_counts_once(tmp_path):
    samples = np.hstack([np.ones((500, 1)), np.roll(PORT, 3)])
    wired = ("amp", "EEG", 100, ["C3", "TRIGGER"], 50 + np.arange(500) / 100, samples)
    assert events_of(tmp_path, wired, SENT) == EVENTS


def test_markers_of_one_stream_may_follow_each_other_closely(tmp_path):
    quick = (*SENT[:4], [51.0, 51.05], ["1", "1"])
    assert events_of(tmp_path, amplifier(), quick) == [(1.0, "1"), (1.05, "1")]


def test_a_marker_stream_may_declare_a_rate_that_it_does_not_keep(tmp_path):
    codes = ("task", "Markers", 10_000, ["code"], SENT[4], [[1], [2], [1]])
    assert events_of(tmp_path, amplifier(), codes) == EVENTS


@pytest.mark.parametrize("declared_hz", [0, 100])
def test_a_stream_that_samples_a_port_has_a_marker_for_each_pulse(tmp_path, declared_hz):
    port = ("port", "Markers", declared_hz, ["code"], 50 + np.arange(500) / 100, PORT)
    assert events_of(tmp_path, amplifier(), port) == EVENTS


def test_every_channel_of_a_marker_stream_can_name_an_event(tmp_path):
    lines = np.zeros((500, 3))
    lines[:, 2] = np.arange(500)
    lines[100:110, 0], lines[300:310, 1] = 4, 1
    path = write_xdf(
        tmp_path / "a.xdf",
        ("task", "Markers", 0, ["code", "key"], [50.5, 52], [[7, 250], [0, 3]]),
        ("port", "Markers", 100, ["a", "b", "count"], 50 + np.arange(500) / 100, lines),
    )
    found = [one[:2] for one in stream_markers(read_streams(path), 50)]
    assert found == [(0.5, "7"), (1, "4"), (2, "key 3"), (3, "b 1")]
