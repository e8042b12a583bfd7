"""scikit-learn estimators as bytes, through skops, which builds only types that it is told to."""

import io
import json
from collections.abc import Iterator
from typing import Any
from zipfile import ZipFile

import numpy as np

from affectkit.errors import InputError, listed

TREE = "sklearn.tree._tree.Tree"
BOOSTED_TREE = "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor"
# skops distrusts trees because compiled code follows their indices; `_check_trees` bounds them.
TRUSTED = [TREE, BOOSTED_TREE, "sklearn.neural_network._stochastic_optimizers.AdamOptimizer"]


def estimator_to_bytes(estimator: Any) -> np.ndarray:
    import skops.io

    data = skops.io.dumps(estimator)
    _refuse_foreign_types(data, "cannot be saved")
    return np.frombuffer(data, np.uint8)


def estimator_from_bytes(stored: np.ndarray) -> Any:
    import skops.io

    data = stored.tobytes()
    _refuse_foreign_types(data, "was not opened")
    estimator = skops.io.loads(data, trusted=TRUSTED)
    _check_trees(estimator, width=0)
    return estimator


def archived_attributes(stored: np.ndarray) -> Any:
    """An archived estimator's numbers, on empty classes of the same names.

    Nothing of scikit-learn is built, so it does not matter which version wrote the archive.
    """
    archive = ZipFile(io.BytesIO(stored.tobytes()))

    def read(node: dict[str, Any]) -> Any:
        match node:
            case {"__loader__": "JsonNode"}:
                return json.loads(node["content"])
            case {"__loader__": "NdArrayNode", "type": "numpy"}:
                return np.load(io.BytesIO(archive.read(node["file"])), allow_pickle=False)
            case {"__loader__": "ListNode"}:
                return [read(one) for one in node["content"]]
            case {"__loader__": "ObjectNode" | "TreeNode", "content": {"content": dict(content)}}:
                holder = type(node["__class__"], (), {})()
                vars(holder).update({name: read(one) for name, one in content.items()})
                return holder
        return None

    return read(json.loads(archive.read("schema.json")))


def _refuse_foreign_types(data: bytes, outcome: str) -> None:
    import skops.io

    if foreign := set(skops.io.get_untrusted_types(data=data)) - set(TRUSTED):
        raise InputError(
            f"The model {outcome}: rebuilding {listed(sorted(foreign))} would run code. Use an "
            "estimator made of scikit-learn's own parts."
        )


def _check_trees(part: Any, width: int) -> None:
    kind = f"{type(part).__module__}.{type(part).__name__}"
    if kind == TREE:
        splits = part.children_left != -1
        check_nodes(splits, part.children_left, part.children_right, part.feature, width)
    elif kind == BOOSTED_TREE:
        nodes = part.nodes
        feature = np.where(nodes["is_categorical"], -1, nodes["feature_idx"])
        check_nodes(nodes["is_leaf"] == 0, nodes["left"], nodes["right"], feature, width)
    else:
        for inner in _parts(part):
            _check_trees(inner, getattr(part, "n_features_in_", width))


def _parts(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        yield from value.values()
    elif isinstance(value, list | tuple):
        yield from value
    elif isinstance(value, np.ndarray) and value.dtype == object:
        yield from value.flat
    elif not isinstance(value, type):
        yield from getattr(value, "__dict__", {}).values()


def check_nodes(
    splits: np.ndarray, left: np.ndarray, right: np.ndarray, feature: np.ndarray, width: int
) -> None:
    children, place = np.stack([left, right]), np.arange(len(splits))
    sound = ((children > place) & (children < len(splits))).all(axis=0)
    if not len(splits) or not (sound & (feature >= 0) & (feature < width))[splits].all():
        raise InputError("The model's trees are damaged. Copy the file again, or train anew.")
