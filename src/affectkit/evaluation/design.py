"""A study's design, from its table alone: what is independent, and what goes with the label."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from affectkit.evaluation.confound_columns import (
    MOST_POSITIONS,
    asked_basis,
    column_bases,
    is_circumstance,
    is_personal,
    spare_columns,
)
from affectkit.evaluation.metrics import belongs_to_people
from affectkit.evaluation.shuffles import Permutation, Reversal, Rotation, Shuffle
from affectkit.features.recipe import Inputs
from affectkit.models.regression import (
    Residuals,
    association,
    centred,
    group_means,
    indicators,
    label_codes,
    spline,
)
from affectkit.models.splits import WITHIN_PERSON
from affectkit.options import EvaluateOptions
from affectkit.study.order import (
    BLOCK_COLUMN,
    coarse_times,
    combined,
    order_in_time,
    recording_of,
)
from affectkit.study.stimuli import STIMULUS
from affectkit.study.study import Study
from affectkit.study.targets import Target

SIGNIFICANT = 0.05
# Stimuli of one name are taken for different ones only on evidence this strong.
SURELY = 0.001
# Where a confound leaves less of the labels' variance than this, nothing is left to test.
LEAST_UNEXPLAINED = 0.04
# Reversing whole people can reach p < 0.01 from this number on.
FEWEST_TO_REVERSE = 8
# A slow change could mimic fewer runs of labels than this, where everyone has them in one order.
FEWEST_SHARED_RUNS = 10
SMOOTH_KNOTS = 5


@dataclass(frozen=True, eq=False)
class Confound:
    """Something that the table knows of each trial, as the columns of a `basis`.

    It `follows` the label if it tells of it, and `defines` it if it tells all. Where everyone
    shares its levels, as with stimuli, `wholes` moves labels with whole levels.
    """

    basis: np.ndarray
    follows: bool
    defines: bool
    wholes: Shuffle | None = None


@dataclass(frozen=True, eq=False)
class Moments:
    """Numbers for each window of a trace. Windows of one of the `cells` show the same moment.

    A shift takes a slow drift apart, and would make two unrelated drifts look related. So the true
    traces must also beat those that `reversal` gives.
    """

    trials: np.ndarray
    groups: np.ndarray
    stimuli: np.ndarray
    cells: np.ndarray
    reversal: Shuffle
    names_stimuli: bool


@dataclass(frozen=True, eq=False)
class Design:
    """The scored trials of one target. Every array has a row for each of them.

    With `per_person`, each person has a model of their own. `blocks` names the rival that whole
    blocks stand for, if `shuffle` moves such. `trend` is a smooth basis of time. `asked` are the
    columns of `--confound`, and `remarks` those that follow the label and are no rivals.
    For a trace, the rows are windows, which have `moments`.
    """

    people: np.ndarray
    codes: np.ndarray
    between_people: bool
    per_person: bool
    in_order: bool
    shuffle: Shuffle
    blocks: str
    trend: np.ndarray | None
    confounds: Mapping[str, Confound]
    asked: tuple[str, ...]
    remarks: tuple[str, ...]
    moments: Moments | None = None

    @property
    def groups(self) -> np.ndarray:
        """The groups within which labels are compared."""
        if self.moments:
            return self.moments.groups
        return np.zeros_like(self.people) if self.between_people else self.people

    @property
    def stimulus(self) -> Confound | None:
        """The shared stimuli, if labels go with them."""
        found = self.confounds.get("stimulus")
        return found if found and found.wholes else None

    @property
    def description(self) -> str:
        """How the test moves labels."""
        if self.moments:
            return f"{self.shuffle.description}, and {self.moments.reversal.description}"
        if not (self.stimulus and self.stimulus.wholes):
            return self.shuffle.description
        wholes = self.stimulus.wholes.description
        if self.stimulus.defines and not self.blocks:
            return wholes
        return f"{wholes}, and {self.shuffle.description}"

    def smallest_p(self, shuffle: Shuffle | None = None) -> float:
        """The smallest p-value that the test, or one of its shuffles, can give."""
        if shuffle is not None:
            own = self.per_person and shuffle is self.shuffle
            return shuffle.smallest_p(group_means(self.codes, shuffle.units), own)
        if self.moments:
            return max(map(self.smallest_p, (self.shuffle, self.moments.reversal)))
        stimulus = self.stimulus
        of_stimuli = self.smallest_p(stimulus.wholes) if stimulus and stimulus.defines else 0.0
        return max(self.smallest_p(self.shuffle), of_stimuli)

    def smallest_p_of(self, shuffles: int) -> float:
        """The same, with this number of shuffles. 0 leaves it to the design."""
        return max(self.smallest_p(), 1 / (shuffles + 1) if shuffles else 0.0)

    def inseparable(self) -> list[str]:
        """The rivals that no result of this design could rule out."""
        too_few_blocks = self.per_person and self.smallest_p(self.shuffle) >= SIGNIFICANT
        names = [self.blocks] if too_few_blocks else []
        names += [
            name
            for name, one in self.confounds.items()
            if one.defines and (one.wholes is None or self.smallest_p(one.wholes) >= SIGNIFICANT)
        ]
        return [name for name in dict.fromkeys(names) if name]


def shares_stimuli(trials: pd.DataFrame) -> bool:
    """Whether most trials show a stimulus that somebody else saw too."""
    viewers = trials.groupby("stimulus")["subject"].transform("nunique")
    return trials["stimulus"].nunique() > 1 and bool(
        ((viewers > 1) & (trials["stimulus"] != "")).mean() > 0.5
    )


def read_design(
    study: Study,
    target: Target,
    trial_ids: np.ndarray,
    spans: pd.DataFrame,
    inputs: Inputs,
    options: EvaluateOptions,
) -> Design:
    """The design of the trials of `trial_ids`, which rise. `spans` are those of `Features`."""
    trials_s = lengths_s(study, spans)[trial_ids]
    study = study.only(trial_ids)
    target = replace(target, labels=target.labels[trial_ids])
    study = with_any_stimulus(study, target)
    people = pd.factorize(study.trials["subject"])[0]
    codes = label_codes(target.labels, 0 if target.ordered else len(target.classes))
    between = belongs_to_people(target.labels, people)
    per_person = (options.hold_out in WITHIN_PERSON and not between) or people.max() == 0
    times, places = order = order_in_time(study)
    if between:
        shuffle, blocks = _between_people(people), ""
    else:
        shuffle, blocks = _within_people(study, codes, people, places, order.is_known, per_person)

    def confound(basis: np.ndarray, level: float = SIGNIFICANT) -> Confound:
        if between:
            found = association(
                group_means(codes, people),
                group_means(basis, people),
                np.zeros(people.max() + 1, int),
            )
        else:
            found = association(codes, basis, people)
        defines = found.unexplained < LEAST_UNEXPLAINED
        return Confound(basis, defines or found.p_value < level, defines)

    confounds, trend = {}, None
    clocks = [times, places * 1.0] if order.is_known else coarse_times(study)
    if len(clocks) == 2 and np.ptp(clocks[0] - clocks[1]) == 0:
        clocks.pop()
    if clocks and not between:
        trend, positions = _time_bases(study, codes, people, places, clocks)
        confounds["time"] = time = confound(np.hstack([trend, positions]))
        if time.follows and order.is_known and people.max():
            confounds["time"] = replace(time, wholes=_shared_runs(codes, people, places))
    if shares_stimuli(study.trials):
        stimuli = _stimuli(study, codes, people)
        confounds["stimulus"] = stimulus = confound(indicators(stimuli))
        if stimulus.follows and not between:
            wholes = _across("with whole stimuli, the same way for everyone", stimuli)
            confounds["stimulus"] = replace(stimulus, wholes=wholes)
    if len(np.unique(trials_s[~np.isnan(trials_s)])) > 1:
        confounds["length"] = confound(spline(trials_s, SMOOTH_KNOTS))

    asked = [study.column(name) for name in options.confound]
    used = [*(column.name for column in inputs.columns), *asked]
    columns, remarks = spare_columns(study, target, used, between), []
    for name in columns:
        of_recording = is_circumstance(study, name)
        is_rival = of_recording or (between and is_personal(study, name))
        level = SIGNIFICANT if of_recording else SIGNIFICANT / len(columns)
        bases = column_bases(study, name, between)
        readings = (confound(basis, level / len(bases)) for basis in bases)
        if (found := next((one for one in readings if one.follows), None)) and is_rival:
            confounds[name] = found
        elif found:
            remarks.append(name)
    for name in asked:
        confounds.setdefault(name, confound(asked_basis(study, target, name, between)))
    return Design(
        people,
        codes,
        between,
        per_person,
        order.is_known,
        shuffle,
        blocks,
        trend,
        confounds,
        tuple(asked),
        tuple(remarks),
    )


def with_any_stimulus(study: Study, target: Target) -> Study:
    """A `video` column of a few words may name conditions, but each may well be one video."""
    others = {name for name in study.text_columns if not STIMULUS.fullmatch(name)}
    names = spare_columns(study, target, others)
    if not names or (study.trials["stimulus"] != "").any():
        return study
    return study.with_column("stimulus", study.trials[names[0]])


def lengths_s(study: Study, spans: pd.DataFrame) -> np.ndarray:
    """Each trial's length as it was cut, or else as the table states it, to a tenth of a second."""
    cut_s = (spans["end_s"] - spans["onset_s"]).groupby(spans["trial_id"]).max()
    stated_s = study.numbers("duration") if "duration" in study.trials else np.nan
    known_s = cut_s.reindex(range(len(study))).to_numpy(float)
    return np.where(np.isnan(known_s), stated_s, known_s).round(1)


