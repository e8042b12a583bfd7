"""Apply a trained model to a study."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from affectkit.deploy.calibration import calibration_rows, fit_person, inspect_sittings
from affectkit.deploy.doubts import Doubts, gathered, rows_of, unfamiliar, without
from affectkit.deploy.pipeline import Pipeline
from affectkit.displays import Displayed
from affectkit.errors import InputError, listed
from affectkit.evaluation import wording
from affectkit.evaluation.scores import Predictions, trial_labels
from affectkit.evaluation.trace_scores import TracePredictions
from affectkit.features.blocks import Features, first_rows, mean_of_runs
from affectkit.models.calibration import uncalibrated_inputs
from affectkit.models.probabilities import at_prevalence, decide, prediction_table
from affectkit.options import PredictOptions
from affectkit.study.notes import Note, group_notes, told
from affectkit.study.study import Study

ROWS_AT_ONCE = 1024
MOST_REASONS = 3
NO_SIGNAL = "There is no usable signal."
PARTIAL = "To predict from the other signals all the same, add --partial."


class PredictionWarning(UserWarning):
    """Some trials got no prediction, or one from a part of their signals."""


@dataclass(frozen=True, eq=False, repr=False)
class PredictionTables(Displayed):
    """Predictions per trial and per window, and what was assumed or left out.

    `windows` is None for a model of whole trials. `warnings` name the trials in doubt.
    `score` is that of the trials with both a label and a prediction, if two labels occur in them.
    """

    trials: pd.DataFrame
    windows: pd.DataFrame | None
    notes: tuple[Note, ...]
    warnings: tuple[Note, ...]
    score: Predictions | None = None

    def _display(self) -> list[str | pd.DataFrame]:
        title = f"Predictions of {len(self.trials)} trials"
        scored = [self.score_text] if self.score is not None else []
        return [title, self.trials, *scored, *told((*self.warnings, *self.notes))]

    @property
    def score_text(self) -> str:
        """The `score` in words; empty where there is none."""
        if (score := self.score) is None:
            return ""
        spread = f" (95% interval {wording.interval(score)})" if score.interval() else ""
        windows = f"{len(score):,} windows in " * isinstance(score, TracePredictions)
        return (
            f"Score on {windows}{score.rows['trial_id'].nunique()} of {len(self.trials)} trials: "
            f"{score.metric} {wording.headline(score)}{spread}, where chance is "
            f"{wording.score_text(score.chance, score)}. It counts only for people that the model "
            "was not trained on; `evaluate` with a `test` study checks that, and gives a verdict."
        )


def predict(
    pipeline: Pipeline, study: Study, options: PredictOptions, knows_screen: bool, partial: bool
) -> PredictionTables:
    """Predict every trial but the rest recordings, calibrating to each person as needed."""
    step_s = options.step
    if pipeline.statistics is not None and len(people := study.trials["subject"].unique()) > 1:
        raise InputError(
            f"The model is calibrated to one person, and {study.table_name} holds "
            f"{listed(people)}. Choose with --where subject=…, or use the model that `train` saved."
        )
    features = pipeline.features(study, options, step_s)
    notes = [*study.notes, *features.notes]
    notes += [Note(pipeline.delay_text)] if pipeline.delay_text else []
    doubts = inspect_sittings(pipeline, features, knows_screen)
    models = dict.fromkeys(study.trials["subject"], pipeline)
    tuned_on = np.empty(0, int)
    if pipeline.needs_calibration:
        # Calibration sees the windows that it saw in scoring, whatever the step.
        scored = features if step_s is None else pipeline.features(study, options)
        faults = doubts if step_s is None else inspect_sittings(pipeline, scored, knows_screen)
        scored = without(pipeline.averaged(scored, faults), faults)
        labels = pipeline.known_labels(study, scored)
        calibrating = calibration_rows(pipeline, scored, labels, faults)
        for person, rows in scored.people.items():
            if len(own := rows[calibrating[rows]]):
                models[person] = fit_person(pipeline, scored.take(own), labels[own])
        if pipeline.model.task.calibration.uses_labels:
            tuned_on = scored.trial_ids[calibrating]
        notes += uncalibrated_inputs(scored, calibrating)
        notes.append(Note(pipeline.model.task.calibration.assumption))
    outputs, doubts = _estimate(models, pipeline.averaged(features, doubts), doubts, partial)

    shown = ~features.rows["baseline"].to_numpy()
    doubts = gathered((doubt, rows[shown]) for doubt, rows in doubts.items())
    labels = pipeline.known_labels(study, features)[shown]
    rows = features.rows[shown].reset_index(drop=True)
    if rows.empty:
        raise InputError(f"{study.table_name} holds only rest recordings. Add trials to predict.")
    first = first_rows(rows["trial_id"])
    judged = Judged(outputs[shown], doubts, features.present[shown])
    by_trial = judged.by_trial(first)
    names = study.trial_names(rows["trial_id"].to_numpy()[first])
    trials = _table(pipeline, rows.drop(columns="start_s"), first, judged, by_trial, labels)
    trials["reason"] = _with_causes(trials["reason"], names, notes)
    windows = None
    if pipeline.recipe.window_s is not None:
        rows["end_s"] = rows["start_s"] + pipeline.recipe.window_s
        rows = rows.round({"start_s": 6, "end_s": 6})
        windows = _table(pipeline, rows, np.arange(len(rows)), judged, judged, labels)
    warnings = _warnings(judged, by_trial, first, names, trials["reason"], partial)
    true = trial_labels(labels, first, len(pipeline.model.task.classes))
    true[np.isin(rows["trial_id"].to_numpy()[first], tuned_on)] = np.nan
    if pipeline.delay_s is None:
        score = _score(pipeline, rows.iloc[first], true, by_trial.outputs)
    else:
        score = _score(pipeline, rows, labels, judged.outputs)
    return PredictionTables(trials, windows, tuple(notes), tuple(warnings), score)


def _score(
    pipeline: Pipeline, rows: pd.DataFrame, true: np.ndarray, outputs: np.ndarray
) -> Predictions | None:
    task, known = pipeline.model.task, ~np.isnan(true) & ~np.isnan(outputs[:, 0])
    rows, true, outputs = rows[known].reset_index(drop=True), true[known], outputs[known]
    if len(np.unique(true)) < 2:
        return None
    if task.ordered:
        steps = np.array(task.classes, float)
        true = steps[true.astype(int)]
        outputs = at_prevalence(outputs, pipeline.prior) @ steps[:, None]
    kind = Predictions if pipeline.delay_s is None else TracePredictions
    return kind(rows, true, outputs, task.categories)


class Judged(NamedTuple):
    """Rows' outputs, the doubts about them, and which hold any signal."""

    outputs: np.ndarray
    doubts: Doubts
    present: np.ndarray

    @property
    def refused(self) -> np.ndarray:
        return np.isnan(self.outputs[:, 0])

    def by_trial(self, first: np.ndarray) -> "Judged":
        """A trial that is mostly unfamiliar is refused whole: its other windows passed by luck."""

        def count(rows: np.ndarray) -> np.ndarray:
            return np.add.reduceat(rows.astype(int), first)

        strange = rows_of(unfamiliar(self.doubts), len(self.outputs)) & self.refused
        outputs = mean_of_runs(self.outputs, first)
        outputs[count(strange) > count(~self.refused)] = np.nan
        refused, present = np.isnan(outputs[:, 0]), count(self.present) > 0
        # A refused trial has all its windows' doubts, and another those of the windows it used.
        told = np.repeat(refused, np.diff(first, append=len(strange))) | ~self.refused
        doubts = gathered((doubt, count(rows & told) > 0) for doubt, rows in self.doubts.items())
        return Judged(outputs, doubts, present)

    def reasons(self) -> list[str]:
        texts: list[list[str]] = [[] if present else [NO_SIGNAL] for present in self.present]
        for doubt, rows in self.doubts.items():
            for row in np.flatnonzero(rows & self.present):
                texts[row].append(doubt.text)
        reasons = np.array([" ".join(some[:MOST_REASONS]) for some in texts], dtype=object)
        return np.where(self.refused & (reasons == ""), NO_SIGNAL, reasons).tolist()


