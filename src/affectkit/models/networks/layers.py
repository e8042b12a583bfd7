"""Layers that several networks share.

A mask is a float tensor: 1 where measured, else 0. An attention layer's `weights` method takes the
arguments of its `forward`.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


def masked(values: Tensor, mask: Tensor) -> Tensor:
    """Set masked values to 0. Multiplying by the mask would let NaN through."""
    return torch.where(mask > 0, values, 0.0)


def masked_mean(sequence: Tensor, mask: Tensor) -> Tensor:
    """Average (batch, steps, width) over the steps that `mask` (batch, steps) keeps; 0 if none."""
    weights = mask / mask.sum(dim=1, keepdim=True).clamp(min=1e-6)
    return (sequence * weights.unsqueeze(-1)).sum(dim=1)


def times_each(matrix: Tensor, batch: Tensor) -> Tensor:
    """`matrix @ batch` as a batched product, which is faster than a tall, thin one."""
    return matrix.expand(batch.shape[0], -1, -1).bmm(batch)


def dense(widths: Sequence[int], dropout: float) -> nn.Sequential:
    """Linear layers from each width to the next, each followed by ReLU and dropout."""
    layers: list[nn.Module] = []
    for before, after in pairwise(widths):
        layers += [nn.Linear(before, after), nn.ReLU(), nn.Dropout(dropout)]
    return nn.Sequential(*layers)


def initialise_for_relu(network: nn.Module) -> None:
    """He initialisation. With PyTorch's default, activations vanish in a deep plain stack."""
    for layer in network.modules():
        if isinstance(layer, nn.Linear | nn.Conv1d | nn.Conv2d | nn.Conv3d):
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)


@torch.no_grad()
def start_near_identity(network: nn.Module) -> None:
    """Start convolutions near the identity; narrow random ones lose much of their input."""
    layers = [layer for layer in network.modules() if isinstance(layer, nn.Conv2d | nn.Conv3d)]
    for layer in layers:
        layer.weight.mul_(0.1).add_(nn.init.dirac_(torch.empty_like(layer.weight)))
    # A bias of 1 makes most standardised values positive, so that the ReLU passes them.
    layers[0].bias[: layers[0].in_channels] = 1  # type: ignore[index]


