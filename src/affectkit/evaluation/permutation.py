"""The permutation test: do the features carry the label, also with something else held equal?

Its statistics are quadratic in the labels and need no fitting, so a thousand shuffles are a few
matrix products. To hold something equal, it is regressed out of features and labels before the
labels are moved, which is the method of Freedman and Lane.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from affectkit.evaluation.design import LEAST_UNEXPLAINED, Confound, Design
from affectkit.evaluation.shuffles import Shuffle
from affectkit.features.blocks import Block, Features
from affectkit.models.auto.views import View, rbf_kernel
from affectkit.models.regression import Residuals, centred, group_means
from affectkit.models.scaling import Scaler
from affectkit.study.order import combined

RIDGE_PENALTY = 0.3
MOST_COMPONENTS = 300
MOST_SINGLE_COLUMNS = 1000
MOST_RBF_COLUMNS = 100
RBF_COMPONENTS = 64
VALUES_AT_ONCE = 10_000_000


class PermutationTest(NamedTuple):
    """`shuffled` says how labels moved. `p_adjusted` allows for the number of targets."""

    p_value: float
    p_adjusted: float
    smallest_p: float
    shuffles: int
    shuffled: str


class Tester:
    """Tests one design. `features` has a row for each of its trials."""

    def __init__(self, features: Features, design: Design, shuffles: int, seed: int) -> None:
        self.design, self.shuffles, self.seed = design, shuffles, seed
        blocks = [self._scaled(name, block) for name, block in features.blocks.items()]
        narrow = [one for one in blocks if one.shape[1] <= MOST_SINGLE_COLUMNS]
        self.columns = np.hstack([blocks[0][:, :0], *narrow])
        self.components = principal_components(np.hstack(blocks) / len(blocks) ** 0.5, seed)
        self.rbf = self.columns[:, :0]
        if 0 < self.columns.shape[1] <= MOST_RBF_COLUMNS:
            rows = self.columns / np.float32(len(narrow) ** 0.5)
            some = np.random.default_rng(seed).permutation(len(rows))[:RBF_COMPONENTS]
            self.rbf = rbf_kernel(rows, rows[some])

    def test(self, targets: int) -> PermutationTest:
        p_value, design = self._of_design(()) or 1.0, self.design
        smallest_p = design.smallest_p_of(self.shuffles)
        adjusted = min(p_value * targets, 1.0)
        return PermutationTest(p_value, adjusted, smallest_p, self.shuffles, design.description)

    def p_of_blocks(self) -> float:
        """The test that moves labels within people, by itself."""
        return self._shuffled(self.design.shuffle, ()) or 1.0

    def p_beyond(self, name: str, others: Sequence[np.ndarray] = ()) -> float:
        """Whether the features tell more of the label than a confound and `others` do."""
        design, confound = self.design, self.design.confounds[name]
        if confound is design.stimulus:
            return self._of_stimuli(confound, others) or 1.0
        within = self._of_design([confound.basis, *others])
        if confound.wholes is None or design.trend is None:
            return within or 1.0
        return fisher(within, self._shuffled(confound.wholes, [design.trend, *others])) or 1.0

    def _of_design(self, held_equal: Sequence[np.ndarray]) -> float | None:
        """The true labels must beat both what moves within people and what moves with stimuli."""
        own = self._shuffled(self.design.shuffle, held_equal)
        if own is not None and (moments := self.design.moments):
            return max(own, self._shuffled(moments.reversal, held_equal) or 1.0)
        if own is None or (stimulus := self.design.stimulus) is None:
            return own
        return max(own, self._of_stimuli(stimulus, held_equal) or 1.0)

    def _of_stimuli(self, stimulus: Confound, held_equal: Sequence[np.ndarray]) -> float | None:
        """Evidence from people who rated one stimulus differently, and from the stimuli's means."""
        within = self._shuffled(self.design.shuffle, [stimulus.basis, *held_equal])
        across = self._shuffled(stimulus.wholes, held_equal) if stimulus.wholes else None
        return fisher(within, across)

    def _shuffled(self, shuffle: Shuffle, held_equal: Sequence[np.ndarray]) -> float | None:
        """One test's p-value; None if what is held equal leaves nothing of the labels to move."""
        design, pooled = self.design, self._pooled
        # What has no bearing on the label is only noise to the test, and is taken out too.
        bystanders = [
            one.basis
            for name, one in design.confounds.items()
            if name in ("time", "stimulus") and not one.follows
            if 4 * one.basis.shape[1] <= len(one.basis) and shuffle is design.shuffle
            if not design.between_people
        ]
        people, groups, units = (
            np.unique(pooled(1.0 * one).round(), return_inverse=True)[1]
            for one in (design.people, design.groups, shuffle.units)
        )
        # Whatever else is held equal for a trace, the moment is too.
        cells = design.moments.cells if design.moments and held_equal else None
        residuals = Residuals(groups, [pooled(one) for one in (*held_equal, *bystanders)], cells)
        codes = pooled(design.codes)
        values = group_means(residuals(codes), units)
        if np.sum(values[units] ** 2) < LEAST_UNEXPLAINED * np.sum(centred(codes, groups) ** 2):
            return None
        if values.shape[1] == 2 and not design.moments:  # The second class mirrors the first.
            values = values[:, :1]
        components, columns, rbf = map(residuals, (self.components, self.columns, self.rbf))
        score = (WithinPeople if design.per_person else AcrossPeople)(
            components, columns, rbf, people
        )

        random = np.random.default_rng(self.seed)
        statistics = [score(residuals(values[units, None]))]
        at_once = max(
            1, VALUES_AT_ONCE // (max(len(codes), self.columns.shape[1]) * values.shape[1])
        )
        for start in range(0, self.shuffles, at_once):
            drawn = shuffle.draw(values, min(at_once, self.shuffles - start), random)
            statistics.append(score(residuals(drawn[units])))
        return combined_p(np.hstack(statistics), design.smallest_p(shuffle))

    def _pooled(self, values: np.ndarray) -> np.ndarray:
        """Where labels belong to people, each person is one row."""
        return group_means(values, self.design.people) if self.design.between_people else values

    def _scaled(self, name: str, block: Block) -> np.ndarray:
        """Standardised within people, so that a row has a length of about 1. No label is used."""
        values = self._pooled(Scaler.fit(block.flat)(block.flat))
        if not self.design.between_people:
            present = block.present
            values = centred(values, combined(self.design.groups, present))
        return View.fit(name, block.input, values).scaled(values)


