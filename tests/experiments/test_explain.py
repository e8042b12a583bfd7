import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import affectkit as ak
from affectkit.explanation.electrodes import elimination_order
from affectkit.report.tables import describe_models_used
from affectkit.simulate.study import simulate_study
from tests.studies import column_table, evaluate_columns, write_edf_study

OPTIONS = {"folds": 3, "permutations": 0}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    effects = {"eeg": 0.6, "gaze": 0.04, "face": 0.0}
    return simulate_study(
        tmp_path_factory.mktemp("s"), people=8, clips=20, trial_s=4, effects=effects
    )


@pytest.fixture(scope="module")
def results(study):
    return ak.explain(study, "valence:5", channels="Fp1,Fp2,F3,F4,F8,C3,C4,P7,O1,O2", **OPTIONS)


@pytest.fixture(scope="module")
def found(results):
    return results.findings[0].explanations


def test_importance_finds_the_planted_electrode_band_and_modality(found):
    tops = [found[f"{kind}_importance"].index[0] for kind in ("electrode", "band", "modality")]
    assert tops == ["F4", "alpha", "eeg"]


@pytest.mark.parametrize("model", ["logistic", "attgraph:members=1,epochs=6"])
def test_importance_works_for_other_models(study, model, monkeypatch):
    for with_auto in ("score_curves", "_eeg_refits"):
        monkeypatch.setattr(f"affectkit.explanation.explain.{with_auto}", lambda *_: {})
    narrow = {"inputs": "eeg", "bands": "theta,alpha", "channels": "F3,F4,Cz,Pz,O1"}
    results = ak.explain(study.where("subject!=p07,p08"), "valence:5", model, **narrow, **OPTIONS)
    assert results.findings[0].explanations["electrode_importance"].index[0] == "F4"
    assert ("attgraph_members_1_epochs_6_connections" in ak.figures(results)) == (
        model != "logistic"
    )


def test_refits_find_the_planted_place(found):
    assert found["band_by_region"].drop("all").stack().idxmax() == ("frontal", "alpha")
    assert found["elimination"]["channels"][1] == "F4"
    assert found["elimination"]["score"][2] > 0.7
    assert found["headsets"]["score"]["Emotiv EPOC"] > found["headsets"]["score"]["OpenBCI Cyton"]


def test_the_page_names_the_model_of_each_part(results):
    used = results.findings[0].models_used
    assert {used[name] for name in ("domains", "elimination")} == {"a ridge model"}
    assert used["window_curve"] == "auto"


def test_the_window_curve_is_what_evaluate_gives_in_windows(tmp_path):
    write_edf_study(tmp_path, people=3, trials=8)
    options = {"bands": "beta", "permutations": 0, "jobs": 1}
    finding = ak.explain(tmp_path, "state", **options).findings[0]
    curve = finding.explanations["window_curve"]["score"]
    quarter_s, trial_s = curve.index[-2:]
    windowed = ak.evaluate(tmp_path, "state", window=quarter_s, **options).findings[0]
    assert trial_s == 4 * quarter_s
    assert curve[trial_s] == finding.first.headline
    assert curve[quarter_s] == windowed.runs["auto"].windows.headline != curve[trial_s]


def test_the_views_show_the_planted_rhythm(found):
    for name in ("class_maps", "class_maps_periodic"):
        assert found[name]["high"].stack().idxmax() == ("F4", "alpha")
    assert 9 <= found["spectra_periodic"]["high"].idxmax() <= 12


def test_elimination_keeps_what_helps_longest():
    random = np.random.default_rng(0)
    values = random.standard_normal((400, 2, 6))
    codes = (3 * values[:, 0, 4] + 2 * values[:, 1, 1] + values[:, 0, 2])[:, None]
    assert elimination_order(values, codes)[:3] == [4, 1, 2]


def test_the_anova_of_two_classes_is_the_paired_t_test(study, found):
    trials = study.trials[~study.trials["baseline"]]
    features = ak.extract_features(study, inputs="gaze", sets="gaze").to_frame().loc[trials.index]
    name = found["eye_anova"].index[0]
    means = features[f"gaze_{name}"].groupby(
        [trials["subject"], trials["valence"].astype(float) > 5]
    )
    paired = stats.ttest_rel(*means.mean().unstack().to_numpy().T)
    assert found["eye_anova"].loc[name, ["F", "p"]].tolist() == pytest.approx(
        [paired.statistic**2, paired.pvalue], rel=1e-3
    )


def test_every_figure_comes_to_python(results):
    figures = ak.figures(results)
    assert {"scores", "elimination", "spectra", "pupil", "plane", "traits"} <= set(figures)
    assert all(isinstance(figure, Figure) for figure in figures.values())


@pytest.fixture(scope="module")
def rated():
    table = column_table(people=6, trials=24, effect=0).assign(stimulus=lambda t: t.index % 24)
    table["valence"] = (5 + 1.5 * table["x0"] + 0.4 * table["x3"]).round(1)
    table["arousal"] = np.random.default_rng(1).uniform(1, 9, len(table)).round(1)
    table["output"] = 3 + 2 * table["valence"] - table["arousal"]
    return table.assign(felt_liking=table["x1"], perceived_liking=-table["x1"])


