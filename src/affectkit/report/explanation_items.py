"""Charts and tables of what `explain` found, and of the recordings and ratings themselves."""

from collections.abc import Iterator, Mapping
from functools import partial

import pandas as pd

from affectkit.evaluation.design import SIGNIFICANT
from affectkit.evaluation.patterns import class_names
from affectkit.evaluation.results import Finding
from affectkit.evaluation.wording import joined, rival_words
from affectkit.features.blocks import Features
from affectkit.report import plots, scalp, tables
from affectkit.report.items import Chart, Item, Listing
from affectkit.report.score_items import score_axis

CURVES = {
    "people_curve": ("People trained on", "A curve that still rises says: record more people."),
    "calibration_curve": (
        "Labelled trials a class",
        "With a few labelled trials of the new person, scored on the same remaining trials.",
    ),
    "window_curve": (
        "Window (s)",
        "The score of one window, which is what a live estimate gets, or of a whole trial.",
    ),
}


def importance(finding: Finding) -> Iterator[Item]:
    model = next(iter(finding.runs))
    for kind in ("modality", "band", "electrode", "feature"):
        if (data := finding.explanations.get(f"{kind}_importance")) is None:
            continue
        caption = f"The loss that {model} adds on held-out trials when one {kind} is hidden."
        yield Chart(f"{kind}_importance", caption, data, partial(plots.bars, label="Loss added"))
        if kind == "electrode" and len(data) >= scalp.FEWEST_FOR_A_MAP:
            draw = partial(scalp.scalp_maps, unit="Loss added")
            on_scalp = data[["loss_added"]].set_axis([""], axis=1)
            caption = f"Each electrode's importance to {model}; nose up."
            yield Chart("electrode_map", caption, on_scalp, draw)
    if (data := finding.explanations.get("eye_anova")) is not None:
        caption = "Eye features by class: repeated-measures ANOVA on each person's class means."
        yield Listing(caption, tables.from_frame(data))


def over_time(finding: Finding) -> Iterator[Item]:
    rivals = [rival_words(name) for name in finding.verdict.rivals]
    doubt = f" As the verdict says, this could come from {joined(rivals, 'or')}." if rivals else ""
    for name, signal in (("eeg", "the EEG"), ("pupil", "pupil size"), ("skin", "the skin")):
        if (data := finding.explanations.get(f"{name}_over_time")) is None:
            continue
        test = _passing(data) if "p_adjusted" in data else ""
        caption = (
            f"The held-out score of a ridge model from {signal} at each moment, with its 95% "
            f"interval. The dashed line is chance.{test}{doubt}"
        )
        draw = partial(plots.over_time, scale=score_axis(finding.first))
        yield Chart(f"{name}_over_time", caption, data, draw)


def _passing(data: pd.DataFrame) -> str:
    test = "a permutation test, corrected for all moments"
    if (passing := data[data["p_adjusted"] < SIGNIFICANT]).empty:
        return f" No moment passes {test}."
    return (
        f" The bar marks what passes {test}: first at about {passing.index[0]:.2f} s, with the "
        f"best score at {passing['score'].idxmax():.2f} s."
    )


def fewer(finding: Finding) -> Iterator[Item]:
    found, scale = finding.explanations, score_axis(finding.first)
    used = finding.models_used
    if model := used.get("band_by_region"):
        yield Chart(
            "band_by_region",
            f"{scale.label} of {model} from one band in one region. Use a band with --bands. "
            "This section's models learn from less than the headline's, so compare their scores "
            "with each other.",
            found["band_by_region"],
            partial(
                plots.heat,
                cell=".0%" if scale.percent else ".2f",
                cmap="Blues",
                vmin=scale.chance,
                vmax=max(found["band_by_region"].max(axis=None), scale.chance + 0.1),
            ),
        )
    if model := used.get("domains"):
        caption = f"The score of {model} from each domain of EEG features alone."
        yield Chart("domains", caption, found["domains"], partial(plots.intervals, scale=scale))
    if not (model := used.get("elimination")):
        return
    data = found["elimination"]
    if "headsets" in found:
        marks = found["headsets"].rename_axis("mark").reset_index().set_index("electrodes")
        data = pd.concat([data, marks])
    yield Chart(
        "elimination",
        f"The score of {model} as electrodes are dropped, ranked by ridge weights inside each "
        "training fold. A headset stands for this study's nearest electrodes, not for that "
        "device's signal quality.",
        data,
        partial(plots.curve, scale=scale, x="Electrodes"),
    )
    yield Listing(
        "Sets to pass to --channels. The numbered ones were chosen on all trials, so score them "
        "on new people only; the scores here come from each fold's own choice.",
        tables.channel_table(data, finding.first),
    )


def more(finding: Finding) -> Iterator[Item]:
    for name, (label, caption) in CURVES.items():
        if name in finding.explanations:
            draw = partial(plots.curve, scale=score_axis(finding.first), x=label)
            caption += f" The model is {finding.models_used[name]}."
            yield Chart(name, caption, finding.explanations[name], draw)


def experts(finding: Finding) -> Iterator[Item]:
    if (data := finding.explanations.get("experts")) is not None:
        caption = "Each expert's ratings against the held-out predictions and the study's labels."
        yield Listing(caption, tables.from_frame(data))


PERIODIC = "with the aperiodic (1/f) part removed"
MAPS = {
    "class_maps": ("Differential entropy by class and band, less the mean over classes.", "nats"),
    "class_maps_periodic": (f"Power by class and band, {PERIODIC}.", "dB"),
    "time_maps": ("Differential entropy through the trial, less each person's mean.", "nats"),
    "time_maps_periodic": (f"Power through the trial, {PERIODIC}.", "dB"),
}
SPECTRA = {
    "spectra": ("Spectra by class, averaged over electrodes.", "Power (dB µV²/Hz)"),
    "spectra_periodic": (f"The same, {PERIODIC}.", "Power above the 1/f fit (dB)"),
}


def eeg(found: Mapping[str, pd.DataFrame]) -> Iterator[Item]:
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


def agreement(found: Mapping[str, pd.DataFrame]) -> Iterator[Item]:
    if (data := found.get("rater_agreement")) is not None:
        yield Chart(
            "rater_agreement",
            "The share of each stimulus's trials that have its commonest class; the mean is "
            f"{data['agreement'].mean():.0%}.",
            data.rename(columns={"agreement": "score"}),
            partial(
                plots.dots, scale=plots.ScoreAxis("Agreement", 1 / data["class"].nunique(), True)
            ),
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
