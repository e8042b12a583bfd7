"""EmoTrans: tokens of EEG and face, with attention within each and across the two."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor, nn

from affectkit.features.blocks import Block, Features
from affectkit.features.recipe import Inputs, Needs
from affectkit.models.networks.inputs import default_sets, offered_sets, require_sets
from affectkit.models.networks.layers import (
    Attention,
    AttentionPool,
    attention_weights,
    dense,
    initialise_for_relu,
    masked,
    masked_mean,
    masked_softmax,
)
from affectkit.models.networks.method import VIEWS, ElectrodeFeatures, Method
from affectkit.models.networks.model import Shapes
from affectkit.models.training.data import Input
from affectkit.models.training.settings import MethodSettings, TransformerSettings
from affectkit.signals.face.regions import REGIONS, action_unit_region

DOMAINS = {
    "hjorth": "time",
    "moments": "time",
    "sliding_moments": "time",
    "entropy": "time",
    "psd": "frequency",
    "dasm_power": "asymmetry",
    "rasm_power": "asymmetry",
    "wavelet": "wavelet",
    "correlation": "connectivity",
}
PAPER_SETS = tuple(name for name in DOMAINS if name != "moments")
PAPER_BANDS = ("theta=4-8", "alpha=8-13", "beta=13-30", "gamma=30-50")
PAPER_CLEANING = (("resample_hz", 128), ("high_pass_hz", 2), ("low_pass_hz", 45))
TOKEN_AXES = ("channel", "pair", "region")


class FeatureAttention(nn.Module):
    """Weights each measured descriptor, depending on all of them. The weights have mean 1."""

    def __init__(self, descriptors: int, width: int) -> None:
        super().__init__()
        self.summarise = nn.Sequential(nn.Linear(descriptors, width), nn.Tanh())
        self.score = nn.Linear(width, descriptors)
        for tensor in self.score.parameters():
            nn.init.zeros_(tensor)

    def weights(self, values: Tensor, mask: Tensor) -> Tensor:
        """Each descriptor's share, in the shape of `values`."""
        scores = self.score(self.summarise(masked(values, mask).flatten(1)))
        return masked_softmax(scores, mask.flatten(1)).view_as(values)

    def forward(self, values: Tensor, mask: Tensor) -> Tensor:
        return values * self.weights(values, mask) * mask.sum(dim=(1, 2), keepdim=True)


