"""Every modality reads the same spellings of time."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from affectkit.errors import InputError
from affectkit.io.body import read_body
from affectkit.io.eeg import read_eeg
from affectkit.io.face import FaceOptions, read_face
from affectkit.io.gaze import read_gaze
from affectkit.io.timestamps import Sampling, read_stamps

RATE_HZ, N_ROWS, UNIX_S = 50, 5000, 1_700_000_000
TIMES_NS = np.arange(N_ROWS) * (10**9 // RATE_HZ)
NS_PER = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
DATES = pd.to_datetime(UNIX_S * 10**9 + TIMES_NS)
WAVE = 3 + np.sin(np.arange(N_ROWS))
MODALITIES = {
    "eeg": (read_eeg, {"Cz": WAVE, "Pz": WAVE}),
    "gaze": (read_gaze, {"x_deg": WAVE, "y_deg": WAVE}),
    "body": (read_body, {"ECG": WAVE}),
    "face": (read_face, {"AU12_r": WAVE}),
}


@pytest.fixture(params=MODALITIES)
def read(request, tmp_path):
    reader, signals = MODALITIES[request.param]

    def write_and_read(stamps, heading="timestamp"):
        pd.DataFrame({heading: stamps, **signals}).to_csv(tmp_path / "a.csv", index=False)
        return reader(tmp_path / "a.csv")

    return write_and_read


def check(recording, start_s):
    assert recording.duration_s == pytest.approx(N_ROWS / RATE_HZ, abs=1e-4)
    assert (recording.clock_s or 0) == pytest.approx(start_s, abs=1e-4)


@pytest.mark.parametrize("start_s", [0, UNIX_S])
@pytest.mark.parametrize("unit", NS_PER)
def test_numbers_in_any_unit(read, unit, start_s):
    stamps_ns = start_s * 10**9 + TIMES_NS
    check(read(stamps_ns / 1e9 if unit == "s" else stamps_ns // NS_PER[unit]), start_s)


@pytest.mark.parametrize(
    ("style", "start_s"),
    [
        ("%Y-%m-%dT%H:%M:%S.%fZ", UNIX_S),
        ("%Y-%m-%d %H:%M:%S.%f", UNIX_S),
        ("%Y-%m-%dT%H:%M:%S.%f+01:00", UNIX_S - 3600),
        ("%H:%M:%S.%f", UNIX_S % 86_400),
        ("%d.%m.%Y %H:%M:%S,%f", UNIX_S),
        ("%d/%m/%y %H:%M:%S.%f", UNIX_S),
        ("%m/%d/%Y %H:%M:%S.%f", UNIX_S),
        ("%m/%d/%Y %I:%M:%S.%f %p", UNIX_S),
        ("%d-%b-%Y %H:%M:%S.%f", UNIX_S),
        ("%d/%m/%Y %H:%M:%S.%f +01:00", UNIX_S - 3600),
    ],
)
def test_dates_and_times_of_day(read, style, start_s):
    check(read(DATES.strftime(style)), start_s)


@pytest.mark.parametrize("style", ["%m/%d/%Y %I:%M:%S.%f %p", "%I:%M:%S.%f%p", "%H:%M:%S.%f"])
@pytest.mark.parametrize("hour", [1, 12, 13, 15, 24])
def test_either_clock_runs_on_through_noon_and_midnight(read, style, hour):
    start_s = 3600 * hour - 30
    midnight_s = pd.Timestamp("2027-01-05", tz="UTC").timestamp()
    stamps = pd.to_datetime(int(midnight_s + start_s) * 10**9 + TIMES_NS).strftime(style)
    check(read(stamps), start_s + midnight_s * ("%Y" in style))


def test_a_pause_or_a_missing_stamp_may_span_midnight():
    cells = pd.Series(["11:50:00 p.m.", "", "12:10:00 a.m."], dtype=str)
    stamps = read_stamps(cells, None, Sampling(1, 100), Path("a.csv"))
    np.testing.assert_array_equal(stamps.time_s, [86_400 - 600, np.nan, 86_400 + 600])


def test_a_wrong_date_is_refused_with_its_line(read):
    stamps = DATES.strftime("%Y-%m-%dT%H:%M:%S.%f").tolist()
    stamps[500] = "noon"
    with pytest.raises(InputError, match="line 502: 'noon'"):
        read(stamps)


@pytest.mark.parametrize(("step_ms", "rate_hz"), [(0.5, 2000), (500, 2)])
def test_a_body_step_that_fits_two_units_is_milliseconds(tmp_path, step_ms, rate_hz):
    table = pd.DataFrame({"time": np.arange(N_ROWS) * step_ms, "ECG": WAVE})
    table.to_csv(tmp_path / "a.csv", index=False)
    assert read_body(tmp_path / "a.csv").traces["ecg"].rate_hz == rate_hz


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_a_short_face_table_in_steps_of_20_needs_a_date_or_its_unit(tmp_path, unit):
    """It may as well hold summaries of 20 s each."""
    path = tmp_path / "a.csv"

    def read(start_s, **options):
        stamps = (start_s * 10**9 + TIMES_NS[:500]) // NS_PER[unit]
        pd.DataFrame({"timestamp": stamps, "AU12_r": WAVE[:500]}).to_csv(path, index=False)
        return read_face(path, FaceOptions(**options))

    with pytest.raises(InputError, match="Give time_unit"):
        read(0)
    assert read(0, time_unit=unit).duration_s == pytest.approx(10)
    assert read(UNIX_S).duration_s == pytest.approx(10, abs=1e-4)