class AcrossPeople:
    """How well each person's labels agree with what the other people's data would predict.

    There is a statistic for each kind of effect: one in many columns (linear, as ridge regression
    weighs directions and as they come), one in a single column, and a nonlinear one.
    """

    def __init__(
        self, components: np.ndarray, columns: np.ndarray, rbf: np.ndarray, people: np.ndarray
    ) -> None:
        (scores, variances), (curves, of_curves) = _uncorrelated(components), _uncorrelated(rbf)
        self.design = np.hstack([scores, curves, columns / _lengths(columns)])
        linear, self.single = len(variances), len(variances) + len(of_curves)
        self.weights = np.zeros((3, self.single), np.float32)
        self.weights[0, :linear] = 1 / (variances + RIDGE_PENALTY)
        self.weights[1, :linear] = 1
        self.weights[2, linear:] = 1 / (of_curves + RIDGE_PENALTY)
        self.members = [np.flatnonzero(people == one) for one in np.unique(people)]

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        """From codes of shape (rows, draws, classes) to statistics of shape (kinds, draws)."""
        rows, draws, classes = codes.shape
        flat = codes.reshape(rows, -1)
        squares = np.square(self.design.T @ flat)
        for own in self.members:  # A person's agreement with themselves says nothing of others.
            squares[: self.single] -= np.square(self.design[own, : self.single].T @ flat[own])
        squares = squares.reshape(-1, draws, classes).sum(axis=2)
        best = squares[self.single :].max(axis=0, initial=0)
        return np.vstack([self.weights @ squares[: self.single], best]) / _sizes(codes)


class WithinPeople:
    """The sum over people of the same statistics, each within one person's own trials."""

    def __init__(
        self, components: np.ndarray, columns: np.ndarray, rbf: np.ndarray, people: np.ndarray
    ) -> None:
        self.members = [np.flatnonzero(people == one) for one in range(people.max() + 1)]
        self.parts = [
            AcrossPeople(components[own], columns[own], rbf[own], np.arange(0))
            for own in self.members
        ]

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        return np.sum(
            [part(codes[own]) for part, own in zip(self.parts, self.members, strict=True)], axis=0
        )


def combined_p(statistics: np.ndarray, smallest_p: float = 0.0) -> float:
    """The p-value of the first draw's most extreme statistic, among statistics (kinds, draws).

    `smallest_p` is the exact share of draws that give the true labels back.
    """
    # A draw that gives the true labels back must count as a tie, despite rounding.
    tolerances = 1e-4 * statistics.std(axis=1) + 1e-5 * np.abs(statistics[:, 0])
    as_large = [
        len(own) - np.searchsorted(np.sort(own), own - tolerance)
        for own, tolerance in zip(statistics, tolerances, strict=True)
    ]
    logs = np.log(as_large)
    evidence = -logs.min(axis=0) - 0.01 * logs.sum(axis=0)  # The sum only breaks ties.
    above, tied = (
        np.mean(evidence > evidence[0] + 1e-9),
        np.mean(abs(evidence - evidence[0]) <= 1e-9),
    )
    return float(
        min(above + (max(smallest_p, 1 / len(evidence)) if tied < 2 * smallest_p else tied), 1)
    )


def fisher(*p_values: float | None) -> float | None:
    """Fisher's combination of the independent tests that could be run.

    >>> round(fisher(0.1, 0.1), 3), round(fisher(0.1, None), 3)
    (0.056, 0.1)
    """
    known = [one for one in p_values if one is not None]
    return float(chdtrc(2 * len(known), -2 * np.log(known).sum())) if known else None


def principal_components(design: np.ndarray, seed: int) -> np.ndarray:
    """The scores of the leading components, which stand in for a wide design."""
    rows, columns = design.shape
    if min(rows, columns) > 2 * MOST_COMPONENTS:  # A random projection finds them far sooner.
        sample = design @ np.random.default_rng(seed).standard_normal(
            (columns, MOST_COMPONENTS), np.float32
        )
        design = design @ np.linalg.qr(design.T @ sample)[0]
    return _uncorrelated(design)[0]


def _uncorrelated(design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Principal component scores and their sums of squares, from the smaller Gram matrix."""
    wide = design.shape[1] > len(design)
    variances, vectors = np.linalg.eigh(
        (design @ design.T if wide else design.T @ design).astype("f8")
    )
    kept = variances > 1e-6 * variances.max(initial=0)
    variances, vectors = variances[kept], vectors[:, kept]
    scores = vectors * np.sqrt(variances) if wide else design @ vectors
    return scores.astype(np.float32), variances


def _lengths(columns: np.ndarray) -> np.ndarray:
    """A column that is only rounding error stays that small."""
    return np.maximum(np.linalg.norm(columns, axis=0), np.float32(1e-3))


def _sizes(codes: np.ndarray) -> np.ndarray:
    return np.maximum(np.einsum("rdc,rdc->d", codes, codes), 1e-9)
