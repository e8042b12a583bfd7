"""Fit a model on a whole study."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from affectkit.deploy.card import find_score, write_card
from affectkit.deploy.familiar import learn_familiar
from affectkit.deploy.outside import portable_reading
from affectkit.deploy.trained import Trained
from affectkit.models.registry import name_of
from affectkit.models.workbench import Workbench
from affectkit.study.notes import Note


def train(
    bench: Workbench, choice: Any, results: str | Path | None = None
) -> tuple[Trained, tuple[Note, ...]]:
    """Return the model for the bench's one target, and what was left out on the way.

    `results` is an earlier `evaluate`'s results.json, whose score goes on the model card.
    """
    (target,) = bench.targets
    problem = bench.problem(bench.model(choice, target), target)
    recipe = bench.features(problem.model.needs(bench.inputs))[1]
    score = None
    if results:
        score = find_score(Path(results), name_of(choice), bench.study, problem, recipe)
    training = problem.training(np.arange(len(bench.study)))
    (model,) = problem.model.fit_together([training])
    name = re.sub(r"^.*[/\\](?=.*\.py:)", "", name_of(choice))  # The folder of `file.py:Net` goes.
    trained = Trained(
        name=name,
        model=model,
        recipe=recipe,
        target=target.name,
        reading=portable_reading(bench.study.config.tables, recipe),
        card=write_card(bench, problem, recipe, name, score),
        layout={
            set_name: {"input": block.input, "axes": dict(block.axes)}
            for set_name, block in training.features.blocks.items()
        },
        familiar=learn_familiar(training.features),
    )
    return trained, (*bench.notes, *problem.features.notes)
