import numpy as np
import pytest
from numpy import nan
from numpy.testing import assert_allclose

from affectkit.errors import InputError
from affectkit.io.tables import CUT_ROW_NOTE
from tests.io.gaze.exports import PLAIN


def stamped(*stamps):
    return "time,pupil_mm\n" + "".join(f"{stamp},{3 + at}\n" for at, stamp in enumerate(stamps))


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        PLAIN.replace(",", ";").replace(".", ","),
        PLAIN.replace(
            "time,x_deg,y_deg,pupil_mm", "Time (s),Gaze X [°],Gaze Y [°],Pupil size [mm]"
        ),
        PLAIN + "5.04,1",
    ],
)
def test_the_plain_form_needs_no_description(read, text):
    gaze = read(text)
    assert_allclose(gaze.time_s, [0, 0.01, 0.02, 0.03])
    assert_allclose(gaze.positions["both"], [[0, 0], [1, 2], [nan, nan], [3, 4]])
    assert_allclose(gaze.pupils["both"], [3, 3.5, nan, 4])
    assert (gaze.position_unit, gaze.pupil_unit, gaze.clock_s) == ("deg", "mm", 5)
    assert [marker.label for marker in gaze.markers] == ["go"]
    assert gaze.notes == (() if text.endswith("\n") else (CUT_ROW_NOTE,))


@pytest.mark.parametrize(
    "header", ["time,x,y,pupil", "time,x_px,y_px,pupil_mm", "t,x_deg,y_deg,pupil"]
)
def test_zeros_are_lost_tracking_not_the_top_left_corner(read, header):
    rows = (f"{at / 100},{'0,0,0' if 400 <= at < 600 else '960,540,4'}" for at in range(1000))
    gaze = read("\n".join([header, *rows]))
    assert np.isnan(gaze.positions["both"]).mean() == 0.2
    assert np.isnan(gaze.pupils["both"]).mean() == 0.2
    assert np.nanmean(gaze.pupils["both"]) == 4
    assert np.nanmin(gaze.positions["both"]) == 540


def test_any_table_can_be_described(read):
    gaze = read(
        "Zeit;hx;hy;d;ok;code\n0;250;0;0,003;true;0\n10;-999;5;0,004;true;7\n20;5;5;0,005;false;7\n",
        columns={"time": "zeit", "left_x": "hx", "left_y": "hy", "left_pupil": "d"}
        | {"left_valid": "ok", "marker": "code"},
        time_unit="ms",
        position_unit="px",
        pupil_unit="m",
        centred=True,
        y_up=True,
        lost=[-999],
        screen_px=(1000, 1000),
        screen_mm=(800, 400),
        distance_mm=200,
    )
    assert_allclose(gaze.positions["left"], [[45, 0], [nan, nan], [nan, nan]])
    assert_allclose(gaze.pupils["left"], [3, 4, nan])
    assert gaze.markers == ((0.01, "7", 0.02),)


def test_a_table_without_header_or_time(read):
    gaze = read("1.5\t2\n3\t4\n", columns={"x": 1, "y": 2}, rate_hz=50, position_unit="deg")
    assert gaze.positions["both"].tolist() == [[1.5, 2], [3, 4]]
    assert gaze.time_s.tolist() == [0, 0.02]


def test_a_list_of_events_is_a_recording(read):
    gaze = read("kind,onset,duration,x_deg,y_deg\nfixation,1,0.25,3,4\nblink,1.25,0.5,,\n")
    assert gaze.events["kind"].tolist() == ["fixation", "blink"]
    assert (gaze.events["y"][0], gaze.duration_s) == (4, 0.75)


def test_pupils_too_large_for_millimetres_lose_that_unit(read):
    assert read("time,pupil_mm\n0,900\n0.01,910\n").pupil_unit == "arbitrary"


