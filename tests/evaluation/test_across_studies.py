import json
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import resample_poly

import affectkit as ak
from affectkit.simulate.eeg import write_edf
from tests.cli.conftest import run  # noqa: F401
from tests.deploy.labs import CAP, cap_table
from tests.studies import column_table, evaluate_columns, in_memory

QUICK = {"permutations": 0, "jobs": 1}


def named(table, name, **tables):
    return ak.read_study(table, {"study": {"name": name}, **tables})


def recorded_anew(eeg, rate_hz=128, reference=None, every=2):
    """`reference` picks the rows of the electrodes whose mean is subtracted."""
    samples = eeg.samples_uv.astype(float)
    if reference is not None:
        samples -= samples[reference].mean(axis=0)
    samples = resample_poly(samples, rate_hz, round(eeg.rate_hz), axis=1)
    return in_memory(samples[::every], eeg.channels[::every], rate_hz)


def other_lab(table, **changes):
    return table.assign(eeg=[recorded_anew(one, **changes) for one in table["eeg"]])


def written(table, folder):
    folder.mkdir()
    for at, eeg in enumerate(table["eeg"]):
        write_edf(folder / f"{at}.edf", eeg.samples_uv, eeg.channels)
    names = [f"{at}.edf" for at in range(len(table))]
    table.assign(eeg=names).to_csv(folder / "trials.csv", index=False)
    return folder


def test_another_rate_reference_and_cap_cost_nothing_but_the_electrodes():
    ours, theirs = named(cap_table(5), "ours"), cap_table(3)
    plain, changed = (
        ak.evaluate(ours, "state", test=named(other_lab(theirs, **changes), "theirs"), jobs=1)
        for changes in ({}, {"rate_hz": 200, "reference": [1]})
    )
    assert changed.score > 0.9
    assert changed.verdict.predicts
    np.testing.assert_allclose(changed.predictions["p_a"], plain.predictions["p_a"], atol=0.02)
    assert set(changed.predictions["subject"]) == {"theirs/p0", "theirs/p1", "theirs/p2"}
    assert changed.to_json()["targets"]["state"]["design"][0].startswith("18 trials of 3 people")
    assert any("128 Hz, the 6 electrodes" in note.text for note in changed.notes)


def test_real_eeg_at_200_hz_in_the_average_reference_scores_within_5_points(shared_data):
    study = ak.read_study(shared_data / "sam40")
    is_new = (study.trials["subject"] > "sub-20").to_numpy()
    table = study.trials[is_new].drop(columns="stress")
    table["eeg"] = [one.read("eeg", study.config)[""] for one in table["eeg"]]
    plain, changed = (
        ak.evaluate(study.take(~is_new), "task", test=other_lab(table, **changes), **QUICK)
        for changes in ({}, {"rate_hz": 200, "reference": slice(None)})
    )
    assert len(changed.predictions) == 96
    assert plain.score > 0.4
    assert abs(changed.score - plain.score) <= 0.05


def test_a_trial_is_predicted_the_same_whatever_else_the_tested_study_holds():
    ours, theirs = named(cap_table(4), "ours"), cap_table(3)
    loud = [in_memory(3 * one.samples_uv + 5000, CAP) for one in theirs["eeg"][1:]]
    altered = theirs.assign(eeg=[theirs["eeg"][0], *loud], state=theirs["state"][::-1].to_numpy())
    first, second = (
        ak.evaluate(ours, "state", test=named(one, "theirs"), **QUICK).findings[0].first.outputs[0]
        for one in (theirs, altered)
    )
    np.testing.assert_allclose(first, second, rtol=1e-5)


@pytest.mark.parametrize("changes", [{"every": 1}, {"rate_hz": 200, "reference": slice(None)}])
def test_the_same_recordings_in_both_studies_are_refused(changes):
    table = cap_table(3)
    studies = [named(table, "ours"), named(other_lab(table[:6], **changes), "theirs")]
    with pytest.raises(ak.InputError, match=r"ours/p0.*theirs/p0.*hold the same samples"):
        ak.evaluate(studies[0], "state", test=studies[1], **QUICK)
    with pytest.raises(ak.InputError, match="hold the same samples"):
        ak.evaluate(studies, "state", hold_out="study", **QUICK)


def test_classes_match_across_case_and_others_are_mapped_or_refused():
    ours, theirs = column_table(effect=5), column_table(effect=5, seed=1)
    theirs["Label"] = theirs.pop("label").map({"a": "zen", "b": "B"})
    with pytest.raises(ak.InputError, match=r"has a, b; .* has B, zen.*same_class="):
        evaluate_columns(ours, test=theirs)
    results = evaluate_columns(ours, test=theirs, same_class="Zen=a")
    assert results.score > 0.95
    assert results.predictions["true"].tolist() == [{"zen": "a", "B": "b"}[x] for x in theirs.Label]
    with pytest.raises(ak.InputError, match="no study has a class 'zne'"):
        evaluate_columns(ours, test=theirs, same_class="zne=a")
    with pytest.raises(ak.InputError, match="Leave `hold_out`"):
        evaluate_columns(ours, test=theirs, hold_out="trial")


