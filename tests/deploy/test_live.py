"""Real outlets and inlets, on loopback."""

import json
import signal
import subprocess
import sys
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import affectkit as ak
from affectkit.live import replay as replaying
from affectkit.live.lsl import open_lsl
from affectkit.simulate.study import simulate_study
from tests.deploy.labs import (
    MUSE,
    PATIENCE_S,
    RATE_HZ,
    in_background,
    listening,
    muse_samples,
    take_windows,
    until,
    write_muse,
    write_muse_study,
)
from tests.face.videos import drawn_face, write_video


def assert_same(estimates, windows):
    columns = [name for name in windows if name.startswith("p_")]
    found = pd.DataFrame([one.to_json() for one in estimates])
    np.testing.assert_allclose(found["start_s"], windows["start_s"])
    np.testing.assert_allclose(found[columns].astype(float), windows[columns], atol=1e-4)


def replay_and_predict(model, recordings, step, where=(), config=None, **options):
    same = {"step": step, "where": where, "partial": options.get("partial", False)}
    windows = model.predict_in_full(recordings, cache=False, config=config, **same).windows
    played = in_background(replaying.replay, recordings, speed=20, where=where, config=config)
    with closing(model.live(step, **options)) as estimates:
        taken = take_windows(estimates, len(windows))
        played.result(PATIENCE_S)
    return taken, windows


def test_replayed_real_recordings_give_the_probabilities_of_predict(shared_data):
    study = shared_data / "sam40"
    model = ak.train(study, "task", window=2, where="subject=sub-01,sub-02,sub-03", jobs=1)
    estimates, windows = replay_and_predict(
        model, study, 0.75, ["subject=sub-04", "trial=relax_1,stroop_1"]
    )
    assert len(windows) == 62
    assert windows["p_relax"].std() > 0.01
    assert_same(estimates, windows)


def test_an_array_is_replayed_with_its_config(windowed):
    config = {"eeg": {"rate_hz": RATE_HZ, "channels": MUSE, "unit": "uV"}}
    samples = muse_samples("calm", 6).T
    assert_same(*replay_and_predict(ak.load(windowed), samples, 2, config=config))


def test_eeg_gaze_and_body_together_give_the_probabilities_of_predict(tmp_path):
    effects = {"eeg": 0.3, "gaze": 0.3, "body": 1}
    study = simulate_study(tmp_path, people=2, clips=8, trial_s=8, effects=effects)
    model = ak.train(study, "arousal:5", window=4, jobs=1)
    estimates, windows = replay_and_predict(model, study, 0.5, ["subject=p01", "trial=2,3"])
    assert [list(one.quality) for one in estimates] == [["eeg", "gaze", "body"]] * 18
    assert_same(estimates, windows)

    skin_alone = tmp_path / "skin.csv"
    pd.DataFrame({"time": np.arange(160) / 32, "eda": np.linspace(2, 3, 160)}).to_csv(skin_alone)
    table = study.trials[1:2].assign(body=skin_alone, onset=0, duration=4)
    (estimate,), _ = replay_and_predict(model, table, 1)
    assert estimate.reason.startswith("body: no stream gives")


def test_a_lab_with_a_muse_and_a_camera_goes_from_train_to_live(tmp_path, run, headband):
    table = pd.read_csv(write_muse_study(tmp_path, trials=4, seconds=3) / "trials.csv").dropna()
    table["face"] = table["eeg"].str.replace(".csv", ".mp4")
    random = np.random.default_rng(0)
    for name, state in [*table[["face", "state"]].to_numpy(), ("new.mp4", "calm")]:
        smiles = 0.7 * (state == "calm") + random.uniform(0, 0.3, 15)
        write_video(tmp_path / name, [drawn_face(smile) for smile in smiles], rate_hz=5)
    table.to_csv(tmp_path / "trials.csv", index=False)
    samples, saved = muse_samples("calm", 3), tmp_path / "model"
    assert (
        run("train", tmp_path, "--target=state", "--window=2", "--jobs=1", "--out", saved)[0] == 0
    )
    assert "Give --camera" in run("live", saved)[1]

    model, muse, video = ak.load(saved), headband(), tmp_path / "new.mp4"
    with listening(model, muse, camera=video) as estimates:
        muse.send(np.tile(samples, (2, 1)))
        taken = take_windows(estimates, 17)
    files = [write_muse(tmp_path / "new.csv", samples), video]
    assert_same(taken[:5], model.predict_in_full(files, step=0.25).windows)
    assert {one.predicted for one in taken[:5]} == {"calm"}
    assert {(one.predicted, one.reason) for one in taken[5:]} == {
        (None, "face: the video has ended")
    }


