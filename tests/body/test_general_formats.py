import edfio
import numpy as np
import pandas as pd
import pytest

import affectkit as ak
from affectkit.errors import InputError
from affectkit.io.body import BodyOptions, read_body
from affectkit.signals.body.measures import SIGNALS
from affectkit.signals.body.recording import Body, Trace
from affectkit.simulate.body import body_signals
from affectkit.study.table import build_study
from tests.datasets.reading import features_of, noted
from tests.io.xdf_files import write_xdf

TIMES_S = np.arange(400) / 100


@pytest.fixture
def read(tmp_path):
    def write_and_read(columns, style=None, **options):
        pd.DataFrame(columns).to_csv(tmp_path / "body.csv", index=False, **style or {})
        return read_body(tmp_path / "body.csv", BodyOptions(**options))

    return write_and_read


def table_of(bodies, **selection):
    study = build_study(pd.DataFrame({"subject": "p1", "body": bodies}))
    return features_of(study, *SIGNALS, **selection)


def test_planted_arousal_shows_in_every_signal(tmp_path):
    for name, arousal in (("calm", -1), ("tense", 1)):
        body_signals(120, arousal, seed=1).round(4).to_csv(tmp_path / f"{name}.csv", index=False)
    rise = (
        table_of([tmp_path / "calm.csv", tmp_path / "tense.csv"])
        .to_frame()
        .filter(like="_per_min")
        .diff()
        .iloc[1]
    )
    assert rise.iloc[1:].tolist() == pytest.approx([16, 16, 4], abs=0.5)
    assert rise["body_skin_responses_per_min"] > 2


def test_a_window_sees_nothing_after_its_end():
    ecg = body_signals(30, [-1, 2], seed=0)["ECG"].to_numpy()
    whole, cut = (
        table_of([Body({"ecg": Trace(samples, 100)})], window_s=5)["ecg"].values
        for samples in (ecg, ecg[:1500])
    )
    np.testing.assert_array_equal(whole[:3], cut)
    assert whole[-1, 0] > whole[1, 0] + 10


def test_a_file_that_lacks_a_signal_keeps_the_others():
    signals = body_signals(10, 0, seed=0)
    traces = {
        "skin": Trace(signals["EDA (uS)"].to_numpy(), 100),
        "ecg": Trace(signals["ECG"].to_numpy(), 100),
    }
    found = table_of([Body({"skin": traces["skin"]}), Body(traces)])
    assert found.inputs == ("skin", "ecg")
    assert [found[name].present.tolist() for name in found.inputs] == [[True, True], [False, True]]
    assert noted(found, "no ecg signal") == ["p1 trial 1"]


@pytest.mark.parametrize(
    ("column", "value", "options"),
    [
        ("EDA", 5, {}),
        ("GSR [µS]", 5, {}),
        ("gsr_nS", 5000, {}),
        ("GSR (kOhms)", 200, {}),
        ("A1", 2e5, {"skin": "a1", "skin_unit": "ohm"}),
    ],
)
def test_skin_is_brought_to_microsiemens(read, column, value, options):
    body = read({"time": TIMES_S, "Skin temp": 31, column: value, "Pulse rate": 70}, **options)
    assert list(body.traces) == ["skin", "temperature"]
    assert "Not used as a body signal: Pulse rate." in body.notes
    np.testing.assert_allclose(body.traces["skin"].samples, 5, rtol=1e-6)


def test_a_high_level_without_a_unit_is_a_conductance_only_if_it_moves_like_one(read):
    time_s = np.arange(480) / 4
    responses = np.exp(-(time_s % 12) / 4) - np.exp(-(time_s % 12) / 0.7)
    sweaty = read({"time": time_s, "GSR": 40 + responses}).traces["skin"]
    np.testing.assert_allclose(sweaty.samples, 40 + responses, rtol=1e-6)
    resistance = {"time": time_s, "GSR": 1000 / (8 + responses)}
    with pytest.raises(InputError, match=r'may be kΩ or µS.*skin_unit = "kohm"'):
        read(resistance)
    told = read(resistance, skin_unit="kohm").traces["skin"]
    np.testing.assert_allclose(told.samples, 8 + responses, rtol=1e-6)


@pytest.mark.parametrize("name", ["EDA (V)", "GSR_mV", "EDA Volts"])
def test_a_sensors_voltage_is_no_conductance(read, name):
    table = {"time": TIMES_S, name: 1.5}
    with pytest.raises(InputError, match=r'in volts.*"uS".*"arbitrary"'):
        read(table)
    assert read(table, skin_unit="arbitrary").traces["skin"].is_arbitrary
    np.testing.assert_allclose(read(table, skin_unit="uS").traces["skin"].samples, 1.5)


