"""Saved results, and how each public type shows itself."""

import json
from dataclasses import fields, is_dataclass

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import affectkit as ak
from affectkit.features.cache import digest
from affectkit.io.bundle import read_bundle, write_bundle
from affectkit.io.objects import from_plain, to_plain
from tests.studies import column_table

TAG = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def study():
    table = column_table(people=6)
    table = table.assign(label=table["label"] + TAG, subject=table["subject"] + TAG)
    return ak.read_study(table.rename(columns={"label": TAG}), {"study": {"name": TAG}})


@pytest.fixture(scope="module")
def results(study):
    return ak.evaluate(study, TAG, inputs="x*", permutations=50, jobs=1)


def test_saved_results_give_the_same_report(results, tmp_path):
    results.save(tmp_path / "saved")
    first = ak.write_report(results, tmp_path / "first").parent
    again = ak.write_report(ak.load_results(tmp_path / "saved"), tmp_path / "again").parent
    names = [path.relative_to(first) for path in first.rglob("[!.]*.*")]
    assert len(names) > 5
    for name in names:
        assert (again / name).read_bytes() == (first / name).read_bytes(), name


def test_a_comparison_gives_its_report_and_figures_afterwards(tmp_path):
    first, again = tmp_path / "first", tmp_path / "again"
    options = {"bands": "alpha", "permutations": 20, "jobs": 1}
    found = ak.compare(ak.example_epochs(people=3), "mood", first, **options)
    assert ak.write_report(found, again).read_bytes() == (first / "report.html").read_bytes()
    assert set(ak.figures(found)) == {path.stem for path in first.glob("figures/*.svg")} != set()


def test_results_in_memory_put_their_score_on_the_card(study, results):
    card = ak.train(study, TAG, inputs="x*", results=results).card
    assert card["score"]["balanced_accuracy"] == results.score
    assert card["verdict"]["text"] == results.verdict.text
    with pytest.raises(ak.InputError, match="That evaluation was scored with other features"):
        ak.train(study, TAG, inputs="x1", results=results)


def test_a_file_cannot_name_code_and_damage_is_told(results, tmp_path):
    results.save(path := tmp_path / "saved")
    content = read_bundle(path)
    path.write_bytes(path.read_bytes()[:-8] + b"garbled!")
    with pytest.raises(ak.InputError, match="damaged"):
        ak.load_results(path)
    content = {**content, "results": ["record", ["Cache", {}]]}
    del content["checksum"]
    write_bundle(content | {"checksum": digest(content)}, path)
    with pytest.raises(ak.InputError, match="damaged"):
        ak.load_results(path)
    write_bundle(content | {"affectkit_saved_results": 99}, path)
    with pytest.raises(ak.InputError, match="newer affectkit"):
        ak.load_results(path)


def test_saving_spares_a_users_file(results, tmp_path):
    (path := tmp_path / "results.json").write_text(json.dumps({"affectkit_results": 1}))
    with pytest.raises(ak.InputError, match="exists"):
        results.save(path)
    with pytest.raises(ak.InputError, match="plain JSON"):
        ak.load_results(path)


@given(st.lists(st.tuples(st.text(max_size=3), st.floats(), st.booleans()), min_size=1, max_size=4))
def test_a_table_comes_back_as_it_was(rows):
    table = pd.DataFrame(rows, columns=pd.MultiIndex.from_product([["a"], [1, 2, 3]]))
    table = table.set_axis(pd.Index([row[0] for row in rows], name="who"))
    pd.testing.assert_frame_equal(from_plain(to_plain(table, {}), {}), table)


def test_every_public_type_shows_briefly_and_users_text_stays_text(study, results):
    model = ak.train(study, TAG, inputs="x*")
    gaze = pd.DataFrame({"time": np.arange(99) / 99, "x_deg": 1.0, "y_deg": 1.0})
    shown = [
        *(study, results, results.verdict, model, model.predict_in_full(study)),
        ak.check(study, TAG, inputs="x*"),
        ak.compare(study, TAG, inputs="x*"),
        ak.extract_features(study, inputs="x*"),
        ak.events(gaze),
        ak.Reproduction(
            **{one.name: results.scores for one in fields(ak.Reproduction)}
            | {"about": {"quick": False, "study": TAG}}
        ),
    ]
    kinds = {one for name in ak.__all__ if is_dataclass(one := getattr(ak, name))}
    assert {type(one) for one in shown} == kinds - {ak.HoldOut}
    for one in shown:
        assert "<img" not in one._repr_html_()
        assert len(one._repr_html_()) < 9000
        assert len(repr(one)) < 2000
    assert "&lt;img" in results._repr_html_()
    assert f"of {len(study)} trials: balanced accuracy" in shown[4]._repr_html_()
