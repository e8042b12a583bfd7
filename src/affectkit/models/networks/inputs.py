"""Helpers that choose a network's feature sets and arrange their blocks as tensors."""

from collections.abc import Iterable, Sequence

import numpy as np

from affectkit.errors import InputError, listed
from affectkit.features.blocks import Block, Features, mean_of_runs
from affectkit.features.recipe import Inputs, Needs
from affectkit.models.training.data import Input
from affectkit.signals.eeg.montage import on_grid

TIME_AXES = {"step", "sample"}
# In order of preference; benchmarks ship only `de`.
ENTROPY_OVER_TIME = ("de_steps", "de")
EYE_SEQUENCES = ("pupil_steps", "gaze_steps")


def offered_sets(inputs: Inputs, sets: Iterable[str]) -> tuple[str, ...]:
    return tuple(filter(inputs.offers, sets))


def default_sets(inputs: Inputs, modality: str, preferred: Sequence[str] = ()) -> tuple[str, ...]:
    """One modality's sets: those of `--set`, else the preferred ones, else its defaults."""
    usual = inputs.usual({modality: tuple(preferred)})
    return tuple(name for name in usual if name in inputs.available.get(modality, ()))


def require_sets(sets: Sequence[str], inputs: Inputs, model: str, wanted: str) -> Needs:
    """`Needs` for these sets. If there are none, raise an InputError that names `wanted`."""
    if sets:
        return Needs(tuple(dict.fromkeys(sets)))
    has = [f"{name} ({listed(own, most=3)})" for name, own in inputs.available.items()]
    raise InputError(
        f"The model {model} needs {wanted}, and its inputs here are "
        f"{listed([*has, *inputs.column_blocks])}. Add that signal to the study or to --inputs, "
        "or choose another --model."
    )


def blocks_of(features: Features, modality: str) -> dict[str, Block]:
    return dict(features.from_inputs([modality]).blocks)


def side_by_side(blocks: Iterable[Block]) -> np.ndarray:
    return np.hstack([block.flat for block in blocks])


def average_steps(sequence: np.ndarray, most: int) -> np.ndarray:
    """Average neighbouring steps of (rows, steps, ...) down to `most`; 0 keeps them all.

    >>> average_steps(np.array([[1, 3, 5, np.nan, np.nan, np.nan]]), 3).tolist()
    [[2.0, 5.0, nan]]
    """
    steps = sequence.shape[1]
    if not 0 < most < steps:
        return sequence
    return mean_of_runs(sequence.swapaxes(0, 1), np.arange(most) * steps // most).swapaxes(0, 1)


def over_time(sequence: np.ndarray, masked: bool = True) -> Input:
    """A sequence (rows, steps, ...), whose steps are all scaled alike."""
    return Input(sequence, shared_axes=(1,), masked=masked, selectable=False)


def scalp_grids(block: Block, contrast: float) -> np.ndarray:
    """Lay `de_steps`, or `de` as one step, on the scalp: (rows, steps, bands, 11, 11).

    The overall level differs so much between people that it hides patterns. So a share `contrast`
    of the mean over electrodes, and over bands, is taken off. The level may carry the label too,
    and is kept in a corner, which lies outside the head.
    """
    entropy = block.values if "step" in block.axes else block.values[:, None]
    levels = contrast * entropy.mean(axis=-1, keepdims=True)
    pattern = entropy - levels
    grids = on_grid(
        pattern - contrast * pattern.mean(axis=-2, keepdims=True), block.axes["channel"]
    )
    grids[..., 0, :1] += levels
    return grids


def pupil_and_gaze(blocks: Iterable[Block]) -> dict[str, np.ndarray]:
    """Split flat eye features into `pupil` and `gaze` by name. An empty part is left out."""
    blocks = list(blocks)
    if not blocks:
        return {}
    values = side_by_side(blocks)
    names = [" ".join(labels).casefold() for block in blocks for labels in block.labels]
    of_pupil = np.array(["pupil" in name for name in names])
    parts = {"pupil": values[:, of_pupil], "gaze": values[:, ~of_pupil]}
    return {name: part for name, part in parts.items() if part.shape[1]}
