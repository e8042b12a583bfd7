"""The EEG itself, class by class: traces, spectra and scalp maps."""

from dataclasses import replace

import numpy as np
import pandas as pd

from affectkit.comparison.views import SPECTRAL_SETS, band_maps, class_views
from affectkit.evaluation.evaluate import Evaluation
from affectkit.evaluation.patterns import class_names
from affectkit.evaluation.request import Request, extract_needs
from affectkit.features.blocks import Features
from affectkit.features.recipe import Needs
from affectkit.options import FeatureOptions

TRACE_S, TRACE_CHANNELS = 4.0, 6
PARTS = ("first quarter", "second quarter", "third quarter", "last quarter")


def eeg_views(
    evaluation: Evaluation, trials: Features, quarters: Features | None
) -> dict[str, pd.DataFrame]:
    """`trials` holds those of `SPECTRAL_SETS` that the study offers."""
    classes, trial_s = class_names(evaluation.target), evaluation.trial_s
    views = class_views(trials, classes)
    if not trials.blocks.keys() >= set(SPECTRAL_SETS):
        return views
    if quarters is not None:
        part = (quarters.rows["start_s"] * len(PARTS) / trial_s + 1e-6).astype(int)
        names = part.map(dict(enumerate(PARTS))).where(
            classes.notna()[quarters.trial_ids].to_numpy()
        )
        views["time_maps"] = band_maps(quarters, "de", names)
        views["time_maps_periodic"] = band_maps(quarters, "periodic", names)
    request, options = evaluation.request, evaluation.options
    return views | {"traces": _traces(request, options, trials, classes, min(TRACE_S, trial_s))}


def _traces(
    request: Request, options: FeatureOptions, trials: Features, classes: pd.Series, length_s: float
) -> pd.DataFrame:
    """The start of the first trial of each class, on a few electrodes."""
    first = classes[trials["de"].present].dropna().drop_duplicates()[:4].sort_index()
    study = request.study.take(np.isin(np.arange(len(request.study)), first.index))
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
