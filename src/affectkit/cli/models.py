"""Commands that score models, and the one that lists them."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

import affectkit as ak
from affectkit import keywords as k
from affectkit.cli import options as o
from affectkit.cli.terminal import console, print_notes, print_table
from affectkit.errors import install_line


@o.shared(k.EvaluateKeywords, loads=o.TO_REPORT)
def evaluate(
    study: Annotated[
        list[Path], typer.Argument(help="A table of trials, or its folder. Several are pooled.")
    ],
    target: o.Targets,
    out: Annotated[Path, typer.Option(help="The folder for the report.")] = Path("results"),
    model: o.Models = None,
    test: Annotated[Path | None, typer.Option(help="Score on this other study instead.")] = None,
    **options: Any,
) -> None:
    """Score models on people they never saw, and write a report."""
    print_results(ak.evaluate(study, target, model, out, test, **options), out)


@o.shared(k.ExplainKeywords, loads=o.TO_REPORT)
def explain(
    study: o.Study,
    target: o.Targets,
    out: Annotated[Path, typer.Option(help="The folder for the report.")] = Path("results"),
    model: o.Models = None,
    outcome: Annotated[str | None, typer.Option(help="A column for the behaviour score.")] = None,
    experts: Annotated[Path | None, typer.Option(help="A table of experts' ratings.")] = None,
    **options: Any,
) -> None:
    """Evaluate, and show which electrodes, bands, features and inputs carry the score."""
    print_results(ak.explain(study, target, model, out, outcome, experts, **options), out)


def print_results(results: "ak.Results", out: Path) -> None:
    from affectkit.report.tables import describe_models_used, score_table

    print_notes(results.notes, most=5)
    for finding in results.findings:
        table = score_table(finding)
        print_table(table.header[:4], [row[:4] for row in table.rows])
        console.print(finding.verdict.text)
        if used := describe_models_used(finding):
            console.print(used, style="dim")
    console.print(f"\nReport: {out / 'report.html'}")


def models() -> None:
    """List every model with its inputs and settings."""
    table = ak.list_models()
    for name, about, inputs, defaults, _ in table.itertuples():
        settings = ", ".join(f"{key}={value}".lower() for key, value in defaults.items())
        console.print(name, style="bold")
        console.print(f"  {about}\n  Inputs: {inputs}\n  Settings: {settings or 'none'}")
    if not find_spec("torch"):
        console.print(f"\n{', '.join(table.index[table['is_network']])} need PyTorch. Type:")
        console.print(install_line("networks"))


@o.shared(k.ReproduceKeywords)
def reproduce(
    paper: Annotated[
        str, typer.Argument(help="attgraph, ictd, emfnn, emotrans, gazetrait or libeer.")
    ],
    data: Annotated[Path, typer.Argument(help="A benchmark's folder, or any study.")],
    out: Annotated[Path, typer.Option(help="The folder for the report.")] = Path("reproduction"),
    quick: Annotated[
        bool, typer.Option("--quick", help="A cut-down run, to see that everything works.")
    ] = False,
    model: Annotated[
        list[str] | None, typer.Option(help="Add your own model to the comparisons.")
    ] = None,
    target: Annotated[
        list[str] | None, typer.Option(help="One of the paper's targets, or one of your own.")
    ] = None,
    table: Annotated[list[str] | None, typer.Option(help="Run only this table.")] = None,
    **options: Any,
) -> None:
    """Run a paper's experiments, under its own protocol and with people held out."""
    from affectkit.report.reproduction import STRICT, paper_tables

    result = ak.reproduce(paper, data, out, model, quick, target or (), table or (), **options)
    print_notes(result.notes, most=5)
    for sheet in paper_tables(result):
        console.print(f"\n{sheet.title}", style="bold")
        print_table(*sheet.table)
        console.print("\n".join(sheet.lines), style="dim")
    console.print("", STRICT, *result.about["standing"], f"Report: {out / 'report.html'}", sep="\n")
