"""What to predict: a column of classes, ratings cut into classes, or ratings as they are."""

from dataclasses import dataclass

import numpy as np

from affectkit.errors import InputError, listed
from affectkit.io.tables import is_numeric
from affectkit.study.notes import Note
from affectkit.study.study import Study

UNLABELLED = ("", "na", "n/a", "nan", "#n/a")
LEVELS = {1: ("low", "high"), 2: ("low", "medium", "high")}
# More distinct numbers than this in a bare column are more likely ratings than class codes.
MOST_CODES = 3
MOST_CLASSES = 100


@dataclass(frozen=True, eq=False)
class Target:
    """A label per trial: an index into `classes`, or a rating where there are none.

    Trials without a label, rest recordings among them, hold NaN. `columns` are those that the
    labels derive from, and `rule` says how, in words.
    """

    name: str
    columns: tuple[str, ...]
    labels: np.ndarray
    classes: tuple[str, ...] = ()
    rule: str = ""
    notes: tuple[Note, ...] = ()

    @property
    def counts(self) -> dict[str, int]:
        return {name: int((self.labels == code).sum()) for code, name in enumerate(self.classes)}


def read_target(study: Study, spec: str) -> Target:
    """Label the trials by `task`, `valence:5`, `valence:5+`, `valence:3,6` or the like."""
    name, _, form = (
        (spec, "", "") if spec in study.trials or ":" not in spec else spec.rpartition(":")
    )
    column = study.column(name)
    if column not in study.text_columns:
        raise InputError(f"--target {spec}: '{column}' holds no labels. Name another column.")
    form = form.strip().casefold()
    if form == "continuous":
        target = Target(spec, (column,), study.numbers(column), rule=f"{column} as a number")
    elif form in ("", "classes"):
        target = _from_classes(study, spec, column, trust_numbers=bool(form))
    else:
        target = _from_cuts(study, spec, column, form)
    return _without_unused(study, target)


def _from_classes(study: Study, spec: str, column: str, trust_numbers: bool) -> Target:
    cells = study.trials[column]
    cells = cells.where(~cells.str.casefold().isin(UNLABELLED) & ~study.trials["baseline"], "")
    filled = cells[cells != ""]
    numeric = filled.str.fullmatch(r"[-+]?\d+([.,]\d*)?")
    if not trust_numbers and filled[numeric].nunique() > MOST_CODES and numeric.mean() > 0.5:
        raise InputError(
            f"'{column}' holds ratings, so say how to use them: {column}:5 (high is above 5), "
            f"{column}:5+ (5 is high too), {column}:3,6 (low, medium, high), {column}:continuous, "
            f"or {column}:classes if the numbers are class codes."
        )
    if len(filled) and is_numeric(cells):
        cells = cells.mask(cells != "", [f"{value:g}" for value in study.numbers(column)])
    folded = cells.str.casefold()
    names = cells[cells != ""].groupby(folded).agg(lambda spellings: spellings.mode().iloc[0])
    if len(names) > MOST_CLASSES:
        raise InputError(f"'{column}' has {len(names)} classes; the limit is {MOST_CLASSES}.")
    codes = names.index.get_indexer(folded)
    respelt = set(cells) - set(names) - {""}
    notes = [
        Note(f"Label '{one}' was read as '{names[one.casefold()]}'.") for one in sorted(respelt)
    ]
    labels = np.where(codes < 0, np.nan, codes)
    return Target(spec, (column,), labels, tuple(names), f"the classes of {column}", tuple(notes))


def _from_cuts(study: Study, spec: str, column: str, form: str) -> Target:
    parts = [part.strip() for part in form.split(",")]
    try:
        cuts = [float(part.removesuffix("+")) for part in parts]
    except ValueError:
        cuts = []
    if len(cuts) not in LEVELS or cuts != sorted(set(cuts)):
        raise InputError(
            f"--target {spec}: after the colon write one cut (5, 4.5 or 5+), two rising cuts "
            "(3,6), 'continuous' or 'classes'."
        )
    ratings = study.numbers(column)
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
    notes = [
        *target.notes,
        *(Note(why, name) for name in study.trial_names(np.isnan(labels) & ~rest)),
    ]
    classes: tuple[str, ...] = ()
    if target.classes:
        classes = tuple(target.classes[int(code)] for code in present)
        notes += [Note(f"No trial is '{one}'.") for one in target.classes if one not in classes]
        labels = np.where(np.isnan(labels), np.nan, np.searchsorted(present, labels))
    return Target(target.name, target.columns, labels, classes, target.rule, tuple(notes))
