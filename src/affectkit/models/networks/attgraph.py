"""AttGraph: graph convolutions over a graph that attention draws anew for every window.

From "EEG Emotion Recognition Using AttGraph: A Multi-Dimensional Attention-Based Dynamic Graph
Convolutional Network", whose equations the comments number.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor, nn

from affectkit.features.blocks import Block, Features
from affectkit.features.recipe import Inputs, Needs
from affectkit.models.networks.graphs import GraphModel, normalised, scalp_graph
from affectkit.models.networks.inputs import default_sets
from affectkit.models.networks.layers import times_each
from affectkit.models.networks.method import (
    COVARIANCES,
    VIEW_FEATURES,
    VIEWS,
    ElectrodeFeatures,
    Method,
    Shortcut,
)
from affectkit.models.networks.mixing import mix_both_ways
from affectkit.models.networks.model import Shapes
from affectkit.models.training.data import Input
from affectkit.models.training.device import choose_device, reproducibly
from affectkit.models.training.loop import TrainingRun
from affectkit.models.training.objective import Outputs, with_noise
from affectkit.models.training.settings import AdversarialSettings, MethodSettings

# A large initial kernel makes nodes attend to similar nodes; a small one averages them all.
KERNEL_AT_START = 3.0
WHITENING_FLOOR = 0.03
MOST_WHITENING_ROWS = 8192


class Whitening(nn.Module):
    """ZCA whitening: decorrelates the inputs, while each output still belongs to one electrode.

    The paper has no such step. It is the identity until `fit` is called.
    """

    matrix: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("matrix", torch.eye(size))

    def forward(self, eeg: Tensor) -> Tensor:
        return (eeg.flatten(1) @ self.matrix).view_as(eeg)

    def fit(self, eeg: Tensor, classes: Tensor) -> None:
        """Fit to the within-class covariance of standardised rows; few rows are shrunk more."""
        every = 1 + len(eeg) // MOST_WHITENING_ROWS
        values, classes = eeg[::every].flatten(1).clone(), classes[::every]
        for one in classes.unique():
            values[classes == one] -= values[classes == one].mean(dim=0)
        variances, directions = torch.linalg.eigh(values.T @ values / len(values))
        floor = max(WHITENING_FLOOR, len(self.matrix) / len(values))
        gains = (variances + floor).rsqrt()
        matrix = directions * gains @ directions.T
        spread = (eeg[::every].flatten(1) @ matrix).square().mean().sqrt()
        self.matrix.copy_(matrix / spread.clamp(min=1e-6))


class ViewNodes(nn.Module):
    """Gives each node some columns of its views as they are, and then a few learnt features."""

    def __init__(self, bands: slice, features: ElectrodeFeatures) -> None:
        super().__init__()
        self.bands, self.features = bands, features

    def forward(self, views: Tensor) -> Tensor:
        return torch.cat([views[:, :, self.bands], self.features(views)], dim=2)


class AttentionConvolution(nn.Module):
    """Maps (batch, nodes, features) to (batch, nodes, width)."""

    def __init__(self, features: int, width: int) -> None:
        super().__init__()
        self.project = nn.Linear(features, width, bias=False)
        self.kernel = nn.Parameter(KERNEL_AT_START * torch.eye(width))
        nn.init.orthogonal_(self.project.weight)

    def forward(self, nodes: Tensor) -> Tensor:
        mixed, _ = self._mix(nodes)
        return times_each(self.project.weight / 2, mixed).mT  # (3) and (4)

    def graph(self, nodes: Tensor) -> Tensor:
        """The symmetric graph of (3), shape (batch, nodes, nodes)."""
        _, attention = self._mix(nodes)
        return (attention + attention.mT) / 2

    def _mix(self, nodes: Tensor) -> tuple[Tensor, Tensor]:
        """With H = X W of (1), the scores H A Hᵀ of (2) are X (W A Wᵀ) Xᵀ.

        So the first layer mixes X itself, which needs no gradient. The node axis is last because it
        is the long one, which vectorises well.
        """
        weight = self.project.weight
        return mix_both_ways(weight.T @ self.kernel @ weight, nodes.mT)


class FixedConvolution(nn.Module):
    """The ablation: a plain graph convolution over one given, normalised graph."""

    adjacency: Tensor

    def __init__(self, features: int, width: int, adjacency: Tensor) -> None:
        super().__init__()
        self.project = nn.Linear(features, width, bias=False)
        self.register_buffer("adjacency", normalised(adjacency))

    def forward(self, nodes: Tensor) -> Tensor:
        return self.adjacency @ self.project(nodes)

    def graph(self, nodes: Tensor) -> Tensor:
        return self.adjacency.expand(len(nodes), -1, -1)


class GlobalAttention(nn.Module):
    """The weights β of (5), shape (batch, nodes), from each node's features and its own bias."""

    def __init__(self, nodes: int, width: int) -> None:
        super().__init__()
        self.by_features = nn.Parameter(torch.zeros(width))
        self.by_place = nn.Parameter(torch.zeros(nodes))

    def forward(self, nodes: Tensor) -> Tensor:
        return ((nodes * self.by_features).sum(dim=-1) + self.by_place).softmax(dim=-1)


