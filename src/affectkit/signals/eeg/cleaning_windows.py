"""Clean windows, each from its own samples and its past alone, as a live stream must."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import compress
from typing import TypeVar

import numpy as np

from affectkit.errors import listed
from affectkit.signals.eeg.cleaning import BRIDGED, Target, rejection_limit_uv
from affectkit.signals.eeg.cleaning_options import Cap, Cleaning
from affectkit.signals.eeg.conditioning import bridge_gaps, choose_filters, resample
from affectkit.signals.eeg.faults import find_faults, odd_channels
from affectkit.signals.eeg.spatial import mixing, repair_notes

Key = TypeVar("Key")


@dataclass
class Tally:
    """What cleaning did to the windows of one trial, which come in several batches."""

    windows: int = 0
    lost: Counter[str] = field(default_factory=Counter)
    interpolated: set[str] = field(default_factory=set)
    unrepaired: set[str] = field(default_factory=set)
    steps: list[str] = field(default_factory=list)

    @property
    def notes(self) -> tuple[str, ...]:
        losses = [
            f"{count} of {self.windows} EEG windows were left out for {cause}."
            for cause, count in self.lost.items()
            if count
        ]
        repairs = repair_notes(sorted(self.interpolated), sorted(self.unrepaired))
        return (*dict.fromkeys(self.steps), *repairs, *losses)


def clean_windows(
    rows_uv: np.ndarray,
    past: int,
    rate_hz: float,
    cleaning: Cleaning,
    cap: Cap,
    target: Target,
    tally: Tally,
) -> tuple[np.ndarray, np.ndarray]:
    """Clean (windows, the cap's channels, samples), of which the first `past` precede the window.

    Returns the clean windows with their past, and which are lost. `rows_uv` may be overwritten.
    """
    faults = find_faults(rows_uv[..., past:], np.array([0, rows_uv.shape[-1] - past]))
    gaps, missing, flat = (values[..., 0] for values in faults)
    rows_uv, notes = _filtered(bridge_gaps(rows_uv), rate_hz, cleaning, target)
    bad = np.tile(np.isin(cap.channels, cap.bad_channels + cleaning.bad_channels), (len(flat), 1))
    if cleaning.find_bad_channels:
        silent, noisy = odd_channels(rows_uv, target.rate_hz)
        bad |= missing | flat | silent | noisy

    result = np.empty((len(rows_uv), len(target.channels), rows_uv.shape[-1]), np.float32)
    lost = np.zeros(len(rows_uv), bool)
    limit_uv = rejection_limit_uv(cleaning)
    for flags, rows in _groups([row.tobytes() for row in bad]):
        names = tuple(compress(cap.channels, flags))
        mix = mixing(
            cap.model_copy(update={"bad_channels": names}), target.channels, target.reference
        )
        result[rows] = mixed = mix.apply(rows_uv[rows])
        absent = missing[rows] & mix.used
        empty = absent.any(axis=1) | flat[rows][:, mix.used].all(axis=1)
        sound = ~np.isin(target.channels, mix.unrepaired)
        wild = (np.ptp(mixed, axis=-1)[:, sound] > limit_uv).any(axis=1) & ~empty
        where = listed(compress(cap.channels, absent.any(axis=0)), most=3)
        tally.lost[f"missing samples in {where}" if where else "flat samples"] += int(empty.sum())
        tally.lost[f"swings over {limit_uv:g} µV"] += int(wild.sum())
        lost[rows] = empty | wild
        if not lost[rows].all():
            notes += mix.notes
            tally.interpolated.update(mix.interpolated)
            tally.unrepaired.update(mix.unrepaired)
    if gaps[~lost].any():
        notes.append(BRIDGED)
    tally.windows += len(lost)
    tally.steps += notes
    return result, lost


def _filtered(
    rows_uv: np.ndarray, rate_hz: float, cleaning: Cleaning, target: Target
) -> tuple[np.ndarray, list[str]]:
    notes = []
    if target.differs_from(rate_hz):
        rows_uv = resample(rows_uv, rate_hz, target.rate_hz)
        notes.append(target.resampling_note(rate_hz))
    for filtering, rows in _groups(choose_filters(rows_uv, target.rate_hz, cleaning)):
        if any(filtering):
            rows_uv[rows] = filtering.apply(rows_uv[rows], target.rate_hz)
            notes += filtering.notes
    return rows_uv, notes


def _groups(keys: list[Key]) -> list[tuple[Key, np.ndarray | slice]]:
    """The rows of each distinct key. Mostly all rows agree, and a slice spares copying them."""
    distinct = dict.fromkeys(keys)
    if len(distinct) == 1:
        return [(keys[0], slice(None))]
    return [(key, np.flatnonzero([own == key for own in keys])) for key in distinct]
