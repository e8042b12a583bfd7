"""Trials and clocks in recordings that were paused, and the dates in files' headers."""

import json
from datetime import UTC, datetime

import edfio
import mne
import numpy as np
import pandas as pd
import pybv
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from affectkit.errors import InputError
from affectkit.io.body import read_body
from affectkit.io.eeg import read_eeg
from affectkit.signals.eeg.recording import EEG
from affectkit.signals.recording import Marker
from affectkit.study.folder import read_study
from tests.body.exports import START_S, e4_files, wrist, write_export
from tests.io.eeg.files import write_records
from tests.study.recordings import study_of, texts, write_edf

CUT = {"trials": "go", "duration_s": 4}
BERLIN = '[body]\ntime_zone = "Europe/Berlin"\n'
NAMES, RATE_HZ = ["F3", "F4"], 100
SAMPLES_V = np.random.default_rng(0).normal(0, 1e-5, (2, 30 * RATE_HZ))
E4 = e4_files(wrist())
# What a clock in Berlin showed 17 s after the wristband began.
LOCAL = datetime.fromtimestamp(START_S + 7200 + 17, UTC)


def stream(times_s=(), length_s=400, label="go", **more):
    markers = tuple(Marker(time_s, label) for time_s in times_s)
    return EEG(np.zeros((1, length_s), np.float32), 1, ("Cz",), markers=markers, **more)


def spans(study, modality):
    return np.transpose(study.spans(modality))[study.trials[modality].notna()]


def test_a_trial_of_fixed_length_ends_at_a_break():
    study = study_of({"markers": CUT}, eeg=[stream([10, 47.5, 50], breaks_s=(50,))])
    assert spans(study, "eeg").tolist() == [[10, 4], [47.5, 2.5], [50, 4]]
    assert "ended early" in texts(study)


@pytest.mark.parametrize(
    ("more", "at_s"), [({"baseline_s": 2}, 51), ({"start_s": -2}, 51), ({"start_s": 2}, 49)]
)
def test_a_trial_that_a_break_parts_from_its_marker_is_left_out(more, at_s):
    study = study_of({"markers": CUT | more}, eeg=[stream([10, at_s], breaks_s=(50,))])
    assert spans(study, "eeg").tolist() == [[10 + more.get("start_s", 0), 4]]
    assert "a break in the recording" in texts(study)


@given(
    pause_s=st.floats(0, 100),
    missed=st.sets(st.integers(0, 19), max_size=3),
    label=st.sampled_from(["go", "VideoStart"]),
)
def test_each_part_gets_a_clock_of_its_own(pause_s, missed, label):
    own_s = np.random.default_rng(0).uniform(5, 15, 20).cumsum()
    break_s = own_s[9] + 4.5
    true_s = 7 + 1.0005 * (own_s + pause_s * (own_s > break_s))
    gaze = stream(np.delete(true_s, sorted(missed)), label=label)
    study = study_of({"markers": CUT}, eeg=[stream(own_s, breaks_s=(break_s,))], gaze=[gaze])
    assert study.spans("gaze")[0] == approx(true_s, abs=1e-3)


def test_even_markers_pair_in_order_across_a_break():
    eeg, gaze = stream([10, 20, 30, 40], breaks_s=(35,)), stream([11, 21, 31, 71])
    study = study_of({"markers": CUT}, eeg=[eeg], gaze=[gaze])
    assert study.spans("gaze")[0] == approx([11, 21, 31, 71])


def test_a_paused_stream_that_follows_another_ends_at_its_break():
    markers = CUT | {"sync": "tick"}
    ticks = stream([11, 21, 71], label="tick").markers
    gaze = EEG(np.zeros((1, 99)), 1, ("Cz",), markers=ticks + stream([34, 50, 80]).markers)
    eeg = stream([10, 20, 40], label="tick", breaks_s=(35,))
    study = study_of({"markers": markers}, eeg=[eeg], gaze=[gaze])
    assert spans(study, "eeg") == approx(np.array([[33, 2], [49, 4]]))
    assert study.trials["eeg"][1] is None


def test_a_start_says_nothing_of_the_time_beyond_a_break():
    config = {"markers": CUT | {"stream_starts_s": {"face": 4}}}
    study = study_of(config, eeg=[stream([10, 90], breaks_s=(50,))], face=[stream()])
    assert spans(study, "face").tolist() == [[6, 4]]
    assert "face_onset" in texts(study)


def edf(folder, started=LOCAL, length_s=30, label="F3", name="a.edf"):
    signal = edfio.EdfSignal(
        np.resize(SAMPLES_V[0], length_s * RATE_HZ) * 1e6, RATE_HZ, label=label
    )
    dated = {"recording": edfio.Recording(startdate=started.date()), "starttime": started.time()}
    edfio.Edf([signal], **dated, annotations=[]).write(folder / name)
    return name


