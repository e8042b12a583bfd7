"""ICTD: a CNN-transformer each for pupil and gaze, whose projections are aligned by cosine."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor, nn
from torch.nn import functional

from affectkit.features.blocks import Features
from affectkit.features.recipe import Inputs, Needs
from affectkit.models.networks.inputs import (
    EYE_SEQUENCES,
    blocks_of,
    default_sets,
    offered_sets,
    over_time,
    pupil_and_gaze,
    require_sets,
)
from affectkit.models.networks.layers import (
    Attention,
    attention_weights,
    dense,
    initialise_for_relu,
    masked,
    masked_mean,
    sinusoidal_positions,
)
from affectkit.models.networks.method import Method
from affectkit.models.networks.model import Shapes
from affectkit.models.training.data import Input
from affectkit.models.training.objective import Outputs
from affectkit.models.training.settings import MethodSettings, Optimizer, TransformerSettings

POOLING_SCALES = (8, 16, 32, 64, 128, 256, 512)

Fused = Literal["agreement", "outputs", "projections"]


class PartialConv(nn.Module):
    """A convolution of size 3 over the measured values, rescaled by the share of them.

    Values are (batch, steps, channels), and the mask the same or (batch, steps, 1). Beyond the ends
    nothing is measured. A step with no measured neighbour gives 0.
    """

    def __init__(self, channels: int, width: int, groups: int = 1) -> None:
        super().__init__()
        self.convolution = nn.Conv1d(channels, width, 3, padding=1, groups=groups, bias=False)
        self.bias = nn.Parameter(torch.zeros(width))

    def forward(self, values: Tensor, mask: Tensor) -> Tensor:
        # In a picture of one row the channels stay last in memory. conv1d would copy them.
        row = masked(values, mask).unsqueeze(1).permute(0, 3, 1, 2)
        kernels, groups = self.convolution.weight.unsqueeze(2), self.convolution.groups
        sums = functional.conv2d(row, kernels, padding=(0, 1), groups=groups).squeeze(2).mT
        share = functional.avg_pool1d(mask.mean(dim=2).unsqueeze(1), 3, stride=1, padding=1).mT
        return masked(sums / share.clamp(min=1e-6) + self.bias, share)


class IFFN(nn.Module):
    """The incremental feature feed-forward network: one half of the features gates the other."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.partial = PartialConv(width, width)
        self.widen = nn.Linear(width, 2 * width)
        self.localise = PartialConv(width, width, groups=width)
        self.project = nn.Linear(width, width)

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        first, second = functional.gelu(self.widen(self.partial(tokens, mask))).chunk(2, dim=-1)
        return functional.gelu(self.project(first * self.localise(second, mask)))


