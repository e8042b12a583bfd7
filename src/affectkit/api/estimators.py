"""`auto` and our EEG features as scikit-learn estimators, over the code that `evaluate` runs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.metrics import r2_score
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from affectkit.deploy.predict import PredictionWarning
from affectkit.errors import InputError, listed
from affectkit.evaluation.problem import make_problem, model_for
from affectkit.evaluation.request import Request, extract_needs
from affectkit.features.blocks import Features
from affectkit.features.extraction import extract
from affectkit.features.recipe import Needs
from affectkit.io.memory import is_epochs, is_raw
from affectkit.keywords import Names
from affectkit.models.probabilities import at_prevalence, prior_of
from affectkit.options import TrainOptions, as_tuple
from affectkit.public import speaking_python, warn
from affectkit.study.config import Config
from affectkit.study.memory import config_advice, study_in_memory
from affectkit.study.study import Study
from affectkit.study.targets import Target

# No amplifier records this much, and in microvolts all EEG reaches it.
MOST_VOLTS = 1.0
PARAMETERS = """

    Parameters
    ----------
    rate_hz
        The sampling rate of arrays. `Epochs` have their own.
    channels
        The names of an array's channels, in order. Of `Epochs`, those to use; by default all EEG.
    unit
        An array's unit: V, mV, uV or nV. By default V or uV, whichever EEG can have.
    sets
        Feature sets, such as `["de", "hjorth"]`; by default the usual ones.
    bands
        Bands, such as `["alpha", "beta"]` or `{"mu": (8, 13)}`.
    cleaning
        The `[cleaning]` table of a study.toml, such as `{"reference": "average"}`.
    n_jobs
        Cores to use: one by default, and all for -1.
    random_state
        The same seed gives the same result.

    Examples"""


def _with_parameters(kind: Any) -> Any:
    kind.__doc__ = kind.__doc__ and kind.__doc__.replace("\n\n    Examples", PARAMETERS)
    return kind


class _OnEpochs(BaseEstimator):
    """Reads `X` as a study, and extracts from new epochs what it did from those of `fit`."""

    def __init__(
        self,
        rate_hz: float | None = None,
        channels: Sequence[str] | None = None,
        *,
        unit: str | None = None,
        sets: Names | None = None,
        bands: Names | Mapping[str, tuple[float, float]] | None = None,
        cleaning: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.rate_hz, self.channels, self.unit = rate_hz, channels, unit
        self.sets, self.bands, self.cleaning = sets, bands, cleaning
        self.n_jobs, self.random_state = n_jobs, random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "recipe_")

    def _options(self) -> TrainOptions:
        chosen = {"sets": self.sets, "bands": self.bands, "seed": self.random_state or 0}
        return TrainOptions.parse(
            chosen | {"jobs": effective_n_jobs(self.n_jobs or 1), "cache": False}
        )

    def _study(self, X: Any, groups: Any = None) -> Study:
        eeg: dict[str, Any] = {"channels": self.channels}
        if any(map(is_raw, as_tuple(X))):
            raise InputError("A `Raw` has no epochs. Cut it with `mne.Epochs` first.")
        if not (len(as_tuple(X)) and all(map(is_epochs, as_tuple(X)))):
            X = check_array(X, allow_nd=True, ensure_2d=False, ensure_all_finite="allow-nan")
            if X.ndim != 3:
                raise InputError(
                    f"X has shape {X.shape}. Reshape your data to (epochs, channels, samples)."
                )
            if self.rate_hz is None or self.channels is None:
                raise InputError(
                    "An array does not say its rate and channels. Give `Epochs`, or "
                    f"{type(self).__name__}(rate_hz=256, channels=['F3', 'F4'])."
                )
            unit = self.unit or _unit_of(X)
            eeg |= {"rate_hz": self.rate_hz, "unit": unit}
        people = None
        if groups is not None:
            codes = pd.factorize(column_or_1d(groups).astype(str), sort=True)[0]
            people = {"subject": [f"{code:06}" for code in codes]}
        with config_advice():
            config = Config({"eeg": eeg, "cleaning": self.cleaning or {}})
            return study_in_memory(X, config, people, person="anybody")

    def _learn_recipe(self, request: Request, needs: Needs) -> Features:
        features, self.recipe_ = extract_needs(request, [needs], self._options())[needs]
        self.axes_ = {name: block.axes for name, block in features.blocks.items()}
        self.n_features_in_ = len(self.recipe_.extractors["eeg"].channels)  # type: ignore[attr-defined]
        return features

    def _features(self, X: Any) -> Features:
        check_is_fitted(self)
        with speaking_python({}):
            features = extract(self._study(X), self.recipe_, self._options().workers).features
        if other := [name for name in self.axes_ if features[name].axes != self.axes_[name]]:
            raise InputError(f"For {listed(other)}, epochs must be as long as those of `fit`.")
        return features


class _Auto(_OnEpochs):
    def _fit(self, X: Any, labels: np.ndarray, classes: tuple[str, ...], groups: Any) -> Self:
        with speaking_python({}):
            if groups is not None and len(groups) != len(labels):
                raise InputError(f"`groups` has {len(groups)} people for {len(labels)} labels.")
            study, options = self._study(X, groups), self._options()
            if len(labels) != len(study):
                raise InputError(f"y has {len(labels)} labels for {len(study)} epochs.")
            request, target = Request.read(study, (), options), Target("y", (), labels, classes)
            model = model_for("auto", target, options)
            features = self._learn_recipe(request, model.needs(request.inputs))
            problem = make_problem(model, features, study, target, options.workers)
            training = problem.training(np.arange(len(study)))
            model.fit(training)
        # A restored model holds what was learnt, and none of the training rows.
        self.model_, self.prior_ = model_for("auto", target, options), prior_of(model, training)
        self.model_.restore(model.state())
        return self

    def _outputs(self, X: Any) -> np.ndarray:
        features = self._features(X)
        if len(lost := np.flatnonzero(~features.present)):
            text = "These epochs have no usable signal, and so no prediction"
            warn(f"{text}: {listed(lost)}.", PredictionWarning)
        # In single precision an epoch's result would depend, by rounding, on those beside it.
        blocks = {
            name: replace(one, values=one.values.astype(float))
            for name, one in features.blocks.items()
        }
        outputs = self.model_.predict(self.model_.encode(replace(features, blocks=blocks)))
        return np.where(features.present[:, None], outputs, np.nan)


def _unit_of(epochs: np.ndarray) -> str:
    """Most channels decide, since one of triggers holds large numbers beside EEG in volts."""
    return "uV" if (np.abs(epochs) > MOST_VOLTS).any(axis=(0, 2)).mean() >= 0.5 else "V"


def _labels(y: Any) -> np.ndarray:
    if y is None:
        raise InputError("It requires y to be passed, but the target y is None.")
    y = check_array(y, ensure_2d=False, dtype=None, ensure_min_samples=2, input_name="y")
    return column_or_1d(y, warn=True)


@_with_parameters
class AutoClassifier(ClassifierMixin, _Auto):
    """The default model, for classes, on `Epochs` or arrays of (epochs, channels, samples).

    An array's epochs start at their event.

    Examples
    --------
    >>> (epochs,) = ak.example_epochs(people=1, trials=20)
    >>> X, y = epochs.get_data(), epochs.metadata["mood"]
    >>> model = ak.AutoClassifier(rate_hz=128, channels=epochs.ch_names)
    >>> model.fit(X[:16], y[:16]).score(X[16:], y[16:])
    1.0
    """

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn from labelled epochs.

        Parameters
        ----------
        X
            `Epochs`, a list of them, or an array of (epochs, channels, samples).
        y
            A class for each epoch.
        groups
            Each epoch's person; by default `subject` in the metadata. Feature sets are weighed by
            how well they carry over to other people, or without groups to other runs of epochs.
        """
        check_classification_targets(y := _labels(y))
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y holds only one class, so there is nothing to tell apart.")
        return self._fit(X, codes.astype(float), tuple(map(str, self.classes_)), groups)

    def predict(self, X: Any) -> np.ndarray:
        """A class for each epoch. Classes weigh the same, so a rare one may win at under 0.5.

        An epoch without usable signal gets "", or among numbers -1 (lower, if that is a class).
        """
        outputs = self._outputs(X)
        chosen, is_lost = self.classes_[outputs.argmax(axis=1)], np.isnan(outputs[:, 0])
        if not is_lost.any():
            return chosen
        # scikit-learn's scorers refuse NaN, and count any other stand-in as a miss.
        first = self.classes_[0]
        none = "" if isinstance(first, str) else np.int64(min(int(first), 0) - 1)
        return np.where(is_lost, none, chosen)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Shape (epochs, classes), true for classes as common as they were in training."""
        return at_prevalence(self._outputs(X), self.prior_)


@_with_parameters
class AutoRegressor(RegressorMixin, _Auto):
    """The default model, for ratings, on `Epochs` or arrays of (epochs, channels, samples).

    Examples
    --------
    >>> (epochs,) = ak.example_epochs(people=1)
    >>> ak.AutoRegressor().fit(epochs, epochs.metadata["arousal"]).predict(epochs).shape
    (12,)
    """

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn from rated epochs.

        Parameters
        ----------
        X
            `Epochs`, a list of them, or an array of (epochs, channels, samples).
        y
            A number for each epoch.
        groups
            Each epoch's person; by default `subject` in the metadata.
        """
        return self._fit(X, _labels(y).astype(float), (), groups)

    def predict(self, X: Any) -> np.ndarray:
        """A rating for each epoch, and NaN for one without usable signal."""
        return self._outputs(X)[:, 0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² over the epochs that get a prediction."""
        predicted = self.predict(X)
        weights = np.isfinite(predicted) * np.asarray(1 if sample_weight is None else sample_weight)
        return float(r2_score(y, np.nan_to_num(predicted), sample_weight=weights))


@_with_parameters
class EEGFeatures(TransformerMixin, _OnEpochs):
    """Our EEG features as a table with a row for each epoch. What is unusable is NaN.

    Examples
    --------
    >>> (epochs,) = ak.example_epochs(people=1)
    >>> features = ak.EEGFeatures(bands={"mu": (8, 13)}, channels=["F3", "F4"])
    >>> features.fit_transform(epochs).shape, features.get_feature_names_out().tolist()
    ((12, 2), ['de_mu_F3', 'de_mu_F4'])
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fix the channels, the rate and the filters. Labels play no part."""
        self._fit(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """`fit` and `transform`, in one pass over the epochs."""
        return _side_by_side(self._fit(X))

    def transform(self, X: Any) -> np.ndarray:
        """Shape (epochs, features)."""
        return _side_by_side(self._features(X))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Names such as `de_alpha_F3`, as in the table of `extract_features`."""
        check_is_fitted(self)
        return self.names_.copy()

    def _fit(self, X: Any) -> Features:
        with speaking_python({}):
            request = Request.read(self._study(X), (), self._options())
            features = self._learn_recipe(request, Needs(request.inputs.usual()))
        table = replace(features, rows=features.rows[["study", "trial_id"]]).to_frame()
        self.names_ = table.columns.to_numpy(object)
        return features


def _side_by_side(features: Features) -> np.ndarray:
    return np.hstack([block.flat for block in features.blocks.values()])
