"""What else a model could be reading: each rival scored alone, and the model scored beyond it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from affectkit.evaluation.design import LEAST_UNEXPLAINED, SIGNIFICANT, SMOOTH_KNOTS, Design
from affectkit.evaluation.metrics import correlation
from affectkit.evaluation.permutation import Tester
from affectkit.evaluation.scores import FEWEST_PEOPLE, Predictions, p_above_zero
from affectkit.features.blocks import Features, first_rows, mean_of_runs
from affectkit.features.storage import pieces
from affectkit.models.auto.ridge import ridge_path, with_intercept
from affectkit.models.auto.views import View
from affectkit.models.regression import Residuals, centred, group_means, spline
from affectkit.models.scaling import Scaler, class_weights
from affectkit.study.study import IDENTITY

# The feature sets that measure a rival in each trial, and that rival's name.
MEASURED = {
    "muscle": "muscle",
    "eye_artifacts": "eyes",
    "channel_noise": "noise",
    "motion": "motion",
}
# A rival gives "about the same score" from this share of the model's lead over chance. Rivals are
# measured and modelled more crudely than the label is, so they fall short even when they are all.
ABOUT_THE_SAME = 0.5
# For the same reason, holding a measured rival equal removes only part of its effect. The model
# must keep this share of its lead, and more if the rival alone outscores it.
KEPT_BEYOND = 0.5
KEPT_IF_OUTSCORED = 0.75
# A rival that gives the score is an explanation at hand, so a gain needs more than p < 0.05. This
# is the lowest level that four stimuli a class can still reach.
GAIN_LEVEL = 0.03
PENALTY = 0.3
MOST_OTHERS = 3
LOST_SHARE = "lost_share"


class Rival(NamedTuple):
    """Headline scores of the rival `alone`, and of the model with the rival `held_equal`.

    `held_equal` is None where the rival leaves nothing to compare. `p_value` tests for a gain
    beyond the rival, where that was needed and possible.
    """

    name: str
    alone: float
    held_equal: float | None
    p_value: float | None
    stands: bool


def measure_rivals(own: Features, shown: Features) -> dict[str, np.ndarray]:
    """Each rival that the recordings show, with a row per trial of the study.

    `own` are the model's features and `shown` those extracted beside them.
    """
    trials = shown.by_trial()
    measured = {
        rival: trials[name].flat
        for name, rival in MEASURED.items()
        if name in trials.blocks and tuple(own.blocks) != (name,)
    }
    losses = []
    for features in (own, shown.only(shown.blocks.keys() - set(MEASURED))):
        first = first_rows(features.trial_ids)
        for block in (one for one in features.blocks.values() if one.values.size):
            shares = [np.isnan(block.flat[piece]).mean(axis=1) for piece in pieces(block.flat)]
            losses.append(mean_of_runs(np.concatenate(shares), first))
            if (LOST_SHARE,) in block.labels:
                losses.append(mean_of_runs(block.flat[:, block.labels.index((LOST_SHARE,))], first))
    return measured | {"loss": np.sqrt(np.column_stack(losses))}


def weigh_rivals(
    scored: Predictions,
    design: Design,
    measured: Mapping[str, np.ndarray],
    tester: Tester | None,
    targets: int,
) -> list[Rival]:
    """Judge every rival against a model's predictions for the design's trials, best first.

    `measured` has a row for each prediction. The level at which a gain counts is divided by the
    number of `targets`.
    """
    lead, level = scored.headline - scored.chance, GAIN_LEVEL / targets

    def comes_close(alone: Predictions) -> bool:
        return alone.headline - scored.chance >= ABOUT_THE_SAME * lead > 0

    rivals = {}
    following = {name: one for name, one in design.confounds.items() if one.follows}
    for name, confound in design.confounds.items():
        alone = predict_from(confound.basis, scored, design)
        cells = design.moments.cells if design.moments and name == "time" else None
        beyond = None if confound.defines else score_beyond(scored, design, confound.basis, cells)
        is_close, p_value = confound.follows and comes_close(alone), None
        if cells is not None:
            alone = max(as_others_rated(cells, scored, design), alone, key=lambda one: one.headline)
            # A few people's ratings tell the moment poorly, so what it takes away counts too.
            takes_most = beyond is None or beyond[0] - scored.chance < KEPT_BEYOND * lead
            is_close = comes_close(alone) or (takes_most and lead > 0)
        is_testable = confound.wholes is not None or not confound.defines
        if tester and is_testable and (is_close or name in design.asked):
            # Two rivals may explain together what neither does alone.
            others = [
                one.basis
                for other, one in following.items()
                if other != name and one.wholes is None and not one.defines
            ]
            p_value = tester.p_beyond(name, others[:MOST_OTHERS])
        stands = is_close and (p_value is None or p_value >= level)
        rivals[name] = Rival(name, alone.headline, beyond and beyond[0], p_value, stands)

    if design.stimulus and rivals["stimulus"].stands:
        # A fact about the stimulus, such as its brightness, adds nothing to naming the stimulus.
        beyond_stimulus = Residuals(design.groups, [design.stimulus.basis])
        for name in rivals.keys() - {"time", "stimulus", "length", *design.asked}:
            if np.abs(beyond_stimulus(design.confounds[name].basis)).max() < 1e-3:
                del rivals[name]

    for name, values in measured.items():
        design_matrix = _standardised(values, design)
        if design_matrix.any():
            alone = predict_from(design_matrix, scored, design)
            scores = alone.outputs.T[: max(1, len(scored.classes) - 1)]
            basis = np.hstack([spline(one, SMOOTH_KNOTS) for one in scores])
            score, p_value = score_beyond(scored, design, basis) or (None, None)
            kept = KEPT_IF_OUTSCORED if alone.headline >= scored.headline else KEPT_BEYOND
            gains = score is not None and score - scored.chance >= kept * lead
            stands = comes_close(alone) and not (gains and p_value is not None and p_value < level)
            rivals[name] = Rival(name, alone.headline, score, p_value, stands)

    # A model of one person can learn each block's own level, whatever the blocks' order.
    if design.blocks and design.per_person:
        p_value = tester.p_of_blocks() if tester else None
        if (p_value or design.smallest_p(design.shuffle)) >= SIGNIFICANT / targets:
            rivals[design.blocks] = Rival(design.blocks, 1.0, None, p_value, True)
    return sorted(rivals.values(), key=lambda one: -one.alone)


def predict_from(basis: np.ndarray, scored: Predictions, design: Design) -> Predictions:
    """Ridge regression on a rival alone, with each person, or one person's folds, left out."""
    groups = left_out_together(scored, design)
    weights, targets = _weights_and_targets(scored, design)
    root = np.sqrt(weights)[:, None]
    held_out = ridge_path(with_intercept(basis) * root, targets * root, groups, [PENALTY])[1][0]
    # Rounding error would break ties, and always against the person who was left out.
    outputs = (held_out / root).round(6)
    outputs += scored.chance if scored.classes else scored.true.mean()
    return _guessed(scored, outputs)


