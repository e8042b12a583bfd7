import json

import pandas as pd
import pytest

import affectkit as ak
from affectkit.simulate.study import simulate_study
from tests.studies import column_table, evaluate_columns

HOSTILE = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    study = simulate_study(folder, people=6, clips=12, trial_s=4, effects={"eeg": 0.6, "gaze": 0.2})
    table = study.trials.replace({"subject": {"p01": HOSTILE, "p02": "=1+1", "p03": "$x^$"}})
    options = {"channels": "F3,F4,Cz,Pz,O1,O2", "folds": 3, "permutations": 100}
    ak.explain(table, "valence:5", ["auto", "logistic"], folder, **options)
    return folder


@pytest.fixture(scope="module")
def browser(folder, chromium):
    chromium.get((folder / "report.html").as_uri())
    return chromium


def test_the_page_logs_no_error_and_asks_for_nothing(browser, folder):
    assert browser.get_log("browser") == []
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    page = (folder / "report.html").as_uri()
    asked = {
        event["params"]["request"]["url"]
        for event in events
        if event["method"] == "Network.requestWillBeSent" and event["params"]["documentURL"] == page
    }
    assert {url for url in asked if not url.startswith("data:")} == {page}


def test_every_figure_is_drawn_and_has_its_files(browser, folder):
    widths = browser.execute_script(
        "const sizes = [...document.images].map(one => [one.parentNode.id, one.naturalWidth]);"
        "return Object.fromEntries(sizes)"
    )
    assert len(widths) > 20
    assert min(widths.values()) > 100
    for suffix in ("svg", "csv"):
        assert {path.stem for path in folder.glob(f"figures/*.{suffix}")} == set(widths)


def test_a_subject_named_like_a_script_is_shown_as_text(browser):
    assert browser.execute_script("return document.scripts.length") == 0
    assert HOSTILE in browser.execute_script("return document.body.innerText")


def test_the_verdict_is_on_the_first_screen_and_a_phone_needs_no_sideways_scroll(browser):
    assert browser.execute_script(
        "return document.querySelector('.verdict').getBoundingClientRect().bottom < innerHeight"
    )
    phone = {"width": 375, "height": 700, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    assert browser.execute_script("return document.documentElement.scrollWidth") == 375


def test_a_subject_named_like_a_formula_stays_text(folder):
    for name in ("predictions.csv", "figures/people.csv"):
        assert "'=1+1" in set(pd.read_csv(folder / name)["subject"])


def test_the_methods_tell_the_settings_that_were_used(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    for fact in (
        "72 trials of 6 participants",
        "6 channels at 128 Hz",
        "in 3 folds",
        "100 shuffles",
    ):
        assert fact in page


def test_a_second_run_replaces_its_own_figures_and_nothing_else(tmp_path):
    table = column_table()
    evaluate_columns(table, out=tmp_path)
    (tmp_path / "figures" / "mine.svg").write_text("mine")
    evaluate_columns(table, target="x0:continuous", out=tmp_path)
    names = {path.name for path in (tmp_path / "figures").iterdir()}
    assert {"mine.svg", "predicted.svg"} <= names
    assert "roc.svg" not in names
    (tmp_path / "results.json").write_text('{"mine": 1}')
    with pytest.raises(ak.InputError, match="not an earlier output"):
        evaluate_columns(table, out=tmp_path)
