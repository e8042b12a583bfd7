from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from affectkit.errors import InputError
from affectkit.io.gaze import read_gaze
from affectkit.signals.gaze.detection import detect_events
from affectkit.signals.gaze.events import Kind
from affectkit.signals.gaze.options import EventOptions
from affectkit.signals.gaze.recording import EVENT_COLUMNS, Gaze
from affectkit.signals.gaze.track import gaze_timeline
from affectkit.simulate.gaze import SCREEN, simulate_gaze
from benchmarks.gaze_events import degraded, kappas, read_lund, roughened

DETECTORS = ["adaptive", "ivt", "idt"]


def found(gaze, kind, **options):
    events = detect_events(gaze, EventOptions(**options)).events
    return events[events["kind"] == kind]


def recording(x, y=0.0, rate_hz=500, **more):
    points = np.column_stack(np.broadcast_arrays(x, y)).astype(np.float32)
    return Gaze(np.arange(len(points)) / rate_hz, {"both": points}, **more)


def matched_share(onsets_s, among_s, within_s):
    return (np.abs(np.subtract.outer(onsets_s, among_s)).min(axis=1) <= within_s).mean()


def true_onsets_s(gaze, kind):
    return gaze.events.query("kind == @kind")["onset_s"].to_numpy()


@pytest.mark.parametrize("noise_deg", [0, 0.03, 0.2])
@pytest.mark.parametrize("rate_hz", [30, 60, 120, 300, 1000, 2000])
def test_planted_saccades_and_blinks_are_found_at_any_rate_and_noise(rate_hz, noise_deg):
    gaze = simulate_gaze(30, rate_hz, seed=1, noise_deg=noise_deg)
    ours, true = found(gaze, Kind.SACCADE)["onset_s"], true_onsets_s(gaze, "saccade")
    within_s = 0.015 + 1.5 / rate_hz
    assert matched_share(true, ours, within_s) > 0.9
    assert matched_share(ours, true, within_s) > 0.9
    assert len(found(gaze, Kind.BLINK)) == len(true_onsets_s(gaze, "blink")) > 2


@pytest.mark.parametrize("detector", DETECTORS)
def test_a_saccade_and_its_fixations_are_measured(detector):
    time_s = np.arange(1000) / 500
    x = np.interp(time_s, [1.0, 1.04], [0, 8])
    gaze = recording(x, 0.75 * x)
    (saccade,) = found(gaze, Kind.SACCADE, detector=detector)
    assert saccade["onset_s"] == approx(1.0, abs=0.007)
    assert saccade["duration_s"] == approx(0.04, abs=0.012)
    # I-DT leaves up to its threshold of the way in each fixation.
    assert saccade["amplitude"] == approx(10, abs=2 if detector == "idt" else 0.1)
    assert saccade["peak_speed"] == approx(250, rel=0.01)
    fixations = found(gaze, Kind.FIXATION, detector=detector)
    assert fixations[["x", "y"]].tolist() == [approx((0, 0), abs=0.01), approx((8, 6), abs=0.01)]


def test_the_classic_thresholds_decide():
    gaze = recording(np.interp(np.arange(1500) / 500, [1, 1.04], [0, 0.8]))
    assert len(found(gaze, Kind.SACCADE, detector="ivt", max_speed_deg_s=21)) == 0
    assert len(found(gaze, Kind.SACCADE, detector="ivt", max_speed_deg_s=19)) == 1
    assert len(found(gaze, Kind.FIXATION, detector="idt", max_dispersion_deg=0.81)) == 1
    assert len(found(gaze, Kind.FIXATION, detector="idt", max_dispersion_deg=0.79)) == 2
    assert (
        len(found(gaze, Kind.FIXATION, detector="idt", max_dispersion_deg=0.79, min_fixation_s=1.5))
        == 1
    )


def test_pursuit_is_told_from_fixation_unless_the_head_may_be_turning():
    gaze = simulate_gaze(30, seed=2, pursuit_share=0.2)
    true_s = gaze.events.query("kind == 'pursuit'")["duration_s"].sum()
    assert found(gaze, Kind.PURSUIT)["duration_s"].sum() == approx(true_s, rel=0.1)
    assert len(found(simulate_gaze(30, seed=2), Kind.PURSUIT)) == 0
    assert len(found(replace(gaze, head_mounted=True), Kind.PURSUIT)) == 0


@pytest.mark.parametrize("unit", ["deg", "px"])
@pytest.mark.parametrize("rate_hz", [30, 300, 1000])
def test_noise_alone_is_one_fixation(rate_hz, unit):
    noise = np.random.default_rng(0).normal(0, 0.3, (2, 20 * rate_hz))
    events = detect_events(recording(*noise, rate_hz, position_unit=unit)).events
    assert events["kind"].tolist() == [Kind.FIXATION]


