"""Test every measure and map over people, as one family, and judge the rivals of what differs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from affectkit.comparison import wording
from affectkit.comparison.clusters import cluster_test
from affectkit.comparison.contrasts import Contrast, Sample, drawn_target, plan_contrasts
from affectkit.comparison.courses import (
    EVOKED,
    SPECTRUM,
    Course,
    amplitude,
    event_courses,
    fit_components,
    spectrum_course,
)
from affectkit.comparison.measures import Measure, known_mean, measured_sets, trial_measures
from affectkit.comparison.options import CompareOptions
from affectkit.comparison.results import Differences, TestedMap
from affectkit.comparison.rivals import Judge, narrowed
from affectkit.comparison.statistics import EFFECT_NAMES, Effect, anova_table, effect_of
from affectkit.comparison.views import SPECTRAL_SETS, class_views
from affectkit.errors import InputError, listed
from affectkit.evaluation.comparisons import holm
from affectkit.evaluation.design import SIGNIFICANT, read_design
from affectkit.evaluation.patterns import class_names, with_rival_sets
from affectkit.evaluation.request import Request, extract_needs
from affectkit.evaluation.rivals import MEASURED, measure_rivals
from affectkit.features.blocks import Block, Features
from affectkit.features.recipe import Needs
from affectkit.options import EvaluateOptions
from affectkit.study.notes import Note
from affectkit.study.order import coarse_times, known_places
from affectkit.study.study import Study

CLUSTER_COLUMNS = [
    *("kind", "contrast", "channels", "start_s", "end_s", "low_hz", "high_hz"),
    *("peak_channel", "peak_t", "mass", "people", "p_value", "p_within_map", "rivals"),
]
# A corrected p of 0.05 should rest on at least five shuffles.
SHUFFLES_A_MAP = 100
STEPS_FOR_RIVALS = 20


def compare(request: Request, options: CompareOptions) -> Differences:
    if len(request.targets) > 1 or options.window or options.step or options.sets:
        raise InputError(
            "`compare` takes one target, whole trials and its own measures. Run it once for each "
            "target, and without window, step or sets."
        )
    study, (target,), own = request.study, request.targets, options.components
    trials, shown, notes = _extract(request, options)
    target = replace(target, labels=np.where(trials.present, target.labels, np.nan))
    planned, left_out = plan_contrasts(target, study.trials["subject"].to_numpy())
    clocks = _clocks(study, ~np.isnan(target.labels))
    planned = [one.in_order(clocks) for one in planned]
    why = "The classes came in counterbalanced order, so drift over time was taken out."
    notes += [Note(why, one.name) for one in planned if one.lags is not None]

    until_s = max((one.end_s for one in own), default=0.0)
    courses, remarks = event_courses(request, trials.spans, target.labels, options, until_s)
    components, unfit = fit_components(courses.get(EVOKED), own, remarks)
    notes += [*left_out, *remarks, *unfit]
    measures = [amplitude(courses[EVOKED], one) for one in components] + trial_measures(trials)
    if "spectrum" in shown.blocks and shown["spectrum"].present.any():
        courses[SPECTRUM] = spectrum_course(shown["spectrum"])

    searched = _searched(trials, measures, courses)
    measured = measure_rivals(trials, shown.only(MEASURED.keys() & shown.blocks.keys()))
    judged = EvaluateOptions(confound=options.confound)
    trial_ids = np.flatnonzero(~np.isnan(target.labels))
    design = read_design(study, target, trial_ids, trials.spans, request.inputs, judged)
    judges = [
        Judge(
            one,
            narrowed(design, trial_ids, one),
            searched,
            measured,
            len(planned),
            options.permutations,
            options.seed,
        )
        for one in planned
    ]
    # The measures get half of the 5%, and the maps share the other half.
    halves = 2 if courses else 1
    contrasts = _test_measures(judges, measures, halves, notes)
    factor = halves * len(courses) * len(planned)
    shuffles = max(options.permutations, SHUFFLES_A_MAP * factor)
    clusters, maps = _test_courses(judges, courses, factor, shuffles, notes)

    classes = class_names(drawn_target(target, planned))
    views = class_views(shown, classes) if "de" in shown.blocks else {}
    if len(planned) > 1 and planned[0].kind == "paired":
        table = pd.DataFrame({one.name: one.values for one in measures}, dtype=float)
        views["anova"] = anova_table(table, planned[0].subjects, classes).drop(columns="p_holm")
    found = Differences(
        study,
        target,
        planned,
        [judge.design for judge in judges],
        contrasts,
        clusters,
        measures,
        courses,
        components,
        maps,
        views,
        shuffles,
        tuple(dict.fromkeys(notes)),
    )
    return replace(found, summary=wording.summary(found), paragraph=wording.paragraph(found))


def _extract(request: Request, options: CompareOptions) -> tuple[Features, Features, list[Note]]:
    """The features that are compared, those for maps and rivals, and the notes on both."""
    if not (sets := measured_sets(request.inputs)):
        raise InputError(
            "These inputs hold nothing to compare. Give EEG, gaze, face or body recordings, or "
            "name columns with --inputs."
        )
    offered = replace(request, inputs=with_rival_sets(request.inputs, request.study))
    beside = tuple(name for name in (*SPECTRAL_SETS, *MEASURED) if offered.inputs.offers(name))
    own, shown = Needs(sets), Needs((*beside, *sets))
    found = extract_needs(offered, [own, shown], options)
    notes = list(request.notes([found[own]], options))
    return found[own].features.by_trial(), found[shown].features.by_trial(), notes


def _clocks(study: Study, labelled: np.ndarray) -> list[np.ndarray]:
    """Each trial's place in time or, where that is unknown, its session, block and onset."""
    places = known_places(study, labelled)
    return coarse_times(study) if np.isnan(places).all() else [places]


