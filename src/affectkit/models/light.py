"""Take a stimulus's steady brightness out of the pupil features, as learnt on a training fold."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from affectkit.features.blocks import Features


class LightEffect(NamedTuple):
    """The `slopes` of the set `gaze` on brightness, 0 but for the pupil, around its `level`."""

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
        block = replace(features["gaze"], values=features["gaze"].values - excess * self.slopes)
        return replace(features, blocks={**features.blocks, "gaze": block})