def test_each_study_is_cut_on_its_own_scale_and_unlike_scales_are_no_one_rating():
    def rated(seed, top):
        table = column_table(effect=5, seed=seed)
        table["joy"] = np.where(table["label"] == "b", top - 1, 2)
        return named(table, f"to {top}", scales={"joy": [1, top]})

    assert evaluate_columns(rated(0, 9), test=rated(1, 5), target="joy:middle").score > 0.95
    with pytest.raises(ak.InputError, match="1 to 9 in to 9, 1 to 5"):
        evaluate_columns(rated(0, 9), test=rated(1, 5), target="joy:continuous")


def test_a_class_is_renamed_in_one_study_alone():
    ours, theirs = (
        named(one.assign(label=(one["label"] == "b") + first), name)
        for one, first, name in (
            (column_table(effect=5), 0, "ours"),
            (column_table(effect=5, seed=1), 1, "theirs"),
        )
    )
    with pytest.raises(ak.InputError, match="write theirs/NAME"):
        evaluate_columns(ours, test=theirs, same_class=["1=0", "2=1"])
    assert evaluate_columns(ours, test=theirs, same_class=["theirs/1=0", "2=1"]).score > 0.95


def test_studies_may_differ_in_the_steps_that_were_used_and_in_their_decimal_mark():
    ours, theirs = column_table(), column_table(seed=1)
    ours["joy"], theirs["joy"] = (one["x0"].round().clip(-1, 2) + 9 for one in (ours, theirs))
    theirs["joy"] = theirs["joy"].clip(lower=9)
    theirs["x0"] = theirs["x0"].map("{:.4f}".format).str.replace(".", ",")
    results = evaluate_columns(ours, test=theirs, target="joy:ordinal")
    assert results.findings[0].target.classes == ("8", "9", "10", "11")
    assert results.findings[0].first.true.tolist() == theirs["joy"].tolist()
    assert results.score > 0.8


def test_time_stays_a_rival_where_each_study_gives_the_order_in_its_own_way():
    def drifting(seed, column):
        table, place = column_table(effect=0, seed=seed), np.tile(np.arange(16), 8)
        table = table.assign(label=np.where(place < 8, "a", "b"), **{column: place + 1})
        return table.assign(x0=table["x0"] + place / 4).sample(frac=1, random_state=0)

    studies = [drifting(0, "order"), drifting(1, "trial")]
    assert evaluate_columns(studies, permutations=200).verdict.rivals == ["time"]


@pytest.mark.parametrize(("clips", "count"), [([1, 2, 3, 4], 4), ([3, 4, 1, 2], 8)])
def test_stimuli_of_one_name_are_told_apart_where_their_labels_differ(clips, count):
    def shown(seed, names):
        table = column_table(effect=2, seed=seed)
        return table.assign(stimulus=np.take(names, 2 * (table["label"] == "b") + table.index % 2))

    results = evaluate_columns([shown(0, [1, 2, 3, 4]), shown(1, clips)], permutations=200)
    assert results.findings[0].design.confounds["stimulus"].basis.shape[1] == count
    assert {one.name: one.alone for one in results.findings[0].rivals}["stimulus"] == 1


def test_a_tested_amplifier_may_drift_and_hold_no_slow_waves():
    random, ours, theirs = np.random.default_rng(0), named(cap_table(5), "ours"), cap_table(3)

    def tested(change):
        table = theirs.assign(eeg=[*map(change, theirs["eeg"])])
        return ak.evaluate(ours, "state", test=table, **QUICK)

    def drifting(eeg):
        drift_uv = 4000 + random.normal(0, 100, (len(CAP), 1)) * np.linspace(0, 1, 512)
        return in_memory(eeg.samples_uv + drift_uv, CAP)

    steady = tested(lambda eeg: eeg).predictions["p_a"]
    np.testing.assert_allclose(tested(drifting).predictions["p_a"], steady, atol=0.1)
    shown = tested(lambda eeg: replace(eeg, lowest_hz=4)).shown
    assert shown["de"].axes["band"] == ("theta", "alpha", "beta", "gamma")


