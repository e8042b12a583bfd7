"""What follows from the runs of one table, beyond its scores: tests, timings and confusions."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from affectkit.evaluation.comparisons import compare
from affectkit.evaluation.cross_validation import CrossValidation
from affectkit.evaluation.scores import Predictions


class RowRun(NamedTuple):
    """One row's run for one target. Its `protocol` is "paper" or "strict"."""

    table: str
    target: str
    row: str
    protocol: str
    run: CrossValidation
    figures: tuple[str, ...]

    @property
    def place(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("table", "target", "row", "protocol")}

    @property
    def scored(self) -> Predictions:
        """The papers count windows, and the strict score counts trials."""
        return self.run.windows if self.protocol == "paper" else self.run.trials


TEST_COLUMNS = ["table", "target", "row", "protocol", "reference"]
TEST_COLUMNS += ["people", "difference", "t_p", "wilcoxon_p"]


def paired_tests(
    runs: Sequence[RowRun], references: Sequence[str], scale: float
) -> Iterator[dict[str, Any]]:
    """The first of `references` that ran, less each other row, in each person's balanced accuracy.

    The tests of a table under one protocol are corrected together, whatever their target.
    """
    ran = {one.row for one in runs}
    reference = next((label for label in references if label in ran), None)
    for protocol in ("paper", "strict"):
        own = {f"{one.target}: {one.row}": one for one in runs if one.protocol == protocol}
        scores = {key: one.run.trials.headline_by_person() for key, one in own.items()}
        pairs = [(f"{one.target}: {reference}", key) for key, one in own.items()]
        pairs = [(first, second) for first, second in pairs if first in own and first != second]
        for test in compare(scores, pairs):
            figures = test._replace(difference=scale * test.difference)._asdict()
            yield own[test.second].place | figures | {"reference": reference}


def timing(one: RowRun) -> dict[str, Any]:
    """Times are those of fitting and predicting, without the features."""
    folds, seconds = one.run.details, one.run.seconds
    epochs = sum(len(fold.get("curves", {}).get("training loss", ())) for fold in folds)
    return one.place | {
        "folds": len(folds),
        "seconds_per_fold": seconds / len(folds),
        "seconds_per_epoch": seconds / epochs if epochs else np.nan,
        "parameters": folds[0].get("size", np.nan),
    }


def confusion_counts(one: RowRun) -> Iterator[dict[str, Any]]:
    classes = one.scored.classes
    for (true, predicted), count in np.ndenumerate(one.scored.confusion):
        yield one.place | {"true": classes[true], "predicted": classes[predicted], "count": count}
