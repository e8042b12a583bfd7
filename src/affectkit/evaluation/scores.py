"""Scores of held-out predictions, in NumPy: a report needs hundreds, and needs them at once."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from affectkit.evaluation.statistics import jackknife_interval
from affectkit.features.blocks import first_rows, mean_of_runs

# An interval over fewer people than this would say more than they can.
FEWEST_PEOPLE = 6


def confusion(true: np.ndarray, predicted: np.ndarray, count: int) -> np.ndarray:
    """Counts with the true class in rows and the predicted one in columns."""
    cells = true.astype(int) * count + predicted.astype(int)
    return np.bincount(cells, minlength=count**2).reshape(count, count)


def balanced_accuracy(counts: np.ndarray) -> float:
    """The mean recall of the classes that occur."""
    totals = counts.sum(axis=1)
    return float(np.mean(np.diag(counts)[totals > 0] / totals[totals > 0]))


def macro_f1(counts: np.ndarray) -> float:
    sizes = counts.sum(axis=0) + counts.sum(axis=1)
    return float(np.mean(2 * np.diag(counts)[sizes > 0] / sizes[sizes > 0]))


def roc_curve(positive: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """False and true positive rates at each distinct threshold, from (0, 0) to (1, 1)."""
    _, levels = np.unique(-scores, return_inverse=True)
    false, true = (np.cumsum(np.bincount(levels, weights=side)) for side in (~positive, positive))
    return np.r_[0, false / false[-1]], np.r_[0, true / true[-1]]


def mean_auc(true: np.ndarray, probabilities: np.ndarray) -> float | None:
    """The mean area under the ROC curve of each class that occurs against the rest."""
    if len(classes := np.unique(true).astype(int)) < 2:
        return None
    curves = [roc_curve(true == code, probabilities[:, code]) for code in classes]
    return float(np.mean([np.trapezoid(hits, alarms) for alarms, hits in curves]))


def correlation(true: np.ndarray, predicted: np.ndarray) -> float:
    """Pearson's r; 0 where either side is constant."""
    if np.ptp(true) == 0 or np.ptp(predicted) == 0:
        return 0.0
    return float(np.corrcoef(true, predicted)[0, 1])


@dataclass(frozen=True, eq=False)
class Predictions:
    """A model's `outputs` for `rows` that it was not trained on, beside the `true` labels.

    Outputs are class probabilities or, without `classes`, one column of ratings. `rows` are those
    of `Features`, with the `fold` that held them out.
    """

    rows: pd.DataFrame
    true: np.ndarray
    outputs: np.ndarray
    classes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.true)

    @property
    def predicted(self) -> np.ndarray:
        return self.outputs.argmax(axis=1) if self.classes else self.outputs[:, 0]

    @property
    def confusion(self) -> np.ndarray:
        return confusion(self.true, self.predicted, len(self.classes))

    @property
    def headline(self) -> float:
        """Balanced accuracy, or the correlation for a continuous target."""
        if self.classes:
            return balanced_accuracy(self.confusion)
        return correlation(self.true, self.predicted)

    @property
    def metric(self) -> str:
        return "balanced_accuracy" if self.classes else "correlation"

    @property
    def chance(self) -> float:
        return 1 / len(np.unique(self.true)) if self.classes else 0.0

    def take(self, chosen: np.ndarray) -> Self:
        rows = self.rows.iloc[chosen].reset_index(drop=True)
        return type(self)(rows, self.true[chosen], self.outputs[chosen], self.classes)

    def by_trial(self) -> Self:
        """Average each trial's windows into one prediction."""
        first = first_rows(self.rows["trial_id"])
        rows = self.rows.iloc[first].reset_index(drop=True)
        return type(self)(rows, self.true[first], mean_of_runs(self.outputs, first), self.classes)

    def by_person(self) -> dict[str, Self]:
        people = self.rows.groupby("subject", sort=False).indices
        return {str(person): self.take(own) for person, own in people.items()}

    def scores(self) -> dict[str, float | None]:
        if not self.classes:
            errors = self.predicted - self.true
            return {
                "correlation": self.headline,
                "mae": float(np.abs(errors).mean()),
                "rmse": float(np.sqrt(np.mean(errors**2))),
            }
        return {
            "balanced_accuracy": self.headline,
            "accuracy": float(np.mean(self.predicted == self.true)),
            "macro_f1": macro_f1(self.confusion),
            "auc": mean_auc(self.true, self.outputs),
        }

    def interval(self) -> tuple[float, float] | None:
        """A 95% interval of the headline over people, if there are enough of them."""
        people, names = pd.factorize(self.rows["subject"])
        if len(names) < FEWEST_PEOPLE:
            return None
        predicted = self.predicted

        def without(person: int) -> float:
            true, guessed = self.true[people != person], predicted[people != person]
            if self.classes:
                return balanced_accuracy(confusion(true, guessed, len(self.classes)))
            return correlation(true, guessed)

        low, high = jackknife_interval(self.headline, [without(one) for one in range(len(names))])
        return max(low, 0.0 if self.classes else -1.0), min(high, 1.0)


def interval_table(scores: Mapping[Any, Predictions], index: str) -> pd.DataFrame:
    """A row per entry with its `score` and the interval from `low` to `high`."""
    rows = [(one.headline, *(one.interval() or (np.nan, np.nan))) for one in scores.values()]
    return pd.DataFrame(rows, pd.Index(scores, name=index), ["score", "low", "high"])
