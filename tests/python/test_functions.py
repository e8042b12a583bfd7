"""Signatures, docstrings, options and commands agree, and Python's errors speak Python."""

import inspect
import re
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.main import get_command
from typer.testing import CliRunner

import affectkit as ak
from affectkit import keywords
from affectkit.cli import app
from affectkit.comparison.options import CompareOptions
from affectkit.live.sources import Sources
from affectkit.options import EvaluateOptions, FeatureOptions, PredictOptions, TrainOptions
from affectkit.public import in_keywords, speaking_python

COMMANDS = get_command(app).commands
RENAMED = {"features": "extract_features", "live": "predict_live"}
RENAMED |= {"models": "list_models", "datasets": "list_datasets"}
FUNCTIONS = [one for name in ak.__all__ if inspect.isfunction(one := getattr(ak, name))]
METHODS = [
    one for name, one in vars(ak.TrainedModel).items() if inspect.isfunction(one) and name[0] != "_"
]


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    labels = np.tile(["a, b", "c --set d"], 12)
    return pd.DataFrame(
        {"subject": np.repeat(list("wxyz"), 6), "session": np.tile([1, 1, 2], 8), "label": labels}
    ).assign(x=random.normal(size=24))


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_a_function_with_its_options(name):
    function = getattr(ak, RENAMED.get(name, name))
    taken = set(inspect.signature(function).parameters)
    typed = {one.name for one in COMMANDS[name].params}
    if name == "calibrate":
        taken |= set(inspect.signature(ak.TrainedModel.calibrate_live).parameters) - {"self"}
    # Only the command writes lines as they come, and only Python can pass a function.
    assert typed - {"no_cache"} - ({"out"} if name == "live" else set()) == taken - {"progress"}


@pytest.mark.parametrize(
    ("group", "options", "apart"),
    [
        (keywords.EvaluateKeywords, EvaluateOptions, {"splitter"}),
        (keywords.TrainKeywords, TrainOptions, set()),
        (keywords.FeatureKeywords, FeatureOptions, {"seed", "device"}),
        (keywords.StreamKeywords, Sources, set()),
    ],
)
def test_every_field_of_the_options_is_a_keyword(group, options, apart):
    assert set(keywords.described(group)) == set(options.model_fields) - apart


@pytest.mark.parametrize(
    ("function", "options"),
    [(ak.compare, CompareOptions), (ak.check, EvaluateOptions), (ak.predict, PredictOptions)],
)
def test_every_keyword_is_a_field_and_shows_its_default(function, options):
    group = get_args(function.__wrapped__.__annotations__["options"])[0]
    shown = inspect.signature(function).parameters
    for name in keywords.described(group).keys() - {"config", "partial", "timeline", "plot"}:
        assert shown[name].default == options.model_fields[name].default


@pytest.mark.parametrize("function", [*FUNCTIONS, *METHODS], ids=lambda one: one.__qualname__)
def test_docstrings_describe_every_parameter(function):
    parameters = dict(inspect.signature(function).parameters)
    parameters.pop("self", None)
    text = inspect.getdoc(function)
    section = text.partition("Parameters\n----------\n")[2].partition("\n\n")[0]
    assert re.findall(r"^(\w+).*\n    \S", section, re.MULTILINE) == list(parameters)
    assert all(one.annotation is not one.empty for one in parameters.values())
    assert function in METHODS or ">>> " in text


def test_no_public_name_hides_a_subpackage():
    from pkgutil import iter_modules

    assert not set(ak.__all__) & {one.name for one in iter_modules(ak.__path__)}


def test_a_keyword_that_does_not_apply_is_refused(table):
    with pytest.raises(ak.InputError, match="compare: unknown 'window'"):
        ak.compare(table, "label", window=2)
    with pytest.raises(ak.InputError, match="Did you mean 'hold_out'"):
        ak.evaluate(table, "label", holdout="trial")


