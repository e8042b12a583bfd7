"""Baselines that set the two hemispheres against each other: `bidann` and `bihdm`.

They follow "A Bi-Hemisphere Domain Adversarial Neural Network Model for EEG Emotion Recognition"
and "A Novel Bi-Hemispheric Discrepancy Model for EEG Emotion Recognition".
"""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from affectkit.errors import InputError, listed
from affectkit.features.blocks import Block, Features
from affectkit.features.recipe import Inputs, Needs
from affectkit.models.networks.inputs import (
    ENTROPY_OVER_TIME,
    offered_sets,
    over_time,
    require_sets,
)
from affectkit.models.networks.layers import Dense, Fusion, Recurrent
from affectkit.models.networks.model import NetworkModel, Shapes
from affectkit.models.training.data import Input
from affectkit.models.training.objective import Outputs
from affectkit.models.training.settings import AdversarialSettings
from affectkit.signals.eeg.montage import in_scalp_order, left_right_pairs


def mirror_images(channels: Sequence[str]) -> dict[str, str]:
    """Each left electrode with its right one, row by row. One that has none stands on both sides.

    >>> mirror_images(["O2", "F4", "Fz", "O1", "F3"])
    {'F3': 'F4', 'Fz': 'Fz', 'O1': 'O2'}
    """
    names = in_scalp_order(channels)
    try:
        pairs = {names[left]: names[right] for left, right in left_right_pairs(names)}
    except InputError as error:
        raise InputError(
            f"This model compares the hemispheres, and the channels {listed(names)} hold no pair "
            "such as F3 and F4. Give the channels their standard names in study.toml, or choose "
            "another --model."
        ) from error
    return {name: pairs.get(name, name) for name in names if name not in pairs.values()}


def by_column(electrodes: Sequence[str]) -> list[int]:
    """Places in a list that goes row by row, to go front to back from the outermost column in.

    >>> by_column(["F7", "F3", "Fz", "T7", "C3"])
    [0, 3, 1, 4, 2]
    """
    numbers = [int(re.sub(r"\D", "", name) or 0) for name in electrodes]
    return sorted(range(len(numbers)), key=lambda place: -numbers[place])


def _sides(block: Block) -> dict[str, np.ndarray]:
    pairs = mirror_images(block.axes["channel"])
    sides = {"left": list(pairs), "right": list(pairs.values())}
    return {side: block.select("channel", names).values for side, names in sides.items()}


class HemisphereSettings(AdversarialSettings):
    learning_rate: PositiveFloat = 3e-3
    width: PositiveInt = 32


class BiDANNModel(NetworkModel):
    """An LSTM for each hemisphere, with a domain adversary on each and on both."""

    class SETTINGS(HemisphereSettings):
        dropout: float = Field(default=0.3, ge=0, lt=1)

    INPUTS = "eeg"

    def needs(self, inputs: Inputs) -> Needs:
        return require_sets(offered_sets(inputs, ENTROPY_OVER_TIME)[:1], inputs, "bidann", "EEG")

    def inputs(self, features: Features) -> dict[str, Input]:
        (block,) = features.blocks.values()
        shape = len(features), len(block.axes.get("step", ())) or 1, -1
        return {side: over_time(one.reshape(shape)) for side, one in _sides(block).items()}

    def build(self, shapes: Shapes) -> Fusion:
        width = self.settings.width
        branches = {side: Recurrent(Dense(shape[1]), width) for side, shape in shapes.items()}
        return Fusion(branches, [width], self.task.outputs, self.settings.dropout)

    def outputs(self, module: Fusion, inputs: Mapping[str, Tensor]) -> Outputs:
        """The adversary judges three views: the left alone, the right alone, and both."""
        left, right = module.embed(**inputs)
        blank = torch.zeros_like(left)
        views = [torch.cat(one, dim=1) for one in ((left, blank), (blank, right), (left, right))]
        return Outputs(module.classifier(views[-1]), torch.stack(views, dim=1))


class Discrepancy(nn.Module):
    """One walk over both hemispheres: (batch, electrodes, bands) twice to (batch, nodes, 16)."""

    NODES, WIDTH = 6, 16

    def __init__(self, electrodes: int, bands: int, width: int) -> None:
        super().__init__()
        self.left = nn.RNN(bands, width, batch_first=True)
        self.right = nn.RNN(bands, width, batch_first=True)
        self.difference = nn.RNN(width, width, batch_first=True)
        self.project = nn.Sequential(nn.Linear(electrodes, self.NODES), nn.LeakyReLU())
        self.narrow = nn.Linear(width, self.WIDTH, bias=False)

    def forward(self, left: Tensor, right: Tensor) -> Tensor:
        states, _ = self.difference(self.left(left)[0] - self.right(right)[0])
        return self.narrow(self.project(states.mT).mT)


class BiHDM(nn.Module):
    """Takes each side as (batch, electrodes, bands), row by row. `columns` is the other order."""

    def __init__(self, columns: Sequence[int], bands: int, outputs: int, width: int = 32) -> None:
        super().__init__()
        self.columns = list(columns)
        self.horizontal = Discrepancy(len(columns), bands, width)
        self.vertical = Discrepancy(len(columns), bands, width)
        self.classify = nn.Linear(Discrepancy.NODES * Discrepancy.WIDTH, outputs)

    def forward(self, left: Tensor, right: Tensor) -> Tensor:
        return self.classify(self.embed(left, right))

    def embed(self, left: Tensor, right: Tensor) -> Tensor:
        vertical = self.vertical(left[:, self.columns], right[:, self.columns])
        return (self.horizontal(left, right) + vertical).flatten(1)


class BiHDMModel(NetworkModel):
    """Recurrent networks that walk over the two hemispheres, and learn from their difference."""

    SETTINGS = HemisphereSettings
    INPUTS = "eeg"

    def needs(self, inputs: Inputs) -> Needs:
        return require_sets(offered_sets(inputs, ["de"]), inputs, "bihdm", "EEG")

    def inputs(self, features: Features) -> dict[str, Input]:
        return {
            side: Input(np.ascontiguousarray(one.mT))
            for side, one in _sides(features["de"]).items()
        }

    def build(self, shapes: Shapes) -> BiHDM:
        columns = by_column(list(mirror_images(self.axes["de"]["channel"])))
        return BiHDM(columns, shapes["left"][1], self.task.outputs, self.settings.width)

    def outputs(self, module: BiHDM, inputs: Mapping[str, Tensor]) -> Outputs:
        embedding = module.embed(**inputs)
        return Outputs(module.classify(embedding), embedding)
