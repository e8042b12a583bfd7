"""A target that changes within trials, such as `trace.valence:continuous`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from affectkit.errors import InputError, listed
from affectkit.study.notes import Note
from affectkit.study.study import Study
from affectkit.study.targets import Ratings, Target, from_ratings, in_classes, parse_target
from affectkit.study.trace_scales import TraceScale, read_scale
from affectkit.study.traces import TRACE, TRACE_ONSET, Traces, has_traces, own_column

NAME = re.compile(rf"\s*{TRACE}(\..+)?", re.IGNORECASE)
# People's ratings follow what they see by one to six seconds.
DELAYS_S = tuple(np.arange(0, 6.5, 0.5).tolist())
FEWEST_WINDOWS = 3


@dataclass(frozen=True, eq=False)
class Labeller:
    """Labels windows by the `form` of a target, such as `5` or `median`, from its `scales`."""

    spec: str
    form: str
    traces: Traces
    scales: Mapping[str, TraceScale]
    window_s: float

    def __call__(self, rows: pd.DataFrame, delay_s: float) -> Target:
        """`rows` are all the windows of their trials, and the result has a label for each."""

        def of(name: str) -> np.ndarray:
            return self.scales[name].labels(rows, self.window_s, delay_s)

        (name, scale), *_ = self.scales.items()
        if not scale.classes:
            ratings = Ratings(rows["subject"].reset_index(drop=True), of)
            return from_ratings(self.traces.study, self.spec, list(self.scales), self.form, ratings)
        rule = (
            f"whether {name} holds a press or an interval"
            if scale.marks
            else f"the classes of {name}"
        )
        return Target(self.spec, (name,), of(name), scale.classes, rule)


@dataclass(frozen=True, eq=False, kw_only=True)
class TraceTarget(Target):
    """Each window has the label of the stretch that follows it by one of `delays_s`.

    A trial's own label is its mean rating or commonest class, and it `holds` all that occur in it.
    """

    labeller: Labeller = field(metadata={"stored": False})  # It holds the whole study.
    delays_s: tuple[float, ...]
    occurring: np.ndarray

    @property
    def holds(self) -> np.ndarray:
        return self.occurring

    def of_rows(self, rows: pd.DataFrame, delay_s: float = 0.0) -> np.ndarray:
        return in_classes(self.labeller(rows, delay_s), self.classes)

    def of_windows(self, rows: pd.DataFrame, lengths_s: np.ndarray) -> dict[float, np.ndarray]:
        """The labels at each delay, unless the traces do not fit trials of these lengths."""
        window_s = self.labeller.window_s
        self.labeller.traces.refuse_other_clocks(lengths_s)
        windows = rows.groupby("trial_id").size()[~np.isnan(self.labels + lengths_s)]
        if windows.empty or windows.median() < FEWEST_WINDOWS:
            raise InputError(
                f"{self.name} needs recordings with {FEWEST_WINDOWS} windows or more in a trial, "
                f"and these have fewer of {window_s:g} s. Choose a shorter --window, or give each "
                "whole recording one row of the table."
            )
        return {delay_s: self.of_rows(rows, delay_s) for delay_s in self.delays_s}

    def gaps(self, rows: pd.DataFrame) -> list[Note]:
        """Name the trials that have windows without a label."""
        lacking = np.isnan(self.of_rows(rows)) & ~np.isnan(self.labels)[rows["trial_id"]]
        counts = rows["trial_id"][lacking].value_counts(sort=False)
        names = self.labeller.traces.study.trial_names(counts.index.to_numpy())
        why = "Left out: {} of a trial's windows, in a gap of its trace or beyond its end."
        return [Note(why.format(count), name) for count, name in zip(counts, names, strict=True)]


def names_a_trace(study: Study, spec: str) -> bool:
    names = [name.strip() for name in parse_target(study, spec)[0]]
    if not all(map(NAME.fullmatch, names)):
        return False
    if names[0].casefold() == TRACE:
        return has_traces(study)
    return own_column(study, names[0].casefold()) is None


def read_trace_target(
    study: Study, spec: str, window_s: float, delay_s: float | None = None
) -> TraceTarget:
    """Without a `delay_s`, any of the usual ones may be chosen."""
    labeller = _labeller(study, spec, window_s)
    rows = _every_window(labeller.traces, window_s)
    found = labeller(rows, 0.0)
    windows = rows.assign(label=found.labels).dropna(subset="label")
    by_trial, trial_ids = windows.groupby("trial_id")["label"], range(len(study))
    if not (by_trial.nunique() > 1).any():
        raise InputError(
            f"--target {spec} gives no label that changes within a trial, so there is nothing to "
            f"follow. Check the cut, --window and the files: "
            f"{listed(labeller.traces.files, 1)}. If their times are not seconds, put the unit in "
            "the heading, as in time_min."
        )
    labels, classes = by_trial.mean(), found.classes
    occurring = np.empty((len(study), 0), bool)
    notes = [*labeller.traces.notes, *found.notes, *_constant(labeller)]
    notes += [note for scale in labeller.scales.values() for note in scale.notes]
    if classes:
        counts = pd.crosstab(windows["trial_id"], windows["label"])
        classes = tuple(found.classes[int(code)] for code in counts)
        notes += [Note(f"No window is '{one}'.") for one in found.classes if one not in classes]
        labels = pd.Series(counts.to_numpy().argmax(axis=1), counts.index, float)
        occurring = counts.reindex(trial_ids, fill_value=0).to_numpy() > 0
    labels = labels.reindex(trial_ids).to_numpy()
    unlabelled = np.isnan(labels) & ~study.trials["baseline"].to_numpy()
    notes += [
        Note(f"Left out: no label from {spec}.", one) for one in study.trial_names(unlabelled)
    ]
    columns = tuple(filter(None, (own_column(study, one) for one in (TRACE, TRACE_ONSET))))
    return TraceTarget(
        spec,
        columns,
        labels,
        classes,
        f"{found.rule}, in each window of {window_s:g} s",
        tuple(notes),
        labeller=labeller,
        delays_s=DELAYS_S if delay_s is None else (delay_s,),
        occurring=occurring,
    )


def window_labels_for(
    study: Study,
    spec: str,
    classes: Sequence[str],
    rows: pd.DataFrame,
    lengths_s: np.ndarray,
    window_s: float,
    delay_s: float,
) -> np.ndarray:
    """New windows' labels in a trained model's coding; NaN where there is none that it knows."""
    if not has_traces(study):
        return np.full(len(rows), np.nan)
    labeller = _labeller(study, spec, window_s, classes)
    labeller.traces.refuse_other_clocks(lengths_s)
    return in_classes(labeller(rows, delay_s), classes)


def _labeller(study: Study, spec: str, window_s: float, known: Sequence[str] = ()) -> Labeller:
    names, form = parse_target(study, spec)
    if not has_traces(study):
        raise InputError(
            f"--target {spec}: {study.table_name} has no column '{TRACE}' that names files. Add "
            "one, with each trial's table of ratings over time."
        )
    if form == "ordinal":
        raise InputError(
            f"--target {spec}: a window's mean rating is no step of a scale. Write "
            f"{names[0]}:continuous."
        )
    traces = Traces.read(study)
    traces.refuse_other_clocks()
    form = form or "middle" * (len(names) > 1)
    scales = {name.strip(): read_scale(traces, name.strip(), form, known) for name in names}
    if form == "continuous":
        scales = {name: one.without_constant() for name, one in scales.items()}
    return Labeller(spec, form, traces, scales, window_s)


def _constant(labeller: Labeller) -> list[Note]:
    if labeller.form == "continuous":
        why = "Left out: '{}' never changes in a trace, which gives no correlation."
    else:
        why = "'{}' never changes in a trace. If it was not recorded, empty that cell."
    scales = labeller.scales.items()
    return [
        Note(why.format(name), one.file.path.name) for name, own in scales for one in own.constant
    ]


def _every_window(traces: Traces, window_s: float) -> pd.DataFrame:
    """The windows that the traces reach. How long the recordings are is not known yet."""
    lengths_s = np.zeros(len(traces.study))
    for path, file in traces.files.items():
        ids, last_s = traces.trials[path], file.starts_s if file.ends_s is None else file.ends_s
        reach_s = last_s.max(initial=0) - traces.onsets_s[ids] + 2 * window_s
        lengths_s[ids] = np.maximum(lengths_s[ids], reach_s)
    lengths_s = np.where(np.isnan(traces.durations_s), lengths_s, traces.durations_s)
    counts = np.maximum(lengths_s / window_s + 1e-6, 1).astype(int)
    rows = traces.study.trials[["subject"]].assign(trial_id=range(len(counts)))
    rows = rows.iloc[np.repeat(rows["trial_id"], counts)].reset_index(drop=True)
    return rows.assign(start_s=window_s * rows.groupby("trial_id").cumcount())
