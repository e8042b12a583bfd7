"""The folder that `reproduce` writes: a page, the numbers, the tables and the figures."""

import json
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from affectkit.io.ledger import made_by
from affectkit.io.output import Content, refuse_overwrite, write_files
from affectkit.papers.reproduce import Reproduction
from affectkit.report import explanation_items, paper_items
from affectkit.report.folder import tidy
from affectkit.report.items import Chart, Item, Section
from affectkit.report.latex import latex_row, latex_text
from affectkit.report.page import charts, named_sections, templates
from affectkit.report.plots import MUTED, as_svg
from affectkit.report.tables import TextTable
from affectkit.study.notes import group_notes

SIGNATURE = "affectkit_reproduction"
SUFFIXES = {"tables": (".csv", ".tex"), "figures": (".csv", ".svg")}
FURTHER_TABLES = ("tests", "timings", "confusions")
STRICT = (
    "Strict: people held out, no calibration, the balanced accuracy of all their trials together, "
    "with a 95% interval from six people up."
)


class PaperTable(NamedTuple):
    """One table as text, with the `lines` that go under it."""

    name: str
    title: str
    table: TextTable
    lines: list[str]


def paper_tables(findings: Reproduction) -> Iterator[PaperTable]:
    unit = findings.about["unit"]
    for facts in findings.tables.to_dict("records"):
        scores = findings.scores[findings.scores["table"] == facts["table"]]
        remarks = [text for text in scores["remark"].unique() if text]
        # A remark that holds for every row needs no mark.
        marked = scores["remark"].nunique() > 1
        marks = {text: f"[{place}]" * marked for place, text in enumerate(remarks, start=1)}
        lines = [
            f"Paper's protocol (mean ± SD over its folds): {facts['protocol']}",
            facts["leak"] and f"This protocol leaks: {facts['leak']}.",
            facts["remark"],
            *(f"{mark} {text}".strip() for text, mark in marks.items()),
        ]
        title = f"{facts['title']}: {', '.join(scores['target'].unique())}"
        title += f" ({unit})" * bool(unit) + ", quick run" * findings.about["quick"]
        table = _table(scores, marks, unit, bool(facts["leak"]))
        yield PaperTable(facts["table"], title, table, [line for line in lines if line])


def _table(scores: pd.DataFrame, marks: Mapping[str, str], unit: str, leaks: bool) -> TextTable:
    """A line for each measure. What belongs to the whole row stands on its first line."""
    lines = scores.to_dict("records")
    labels = [f"{line['row']} {marks.get(line['remark'], '')}".strip() for line in lines]
    measures = scores["measure"].replace({"macro_f1": "macro F1", "^f1": "F1"}, regex=True)
    shown = pd.DataFrame({"Target": scores["target"], "": labels, "Measure": measures})
    shown["Published"] = scores["published"].replace("", "-")
    shown["Paper's protocol" + " (leaks)" * leaks] = [_loose(line, unit) for line in lines]
    shown["Strict"] = [_strict(line, unit) for line in lines]
    shown.loc[scores.duplicated(["target", "row"]), ["Target", "", "Strict"]] = ""
    if scores["target"].nunique() == 1:
        shown = shown.drop(columns="Target")
    if (scores["published"] == "").all():
        shown = shown.drop(columns="Published")
    return TextTable(list(shown.columns), shown.to_numpy().tolist())


def _number(value: float, unit: str) -> str:
    return "-" if pd.isna(value) else f"{value:.1f}" if unit else f"{value:.2f}"


def _loose(line: Mapping[Any, Any], unit: str) -> str:
    mean = _number(line["paper_mean"], unit)
    return mean if pd.isna(line["paper_sd"]) else f"{mean} ± {_number(line['paper_sd'], unit)}"


def _strict(line: Mapping[Any, Any], unit: str) -> str:
    score, low, high = (_number(line[f"strict{end}"], unit) for end in ("", "_low", "_high"))
    return score if pd.isna(line["strict_low"]) else f"{score} ({low} to {high})"