def _stimuli(study: Study, codes: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Number the stimuli. Two studies' "clip 1" are different ones where the labels show that."""
    named = pd.factorize(study.trials["stimulus"])[0]
    by_study = combined(named, pd.factorize(study.study_names)[0])
    if by_study.max() == named.max():
        return named
    left = Residuals(people, [indicators(named)])(codes)
    is_much = np.sum(left**2) > LEAST_UNEXPLAINED * np.sum(codes**2)
    differ = is_much and association(left, indicators(by_study), people).p_value < SURELY
    return by_study if differ else named


def _across(description: str, units: np.ndarray) -> Shuffle:
    return Permutation(description, units, np.zeros(units.max() + 1, int))


def _between_people(people: np.ndarray) -> Shuffle:
    return _across("between whole people, since each has one label", people)


def _within_people(
    study: Study,
    codes: np.ndarray,
    people: np.ndarray,
    places: np.ndarray,
    in_order: bool,
    per_person: bool,
) -> tuple[Shuffle, str]:
    """The shuffle that parts no trials which share a label and may share a drift, and its rival."""
    rows = np.arange(len(people))
    rival, word, units, clustered = "", "trials", rows, False
    for name, groups in _groupings(study, people).items():
        if people.max() < groups.max() < units.max():
            left = np.sum(centred(codes, groups) ** 2) / np.sum(centred(codes, people) ** 2)
            if left < LEAST_UNEXPLAINED:
                rival, word, units = (
                    "stimulus" if name == "stimuli" else "time",
                    f"whole {name}",
                    groups,
                )
            # By chance, groups would leave this share.
            clustered |= left < 0.8 * (len(rows) - groups.max() - 1) / (
                len(rows) - people.max() - 1
            )

    owners, when = (
        group_means(people * 1.0, units).round().astype(int),
        group_means(places * 1.0, units),
    )
    order = np.lexsort((when, owners))
    units, owners = order.argsort()[units], owners[order]
    sequence = group_means(codes, units)
    in_runs = _comes_in_runs(sequence, owners)
    if not per_person and people.max() + 1 >= FEWEST_TO_REVERSE and (clustered or in_runs):
        return Reversal(
            "with whole people, whose labels were kept or reversed", rows, people
        ), rival or "time" * in_order
    if in_runs and in_order and codes.shape[1] == 1:
        return Rotation("along each person's time line, as a whole", units, owners), "time"
    if in_runs and in_order:
        runs = _runs(sequence.argmax(axis=1), owners)
        owners = group_means(owners * 1.0, runs).round().astype(int)
        return Permutation(
            "between whole runs of one label, within each person", runs[units], owners
        ), "time"
    return Permutation(f"between {word}, within each person", units, owners), rival


def _groupings(study: Study, people: np.ndarray) -> dict[str, np.ndarray]:
    """Ways in which a person's trials may belong together, by their name in the plural."""
    trials = study.trials
    sessions = combined(people, pd.factorize(trials["session"])[0])
    groupings = {"sessions": sessions, "recordings": recording_of(study)}
    for name in filter(BLOCK_COLUMN.fullmatch, study.text_columns):
        groupings[f"levels of '{name}'"] = combined(sessions, pd.factorize(trials[name])[0])
    if (trials["stimulus"] != "").all():
        groupings["stimuli"] = combined(people, pd.factorize(trials["stimulus"])[0])
    return groupings


def _comes_in_runs(sequence: np.ndarray, owners: np.ndarray) -> bool:
    """Whether neighbours have more alike labels than they would in a random order."""
    values, sizes = centred(sequence.astype(float), owners), np.bincount(owners)
    products = np.sum(values[1:] * values[:-1], axis=1)[owners[1:] == owners[:-1]]
    expected = -np.sum(np.sum(values**2, axis=1) / sizes[owners])
    variance = len(products) * np.sum((values.T @ values / len(values)) ** 2)
    return bool(products.sum() - expected > 1.5 * np.sqrt(variance) > 0)


def _runs(labels: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Number the runs of equal labels.

    >>> _runs(np.array([0, 0, 1, 1]), np.array([0, 0, 0, 1])).tolist()
    [0, 0, 1, 2]
    """
    return np.r_[0, np.cumsum((np.diff(labels) != 0) | (np.diff(owners) != 0))]


def _time_bases(
    study: Study,
    codes: np.ndarray,
    people: np.ndarray,
    places: np.ndarray,
    clocks: Sequence[np.ndarray],
) -> tuple[np.ndarray, np.ndarray]:
    """A smooth trend, and the positions in time that people share, down to single trials."""
    trend = np.hstack([spline(clock, min(SMOOTH_KNOTS, 2 + len(places) // 20)) for clock in clocks])
    positions = [np.empty((len(places), 0), np.float32)]
    for clock in clocks if people.max() else ():
        if 2 * len(np.unique(clock)) <= len(clock):
            positions.append(spline(clock, MOST_POSITIONS))
    stimuli = pd.factorize(study.trials["stimulus"])[0]
    showings = combined(people, stimuli)
    span = pd.Series(places).groupby(showings).agg(lambda own: np.ptp(own) + 1 - len(own))
    if stimuli.max() and showings.max() < len(places) / 2 and not span.any():
        # Rows are cut from longer stimuli, so the moment within the stimulus is a time too.
        moments = places - pd.Series(places).groupby(showings).transform("min").to_numpy()
        positions.append(spline(moments * 1.0, 2 * SMOOTH_KNOTS))
        cells = combined(stimuli, moments)
        varies = np.sum(centred(codes, showings) ** 2) > np.sum(centred(codes, people) ** 2) / 5
        if varies and cells.max() < min(MOST_POSITIONS, len(cells) / 2):
            positions.append(indicators(cells))
    return trend, np.hstack(positions)


def _shared_runs(codes: np.ndarray, people: np.ndarray, places: np.ndarray) -> Shuffle | None:
    """Moves the runs of the sequence that people share, if a drift could not mimic them."""
    usual = group_means(centred(codes, people), places)
    labels = usual.argmax(axis=1) if usual.shape[1] > 1 else (usual[:, 0] > 0).astype(int)
    runs = _runs(labels, np.zeros_like(labels))
    if runs[-1] + 1 < FEWEST_SHARED_RUNS:
        return None
    in_runs = _comes_in_runs(usual, np.zeros_like(labels))
    return _across(
        "with whole runs, the same way for everyone", runs[places] if in_runs else places
    )
