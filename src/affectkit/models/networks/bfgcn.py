"""The baseline `bfgcn`: convolutions over a graph of phase locking and over a learnt one.

It follows "An Efficient Graph Learning System for Emotion Recognition Inspired by the Cognitive
Prior Graph of EEG Brain Network".
"""

from collections.abc import Mapping

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from affectkit.features.blocks import Features
from affectkit.features.recipe import Inputs, Needs
from affectkit.models.calibration import SubjectStatistics
from affectkit.models.networks.graphs import WINDOW_S, scalp_graph
from affectkit.models.networks.inputs import offered_sets, require_sets
from affectkit.models.networks.layers import dense
from affectkit.models.networks.model import NetworkModel, Shapes
from affectkit.models.training.data import Input
from affectkit.models.training.objective import Outputs
from affectkit.models.training.settings import AdversarialSettings


def spread(graph: Tensor, values: Tensor) -> Tensor:
    """X beside D^-½ A D^-½ X: the first two Chebyshev terms of (batch, nodes, bands)."""
    scale = graph.sum(dim=-1, keepdim=True).clamp(min=1e-6).rsqrt()
    return torch.cat([values, scale * (graph @ (scale * values))], dim=-1)


class Blend(nn.Module):
    """Averages (batch, choices, nodes, width) over the choices, by attention at each node."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.score = nn.Sequential(
            nn.Linear(width, hidden), nn.Tanh(), nn.Linear(hidden, 1, bias=False)
        )

    def forward(self, choices: Tensor) -> Tensor:
        return (self.score(choices).softmax(dim=1) * choices).sum(dim=1)


class BFGCN(nn.Module):
    """Maps `eeg` (batch, nodes, bands) and `locking` (batch, bands, nodes, nodes) to logits.

    Without `locking`, the graph `nearness` stands in for it.
    """

    nearness: Tensor

    def __init__(
        self, nearness: Tensor, bands: int, outputs: int, width: int = 16, dropout: float = 0.3
    ) -> None:
        super().__init__()
        nodes = len(nearness)
        self.register_buffer("nearness", nearness)
        self.adjacency = nn.Parameter(torch.eye(nodes) + torch.randn(nodes, nodes) / nodes**0.5)
        self.learnt, self.functional, self.common = (dense([2 * bands, width], 0) for _ in range(3))
        self.over_bands = Blend(nodes, width)
        self.over_branches = Blend(width, width)
        self.classify = dense([nodes * width, 2 * width], dropout)
        self.classify.append(nn.Linear(2 * width, outputs))

    def forward(self, eeg: Tensor, locking: Tensor | None = None) -> Tensor:
        return self.classify(self.embed(eeg, locking))

    def embed(self, eeg: Tensor, locking: Tensor | None = None) -> Tensor:
        learnt = spread(self.adjacency.relu(), eeg)
        functional = spread(self.nearness if locking is None else self.over_bands(locking), eeg)
        common = (self.common(learnt) + self.common(functional)) / 2
        branches = [self.learnt(learnt), self.functional(functional), common]
        return self.over_branches(torch.stack(branches, dim=1)).flatten(1)


class BFGCNModel(NetworkModel):
    """Graph convolutions over phase locking and over a learnt graph, joined by attention."""

    class SETTINGS(AdversarialSettings):
        learning_rate: PositiveFloat = 3e-3
        width: PositiveInt = 16
        dropout: float = Field(default=0.3, ge=0, lt=1)

    INPUTS = "eeg"

    def needs(self, inputs: Inputs) -> Needs:
        needs = require_sets(offered_sets(inputs, ["de", "plv"]), inputs, "bfgcn", "EEG")
        return needs._replace(window_s=WINDOW_S)

    def statistics(self, recordings: Features) -> SubjectStatistics:
        """Phase locking serves as a graph, so it keeps its range of 0 to 1."""
        return super().statistics(recordings.only(["de"]))

    def inputs(self, features: Features) -> dict[str, Input]:
        inputs = {"eeg": Input(np.ascontiguousarray(features["de"].values.mT))}
        if "plv" in features.blocks:
            inputs["locking"] = Input(features["plv"].values, scaled=False, noisy=False)
        return inputs

    def build(self, shapes: Shapes) -> BFGCN:
        nearness, own = scalp_graph(self.axes["de"]["channel"]), self.settings
        return BFGCN(nearness, shapes["eeg"][1], self.task.outputs, own.width, own.dropout)

    def outputs(self, module: BFGCN, inputs: Mapping[str, Tensor]) -> Outputs:
        embedding = module.embed(**inputs)
        return Outputs(module.classify(embedding), embedding)
