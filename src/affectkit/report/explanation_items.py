"""Charts and tables of what `explain` found."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from affectkit.evaluation.results import Finding
from affectkit.report import plots, scalp, tables
from affectkit.report.items import Chart, Item, Listing
from affectkit.report.score_items import scale_of

CURVES = {
    "people_curve": ("People trained on", "A curve that still rises says: record more people."),
    "calibration_curve": (
        "Labelled trials a class",
        "With a few labelled trials of the new person, scored on the same remaining trials.",
    ),
    "window_curve": ("Window (s)", "The score of one window, which is what a live estimate gets."),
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
            yield Chart("electrode_map", "Each electrode's importance; nose up.", on_scalp, draw)
    if (data := finding.explanations.get("eye_anova")) is not None:
        caption = "Eye features by class: repeated-measures ANOVA on each person's class means."
        yield Listing(caption, tables.from_frame(data))


def fewer(finding: Finding) -> Iterator[Item]:
    found, scale = finding.explanations, scale_of(finding.first)
    if "elimination" not in found:
        return
    yield Chart(
        "band_by_region",
        f"{scale.label} of auto from one band in one region. Use a band with --bands.",
        found["band_by_region"],
        partial(
            plots.heat,
            cell=".0%" if scale.percent else ".2f",
            cmap="Blues",
            vmin=scale.chance,
            vmax=max(found["band_by_region"].max(axis=None), scale.chance + 0.1),
        ),
    )
    caption = "The score of auto from each domain of EEG features alone."
    yield Chart("domains", caption, found["domains"], partial(plots.intervals, scale=scale))
    data = found["elimination"]
    if "headsets" in found:
        marks = found["headsets"].rename_axis("mark").reset_index().set_index("electrodes")
        data = pd.concat([data, marks])
    yield Chart(
        "elimination",
        "The score of auto as electrodes are dropped, ranked anew inside each training fold. A "
        "headset stands for this study's nearest electrodes, not for that device's signal quality.",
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
            draw = partial(plots.curve, scale=scale_of(finding.first), x=label)
            yield Chart(name, f"{caption} The model is auto.", finding.explanations[name], draw)


def experts(finding: Finding) -> Iterator[Item]:
    if (data := finding.explanations.get("experts")) is not None:
        caption = "Each expert's ratings against the held-out predictions and the study's labels."
        yield Listing(caption, tables.from_frame(data))
