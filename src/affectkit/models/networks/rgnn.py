"""RGNN: simple graph convolution over a sparse, signed graph that starts from the scalp.

From "EEG-Based Emotion Recognition Using Regularized Graph Neural Networks".
"""

import torch
from torch import Tensor, nn


class RGNN(nn.Module):
    """Maps features of shape (batch, nodes, bands) to logits. `adjacency` is where it starts."""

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
        """D^-½ A D^-½, shape (nodes, nodes). Edges may be negative, so degrees sum their sizes."""
        adjacency = self.adjacency()
        scale = adjacency.abs().sum(dim=1).clamp(min=1e-6).rsqrt()
        return scale[:, None] * adjacency * scale

    def embed(self, eeg: Tensor) -> Tensor:
        """Each node's state, shape (batch, nodes, width), which the domain classifier sees."""
        spread = eeg.mT @ torch.linalg.matrix_power(self.graph(), self.hops)
        return self.project(spread.mT).relu()

    def classify(self, nodes: Tensor) -> Tensor:
        return self.decide(nodes.mean(dim=1))
