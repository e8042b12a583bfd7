from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from scipy import stats

from affectkit.errors import InputError
from affectkit.features.extraction import extract
from affectkit.features.extractor import Selection, Trial
from affectkit.features.gaze import stimulus
from affectkit.features.gaze.extractor import GazeExtractor
from affectkit.features.gaze.summary import describe
from affectkit.features.recipe import Recipe, choose_inputs
from affectkit.io.gaze import read_gaze
from affectkit.signals.face.regions import LANDMARK_REGIONS
from affectkit.signals.gaze.recording import Gaze
from affectkit.simulate.gaze import simulate_gaze
from affectkit.study.folder import read_study

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

TIME_S = np.arange(1000) / 100


def measure(gaze, sets=GazeExtractor.SETS, onset_s=0.0, starts_s=None, window_s=None, **settings):
    extractor = GazeExtractor(sets=sets, window_s=window_s, **settings)
    trial = Trial(onset_s, np.array(starts_s or [onset_s]), window_s or gaze.duration_s - onset_s)
    return extractor.measure(extractor.prepare(gaze), trial)


def named(block, row=0):
    return dict(zip(map("_".join, block.labels), block.flat[row], strict=True))


def summary(gaze, **settings):
    return named(measure(gaze, ("gaze",), **settings).blocks["gaze"])


def steady(size=4.0, lost=slice(0)):
    points, size = np.ones((1000, 2)), np.full(1000, size)
    points[lost] = size[lost] = np.nan
    return Gaze(TIME_S, {"left": points}, pupils={"left": size})


def study_features(folder, sets, toml="", stimuli="stimulus\nclip\n", **columns):
    columns = {"time": TIME_S, "x_px": 960, "y_px": 540, "pupil_mm": 4} | columns
    pd.DataFrame(columns).to_csv(folder / "one.csv", index=False)
    (folder / "trials.csv").write_text("subject,stimulus,gaze\np1,clip,one.csv\n")
    (folder / "stimuli.csv").write_text(stimuli)
    (folder / "study.toml").write_text(toml)
    study = read_study(folder)
    features, recipe = extract(study, Recipe.plan(study, choose_inputs(study), sets, Selection()))
    assert Recipe.from_json(recipe.to_json()) == recipe
    return features


def test_the_summary_recovers_what_was_simulated():
    gaze = simulate_gaze(60, 500, seed=4)
    true, features = dict(list(gaze.events.groupby("kind"))), summary(gaze)
    saccades = true["saccade"]
    assert features["blink_rate"] == approx(len(true["blink"]) / 60, abs=0.02)
    assert features["fixation_rate"] == approx(len(true["fixation"]) / 60, rel=0.02)
    assert features["fixation_duration_mean"] == approx(
        true["fixation"]["duration_s"].mean(), abs=0.03
    )
    assert features["saccade_amplitude_mean"] == approx(saccades["amplitude_deg"].mean(), rel=0.03)
    assert features["saccade_peak_speed_mean"] == approx(
        saccades["peak_speed_deg_s"].mean(), rel=0.07
    )
    assert features["pupil_right_mean"] - features["pupil_left_mean"] == approx(0.16, abs=0.01)


def test_statistics_agree_with_scipy():
    values = np.random.default_rng(0).gamma(2, size=50)
    expected = [stats.variation(values, ddof=1), stats.skew(values), stats.kurtosis(values)]
    assert list(describe("v", values, "cv skew kurtosis").values()) == approx(expected)


def test_pupil_slope_and_band_entropy_follow_their_formulas():
    assert summary(steady(4 + 0.1 * TIME_S))["pupil_slope"] == approx(0.1)
    wave = summary(steady(4 + 0.2 * np.sin(2 * np.pi * 0.8 * TIME_S)))
    assert wave["pupil_de_0.6_1hz"] == approx(np.log(2 * np.pi * np.e * 0.02) / 2, abs=0.05)
    assert wave["pupil_de_0_0.2hz"] < wave["pupil_de_0.6_1hz"] - 2


