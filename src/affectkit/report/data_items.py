"""Charts of the recordings and the ratings themselves."""

from collections.abc import Iterator, Mapping
from functools import partial

import pandas as pd

from affectkit.evaluation.patterns import class_names
from affectkit.evaluation.results import Finding
from affectkit.features.blocks import Features
from affectkit.report import plots, scalp, tables
from affectkit.report.items import Chart, Item, Listing

PERIODIC = "with the aperiodic (1/f) part removed"
MAPS = {
    "class_maps": ("Differential entropy by class and band, less each person's mean.", "nats"),
    "class_maps_periodic": (f"Power by class and band, {PERIODIC}.", "dB"),
    "time_maps": ("Differential entropy through the trial, less each person's mean.", "nats"),
    "time_maps_periodic": (f"Power through the trial, {PERIODIC}.", "dB"),
}
SPECTRA = {
    "spectra": ("Spectra by class, averaged over electrodes.", "Power (dB µV²/Hz)"),
    "spectra_periodic": (f"The same, {PERIODIC}.", "Power above the 1/f fit (dB)"),
}


def eeg(finding: Finding) -> Iterator[Item]:
    found = finding.explanations
    if "traces" in found:
        yield Chart(
            "traces", "The start of one trial of each class.", found["traces"], plots.traces
        )
    for name, (caption, y) in SPECTRA.items():
        if name in found:
            x = "Frequency (Hz)"
            data = (
                found[name].rename_axis(x).melt(var_name="class", value_name=y, ignore_index=False)
            )
            yield Chart(
                name, caption, data.reset_index(), partial(plots.lines, x=x, y=y, by="class")
            )
    for name, (caption, unit) in MAPS.items():
        if name in found:
            yield Chart(name, caption, found[name], partial(scalp.scalp_maps, unit=unit))


def eyes(finding: Finding, shown: Features) -> Iterator[Item]:
    if "pupil_trace" not in shown.blocks:
        return
    from affectkit.report import gaze

    trials = shown.take(finding.first.rows["trial_id"].to_numpy())
    classes = class_names(finding.target).to_numpy()[trials.trial_ids]
    if trials["pupil_trace"].present.any():
        data = gaze.pupil_by_class(trials["pupil_trace"], classes, trials.rows["subject"])
        caption = "Pupil size by class, with one standard error over people."
        yield Chart("pupil", caption, data, gaze.pupil_figure)
    if trials["gaze_map"].present.any():
        data = gaze.looking_by_class(trials["gaze_map"], classes)
        yield Chart("gaze_map", "Where gaze dwelt, by class.", data, gaze.heat_map_figure)


def agreement(finding: Finding) -> Iterator[Item]:
    if (data := finding.explanations.get("rater_agreement")) is not None:
        yield Chart(
            "rater_agreement",
            "The share of each stimulus's trials that have its commonest class; the mean is "
            f"{data['agreement'].mean():.0%}.",
            data.rename(columns={"agreement": "score"}),
            partial(plots.dots, scale=plots.Scale("Agreement", 1 / data["class"].nunique(), True)),
        )


def ratings(views: Mapping[str, pd.DataFrame]) -> Iterator[Item]:
    for name, data in views.items():
        if name == "ratings":
            yield Chart(name, "The ratings of all trials.", data, plots.boxes)
        elif name == "plane":
            yield Chart(name, "Trials on the valence-arousal plane.", data, plots.scatter)
        elif name == "traits":
            draw = partial(plots.heat, cell=".2f", cmap="RdBu_r", vmin=-1, vmax=1)
            yield Chart(name, "Correlation of traits with each person's mean rating.", data, draw)
        elif name == "behaviour_weights":
            yield Listing("The weights of the behaviour score.", tables.from_frame(data))
        else:
            title = (
                "The outcome and its behaviour score on held-out people"
                if name == "behaviour"
                else "Felt against perceived"
            )
            caption = f"{title}; r = {data.corr().iloc[0, 1]:.2f}."
            yield Chart(name, caption, data, partial(plots.scatter, diagonal=True))
