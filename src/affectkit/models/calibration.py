"""Calibration: which of a person's own recordings a model may use, and the plain way to do so."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from affectkit.errors import InputError, listed, suggest
from affectkit.features.blocks import Features
from affectkit.models.scaling import column_moments

Reference = Mapping[str, Mapping[str, np.ndarray]]

KINDS = ("none", "baseline", "unlabelled", "labelled")


@dataclass(frozen=True)
class Calibration:
    kind: str = "none"
    per_class: int = 0

    def __str__(self) -> str:
        return f"labelled:{self.per_class}" if self.per_class else self.kind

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

    def trials(
        self, table: pd.DataFrame, labels: np.ndarray, classes: tuple[str, ...]
    ) -> np.ndarray:
        """Mask the trials that calibrate each person, and refuse people who have too few."""
        people, rest = table["subject"], table["baseline"].to_numpy()
        if self.kind == "none":
            return np.zeros(len(table), dtype=bool)
        if self.kind == "baseline":
            chosen, needed = rest, 1
            need = "a rest recording, marked true in a 'baseline' column"
        elif self.kind == "unlabelled":
            # With one or two trials, centring on their mean leaves nothing of either.
            chosen, needed = ~rest, max(4, len(classes))
            need = f"at least {needed} recordings, which mix the classes as in training"
        else:
            groups = [people, pd.Series(labels if classes else 0 * labels, index=table.index)]
            chosen = (table.groupby(groups).cumcount() < self.per_class).to_numpy()
            needed = self.per_class * max(1, len(classes))
            need = f"{self.per_class} labelled trials" + (" of every class" if classes else "")
        found = pd.Series(chosen, index=table.index).groupby(people, sort=False).sum()
        if len(short := found[found < needed]):
            has = listed(f"{person} has {count} of {needed}" for person, count in short.items())
            raise InputError(
                f"Calibration '{self}' needs from each person {need}; {has}. Add recordings, "
                "leave such people out with --where, or use a model with --calibration none."
            )
        return chosen


def measure_person(recordings: Features, calibration: Calibration) -> Reference:
    """Each feature's mean and, where there is a whole session to tell it from, its spread."""
    reference = {}
    for name, block in recordings.blocks.items():
        if block.level == "row":
            mean, spread = column_moments(block.values)
            if name == "trial_columns":
                # A reaction time, say, has no value at rest, and then stays as it is.
                mean = np.nan_to_num(mean)
            usable = (spread > 0) & (calibration.kind == "unlabelled")
            reference[name] = {"mean": mean, "spread": np.where(usable, spread, np.float32(1))}
    return reference


def standardise(features: Features, reference: Reference) -> Features:
    blocks = dict(features.blocks)
    for name in blocks.keys() & reference.keys():
        values = (blocks[name].values - reference[name]["mean"]) / reference[name]["spread"]
        blocks[name] = replace(blocks[name], values=values)
    return replace(features, blocks=blocks)
