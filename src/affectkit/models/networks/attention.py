"""Attention under a mask. A layer's `weights` method takes the arguments of its `forward`."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """Softmax over the last axis among what `mask` keeps; all 0 where it keeps nothing."""
    return (scores + _blocking(mask)).softmax(dim=-1) * mask


def _blocking(mask: Tensor) -> Tensor:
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
            attn_mask=_blocking(mask)[:, None, None],
        )
        return self.output(mixed.transpose(1, 2).flatten(2)) * mask.amax(dim=1)[:, None, None]

    def weights(self, tokens: Tensor, context: Tensor, mask: Tensor) -> Tensor:
        """Shape (batch, heads, tokens, context). `forward` is faster for never forming them."""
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
