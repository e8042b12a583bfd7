"""Pauses, breaks, bad stretches, split files and counters, from the file to the features."""

import json

import mne
import numpy as np
import pybv
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from scipy.io import savemat

from affectkit.errors import InputError
from affectkit.features.extractor import Trial
from affectkit.io.eeg import EEGOptions, companions, from_mne, read_eeg, read_epochs, recognises
from affectkit.io.eeg.timing import count_samples
from affectkit.study.folder import read_study
from tests.eeg_signals import extractor_for, measure, noise, sine
from tests.io.eeg.files import write_cnt, write_gdf, write_records
from tests.io.xdf_files import write_xdf

RATE_HZ = 200
NAMES = ["F3", "F4"]
CALM = sine(10, 20, RATE_HZ, 20) + noise(2, 4000) / 10
# The offset jumps at 10 s, and 3 s from 13 s on are spoilt.
SPOILT = CALM + 5000 * (np.arange(4000) >= 2000)
SPOILT[:, 2600:3200] += 4 * noise(2, 600, seed=1)


def power(eeg, onset_s, length_s, **more):
    extractor = extractor_for(eeg, ["power"], **more)
    trial = Trial(onset_s, np.array([onset_s]), length_s)
    return extractor.measure(extractor.prepare(eeg), trial).blocks["power"].values[0]


def mne_raw(samples_uv, *annotations, **more):
    info = mne.create_info(NAMES, RATE_HZ, "eeg")
    raw = mne.io.RawArray(samples_uv * 1e-6, info, first_samp=77, verbose="error")
    marks = mne.Annotations(*zip(*annotations, strict=True), **more) if annotations else None
    return raw.set_annotations(marks)


def fif(folder):
    parts = [
        mne_raw(SPOILT[:, :2000], (2, 0, "7")),
        mne_raw(SPOILT[:, 2000:], (3, 3, "BAD_muscle")),
    ]
    mne.concatenate_raws(parts, verbose="error").save(folder / "a_raw.fif", verbose="error")
    return folder / "a_raw.fif"


def brainvision(folder, name="a"):
    pybv.write_brainvision(
        data=SPOILT * 1e-6, sfreq=RATE_HZ, ch_names=NAMES, fname_base=name, folder_out=folder
    )
    lines = ["New Segment,,1,1,0", "Stimulus,7,401,1,0", "New Segment,,2001,1,0"]
    lines += ["Bad Interval,Userdefined,2601,600,0"]
    with (folder / f"{name}.vmrk").open("a") as file:
        file.writelines(f"Mk{number}={line}\n" for number, line in enumerate(lines, start=1))
    return folder / f"{name}.vhdr"


def eeglab(folder):
    events = [("7", 401, 0), ("boundary", 2000.5, 900), ("bad segment", 2601, 600)]
    content = {"data": SPOILT, "srate": RATE_HZ, "nbchan": 2, "trials": 1, "pnts": 4000, "xmin": 0}
    content["chanlocs"] = np.array([(name,) for name in NAMES], [("labels", object)])
    content["event"] = np.array(events, [(key, object) for key in ("type", "latency", "duration")])
    savemat(folder / "a.set", {"EEG": content})
    return folder / "a.set"


def biosemi(folder):
    status = np.full(4000, 2**23 + 2**20 + 0xFF00)
    status[400:410] += 7
    status[:200] += 2**16
    status[2000:2200] += 2**16
    status[2600:3200] -= 2**20
    status[3500:] += 2**22
    signals = [*zip(NAMES, SPOILT, strict=True), ("Status", status)]
    return write_records(folder / "a.bdf", signals, RATE_HZ)


def edf(folder):
    marks = [(2, 0, "7"), (10, 0, "EDGE boundary"), (13, 3, "Artefact")]
    return write_records(folder / "a.edf", [*zip(NAMES, SPOILT, strict=True)], RATE_HZ, None, marks)


def neuroscan(folder):
    events = [(400, 7, 0), (2000, 0, 14), (2600, 0, 12), (3200, 0, 13)]
    return write_cnt(folder / "a.cnt", SPOILT, RATE_HZ, events)


