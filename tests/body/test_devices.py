"""Devices' exports: what each must give, and how each can be wrong."""

import zipfile
from datetime import UTC, datetime
from types import SimpleNamespace

import bioread
import numpy as np
import pandas as pd
import pytest
import wfdb
from bioread.biopac import EventMarker
from pytest import approx

from affectkit.errors import InputError
from affectkit.io.body import BodyOptions, companions, read_body
from affectkit.signals.body.skin import process_skin
from tests.body.exports import (
    START_S,
    beating,
    dates,
    e4_files,
    measured,
    opensignals_text,
    rmssd_ms,
    wrist,
    write_export,
    write_polar_ecg,
)

WRIST = wrist()
BEATS_S = np.cumsum([0.8, 0.85, 0.9, 0.85] * 15)
INTERVALS_MS = np.diff(BEATS_S * 1000).round().astype(int)


def as_saved_in_germany(text):
    return text.replace(", ", ";").replace(",", ";").replace(".", ",").replace("\n", "\r\n")


E4_FORMS = {
    "a.zip": e4_files(WRIST),
    "folder": e4_files(WRIST),
    "nested.zip": {f"P1/{name}": text for name, text in e4_files(WRIST).items()}
    | {"__MACOSX/P1/._EDA.csv": "\0\5"},
    "renamed": {f"S02_{name.lower()}": text for name, text in e4_files(WRIST).items()},
    "dated": e4_files(
        WRIST, "2023-07-22 04:26:40", ["2023-07-22 04:26:50.25", "2023-07-22 04:27:20"]
    ),
    "double spaced": {name: text.replace("\n", "\r\r\n") for name, text in e4_files(WRIST).items()},
    "resaved": {name: as_saved_in_germany(text) for name, text in e4_files(WRIST).items()},
}


@pytest.mark.parametrize("name", E4_FORMS)
def test_an_e4_export_in_any_form(tmp_path, name):
    body = read_body(write_export(tmp_path / name, E4_FORMS[name]), BodyOptions(time_zone="Japan"))
    for kind, file in {
        "skin": "EDA",
        "pulse": "BVP",
        "temperature": "TEMP",
        "motion": "ACC",
    }.items():
        rate_hz, samples = WRIST[file]
        assert body.traces[kind].rate_hz == rate_hz
        assert body.traces[kind].samples == approx(samples / (64 if file == "ACC" else 1))
    assert (body.clock_s, body.duration_s) == (START_S, 60)
    assert [marker[:2] for marker in body.markers] == [(10.25, "tag 1"), (40, "tag 2")]
    assert "hr.csv" in body.notes[0].lower()


def test_an_e4_export_that_lacks_a_file_gives_the_rest_and_says_so(tmp_path):
    files = e4_files(WRIST, tags=()) | {"TEMP.csv": ""}
    del files["BVP.csv"]
    body = read_body(write_export(tmp_path / "a.zip", files))
    assert (set(body.traces), body.markers) == ({"skin", "motion"}, ())
    assert "lacks BVP.csv, TEMP.csv" in body.notes[-1]
    assert measured(body)["pulse_rate_per_min"][0] == approx(80)  # From the device's own beats.


def test_an_empty_line_of_an_e4_file_moves_no_later_sample(tmp_path):
    (tmp_path / "EDA.csv").write_text(f"{START_S}\n4.0\n1\n2\n\n4\n\n")
    np.testing.assert_equal(
        read_body(tmp_path / "EDA.csv").traces["skin"].samples, [1, 2, np.nan, 4]
    )


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"info.txt": "", "photo.png": "x"}, "holds no body signal, only info.txt, photo.png"),
        ({"EDA.csv": "1.69E+09\n4\n1\n2\n"}, "EDA.csv: Line 1.*a spreadsheet may have rounded"),
        ({"EDA.csv": f"{START_S}\n4\n1\nx2\n3\n"}, "EDA.csv, line 4"),
        (e4_files(WRIST) | {"EDA.csv": "My notes\n4\n1\n"}, "EDA.csv.*named like an E4's"),
        ({"EDA.csv": f"{START_S}\n0\n1\n2\n"}, "Line 2 should give the samples a second"),
        ({f"{at}/EDA.csv": f"{START_S}\n4\n1\n2\n" for at in "ab"}, "Several of these files"),
    ],
)
def test_a_faulty_archive_is_refused(tmp_path, files, message):
    with pytest.raises(InputError, match=f"a.zip.*{message}"):
        read_body(write_export(tmp_path / "a.zip", files))


