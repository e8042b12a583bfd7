"""EmoTrans: tokens of EEG and face, with attention within each and across the two."""

import math
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from affectkit.models.networks.attention import (
    Attention,
    AttentionPool,
    attention_weights,
    masked_softmax,
)
from affectkit.models.networks.layers import dense, initialise_for_relu, masked, masked_mean

Shapes = Mapping[str, Sequence[int]]


class FeatureAttention(nn.Module):
    """Weighs every measured descriptor in view of all the others. The weights have mean 1."""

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
        # A token of many features, such as connectivity, must not drown one of few.
        counts = mask.sum(dim=2, keepdim=True).clamp(min=1)
        return embedded / counts.sqrt() + self.identity, mask.amax(dim=2)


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


class Block(nn.Module):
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


class Stream(nn.Module):
    """One modality: its tokens and self-attention, and what `EmoTrans` applies after them."""

    def __init__(
        self,
        tokenisers: Mapping[str, nn.Module],
        blocks: Sequence[Block],
        across: Block | None,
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
        eeg: Shapes,
        face: Shapes,
        outputs: int,
        width: int = 32,
        heads: int = 4,
        layers: int = 1,
        dropout: float = 0.2,
        cross_attention: bool = True,
        spatial_attention: bool = True,
        feature_attention: bool = True,
    ) -> None:
        super().__init__()

        def tokeniser(shape: Sequence[int], of_face: bool) -> nn.Module:
            if len(shape) == 3:
                return CropToken(shape[1], shape[2], width, spatial_attention)
            return FeatureTokens(shape[0], shape[1], width, feature_attention and of_face)

        self.streams = nn.ModuleDict()
        for modality, shapes in (("eeg", eeg), ("face", face)):
            if shapes:
                self.streams[modality] = Stream(
                    {name: tokeniser(shape, modality == "face") for name, shape in shapes.items()},
                    [Block(width, heads, dropout) for _ in range(layers)],
                    Block(width, heads, dropout) if cross_attention and eeg and face else None,
                    AttentionPool(width) if spatial_attention else None,
                )
        self.classifier = nn.Sequential(
            nn.Dropout(dropout), nn.Linear(len(self.streams) * width, outputs)
        )

    def forward(self, **inputs: Tensor) -> Tensor:
        streams: list[Stream] = list(self.streams.values())  # type: ignore[arg-type]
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