def gdf(folder):
    events = [(400, 7, 0), (2000, 0x7FFE, 0), (2600, 0x103, 600)]
    return write_gdf(folder / "a.gdf", SPOILT, RATE_HZ, events)


def bids(folder):
    """The break is in the recording, and the bad stretch in both it and the events."""
    about = {"Name": "a", "BIDSVersion": "1.9.0"}
    (folder / "dataset_description.json").write_text(json.dumps(about))
    path = brainvision(folder / "sub-1" / "eeg", "sub-1_task-a_eeg")
    rows = "onset\tduration\ttrial_type\n2\t4\t7\n13\t3\tBAD_muscle\n"
    path.with_name("sub-1_task-a_events.tsv").write_text(rows)
    return path


@pytest.mark.parametrize("write", [fif, brainvision, eeglab, biosemi, edf, neuroscan, gdf, bids])
def test_every_format_gives_the_same_segments_and_the_clean_power(tmp_path, write):
    eeg = read_eeg(write(tmp_path))
    assert [(one.time_s, one.label[-1]) for one in eeg.markers] == [(approx(2), "7")]
    assert eeg.segments.tolist() == [[0, 2000], [2000, 2600], [3200, 4000]]
    expected = power(from_mne(mne_raw(CALM)), 0, 20)
    for onset_s, length_s in (0, 20), (6, 4), (10, 10):
        assert_allclose(power(eeg, onset_s, length_s), expected, rtol=0.05, atol=1.5)
    windows, notes = measure(eeg, "power", 2)
    assert np.flatnonzero(np.isnan(windows[:, 0, 0])).tolist() == [6, 7]
    assert_allclose(np.nanmax(windows, axis=0), expected, rtol=0.05, atol=5)
    assert "(2 of 10 windows)" in notes


@pytest.mark.parametrize("settings", [{"high_pass_hz": False}, {"resample_hz": 128}])
def test_no_other_filter_crosses_a_break(tmp_path, settings):
    eeg, expected = read_eeg(fif(tmp_path)), power(from_mne(mne_raw(CALM)), 0, 20)
    assert_allclose(power(eeg, 0, 20, **settings), expected, rtol=0.05, atol=1)
    assert np.isnan(measure(eeg, "power", 3, **settings)[0][:, 0, 0]).tolist() == [0, 0, 0, 1, 1, 1]


def test_marks_are_never_trials(tmp_path):
    bids(tmp_path)
    assert read_study(tmp_path).trials["condition"].tolist() == ["7"]
    (tmp_path / "lone").mkdir()
    assert len(read_study(fif(tmp_path / "lone"))) == 1


def test_a_condition_may_be_called_bad():
    assert len(from_mne(mne_raw(CALM, (1, 2, "bad_news"), (5, 2, "good_news"))).markers) == 2
    raw = mne_raw(CALM, (1, 2, "BAD"), (5, 2, "badminton"))
    assert "`not_marks`" in from_mne(raw).notes[-1]
    kept = from_mne(raw, EEGOptions(not_marks=["BAD"]))
    assert (len(kept.markers), np.isnan(kept.samples_uv).sum()) == (2, 0)


def test_a_mark_on_one_channel_spares_the_others():
    eeg = from_mne(mne_raw(CALM, (1, 2, "BAD_pop"), ch_names=[["F4"]]))
    assert np.isnan(eeg.samples_uv).sum(axis=1).tolist() == [0, 400]


@pytest.mark.parametrize("suffix", [".edf", ".bdf"])
def test_a_paused_recording_keeps_its_times(tmp_path, suffix):
    samples = noise(2, 12_000) / 10 + 3000 * (np.arange(12_000) >= 4000)
    samples[:, 5000:5800] += sine(10, 20, RATE_HZ, 4)
    starts_s = [0.25 + second for second in (*range(20), *range(30, 70))]
    signals, marks = [*zip(NAMES, samples, strict=True)], [(35.25, 4, "tone"), (68.25, 0, "end")]
    eeg = read_eeg(write_records(tmp_path / f"a{suffix}", signals, RATE_HZ, starts_s, marks))
    assert eeg.markers == ((35, "tone", 4), (68, "end", 0))
    assert (eeg.segments / RATE_HZ).tolist() == [[0, 20], [30, 70]]
    assert_allclose(power(eeg, 35, 4)[2], 200, rtol=0.05)
    assert power(eeg, 30, 2).max() < 1


