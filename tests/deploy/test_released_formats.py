"""Files that a release saved must open in every later one. Add to `released`; never change it.

Each model there was trained on `write_edf_study`'s simulated recordings.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import affectkit as ak
from affectkit.simulate.eeg import write_edf
from tests.studies import CHANNELS, noisy_trial, write_edf_study

RELEASED = Path(__file__).with_name("released")


@pytest.mark.parametrize("name", ["auto", "logistic", "attgraph"])
@pytest.mark.parametrize("gains", [(0, 0, 1, 1), (0.01,) * 4])
def test_a_released_model_gives_nothing_for_dead_or_weak_electrodes(name, gains, tmp_path):
    samples = noisy_trial(np.random.default_rng(0)) * np.array(gains)[:, None]
    write_edf(tmp_path / "a.edf", samples, CHANNELS)
    with pytest.warns(ak.PredictionWarning, match="No prediction"):
        table = ak.load(RELEASED / f"format1_{name}.model").predict(tmp_path / "a.edf")
    assert table["predicted"].item() == ""


@pytest.mark.parametrize("model", sorted(RELEASED.glob("*.model")), ids=lambda path: path.stem)
def test_a_released_model_predicts_what_it_did(model, tmp_path):
    write_edf_study(tmp_path, people=1, seed=1)
    then = pd.read_csv(model.with_suffix(".csv"))
    np.testing.assert_allclose(
        ak.load(model).predict(tmp_path)["p_alert"], then["p_alert"], atol=1e-3
    )


@pytest.mark.parametrize("name", ["svm", "knn", "tree", "forest", "boosting", "mlp", "tca"])
def test_a_released_baseline_predicts_the_same_under_any_scikit_learn(name, tmp_path):
    """These were trained on three simulated columns, under scikit-learn 1.9."""
    then = pd.read_csv(RELEASED / "baselines/format1_predictions.csv")
    ak.load(RELEASED / f"baselines/format1_{name}.model").save(tmp_path / "model")
    assert b"sklearn" not in (tmp_path / "model").read_bytes()
    now = ak.load(tmp_path / "model").predict(then[["subject", "x0", "x1", "x2"]])
    np.testing.assert_allclose(now.get("p_a", now["predicted"]), then[name], atol=1e-5)
