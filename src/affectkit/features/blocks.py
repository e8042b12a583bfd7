"""The `Features` type: named blocks with labelled axes, over one shared list of rows."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise, product
from typing import Literal, Self

import numpy as np
import pandas as pd

from affectkit.displays import Displayed
from affectkit.errors import listed
from affectkit.features.storage import allocate, pieces, slices, take_rows
from affectkit.study.notes import Note, told

Level = Literal["person", "stimulus", "row"]


@dataclass(frozen=True, eq=False)
class Block:
    """One feature set: `values` is float32 of shape (rows, *axes), and NaN is missing.

    `axes` maps each axis after the first to its labels, such as
    `{"band": ("alpha", "beta"), "channel": ("F3", "F4")}`. A sequence has a first axis `step`,
    and NaN is its mask. `input` is the modality or group of columns that the block comes from, and
    `level` says what its values vary with; extraction fills in both. A block is `optional_at_rest`
    if rest recordings may lack it, as they lack a reaction time; it then stays uncalibrated.
    """

    values: np.ndarray
    axes: Mapping[str, tuple[str, ...]]
    input: str = ""
    level: Level = "row"
    optional_at_rest: bool = False

    @classmethod
    def missing(
        cls, rows: int, axes: Mapping[str, Sequence[str]], input: str, level: Level = "row"
    ) -> Self:
        """A block that is NaN throughout."""
        values = allocate((rows, *map(len, axes.values())))
        values.fill(np.nan)
        return cls(values, {axis: tuple(labels) for axis, labels in axes.items()}, input, level)

    @property
    def flat(self) -> np.ndarray:
        return self.values.reshape(len(self.values), math.prod(self.values.shape[1:]))

    @property
    def labels(self) -> list[tuple[str, ...]]:
        """The labels of each column of `flat`."""
        return list(product(*self.axes.values()))

    @property
    def present(self) -> np.ndarray:
        """Which rows hold any value."""
        flat = self.flat
        # The first column settles it for most rows.
        present = ~np.isnan(flat[:, :1]).all(axis=1)
        doubtful = np.flatnonzero(~present)
        for some in slices(len(doubtful), flat.shape[1]):
            present[doubtful[some]] = ~np.isnan(flat[doubtful[some]]).all(axis=1)
        return present

    def select(self, axis: str, labels: Sequence[str]) -> Self:
        """Keep these labels of one axis, in this order."""
        places = [self.axes[axis].index(label) for label in labels]
        values = self.values.take(places, axis=1 + list(self.axes).index(axis))
        return replace(self, values=values, axes={**self.axes, axis: tuple(labels)})


@dataclass(frozen=True, eq=False, repr=False)
class Features(Displayed):
    """Blocks by set name. All have the same rows: one per trial, or one per window.

    `rows` has the `study` and its identity columns, `trial_id` (the trial's place in the study),
    `start_s` (the window's start within its trial) and any covariates. A trial's rows are
    neighbours, in time order. A row that lacks a modality is NaN in that modality's blocks.
    `spans` tells which samples each trial was cut from: `trial_id`, `modality`, a digest of the
    `samples`, a `fingerprint`, `onset_s` and `end_s`.
    `facts` are columns of the study's table, by trial id.
    """

    rows: pd.DataFrame
    blocks: Mapping[str, Block]
    spans: pd.DataFrame = field(default_factory=pd.DataFrame)
    notes: tuple[Note, ...] = ()
    facts: pd.DataFrame = field(default_factory=pd.DataFrame)

    def __len__(self) -> int:
        return len(self.rows)

    def _display(self) -> list[str]:
        sets = [
            f"{name}: " + " by ".join(f"{len(labels)} {axis}" for axis, labels in one.axes.items())
            for name, one in self.blocks.items()
        ]
        return [f"Features: {len(self)} rows of {listed(self.blocks)}", *sets, *told(self.notes)]

    def __getitem__(self, name: str) -> Block:
        return self.blocks[name]

    @property
    def trial_ids(self) -> np.ndarray:
        return self.rows["trial_id"].to_numpy()

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(block.input for block in self.blocks.values()))

    @property
    def present(self) -> np.ndarray:
        """Which rows hold anything to predict from."""
        none = np.zeros(len(self), dtype=bool)
        return np.any([none, *(block.present for block in self.blocks.values())], axis=0)

    @property
    def people(self) -> dict[str, np.ndarray]:
        """The positions of each person's rows."""
        return self.rows.groupby("subject", sort=False).indices

    def take(self, rows: np.ndarray) -> Self:
        """Keep the rows of a mask or an array of positions."""
        blocks = {
            name: replace(one, values=take_rows(one.values, rows))
            for name, one in self.blocks.items()
        }
        return replace(self, rows=self.rows.iloc[rows].reset_index(drop=True), blocks=blocks)

    def only(self, names: Iterable[str]) -> Self:
        return replace(self, blocks={name: self.blocks[name] for name in names})

    def from_inputs(self, inputs: Iterable[str]) -> Self:
        kept = set(inputs)
        return self.only(name for name, block in self.blocks.items() if block.input in kept)

    def by_trial(self) -> Self:
        """Average each trial's windows into one row."""
        first = first_rows(self.trial_ids)
        if len(first) == len(self):
            return self
        blocks = {
            name: replace(block, values=mean_of_runs(block.values, first))
            for name, block in self.blocks.items()
        }
        return replace(self, rows=self.rows.iloc[first].reset_index(drop=True), blocks=blocks)

    def thinned(self, most: int) -> tuple[Self, np.ndarray]:
        """At most `most` evenly spaced windows of each trial, shifted so that they keep its mean.

        Also gives the positions of those windows.
        """
        first = first_rows(self.trial_ids)
        counts = np.diff(first, append=len(self))[:, None]
        kept = np.unique(first[:, None] + counts * (2 * np.arange(most) + 1) // (2 * most))
        some, trial = self.take(kept), np.searchsorted(first, kept, side="right") - 1
        for name, block in some.blocks.items():
            means = mean_of_runs(self[name].values, first)
            own = mean_of_runs(block.values, first_rows(trial))
            for piece in pieces(block.values):
                wanted, found = means[trial[piece]], own[trial[piece]]
                shifted = block.values[piece] + (wanted - found)
                block.values[piece] = np.where(np.isnan(found), wanted, shifted)
        return some, kept

    def to_frame(self) -> pd.DataFrame:
        """A row per trial or window: its `facts`, and a column per feature, as `de_alpha_F3`."""
        rows, tables = self.rows.drop(columns=["study", "trial_id"]), []
        for name, block in self.blocks.items():
            prefix = () if tuple(block.axes) == ("column",) else (name,)
            columns = ["_".join((*prefix, *labels)) for labels in block.labels]
            tables.append(pd.DataFrame(block.flat, columns=columns))
        measured = [name for table in tables for name in table]
        # A column that is an input, or a covariate, is there already.
        inputs = [name for one in self.blocks.values() for name in one.axes.get("column", ())]
        given = [*rows.columns.drop("start_s", errors="ignore"), *inputs]
        facts = self.facts.drop(columns=given, errors="ignore").reindex(self.trial_ids)
        facts.columns = pd.Index(
            [f"table_{name}" if name in (*rows, *measured) else name for name in facts]
        )
        return pd.concat([rows, facts.reset_index(drop=True), *tables], axis=1)


def first_rows(trial_ids: np.ndarray | pd.Series) -> np.ndarray:
    """Where each trial's rows begin.

    >>> first_rows(np.array([0, 0, 2, 3, 3])).tolist()
    [0, 2, 3]
    """
    return np.flatnonzero(np.diff(trial_ids, prepend=-1))


def mean_of_runs(values: np.ndarray, first: np.ndarray) -> np.ndarray:
    """Average the runs of rows that start at `first`, passing over NaN.

    >>> mean_of_runs(np.array([1, np.nan, 3, np.nan]), np.array([0, 3])).tolist()
    [2.0, nan]
    """
    means = allocate((len(first), *values.shape[1:]), values.dtype)
    bounds = np.r_[first, len(values)]
    cuts = np.unique(
        np.searchsorted(first, [*(piece.start for piece in pieces(values)), len(values)])
    )
    for start, stop in pairwise(cuts):
        part, starts = values[bounds[start] : bounds[stop]], first[start:stop] - bounds[start]
        sums = np.add.reduceat(part, starts)
        counts = np.diff(starts, append=len(part)).reshape(-1, *[1] * (values.ndim - 1))
        if np.isnan(sums).any():
            known = ~np.isnan(part)
            sums = np.add.reduceat(np.where(known, part, 0), starts)
            counts = np.add.reduceat(known, starts, dtype=values.dtype)
        with np.errstate(invalid="ignore"):
            means[start:stop] = sums / counts
    return means
