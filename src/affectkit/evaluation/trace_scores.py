"""Predictions of a trace, which are scored window by window."""

from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from affectkit.evaluation.metrics import correlation
from affectkit.evaluation.scores import FEWEST_PEOPLE, Predictions
from affectkit.models.regression import centred
from affectkit.signals.lazy import cached_property

POOLED = "correlation_over_all_windows"


class TracePredictions(Predictions):
    """A row per window. Held-out `rows` have the `delay_s` that their fold chose."""

    @cached_property
    def between_people(self) -> bool:
        return False

    @property
    def metric(self) -> str:
        return "balanced accuracy" if self.classes else "correlation within trials"

    @property
    def delays_s(self) -> pd.Series:
        """By fold."""
        return self.rows.groupby("fold", sort=False)["delay_s"].first()

    @property
    def pooled(self) -> float:
        """The score that also counts how trials and people differ."""
        return self.headline if self.classes else correlation(self.true, self.standardised)

    def by_trial(self) -> Self:
        """A trace has no one label for a trial."""
        return self

    def scores(self) -> dict[str, float | None]:
        return self._with_pooled(super().scores(), self.pooled)

    def chance_scores(self) -> dict[str, float | None]:
        return self._with_pooled(super().chance_scores(), 0.0)

    def p_above_chance(self) -> float:
        """Over people, or else over trials. Windows are never independent."""
        for unit in ("subject", "trial_id"):
            if self.rows[unit].nunique() >= FEWEST_PEOPLE:
                rows = self.rows.assign(subject=self.rows[unit])
                return Predictions.p_above_chance(replace(self, rows=rows))
        return 0.5

    def p_predicts(self) -> float:
        return self.p_above_chance()

    @cached_property
    def _rating_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        trials = pd.factorize(self.rows["trial_id"])[0]
        return centred(self.true, trials), centred(self.standardised, trials)

    def _with_pooled(
        self, scores: dict[str, float | None], pooled: float
    ) -> dict[str, float | None]:
        if self.classes:
            return scores
        return {key: one for key, one in scores.items() if "between" not in key} | {POOLED: pooled}