@pytest.mark.parametrize(("last_s", "cause"), [(0, "starts before"), (10**7, "hours in all")])
def test_impossible_pauses_are_refused(tmp_path, last_s, cause):
    path = write_records(tmp_path / "a.edf", [("F3", CALM[0, :600])], RATE_HZ, [0, 1, last_s])
    with pytest.raises(InputError, match=cause):
        read_eeg(path)


def test_trigger_bits_that_rise_apart_give_six_trials_of_each(tmp_path):
    status = np.zeros(512 * 14)
    for number, code in enumerate([1, 3] * 6, start=1):
        status[512 * number :][:10] = code
    status[[1024, 2048, 3072]] = 1
    write_records(tmp_path / "a.bdf", [("Cz", noise(len(status))), ("Status", status)], 512)
    (tmp_path / "study.toml").write_text("[markers]\ntrials = [1, 3]\nduration_s = 1")
    assert read_study(tmp_path / "a.bdf").trials["condition"].tolist() == ["1", "3"] * 6
    masked = read_eeg(tmp_path / "a.bdf", EEGOptions(trigger_mask=2))
    assert [marker.label for marker in masked.markers] == ["2"] * 6


def test_a_channel_stored_twice_is_read_once_or_refused(tmp_path):
    def read(copy, **options):
        signals = [("T8-P8", CALM[0]), ("-", 0 * copy), ("T8-P8", copy), ("-", 0 * copy)]
        return read_eeg(write_records(tmp_path / "a.edf", signals, RATE_HZ), EEGOptions(**options))

    assert read(CALM[0]).channels == ("T8-P8",)
    with pytest.raises(InputError, match=r'exclude = \["T8-P8 #2"\]'):
        read(CALM[1])
    assert_array_equal(read(CALM[1], exclude=["T8-P8 #2"]).samples_uv, CALM[:1].round())
    assert read(CALM[1], rename={"T8-P8 #2": "P8-O2"}).channels == ("T8-P8", "P8-O2")


def test_emotiv_markers_start_at_n_and_end_at_minus_n(tmp_path):
    index, value, filled = np.zeros((3, 4000))
    index[[200, 600, 800, 1000, 1001]], value[[200, 600, 1000]] = [1, -1, 2, 3, 4], [5, 5, 9]
    filled[2000:2200] = 1
    signals = [("AF3", CALM[0]), ("MarkerIndex", index), ("MarkerType", abs(index))]
    signals += [("MarkerValueInt", value), ("Interpolated", filled)]
    eeg = read_eeg(write_records(tmp_path / "a.edf", signals, RATE_HZ))
    assert eeg.markers == ((1, "5", 2), (4, "marker 2", 0), (5, "9", 0), (5.005, "marker 4", 0))
    assert eeg.segments.tolist() == [[0, 2000], [2200, 4000]]


@pytest.mark.parametrize("naming", ["neuromag", "bids"])
def test_a_split_fif_is_one_recording(tmp_path, naming):
    first, second, *_ = parts = mne_raw(np.tile(CALM, 40)).save(
        tmp_path / "p1_eeg.fif", split_size="1.5MB", split_naming=naming, verbose="error"
    )
    assert [recognises(part) for part in parts] == [True] + [False] * (len(parts) - 1)
    assert (companions(first), read_eeg(first).duration_s) == (parts[1:], 800)
    (tmp_path / "study.toml").touch()
    assert len(read_study(tmp_path)) == 1
    with pytest.raises(InputError, match="Name only the first part"):
        read_eeg(second)
    second.unlink()
    with pytest.raises(InputError, match=f"continues in {second.name}"):
        read_eeg(first)


