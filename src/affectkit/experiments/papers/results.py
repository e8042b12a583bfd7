"""What `reproduce` returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from affectkit.study.notes import Note


@dataclass(frozen=True, eq=False, repr=False)
class Reproduction:
    """`scores` has a line for each table, target, row and measure, on the paper's own scale.

    `paper_mean` and `paper_sd` are over the `paper_folds` of the paper's protocol. `strict` is the
    balanced accuracy with people held out, from `strict_low` to `strict_high`. `tables` describes
    each table and its protocol, and `about` the paper, the study and the run.
    """

    about: Mapping[str, Any]
    tables: pd.DataFrame
    scores: pd.DataFrame
    notes: tuple[Note, ...]

    def __repr__(self) -> str:
        cut = " (quick run)" if self.about["quick"] else ""
        return f"<Reproduction{cut} on '{self.about['study']}': {len(self.tables)} tables>"
