"""What `check` says of a design, before any model is fitted."""

from math import comb

import numpy as np
import pandas as pd
import pytest

import affectkit as ak
from tests.designs import DESIGNS
from tests.studies import column_table


def stated(table, **options):
    return " ".join(ak.check(table, "label", inputs="x*", **options).designs["label"])


def null(name):
    return DESIGNS[name].make(np.random.default_rng(0), False).table


@pytest.mark.parametrize(
    ("name", "smallest_p", "rival"),
    [
        ("three clips a class", 2 / comb(6, 3), "the stimulus"),
        ("recognised clips, in a column 'video'", 2 / comb(12, 6), None),
        ("one person, one recording a class", 1, "time"),
        ("one order for everyone, with drift", 1 / 1001, "time"),
        ("a table sorted by condition", 2 / 2**10, None),
        ("groups that differ by site", 1 / 1001, "the column 'site'"),
    ],
)
def test_the_smallest_p_and_what_cannot_be_ruled_out(name, smallest_p, rival):
    said = stated(null(name))
    limit = "under 0.001" if smallest_p < 0.001 else f"{smallest_p:.2g}"
    assert f"can reach is {limit}." in said
    assert (f"No result could rule out {rival}" in said) if rival else ("No result" not in said)


@pytest.mark.parametrize(
    "order",
    [
        lambda place: {"trial": place + 1},
        lambda place: {"trial": [f"t{one:02}" for one in place]},
        lambda place: {"Trial_Order": place},
        lambda place: {"onset": 10 * place, "duration": 5},
        lambda place: {
            "timestamp": (pd.Timestamp("2020-01-01") + pd.to_timedelta(place, "min")).astype(str)
        },
    ],
)
def test_an_order_is_found_however_the_table_is_sorted(order):
    table = null("one order for everyone, with drift")
    place = table.pop("trial").to_numpy() - 1
    assert "is not known" in stated(table)
    assert "rule out time" in stated(table.assign(**order(place)).sample(frac=1, random_state=0))


def test_blocks_are_moved_whole_without_an_order():
    table = column_table(people=1, trials=40).assign(block=lambda one: one.index % 4)
    said = stated(table.assign(label=table["block"] % 2))
    assert "whole levels of 'block'" in said
    assert "can reach is 0.33." in said


def test_the_command_states_the_design(tmp_path):
    from typer.testing import CliRunner

    from affectkit.cli import app

    null("three clips a class").to_csv(tmp_path / "trials.csv", index=False)
    said = (
        CliRunner()
        .invoke(app, ["check", str(tmp_path), "--target", "label", "--inputs", "x*"])
        .output
    )
    assert "can reach is 0.1." in said


def test_one_video_a_condition_is_a_stimulus_unless_it_is_the_target():
    table = column_table()
    table["video"] = table["label"].map({"a": "funny", "b": "scary"})
    assert "No result could rule out the stimulus" in stated(table)
    assert "stimul" not in " ".join(ak.check(table, "video", inputs="x*").designs["video"])


def patients(column, cells):
    """40 people, of whom the last 20 are patients, with a fact about each."""
    table = column_table(people=40, trials=2)
    person = np.repeat(np.arange(40), 2)
    return table.assign(label=person // 20, **{column: np.array(cells)[person]})


DAYS = pd.date_range("2024-01-03 09:00", periods=40, freq="5D")
HOURS = pd.date_range("2024-01-03 08:00", periods=40, freq="15min")
MIXED = np.random.default_rng(0).permutation(40)


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        *(
            ("tested", DAYS.strftime(spelling))
            for spelling in (
                "%Y-%m-%d",
                "%d/%m/%Y",
                "%m/%d/%y",
                "%d.%m.%Y",
                "%d-%b-%y",
                "%B %d, %Y",
            )
        ),
        ("session", DAYS.strftime("%Y-%m-%d")),
        ("session", ["spring"] * 19 + ["autumn"] * 21),
        ("began", HOURS.strftime("%I:%M %p")),
        ("began", DAYS[MIXED].strftime("%Y-%m-%d ") + HOURS.strftime("%H:%M")),
        ("clinic", np.repeat([1, 3, 5, 7, 9, 2, 4, 6, 8, 10], 4)),
        ("age", [f"{age} years" for age in range(20, 58)] + ["89+", "unknown"]),
    ],
)
def test_dates_hours_and_typed_amounts_that_follow_the_groups_are_rivals(column, cells):
    assert f"'{column}'" in stated(patients(column, cells))
    assert f"'{column}'" not in stated(patients(column, np.array(cells)[np.r_[0:40:2, 1:40:2]]))
