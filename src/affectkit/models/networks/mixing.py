"""AttGraph's attention between all nodes, with its gradient written out.

Most of a training step goes into passing over matrices of nodes × nodes, and autograd would make
twice as many of them. V has the shape (batch, features, nodes), and S = softmax(Vᵀ K V).
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn.functional import pad

from affectkit.models.networks.layers import times_each

# A processor's vector instructions are slower on rows whose length is no multiple of this.
LANES = 4


def mix_both_ways(kernel: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    """V (S + Sᵀ), and S itself, through which no gradient flows."""
    nodes = values.shape[2]
    values = pad(values, (0, -nodes % LANES)).contiguous()
    mixed, attention = _Mix.apply(times_each(kernel.T, values), values, nodes)
    return mixed[:, :, :nodes], attention[:, :nodes, :nodes]


class _Mix(torch.autograd.Function):
    """Beyond the first `nodes` come nodes that hold 0, and to which none attends."""

    @staticmethod
    def forward(queries: Tensor, values: Tensor, nodes: int) -> tuple[Tensor, Tensor]:
        barred = pad(values.new_zeros(nodes), (0, values.shape[2] - nodes), value=-torch.inf)
        attention = torch.baddbmm(barred, queries.mT, values).softmax(dim=2)
        return values.bmm(attention).baddbmm_(values, attention.mT), attention

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
        ctx.mark_non_differentiable(output[1])
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*inputs[:2], output[1])

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, of_mixed: Tensor, _: None) -> tuple[Tensor, Tensor | None, None]:
        queries, values, attention = ctx.saved_tensors
        # The gradient of S is Vᵀ G + Gᵀ V, which is one product. Then comes the softmax's own.
        left, right = torch.cat([values, of_mixed], dim=1), torch.cat([of_mixed, values], dim=1)
        of_scores = left.mT.bmm(right).mul_(attention)
        of_scores.addcmul_(attention, of_scores.sum(dim=2, keepdim=True), value=-1)
        of_values = None
        if ctx.needs_input_grad[1]:
            of_values = queries.bmm(of_scores)
            of_values.baddbmm_(of_mixed, attention).baddbmm_(of_mixed, attention.mT)
        return values.bmm(of_scores.mT), of_values, None

    @staticmethod
    def vmap(info: Any, axes: Any, queries: Tensor, values: Tensor, nodes: int) -> tuple[Any, int]:
        """A stack of networks is one longer batch."""
        queries, values = queries.movedim(axes[0], 0), values.movedim(axes[1], 0)
        results = _Mix.apply(queries.flatten(0, 1), values.flatten(0, 1), nodes)
        return tuple(one.unflatten(0, values.shape[:2]) for one in results), 0
