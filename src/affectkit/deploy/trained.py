"""A trained model with all that it needs to go from raw files to estimates."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from affectkit.deploy.familiar import Familiar, unfamiliar_inputs
from affectkit.deploy.outside import Tables, supplied_recipe
from affectkit.errors import InputError, listed
from affectkit.features.blocks import Block, Features
from affectkit.features.extraction import extract
from affectkit.features.recipe import Recipe
from affectkit.models.base import Model
from affectkit.models.calibration import Reference
from affectkit.models.options import Options
from affectkit.study.study import Study
from affectkit.study.targets import labels_for

SHORTEST_STEP_S = 0.01


class Estimates(NamedTuple):
    """`outputs` are NaN for rows without signal. `far` masks, by input, rows unlike training's."""

    outputs: np.ndarray
    far: dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Trained:
    """`target` is as the user wrote it. `reading` holds the training study's reader options.

    `layout` has the `input` and `axes` of each block that the model takes, once encoded.
    A model that was calibrated to one person holds their `reference`.
    """

    name: str
    model: Model
    recipe: Recipe
    target: str
    reading: Tables
    card: Mapping[str, Any]
    layout: Mapping[str, Mapping[str, Any]]
    familiar: dict[str, Familiar]
    reference: Reference | None = None

    @property
    def needs_calibration(self) -> bool:
        return self.reference is None and self.model.task.calibration.kind != "none"

    def features(self, study: Study, options: Options, step_s: float | None = None) -> Features:
        if not self.recipe.columns and not set(study.modalities) & set(self.recipe.extractors):
            raise InputError(
                f"The model takes {listed(self.recipe.extractors)}, and {study.table_name} names "
                "no such file. Add that column."
            )
        present = {m: one for m, one in self.recipe.extractors.items() if m in study.modalities}
        recipe = replace(self.recipe, extractors=present, step_s=step_s or self.recipe.step_s)
        recipe = supplied_recipe(recipe, study.config)
        return extract(study, recipe, options.workers, options.store)[0]

    def estimate(self, encoded: Features) -> Estimates:
        """Estimate one person's rows, which went through the model's `encode`. Calibrate first."""
        outputs = np.full((len(encoded), self.model.task.outputs), np.nan)
        rows = self.model.represent(encoded, self.reference or {})
        if (present := rows.present).any():
            outputs[present] = self.model.predict(rows if present.all() else rows.take(present))
        return Estimates(outputs, unfamiliar_inputs(self.familiar, rows))

    def blank(self, count: int) -> Features:
        """Rows in which every block of the model is missing."""
        blocks = {
            name: Block.missing(count, one["axes"], one["input"])
            for name, one in self.layout.items()
        }
        return Features(pd.DataFrame(index=range(count)), blocks)

    def known_labels(self, study: Study) -> np.ndarray:
        """The new trials' labels in the model's own coding, NaN where there are none."""
        return labels_for(study, self.target, self.model.task.classes)

    def require_windows(self, purpose: str, step_s: float | None = None) -> float:
        """Return the window's length, or refuse with the command that makes such a model."""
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
        options = {
            "target": self.target,
            "model": self.name,
            "calibration": self.model.task.calibration,
            "window": self.recipe.window_s and f"{self.recipe.window_s:g}",
        }
        given = {name: str(value) for name, value in (options | changes).items() if value}
        words = (f"--{name} {shlex.quote(value)}" for name, value in given.items())
        return f"affectkit train STUDY {' '.join(words)} --out MODEL"
