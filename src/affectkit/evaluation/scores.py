"""Held-out predictions, with their scores and intervals."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from affectkit.evaluation.metrics import (
    balanced_accuracy,
    belongs_to_people,
    concordance,
    confusion,
    correlation,
    logits,
    macro_f1,
    mean_auc,
)
from affectkit.features.blocks import first_rows, mean_of_runs
from affectkit.models.base import Task
from affectkit.models.probabilities import decide, prediction_table
from affectkit.models.regression import Residuals, centred, group_means, spline
from affectkit.signals.lazy import cached_property
from affectkit.study.order import PLACE

# With fewer people than this, an interval over people is unreliable.
FEWEST_PEOPLE = 6
# Each person is scored by a model that learnt from the others, so their scores are not independent.
# This factor on the variance allows for that; benchmarks/validity.py measures the coverage.
SHARED_TRAINING = 1.5
# A headline with a p-value above this is too near chance to claim, whatever holds within people.
PROMISING = 0.2
TREND_KNOTS = 4


def trial_labels(labels: np.ndarray, first: np.ndarray, classes: int) -> np.ndarray:
    """The commonest class, or the mean rating, of the rows of each trial that starts at `first`.

    >>> trial_labels(np.array([0.0, 1, 1, 0]), np.array([0, 3]), classes=2).tolist()
    [1.0, 0.0]
    """
    if classes:
        votes = np.add.reduceat(labels[:, None] == np.arange(classes), first, dtype=int)
        return np.where(votes.any(axis=1), votes.argmax(axis=1), np.nan)
    constant = np.fmin.reduceat(labels, first) == np.fmax.reduceat(labels, first)
    return np.where(constant, np.fmin.reduceat(labels, first), mean_of_runs(labels, first))


@dataclass(frozen=True, eq=False)
class Predictions:
    """A model's `outputs` for `rows` that it was not trained on, beside the `true` labels.

    Outputs are class-balanced probabilities or, without `classes`, one column of ratings.
    `probabilities` are those at the training fold's prevalence: of the classes, or of the `steps`
    of an ordinal target, whose output is the expected rating.

    `rows` are those of `Features`, with the `fold` that held them out and the `sd_output` of its
    model in training. For ratings they also have the fold's `mean_output` and `mean_rating`.
    """

    rows: pd.DataFrame
    true: np.ndarray
    outputs: np.ndarray
    classes: tuple[str, ...]
    probabilities: np.ndarray | None = None
    steps: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.true)

    @property
    def predicted(self) -> np.ndarray:
        return self.outputs.argmax(axis=1) if self.classes else self.outputs[:, 0]

    @property
    def chances(self) -> np.ndarray:
        return self.outputs if self.probabilities is None else self.probabilities

    @property
    def confusion(self) -> np.ndarray:
        return confusion(self.true, self.predicted, len(self.classes))

    @cached_property
    def people(self) -> np.ndarray:
        return pd.factorize(self.rows["subject"])[0]

    @cached_property
    def between_people(self) -> bool:
        return belongs_to_people(self.true, self.people)

    @cached_property
    def standardised(self) -> np.ndarray:
        """Predicted ratings, or the logits of classes, each on its own fold's scale.

        A fold without the high ratings predicts lower, and is then scored on just those. Pooling
        raw outputs would make a useless model's correlation negative, and its AUC under 0.5.
        """
        centre, spread = self.rows.get("mean_output", 0), self.rows.get("sd_output", 1)
        if self.classes:
            return logits(self.outputs) / np.reshape(np.asarray(spread), (-1, 1))
        return np.asarray((self.predicted - centre) / spread)

    @cached_property
    def headline(self) -> float:
        """Balanced accuracy, or a rating's correlation: within people, where it varies there."""
        if self.classes:
            return balanced_accuracy(self.confusion)
        return correlation(*self._rating_pairs)

    @property
    def metric(self) -> str:
        if self.classes:
            return "balanced accuracy"
        return f"correlation {'between' if self.between_people else 'within'} people"

    @property
    def chance(self) -> float:
        return 1 / len(np.unique(self.true)) if self.classes else 0.0

    def take(self, chosen: np.ndarray) -> Self:
        return self._with(chosen, self.true[chosen], lambda values: values[chosen])

    def by_trial(self) -> Self:
        """Average each trial's windows into one prediction."""
        if len(first := first_rows(self.rows["trial_id"])) == len(self):
            return self
        true = trial_labels(self.true, first, len(self.classes))
        return self._with(first, true, lambda values: mean_of_runs(values, first))

    def by_person(self) -> dict[str, Self]:
        people = self.rows.groupby("subject", sort=False).indices
        return {str(person): self.take(own) for person, own in people.items()}

    def headline_by_person(self) -> dict[str, float]:
        return {person: own.headline for person, own in self.by_person().items()}

    def table(self) -> pd.DataFrame:
        if not self.steps:
            return prediction_table(
                self.rows, self.classes, self.predicted, self.chances, self.true
            )
        true = np.abs(self.true[:, None] - np.array(self.steps, float)).argmin(axis=1)
        predicted = decide(self.chances, self.chances, Task(self.steps, ordered=True))
        return prediction_table(self.rows, self.steps, predicted, self.chances, true)

    def scores(self) -> dict[str, float | None]:
        if self.classes:
            return {
                "balanced_accuracy": self.headline,
                "accuracy": float(np.mean(self.predicted == self.true)),
                "macro_f1": macro_f1(self.confusion),
                "auc": mean_auc(self.true, self.standardised),
            }
        errors = self.predicted - self.true
        means = np.asarray(self.rows.get("mean_rating", self.true.mean()))
        levels = (group_means(one, self.people) for one in (self.true, self.standardised))
        return {
            "correlation": self.headline,
            "correlation_between_people": correlation(*levels) if self.people.max() > 1 else None,
            "concordance": concordance(self.true, self.predicted - means + means.mean()),
            "mae": float(np.abs(errors).mean()),
            "rmse": float(np.sqrt(np.mean(errors**2))),
        }

    def chance_scores(self) -> dict[str, float | None]:
        """What each of `scores` would be if the predictions had nothing to do with the labels.

        For a rating's errors, that is the error of always predicting the training mean.
        """
        if self.classes:
            counts = self.confusion
            unrelated = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(self) ** 2
            return {
                "balanced_accuracy": self.chance,
                "accuracy": float(np.trace(unrelated)),
                "macro_f1": macro_f1(unrelated),
                "auc": 0.5,
            }
        errors = np.asarray(self.rows.get("mean_rating", self.true.mean())) - self.true
        return {
            **dict.fromkeys(("correlation", "correlation_between_people", "concordance"), 0.0),
            "mae": float(np.abs(errors).mean()),
            "rmse": float(np.sqrt(np.mean(errors**2))),
        }

    def interval(self) -> tuple[float, float] | None:
        """A 95% interval of the headline over people, if there are enough of them."""
        if (count := self.people.max() + 1) < FEWEST_PEOPLE:
            return None
        margin = stdtrit(count - 1, 0.975) * np.sqrt(SHARED_TRAINING * self._variance)
        lowest = 0.0 if self.classes else -1.0
        return float(max(self.headline - margin, lowest)), float(min(self.headline + margin, 1.0))

    def p_above_chance(self) -> float:
        """A one-sided t-test of the headline against chance: over people, or else over trials."""
        count = self.people.max() + 1
        freedom = count - 1 if count >= FEWEST_PEOPLE else len(self) - 1
        return float(stdtr(freedom, (self.chance - self.headline) / np.sqrt(self._variance)))

    def p_predicts(self) -> float:
        """`p_above_chance`, or the same within people and with time held equal if that is lower.

        People's own base rates and a counterbalanced drift make scores differ between people,
        without making it any less sure that the predictions follow the label.
        """
        p_value = self.p_above_chance()
        if p_value > PROMISING or self.between_people or self.people.max() + 1 < FEWEST_PEOPLE:
            return p_value
        places = np.asarray(self.rows.get(PLACE, np.nan), float)
        trends = [] if np.isnan(places).any() else [spline(places, TREND_KNOTS)]
        residuals = Residuals(self.people, trends)
        labels = np.eye(len(self.classes))[self.true.astype(int)] if self.classes else self.true
        products = (residuals(labels) * residuals(self.standardised)).reshape(len(self), -1)
        return min(p_value, p_above_zero(np.bincount(self.people, products.sum(axis=1))))

    @cached_property
    def _rating_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        if self.between_people:
            return self.true, self.standardised
        return centred(self.true, self.people), centred(self.standardised, self.people)

    @cached_property
    def _variance(self) -> float:
        """The headline's jackknife variance over people, and at least that of sampling alone.

        Without the floor, a few people who happen to agree would give an interval of no width.
        """
        count = self.people.max() + 1
        units = np.unique(self.people, return_index=True)[1] if self.between_people else slice(None)
        if self.classes:
            counts, predicted = self.confusion, self.predicted
            sizes = np.bincount(self.true[units].astype(int), minlength=len(counts))
            seen = sizes > 0
            # Adding a hit and a miss to each class is the rule of Agresti and Caffo.
            hits = np.diag(counts)[seen] / counts.sum(axis=1)[seen] * sizes[seen]
            recalls = (hits + 1) / (sizes[seen] + 2)
            floor = np.sum(recalls * (1 - recalls) / (sizes[seen] + 2)) / seen.sum() ** 2

            def without(own: np.ndarray) -> float:
                return balanced_accuracy(
                    counts - confusion(self.true[own], predicted[own], len(counts))
                )
        else:
            free = count - 2 if self.between_people else len(self) - count - 1
            floor = max(1 - self.headline**2, 1e-3) ** 2 / max(free, 1)

            def without(own: np.ndarray) -> float:
                return correlation(*(one[~own] for one in self._rating_pairs))

        if count < FEWEST_PEOPLE:
            return float(floor)
        return max(
            float(floor), jackknife_variance([without(self.people == one) for one in range(count)])
        )

    def _with(
        self, rows: np.ndarray, true: np.ndarray, pick: Callable[[np.ndarray], np.ndarray]
    ) -> Self:
        return replace(
            self,
            rows=self.rows.iloc[rows].reset_index(drop=True),
            true=true,
            outputs=pick(self.outputs),
            probabilities=None if self.probabilities is None else pick(self.probabilities),
        )


def p_above_zero(values: np.ndarray) -> float:
    """A one-sided t-test of the mean."""
    t = values.mean() / max(values.std(ddof=1), 1e-9) * np.sqrt(len(values))
    return float(stdtr(len(values) - 1, -t))


def jackknife_variance(without_each: Sequence[float]) -> float:
    """An estimate's variance, from its values with one person left out in turn."""
    return float((len(without_each) - 1) * np.var(without_each))


def interval_table(scores: Mapping[Any, Predictions], index: str) -> pd.DataFrame:
    """A row per entry with its `score` and the interval from `low` to `high`."""
    rows = [(one.headline, *(one.interval() or (np.nan, np.nan))) for one in scores.values()]
    return pd.DataFrame(rows, pd.Index(scores, name=index), ["score", "low", "high"])
