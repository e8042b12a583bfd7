"""What sets `bidann`, `bihdm`, `bfgcn` and `eegnet` apart."""

import numpy as np
import pandas as pd
import pytest
import torch
from torch.nn import functional

from affectkit.errors import InputError
from affectkit.features.blocks import Block, Features
from affectkit.models.base import Task, Training
from affectkit.models.calibration import Calibration
from affectkit.models.networks.bfgcn import spread
from affectkit.models.networks.eegnet import EEGNet
from affectkit.models.registry import build_model


def features_of(**blocks):
    count = len(next(iter(blocks.values())).values)
    rows = pd.DataFrame({"subject": np.arange(count) // 32, "trial_id": np.arange(count)})
    return Features(rows, blocks)


def entropy(values, channels):
    return Block(values.astype(np.float32), {"band": ("alpha",), "channel": channels}, "eeg")


def unfitted(choice, calibration="none"):
    return build_model(choice, Task(("a", "b"), Calibration.parse(calibration), device="cpu"))


@pytest.mark.parametrize("name", ["bidann", "bihdm"])
def test_hemispheres_are_found_by_name_and_no_electrode_is_dropped(name):
    channels = ("O2", "ear", "F4", "Cz", "T7", "O1", "F3")
    block = entropy(np.arange(7.0).reshape(1, 1, 7), channels)
    sides = unfitted(name).inputs(features_of(de=block))
    left, right = ([channels[int(k)] for k in one.values.ravel()] for one in sides.values())
    assert left == ["F3", "T7", "Cz", "O1", "ear"]
    assert right == ["F4", "T7", "Cz", "O2", "ear"]
    with pytest.raises(InputError, match="no pair such as F3 and F4"):
        unfitted(name).inputs(features_of(de=block.select("channel", ["Cz", "F3"])))


def test_graph_convolution_is_normalised_by_the_degrees():
    graph, values = torch.rand(2, 4, 4), torch.randn(2, 4, 3)
    degrees = torch.diag_embed(graph.sum(dim=2) ** -0.5)
    expected = torch.cat([values, degrees @ graph @ degrees @ values], dim=2)
    torch.testing.assert_close(spread(graph, values), expected)


def test_bfgcn_reads_a_class_that_shows_in_phase_locking_alone():
    channels, labels = ("F3", "F4", "O1", "O2"), np.arange(192) % 2
    # Alpha is alike at the two frontal electrodes. The class is whether F3 locks to F4 or to O1.
    graphs = np.eye(4, dtype=np.float32) + np.eye(4, dtype=np.float32)[[[1, 0, 3, 2], [2, 3, 0, 1]]]
    axes = {"band": ("alpha",), "channel": channels, "channel2": channels}
    locking = Block(graphs[labels, None], axes, "eeg")
    alpha = np.random.default_rng(0).standard_normal((192, 1, 1)) * [1, 1, -1, -1]
    features = features_of(de=entropy(alpha, channels), plv=locking)
    model = unfitted("bfgcn:epochs=12,batch_size=32,learning_rate=0.02,reversal=false")
    model.fit(Training(features.take(np.arange(128)), labels[:128].astype(float)))
    predicted = model.predict(features.take(np.arange(128, 192))).argmax(axis=1)
    assert np.mean(predicted == labels[128:]) > 0.8
    calibrated, _ = unfitted("bfgcn", "unlabelled").normalise(features, labels >= 0)
    np.testing.assert_array_equal(calibrated["plv"].values, locking.values)


def test_eegnet_filters_as_the_paper_does_in_time_and_then_in_space():
    network, eeg = EEGNet((5, 100), 2), torch.randn(3, 5, 100)
    in_time = functional.conv2d(eeg[:, None], network.temporal.weight[:, None], padding=(0, 32))
    in_space = functional.conv2d(in_time, network.spatial.weight[:, None], groups=8)
    torch.testing.assert_close(network.filtered(eeg), in_space[:, :, 0])
    assert network(eeg).shape == (3, 2)


def test_eegnet_is_calibrated_by_channel_and_keeps_the_waveform():
    waves = np.random.default_rng(0).normal([[5], [-9]], [[2], [30]], (3, 2, 64)).astype("f4")
    block = Block(waves, {"channel": ("F3", "F4"), "sample": tuple(map(str, range(64)))}, "eeg")
    found, _ = unfitted("eegnet", "unlabelled").normalise(features_of(raw=block), np.ones(3, bool))
    mean, sd = (moment(waves, axis=(0, 2), keepdims=True) for moment in (np.mean, np.std))
    np.testing.assert_allclose(found["raw"].values, (waves - mean) / sd, atol=1e-5)
