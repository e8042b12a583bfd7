"""The manual's fenced examples run, its other commands parse, and its links lead somewhere."""

import re
import shlex
from functools import partial
from pathlib import Path

import pytest
from typer.main import get_command

from affectkit.cli import app
from affectkit.simulate import study

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
# In the order in which they build on each other.
TUTORIALS = ("docs/evaluating.md", "docs/report.md", "README.md", "docs/your-recordings.md")
LABS = sorted(ROOT.glob("docs/labs/*.md"))


def commands(text):
    lines = re.findall(r"^\s*affectkit (.+)", text.replace("\\\n", ""), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def code_of(page):
    parts = re.findall(r"^```\w*\n(.*?)^```|^    (.*?)$", page.read_text("utf-8"), re.M | re.S)
    return "\n".join(fenced or indented for fenced, indented in parts)


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    return tmp_path_factory.mktemp("desk")


def run_examples(page):
    examples = re.findall(r"```(sh|python)\n(.*?)```", page.read_text("utf-8"), re.S)
    assert examples
    for language, text in examples:
        if language == "python":
            exec(text, {})
        for arguments in commands(text) if language == "sh" else ():
            assert not app(arguments, standalone_mode=False)


@pytest.mark.parametrize("page", TUTORIALS)
def test_the_examples_run(page, desk, monkeypatch):
    monkeypatch.chdir(desk)
    # The demo at its full size has a test of its own.
    small = partial(study.simulate_study, people=6, clips=10, trial_s=3, noise=0)
    monkeypatch.setattr(study, "simulate_study", small)
    run_examples(ROOT / page)


@pytest.mark.parametrize("page", LABS, ids=lambda page: page.name)
def test_a_lab_gets_the_table_and_the_verdict_that_its_page_shows(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(page)
    text, (table,) = page.read_text("utf-8"), tmp_path.glob("*/trials.csv")
    assert all(f"    {line}\n" in text for line in table.read_text("utf-8").splitlines()[:2])
    (results,) = tmp_path.glob("*/results.json")
    assert re.findall(r"^> (.+)", text, re.MULTILINE)[0] in results.read_text("utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_use_options_that_exist(page):
    known = get_command(app).commands
    for name, *arguments in commands(code_of(page)):
        options = {one for param in known[name].params for one in param.opts + param.secondary_opts}
        assert {one for one in arguments if one.startswith("--")} <= options | {"--help"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)\s]+)\)", page.read_text("utf-8")):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        if anchor:
            titles = re.findall(r"^#+ (.+)", target.read_text("utf-8"), re.MULTILINE)
            slugs = {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}
            assert anchor in slugs, link