class AttGraph(nn.Module):
    """Maps features of shape (batch, nodes, bands) to logits.

    A `fixed_graph`, shape (nodes, nodes) with self-loops, replaces the attention convolutions.
    Without `global_attention` the nodes are summed; if it is "uniform" they all weigh the same.
    `views` take the whitening's place, and make the bands from wider inputs.

    >>> sum(weights.numel() for weights in AttGraph(nodes=62, bands=5, outputs=3).parameters())
    76529
    """

    def __init__(
        self,
        nodes: int,
        bands: int,
        outputs: int,
        width: int = 8,
        layers: int = 2,
        dense: Sequence[int] = (128, 64, 64),
        fixed_graph: Tensor | None = None,
        global_attention: Literal["uniform"] | bool = True,
        views: ViewNodes | None = None,
        shortcut: Shortcut | None = None,
    ) -> None:
        super().__init__()
        self.whiten: nn.Module = views or Whitening(nodes * bands)
        self.shortcut = shortcut
        self.convolutions = nn.Sequential()
        for features in [bands] + [width] * (layers - 1):
            self.convolutions.append(
                AttentionConvolution(features, width)
                if fixed_graph is None
                else FixedConvolution(features, width, fixed_graph)
            )
        self.global_attention = GlobalAttention(nodes, width) if global_attention else None
        if self.global_attention is not None:
            self.global_attention.requires_grad_(global_attention != "uniform")
        # β sums to 1, which makes Z′ tiny. Without this gain, training starts on a plateau.
        self.gain = nodes if global_attention else 1
        self.dense = nn.Sequential()
        for before, after in pairwise([nodes * width if global_attention else width, *dense]):
            self.dense.extend(nn.Sequential(nn.Linear(before, after), nn.ReLU()))
        self.dense.append(nn.Linear(dense[-1], outputs))

    def forward(self, eeg: Tensor) -> Tensor:
        return self.outputs(self.whiten(eeg)).logits

    def embed(self, whitened: Tensor) -> Tensor:
        """Z′ of (5), flattened: what both the dense layers and the domain classifier see."""
        nodes = self.convolutions(whitened)
        if self.global_attention is None:
            return nodes.sum(dim=1)
        return (self.global_attention(nodes)[..., None] * nodes).flatten(1)

    def classify(self, embedding: Tensor) -> Tensor:
        return self.dense(self.gain * embedding)  # (6)

    def outputs(self, whitened: Tensor) -> Outputs:
        embedding = self.embed(whitened)
        logits = self.classify(embedding)
        if self.shortcut:
            logits = logits + self.shortcut(whitened[:, :, -VIEW_FEATURES:])
        return Outputs(logits, embedding)

    def attention(self, eeg: Tensor) -> dict[str, Tensor]:
        """`graph`, (batch, nodes, nodes), the mean over layers; and `nodes`, the weights β."""
        graphs, nodes = [], self.whiten(eeg)
        for layer in self.convolutions.children():
            graphs.append(layer.graph(nodes))  # type: ignore[operator]
            nodes = layer(nodes)
        weights = {"graph": torch.stack(graphs).mean(dim=0)}
        if self.global_attention is not None:
            weights["nodes"] = self.global_attention(nodes)
        return weights


class AttGraphSettings(MethodSettings, AdversarialSettings):
    PAPER: ClassVar = {
        "learning_rate": 0.01,
        "epochs": 40,
        "alpha": 0.1,
        "noise": 0,
        "whiten": False,
    }

    alpha: NonNegativeFloat = 0.01
    noise: NonNegativeFloat = 0.8
    whiten: bool = True
    shortcut: bool = True
    """Whether the EEG's views also reach the output by a linear path."""
    width: PositiveInt = 8
    layers: PositiveInt = 2
    graph: Literal["attention", "fixed"] = "attention"
    global_attention: Literal["uniform"] | bool = True


