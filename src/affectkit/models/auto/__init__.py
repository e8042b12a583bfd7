"""The default model."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import softmax

from affectkit.features.blocks import Block, Features, first_rows
from affectkit.features.recipe import Inputs, Needs
from affectkit.features.storage import take_rows
from affectkit.modalities import modality_of
from affectkit.models.auto.counterbalance import without_imbalance
from affectkit.models.auto.encodings import (
    LightEffect,
    encoded,
    uncentred_copies,
    without_late_waveform,
)
from affectkit.models.auto.random_effects import less_means, share_to_subtract, with_means
from affectkit.models.auto.ridge import (
    INTERCEPT,
    Design,
    apply,
    discriminant,
    joint_ridge_path,
    univariate_average,
)
from affectkit.models.auto.stacking import (
    LEAST_WEIGHT,
    bias_for_mix,
    ordinal_logits,
    stacking_weights,
    worth_weighing,
)
from affectkit.models.auto.views import View, apart
from affectkit.models.base import Model, Training
from affectkit.models.calibration import UNCENTRED
from affectkit.models.scaling import class_weights
from affectkit.models.splits import inner_groups

# Covariances hold band power too, but have so many columns that a local change is lost in them.
# Beside other sets these get plain ridge models alone: each model is one more chance to fit noise.
SPECTRA = ("scalp_power", "log_power", "relative_power", "relative_spectrum", "power_change")
PREFERRED_SETS = {"eeg": ("de", "log_covariance", "evoked", *SPECTRA)}
PENALTIES = (0.03, 0.3, 3.0, 30.0)
INNER_FOLDS = 30
# An RBF kernel stops helping in high dimensions.
MOST_RBF_COLUMNS = 100
# Windows of a trial are averaged for fitting, unless that leaves fewer rows than this.
FEWEST_ROWS = 200
SAMPLED_WINDOWS, MANY_COLUMNS = 4, 1000
# With this many labelled trials, the new person's own model gets a weight of one half.
HALF_TRUST_TRIALS = 50
LEAST_SCALE = 0.1
NEVER_LOGIT = -20.0
STORED = ("offset", "scale", "mix", "bias")


class Term(NamedTuple):
    """One summand of the model's scores."""

    view: View
    coefficients: np.ndarray


class Expert(NamedTuple):
    """Linear models of one view or several: their terms, and scores for unseen training rows."""

    terms: list[Term]
    held_out: np.ndarray


class Runs(NamedTuple):
    """What an expert is fitted on: trials, or means of their windows. `of_row` numbers them."""

    of_row: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    groups: np.ndarray
    people: np.ndarray


