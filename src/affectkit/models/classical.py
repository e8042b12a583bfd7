"""Baselines from scikit-learn, on standardised features."""

import warnings
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import PositiveFloat, PositiveInt
from scipy.linalg import eigh
from scipy.special import softmax
from sklearn import ensemble, linear_model, neighbors, neural_network, svm, tree
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import has_fit_parameter

from affectkit.features.blocks import Features
from affectkit.models.base import Model, Settings, Training
from affectkit.models.frozen import Frozen, freeze
from affectkit.models.scaling import Scaler, class_weights
from affectkit.models.sklearn_io import estimator_from_bytes, estimator_to_bytes

# The iteration limits below are deliberate, and a warning per fold would bury the progress bar.
warnings.filterwarnings("ignore", category=ConvergenceWarning, module="sklearn")


class Classical(Model):
    """An estimator on all blocks side by side. Classes weigh the same where it takes weights."""

    store: Any = staticmethod(estimator_to_bytes)
    rebuild: Any = staticmethod(estimator_from_bytes)

    @abstractmethod
    def build(self) -> Any:
        """A new estimator for the task."""

    def build_for(self, training: Training) -> Any:
        """A new estimator for this fold."""
        return self.build()

    def fit(self, training: Training) -> None:
        features, labels = training.features, training.labels
        self.widths = {name: block.flat.shape[1] for name, block in features.blocks.items()}
        self.scaler = Scaler.fit(self._values(features))
        self.projection = self.project(self.scaler(self._values(features)), features.rows)
        classes = bool(self.task.classes)
        is_one_class = classes and np.ptp(labels) == 0
        self.estimator = DummyClassifier() if is_one_class else self.build_for(training)
        if "n_neighbors" in (settings := self.estimator.get_params()):
            self.estimator.set_params(n_neighbors=min(settings["n_neighbors"], len(labels)))
        weighted = classes and has_fit_parameter(self.estimator, "sample_weight")
        self.estimator.fit(
            self._design(features),
            labels.astype(int) if classes else labels,
            **({"sample_weight": class_weights(labels)} if weighted else {}),
        )

    @property
    def balances_classes(self) -> bool:
        asks_for_it = any(
            name.endswith("class_weight") and str(value).startswith("balanced")
            for name, value in self.estimator.get_params().items()
        )
        return asks_for_it or has_fit_parameter(self.estimator, "sample_weight")

    def project(self, scaled: np.ndarray, rows: pd.DataFrame) -> np.ndarray | None:
        """A matrix to multiply the scaled features by, if any."""
        return None

    def predict(self, features: Features) -> np.ndarray:
        design = self._design(features)
        if not self.task.classes:
            return self.estimator.predict(design).reshape(-1, 1)
        probabilities = np.zeros((len(design), self.task.outputs))
        probabilities[:, self.estimator.classes_] = _probabilities(self.estimator, design)
        return probabilities

    def state(self) -> dict[str, Any]:
        learnt = {"widths": self.widths, "scaler": self.scaler, "projection": self.projection}
        return learnt | {"estimator": self.store(self.estimator)}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.widths, self.projection = state["widths"], state["projection"]
        self.scaler = Scaler(*state["scaler"])
        self.estimator = self.rebuild(state["estimator"])

    def _either(self, classifier: Any, regressor: Any, **settings: Any) -> Any:
        estimator = (classifier if self.task.classes else regressor)(**settings)
        seeded = "random_state" in estimator.get_params()
        return estimator.set_params(random_state=self.task.seed) if seeded else estimator

    def _values(self, features: Features) -> np.ndarray:
        return np.hstack(
            [
                features[name].flat
                if name in features.blocks
                else np.full((len(features), width), np.nan, np.float32)
                for name, width in self.widths.items()
            ]
        )

    def _design(self, features: Features) -> np.ndarray:
        scaled = self.scaler(self._values(features))
        return scaled if self.projection is None else scaled @ self.projection


def _probabilities(estimator: Any, design: np.ndarray) -> np.ndarray:
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba(design)
    if not hasattr(estimator, "decision_function"):
        return estimator.predict(design)[:, None] == estimator.classes_
    margins = estimator.decision_function(design)
    return softmax(np.c_[-margins, margins] if margins.ndim == 1 else margins, axis=1)