class FeedForward(nn.Module):
    """The transformer's usual feed-forward network, which the IFFN replaces."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = dense([width, 2 * width], dropout=0).append(nn.Linear(2 * width, width))

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        return self.layers(tokens)


class EncoderLayer(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float, iffn: bool) -> None:
        super().__init__()
        self.attention = Attention(width, heads)
        self.feed_forward = IFFN(width) if iffn else FeedForward(width)
        self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        tokens = self.first_norm(tokens + self.dropout(self.attention(tokens, tokens, mask)))
        change = self.feed_forward(tokens, mask.unsqueeze(-1))
        return self.second_norm(tokens + self.dropout(change))


class MultiScalePooling(nn.Module):
    """Averages the measured steps in runs of each scale, finest first, into tokens with a mask.

    Scales that span the whole sequence share one token, its mean.
    """

    members: Tensor

    def __init__(self, steps: int, scales: Sequence[int] = POOLING_SCALES) -> None:
        super().__init__()
        lengths = sorted({min(scale, steps) for scale in scales})
        runs = [functional.one_hot(torch.arange(steps) // length).T for length in lengths]
        self.register_buffer("members", torch.cat(runs).float(), persistent=False)

    def forward(self, sequence: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        counted = self.members * mask.unsqueeze(1)
        counts = counted.sum(dim=2)
        return counted @ sequence / counts.clamp(min=1).unsqueeze(-1), counts.clamp(max=1)


class SequenceTokens(nn.Module):
    """Two convolutions, pooling at several scales, and positions."""

    positions: Tensor

    def __init__(self, steps: int, channels: int, width: int) -> None:
        super().__init__()
        self.first, self.second = PartialConv(channels, width // 2), PartialConv(width // 2, width)
        self.pooling = MultiScalePooling(steps)
        positions = sinusoidal_positions(len(self.pooling.members), width)
        self.register_buffer("positions", positions, persistent=False)

    def forward(self, sequence: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        step_mask = mask.amax(dim=2, keepdim=True)
        local = self.second(self.first(sequence, mask).relu(), step_mask).relu()
        tokens, token_mask = self.pooling(local, step_mask.squeeze(2))
        return tokens + self.positions, token_mask


class SummaryToken(nn.Module):
    """The same two layers for statistics, which have no time to convolve over."""

    def __init__(self, features: int, width: int) -> None:
        super().__init__()
        self.layers = dense([features, width // 2, width], dropout=0)

    def forward(self, summary: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        return self.layers(masked(summary, mask)).unsqueeze(1), mask.amax(dim=1, keepdim=True)


class Centre(nn.Module):
    """Subtracts the mean of the rows that are present: the batch's, or a running mean in eval."""

    mean: Tensor

    def __init__(self, width: int, momentum: float = 0.5) -> None:
        super().__init__()
        self.momentum = momentum
        self.register_buffer("mean", torch.zeros(width))

    def forward(self, values: Tensor, present: Tensor) -> Tensor:
        mean = self.mean
        if self.training:
            mean = masked_mean(values.unsqueeze(0), present.unsqueeze(0)).squeeze(0)
            self.mean.lerp_(mean.detach(), self.momentum * present.max())
        return (values - mean) * present.unsqueeze(1)


