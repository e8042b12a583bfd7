"""Signals along time or frequency: spectra, and responses to an event where trials have one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from affectkit.comparison.clusters import neighbours
from affectkit.comparison.measures import DECIBELS, Measure, known_mean, log_of
from affectkit.comparison.options import USUAL_COMPONENTS, Component
from affectkit.errors import InputError, listed, suggest
from affectkit.evaluation.request import Request
from affectkit.features.blocks import Block
from affectkit.features.courses import EvokedExtractor, PupilCourseExtractor, SkinCourseExtractor
from affectkit.features.extraction import extract
from affectkit.features.recipe import Recipe
from affectkit.options import FeatureOptions
from affectkit.signals.eeg.montage import standard_name
from affectkit.study.markers import MarkerOptions
from affectkit.study.notes import Note
from affectkit.study.study import Study

EVOKED, SPECTRUM = "scalp_time", "scalp_frequency"
# By modality: the set that the study must offer, the extractor, its set, and the longest span.
SOURCES: dict[str, tuple[str, Any, str, float]] = {
    "eeg": ("raw", EvokedExtractor, "evoked", 1.0),
    "gaze": ("pupil_trace", PupilCourseExtractor, "pupil_trace", 8.0),
    "body": ("skin", SkinCourseExtractor, "skin", 10.0),
}
KINDS = {"evoked": (EVOKED, "µV"), "pupil_trace": ("pupil", ""), "skin": ("skin", "µS")}
SHORTEST_SPAN_S = {"eeg": 0.2, "gaze": 0.5, "body": 2.0}
# A longer file without an onset is a stretch of a task, and no response to one event.
LONGEST_EPOCH_S = 10.0
# Nothing that is seen or heard reaches the cortex much sooner.
SILENT_S = 0.05
MOST_TRIALS = 0.8
LONE = 2.5


@dataclass(frozen=True, eq=False)
class Course:
    """`values` has shape (trials, steps, channels). `steps` are in Hz for a spectrum, else in s."""

    kind: str
    input: str
    unit: str
    values: np.ndarray
    steps: np.ndarray
    channels: tuple[str, ...]

    @classmethod
    def of(cls, kind: str, unit: str, block: Block) -> Self:
        """Without the steps that many trials lack, such as those after the shorter ones' end."""
        steps, channels = block.axes.values()
        course = cls(kind, block.input, unit, block.values, np.array(steps, float), channels)
        counts = np.isfinite(block.values).any(axis=2).sum(axis=0)
        return course.take(counts >= max(MOST_TRIALS * counts.max(), 1))

    def take(self, steps: np.ndarray) -> Self:
        return replace(self, values=self.values[:, steps], steps=self.steps[steps])

    def at(self, channels: Sequence[str]) -> np.ndarray:
        """The mean over some electrodes, shape (trials, steps)."""
        own = self.values[..., np.isin(self.channels, channels)]
        return known_mean(own.reshape(-1, own.shape[2])).reshape(own.shape[:2])


def spectrum_course(block: Block) -> Course:
    return Course.of(SPECTRUM, "dB", replace(block, values=DECIBELS * log_of(block.values)))


def why_not_locked(study: Study, spans: pd.DataFrame, labels: np.ndarray) -> str:
    """Why one modality's trials do not begin with an event; empty if they do."""
    lengths_s = spans["end_s"] - spans["onset_s"]
    is_stated = {"onset", f"{spans['modality'].iloc[0]}_onset"} & set(study.trials)
    is_whole = not is_stated and (spans["onset_s"] == 0).mean() > MOST_TRIALS
    if is_whole and lengths_s.median() > LONGEST_EPOCH_S:
        return f"they are whole recordings of over {LONGEST_EPOCH_S:g} s, with no onset"
    stimuli = study.trials["stimulus"].to_numpy()
    shown = stimuli if (stimuli != "").all() else labels
    spans = spans.assign(shown=shown[spans["trial_id"]]).sort_values(["samples", "onset_s"])
    before = spans.groupby("samples")[["end_s", "shown"]].shift()
    goes_on = (spans["onset_s"] < before["end_s"] + SILENT_S) & (spans["shown"] == before["shown"])
    if goes_on.mean() > 2 / 3:
        return "most are pieces of a longer stimulus or condition, cut back to back"
    return ""


