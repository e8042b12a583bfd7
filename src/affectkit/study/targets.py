"""What to predict: a column of classes, ratings cut into classes, or ratings as they are."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from affectkit.errors import InputError, listed, suggest
from affectkit.io.tables import is_numeric
from affectkit.study.labels import (
    doubtful_classes,
    in_one_spelling,
    refuse_doubtful,
    refuse_formula_errors,
    refuse_slips,
)
from affectkit.study.missing import as_key, checked_numbers, fits, refuse_merged_blocks
from affectkit.study.notes import Note
from affectkit.study.spellings import label_key
from affectkit.study.study import Study
from affectkit.study.traces import TRACE

LEVELS = {1: ("low", "high"), 2: ("low", "medium", "high")}
# More distinct numbers than this in a bare column are more likely ratings than class codes.
MOST_CODES = 3
MOST_CLASSES = 100
SCALE_SHARES = {"middle": (1 / 2,), "thirds": (1 / 3, 2 / 3)}
PLANE = ("valence", "arousal")
SHORTHANDS = {"quadrants": PLANE, "combinations": (*PLANE, "dominance", "liking")}
STATES = (
    *("depressed", "miserable", "distressed"),  # Low valence, from low to high arousal.
    *("calm", "neutral", "excited"),
    *("relaxed", "pleased", "happy"),
)
ESEE_FORMS: dict[str, dict[str, tuple[str, ...]]] = {
    "esee-arousal": {
        "low": ("sadness", "tenderness"),
        "medium": ("neutral",),
        "high": ("anger", "disgust"),
    },
    "esee-valence": {
        "negative": ("anger", "disgust", "sadness"),
        "medium": ("neutral",),
        "positive": ("tenderness",),
    },
}
EMOTION_NOUNS = {"angry": "anger", "disgusted": "disgust", "sad": "sadness", "tender": "tenderness"}


@dataclass(frozen=True, eq=False)
class Target:
    """A label per trial: an index into `classes`, or a rating where there are none.

    Trials without a label, rest recordings among them, hold NaN. `columns` are those that the
    labels derive from, and `rule` says how, in words. `ordered` classes are a scale's steps.
    """

    name: str
    columns: tuple[str, ...]
    labels: np.ndarray
    classes: tuple[str, ...] = ()
    rule: str = ""
    notes: tuple[Note, ...] = ()
    ordered: bool = False

    @property
    def holds(self) -> np.ndarray:
        """Whether each trial has each class, shape (trials, classes)."""
        return self.labels[:, None] == np.arange(len(self.classes))

    @property
    def counts(self) -> dict[str, int]:
        return dict(zip(self.classes, self.holds.sum(axis=0).tolist(), strict=True))

    def of_rows(self, rows: pd.DataFrame) -> np.ndarray:
        """A label for each row of features. Models and scores use only these."""
        return self.labels[rows["trial_id"].to_numpy()]


class Ratings(NamedTuple):
    """The person of each trial or window, and its rating in a column of any name."""

    people: pd.Series
    of: Callable[[str], np.ndarray]


def read_target(study: Study, spec: str) -> Target:
    """Label the trials by `task`, `valence:5`, `valence:3,6`, `quadrants` or the like."""
    target = _derive(study, spec)
    for column in target.columns:
        refuse_merged_blocks(study, column)
    return _without_unused(study, target)


def labels_for(study: Study, spec: str, classes: Sequence[str]) -> np.ndarray:
    """New trials' labels in a trained model's coding; NaN where there is none that it knows."""
    present = {column.casefold() for column in study.text_columns}
    if not all(name.strip().casefold() in present for name in parse_target(study, spec)[0]):
        return np.full(len(study), np.nan)
    labels = in_classes(_derive(study, spec, classes), classes)
    return np.where(study.trials["baseline"], np.nan, labels)


def in_classes(target: Target, classes: Sequence[str]) -> np.ndarray:
    """A target's labels as indices into other `classes`, by name. Ratings stay as they are."""
    if not classes:
        return target.labels
    codes = {label_key(name): code for code, name in enumerate(classes)}
    recoded = np.array([*(codes.get(label_key(name), np.nan) for name in target.classes), np.nan])
    return recoded[np.nan_to_num(target.labels, nan=-1).astype(int)]


