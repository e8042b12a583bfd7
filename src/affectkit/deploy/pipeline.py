"""A trained model with all that it needs to go from raw files to estimates."""

import re
import shlex
from collections.abc import Mapping, MutableSequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from affectkit.deploy.assets import supplied_recipe
from affectkit.deploy.card import describe_trace_delay
from affectkit.deploy.doubts import Doubts, rows_of, unfamiliar, without
from affectkit.deploy.electrodes import ElectrodeNorms
from affectkit.deploy.ranges import TrainingRange, range_doubts
from affectkit.deploy.screen import GazeCentre
from affectkit.errors import InputError, listed
from affectkit.evaluation.design import lengths_s
from affectkit.features.blocks import Block, Features
from affectkit.features.extraction import extract
from affectkit.features.jobs import plan_jobs
from affectkit.features.memory import Memory
from affectkit.features.recipe import Recipe
from affectkit.keywords import Tables
from affectkit.modalities import modality_of
from affectkit.models.base import Model
from affectkit.models.calibration import SubjectStatistics, standardise
from affectkit.options import DEFAULT_MEMORY_S, CommonOptions
from affectkit.study.notes import group_notes
from affectkit.study.study import Study
from affectkit.study.targets import labels_for
from affectkit.study.trace_targets import window_labels_for

SHORTEST_STEP_S = 0.01
# The sets from which a set-up is judged, whichever the model takes.
WITNESSES = {"eeg": "covariance", "gaze": "gaze"}
# A last sentence that advises an option which only training has.
TRAINING_ADVICE = re.compile(r"(?<=\. )(?:(?!\. ).)*--(channels|bands|window|set)\b.*$")