def test_an_archive_that_unpacks_too_large_or_is_cut_off_is_refused(tmp_path):
    path = write_export(tmp_path / "a.zip", e4_files(WRIST))
    (tmp_path / "cut.zip").write_bytes(path.read_bytes()[:-300])
    with pytest.raises(InputError, match=r"cut\.zip.*cut off"):
        read_body(tmp_path / "cut.zip")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("EDA.csv", b"0\n" * 2**25 + b"0\n")
    with pytest.raises(InputError, match="too large"):
        read_body(path)


@pytest.mark.parametrize("per_g", [1, 2048])
def test_embrace_plus_as_its_makers_script_writes_it(tmp_path, per_g):
    def table(file, start_s, *names, scale=1):
        rate_hz, samples = WRIST[file]
        stamps_us = (1e6 * (start_s + np.arange(len(samples)) / rate_hz)).round().astype(int)
        frame = pd.DataFrame(samples / scale, stamps_us, names)
        return frame.to_csv(index_label="unix_timestamp")

    files = {
        "eda.csv": table("EDA", START_S + 1.5, "eda"),
        "bvp.csv": table("BVP", START_S, "bvp"),
        "temperature.csv": table("TEMP", START_S, "temperature"),
        "accelerometer.csv": table("ACC", START_S, *"xyz", scale=64 / per_g),
        "gyroscope.csv": table("ACC", START_S, *"xyz"),
        "systolic_peaks.csv": "systolic_peak_timestamp\n1\n",
        "steps.csv": "unix_timestamp,steps\n1690000000000000,0\n",
        "tags.csv": f"tags_timestamp\n{START_S + 7}500000\n",
    }
    body = read_body(write_export(tmp_path / "p1", files))
    assert (body.traces["skin"].start_s, body.markers[0].time_s) == approx((1.5, 7.5), abs=1e-4)
    assert body.traces["motion"].samples == approx(WRIST["ACC"][1] / 64)
    assert [one.rate_hz for one in body.traces.values()] == [32, 64, 4, 4]
    assert "Not used as a body signal: gyroscope.csv, steps.csv, systolic_peaks.csv." in body.notes


def test_embrace_plus_by_the_minute_gives_a_level_and_no_responses(tmp_path):
    stamps_ms = 1000 * (START_S + 60 * np.arange(10))
    columns = {"timestamp_unix": stamps_ms, "participant_full_id": "1-1-1-p1"}
    table = pd.DataFrame(columns | {"eda_scl_usiemens": np.arange(10) / 10 + 1})
    table.assign(missing_value_reason="").to_csv(tmp_path / "a_eda.csv", index=False)
    found = measured(read_body(tmp_path / "a_eda.csv")).iloc[0]
    assert found[:2].tolist() == approx([1.45, 0.1], abs=1e-3)
    assert found[2:].isna().all()