@pytest.mark.parametrize(
    ("stamps", "pupils", "note"),
    [
        ([0, 0.01, 0.01, 0.02], [3, 4, 6], "same time stamp"),
        ([0, 0.02, 0.01, 0.03], [3, 5, 4, 6], "out of order"),
        ([0, 0.01, "", 0.03], [3, 4, 6], "without a time stamp"),
        ([0, 0.01, 0.02, 9], [3, 4, 5, 6], "gaps"),
    ],
)
def test_flaws_in_time_are_mended_and_noted(read, stamps, pupils, note):
    gaze = read(stamped(*stamps))
    assert gaze.pupils["both"].tolist() == pupils
    assert gaze.time_s.tolist() == sorted(set(stamps) - {""})
    assert note in gaze.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (stamped(5, 5.01, 0, 0.01), "line 4: time jumps back by 5.01 s"),
        (stamped(0, 0.01, 0.02, 1e9), "line 5: time jumps ahead"),
        (stamped(1, 1, 1, 1), "line 3: most time stamps repeat"),
        (stamped(0, 4, 8), "time_unit"),
        ("time,x_deg,y_deg\n0,5,1,25,2\n", "line 2: 5 fields"),
        ("time,x,y\n0,1.5,2\n0.01,1,3\n", "position_unit"),
        ("time,x_deg\n0,1\n", "only one of x and y"),
        ("time,x_deg,y_px\n0,1,2\n", "differ in unit"),
        ("x_deg,y_deg\n0,1\n", "rate_hz"),
        ("time,pupil,valid\n0,1,4\n", "line 2: '4' in column 'valid'"),
        ("time,Fz,Cz\n0,1,2\n", r"none of its columns \(time, Fz, Cz\)"),
        ("time,x_deg,y_deg\n", "holds no gaze"),
    ],
)
def test_what_cannot_be_read_rightly_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("onset", [0.3, 300, 300_000])
@pytest.mark.parametrize(("name", "unit"), [("", 1), ("", 1e3), ("", 1e6), ("_ms", 1e3)])
def test_events_tell_the_units_of_their_onsets_and_durations(read, onset, name, unit):
    rows = f"0,{0.25 * unit},1,2\n{onset},{0.4 * unit},3,4\n"
    events = read(f"onset,duration{name},x_deg,y_deg\n{rows}").events
    assert_allclose(events[["onset_s", "duration_s"]], [[0, 0.25], [0.3, 0.4]])


def test_a_row_of_units_is_obeyed(read):
    gaze = read("time,x,y,pupil\nms,deg,deg,mm\n0,1,2,3\n10,1,2,3\n20,1,2,3\n")
    assert_allclose(gaze.time_s, [0, 0.01, 0.02])
    assert (gaze.position_unit, gaze.pupil_unit) == ("deg", "mm")


def test_fixations_that_are_counted_in_samples_are_not_read_as_milliseconds(read):
    text = "onset,duration,x_deg,y_deg\n0,15,1,2\n18,24,3,4\n"
    with pytest.raises(InputError, match=r"counts samples.*time_unit"):
        read(text)
    assert_allclose(read(text, time_unit="s").events["duration_s"], [15, 24])


def test_a_separator_of_thousands_does_not_shorten_an_event(read):
    text = "onset,duration,x_deg,y_deg\n0,250,1,2\n0.3,400,1,2\n0.8,{},1,2\n"
    with pytest.raises(InputError, match=r"line 4.*separator of thousands"):
        read(text.format('"1,200"'))
    assert_allclose(read(text.format(1200)).events["duration_s"], [0.25, 0.4, 1.2])


@pytest.mark.parametrize("mark", ",.")
@pytest.mark.parametrize(
    ("header", "starts", "steps"),
    [
        ("time_ms,x_px,y_px", (900, 500, 400), (10, 1, 1)),
        ("time_ms,x_px,y_px", (12_000, 500, 400), (10, 1, 1)),
        ("time_ms,x_px,y_px", (0, 900, 400), (10, 10, 1)),
        ("onset_ms,duration_ms,x_px,y_px", (12_000, 200, 400, 400), (310, 1, 1, 1)),
    ],
)
def test_a_separator_of_thousands_is_named_as_the_cause(read, header, starts, steps, mark):
    def text(mark):
        numbers = np.add(starts, np.outer(range(25), steps)).tolist()
        rows = (",".join(f'"{one:_}"' for one in row) for row in numbers)
        return "\n".join([header, *(row.replace("_", mark) for row in rows)])

    with pytest.raises(InputError, match="separator of thousands"):
        read(text(mark))
    assert read(text("")).clock_s == starts[0] / 1000


def test_fixations_whose_times_start_again_with_each_trial_are_refused(read):
    trial = "".join(f"{at * 0.3},0.25,1,2\n" for at in range(9))
    with pytest.raises(InputError, match=r"overlap.*file of its own"):
        read("onset,duration,x_deg,y_deg\n" + 3 * trial)
    assert len(read("onset,duration,x_deg,y_deg\n" + trial).events) == 9


