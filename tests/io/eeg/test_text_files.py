import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from affectkit.errors import InputError
from affectkit.io.eeg import EEGOptions, read_eeg

N = 600
SAMPLES_UV = np.random.default_rng(0).normal(800, 10, (N, 4)).round(2)
MUSE = ("TP9", "AF7", "AF8", "TP10")


def read(tmp_path, lines, **options):
    path = tmp_path / "a.csv"
    path.write_text(lines if isinstance(lines, str) else "\n".join(lines) + "\n", encoding="utf-8")
    return read_eeg(path, EEGOptions(**options))


def values(row, separator=","):
    return separator.join(f"{value:.2f}" for value in SAMPLES_UV[row])


def clock(row, rate_hz, form="%H:%M:%S.%f"):
    """Times that pass midnight."""
    return (pd.Timestamp("2024-03-01 23:59:59") + pd.Timedelta(row / rate_hz, "s")).strftime(form)[
        :-3
    ]


def assert_samples(eeg, rate_hz):
    assert eeg.rate_hz == rate_hz
    assert_allclose(eeg.samples_uv, SAMPLES_UV.T, atol=1e-3)


@pytest.mark.parametrize(
    ("heading", "per_second"), [("time", 1), ("Timestamp (ms)", 1e3), ("timestamps", 1e6)]
)
@pytest.mark.parametrize(("sep", "decimal"), [(",", "."), (";", ","), ("\t", "."), (" ", ".")])
def test_plain_table_gives_its_own_rate(tmp_path, heading, per_second, sep, decimal):
    table = pd.DataFrame(SAMPLES_UV, columns=MUSE).assign(mood="calm", rating=3)
    table.insert(0, heading.replace(" ", sep.strip() and " "), np.arange(N) / 256 * per_second)
    eeg = read(tmp_path, table.to_csv(index=False, sep=sep, decimal=decimal))
    assert eeg.channels == MUSE
    assert_samples(eeg, 256)


def test_a_table_without_header_or_times_needs_a_rate(tmp_path):
    lines = [values(row, " ") for row in range(N)]
    assert_samples(read(tmp_path, lines, rate_hz=128, channels=MUSE), 128)
    with pytest.raises(InputError, match="neither a sampling rate nor time stamps"):
        read(tmp_path, lines)
    with pytest.raises(InputError, match=r"4 EEG channels, but .* names 2"):
        read(tmp_path, lines, rate_hz=128, channels=["F3", "F4"])


def test_a_column_of_clock_times_is_never_eeg(tmp_path):
    lines = [f"{row % 256},{values(row)},{1.7e9 + row / 200}" for row in range(N)]
    with pytest.raises(InputError, match="column '6' holds clock times"):
        read(tmp_path, lines, rate_hz=200)
    assert_samples(read(tmp_path, lines, time_column="6", exclude=["1"]), 200)


def test_units_in_headings_and_runs_of_labels(tmp_path):
    lines = ["Cz (mV),state", *(f"{row % 7 / 100},{'ab'[row // 300]}" for row in range(N))]
    eeg = read(tmp_path, lines, rate_hz=100, marker_column="State")
    assert eeg.samples_uv[0, :3].tolist() == [0, 10, 20]
    assert eeg.markers == ((0, "a", 3), (3, "b", 3))


def test_a_bad_cell_is_named(tmp_path):
    with pytest.raises(InputError, match="line 3: 'oops' in column 'Cz'"):
        read(tmp_path, ["time,Cz", "0,1", "0.01,oops", "0.02,3"])


