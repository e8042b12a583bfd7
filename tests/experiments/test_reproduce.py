import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

import affectkit as ak
from affectkit.cli import app
from affectkit.models.base import Task
from affectkit.models.registry import build_model
from affectkit.options import EvaluateOptions
from affectkit.papers import plan as planning
from affectkit.papers import quick
from affectkit.papers.recipe import PAPERS, Setup, read_paper
from affectkit.papers.scores import Job, Scorer
from affectkit.papers.tables import RowRun, paired_tests
from affectkit.papers.views import band_traces, moments_over_time
from affectkit.report import reproduction
from affectkit.signals.eeg.bands import parse_bands
from tests.datasets import layouts
from tests.studies import column_table, evaluate_columns, tone, write_edf_study

BENCHMARKS = {
    "attgraph": lambda folder: layouts.write_seed(folder, sessions=1, forms=("features",)),
    "ictd": lambda folder: layouts.write_seed_v(folder, windows=1),
    "emfnn": lambda folder: layouts.write_seed_iv(
        folder, people=(1, 2), sessions=1, windows=1, forms=("features", "eyes")
    ),
    "emotrans": lambda folder: layouts.write_deap(
        folder, people=(1, 2), videos=6, seconds=2, face_frames=4
    ),
    "gazetrait": lambda folder: layouts.write_affec(folder, runs=1),
    "libeer": lambda folder: layouts.write_seed(folder, sessions=1),
}
# A published figure, and the rows that the data set has nothing for.
EXPECTED = {
    "attgraph": (("within-person", "AttGraph", "97.45 ± 2.20"), set()),
    "ictd": (("models", "ICTD", "85.1 ± 2.8"), {"DGCNN (a CNN on spectra)"}),
    "emfnn": (("models", "E-MFNN", ""), {"Picture", "EEG, eyes, picture"}),
    "emotrans": (("wavelet", "EmoTrans", "93.12"), set()),
    "gazetrait": (("inputs", "Eyes, traits", "0.45"), {"Eyes, room"}),
    "libeer": (("across-people", "DGCNN", "60.87"), set()),
}

FIGURES = {
    "attgraph": "across_people_scores across_people_attgraph_global_attention alpha_timings",
    "ictd": "models_ictd_paper_s_protocol_confusion models_ictd_strict_confusion",
    "emfnn": "inputs_eeg_learning inputs_all_inputs_paper_s_protocol_confusion",
    "emotrans": "inputs_both_strict_roc spectra class_maps moments_kurtosis band_traces ratings",
    "gazetrait": "inputs_scores",
    "libeer": "across_people_scores",
}


@pytest.fixture(autouse=True)
def one_epoch(monkeypatch):
    monkeypatch.setattr(quick, "LIMITS", dict.fromkeys(quick.LIMITS, 1))


@pytest.fixture(autouse=True)
def blank_images(request, monkeypatch):
    """Drawing is slow, so only the tests of figures do it."""
    if "figure" not in request.node.name:
        monkeypatch.setattr(reproduction, "_image", lambda chart, is_quick: b"")


def line(result, table, row):
    return result.scores.set_index(["table", "row"]).sort_index().loc[[(table, row)]].iloc[0]


@pytest.mark.parametrize("paper", PAPERS)
def test_every_declared_model_can_be_built(paper):
    rows = [row for table in read_paper(paper).tables for row in table.rows]
    assert all(build_model(row.model, Task(("a", "b"))) for row in rows if row.model)


@pytest.mark.parametrize("paper", PAPERS)
def test_a_quick_run_fills_every_table_and_says_that_it_is_quick(paper, tmp_path):
    data, out = BENCHMARKS[paper](tmp_path / "data"), tmp_path / "out"
    result = ak.reproduce(paper, data, out, quick=True, jobs=1)
    (table, row, published), lacking = EXPECTED[paper]
    assert line(result, table, row)["published"] == published

    run = result.scores[result.scores["model"] != ""].drop_duplicates(["table", "row"])
    unscored = run[run[["paper_mean", "strict"]].isna().any(axis=1)]
    assert set(unscored["row"]) == lacking, unscored["remark"].tolist()
    assert unscored["remark"].str.startswith("Not scored").all()

    names = [table.name for table in read_paper(paper).tables]
    assert {path.stem for path in out.glob("figures/*.csv")} >= set(FIGURES[paper].split())
    files = [f"tables/{name}.{suffix}" for name in names for suffix in ("csv", "tex")]
    for name in ("report.html", "results.json", *files):
        assert "QUICK RUN" in (out / name).read_text("utf-8")


@pytest.fixture
def own_study(tmp_path):
    """A study that has SEED's name and target, and is not SEED."""
    table = write_edf_study(tmp_path / "SEED").rename(columns={"state": "emotion"})
    table.to_csv(tmp_path / "SEED/trials.csv", index=False)
    return tmp_path / "SEED"


