"""Ways to shuffle labels that keep everything but their link to the features."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

Draw = Callable[[np.random.Generator], np.ndarray]


class Shuffle(NamedTuple):
    """`draw` gives, for each trial, the trial whose label it takes."""

    description: str
    draw: Draw


def shares_stimuli(trials: pd.DataFrame) -> bool:
    """Whether most trials show a stimulus that somebody else saw too."""
    viewers = trials.groupby("stimulus")["subject"].transform("nunique")
    return bool(((viewers > 1) & (trials["stimulus"] != "")).mean() > 0.5)


def choose_shuffle(trials: pd.DataFrame, labels: np.ndarray) -> Shuffle:
    people = pd.factorize(trials["subject"])[0]
    within_people = _mixing(labels, people)
    if within_people == 0:
        return Shuffle("between people, since each has one label", _whole_people(people))
    if not shares_stimuli(trials):
        return Shuffle("within each person", _within(people))
    stimuli = pd.factorize(trials["stimulus"])[0]
    cells = pd.factorize(people * (stimuli.max() + 1) + stimuli)[0]
    if _mixing(labels, cells) > within_people / 2:
        return Shuffle("within each person and stimulus", _within(cells))
    return Shuffle("by whole stimuli, the same way for everyone", _whole_stimuli(people, stimuli))


def _mixing(labels: np.ndarray, groups: np.ndarray) -> int:
    """How many trials differ from the commonest label of their group."""
    counts = pd.DataFrame({"group": groups, "label": labels}).value_counts()
    return len(labels) - int(counts.groupby("group").max().sum())


def _within(groups: np.ndarray) -> Draw:
    places = groups.argsort(kind="stable").argsort()
    return lambda random: (groups + random.random(len(groups))).argsort()[places]


def _whole_people(people: np.ndarray) -> Draw:
    first_trials = np.unique(people, return_index=True)[1]
    return lambda random: random.permutation(first_trials)[people]


def _whole_stimuli(people: np.ndarray, stimuli: np.ndarray) -> Draw:
    """Give each stimulus another's labels: everyone's own, or a viewer's where they lack it."""
    count, most = stimuli.max() + 1, len(stimuli)
    repeats = pd.Series(stimuli).groupby([people, stimuli]).cumcount().to_numpy()
    keys = (people * count + stimuli) * most + repeats
    trial_of_key = pd.Index(keys)
    by_stimulus, viewings = stimuli.argsort(kind="stable"), np.bincount(stimuli)
    starts = np.cumsum(viewings) - viewings
    among_pool = _within(_pools(people, stimuli))

    def draw(random: np.random.Generator) -> np.ndarray:
        swapped = among_pool(random)[stimuli]
        own = trial_of_key.get_indexer(keys + (swapped - stimuli) * most)
        borrowed = by_stimulus[starts[swapped] + people % viewings[swapped]]
        return np.where(own >= 0, own, borrowed)

    return draw


def _pools(people: np.ndarray, stimuli: np.ndarray) -> np.ndarray:
    """Number each stimulus's pool. Groups of people who share no stimulus swap none."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = stimuli.max() + 1
    size = count + people.max() + 1
    seen = coo_array((np.ones(len(stimuli)), (stimuli, count + people)), shape=(size, size))
    return connected_components(seen, directed=False)[1][:count]
