import json

import numpy as np
import pandas as pd
import pytest

import affectkit as ak
from tests import designs
from tests.designs import DESIGNS
from tests.studies import column_table, evaluate_columns

CLAIM = "The model reads"


def verdict_of(name, real, seed=0):
    return designs.evaluate(name, real, seed, permutations=300).verdict


@pytest.fixture(scope="module")
def verdicts():
    """The quick form of benchmarks/validity.py: (design, real) to its verdict."""
    return {(name, real): verdict_of(name, real) for name in DESIGNS for real in (False, True)}


@pytest.mark.parametrize(("real", "most_wrong"), [(False, 0.07), (True, 0.2)])
def test_plain_claims_are_rare_without_an_effect_and_usual_with_one(verdicts, real, most_wrong):
    wrong = [name for name in DESIGNS if verdicts[name, real].text.startswith(CLAIM) != real]
    assert len(wrong) <= most_wrong * len(DESIGNS), wrong
    # A design may be unlucky once, but not twice.
    for name in wrong:
        assert verdict_of(name, real, seed=1).text.startswith(CLAIM) == real, name


def test_a_planted_rival_is_named_first_with_its_remedy(verdicts):
    named = []
    for (name, real), verdict in verdicts.items():
        assert verdict.text.startswith(CLAIM) == (verdict.predicts and not verdict.rivals)
        if (rival := DESIGNS[name].rival) and not real and verdict.predicts:
            first, second, *_ = verdict.text.split(". ")
            named.append(rival in verdict.rivals and rival in first and "To settle it" in second)
    assert len(named) > 15
    assert np.mean(named) >= 0.9


def test_two_relax_recordings_cut_into_epochs_are_not_read(shared_data):
    files = sorted((shared_data / "sam40" / "sub-03").glob("*relax*"))[:2]
    rows = [
        {"subject": "p", "eeg": path, "onset": onset, "duration": 1, "label": label}
        for path, label in zip(files, "ab", strict=True)
        for onset in range(25)
    ]
    results = ak.evaluate(pd.DataFrame(rows), "label", hold_out="trial")
    test = results.findings[0].permutation
    assert results.score > 0.8
    assert (test.p_value, test.smallest_p) == (1, 1)
    assert results.verdict.rivals[0] == "time"


def by_site(tmp_path, toml=""):
    table, _ = DESIGNS["groups that differ by site"].make(np.random.default_rng(0), False)
    table.to_csv(tmp_path / "trials.csv", index=False)
    (tmp_path / "study.toml").write_text(toml)
    return tmp_path


def test_the_verdict_is_the_same_in_every_place(tmp_path):
    study, out = by_site(tmp_path), tmp_path / "out"
    verdict = evaluate_columns(study, out=out, folds=4, permutations=100).verdict
    expected = {"predicts": True, "rivals": ["site"], "text": verdict.text}
    assert json.loads((out / "results.json").read_text())["verdict"] == expected
    assert "could come from the column &#39;site&#39;" in (out / "report.html").read_text("utf-8")
    ak.train(study, "label", inputs="x*", results=out, out=tmp_path / "model")
    assert ak.load(tmp_path / "model").card["verdict"] == expected


def test_a_column_is_no_rival_once_it_is_declared_to_rename_the_label(tmp_path):
    said = evaluate_columns(by_site(tmp_path), folds=4, permutations=100).verdict.text
    advice = said[said.index("renames_label") : said.index(" under [study]")]
    study = by_site(tmp_path, f"[study]\n{advice}")
    assert evaluate_columns(study, folds=4, permutations=100).verdict.is_plain


def test_another_rating_or_a_finer_name_is_no_rival_unless_asked():
    table = column_table(effect=2)
    table["emotion"] = table["label"] + (table.index % 2).astype(str)
    table["arousal"] = table["x0"].round(1)
    assert evaluate_columns(table, permutations=100).verdict.is_plain
    assert evaluate_columns(table, permutations=100, confound="Arousal").verdict.rivals == [
        "arousal"
    ]
    with pytest.raises(ak.InputError, match="confound='label'"):
        evaluate_columns(table, confound="label")


