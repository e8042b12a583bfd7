"""The charts and tables of `compare`."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from affectkit.comparison.contrasts import Contrast, drawn_target, person_means
from affectkit.comparison.courses import EVOKED, SPECTRUM, Course
from affectkit.comparison.measures import known_mean
from affectkit.comparison.results import Differences
from affectkit.comparison.statistics import EFFECT_NAMES, interval_of_difference, mean_with_interval
from affectkit.comparison.wording import COURSES, extent, rivals_in
from affectkit.errors import listed
from affectkit.evaluation.design import SIGNIFICANT
from affectkit.evaluation.patterns import class_names
from affectkit.report import comparison_plots as plots
from affectkit.report import explanation_items, scalp
from affectkit.report.items import Chart, Item, Listing
from affectkit.report.tables import TextTable, from_frame

MOST_PANELS, MOST_ROWS, MOST_MAPS = 6, 40, 8
DOTS = {
    "paired": " Each small dot is one person's difference, on the same scale.",
    "within": " Each small dot is one person's correlation.",
    "groups": " Each small dot is one person of the first group, against the second group's mean.",
    "across": "",
}
TITLES = {"eeg": "EEG", "ecg": "ECG"}


def _p(value: float) -> str:
    return "< 0.001" if value < 0.001 else f"{value:.3f}"


def _reading(p_value: float, rivals: str) -> str:
    if p_value >= SIGNIFICANT:
        return "no evidence"
    return f"could be {listed(rivals_in(rivals))}" if rivals else "differs"


def contrast_table(rows: pd.DataFrame) -> TextTable:
    header = ["Measure", "Contrast", "n", f"{rows['effect'].iloc[0]} [95% CI]", "t (df)"]
    cells = [
        [
            *(row.measure, row.contrast, str(row.people)),
            f"{row.effect_size:.2f} [{row.ci_low:.2f}, {row.ci_high:.2f}]",
            f"{row.t:.2f} ({row.df:.3g})",
            *(_p(row.p_adjusted), _reading(row.p_adjusted, row.rivals)),
        ]
        for row in rows.itertuples()
    ]
    return TextTable([*header, "Corrected p", "Reading"], cells)


def cluster_table(rows: pd.DataFrame) -> TextTable:
    cells = [
        [
            *(COURSES[row.kind].removeprefix("the "), row.contrast, extent(row)),
            f"{row.peak_channel} ({len(row.channels.split())})" * (row.kind in (EVOKED, SPECTRUM)),
            *(f"{row.mass:.0f}", _p(row.p_value), _reading(row.p_value, row.rivals)),
        ]
        for row in rows.itertuples()
    ]
    header = ["Signal", "Contrast", "Extent", "Peak (electrodes)", "Sum of t", "Corrected p"]
    return TextTable([*header, "Reading"], cells)


def findings(found: Differences) -> Iterator[Item]:
    if len(found.found_contrasts):
        caption = f"The measures that pass the correction ({len(found.found_contrasts)})."
        yield Listing(caption, contrast_table(found.found_contrasts))
    if len(found.found_clusters):
        caption = (
            "The clusters that pass the correction, with their peak and number of electrodes. "
            "Their edges are approximate. Clusters that beat every permutation share one p."
        )
        yield Listing(caption, cluster_table(found.found_clusters))


def measures(found: Differences) -> Iterator[Item]:
    kind, table = found.planned[0].kind, found.contrasts
    strongest = table.sort_values("p_value")["measure"].unique()
    yield Chart(
        "people",
        "Each person's mean of the measures that differ most. They were picked for that, so go "
        "by the corrected p." + _split(found) * (kind == "within"),
        _by_person(found, strongest[:MOST_PANELS].tolist()),
        partial(plots.people, paired=kind in ("paired", "within")),
    )
    for input, rows in table.groupby("input", sort=False):
        shown = [name for name in strongest if name in set(rows["measure"])][:MOST_ROWS]
        part = f" The {MOST_ROWS} strongest are shown." * (len(shown) < rows["measure"].nunique())
        yield Chart(
            f"effects_{input}",
            f"{TITLES.get(str(input), str(input).capitalize())}: effect sizes with their "
            f"uncorrected 95% intervals.{DOTS[kind]}{part}",
            _effects(found, rows[rows["measure"].isin(shown)]),
            partial(plots.effects, label=f"Effect size ({EFFECT_NAMES[kind]})"),
        )
    yield Listing("Every measure.", contrast_table(table))
    if len(anova := found.views.get("anova", pd.DataFrame())):
        caption = (
            "Repeated-measures ANOVA over all classes; its p is not corrected, and no finding."
        )
        yield Listing(caption, from_frame(anova))


def _split(found: Differences) -> str:
    whose = {"within": "each person's own", "across": "their"}.get(found.planned[0].kind)
    return f" For the picture only, ratings are split at {whose} median." * bool(whose)


def _class_means(found: Differences, values: np.ndarray) -> dict[str, pd.DataFrame]:
    """For each class, a row per person."""
    ids, target = found.trial_ids, drawn_target(found.target, found.planned)
    classes = class_names(target)[ids]
    means = person_means(pd.DataFrame(values[ids], dtype=float), found.subjects[ids], classes)
    return {name: means.xs(name, level=1) for name in target.classes if name in set(classes)}


def _by_person(found: Differences, names: Sequence[str]) -> pd.DataFrame:
    by_name, contrast, parts = {one.name: one for one in found.measures}, found.planned[0], []
    for measure in (by_name[name] for name in names):
        about = {"measure": measure.name, "unit": measure.unit}
        if contrast.kind == "across":
            sample = contrast.sample(measure.values)
            own: dict[str, Any] = {
                "subject": contrast.people,
                "rating": sample.label,
                "value": sample.values,
            }
            parts.append(pd.DataFrame(about | own))
            continue
        for name, means in _class_means(found, measure.values).items():
            own = {"class": name, "subject": means.index, "value": means[0].to_numpy()}
            parts.append(pd.DataFrame(about | own))
    return pd.concat(parts, ignore_index=True)


def _effects(found: Differences, rows: pd.DataFrame) -> pd.DataFrame:
    values = {one.name: one.values for one in found.measures}
    contrasts, records = {one.name: one for one in found.planned}, []
    for row in rows.itertuples():
        about = {"measure": row.measure, "contrast": row.contrast}
        reading = "has a rival" if row.rivals else _reading(row.p_adjusted, "")
        whole = {"subject": None, "value": row.effect_size, "low": row.ci_low, "high": row.ci_high}
        records.append(about | whole | {"reading": reading})
        dots = _dots(contrasts[row.contrast], values[row.measure])
        records += [about | {"subject": name, "value": one} for name, one in dots.dropna().items()]
    return pd.DataFrame(records)


def _dots(contrast: Contrast, values: np.ndarray) -> pd.Series:
    """Each person on the scale of the effect size, which is about their mean."""
    kind, own, label, _ = contrast.sample(values)
    people = pd.Series(own, contrast.people)
    if kind == "groups":
        high, low = people[label == 1], people[label == 0]
        return (high - low.mean()) / np.sqrt((high.var() + low.var()) / 2)
    return {"paired": people / people.std(), "within": np.tanh(people)}.get(kind, people[:0])


def responses(found: Differences) -> Iterator[Item]:
    bands = "Bands are 95% intervals over people. "
    bars = f"lie under the times of a cluster that passes the correction.{_split(found)}"
    rivals = dict.fromkeys(
        name
        for row in found.found_clusters.itertuples()
        for name in rivals_in(row.rivals) * (row.kind != SPECTRUM)
    )
    bars += f" Some clusters have a rival: {listed(rivals)}." * bool(rivals)
    if evoked := found.courses.get(EVOKED):
        sites = {f"{one.name}: {listed(one.channels)}": one for one in found.components}
        channels = {name: one.channels for name, one in sites.items()}
        peaks = found.found_clusters.query("kind == @EVOKED")["peak_channel"]
        for peak in peaks[:1]:
            channels[f"{peak}, the peak of the strongest cluster"] = (peak,)
        channels = channels or {name: (name,) for name in evoked.channels[:4]}
        windows = {name: (one.start_s, one.end_s) for name, one in sites.items()}
        yield Chart(
            "waveforms",
            f"Evoked responses, positive up, with each window shaded. {bands}Bars {bars} A bar "
            "needs half of the row's electrodes in the cluster.",
            pd.concat([_waves(found, evoked, *site) for site in channels.items()]).reset_index(
                drop=True
            ),
            partial(plots.waves, unit="µV", windows=windows),
        )
        caption = f"Differences over the scalp, by time from onset; nose up.{_split(found)}"
        maps = _difference_maps(found, evoked)
        yield Chart("evoked_maps", caption, maps, partial(scalp.scalp_maps, unit="µV", signed=True))
        yield from _t_chart(found, EVOKED, "Time from onset (s)")
    for kind, unit in (("pupil", "Change from baseline"), ("skin", "Change from onset (µS)")):
        if course := found.courses.get(kind):
            title = COURSES[kind].capitalize()
            data = _waves(found, course, title, course.channels)
            draw = partial(plots.waves, unit=unit, windows={})
            yield Chart(f"{kind}_course", f"{title} over time. {bands}Bars {bars}", data, draw)


def _differences(found: Differences, values: np.ndarray) -> dict[str, pd.DataFrame]:
    """Each contrast's mean difference with its interval; for a rating, that of its halves."""
    lines = {}
    for contrast in found.planned:
        halves = contrast.in_halves()
        lines[contrast.name if contrast.target.classes else halves.name] = interval_of_difference(
            halves.sample(values)
        )
    return lines


