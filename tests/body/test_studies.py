"""Wearables in a study: inputs, clocks, `init`, saved models and live use."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import affectkit as ak
from affectkit.errors import InputError
from affectkit.simulate.body import body_signals
from affectkit.study.init.draft import draft_study
from tests.body.exports import START_S, dates, e4_files, wrist, write_export, write_polar_ecg
from tests.deploy.test_live import assert_same, replay_and_predict
from tests.face.videos import write_video

RELEASED = Path(__file__).parents[1] / "deploy" / "released" / "body"
E4 = e4_files(wrist())


@pytest.fixture(scope="module")
def wrist_study(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("wrist"), []
    for person in range(4):
        levels = np.random.default_rng(person).permutation([-1, 1, -1, 1])
        write_export(folder / f"p{person}.zip", e4_files(wrist(4 * 70, levels, person)))
        rows += [(person, f"p{person}.zip", 70 * at, 70, one > 0) for at, one in enumerate(levels)]
    table = pd.DataFrame(rows, columns=["subject", "body", "onset", "duration", "tense"])
    table.to_csv(folder / "trials.csv", index=False)
    return folder


def test_each_signal_that_was_recorded_is_an_input(wrist_study):
    def inputs(**options):
        return ak.extract_features(wrist_study, jobs=1, **options).inputs

    assert inputs() == inputs(inputs="body") == inputs(sets="body")
    assert inputs() == ("skin", "pulse", "temperature", "motion")
    assert inputs(inputs="skin,motion", sets="body") == ("skin", "motion")
    assert inputs(sets="pulse") == ("pulse",)
    columns = ak.extract_features(wrist_study, jobs=1).to_frame().columns
    assert {"body_skin_level_us", "body_pulse_rmssd_ms", "body_motion_mean_g"} < set(columns)
    alone = ak.evaluate(wrist_study, "tense", jobs=1).findings[0].inputs
    assert alone["pulse alone"].headline > 0.8 > alone["motion alone"].headline
    quality = ak.check(wrist_study, jobs=1).quality["body"]
    assert (quality.filter(like="_usable_percent") > 90).sum().tolist() == [4] * 4


def test_a_signal_that_no_file_has_is_refused(wrist_study):
    with pytest.raises(InputError, match="usable signals"):
        ak.evaluate(wrist_study, "tense", inputs="ecg", jobs=1)
    notes = ak.check(wrist_study, inputs="ecg", jobs=1).notes
    assert any("has no ecg signal" in note.text for note in notes)


def test_live_equals_predict_beyond_the_past_that_a_window_may_use(wrist_study):
    model = ak.train(wrist_study, "tense", window=5, model="logistic", jobs=1)
    estimates, windows = replay_and_predict(model, wrist_study, 1.3, ["subject=1", "trial=2"])
    assert windows["start_s"].max() > 60
    assert windows.filter(like="p_").std().min() > 1e-3
    assert_same(estimates, windows)


@pytest.mark.parametrize(("name", "most_change"), [("body", 0.2), ("body_windows", 0.06)])
def test_a_released_model_predicts_nearly_what_it_did(tmp_path, name, most_change):
    """They were trained on eight other people from this simulator, and measured by NeuroKit2."""
    table = body_signals(180, np.tile([-0.5, 0.5], 3), seed=100, person=100)
    table.round(4).to_csv(tmp_path / "a.csv", index=False)
    trials = pd.DataFrame({"body": tmp_path / "a.csv", "onset": range(0, 180, 30), "duration": 30})
    now = ak.load(RELEASED / f"format1_{name}.model").predict(trials.assign(subject="p0"))
    then = pd.read_csv(RELEASED / f"format1_{name}.csv")
    np.testing.assert_allclose(now["p_alert"], then["p_alert"], atol=most_change)
    assert now["p_alert"].corr(then["p_alert"]) > 0.9


def study_of(folder, toml="", **row):
    pd.DataFrame([{"subject": "p1", **row}]).to_csv(folder / "trials.csv", index=False)
    (folder / "study.toml").write_text(toml)
    return ak.read_study(folder)


def body_of(study):
    return study.trials["body"][0].read("body", study.config)[""]


BERLIN = '[body]\ntime_zone = "Europe/Berlin"\n'


def test_a_strap_in_local_time_lines_up_with_a_wristband_once_the_zone_is_given(tmp_path):
    write_export(tmp_path / "a.zip", E4)
    write_polar_ecg(tmp_path / "a.txt", START_S + 7200 + 12)
    with pytest.raises(InputError, match=r"ecg starts 7212 s after.*time_zone"):
        body_of(study_of(tmp_path, body="a.zip;a.txt"))
    body = body_of(study_of(tmp_path, BERLIN, body="a.zip;a.txt"))
    assert (body.traces["ecg"].start_s, body.traces["skin"].start_s) == approx((12, 0), abs=0.01)
    with pytest.raises(InputError, match="do not overlap"):
        body_of(study_of(tmp_path, BERLIN.replace("Berlin", "London"), body="a.zip;a.txt"))
    with pytest.raises(InputError, match="write a time zone"):
        body_of(study_of(tmp_path, BERLIN.replace("Europe/", ""), body="a.zip"))


def test_an_e4s_files_may_be_named_one_by_one_but_not_with_an_untimed_list(tmp_path):
    write_export(tmp_path, E4 | {"rr.txt": "800\n" * 50})
    body = body_of(study_of(tmp_path, body="tags.csv;EDA.csv;BVP.csv"))
    assert (list(body.traces), body.markers[0][:2]) == (["skin", "pulse"], (10.25, "tag 1"))
    with pytest.raises(InputError, match="the one with ecg is not"):
        body_of(study_of(tmp_path, body="EDA.csv;rr.txt"))


def test_tags_cut_trials(tmp_path):
    write_export(tmp_path / "a.zip", E4)
    toml = '[markers]\ntrials = {"tag 1" = "talk", "tag 2" = "sit"}\nduration_s = 15'
    study = study_of(tmp_path, toml, body="a.zip")
    assert study.trials["condition"].tolist() == ["talk", "sit"]
    assert study.spans("body")[0].tolist() == [10.25, 40]


def write_gaze(path, stamps):
    pd.DataFrame({"time": stamps, "x_deg": 1.0, "y_deg": 2.0}).to_csv(path, index=False)


def test_a_wristband_lines_up_with_another_modality_by_the_wall_clock(tmp_path):
    write_export(tmp_path / "a.zip", E4)
    row = {"gaze": "a.csv", "body": "a.zip", "onset": 5, "duration": 10}
    write_gaze(tmp_path / "a.csv", START_S + 17 + np.arange(1800) / 60)
    assert study_of(tmp_path, **row).spans("body")[0] == approx([22])
    assert study_of(tmp_path, **row, body_onset=3).spans("body")[0] == [3]

    write_gaze(tmp_path / "a.csv", dates(START_S + 7200 + 17, 1800, 60))
    with pytest.raises(InputError, match=r"a\.csv and .*a\.zip.*time_zone"):
        study_of(tmp_path, **row)
    assert study_of(tmp_path, BERLIN, **row).spans("body")[0] == approx([22], abs=0.01)

    write_gaze(tmp_path / "a.csv", START_S + 300 + np.arange(1800) / 60)
    with pytest.raises(InputError, match="do not overlap"):
        study_of(tmp_path, **row)
    remedied = study_of(tmp_path, "[markers]\nstream_starts_s = {body = -4}", **row)
    assert remedied.spans("body")[0] == approx([9])

    write_gaze(tmp_path / "a.csv", np.arange(1800) / 60)
    study = study_of(tmp_path, **row)
    assert study.trials["body"].isna().all()
    assert any("body stream was left out" in note.text for note in study.notes)
    together = study_of(tmp_path, "[markers]\nstream_starts_s = {body = 0}", **row)
    assert together.spans("body")[0] == [5]
    gaze = pd.read_csv(tmp_path / "a.csv")
    gaze.assign(marker=np.where(gaze.index == 180, "tag 1", "")).to_csv(tmp_path / "a.csv")
    assert study_of(tmp_path, **row).spans("body")[0] == approx([5 + 10.25 - 3])
    write_gaze(tmp_path / "a.csv", np.arange(60 * 60) / 60)
    assert study_of(tmp_path, **row).spans("body")[0] == [5]


@pytest.mark.parametrize(("frames", "is_kept"), [(60, True), (30, False)])
def test_a_video_starts_with_a_wristband_only_if_it_is_as_long(tmp_path, frames, is_kept):
    write_export(tmp_path / "a.zip", E4)
    write_video(tmp_path / "a.mp4", np.zeros((frames, 32, 32), np.uint8), rate_hz=1)
    study = study_of(tmp_path, body="a.zip", face="a.mp4", onset=5, duration=10)
    assert study.trials["face"].notna().tolist() == [is_kept]


@pytest.mark.parametrize(
    "layout",
    [
        ["S0{}.zip"],
        ["e4/S0{}"],
        ["S0{}/1690000000_A01B2C.zip"],
        ["e4/S0{}.zip", "polar/S0{}_ecg.txt"],
        ["S0{}/E4", "S0{}/Polar_H10_7A1B_20230722_042640_ECG.txt"],
    ],
)
def test_init_drafts_a_row_for_each_persons_exports(tmp_path, layout):
    cells = [[name.format(person) for name in layout] for person in (1, 2)]
    for e4, *straps in cells:
        write_export(tmp_path / e4, E4)
        for strap in straps:
            write_polar_ecg(tmp_path / strap, START_S + 3)
    table = draft_study(tmp_path).trials
    assert table["subject"].tolist() == ["S01", "S02"]
    assert table["body"].tolist() == [";".join(cell) for cell in cells]
    settings = {"markers": {"trials": "tag*", "duration_s": 10}}
    table = draft_study(tmp_path, settings=settings, overwrite=True).trials
    assert table["onset"].astype(float).tolist() == [10.25, 40] * 2
    assert ak.extract_features(tmp_path, jobs=1)["pulse"].present.all()


def test_init_pairs_the_signals_of_each_task_by_name(tmp_path):
    for person in ("p1", "p2"):
        for task in ("rest", "stroop"):
            write_export(tmp_path, {f"{person}_{task}_{name}": E4[name] for name in ("BVP.csv",)})
            write_polar_ecg(tmp_path / f"{person}_{task}_ecg.txt")
    table = draft_study(tmp_path).trials
    assert table["trial"].tolist() == ["rest", "stroop"] * 2
    assert table["body"][1] == "p1_stroop_BVP.csv;p1_stroop_ecg.txt"
