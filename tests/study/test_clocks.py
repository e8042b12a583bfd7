"""Stamps and dates that may or may not be one clock. Each file holds a flash at a known moment."""

from datetime import UTC, datetime

import edfio
import numpy as np
import pandas as pd
import pytest
from pytest import approx

import affectkit as ak
from affectkit.deploy.inputs import study_of_files
from affectkit.study.config import Config

RATE_HZ = 32
NINE_S = datetime(2024, 3, 5, 9, tzinfo=UTC).timestamp()
DAY_S = 86_400
CUT = {"trials": "go", "duration_s": 4}
CHANNELS = {"eeg": ["Fz"], "gaze": ["x_deg", "y_deg"], "body": ["EDA"]}


def write(path, name, stamp_s, length_s, flash_s):
    """The first sample is stamped `stamp_s`, and the flash comes `flash_s` into the file."""
    values = np.random.default_rng(0).normal(5, 0.01, length_s * RATE_HZ)
    values[at := round(flash_s * RATE_HZ)] = 9
    if path.suffix == ".edf":
        unit, started = "uV" if name == "eeg" else "uS", datetime.fromtimestamp(stamp_s, UTC)
        signal = edfio.EdfSignal(values, RATE_HZ, label=CHANNELS[name][0], physical_dimension=unit)
        recording = edfio.Recording(startdate=started.date())
        notes = [edfio.EdfAnnotation(flash_s, None, "go")] if name == "eeg" else None
        edfio.Edf([signal], recording=recording, starttime=started.time(), annotations=notes).write(
            path
        )
    else:
        times_s = stamp_s + np.arange(len(values)) / RATE_HZ
        table = pd.DataFrame({"time_s": times_s, **dict.fromkeys(CHANNELS[name], values)})
        if name == "eeg":
            table["marker"] = np.where(table.index == at, "go", "")
        table.to_csv(path, index=False)
    return path


def errors_s(folder, trials, other="gaze.csv", eeg="eeg.csv", markers=None, people="p", **columns):
    """How far apart each trial has the flash in its two files."""
    name = other.split(".")[0]
    files = {
        kind: [write(folder / f"{at}_{file}", kind, *one[side]) for at, one in enumerate(trials)]
        for side, (kind, file) in enumerate([("eeg", eeg), (name, other)])
    }
    table = pd.DataFrame({"subject": people, **files, **columns})
    config = {"body": {"time_zone": "UTC"}} | ({"markers": markers} if markers else {})
    study = ak.read_study(table, config)
    flashes_s = np.array([[one[2] for one in trial] for trial in trials])
    return (flashes_s[:, 0] - study.spans("eeg")[0]) - (flashes_s[:, 1] - study.spans(name)[0])


@pytest.mark.parametrize(
    ("eeg", "gaze"),
    [
        ((0, 300, 150), (95, 280, 140)),  # Seconds from 0, and an uptime.
        ((0, 300, 150), (45, 200, 140)),
        ((0, 300, 150), (1.5, 280, 140)),
        ((900, 300, 150), (960, 200, 140)),  # Two uptimes.
        ((14_400, 300, 150), (14_460, 290, 140)),  # Of computers that were switched on in turn.
    ],
)
def test_counts_that_overlap_by_chance_are_refused(tmp_path, eeg, gaze):
    with pytest.raises(ak.InputError, match=r"one_clock = true.*stream_starts_s"):
        errors_s(tmp_path, [(eeg, gaze)], markers=CUT)
    told = CUT | {"stream_starts_s": {"gaze": 10}}
    assert errors_s(tmp_path, [(eeg, gaze)], markers=told) == approx([0], abs=0.01)


@pytest.mark.parametrize("how", [{"markers": CUT}, {"onset": 148, "duration": 4}, {}])
@pytest.mark.parametrize(
    ("eeg", "gaze"),
    [
        ((5000, 300, 150), (5001.5, 299, 148.5)),  # One recorder saved both.
        ((400, 300, 150), (440, 260, 110)),  # The tracker joined late,
        ((400, 300, 150), (401, 200, 149)),  # or left early.
        ((86_000, 300, 150), (86_040, 200, 110)),  # Each was started by hand.
        ((5000, 300, 150), (4993, 300, 157)),
        ((NINE_S, 300, 150), (NINE_S + 100, 300, 50)),
    ],
)
def test_stamps_of_one_session_line_files_up(tmp_path, eeg, gaze, how):
    assert errors_s(tmp_path, [(eeg, gaze)], **how) == approx([0], abs=0.01)