class Branch(nn.Module):
    """One signal, from its inputs to a centred output and a mask of the rows that have it."""

    def __init__(
        self,
        shapes: Mapping[str, Sequence[int]],
        width: int,
        heads: int,
        layers: int,
        dropout: float,
        iffn: bool,
    ) -> None:
        super().__init__()
        self.tokenisers = nn.ModuleDict(
            {
                name: SequenceTokens(shape[0], shape[1], width)
                if len(shape) == 2
                else SummaryToken(shape[0], width)
                for name, shape in shapes.items()
            }
        )
        initialise_for_relu(self.tokenisers)
        self.layers = nn.ModuleList(
            EncoderLayer(width, heads, dropout, iffn) for _ in range(layers)
        )
        self.centre = Centre(width)

    def forward(self, inputs: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        parts = [one(inputs[name], inputs[f"{name}_mask"]) for name, one in self.tokenisers.items()]
        tokens, mask = (torch.cat(pieces, dim=1) for pieces in zip(*parts, strict=True))
        for layer in self.layers:
            tokens = layer(tokens, mask)
        # Each input counts the same, however many tokens it has.
        shares = torch.cat([part_mask / part_mask.shape[1] for _, part_mask in parts], dim=1)
        present = mask.amax(dim=1)
        return self.centre(masked_mean(tokens, shares), present), present


def cosine_loss(first: Tensor, second: Tensor, present: Tensor) -> Tensor:
    """1 − the mean cosine of two projections (batch, width), over the rows that have both."""
    distances = 1 - functional.cosine_similarity(first, second, dim=1)
    return (distances * present).sum() / present.sum().clamp(min=1)


class ICTD(nn.Module):
    """`branches` gives each branch's inputs by shape: (steps, channels), or (statistics,).

    It is called with those inputs, and a `<name>_mask` of the same shape for each. `fuse` says
    what the classifier reads of the branches.

    >>> network = ICTD({"pupil": {"size": (64, 2)}, "gaze": {"statistics": (9,)}}, outputs=3)
    >>> size, statistics = torch.ones(5, 64, 2), torch.ones(5, 9)
    >>> network(size=size, size_mask=size, statistics=statistics, statistics_mask=statistics).shape
    torch.Size([5, 3])
    """

    def __init__(
        self,
        branches: Mapping[str, Mapping[str, Sequence[int]]],
        outputs: int,
        width: int = 128,
        heads: int = 8,
        layers: int = 2,
        dropout: float = 0.3,
        iffn: bool = True,
        fuse: Fused = "outputs",
    ) -> None:
        super().__init__()
        self.fuse = fuse
        self.branches = nn.ModuleDict(
            {
                name: Branch(shapes, width, heads, layers, dropout, iffn)
                for name, shapes in branches.items()
            }
        )
        # With no bias, the projection of a centred output is itself centred.
        self.projections = nn.ModuleList(nn.Linear(width, width // 2, bias=False) for _ in branches)
        fused = len(branches) * (width // 2 if fuse == "projections" else width)
        fused += width // 2 if fuse == "agreement" else 0
        self.classifier = nn.Sequential(nn.Dropout(dropout), nn.Linear(fused, outputs))

    def forward(self, **inputs: Tensor) -> Tensor:
        return self.with_cosine_loss(**inputs)[0]

    def with_cosine_loss(self, **inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The logits, and the loss that aligns the projections of two branches."""
        outputs, present = zip(*(one(inputs) for one in self.branches.values()), strict=True)
        projected = [project(one) for project, one in zip(self.projections, outputs, strict=True)]
        fused = list(projected if self.fuse == "projections" else outputs)
        if self.fuse == "agreement":
            first, second = (functional.normalize(one, dim=1) for one in projected)
            fused.append(first * second * first.shape[1])
        logits = self.classifier(torch.cat(fused, dim=1))
        return logits, cosine_loss(projected[0], projected[-1], present[0] * present[-1])

    def attention(self, **inputs: Tensor) -> dict[str, Tensor]:
        """Each layer's weights, shape (batch, heads, tokens, tokens)."""
        return attention_weights(self, **inputs)


class ICTDSettings(MethodSettings, TransformerSettings):
    PAPER: ClassVar = {
        **{"fuse": "projections", "width": 128, "cosine_weight": 0.9, "select_p": 0.05},
        **{"optimizer": "adam", "learning_rate": 5e-4, "decay_every": 40},
        **{"heads": 8, "layers": 2, "epochs": 50, "batch_size": 128},
    }

    fuse: Fused = "agreement"
    width: int = Field(default=32, ge=2)
    iffn: bool = True
    cosine: bool = True
    cosine_weight: float = Field(default=0.2, ge=0, lt=1)
    """The cosine loss's share of the whole loss."""
    optimizer: Optimizer = "adamw"
    learning_rate: PositiveFloat = 2e-3
    weight_decay: NonNegativeFloat = 0.01


class ICTDModel(Method):
    """ICTD: CNN-transformers on pupil and gaze, aligned by a cosine loss."""

    SETTINGS = ICTDSettings
    INPUTS = "gaze"

    def needs(self, inputs: Inputs) -> Needs:
        sets = (*offered_sets(inputs, [*EYE_SEQUENCES, "eye_steps"]), *default_sets(inputs, "gaze"))
        return require_sets(sets, inputs, "ictd", "eye tracking (a 'gaze' column)")

    def inputs(self, features: Features) -> dict[str, Input]:
        blocks = blocks_of(features, "gaze")
        sequences = {name: blocks.pop(name).values for name in EYE_SEQUENCES if name in blocks}
        if shipped := blocks.pop("eye_steps", None):
            for branch, values in pupil_and_gaze([shipped]).items():
                steps = shipped.values.shape[:2]
                sequences[f"{branch}_steps"] = values.reshape(*steps, values.shape[1] // steps[1])
        return {name: over_time(values) for name, values in sequences.items()} | {
            f"{branch}_statistics": Input(values, masked=True)
            for branch, values in pupil_and_gaze(blocks.values()).items()
        }

    def build(self, shapes: Shapes) -> ICTD:
        branches: dict[str, dict[str, tuple[int, ...]]] = {}
        for name, shape in shapes.items():
            branches.setdefault(name.partition("_")[0], {})[name] = shape
        own = self.settings.model_dump(include={"iffn", "fuse"})
        if own["fuse"] == "agreement" and not (self.settings.cosine and len(branches) == 2):
            own["fuse"] = "outputs"
        return ICTD(branches, self.task.outputs, **own, **self.settings.sizes)

    def outputs(self, module: Any, inputs: Mapping[str, Tensor]) -> Outputs:
        if not self.settings.cosine or len(module.branches) < 2:
            return super().outputs(module, inputs)
        logits, distance = module.with_cosine_loss(**inputs)
        share = self.settings.cosine_weight
        return Outputs(logits, penalty=share * distance, task_weight=1 - share)
