import json

import numpy as np
import pandas as pd
import pytest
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
from tests.datasets import layouts
from tests.studies import column_table, write_edf_study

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


@pytest.fixture(autouse=True)
def one_epoch(monkeypatch):
    monkeypatch.setattr(quick, "LIMITS", dict.fromkeys(quick.LIMITS, 1))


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


def test_figures_are_quoted_for_the_papers_own_target_alone(tmp_path):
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


def test_users_text_stays_text(tmp_path):
    table = traits_table().replace({"label": {"a": r"<b>\input{x}", "b": "50%_&"}})
    svm_on_traits(table, out=tmp_path)
    assert r"<b>\input" not in (tmp_path / "report.html").read_text("utf-8")
    latex = (tmp_path / "tables/inputs.tex").read_text("utf-8")
    assert r"\textbackslash{}input\{x\}" in latex
    assert r"50\%" in latex


@pytest.mark.parametrize("name", ["report.html", "results.json", "tables/inputs.csv"])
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
    assert {path.name for path in (out / "tables").iterdir()} == {"classes.csv", "classes.tex"}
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