def test_the_command_on_another_study_finds_the_effect_and_quotes_nothing(own_study, tmp_path):
    out = tmp_path / "out"
    arguments = ["reproduce", "attgraph", own_study, "--quick", "--out", out, "--jobs", 1]
    arguments += ["--table", "across-people", "--model", "logistic"]
    printed = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output
    assert "QUICK RUN" in printed
    scores = pd.read_csv(out / "tables/across-people.csv").set_index("row")
    assert scores.loc["Yours 1: logistic", "strict"] > 90
    assert scores["published"].isna().all()
    texts = [printed, *(path.read_text("utf-8") for path in out.rglob("*.*"))]
    assert not any("85.22" in text for text in texts)


def test_scores_are_quoted_for_the_papers_own_target_alone(tmp_path):
    data = layouts.write_deap(tmp_path, people=(1, 2), videos=8, seconds=1)
    targets = ["arousal", "arousal:6"]
    result = ak.reproduce("libeer", data, quick=True, target=targets, table="across-people", jobs=1)
    svm = result.scores.query("row == 'SVM' and measure == 'accuracy'")
    assert svm["published"].tolist() == ["51.48", ""]
    assert "2 of its 32 people" in result.about["standing"][-1]


def test_the_faces_protocol_parts_the_windows_of_a_trial(tmp_path):
    data = layouts.write_deap(tmp_path, people=(1, 2), videos=5, seconds=5)
    plan = planning.plan(
        "emotrans", ak.read_study(data), EvaluateOptions(jobs=1), ["liking"], False
    )
    job = Job("knn:k=1", Setup(inputs="eeg", window=1), "liking")
    scored = Scorer(plan).score(job, plan.paper.protocols["frames"])
    trials = list(plan.targets["liking"].counts.values())
    # A fifth of each class's windows, which no choice of whole trials could give.
    assert any(count % 5 for count in trials)
    assert scored.confusions.sum(axis=2).tolist() == [trials]


def traits_table(people=8):
    """The label is the person's, so only a split that leaks people can learn it."""
    table = column_table(people=people, effect=0)
    person = table["subject"].str[1:].astype(int)
    names = pd.get_dummies(person, dtype=int).add_prefix("neo_")
    return pd.concat([table, names], axis=1).assign(
        label=np.array(["a", "b"])[person % 2], trial_type=np.resize(["x", "y"], len(table))
    )


def svm_on_traits(table, /, **options):
    options = {"target": "label", "inputs": "traits=neo_*", "jobs": 1} | options
    return ak.reproduce("gazetrait", table, **options)


def test_a_leaking_protocol_is_labelled_and_stands_beside_the_strict_score(tmp_path):
    result = svm_on_traits(traits_table(), out=tmp_path)
    scored = line(result, "inputs", "SVM on the stimulus and traits")
    assert scored["paper_mean"] == 1
    assert scored["strict"] <= 0.5
    assert "do not allow calibration 'baseline'" in scored["remark"]
    assert "no gaze input" in line(result, "inputs", "Eyes")["remark"]
    assert "(leaks)" in (tmp_path / "tables/inputs.tex").read_text()
    assert "QUICK" not in (tmp_path / "report.html").read_text("utf-8")


def test_the_strict_score_is_that_of_evaluate():
    table = column_table(effect=1).assign(trial_type=lambda own: own["x1"] > 0)
    result = svm_on_traits(table, inputs="traits=x0,x2")
    inputs = "trial_type,x0,x2"
    expected = ak.evaluate(table, "label", "svm", inputs=inputs, permutations=0, jobs=1)
    trials = expected.findings[0].runs["svm"].trials
    scored = line(result, "inputs", "SVM on the stimulus and traits")
    figures = scored[["strict", "strict_low", "strict_high"]].tolist()
    assert figures == pytest.approx([trials.headline, *trials.interval()])


def test_the_figures_and_paired_tests_hold_the_numbers_of_evaluate_and_scipy(tmp_path, monkeypatch):
    paper = read_paper("gazetrait")
    svm, _ = rows = paper.tables[0].rows[-2:]
    rows = (svm.model_copy(update={"figures": ("confusion",)}), *rows[1:])
    only = paper.tables[0].model_copy(update={"rows": rows, "reference": ["Eyes", svm.label]})
    monkeypatch.setattr(
        planning, "read_paper", lambda _: paper.model_copy(update={"tables": [only]})
    )
    table = column_table(people=7, trials=30, effect=1.5)
    table["x1"] += 0.6 * (table["label"] == "b")
    result = svm_on_traits(table, inputs="stimulus=x1,traits=x0", out=tmp_path, model=(), folds=3)

    options = {"model": "svm", "folds": 3, "jobs": 1}
    first, second = (evaluate_columns(table, inputs=one, **options) for one in ("x1", "x1,x0"))
    people = [one.people["balanced_accuracy"].to_numpy() for one in (first, second)]
    (test,) = pd.read_csv(tmp_path / "tables/tests.csv").query("protocol == 'strict'").itertuples()
    assert test.difference == pytest.approx(np.mean(people[0] - people[1]))
    assert test.t_p == pytest.approx(stats.ttest_rel(*people).pvalue)
    assert test.wilcoxon_p == pytest.approx(stats.wilcoxon(*people).pvalue)

    name = tmp_path / "figures/inputs_svm_on_the_stimulus_strict_confusion"
    expected = pd.crosstab(first.predictions["true"], first.predictions["predicted"]).to_numpy()
    assert pd.read_csv(f"{name}.csv")[["a", "b"]].to_numpy().tolist() == expected.tolist()
    assert f">{expected[0, 0]}</text>" in name.with_suffix(".svg").read_text()
    assert result.confusions.groupby("protocol")["count"].sum().tolist()[1] == 2 * len(table)
    assert result.timings["folds"].tolist() == [1, 3, 1, 3]


