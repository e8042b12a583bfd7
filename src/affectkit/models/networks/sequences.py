"""Baselines on sequences: `cnn1d`, `lstm`, `cnn_transformer` and `spectral_cnn`."""

from dataclasses import replace

import numpy as np
from pydantic import PositiveInt
from torch import nn

from affectkit.features.blocks import Block, Features
from affectkit.features.recipe import Inputs, Needs
from affectkit.models.networks.ictd import ICTD
from affectkit.models.networks.inputs import (
    EYE_SEQUENCES,
    TIME_AXES,
    average_steps,
    default_sets,
    offered_sets,
    over_time,
    require_sets,
)
from affectkit.models.networks.layers import ConvNet, Dense, Fusion, Recurrent
from affectkit.models.networks.model import NetworkModel, Shapes
from affectkit.models.training.data import Input
from affectkit.models.training.settings import LayerSettings, TransformerSettings


class SequenceModel(NetworkModel):
    """A branch for each block, arranged as (steps, channels)."""

    SETTINGS = LayerSettings
    INPUTS = "eeg, gaze, or both"

    def needs(self, inputs: Inputs) -> Needs:
        sets = (
            *default_sets(inputs, "eeg", ["de_steps"]),
            *default_sets(inputs, "gaze", EYE_SEQUENCES),
        )
        return require_sets(sets, inputs, type(self).__name__, "EEG or eye tracking")

    def inputs(self, features: Features) -> dict[str, Input]:
        return {name: _sequence(block) for name, block in features.blocks.items()}


def _sequence(block: Block) -> Input:
    """A block with no time, as benchmarks ship them, is read along its electrodes or features."""
    axes = list(block.axes)
    time = next((axis for axis in axes if axis in TIME_AXES), None)
    values = np.moveaxis(block.values, 1 + axes.index(time or axes[-1]), 1)
    values = values.reshape(*values.shape[:2], -1)
    return over_time(values) if time else Input(values, masked=True)


class CNN1D(SequenceModel):
    """Three convolutions over time, each with pooling."""

    def inputs(self, features: Features) -> dict[str, Input]:
        return {
            name: replace(
                one,
                values=one.values.swapaxes(1, 2),
                shared_axes=(2,) if one.shared_axes else (),
                masked=False,
            )
            for name, one in super().inputs(features).items()
        }

    def build(self, shapes: Shapes) -> nn.Module:
        width, dropout = self.settings.width, self.settings.dropout
        stages = [[width // 2], [width], [width]]
        branches = {
            name: ConvNet(shape, stages, [width], dropout=dropout) for name, shape in shapes.items()
        }
        return Fusion(branches, [], self.task.outputs, dropout)


class SpectralCNN(CNN1D):
    """Convolutions over the amplitude spectra of pupil and gaze."""

    INPUTS = "gaze"

    def needs(self, inputs: Inputs) -> Needs:
        sets = offered_sets(inputs, EYE_SEQUENCES)
        return require_sets(sets, inputs, "spectral_cnn", "eye-tracker recordings")

    def inputs(self, features: Features) -> dict[str, Input]:
        return {name: Input(amplitude_spectra(one.values)) for name, one in features.blocks.items()}


def amplitude_spectra(sequence: np.ndarray) -> np.ndarray:
    """Map (rows, steps, channels) to (rows, channels, frequencies). A gap takes the row's mean."""
    means = average_steps(sequence, 1)
    filled = np.where(np.isnan(sequence), means, sequence)
    return np.abs(np.fft.rfft(filled, axis=1, norm="forward")).swapaxes(1, 2)


class LSTM(SequenceModel):
    """An LSTM, averaged over the measured steps."""

    class SETTINGS(LayerSettings):
        layers: PositiveInt = 1

    def build(self, shapes: Shapes) -> nn.Module:
        width, layers = self.settings.width, self.settings.layers
        branches = {
            name: Recurrent(Dense(channels), width, layers)
            for name, (_, channels) in shapes.items()
        }
        return Fusion(branches, [width], self.task.outputs, self.settings.dropout)


class CNNTransformer(SequenceModel):
    """Convolutions under a plain transformer: ICTD's branches without its additions."""

    SETTINGS = TransformerSettings

    def build(self, shapes: Shapes) -> nn.Module:
        branches = {name: {name: shape} for name, shape in shapes.items()}
        return ICTD(branches, self.task.outputs, iffn=False, **self.settings.sizes)
