"""The Big Five, scored from answers to the 44-item Big Five Inventory."""

import re
from dataclasses import replace

import numpy as np

from affectkit.study.notes import Note
from affectkit.study.study import Study
from affectkit.study.targets import RatingScale, ratings_within, scale_of

# Each trait's items; one with a minus is worded against the trait, and scored in reverse.
ITEMS = {
    "extraversion": (1, -6, 11, 16, -21, 26, -31, 36),
    "agreeableness": (-2, 7, -12, 17, 22, -27, 32, -37, 42),
    "conscientiousness": (3, -8, 13, -18, -23, 28, 33, 38, -43),
    "neuroticism": (4, -9, 14, 19, -24, 29, -34, 39),
    "openness": (5, 10, 15, 20, 25, 30, -35, 40, -41, 44),
}
ITEM_COLUMN = re.compile(r"bfi(?:[-_]?44[-_. ])?[-_. ]?(?:item|q)?[-_]?(\d\d?)", re.IGNORECASE)
ANSWERS = RatingScale(1, 5)
MOST_UNANSWERED = 2


def with_big_five(study: Study) -> Study:
    """Add a column for each trait, the mean of its items, where `bfi_1` to `bfi_44` exist."""
    columns = {int(item[1]): name for name in study.trials if (item := ITEM_COLUMN.fullmatch(name))}
    if not columns:
        return study
    if columns.keys() != set(range(1, 45)):
        note = Note(f"No traits were scored: there are {len(columns)} BFI items, not 1 to 44.")
        return study.with_notes([note])
    answers = {
        item: ratings_within(study, name, scale_of(study, name) or ANSWERS)
        for item, name in columns.items()
    }
    scale = scale_of(study, columns[1]) or ANSWERS
    given = {name.casefold() for name in study.trials}
    traits, notes = {}, [Note("The Big Five were scored from the BFI-44, with reversed items.")]
    for trait in (trait for trait in ITEMS if trait not in given):
        keyed = np.array(
            [answers[item] if item > 0 else sum(scale) - answers[-item] for item in ITEMS[trait]]
        )
        unanswered = np.isnan(keyed).sum(axis=0)
        means = np.nansum(keyed, axis=0) / np.maximum(len(keyed) - unanswered, 1)
        is_scored = unanswered <= MOST_UNANSWERED
        traits[trait] = np.where(is_scored, np.char.mod("%.10g", means), "")
        people = study.trials["subject"]
        notes += [
            Note("A trait is the mean of the items answered.", one)
            for one in people[is_scored & (unanswered > 0)].unique()
        ]
        notes += [
            Note("Too few items were answered to score a trait.", one)
            for one in people[~is_scored].unique()
        ]
    origin = study.origins.get(columns[1], study.table_name)
    return replace(
        study,
        trials=study.trials.assign(**traits),
        origins={**study.origins, **dict.fromkeys(traits, origin)},
        notes=(*study.notes, *notes) if traits else study.notes,
    )