def test_the_behaviour_score_recovers_its_weights(rated):
    results = ak.explain(rated, "valence:5", inputs="x*", outcome="output", **OPTIONS)
    assert results.views["behaviour_weights"]["weight"].tolist() == pytest.approx([3, 2, -1])
    assert results.views["felt_against_perceived_felt_liking"].corr().iloc[0, 1] == pytest.approx(
        -1
    )
    assert results.findings[0].explanations["feature_importance"].index[0] == "x0"
    curve = results.findings[0].explanations["people_curve"]
    assert curve.index.tolist() == [2, 4]


def test_experts_are_joined_by_key_and_cut_like_the_target(rated, tmp_path):
    sheet = pd.DataFrame({"subject": rated["subject"], "trial": rated.index % 24 + 1})
    sheet["same"] = rated["valence"]
    sheet["contrary"] = np.where(rated["valence"] > 5, "Low", "High")
    sheet.sample(frac=1, random_state=0).to_csv(tmp_path / "experts.csv", index=False)
    results = ak.explain(
        rated, "valence:5", inputs="x*", experts=tmp_path / "experts.csv", **OPTIONS
    )
    table = results.findings[0].explanations["experts"]
    assert table["agreement with the labels"].tolist() == [1, 0]
    assert table["kappa with the model"]["same"] > 0.8


def test_raters_agreement_is_the_share_of_the_commonest_class(rated):
    table = rated.assign(
        label=np.where((rated["stimulus"] < 12) & (rated["subject"] > "p1"), "a", "b")
    )
    found = ak.explain(table, "label", inputs="x*", **OPTIONS).findings[0].explanations
    assert found["rater_agreement"]["agreement"].tolist() == pytest.approx([4 / 6] * 12 + [1] * 12)


@pytest.mark.parametrize("with_eeg", [("p01", "p02"), ("p01",)])
def test_people_who_lack_eeg_leave_the_rest_explained(study, with_eeg):
    table = study.where("subject=p01,p02,p03").trials
    table = table.assign(eeg=table["eeg"].where(table["subject"].isin(with_eeg), None))
    noise = np.random.default_rng(0).standard_normal(len(table))
    table["hint"] = pd.to_numeric(table["valence"], errors="coerce") + noise
    narrow = {"inputs": "eeg,hint", "channels": "F4,O1", "bands": "alpha"}
    results = ak.explain(table, "valence:5", **narrow, **OPTIONS)
    found = results.findings[0].explanations
    assert results.scores["people"].item() == 3
    assert "class_maps" in found
    if len(with_eeg) > 1:
        assert found["elimination"]["channels"][1] == "F4"
    else:
        assert "elimination" not in found
        assert any("EEG on both sides" in note.text for note in results.notes)


def test_one_target_is_no_input_to_the_window_curve_of_another(study):
    table = study.where("subject=p01,p02,p03").trials
    table = table.assign(x_noise=np.random.default_rng(0).random(len(table)))
    table = table.assign(x_again=table["valence"])
    targets = ["valence:5", "x_again:continuous"]
    results = ak.explain(table, targets, inputs="face,x_*", **OPTIONS)
    assert results.findings[0].explanations["window_curve"]["score"].max() < 0.7


def test_hiding_a_column_hides_its_uncentred_copy_too():
    table = column_table(people=8, trials=24, effect=3)
    table["baseline"] = table.index % 24 < 4
    results = ak.explain(table, "label", inputs="x*", calibration="baseline", **OPTIONS)
    lost = results.findings[0].explanations["feature_importance"]["score_lost"]
    assert lost["x0"] == pytest.approx(results.score - 0.5, abs=0.1)
    assert sorted(lost.index) == ["x0", "x1", "x2", "x3"]


def test_controls_and_input_ablations_name_their_model_and_take_the_chosen_one():
    table = column_table(people=4, trials=12, effect=2).assign(age=lambda own: own.index // 12)

    def run(**options):
        return evaluate_columns(table, **{"model": "knn", "inputs": "x*,age", "jobs": 1} | options)

    usual, chosen = run().findings[0], run(refit="chosen")
    assert usual.models_used == {"within_person": "auto", "inputs": "auto"}
    assert "--refit chosen takes knn in auto's place" in describe_models_used(usual)
    assert chosen.to_json()["targets"]["label"]["models_used"]["inputs"] == "knn"
    assert "own other trials, knn scores" in chosen.verdict.text
    found = chosen.findings[0]
    alone, within = run(inputs="x*"), run(hold_out="trial")
    np.testing.assert_equal(
        found.inputs["trial_columns alone"].outputs, alone.findings[0].first.outputs
    )
    assert found.controls["within_person"].headline == within.score


def test_explain_refits_the_chosen_model_as_evaluate_would(tmp_path):
    write_edf_study(tmp_path, people=3, trials=8)
    options = {"model": "knn:k=3", "bands": "alpha,beta", "permutations": 0, "jobs": 1}
    finding = ak.explain(tmp_path, "state", refit="chosen", **options).findings[0]
    assert {finding.models_used[name] for name in ("elimination", "window_curve")} == {"knn:k=3"}
    part = ak.evaluate(tmp_path, "state", **options | {"bands": "beta", "channels": "O1,O2"})
    table = finding.explanations["band_by_region"]
    assert table.loc["frontal", "alpha"] == 1
    assert table.loc["occipital", "beta"] == part.score < 0.8