def test_a_skip_of_acquisition_is_a_gap(tmp_path):
    raw = mne_raw(CALM, (5, 2, "BAD_ACQ_SKIP"))
    raw.save(tmp_path / "a_raw.fif", buffer_size_sec=1, verbose="error")
    assert read_eeg(tmp_path / "a_raw.fif").segments.tolist() == [[0, 1000], [1400, 4000]]


def test_a_cnt_file_that_hides_its_sample_size_has_a_setting(tmp_path):
    path = write_cnt(tmp_path / "a.cnt", CALM, RATE_HZ, [(400, 7, 0)], stated_samples=0)
    with pytest.raises(InputError, match='data_format = "int32"'):
        read_eeg(path)
    assert_allclose(read_eeg(path, EEGOptions(data_format="int32")).samples_uv, CALM, atol=0.51)


@pytest.mark.parametrize("epochs", [5, 40])
def test_an_array_in_another_order_has_a_setting(tmp_path, epochs):
    stored = CALM.reshape(2, epochs, -1).swapaxes(1, 2)[:, :30]
    savemat(tmp_path / "a.mat", {"data": stored, "fs": RATE_HZ, "labels": NAMES})
    with pytest.raises(InputError, match=r'axes = \["channels", "samples", "epochs"\]'):
        read_epochs(tmp_path / "a.mat")
    parts = read_epochs(tmp_path / "a.mat", EEGOptions(axes=["channels", "samples", "epochs"]))
    assert_allclose(parts["2"].samples_uv, stored[..., 1], atol=1e-4)


def write_daisy(path, counter, rate_hz=125):
    rows = np.zeros((len(counter), 32))
    rows[:, 0], rows[:, 1:17] = counter, noise(len(counter), 16)
    rows[:, 30] = 1.7e9 + np.arange(len(counter)) // 5 * 5 / rate_hz
    np.savetxt(path, rows, "%.6f", "\t")
    return path


@pytest.mark.parametrize("fault", ["swapped", "repeated", "restarted"])
def test_a_faulty_counter_changes_neither_rate_nor_length(tmp_path, fault):
    counter = np.arange(2500)
    for at in 100, 127, 700, 1500, 2000:
        if fault == "swapped":
            counter[[at, at + 1]] = counter[[at + 1, at]]
        else:
            counter[at:] -= 1 if fault == "repeated" else counter[at]
    eeg = read_eeg(write_daisy(tmp_path / "a.csv", 2 * counter % 256))
    assert (eeg.rate_hz, eeg.samples_uv.shape) == (125, (16, 2500))


@given(st.sets(st.integers(1, 98), max_size=20), st.sampled_from([128, 200, 256, 10**6]))
def test_a_counter_shows_every_lost_sample(lost, cycle):
    slots = np.delete(np.arange(1000), [10 * at + 3 for at in lost])
    assert_array_equal(count_samples(slots % cycle), slots)


def test_stamps_far_from_the_declared_rate_need_a_decision(tmp_path):
    path = write_daisy(tmp_path / "a.csv", np.arange(2500) % 256, rate_hz=170)
    with pytest.raises(InputError, match="rate_hz = 125 or rate_hz = 170"):
        read_eeg(path)
    for rate_hz in 125, 170:
        eeg = read_eeg(path, EEGOptions(rate_hz=rate_hz))
        assert (eeg.rate_hz, eeg.samples_uv.shape[1]) == (approx(rate_hz, abs=0.01), 2500)


def test_a_rate_that_changes_keeps_waves_and_markers_in_their_places(tmp_path):
    times_s = np.append(np.arange(0, 30, 1 / 256), np.arange(30, 60, 1 / 200))
    columns = [times_s, 20 * np.sin(20 * np.pi * times_s), 7 * (np.round(times_s, 6) == 45)]
    np.savetxt(
        tmp_path / "a.csv", np.transpose(columns), "%.6f", ",", header="time,Oz,marker", comments=""
    )
    eeg = read_eeg(tmp_path / "a.csv")
    assert (eeg.markers[0].time_s, eeg.duration_s) == approx((45, 60), abs=0.01)
    later = eeg.samples_uv[0, round(35 * eeg.rate_hz) :]
    times_s = (round(35 * eeg.rate_hz) + np.arange(len(later))) / eeg.rate_hz
    assert_allclose(later[:-9], 20 * np.sin(20 * np.pi * times_s[:-9]), atol=0.1)


