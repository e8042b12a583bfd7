"""A user's scikit-learn estimator, cloned for each fold."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.model_selection import PredefinedSplit
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from affectkit.errors import InputError, listed
from affectkit.features.blocks import Features
from affectkit.features.recipe import Inputs, Needs
from affectkit.models.base import Settings, Task, Training
from affectkit.models.classical import Classical
from affectkit.models.sklearn_io import estimator_to_bytes
from affectkit.models.splits import inner_groups

# Their estimators take epochs or matrices, though not all of them say so in their tags.
ARRAY_LIBRARIES = ("pyriemann", "mne")
ARRAY_SETS = ("raw", "covariance")
SEARCH_FOLDS = 5


class OwnEstimator(Classical):
    """A user's scikit-learn estimator.

    One that takes arrays gets a single set, in its own `shape` and unscaled. Any other gets all
    sets side by side and standardised.
    """

    def __init__(self, settings: Settings, task: Task, template: Any = None) -> None:
        super().__init__(settings, task)
        self.template, self.is_matrix = template, False
        self.shape: tuple[int, ...] = ()
        kind = "regressor" if task.classes else "classifier"
        if template is not None and (is_regressor if task.classes else is_classifier)(template):
            raise InputError(
                f"--model {type(template).__name__} is a {kind}, and the target "
                f"{'has classes' if task.classes else 'is continuous'}. Give an estimator of the "
                "other kind, or another form of --target."
            )

    def needs(self, inputs: Inputs) -> Needs:
        if not _takes_arrays(first := _first_step(self.template)):
            return super().needs(inputs)
        sets = inputs.chosen or ("raw",)
        if len(sets) > 1 or not inputs.offers(sets[0]):
            raise InputError(
                f"{type(first).__name__} takes one array for each trial, such as the EEG's "
                f"samples, and would get {listed(inputs.usual())}. Name one set with --set."
            )
        return Needs(sets)

    def fit(self, training: Training) -> None:
        first, blocks = _first_step(self.template), training.features.blocks
        (name, block), *others = blocks.items()
        is_flat = _library(first) == "sklearn" and not isinstance(first, FunctionTransformer)
        if others or not (_takes_arrays(first) or (name in ARRAY_SETS and not is_flat)):
            return super().fit(training)
        self.shape = tuple(
            len(labels) for axis, labels in block.axes.items() if axis != "band" or len(labels) > 1
        )
        self.is_matrix = "channel2" in block.axes
        try:
            return super().fit(training)
        except ValueError as error:
            raise InputError(
                f"{type(first).__name__} got the set {name}, of shape "
                f"{(len(training.labels), *self.shape)}, and fitting failed: {error}\n"
                "For an estimator of matrices, put pyRiemann's Covariances in front of it."
            ) from error

    def build(self) -> Any:
        estimator = clone(self.template)
        unseeded = {
            name: self.task.seed
            for name, value in estimator.get_params().items()
            if name.endswith("random_state") and value is None
        }
        return estimator.set_params(**unseeded)

    def build_for(self, training: Training) -> Any:
        """A search validates on whole people, or it would tune the model to know its own again."""
        estimator, rows = self.build(), training.features.rows
        for step in _steps(estimator):
            cv = getattr(step, "cv", ())
            if hasattr(cv, "split"):
                splits = cv.split(rows, training.labels, inner_groups(rows, len(rows)))
            elif isinstance(cv, int) or (cv is None and hasattr(step, "refit")):
                splits = PredefinedSplit(inner_groups(rows, cv or SEARCH_FOLDS)).split()
            else:
                continue
            try:
                step.set_params(cv=list(splits))
            except ValueError as error:
                raise InputError(
                    f"{type(step).__name__} cannot split a training fold of "
                    f"{rows['subject'].nunique()} people: {error} Give it fewer splits."
                ) from error
        return estimator

    @staticmethod
    def store(estimator: Any) -> np.ndarray:
        return estimator_to_bytes(_without_searches(estimator))

    def state(self) -> dict[str, Any]:
        return super().state() | {"shape": self.shape, "is_matrix": self.is_matrix}

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self.shape, self.is_matrix = tuple(state.get("shape", ())), state.get("is_matrix", False)

    def _design(self, features: Features) -> np.ndarray:
        if not self.shape:
            return super()._design(features)
        values = self._values(features).reshape(-1, *self.shape).astype(np.float64)
        usual = self.scaler.mean.reshape(self.shape)
        # A lost channel is unrelated to the others, which keeps a covariance positive definite.
        usual = usual * np.eye(self.shape[-1]) if self.is_matrix else usual
        return np.where(np.isnan(values), usual, values)


def _steps(estimator: Any) -> Iterator[Any]:
    """The parts that are fitted on all training rows."""
    if not isinstance(estimator, Pipeline):
        yield estimator
        return
    for _, step in estimator.steps:
        yield from () if step in (None, "passthrough") else _steps(step)


def _without_searches(fitted: Any) -> Any:
    """A search predicts by its best estimator, and its scorer and splits cannot be saved."""
    if isinstance(fitted, Pipeline):
        return Pipeline([(name, _without_searches(step)) for name, step in fitted.steps])
    best = getattr(fitted, "best_estimator_", None)
    return fitted if best is None else _without_searches(best)


def _first_step(estimator: Any) -> Any:
    """What the data meets first, inside pipelines, searches, unions and ensembles."""
    first = next(_steps(estimator))
    if _library(first) != "sklearn":
        return first
    members = getattr(first, "transformer_list", None) or getattr(first, "estimators", None)
    inner = members[0][1] if members else getattr(first, "estimator", None)
    return _first_step(inner) if hasattr(inner, "get_params") else first


def _library(step: Any) -> str:
    return type(step).__module__.partition(".")[0]


def _takes_arrays(step: Any) -> bool:
    if {kind.__module__.partition(".")[0] for kind in type(step).__mro__} & {*ARRAY_LIBRARIES}:
        return True
    try:
        return bool(step.__sklearn_tags__().input_tags.three_d_array)
    except AttributeError:  # It was written before scikit-learn had tags.
        return False