class Baseline(Classical):
    """One of our own estimators, which is kept as plain arrays once it is fitted."""

    store, rebuild = staticmethod(vars), staticmethod(Frozen.restore)

    def fit(self, training: Training) -> None:
        super().fit(training)
        self.estimator = freeze(self.estimator)

    @property
    def balances_classes(self) -> bool:
        return has_fit_parameter(self.build(), "sample_weight")


class Penalised(Settings):
    c: PositiveFloat = 1.0


class Logistic(Baseline):
    """Logistic regression; ridge regression for a continuous target."""

    SETTINGS = Penalised

    def build(self) -> Any:
        classes, c = self.task.classes, self.settings.c
        model = linear_model.LogisticRegression(max_iter=1000) if classes else linear_model.Ridge()
        # Logistic regression takes `alpha` only from scikit-learn 1.10 on.
        return model.set_params(**{"alpha": 1 / c} if hasattr(model, "alpha") else {"C": c})


class SVM(Baseline):
    """Support vector machine; its probabilities are a softmax of its margins."""

    class SETTINGS(Penalised):
        kernel: Literal["linear", "rbf"] = "linear"

    # liblinear draws from one random generator per process.
    IN_PROCESSES = True

    def build(self) -> Any:
        linear = self.settings.kernel == "linear"
        kinds = (svm.LinearSVC, svm.LinearSVR) if linear else (svm.SVC, svm.SVR)
        return self._either(*kinds, C=self.settings.c)


class TCA(Logistic):
    """Transfer component analysis between the training people, then logistic regression."""

    class SETTINGS(Penalised):
        components: PositiveInt = 30
        mu: PositiveFloat = 1.0

    def project(self, scaled: np.ndarray, rows: pd.DataFrame) -> np.ndarray:
        """The directions of most variance in which people's means differ least (linear kernel)."""
        means = pd.DataFrame(scaled).groupby(rows["subject"].to_numpy()).mean().to_numpy("f8")
        width = scaled.shape[1]
        discrepancy = means.T @ means + self.settings.mu * np.eye(width)
        variances, directions = eigh(
            (scaled.T @ scaled / len(scaled)).astype("f8"),
            discrepancy,
            subset_by_index=(max(0, width - self.settings.components), width - 1),
        )
        return (directions / np.sqrt(np.maximum(variances, 1e-6))).astype(np.float32)


class Neighbours(Baseline):
    """k nearest neighbours, weighted by distance."""

    class SETTINGS(Settings):
        k: PositiveInt = 5

    def build(self) -> Any:
        kinds = neighbors.KNeighborsClassifier, neighbors.KNeighborsRegressor
        return self._either(
            *kinds, n_neighbors=self.settings.k, weights="distance", algorithm="brute"
        )


class Tree(Baseline):
    """Decision tree."""

    class SETTINGS(Settings):
        depth: PositiveInt | None = None

    def build(self) -> Any:
        kinds = tree.DecisionTreeClassifier, tree.DecisionTreeRegressor
        return self._either(*kinds, max_depth=self.settings.depth)


class Forest(Baseline):
    """Random forest."""

    class SETTINGS(Settings):
        trees: PositiveInt = 200

    def build(self) -> Any:
        kinds = ensemble.RandomForestClassifier, ensemble.RandomForestRegressor
        return self._either(*kinds, n_estimators=self.settings.trees, max_features="sqrt")


class Boosting(Baseline):
    """Gradient-boosted trees."""

    class SETTINGS(Settings):
        trees: PositiveInt = 100

    IN_PROCESSES = True

    def build(self) -> Any:
        kinds = ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor
        # Its own early stopping would validate on windows of the trials that it trains on.
        return self._either(
            *kinds,
            max_iter=self.settings.trees,
            min_samples_leaf=5,
            max_bins=32,
            early_stopping=False,
        )


class MLP(Baseline):
    """Multilayer perceptron with tanh units."""

    class SETTINGS(Settings):
        width: PositiveInt = 100
        layers: PositiveInt = 1
        alpha: PositiveFloat = 0.3

    IN_PROCESSES = True

    def build(self) -> Any:
        kinds = neural_network.MLPClassifier, neural_network.MLPRegressor
        sizes = (self.settings.width,) * self.settings.layers
        return self._either(
            *kinds, hidden_layer_sizes=sizes, activation="tanh", alpha=self.settings.alpha
        )
