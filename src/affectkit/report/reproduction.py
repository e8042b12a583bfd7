"""The folder that `reproduce` writes: a page, the numbers, and each table as CSV and LaTeX."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import pandas as pd

from affectkit.errors import InputError
from affectkit.io.writing import atomic, write_table
from affectkit.report.page import templates
from affectkit.report.tables import Table
from affectkit.study.notes import Note, group_notes

SIGNATURE = "affectkit_reproduction"
TABLES, SUFFIXES = "tables", (".csv", ".tex")
STRICT = (
    "Strict: people held out, no calibration, the balanced accuracy of all their trials together, "
    "with a 95% interval from six people up."
)
LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {mark: f"{{{mark}}}" for mark in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$", "\n": " "}
)


class Findings(Protocol):
    """What is shown here of a `Reproduction`."""

    @property
    def about(self) -> Mapping[str, Any]: ...
    @property
    def tables(self) -> pd.DataFrame: ...
    @property
    def scores(self) -> pd.DataFrame: ...
    @property
    def notes(self) -> tuple[Note, ...]: ...


class Sheet(NamedTuple):
    """One table as text, with the `lines` that go under it."""

    name: str
    title: str
    table: Table
    lines: list[str]


def sheets(findings: Findings) -> Iterator[Sheet]:
    unit = findings.about["unit"]
    for facts in findings.tables.to_dict("records"):
        scores = findings.scores[findings.scores["table"] == facts["table"]]
        remarks = {text: place for place, text in enumerate(_remarks(scores), start=1)}
        loose = "Paper's protocol" + (" (leaks)" if facts["leak"] else "")
        rows = [
            {
                "Target": own["target"].iloc[0],
                "": label
                + (f" [{remarks[text]}]" if (text := own["remark"].iloc[0]) in remarks else ""),
                "Published": _joined([text or "-" for text in own["published"]]),
                loose: _joined([_loose(line, unit) for line in own.to_dict("records")]),
                "Strict": _strict(own.iloc[0], unit),
            }
            for (_, label), own in scores.groupby(["target", "row"], sort=False)
        ]
        shown = pd.DataFrame(rows)
        if scores["target"].nunique() == 1:
            shown = shown.drop(columns="Target")
        if (scores["published"] == "").all():
            shown = shown.drop(columns="Published")
        measures = " / ".join(scores["measure"].unique()).replace("_", " ").replace("f1", "F1")
        lines = [
            f"Paper's protocol ({measures}; mean ± SD over its folds): {facts['protocol']}",
            facts["leak"] and f"This protocol leaks: {facts['leak']}.",
            facts["remark"],
            *(text for text in scores["remark"].unique() if text not in remarks),
            *(f"[{place}] {text}" for text, place in remarks.items()),
        ]
        title = f"{facts['title']}: {', '.join(scores['target'].unique())}"
        title += f" ({unit})" * bool(unit) + ", quick run" * findings.about["quick"]
        table = Table(list(shown.columns), shown.to_numpy().tolist())
        yield Sheet(facts["table"], title, table, [line for line in lines if line])


def _remarks(scores: pd.DataFrame) -> list[str]:
    """The remarks that need a footnote: one that holds for every row does not."""
    remarks = scores["remark"].unique()
    return [text for text in remarks if text] if len(remarks) > 1 else []


def _joined(cells: list[str]) -> str:
    """
    >>> _joined(["0.3", "-"]), _joined(["-", "-"])
    ('0.3 / -', '-')
    """
    return " / ".join(cells) if set(cells) != {"-"} else "-"


def _number(value: float, unit: str) -> str:
    return "-" if pd.isna(value) else f"{value:.1f}" if unit else f"{value:.2f}"


def _loose(line: Mapping[Any, Any], unit: str) -> str:
    mean = _number(line["paper_mean"], unit)
    return mean if pd.isna(line["paper_sd"]) else f"{mean} ± {_number(line['paper_sd'], unit)}"


def _strict(line: pd.Series, unit: str) -> str:
    score, low, high = (_number(line[f"strict{end}"], unit) for end in ("", "_low", "_high"))
    return score if pd.isna(line["strict_low"]) else f"{score} ({low} to {high})"


def as_latex(sheet: Sheet, standing: list[str]) -> str:
    def line(cells: Any) -> str:
        return " & ".join(cell.translate(LATEX) for cell in cells) + r" \\"

    caption = " ".join([f"{sheet.title}.", *standing, STRICT, *sheet.lines])
    parts = [
        r"\begin{table}",
        rf"\caption{{{caption.translate(LATEX)}}}",
        rf"\begin{{tabular}}{{{'l' * len(sheet.table.header)}}}",
        *(r"\hline", line(sheet.table.header), r"\hline", *map(line, sheet.table.rows), r"\hline"),
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(parts) + "\n"


def refuse_other_files(folder: Path) -> None:
    """Fail before the work, not after it, if writing could replace something of the user's."""
    if folder.is_file():
        raise InputError(f"{folder} is a file. Name a folder with --out.")
    ours = _earlier_files(folder)
    tables = [path for path in (folder / TABLES).glob("*") if path.suffix in SUFFIXES]
    for path in (folder / "results.json", folder / "report.html", *tables):
        if path.exists() and path not in ours:
            raise InputError(
                f"{path} exists and is not from an earlier `reproduce`. Choose another --out."
            )


def _earlier_files(folder: Path) -> set[Path]:
    """What the last run wrote here, going by its results.json."""
    try:
        names = json.loads((folder / "results.json").read_bytes())[SIGNATURE]["tables"]
    except (OSError, ValueError, LookupError, TypeError):
        return set()
    tables = [path for path in (folder / TABLES).glob("*") if path.suffix in SUFFIXES]
    ours = {path for path in tables if path.stem in names}
    return ours | {folder / "results.json", folder / "report.html"}


def write_reproduction(findings: Findings, folder: Path) -> None:
    about, shown = findings.about, list(sheets(findings))
    notes = group_notes(findings.notes)
    document = {
        SIGNATURE: {"tables": [sheet.name for sheet in shown]},
        **about,
        "strict": STRICT,
        "tables": findings.tables.to_dict("records"),
        "scores": json.loads(findings.scores.to_json(orient="records")),
        "notes": notes,
    }
    page = templates().get_template("reproduction.html")
    texts = {
        "results.json": json.dumps(document, indent=1),
        "report.html": page.render(about=about, sheets=shown, strict=STRICT, notes=notes),
        **{f"{TABLES}/{sheet.name}.tex": as_latex(sheet, about["standing"]) for sheet in shown},
    }
    # The last run's tables could pass for this one's.
    for path in _earlier_files(folder):
        if path.parent.name == TABLES:
            path.unlink()
    for name, text in texts.items():
        with atomic(folder / name) as temporary:
            temporary.write_text(text, encoding="utf-8")
    # A table travels alone, so each line says what it rests on.
    lines = findings.scores.merge(findings.tables[["table", "protocol", "leak"]], on="table")
    lines = lines.assign(unit=about["unit"], run=" ".join(about["standing"])).round(4)
    for name, own in lines.groupby("table"):
        write_table(own, folder / TABLES / f"{name}.csv")
