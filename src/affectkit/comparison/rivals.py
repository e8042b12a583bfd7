"""What else a difference could come from, judged as `evaluate` judges a model's score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from affectkit.comparison.contrasts import Contrast
from affectkit.evaluation.design import Design
from affectkit.evaluation.permutation import Tester
from affectkit.evaluation.rivals import weigh_rivals
from affectkit.evaluation.scores import Predictions
from affectkit.evaluation.shuffles import Shuffle
from affectkit.features.blocks import Block, Features
from affectkit.models.regression import group_means, label_codes
from affectkit.signals.lazy import cached_property

OF_EEG_ONLY = ("muscle", "eyes", "noise")


def narrowed(design: Design, trial_ids: np.ndarray, contrast: Contrast) -> Design:
    """The design of `trial_ids` for the trials of one contrast.

    Reading it anew from those alone would miss, say, that other classes come between them.
    """
    rows = np.isin(trial_ids, contrast.trial_ids)

    def renumbered(numbers: np.ndarray) -> np.ndarray:
        return np.unique(numbers, return_inverse=True)[1]

    def part(shuffle: Shuffle) -> Shuffle:
        units = shuffle.units[rows]
        strata = shuffle.strata[np.unique(units)]
        return replace(shuffle, units=renumbered(units), strata=renumbered(strata))

    target = contrast.target
    return replace(
        design,
        people=renumbered(design.people[rows]),
        codes=label_codes(target.labels[contrast.trial_ids], len(target.classes)),
        shuffle=part(design.shuffle),
        trend=None if design.trend is None else design.trend[rows],
        confounds={
            name: replace(one, basis=one.basis[rows], wholes=one.wholes and part(one.wholes))
            for name, one in design.confounds.items()
        },
    )


@dataclass(frozen=True, eq=False)
class Judge:
    """The rivals of one contrast. `searched` holds all that was tested, by trial of the study.

    `family` is the number of contrasts.
    """

    contrast: Contrast
    design: Design
    searched: Features
    measured: Mapping[str, np.ndarray]
    family: int
    shuffles: int
    seed: int

    def rivals_of(self, values: np.ndarray, input: str) -> list[str]:
        """The rivals that stand for a measure that differs, which has a value per trial."""
        ids, people = self.contrast.trial_ids, self.design.people
        own = pd.Series(values[ids], dtype=float)
        own = own.fillna(own.groupby(people).transform("mean")).fillna(own.mean())
        outputs = ((own - own.mean()) / own.std()).to_numpy()[:, None]
        if self.design.between_people:
            outputs = group_means(outputs, people)[people]
        rows = self.searched.rows.iloc[ids].reset_index(drop=True)
        scored = Predictions(rows, self.contrast.target.labels[ids], outputs, ())
        if scored.headline < 0:
            scored = replace(scored, outputs=-outputs)
        measured = {
            name: one[ids]
            for name, one in self.measured.items()
            if input == "eeg" or name not in OF_EEG_ONLY
        }
        block = Block(outputs.astype(np.float32), {"measure": ("found",)}, input)
        tester = _AfterSearch(Features(rows, {"found": block}), self)
        weighed = weigh_rivals(scored, self.design, measured, tester, self.family)
        standing = [rival.name for rival in weighed if rival.stands]
        return list(dict.fromkeys([*self.design.inseparable(), *standing]))

    def p_of_search(self, name: str, others: Sequence[np.ndarray]) -> float:
        if name not in self._p_values:
            self._p_values[name] = self._tester.p_beyond(name, others)
        return self._p_values[name]

    @cached_property
    def _p_values(self) -> dict[str, float]:
        return {}

    @cached_property
    def _tester(self) -> Tester:
        trials = self.searched.take(self.contrast.trial_ids)
        return Tester(trials, self.design, self.shuffles, self.seed)


class _AfterSearch(Tester):
    """A measure that was picked for its difference beats a rival too easily.

    So all that was searched must show a gain beyond the rival as well.
    """

    def __init__(self, found: Features, judge: Judge) -> None:
        super().__init__(found, judge.design, judge.shuffles, judge.seed)
        self.judge = judge

    def p_beyond(self, name: str, others: Sequence[np.ndarray] = ()) -> float:
        return max(super().p_beyond(name, others), self.judge.p_of_search(name, others))