def test_one_clock_may_have_been_set_to_zero_at_the_first_sample(tmp_path):
    trials = [((0, 300, 150), (12, 288, 138))]
    assert errors_s(tmp_path, trials, markers=CUT) == approx([0], abs=0.01)


@pytest.mark.parametrize("how", [{"markers": CUT}, {"onset": 148, "duration": 4}])
def test_near_counts_that_leave_a_doubt_are_one_clock_once_that_is_stated(tmp_path, how):
    trials = [((14_400, 300, 150), (14_430, 300, 120))]
    with pytest.raises(ak.InputError, match="one_clock = true"):
        errors_s(tmp_path, trials, **how)
    told = how | {"markers": how.get("markers", {}) | {"one_clock": True}}
    assert errors_s(tmp_path, trials, **told) == approx([0], abs=0.01)


def test_a_tables_onset_serves_files_whose_counts_are_far_apart(tmp_path):
    trials = [((900, 300, 150), (960, 200, 150))]
    assert errors_s(tmp_path, trials, onset=148, duration=4) == approx([0], abs=0.01)


def test_one_sittings_near_counts_are_chance_if_the_others_are_far_apart(tmp_path):
    trials = [((9000, 300, 150), (at_s, 200, 150)) for at_s in (500, 9040, 70_000)]
    assert errors_s(tmp_path, trials, onset=148, duration=4) == approx([0] * 3, abs=0.01)


def test_files_that_were_cut_from_two_counts_keep_one_lead_and_start_together(tmp_path):
    trials = [((at_s, 60, 45), (at_s + 7, 60, 45)) for at_s in (900, 1000, 1100)]
    assert errors_s(tmp_path, trials) == approx([0] * 3, abs=0.01)


def test_the_files_of_one_cell_need_one_clock_too(tmp_path):
    def ecg_start_s(skin_s, ecg_s, **markers):
        times_s = np.arange(100 * 100) / 100
        pd.DataFrame({"time_s": skin_s + times_s, "EDA": 5}).to_csv(tmp_path / "a.csv", index=False)
        ecg = pd.DataFrame({"time_s": ecg_s + times_s[:9000], "ECG": np.sin(times_s[:9000])})
        ecg.to_csv(tmp_path / "b.csv", index=False)
        table = pd.DataFrame({"subject": ["p"], "body": f"{tmp_path}/a.csv;{tmp_path}/b.csv"})
        study = ak.read_study(table, {"markers": markers})
        return study.trials["body"][0].read("body", study.config)[""].traces["ecg"].start_s

    with pytest.raises(ak.InputError, match="one_clock = true"):
        ecg_start_s(0, 45)
    assert ecg_start_s(0, 45, one_clock=True) == approx(45)
    assert [ecg_start_s(0, 0), ecg_start_s(7000, 7004)] == approx([0, 4])


OTHERS = pytest.mark.parametrize("other", ["gaze.csv", "body.csv", "body.edf"])


def started_apart(*gaps_s):
    return [
        ((NINE_S + 600 * at, 60, 45), (NINE_S + 600 * at + gap_s, 60, 45 - gap_s % 60))
        for at, gap_s in enumerate(gaps_s)
    ]


def cut_from_a_sitting(other, day=0):
    """The other device began 30 s later. A header keeps that date, and a table its stamps."""
    stamps_s = [30] * 3 if other.endswith(".edf") else [40, 200, 400]
    return [((NINE_S, 60, 45), (NINE_S + day * DAY_S + one, 60, 45)) for one in stamps_s]


@OTHERS
@pytest.mark.parametrize("markers", [None, CUT])
def test_cut_files_that_share_their_sittings_date_start_together(tmp_path, other, markers):
    trials = cut_from_a_sitting(other)
    assert errors_s(tmp_path, trials, other, "eeg.edf", markers) == approx([0] * 3, abs=0.01)


@OTHERS
@pytest.mark.parametrize("gap_s", [1, 400])
def test_a_lone_pair_starts_together_if_its_dates_allow_nothing_else(tmp_path, other, gap_s):
    trials = [((NINE_S, 60, 45), (NINE_S + gap_s, 60, 45))]
    assert errors_s(tmp_path, trials, other, "eeg.edf") == approx([0], abs=0.01)