def as_latex(sheet: PaperTable, standing: list[str]) -> str:
    caption = " ".join([f"{sheet.title}.", *standing, STRICT, *sheet.lines])
    parts = [
        r"\begin{table}",
        rf"\caption{{{latex_text(caption)}}}",
        r"\footnotesize",
        rf"\begin{{tabular}}{{{'l' * len(sheet.table.header)}}}",
        *(r"\hline", latex_row(sheet.table.header), r"\hline"),
        *(*map(latex_row, sheet.table.rows), r"\hline"),
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(parts) + "\n"


def guard_reproduction(folder: Path) -> None:
    earlier = _earlier_files(folder)
    for path in (folder / "results.json", folder / "report.html", *_files_in(folder)):
        refuse_overwrite(path, made_by("reproduce", earlier.__contains__))


def _files_in(folder: Path) -> list[Path]:
    paths = (path for kind in SUFFIXES for path in (folder / kind).glob("*"))
    return [path for path in paths if path.suffix in SUFFIXES[path.parent.name]]


def _earlier_files(folder: Path) -> set[Path]:
    """What the last run wrote here, going by its results.json."""
    try:
        names = json.loads((folder / "results.json").read_bytes())[SIGNATURE]
        ours = {path for path in _files_in(folder) if path.stem in names.get(path.parent.name, ())}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return set()
    return ours | {folder / "results.json", folder / "report.html"}


def _outline(findings: Reproduction) -> dict[str, list[Section]]:
    """The sections under each table, by its name. Those of the data are under "data"."""
    targets, percent = findings.about["targets"], bool(findings.about["unit"])
    several = len(targets) > 1

    def under(table: str, target: str, leaks: bool) -> Iterator[Item]:
        scores, tests, timings = (
            lines[(lines["table"] == table) & (lines["target"] == target)]
            for lines in (findings.scores, findings.tests, findings.timings)
        )
        yield from paper_items.scores(scores, len(targets[target]["trials"]), percent, leaks)
        yield from paper_items.tests(tests, percent)
        yield from paper_items.of_rows([one for one in findings.runs if one[:2] == (table, target)])
        yield from paper_items.timings(timings)

    outline = {
        table: named_sections(
            (target * several, f"{table} {target * several}", under(table, target, bool(leak)))
            for target in targets
        )
        for table, leak in findings.tables[["table", "leak"]].to_numpy()
    }
    of_data = [
        (f"By class of {target}", target * several, paper_items.of_data(views))
        for target, views in findings.views.items()
    ]
    ratings = ("The ratings", "", explanation_items.ratings(findings.ratings))
    return outline | {"data": named_sections([*of_data, ratings])}


def _image(chart: Chart, is_quick: bool) -> bytes:
    figure = chart.figure()
    if is_quick:
        figure.supxlabel("QUICK RUN, not a reproduction", fontsize=7, color=MUTED)
    return as_svg(figure)


def write_reproduction(findings: Reproduction, folder: Path) -> None:
    about, shown, outline = findings.about, list(paper_tables(findings)), _outline(findings)
    drawn, notes = charts(chain(*outline.values())), group_notes(findings.notes)
    images = {chart.name: _image(chart, about["quick"]) for chart in drawn}
    numbers = {name: getattr(findings, name) for name in ("scores", *FURTHER_TABLES)}
    document = {
        SIGNATURE: {"tables": [*findings.tables["table"], *FURTHER_TABLES], "figures": [*images]},
        **about,
        "strict": STRICT,
        "tables": findings.tables.to_dict("records"),
        **{name: json.loads(one.to_json(orient="records")) for name, one in numbers.items()},
        "notes": notes,
    }
    page = templates().get_template("reproduction.html")
    files: dict[str, Content] = {
        "results.json": json.dumps(document, indent=1),
        "report.html": page.render(
            about=about, sheets=shown, outline=outline, images=images, strict=STRICT, notes=notes
        ),
        **{f"tables/{sheet.name}.tex": as_latex(sheet, about["standing"]) for sheet in shown},
        **{f"figures/{name}.svg": image for name, image in images.items()},
    }
    # A table may be read without the page, so each line names its protocol and data.
    lines = findings.scores.merge(findings.tables[["table", "protocol", "leak"]], on="table")
    lines = lines.assign(unit=about["unit"]).round(4)
    sheets = {f"tables/{name}.csv": own for name, own in lines.groupby("table")}
    sheets |= {f"tables/{name}.csv": numbers[name] for name in FURTHER_TABLES}
    sheets |= {f"figures/{chart.name}.csv": tidy(chart.data) for chart in drawn}
    files |= {name: one.assign(run=" ".join(about["standing"])) for name, one in sheets.items()}
    guard_reproduction(folder)  # A run takes hours, in which the folder may have changed.
    contents = {folder / name: one for name, one in files.items()}
    write_files(contents, _earlier_files(folder), "reproduce")
