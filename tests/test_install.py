"""What a plain install does without PyTorch, and what it says when PyTorch is needed."""

import json
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest
from packaging.requirements import Requirement
from typer.testing import CliRunner

from affectkit.cli import app
from affectkit.errors import install_line
from tests.studies import write_edf_study

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
RUN_ALL = """
import contextlib, io, json, sys
from affectkit.cli import main

outcomes = []
for arguments in json.loads(sys.argv[1]):
    sys.argv, said = ["affectkit", *arguments], io.StringIO()
    try:
        with contextlib.redirect_stdout(said), contextlib.redirect_stderr(said):
            main()
    except SystemExit as ending:
        outcomes.append((ending.code, said.getvalue()))
print(json.dumps(outcomes))
"""
PLAIN = [
    "evaluate study --target state --model auto --model logistic --permutations 0 --jobs 1",
    "compare study --target state --out compared --jobs 1",
    "train study --target state --out auto.model --jobs 1",
    "predict auto.model study/p0_1.edf --out auto.csv --jobs 1",
    "predict format1_logistic.model study/p0_1.edf --out logistic.csv --jobs 1",
    "export auto.model --out auto.onnx",
    "models",
]
NETWORKS = [
    "evaluate study --target state --model attgraph",
    "train study --target state --model own.py:Net --out own.model",
    "predict format1_attgraph.model study/p0_1.edf --out attgraph.csv",
]


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    return tmp_path_factory.mktemp("desk")


@pytest.fixture(scope="module")
def without_torch(desk):
    """Each command's exit code and text, from one new process in which PyTorch is not found."""
    write_edf_study(desk / "study", people=6, trials=4)
    for model in (ROOT / "tests/deploy/released").glob("*.model"):
        (desk / model.name).write_bytes(model.read_bytes())
    (desk / "torch.py").write_text("raise ModuleNotFoundError('No PyTorch', name='torch')")
    (desk / "own.py").write_text("from torch.nn import Linear as Net")
    commands = [*PLAIN, *NETWORKS]
    arguments = [sys.executable, "-c", RUN_ALL, json.dumps([one.split() for one in commands])]
    said = subprocess.check_output(arguments, cwd=desk)
    return dict(zip(commands, json.loads(said), strict=True))


def test_all_but_the_networks_work_without_pytorch(without_torch, desk):
    for command in PLAIN:
        assert without_torch[command][0] == 0, without_torch[command][1]
    for table in ("auto.csv", "logistic.csv"):
        assert pd.read_csv(desk / table)["predicted"].tolist() == ["alert"]


@pytest.mark.parametrize("command", NETWORKS)
def test_a_network_gives_the_line_that_installs_pytorch(command, without_torch):
    code, text = without_torch[command]
    assert (code, text.splitlines()[-1]) == (2, install_line("networks"))


def test_the_list_of_models_names_the_networks_and_what_they_need(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    text = CliRunner().invoke(app, ["models"]).output
    assert "trees=200" in text
    assert "attgraph, ictd" in text
    assert text.splitlines()[-1] == install_line("networks")


def test_the_line_names_the_libraries_and_never_affectkit():
    words = shlex.split(install_line("live"), posix=False)
    assert "install" in words[:4]
    named = {Requirement(word.strip('"')).name for word in words[-2:]}
    assert named == {Requirement(one).name for one in PROJECT["optional-dependencies"]["live"]}


def test_pytorch_is_an_extra():
    assert "torch" not in {Requirement(one).name for one in PROJECT["dependencies"]}
