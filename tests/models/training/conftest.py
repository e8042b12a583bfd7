import numpy as np
import pandas as pd
import pytest

from affectkit.features.blocks import Block, Features
from affectkit.models.base import Task, Training
from affectkit.models.calibration import Calibration

CHANNELS = ("Fp1", "Fp2", "F3", "F4", "C3", "C4", "P3", "P4", "O1", "O2", "T7", "T8")
BANDS = ("theta", "alpha", "beta")


@pytest.fixture(scope="session")
def simulate():
    """Make windows of noise in which the class raises alpha, by default at F3 and T8."""

    def make(people=6, trials=8, windows=6, effect=3.0, electrodes=(2, 11), seed=0):
        random = np.random.default_rng(seed)
        trial_ids = np.repeat(np.arange(people * trials), windows)
        person = trial_ids // trials
        labels = (trial_ids % trials % 2).astype(float)
        values = random.normal(size=(len(labels), len(BANDS), len(CHANNELS)))
        values += 0.3 * random.normal(size=(people, *values.shape[1:]))[person]
        values[:, 1, electrodes] += effect * labels[:, None]
        rows = pd.DataFrame({"subject": [f"p{k}" for k in person], "trial_id": trial_ids})
        block = Block(values.astype(np.float32), {"band": BANDS, "channel": CHANNELS}, "eeg")
        return Training(Features(rows, {"de": block}), labels)

    return make


@pytest.fixture(scope="session")
def configure():
    def make(kind, *extra, classes=("a", "b"), calibration="none", seed=0, **settings):
        task = Task(classes, Calibration.parse(calibration), seed)
        return kind(kind.SETTINGS(**{"members": 1} | settings), task, *extra)

    return make


@pytest.fixture(scope="session")
def fitted(configure):
    def make(kind, training, *extra, **settings):
        model = configure(kind, *extra, **settings)
        model.fit(training)
        return model

    return make
