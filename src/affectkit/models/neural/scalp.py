"""Baselines on differential entropy laid out on the scalp: `cnn2d`, `cnn3d` and `cnn4d`."""

from collections.abc import Sequence
from typing import ClassVar

from pydantic import NonNegativeInt
from torch import nn

from affectkit.features.blocks import Features
from affectkit.features.recipe import Inputs, Needs
from affectkit.models.networks.layers import ConvNet, Fusion, Recurrent
from affectkit.models.neural import arranging
from affectkit.models.neural.settings import LayerSettings
from affectkit.models.training.inputs import Input
from affectkit.models.training.model import NetworkModel, Shapes


class CNN2D(NetworkModel):
    """Convolutions over the scalp, with the bands as a picture's colours."""

    SETTINGS = LayerSettings
    INPUTS = "eeg"
    SETS: ClassVar[tuple[str, ...]] = ("de",)

    def needs(self, inputs: Inputs) -> Needs:
        sets = arranging.offered(inputs, self.SETS)[:1]
        return arranging.needing(sets, inputs, type(self).__name__.lower(), "EEG")

    def inputs(self, features: Features) -> dict[str, Input]:
        return {"eeg": Input(arranging.scalp_grids(features["de"])[:, 0])}

    def build(self, shapes: Shapes) -> nn.Module:
        branches = {"eeg": self.branch(shapes["eeg"])}
        return Fusion(branches, [], self.task.outputs, self.settings.dropout)

    def branch(self, shape: Sequence[int]) -> ConvNet | Recurrent:
        return self.convolutions(shape)

    def convolutions(self, shape: Sequence[int]) -> ConvNet:
        width = self.settings.width
        stages = [[max(1, width // 4)], [width // 2]]
        return ConvNet(shape, stages, [width], dropout=self.settings.dropout)


class CNN3D(CNN2D):
    """Convolutions over the scalp and the bands together."""

    def inputs(self, features: Features) -> dict[str, Input]:
        return {"eeg": Input(arranging.scalp_grids(features["de"]))}


class CNN4D(CNN2D):
    """Convolutions over the scalp at each step, under an LSTM."""

    class SETTINGS(LayerSettings):
        steps: NonNegativeInt = 6
        """Average the EEG's steps down to this many. 0 keeps them all."""

    SETS = arranging.ENTROPY_OVER_TIME

    def inputs(self, features: Features) -> dict[str, Input]:
        (block,) = features.blocks.values()
        grids = arranging.fewer_steps(arranging.scalp_grids(block), self.settings.steps)
        return {"eeg": arranging.over_time(grids)}

    def branch(self, shape: Sequence[int]) -> Recurrent:
        return Recurrent(self.convolutions(shape[1:]), self.settings.width)
