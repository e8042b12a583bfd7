"""The `Differences` type: what `compare` found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from affectkit.comparison.contrasts import Contrast
from affectkit.comparison.courses import Course
from affectkit.comparison.measures import Measure
from affectkit.comparison.options import Component
from affectkit.displays import Displayed
from affectkit.evaluation.design import SIGNIFICANT, Design
from affectkit.study.notes import Note
from affectkit.study.study import Study
from affectkit.study.targets import Target


class TestedMap(NamedTuple):
    """The `t` of one contrast along a course, and where a cluster `differs`; steps by channels."""

    kind: str
    contrast: str
    t: pd.DataFrame
    differs: pd.DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Differences(Displayed):
    """`contrasts` and `clusters` are the tables of the same names.

    `planned` and `designs` go together. `views` are those of the EEG by class, and the ANOVA.
    `summary` says what differs and what else that could come from; `paragraph` is for a paper.
    """

    study: Study
    target: Target
    planned: Sequence[Contrast]
    designs: Sequence[Design]
    contrasts: pd.DataFrame
    clusters: pd.DataFrame
    measures: Sequence[Measure]
    courses: Mapping[str, Course]
    components: Sequence[Component]
    maps: Sequence[TestedMap]
    views: Mapping[str, pd.DataFrame]
    shuffles: int
    notes: tuple[Note, ...]
    summary: str = ""
    paragraph: str = ""

    @property
    def subjects(self) -> np.ndarray:
        return self.planned[0].subjects

    @property
    def trial_ids(self) -> np.ndarray:
        return np.unique(np.concatenate([one.trial_ids for one in self.planned]))

    @property
    def people(self) -> int:
        return len(set(self.subjects[self.trial_ids]))

    @property
    def found_contrasts(self) -> pd.DataFrame:
        found = self.contrasts[self.contrasts["p_adjusted"] < SIGNIFICANT]
        return found.sort_values("p_value", kind="stable")

    @property
    def found_clusters(self) -> pd.DataFrame:
        return self.clusters[self.clusters["p_value"] < SIGNIFICANT]

    def _display(self) -> list[str | pd.DataFrame]:
        tables = [one for one in (self.found_contrasts, self.found_clusters) if len(one)]
        return [f"Differences by {self.target.name}", *self.summary.split("\n\n"), *tables]

    def __repr__(self) -> str:
        return self.summary