@pytest.mark.parametrize("by_date", [True, False])
def test_shimmer_as_consensys_writes_it(tmp_path, by_date):
    times = dates(START_S, 256, 51.2).str.replace("-", "/").str.replace("T", " ")
    columns = {
        "Timestamp_Unix": (
            ("yyyy/mm/dd hh:mm:ss.000", times)
            if by_date
            else ("ms", 1000 * (START_S + np.arange(256) / 51.2))
        ),
        "GSR_Range": ("no_units", 1),
        "GSR_Skin_Resistance": ("kOhms", 200),
        "Temperature_BMP280": ("Degrees Celsius", 27),
        "Event_Marker": ("no_units", np.where(np.arange(256) >= 128, 2, -1)),
        **{f"Accel_WR_{axis}": ("m/(s^2)", 9.80665 * (axis == "Z")) for axis in "XYZ"},
    }
    table = pd.DataFrame({(f"Shimmer_5EDA_{k}_CAL", unit): v for k, (unit, v) in columns.items()})
    text = table.to_csv(sep="\t", index=False, lineterminator="\n").replace("\n", "\t\n")
    (tmp_path / "a.csv").write_text(f'"sep=\t"\n{text}')
    body = read_body(tmp_path / "a.csv")
    assert (set(body.traces), body.is_local) == ({"skin", "motion"}, by_date)
    assert (body.traces["skin"].samples[0], *body.traces["motion"].samples[0]) == (5, 0, 0, 1)
    assert (body.clock_s - START_S, body.traces["skin"].rate_hz) == approx((0, 51.2), abs=0.01)
    assert [marker[:2] for marker in body.markers] == [(approx(2.5, abs=0.01), "2")]


def test_polar_sensor_logger(tmp_path):
    body = read_body(write_polar_ecg(tmp_path / "a.txt"), BodyOptions(time_zone="Europe/Berlin"))
    assert body.clock_s == approx(START_S - 7200, abs=0.01)
    assert measured(body)["ecg_rate_per_min"][0] == approx(75, abs=0.1)
    axes = {"X [mg]": 600, "Y [mg]": 0, "Z [mg]": 800}
    table = pd.DataFrame({"Phone timestamp": dates(START_S, 200, 50), **axes})
    table.to_csv(tmp_path / "Polar_H10_ACC.txt", sep=";", index=False)
    motion = read_body(tmp_path / "Polar_H10_ACC.txt").traces["motion"]
    assert motion.samples[0].tolist() == approx([0.6, 0, 0.8])


def lines(values, header=""):
    return header + "".join(f"{value}\n" for value in values)


ARRIVALS = dates(START_S, 60, 1)[np.ceil(BEATS_S[1:]).astype(int)]
BEAT_LISTS = {
    "intervals in ms": (lines(INTERVALS_MS), {}),
    "intervals in s": (lines(INTERVALS_MS / 1000), {}),
    "decimal commas": (lines(INTERVALS_MS / 1000).replace(".", ","), {}),
    "a header": (lines(INTERVALS_MS, "RR (ms)\n"), {}),
    "beats in s": (lines(BEATS_S.round(3)), {}),
    "beats in samples": (lines((BEATS_S * 500).round(), "R peak\n"), {"rate_hz": 500}),
    "beats in ms": (lines((BEATS_S * 1000).round()), {"time_unit": "ms"}),
    "numbered": (lines((f"{n},{ms}" for n, ms in enumerate(INTERVALS_MS)), "beat,IBI\n"), {}),
    "stamped on arrival": (
        lines(ARRIVALS + ";" + INTERVALS_MS.astype(str), "Phone timestamp;RR-interval [ms]\n"),
        {},
    ),
}


@pytest.mark.parametrize("form", BEAT_LISTS)
def test_lists_of_beats_and_intervals(tmp_path, form):
    text, options = BEAT_LISTS[form]
    (tmp_path / "a.txt").write_text(text)
    found = measured(read_body(tmp_path / "a.txt", BodyOptions(**options))).iloc[0]
    assert found[["ecg_rate_per_min", "ecg_rmssd_ms"]].tolist() == approx([60 / 0.85, 50], abs=0.2)


