"""A model's learnt part as ONNX, with a description of its inputs beside it."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from affectkit.deploy.assets import portable_recipe
from affectkit.deploy.calibration import require_ready
from affectkit.deploy.onnx.graph import Graph
from affectkit.deploy.pipeline import Pipeline
from affectkit.errors import InputError, error_context
from affectkit.features.blocks import Features
from affectkit.io.ledger import made_by
from affectkit.io.output import has_signature, refuse_overwrite, write_files
from affectkit.models.auto import Auto
from affectkit.models.base import Model

SIGNATURE = "affectkit_onnx"


def graph_of(model: Model, blank: Features) -> Graph:
    """`blank` is a row with every block of training."""
    if isinstance(model, Auto):
        from affectkit.deploy.onnx.auto import AutoGraph

        return AutoGraph(model)
    if hasattr(model, "module"):  # Asking for a network's class would import PyTorch.
        from affectkit.deploy.onnx.network import NetworkGraph

        return NetworkGraph(model, blank).eval()  # type: ignore[arg-type]
    raise InputError("Only `auto` and networks can be exported. Train with one of those.")


def export(pipeline: Pipeline, path: Path) -> Path:
    """Write the graph. Returns the description's path."""
    require_ready(pipeline)
    beside = path.with_suffix(".json")
    if path.suffix != ".onnx":
        raise InputError(f"{path}: the name must end in .onnx.")
    refuse_overwrite(beside, made_by("export", has_signature(SIGNATURE)))
    refuse_overwrite(path, made_by("export"))
    graph = graph_of(pipeline.model, pipeline.blank(1))
    prior = np.ones(1) if pipeline.prior is None else np.maximum(pipeline.prior, 1e-30)
    output = "probabilities" if pipeline.model.task.classes else "rating"
    with error_context(pipeline.name):
        converted = graph.convert(output, np.log(prior))
    description = {SIGNATURE: 1} | _describe(pipeline, graph, output)
    text = json.dumps(description, indent=1, default=_as_lists)
    write_files({path: converted, beside: text}, command="export")
    return beside


def _describe(pipeline: Pipeline, graph: Graph, output: str) -> dict[str, Any]:
    inputs = {
        name: {"type": "float32", "shape": ["rows", *shape]} for name, shape in graph.shapes.items()
    }
    return {
        "inputs": inputs,
        "missing_value": "NaN",
        "output": {"name": output, "columns": pipeline.model.task.classes or [pipeline.target]},
        "prior": pipeline.prior,
        "preparation": (
            "Compute `features` by the `recipe`; where there is a `reference`, subtract its mean "
            "and divide by its spread; then arrange them as `inputs`. "
            "affectkit.load(MODEL).onnx_inputs(recordings) does all that. Scaling is in the graph."
        ),
        "features": pipeline.layout,
        "recipe": portable_recipe(pipeline.recipe).to_json(),
        "reference": pipeline.statistics,
        "card": pipeline.card,
    }


def _as_lists(values: np.ndarray) -> Any:
    return np.where(np.isnan(values), None, values).tolist()  # type: ignore[call-overload]
