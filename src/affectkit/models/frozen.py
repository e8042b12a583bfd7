"""The baselines' fitted estimators as plain arrays, which mean the same under any scikit-learn."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn import neighbors
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils import gen_batches

from affectkit.models.sklearn_io import check_nodes

BATCH_ROWS = 1024


@dataclass(frozen=True)
class Frozen:
    """`FORMS[form]` gives scores from the `arrays`; `classes_` is None for a rating."""

    form: str
    arrays: dict[str, Any]
    classes_: np.ndarray | None
    gives_logits: bool

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> Self:
        frozen = cls(**state)
        if frozen.form == "trees":
            one = frozen.arrays
            check_nodes(one["splits"], one["left"], one["right"], one["feature"], one["width"])
        return frozen

    def predict(self, design: np.ndarray) -> np.ndarray:
        """A column for each of `classes_`, or one for the rating."""
        batches = (design[rows].astype("f8") for rows in gen_batches(len(design), BATCH_ROWS))
        scores = np.concatenate([FORMS[self.form](batch, **self.arrays) for batch in batches])
        if self.classes_ is None or not self.gives_logits:
            return scores
        # Two classes share one score: the log odds of the second.
        return softmax(np.pad(scores, [(0, 0), (len(self.classes_) - scores.shape[1], 0)]), axis=1)

    predict_proba = predict


def freeze(fitted: Any) -> Frozen:
    """Take the arrays of an estimator that a baseline built, or of its `archived_attributes`."""
    kind = type(fitted).__name__.removesuffix("Classifier").removesuffix("Regressor")
    classes = getattr(fitted, "classes_", None)
    # A support vector machine scores two classes as -margin and +margin.
    gain = 2 if kind.endswith("SVC") and len(fitted.classes_) == 2 else 1
    match kind:
        case "Dummy":
            return Frozen("constant", {}, classes, False)
        case "LogisticRegression" | "Ridge" | "LinearSVC" | "LinearSVR":
            slopes, intercept = np.atleast_2d(fitted.coef_).T, np.atleast_1d(fitted.intercept_)
            layer = {"weights": [gain * slopes], "biases": [gain * intercept]}
            return Frozen("layers", layer, classes, True)
        case "MLP":
            layers = {"weights": fitted.coefs_, "biases": fitted.intercepts_}
            return Frozen("layers", layers, classes, True)
        case "SVC" | "SVR":
            arrays = {
                "vectors": fitted.support_vectors_,
                "gamma": float(fitted._gamma),
                "weights": gain * _by_pair(fitted.dual_coef_, fitted._n_support),
                "biases": gain * fitted.intercept_,
            }
            return Frozen("kernel", arrays, classes, True)
        case "KNeighbors":
            values = fitted._y[:, None] if classes is None else np.eye(len(classes))[fitted._y]
            arrays = {"rows": fitted._fit_X, "values": values, "k": fitted.n_neighbors}
            return Frozen("neighbours", arrays, classes, False)
        case "DecisionTree" | "RandomForest":
            grown = [one.tree_.__getstate__() for one in getattr(fitted, "estimators_", [fitted])]
            fields = "feature", "threshold", "left_child", "right_child"
            arrays = _joined([one["nodes"] for one in grown], fields, fitted.n_features_in_)
            values = np.concatenate([one["values"][:, 0] for one in grown]) / len(grown)
            return Frozen("trees", arrays | {"values": values, "bias": 0.0}, classes, False)
        case "HistGradientBoosting":
            # Each round adds a tree for each score.
            rounds, bias = fitted._predictors, fitted._baseline_prediction
            nodes = [tree.nodes for trees in rounds for tree in trees]
            scores = np.tile(np.eye(len(rounds[0])), (len(rounds), 1))
            fields = "feature_idx", "num_threshold", "left", "right"
            arrays = _joined(nodes, fields, fitted.n_features_in_)
            values = np.concatenate(list(map(np.outer, (one["value"] for one in nodes), scores)))
            return Frozen("trees", arrays | {"values": values, "bias": bias}, classes, True)
    raise TypeError(f"No baseline builds a {type(fitted).__name__}.")


def _by_pair(dual: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Unpack libsvm's coefficients to (support vectors, pairs of classes)."""
    if len(dual) == 1:
        return dual.T
    owner = np.repeat(np.arange(len(counts)), counts)
    pairs = combinations(range(len(counts)), 2)
    return np.stack([(owner == a) * dual[b - 1] + (owner == b) * dual[a] for a, b in pairs], axis=1)


def _joined(trees: Sequence[np.ndarray], fields: Sequence[str], width: int) -> dict[str, Any]:
    """All trees' nodes in one list, in which children are numbered too."""
    sizes = [len(tree) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    feature, threshold, left, right = (
        np.concatenate([tree[field] for tree in trees]) for field in fields
    )
    return {
        "roots": roots,
        "splits": left > 0,
        "feature": feature.astype(np.int32),
        "threshold": threshold,
        "left": (left + np.repeat(roots, sizes)).astype(np.int32),
        "right": (right + np.repeat(roots, sizes)).astype(np.int32),
        "width": width,
    }


def _layers(design: np.ndarray, weights: Sequence, biases: Sequence) -> np.ndarray:
    for slopes, bias in zip(weights[:-1], biases[:-1], strict=True):
        design = np.tanh(design @ slopes + bias)
    return design @ weights[-1] + biases[-1]


def _kernel(
    design: np.ndarray, vectors: np.ndarray, gamma: float, weights: np.ndarray, biases: np.ndarray
) -> np.ndarray:
    """With over two classes, each scores the duels that it wins, and its margins break ties."""
    similarity = rbf_kernel(design, vectors, gamma) if len(vectors) else design[:, :0]
    margins = similarity @ weights + biases
    if len(biases) == 1:
        return margins
    classes = np.eye(int(np.ceil(np.sqrt(2 * len(biases)))))
    first, second = (classes[side] for side in np.triu_indices(len(classes), 1))
    total = margins @ (first - second)
    return (margins >= 0) @ first + (margins < 0) @ second + total / (3 * (np.abs(total) + 1))


def _neighbours(design: np.ndarray, rows: np.ndarray, values: np.ndarray, k: int) -> np.ndarray:
    """Fitting only keeps the rows, so it is done anew."""
    nearest = neighbors.KNeighborsRegressor(k, weights="distance", algorithm="brute")
    return nearest.fit(rows, values).predict(design.astype(rows.dtype))


def _trees(design: np.ndarray, **nodes: Any) -> np.ndarray:
    """Send every row down every tree at once, and add up the leaves."""
    place = np.tile(nodes["roots"], len(design))
    row, moving = np.arange(len(design)).repeat(len(nodes["roots"])), np.arange(len(place))
    while len(moving := moving[nodes["splits"][place[moving]]]):
        at = place[moving]
        goes_left = design[row[moving], nodes["feature"][at]] <= nodes["threshold"][at]
        place[moving] = np.where(goes_left, nodes["left"][at], nodes["right"][at])
    return nodes["values"][place.reshape(len(design), -1)].sum(axis=1) + nodes["bias"]


FORMS: dict[str, Callable[..., np.ndarray]] = {
    "constant": lambda design: np.ones((len(design), 1)),
    "layers": _layers,
    "kernel": _kernel,
    "neighbours": _neighbours,
    "trees": _trees,
}
