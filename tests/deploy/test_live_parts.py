import configparser
import time
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest

import affectkit as ak
from affectkit.features.blocks import Block, Features
from affectkit.io.face.options import FaceOptions
from affectkit.live import camera
from affectkit.live import lsl as network
from affectkit.live.estimates import Drift
from affectkit.live.feeds import Window
from affectkit.live.windows import Unusable, face_window
from tests.deploy.labs import PATIENCE_S, listening, muse_samples, take_windows
from tests.face.videos import drawn_face, write_video


def test_a_model_of_whole_trials_is_refused_with_the_command_that_makes_one(saved, run):
    code, printed = run("live", saved)
    assert code == 2
    assert (
        "affectkit train STUDY --target state --model auto --calibration none --window 2" in printed
    )


def test_what_no_stream_gives_is_refused(muse_study):
    table = ak.read_study(muse_study).trials.assign(age=lambda rows: rows.index % 3)
    with pytest.raises(ak.InputError, match=r"No stream gives the model's age.*inputs='eeg'"):
        ak.train(table, "state", window=2, inputs="eeg,age").live()
    smoothed = ak.read_study(table, {"cleaning": {"smoothing": "lds"}})
    with pytest.raises(ak.InputError, match="without smoothing"):
        ak.train(smoothed, "state", window=2).live()


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--step=0", "give 0.01 seconds or more"),
        ("--camera=0", "no face"),
        ("--stream=Muse", "write eeg=NAME"),
        ("--drift=0.1", "such as 300"),
    ],
)
def test_wrong_options_are_refused(windowed, run, option, message):
    code, printed = run("live", windowed, option)
    assert code == 2
    assert message in printed


def test_json_lines_never_go_into_a_users_file(windowed, run):
    assert (
        "not an earlier output" in run("live", windowed, "--out", windowed.parent / "trials.csv")[1]
    )


def test_a_labs_own_settings_reach_other_machines_only_when_asked(tmp_path, monkeypatch):
    (tmp_path / "lab.cfg").write_text("[lab]\nSessionID = eyes\n  KnownPeers = {recorder}\n")
    monkeypatch.setenv("LSLAPICFG", str(tmp_path / "lab.cfg"))
    here, everywhere = configparser.ConfigParser(), configparser.ConfigParser()
    here.read_string(network.lsl_settings(network=False))
    everywhere.read_string(network.lsl_settings(network=True))
    assert dict(here["lab"]) == {"sessionid": "eyes", "knownpeers": "{127.0.0.1}"}
    assert here["multicast"]["AddressesOverride"] == "{127.0.0.1}"
    assert everywhere["lab"]["KnownPeers"] == "{recorder}"
    assert "multicast" not in everywhere


def test_nothing_is_sent_once_another_machine_has_connected(monkeypatch):
    nothing = np.empty(0)
    stream = network.Stream("private", "Test", ("a",), ("",), ("",), 0.0, nothing, nothing)
    with closing(network.Outlet(stream, network=False)) as outlet:
        lsl = network.open_lsl(network=False)
        inlet = lsl.StreamInlet(lsl.resolve_streams(PATIENCE_S, name="private")[0])
        inlet.open_stream(PATIENCE_S)
        outlet.push(np.ones(1), np.ones((1, 1)))
        assert inlet.pull_sample(PATIENCE_S)[1] == 1

        second = lsl.StreamInlet(lsl.resolve_streams(PATIENCE_S, name="private")[0])
        second.open_stream(PATIENCE_S)
        links = [
            SimpleNamespace(laddr=one.laddr, raddr=SimpleNamespace(ip="203.0.113.7"))
            for one in psutil.Process().net_connections("tcp")
            if one.raddr
        ]
        monkeypatch.setattr(psutil.Process, "net_connections", lambda *_: links)
        with pytest.raises(ak.InputError, match=r"203\.0\.113\.7.*--network"):
            outlet.push(np.ones(1), np.ones((1, 1)))


def test_a_run_that_falls_far_behind_catches_up_and_says_so(windowed, monkeypatch, headband):
    monkeypatch.setattr("affectkit.live.listener.MOST_BEHIND_S", 5)
    muse = headband()
    with listening(ak.load(windowed), muse, step=1) as estimates:
        muse.send(muse_samples("calm", 30))
        taken = []
        while not taken or taken[-1].end_s < 30:
            taken += take_windows(estimates, 1)
    assert len(taken) < 29
    assert any("passed over" in one.reason for one in taken)


def test_drift_is_removed_and_quick_changes_stay():
    drift, times = Drift(memory=50), np.arange(1000)
    levels = 3 + 2.0 * (times > 200) + np.where(times % 2, 1, -1)
    levels[300] = np.nan
    rows = (
        Features(pd.DataFrame(index=[0]), {"x": Block(np.array([[one]]), {})}) for one in levels
    )
    left = np.array([drift.remove(row)["x"].values.item() for row in rows])
    np.testing.assert_array_equal(left[:50], levels[:50])
    np.testing.assert_allclose(left[-2:], [2, 4], atol=0.02)


class Webcam:
    """Fails for one frame, as if it were unplugged."""

    def __init__(self, number):
        self.isOpened, self.reads, self.released = lambda: number == 0, 0, False
        self.open = lambda number: True

    def read(self):
        time.sleep(0.02)
        self.reads += 1
        return self.reads != 2, np.dstack([drawn_face()] * 3)

    def release(self):
        self.released = True


def test_a_camera_is_followed_through_a_loss_and_an_absent_one_is_named(monkeypatch):
    monkeypatch.setattr(camera.cv2, "VideoCapture", Webcam)
    monkeypatch.setattr(camera, "REOPEN_S", 0.01)
    with pytest.raises(ak.InputError, match="Camera 1 cannot be opened"):
        camera.open_camera(1, FaceOptions(), time.monotonic, alone=True)
    limit_s = time.monotonic() + PATIENCE_S
    with closing(camera.open_camera(0, FaceOptions(), time.monotonic, alone=True)) as feed:
        while len(frames := feed.between(0, np.inf)[1]) < 4 and time.monotonic() < limit_s:
            time.sleep(0.01)
            feed.poll(Window(0, 0, 1), [])
    assert [face.found.item() for face in frames[:4]] == [True] * 4
    assert feed._capture.released


def test_of_two_people_side_by_side_neither_is_followed_until_the_position_is_given(tmp_path):
    wall = np.full((180, 400), 90, np.uint8)
    both = drawn_face(at=(100, 90), onto=drawn_face(at=(300, 90), onto=wall))
    video, window = write_video(tmp_path / "a.mp4", [both] * 4, rate_hz=4), Window(0, 0, 1)

    def seen(**options):
        times_s = iter([0, 1])
        feed = camera.open_camera(video, FaceOptions(**options), times_s.__next__, alone=True)
        feed.poll(window, [])
        feed.poll(window, [])
        return face_window([feed], window, 0, None).recording

    with pytest.raises(Unusable, match=r"none stands out.*set position"):
        seen()
    assert seen(position=(0.8, 0.5)).found.tolist() == [True] * 4
