import gzip
import json

import numpy as np
import pytest
from numpy import nan
from numpy.testing import assert_allclose

from affectkit.errors import InputError
from affectkit.io.gaze import companions, read_gaze
from affectkit.io.tables import CUT_ROW_NOTE
from tests.io.gaze import exports
from tests.io.xdf_files import write_xdf


def markers(gaze):
    return [(round(marker.time_s, 6), marker.label) for marker in gaze.markers]


def events(gaze):
    return gaze.events[["kind", "eye", "onset_s", "duration_s"]].round(6).to_numpy().tolist()


@pytest.mark.parametrize(
    "text",
    [
        exports.EYELINK,
        exports.EYELINK.rstrip(),
        exports.EYELINK.replace("\n", "\r\n"),
        exports.EYELINK.replace("\t", " "),
        exports.EYELINK.replace(".0", ",0"),
    ],
)
def test_eyelink_blocks_may_change_eyes(read, text):
    gaze = read(text)
    assert_allclose(gaze.time_s, [0, 0.002, 0.004, 1, 1.002, 1.004])
    assert_allclose(gaze.positions["left"][:, 0], [500, 501, 502, nan, nan, nan])
    assert_allclose(gaze.positions["right"][:, 1], [410, nan, 412, 300, 301, 302])
    assert_allclose(gaze.pupils["right"], [900, nan, 902, 800, 801, 802])
    assert (gaze.clock_s, gaze.screen.size_px, gaze.pupil_unit) == (1, (1000, 800), "arbitrary")
    assert markers(gaze)[2:] == [(0.003, "INPUT 7"), (0.005, "face on")]
    assert events(gaze) == [
        ["fixation", "left", 0, 0.006],
        ["blink", "right", 0.002, 0.002],
        ["saccade", "right", 1, 0.004],
    ]


def test_eyelink_gives_degrees_by_its_own_resolution_unless_overruled(read):
    text = exports.EYELINK + "END\t2005 \tSAMPLES\tEVENTS\tRES\t  50.00\t  25.00\n"
    assert_allclose(read(text).positions["right"][0], [0.2, 0.4], rtol=1e-4)
    measured = read(text, screen_mm=(500, 400), distance_mm=50)
    assert_allclose(measured.positions["right"][3], [45, -45])


def test_eyelink_areas_become_diameters(read):
    gaze = read(exports.EYELINK.replace("DIAMETER", "AREA"))
    assert np.pi * (gaze.pupils["left"][0] / 2) ** 2 == pytest.approx(1000)


def test_eyelink_at_2000_hz_in_whole_milliseconds(read):
    samples = "".join(f"{100 + at // 2}\t{at + 1}\t5\t9\t...\n" for at in range(6))
    assert_allclose(read("START\t100 \tLEFT\tSAMPLES\n" + samples).time_s, np.arange(6) / 2000)


def test_eyelink_with_only_samples_or_only_events(read):
    gaze = read({"a.asc": "100\t1\t2\t3\t4\t5\t6\t.....\n102\t1\t2\t3\t4\t5\t6\t.....\n"})
    assert gaze.positions["right"].tolist() == [[4, 5], [4, 5]]
    gaze = read("\n".join(line for line in exports.EYELINK.split("\n") if not line[:1].isdigit()))
    assert (len(gaze.time_s), len(gaze.events)) == (0, 3)
    assert gaze.duration_s == pytest.approx(1.004)


def test_eyelink_messages_keep_their_number_outside_experiment_builder(read):
    text = exports.EYELINK.replace("** SREB", "**").replace("-4 face", "12 face")
    assert (0.001, "12 face on") in markers(read(text))


def test_eyelink_cut_or_damaged(read):
    gaze = read(exports.EYELINK + "2006\t  603.0\t  303.0\t  8")
    assert len(gaze.time_s) == 6
    assert CUT_ROW_NOTE in gaze.notes
    with pytest.raises(InputError, match="line 21: '6o1"):
        read(exports.EYELINK.replace("2002\t  601.0", "2002\t  6o1.0"))


@pytest.mark.parametrize("text", [exports.PRO_LAB, exports.STUDIO])
def test_tobii_keeps_only_the_trackers_rows(read, text):
    gaze = read(text)
    assert_allclose(gaze.time_s, [0, 0.01, 0.02, 0.03])
    assert_allclose(gaze.positions["left"][:, 0], [500, 502, nan, 700])
    assert_allclose(gaze.pupils["left"], [3.125, 3.25, nan, 3.5])
    assert events(gaze) == [["fixation", "both", 0, 0.02], ["fixation", "both", 0.03, 0.01]]
    assert gaze.events["x"].tolist() == [501, 700]
    assert gaze.screen.size_px == (1000, 800)
    assert gaze.markers[0].time_s == pytest.approx(-0.01)
    assert gaze.markers[0].label.endswith("Start smile")


