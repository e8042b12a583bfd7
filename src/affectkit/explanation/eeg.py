"""The EEG itself, class by class: traces, spectra and scalp maps."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from affectkit.comparison.views import SPECTRAL_SETS, band_maps, class_views
from affectkit.evaluation.patterns import class_names
from affectkit.evaluation.request import Request, extract_needs
from affectkit.explanation.windows import MAPPED
from affectkit.features.blocks import Features
from affectkit.features.recipe import Needs
from affectkit.options import FeatureOptions
from affectkit.study.targets import Target

TRACE_S, TRACE_CHANNELS = 4.0, 6
PARTS = ("first quarter", "second quarter", "third quarter", "last quarter")


def eeg_views(
    request: Request,
    options: FeatureOptions,
    target: Target,
    trials: Features,
    quarters: Mapping[Needs, Features],
) -> dict[str, pd.DataFrame]:
    """`trials` holds those of `SPECTRAL_SETS` that the study offers."""
    classes = class_names(target)
    views = class_views(trials, classes)
    if not trials.blocks.keys() >= set(SPECTRAL_SETS):
        return views
    if parts := quarters.get(MAPPED):
        names = parts.rows.groupby("trial_id").cumcount().map(dict(enumerate(PARTS)))
        names = names.where(classes.notna()[parts.trial_ids].to_numpy())
        views["time_maps"] = band_maps(parts, "de", names)
        views["time_maps_periodic"] = band_maps(parts, "periodic", names)
    length_s = min(TRACE_S, usual_length_s(trials, target))
    return views | {"traces": _traces(request, options, trials, classes, length_s)}


def usual_length_s(trials: Features, target: Target) -> float:
    spans = trials.spans[~np.isnan(target.labels)[trials.spans["trial_id"]]]
    return float((spans["end_s"] - spans["onset_s"]).median())


def _traces(
    request: Request, options: FeatureOptions, trials: Features, classes: pd.Series, length_s: float
) -> pd.DataFrame:
    """The start of the first trial of each class, on a few electrodes."""
    first = classes[trials["de"].present].dropna().drop_duplicates()[:4].sort_index()
    study = request.study.only(first.index.to_numpy())
    needs, options = Needs(("raw",)), options.but(window=length_s, step=1e6)
    extracted = extract_needs(replace(request, study=study), [needs], options)
    raw = extracted[needs].features["raw"]
    channels = raw.axes["channel"]
    shown = range(0, len(channels), -(-len(channels) // TRACE_CHANNELS))
    time_s = pd.Index(np.linspace(0, length_s, raw.values.shape[2], endpoint=False), name="time_s")
    columns = {
        (name, channels[c]): raw.values[row, c] for row, name in enumerate(first) for c in shown
    }
    return pd.DataFrame(columns, time_s)