def brainvision(folder, *lines):
    pybv.write_brainvision(
        data=SAMPLES_V, sfreq=RATE_HZ, ch_names=NAMES, fname_base="a", folder_out=folder
    )
    lines = [f"New Segment,,1,1,0,{LOCAL:%Y%m%d%H%M%S%f}", *lines]
    with (folder / "a.vmrk").open("a") as file:
        file.writelines(f"Mk{number}={line}\n" for number, line in enumerate(lines, start=1))
    return "a.vhdr"


def cropped_fif(folder):
    info = mne.create_info(NAMES, RATE_HZ, "eeg")
    raw = mne.io.RawArray(SAMPLES_V, info, first_samp=3 * RATE_HZ, verbose="error")
    raw.set_meas_date(LOCAL.timestamp() - 3).save(folder / "a_raw.fif", verbose="error")
    return "a_raw.fif"


def beside_wristband(folder, eeg, toml="", **cells):
    write_export(folder / "a.zip", E4)
    row = {"subject": "p1", "eeg": eeg, "body": "a.zip", **cells}
    pd.DataFrame([row]).to_csv(folder / "trials.csv", index=False)
    (folder / "study.toml").write_text(toml)
    return spans(read_study(folder), "body")


@pytest.mark.parametrize("write", [edf, brainvision, cropped_fif])
def test_a_headers_local_date_lines_eeg_up_with_a_wristband(tmp_path, write):
    eeg, trial = write(tmp_path), {"onset": 5, "duration": 10}
    with pytest.raises(InputError, match=r"7217 s apart.*time_zone"):
        beside_wristband(tmp_path, eeg, **trial)
    assert beside_wristband(tmp_path, eeg, BERLIN, **trial).tolist() == [[22, 10]]
    london = BERLIN.replace("Berlin", "London")
    with pytest.raises(InputError, match=r"do not overlap.*body_onset"):
        beside_wristband(tmp_path, eeg, london, **trial)
    assert beside_wristband(tmp_path, eeg, london, **trial, body_onset=3).tolist() == [[3, 10]]


def dated_table(path, style, start, **signals):
    stamps = pd.date_range(start, periods=60 * 50, freq="20ms").strftime(style)
    pd.DataFrame({"time": stamps, **signals}).to_csv(path, index=False)


@pytest.mark.parametrize(
    "style", ["%Y-%m-%d %H:%M:%S.%f", "%d.%m.%Y %H:%M:%S,%f", "%m/%d/%Y %I:%M:%S.%f %p"]
)
def test_any_spelling_of_a_date_lines_files_up_alike(tmp_path, style):
    wave = np.sin(np.arange(3000) / 9)
    dated_table(tmp_path / "gaze.csv", style, LOCAL, x_deg=wave, y_deg=-wave)
    trial = {"gaze": "gaze.csv", "onset": 5, "duration": 10}
    with pytest.raises(InputError, match=r"7217 s apart.*time_zone"):
        beside_wristband(tmp_path, "", **trial)
    assert beside_wristband(tmp_path, "", BERLIN, **trial).tolist() == [[22, 10]]

    dated_table(tmp_path / "ecg.csv", style, "2027-01-05 14:00:00", ECG=wave)
    eeg = edf(tmp_path, datetime(2027, 1, 5, 14, 0, 17))
    assert beside_wristband(tmp_path, eeg, body="ecg.csv", onset=5, duration=10)[0, 0] == approx(22)


@pytest.mark.parametrize(("start", "onset_s"), [("14:00:00", 22), ("00:00:00", 5)])
def test_times_of_day_take_a_dated_files_day_and_elapsed_times_do_not(tmp_path, start, onset_s):
    dated_table(tmp_path / "ecg.csv", "%H:%M:%S.%f", f"2027-01-05 {start}", ECG=1.0)
    eeg = edf(tmp_path, datetime(2027, 1, 5, 14, 0, 17))
    found = beside_wristband(tmp_path, eeg, body="ecg.csv", onset=5, duration=10)
    assert found[0, 0] == approx(onset_s)


def test_a_month_that_was_taken_for_the_day_is_named_as_the_cause(tmp_path):
    dated_table(tmp_path / "ecg.csv", "%m/%d/%Y %H:%M:%S.%f", "2027-01-05 14:00", ECG=1.0)
    eeg = edf(tmp_path, datetime(2027, 1, 5, 14, 0, 17))
    with pytest.raises(InputError, match=r"do not overlap.*can be read in two ways"):
        beside_wristband(tmp_path, eeg, body="ecg.csv", onset=5, duration=10)


@pytest.mark.parametrize("date", [(1985, 1, 1), (2000, 1, 1, 12), (2024, 1, 1)])
def test_a_placeholder_date_beside_a_wristband_lines_nothing_up(tmp_path, date):
    eeg, trial = edf(tmp_path, datetime(*date)), {"onset": 5, "duration": 10}
    beside_wristband(tmp_path, eeg, **trial)
    study = read_study(tmp_path)
    assert study.trials["body"].isna().all()
    assert any("left out: only the body's file has a true date" in one.text for one in study.notes)
    assert beside_wristband(tmp_path, eeg, **trial, body_onset=3)[0, 0] == 3
    together = "[markers]\nstream_starts_s = {body = 0}"
    assert beside_wristband(tmp_path, eeg, together, **trial)[0, 0] == 5