def as_others_rated(cells: np.ndarray, scored: Predictions, design: Design) -> Predictions:
    """Give each row the mean label of its cell, among other people or else one person's folds."""
    groups = left_out_together(scored, design)
    weights, targets = np.ones(len(scored)), scored.true[:, None]
    if scored.classes:
        weights, targets = class_weights(scored.true), 1.0 * (targets == range(len(scored.classes)))
    parts = pd.DataFrame(weights[:, None] * np.c_[np.ones(len(scored)), targets])
    others = parts.groupby(cells).transform("sum") - parts.groupby([cells, groups]).transform("sum")
    counts, sums = np.hsplit(others.to_numpy(), [1])
    usual = np.average(targets, axis=0, weights=weights)
    return _guessed(scored, np.where(counts > 1e-9, sums / counts.clip(1e-9), usual).round(6))


def left_out_together(scored: Predictions, design: Design) -> np.ndarray:
    """The people, or the folds of the only one."""
    return design.people if design.people.max() else pd.factorize(scored.rows["fold"])[0]


def _guessed(scored: Predictions, outputs: np.ndarray) -> Predictions:
    rows = scored.rows[[*IDENTITY, "trial_id"]]
    return replace(scored, rows=rows, outputs=outputs, probabilities=None, steps=())


def score_beyond(
    scored: Predictions, design: Design, basis: np.ndarray, cells: np.ndarray | None = None
) -> tuple[float, float] | None:
    """The headline with a rival held equal, and its one-sided p-value against chance.

    The rival is regressed out of labels and outputs. For ratings that gives a partial correlation.
    For classes, a trial then counts as far as the rival fails to tell its class; without a rival
    the result is the balanced accuracy. None if the rival tells every label. With `cells`, their
    means are a part of the rival.
    """
    weights, targets = _weights_and_targets(scored, design)
    root = np.sqrt(weights)[:, None]
    groups = np.zeros_like(design.groups) if scored.classes else design.groups
    outputs = np.log(scored.outputs + 1e-6) if scored.classes else scored.standardised[:, None]
    both = np.hstack([targets, centred(outputs, groups)])
    if cells is not None:
        both -= (group_means(both * root**2, cells) / group_means(root**2, cells))[cells]
    fitted = with_intercept(centred(basis.astype(float), groups))
    left = both - fitted @ np.linalg.lstsq(fitted * root, both * root, rcond=1e-6)[0]
    labels, outputs = np.hsplit(left, 2)
    if weights @ np.sum(labels**2, axis=1) < LEAST_UNEXPLAINED * weights @ np.sum(
        targets**2, axis=1
    ):
        return None
    if scored.classes:
        rows = np.arange(len(labels))
        hits = weights * labels[rows, outputs.argmax(axis=1)]
        share = hits.sum() / (weights @ labels[rows, scored.true.astype(int)])
        score = scored.chance + (1 - scored.chance) * float(np.clip(share, -1, 1))
    else:
        hits, score = (labels * outputs)[:, 0], correlation(labels[:, 0], outputs[:, 0])
    sums = np.bincount(design.moments.trials, hits) if design.moments else hits
    if design.people.max() + 1 >= FEWEST_PEOPLE:
        sums = np.bincount(design.people, hits)
    return score, p_above_zero(sums)


def _weights_and_targets(scored: Predictions, design: Design) -> tuple[np.ndarray, np.ndarray]:
    if not scored.classes:
        return np.ones(len(scored)), centred(scored.true[:, None], design.groups)
    weights, targets = (
        class_weights(scored.true),
        np.eye(len(scored.classes))[scored.true.astype(int)],
    )
    return weights, targets - np.average(targets, axis=0, weights=weights)


def _standardised(values: np.ndarray, design: Design) -> np.ndarray:
    """A measure relative to each person's own mean, which gives a rival its best chance."""
    values = centred(Scaler.fit(values)(values), design.groups)
    values[np.abs(values) < 1e-5] = 0
    return View.fit("", "", values).scaled(values)
