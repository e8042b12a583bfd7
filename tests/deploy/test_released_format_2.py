"""What 0.2.0 saved must open in every later release. Never change the files in `released/format2`.

Its models and saved results come from `write_study` with four people and seed 0, and `results.json`
from `column_table`. Each table of predictions is of one new person, with seed 1.
"""

import json
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import affectkit as ak
from affectkit.simulate.body import body_signals
from affectkit.simulate.eeg import write_edf
from affectkit.simulate.gaze import simulate_gaze
from tests.studies import CHANNELS, RATE_HZ, column_table, noisy_trial, tone

RELEASED = Path(__file__).with_name("released") / "format2"
MODELS = ("eeg", "windows", "calibrated", "trace", "gaze_body", "ordinal", "logistic", "attgraph")
TRIALS, TRIAL_S = 6, 12


def write_study(folder, people, seed):
    """A rest and six trials a person. Alpha, fixations and the body follow the state, weakly."""
    rows, time_s = [], np.arange(TRIAL_S * RATE_HZ) / RATE_HZ
    for person, trial in np.ndindex(people, 1 + TRIALS):
        random, name = np.random.default_rng([seed, person, trial]), f"p{person}_{trial}"
        who, is_alert = 10 * seed + person, trial % 2
        level = is_alert + random.normal(0, 0.4)
        felt = np.sin(time_s + random.uniform(0, 7))
        samples = noisy_trial(random, 4 + 2 * level, TRIAL_S)
        samples[2] += (8 + 4 * felt) * tone(20, 1, TRIAL_S)
        write_edf(folder / f"{name}.edf", samples, CHANNELS)
        gaze = simulate_gaze(TRIAL_S, 60, seed=random, fixation_s=0.35 - 0.05 * level)
        x, y = gaze.positions["left"].T
        tables = {
            "gaze": {"time": gaze.time_s, "x_deg": x, "y_deg": y, "pupil_mm": gaze.pupils["left"]},
            "body": body_signals(TRIAL_S, level, seed=10 * who + trial, person=who),
            "trace": {"time": time_s[::32], "valence": 5 + felt[::32]},
        }
        for kind, table in tables.items():
            pd.DataFrame(table).round(4).to_csv(folder / f"{name}_{kind}.csv", index=False)
        rows.append(
            {"subject": f"p{person}", "trial": trial, "baseline": not trial, "eeg": f"{name}.edf"}
            | {kind: f"{name}_{kind}.csv" for kind in tables}
            | {"state": ("calm", "alert")[is_alert], "arousal": np.clip(round(1.5 + level), 1, 3)}
        )
    pd.DataFrame(rows).to_csv(folder / "trials.csv", index=False)
    (folder / "study.toml").write_text('[study]\nname = "Simulated"\nsimulated = true\n')
    return folder


def predictions(model, study):
    tables = model.predict_in_full(study, jobs=1)
    table = tables.trials if tables.windows is None else tables.windows
    return table.filter(regex="^(p_|predicted|start_s)")


def assert_alike(now, path):
    then = pd.read_csv(path, dtype={"predicted": now["predicted"].dtype})
    pd.testing.assert_frame_equal(now[list(then)], then, check_dtype=False, rtol=0, atol=1e-3)


@pytest.fixture(scope="module")
def newcomer(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("newcomer"), people=1, seed=1)


@pytest.mark.parametrize("name", MODELS)
def test_a_model_predicts_what_it_did(name, newcomer):
    now = predictions(ak.load(RELEASED / f"{name}.model"), newcomer)
    assert_alike(now, RELEASED / f"{name}.csv")


@pytest.mark.parametrize("name", ["classes", "trace"])
def test_saved_results_give_their_predictions_verdict_and_report(name, tmp_path):
    results = ak.load_results(RELEASED / f"{name}.results")
    assert_alike(results.predictions, RELEASED / f"{name}_held_out.csv")
    verdict = (RELEASED / f"{name}_verdict.txt").read_text("utf-8")
    assert results.verdict.text == verdict
    assert verdict.partition("\n")[0] in unescape(
        ak.write_report(results, tmp_path).read_text("utf-8")
    )


def test_the_score_and_verdict_of_a_results_json_go_on_the_card():
    then = json.loads((RELEASED / "results.json").read_text("utf-8"))
    card = ak.train(column_table(), "label", inputs="x*", results=RELEASED).card
    assert then["affectkit_results"] == 2
    assert card["score"]["balanced_accuracy"] == then["scores"][0]["balanced_accuracy"]
    assert card["verdict"] == then["verdict"]
