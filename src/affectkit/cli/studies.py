"""Commands that make, check or export a study."""

from pathlib import Path
from typing import Annotated

import typer

import affectkit as ak
from affectkit.cli import options as o
from affectkit.cli.modelling import print_results
from affectkit.cli.terminal import console, errors, print_frame, print_notes
from affectkit.errors import listed


def demo(
    context: typer.Context,
    out: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path("demo"),
    seed: o.Seed = 0,
    jobs: o.Jobs = None,
    cache: o.CacheFolder = None,
    no_cache: o.NoCache = False,
) -> None:
    """Simulate a study in real file formats, evaluate it and write the report."""
    print_results(ak.demo(**o.keywords(context)), out)


def check(
    context: typer.Context,
    study: o.Study,
    target: Annotated[list[str] | None, typer.Option(help="Check these labels too.")] = None,
    inputs: o.Inputs = None,
    where: o.Where = None,
    channels: o.Channels = None,
    bands: o.Bands = None,
    window: o.Window = None,
    jobs: o.Jobs = None,
    cache: o.CacheFolder = None,
    no_cache: o.NoCache = False,
) -> None:
    """Show every problem of a study at once, and its signal quality."""
    checkup = ak.check(**o.keywords(context))
    console.print(repr(checkup.study).strip("<>"))
    for labels in checkup.targets:
        counts = listed(f"{name} {count}" for name, count in labels.counts.items())
        console.print(f"Target {labels.rule}. {counts}")
    for quality in checkup.quality.values():
        print_frame(quality, most=len(quality))
    print_notes(checkup.notes)
    for problem in checkup.problems:
        errors.print(f"Problem: {problem}", style="red")
    if checkup.problems:
        raise typer.Exit(2)
    console.print("The study is usable.", style="green")


def features(
    context: typer.Context,
    study: o.Study,
    out: Annotated[Path, typer.Option(help="A .csv, .tsv or .parquet file.")],
    inputs: o.Inputs = None,
    where: o.Where = None,
    channels: o.Channels = None,
    bands: o.Bands = None,
    sets: o.Sets = None,
    window: o.Window = None,
    step: o.Step = None,
    jobs: o.Jobs = None,
    cluster: o.Cluster = None,
    cache: o.CacheFolder = None,
    no_cache: o.NoCache = False,
) -> None:
    """Write features as a tidy table, with a row per trial or window."""
    found = ak.extract_features(**o.keywords(context))
    print_notes(found.notes, most=10)
    console.print(f"Wrote {len(found)} rows of {listed(found.blocks)} to {out}.")


def cache(
    folder: Annotated[Path | None, typer.Option("--cache", help="Another cache's folder.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Delete its entries.")] = False,
) -> None:
    """Show, or clear, the features and finished folds that are kept between runs."""
    from affectkit.features.cache import Cache

    store = Cache(folder) if folder else Cache.default()
    sizes = [path.stat().st_size for path in store.entries()]
    if clear:
        store.clear()
    state = "Deleted" if clear else "Holds"
    console.print(f"{store.folder}\n{state} {len(sizes):,} entries, {sum(sizes) / 1e6:,.1f} MB.")