def test_any_column_can_be_held_out():
    table = column_table(people=9, effect=3).assign(Site=lambda one: one.index // 48)
    results = evaluate_columns(table, hold_out="site")
    assert (results.predictions["fold"].astype(int) == table["Site"] + 1).all()
    assert "values of 'Site' that it never saw" in results.verdict.text
    with pytest.raises(ak.InputError, match="Did you mean 'Site'"):
        evaluate_columns(table, hold_out="sites")


def test_p_values_allow_for_the_number_of_targets_and_models():
    table = column_table(effect=0.7).assign(other=lambda one: one["x3"] > 0)
    alone = evaluate_columns(table, permutations=200).findings[0]
    several = evaluate_columns(
        table, target=["label", "other"], model=["auto", "knn"], permutations=200
    )
    finding = several.findings[0]
    assert finding.permutation.p_adjusted == pytest.approx(2 * alone.permutation.p_value)
    assert finding.p_scores["auto"] == pytest.approx(4 * alone.p_scores["auto"])


def test_a_high_score_that_nothing_tested_is_not_called_no_evidence():
    table = column_table(people=3, effect=5)
    assert evaluate_columns(table).verdict.text.startswith("Whether label can be read was not")
    assert evaluate_columns(table, permutations=50).verdict.is_plain


def test_three_people_a_group_are_too_few_whatever_the_score():
    table = column_table(people=6, effect=0)
    table = table.assign(label=table.index // 48, x0=table["x0"] + 9 * (table.index // 48))
    results = evaluate_columns(table, permutations=200)
    assert results.score == 1
    assert results.findings[0].permutation.smallest_p == pytest.approx(0.1)
    assert results.verdict.text.startswith("This study is too small")


def test_a_score_that_is_no_better_than_the_base_rate_is_told_as_that():
    table = column_table(people=8, trials=40)
    usual = table["subject"].str[1:].astype(int) % 2
    labels = (usual ^ (table.index % 10 == 3)).astype(int)
    table = table.assign(label=np.array(["a", "b"])[labels], x0=table["x1"] + 1.5 * labels)
    results = evaluate_columns(table.drop(columns="x1"), hold_out="trial", folds=2)
    assert results.findings[0].controls["base_rate"].headline == pytest.approx(0.9)
    assert "no better than knowing the person" in results.verdict.text


def test_a_score_below_chance_is_explained():
    table = column_table(people=2, trials=60, effect=3)
    table.loc[60:, "x0"] = 3 - table.loc[60:, "x0"]
    results = evaluate_columns(table, model="logistic", permutations=100)
    assert results.score < 0.3
    assert not results.verdict.predicts
    assert "below chance is no finding" in results.verdict.text


def test_without_evidence_nothing_is_ranked(tmp_path):
    table, _ = designs.eeg_study(np.random.default_rng(0), False, lambda *_: 0, 6, 8, 1)
    results = ak.explain(table, "label", out=tmp_path, folds=2, permutations=100)
    assert not [name for name in results.findings[0].explanations if "importance" in name]
    assert "elimination" not in results.findings[0].explanations
    assert "It is closest for" not in (tmp_path / "report.html").read_text("utf-8")


def test_probabilities_hold_at_the_prevalence_while_predictions_stay_balanced():
    random = np.random.default_rng(0)
    person, _ = designs.grid(60, 60)
    labels = (random.random(len(person)) < 0.15).astype(int)
    table = designs.study(random, person, labels, 2.0 * labels)
    scored = evaluate_columns(table, model=["auto", "logistic", "knn:k=50"], folds=4).predictions
    used = ak.train(table, "label", inputs="x*").predict(table)
    for _, rows in [*scored.groupby("model"), ("saved", used)]:
        true, given = rows["true"] == "1", rows["p_1"]
        assert given.mean() == pytest.approx(0.15, abs=0.03)
    for rows in (scored[scored["model"] == "auto"], used):
        true, given = rows["true"] == "1", rows["p_1"]
        assert (true - given).groupby(given // 0.1).sum().abs().sum() / len(rows) < 0.03
        # About 330 trials get over a half, so this is three standard errors.
        assert true[given > 0.5].mean() == pytest.approx(given[given > 0.5].mean(), abs=0.075)
        recalls = (rows["true"] == rows["predicted"]).groupby(true).mean()
        assert recalls.min() > recalls.max() - 0.08


@pytest.mark.parametrize("form", ["continuous", "ordinal"])
def test_a_rating_is_headlined_by_its_correlation_within_people(form):
    random = np.random.default_rng(0)
    person, _ = designs.grid(16, 60)
    felt, level = random.standard_normal(len(person)), 2 * random.standard_normal(16)[person]
    ratings = (2 * (felt + level)).round()
    options = {"target": f"label:{form}", "folds": 8}
    weak = evaluate_columns(designs.study(random, person, ratings, 0.3 * felt), **options)
    assert weak.score == pytest.approx(0.3 / np.hypot(1, 0.3), abs=0.07)
    levels_only = evaluate_columns(designs.study(random, person, ratings, 2 * level), **options)
    assert levels_only.score == pytest.approx(0, abs=0.07)
    assert levels_only.scores["correlation_between_people"].item() > 0.7


def test_drift_does_not_push_a_counterbalanced_study_below_chance():
    name = "counterbalanced order, with drift"
    scores = [designs.evaluate(name, False, seed, permutations=0).score for seed in range(10)]
    assert np.mean(scores) == pytest.approx(0.5, abs=0.04)