def _estimate(
    models: dict[str, Pipeline], features: Features, found: Doubts, partial: bool
) -> tuple[np.ndarray, Doubts]:
    """Each person's rows by their own model, in parts, since encoded rows can be large."""
    width = next(iter(models.values())).model.task.outputs
    outputs, doubts = np.full((len(features), width), np.nan), dict(found)
    for person, own in features.people.items():
        pipeline = models[person]
        if pipeline.needs_calibration:
            continue  # None of their recordings could calibrate it.
        for rows in np.split(own, range(ROWS_AT_ONCE, len(own), ROWS_AT_ONCE)):
            encoded = pipeline.model.encode(features.take(rows))
            known = gathered((doubt, at[rows]) for doubt, at in found.items())
            outputs[rows], more = pipeline.predict(encoded, known, partial)
            for doubt in more:
                doubts.setdefault(doubt, np.zeros(len(features), dtype=bool))[rows] = more[doubt]
    return outputs, doubts


def _table(
    pipeline: Pipeline,
    rows: pd.DataFrame,
    first: np.ndarray,
    parts: Judged,
    whole: Judged,
    labels: np.ndarray,
) -> pd.DataFrame:
    """A line for each run of rows that starts at `first`."""
    task = pipeline.model.task
    chances = mean_of_runs(at_prevalence(parts.outputs, pipeline.prior), first)
    chances[whole.refused] = np.nan
    true = None if np.isnan(labels).all() else trial_labels(labels, first, len(task.classes))
    rows = rows.iloc[first].reset_index(drop=True)
    rows = rows.assign(target=pipeline.target, model=pipeline.name)
    table = prediction_table(
        rows, task.classes, decide(whole.outputs, chances, task), chances, true
    )
    strange = rows_of(unfamiliar(whole.doubts), len(first))
    return table.assign(unfamiliar=strange, reason=whole.reasons())


def _with_causes(reasons: pd.Series, names: Sequence[str], notes: Sequence[Note]) -> list[str]:
    """Add what cleaning noted to the trials that have no signal left."""

    def causes(name: str) -> list[str]:
        return list(group_notes(one for one in notes if one.place == name))[:MOST_REASONS]

    return [
        " ".join([reason, *causes(name)]) if reason == NO_SIGNAL else reason
        for reason, name in zip(reasons, names, strict=True)
    ]


def _warnings(
    rows: Judged,
    trials: Judged,
    first: np.ndarray,
    names: Sequence[str],
    reasons: pd.Series,
    partial: bool,
) -> Iterator[Note]:
    strange = rows_of(unfamiliar(trials.doubts), len(first))
    for at, reason in enumerate(reasons):
        if trials.refused[at]:
            could = trials.present[at] and not (strange[at] or partial)
            yield Note(f"No prediction. {reason}" + f" {PARTIAL}" * bool(could), names[at])
        elif reason:
            yield Note(f"Predicted from a part of the signals. {reason}", names[at])
    for doubt, own in unfamiliar(rows.doubts).items():
        some = np.logical_or.reduceat(own & rows.refused, first) & ~trials.refused
        for at in np.flatnonzero(some).tolist():
            yield Note(f"Some windows got no prediction. {doubt.text}", names[at])
