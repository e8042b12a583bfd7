"""AttGraph's attention between all nodes, with its gradient written out.

Most of a training step goes into passing over matrices of nodes × nodes, and autograd would make
twice as many of them. Q and V have the shape (batch, features, nodes), and S = softmax(Qᵀ V).
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

# A processor's vector instructions are much slower on rows whose length is no multiple of this.
LANES = 8


def attend(queries: Tensor, values: Tensor) -> Tensor:
    """S, shape (batch, nodes, nodes)."""
    nodes = values.shape[2]
    return _Mix.apply(queries, values)[1][:, :nodes, :nodes]


def mix_both_ways(queries: Tensor, values: Tensor) -> Tensor:
    """V (S + Sᵀ), in the shape of `values`."""
    return _Mix.apply(queries, values)[0]


def _padded(values: Tensor) -> Tensor:
    return pad(values, (0, -values.shape[2] % LANES))


class _Mix(torch.autograd.Function):
    """Also gives S, with no gradient. Its padding nodes hold 0, and no node attends to them."""

    @staticmethod
    def forward(queries: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        nodes = values.shape[2]
        queries, values = _padded(queries), _padded(values)
        barred = pad(values.new_zeros(nodes), (0, -nodes % LANES), value=-torch.inf)
        attention = torch.baddbmm(barred, queries.mT, values).softmax(dim=2)
        mixed = values.bmm(attention).baddbmm_(values, attention.mT)
        return mixed[:, :, :nodes], attention

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, ...], output: tuple[Tensor, ...]) -> None:
        ctx.mark_non_differentiable(output[1])
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*inputs, output[1])

    @staticmethod
    def backward(ctx: Any, of_mixed: Tensor, _: None) -> tuple[Tensor, Tensor | None]:
        queries, values, attention = ctx.saved_tensors
        nodes = values.shape[2]
        values, of_mixed = _padded(values), _padded(of_mixed)
        # The gradient of S is Vᵀ G + Gᵀ V, which is one product. Then comes the softmax's own.
        left, right = torch.cat([values, of_mixed], dim=1), torch.cat([of_mixed, values], dim=1)
        of_scores = left.mT.bmm(right)
        of_scores *= attention
        of_scores.addcmul_(attention, of_scores.sum(dim=2, keepdim=True), value=-1)
        of_queries = values.bmm(of_scores.mT)[:, :, :nodes]
        if not ctx.needs_input_grad[1]:
            return of_queries, None
        of_values = _padded(queries).bmm(of_scores)
        of_values.baddbmm_(of_mixed, attention).baddbmm_(of_mixed, attention.mT)
        return of_queries, of_values[:, :, :nodes]

    @staticmethod
    def vmap(info: Any, axes: tuple[int, int], *inputs: Tensor) -> tuple[Any, int]:
        """A stack of networks is one longer batch."""
        joined = (one.movedim(at, 0).flatten(0, 1) for one, at in zip(inputs, axes, strict=True))
        return tuple(one.unflatten(0, (info.batch_size, -1)) for one in _Mix.apply(*joined)), 0