def parse_target(study: Study, spec: str) -> tuple[Sequence[str], str]:
    """The columns that a target names, and its form. A real column wins over any other reading."""
    columns = {column.casefold() for column in study.trials}
    if spec.casefold() in columns:
        return [spec], ""
    name, form = spec.rsplit(":", 1) if ":" in spec else (spec, "")
    form = form.strip().casefold()
    if name.casefold() in columns:
        return [name], form
    if name.casefold() == "states":
        return PLANE, f"states {form}"
    if name.casefold().endswith(":states"):
        return name.rpartition(":")[0].split("+"), f"states {form}"
    return SHORTHANDS.get(name.casefold(), name.split("+")), form


def _derive(study: Study, spec: str, known: Sequence[str] = ()) -> Target:
    names, form = parse_target(study, spec)
    columns = [study.column(name) for name in names]
    for column in columns:
        if column not in study.text_columns:
            raise InputError(f"--target {spec}: '{column}' holds no labels. Name another column.")
    column, *others = columns
    if not others and form == "ordinal":
        return _from_levels(study, spec, column)
    if not others and form in ("", "classes"):
        return _from_classes(study, spec, column, bool(known or form), known)
    if not others and form in ESEE_FORMS:
        return _mapped(_from_classes(study, spec, column, True), ESEE_FORMS[form])
    ratings = Ratings(study.trials["subject"], partial(_scored_ratings, study))
    return from_ratings(study, spec, columns, form, ratings)


def from_ratings(
    study: Study, spec: str, columns: Sequence[str], form: str, ratings: Ratings
) -> Target:
    """Ratings as they are, or cut into classes."""

    def cut(cuts: str) -> list[Target]:
        return [_from_cuts(study, spec, column, cuts, ratings) for column in columns]

    if form.startswith("states"):
        return _as_states(spec, cut(form.removeprefix("states").strip() or "thirds"))
    if len(columns) > 1:
        return _combined(cut(form or "middle"))
    if form == "continuous":
        return Target(spec, (*columns,), ratings.of(columns[0]), rule=f"{columns[0]} as a number")
    return cut(form)[0]


def _combined(parts: Sequence[Target]) -> Target:
    """One class for each combination of the parts' classes, such as 'high valence low arousal'."""
    labels = np.zeros(len(parts[0].labels))
    for part in parts:
        labels = labels * len(part.classes) + part.labels
    levels = ([f"{level} {part.columns[0]}" for level in part.classes] for part in parts)
    classes = tuple(" ".join(combination) for combination in product(*levels))
    columns = tuple(part.columns[0] for part in parts)
    rule = "; ".join(part.rule for part in parts)
    notes = tuple(note for part in parts for note in part.notes)
    return Target(parts[0].name, columns, labels, classes, rule, notes)


def _as_states(spec: str, parts: Sequence[Target]) -> Target:
    if [len(part.classes) for part in parts] != [3, 3]:
        raise InputError(
            f"--target {spec}: named states need valence and arousal, each cut in three, as in "
            "states:3,6 or felt_valence+felt_arousal:states:3,6."
        )
    return replace(_combined(parts), classes=STATES)


def _mapped(emotions: Target, members: Mapping[str, tuple[str, ...]]) -> Target:
    """Pool named emotions into the levels of one dimension."""
    level_of = {name: code for code, names in enumerate(members.values()) for name in names}
    labels = np.full(len(emotions.labels), np.nan)
    notes = list(emotions.notes)
    for code, name in enumerate(emotions.classes):
        level = level_of.get(EMOTION_NOUNS.get(name.casefold(), name.casefold()))
        if level is None:
            notes.append(Note(f"The eSEE-d mapping has no place for '{name}'."))
        else:
            labels[emotions.labels == code] = level
    rule = "; ".join(f"{level} is {listed(names)}" for level, names in members.items())
    return replace(emotions, labels=labels, classes=tuple(members), rule=rule, notes=tuple(notes))


