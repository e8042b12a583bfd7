"""Which features differ between the classes."""

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from affectkit.evaluation.statistics import holm
from affectkit.features.blocks import Features
from affectkit.study.targets import Target


def anova_table(trials: Features, name: str, target: Target) -> pd.DataFrame:
    """A repeated-measures ANOVA per feature, on each person's class means.

    People who lack a class are passed over for that feature. Trials are not taken as independent.
    """
    block, labels = trials[name], target.labels[trials.trial_ids]
    values = pd.DataFrame(
        block.flat, columns=[" ".join(label) for label in block.labels], dtype=float
    )
    means = values.groupby([trials.rows["subject"], labels]).mean()
    rows = {}
    for feature, column in means.items():
        table = column.unstack().dropna().to_numpy()
        people, classes = table.shape
        if people < 3:
            continue
        within = table - table.mean(axis=1, keepdims=True)
        between = people * np.sum(within.mean(axis=0) ** 2)
        error = np.sum((within - within.mean(axis=0)) ** 2)
        if error > 1e-12 * np.sum(table**2):
            ratio = between / error * (people - 1)
            p_value = fdtrc(classes - 1, (classes - 1) * (people - 1), ratio)
            rows[feature] = (people, ratio, between / (between + error), p_value)
    result = pd.DataFrame(rows.values(), list(rows), ["people", "F", "partial_eta_squared", "p"])
    return result.assign(p_holm=holm(result["p"].tolist())).sort_values("p").rename_axis("feature")