class AttGraphModel(Method, GraphModel):
    """Attention draws a graph of the electrodes for every window; an adversary hides the person."""

    SETTINGS = AttGraphSettings
    INPUTS = "eeg: covariance, power and waveform, or --set de, psd, dasm, rasm, dcau"

    def needs(self, inputs: Inputs) -> Needs:
        needs = super().needs(inputs)
        if self.settings.paper or not inputs.offers("log_covariance"):
            return needs
        sets = default_sets(inputs, "eeg", VIEWS)
        return Needs(sets) if set(sets) & set(COVARIANCES) else needs

    @property
    def views(self) -> dict[str, Block]:
        """None beside any other set, since all nodes must have the same kind of features."""
        views = super().views
        return views if len(views) == len(self.axes) else {}

    @property
    def nodes(self) -> list[str]:
        return list(self.electrodes) if self.views else super().nodes

    def build(self, shapes: Shapes) -> AttGraph:
        nodes, bands = shapes["eeg"]
        own = self.settings.model_dump(include={"width", "layers", "global_attention"})
        fixed_graph = scalp_graph(self.nodes) if self.settings.graph == "fixed" else None
        if self.views:
            passed = self._relative_bands()
            bands = passed.stop - passed.start + VIEW_FEATURES
            own |= {"views": ViewNodes(passed, self.views_layer()), "shortcut": self.shortcut()}
        return AttGraph(nodes, bands, self.task.outputs, fixed_graph=fixed_graph, **own)

    def _relative_bands(self) -> slice:
        """The views' columns of power relative to both other bands and other electrodes."""
        stop = 0
        for name, view in self.views.items():
            stop += view.values.shape[2]
            if name == "relative_power":
                return slice(stop - len(self.axes[name]["band"]), stop)
        return slice(0, 0)

    def inputs(self, features: Features) -> dict[str, Input]:
        if self.views:
            return {"eeg": self.views_input(features)}
        # Noise comes after the whitening, which would otherwise magnify it.
        return {"eeg": replace(super().inputs(features)["eeg"], noisy=False)}

    def pretrain(self, inputs: Mapping[str, Tensor], classes: Tensor) -> None:
        if self.settings.whiten and not self.views:
            self.module.whiten.fit(inputs["eeg"], classes)

    def outputs(self, module: AttGraph, inputs: Mapping[str, Tensor]) -> Outputs:
        noise = 0 if isinstance(module.whiten, ViewNodes) else self.settings.noise
        return module.outputs(with_noise(module.whiten(inputs["eeg"]), noise))

    def _train(self, runs: Sequence[TrainingRun]) -> None:
        """The whitening learns nothing here, so each row passes it once and not in every epoch."""
        networks: list[Any] = [run.objective.network for run in runs]
        layers = [network.whiten for network in networks]
        if any(isinstance(layer, ViewNodes) for layer in layers):
            super()._train(runs)
            return
        device = choose_device(self.task.device)
        for run, network, layer in zip(runs, networks, layers, strict=True):
            with reproducibly(self.task.seed, device):
                eeg = layer.to(device)(torch.as_tensor(run.examples.inputs["eeg"], device=device))
            run.examples = replace(run.examples, inputs={"eeg": eeg.cpu().numpy()})
            network.whiten = nn.Identity()
        super()._train(runs)
        for network, layer in zip(networks, layers, strict=True):
            network.whiten = layer.cpu()

    def details(self, features: Features) -> dict[str, Any]:
        predicted = self.predict(features).argmax(axis=1)
        codes, counts = np.unique(predicted, return_counts=True)
        parts = [self.attention(features.take(predicted == code)) for code in codes]
        attention = {
            name: np.average([one[name] for one in parts], axis=0, weights=counts)
            for name in parts[0]
        }
        by_class = {
            self.task.classes[code]: self._maps(one)
            for code, one in zip(codes, parts, strict=True)
            if self.task.categories
        }
        maps = {"maps": self._maps(attention), "maps_by_class": by_class}
        return super().details(features) | self.graph_details(attention["graph"]) | maps

    def _maps(self, attention: Mapping[str, np.ndarray]) -> dict[str, dict[str, float]]:
        by_node = {}
        if self.settings.graph == "attention":
            by_node["Graph attention"] = attention["graph"].mean(axis=0)
        if self.settings.global_attention is True:
            by_node["Global attention"] = attention["nodes"]
        return {
            title: dict(zip(self.nodes, weights.tolist(), strict=True))
            for title, weights in by_node.items()
        }
