"""The command that says how the signals differ between conditions."""

from pathlib import Path
from typing import Annotated, Any

import typer

import affectkit as ak
from affectkit import keywords as k
from affectkit.cli import options as o
from affectkit.cli.terminal import console, print_notes


@o.shared(k.CompareKeywords)
def compare(
    study: o.Study,
    target: o.Targets,
    out: Annotated[Path, typer.Option(help="The folder for the report.")] = Path("comparison"),
    **options: Any,
) -> None:
    """Show how the signals differ between classes, or with a rating, over people."""
    found = ak.compare(study, target, out, **options)
    print_notes(found.notes, most=5)
    console.print(f"\n{found.summary}\n\nReport: {out / 'report.html'}")
