"""The papers' figures of the data themselves, as tables by name."""

from contextlib import suppress

import numpy as np
import pandas as pd
from scipy.signal import butter, sosfiltfilt

from affectkit.comparison.views import SPECTRAL_SETS
from affectkit.errors import InputError
from affectkit.evaluation.design import shares_stimuli
from affectkit.evaluation.patterns import class_names
from affectkit.evaluation.request import Request, extract_needs
from affectkit.explanation.eeg import eeg_views, usual_length_s
from affectkit.explanation.ratings import rater_agreement
from affectkit.explanation.windows import in_quarters
from affectkit.features.blocks import Block
from affectkit.features.eeg.extractor import EEGExtractor
from affectkit.features.recipe import Needs
from affectkit.papers.plan import Plan
from affectkit.signals.eeg.bands import Band
from affectkit.signals.eeg.time_domain import MOMENT_STEP, MOMENTS, sliding_moments
from affectkit.study.targets import Target


def data_views(plan: Plan, target: Target) -> dict[str, pd.DataFrame]:
    views: dict[str, pd.DataFrame] = {}
    if "eeg" in plan.paper.views and "eeg" in plan.study.modalities:
        with suppress(InputError):  # The rows that take the EEG say what is wrong with it.
            views |= _eeg(plan, target)
    if "agreement" in plan.paper.views and shares_stimuli(plan.study.trials):
        views["rater_agreement"] = rater_agreement(plan.study, class_names(target))
    return views


def _eeg(plan: Plan, target: Target) -> dict[str, pd.DataFrame]:
    options = plan.options.but(inputs=("eeg",), where=(), window=None, bands=plan.setup.bands)
    request = Request.read(plan.study, [target.name], options)
    needs = Needs(tuple(filter(request.inputs.offers, [*SPECTRAL_SETS, "wavelet"])))
    trials, recipe = extract_needs(request, [needs], options)[needs]
    quarters = in_quarters(request, options, usual_length_s(trials, target))
    views = eeg_views(request, options, target, trials, quarters)
    if isinstance(eeg := recipe.extractors["eeg"], EEGExtractor):
        first = views["traces"].xs(views["traces"].columns[0][1], axis=1, level=1, drop_level=False)
        views["moments"] = moments_over_time(first, eeg.rate_hz)
        views["band_traces"] = band_traces(first, eeg.rate_hz, eeg.bands)
        views["wavelet_energy"] = _wavelet_energy(trials["wavelet"], class_names(target))
    return views


def moments_over_time(traces: pd.DataFrame, rate_hz: float) -> pd.DataFrame:
    """`traces` has a column for each class and its one electrode. Gives a row for each window."""
    values = sliding_moments(traces.to_numpy(np.float32).T)
    starts_s = np.arange(len(values)) * MOMENT_STEP / rate_hz
    by_class = {
        name: pd.DataFrame(values[..., place], pd.Index(starts_s, name="start_s"), MOMENTS)
        for place, name in enumerate(traces.columns)
    }
    return pd.concat(by_class, names=["class", "channel"]).sort_index().reset_index()


def band_traces(traces: pd.DataFrame, rate_hz: float, bands: tuple[Band, ...]) -> pd.DataFrame:
    columns = {}
    for name, channel in traces.columns:
        for band, low_hz, high_hz in bands:
            edges_hz = max(low_hz, 0.1), min(high_hz, 0.49 * rate_hz)
            sections = butter(4, edges_hz, "bandpass", fs=rate_hz, output="sos")
            samples_uv = traces[name, channel].to_numpy()
            filtered = sosfiltfilt(sections, samples_uv, padlen=len(samples_uv) - 1)
            columns[f"{name}, {channel}", band] = filtered
    return pd.DataFrame(columns, traces.index)


def _wavelet_energy(wavelet: Block, classes: pd.Series) -> pd.DataFrame:
    """Each band's share of the energy, averaged over electrodes and each class's trials."""
    energy = wavelet.select("measure", ["energy"]).values[:, 0]
    shares = np.ma.masked_invalid(energy / energy.sum(axis=1, keepdims=True)).mean(axis=2)
    by_trial = pd.DataFrame(shares.filled(np.nan), columns=wavelet.axes["band"])
    return by_trial.groupby(classes.rename("class")).mean()