def test_the_run_survives_a_stall_a_loss_and_a_return_with_other_channels(
    windowed, tmp_path, headband
):
    model, muse, samples = ak.load(windowed), headband(), muse_samples("calm", 4)
    expected = model.predict_in_full(write_muse(tmp_path / "a.csv", samples), step=1).windows
    with listening(model, muse, step=1) as estimates:
        muse.send(samples[:600])
        first = take_windows(estimates, 1)
        stalled = next(estimates)
        assert (stalled.predicted, stalled.reason) == (None, "eeg: no samples are arriving")
        muse.send(samples[600:])
        assert_same(first + take_windows(estimates, 2), expected)

        def come_back(**changes):
            muse.switch_off()
            until(estimates, lambda one: one.predicted is None)
            again = headband(**changes)
            until(estimates, lambda one: again.outlet.has_consumers)
            return again

        muse = come_back(labels=("TP9", "AF7", "AF8", "Cz"))
        muse.send(samples[:512])
        (wrong,) = take_windows(estimates, 1)
        assert wrong.predicted is None
        assert "TP10" in wrong.reason

        muse = come_back(labels=MUSE[::-1], unit="0")
        muse.send(samples[:, ::-1] / 1e6)
        assert_same(take_windows(estimates, 3), expected)


def test_bad_signal_gets_no_estimate_and_the_outlet_says_so(windowed, headband):
    muse, good = headband(), muse_samples("alert", 2)
    swings = good + 2000 * np.sin(np.arange(len(good)) / 10)[:, None]
    with listening(ak.load(windowed), muse, step=2, outlet="feelings") as estimates:
        lsl = open_lsl(network=False)
        inlet = lsl.StreamInlet(lsl.resolve_streams(PATIENCE_S, name="feelings")[0])
        inlet.open_stream(PATIENCE_S)
        for samples in (good, 0 * good, np.nan * good, swings, good, good, good):
            muse.send(samples)
        muse.next_s += 0.5
        muse.send(good[: 3 * RATE_HZ // 2])
        muse.send(np.tile(good, (2, 1)), jitter_s=0.01)
        muse.send(np.tile(good, (2, 1)), rate_hz=RATE_HZ / 2)
        taken = take_windows(estimates, 13)
        sent = []
        while len(sent) < len(taken):
            values, clock_s = inlet.pull_sample(PATIENCE_S)
            sent += [values.copy()] if clock_s in [one.clock_s for one in taken] else []
        assert inlet.get_sinfo().get_channel_names() == ["p_alert", "p_calm", "quality_eeg"]
    assert [taken[at].predicted for at in (0, 6, 9)] == ["alert"] * 3
    for at, cause in {1: "flat", 2: "missing", 3: "swings", 7: "missing", 12: "128 Hz"}.items():
        assert taken[at].predicted is None
        assert cause in taken[at].reason
    assert taken[7].quality["eeg"].lost_percent == 25
    np.testing.assert_allclose(sent[0], [*taken[0].probabilities.values(), 1], atol=1e-6)
    np.testing.assert_array_equal(sent[1], [np.nan, np.nan, 0])


def test_an_absent_stream_is_waited_for_and_then_named(windowed, run):
    code, printed = run("live", windowed, "--wait=1")
    assert code == 2
    assert "no estimate" in printed
    assert "No signal came in 1 s" in printed


def test_of_two_headbands_none_is_taken_unasked_and_other_channels_are_refused(windowed, headband):
    model, first = ak.load(windowed), headband()
    second = headband(labels=("TP9", "AF7", "Fz", "TP10"), serial="Muse-2")
    with closing(model.live()) as estimates:
        until(estimates, lambda one: "streams='eeg=NAME'" in one.reason)
    assert not first.outlet.has_consumers
    with listening(model, second, streams="eeg=Muse-2") as estimates:
        second.send(muse_samples("calm", 2))
        with pytest.raises(ak.InputError, match=r"'Muse' does not suit.*AF8\. For a live"):
            take_windows(estimates, 1)


def test_calibrating_on_a_stream_equals_calibrating_on_its_file(muse_study, tmp_path):
    model = ak.train(muse_study, "state", window=2, calibration="baseline")
    with pytest.raises(ak.InputError, match=r"ak\.calibrate"):
        model.live()
    rest = write_muse(tmp_path / "rest.csv", 2 * muse_samples("", 10))
    played = in_background(replaying.replay, rest, speed=20)
    model.calibrate_live(10, out=tmp_path / "own")
    played.result(PATIENCE_S)
    new = write_muse(tmp_path / "new.csv", 2 * muse_samples("alert", 4, seed=1))
    found = ak.load(tmp_path / "own").predict(new)
    assert found["predicted"].item() == "alert"
    assert found["p_calm"][0] == pytest.approx(model.calibrate(rest).predict(new)["p_calm"][0])


def test_calibrating_gives_up_on_a_stream_that_never_runs_long_enough(muse_study, tmp_path):
    model = ak.train(muse_study, "state", window=1, calibration="baseline")
    brief = write_muse(tmp_path / "rest.csv", muse_samples("", 1))
    played = in_background(replaying.replay, brief, speed=20)
    with pytest.raises(ak.InputError, match=r"never ran for 1.5 s.*Lower `seconds`"):
        model.calibrate_live(1.5, wait=5)
    played.result(PATIENCE_S)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process")
def test_the_command_writes_json_lines_and_ends_cleanly_on_ctrl_c(windowed, headband):
    command = [sys.executable, "-m", "affectkit", "live", str(windowed), "--out=-"]
    muse, pipes = headband(), dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    # A test run in the background ignores SIGINT, and would hand that on.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(command, text=True, **pipes) as process:
        signal.signal(signal.SIGINT, earlier)
        try:
            # The outlet sees a reader before that has connected, and a slow one starts again.
            lines = map(json.loads, process.stdout)
            until(lines, lambda one: "no samples are arriving" in one["reason"])
            muse.send(muse_samples("calm", 3))
            line = until(lines, lambda one: one["status"] == "ok")[-1]
            process.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=PATIENCE_S)[1]
        finally:
            process.kill()
    assert (line["start_s"], line["end_s"], line["predicted"]) == (0, 2, "calm")
    assert line["quality"]["eeg"]["usable"]
    assert process.returncode == 0, errors
    assert "Stopped after" in errors
    assert "Traceback" not in errors


def test_a_face_alone_runs_to_the_end_of_its_video(tmp_path):
    rows = []
    for number, smile in enumerate([0, 1, 0.1, 0.9]):
        video = write_video(tmp_path / f"{number}.mp4", [drawn_face(smile)] * 10, rate_hz=5)
        rows.append({"subject": "me", "face": video, "state": "glad" if smile > 0.5 else "calm"})
    model = ak.train(pd.DataFrame(rows), "state", window=1, jobs=1)
    estimates = [one for one in model.live(0.5, camera=video) if one.start_s is not None]
    assert_same(estimates, model.predict_in_full(video, step=0.5).windows)


def test_lost_eyes_get_no_estimate_unless_the_other_signals_may_serve_alone(tmp_path):
    study = simulate_study(tmp_path, people=2, clips=6, trial_s=2, effects={"eeg": 1, "gaze": 1})
    model = ak.train(study, "valence:5", window=2, jobs=1)
    files = [tmp_path / "eeg" / "p01.edf", tmp_path / "gaze" / "p01.csv"]
    gaze = pd.read_csv(files[1])
    gaze.loc[gaze["time"].between(4, 8), ["x_deg", "y_deg", "pupil_mm"]] = np.nan
    gaze.to_csv(files[1], index=False)
    estimates, _ = replay_and_predict(model, files, 2)
    assert [one.predicted is None for one in estimates] == [0, 0, 1, 1, 0, 0, 0]
    assert estimates[3].reason.startswith("gaze: Over half")
    assert_same(*replay_and_predict(model, files, 2, partial=True))


def test_a_model_of_a_trace_gives_the_ratings_of_predict(tmp_path):
    rows = []
    for seed, person in enumerate(("ada", "ben", "cy")):
        calm = np.random.default_rng(seed).permutation(12) % 2
        parts = [
            muse_samples(("alert", "calm")[one], 2, 12 * seed + at) for at, one in enumerate(calm)
        ]
        eeg, trace = (
            write_muse(tmp_path / f"{person}.csv", np.vstack(parts)),
            tmp_path / f"{seed}.csv",
        )
        pd.DataFrame({"time": 2 * np.arange(12), "calm": 3 + 4 * calm}).to_csv(trace, index=False)
        rows.append({"subject": person, "eeg": str(eeg), "trace": str(trace)})
    model = ak.train(pd.DataFrame(rows[:2]), "trace.calm:continuous", window=2, cache=False, jobs=1)
    estimates, windows = replay_and_predict(model, eeg, 2)
    assert np.corrcoef(windows["predicted"], calm)[0, 1] > 0.9
    found = [one.to_json()["predicted"] for one in estimates]
    np.testing.assert_allclose(found, windows["predicted"], atol=1e-3)
