"""`auto` as ONNX, written operator by operator so that it needs no PyTorch."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from affectkit.deploy.onnx.graph import OPSET
from affectkit.errors import require
from affectkit.features.blocks import Features
from affectkit.models.auto import Auto
from affectkit.models.auto.ridge import INTERCEPT
from affectkit.models.auto.views import View
from affectkit.models.scaling import LIMIT

onnx = require("onnx", "onnx")


class Operators:
    """`op.Add(a, 1)` appends a node and gives its output's name. Numbers become constants."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []

    def __getattr__(self, operator: str) -> Callable[..., str]:
        def append(*inputs: Any, **attributes: Any) -> str:
            names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
            output = f"{operator}/{len(self.nodes)}"
            self.nodes.append(onnx.helper.make_node(operator, names, [output], **attributes))
            return output

        return append

    def _constant(self, values: Any) -> str:
        return self.Constant(value=onnx.numpy_helper.from_array(np.asarray(values, np.float32)))


class AutoGraph:
    """An input per block of features, flattened."""

    def __init__(self, model: Auto) -> None:
        self.model = model
        self.shapes: Any = {view.block: view.mean.shape for view, _ in model.terms}

    def arrange(self, rows: Features) -> dict[str, np.ndarray]:
        rows = self.model.without_light(rows)
        return {name: rows[name].flat for name in self.shapes}

    def convert(self, output: str, log_prior: np.ndarray) -> bytes:
        op, model, helper = Operators(), self.model, onnx.helper
        present = {name: _present(op, name) for name in self.shapes}
        scores: Any = model.bias
        for view, slopes in model.terms:
            term = op.Add(op.MatMul(_design(op, view), slopes[:-1]), INTERCEPT * slopes[-1])
            scores = op.Add(scores, op.Mul(present[view.block], term))
        if model.task.classes:
            outputs = op.Softmax(op.Add(scores, log_prior))
        else:
            outputs = op.Add(op.Mul(scores, model.scale), model.offset)
        op.Where(op.Greater(reduce(op.Add, present.values()), 0), outputs, np.nan)
        op.nodes[-1].output[0] = output
        *inputs, result = (
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["rows", *shape])
            for name, shape in [*self.shapes.items(), (output, [model.task.outputs])]
        )
        written = helper.make_model_gen_version(
            helper.make_graph(op.nodes, "auto", inputs, [result]),
            opset_imports=[helper.make_opsetid("", OPSET)],
        )
        onnx.checker.check_model(written, full_check=True)
        return written.SerializeToString()


def _present(op: Operators, name: str) -> str:
    return op.ReduceMax(op.Where(op.IsNaN(name), 0, 1), op.Constant(value_ints=[1]))


def _design(op: Operators, view: View) -> str:
    """`View.design`, without its intercept."""
    scaled = op.Mul(op.Sub(view.block, view.mean), view.inverse_std)
    scaled = op.Clip(op.Where(op.IsNaN(scaled), 0, scaled), -LIMIT, LIMIT)
    scaled = op.Mul(scaled, max(1, int(np.count_nonzero(view.inverse_std))) ** -0.5)
    if view.components is None:
        return scaled
    length = op.ReduceSumSquare(scaled, op.Constant(value_ints=[1]))
    lengths = op.Add(length, np.square(view.components).sum(axis=1))
    kernel = op.Exp(op.Sub(op.MatMul(scaled, view.components.T), op.Div(lengths, 2)))
    return op.MatMul(kernel, view.whitening)
