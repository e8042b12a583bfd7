"""Commands that score, train and apply models."""

from pathlib import Path
from typing import Annotated

import typer

import affectkit as ak
from affectkit.cli import options as o
from affectkit.cli.terminal import console, print_notes, print_table


def evaluate(
    context: typer.Context,
    study: o.Study,
    target: o.Targets,
    out: Annotated[Path, typer.Option(help="The folder for the report.")] = Path("results"),
    model: o.Models = None,
    hold_out: o.HoldOut = None,
    folds: o.Folds = None,
    calibration: o.Calibration = "none",
    permutations: o.Permutations = 1000,
    inputs: o.Inputs = None,
    where: o.Where = None,
    channels: o.Channels = None,
    bands: o.Bands = None,
    sets: o.Sets = None,
    window: o.Window = None,
    step: o.Step = None,
    seed: o.Seed = 0,
    jobs: o.Jobs = None,
    device: o.Device = "auto",
    cluster: o.Cluster = None,
    cache: o.CacheFolder = None,
    no_cache: o.NoCache = False,
) -> None:
    """Score models on people they never saw, and write a report."""
    print_results(ak.evaluate(**o.keywords(context)), out)


def explain(
    context: typer.Context,
    study: o.Study,
    target: o.Targets,
    out: Annotated[Path, typer.Option(help="The folder for the report.")] = Path("results"),
    model: o.Models = None,
    outcome: Annotated[str | None, typer.Option(help="A column for the behaviour score.")] = None,
    experts: Annotated[Path | None, typer.Option(help="A table of experts' ratings.")] = None,
    hold_out: o.HoldOut = None,
    folds: o.Folds = None,
    calibration: o.Calibration = "none",
    permutations: o.Permutations = 1000,
    inputs: o.Inputs = None,
    where: o.Where = None,
    channels: o.Channels = None,
    bands: o.Bands = None,
    sets: o.Sets = None,
    window: o.Window = None,
    step: o.Step = None,
    seed: o.Seed = 0,
    jobs: o.Jobs = None,
    device: o.Device = "auto",
    cluster: o.Cluster = None,
    cache: o.CacheFolder = None,
    no_cache: o.NoCache = False,
) -> None:
    """Evaluate, and show which electrodes, bands, features and inputs carry the score."""
    print_results(ak.explain(**o.keywords(context)), out)


def print_results(results: "ak.Results", out: Path) -> None:
    from affectkit.report.tables import score_table
    from affectkit.report.verdict import verdict

    print_notes(results.notes, most=5)
    for finding in results.findings:
        table = score_table(finding)
        print_table(table.header[:4], [row[:4] for row in table.rows])
        console.print("\n".join(verdict(finding, results)))
    console.print(f"\nReport: {out / 'report.html'}")


def models() -> None:
    """List every model with its inputs and settings."""
    from affectkit.models.registry import MODELS, model_class

    for name in MODELS:
        kind = model_class(name)
        fields = kind.SETTINGS.model_fields
        settings = ", ".join(f"{key}={field.default}".lower() for key, field in fields.items())
        console.print(name, style="bold")
        console.print(f"  {kind.__doc__.splitlines()[0]}\n  Inputs: {kind.INPUTS}")
        console.print(f"  Settings: {settings or 'none'}")
