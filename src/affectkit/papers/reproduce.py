"""Run every row of a recipe, and set the three kinds of figure side by side."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from affectkit import __version__
from affectkit.datasets.catalogue import DATASETS
from affectkit.displays import Displayed
from affectkit.errors import InputError, listed, suggest
from affectkit.evaluation.metrics import macro_f1
from affectkit.explanation.ratings import rating_views
from affectkit.models.base import Task
from affectkit.models.calibration import Calibration
from affectkit.models.registry import build_model, name_of
from affectkit.papers import quick
from affectkit.papers.plan import Plan
from affectkit.papers.protocols import leak
from affectkit.papers.recipe import Protocol, Row, Table
from affectkit.papers.scores import Job, Scored, Scorer
from affectkit.papers.tables import TEST_COLUMNS, RowRun, confusion_counts, paired_tests, timing
from affectkit.papers.views import data_views
from affectkit.study.notes import Note


@dataclass(frozen=True, eq=False, repr=False)
class Reproduction(Displayed):
    """`scores` has a line for each table, target, row and measure, on the paper's own scale.

    `paper_mean` and `paper_sd` are over the `paper_folds` of the paper's protocol. `strict` is the
    balanced accuracy with people held out, from `strict_low` to `strict_high`. `tables` describes
    each table and its protocol, and `about` the paper, the study and the run.

    `tests`, `timings` and `confusions` name a table, target, row and protocol in each line. The
    report draws the `runs`, the `ratings`, and each target's `views` of the data.
    """

    about: Mapping[str, Any]
    tables: pd.DataFrame
    scores: pd.DataFrame
    notes: tuple[Note, ...]
    tests: pd.DataFrame
    timings: pd.DataFrame
    confusions: pd.DataFrame
    runs: Sequence[RowRun]
    ratings: Mapping[str, pd.DataFrame]
    views: Mapping[str, Mapping[str, pd.DataFrame]]

    def _display(self) -> list[str | pd.DataFrame]:
        cut = " (quick run)" if self.about["quick"] else ""
        return [
            f"Reproduction{cut} on '{self.about['study']}': {len(self.tables)} tables",
            self.scores,
        ]


DEPARTURES = {"where", "channels", "bands", "window"}
FIGURES = ["paper_mean", "paper_sd", "paper_folds", "strict", "strict_low", "strict_high"]
COLUMNS = ["table", "target", "row", "model", "measure", "published", *FIGURES, "remark"]


def run(plan: Plan, models: Sequence[Any] = (), names: Sequence[str] = ()) -> Reproduction:
    """Score the tables of `names`, or all, with the user's `models` among those compared."""
    for choice in models:
        build_model(choice, Task(next(iter(plan.targets.values())).classes))
    tables = _tables(plan, models, names)
    cells = [(one, row, target) for one in tables for target in plan.targets for row in one.rows]
    scorer = Scorer(plan)
    scorer.load([_job(plan, *cell) for cell in cells if cell[1].model is not None])
    lines: list[dict[str, Any]] = []
    runs: list[RowRun] = []
    for table, row, target in cells:
        loose, strict, remarks = _measure(scorer, table, row, target)
        lines += _lines(plan, table, row, target, loose, strict, remarks)
        runs += [
            RowRun(table.name, target, row.label, protocol, scored.run, row.figures)
            for protocol, scored in (("paper", loose), ("strict", strict))
            if scored
        ]
    scores = pd.DataFrame(lines, columns=COLUMNS).astype(dict.fromkeys(FIGURES, float))
    if scores[FIGURES].isna().all(axis=None):
        reasons = scores["remark"][scores["model"] != ""].unique()
        raise InputError(f"No row can be run on {plan.study.name}.\n" + "\n".join(reasons[:5]))
    tests: list[dict[str, Any]] = []
    for table in tables:
        own = [one for one in runs if one.table == table.name]
        tests += paired_tests(own, table.reference, plan.paper.scale)
    targets = list(plan.targets.values())
    return Reproduction(
        about=_about(plan),
        tables=pd.DataFrame([_describe(plan, table) for table in tables]),
        scores=scores,
        notes=(*plan.study.notes, *scorer.notes),
        tests=pd.DataFrame(tests, columns=TEST_COLUMNS),
        timings=pd.DataFrame(map(timing, runs)),
        confusions=pd.DataFrame(line for one in runs for line in confusion_counts(one)),
        runs=runs,
        ratings=rating_views(plan.study, targets) if "ratings" in plan.paper.views else {},
        views={name: data_views(plan, target) for name, target in plan.targets.items()},
    )


def _tables(plan: Plan, models: Sequence[Any], names: Sequence[str]) -> list[Table]:
    known = [table.name for table in plan.paper.tables]
    for name in names:
        if name not in known:
            raise InputError(f"--table {name}: the recipe has none such. {suggest(name, known)}")
    own = [
        Row(label=f"Yours {place}: {name_of(choice)}", model=choice)
        for place, choice in enumerate(models, start=1)
    ]
    chosen = [table for table in plan.paper.tables if table.name in (names or known)]
    joined = [table.name for table in chosen if table.compares_models] or names
    return [
        table.model_copy(update={"rows": (*table.rows, *own)}) if table.name in joined else table
        for table in chosen
    ]


def _job(plan: Plan, table: Table, row: Row, target: str) -> Job:
    return Job(row.model, plan.setup.then(table, row), target)