def _from_classes(
    study: Study, spec: str, column: str, as_written: bool, known: Sequence[str] = ()
) -> Target:
    """`as_written` takes numbers and odd labels for classes; `known` are a model's classes."""
    written = study.trials[column].mask(study.trials["baseline"], "")
    cells = in_one_spelling(written, [*known, *doubtful_classes(written)])
    filled = cells[cells != ""]
    numeric = filled.str.fullmatch(r"[-+]?\d+([.,]\d*)?")
    if not as_written and filled[numeric].nunique() > MOST_CODES and numeric.mean() > 0.5:
        raise InputError(
            f"'{column}' holds ratings, so say how to use them: {column}:5 (high is above 5), "
            f"{column}:5+ (5 is high too), {column}:3,6 (low, medium, high), {column}:median "
            f"(each person's own), {column}:ordinal (the scale's steps), {column}:continuous, "
            f"or {column}:classes if the numbers are class codes."
        )
    if not known:
        refuse_formula_errors(study, column, cells)
    if len(filled) and is_numeric(cells):
        labelled = study.with_column(column, cells)
        numbers = labelled.numbers(column) if as_written else checked_numbers(labelled, column)
        written = cells = pd.Series(np.where(np.isnan(numbers), "", np.char.mod("%.15g", numbers)))
    elif not as_written:
        refuse_doubtful(study, column, written)
        refuse_slips(study, column, cells, f"write --target {column}:classes")
    classes = tuple(sorted(cells[cells != ""].unique(), key=str.casefold))
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"'{column}' has {len(classes)} classes; the limit is {MOST_CLASSES}. Pool them in a "
            "new column, or keep some with --where."
        )
    notes = tuple(
        Note(f"Label '{one}' was read as '{label}'.")
        for one, label in sorted(set(zip(written, cells, strict=True)))
        if label and one != label
    )
    codes = pd.Index(classes, dtype=str).get_indexer(cells)
    labels = np.where(codes < 0, np.nan, codes)
    return Target(spec, (column,), labels, classes, f"the classes of {column}", notes)


def _scored_ratings(study: Study, column: str) -> np.ndarray:
    return np.where(
        study.trials["baseline"], np.nan, checked_numbers(study, column, are_ratings=True)
    )


def _from_levels(study: Study, spec: str, column: str) -> Target:
    ratings = _scored_ratings(study, column)
    levels = np.unique(ratings[~np.isnan(ratings)])
    if len(levels) > MOST_CLASSES:
        raise InputError(
            f"--target {spec}: '{column}' has {len(levels)} different ratings; the limit is "
            f"{MOST_CLASSES}. Use {column}:continuous."
        )
    labels = np.where(np.isnan(ratings), np.nan, np.searchsorted(levels, ratings))
    classes = tuple(f"{level:.15g}" for level in levels)
    return Target(spec, (column,), labels, classes, f"the steps of {column}", ordered=True)


def _from_medians(spec: str, column: str, given: Ratings) -> Target:
    """Split each person's ratings at their own median."""
    ratings, people = pd.Series(given.of(column)), given.people
    lowest, median, highest = map(ratings.groupby(people).transform, ("min", "median", "max"))
    is_constant = lowest == highest
    ties_go_up = (median == highest) & ~is_constant
    is_high = (ratings > median) | (ties_go_up & (ratings == median))
    labels = np.where(ratings.isna() | is_constant, np.nan, is_high)
    reasons = {
        f"Left out: the person's '{column}' never varies, so it has no high and low.": is_constant,
        f"No '{column}' is above the person's median, so the median counts as high.": ties_go_up,
    }
    notes = tuple(Note(why, one) for why, whom in reasons.items() for one in people[whom].unique())
    rule = f"{column}: high is above the person's own median"
    return Target(spec, (column,), labels, LEVELS[1], rule, notes)


def _from_cuts(study: Study, spec: str, column: str, form: str, given: Ratings) -> Target:
    if form == "median":
        return _from_medians(spec, column, given)
    if form in SCALE_SHARES:
        if (scale := scale_of(study, column)) is None:
            raise InputError(
                f"--target {spec}: where to cut '{column}' is not known. Write the cut after a "
                f"colon, or the scale under [scales] in study.toml, such as "
                f"{as_key(column)} = [1, 9]."
            )
        form = ",".join(f"{scale.at(share):g}" for share in SCALE_SHARES[form])
    parts = [part.strip() for part in form.split(",")]
    try:
        cuts = [float(part.removesuffix("+")) for part in parts]
    except ValueError:
        cuts = []
    if len(cuts) not in LEVELS or cuts != sorted(set(cuts)):
        raise InputError(
            f"--target {spec}: after the colon write one cut (5, 4.5 or 5+), two rising cuts "
            "(3,6), or one of median, middle, thirds, ordinal, continuous, classes, "
            "esee-valence, esee-arousal."
        )
    ratings = given.of(column)
    classes = LEVELS[len(cuts)]
    labels = np.where(np.isnan(ratings), np.nan, 0.0)
    rules = []
    for part, cut, upper in zip(parts, cuts, classes[1:], strict=True):
        ties_go_up = part.endswith("+")
        labels += ratings >= cut if ties_go_up else ratings > cut
        rules.append(f"{upper} is {cut:g} or more" if ties_go_up else f"{upper} is above {cut:g}")
    return Target(spec, (column,), labels, classes, f"{column}: {', '.join(rules)}")