def event_courses(
    request: Request,
    spans: pd.DataFrame,
    labels: np.ndarray,
    options: FeatureOptions,
    until_s: float = 0.0,
) -> tuple[dict[str, Course], list[Note]]:
    """The courses of those inputs whose trials are time-locked, by kind.

    `spans` are those of `Features`. The EEG is followed for a second, or `until_s` if longer.
    """
    study, extractors, notes = request.study, {}, []
    lead_s = study.config.table("markers", MarkerOptions).start_s
    for modality, (needed, kind, name, longest_s) in SOURCES.items():
        if modality not in request.inputs.available or not request.inputs.offers(needed):
            continue
        own = spans[(spans["modality"] == modality) & ~np.isnan(labels)[spans["trial_id"]]]
        if own.empty:
            continue
        if why := why_not_locked(study, own, labels):
            text = f"No response over time is shown, since trials are not time-locked: {why}."
            notes.append(Note(f"{text} For one, give each event a row with its onset.", modality))
            continue
        length_s = (own["end_s"] - own["onset_s"]).quantile(1 - MOST_TRIALS, "lower")
        if modality == "eeg":
            length_s, longest_s = length_s + lead_s, max(longest_s, until_s)
        if (span_s := round(min(length_s, longest_s), 2)) >= SHORTEST_SPAN_S[modality]:
            extractor = kind.configure(
                (name,), study.config, options.selection._replace(window_s=None)
            )
            extractors[modality] = extractor.model_copy(update={"span_s": span_s, "lead_s": lead_s})
    if not extractors:
        return {}, notes
    features = extract(study, Recipe(extractors), options.workers, options.store).features
    courses = {
        KINDS[name][0]: Course.of(*KINDS[name], block)
        for name, block in features.blocks.items()
        if block.present.any()
    }
    if EVOKED in courses:
        measured = np.isfinite(courses[EVOKED].values).any(axis=(1, 2)) & ~np.isnan(labels)
        courses[EVOKED], note = _less_baseline(courses[EVOKED])
        lost = measured & np.isnan(courses[EVOKED].values).all(axis=(1, 2))
        why = "Left out of the evoked response: its baseline was not recorded."
        notes += [Note(why, name) for name in study.trial_names(lost)]
        notes += [*_lone_electrodes(courses[EVOKED]), note, _reference(extractors["eeg"])]
        notes += [one for one in features.notes if "evoked response" in one.text]
    return courses, notes


def _reference(extractor: EvokedExtractor) -> Note:
    """The shape and sign of every wave depend on it."""
    names = extractor.cleaning.reference
    words = names if isinstance(names, str) else listed(names)
    words = {"": "that of the recordings", "average": "the average"}.get(words, words)
    return Note(f"The evoked response's reference is {words}.")


def _lone_electrodes(evoked: Course) -> list[Note]:
    """The skull spreads a source over neighbouring electrodes, so one alone is suspect."""
    sizes = pd.DataFrame(np.ptp(evoked.values, axis=1)).median().to_numpy()
    beside = neighbours(evoked.channels).toarray() > np.eye(len(sizes))
    largest = np.where(beside, np.nan_to_num(sizes), 0).max(axis=1)
    is_lone = (beside.sum(axis=1) > 1) & (sizes > LONE * largest)
    why = (
        "An electrode swings far more than all of its neighbours, so what shows there may not come "
        "from that place. If it is faulty or has another reference, name it in bad_channels under "
        "[cleaning] in study.toml."
    )
    return [Note(why, str(name)) for name in np.array(evoked.channels)[is_lone]]


def _less_baseline(evoked: Course) -> tuple[Course, Note]:
    steps, half_s = evoked.steps, EvokedExtractor.STEP_S / 2
    if (steps < 0).sum() * 2 * half_s >= SILENT_S:
        baseline, words = steps < 0, f"the {1000 * (half_s - steps[0]):.0f} ms before onset"
    else:
        baseline = steps < steps[0] + SILENT_S - half_s
        words = f"the first {1000 * SILENT_S:.0f} ms, since the recordings hold nothing earlier"
    values = evoked.values - evoked.values[:, baseline].mean(axis=1, keepdims=True)
    return replace(evoked, values=values), Note(f"The evoked response's baseline is {words}.")


def fit_components(
    evoked: Course | None, own: Sequence[Component], notes: Sequence[Note]
) -> tuple[list[Component], list[Note]]:
    """The user's windows, which must fit the study, or else those of the usual ones that do."""
    if evoked is None:
        if own:
            causes = (note.text for note in notes if note.place == "eeg")
            cause = next(causes, "Give EEG recordings as an input, or leave the option out.")
            raise InputError(f"--component needs EEG that is time-locked to an event. {cause}")
        return [], []
    by_folded = {name.casefold(): name for name in evoked.channels}
    fitted, left_out, end_s = [], [], evoked.steps[-1] + EvokedExtractor.STEP_S / 2
    for one in own or USUAL_COMPONENTS:
        found = {
            name: by_folded.get(name.casefold())
            or by_folded.get(str(standard_name(name)).casefold())
            for name in one.channels
        }
        channels = tuple(filter(None, found.values()))
        lacking = [name for name, match in found.items() if not match]
        if own and lacking:
            hint = suggest(lacking[0], evoked.channels)
            raise InputError(f"--component {one.name}: the EEG has no '{lacking[0]}'. {hint}")
        fits = one.end_s <= end_s + 2 * EvokedExtractor.STEP_S and _within(evoked, one).any()
        if own and not fits:
            raise InputError(
                f"--component {one.name}: the trials end at {end_s:.2f} s, and are measured every "
                f"{EvokedExtractor.STEP_S} s. Choose a window within them, or cut longer trials."
            )
        if channels and fits:
            fitted.append(one._replace(channels=channels))
        else:
            why = "the trials are too short" if channels else f"it needs one of {listed(lacking)}"
            left_out.append(Note(f"The {one.name} was left out: {why}."))
    return fitted, left_out


def _within(evoked: Course, component: Component) -> np.ndarray:
    return (evoked.steps > component.start_s) & (evoked.steps < component.end_s)


def amplitude(evoked: Course, component: Component) -> Measure:
    values = known_mean(evoked.take(_within(evoked, component)).at(component.channels))
    return Measure(f"{component.name} amplitude", evoked.input, evoked.unit, values)
