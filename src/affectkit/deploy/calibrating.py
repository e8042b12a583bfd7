"""Fit a trained model to a new person, the way it was scored."""

from dataclasses import replace

import numpy as np
import pandas as pd

from affectkit.deploy.trained import Trained
from affectkit.errors import InputError, listed
from affectkit.features.blocks import Features
from affectkit.features.jobs import plan_jobs
from affectkit.features.recipe import Recipe
from affectkit.models.options import Options
from affectkit.models.people import calibration_trials, measure_reference
from affectkit.study.notes import Note
from affectkit.study.study import Study

# A long recording stands in for a session of separate trials if it lasts as long as this many.
SESSION_TRIALS = 4


def calibrate(trained: Trained, study: Study, options: Options) -> tuple[Trained, tuple[Note, ...]]:
    """Return the model of the study's one person, and what was assumed on the way."""
    require_uncalibrated(trained)
    if len(people := study.trials["subject"].unique()) > 1:
        raise InputError(
            f"{study.table_name} holds {listed(people)}, and a calibrated model is one person's. "
            f"Choose with --where subject={people[0]}."
        )
    features, labels = trained.features(study, options), trained.known_labels(study)
    calibrating = choose_trials(trained, study, features, labels)
    used = features.take(calibrating[features.trial_ids])
    if lacking := [one for one in trained.card["inputs"] if not holds_input(used, one)]:
        reasons = dict.fromkeys(note.text for note in features.notes)
        raise InputError(
            " ".join([f"The calibration recordings hold no usable {listed(lacking)}.", *reasons])
        )
    own = replace(
        fit_person(trained, features, labels, calibrating),
        recipe=_with_frozen_cleaning(trained.recipe, study),
        card={**trained.card, "calibrated": True},
    )
    assumption = Note(trained.model.task.calibration.assumption)
    return own, (*study.notes, *features.notes, assumption)


def require_uncalibrated(trained: Trained) -> None:
    if trained.reference is not None:
        raise InputError(
            "This model is one person's already. Calibrate the one that `train` saved."
        )
    if not trained.needs_calibration:
        raise InputError(
            "This model was scored without calibration, and is used as it is. For one that "
            f"calibrates: {trained.training_command(calibration='baseline')}"
        )


def require_ready(trained: Trained) -> None:
    if trained.needs_calibration:
        raise InputError(
            f"This model was scored with calibration '{trained.model.task.calibration}', so it "
            "must first be fitted to the person: affectkit calibrate MODEL [FILES] --out OWN"
        )


def choose_trials(
    trained: Trained, study: Study, features: Features, labels: np.ndarray
) -> np.ndarray:
    """Mask the trials that calibrate their person, and refuse recordings that cannot serve."""
    task = trained.model.task
    if task.calibration.kind == "unlabelled" and _are_sessions(trained, features):
        chosen = ~study.trials["baseline"].to_numpy()
    else:
        chosen = calibration_trials(trained.model, study, features, labels)
    if task.calibration.kind == "unlabelled" and task.classes:
        own = pd.Series(labels[chosen]).groupby(study.trials["subject"][chosen].to_numpy())
        one_class = (own.nunique() == 1) & (own.count() == own.size())
        if one_class.any():
            raise InputError(
                f"All recordings of {listed(one_class.index[one_class])} are of one class, and "
                "calibration 'unlabelled' would centre it away. Add recordings of the other "
                "classes, or use a model with --calibration none."
            )
    return chosen


def fit_person(
    trained: Trained, features: Features, labels: np.ndarray, calibrating: np.ndarray
) -> Trained:
    """Fit to one person's rows. `labels` and `calibrating` go by trial id."""
    model = trained.model
    recordings = model.encode(features.take(calibrating[features.trial_ids]))
    reference = measure_reference(model, recordings, calibrating)
    recordings = model.represent(recordings, reference)
    recordings = recordings.take(recordings.present)
    labelled = model.task.calibration.kind == "labelled"
    model = model.adapt(recordings, labels[recordings.trial_ids] if labelled else None)
    return replace(trained, model=model, reference=reference)


def session_windows(trained: Trained) -> float:
    """How many windows `unlabelled` needs, where they do not come as separate trials."""
    return max(SESSION_TRIALS, len(trained.model.task.classes)) * trained.card["rows_per_trial"]


def _are_sessions(trained: Trained, features: Features) -> bool:
    usable = ~features.rows["baseline"] & features.present
    windows = usable.groupby(features.rows["subject"]).sum()
    return bool(trained.recipe.window_s and (windows >= session_windows(trained)).all())


def holds_input(features: Features, source: str) -> bool:
    """Columns may be empty at rest; a signal that is has nothing to be centred on."""
    blocks = features.from_inputs([source]).blocks.values()
    return any(one.present.any() or one.level != "row" or "column" in one.axes for one in blocks)


def _with_frozen_cleaning(recipe: Recipe, study: Study) -> Recipe:
    """Keep what the first rest recording taught the cleaning, so that no later use needs it."""
    if not recipe.clean_from_rest:
        return recipe
    extractors, rest = dict(recipe.extractors), study.trials["baseline"]
    for modality, extractor in extractors.items():
        frozen = (
            job.calibrated(index)
            for job in plan_jobs(study, modality, extractor)
            for index, trial_id in enumerate(job.trial_ids)
            if rest[trial_id]
        )
        extractors[modality] = next(frozen, extractor)
    return replace(recipe, extractors=extractors, clean_from_rest=False)