@pytest.mark.parametrize("step", [10, 10_000])
def test_pro_lab_without_units_counts_milliseconds_or_microseconds(read, step):
    rows = "".join(f"{at * step}\t5\t6\n" for at in range(3))
    gaze = read("Recording timestamp\tGaze point X\tGaze point Y\n" + rows)
    assert gaze.rate_hz == pytest.approx(100)


def test_pro_lab_above_1000_hz_uses_the_finer_clock(read):
    rows = "".join(f"{at * 833 // 1000}\t{7_000_000 + at * 833}\t3\n" for at in range(20))
    gaze = read("Recording timestamp [ms]\tEyetracker timestamp [μs]\tPupil diameter left\n" + rows)
    assert_allclose(gaze.time_s, np.arange(20) * 833e-6, atol=1e-9)


def test_tobii_glasses_give_angles(read):
    names = "\t".join(f"Gaze point 3D {axis} [HUCS mm]" for axis in "XYZ")
    gaze = read(f"Recording timestamp [ms]\t{names}\n0\t500\t0\t500\n10\t0\t500\t500\n")
    assert gaze.head_mounted
    assert_allclose(gaze.positions["both"], [[-45, 0], [0, -45]])


def test_gazepoint_trusts_flags_and_outlasts_a_restarting_clock(read):
    gaze = read(exports.GAZEPOINT, screen_px=(1000, 800))
    assert_allclose(gaze.time_s, [0, 0.01, 0.02, 0.03])
    assert_allclose(gaze.positions["both"], [[500, 400], [500, 200], [nan, nan], [1250, 400]])
    assert_allclose(gaze.pupils["left"], [3, 3.5, nan, 4])
    assert events(gaze) == [["fixation", "both", 0, 0.01], ["blink", "both", 0.02, 0.01]]
    assert markers(gaze) == [(0, "a"), (0.01, "go"), (0.03, "b")]


def test_gazepoints_list_of_fixations_is_not_taken_for_samples(read):
    gaze = read("TIME,FPOGX,FPOGY,FPOGD,FPOGID\n0.3,0.1,0.2,0.3,1\n0.6,0.3,0.4,0.2,2\n")
    assert not gaze.positions
    assert events(gaze) == [["fixation", "both", 0, 0.3], ["fixation", "both", 0.4, 0.2]]


def test_smi_samples_with_geometry_and_a_message(read):
    gaze = read(exports.SMI_SAMPLES)
    assert_allclose(gaze.positions["right"], [[45, 0], [nan, nan], [0, 0]])
    assert (gaze.pupil_unit, gaze.rate_hz) == ("px", pytest.approx(250))
    assert markers(gaze) == [(0.001, "smile, then frown")]
    assert gaze.events["kind"].tolist() == ["fixation", "blink", "fixation"]


def test_smi_events(read):
    gaze = read(exports.SMI_EVENTS)
    assert events(gaze) == [["fixation", "left", 0, 0.2], ["blink", "right", 0.2, 0.1]]
    assert markers(gaze) == [(0.1, "smile")]


def test_begaze_raw_data_and_event_statistics(read):
    gaze = read(exports.BEGAZE)
    assert_allclose(gaze.pupils["right"], [3, 3.5, nan])
    assert events(gaze) == [["fixation", "right", 0, 0.008], ["blink", "right", 0.008, 0.004]]
    gaze = read("Event Start Trial Time [ms];Event Duration [ms];Category\n5,5;200,5;Fixation\n")
    assert events(gaze) == [["fixation", "both", 0, 0.2005]]


def test_pupil_core_joins_its_tables_on_the_gaze_clock(read, tmp_path):
    gaze = read(exports.CORE)
    assert_allclose(gaze.positions["both"], [[0.5, 0.25], [0.6, 0.25], [nan, nan]])
    assert_allclose(gaze.pupils["right"], [3.25, 3.75, nan])
    assert_allclose(gaze.pupils["left"], [5, nan, nan])
    assert events(gaze) == [["blink", "both", 0.015, 0.2]]
    assert markers(gaze) == [(0.01, "smile")]
    assert {path.name for path in companions(tmp_path)} == set(exports.CORE)
    assert_allclose(read_gaze(tmp_path).pupils["right"], gaze.pupils["right"])