@pytest.mark.parametrize("packet_s", [1, 5, 30])
@pytest.mark.parametrize("lost", [(), (3,)])
def test_intervals_that_arrive_in_packets_break_only_where_some_are_lost(tmp_path, packet_s, lost):
    intervals_ms = np.random.default_rng(0).integers(700, 1000, 300)
    beats_s = intervals_ms.cumsum() / 1000
    table = pd.DataFrame({"packet": np.ceil(beats_s / packet_s), "PP-interval [ms]": intervals_ms})
    # The phone writes a packet's rows a few milliseconds apart.
    arrivals_s = table["packet"] * packet_s + table.groupby("packet").cumcount() * 0.004
    stamps = pd.to_datetime(START_S + arrivals_s, unit="s", utc=True).dt.round("ms")
    table.insert(0, "Phone Data RX timestamp", stamps.dt.strftime("%Y-%m-%dT%H:%M:%S.%fZ"))
    # A recording ends with a whole packet.
    is_kept = ~np.isin(np.ceil(beats_s / 30), lost) & (beats_s <= 240)
    table[is_kept].drop(columns="packet").to_csv(tmp_path / "PPI.txt", sep=";", index=False)
    body = read_body(tmp_path / "PPI.txt")
    times_s, intervals_s = body.beats["pulse"]
    assert np.isnan(intervals_s).sum() == 1 + len(lost)
    listed = ~np.isnan(intervals_s)
    assert intervals_s[listed] == approx(intervals_ms[is_kept] / 1000)
    assert body.clock_s - START_S + times_s[listed] == approx(beats_s[is_kept], abs=1)


@pytest.mark.parametrize("header", ["RR\n", ""])
@pytest.mark.parametrize("first", [0, 7])
def test_an_interval_that_was_struck_out_keeps_later_beats_in_their_place(tmp_path, header, first):
    intervals_ms = (850 + 50 * np.sin(np.arange(300) / 5)).round()
    is_kept = np.arange(300) % 10 != first
    cells = np.where(is_kept, intervals_ms.astype(int).astype(str), "NaN")
    (tmp_path / "a.csv").write_text(header + "\n".join(cells) + "\n")
    times_s, intervals_s = read_body(tmp_path / "a.csv").beats["ecg"]
    listed = ~np.isnan(intervals_s)
    assert intervals_s[listed] == approx(intervals_ms[is_kept] / 1000)
    assert times_s[listed] == approx(intervals_ms.cumsum()[is_kept] / 1000, abs=0.02)
    assert np.count_nonzero(~listed) == 1 + np.count_nonzero(~is_kept[1:])


@pytest.mark.parametrize("empty", ["", '""'])
def test_rows_that_may_be_emptied_intervals_are_refused_and_spacing_is_not(tmp_path, empty):
    cells = (850 + 50 * np.sin(np.arange(300) / 5)).astype(int).astype(str).tolist()

    def beats_s(rows):
        (tmp_path / "a.csv").write_text("\n".join(["RR", *rows]) + "\n")
        return read_body(tmp_path / "a.csv").beats["ecg"].times_s.tolist()

    with pytest.raises(InputError, match=r"Line 9 is empty.*Write NaN"):
        beats_s([empty if at in (7, 90, 91, 200) else one for at, one in enumerate(cells)])
    for spaced in (range(300), range(0, 300, 25), (40, 170)):
        rows = [f"{one}\n{empty}" if at in spaced else one for at, one in enumerate(cells)]
        assert beats_s(rows) == beats_s(cells)


def test_beats_that_a_device_left_out_or_missed_add_no_variability(tmp_path):
    table = pd.DataFrame({"time": BEATS_S[1:], "PP-interval [ms]": INTERVALS_MS, "blocker": 0})
    table.loc[40, ["PP-interval [ms]", "blocker"]] = 990, 1
    table.drop(index=[20, 21]).to_csv(tmp_path / "left_out.csv", index=False)
    (tmp_path / "missed.csv").write_text(lines(np.delete(BEATS_S, 30).round(3)))
    for name in ("left_out.csv", "missed.csv"):
        found = measured(read_body(tmp_path / name)).filter(like="rmssd").iloc[0]
        assert found.tolist() == approx([rmssd_ms(BEATS_S)])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", lines((BEATS_S * 500).round()), "milliseconds or in samples"),
        ("a.txt", lines([70, 72, 71, 69] * 5), "no heart does"),
        ("ecg.txt", lines([510, 512, 700, 490] * 5), "no header"),
        ("a.txt", lines(np.r_[BEATS_S, BEATS_S[-1]].round(3)), "Line 61.*not later"),
    ],
)
def test_a_doubtful_list_is_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read_body(tmp_path / name)