def _waves(found: Differences, course: Course, site: str, channels: Sequence[str]) -> pd.DataFrame:
    values = course.at(channels)
    parts = [
        mean_with_interval(means).assign(line=name, is_difference=False, differs=False)
        for name, means in _class_means(found, values).items()
    ]
    maps = {one.contrast: one.differs for one in found.maps if one.kind == course.kind}
    for contrast, (name, line) in zip(
        found.planned, _differences(found, values).items(), strict=True
    ):
        marked = maps.get(contrast.name, pd.DataFrame())
        marked = marked.reindex(index=course.steps, columns=channels, fill_value=False)
        differs = marked.to_numpy(bool).mean(axis=1) >= 0.5
        parts.append(line.assign(line=name, is_difference=True, differs=differs))
    table = pd.concat([one.assign(site=site, time_s=course.steps) for one in parts])
    columns = ["site", "line", "is_difference", "time_s", "mean", "low", "high", "differs"]
    return table[columns].reset_index(drop=True)


def _difference_maps(found: Differences, evoked: Course) -> pd.DataFrame:
    width_s, columns = 0.1 * np.ceil(evoked.steps[-1] / (0.125 * MOST_MAPS)), {}
    starts_s = np.arange(1, MOST_MAPS + 1) * width_s
    for start_s in starts_s[starts_s + width_s / 2 < evoked.steps[-1]]:
        own = evoked.take((evoked.steps > start_s) & (evoked.steps < start_s + width_s)).values
        means = known_mean(own.swapaxes(1, 2).reshape(-1, own.shape[1])).reshape(len(own), -1)
        for name, line in _differences(found, means).items():
            title = f"{start_s:.1f}–{start_s + width_s:.1f} s"
            columns[name, title] = line["mean"].to_numpy()
    table = pd.DataFrame(columns, pd.Index(evoked.channels, name="channel"))
    return table[table.columns.unique(0)]


def _t_chart(found: Differences, kind: str, x: str) -> Iterator[Item]:
    parts = [
        pd.DataFrame({"t": one.t.stack(), "differs": one.differs.stack()})
        .rename_axis([x, "channel"])
        .reset_index()
        .assign(contrast=one.contrast)
        for one in found.maps
        if one.kind == kind
    ]
    if parts:
        caption = (
            f"The t of {COURSES[kind]} at every electrode, from front to back. Clusters that pass "
            "the correction are in full colour; the first tables name any rival."
        )
        data = pd.concat(parts, ignore_index=True)
        yield Chart(f"{kind}_t", caption, data, partial(plots.t_maps, x=x))


def rhythms(found: Differences) -> Iterator[Item]:
    yield from _t_chart(found, SPECTRUM, "Frequency (Hz)")
    yield from explanation_items.eeg(found.views)
