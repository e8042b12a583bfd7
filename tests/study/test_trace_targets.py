import numpy as np
import pandas as pd
import pytest
from pytest import approx

import affectkit as ak
from affectkit.study.trace_targets import names_a_trace, read_trace_target

NAN = np.nan
TIMES_S = np.arange(0, 8, 0.2)


def ramp(heading="time", unit=1, shift=0, rows=slice(None)):
    """A rating of 1 that rises by 2 every two seconds."""
    lines = [f"{one * unit + shift:.1f},{1 + 2 * int(one // 2)}" for one in TIMES_S.round(1)[rows]]
    return "\n".join([f"{heading},valence", *lines, ""])


@pytest.fixture
def labels(tmp_path):
    """Write one trial's files, and label its four windows of 2 s."""

    def read(*texts, target="trace.valence:continuous", delay_s=0.0, config=None, **columns):
        paths = [tmp_path / f"rater{number}.csv" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        table = pd.DataFrame([{"subject": "a", "trace": "; ".join(map(str, paths)), **columns}])
        found = read_trace_target(ak.read_study(table, config), target, 2.0, delay_s)
        rows = pd.DataFrame({"subject": "a", "trial_id": 0, "start_s": [0.0, 2, 4, 6]})
        (values,) = found.of_windows(rows, np.array([8.0])).values()
        if not found.classes:
            return approx(values.tolist(), nan_ok=True)
        return ["" if np.isnan(one) else found.classes[int(one)] for one in values]

    return read


def test_a_window_gets_the_mean_of_the_stretch_that_follows_it_by_the_delay(labels):
    assert labels(ramp()) == [1, 3, 5, 7]
    assert labels(ramp(), delay_s=0.5) == [1.5, 3.5, 5.5, 7]
    assert labels(ramp(), delay_s=2.0) == [3, 5, 7, NAN]


@pytest.mark.parametrize(
    ("cut", "expected"),
    [
        ("5", ["low", "low", "low", "high"]),
        ("5+", ["low", "low", "high", "high"]),
        ("3,6", ["low", "low", "medium", "high"]),
        ("median", ["low", "low", "high", "high"]),
        ("classes", ["1", "3", "5", "7"]),
    ],
)
def test_every_cut(labels, cut, expected):
    assert labels(ramp(), target=f"trace.valence:{cut}") == expected


def test_raters_are_averaged_whatever_their_rates(labels):
    other = "time;Valence\n" + "".join(
        f"{at};{at // 2 + 0.5}\n".replace(".", ",") for at in range(8)
    )
    assert labels(ramp(), other) == [0.75, 2.25, 3.75, 5.25]


def lines(header, *rows, times_s=TIMES_S):
    """Each of `rows` is filled in with every time, the ramp's rating and its neighbours."""
    cells = [(round(at, 3), 1 + 2 * int(at // 2)) for at in times_s]
    filled = (row.format(t=t, v=v, up=v + 1, down=v - 1) for t, v in cells for row in rows)
    return "\n".join([header, *filled, ""])


def test_raters_may_be_rows_or_columns_of_one_file(labels):
    in_turn = lines("time,rater,valence", "{t},A,{up}", "{t},B,{down}")
    stacked = lines("time,Rater,valence", "{t},A,{up}") + lines("", "{t},B,{down}")
    assert labels(in_turn) == [1, 3, 5, 7]
    assert labels(stacked) == [1, 3, 5, 7]
    wide = lines("time,valence_a,valence_b,arousal_a", "{t},{up},{down},0")
    assert labels(wide, target="trace.valence_*:continuous") == [1, 3, 5, 7]
    with pytest.raises(ak.InputError, match=r"write 'trace.valence\*'"):
        labels(wide)


def test_every_sample_counts_under_a_clock_of_whole_seconds(labels):
    assert labels(lines("time,valence", "{t},{down}", "{t},{up}", times_s=range(8))) == [1, 3, 5, 7]


def test_a_log_of_changes_holds_each_value_until_the_next(labels):
    presses = "time,valence\n0,0\n0.1,1\n0.2,2\n0.3,3\n3,4\n3.1,5\n3.2,6\n5.8,5\n5.9,4\n"
    assert labels(presses) == [2.7, 4.35, 5.85, 4]
    states = "time,mood\n0,calm\n1.7,tense\n1.8,calm\n1.9,tense\n6.5,calm\n"
    assert labels(states, target="trace.mood") == ["calm", "tense", "tense", "calm"]


@pytest.mark.parametrize(
    "text",
    [
        ramp("jstime", 1000),
        ramp("Elapsed Time (s)"),
        lines("timestamp,time,valence", "170000000{t},{t},{v}"),
        lines("onset,time,valence", "0,{t},{v}"),
        lines("onset,duration,valence", "{t},n/a,{v}"),
        lines("onset,duration,valence", "{t},0,{v}"),
        lines("time,valence", "0:0{t},{v}"),
    ],
)
def test_the_clocks_of_other_programs(labels, text):
    assert labels(text) == [1, 3, 5, 7]


def test_carma_stamps_the_end_of_each_bin(labels):
    head = "Time of Rating,12-Mar-2021 10:11:12\nMultimedia File,a.mp4\nMaximum Value,9\n"
    rows = "".join(f"{at + 1},{1 + 2 * (at // 2)}\n" for at in range(8))
    text = f"{head}Second,Rating\n%%%%%%,%%%%%%\n{rows}"
    assert labels(text, target="trace:continuous") == [1, 3, 5, 7]


@pytest.mark.parametrize("day", ["", "2024-03-01 "])
def test_a_trace_on_the_wall_clock_takes_its_onset_in_that_form(labels, day):
    text = lines("timestamp,valence", day + "14:05:0{t},{v}")
    assert labels(text, trace_onset=f"{day}14:05:02") == [3, 5, 7, NAN]
    with pytest.raises(ak.InputError, match="ends before its trial starts"):
        labels(text, trace_onset=f"{day}15:05:02")


def test_gaps_and_what_lies_beyond_the_end_have_no_label(labels):
    assert labels(ramp(rows=np.r_[0:10, 20:40])) == [1, NAN, 5, 7]
    assert labels(ramp().replace(",3", ",")) == [1, NAN, 5, 7]
    assert labels(ramp(rows=slice(22))) == [1, 3, NAN, NAN]


def test_a_trial_lies_in_a_longer_trace_and_takes_nothing_beyond_itself(labels):
    assert labels(ramp(), onset=2, duration=4, delay_s=1.0) == [4, 5, NAN, NAN]
    assert labels(ramp(shift=100), onset=30, trace_onset=100) == [1, 3, 5, 7]


@pytest.mark.parametrize(
    "text",
    [
        "onset,duration,mood\n0,3.5,calm\n6,2,Tense\n3.5,0.5,tense\n",
        "Start (ms)\tEnd (ms)\tmood\n0\t3500\tcalm\n3500\t4000\tTense\n6000\t8000\tTense\n",
        "tmin\tmood\ttmax\n0\tcalm\t3.5\n6\tTense\t8\n",
        "Begin Time - ss.msec\tBegin Time - msec\tEnd Time - ss.msec\tmood\n"
        "0.0\t0\t3.5\tcalm\n6.0\t6000\t8.0\tTense\n",
        "Begin Time - hh:mm:ss.ms\tEnd Time - hh:mm:ss.ms\tmood\n"
        "00:00:00.000\t00:00:03.500\tcalm\n00:00:06.000\t00:00:08.000\tTense\n",
    ],
)
def test_labelled_intervals_leave_the_rest_unlabelled(labels, text):
    assert labels(text, target="trace.mood") == ["calm", "calm", "", "Tense"]


@pytest.mark.parametrize(
    "text", ["time\n6.5\n2.3\n", "onset,duration,what\n2.3,0,sick\n6.5,0.1,sick\n"]
)
def test_presses_say_no_wherever_there_is_none(labels, text):
    assert labels(text, target="trace") == ["no", "yes", "no", "yes"]
    assert labels(text, target="trace:continuous") == [0, 0.05, 0, 0.05]


def test_milliseconds_are_read_from_the_heading_or_the_rate(labels):
    assert labels(ramp("time_ms", 1000)) == [1, 3, 5, 7]
    assert labels(ramp("time", 1000)) == [1, 3, 5, 7]


@pytest.mark.parametrize(
    ("text", "columns", "cause", "mended", "added"),
    [
        (ramp(shift=1.7e9), {}, "over a day", None, {"trace_onset": 1.7e9}),
        (
            ramp(shift=-0.2, rows=slice(1)) + ramp().partition("\n")[2] + "8.5,7\n9.5,7\n",
            {"onset": 4, "duration": 8},
            "just that trial",
            None,
            {"trace_onset": 0},
        ),
        (ramp(shift=500), {}, "from 500 to 507.8 s", None, {"trace_onset": 500}),
        (ramp(), {"onset": 3, "duration": 8}, "just that trial", None, {"trace_onset": 0}),
        (
            ramp("time", 1000, rows=slice(0, 40, 5)),
            {},
            "time_ms",
            ramp("time_ms", 1000, rows=slice(0, 40, 5)),
            {},
        ),
    ],
)
def test_another_clock_is_refused_with_a_remedy_that_works(
    labels, text, columns, cause, mended, added
):
    with pytest.raises(ak.InputError, match=f"rater0.csv runs from.*{cause.removeprefix('from')}"):
        labels(text, **columns)
    assert labels(mended or text, **columns, **added) == [1, 3, 5, 7]


def test_a_code_for_missing_is_refused_until_it_is_declared(labels):
    text = ramp().replace(",3", ",-999")
    with pytest.raises(ak.InputError, match=r'line 12: -999 .* "trace.valence" = \[-999\]'):
        labels(text)
    assert labels(text, config={"missing": {"trace.valence": [-999]}}) == [1, NAN, 5, 7]


@pytest.mark.parametrize(
    ("text", "target", "message"),
    [
        ("time,valence\n0,5\n4,5\n8,5\n", "trace.valence:continuous", "no label that changes"),
        ("time,valence\n0,1\n0.01,2\n0.02,3\n", "trace.valence:continuous", "time_min"),
        (ramp(), "trace.valence", "say how to use them"),
        (ramp(), "trace.valance:5", "Did you mean 'valence'"),
        (ramp("frame"), "trace.valence:5", "no column 'time'"),
        (ramp().partition("\n")[2], "trace.valence:5", "no header: line 1.*'time,valence'"),
        ("0;0\n0,5;0\n1;2\n", "trace.valence:5", "no header.*'time;valence'"),
        ("1.5,2,start\n4,6,stop\n", "trace.mood", "no header.*'start,end,mood'"),
        ("mood\t0:01.0\t0:05.0\tglad\nmood\t0:05.0\t0:09.0\tsad\n", "trace.mood", "no header"),
        (ramp(rows=np.r_[0:40, 0:40]), "trace.valence:5", "line 42: the time runs backwards"),
        (ramp().replace("2.2,3", "2.2,x"), "trace.valence:5", "line 13: 'x'"),
        ("Subject,start,end,mood\na,0,4,calm\nb,0,4,sad\n", "trace.mood", "several people .* a, b"),
        ("start,end,mood\n4,2,calm\n", "trace.mood", "line 2: .* ends before it starts"),
    ],
)
def test_bad_traces_are_refused(labels, text, target, message):
    with pytest.raises(ak.InputError, match=message):
        labels(text, target=target)


def test_trials_that_share_a_trace_must_say_where_they_lie(tmp_path):
    (tmp_path / "t.csv").write_text(ramp())
    table = pd.DataFrame({"subject": "a", "trace": [str(tmp_path / "t.csv")] * 2})
    with pytest.raises(ak.InputError, match=r"several trials .* 'trace_onset'"):
        read_trace_target(ak.read_study(table), "trace.valence:continuous", 2)
    placed = ak.read_study(table.assign(trace_onset=[0, 4], duration=4))
    assert read_trace_target(placed, "trace.valence:continuous", 2).labels.tolist() == [2, 6]


def test_a_column_of_classes_may_still_be_called_trace():
    study = ak.read_study(pd.DataFrame({"subject": "a", "trace": ["long", "short"]}))
    assert not names_a_trace(study, "trace")
