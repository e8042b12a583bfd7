from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import affectkit as ak
from affectkit.cli import app
from affectkit.features.courses import step_means
from affectkit.simulate.study import simulate_study
from tests import designs
from tests.designs import DESIGNS
from tests.evoked_studies import (
    LATE_PEAK_S,
    LATE_WAVE,
    claims_plainly,
    evoked_study,
    reports_anything,
    target_of,
)
from tests.studies import CHANNELS, RATE_HZ, column_table, in_memory

QUICK = {"cache": False, "jobs": 1, "permutations": 200}


@pytest.fixture(scope="module")
def planted():
    return evoked_study(0, wave_uv=7, alpha_gain=1.8)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("compared")


@pytest.fixture(scope="module")
def found(planted, folder):
    return ak.compare(planted, "label", folder, **QUICK)


def test_a_planted_asymmetry_is_found_at_its_place(found):
    row = found.found_contrasts.set_index("measure").loc["frontal alpha asymmetry"]
    assert (row["contrast"], row["rivals"]) == ("tense − calm", "")
    assert 0.7 < row["difference"] < 2 * np.log(1.8)
    cluster = found.found_clusters.query("kind == 'scalp_frequency'").iloc[0]
    assert cluster["peak_channel"] == "F4"
    assert 5 <= cluster["low_hz"] <= 9 < 12 <= cluster["high_hz"] <= 16
    assert "frontal alpha asymmetry was higher for tense than for calm" in found.paragraph.lower()


def test_a_planted_late_wave_is_found_at_its_place_and_time(found):
    (cluster,) = found.found_clusters.query("kind == 'scalp_time'").itertuples()
    assert cluster.peak_channel in LATE_WAVE
    assert set(LATE_WAVE) <= set(cluster.channels.split())
    assert 0.35 < cluster.start_s < LATE_PEAK_S < cluster.end_s < 0.75
    assert [name for name in found.found_contrasts["measure"] if "amp" in name] == ["LPP amplitude"]


def test_the_folder_holds_the_tables_and_each_figures_numbers(found, folder):
    assert pd.read_csv(folder / "contrasts.csv")["p_adjusted"].tolist() == pytest.approx(
        found.contrasts["p_adjusted"].tolist()
    )
    assert {"kind", "channels", "start_s", "end_s", "p_value"} <= set(
        pd.read_csv(folder / "clusters.csv")
    )
    assert "LPP amplitude & tense $-$ calm & 12 &" in (folder / "contrasts.tex").read_text("utf-8")
    waves = pd.read_csv(folder / "figures/waveforms.csv")
    early = waves[waves["site"].str.startswith("N170") & (waves["line"] == "calm")]
    assert early.set_index("time_s")["mean"].idxmin() == pytest.approx(0.17, abs=0.02)
    assert early.query("time_s < 0")["mean"].mean() == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize("label", ["rating", "groups", "trait"])
def test_the_late_wave_is_found_in_other_designs(label, tmp_path):
    study = evoked_study(1, people=14, trials=10, wave_uv=14, label=label)
    found = ak.compare(study, target_of(label), tmp_path, channels="Cz,Pz,Oz", **QUICK)
    cluster = found.found_clusters.query("kind == 'scalp_time'").iloc[0]
    assert cluster["start_s"] < LATE_PEAK_S < cluster["end_s"]
    assert cluster["mass"] > 0


def test_without_an_effect_hardly_any_study_reports_anything():
    studies = (evoked_study(seed, people=9, trials=8) for seed in range(10))
    narrow = {"channels": "F3,F4,Cz,Pz", **QUICK}
    assert sum(reports_anything(ak.compare(one, "label", **narrow)) for one in studies) <= 1


def test_the_whole_family_is_corrected_for(found):
    assert (
        found.clusters["p_value"].tolist()
        == (4 * found.clusters["p_within_map"]).clip(upper=1).tolist()
    )
    best = found.found_contrasts.iloc[0]
    assert best["p_adjusted"] == pytest.approx(2 * len(found.contrasts) * best["p_value"])


RIVALLED = {one.rival: name for name, one in reversed(DESIGNS.items())}


@pytest.mark.parametrize("rival", ["time", "stimulus", "length", "site"])
def test_a_difference_with_a_rival_is_never_stated_plainly(rival):
    table, _ = DESIGNS[RIVALLED[rival]].make(np.random.default_rng(0), False)
    found = ak.compare(table, "label", inputs="x*", **QUICK)
    assert reports_anything(found)
    assert not claims_plainly(found)
    for text in (found.summary.split("\n")[0], found.paragraph):
        assert rival in text
        assert " than for " not in text


def test_a_counterbalanced_effect_is_stated_plainly():
    table, _ = designs.abba(np.random.default_rng(0), True)
    found = ak.compare(table, "label", inputs="x*", **QUICK)
    assert "x0 was higher for 1 than for 0" in found.summary


def test_muscle_is_named_for_the_power_that_it_raises():
    name = next(name for name, one in DESIGNS.items() if one.rival == "muscle")
    found = ak.compare(DESIGNS[name].make(np.random.default_rng(0), False).table, "label", **QUICK)
    assert "muscle" in found.summary.split("\n")[0]
    assert not claims_plainly(found)


