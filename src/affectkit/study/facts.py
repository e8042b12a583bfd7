"""Join facts about people and stimuli to the trials, on their keys."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from affectkit.errors import InputError, listed
from affectkit.modalities import MODALITIES
from affectkit.study.identity import require_key
from affectkit.study.notes import Note
from affectkit.study.spellings import bare_name, name_keys
from affectkit.study.stimuli import STIMULUS
from affectkit.study.study import Study


def join_facts(study: Study, facts: pd.DataFrame, kind: str, name: str) -> Study:
    """Add a table's columns to the trials of each `subject` or `stimulus` that it names."""
    facts, key = _with_stimulus_key(study, facts) if kind == "stimulus" else (facts, kind)
    require_key(facts, key, name)
    if facts.empty:
        raise InputError(f"{name} has a header but no rows. Fill it in, or remove the file.")
    facts, own = facts.drop_duplicates(), study.trials[key]
    rows = _rows(own, facts[key], kind, name)
    found, named = rows >= 0, (own != "").to_numpy()
    if named.any() and not found.any():
        raise InputError(
            f"No {key} of {name} ({listed(facts[key], 3)}) is in {study.table_name} "
            f"({listed(own.unique(), 3)}). Spell them alike."
        )
    joined = facts.iloc[rows].reset_index(drop=True)
    joined[~found] = ""
    is_respelt = found & (joined.pop(key).str.casefold() != own.str.casefold()).to_numpy()
    for column in joined.columns.intersection(study.trials.columns):
        if len(odd := np.flatnonzero(found & (joined[column] != study.trials[column]))):
            raise InputError(
                f"{name}, line {facts.index[rows[odd[0]]]}, and {study.place(odd[0])}, disagree in "
                f"column '{column}'. Correct the cell, or rename one of the columns."
            )
    joined = joined.drop(columns=study.trials.columns, errors="ignore")
    remarks = {
        f"No row in {Path(name).name}.": named & ~found,
        f"{Path(name).name} spells the {kind} another way, and was taken to mean it.": is_respelt,
    }
    return replace(
        study,
        trials=pd.concat([study.trials, joined], axis=1),
        lines=study.lines.assign(**{name: np.where(found, facts.index[rows], 0)}),
        origins={**study.origins, **dict.fromkeys(joined, name)},
    ).with_notes(Note(text, one) for text, whom in remarks.items() for one in own[whom].unique())


def _rows(own: pd.Series, theirs: pd.Series, kind: str, name: str) -> np.ndarray:
    """The place among `theirs` of each of the trials' names, or -1."""
    names = [*own.unique(), *theirs]
    keys = name_keys(names, kind)
    bare = name_keys(map(bare_name, names), kind)
    if len(set(bare.values())) <= len(set(keys.values())) and all(
        len({bare[bare_name(one)] for one in side}) == len({keys[one] for one in side})
        for side in (own.unique(), theirs)
    ):
        keys = {one: bare[bare_name(one)] for one in names}
    their_keys = theirs.map(keys)
    if len(repeated := their_keys[their_keys.duplicated()]):
        twice = theirs[their_keys == repeated.iloc[0]]
        raise InputError(
            f"{name}, lines {listed(twice.index)}: {kind} '{twice.iloc[0]}' has several rows. "
            "Keep one."
        )
    return pd.Index(their_keys).get_indexer(own.map(keys))


def _with_stimulus_key(study: Study, facts: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """The facts about stimuli, with their key under the name that it has among the trials."""
    names = [name for name in facts if STIMULUS.fullmatch(name) and name not in MODALITIES]
    own = {name.casefold(): name for name in study.text_columns if any(study.trials[name])}
    stimuli = study.trials["stimulus"].str.casefold()
    if "stimulus" in facts and facts["stimulus"].str.casefold().isin(stimuli).any():
        return facts, "stimulus"
    for name in names:
        if name != "stimulus" and (key := own.get(name.casefold())):
            return facts.drop(columns="stimulus", errors="ignore").rename(columns={name: key}), key
    if names and "stimulus" not in facts:
        return facts.assign(stimulus=facts[names[0]]), "stimulus"
    return facts, "stimulus"
