"""Tests over people, with effect sizes and their 95% intervals."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from affectkit.comparison.contrasts import FEWEST_PEOPLE, Sample, person_means
from affectkit.evaluation.comparisons import holm

EFFECT_NAMES = {"paired": "dz", "groups": "d", "within": "r", "across": "r"}
# Beyond this the noncentral t is slow and unsteady, and its normal form is as good.
LARGEST_EXACT_T = 30


class Effect(NamedTuple):
    """`difference` is in the measure's own unit, and missing for a rating."""

    effect_size: float
    ci_low: float
    ci_high: float
    difference: float
    people: int
    t: float
    df: float
    p_value: float


def effect_of(sample: Sample) -> Effect | None:
    """A paired or Welch's t-test, or a correlation. None where too few people have a value."""
    from scipy import stats

    kind, values, label, _ = sample = sample.take(np.isfinite(sample.values))
    if not sample.is_testable or np.ptp(values) <= 1e-6 * np.abs(values).max():
        return None
    people, difference = len(values), np.nan
    if kind == "across":
        found = stats.pearsonr(label, values)
        size, df = found.statistic, people - 2
        t = size * np.sqrt(df / max(1 - size**2, 1e-12))
        low, high = found.confidence_interval()
        return Effect(size, low, high, difference, people, t, df, found.pvalue)
    if kind == "groups":
        high, low = values[label == 1], values[label == 0]
        if not (spread := np.sqrt((high.var(ddof=1) + low.var(ddof=1)) / 2)):
            return None
        found, difference = stats.ttest_ind(high, low, equal_var=False), high.mean() - low.mean()
        scale = np.hypot(stats.sem(high), stats.sem(low)) / spread
    else:
        found, scale = stats.ttest_1samp(sample.to_test(), 0), people**-0.5
    if kind == "within":
        size, low, high = np.tanh([values.mean(), *found.confidence_interval()])
    else:
        difference = values.mean() if kind == "paired" else difference
        size, (low, high) = scale * found.statistic, scale * _noncentral(found.statistic, found.df)
    return Effect(size, low, high, difference, people, found.statistic, found.df, found.pvalue)


def _noncentral(t: float, df: float) -> np.ndarray:
    """The noncentralities under which `t` lies at the edges of the middle 95%."""
    from scipy import optimize

    error = np.sqrt(1 + t**2 / (2 * df))
    if abs(t) > LARGEST_EXACT_T:
        return t + special.ndtri([0.025, 0.975]) * error

    def excess(centre: float, share: float) -> float:
        # SciPy gives NaN far out in either tail.
        return np.nan_to_num(special.nctdtr(df, centre, t), nan=float(centre < t)) - share

    reach = (t - 5 * error, t + 5 * error)
    return np.array([optimize.brentq(excess, *reach, args=(one,)) for one in (0.975, 0.025)])


def mean_with_interval(values: pd.DataFrame) -> pd.DataFrame:
    """The `mean` of each column over people, and its interval from `low` to `high`."""
    return _around(values.mean(), values.sem(), values.count() - 1)


def interval_of_difference(sample: Sample) -> pd.DataFrame:
    """The same for the difference between two classes, from values of shape (people, columns)."""
    values = pd.DataFrame(sample.values)
    if sample.kind == "paired":
        return mean_with_interval(values)
    high, low = values[sample.label > 0.5], values[sample.label <= 0.5]
    first, second = high.sem() ** 2, low.sem() ** 2
    df = (first + second) ** 2 / (first**2 / (high.count() - 1) + second**2 / (low.count() - 1))
    return _around(high.mean() - low.mean(), (first + second) ** 0.5, df)


def _around(mean: pd.Series, error: pd.Series, df: pd.Series) -> pd.DataFrame:
    half = error * special.stdtrit(df, 0.975)
    return pd.DataFrame({"mean": mean, "low": mean - half, "high": mean + half})


def anova_table(values: pd.DataFrame, people: np.ndarray, classes: pd.Series) -> pd.DataFrame:
    """A repeated-measures ANOVA per column, on each person's class means.

    People who lack a class are passed over for that column.
    """
    rows = {}
    for feature, column in person_means(values, people, classes).items():
        table = column.unstack().dropna().to_numpy()
        count, levels = table.shape
        if count < FEWEST_PEOPLE:
            continue
        within = table - table.mean(axis=1, keepdims=True)
        between = count * np.sum(within.mean(axis=0) ** 2)
        error = np.sum((within - within.mean(axis=0)) ** 2)
        if error > 1e-12 * np.sum(table**2):
            ratio = between / error * (count - 1)
            p_value = special.fdtrc(levels - 1, (levels - 1) * (count - 1), ratio)
            rows[feature] = (count, ratio, between / (between + error), p_value)
    result = pd.DataFrame(rows.values(), list(rows), ["people", "F", "partial_eta_squared", "p"])
    return result.assign(p_holm=holm(result["p"].tolist())).sort_values("p").rename_axis("feature")
