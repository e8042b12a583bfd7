"""The model card: what a model learnt from, how well it did, and where it stops."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from affectkit import __version__
from affectkit.errors import InputError, listed
from affectkit.evaluation.problem import Problem
from affectkit.evaluation.request import Request
from affectkit.evaluation.results import Results
from affectkit.evaluation.scores import FEWEST_PEOPLE
from affectkit.features.memory import describe_delay
from affectkit.features.recipe import Recipe
from affectkit.io.files import read_text
from affectkit.keywords import Location
from affectkit.models.base import Model

SCORES = {"balanced_accuracy", "correlation", "chance", "interval_low", "interval_high"}
SCORES |= {"p_value", "p_adjusted", "per_window", "people", "trials", "metric"}
RECIPE_PARTS = ("extractors", "columns", "window_s", "step_s", "clean_from_rest")


def write_card(
    request: Request, problem: Problem, recipe: Recipe, name: str, score: Mapping[str, Any] | None
) -> dict[str, Any]:
    """Counts and rules only: no name of a person, a file or a folder."""
    (target,), rows = request.targets, problem.features.rows[problem.labelled]
    people, trials = (int(rows[key].nunique()) for key in ("subject", "trial_id"))
    simulated = request.study.config.about.simulated
    limits = {
        "It was trained on simulated data, and says nothing about real people.": simulated,
        "Its score on unseen people is unknown: `train` got no results of `evaluate`.": not score,
        f"It learnt from under {FEWEST_PEOPLE} people, too few to tell how it does on others.": (
            people < FEWEST_PEOPLE
        ),
        "It needs whole trials, so it gives no time line and cannot run live.": not recipe.window_s,
        describe_delay(recipe): recipe.memory_s > 0,
        describe_trace_delay(problem.delay_s): problem.delay_s is not None,
        problem.model.task.calibration.assumption: True,
        "Other devices, tasks and groups of people may give worse or meaningless estimates.": True,
        "It estimates a study's labels. It is no diagnosis, nor ground to judge a person.": True,
    }
    return {
        "affectkit": __version__,
        "model": name,
        "target": target.rule,
        "class_counts": target.counts,
        "people": people,
        "trials": trials,
        "simulated": simulated,
        "inputs": list(problem.features.inputs),
        "sets": list(problem.features.blocks),
        "window_s": recipe.window_s,
        "memory_s": recipe.memory_s,
        **({} if problem.delay_s is None else {"delay_s": problem.delay_s}),
        "rows_per_trial": round(len(rows) / trials, 1),
        "calibration": str(problem.model.task.calibration),
        "calibrated": False,
        "score": score and {key: value for key, value in score.items() if key != "verdict"},
        "verdict": score and score.get("verdict"),
        "limits": [text for text, applies in limits.items() if applies],
    }


def describe_trace_delay(delay_s: float | None) -> str:
    if delay_s is None:
        return ""
    return (
        f"It learnt from a trace with a delay of {delay_s:g} s: each estimate is of the rating "
        "that would follow its window by that much."
    )


def find_score(
    given: Results | Location,
    name: str,
    request: Request,
    model: Model,
    recipe: Recipe,
    delay_s: float | None,
) -> dict[str, Any]:
    """The held-out score in an earlier `evaluate`'s results, if it is that of this very model."""
    study, (target,) = request.study, request.targets
    if isinstance(given, Results):
        source, text = "That evaluation", json.dumps(given.to_json())
    else:
        source = str(Path(given, "results.json") if Path(given).is_dir() else given)
        text = read_text(source)
    try:
        results = json.loads(text)
        scores = {(one["target"], one["model"]): one for one in results["scores"]}
        if (target.name, name) not in scores:
            held = listed(f"{one} for {column}" for column, one in scores)
            raise InputError(f"{source} scores {held}, not {name} for {target.name}. {_AGAIN}")
        settings = results["settings"]
        theirs = settings["models"][name]["recipe"]
        ours = json.loads(json.dumps(recipe.to_json()))
        counts = results["study"]["trials"], results["targets"][target.name]["class_counts"]
        agrees = {
            "another --calibration": settings["calibration"] == str(model.task.calibration),
            "other features, windows or cleaning": all(
                theirs[part] == ours[part] for part in RECIPE_PARTS
            ),
            "another --memory": theirs.get("memory_s", 0) == recipe.memory_s,
            "another --delay": settings.get("delay") == delay_s,
            "other trials": counts == ((~study.trials["baseline"]).sum(), target.counts),
        }
        score = {key: value for key, value in scores[target.name, name].items() if key in SCORES}
        score["hold_out"] = settings["hold_out"]
        # A verdict is about the first model. Results of format 1 have none.
        if next(iter(settings["models"])) == name:
            score["verdict"] = results["targets"][target.name].get("verdict")
    except (json.JSONDecodeError, KeyError, TypeError) as error:
        raise InputError(f"{source} is not the results.json that `evaluate` writes.") from error
    if differences := [what for what, same in agrees.items() if not same]:
        raise InputError(f"{source} was scored with {listed(differences)}. {_AGAIN}")
    return score


_AGAIN = "Run `evaluate` with the options of this command, or leave --results out."


def card_lines(card: Mapping[str, Any]) -> Iterator[str]:
    """The card in words."""
    counts = listed(f"{name} {count}" for name, count in card["class_counts"].items())
    rows = f"windows of {card['window_s']:g} s" if card["window_s"] else "whole trials"
    fitted = ", fitted to one person" if card["calibrated"] else ""
    yield f"Trained {card['model']} on {card['trials']} trials of {card['people']} people."
    yield f"Target: {card['target']}" + (f" ({counts})" if counts else "")
    yield f"Inputs: {listed(card['inputs'])}, as {listed(card['sets'])} of {rows}"
    yield f"Calibration: {card['calibration']}{fitted}"
    yield f"Held-out score: {describe_score(card['score'])}"
    if verdict := card.get("verdict"):
        yield f"Verdict: {verdict['text']}"
    yield from ["Limits:", *(f"  {limit}" for limit in card["limits"])]


def describe_score(score: Mapping[str, Any] | None) -> str:
    """
    >>> describe_score({"correlation": 0.412, "hold_out": "subject", "interval_low": None})
    'correlation 0.41, holding out subject'
    """
    if score is None:
        return "unknown"
    kind = "correlation" if "correlation" in score else "balanced_accuracy"
    text = f"{score.get('metric') or kind.replace('_', ' ')} {score[kind]:.2f}"
    if score["interval_low"] is not None:
        text += f" (95% interval {score['interval_low']:.2f} to {score['interval_high']:.2f})"
    if per_window := score.get("per_window"):
        text += f"; {per_window[kind]:.2f} for single windows"
    return f"{text}, holding out {score['hold_out']}"
