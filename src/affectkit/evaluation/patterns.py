"""What a model's output follows, and plain summaries of the data, for the report to draw."""

import numpy as np
import pandas as pd

from affectkit.evaluation.scores import Predictions
from affectkit.features.blocks import Block, Features

# Cheap sets that are extracted beside a model's own, for the figures.
SHOWN_SETS = ("de", "pupil_trace", "gaze_map")


def activation_pattern(trials: Features, name: str, scored: Predictions) -> Block:
    """Correlate each feature of a block with each of a model's outputs, within people.

    Unlike a weight, this shows where the signal is, and it exists for every kind of model. The
    result has a row per output.
    """
    block = trials[name]
    values = pd.DataFrame(block.flat[scored.rows["trial_id"]])
    outputs = pd.DataFrame(scored.outputs)
    people = scored.rows["subject"]
    values, outputs = (
        (table - table.groupby(people).transform("mean")).fillna(0).to_numpy()
        for table in (values, outputs)
    )
    sizes = np.outer(np.linalg.norm(outputs, axis=0), np.linalg.norm(values, axis=0))
    pattern = outputs.T @ values / np.maximum(sizes, 1e-12)
    return Block(pattern.reshape(-1, *block.values.shape[1:]), block.axes, block.input)
