"""The EEG by class, as `compare` and `explain` both draw it: scalp maps and spectra."""

import numpy as np
import pandas as pd

from affectkit.comparison.contrasts import person_means
from affectkit.comparison.measures import known_mean, log_of
from affectkit.evaluation.metrics import belongs_to_people
from affectkit.features.blocks import Features

SPECTRAL_SETS = ("de", "periodic", "spectrum", "aperiodic")


def class_views(trials: Features, classes: pd.Series) -> dict[str, pd.DataFrame]:
    """`trials` holds those of `SPECTRAL_SETS` that the study offers."""
    views = {"class_maps": band_maps(trials, "de", classes)}
    if trials.blocks.keys() >= set(SPECTRAL_SETS):
        views["class_maps_periodic"] = band_maps(trials, "periodic", classes)
        views |= _spectra(trials, classes)
    return views


def band_maps(features: Features, name: str, groups: pd.Series) -> pd.DataFrame:
    """Each group's mean departure from the person's own mean; a column per group and band.

    Where each person is in one group, the departure is from everyone's mean.
    """
    block, kept = features[name], groups.notna()
    values = pd.DataFrame(block.flat, columns=pd.MultiIndex.from_tuples(block.labels))[kept]
    people = features.rows["subject"][kept]
    between = belongs_to_people(pd.factorize(groups[kept])[0] + 1.0, pd.factorize(people)[0])
    values -= values.mean() if between else values.groupby(people).transform("mean")
    means = person_means(values, people.to_numpy(), groups[kept]).groupby(level=1).mean()
    order = groups[kept].unique()
    columns = {(g, band): means.loc[g, band] for g in order for band in block.axes["band"]}
    return pd.DataFrame(columns).rename_axis("channel")


def _spectra(trials: Features, classes: pd.Series) -> dict[str, pd.DataFrame]:
    frequencies_hz = pd.Index(np.array(trials["spectrum"].axes["frequency"], float), name="hz")
    logs = log_of(trials["spectrum"].values) / np.log(10)
    offset, exponent = trials["aperiodic"].values.swapaxes(0, 1)[:, :, None]
    background = offset - exponent * np.log10(frequencies_hz.to_numpy())[:, None]
    tables = {}
    for name, values in (("spectra", logs), ("spectra_periodic", logs - background)):
        means = known_mean(values.reshape(-1, values.shape[2])).reshape(values.shape[:2])
        # Someone with many trials of one class must not lend it their own level.
        decibels = pd.DataFrame(10 * means, columns=frequencies_hz)
        by_person = person_means(decibels, trials.rows["subject"].to_numpy(), classes)
        tables[name] = by_person.groupby(level=1).mean().T
    return tables