@dataclass(frozen=True, eq=False)
class Pipeline:
    """`target` is as the user wrote it. `reading` holds the training study's reader options.

    `layout` has the `input` and `axes` of each block that the model takes, once encoded.
    `prior` holds the shares of the classes in training, which correct the probabilities.
    `ranges`, `electrodes` and `centre` tell what recordings were like in training.
    A model that was calibrated to one person holds their `statistics`.
    """

    name: str
    model: Model
    recipe: Recipe
    target: str
    reading: Tables
    card: Mapping[str, Any]
    layout: Mapping[str, Mapping[str, Any]]
    ranges: dict[str, TrainingRange]
    electrodes: ElectrodeNorms | None = None
    centre: GazeCentre | None = None
    prior: np.ndarray | None = None
    statistics: SubjectStatistics | None = None

    @property
    def needs_calibration(self) -> bool:
        return self.statistics is None and bool(self.model.task.calibration)

    @property
    def delay_s(self) -> float | None:
        """How far the trace that it learnt from lags behind the signals; None for other targets."""
        return self.card.get("delay_s")

    @property
    def delay_text(self) -> str:
        return describe_trace_delay(self.delay_s)

    def features(
        self, study: Study, options: CommonOptions, step_s: float | None = None
    ) -> Features:
        if not self.recipe.columns and not set(study.modalities) & set(self.recipe.extractors):
            raise InputError(
                f"The model takes {listed(self.recipe.extractors)}, and {study.table_name} names "
                "no such file. Add that column. If it holds the samples themselves, remove its "
                "column 'subject'."
            )
        if step_s is not None:
            self.require_windows("--step", step_s)
        recipe = self.measuring(self.recipe)
        present = {m: one for m, one in recipe.extractors.items() if m in study.modalities}
        recipe = replace(recipe, extractors=present, step_s=step_s or recipe.step_s)
        recipe = supplied_recipe(recipe, study.config)
        try:
            features = extract(study, recipe, options.workers, options.store).features
        except InputError as error:
            if not (advice := TRAINING_ADVICE.search(str(error))):
                raise
            remedy = self._remedy(advice[1], study)
            raise InputError(str(error)[: advice.start()] + remedy) from error
        if not features.blocks:
            reasons = group_notes(features.notes)
            raise InputError(" ".join(["No trial has a signal to predict from.", *reasons]))
        return features

    def measuring(self, recipe: Recipe) -> Recipe:
        """The recipe with the sets that `inspect` needs."""
        judged = {"eeg": self.electrodes, "gaze": self.centre}
        extractors = dict(recipe.extractors)
        for modality in (one for one, norms in judged.items() if norms):
            sets = tuple(dict.fromkeys((*extractors[modality].sets, WITNESSES[modality])))
            extractors[modality] = extractors[modality].model_copy(update={"sets": sets})
        return replace(recipe, extractors=extractors)

    def inspect(
        self, sitting: Features, knows_screen: bool, history: MutableSequence[float] | None = None
    ) -> Doubts:
        """Judge the set-up from one sitting's rows. A live run keeps a `history` between calls."""
        doubts: Doubts = {}
        if self.electrodes and (block := sitting.blocks.get(WITNESSES["eeg"])):
            # Calibration takes a gain out, and `ranges` notice one that changes afterwards.
            any_gain = bool(self.model.task.calibration)
            doubts |= self.electrodes.doubts(block, any_gain, [] if history is None else history)
        if self.centre and not knows_screen:
            doubts |= self.centre.doubts(sitting)
        return doubts

    def inputs(self, features: Features) -> Features:
        """The blocks that the model takes."""
        return features.only(name for name in features.blocks if name in self.layout)

    def averaged(self, features: Features, doubts: Doubts, past: Memory | None = None) -> Features:
        """The `inputs`, each window with its past. One in doubt is no part of another's past."""
        inputs = self.inputs(features)
        if not self.recipe.memory_s:
            return inputs
        return (past or Memory(self.recipe.memory_s)).averaged(inputs, without(inputs, doubts))

    def normalise(self, encoded: Features) -> Features:
        return standardise(encoded, self.statistics or {})

    def predict(self, encoded: Features, found: Doubts, partial: bool) -> tuple[np.ndarray, Doubts]:
        """Predict one person's rows, which went through the model's `encode`. Calibrate first.

        Gives the outputs, and all doubts, with those that `inspect` has `found`. A row in doubt is
        NaN, unless `partial` lets its other inputs serve.
        """
        rows = self.normalise(encoded)
        blank = self.blank(len(rows)).blocks if self.layout.keys() - rows.blocks.keys() else {}
        doubts = dict(found)
        whole = replace(rows, blocks={**blank, **rows.blocks})
        for doubt, own in range_doubts(self.ranges, whole).items():
            explained = {one: at for one, at in found.items() if one.input == doubt.input}
            if (own := own & ~rows_of(explained, len(rows))).any():
                doubts[doubt] = own
        if partial:
            rows = without(rows, unfamiliar(doubts))
        judged = rows.present & (partial | ~rows_of(doubts, len(rows)))
        outputs = np.full((len(rows), self.model.task.outputs), np.nan)
        if judged.any():
            outputs[judged] = self.model.predict(rows if judged.all() else rows.take(judged))
        return outputs, doubts

    def blank(self, count: int) -> Features:
        """Rows in which every block of the model is missing."""
        blocks = {
            name: Block.missing(count, one["axes"], one["input"])
            for name, one in self.layout.items()
        }
        return Features(pd.DataFrame(index=range(count)), blocks)

    def known_labels(self, study: Study, features: Features) -> np.ndarray:
        """Each row's label in the model's own coding, NaN where there is none."""
        classes, window_s = self.model.task.classes, self.recipe.window_s
        if self.delay_s is None or window_s is None:
            return labels_for(study, self.target, classes)[features.trial_ids]
        trials_s = lengths_s(study, features.spans)
        return window_labels_for(
            study, self.target, classes, features.rows, trials_s, window_s, self.delay_s
        )

    def require_windows(self, purpose: str, step_s: float | None = None) -> float:
        """Return the window's length, or refuse with the command that makes such a model."""
        if not self.recipe.extractors:
            raise InputError(f"{purpose} needs a model of recordings, and this one takes columns.")
        if self.recipe.window_s is None:
            raise InputError(
                f"{purpose} needs a model of windows, and this one takes whole trials. Make one: "
                + self.training_command(window=2)
            )
        if step_s is not None and not SHORTEST_STEP_S <= step_s < np.inf:
            raise InputError(f"--step {step_s:g}: give {SHORTEST_STEP_S:g} seconds or more.")
        return self.recipe.window_s

    def training_command(self, **changes: Any) -> str:
        """The command that trains this model again, with these options changed."""
        signals = [one for one in self.card["inputs"] if modality_of(one) in self.recipe.extractors]
        columns = [column.name for column in self.recipe.columns]
        options = {
            "target": self.target,
            "model": self.name,
            "calibration": str(self.model.task.calibration),
            "window": self.recipe.window_s and f"{self.recipe.window_s:g}",
            "memory": self.recipe.window_s
            and self.recipe.memory_s != (DEFAULT_MEMORY_S if self.delay_s is None else 0)
            and f"{self.recipe.memory_s:g}",
            "delay": self.delay_s is not None and f"{self.delay_s:g}",
            "inputs": ",".join([*signals, *columns]),
            **self.card.get("chosen", {}),
        }
        if "inputs" in changes:  # They may not give the sets that were chosen.
            options.pop("set", None)
        given = {name: str(value) for name, value in (options | changes).items() if value}
        words = (f"--{name} {shlex.quote(value)}" for name, value in given.items())
        return f"affectkit train STUDY {' '.join(words)} --out MODEL"

    def _remedy(self, option: str, study: Study) -> str:
        """What to do about recordings that would need another value of a training option."""
        changes = {option: "..."}
        if option in ("channels", "bands") and "eeg" in study.modalities:
            eeg: Any = self.recipe.extractors["eeg"]
            read: Any = (one for job in plan_jobs(study, "eeg", eeg) for one in job.read().values())
            files = [(one.channels, one.rate_hz) for one in read]
            shared = set.intersection(*(set(channels) for channels, _ in files))
            top_hz = min(rate_hz for _, rate_hz in files) / 2
            bands = (f"{name}={low:g}-{high:g}" for name, low, high in eeg.bands if high < top_hz)
            channels = (name for name in eeg.channels if name in shared)
            changes[option] = value = ",".join(bands if option == "bands" else channels)
            if not value or (option == "channels" and {*eeg.channels, *eeg.reference} <= shared):
                return "Leave the recording out."
            if option == "channels" and "," in value:
                # Another headset has another reference, which its own average undoes.
                changes["reference"] = "average"
        command = self.training_command(**changes)
        return f"Leave the recording out, or train a model that suits it: {command}"