def test_mind_monitor_has_events_between_its_samples(tmp_path):
    def stamp(row):
        return clock(row // 12 * 12, 256, "%Y-%m-%d %H:%M:%S.%f")

    lines = [f"{stamp(row)},0.4,{values(row)},700,1" for row in range(N)]
    lines.insert(256, f"{stamp(256)},,,,,,,,/Marker/1")
    header = "TimeStamp,Alpha_TP9,RAW_TP9,RAW_AF7,RAW_AF8,RAW_TP10,AUX_RIGHT,HSI_TP9,Elements"
    eeg = read(tmp_path, [header, *lines])
    assert_samples(eeg, 256)
    assert (eeg.channels, eeg.markers) == (MUSE, ((1.0, "/Marker/1", 0.0),))


def test_the_time_without_the_headband_is_a_gap(tmp_path):
    lines = [f"{row / 256},{values(row)},{int(not 100 <= row < 300)}" for row in range(N)]
    eeg = read(tmp_path, ["TimeStamp,RAW_TP9,RAW_AF7,RAW_AF8,RAW_TP10,HeadBandOn", *lines])
    assert eeg.segments.tolist() == [[0, 100], [300, 600]]


def test_mind_monitor_at_one_row_a_second_is_refused(tmp_path):
    lines = [f"{clock(row, 1, '%Y-%m-%d %H:%M:%S.%f')},{values(row)}" for row in range(N)]
    with pytest.raises(InputError, match="recording interval to Constant"):
        read(tmp_path, ["TimeStamp,RAW_TP9,RAW_AF7,RAW_AF8,RAW_TP10", *lines])


OLD_OPENBCI = ["%OpenBCI Raw EEG Data", "%", "%Sample Rate = 200.0 Hz", "%First Column = Index"]
NEW_OPENBCI = [
    *("%OpenBCI Raw EXG Data", "%Number of channels = 4", "%Sample Rate = 200 Hz"),
    "Sample Index, EXG Channel 0, EXG Channel 1, EXG Channel 2, EXG Channel 3, Accel Channel 0, "
    "Other, Other, Timestamp, Timestamp (Formatted)",
]


@pytest.mark.parametrize(
    ("header", "ending"),
    [
        (OLD_OPENBCI, lambda row: ""),
        (OLD_OPENBCI, lambda row: f", {clock(row, 200)}"),
        (OLD_OPENBCI, lambda row: f", {clock(row, 200)}, {1557936053329 + 5 * row}"),
        (NEW_OPENBCI, lambda row: f", {1.6e9 + row / 200:.13E}, {clock(row, 200)}"),
        (NEW_OPENBCI, lambda row: ", 1.55794E+12, 00:53.3"),
    ],
    ids=["version 1", "version 3", "version 4", "version 5", "saved by Excel"],
)
def test_openbci_keeps_the_place_of_a_lost_sample(tmp_path, header, ending):
    rows = [f"{row % 256}, {values(row, ', ')}, 0.1, 0.0, 0.9{ending(row)}" for row in range(N)]
    assert_samples(read(tmp_path, header + rows), 200)
    eeg = read(tmp_path, header + rows[:300] + rows[301:], channels=MUSE)
    assert np.flatnonzero(np.isnan(eeg.samples_uv[0])).tolist() == [300]
    assert eeg.channels == MUSE


def test_brainflow_has_no_header(tmp_path):
    rows = [
        [row % 200, *SAMPLES_UV[row], *[0] * 8, 1.7e9 + row / 200, 2 * (row == 100)]
        for row in range(N)
    ]
    eeg = read(tmp_path, ["\t".join(f"{value:.6f}" for value in row) for row in rows])
    assert_samples(eeg, 200)
    assert eeg.markers[0][:2] == (0.5, "2")


def test_emotiv_old_and_new(tmp_path):
    old = [
        "title:a, recorded:21.11.17 16.17.43, sampling:128, subject:, "
        "labels:COUNTER AF3 T7 T8 AF4 MARKER CQ_AF3, chan:7, units:emotiv",
        *(f"{row % 128},{values(row)},{5 * (row == 64)},4" for row in range(N)),
    ]
    new = [
        "title:a, start timestamp:1600000000, headset type:INSIGHT, sampling rate:eeg_128;mot_64",
        "Timestamp,OriginalTimestamp,EEG.Counter,EEG.AF3,EEG.T7,EEG.T8,EEG.AF4,MarkerIndex,"
        "MarkerValueInt,CQ.AF3,POW.AF3.Theta",
        *(
            f"{1.6e9 + row / 128:.6f},0,{row % 128},{values(row)},{'1,5' if row == 64 else ','},4,"
            for row in range(N)
        ),
    ]
    for lines in old, new:
        eeg = read(tmp_path, lines)
        assert_samples(eeg, 128)
        assert eeg.channels == ("AF3", "T7", "T8", "AF4")
        assert [marker[:2] for marker in eeg.markers] == [(0.5, "5")]


def test_a_run_of_empty_rows_without_times_is_a_gap(tmp_path):
    table = pd.DataFrame(SAMPLES_UV, columns=MUSE)
    table.iloc[:100] = np.nan
    eeg = read(tmp_path, table.to_csv(index=False), rate_hz=100)
    assert_allclose(eeg.samples_uv, table.T, atol=1e-3)


@pytest.mark.parametrize(
    ("head", "per_second", "per_microvolt"),
    [
        ("Time (min),F3", 1 / 60, 1),
        ("Time,F3\nmin,mV", 1 / 60, 1e-3),
        ("Time,F3\n[ms],[V]", 1000, 1e-6),
        ("Time,F3\n-,-", 1, 1),
    ],
)
def test_units_come_from_the_heading_or_the_row_below(tmp_path, head, per_second, per_microvolt):
    rows = (f"{row / 250 * per_second},{SAMPLES_UV[row, 0] * per_microvolt}" for row in range(N))
    eeg = read(tmp_path, [head, *rows])
    assert eeg.rate_hz == 250
    assert_allclose(eeg.samples_uv[0], SAMPLES_UV[:, 0], atol=1e-3)


def test_options_find_channels_in_any_letter_case_and_a_misspelt_one_is_named(tmp_path):
    lines = [",".join(MUSE), *map(values, range(N))]
    eeg = read(tmp_path, lines, rate_hz=128, rename={"tp9": "M1"}, exclude=["af7", "TP01"])
    assert eeg.channels == ("M1", "AF8", "TP10")
    assert any("lacks" in note and note.endswith("(TP01)") for note in eeg.notes)