class FeatureTokens(nn.Module):
    """Maps (batch, tokens, features) to tokens with a mask. Each token has its own linear map."""

    def __init__(self, tokens: int, features: int, width: int, feature_attention: bool) -> None:
        super().__init__()
        self.select = FeatureAttention(tokens * features, width) if feature_attention else None
        self.weight = nn.Parameter(0.1 * torch.randn(tokens, features, width))
        self.identity = nn.Parameter(0.1 * torch.randn(tokens, width))

    def forward(self, values: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        if self.select is not None:
            values = self.select(values, mask)
        embedded = torch.einsum("btf,tfw->btw", masked(values, mask), self.weight)
        # Dividing by √count keeps tokens with many features from dominating.
        counts = mask.sum(dim=2, keepdim=True).clamp(min=1)
        return embedded / counts.sqrt() + self.identity, mask.amax(dim=2)


class ElectrodeTokens(nn.Module):
    """A token for each electrode, from all of its views."""

    def __init__(self, features: ElectrodeFeatures) -> None:
        super().__init__()
        self.features = features
        self.identity = nn.Parameter(0.1 * torch.randn(features.weight[:, 0].shape))

    def forward(self, views: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        return self.features(views) + self.identity, mask.squeeze(2)


class CropToken(nn.Module):
    """Maps crops (batch, frames, height, width) and their mask (batch, frames) to one token."""

    def __init__(self, height_px: int, width_px: int, width: int, spatial_attention: bool) -> None:
        super().__init__()
        self.convolutions = nn.Sequential(
            *(nn.Conv2d(1, 8, 5, stride=4, padding=2), nn.ReLU()),
            *(nn.Conv2d(8, 16, 3, stride=2, padding=1), nn.ReLU()),
            nn.Conv2d(16, width, 3, stride=2, padding=1),
        )
        initialise_for_relu(self.convolutions[:-1])
        places = math.ceil(height_px / 16) * math.ceil(width_px / 16)
        self.places = nn.Parameter(0.1 * torch.randn(places, width))
        self.pool = AttentionPool(width) if spatial_attention else masked_mean

    def forward(self, crops: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        frames = masked(crops, mask[:, :, None, None]).flatten(0, 1).unsqueeze(1)
        maps = self.convolutions(frames).flatten(2).unflatten(0, (-1, crops.shape[1]))
        places = (maps.mT + self.places).relu().flatten(1, 2)
        place_mask = mask.unsqueeze(2).expand(-1, -1, len(self.places)).flatten(1)
        return self.pool(places, place_mask).unsqueeze(1), mask.amax(dim=1, keepdim=True)


class AttentionBlock(nn.Module):
    """Attention to a context, then a feed-forward network; both are normalised and residual."""

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.attention = Attention(width, heads)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), dense([width, 2 * width], dropout=0), nn.Linear(2 * width, width)
        )
        self.dropout = nn.Dropout(dropout)

    def forward(self, tokens: Tensor, context: Tensor, mask: Tensor) -> Tensor:
        tokens = tokens + self.dropout(self.attention(self.norm(tokens), self.norm(context), mask))
        return tokens + self.dropout(self.feed_forward(tokens))


class ModalityEncoder(nn.Module):
    """One modality's tokens and self-attention. `EmoTrans` calls its `across` and `pool`."""

    def __init__(
        self,
        tokenisers: Mapping[str, nn.Module],
        blocks: Sequence[AttentionBlock],
        across: AttentionBlock | None,
        pool: AttentionPool | None,
    ) -> None:
        super().__init__()
        self.tokenisers = nn.ModuleDict(tokenisers)
        self.blocks = nn.ModuleList(blocks)
        self.across = across
        self.pool = pool or masked_mean

    def forward(self, inputs: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        parts = [one(inputs[name], inputs[f"{name}_mask"]) for name, one in self.tokenisers.items()]
        tokens, mask = (torch.cat(pieces, dim=1) for pieces in zip(*parts, strict=True))
        for block in self.blocks:
            tokens = block(tokens, tokens, mask)
        return tokens, mask


class EmoTrans(nn.Module):
    """`eeg` and `face` name their inputs by shape. Either may be empty, and so may any row of one.

    An input is (tokens, features), called with a `<name>_mask` of the same shape. Crops of the face
    are (frames, height, width), with a mask of shape (frames,).

    >>> network = EmoTrans(eeg={"bands": (32, 4)}, face={}, outputs=2)
    >>> network(bands=torch.ones(5, 32, 4), bands_mask=torch.ones(5, 32, 4)).shape
    torch.Size([5, 2])
    """

    def __init__(
        self,
        eeg: Mapping[str, Sequence[int]],
        face: Mapping[str, Sequence[int]],
        outputs: int,
        width: int = 32,
        heads: int = 4,
        layers: int = 1,
        dropout: float = 0.2,
        cross_attention: bool = True,
        spatial_attention: bool = True,
        feature_attention: bool = True,
        views: ElectrodeFeatures | None = None,
    ) -> None:
        super().__init__()

        def tokeniser(name: str, shape: Sequence[int], of_face: bool) -> nn.Module:
            if views and name == "eeg_views":
                return ElectrodeTokens(views)
            if len(shape) == 3:
                return CropToken(shape[1], shape[2], width, spatial_attention)
            return FeatureTokens(shape[0], shape[1], width, feature_attention and of_face)

        self.streams = nn.ModuleDict()
        for modality, shapes in (("eeg", eeg), ("face", face)):
            if shapes:
                self.streams[modality] = ModalityEncoder(
                    {
                        name: tokeniser(name, shape, modality == "face")
                        for name, shape in shapes.items()
                    },
                    [AttentionBlock(width, heads, dropout) for _ in range(layers)],
                    AttentionBlock(width, heads, dropout)
                    if cross_attention and eeg and face
                    else None,
                    AttentionPool(width) if spatial_attention else None,
                )
        self.classifier = nn.Sequential(
            nn.Dropout(dropout), nn.Linear(len(self.streams) * width, outputs)
        )

    def forward(self, **inputs: Tensor) -> Tensor:
        streams: list[ModalityEncoder] = list(self.streams.values())  # type: ignore[arg-type]
        encoded = [stream(inputs) for stream in streams]
        pooled = []
        for stream, (tokens, mask), other in zip(streams, encoded, encoded[::-1], strict=True):
            if stream.across is not None:
                tokens = stream.across(tokens, *other)
            pooled.append(stream.pool(tokens, mask))
        return self.classifier(torch.cat(pooled, dim=1))

    def attention(self, **inputs: Tensor) -> dict[str, Tensor]:
        """The weights of every attention layer, by its name in the network.

        `streams.<modality>.pool` has one for each token, `streams.face.tokenisers.<input>.select`
        one for each descriptor, and `streams.face.tokenisers.<crops>.pool` one for each place.
        """
        return attention_weights(self, **inputs)


def token_blocks(blocks: Mapping[str, Block]) -> dict[str, Block]:
    """Blocks with the axes (token, feature): one for each EEG domain and set of face measures."""
    groups: dict[str, list[Block]] = {}
    for name, block in blocks.items():
        if block.input == "eeg":
            # Powers have long tails. This is a logarithm for large values of either sign.
            compressed = replace(block, values=np.arcsinh(block.values))
            groups.setdefault(f"eeg_{DOMAINS.get(name, name)}", []).append(compressed)
        elif name == "action_units":
            groups[name] = [_by_region(block)]
        elif block.input == "face" and name != "face_crops":
            groups[name] = [block]
    return {name: _joined([_by_token(one) for one in group]) for name, group in groups.items()}


def _by_token(block: Block) -> Block:
    """Put the electrodes, their pairs or the regions first. A block with none is one token."""
    axis = next((axis for axis in TOKEN_AXES if axis in block.axes), None)
    if axis is None:
        return _token_block(block.flat[:, None], ["whole"], map("_".join, block.labels))
    values = np.moveaxis(block.values, 1 + list(block.axes).index(axis), 1)
    rest = replace(block, axes={name: one for name, one in block.axes.items() if name != axis})
    return _token_block(values, block.axes[axis], map("_".join, rest.labels))


def _by_region(units: Block) -> Block:
    names = units.axes["column"]
    unit_regions = [action_unit_region(int(re.findall(r"\d+", name)[0])) for name in names]
    regions = [region for region in REGIONS if region in unit_regions]
    values = np.where(np.equal.outer(regions, unit_regions), units.values[:, None], np.nan)
    return Block(values, {"region": tuple(regions), "descriptor": names})


def _joined(blocks: Sequence[Block]) -> Block:
    values = np.concatenate([block.values for block in blocks], axis=2)
    names = [name for block in blocks for name in block.axes["feature"]]
    return _token_block(values, blocks[0].axes["token"], names)


def _token_block(values: np.ndarray, tokens: Iterable[str], names: Iterable[str]) -> Block:
    axes = {"token": tuple(tokens), "feature": tuple(names)}
    return Block(values.reshape(len(values), *map(len, axes.values())), axes)


class EmoTransSettings(MethodSettings, TransformerSettings):
    PAPER: ClassVar = {"validation": 0.2, "patience": 20, "select_p": 0.05}

    width: int = Field(default=32, ge=2)
    dropout: float = Field(default=0.2, ge=0, lt=1)
    cross_attention: bool = True
    spatial_attention: bool = True
    feature_attention: bool = True
    crops: bool = True
    learning_rate: PositiveFloat = 2e-3
    noise: NonNegativeFloat = 0.3


class EmoTransModel(Method):
    """EmoTrans: attention over EEG channels and face regions, and between the two."""

    SETTINGS = EmoTransSettings
    INPUTS = "eeg, face or AU columns, or both"

    def needs(self, inputs: Inputs) -> Needs:
        face = ["face_regions", "face_crops"] if self.settings.crops else ["face_regions"]
        sets = (
            *default_sets(inputs, "eeg", PAPER_SETS if self.settings.paper else VIEWS),
            *default_sets(inputs, "face", face),
            *offered_sets(inputs, ["action_units"]),
        )
        wanted = "EEG, a 'face' column, or action units named with --inputs 'AU*'"
        needs = require_sets(sets, inputs, "emotrans", wanted)
        filters = self.settings.paper and inputs.offers("raw")
        return needs._replace(bands=PAPER_BANDS, cleaning=PAPER_CLEANING) if filters else needs

    def inputs(self, features: Features) -> dict[str, Input]:
        tokens = token_blocks(
            {name: one for name, one in features.blocks.items() if name not in self.views}
        )
        inputs = {name: Input(block.values, masked=True) for name, block in tokens.items()}
        if self.views:
            inputs["eeg_views"] = views = self.views_input(features)
            seen = ~np.isnan(views.values).all(axis=2, keepdims=True)
            inputs["eeg_views_mask"] = Input(seen.astype(np.float32), scaled=False, noisy=False)
        # Tables of face measures give this block too, with no crop in it.
        if "face_crops" in features.blocks and features["face_crops"].axes["step"]:
            crops = features["face_crops"].values
            seen = np.isfinite(crops[:, :, 0, 0]).astype(np.float32)
            inputs["crops"] = Input(crops, shared_axes=(1, 2, 3), noisy=False, selectable=False)
            inputs["crops_mask"] = Input(seen, scaled=False, noisy=False)
        return inputs

    def build(self, shapes: Shapes) -> EmoTrans:
        shapes = {name: shape for name, shape in shapes.items() if not name.endswith("_mask")}
        eeg = {name: shape for name, shape in shapes.items() if name.startswith("eeg_")}
        face = {name: shape for name, shape in shapes.items() if name not in eeg}
        kinds = {"cross_attention", "spatial_attention", "feature_attention"}
        attention = self.settings.model_dump(include=kinds)
        views = self.views_layer(self.settings.width) if self.views else None
        return EmoTrans(
            eeg, face, self.task.outputs, **self.settings.sizes, **attention, views=views
        )

    def details(self, features: Features) -> dict[str, Any]:
        """Adds the mean attention to electrodes, EEG domains, face regions and descriptors."""
        weights = self.attention(features)
        # The held-out rows may lack a modality, so the tokens are named after training's blocks.
        blocks = token_blocks(
            {
                name: Block.missing(0, axes, self.block_inputs[name])
                for name, axes in self.axes.items()
                if name not in self.views
            }
        )
        eeg = {name: one.axes["token"] for name, one in blocks.items() if name.startswith("eeg_")}
        face = {name: one.axes["token"] for name, one in blocks.items() if name not in eeg}
        eeg |= {"eeg_views": self.electrodes} if self.views else {}
        maps, bars = {}, {}
        if (pool := weights.get("streams.eeg.pool")) is not None:
            shares = _shares((token for tokens in eeg.values() for token in tokens), pool)
            electrodes = [axes.get("channel", ()) for axes in self.axes.values()]
            electrodes += [eeg.get("eeg_views", ())]
            maps["Attention to electrodes"] = {
                name: shares[name] for names in electrodes for name in names if name in shares
            }
            domains = (name.removeprefix("eeg_") for name, tokens in eeg.items() for _ in tokens)
            if not self.views:
                bars["Attention to EEG domains"] = _shares(domains, pool)
        if (pool := weights.get("streams.face.pool")) is not None:
            regions = [region for tokens in face.values() for region in tokens]
            regions += ["crops"] if "crops" in self.shapes else []
            bars["Attention to face regions"] = _shares(regions, pool)
        for name in face:
            if (gates := weights.get(f"streams.face.tokenisers.{name}.select")) is not None:
                labels = map(" ".join, blocks[name].labels)
                bars[f"Attention to descriptors ({name})"] = _shares(labels, gates.ravel())
        return super().details(features) | {"maps": maps, "bars": bars}


def _shares(labels: Iterable[str], weights: np.ndarray) -> dict[str, float]:
    """Add up the weights of each label, to a total of 1. Unmeasured labels are left out."""
    totals: dict[str, float] = defaultdict(float)
    for label, weight in zip(labels, weights.tolist(), strict=True):
        totals[label] += weight
    return {label: total / float(weights.sum()) for label, total in totals.items() if total}
