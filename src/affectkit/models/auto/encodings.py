"""Changes to features that suit them to a linear model."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from affectkit.features.blocks import Block, Features
from affectkit.features.eeg.tangent import tangent_block
from affectkit.models.calibration import UNCENTRED

USUAL_RESPONSE_UV = 10.0
LONGEST_EVENT_S = 10.0
COPIED_EEG = ("log_covariance", "relative_power", "evoked")


class LightEffect(NamedTuple):
    """The effect of a stimulus's brightness on the pupil features, as learnt on a training fold.

    `slopes` has a value for each feature of the set `gaze`, and `level` is the mean brightness.
    """

    level: float
    slopes: np.ndarray

    @classmethod
    def fit(cls, features: Features) -> Self | None:
        """Fit within people, whose pupils differ in size. None if there is nothing to fit."""
        if "brightness" not in features.rows or "gaze" not in features.blocks:
            return None
        light, block = features.rows["brightness"], features["gaze"]
        within = (light - light.groupby(features.rows["subject"]).transform("mean")).to_numpy()
        within = np.where(np.isnan(block.flat), 0, np.nan_to_num(within)[:, None])
        values = pd.DataFrame(block.flat)
        values -= values.groupby(features.rows["subject"]).transform("mean")
        if not (sizes := np.sum(within**2, axis=0)).any():
            return None
        slopes = np.sum(within * values.fillna(0).to_numpy(), axis=0) / np.maximum(sizes, 1e-12)
        of_pupil = np.char.startswith(block.axes["feature"], "pupil")
        return cls(float(light.mean()), (slopes * of_pupil).astype(np.float32))

    def removed(self, features: Features) -> Features:
        """Rows without a brightness are taken to be at the usual level."""
        if "brightness" not in features.rows or "gaze" not in features.blocks:
            return features
        excess = np.nan_to_num(features.rows[["brightness"]].to_numpy(np.float32) - self.level)
        blocks = {
            name: replace(block, values=block.values - excess * self.slopes)
            for name, block in features.blocks.items()
            if name.removesuffix(UNCENTRED) == "gaze"
        }
        return replace(features, blocks={**features.blocks, **blocks})


def square_root(block: Block) -> Block:
    """Reduce the skew of values that are mostly near 0 and now and then large."""
    return replace(block, values=np.sign(block.values) * np.sqrt(np.abs(block.values)))


def soft_clip(block: Block) -> Block:
    """Leave responses of a usual size as they are, and compress those of a blink or a fault."""
    return replace(block, values=np.arcsinh(block.values / USUAL_RESPONSE_UV))


ENCODINGS = {"covariance": tangent_block, "evoked": soft_clip, "action_units": square_root}


def encoded(blocks: Mapping[str, Block]) -> dict[str, Block]:
    return {
        name: ENCODINGS[name](one) if name in ENCODINGS else one for name, one in blocks.items()
    }


def without_late_waveform(features: Features) -> Features:
    """The waveform counts only where the usual trial is short enough to be an event's response."""
    spans = features.spans
    others = [name for name in features.blocks if name.removesuffix(UNCENTRED) != "evoked"]
    if "evoked" in features.blocks and others and len(spans):
        trial_id, modality, onset_s, end_s = (
            spans[name].to_numpy() for name in ("trial_id", "modality", "onset_s", "end_s")
        )
        own = np.isin(trial_id, features.trial_ids) & (modality == "eeg")
        if own.any() and np.median((end_s - onset_s)[own]) > LONGEST_EVENT_S:
            return features.only(others)
    return features


def uncentred_copies(blocks: Mapping[str, Block]) -> dict[str, Block]:
    """Copies that calibration leaves alone, because centring on a rest also adds that rest's noise.

    Of EEG's powers only what no gain changes is copied, so that a rest still makes up for another
    amplifier. A rest's waveform answers no event, and is nearly all noise.
    """
    copies = {
        name: block.select("matrix", ["correlation"]) if "matrix" in block.axes else block
        for name, block in blocks.items()
        if block.level == "row" and (block.input != "eeg" or name in COPIED_EEG)
    }
    return {name + UNCENTRED: block for name, block in copies.items()}
