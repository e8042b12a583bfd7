"""Fit a model on a whole study."""

from typing import Any

import numpy as np

from affectkit import __version__
from affectkit.deploy.trained import Trained
from affectkit.models.registry import name_of
from affectkit.models.workbench import Workbench
from affectkit.study.notes import Note


def train(bench: Workbench, choice: Any) -> tuple[Trained, tuple[Note, ...]]:
    """Return the model for the bench's one target, and what was left out on the way."""
    (target,) = bench.targets
    problem = bench.problem(bench.model(choice, target), target)
    (model,) = problem.model.fit_together([problem.training(np.arange(len(bench.study)))])
    recipe = bench.features(model.needs(bench.inputs))[1]
    tables = bench.study.config.tables
    reading = {name: tables[name] for name in recipe.extractors if name in tables}
    card = {
        "affectkit": __version__,
        "target": target.rule,
        "class_counts": target.counts,
        "people": int(bench.study.trials["subject"][problem.usable].nunique()),
        "trials": int(problem.usable.sum()),
        "inputs": list(problem.features.inputs),
        "calibration": str(bench.calibration),
        "simulated": bench.study.config.about.simulated,
    }
    trained = Trained(name_of(choice), model, recipe, target.name, reading, card)
    return trained, (*bench.notes, *problem.features.notes)