@OTHERS
@pytest.mark.parametrize("gaps_s", [[30], [30, 30], [0, 30, 22]])
def test_equal_lengths_and_dates_that_overlap_are_refused_until_told(tmp_path, other, gaps_s):
    trials = started_apart(*gaps_s)
    with pytest.raises(ak.InputError, match=r"(30|22) s apart.*one_clock = true.*stream_starts_s"):
        errors_s(tmp_path, trials, other, "eeg.edf")
    assert errors_s(tmp_path, trials, other, "eeg.edf", {"one_clock": True}) == approx(0, abs=0.01)
    cut = [(eeg, (*second[:2], 45)) for eeg, second in trials]
    told = {"stream_starts_s": {other.split(".")[0]: 0}}
    assert errors_s(tmp_path, cut, other, "eeg.edf", told) == approx(0, abs=0.01)


@OTHERS
def test_an_equally_long_file_of_another_sitting_is_refused(tmp_path, other):
    for trials in cut_from_a_sitting(other, day=1), started_apart(0, 0, 7200), started_apart(DAY_S):
        with pytest.raises(ak.InputError, match="same sitting"):
            errors_s(tmp_path, trials, other, "eeg.edf")


def test_dates_that_differ_by_a_time_zone_alone_start_together(tmp_path):
    files = [
        {
            "eeg": write(tmp_path / f"{at}.edf", "eeg", NINE_S + at + 3600, 60, 45),
            "gaze": write(tmp_path / f"{at}.csv", "gaze", NINE_S + at, 60, 45),
        }
        for at in (0, 3600)
    ]
    study = ak.read_study(pd.DataFrame(files).assign(subject="p"))
    assert study.spans("eeg")[0].tolist() == study.spans("gaze")[0].tolist() == [0, 0]


def test_a_date_that_several_people_share_is_no_sittings(tmp_path):
    trials = [((NINE_S + at, 60, 45), (NINE_S - (9 + at) * DAY_S, 60, 45)) for at in range(2)]
    assert errors_s(tmp_path, trials, eeg="eeg.edf", people=["a", "b"]) == approx([0, 0])


@OTHERS
def test_the_dates_of_an_export_are_no_sittings(tmp_path, other):
    trials = [((NINE_S + 9 * DAY_S + at, 60, 45), (NINE_S + 600 * at, 60, 45)) for at in range(3)]
    assert errors_s(tmp_path, trials, other, "eeg.edf") == approx([0] * 3, abs=0.01)


def test_no_time_zone_is_asked_for_files_that_lie_days_apart(tmp_path):
    eeg = write(tmp_path / "a.edf", "eeg", NINE_S + 9 * DAY_S, 60, 45)
    gaze = write(tmp_path / "a.csv", "gaze", NINE_S, 60, 45)
    table = pd.DataFrame({"subject": ["p"], "eeg": eeg, "gaze": gaze})
    with pytest.raises(ak.InputError, match=r"same sitting.*stream_starts_s = \{gaze = 0\}"):
        ak.read_study(table)
    study = ak.read_study(table, {"markers": {"stream_starts_s": {"gaze": 0}}})
    assert study.spans("gaze")[0] == approx([0])


def test_a_sittings_date_does_not_line_up_files_that_were_cut_to_other_lengths(tmp_path):
    trials = [((NINE_S, 60, 45), (NINE_S + 30, 50, 40))] * 2
    with pytest.raises(ak.InputError, match=r"the same date.*stream_starts_s"):
        errors_s(tmp_path, trials, "body.edf", "eeg.edf")
    told = {"stream_starts_s": {"body": 5}}
    assert errors_s(tmp_path, trials, "body.edf", "eeg.edf", told) == approx([0, 0], abs=0.01)


def test_bare_files_go_by_the_same_rules(tmp_path):
    def leads_s(trials, **options):
        files = [
            write(tmp_path / f"t{at}_{name}{suffix}", name, *one)
            for at, trial in enumerate(trials)
            for name, suffix, one in zip(("eeg", "gaze"), (".edf", ".csv"), trial, strict=True)
        ]
        study = study_of_files(files, ["eeg", "gaze"], Config(), **options)
        return study.spans("eeg")[0] - study.spans("gaze")[0]

    with pytest.raises(ak.InputError, match="30 s apart"):
        leads_s(started_apart(30, 22))
    assert leads_s(cut_from_a_sitting("gaze.csv")) == approx([0] * 3)
    assert leads_s(started_apart(10), whole_trials=True) == approx([0])
    with pytest.raises(ak.InputError, match="10 s apart"):
        leads_s(started_apart(10))