def test_pooled_studies_are_held_out_in_turn_from_the_command_line(tmp_path, run):  # noqa: F811
    one = written(cap_table(3), tmp_path / "one")
    two = written(other_lab(cap_table(4), reference=[1]), tmp_path / "two")
    (one / "study.toml").write_text("[cleaning]\nmains_hz = false\n")
    same = ["--target=state", "--jobs=1", "--out", tmp_path / "out"]
    (two / "study.toml").write_text('[cleaning]\nbad_channels = ["p44"]\n')
    code, printed = run("evaluate", one, "--test", two, *same)
    assert (code, "'p44'" in printed) == (2, True)
    (two / "study.toml").write_text('[cleaning]\nbad_channels = ["p4"]\n')
    code, printed = run("evaluate", one, two, "--hold-out=study", *same)
    assert code == 0, printed
    pooled = pd.read_csv(tmp_path / "out" / "predictions.csv")
    assert pooled["fold"].tolist() == [1] * 18 + [2] * 24
    assert run("evaluate", one, "--test", two, *same)[0] == 0
    tested = pd.read_csv(tmp_path / "out" / "predictions.csv")
    np.testing.assert_allclose(tested["p_a"], pooled["p_a"][18:], atol=1e-6)
    results = json.loads((tmp_path / "out" / "results.json").read_text())
    assert results["settings"]["test"] == "two"
    (bad,) = (one["where"] for one in results["notes"] if one["note"].startswith("Bad channels"))
    assert bad == [f"{at}.edf (P4)" for at in range(24)]
    assert results["scores"][0]["balanced_accuracy"] > 0.9


def test_predict_scores_a_labelled_study_without_the_trials_that_calibrate():
    ours, theirs = column_table(), column_table(seed=1)
    for calibration, trials in (("none", 128), ("labelled:2", 96)):
        model = ak.train(ours, "label", inputs="x*", calibration=calibration)
        score = model.predict_in_full(theirs).score
        assert 0.95 * trials <= len(score) <= trials
        tested = evaluate_columns(ours, test=theirs, calibration=calibration)
        assert score.headline == pytest.approx(tested.score, abs=0.02)


@pytest.mark.parametrize("reference", [None, slice(None), "cleaning"])
def test_a_smaller_headset_is_told_what_to_train_and_that_works(tmp_path, run, reference):  # noqa: F811
    rereferenced = reference if reference != "cleaning" else None
    ours = written(other_lab(cap_table(5), every=1, reference=rereferenced), tmp_path / "ours")
    if reference == "cleaning":
        (ours / "study.toml").write_text('[cleaning]\nreference = "average"\n')
    theirs = written(other_lab(cap_table(3), reference=[1]), tmp_path / "theirs")
    ak.train(ours, "state", out=tmp_path / "all", jobs=1)
    code, printed = run("predict", tmp_path / "all", theirs, "--jobs=1")
    assert code == 2
    assert "lacks channel" in printed
    words = shlex.split(printed.partition(": affectkit ")[2])
    places = {"STUDY": ours, "MODEL": tmp_path / "few"}
    assert run(*(places.get(word, word) for word in words), "--jobs=1")[0] == 0
    code, printed = run("predict", tmp_path / "few", theirs, "--jobs=1")
    assert code == 0, printed
    assert "18 of 18 trials: balanced accuracy 100.0%" in " ".join(printed.split())


@pytest.mark.parametrize("window", [None, 2])
def test_one_absent_electrode_of_twelve_is_interpolated_as_a_faulty_one_is(window):
    model, theirs = ak.train(cap_table(6), "state", window=window, jobs=1), cap_table(2)

    def predicted(change):
        return model.predict_in_full(theirs.assign(eeg=[*map(change, theirs["eeg"])]), jobs=1)

    absent = predicted(lambda eeg: eeg.pick([name for name in CAP if name != "Cz"]))
    faulty = predicted(lambda eeg: replace(eeg, bad_channels=("Cz",)))
    assert absent.score.headline == 1
    np.testing.assert_allclose(absent.trials["p_a"], faulty.trials["p_a"], atol=1e-3)
    assert any("recording lacks were interpolated" in note.text for note in absent.notes)
    with pytest.raises(ak.InputError, match=r"ak\.train\(STUDY"):
        predicted(lambda eeg: eeg.pick(CAP[2:]))


@pytest.mark.parametrize("window", [None, 2])
def test_a_saved_model_takes_out_a_drift_that_its_training_files_lacked(window):
    random, theirs = np.random.default_rng(0), cap_table(2)
    model = ak.train(cap_table(5), "state", window=window, jobs=1)

    def drifting(eeg):
        drift_uv = 4000 + random.normal(0, 300, (len(CAP), 1)) * np.linspace(0, 1, 512)
        return in_memory(eeg.samples_uv + drift_uv, CAP)

    drifted = model.predict(theirs.assign(eeg=[*map(drifting, theirs["eeg"])]))
    np.testing.assert_allclose(drifted["p_a"], model.predict(theirs)["p_a"], atol=0.1)
