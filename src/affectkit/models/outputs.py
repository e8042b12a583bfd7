"""A model's outputs as the table that users get."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

LEADING = ["subject", "session", "trial", "start_s", "end_s", "target", "model", "fold"]


def prediction_table(
    rows: pd.DataFrame, outputs: np.ndarray, classes: Sequence[str], true: np.ndarray | None = None
) -> pd.DataFrame:
    """Add `true`, `predicted` and `p_<class>`. A row whose outputs are NaN gets no prediction."""

    def named(labels: np.ndarray) -> np.ndarray:
        if not classes:
            return labels
        return np.array([*classes, ""])[np.nan_to_num(labels, nan=len(classes)).astype(int)]

    best = np.where(np.isnan(outputs[:, 0]), np.nan, outputs.argmax(axis=1))
    columns = {} if true is None else {"true": named(true)}
    columns["predicted"] = named(best if classes else outputs[:, 0])
    columns |= {f"p_{name}": outputs[:, code] for code, name in enumerate(classes)}
    return rows[[name for name in LEADING if name in rows]].assign(**columns)