@pytest.mark.parametrize("detector", DETECTORS)
@pytest.mark.parametrize(("unit", "slide"), [("deg", 5), ("px", 200)])
def test_the_edges_of_a_blink_are_no_saccades(detector, unit, slide):
    time_s = np.arange(5000) / 500
    from_gap_s = np.abs(time_s[:, None] - [2, 5, 8]).min(axis=1) - 0.075
    y = np.where(from_gap_s < 0, np.nan, slide * np.clip(1 - from_gap_s / 0.03, 0, 1))
    gaze = recording(0 * y, y, position_unit=unit)
    kinds = detect_events(gaze, EventOptions(detector=detector)).events["kind"].tolist()
    assert kinds == [Kind.FIXATION, Kind.BLINK] * 3 + [Kind.FIXATION]
    wide = found(gaze, Kind.BLINK, detector=detector, blink_margin_s=0.2)
    assert wide["duration_s"] == approx(0.55, abs=0.005)


@pytest.mark.parametrize("detector", DETECTORS)
def test_flicker_is_bridged_but_a_long_loss_and_a_jump_in_time_are_no_events(detector):
    x = np.zeros(1000)
    x[100:102] = x[400:600] = np.nan
    gaze = recording(x, rate_hz=100)
    gaze.time_s[800:] += 3600
    events = detect_events(gaze, EventOptions(detector=detector)).events
    assert events["kind"].tolist() == [Kind.FIXATION] * 3
    assert events["onset_s"] == approx([0, 6, 3608])
    assert events["duration_s"] == approx([4, 2, 2])


def test_stamps_rounded_to_milliseconds_keep_their_rate():
    timeline = gaze_timeline(np.round(np.arange(901) / 300, 3))
    assert (len(timeline.time_s), timeline.rate_hz) == (901, approx(300))


@pytest.mark.parametrize(("rate_hz", "clock_hz"), [(200, 250), (45, 60)])
def test_a_camera_timed_by_a_faster_clock_has_lost_nothing(rate_hz, clock_hz):
    timeline = gaze_timeline(np.floor(np.arange(901) * clock_hz / rate_hz) / clock_hz)
    assert (len(timeline.time_s), timeline.rate_hz) == (901, approx(rate_hz))


def test_unknown_geometry_finds_the_same_saccades_and_says_so():
    gaze = simulate_gaze(30, seed=3)
    pixels = {eye: SCREEN.convert(points, "deg", "px") for eye, points in gaze.positions.items()}
    unknown = replace(gaze, positions=pixels, position_unit="px")
    assert found(unknown, Kind.SACCADE)["onset_s"] == approx(
        true_onsets_s(gaze, "saccade"), abs=0.012
    )
    assert "geometry is unknown" in detect_events(unknown).notes[0]


def test_losing_one_eye_or_crossing_the_seam_of_a_panorama_is_no_saccade():
    left, right = np.zeros((1000, 2)), np.full((1000, 2), 3.0)
    right[300:600] = np.nan
    one_lost = Gaze(np.arange(1000) / 500, {"left": left, "right": right})
    assert found(one_lost, Kind.FIXATION)[["x", "duration_s"]].tolist() == [approx((1.5, 2))]
    seam = recording(np.tile([179.99, -179.99], 500), wraps=True)
    assert np.abs(found(seam, Kind.FIXATION)["x"]) == approx([180], abs=0.01)


def test_the_devices_events_count_once_and_lose_the_lids_saccade():
    rows = [("fixation", 0.0, 0.5), ("saccade", 0.5, 0.3), ("blink", 0.55, 0.1)]
    rows += [("fixation", 0.8, 0.2), ("saccade", 1.0, 0.04)]
    both = [(kind, eye, *times) for kind, *times in rows for eye in ("left", "right")]
    table = pd.DataFrame(both, columns=EVENT_COLUMNS[:4]).reindex(columns=EVENT_COLUMNS)
    events = detect_events(Gaze(np.empty(0), events=table)).events
    assert events["onset_s"].tolist() == [0.0, 0.55, 0.8, 1.0]
    with pytest.raises(InputError, match="no events of the device's own"):
        found(recording(np.zeros(9)), Kind.BLINK, detector="device")


def test_a_pupil_alone_gives_blinks():
    gaze = simulate_gaze(30, seed=1)
    blinks = found(replace(gaze, positions={}, events=None), Kind.BLINK)
    assert blinks["onset_s"] == approx(true_onsets_s(gaze, "blink"), abs=0.03)


