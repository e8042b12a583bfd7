"""The EEG itself, class by class: traces, spectra and scalp maps."""

import numpy as np
import pandas as pd

from affectkit.evaluation.patterns import class_names
from affectkit.features.blocks import Features
from affectkit.features.recipe import Needs
from affectkit.models.workbench import Workbench
from affectkit.study.targets import Target

SPECTRAL_SETS = ("de", "periodic", "spectrum", "aperiodic")
TRACE_S, TRACE_CHANNELS = 4.0, 6
PARTS = ("first quarter", "second quarter", "third quarter", "last quarter")


def eeg_views(bench: Workbench, target: Target, trial_s: float) -> dict[str, pd.DataFrame]:
    sets = tuple(name for name in SPECTRAL_SETS if bench.inputs.offers(name))
    trials = bench.features(Needs(sets))[0].by_trial()
    classes = class_names(target)
    views = {"class_maps": _maps(trials, "de", classes)}
    if sets != SPECTRAL_SETS:
        return views
    views |= {"class_maps_periodic": _maps(trials, "periodic", classes)} | _spectra(trials, classes)
    if trial_s >= len(PARTS):
        parts = bench.features(Needs(("de", "periodic"), trial_s / len(PARTS)))[0]
        quarter = (parts.rows["start_s"] * len(PARTS) / trial_s + 1e-6).astype(int)
        names = quarter.map(dict(enumerate(PARTS))).where(
            classes.notna()[parts.trial_ids].to_numpy()
        )
        views["time_maps"] = _maps(parts, "de", names)
        views["time_maps_periodic"] = _maps(parts, "periodic", names)
    return views | {"traces": _traces(bench, trials, classes, min(TRACE_S, trial_s))}


def _maps(features: Features, name: str, groups: pd.Series) -> pd.DataFrame:
    """Each group's mean departure from the person's own mean; a column per group and band."""
    block, kept = features[name], groups.notna()
    values = pd.DataFrame(block.flat, columns=pd.MultiIndex.from_tuples(block.labels))[kept]
    values -= values.groupby(features.rows["subject"][kept]).transform("mean")
    means = values.groupby(groups[kept], sort=False).mean()
    columns = {(g, band): means.loc[g, band] for g in means.index for band in block.axes["band"]}
    return pd.DataFrame(columns).rename_axis("channel")


def _spectra(trials: Features, classes: pd.Series) -> dict[str, pd.DataFrame]:
    frequencies_hz = pd.Index(np.array(trials["spectrum"].axes["frequency"], float), name="hz")
    logs = np.log10(np.maximum(trials["spectrum"].values, 1e-12))
    offset, exponent = trials["aperiodic"].values.swapaxes(0, 1)[:, :, None]
    background = offset - exponent * np.log10(frequencies_hz.to_numpy())[:, None]
    return {
        name: pd.DataFrame(10 * values.mean(axis=2), columns=frequencies_hz)
        .groupby(classes)
        .mean()
        .T
        for name, values in (("spectra", logs), ("spectra_periodic", logs - background))
    }


def _traces(
    bench: Workbench, trials: Features, classes: pd.Series, length_s: float
) -> pd.DataFrame:
    """The start of the first trial of each class, on a few electrodes."""
    first = classes[trials["de"].present].dropna().drop_duplicates()[:4].sort_index()
    study = bench.study.take(np.isin(np.arange(len(bench.study)), first.index))
    update = {"window": length_s, "step": 1e6, "where": (), "inputs": ("eeg",), "sets": ()}
    options = bench.options.model_copy(update=update | {"calibration": "none"})
    raw = Workbench(study, (), options).features(Needs(("raw",)))[0]["raw"]
    channels = raw.axes["channel"]
    shown = range(0, len(channels), -(-len(channels) // TRACE_CHANNELS))
    time_s = pd.Index(np.linspace(0, length_s, raw.values.shape[2], endpoint=False), name="time_s")
    columns = {
        (name, channels[c]): raw.values[row, c] for row, name in enumerate(first) for c in shown
    }
    return pd.DataFrame(columns, time_s)