def _lines(
    plan: Plan,
    table: Table,
    row: Row,
    target: str,
    loose: Scored | None,
    strict: Scored | None,
    remarks: Sequence[str],
) -> Iterator[dict[str, Any]]:
    classes, scale = plan.targets[target].classes, plan.paper.scale
    quoted = [*table.measures, *(f"{table.per_class} {name}" for name in table.classes)]
    published = dict(zip(quoted, plan.published(row, target), strict=False))
    shared: dict[str, Any] = {"table": table.name, "target": target, "row": row.label}
    shared |= {"model": "" if row.model is None else name_of(row.model)}
    shared |= {"remark": " ".join(dict.fromkeys(remarks))}
    if strict:
        trials = strict.run.trials
        figures = scale * np.array([trials.headline, *(trials.interval() or (np.nan, np.nan))])
        shared |= zip(("strict", "strict_low", "strict_high"), figures, strict=True)
    nothing = np.zeros((0, len(classes), len(classes)))
    by_fold = fold_scores(loose.confusions if loose else nothing, classes)
    per_class = [f"{table.per_class} {name}" for name in classes if table.per_class]
    for measure in (*table.measures, *per_class):
        values = scale * by_fold[measure]
        paper = {"paper_mean": values.mean(), "paper_sd": values.std()}
        paper["paper_folds"] = values.count() or np.nan
        yield shared | paper | {"measure": measure, "published": published.get(measure, "")}


def _measure(
    scorer: Scorer, table: Table, row: Row, target: str
) -> tuple[Scored | None, Scored | None, list[str]]:
    """A row's scores under the paper's protocol and ours. What fails leaves its reason."""
    if row.model is None:
        return None, None, ["Not implemented here."]
    job, protocol = (
        _job(scorer.plan, table, row, target),
        scorer.plan.paper.protocols[table.protocol],
    )
    remarks = []

    def attempt(protocol: Protocol) -> Scored | None:
        try:
            scored = scorer.score(job, protocol)
        except InputError as error:
            remarks.append(f"Not scored: {error}")
            return None
        remarks.extend(scored.remarks)
        return scored

    if row.calibration:
        protocol = protocol.model_copy(update={"calibration": row.calibration})
    loose, strict = attempt(protocol), attempt(scorer.strict)
    if loose and row.calibration:
        remarks.append(f"Calibration '{row.calibration}' in both columns.")
    if loose and row.window == 0 and len(loose.run.windows) == len(loose.run.trials):
        remarks.append("Scored by whole trial, which is easier than by window.")
    if (loose or strict) and (absent := scorer.plan.inputs(job.setup)[1]):
        remarks.append(f"Without {listed(absent)}, which the study lacks.")
    return loose, strict, remarks


def fold_scores(confusions: np.ndarray, classes: Sequence[str]) -> pd.DataFrame:
    """Every measure of each fold. A class that a fold neither holds nor predicts is NaN there."""
    hits = np.diagonal(confusions, axis1=1, axis2=2)
    true, predicted = confusions.sum(axis=2), confusions.sum(axis=1)
    scores = pd.DataFrame({"accuracy": hits.sum(axis=1) / true.sum(axis=1)})
    scores["macro_f1"] = np.array([macro_f1(counts) for counts in confusions])
    with np.errstate(invalid="ignore"):
        scores[[f"f1 {name}" for name in classes]] = 2 * hits / (true + predicted)
        scores[[f"recall {name}" for name in classes]] = hits / true
    return scores


def _describe(plan: Plan, table: Table) -> dict[str, str]:
    protocol = plan.paper.protocols[table.protocol]
    how = f"{protocol.title}."
    if protocol.calibration != "none":
        assumption = Calibration.parse(protocol.calibration).assumption
        how += f" Calibration '{protocol.calibration}': {assumption}"
    if protocol.per_session:
        how += " It says nothing about new people."
    described = {"table": table.name, "title": table.title, "protocol": how}
    return described | {"leak": leak(protocol), "remark": table.remark}


def _about(plan: Plan) -> dict[str, Any]:
    study, people = plan.study, int(plan.study.trials["subject"].nunique())
    standing = [quick.STATEMENT] if plan.quick else []
    if study.config.about.simulated:
        standing.append("The data are simulated.")
    if plan.dataset:
        whole = next(one.people for one in DATASETS if one.name == plan.dataset)
        standing.append(
            f"Measured on files in the layout of {plan.dataset}, with {people} of its {whole} "
            "people. Published figures are quoted, not measured here."
        )
    else:
        standing.append(
            f"Measured on {study.name} ({people} people), which is not the paper's data, so no "
            "published figure is shown."
        )
    if changed := sorted(plan.options.model_fields_set & DEPARTURES):
        standing.append(f"The recipe was changed by {listed(f'--{name}' for name in changed)}.")
    return {
        "paper": plan.paper.title,
        "remark": plan.paper.remark,
        "unit": "%" if plan.paper.percent else "",
        "study": study.name,
        "benchmark": plan.dataset or None,
        "people": people,
        "trials": len(study),
        "quick": plan.quick,
        "standing": standing,
        "targets": {
            name: {"rule": target.rule, "trials": target.counts}
            for name, target in plan.targets.items()
        },
        "options": plan.options.model_dump(mode="json", exclude_unset=True),
        "version": __version__,
    }