def test_an_empty_column_of_times_is_named_and_a_rate_stands_in(read):
    text = "time,x_deg,y_deg\n,1,2\n,3,4\n"
    with pytest.raises(InputError, match=r"column 'time' is empty.*rate_hz"):
        read(text)
    assert read(text, rate_hz=50).time_s.tolist() == [0, 0.02]


def test_a_sample_that_spells_a_column_number_is_no_header(read):
    rows = (f"{4 * at},{2 if at == 50 else 500.5},{300 if at % 3 else ''}\n" for at in range(200))
    gaze = read("".join(rows), columns={"time": 1, "x": 2, "y": 3}, position_unit="px")
    assert len(gaze.time_s) == 200


def gaze_on_rows(is_given):
    rows = (
        f"{at / 200},{f'{at / 100},1' if given else ','},{3 + at / 1000}\n"
        for at, given in enumerate(is_given)
    )
    return "time,x_deg,y_deg,pupil_mm\n" + "".join(rows)


@pytest.mark.parametrize(("every", "first"), [(2, 0), (2, 1), (2.5, 0), (8, 3)])
def test_gaze_on_some_rows_only_is_a_slower_signal(read, every, first):
    rows = np.arange(first, 2000, every).astype(int)
    rows = rows[(rows < 800) | (rows >= 1200)]
    gaze = read(gaze_on_rows(np.isin(np.arange(2000), rows)))
    x_deg = gaze.positions["both"][:, 0]
    assert gaze.rate_hz == pytest.approx(200 / every, rel=0.01)
    assert np.isnan(x_deg).mean() == pytest.approx(0.2, abs=0.01)
    assert_allclose(gaze.time_s[~np.isnan(x_deg)], rows / 200)
    assert_allclose(gaze.pupils["both"], 3 + gaze.time_s / 5, rtol=1e-6)


@pytest.mark.parametrize("share", [0.6, 0.8, 0.9])
def test_gaze_that_is_lost_at_random_is_no_slower_signal(read, share):
    gaze = read(gaze_on_rows(np.random.default_rng(0).random(2000) > share))
    assert len(gaze.time_s) == 2000


@pytest.mark.parametrize(
    ("names", "cells"),
    [("{0}", '"({}, {})"'), ("{0}", "[{} {}]"), ("{0}_x,{0}_y", "{},{}")],
)
def test_gaze_from_the_tobii_sdk_is_in_fractions_of_the_screen(read, names, cells):
    points = [[0.25, 0.5], [nan, nan], [-0.125, 0.75]]
    text = f"device_time_stamp,{names.format('left_gaze_point_on_display_area')}\n"
    text += "".join(f"{10_000 * at},{cells.format(*xy)}\n" for at, xy in enumerate(points))
    gaze = read(text)
    assert (gaze.position_unit, gaze.rate_hz) == ("fraction", pytest.approx(100))
    assert_allclose(gaze.positions["left"], points)


def test_the_filtered_pupil_of_pro_lab_stands_in_for_those_of_the_eyes(read):
    text = "Recording timestamp [ms],Sensor,Pupil diameter filtered\n"
    gaze = read(text + "0,Eye Tracker,3.5\n10,Eye Tracker,3.25\n")
    assert_allclose(gaze.pupils["both"], [3.5, 3.25])


def psychopy_table(x, y):
    return (
        "Recording resolution:\t1920 x 1080\nEvent recording mode:\tSeparated\n\nSession Start\n"
        "TimeStamp\tGazePointXLeft\tGazePointYLeft\tPupilLeft\tValidityLeft\n"
        f"0.0\t{x}\t{y}\t3.5\t1\n16.7\tnan\tnan\tnan\t0\n"
    )


def test_psychopy_counts_tobii_gaze_from_the_centre_in_its_own_unit(read):
    assert_allclose(read(psychopy_table(-300, 100)).positions["left"], [[660, 440], [nan, nan]])
    with pytest.raises(InputError, match='position_unit = "deg"'):
        read(psychopy_table(-5, 2))
    assert_allclose(read(psychopy_table(-5, 2), position_unit="deg").positions["left"][0], [-5, -2])