class Auto(Model):
    """Ridge models for each block of features, weighed on unseen training people."""

    def needs(self, inputs: Inputs) -> Needs:
        return Needs(inputs.usual(PREFERRED_SETS))

    @property
    def balances_classes(self) -> bool:
        return not self.task.ordered

    def encode(self, features: Features) -> Features:
        blocks = encoded(features.blocks)
        if self.task.calibration.uses_rest:
            blocks |= uncentred_copies(blocks)
        return replace(features, blocks=blocks)

    def windows_needed(self, trials: int, columns: int) -> int | None:
        """Trial means are fitted, and single windows only show how much noisier they are."""
        return SAMPLED_WINDOWS if trials >= FEWEST_ROWS and columns > MANY_COLUMNS else None

    def fit(self, training: Training) -> None:
        self.light = LightEffect.fit(training.features)
        training = replace(training, features=self.without_light(training.features))
        features, labels = training.features, training.labels
        self.labels, self.shares = labels, training.shares
        self.people, self.demeaning = pd.factorize(features.rows["subject"])[0], 0.0
        if self.task.categories:
            self.offset, self.scale = 0.0, 1.0
            self.targets = np.eye(self.task.outputs)[labels.astype(int)]
            self.weights = class_weights(labels, self.shares)
        else:
            self.offset, self.scale = float(labels.mean()), float(labels.std()) or 1.0
            self.targets = (labels[:, None] - self.offset) / self.scale
            self.weights = self.shares
            self.demeaning = share_to_subtract(labels, self.people, round(self.shares.sum()))
        if self.task.calibration.uses_session:
            # Centring a person spends one of their trials: of two, each only mirrors the other.
            trials = np.bincount(self.people, self.shares)[self.people]
            self.weights = self.weights * (1 - 1 / np.maximum(trials, 2))
        self.training, self.views = training, list(_views(features))
        self.runs: dict[bytes, Runs] = {}
        self.designs: dict[tuple[View, bytes], Design] = {}
        self.experts = [expert for view in self.views for expert in self._experts(view)]
        self.joint_experts: dict[tuple[View, ...], Expert] = {}
        self.mix = np.average(self.targets, axis=0, weights=self.shares)
        self.terms, self.bias = self._combine(self._experts_of(features.inputs))
        self.person: tuple[Features, np.ndarray | None] | None = None

    def using(self, inputs: Collection[str]) -> Self:
        """The model that these inputs alone would have given; few of its parts are refitted."""
        model = copy(self)
        model.terms, model.bias = self._combine(self._experts_of(inputs))
        if self.person is None:
            return model
        return model.adapt(self.person[0].from_inputs(inputs), self.person[1])

    def adapt(self, features: Features, labels: np.ndarray | None) -> Self:
        """Learn from the person's labelled trials, or from the mix of their unlabelled ones."""
        model = copy(self)
        model.person = features, labels
        if labels is not None:
            own = Auto(self.settings, self.task)
            own.fit(Training(self.without_light(features), labels))
            trials = len(np.unique(features.trial_ids))
            weight = trials / (trials + HALF_TRUST_TRIALS) * own.scale / self.scale
            model.terms = [
                *self.terms,
                *(Term(view, weight * slopes) for view, slopes in own.terms),
            ]
        elif self.task.calibration.uses_session and self.task.categories:
            model.bias = self._unseen_class_bias() + bias_for_mix(self._scores(features), self.mix)
        return model

    def predict(self, features: Features) -> np.ndarray:
        scores = self._scores(features) + self.bias
        return softmax(scores, axis=1) if self.task.classes else self.offset + self.scale * scores

    def state(self) -> dict[str, Any]:
        terms = [{"view": vars(view), "coefficients": slopes} for view, slopes in self.terms]
        return {"terms": terms, "light": self.light} | {
            name: getattr(self, name) for name in STORED
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self.terms = [Term(View(**term["view"]), term["coefficients"]) for term in state["terms"]]
        self.light = state["light"] and LightEffect(*state["light"])
        self.offset, self.scale, self.mix, self.bias = (state[name] for name in STORED)

    def details(self, features: Features) -> dict[str, Any]:
        return {"size": sum(coefficients.size for _, coefficients in self.terms)}

    def without_light(self, features: Features) -> Features:
        return self.light.removed(features) if self.light else features

    def _scores(self, features: Features) -> np.ndarray:
        features = self.without_light(features)
        total = np.zeros((len(features), self.task.outputs))
        for view, coefficients in self.terms:
            if block := features.blocks.get(view.block):
                total += block.present[:, None] * view.scores(block.flat, coefficients)
        return total

    def _unseen_class_bias(self) -> np.ndarray:
        """A bias that rules out the classes that training lacked; they would score a neutral 0."""
        return np.where((self.mix == 0) & bool(self.task.categories), NEVER_LOGIT, 0.0)

    def _experts(self, view: View) -> Iterator[Expert]:
        is_alone = sum(one.input == view.input for one in self.views) == 1
        if view.block.removesuffix(UNCENTRED) in SPECTRA and not is_alone:
            yield self._expert([view])
            return
        yield self._expert([view], single_columns=True)
        if len(view.mean) <= MOST_RBF_COLUMNS:
            block = self.training.features[view.block]
            yield self._expert([view.with_rbf(_rows_of(block, block.present), self.task.seed)])

    def _experts_of(self, inputs: Collection[str]) -> list[Expert]:
        """The experts of these inputs' views, and one for all views of a modality together."""
        experts = [one for one in self.experts if one.terms[0].view.input in inputs]
        by_modality: dict[str, list[View]] = {}
        for view in (one for one in self.views if one.input in inputs):
            by_modality.setdefault(modality_of(view.input), []).append(view)
        for views in (tuple(one) for one in by_modality.values() if len(one) > 1):
            if views not in self.joint_experts:
                self.joint_experts[views] = self._expert(views)
            experts.append(self.joint_experts[views])
        return experts

    def _runs(self, present: np.ndarray) -> Runs:
        """Most views have the same rows, so these are worked out once."""
        if (key := present.tobytes()) in self.runs:
            return self.runs[key]
        rows = self.training.features.rows[present]
        first = _starts_of_runs(rows["trial_id"].to_numpy(), self.labels[present])
        of_row = np.searchsorted(first, np.arange(len(rows)), side="right") - 1
        rows, places = rows.iloc[first], np.flatnonzero(present)[first]
        labels, targets, people = self.labels[places], self.targets[places], self.people[places]
        weights = class_weights(labels) if self.task.categories else np.ones(len(labels))
        if self.task.categories:
            targets = targets - np.average(targets, axis=0, weights=weights)
        targets = without_imbalance(less_means(targets, people, self.demeaning), weights, rows)
        self.runs[key] = Runs(of_row, targets, weights, inner_groups(rows, INNER_FOLDS), people)
        return self.runs[key]

    def _design(self, view: View, values: np.ndarray, present: np.ndarray) -> Design:
        """The weighted rows of a view's runs. The joint expert finds them here again."""
        if (key := (view, present.tobytes())) in self.designs:
            return self.designs[key]
        runs = self._runs(present)
        pooled = view.pooled(values, runs.of_row)
        if self.demeaning:
            pooled[:, :-1] = less_means(pooled[:, :-1], runs.people, self.demeaning)
        pooled *= np.sqrt(runs.weights, dtype=np.float32)[:, None]
        design = Design.of(pooled)
        return self.designs.setdefault(key, design) if view.components is None else design

    def _expert(self, views: Sequence[View], single_columns: bool = False) -> Expert:
        features = self.training.features
        presence = np.array([features[view.block].present for view in views])
        present = np.logical_or.reduce(presence)
        # The intercept goes with the view that is missing least often.
        views = [views[at] for at in np.argsort(presence.sum(axis=1), kind="stable")]
        values = [_rows_of(features[view.block], present) for view in views]
        run, targets, weights, groups, people = self._runs(present)
        designs = [
            self._design(view, own, present) for view, own in zip(views, values, strict=True)
        ]
        root = np.sqrt(weights, dtype=np.float32)[:, None]
        coefficients, unseen = joint_ridge_path(designs, targets * root, groups, PENALTIES)
        unseen /= root
        if self.task.categories:
            lda_transform, bias = discriminant(unseen, targets, weights)
            coefficients, unseen = (
                (coefficients @ lda_transform).astype(np.float32),
                unseen @ lda_transform + bias,
            )
            coefficients[:, -1:] += bias / INTERCEPT
        if single_columns:
            few, unseen_by_few = univariate_average(designs[0].values, targets * root, groups)
            coefficients = np.concatenate([coefficients, few], dtype=np.float32)
            unseen = np.concatenate([unseen, unseen_by_few / root])

        widths = [design.values.shape[1] - 1 for design in designs]
        terms = list(map(Term, views, apart(coefficients, widths)))
        held_out = np.zeros((len(unseen), *self.targets.shape))
        held_out[:, present] = with_means(unseen, people, self.demeaning)[:, run]
        if len(targets) < len(run):
            # A single window is noisier than its run's mean, and its probability must show that.
            for (view, slopes), own, design in zip(terms, values, designs, strict=True):
                of_runs = with_means(apply(design.values, slopes) / root, people, self.demeaning)
                held_out[:, present] += view.scores(own, slopes) - of_runs[:, run]
        return Expert(terms, held_out)

    def _combine(self, experts: list[Expert]) -> tuple[list[Term], np.ndarray]:
        """The experts' weighted terms, and the bias."""
        bias = self._unseen_class_bias()
        if not experts:
            return [], bias
        scores = np.concatenate([expert.held_out for expert in experts])
        within = partial(less_means, people=self.people, share=self.demeaning)
        kept, weights = np.ones(len(scores), bool), np.full(len(scores), LEAST_WEIGHT)
        if self.task.categories:
            sources = [
                modality_of(one.terms[0].view.input) for one in experts for _ in one.held_out
            ]
            errors = self.targets - np.average(self.targets, axis=0, weights=self.weights)
            kept = worth_weighing(
                scores, np.array(sources), self.weights[:, None] * errors, self.people
            )
        weights[kept] = stacking_weights(within(scores[kept]), within(self.targets), self.weights)
        if self.demeaning:
            # A new person's own level adds an error that the fit above has hardly seen.
            total = np.tensordot(weights, scores, 1)[None]
            weights *= stacking_weights(total, self.targets, self.weights).clip(LEAST_SCALE, 1)
        slopes = np.ones(1)
        if self.task.ordered:
            ratings = np.tensordot(weights, scores, 1)[:, 0]
            slopes, bias = ordinal_logits(ratings, self.labels, self.shares, self.task.outputs)
        ends = np.cumsum([len(expert.held_out) for expert in experts])
        sums: dict[View, np.ndarray] = {}
        for expert, mix in zip(experts, np.split(weights, ends[:-1]), strict=True):
            for view, coefficients in expert.terms:
                sums[view] = sums.get(view, 0) + np.tensordot(mix, coefficients, 1) * slopes
        return [Term(view, total.astype(np.float32)) for view, total in sums.items()], bias


def _views(features: Features) -> Iterator[View]:
    for name, block in without_late_waveform(features).blocks.items():
        if (present := block.present).any():
            yield View.fit(name, block.input, _rows_of(block, present))


def _rows_of(block: Block, rows: np.ndarray) -> np.ndarray:
    return block.flat if rows.all() else take_rows(block.flat, rows)


def _starts_of_runs(trial_ids: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Cut each trial's windows into as few runs of one label as give `FEWEST_ROWS` in all."""
    first = np.union1d(first_rows(trial_ids), np.flatnonzero(np.diff(labels)) + 1)
    counts = np.diff(first, append=len(trial_ids))
    runs = -(-FEWEST_ROWS // len(first))
    return np.unique(first[:, None] + counts[:, None] * np.arange(runs) // runs)
