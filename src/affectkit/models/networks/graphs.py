"""Networks on a graph of the electrodes: `GraphModel`, and the baselines `dgcnn` and `rgnn`.

DGCNN is Chebyshev graph convolution over one graph that is learnt with the weights. RGNN, from
"EEG-Based Emotion Recognition Using Regularized Graph Neural Networks", is simple graph convolution
over a sparse, signed graph that is initialised from the electrodes' distances.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from affectkit.errors import InputError, listed
from affectkit.features.blocks import Features
from affectkit.features.recipe import Inputs, Needs
from affectkit.models.networks.inputs import TIME_AXES, default_sets
from affectkit.models.networks.layers import times_each
from affectkit.models.networks.model import NetworkModel, Shapes
from affectkit.models.training.data import Input
from affectkit.models.training.objective import Outputs
from affectkit.models.training.settings import AdversarialSettings, TrainingSettings
from affectkit.signals.eeg.montage import positions

NODE_AXES = {"channel", "pair"}
WINDOW_S = 1.0
STRONGEST_CONNECTIONS = 10
# At this distance on the unit sphere, about a fifth of a 62-electrode cap's edges exceed 0.1.
NEIGHBOUR_DISTANCE = 0.25
# The negative weight between mirror electrodes. At 1, a pair's values cancel in mean pooling when
# there are few electrodes, and the asymmetry is lost.
OPPOSITION = 0.2


class GraphModel(NetworkModel):
    """A network over (nodes, bands) per window. Nodes are electrodes, or pairs of them."""

    INPUTS = "eeg: de, or --set psd, dasm, rasm, dcau"
    STACKS = True

    def needs(self, inputs: Inputs) -> Needs:
        if "eeg" not in inputs.available:
            found = listed([*inputs.available, *inputs.column_blocks])
            raise InputError(
                f"{type(self).__name__.removesuffix('Model')} needs EEG, and the inputs are: "
                f"{found}. Add an 'eeg' column of recordings, or choose another --model."
            )
        return Needs(default_sets(inputs, "eeg", ["de"]), WINDOW_S)

    @property
    def nodes(self) -> list[str]:
        labels = [label for name in self.axes for label in self.axes[name][self._node_axis(name)]]
        return list(dict.fromkeys(labels))

    def inputs(self, features: Features) -> dict[str, Input]:
        """Concatenate the sets by node. A node that a set lacks is NaN there."""
        nodes, parts = self.nodes, []
        for name, block in features.blocks.items():
            axis = self._node_axis(name)
            values = np.moveaxis(block.values, 1 + list(block.axes).index(axis), 1)
            values = values.reshape(*values.shape[:2], np.prod(values.shape[2:], dtype=int))
            part = np.full((len(values), len(nodes), values.shape[2]), np.nan, np.float32)
            part[:, [nodes.index(label) for label in block.axes[axis]]] = values
            parts.append(part)
        return {"eeg": Input(np.concatenate(parts, axis=2) if len(parts) > 1 else parts[0])}

    def graph_details(self, graph: np.ndarray) -> dict[str, Any]:
        """The strongest `connections` of a graph, as [node, node, weight]."""
        nodes, (first, second) = self.nodes, np.triu_indices(len(graph), k=1)
        weights = ((graph + graph.T) / 2)[first, second]
        strongest = np.argsort(-np.abs(weights), kind="stable")[:STRONGEST_CONNECTIONS]
        edges = [[nodes[first[k]], nodes[second[k]], float(weights[k])] for k in strongest]
        return {"connections": edges}

    def _node_axis(self, name: str) -> str:
        axes = [axis for axis in self.axes[name] if axis in NODE_AXES]
        if len(axes) != 1 or not TIME_AXES.isdisjoint(self.axes[name]):
            raise InputError(
                f"--set {name}: a graph network needs a few values for each electrode or pair, "
                f"and this set has the axes {listed(self.axes[name])}. Choose from de, psd, dasm, "
                "rasm and dcau."
            )
        return axes[0]


def scalp_graph(nodes: Sequence[str], opposites: bool = False) -> Tensor:
    """Edges that fall with the square of distance, from 1. Unplaced nodes have only a self-loop.

    With `opposites`, the edge between mirror images is negative, to carry their asymmetry.
    """
    places = positions(nodes)
    distance = np.linalg.norm(places[:, None] - places, axis=2)
    graph = np.nan_to_num((NEIGHBOUR_DISTANCE / np.maximum(distance, NEIGHBOUR_DISTANCE)) ** 2)
    if opposites:
        mirrored = np.linalg.norm(places[:, None] * [-1, 1, 1] - places, axis=2) < 0.05
        graph[mirrored] = -OPPOSITION
    np.fill_diagonal(graph, 1)
    return torch.tensor(graph, dtype=torch.float32)


def normalised(adjacency: Tensor) -> Tensor:
    """D^-½ A D^-½, shape (nodes, nodes). Edges may be negative, so degrees sum their sizes."""
    degree = adjacency.abs().sum(dim=1)
    scale = (degree + (degree == 0)).rsqrt()
    return scale[:, None] * adjacency * scale


class DGCNN(nn.Module):
    """Maps features of shape (batch, nodes, bands) to logits, through `order` Chebyshev terms."""

    def __init__(
        self, nodes: int, bands: int, outputs: int, width: int = 32, order: int = 2, dense: int = 64
    ) -> None:
        super().__init__()
        self.order = order
        self.adjacency = nn.Parameter(nn.init.xavier_normal_(torch.empty(nodes, nodes)))
        self.project = nn.Linear(order * bands, width, bias=False)
        self.classify = nn.Sequential(
            nn.ReLU(inplace=True),
            nn.Flatten(),
            nn.Linear(nodes * width, dense),
            nn.ReLU(),
            nn.Linear(dense, outputs),
        )

    def forward(self, eeg: Tensor) -> Tensor:
        return self.classify(times_each(self.project.weight, self.chebyshev_terms(eeg).mT))

    def graph(self) -> Tensor:
        return normalised(self.adjacency.relu())

    def chebyshev_terms(self, eeg: Tensor) -> Tensor:
        """Tₖ(L − I) X for each k, side by side: shape (batch, nodes, order × bands)."""
        shifted_laplacian = -self.graph().T
        # With nodes last, one matrix product serves the whole batch.
        terms = [eeg.mT.contiguous()]
        for k in range(1, self.order):
            spread = terms[-1] @ shifted_laplacian
            terms.append(spread if k == 1 else 2 * spread - terms[-2])
        return torch.cat(terms, dim=1).mT


class DGCNNSettings(TrainingSettings):
    weight_decay: NonNegativeFloat = 1e-4
    width: PositiveInt = 32
    order: PositiveInt = 2


class DGCNNModel(GraphModel):
    """A graph network that learns one graph of the electrodes."""

    SETTINGS = DGCNNSettings

    def build(self, shapes: Shapes) -> DGCNN:
        nodes, bands = shapes["eeg"]
        return DGCNN(nodes, bands, self.task.outputs, self.settings.width, self.settings.order)

    def details(self, features: Features) -> dict[str, Any]:
        return super().details(features) | self.graph_details(self.module.graph().detach().numpy())


class RGNN(nn.Module):
    """Maps features of shape (batch, nodes, bands) to logits. `adjacency` is the first graph."""

    def __init__(
        self,
        adjacency: Tensor,
        bands: int,
        outputs: int,
        width: int = 32,
        hops: int = 2,
        dropout: float = 0.7,
    ) -> None:
        super().__init__()
        self.hops = hops
        self.edges = nn.Parameter(adjacency.tril())
        self.project = nn.Linear(bands, width)
        self.decide = nn.Sequential(nn.Dropout(dropout), nn.Linear(width, outputs))

    def forward(self, eeg: Tensor) -> Tensor:
        return self.classify(self.embed(eeg))

    def adjacency(self) -> Tensor:
        return self.edges.tril() + self.edges.tril(-1).T

    def graph(self) -> Tensor:
        return normalised(self.adjacency())

    def embed(self, eeg: Tensor) -> Tensor:
        """Each node's state, shape (batch, nodes, width), which the domain classifier sees."""
        spread = eeg.mT @ torch.linalg.matrix_power(self.graph(), self.hops)
        return self.project(spread.mT).relu()

    def classify(self, nodes: Tensor) -> Tensor:
        return self.decide(nodes.mean(dim=1))


class RGNNSettings(AdversarialSettings):
    batch_size: int = Field(default=16, ge=2)
    learning_rate: PositiveFloat = 0.01
    label_smoothing: float = Field(default=0.1, ge=0, lt=1)
    width: PositiveInt = 32
    hops: PositiveInt = 2
    dropout: float = Field(default=0.7, ge=0, lt=1)
    sparsity: NonNegativeFloat = 1e-4


class RGNNModel(GraphModel):
    """A graph network with a sparse graph, soft labels, and a domain adversary on every node."""

    SETTINGS = RGNNSettings

    def build(self, shapes: Shapes) -> RGNN:
        own = self.settings.model_dump(include={"width", "hops", "dropout"})
        graph = scalp_graph(self.nodes, opposites=True)
        return RGNN(graph, shapes["eeg"][1], self.task.outputs, **own)

    def outputs(self, module: RGNN, inputs: Mapping[str, Tensor]) -> Outputs:
        nodes = module.embed(**inputs)
        penalty = self.settings.sparsity * module.adjacency().abs().sum()
        return Outputs(module.classify(nodes), nodes, penalty)

    def details(self, features: Features) -> dict[str, Any]:
        return super().details(features) | self.graph_details(self.module.graph().detach().numpy())
