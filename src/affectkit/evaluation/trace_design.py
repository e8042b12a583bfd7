"""The design of a trace, with a row per window, and its rival: the moment in the stimulus."""

from dataclasses import replace

import numpy as np
import pandas as pd

from affectkit.evaluation.design import (
    FEWEST_TO_REVERSE,
    LEAST_UNEXPLAINED,
    Confound,
    Design,
    Moments,
    with_any_stimulus,
)
from affectkit.evaluation.shuffles import Reversal, Rotation
from affectkit.features.blocks import Block, Features
from affectkit.models.regression import Residuals, group_means, label_codes
from affectkit.study.order import combined, onsets_of
from affectkit.study.study import Study
from affectkit.study.trace_targets import TraceTarget

# A delay that was chosen for its fit would flatter the test, which takes these together instead.
TESTED_DELAYS_S = (1.0, 3.0, 5.0)


def trace_design(
    of_trials: Design, study: Study, target: TraceTarget, rows: pd.DataFrame, scored: pd.DataFrame
) -> Design:
    """`rows` are all windows, and `of_trials` is the design of the trials of the `scored` ones."""
    trial_ids, trials = np.unique(scored["trial_id"], return_inverse=True)
    people = of_trials.people[trials]
    # Each is compared where its headline is: a rating within trials, classes across them.
    groups, along = (
        (people, "each person's time line") if target.classes else (trials, "each trial")
    )
    places = np.argsort(groups, kind="stable").argsort()
    by_people = not of_trials.per_person and people.max() + 1 >= FEWEST_TO_REVERSE
    wholes = f"with whole {'people' if by_people else 'trials'}, whose traces were kept or reversed"

    delays_s, at = TESTED_DELAYS_S if target.delays_s[1:] else target.delays_s, _find(rows, scored)
    codes = np.hstack([_codes(target, target.of_rows(rows, one)[at], groups) for one in delays_s])
    kept = with_any_stimulus(study.only(trial_ids), target)
    # Two studies' "clip 1" are different ones where the traces are better foretold so.
    starts_s, studies = scored["start_s"].to_numpy(), pd.factorize(kept.study_names)[0]
    stimuli = min(
        (_shared_stimuli(kept, apart)[trials] for apart in (0 * studies, studies)),
        key=lambda one: _error_of_others(codes, combined(one, starts_s)),
    )
    cells = combined(stimuli, starts_s)
    left = np.sum(Residuals(groups, levels=cells)(codes) ** 2)
    defines = bool(left < LEAST_UNEXPLAINED * np.sum(codes**2))

    # What is constant in a trial cannot give a correlation within it.
    across = bool(target.classes) and not of_trials.between_people
    confounds = {
        name: Confound(one.basis[trials], one.follows and across, False)
        for name, one in of_trials.confounds.items()
        if across or name in of_trials.asked
    }
    order = confounds["time"].basis if "time" in confounds else np.empty((len(trials), 0))
    return replace(
        of_trials,
        people=people,
        codes=codes,
        between_people=False,
        shuffle=Rotation(f"along {along}, as a whole trace", places, np.sort(groups)),
        blocks="",
        trend=None,
        confounds=confounds | {"time": Confound(order, True, defines)},
        remarks=(),
        moments=Moments(
            trials,
            groups,
            stimuli,
            cells,
            Reversal(wholes, np.arange(len(trials)), people if by_people else trials),
            names_stimuli=bool((kept.trials["stimulus"] != "").any()),
        ),
    )


def at_windows(features: Features, windows: pd.DataFrame) -> Features:
    """A row for each of these windows, numbered as if it were a trial. NaN where there is none."""
    places, blocks = _find(features.rows, windows), dict[str, Block]()
    for name, block in features.take(places).blocks.items():
        block.values[places < 0] = np.nan
        blocks[name] = block
    return Features(windows.assign(trial_id=range(len(windows))), blocks)


def _find(rows: pd.DataFrame, windows: pd.DataFrame) -> np.ndarray:
    every, wanted = (
        pd.MultiIndex.from_frame(one[["trial_id", "start_s"]]) for one in (rows, windows)
    )
    return every.get_indexer(wanted)


def _codes(target: TraceTarget, labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Departures from the group's mean, so that a window without a label counts for nothing."""
    if not (known := ~np.isnan(labels)).any():
        return np.zeros((len(labels), 1), np.float32)
    found = label_codes(labels[known], len(target.classes))
    found = found[:, :1] if found.shape[1] == 2 else found
    codes = np.zeros((len(labels), found.shape[1]), np.float32)
    codes[known] = Residuals(pd.factorize(groups[known])[0])(found)
    return codes


def _error_of_others(codes: np.ndarray, cells: np.ndarray) -> float:
    """The squared error of taking the mean of a cell's other rows for each row."""
    counts = np.bincount(cells)[cells, None]
    others = (counts * group_means(codes, cells)[cells] - codes) / np.maximum(counts - 1, 1)
    return float(np.sum((codes - others) ** 2))


def _shared_stimuli(study: Study, apart: np.ndarray) -> np.ndarray:
    """Number the stimuli of the trials; those that only one trial shows get one number together.

    A person's second row of a stimulus may be its second part, and so counts as another.
    So does one of the same name whose trials differ in `apart`.
    """
    trials = study.trials.iloc[onsets_of(study).argsort(kind="stable")]
    parts = trials.groupby(["subject", "stimulus"]).cumcount().sort_index().to_numpy()
    named = (study.trials["stimulus"] != "").to_numpy()
    stimuli = combined(pd.factorize(study.trials["stimulus"])[0], parts, apart)
    return pd.factorize(np.where(named & (np.bincount(stimuli)[stimuli] > 1), stimuli, -1))[0]
