"""The command `reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

import affectkit as ak
from affectkit.cli import options as o
from affectkit.cli.terminal import console, print_notes, print_table


def reproduce(
    context: typer.Context,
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
    inputs: Annotated[
        list[str] | None,
        typer.Option(help="Your columns for one of the paper's inputs, such as traits='neo_*'."),
    ] = None,
    folds: Annotated[
        int | None, typer.Option(help="Group people into this many folds for the strict score.")
    ] = None,
    where: o.Where = None,
    channels: o.Channels = None,
    bands: o.Bands = None,
    window: o.Window = None,
    seed: o.Seed = 0,
    jobs: o.Jobs = None,
    cluster: o.Cluster = None,
    device: o.Device = "auto",
    cache: o.CacheFolder = None,
    no_cache: o.NoCache = False,
) -> None:
    """Run a paper's experiments, under its own protocol and with people held out."""
    from affectkit.report.reproduction import STRICT, sheets

    result = ak.reproduce(**o.keywords(context))
    print_notes(result.notes, most=5)
    for sheet in sheets(result):
        console.print(f"\n{sheet.title}", style="bold")
        print_table(*sheet.table)
        console.print("\n".join(sheet.lines), style="dim")
    console.print("", STRICT, *result.about["standing"], f"Report: {out / 'report.html'}", sep="\n")
