"""What is compared with what, and each person's own share of that comparison."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg

from affectkit.errors import InputError
from affectkit.evaluation.metrics import belongs_to_people
from affectkit.study.notes import Note
from affectkit.study.targets import Target

FEWEST_PEOPLE = 3
FEWEST_A_GROUP = 2
# A correlation of three trials is too often ±1.
FEWEST_RATED_TRIALS = 4
MOST_CLASSES_IN_PAIRS = 4
OTHERS = "the others"
# Classes come in blocks where time tells this share of their variance within people.
IN_BLOCKS = 0.4

Kind = Literal["paired", "groups", "within", "across"]
"""Two classes within people or between them; a rating within people or across them."""


class Sample(NamedTuple):
    """A row of `values` per person: a difference, a Fisher z, or a mean beside their `label`.

    Where the order of two classes is counterbalanced, `lags` say how much later the second came.
    """

    kind: Kind
    values: np.ndarray
    label: np.ndarray
    lags: np.ndarray | None = None

    def take(self, people: np.ndarray) -> "Sample":
        lags = None if self.lags is None else self.lags[people]
        return Sample(self.kind, self.values[people], self.label[people], lags)

    def to_test(self) -> np.ndarray:
        """Complete values as independent rows. Allowing for the order costs one of them.

        The rows span what the lags leave, and all have the same expected value (Huh and Jhun's
        method). So their one-sample t is that of the intercept in a regression on the lags.
        """
        if self.lags is None:
            return self.values
        basis = linalg.null_space(self.lags[None]).T
        sums = basis.sum(axis=1)
        level = np.sqrt(np.mean(sums**2))
        # This reflection makes the sums equal.
        mirror = sums - level
        basis -= np.outer(mirror, mirror @ basis) * 2 / max(mirror @ mirror, 1e-12)
        return np.tensordot(basis / level, self.values, 1)

    @property
    def is_testable(self) -> bool:
        if self.lags is not None:
            return len(self.lags) > FEWEST_PEOPLE and np.ptp(self.lags) > 0
        if self.kind == "groups":
            return bool(np.bincount(self.label.astype(int), minlength=2).min() >= FEWEST_A_GROUP)
        return len(self.label) >= FEWEST_PEOPLE and (
            self.kind != "across" or np.ptp(self.label) > 0
        )


@dataclass(frozen=True, eq=False)
class Contrast:
    """A `target` of two classes or of ratings, which is NaN in the trials that take no part."""

    kind: Kind
    target: Target
    subjects: np.ndarray
    lags: np.ndarray | None = None

    @property
    def name(self) -> str:
        return " − ".join(self.target.classes[::-1]) or ", ".join(self.target.columns)

    @property
    def trial_ids(self) -> np.ndarray:
        return np.flatnonzero(~np.isnan(self.target.labels))

    @property
    def people(self) -> np.ndarray:
        """In the order of a sample's rows."""
        return np.unique(self.subjects[self.trial_ids])

    def in_halves(self) -> "Contrast":
        """This contrast, with a rating split at its median so that it can be drawn.

        A rating within people is split at each one's own. Otherwise the picture would show how
        people differ, which may be the opposite of what was tested.
        """
        if self.target.classes:
            return self
        labels = pd.Series(self.target.labels)
        own = labels.groupby(self.subjects if self.kind == "within" else np.zeros(len(labels)))
        is_high = (labels > own.transform("median")) | (labels == own.transform("max"))
        sides = np.where(labels.isna(), np.nan, is_high)
        halves = replace(self.target, labels=sides, classes=("low", "high"))
        return Contrast("paired" if self.kind == "within" else "groups", halves, self.subjects)

    def in_order(self, clocks: Iterable[np.ndarray]) -> "Contrast":
        """This contrast, with its lags if one of the `clocks` shows counterbalanced blocks.

        A drift then adds to some people's difference and takes from the others', and so hides it.
        """
        ids = self.trial_ids
        labels, people = pd.Series(self.target.labels[ids]), self.subjects[ids]
        for clock in clocks if self.kind == "paired" else ():
            lags = self.sample(clock).values
            times, sides = (
                one - one.groupby(people).transform("mean")
                for one in (pd.Series(clock[ids], dtype=float), labels)
            )
            told = lags**2 @ (sides**2).groupby(people).sum() > IN_BLOCKS * (times @ times)
            if told and len(lags) > FEWEST_PEOPLE and abs(lags.mean()) < lags.std():
                return replace(self, lags=lags)
        return self

    def sample(self, values: np.ndarray) -> Sample:
        """From a row per trial of the study to one per person. Missing trials are passed over."""
        ids = self.trial_ids
        table = pd.DataFrame(values[ids].reshape(len(ids), -1), dtype=float)
        labels, people = pd.Series(self.target.labels[ids]), self.subjects[ids]
        if self.kind == "paired":
            means = person_means(table, people, labels)
            own = (means.xs(1, level=1) - means.xs(0, level=1)).reindex(self.people)
            own = own if self.lags is None else _less_drift(own, self.lags)
        elif self.kind == "within":
            own = np.arctanh(_correlations(table, people, labels).clip(-0.9999, 0.9999))
        else:
            own = table.groupby(people).mean()
        label = labels.groupby(people).mean().to_numpy()
        values = own.to_numpy().reshape(len(own), *values.shape[1:])
        return Sample(self.kind, values, label, self.lags)