@pytest.mark.parametrize("started", [LOCAL.replace(minute=10), datetime(1985, 1, 1)])
def test_files_that_were_cut_to_one_trial_start_together(tmp_path, started):
    eeg = edf(tmp_path, started, length_s=60)
    assert beside_wristband(tmp_path, eeg, BERLIN, onset=5, duration=10).tolist() == [[5, 10]]


def test_two_edf_files_line_up_to_a_fraction_of_a_second(tmp_path):
    body = edf(tmp_path, LOCAL.replace(second=50, microsecond=250_000), 50, "ECG", "b.edf")
    assert beside_wristband(tmp_path, edf(tmp_path), body=body).tolist() == [[6.75, 30]]


@pytest.mark.parametrize(("date", "onsets_s"), [("20230722062717000000", [19, 42]), ("", [19])])
def test_a_dated_segment_keeps_the_clock_over_a_pause(tmp_path, date, onsets_s):
    """The date is 20 s after the first, and so the pause lasted 10 s."""
    lines = "Comment,go,201,1,0", f"New Segment,,1001,1,0,{date}", "Comment,go,1501,1,0"
    toml = BERLIN + '[markers]\ntrials = "go"\nduration_s = 4'
    assert beside_wristband(tmp_path, brainvision(tmp_path, *lines), toml)[:, 0] == approx(onsets_s)


def test_real_headers_give_the_dates_that_mne_reads(shared_data):
    for name in "edf/test.edf", "bdf/test.bdf", "brainvision/test.vhdr":
        path = shared_data / "formats/eeg" / name
        expected = mne.io.read_raw(path, verbose="error").info["meas_date"]
        assert read_eeg(path, with_samples=False).clock_s == approx(expected.timestamp(), abs=1e-3)
    assert read_eeg(shared_data / "sam40/sub-01/relax_1.edf").clock_s is None


def test_a_bad_interval_on_one_channel_spares_the_others(tmp_path):
    lines = "Bad Interval,Bad Min-Max,101,50,2", "Bad Interval,Userdefined,501,20,0"
    lost = np.isnan(read_eeg(tmp_path / brainvision(tmp_path, *lines)).samples_uv)
    assert np.flatnonzero(lost[0]).tolist() == [*range(500, 520)]
    assert np.flatnonzero(lost[1]).tolist() == [*range(100, 150), *range(500, 520)]


@pytest.mark.parametrize("suffix", [".edf", ".bdf"])
def test_a_paused_body_file_keeps_its_times(tmp_path, suffix):
    status = 7 * (np.arange(400) // 10 == 35)
    signals = [("ECG", np.arange(400)), ("Status", status)]
    body = read_body(write_records(tmp_path / f"a{suffix}", signals, 100, [0, 1, 5, 6]))
    expected = [*range(200), *[np.nan] * 300, *range(200, 400)]
    np.testing.assert_array_equal(body.traces["ecg"].samples, expected)
    assert [marker[:2] for marker in body.markers] == [(6.5, "7")]


@pytest.mark.parametrize("is_lone", [False, True])
def test_not_marks_keeps_a_bids_event(tmp_path, is_lone):
    (tmp_path / "dataset_description.json").write_text(json.dumps({"Name": "a"}))
    path = write_edf(tmp_path / "sub-01/eeg/sub-01_task-news_eeg.edf")
    events = "onset\tduration\ttrial_type\n5\t4\tbad_news\n20\t5\tbad_news\n"
    path.with_name("sub-01_task-news_events.tsv").write_text(events)
    ((path.parent if is_lone else tmp_path) / "study.toml").write_text(
        '[eeg]\nnot_marks = ["bad_news"]'
    )
    assert spans(read_study(path if is_lone else tmp_path), "eeg").tolist() == [[5, 4], [20, 5]]


def test_beyond_a_break_a_stream_is_kept_by_timing_each_trial_on_both():
    config = {"markers": CUT | {"stream_starts_s": {"face": 0}}}
    eeg, face = stream([10, 60], breaks_s=(50,)), stream()
    assert "onset, duration and face_onset" in texts(study_of(config, eeg=[eeg], face=[face]))
    with pytest.raises(InputError, match="Give each trial a row, with its `onset`"):
        study_of(config, eeg=[eeg], face=[face], face_onset=10)
    times = {"onset": [10, 60], "duration": 4, "face_onset": [10, 70]}
    study = study_of(config, eeg=[eeg] * 2, face=[face] * 2, **times)
    assert spans(study, "face").tolist() == [[10, 4], [70, 4]]