def test_the_baseline_comes_from_before_the_stimulus():
    gaze = steady(np.interp(TIME_S, [1.9, 2.1], [4, 4.5]))
    assert summary(gaze, onset_s=2.0, pupil={"baseline_s": 2})["pupil_change_mean"] == approx(
        0.5, abs=0.01
    )
    assert summary(gaze.cut(2.1))["pupil_change_mean"] == approx(0, abs=1e-6)


def test_lost_tracking_is_counted_and_kept_out_of_the_means(tmp_path):
    seen = (TIME_S < 4) | (TIME_S >= 6)
    zeros = {"x_px": 960 * seen, "y_px": 540 * seen, "pupil_mm": 4 * seen}
    features = named(study_features(tmp_path, ["gaze"], **zeros)["gaze"])
    assert [features[name] for name in ("pupil_mean", "x_mean", "lost_share")] == approx(
        [4, 960, 0.2]
    )
    assert GazeExtractor(sets=()).quality(steady(lost=slice(400, 600)))["lost_percent"] == approx(
        20
    )


def test_a_trial_that_is_mostly_lost_is_missing_with_a_note():
    blocks, notes = measure(steady(lost=slice(200, 800)))
    assert not any(block.present.any() for block in blocks.values())
    assert any("Over half of the gaze" in note for note in notes)


def test_a_pause_between_blocks_is_neither_loss_nor_time_for_rates():
    gaze = simulate_gaze(20, blinks_per_s=0)
    paused = summary(replace(gaze, time_s=gaze.time_s + 100 * (gaze.time_s > 10)))
    assert paused["lost_share"] == approx(0, abs=0.001)
    assert paused["saccade_rate"] == approx(summary(gaze)["saccade_rate"], rel=0.03)


@pytest.mark.parametrize("rate_hz", [30, 250, 2000])
@pytest.mark.parametrize("rows", ["empty", "absent"])
def test_lost_tracking_changes_no_rate_and_no_measure_of_events(rate_hz, rows):
    time_s = np.arange(20 * rate_hz) / rate_hz
    x = np.interp(time_s % 0.8, [0.18, 0.22, 0.58, 0.62], [0, 6, 6, 0])
    points = np.column_stack([x, 0 * x])
    # Two of every five seconds are lost, from the middle of a fixation, and so is the end.
    seen = time_s % 5.2 < 3.2
    lossy = (
        Gaze(time_s[seen], {"left": points[seen]}, span_s=20)
        if rows == "absent"
        else Gaze(time_s, {"left": np.where(seen[:, None], points, np.nan)})
    )
    features, true = summary(lossy), summary(Gaze(time_s, {"left": points}))
    assert [features["fixation_rate"], features["saccade_rate"]] == approx([2.5, 2.5], rel=0.01)
    names = ["fixation_share", "fixation_duration_mean", "fixation_jump_mean"]
    for name in *names, "saccade_latency_mean":
        assert features[name] == approx(true[name], rel=0.01), name
    assert GazeExtractor(sets=()).quality(lossy)["fixations_per_min"] > 150


def test_a_pause_in_a_file_of_events_alone_is_no_time_for_rates():
    events = simulate_gaze(20, blinks_per_s=0).events
    paused = events.assign(onset_s=events["onset_s"] + 100 * (events["onset_s"] > 10))
    features, true = (summary(Gaze(np.empty(0), events=one)) for one in (paused, events))
    for name in "fixation_rate", "fixation_share", "saccade_latency_mean":
        assert features[name] == approx(true[name], rel=0.03), name


def test_a_pupil_first_seen_late_in_a_trial_has_no_baseline():
    features = summary(steady(4 + 0.1 * TIME_S, lost=slice(300)))
    assert np.isnan(features["pupil_change_mean"])
    assert features["pupil_slope"] == approx(0.1)


def test_no_saccade_is_ordinary_and_length_leaves_no_trace():
    short, long = summary(steady().cut(0, 3)), summary(steady())
    assert (long["saccade_rate"], np.isnan(long["saccade_amplitude_mean"])) == (0, True)
    assert short == approx(long, nan_ok=True, abs=1e-6)
    assert measure(steady(), ("gaze",)).notes == ()