def test_a_resistance_in_megohms_is_no_conductance(read):
    with pytest.raises(InputError, match=r'resistance has no unit.*"Mohm"'):
        read({"time": TIMES_S, "Skin resistance": 0.2})
    told = read({"time": TIMES_S, "Skin resistance": 0.2}, skin_unit="Mohm")
    for body in told, read({"time": TIMES_S, "GSR (MΩ)": 0.2}):
        np.testing.assert_allclose(body.traces["skin"].samples, 5, rtol=1e-6)


@pytest.mark.parametrize(
    ("first", "step", "unit", "length_s"),
    [(300, 1, "s", 600), (0, 5, "s", 3000), (0, 1000, "ms", 600), (1.7e9, 60, "s", 36_000)],
)
def test_a_slow_log_is_not_read_a_thousand_times_too_fast(read, first, step, unit, length_s):
    table = {"time": first + step * np.arange(600), "EDA": 5}
    with pytest.raises(InputError, match="time_unit"):
        read(table)
    assert read(table, time_unit=unit).duration_s == pytest.approx(length_s, rel=1e-3)
    assert read({"time": 4 * np.arange(1500), "EDA": 5}).duration_s == pytest.approx(6)


@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}])
def test_a_table_with_two_rates_a_gap_and_markers(read, style):
    skin = np.where(np.arange(400) % 25 == 5, 4.5, np.nan)
    table = pd.DataFrame(
        {
            "Timestamp": 1e6 + 1000 * TIMES_S,
            "ECG": TIMES_S,
            "EDA": skin,
            "Marker": 7 * (TIMES_S >= 3),
        }
    )
    body = read(table.drop(range(106, 126)), style)
    ecg, skin = body.traces["ecg"], body.traces["skin"]
    assert (ecg.rate_hz, skin.rate_hz, skin.start_s, body.clock_s) == pytest.approx(
        (100, 4, 0.05, 1000)
    )
    assert np.flatnonzero(np.isnan(ecg.samples)).tolist() == list(range(106, 126))
    assert ecg.between(2, 2.02).tolist() == pytest.approx([2, 2.01])
    assert [(round(marker.time_s, 6), marker.label) for marker in body.markers] == [(3, "7")]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"ECG": TIMES_S, "other": 1}, "rate_hz"),
        ({"time": TIMES_S, "A1": 1}, "Name their channels"),
        ({"time": TIMES_S, "GSR": 512}, "512 µS is impossible"),
        ({"time": TIMES_S[::-1], "ECG": 1}, "run backwards"),
        ({"time": TIMES_S * 1e15, "ECG": 1}, "time_unit"),
        ({"time": 1.7e12 + 1000 * np.arange(50), "EDA": 1}, "time_unit"),  # 1 Hz, or 1 kHz in µs
        ({"time": [], "ECG": []}, "no samples"),
    ],
)
def test_unusable_tables_are_refused_with_a_remedy(read, columns, message):
    with pytest.raises(InputError, match=f"body.csv.*{message}"):
        read(columns)


@pytest.mark.parametrize(
    ("suffix", "kind", "signal"),
    [("edf", edfio.Edf, edfio.EdfSignal), ("bdf", edfio.Bdf, edfio.BdfSignal)],
)
def test_edf_and_bdf(tmp_path, suffix, kind, signal):
    signals = [
        signal(TIMES_S, 100, label="Fp1"),
        signal(np.sin(TIMES_S), 100, label="Resp belt"),
        signal(np.linspace(4000, 6000, 16), 4, label="GSR1", physical_dimension="nS"),
    ]
    path = tmp_path / f"a.{suffix}"
    kind(signals, annotations=[edfio.EdfAnnotation(1.5, None, "clip")]).write(path)
    body = read_body(path)
    np.testing.assert_allclose(body.traces["skin"].samples, np.linspace(4, 6, 16), atol=1e-3)
    assert (body.traces["breath"].rate_hz, body.markers[0][:2]) == (100, (1.5, "clip"))
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="cut off"):
        read_body(path)


def test_xdf_streams_share_one_clock(tmp_path):
    path = write_xdf(
        tmp_path / "a.xdf",
        ("Chest", "ExG", 100, ["Cz", "ECG"], 50 + TIMES_S, np.column_stack([0 * TIMES_S, TIMES_S])),
        ("Wrist", "GSR", 4, [""], 51 + np.arange(8) / 4, np.full((8, 1), 3.0)),
        ("Task", "Markers", 0, ["marker"], [52.0], ["clip"]),
    )
    body = read_body(path)
    assert (body.clock_s, body.traces["skin"].start_s, body.markers[0].time_s) == pytest.approx(
        (50, 1, 2)
    )
    assert body.traces["ecg"].between(2, 2.01).tolist() == [2]