def drawn_target(target: Target, planned: Sequence[Contrast]) -> Target:
    """The classes that figures show: those of the trials that were tested, or a rating's halves."""
    if not planned[0].target.classes:
        return planned[0].in_halves().target
    is_tested = np.any([~np.isnan(one.target.labels) for one in planned], axis=0)
    return replace(target, labels=np.where(is_tested, target.labels, np.nan))


def _less_drift(differences: pd.DataFrame, lags: np.ndarray) -> pd.DataFrame:
    """What each person's difference would be at a lag of nothing, by the slope over people."""
    known = differences.notna().mul(lags, axis=0).where(differences.notna())
    slopes = (known - known.mean()).mul(differences).sum() / (known - known.mean()).pow(2).sum()
    return differences - known * slopes.fillna(0)


def person_means(table: pd.DataFrame, people: np.ndarray, classes: pd.Series) -> pd.DataFrame:
    """Each person's mean of each class; trials are never taken as independent."""
    return table.groupby([np.asarray(people), classes.to_numpy()]).mean()


def _correlations(table: pd.DataFrame, people: np.ndarray, labels: pd.Series) -> pd.DataFrame:
    ratings = table.notna().mul(labels, axis=0).where(table.notna())
    x, y = (one - one.groupby(people).transform("mean") for one in (table, ratings))
    products, xx, yy = ((a * b).groupby(people).sum() for a, b in ((x, y), (x, x), (y, y)))
    enough = (table.groupby(people).count() >= FEWEST_RATED_TRIALS) & (xx > 1e-20) & (yy > 1e-20)
    return products / np.sqrt((xx * yy).where(enough))


def plan_contrasts(target: Target, subjects: np.ndarray) -> tuple[list[Contrast], list[Note]]:
    """Every pair of classes, or each of many against the others, or the rating.

    The notes name the people and contrasts that were left out.
    """
    known = ~np.isnan(target.labels)
    people = pd.factorize(subjects[known])[0]
    if (count := len(set(people))) < FEWEST_PEOPLE:
        raise InputError(
            f"`compare` tests over people and needs {FEWEST_PEOPLE} with a label and a usable "
            f"signal, but this study has {count}. Add people, or use `affectkit evaluate`, which "
            "also tests within one person."
        )
    between = belongs_to_people(target.labels[known], people)
    contrasts, notes = [], []
    for part in _parts(target):
        kind, usable, why = _who_takes_part(part, subjects, between)
        takes_part = np.isin(subjects, usable.index[usable])
        labels = np.where(takes_part, part.labels, np.nan)
        contrast = Contrast(kind, replace(part, labels=labels), subjects)
        notes += [
            Note(f"Left out of {contrast.name}: {why}.", one) for one in usable.index[~usable]
        ]
        if usable.any() and contrast.sample(labels).is_testable:
            contrasts.append(contrast)
        else:
            notes.append(Note(f"{contrast.name} was left out: too few people allow it."))
    if not contrasts:
        raise InputError(
            f"--target {target.name}: too few people allow any comparison. It needs "
            f"{FEWEST_PEOPLE} who have both classes or {FEWEST_RATED_TRIALS} rated trials, or "
            f"{FEWEST_A_GROUP} in each group. Add people, or cut the target into fewer classes."
        )
    return contrasts, notes


def _parts(target: Target) -> Iterator[Target]:
    labels, classes = target.labels, target.classes
    if target.ordered or not classes:
        yield replace(target, classes=(), ordered=False)
    elif len(classes) <= MOST_CLASSES_IN_PAIRS:
        for low, high in combinations(range(len(classes)), 2):
            sides = np.select([labels == low, labels == high], [0, 1], np.nan)
            yield replace(target, labels=sides, classes=(classes[low], classes[high]))
    else:
        for code, name in enumerate(classes):
            sides = np.where(np.isnan(labels), np.nan, labels == code)
            yield replace(target, labels=sides, classes=(OTHERS, name))


def _who_takes_part(
    part: Target, subjects: np.ndarray, between: bool
) -> tuple[Kind, pd.Series, str]:
    """The kind of test, whether each person can take part in it, and why one could not."""
    labels = pd.Series(part.labels, subjects).dropna().groupby(level=0)
    varies = labels.nunique() > 1
    if between and part.classes:
        return "groups", ~varies, "the person is in both groups"
    if between:
        return "across", labels.count() > 0, ""
    if part.classes:
        return "paired", varies, "the person lacks one of the classes"
    usable = varies & (labels.count() >= FEWEST_RATED_TRIALS)
    return "within", usable, "the person's ratings are too few or never vary"