@pytest.mark.parametrize("detector", ["adaptive", "device"])
def test_a_window_depends_on_a_second_of_its_past_and_nothing_else(detector):
    gaze, settings = simulate_gaze(10, seed=5), {"window_s": 2.0, "events": {"detector": detector}}
    offline = measure(gaze, starts_s=[0.0, 4.0], **settings).blocks
    live = measure(gaze.cut(3, 3), starts_s=[1.0], **settings).blocks
    for name, block in offline.items():
        assert_allclose(block.values[1], live[name].values[0], rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("lacks", [("positions", "events"), ("pupils",), ("positions", "pupils")])
def test_what_a_tracker_lacks_is_missing_under_the_same_axes(lacks):
    gaze = simulate_gaze(5, seed=6)
    lesser = replace(gaze, **{name: None if name == "events" else {} for name in lacks})
    full, blocks = measure(gaze).blocks, measure(lesser).blocks
    assert [one.axes for one in blocks.values()] == [one.axes for one in full.values()]
    features = named(blocks["gaze"])
    assert np.isnan(features["pupil_mean"]) == ("pupils" in lacks)
    assert np.isnan(features["x_mean"]) == np.isnan(features["saccade_rate"]) == ("events" in lacks)
    assert blocks["gazetrait_steps"].values.shape == (1, 15, 12)


def test_each_eye_is_measured_on_its_own():
    eyes = named(measure(steady(), ("eyes",)).blocks["eyes"])
    assert eyes["pupil_mean_left"] == approx(4)
    assert np.isnan([value for name, value in eyes.items() if name.endswith("right")]).all()


def test_sequences_are_masked_where_tracking_was_lost():
    blocks = measure(steady(lost=slice(500, 750))).blocks
    masked = np.isin(np.arange(64), range(32, 48))
    assert_array_equal(np.isnan(blocks["pupil_steps"].select("feature", ["left"]).flat[0]), masked)
    assert_array_equal(np.isnan(blocks["gaze_steps"].select("feature", ["y"]).flat[0]), masked)


def test_gaze_at_the_seam_of_a_panorama_has_a_small_spread():
    points = np.column_stack([np.repeat([179.0, -179.0], 500), np.zeros(1000)])
    assert summary(Gaze(TIME_S, {"both": points}, wraps=True))["x_sd"] == approx(1)


def resolved(recordings):
    extractor = GazeExtractor(sets=("gaze",))
    return extractor.resolved(dict(enumerate(map(extractor.inspect, recordings))))


@pytest.mark.parametrize(
    ("rates_hz", "shared_hz"),
    [((60, 500), 500), ((60, 60, 500), 60), ((60, 60, 500, 500, 500), 60), ((30, 300, 299), 300)],
)
def test_a_study_has_the_rate_of_its_slower_tracker_but_not_of_one_odd_file(rates_hz, shared_hz):
    assert resolved(simulate_gaze(2, rate_hz) for rate_hz in rates_hz).rate_hz == shared_hz


def test_odd_or_unusable_files_set_nothing_for_the_others():
    odd = replace(steady(lost=slice(None)), position_unit="px")
    good = [simulate_gaze(2, 500)] * 3
    assert resolved([odd, odd, *good]) == resolved(good)


@pytest.mark.parametrize(("fast_hz", "slow_hz"), [(500, 60), (1000, 120), (300, 30)])
def test_faster_gaze_is_measured_as_the_slower_tracker_would(fast_hz, slow_hz):
    fast, slow = (simulate_gaze(60, rate_hz, seed=2) for rate_hz in (fast_hz, slow_hz))
    features, expected = summary(fast, rate_hz=slow_hz), summary(slow, rate_hz=slow_hz)
    names = "peak_speed_mean", "peak_acceleration_mean", "duration_mean", "rate"
    for name in *(f"saccade_{name}" for name in names), "fixation_dispersion_mean", "lost_share":
        assert features[name] == approx(expected[name], rel=0.06), name


def test_resampling_keeps_pauses_and_blinks_without_rows():
    gaze = simulate_gaze(30, 500, seed=2)
    seen = ~np.isnan(gaze.pupils["left"])
    time_s = (gaze.time_s + 100 * (gaze.time_s > 15))[seen]
    features = summary(Gaze(time_s, {"left": gaze.positions["left"][seen]}), rate_hz=60)
    for name in "blink_rate", "saccade_rate", "lost_share":
        assert features[name] == approx(summary(gaze, rate_hz=60)[name], rel=0.1), name


def test_slower_gaze_lacks_only_what_depends_on_the_rate():
    gaze = simulate_gaze(10, 120, seed=2)
    (blocks, notes), alone = measure(gaze, rate_hz=500), measure(gaze).blocks
    assert any("more slowly" in note for note in notes)
    for name, block in blocks.items():
        lacks = [any("peak" in one or "dispersion" in one for one in at) for at in block.labels]
        assert_array_equal(block.flat[0], np.where(lacks, np.nan, alone[name].flat[0]))


def with_dropouts(gaze, share, rows):
    seen = np.random.default_rng(0).random(len(gaze.time_s)) >= share
    points, sizes = gaze.positions["left"], gaze.pupils["left"]
    if rows == "absent":
        return Gaze(gaze.time_s[seen], {"left": points[seen]}, pupils={"left": sizes[seen]})
    positions = {} if rows == "pupil" else {"left": np.where(seen[:, None], points, np.nan)}
    return Gaze(gaze.time_s, positions, pupils={"left": np.where(seen, sizes, np.nan)})


@pytest.mark.parametrize("rows", ["empty", "absent", "pupil"])
@pytest.mark.parametrize(("rate_hz", "share"), [(30, 0.12), (60, 0.25), (120, 0.35)])
def test_dropouts_are_no_blinks(rate_hz, share, rows):
    gaze = simulate_gaze(120, rate_hz, seed=1)
    features, true = summary(with_dropouts(gaze, share, rows)), summary(gaze)
    assert features["blink_rate"] == approx(true["blink_rate"], abs=0.04)
    assert features["pupil_left_mean"] == approx(true["pupil_left_mean"], abs=0.005)
    assert features["lost_share"] == approx(1 - (1 - share) * (1 - true["lost_share"]), abs=0.02)


@pytest.mark.parametrize("rows", ["empty", "absent", "pupil"])
def test_blinks_are_missing_where_dropouts_last_as_long(rows):
    gaze = with_dropouts(simulate_gaze(60, 30, seed=1), 0.3, rows)
    blocks, notes = measure(gaze, ("gaze",))
    features = named(blocks["gaze"])
    assert np.isnan([features["blink_rate"], features["blink_duration_mean"]]).all()
    assert features["pupil_mean"] > 3
    assert any("blinks cannot be told" in note for note in notes)


def test_short_trials_seldom_take_heavy_dropouts_for_blinks():
    gaze = with_dropouts(simulate_gaze(150, 30, seed=1), 0.25, "empty")
    rates = [summary(gaze.cut(onset_s, 3))["blink_rate"] for onset_s in range(0, 150, 3)]
    assert np.isnan(rates).mean() > 0.85


@pytest.mark.parametrize(("every", "blank"), [(2, np.nan), (2, 0), (10, np.nan)])
def test_a_pupil_on_some_rows_only_is_a_slower_signal(tmp_path, every, blank):
    is_given = (np.arange(1000) % every == 0) & ((TIME_S < 4) | (TIME_S >= 6))
    pupil_mm = np.where(is_given, 4 + 0.1 * TIME_S, blank)
    features = named(study_features(tmp_path, ["gaze"], pupil_mm=pupil_mm)["gaze"])
    assert [features["pupil_mean"], features["pupil_slope"]] == approx([4.5, 0.1], rel=0.01)
    sizes = read_gaze(tmp_path / "one.csv").pupils["both"]
    assert np.isnan(sizes).mean() == approx(0.2, abs=0.02)


@pytest.mark.parametrize("share", [0.6, 0.8, 0.9])
def test_a_pupil_that_is_lost_at_random_is_no_slower_signal(tmp_path, share):
    is_lost = np.random.default_rng(0).random(1000) < share
    pupil_mm = np.where(is_lost, np.nan, 4 + 0.1 * TIME_S)
    features = named(study_features(tmp_path, ["gaze"], pupil_mm=pupil_mm)["gaze"])
    assert np.isnan(features["pupil_mean"])


def test_recordings_in_another_unit_are_refused():
    with pytest.raises(InputError, match="gaze unit is deg, but other recordings have px"):
        measure(steady(), units={"gaze": "px"})


@pytest.mark.parametrize("geometry", ["", "[gaze]\nscreen_px=[1920,1080]\npx_per_deg=40\n"])
def test_fixed_areas_and_the_map_hold_the_time_spent_in_them(tmp_path, geometry):
    areas = "[areas.rectangles]\nleft = [0, 0, 500, 1080]\n"
    areas += "[areas.polygons]\nmiddle = [[800, 400], [1200, 400], [960, 700]]\n"
    x_px = np.where(TIME_S < 3, 300, 980)
    features = study_features(tmp_path, ["gaze", "areas", "gaze_map"], geometry + areas, x_px=x_px)
    assert features["areas"].select("measure", ["gaze_share"]).flat[0] == approx([0.3, 0.7])
    assert named(features["gaze"])["area_left"] == approx(0.3)
    assert features["gaze_map"].values[0, 13, 24] == approx(0.7)


def test_a_rectangle_given_by_its_size_is_refused(tmp_path):
    with pytest.raises(InputError, match="left, top, right, bottom"):
        study_features(tmp_path, ["areas"], "[areas.rectangles]\nlogo = [900, 500, 100, 50]\n")


@pytest.mark.parametrize(
    ("areas", "message"),
    [
        ("rectangles.left = [0, 0, 0.5, 1]", "do not fit the unit px"),
        ("unit = 'fraction'\nrectangles.left = [0, 0, 960, 1080]", "do not fit the unit fraction"),
        ("rectangles.a = [0, 0, 9, 9]\npolygons.a = [[0, 0], [9, 0], [0, 9]]", "Rename one"),
    ],
)
def test_an_area_that_could_not_be_measured_is_refused(tmp_path, areas, message):
    with pytest.raises(InputError, match=message):
        study_features(tmp_path, ["areas"], f"[areas]\n{areas}\n")


def test_an_area_may_lie_across_the_seam_of_a_panorama():
    points = np.column_stack([np.repeat([170.0, -170.0, -100.0], [300, 400, 300]), np.zeros(1000)])
    areas = {"unit": "deg", "rectangles": {"back": (150, -9, 210, 9), "side": (-120, -9, 0, 9)}}
    features = summary(Gaze(TIME_S, {"both": points}, wraps=True), areas=areas)
    assert [features["area_back"], features["area_side"]] == approx([0.7, 0.3])


def watch_face(folder, shifts_px, success=1, frames_s=TIME_S[::4]):
    """The features of steady gaze on a face whose nose lies `shifts_px` below it in each frame."""
    face = np.linspace(-200, 200, 68) + 250j
    face[[0, 16]] = -200, 200
    centres = {"brows": -200j, "eyes": -100j, "nose": 0, "mouth": 100j}
    for region, outlines in LANDMARK_REGIONS.items():
        for side, outline in enumerate(outlines):
            ring = 30 * np.exp(2j * np.pi * np.arange(len(outline)) / len(outline))
            face[list(outline)] = centres[region] + 100 * side + ring
    points = face + 860 + 540j + 1j * shifts_px[:, None]
    table = {"frame": np.arange(1, 251), "timestamp": frames_s, "success": success}
    table |= {f"x_{index}": points[:, index].real for index in range(68)}
    table |= {f"y_{index}": points[:, index].imag for index in range(68)}
    pd.DataFrame(table).to_csv(folder / "clip.csv", index=False)
    toml, stimuli = (
        "[areas]\nstimulus_origin_px = [100, 0]\n",
        "stimulus,landmarks\nclip,clip.csv\n",
    )
    return study_features(folder, ["gazetrait_steps", "areas"], toml, stimuli)


def test_a_still_face_keeps_its_regions_and_a_lost_one_is_noted(tmp_path):
    for success in 1, np.arange(250) < 200:
        features = watch_face(tmp_path, np.full(250, 0.37), 1 * success)
        assert named(features["areas"])["face_nose_gaze_share"] == approx(1)
        assert any("shows no face" in note.text for note in features.notes) != np.all(success)


def test_steady_gaze_moves_through_the_regions_of_a_moving_face(tmp_path):
    features = watch_face(tmp_path, np.repeat([200, 100, 0, -100, 900], 50))
    regions = ["brows", "eyes", "nose", "mouth", "outside"]
    shares = features["gazetrait_steps"].select("feature", regions).values[0]
    assert_allclose(shares, np.repeat(np.eye(5), 3, axis=0), atol=0.02)
    assert named(features["areas"])["face_mouth_gaze_share"] == approx(0.2, abs=0.01)


def test_a_slow_frame_of_the_watched_face_stays_for_as_long_as_it_lasts(tmp_path):
    frames_s = np.r_[np.arange(225) / 45, 5 + np.arange(25) / 5]
    features = watch_face(tmp_path, np.where(frames_s < 5, 0, -100), frames_s=frames_s)
    assert named(features["areas"])["face_mouth_gaze_share"] == approx(0.5, abs=0.01)


def test_the_watched_face_is_timed_by_its_own_believable_stamps(tmp_path):
    watch_face(tmp_path, np.zeros(250))
    (tmp_path / "study.toml").write_text("[face]\nrate_hz = 50\n")
    config, row = read_study(tmp_path).config, {"stimulus": "clip", "landmarks": "clip.csv"}
    # Only where participants are filmed too is the rate that of another camera.
    for columns, duration_s in ({"face": None}, 10), ({}, 5):
        face = stimulus.read_stimulus_face(stimulus.face_context(row | columns, config))
        assert face.duration_s == approx(duration_s)
    with pytest.raises(InputError, match="not believable"):
        watch_face(tmp_path, np.zeros(250), frames_s=np.arange(250) / 1000)


@pytest.mark.parametrize("times", [{"time": TIME_S}, {"time_ms": 1000 * TIME_S}])
def test_a_time_course_of_brightness_is_regressed_out(tmp_path, times):
    light = pd.DataFrame({"stimulus": "clip", **times, "luminance": 50 * np.sin(TIME_S)})
    light.to_csv(tmp_path / "light.csv", index=False, sep=";", decimal=",")
    pupil_mm = 4 - 0.5 * np.sin(np.maximum(TIME_S - 0.7, 0))
    plain, corrected = (
        named(study_features(tmp_path, ["gaze"], toml, pupil_mm=pupil_mm)["gaze"])["pupil_sd"]
        for toml in ("", "[pupil]\nbrightness = 'light.csv'\n")
    )
    assert corrected < plain / 10


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("stimulus,time,brightness\nother,0,1\n", "no brightness for stimulus 'clip'"),
        ("time,brightness\n0,1\n1,\n2,1\n", "line 3: the time or the brightness is missing"),
        ("time,lux\n0,1\n", "needs the columns"),
        ("time,brightness\n0,1\n1000,2\n2000,1\n", "could be milliseconds. Name it time_ms"),
    ],
)
def test_a_faulty_table_of_brightness_is_refused(tmp_path, table, message):
    (tmp_path / "light.csv").write_text(table)
    with pytest.raises(InputError, match=message):
        study_features(tmp_path, ["gaze"], "[pupil]\nbrightness = 'light.csv'\n")


def test_a_steady_brightness_is_taken_out_by_a_known_slope_or_noted(tmp_path):
    stimuli = "stimulus,brightness\nclip,120\n"
    corrected = study_features(tmp_path, ["gaze"], "[pupil]\nbrightness_slope = -0.01\n", stimuli)
    assert named(corrected["gaze"])["pupil_mean"] == approx(5.2)
    assert "brightness_slope" in str(study_features(tmp_path, ["gaze"], "", stimuli).notes)