def test_an_unknown_board_is_read_once_its_channels_are_named(tmp_path):
    rows = np.column_stack([np.arange(4000), *CALM, *noise(7, 4000), 1.7e9 + np.arange(4000) / 200])
    np.savetxt(tmp_path / "a.csv", np.pad(rows, ((0, 0), (0, 1))), "%.6f", "\t")
    with pytest.raises(InputError, match=r"BrainFlow.*`channels`"):
        read_eeg(tmp_path / "a.csv")
    eeg = read_eeg(tmp_path / "a.csv", EEGOptions(channels=NAMES))
    assert_allclose(eeg.samples_uv, CALM, atol=1e-4)


def test_a_stream_that_reconnects_is_one_recording(tmp_path):
    parts = [
        ("amp", "EEG", RATE_HZ, NAMES, start_s + np.arange(4000) / RATE_HZ, CALM.T)
        for start_s in (125, 100)
    ]
    eeg = read_eeg(write_xdf(tmp_path / "a.xdf", *parts))
    assert (eeg.segments / RATE_HZ).tolist() == [[0, 20], [25, 45]]


def test_a_status_channel_holds_bits_whatever_range_it_states(tmp_path):
    status = np.full(4000, 0x1C0000)
    status[[242, 310]] += [4, 2]
    path = write_records(tmp_path / "a.bdf", [("Cz", CALM[0]), ("Status", status)], RATE_HZ)
    content = path.read_bytes().replace(b"-8388608", b"-187470 ", 3)
    path.write_bytes(content.replace(b"8388607 ", b"187470  ", 3))
    assert [one[:2] for one in read_eeg(path).markers] == [(1.21, "4"), (1.55, "2")]


def test_a_gdf_file_may_spell_its_unit_with_a_micro_sign(tmp_path):
    path = write_gdf(tmp_path / "a.gdf", CALM, RATE_HZ, [(400, 7, 0)])
    path.write_bytes(path.read_bytes().replace(b"uV      ", b"\xb5V      "))
    assert_allclose(read_eeg(path).samples_uv, CALM, atol=0.51)


def test_a_paused_egi_recording_has_a_gap_and_each_event_once(tmp_path, monkeypatch):
    """MNE needs `mffpy` for the file, so this starts from what MNE makes of one."""
    in_pause = (np.arange(4000) >= 1000) & (np.arange(4000) < 1400)
    raw = mne_raw(CALM * ~in_pause, (2, 0, "DIN1"), (5, 2, "BAD_ACQ_SKIP"), (9, 0, "DIN1"))
    pulses = np.isin(np.arange(4000), (400, 1800))[None] * 1.0
    events = mne.io.RawArray(pulses, mne.create_info(["DIN1"], RATE_HZ, "stim"), verbose="error")
    monkeypatch.setattr(mne.io, "read_raw", lambda path: raw.add_channels([events]))
    (tmp_path / "a.mff").mkdir()
    eeg = read_eeg(tmp_path / "a.mff")
    assert eeg.segments.tolist() == [[0, 1000], [1400, 4000]]
    assert [(round(one.time_s, 3), one.label) for one in eeg.markers] == [(2, "DIN1"), (9, "DIN1")]


def test_annotations_of_single_channels_survive_an_export_to_edf(tmp_path):
    raw = mne.io.RawArray(CALM * 1e-6, mne.create_info(NAMES, RATE_HZ, "eeg"), verbose="error")
    raw.set_annotations(
        mne.Annotations([2, 9], [3, 4], ["BAD_pop", "go"], ch_names=[["F4"], NAMES])
    )
    raw.export(tmp_path / "a.edf", verbose="error")
    eeg = read_eeg(tmp_path / "a.edf")
    assert eeg.markers == ((9, "go", 4),)
    assert np.isnan(eeg.samples_uv).sum(axis=1).tolist() == [0, 3 * RATE_HZ]