def _searched(
    trials: Features, measures: Sequence[Measure], courses: Mapping[str, Course]
) -> Features:
    """Everything that is tested, as blocks. Some steps of a course stand for all."""
    arrays = {
        kind: one.values[:, :: -(-len(one.steps) // STEPS_FOR_RIVALS)]
        for kind, one in courses.items()
    }
    if not measures:
        raise InputError("No measure has a value. Run `affectkit check` to see why.")
    arrays["measures"] = np.column_stack([one.values for one in measures])
    flat = {name: one.reshape(len(one), -1).astype(np.float32) for name, one in arrays.items()}
    blocks = {
        name: Block(one, {"column": tuple(map(str, range(one.shape[1])))}, name)
        for name, one in flat.items()
    }
    return Features(trials.rows, blocks)


def _test_measures(
    judges: Sequence[Judge], measures: Sequence[Measure], factor: int, notes: list[Note]
) -> pd.DataFrame:
    tested: list[tuple[Judge, Measure, Effect]] = []
    for judge in judges:
        sample = judge.contrast.sample(np.column_stack([one.values for one in measures]))
        for measure, values in zip(measures, sample.values.T, strict=True):
            if effect := effect_of(sample._replace(values=values)):
                tested.append((judge, measure, effect))
            else:
                why = "A measure was left out: it never varies, or too few people have it."
                notes.append(Note(why, measure.name))
    if not tested:
        raise InputError(
            "No measure varies in enough people to be compared. Run `affectkit check` to see why."
        )
    adjusted = np.minimum(factor * np.array(holm([one.p_value for *_, one in tested])), 1)
    return pd.DataFrame(
        {
            "measure": measure.name,
            "contrast": judge.contrast.name,
            "input": measure.input,
            "unit": measure.unit,
            "effect": EFFECT_NAMES[judge.contrast.kind],
            **effect._asdict(),
            "p_adjusted": p_value,
            "rivals": _rivals(judge, p_value, measure.values, measure.input),
        }
        for (judge, measure, effect), p_value in zip(tested, adjusted, strict=True)
    )


def _rivals(judge: Judge, p_value: float, values: np.ndarray, input: str) -> str:
    return wording.APART.join(judge.rivals_of(values, input)) if p_value < SIGNIFICANT else ""


def _test_courses(
    judges: Sequence[Judge],
    courses: Mapping[str, Course],
    factor: int,
    shuffles: int,
    notes: list[Note],
) -> tuple[pd.DataFrame, list[TestedMap]]:
    rows: list[dict[str, Any]] = []
    maps = []
    for judge in judges:
        for whole in courses.values():
            contrast = judge.contrast
            course, sample = _complete(whole.take(whole.steps > 0), contrast, notes)
            if not (sample.is_testable and sample.values.size):
                notes.append(Note("No cluster test: too few people have the signal.", course.kind))
                continue
            test = cluster_test(sample, course.channels, shuffles, judge.seed)
            differs = np.zeros(test.t.shape, bool)
            for mask, p_within in zip(test.masks, test.p_values, strict=True):
                p_value, rivals = min(factor * p_within, 1.0), ""
                if p_value < SIGNIFICANT:
                    differs |= mask
                    values = known_mean(course.values[:, mask])
                    rivals = _rivals(judge, p_value, values, course.input)
                rows.append(
                    dict(_extent(course, mask, test.t))
                    | {"kind": course.kind, "contrast": contrast.name, "people": len(sample.label)}
                    | {"p_value": p_value, "p_within_map": p_within, "rivals": rivals}
                )
            t, marked = (
                pd.DataFrame(one, course.steps, course.channels) for one in (test.t, differs)
            )
            maps.append(TestedMap(course.kind, contrast.name, t, marked))
    rows.sort(key=lambda row: (row["p_within_map"], -abs(row["mass"])))
    return pd.DataFrame(rows, columns=CLUSTER_COLUMNS), maps


def _complete(course: Course, contrast: Contrast, notes: list[Note]) -> tuple[Course, Sample]:
    """Leave out people who lack much of a course, then electrodes and steps that anyone lacks."""
    sample = contrast.sample(course.values)
    known = np.isfinite(sample.values)
    left_out = f"Left out of the clusters of {wording.COURSES[course.kind]}"
    people = known.any(axis=2).mean(axis=1) > 0.9
    if not people.all():
        names = contrast.people[~people]
        why = f"{left_out}: the person lacks much of that signal."
        notes += [Note(why, name) for name in names]
    channels = known[people].any(axis=1).all(axis=0)
    steps = known[people][..., channels].all(axis=(0, 2))
    names = np.array(course.channels)
    if not channels.all():
        why = f"{left_out}: the electrode is flat or missing in somebody."
        notes.append(Note(why, listed(names[~channels])))
    course = replace(
        course, values=course.values[..., channels], channels=tuple(names[channels].tolist())
    )
    values = sample.values[:, steps][..., channels]
    return course.take(steps), sample._replace(values=values).take(people)


def _extent(course: Course, mask: np.ndarray, t: np.ndarray) -> Iterator[tuple[str, Any]]:
    names, steps = np.array(course.channels), course.steps[mask.any(axis=1)]
    yield "channels", " ".join(names[mask.any(axis=0)])
    if course.kind == SPECTRUM:
        yield from (("low_hz", steps[0]), ("high_hz", steps[-1]))
    else:
        half_s = np.diff(course.steps).min(initial=course.steps[0] * 2) / 2
        yield from (
            ("start_s", round(steps[0] - half_s, 3)),
            ("end_s", round(steps[-1] + half_s, 3)),
        )
    peak = np.unravel_index(np.abs(t * mask).argmax(), t.shape)
    yield from (("peak_channel", names[peak[1]]), ("peak_t", t[peak]), ("mass", t[mask].sum()))