def _without_unused(study: Study, target: Target) -> Target:
    """Unlabel rest recordings, name the unlabelled trials and drop classes that never occur."""
    rest = study.trials["baseline"].to_numpy()
    labels = np.where(rest, np.nan, target.labels)
    present = np.unique(labels[~np.isnan(labels)])
    if len(present) < 2:
        found = [target.classes[int(code)] for code in present] if target.classes else present
        raise InputError(
            f"--target {target.name} gives {f'only {listed(found)}' if len(found) else 'no label'}"
            ", so there is nothing to tell apart. Check the column, the cut and --where."
        )
    why = f"Left out: no label in '{listed(target.columns)}'."
    explained = [note.place for note in target.notes if note.text.startswith("Left out")]
    unlabelled = np.isnan(labels) & ~rest & ~study.trials["subject"].isin(explained).to_numpy()
    notes = [*target.notes, *(Note(why, name) for name in study.trial_names(unlabelled))]
    classes: tuple[str, ...] = ()
    if target.classes:
        classes = tuple(target.classes[int(code)] for code in present)
        notes += [Note(f"No trial is '{one}'.") for one in target.classes if one not in classes]
        labels = np.where(np.isnan(labels), np.nan, np.searchsorted(present, labels))
    return replace(target, labels=labels, classes=classes, notes=tuple(notes))


class RatingScale(NamedTuple):
    lowest: float
    highest: float

    def at(self, share: float) -> float:
        """The rating that lies this share of the way up.

        >>> RatingScale(1, 9).at(0.5)
        5.0
        """
        return self.lowest + share * (self.highest - self.lowest)


def scale_of(study: Study, column: str) -> RatingScale | None:
    """A column's stated scale. Keys may be patterns, such as `"felt_*"`."""
    for pattern, ends in study.config.tables.get("scales", {}).items():
        if fits(column, pattern):
            match ends:
                case [int() | float() as lowest, int() | float() as highest] if lowest < highest:
                    return RatingScale(lowest, highest)
            raise InputError(
                f"{study.config.path} [scales]: {pattern} = {ends!r}. Write the lowest and the "
                f"highest rating, such as {pattern} = [1, 9]."
            )
    return None


def ratings_within(study: Study, column: str, scale: RatingScale) -> np.ndarray:
    """Read ratings, refusing one that the scale cannot give, such as 99 for 'no answer'."""
    ratings = study.numbers(column)
    if len(outside := np.flatnonzero((ratings < scale.lowest) | (ratings > scale.highest))):
        origin = study.origins.get(column, study.table_name)
        raise InputError(
            f"{origin}, line {study.lines[origin][outside[0]]}: {column} is "
            f"{ratings[outside[0]]:g}, outside its scale of {scale.lowest:g} to {scale.highest:g}. "
            "Correct it, or mend [scales] in study.toml. If it means no answer, empty it, or "
            "list it under [missing] there."
        )
    return ratings


def check_scales(study: Study) -> Study:
    """Hold every column to its scale, and note the scales that fit no column."""
    notes = []
    for pattern in study.config.tables.get("scales", {}):
        columns = [one for one in study.text_columns if fits(one, pattern)]
        for column in columns:
            if scale := scale_of(study, column):
                ratings_within(study, column, scale)
        if not columns and pattern.partition(".")[0] != TRACE:
            hint = suggest(pattern, study.text_columns)
            notes.append(Note(f"The scale '{pattern}' in study.toml fits no column. {hint}"))
    return study.with_notes(notes)