@pytest.mark.parametrize("form", ["continuous", "ordinal"])
def test_a_rating_is_drawn_within_people_as_it_is_tested(tmp_path, form):
    """The measure rises with each person's rating, and is lower in those who rate high."""
    random = np.random.default_rng(0)
    level, own = (
        np.repeat(np.arange(6), 8),
        random.permuted(np.tile([1, 3], (6, 4)), axis=1).ravel(),
    )
    tension = own - 5 * level + random.normal(0, 0.1, 48)
    table = pd.DataFrame({"subject": level, "rating": level + own, "tension": tension})
    found = ak.compare(table, f"rating:{form}", tmp_path, inputs="tension", **QUICK)
    assert "\ntension rose with rating." in found.summary
    means = pd.read_csv(tmp_path / "figures/people.csv").groupby("class")["value"].mean()
    assert means["high"] - means["low"] == pytest.approx(2, abs=0.1)


def test_people_with_more_trials_of_a_class_do_not_lend_it_their_spectrum():
    random, rows = np.random.default_rng(0), []
    for person in range(4):
        for trial in range(12):
            samples = random.normal(0, (5, 20)[person % 2], (len(CHANNELS), 4 * RATE_HZ))
            rows.append((f"p{person}", "ab"[(trial < 3) == person % 2], in_memory(samples)))
    found = ak.compare(pd.DataFrame(rows, columns=["subject", "label", "eeg"]), "label", **QUICK)
    spectra = found.views["spectra"].mean()
    assert spectra["a"] == pytest.approx(spectra["b"], abs=0.5)


def test_one_person_is_refused():
    with pytest.raises(ak.InputError, match=r"needs 3 .* this study has 1"):
        ak.compare(column_table(people=1), "label", inputs="x*")


def test_people_who_lack_a_class_are_left_out_by_name():
    table = column_table(people=8)
    lacking, kept = table["subject"].iloc[0], table["label"].iloc[0]
    table = table[(table["subject"] != lacking) | (table["label"] == kept)]
    found = ak.compare(table, "label", inputs="x*")
    without = ak.compare(table[table["subject"] != lacking], "label", inputs="x*")
    assert found.contrasts["t"].tolist() == pytest.approx(without.contrasts["t"].tolist())
    assert [note.place for note in found.notes if "lacks one" in note.text] == [lacking]


def test_a_class_that_too_few_people_have_is_said_to_be_untested():
    table = column_table(people=8)
    table["label"] = table["label"].astype(str)
    table.loc[table.index[:4], "label"] = "seldom"
    found = ak.compare(table, "label:classes", inputs="x*")
    for text in (found.summary, found.paragraph):
        assert "Too few people have seldom for any comparison" in text


def test_pieces_of_a_long_condition_give_no_evoked_response():
    table = evoked_study(0, people=4, trials=12).assign(duration=1.5)
    table = table.assign(onset=table["onset"] - 0.5, label=np.tile(np.repeat(["a", "b"], 6), 4))
    found = ak.compare(table, "label", **QUICK)
    assert list(found.courses) == ["scalp_frequency"]
    assert any("not time-locked" in note.text for note in found.notes)
    with pytest.raises(ak.InputError, match=r"not time-locked.*a row with its onset"):
        ak.compare(table, "label", component="late=0.4-0.7@Pz", **QUICK)


def test_a_users_window_takes_the_place_of_the_usual_ones(planted):
    found = ak.compare(planted, "label", component="late=0.5-0.6@pz", channels="Pz", **QUICK)
    row = found.contrasts.set_index("measure").filter(like="amplitude", axis=0)
    assert row["difference"].to_dict() == {"late amplitude": pytest.approx(6.4, abs=1.5)}


@pytest.mark.parametrize(
    ("text", "cause"),
    [("a=400-800@Pz", "in seconds"), ("a=0.1-0.2@Qz", "no 'Qz'"), ("a=0.9-1.4@Pz", "end at 0.99")],
)
def test_a_window_that_does_not_fit_is_refused(text, cause):
    with pytest.raises(ak.InputError, match=cause):
        ak.compare(evoked_study(0, people=3, trials=6), "label", component=text, **QUICK)


def test_a_step_is_the_mean_of_its_stretch_of_a_ramp():
    assert step_means(np.arange(20.0)[None], np.array([2.5, 5.5, 9.5])).ravel().tolist() == [4, 7.5]


def test_pupil_skin_and_face_on_the_command_line(tmp_path, capsys):
    effects = {"gaze": 0.5, "face": 0.6, "body": 0.0}
    simulate_study(tmp_path / "s", people=9, clips=12, trial_s=4, effects=effects, noise=0.1)
    arguments = ["compare", str(tmp_path / "s"), "--target", "valence:5", "--out", str(tmp_path)]
    app([*arguments, "--jobs", "1"], standalone_mode=False)
    assert "The signals differ with valence:5" in capsys.readouterr().out
    found = pd.read_csv(tmp_path / "contrasts.csv").query("p_adjusted < 0.05")
    assert {"pupil size", "AU12_r"} <= set(found["measure"])
    (cluster,) = pd.read_csv(tmp_path / "clusters.csv").query("p_value < 0.05").itertuples()
    assert cluster.kind == "pupil"
    assert cluster.start_s < 0.6 < 3 < cluster.end_s
    assert (tmp_path / "figures/skin_course.svg").exists()