def test_python_values_stand_for_texts():
    typed = {"bands": "mu=8-13,beta=13.5-30", "channels": "F3,F4", "same_class": "rest=relax"}
    values = {
        "bands": {"mu": (8, 13), "beta": [13.5, 30]},
        "channels": np.array(["F3", "F4"]),
        "same_class": {"rest": "relax"},
    }
    assert EvaluateOptions.parse(values) == EvaluateOptions.parse(typed)
    assert EvaluateOptions.parse({"bands": (8, 13)}).bands == ("8-13",)
    (own,) = CompareOptions.parse({"component": {"N400": (0.3, 0.5, ["Cz", "Pz"])}}).components
    assert own == ("N400", 0.3, 0.5, ("Cz", "Pz"))


def test_where_takes_a_mapping_whose_values_may_hold_commas(table):
    where = {"session": 1, "label": "a, b", "subject": ["w", "x"]}
    kept = ak.extract_features(table, inputs="x", where=where)
    expected = table.query("session == 1 and label == 'a, b' and subject in ['w', 'x']")
    np.testing.assert_allclose(kept.to_frame()["x"], expected["x"], rtol=1e-6)
    assert not [note for note in kept.notes if "--" in note.text]


def test_errors_name_keywords_in_python_and_flags_in_a_command(table, tmp_path):
    table.to_csv(path := tmp_path / "trials.csv", index=False)
    arguments = ["evaluate", str(path), "--target", "label", "--inputs", "x", "--hold-out", "zoo"]
    failed = CliRunner().invoke(app, [*arguments, "--out", str(tmp_path / "out")])
    assert str(failed.exception).startswith("--hold-out zoo is unknown")
    with pytest.raises(ak.InputError, match=r"^hold_out='zoo' is unknown"):
        ak.evaluate(path, "label", inputs="x", hold_out="zoo")


def test_users_text_with_dashes_is_not_rewritten(table, tmp_path):
    for name in ("run --seed 3", "--where", "a--out"):
        with pytest.raises(ak.InputError, match=re.escape(f"{tmp_path / name} does not exist")):
            ak.check(tmp_path / name)
    with pytest.raises(ak.InputError, match=r"^`where`: .* Did you mean 'c --set d'"):
        ak.extract_features(table, inputs="x", where={"label": "c --set e"})
    files = pd.DataFrame({"subject": ["p"], "eeg": [tmp_path / "take --window 2.edf"]})
    with pytest.raises(ak.InputError, match=r"take --window 2\.edf"):
        ak.extract_features(files)


@given(st.lists(st.sampled_from(["a", "2", "--set", "--out", "--window"]), min_size=1, max_size=4))
def test_an_argument_comes_back_as_it_was_given(words):
    text = " ".join(["my", *words])
    with speaking_python({"study": text}):
        assert (
            in_keywords(f"{text} is empty. Loosen --where.") == f"{text} is empty. Loosen `where`."
        )


def test_none_is_an_options_default_and_minus_one_all_cores(table):
    plain = ak.evaluate(table, "label", inputs="x", permutations=0, jobs=1)
    unset = dict.fromkeys(["seed", "cache", "progress", "device", "refit"])
    same = ak.evaluate(table, "label", inputs="x", permutations=0, jobs=1, **unset)
    pd.testing.assert_frame_equal(same.predictions, plain.predictions)
    assert EvaluateOptions.parse({"jobs": -1}) == EvaluateOptions.parse({})


def test_a_path_may_start_at_home(table, tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    table.to_csv(home / "trials.csv", index=False)
    ak.train("~/trials.csv", "label", inputs="x").save("~/model")
    ak.predict("~/model", ["~/trials.csv"], out="~/predicted.csv")
    ak.evaluate(["~"], "label", inputs="x", permutations=0, jobs=1).save("~/results")
    assert len(pd.read_csv(home / "predicted.csv")) == len(table)
    assert list(tmp_path.iterdir()) == [home]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda table: ak.predict(table, "model"), "`saved` takes a path or a TrainedModel"),
        (lambda table: ak.check(table, out=True), "`out` takes a path, and not this bool"),
        (lambda table: ak.check(table, table["label"]), "Name the column"),
        (lambda table: ak.check(table, progress=False), "progress = False"),
        (lambda table: ak.check(table, where=lambda row: row.x > 0), "such as 'age>30'"),
        (lambda table: ak.figures("saved.results"), "`load_results` opens a file"),
    ],
)
def test_an_object_of_another_kind_is_refused_in_words(table, call, message):
    with pytest.raises(ak.InputError, match=message):
        call(table)
