"""A factory that takes samples, from `evaluate` to `predict`."""

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import affectkit as ak
from tests.studies import in_memory, noisy_trial, tone

OPTIONS = {"jobs": 1, "cache": False}


def study_at(rate_hz):
    """The class 'b' has a tone of 40 µV at 10 Hz on F3."""
    random = np.random.default_rng(0)
    trials = [
        {"subject": person, "label": label, "eeg": in_memory(samples, rate_hz=rate_hz)}
        for person in "pqrs"
        for label in "abab"
        for samples in [noisy_trial(random, 40 * (label == "b"), 2, rate_hz)]
    ]
    return pd.DataFrame(trials)


@pytest.fixture(scope="module")
def study():
    return study_at(128)


class LogPower(nn.Module):
    def __init__(self, seen=None, gain=1):
        super().__init__()
        # A function, since a list would be copied with the module.
        self.record, self.gain = lambda rows: seen is None or seen.append(rows), gain

    def forward(self, eeg):
        self.record(eeg)
        return self.gain * (eeg.var(dim=2) + 1).log() - 5


def head(shape, classes):
    """Starts near the answer, so that a few steps do."""
    layer = nn.Linear(shape[0], classes)
    layer.weight.data = torch.tensor([[-3.0, 0, 0, 0], [3, 0, 0, 0]])
    return layer


def frozen(encoder):
    return ak.takes_samples(100, 1, encoder)(lambda shape, classes: head(shape, classes))


def test_the_factory_gets_microvolts_at_its_rate_with_names_and_places(study, tmp_path):
    told, seen = [], []

    @ak.takes_samples(rate_hz=200, window_s=1)
    def network(eeg, classes):
        told.append(eeg)
        return nn.Sequential(LogPower(seen), head(eeg.shape, classes))

    trained = ak.train(study, "label", network, tmp_path / "model", **OPTIONS)
    loaded = ak.load(tmp_path / "model", network)
    assert set(told) == {(("F3", "F4", "O1", "O2"), 200, 200.0)}
    places = np.array([one["loc"][:3] for one in told[0].info["chs"]])
    assert np.sign(places[:, :2]).tolist() == [[-1, 1], [1, 1], [-1, -1], [1, -1]]
    assert np.linalg.norm(places, axis=1) == pytest.approx(0.095)
    assert loaded.predict(study, **OPTIONS).equals(trained.predict(study, **OPTIONS))

    faster = study_at(160)[1:2]
    assert loaded.predict(faster, **OPTIONS)["predicted"].tolist() == ["b"]
    amplitude_uv = 2 * np.mean(seen[-1][:, 0].numpy() * tone(10, 1, 1, 200))
    assert amplitude_uv == pytest.approx(40, abs=2.5)
    with pytest.raises(ak.InputError, match="lacks the takes_samples"):
        ak.load(tmp_path / "model", head)
    with pytest.raises(ak.InputError, match="takes microvolts"):
        ak.train(study, "label", network, calibration="unlabelled")


def test_a_frozen_encoder_sees_each_window_once_for_all_folds_and_epochs(study):
    seen = []
    network = frozen(lambda eeg: LogPower(seen))
    results = ak.evaluate(study, "label", network, folds=2, permutations=0, **OPTIONS)
    assert results.score == 1
    _, *windows = seen  # The first call is a trial run on noise.
    assert torch.cat(windows).shape == (32, 4, 100)


def test_a_frozen_encoder_is_calibrated_saved_and_checked(study, tmp_path):
    network = frozen(lambda eeg: LogPower())
    ak.train(study, "label", network, tmp_path / "model", calibration="unlabelled", **OPTIONS)
    rows = ak.load(tmp_path / "model", frozen(lambda eeg: LogPower())).predict(study, **OPTIONS)
    assert rows["predicted"].tolist() == study["label"].tolist()
    with pytest.raises(ak.InputError, match="its code or weights have changed"):
        ak.load(tmp_path / "model", frozen(lambda eeg: LogPower(gain=2)))


@pytest.mark.parametrize("encoder", [lambda eeg: nn.Linear(7, 2), lambda eeg: nn.Flatten(0)])
def test_a_faulty_encoder_is_explained(encoder, study):
    with pytest.raises(ak.InputError, match=r"shape \(batch, \*\(4, 100\)\)"):
        ak.train(study[:4], "label", frozen(encoder), **OPTIONS)


def test_a_decorator_without_its_rate_is_explained():
    with pytest.raises(ak.InputError, match="rate_hz must be a number"):
        ak.takes_samples(head)
