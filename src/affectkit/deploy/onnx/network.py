"""A network as ONNX, through PyTorch's exporter."""

import logging
import warnings
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from affectkit.deploy.onnx.graph import OPSET
from affectkit.errors import InputError, require
from affectkit.features.blocks import Features
from affectkit.models.networks.model import NetworkModel
from affectkit.models.scaling import LIMIT, Scaler

TOLERANCE = 1e-4


class NetworkGraph(nn.Module):
    """The network's own inputs; their scaling and masks are worked out inside."""

    def __init__(self, model: NetworkModel, blank: Features) -> None:
        super().__init__()
        self.model, self.network, self.kinds = model, model.module, model.inputs(blank)
        self.shapes: Any = model.shapes
        self.log_prior = np.zeros(1)

    def forward(self, *inputs: Tensor) -> Tensor:
        arguments, model = {}, self.model
        for (name, scaler), values in zip(model.scalers.items(), inputs, strict=True):
            kind = self.kinds[name]
            arguments[name] = _scaled(values, scaler) if kind.scaled else _filled(values)
            if kind.masked:
                arguments[f"{name}_mask"] = (~values.isnan()).float()
        scores = self.network(**arguments)
        if model.task.classes:
            outputs = (scores + _constant(self.log_prior)).softmax(dim=1)
        else:
            outputs = model.target_mean + model.target_spread * scores
        everything = torch.cat([values.flatten(1) for values in inputs], dim=1)
        present = (~everything.isnan()).float().amax(dim=1, keepdim=True)
        return torch.where(present > 0, outputs, torch.nan)

    def arrange(self, rows: Features) -> dict[str, np.ndarray]:
        return {name: one.values for name, one in self.model.inputs(rows).items()}

    def convert(self, output: str, log_prior: np.ndarray) -> bytes:
        """The graph, once ONNX Runtime agrees with it."""
        runtime = require("onnxruntime", "onnx")
        require("onnxscript", "onnx")
        self.log_prior = log_prior
        converted = self._traced(output)
        session = runtime.InferenceSession(converted, providers=["CPUExecutionProvider"])
        for rows in (1, 5):
            inputs = self._examples(rows)
            with torch.no_grad():
                expected = self(*map(torch.from_numpy, inputs.values())).numpy()
            (found,) = session.run(None, inputs)
            if not np.allclose(found, expected, rtol=TOLERANCE, atol=TOLERANCE):
                raise InputError("It gives other results in ONNX, so none was saved.")
        return converted

    def _examples(self, rows: int) -> dict[str, np.ndarray]:
        """Noise with the training moments, and some of it missing."""
        random, inputs = np.random.default_rng(rows), {}
        for name, (mean, inverse_std) in self.model.scalers.items():
            noise = random.standard_normal((rows, *self.shapes[name]))
            noise[random.random(noise.shape) < 0.05] = np.nan
            inputs[name] = (mean + noise / np.where(inverse_std > 0, inverse_std, 1)).astype(
                np.float32
            )
        return inputs

    def _traced(self, output: str) -> bytes:
        inputs = tuple(map(torch.from_numpy, self._examples(3).values()))
        rows = torch.export.Dim("rows")
        # The exporter remarks on libraries that no model here uses.
        logging.getLogger("torch.onnx").setLevel(logging.ERROR)
        try:
            with warnings.catch_warnings(action="ignore"):
                program: Any = torch.onnx.export(
                    self,
                    inputs,
                    input_names=list(self.model.scalers),
                    output_names=[output],
                    opset_version=OPSET,
                    dynamo=True,
                    dynamic_shapes=(tuple({0: rows} for _ in inputs),),
                    verbose=False,
                )
        except torch.onnx.OnnxExporterError as error:
            cause = str(error.__cause__ or error).strip().partition("\n")[0]
            raise InputError(f"It cannot be put as ONNX ({cause}). Use the saved model.") from error
        # Each node carries the stack trace of its making, with this machine's paths.
        for node in program.model.graph.all_nodes():
            node.metadata_props.clear()
        return program.model_proto.SerializeToString()


def _constant(values: Any) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)


def _scaled(values: Tensor, scaler: Scaler) -> Tensor:
    mean, inverse_std = map(_constant, scaler)
    return _filled((values - mean) * inverse_std).clamp(-LIMIT, LIMIT)


def _filled(values: Tensor) -> Tensor:
    return torch.where(values.isnan(), 0.0, values)
