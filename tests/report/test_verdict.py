import warnings

import numpy as np
import pytest

from affectkit.report.methods import methods_paragraph
from affectkit.report.verdict import verdict
from tests.studies import column_table, evaluate_columns


def paragraphs(table, **options):
    results = evaluate_columns(table, **options)
    return verdict(results.findings[0], results)


def test_a_high_score_that_nothing_tested_is_not_called_no_evidence():
    table = column_table(people=3, effect=5)
    assert paragraphs(table)[0] == "Whether label can be read was not tested."
    assert paragraphs(table, permutations=50)[0] == "The model reads label better than chance."


def test_a_score_above_chance_but_below_the_base_rate_is_told_as_that():
    table = column_table(people=8, trials=40)
    usual = table["subject"].str[1:].astype(int) % 2
    labels = (usual ^ (table.index % 10 == 3)).astype(int)
    table = table.assign(label=np.array(["a", "b"])[labels], x0=table["x1"] + 1.5 * labels)
    table = table.drop(columns="x1")
    results = evaluate_columns(table, hold_out="trial", folds=2, permutations=50)
    (finding,) = results.findings
    assert 0.5 < finding.first.interval()[0] < results.score < 0.9
    assert finding.controls["base_rate"].headline == pytest.approx(0.9)
    assert "no better than each person's base rate" in verdict(finding, results)[0]


def test_one_persons_sessions_are_not_called_trials():
    table = column_table(people=1, trials=24).assign(session=lambda one: one.index // 12)
    said = " ".join(paragraphs(table, hold_out="session"))
    assert "held-out sessions" in said
    assert "trials were held out" not in said


def test_with_one_stimulus_a_class_the_verdict_says_that_no_score_means_anything():
    table = column_table(effect=5).assign(stimulus=lambda one: one["label"] + ".mp4")
    said = paragraphs(table)
    assert said[0] == "This study cannot tell label apart from the stimulus."
    assert "gives no such score" in " ".join(said)


def test_the_methods_count_what_was_scored():
    table = column_table(people=4)
    table.loc[table["subject"] == "p3", "label"] = ""
    methods = methods_paragraph(evaluate_columns(table))
    assert "48 trials of 3 participants were scored for label" in methods
    assert "were scored" not in methods_paragraph(evaluate_columns(column_table(people=4)))


def test_labels_in_any_script_are_drawn_without_a_warning(tmp_path):
    table = column_table(people=2).replace({"label": {"a": "高兴"}})
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        evaluate_columns(table, out=tmp_path)
    assert "高兴" in (tmp_path / "figures" / "confusion.svg").read_text("utf-8")
