"""Ways to move labels that keep everything but their link to the features."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import gammaln


@dataclass(frozen=True, eq=False)
class Shuffle(ABC):
    """`units` numbers, for each row, what moves as a whole. `strata` has a number for each unit.

    `description` completes "Labels were moved …".
    """

    description: str
    units: np.ndarray
    strata: np.ndarray

    @abstractmethod
    def draw(self, values: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
        """From the units' `values`, shape (units, columns), to (units, count, columns)."""

    @abstractmethod
    def smallest_p(self, values: np.ndarray, per_stratum: bool) -> float:
        """The share of all draws that a test cannot tell from the true `values`.

        Swapping the names of two classes changes nothing for a test. With `per_stratum`, that
        holds in each stratum by itself, as when each person has a model of their own.
        """


class Permutation(Shuffle):
    """Units swap their labels within a stratum."""

    def draw(self, values: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
        places = self.strata.argsort(kind="stable").argsort()
        keys = self.strata + random.random((count, len(self.strata)))
        return values[keys.argsort(axis=1)[:, places].T]

    def smallest_p(self, values: np.ndarray, per_stratum: bool) -> float:
        kinds = np.unique(values.round(5), axis=0, return_inverse=True)[1].ravel()
        strata = np.unique(self.strata, return_inverse=True)[1]
        counts = np.zeros((strata.max() + 1, kinds.max() + 1), int)
        np.add.at(counts, (strata, kinds), 1)
        log_draws = gammaln(counts.sum(axis=1) + 1).sum() - gammaln(counts + 1).sum()
        # Classes that are equally frequent can trade names. Ratings can only be mirrored.
        tables = [own[own > 0, None] for own in counts] if per_stratum else [counts.T]
        log_ties = 0.0
        for table in tables:
            alike = np.unique(table, axis=0, return_counts=True)[1]
            ties = gammaln(alike + 1).sum()
            log_ties += ties if values.shape[1] > 1 else min(ties, np.log(2))
        return float(np.exp(min(log_ties - log_draws, 0)))


class Reversal(Shuffle):
    """Each stratum's labels, as departures from their mean, are kept or reversed as a whole."""

    def draw(self, values: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
        signs = random.choice(np.array([-1, 1], np.float32), (self.strata.max() + 1, count))
        return signs[self.strata, :, None] * values[:, None]

    def smallest_p(self, values: np.ndarray, per_stratum: bool) -> float:
        varying = (pd.DataFrame(values).groupby(self.strata).nunique() > 1).any(axis=1).sum()
        return min(2.0 ** (1 - int(varying)), 1.0)


class Rotation(Shuffle):
    """Each stratum's sequence is shifted in a circle. Its units must be numbered in time order."""

    def draw(self, values: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
        sizes = np.bincount(self.strata)
        first, size = (np.cumsum(sizes) - sizes)[self.strata, None], sizes[self.strata, None]
        shifts = random.integers(sizes[:, None], size=(len(sizes), count))[self.strata]
        return values[first + (np.arange(len(first))[:, None] - first + shifts) % size]

    def smallest_p(self, values: np.ndarray, per_stratum: bool) -> float:
        return float(np.exp(-np.log(np.bincount(self.strata)).sum()))