@pytest.mark.parametrize(
    ("head", "per_second", "value"),
    [
        ("Time (min),EDA", 1 / 60, 20),
        ("Time,EDA\ns,µS", 1, 20),
        ("Time,EDA\n(ms),(kOhm)", 1000, 50),
    ],
)
def test_units_come_from_the_heading_or_the_row_below(tmp_path, head, per_second, value):
    rows = "".join(f"{time_s * per_second},{value}\n" for time_s in TIMES_S)
    (tmp_path / "a.csv").write_text(f"{head}\n{rows}", encoding="utf-8")
    skin = read_body(tmp_path / "a.csv").traces["skin"]
    assert (skin.rate_hz, skin.samples[0]) == (100, 20)


def test_a_missing_cell_is_no_marker(read):
    body = read({"time": TIMES_S, "ecg": 1, "event": np.where(TIMES_S == 2, "go", "n/a")})
    assert [(marker.time_s, marker.label) for marker in body.markers] == [(2, "go")]


def test_an_edf_with_a_damaged_header_is_refused(tmp_path):
    content = edfio.Edf([edfio.EdfSignal(TIMES_S, 100, label="ECG")]).to_bytes()
    (tmp_path / "a.edf").write_bytes(content[:252] + b"0   " + content[256:])
    with pytest.raises(InputError, match=r"a\.edf: It cannot be read"):
        read_body(tmp_path / "a.edf")


def test_files_of_two_devices_line_up_by_their_clocks(tmp_path):
    for name, first_s in (("eda", 100), ("ecg", 103), ("resp", 900)):
        times_s = first_s + np.arange(400) / 4
        table = pd.DataFrame({"time_s": times_s, name: 2 + np.sin(times_s)})
        table.to_csv(tmp_path / f"{name}.csv", index=False)

    def read(*names):
        cell = ";".join(str(tmp_path / f"{name}.csv") for name in names)
        study = ak.read_study(pd.DataFrame({"subject": ["p1"], "body": [cell]}))
        return study.trials["body"][0].read("body", study.config)[""]

    starts_s = {kind: trace.start_s for kind, trace in read("ecg", "eda").traces.items()}
    assert starts_s == {"ecg": 3, "skin": 0}
    with pytest.raises(ak.InputError, match="do not overlap"):
        read("eda", "resp")
    with pytest.raises(ak.InputError, match="Several of these files hold skin"):
        read("eda", "eda")


def test_a_status_channel_that_a_converter_scaled_gives_its_codes(tmp_path):
    codes = np.repeat([0.0, 7, 0, 12, 0], 64)
    signals = [
        edfio.EdfSignal(np.linspace(2, 3, len(codes)), 64, label="EDA", physical_dimension="uS"),
        edfio.EdfSignal(codes, 64, label="Status"),
    ]
    edfio.Edf(signals).write(tmp_path / "a.edf")
    assert [one[:2] for one in read_body(tmp_path / "a.edf").markers] == [(1, "7"), (3, "12")]


def test_a_long_log_in_seconds_is_not_taken_for_a_brief_one_in_milliseconds(read):
    def skin_us(rate_hz, rows):
        signals = body_signals(rows / rate_hz, 1, seed=2)
        return np.interp(np.arange(rows) / rate_hz, signals["time"], signals["EDA (uS)"])

    times = 10 + np.arange(4500)
    assert read({"time": times, "EDA [uS]": skin_us(1000, 4500)}).duration_s == pytest.approx(4.5)
    slow = {"time": times, "EDA [uS]": skin_us(1, 4500)}
    with pytest.raises(InputError, match="time_unit"):
        read(slow)
    assert read(slow, time_unit="s").duration_s == pytest.approx(4500)
    with pytest.raises(InputError, match="time_unit"):
        read({"time": times * 5000, "temp": 33 + np.sin(times / 200)})


def test_a_small_resistance_without_a_unit_is_told_by_its_sudden_falls(read):
    times_s = np.arange(1200) / 4
    skin_us = 2 + 0.3 * np.interp(times_s % 15, [0, 1.5, 15], [0, 1, 0])
    assert read({"time": times_s, "GSR": skin_us}).traces["skin"].samples == pytest.approx(skin_us)
    with pytest.raises(InputError, match=r'may be MΩ or µS.*"Mohm"'):
        read({"time": times_s, "GSR": 1 / skin_us})
    told = read({"time": times_s, "GSR": 1 / skin_us}, skin_unit="Mohm")
    assert told.traces["skin"].samples == pytest.approx(skin_us)
