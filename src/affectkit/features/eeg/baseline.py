"""Express a trial's features against the stretch just before its onset."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from affectkit.errors import listed
from affectkit.features.blocks import Block
from affectkit.features.extractor import Measured
from affectkit.signals.eeg.batches import ratio

# For each set that has a baseline: the set that is measured there, and how the two are compared.
COMPARISONS: dict[str, tuple[str, Callable]] = {
    **{name: (name, np.subtract) for name in ("de", "dasm", "dcau", "grid", "periodic")},
    **{name: (name, ratio) for name in ("power", "psd")},
    "de_steps": ("de", np.subtract),
    "grid_steps": ("grid", np.subtract),
}


def baseline_sets(sets: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(COMPARISONS[name][0] for name in sets if name in COMPARISONS))


def against_baseline(trial: Measured, baseline: Mapping[str, Block]) -> Measured:
    """`baseline` has one row of the `baseline_sets`, or is empty where the file starts too late."""
    blocks = dict(trial.blocks)
    compared = [name for name in blocks if name in COMPARISONS]
    for name in compared:
        source, compare = COMPARISONS[name]
        before = baseline[source].values[0] if baseline else np.float32(np.nan)
        blocks[name] = replace(blocks[name], values=compare(blocks[name].values, before))
    if baseline and all(block.present.all() for block in baseline.values()):
        note = f"These EEG sets are relative to the baseline before the trial: {listed(compared)}."
    else:
        note = f"No usable EEG precedes the trial as its baseline, so it lacks {listed(compared)}."
    return Measured(blocks, (*trial.notes, note))