class ConvNet(nn.Module):
    """Maps (batch, channels, *space), with one to three axes of space, to (batch, widths[-1]).

    Each stage lists the widths of its convolutions, of size 3 with ReLU. With `pool`, every stage
    ends by halving the space. Dense layers of `widths` follow.
    """

    def __init__(
        self,
        shape: Sequence[int],
        stages: Sequence[Sequence[int]],
        widths: Sequence[int],
        pool: bool = True,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        channels, *space = shape
        convolution = (nn.Conv1d, nn.Conv2d, nn.Conv3d)[len(space) - 1]
        pooling = (nn.MaxPool1d, nn.MaxPool2d, nn.MaxPool3d)[len(space) - 1]
        self.convolutions = nn.Sequential()
        for stage in stages:
            for width in stage:
                self.convolutions.extend([convolution(channels, width, 3, padding=1), nn.ReLU()])
                channels = width
            if pool:
                self.convolutions.append(pooling(tuple(min(2, size) for size in space)))
                space = [max(1, size // 2) for size in space]
        self.dense = dense([channels * math.prod(space), *widths], dropout)
        self.width = widths[-1]
        initialise_for_relu(self)

    def forward(self, values: Tensor) -> Tensor:
        return self.dense(self.convolutions(values).flatten(1))


class Dense(nn.Module):
    """Maps (batch, features) to (batch, widths[-1]). Without widths it passes them on."""

    def __init__(self, features: int, widths: Sequence[int] = (), dropout: float = 0.0) -> None:
        super().__init__()
        self.layers = dense([features, *widths], dropout)
        self.width = (features, *widths)[-1]

    def forward(self, values: Tensor) -> Tensor:
        return self.layers(values)


class Recurrent(nn.Module):
    """Maps (batch, steps, ...) to (batch, width): an LSTM's mean output over the measured steps.

    `frame` first maps each step to a vector of `frame.width`.
    """

    def __init__(self, frame: ConvNet | Dense, width: int, layers: int = 1) -> None:
        super().__init__()
        self.frame = frame
        self.lstm = nn.LSTM(frame.width, width, layers, batch_first=True)
        self.width = width

    def forward(self, sequence: Tensor, mask: Tensor) -> Tensor:
        frames = self.frame(masked(sequence, mask).flatten(0, 1))
        outputs, _ = self.lstm(frames.unflatten(0, (-1, sequence.shape[1])))
        return masked_mean(outputs, mask.flatten(2).amax(dim=2))


class Fusion(nn.Module):
    """A branch for each named input, concatenated under dense layers that give the logits.

    A branch has a `width`. It gets its input and, where there is one, `<name>_mask`.
    """

    def __init__(
        self, branches: Mapping[str, Any], hidden: Sequence[int], outputs: int, dropout: float
    ) -> None:
        super().__init__()
        self.branches = nn.ModuleDict(branches)
        widths = [sum(branch.width for branch in branches.values()), *hidden]
        self.classifier = dense(widths, dropout).append(nn.Linear(widths[-1], outputs))

    def embed(self, **inputs: Tensor) -> list[Tensor]:
        return [
            branch(*(inputs[key] for key in (name, f"{name}_mask") if key in inputs))
            for name, branch in self.branches.items()
        ]

    def forward(self, **inputs: Tensor) -> Tensor:
        return self.classifier(torch.cat(self.embed(**inputs), dim=1))


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """Softmax over the last axis among what `mask` keeps; all 0 where it keeps nothing."""
    return (scores + _additive_mask(mask)).softmax(dim=-1) * mask


def _additive_mask(mask: Tensor) -> Tensor:
    # Finite, so that a row with nothing to attend to gives no NaN.
    return (mask - 1) * 1e4


def sinusoidal_positions(steps: int, width: int) -> Tensor:
    """Shape (steps, width): sin(position / 10000^(2i / width)) at 2i, and its cosine at 2i + 1."""
    angles = torch.arange(steps).unsqueeze(1) / 10000 ** (torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)[:, :width]


class Attention(nn.Module):
    """Multi-head attention of `tokens` to the part of a `context` that its mask keeps.

    Tokens that have no context at all receive 0.
    """

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width)
        self.value = nn.Linear(width, width)
        self.output = nn.Linear(width, width)

    def forward(self, tokens: Tensor, context: Tensor, mask: Tensor) -> Tensor:
        mixed = functional.scaled_dot_product_attention(
            self._by_head(self.query(tokens)),
            self._by_head(self.key(context)),
            self._by_head(self.value(context)),
            attn_mask=_additive_mask(mask)[:, None, None],
        )
        return self.output(mixed.transpose(1, 2).flatten(2)) * mask.amax(dim=1)[:, None, None]

    def weights(self, tokens: Tensor, context: Tensor, mask: Tensor) -> Tensor:
        """Shape (batch, heads, tokens, context). `forward` uses a fused kernel instead."""
        queries, keys = self._by_head(self.query(tokens)), self._by_head(self.key(context))
        scores = queries @ keys.transpose(-1, -2) / queries.shape[-1] ** 0.5
        return masked_softmax(scores, mask[:, None, None])

    def _by_head(self, tokens: Tensor) -> Tensor:
        return tokens.unflatten(-1, (self.heads, -1)).transpose(1, 2)


class AttentionPool(nn.Module):
    """(batch, tokens, width) to (batch, width), by a learnt weight for each token."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.score = nn.Linear(width, 1, bias=False)
        nn.init.zeros_(self.score.weight)

    def weights(self, tokens: Tensor, mask: Tensor) -> Tensor:
        return masked_softmax(self.score(tokens).squeeze(-1), mask)

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        return (tokens * self.weights(tokens, mask).unsqueeze(-1)).sum(dim=1)


def attention_weights(network: nn.Module, **inputs: Tensor) -> dict[str, Tensor]:
    """Run a network, and return the weights of each layer that has any, by the layer's name."""
    found = {}
    names = {layer: name for name, layer in network.named_modules() if hasattr(layer, "weights")}

    def record(layer: nn.Module, arguments: tuple[Tensor, ...]) -> None:
        found[names[layer]] = layer.weights(*arguments)  # type: ignore[operator]

    hooks = [layer.register_forward_pre_hook(record) for layer in names]
    try:
        with torch.no_grad():
            network(**inputs)
    finally:
        for hook in hooks:
            hook.remove()
    return found