def test_pupil_tables_of_another_person_are_not_joined(read):
    files = {f"p1_{name}": text for name, text in exports.NEON.items() if "3d" not in name}
    gaze = read(files | {"p2_3d_eye_states.csv": exports.NEON["3d_eye_states.csv"]})
    assert (gaze.pupils, len(gaze.events)) == ({}, 1)


def test_neon_keeps_every_nanosecond(read):
    gaze = read(exports.NEON)
    assert gaze.time_s.tolist() == [0, 0.005000001, 0.010000002]
    assert_allclose(gaze.positions["both"], [[1, -2], [nan, nan], [3, 4]])
    assert_allclose(gaze.pupils["right"], [4, nan, 4.5])
    assert gaze.events["amplitude_deg"].tolist() == [6.3]
    assert markers(gaze) == [(0.002, "smile")]
    assert (gaze.head_mounted, gaze.position_unit, gaze.clock_s) == (True, "deg", 1.7e9)


def test_bids_joins_eyes_and_inherits_sidecars(read, tmp_path):
    gaze = read(exports.BIDS)
    assert_allclose(gaze.positions["right"], [[0, -45], [nan, nan], [45, 0]])
    assert_allclose(gaze.positions["left"], np.zeros((3, 2)))
    assert gaze.pupils["right"][2] == pytest.approx(2 * gaze.pupils["right"][0])
    assert events(gaze) == [["fixation", "right", 0, 0.072]]
    assert markers(gaze) == [(0.001, "go"), (1.5, "smile")]
    first, *others = exports.BIDS
    assert {path.name for path in companions(tmp_path / first)} == set(others)


def test_bids_may_have_the_slips_of_its_own_example(read):
    """That gives the distance in centimetres, and the tracker's first stamp as the start."""
    slips = {"0.25": "25", '"StartTime": -1': '"StartTime": 70'}
    files = dict(exports.BIDS)
    for name, (right, slip) in zip(("events", "physio"), slips.items(), strict=True):
        files[f"task-a_{name}.json"] = files[f"task-a_{name}.json"].replace(right, slip)
    gaze = read(files)
    assert_allclose(gaze.positions["right"], [[0, -45], [nan, nan], [45, 0]])
    assert markers(gaze) == [(0.001, "go"), (0.5, "smile")]


def test_bids_with_gazepoint_fields_at_two_rates(tmp_path):
    for label, names, rows in [
        ("pupil", "onset LPD LPV LPUPILD", "8.00 10 1 0\n8.01 0 1 0\n8.02 12 1 0\n"),
        ("gaze", "onset TIME BPOGX BPOGY BPOGV", "8.00 3 0.5 0.25 1\n8.02 4 0.5 0.25 0\n"),
    ]:
        stem = tmp_path / f"sub-a_task-fer_run-0_recording-{label}_physio"
        stem.with_suffix(".json").write_text(json.dumps({"Columns": names.split()}))
        stem.with_suffix(".tsv.gz").write_bytes(gzip.compress(rows.replace(" ", "\t").encode()))
    gaze = read_gaze(stem.with_suffix(".tsv.gz"))
    assert_allclose(gaze.positions["both"], [[0.5, 0.25], [nan, nan]])
    assert (gaze.pupils["left"].tolist(), gaze.pupil_unit, gaze.clock_s) == ([10, 12], "px", 8)


def test_bids_needs_its_sidecar(read):
    with pytest.raises(InputError, match="sidecar"):
        read({"sub-1_physio.tsv": "1\t2\n"})


@pytest.mark.parametrize(
    ("labels", "row", "position", "eye"),
    [
        ("x_deg y_deg pupil_mm", [1, 2, 3], [1, 2], "both"),
        ("BPOGX BPOGY LPMM", [0.5, 0.25, 3], [0.5, 0.25], "left"),
        ("confidence norm_pos_x norm_pos_y diameter0_3d", [1, 0.5, 0.25, 3], [0.5, 0.75], "right"),
    ],
)
def test_xdf_gaze_shares_its_clock_with_the_markers(tmp_path, labels, row, position, eye):
    path = write_xdf(
        tmp_path / "run.xdf",
        ("amplifier", "EEG", 100, ["Cz"], [49, 49.01], [[1], [2]]),
        ("tracker", "Gaze", 100, labels.split(), [50, 50.01], [row, row]),
        ("script", "Markers", 0, ["text"], [50.5], ["smile"]),
    )
    gaze = read_gaze(path)
    assert gaze.positions["both"].tolist() == [position, position]
    assert (gaze.pupils[eye].tolist(), gaze.pupil_unit, gaze.clock_s) == ([3, 3], "mm", 50)
    assert markers(gaze) == [(0.5, "smile")]
