"""Where on the scalp the signal is, and whether fewer electrodes would do."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from affectkit.comparison.measures import regions_of
from affectkit.evaluation.problem import Problem
from affectkit.evaluation.scores import Predictions, interval_table
from affectkit.explanation.refits import Refitter, Subset
from affectkit.features.blocks import Features
from affectkit.models.regression import label_codes
from affectkit.models.scaling import Scaler
from affectkit.models.splits import Fold
from affectkit.signals.eeg.montage import positions

HEADSETS = {
    "Muse": "TP9 AF7 AF8 TP10",
    "Emotiv Insight": "AF3 AF4 T7 T8 Pz",
    "OpenBCI Cyton": "Fp1 Fp2 C3 C4 P7 P8 O1 O2",
    "Emotiv EPOC": "AF3 F7 F3 FC5 T7 P7 O1 O2 P8 T8 FC6 F4 F8 AF4",
}
SIZES = (1, 2, 4, 6, 8, 12, 16, 32)
# On the unit sphere: about the step between neighbours of the 10-20 system.
FURTHEST_STAND_IN = 0.65


def band_by_region(refitter: Refitter, eeg: Features) -> pd.DataFrame:
    axes = eeg["de"].axes
    regions = regions_of(axes["channel"]) | {"all": list(axes["channel"])}
    subsets = {
        (region, band): Subset(refitter.folds, channels, [band])
        for region, channels in regions.items()
        for band in axes["band"]
    }
    scores = refitter.score(subsets, "Bands and regions")
    table = pd.DataFrame(np.nan, pd.Index(regions, name="region"), axes["band"])
    for (region, band), scored in scores.items():
        table.loc[region, band] = scored.headline
    return table.dropna(how="all")


def elimination_order(values: np.ndarray, codes: np.ndarray) -> list[int]:
    """Rank the channels of (trials, bands, channels), best first.

    This is recursive elimination: the channel with the smallest ridge weights goes in each round.
    """
    trials, bands, channels = values.shape
    design = Scaler.fit(values)(values).transpose(0, 2, 1).reshape(trials, -1).astype(np.float64)
    gram, moments = design.T @ design, design.T @ (codes - codes.mean(axis=0))
    kept, dropped = list(range(channels)), []
    while kept:
        columns = (np.array(kept)[:, None] * bands + np.arange(bands)).ravel()
        damped = gram[np.ix_(columns, columns)] + trials / 10 * np.eye(len(columns))
        weights = np.linalg.solve(damped, moments[columns]).reshape(len(kept), -1)
        dropped.append(kept.pop(int(np.linalg.norm(weights, axis=1).argmin())))
    return dropped[::-1]


def elimination(refitter: Refitter, eeg: Features, entropy: Problem) -> pd.DataFrame:
    """Score ever fewer electrodes, ranked anew inside each training fold.

    `channels` is the choice that all trials together make: the one to use on the next study.
    """
    names = np.array(eeg["de"].axes["channel"])

    def ranked(trial_ids: np.ndarray) -> list[str]:
        training = entropy.training(trial_ids)
        rows, codes = (
            training.features,
            label_codes(training.labels, len(entropy.model.task.categories)),
        )
        return names[elimination_order(rows["de"].values, codes)].tolist()

    sizes = [*(size for size in SIZES if size < len(names)), len(names)]
    orders = {fold.name: ranked(fold.train) for fold in refitter.folds}
    # Folds that chose the same electrodes share the features of those.
    choosers: dict[tuple[str, ...], list[Fold]] = {}
    for size, fold in product(sizes, refitter.folds):
        chosen = names[np.isin(names, orders[fold.name][:size])]
        choosers.setdefault(tuple(chosen.tolist()), []).append(fold)
    subsets = {chosen: Subset(folds, chosen) for chosen, folds in choosers.items()}
    scores = refitter.score(subsets, "Fewer electrodes")
    failed = {len(chosen) for chosen in subsets.keys() - scores.keys()}
    sizes = [size for size in sizes if size not in failed]
    pooled = {n: _pool([one for key, one in scores.items() if len(key) == n]) for n in sizes}
    overall = ranked(entropy.features.trial_ids)
    return interval_table(pooled, "electrodes").assign(
        channels=[",".join(overall[:n]) for n in sizes]
    )


def _pool(parts: Sequence[Predictions]) -> Predictions:
    rows = pd.concat([part.rows for part in parts], ignore_index=True)
    true, outputs = (
        np.concatenate([getattr(p, key) for p in parts]) for key in ("true", "outputs")
    )
    return Predictions(rows, true, outputs, parts[0].classes)


def headsets(refitter: Refitter, eeg: Features) -> pd.DataFrame:
    """Score the study's electrodes that lie nearest to those of each headset."""
    names = np.array(eeg["de"].axes["channel"])
    places, subsets = positions(names.tolist()), {}
    for headset, own in HEADSETS.items():
        gaps = np.linalg.norm(positions(own.split())[:, None] - places, axis=2)
        gaps = np.nan_to_num(gaps, nan=np.inf)
        if gaps.min(axis=1).max() <= FURTHEST_STAND_IN:
            nearest = list(dict.fromkeys(names[gaps.argmin(axis=1)].tolist()))
            subsets[headset] = Subset(refitter.folds, nearest)
    scores = refitter.score(subsets, "Headsets")
    return interval_table(scores, "headset").assign(
        electrodes=[len(subsets[name].channels) for name in scores],
        channels=[",".join(subsets[name].channels) for name in scores],
    )