@pytest.mark.parametrize("detector", DETECTORS)
@given(
    runs=st.lists(st.tuples(st.floats(-20, 20) | st.just(np.nan), st.integers(1, 40)), max_size=12),
    rate_hz=st.sampled_from([10, 30, 250, 2000]),
    unit=st.sampled_from(["deg", "px"]),
)
def test_events_are_ordered_apart_and_within_the_recording(detector, runs, rate_hz, unit):
    x = np.repeat([value for value, _ in runs], [length for _, length in runs])
    gaze = recording(x, x, rate_hz, position_unit=unit)
    events = detect_events(gaze, EventOptions(detector=detector)).events
    limits_s = np.column_stack([events["onset_s"], events["onset_s"] + events["duration_s"]])
    assert (events["duration_s"] > 0).all()
    assert (np.diff([0, *limits_s.ravel(), gaze.duration_s]) > -1e-9).all()


@pytest.mark.parametrize(
    ("folder", "fixation", "saccade"),
    [("img", 0.785, 0.87), ("dots", 0.535, 0.73), ("video", 0.555, 0.82)],
)
def test_agreement_with_a_human_coder(shared_data, folder, fixation, saccade):
    agreement = kappas(read_lund(shared_data / "lund2013" / folder))
    assert agreement[Kind.FIXATION] > fixation
    assert agreement[Kind.SACCADE] > saccade


def test_agreement_survives_noise_at_300_hz(shared_data):
    agreement = kappas(degraded(read_lund(shared_data / "lund2013" / "img"), 300, 0.3))
    assert agreement[Kind.FIXATION] > 0.7
    assert agreement[Kind.SACCADE] > 0.8


def test_agreement_survives_wander_and_flicker(shared_data):
    copies = roughened(read_lund(shared_data / "lund2013" / "img"), 0.1, 0.1, 1)
    assert kappas(copies)[Kind.FIXATION] > 0.74


@pytest.mark.parametrize("noise_px", [0, 3, 10, 25])
@pytest.mark.parametrize(("unit", "per_px"), [("px", 1), ("fraction", 1 / 1600), ("deg", 1 / 40)])
def test_a_slow_glide_is_no_fixation(unit, per_px, noise_px):
    x, y = np.random.default_rng(0).normal(400, noise_px, (2, 700))
    gaze = recording((x + np.linspace(0, 650, 700)) * per_px, y * per_px, 50, position_unit=unit)
    assert (found(gaze, Kind.FIXATION)["duration_s"] * 650 / 14 < 120).all()
    assert found(gaze, Kind.PURSUIT)["duration_s"].sum() > 8


@pytest.mark.parametrize("seed", range(5))
def test_no_fixation_is_wider_than_two_degrees_however_gaze_wanders(seed):
    time_s = np.arange(3000) / 100
    knots = np.random.default_rng(seed).normal(0, 0.5, (2, 31)).cumsum(axis=1)
    x, y = (np.interp(time_s, np.arange(31), axis) for axis in knots)
    circle = 3 * np.exp(2j * np.pi * time_s / 30)
    fixations = found(recording(x + circle.real, y + circle.imag, 100), Kind.FIXATION)
    assert 0 < max(fixations["dispersion_x"].max(), fixations["dispersion_y"].max()) < 2.2


def test_still_gaze_lasts_up_to_a_gap_and_through_a_brief_one():
    x = np.random.default_rng(0).normal(0, 0.01, 900)
    x[200:219] = x[500:560] = np.nan
    events = detect_events(recording(x, rate_hz=300)).events
    assert events["kind"].tolist() == [Kind.FIXATION, Kind.BLINK, Kind.FIXATION]
    assert events["onset_s"] == approx([0, 500 / 300, 560 / 300])


def test_saccades_that_noise_hides_are_no_pursuit(shared_data):
    gaze = read_gaze(shared_data / "formats/gaze/gazepoint/user1_all_gaze.csv")
    assert found(gaze, Kind.PURSUIT)["duration_s"].sum() < 0.03 * gaze.duration_s
    assert len(found(gaze, Kind.FIXATION)) == approx(48, rel=0.2)  # the device's own count


def test_gaze_that_shows_a_finer_screen_than_usual_gets_the_same_events():
    gaze = simulate_gaze(20, 500, seed=0)
    degrees = gaze.positions["left"] - np.nanmedian(gaze.positions["left"], axis=0)
    in_px = recording(*(96 * degrees + (1920, 1080)).T, position_unit="px")
    for detector in DETECTORS:
        expected = found(recording(*degrees.T), Kind.FIXATION, detector=detector)["duration_s"]
        fixations = found(in_px, Kind.FIXATION, detector=detector)
        assert fixations["duration_s"] == approx(expected, abs=0.003)