def test_a_second_run_replaces_its_own_files_and_never_a_users(tmp_path):
    table = column_table().assign(label=lambda t: t["label"].astype(str) + "_<b>&%")
    for _ in range(2):
        ak.compare(table, "label", tmp_path, inputs="x*")
    assert "<b>" not in (tmp_path / "report.html").read_text("utf-8")
    assert r"\_$<$b$>$\&\%" in (tmp_path / "contrasts.tex").read_text("utf-8")
    (tmp_path / "contrasts.csv").write_text("mine")
    with pytest.raises(ak.InputError, match="not an earlier output"):
        ak.compare(table, "label", tmp_path, inputs="x*")


def test_the_score_over_time_peaks_with_the_wave():
    study = evoked_study(0, people=6, trials=20, wave_uv=12)
    narrow = {"channels": "Cz,Pz,Oz", "bands": "alpha", "folds": 2}
    results = ak.explain(study, "label", **narrow, **QUICK)
    table = results.findings[0].explanations["eeg_over_time"]
    assert table["score"].idxmax() == pytest.approx(LATE_PEAK_S, abs=0.06)
    passing = table.index[table["p_adjusted"] < 0.05]
    assert 0.38 < passing.min() < LATE_PEAK_S < passing.max() < 0.72


def test_the_classes_of_picture_matching_part_after_200_ms(shared_data):
    narrow = {"where": "picture=match,nomatch", "channels": "P7,P8,PO7,PO8,O1,O2"}
    found = ak.compare(shared_data / "picture_matching", "picture", **narrow)
    cluster = found.found_clusters.query("kind == 'scalp_time'").iloc[0]
    assert 0.15 < cluster["start_s"] < 0.25


def test_a_trial_without_a_baseline_is_left_out_by_name():
    table = evoked_study(0, people=3, trials=8)
    table.loc[0, "onset"] = 0.0
    found = ak.compare(table, "label", channels="Pz", **QUICK)
    assert [note.place for note in found.notes if "not recorded" in note.text] == ["p00 trial 1"]


def test_each_of_many_classes_is_compared_with_the_others(tmp_path):
    table = column_table(people=8, trials=30, effect=0)
    table["label"] = np.random.default_rng(0).choice(list("abcde"), len(table))
    table["x1"] += 3 * (table["label"] == "c")
    best = ak.compare(table, "label", tmp_path, inputs="x*").found_contrasts.query("t > 0")
    assert best[["measure", "contrast"]].to_numpy().tolist() == [["x1", "c − the others"]]


def test_time_runs_from_the_marker_where_trials_start_before_it(planted):
    study = ak.read_study(planted.assign(onset=planted["onset"] - 0.2, duration=1.2))
    config = replace(study.config, tables={"markers": {"start_s": -0.2}})
    narrow = {"channels": "Pz", **QUICK}
    early = ak.compare(replace(study, config=config), "label", **narrow).contrasts
    usual = ak.compare(planted, "label", **narrow).contrasts
    assert early["measure"][1] == "LPP amplitude"
    assert early["difference"][1] == pytest.approx(usual["difference"][1], abs=0.01)


def test_the_flat_reference_electrode_does_not_lower_the_mean_spectrum():
    study = ak.read_study(evoked_study(0, people=3, trials=6))
    study = replace(study, config=replace(study.config, tables={"cleaning": {"reference": "Cz"}}))
    whole, part = (
        ak.compare(study, "label", channels=one, **QUICK) for one in ("F3,Cz,Pz", "F3,Pz")
    )
    pd.testing.assert_frame_equal(whole.views["spectra"], part.views["spectra"], rtol=1e-3)
    assert "reference is Cz" in whole.paragraph


def test_whole_recordings_are_time_locked_once_they_have_an_onset():
    table = evoked_study(0, people=6, trials=8, label="groups").drop_duplicates("subject")
    table = table.drop(columns=["onset", "duration"])
    assert "scalp_time" not in ak.compare(table, "label", channels="Pz", **QUICK).courses
    assert (
        "scalp_time" in ak.compare(table.assign(onset=0), "label", channels="Pz", **QUICK).courses
    )


def test_an_electrode_unlike_its_neighbours_is_named_with_the_reference(shared_data):
    narrow = {
        "where": "subject=co2c0000337,co2c0000338,co2c0000339",
        "channels": "Cz,C1,C2,FCz,CPz,FC1,FC2,CP1,CP2",
    }
    found = ak.compare(shared_data / "picture_matching", "picture", **narrow)
    assert [note.place for note in found.notes if "its neighbours" in note.text] == ["Cz"]
    assert "reference is that of the recordings" in found.paragraph
