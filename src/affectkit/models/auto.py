"""The default model."""

from collections.abc import Collection, Iterator, Mapping
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import softmax

from affectkit.features.blocks import Features, mean_of_runs
from affectkit.features.recipe import Inputs, Needs
from affectkit.models.base import Model, Training
from affectkit.models.ridge import INTERCEPT, discriminant, ridge_path
from affectkit.models.scaling import class_weights
from affectkit.models.splits import inner_groups
from affectkit.models.stacking import stacking_weights
from affectkit.models.tangent import tangent_block
from affectkit.models.views import View

PREFERRED_SETS = {"eeg": ("covariance",)}
PENALTIES = (0.03, 0.3, 3.0, 30.0)
INNER_FOLDS = 30
# Among more columns than this all rows lie equally far apart, and a curved model adds nothing.
MOST_CURVED_COLUMNS = 200
# Windows of a trial are averaged for fitting, unless that leaves fewer rows than this.
FEWEST_ROWS = 200
# A model of the new person alone counts half with this many labelled trials.
HALF_TRUST_TRIALS = 50


class Term(NamedTuple):
    """One summand of the model's scores."""

    view: View
    coefficients: np.ndarray


class Expert(NamedTuple):
    """Ridge on one view: per penalty, its coefficients and its scores for unseen training rows."""

    view: View
    coefficients: np.ndarray
    held_out: np.ndarray


class Auto(Model):
    """Ridge models for each input, weighed on unseen training people."""

    def needs(self, inputs: Inputs) -> Needs:
        return Needs(inputs.usual(PREFERRED_SETS))

    def encode(self, features: Features) -> Features:
        blocks = {
            name: tangent_block(block) if name == "covariance" else block
            for name, block in features.blocks.items()
        }
        return replace(features, blocks=blocks)

    def fit(self, training: Training) -> None:
        features, labels = training.features, training.labels
        if self.task.classes:
            self.offset, self.scale = 0.0, 1.0
            self.targets = np.eye(self.task.outputs)[labels.astype(int)]
        else:
            self.offset, self.scale = float(labels.mean()), float(labels.std()) or 1.0
            self.targets = (labels[:, None] - self.offset) / self.scale
        _, trial, windows = np.unique(features.trial_ids, return_inverse=True, return_counts=True)
        of_trial = labels[np.unique(trial, return_index=True)[1]]
        self.weights = (self._balance(of_trial) / windows)[trial]
        self.experts = [
            expert for name in features.inputs for expert in self._experts(name, training)
        ]
        self.terms = self._combine(self.experts)
        self.own_terms: list[Term] = []

    def using(self, inputs: Collection[str]) -> Self:
        """The model that `fit` would have given on these inputs alone, without fitting again."""
        model = copy(self)
        model.terms = self._combine([one for one in self.experts if one.view.input in inputs])
        model.terms += [term for term in self.own_terms if term.view.input in inputs]
        return model

    def adapt(self, features: Features, labels: np.ndarray | None) -> Self:
        """Add a model of the person's own labelled trials, which counts for more as they grow."""
        if labels is None:
            return self
        model = copy(self)
        own = Auto(self.settings, self.task)
        own.fit(Training(features, labels))
        trials = len(np.unique(features.trial_ids))
        gain = trials / (trials + HALF_TRUST_TRIALS) * own.scale / self.scale
        model.own_terms = [Term(view, gain * weights) for view, weights in own.terms]
        model.terms = self.terms + model.own_terms
        return model

    def predict(self, features: Features) -> np.ndarray:
        total = np.zeros((len(features), self.task.outputs))
        for view, coefficients in self.terms:
            if (present := view.present(features)).any():
                total[present] += view.design(features)[present] @ coefficients
        return softmax(total, axis=1) if self.task.classes else self.offset + self.scale * total

    def state(self) -> dict[str, Any]:
        terms = [{"view": vars(view), "coefficients": weights} for view, weights in self.terms]
        return {"terms": terms, "offset": self.offset, "scale": self.scale}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.terms = [Term(View(**term["view"]), term["coefficients"]) for term in state["terms"]]
        self.offset, self.scale = state["offset"], state["scale"]

    def details(self, features: Features) -> dict[str, Any]:
        return {"size": sum(coefficients.size for _, coefficients in self.terms)}

    def _balance(self, labels: np.ndarray) -> np.ndarray:
        return class_weights(labels) if self.task.classes else np.ones(len(labels))

    def _experts(self, name: str, training: Training) -> Iterator[Expert]:
        features = training.features.from_inputs([name])
        present = features.present
        if not present.any():
            return
        features = features if present.all() else features.take(present)
        view = View.fit(name, features)
        yield self._expert(view, features, training.labels, present)
        if len(view.gain) <= MOST_CURVED_COLUMNS:
            curved = view.curved(features, self.task.seed)
            yield self._expert(curved, features, training.labels, present)

    def _expert(
        self, view: View, features: Features, labels: np.ndarray, present: np.ndarray
    ) -> Expert:
        design = view.design(features)
        first = _starts_of_runs(features.trial_ids)
        pooled = design if len(first) == len(design) else mean_of_runs(design, first)
        weights = self._balance(labels[present][first])
        targets = self.targets[present][first]
        if self.task.classes:
            targets = targets - np.average(targets, axis=0, weights=weights)
        root = np.sqrt(weights, dtype=np.float32)[:, None]
        groups = inner_groups(features.rows.iloc[first], INNER_FOLDS)
        coefficients, unseen = ridge_path(pooled * root, targets * root, groups, PENALTIES)
        unseen /= root
        if self.task.classes:
            turn, bias = discriminant(unseen, targets, weights)
            coefficients, unseen = (coefficients @ turn).astype(np.float32), unseen @ turn + bias
            coefficients[:, -1:] += bias / INTERCEPT

        run = np.searchsorted(first, np.arange(len(design)), side="right") - 1
        held_out = np.zeros((len(PENALTIES), *self.targets.shape))
        held_out[:, present] = unseen[:, run]
        if pooled is not design:
            # A single window is noisier than its run's mean, and its probability must show that.
            held_out[:, present] += design @ coefficients - (pooled @ coefficients)[:, run]
        return Expert(view, coefficients, held_out)

    def _combine(self, experts: list[Expert]) -> list[Term]:
        if not experts:
            return []
        scores = np.concatenate([expert.held_out for expert in experts])
        mixes = stacking_weights(scores, self.targets, self.weights).reshape(len(experts), -1)
        return [
            Term(expert.view, np.tensordot(mix, expert.coefficients, 1).astype(np.float32))
            for expert, mix in zip(experts, mixes, strict=True)
        ]


def _starts_of_runs(trial_ids: np.ndarray) -> np.ndarray:
    """Cut each trial's windows into as few runs as give `FEWEST_ROWS` in all."""
    first = np.flatnonzero(np.diff(trial_ids, prepend=-1))
    counts = np.diff(first, append=len(trial_ids))
    runs = -(-FEWEST_ROWS // len(first))
    return np.unique(first[:, None] + counts[:, None] * np.arange(runs) // runs)
