"""Calibration: which of a person's own recordings a model may use, and how it uses them.

Scoring, prediction and live use all go through `Calibration`. No other file asks for its kind.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from affectkit.errors import InputError, listed, suggest
from affectkit.features.blocks import Features
from affectkit.models.scaling import column_moments
from affectkit.study.notes import Note
from affectkit.study.order import PLACE

SubjectStatistics = Mapping[str, Mapping[str, np.ndarray]]
"""The `mean` and `spread` of each block over one person's calibration recordings."""

KINDS = ("none", "baseline", "unlabelled", "labelled")
# Centring one trial on its own mean leaves nothing of it.
FEWEST_UNLABELLED = 2
# A long recording in windows counts as a trial for each stretch of this length.
STRETCH_S = 30.0
# A block whose name ends so keeps its values, unless the calibration recordings lack it altogether.
UNCENTRED = "_uncentred"


@dataclass(frozen=True)
class Calibration:
    kind: str = "none"
    per_class: int = 0

    def __str__(self) -> str:
        return f"labelled:{self.per_class}" if self.per_class else self.kind

    def __bool__(self) -> bool:
        return self.kind != "none"

    @property
    def uses_rest(self) -> bool:
        return self.kind == "baseline"

    @property
    def uses_labels(self) -> bool:
        return self.kind == "labelled"

    @property
    def uses_session(self) -> bool:
        """Whether it takes all of a person's recordings, and so relies on their mix of classes."""
        return self.kind == "unlabelled"

    @property
    def assumption(self) -> str:
        """What a score or a prediction under this calibration rests on."""
        return {
            "none": "No recording of the new person was used beforehand.",
            "baseline": "Each person was centred on their own rest recordings.",
            "unlabelled": "Each person was standardised on all their recordings, without labels. "
            "This assumes that they mix the classes as the training people's did; on a session "
            "of one class the result is chance.",
            "labelled": f"Each person's first labelled trials ({self.per_class} a class) "
            "calibrated the model, and are not scored.",
        }[self.kind]

    @classmethod
    def parse(cls, spec: str) -> Self:
        """
        >>> Calibration.parse("labelled:2")
        Calibration(kind='labelled', per_class=2)
        """
        kind, _, count = spec.strip().casefold().replace("labeled", "labelled").partition(":")
        if kind not in KINDS:
            raise InputError(f"--calibration {spec} is unknown. {suggest(kind, KINDS)}")
        per_class = int(count) if count.isdecimal() else 0
        if not per_class if kind == "labelled" else count:
            raise InputError(
                f"--calibration {spec}: write none, baseline, unlabelled, or labelled:K with K "
                "trials a class, such as labelled:2."
            )
        return cls(kind, per_class)

    def trials_needed(self, classes: Sequence[str]) -> int:
        if self.uses_labels:
            return self.per_class * max(1, len(classes))
        return max(FEWEST_UNLABELLED, len(classes)) if self.uses_session else int(self.uses_rest)

    def choose(
        self,
        features: Features,
        labels: np.ndarray,
        classes: Sequence[str],
        rows_per_trial: float = np.inf,
    ) -> np.ndarray:
        """Mask the rows that calibrate their person, and refuse people who have too few trials.

        In windows, a long unlabelled recording counts as several trials: one for each
        `rows_per_trial`, or for each `STRETCH_S` if that gives more.
        """
        if not self:
            return np.zeros(len(features), dtype=bool)
        present = features.present
        rows = features.rows.assign(label=labels if classes else 0 * labels)[present]
        trials = rows.drop_duplicates("trial_id")
        if self.uses_labels:
            trials = trials.sort_values(PLACE, kind="stable") if PLACE in trials else trials
            chosen = trials.groupby(["subject", "label"]).cumcount() < self.per_class
        else:
            chosen = trials["baseline"] == self.uses_rest
        calibrating = np.isin(features.trial_ids, trials["trial_id"][chosen])
        found = chosen.groupby(trials["subject"], sort=False).sum()
        if self.uses_session:
            windows = pd.Series(calibrating[present]).groupby(rows["subject"].to_numpy()).sum()
            found = np.maximum(found, (windows[found.index] / rows_per_trial).astype(int))
            found = np.maximum(found, _stretches(rows[calibrating[present]], found.index))
        self._require_enough(found, classes)
        return calibrating

    def statistics(self, recordings: Features) -> SubjectStatistics:
        """Each feature's mean over one person's calibration rows, and its spread over a session."""
        statistics = {}
        for name, block in recordings.blocks.items():
            if block.level == "row" and len(recordings):
                mean, spread = column_moments(block.values)
                if name.endswith(UNCENTRED) and block.present.any():
                    mean = np.zeros_like(mean)
                statistics[name] = {
                    "mean": np.nan_to_num(mean) if block.optional_at_rest else mean,
                    "spread": np.where((spread > 0) & self.uses_session, spread, np.float32(1)),
                }
        return statistics

    def _require_enough(self, found: pd.Series, classes: Sequence[str]) -> None:
        needed = self.trials_needed(classes)
        if len(short := found[found < needed]):
            need = {
                "baseline": "a rest recording, marked true in a 'baseline' column",
                "unlabelled": f"at least {needed} recordings, which mix the classes as in training",
                "labelled": f"{self.per_class} labelled trials" + " of every class" * bool(classes),
            }[self.kind]
            has = listed(f"{person} has {count} of {needed}" for person, count in short.items())
            raise InputError(
                f"Calibration '{self}' needs from each person {need}; {has}. Add recordings, "
                "leave such people out with --where, or use a model with --calibration none."
            )


def _stretches(rows: pd.DataFrame, people: pd.Index) -> pd.Series:
    """How many whole stretches each person's windows span."""
    timed = rows.assign(start_s=rows.get("start_s", 0.0))
    starts_s = timed.groupby(["subject", "trial_id"])["start_s"]
    spans_s = (starts_s.max() - starts_s.min()).groupby("subject").sum()
    return (spans_s.reindex(people, fill_value=0) // STRETCH_S).astype(int)


def standardise(features: Features, statistics: SubjectStatistics) -> Features:
    """Put one person's rows relative to their own mean and spread."""
    blocks = dict(features.blocks)
    for name in blocks.keys() & statistics.keys():
        values = (blocks[name].values - statistics[name]["mean"]) / statistics[name]["spread"]
        blocks[name] = replace(blocks[name], values=values)
    return replace(features, blocks=blocks)


def uncalibrated_inputs(features: Features, calibrating: np.ndarray) -> list[Note]:
    """Note each input that a person has, but not among their calibration recordings."""
    people, notes = features.rows["subject"], []
    for name in features.inputs if calibrating.any() else ():
        present = features.from_inputs([name]).present
        lacking = set(people[present]) - set(people[present & calibrating])
        why = f"No {name} among the calibration recordings, so that input is not used."
        if needs_statistics(features, name):
            notes += [Note(why, person) for person in sorted(lacking)]
    return notes


def needs_statistics(features: Features, input: str) -> bool:
    """Whether an input is unusable for a person whose calibration recordings lack it."""
    blocks = features.from_inputs([input]).blocks.values()
    return all(block.level == "row" and not block.optional_at_rest for block in blocks)