def test_the_paired_tests_of_a_table_are_corrected_together():
    random = np.random.default_rng(0)
    scores = random.random((3, 9)) - [[0], [0.4], [0.2]]

    def run_of(label, own):
        trials = SimpleNamespace(headline_by_person=lambda: dict(enumerate(own)))
        run = SimpleNamespace(trials=trials)
        return RowRun("table", "target", label, "paper", run, ())

    found = list(paired_tests(list(map(run_of, "abc", scores)), ["a"], 1))
    for name, test in (("t_p", stats.ttest_rel), ("wilcoxon_p", stats.wilcoxon)):
        smaller, larger = sorted(test(scores[0], other).pvalue for other in scores[1:])
        holm = [2 * smaller, max(2 * smaller, larger)]
        assert sorted(one[name] for one in found) == pytest.approx(holm)


def test_the_views_of_a_tone_have_its_moments_and_its_band():
    traces = pd.DataFrame({("calm", "F3"): 7 + tone(10, 20, 4, 100)})
    moments = moments_over_time(traces, 100)
    assert moments["start_s"].tolist() == pytest.approx(np.arange(11) * 0.3)
    np.testing.assert_allclose(moments[["mean", "sd"]], [[7, 20 / 2**0.5]] * 11, rtol=0.01)
    bands = band_traces(traces, 100, parse_bands(["theta", "alpha", "beta"]))
    assert bands[100:300].std().tolist() == pytest.approx([0, 20 / 2**0.5, 0], abs=1)


def test_users_text_stays_text(tmp_path):
    table = traits_table().replace({"label": {"a": r"<b>\input{x}", "b": "50%_&"}})
    svm_on_traits(table, out=tmp_path)
    assert r"<b>\input" not in (tmp_path / "report.html").read_text("utf-8")
    latex = (tmp_path / "tables/inputs.tex").read_text("utf-8")
    assert r"\textbackslash{}input\{x\}" in latex
    assert r"50\%" in latex


@pytest.mark.parametrize(
    "name", ["report.html", "results.json", "tables/inputs.csv", "figures/inputs_scores.svg"]
)
def test_other_files_are_never_replaced(name, tmp_path):
    (path := tmp_path / name).parent.mkdir(exist_ok=True)
    path.write_text("mine")
    with pytest.raises(ak.InputError, match="not an earlier output"):
        svm_on_traits(traits_table(), out=tmp_path)
    assert path.read_text() == "mine"


def test_a_second_run_leaves_no_table_of_the_first(own_study, tmp_path):
    out = tmp_path / "out"
    svm_on_traits(traits_table(), out=out)
    ak.reproduce("attgraph", own_study, out, quick=True, table="classes", jobs=1)
    left = {path.stem for path in out.glob("*/*.csv")}
    assert left == {"classes", "tests", "timings", "confusions"}
    assert json.loads((out / "results.json").read_text())["quick"]


def test_the_only_column_of_classes_is_the_target():
    table = column_table().assign(gender=lambda own: np.where(own["subject"] < "p4", "f", "m"))
    result = svm_on_traits(table, target=(), inputs="stimulus=x0")
    assert list(result.about["targets"]) == ["label"]
    with pytest.raises(ak.InputError, match="`target`, such as one of: label, other"):
        svm_on_traits(table.assign(other=table["label"]), target=())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"table": "input"}, "Did you mean 'inputs'"),
        ({"model": "logistc"}, "Did you mean 'logistic'"),
        ({"inputs": "trait=x0"}, "Did you mean 'traits'"),
        ({"inputs": "traits=absent"}, "no column 'absent'"),
        ({"calibration": "unlabelled"}, "unknown 'calibration'"),
        ({"target": "x0:continuous"}, "predict classes"),
    ],
)
def test_mistakes_are_named_before_any_work(options, message):
    with pytest.raises(ak.InputError, match=message):
        svm_on_traits(traits_table(), **options)


def test_a_study_without_the_papers_signals_is_refused():
    with pytest.raises(ak.InputError, match="no eeg input"):
        ak.reproduce("attgraph", column_table())