def test_opensignals_counts_become_units_and_lost_rows_stay_gaps(tmp_path):
    ecg = 500 + 200 * beating("ecg", BEATS_S, 100)
    button = (np.arange(len(ecg)) // 50 == 4).astype(int)
    text = opensignals_text({"ECGBIT": ecg, "EDABITREV": 256, "RAW": 512}, button=button)
    rows = text.splitlines(keepends=True)
    (tmp_path / "a.txt").write_text("".join(rows[:1003] + rows[1010:]))
    body = read_body(tmp_path / "a.txt")
    assert body.traces["skin"].samples[0] == approx(256 / 1024 * 3.3 / 0.132)
    assert np.flatnonzero(~body.traces["ecg"].is_known).tolist() == list(range(1000, 1007))
    assert body.clock_s == approx(
        datetime(2023, 7, 2, 7, 3, 47, 290_000, UTC).timestamp(), abs=1e-3
    )
    assert (body.markers, body.notes) == (
        ((2, "I1", 0.5),),
        ("Not used as a body signal: A3 RAW.",),
    )
    assert "breath" in read_body(tmp_path / "a.txt", BodyOptions(breath="A3")).traces


def test_a_raw_port_that_is_named_as_skin_has_the_gain_of_that_sensor(tmp_path):
    path, text = tmp_path / "a.txt", opensignals_text({"RAW": np.full(100, 256)})
    path.write_text(text)
    skin = read_body(path, BodyOptions(skin="A1")).traces["skin"]
    assert (skin.samples[0], skin.is_arbitrary) == (approx(256 / 1024 * 3.3 / 0.132), False)
    path.write_text(text.replace("bitalino_rev", "bitalino"))
    assert read_body(path, BodyOptions(skin="A1")).traces["skin"].is_arbitrary


def test_wfdb(tmp_path):
    ecg = beating("ecg", BEATS_S, 250)
    signals = np.c_[ecg, ecg / 100 + 5, ecg + 90]
    wfdb.wrsamp(
        "100", 250, ["mV", "uS", "mmHg"], ["MLII", "hand GSR", "ABP"], signals, write_dir=tmp_path
    )
    for name in ("100.hea", "100.dat"):
        body = read_body(tmp_path / name)
        assert measured(body)["ecg_rmssd_ms"][0] == approx(50, abs=1)
        assert body.traces["skin"].samples[0] == approx(5, abs=1e-3)
        assert companions(tmp_path / name) == [tmp_path / "100.hea", tmp_path / "100.dat"]
    (tmp_path / "100.dat").write_bytes((tmp_path / "100.dat").read_bytes()[:999])
    with pytest.raises(InputError, match="cut off"):
        read_body(tmp_path / "100.hea")
    (tmp_path / "100.dat").unlink()
    with pytest.raises(InputError, match=r"100\.dat is not beside it"):
        read_body(tmp_path / "100.hea")


def test_biopac_channels_and_events(tmp_path, monkeypatch):
    (tmp_path / "a.acq").write_bytes(b"no recording" * 100)
    with pytest.raises(InputError, match=r"a\.acq.*damaged"):
        read_body(tmp_path / "a.acq")

    def channel(name, units, rate_hz, data):
        return SimpleNamespace(
            name=name, units=units, samples_per_second=rate_hz, data=data, data_length=8
        )

    # No library writes this format, so bioread's answer stands in for a file.
    recorded = SimpleNamespace(
        is_compressed=False,
        channels=[
            channel("EDA filtered, differentiated", "microsiemens", 20, np.zeros(200)),
            channel("EDA - GSR100C", "microsiemens", 20, np.full(200, 3.5)),
            channel("RESP - RSP100C", "Volts", 10, np.ones(100)),
            channel("Digital input", "Volts", 20, 5.0 * (np.arange(200) // 20 == 3)),
        ],
        event_markers=[EventMarker(0, 0, "Segment 1", -1, None, 1000 * START_S, "apnd")],
    )
    for function in ("read", "read_headers"):
        monkeypatch.setattr(bioread, function, lambda _: recorded)
    body = read_body(tmp_path / "a.acq")
    assert (body.traces["skin"].samples[0], body.traces["breath"].rate_hz) == (3.5, 10)
    assert (body.clock_s, body.markers[1]) == (START_S, (3, "Digital input", 1))

    recorded.event_markers += [EventMarker(6, 120, "Segment 2", -1, None, 1000 * START_S, "apnd")]
    recorded.channels[1].data += np.arange(200) * 1e-5 + (np.arange(200) >= 120)
    body = read_body(tmp_path / "a.acq")
    assert (body.clock_s, body.breaks_s) == (None, (6,))
    level_us = process_skin(body.traces["skin"]).level.samples
    assert level_us[[119, 124]] == pytest.approx([3.5, 4.5], abs=0.01)


@pytest.mark.parametrize(
    ("unit", "per_g", "options"),
    [(" (g)", 1, {}), ("", 9.81, {}), ("", 64, {}), ("", 256, {"motion_units_per_g": 256})],
)
def test_acceleration_is_brought_to_g(tmp_path, unit, per_g, options):
    axes = {
        f"Acc{axis}{unit}": per_g * part for axis, part in zip("XYZ", (0.6, 0, 0.8), strict=True)
    }
    table = pd.DataFrame({"time": np.arange(99) / 32, "Temp (°F)": 95, **axes})
    table.to_csv(tmp_path / "a.csv", index=False)
    body = read_body(tmp_path / "a.csv", BodyOptions(**options))
    assert body.traces["motion"].samples[0].tolist() == approx([0.6, 0, 0.8], abs=1e-3)
    assert body.traces["temperature"].samples[0] == 35
    assert not options or "motion_units_per_g" in read_body(tmp_path / "a.csv").notes[-1]


@pytest.mark.parametrize(
    "channels",
    [
        {"GSR RAW": 20, "GSR CAL (kOhms)": 250, "GSR CAL (µSiemens)": 5},
        {"GSR RAW": 35_000, "GSR CAL (kOhms)": 200},
        {"Normalized_GSR": 0.5, "GSR": 5},
        {"EDA_z": 0.5, "EDA": 5},
    ],
)
def test_of_several_skin_channels_the_calibrated_one_is_read(tmp_path, channels):
    pd.DataFrame({"time_s": np.arange(40) / 4, **channels}).to_csv(tmp_path / "a.csv", index=False)
    assert read_body(tmp_path / "a.csv").traces["skin"].samples == approx(5)


def test_a_normalised_skin_signal_is_not_in_microsiemens(tmp_path):
    table = pd.DataFrame({"time_s": np.arange(40) / 4, "Normalized_GSR": 0.5})
    table.to_csv(tmp_path / "a.csv", index=False)
    assert read_body(tmp_path / "a.csv").traces["skin"].is_arbitrary


def test_a_flag_for_skin_contact_is_no_skin_signal(tmp_path):
    table = pd.DataFrame({"PP-interval [ms]": INTERVALS_MS, "skin contact": 1})
    table.to_csv(tmp_path / "a.csv", index=False)
    body = read_body(tmp_path / "a.csv")
    assert not body.traces
    assert body.beats["pulse"].intervals_s[1:] == approx(INTERVALS_MS / 1000)
