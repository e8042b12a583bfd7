"""Commands that make, check or export a study."""

from pathlib import Path
from typing import Annotated, Any

import typer

import affectkit as ak
from affectkit import keywords as k
from affectkit.cli import options as o
from affectkit.cli.models import print_results
from affectkit.cli.terminal import console, errors, print_frame, print_notes
from affectkit.errors import listed


@o.shared(k.DemoKeywords)
def demo(
    out: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path("demo"),
    **options: Any,
) -> None:
    """Simulate a study in real file formats, evaluate it and write the report."""
    print_results(ak.demo(out, **options), out)


@o.shared(k.CheckKeywords)
def check(
    study: o.Study,
    target: Annotated[list[str] | None, typer.Option(help="Check these labels too.")] = None,
    out: Annotated[Path | None, typer.Option(help="A folder for the page check.html.")] = None,
    **options: Any,
) -> None:
    """Show every problem of a study at once, its design, and its signal quality."""
    checkup = ak.check(study, target or (), out, **options)
    console.print(repr(checkup.study).strip("<>"))
    for labels in checkup.targets:
        counts = listed(f"{name} {count}" for name, count in labels.counts.items())
        console.print(f"Target {labels.rule}. {counts}")
        console.print("\n".join(f"  {line}" for line in checkup.designs.get(labels.name, ())))
    for quality in checkup.quality.values():
        print_frame(quality, most=len(quality))
    print_notes(checkup.notes)
    for problem in checkup.problems:
        errors.print(f"Problem: {problem}", style="red")
    if out is not None:
        console.print(f"Open {out / 'check.html'} to see the recordings.")
    if checkup.problems:
        raise typer.Exit(2)
    console.print("The study is usable.", style="green")


@o.shared(k.FeatureKeywords)
def features(
    study: o.Study,
    out: Annotated[Path, typer.Option(help="A .csv, .tsv or .parquet file.")],
    **options: Any,
) -> None:
    """Write features as a tidy table, with a row per trial or window."""
    found = ak.extract_features(study, out, **options)
    print_notes(found.notes, most=10)
    console.print(f"Wrote {len(found)} rows of {listed(found.blocks)} to {out}.")


def cache(
    folder: Annotated[Path | None, typer.Option("--cache", help="Another cache's folder.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Delete its entries.")] = False,
) -> None:
    """Show, or clear, the features and finished folds that are kept between runs."""
    used = ak.cache(folder, clear)
    if used.folder is None:
        console.print("Nothing is kept: your home is read-only. Set AFFECTKIT_CACHE to a folder.")
        return
    state = "Deleted" if clear else "Holds"
    console.print(f"{used.folder}\n{state} {used.entries:,} entries, {used.megabytes:,.1f} MB.")


@o.shared(k.InitKeywords)
def init(
    folder: Annotated[Path, typer.Argument(help="The folder that holds the recordings.")],
    **options: Any,
) -> None:
    """Draft trials.csv from a folder's files, their markers and sheets of ratings."""
    path, trials, notes = ak.init(folder, **options)
    print_notes(notes)
    console.print(
        f"Wrote {len(trials)} trials of {trials['subject'].nunique()} people to {path}, with the "
        f"columns {listed(trials.columns, most=30)}."
    )
    console.print(f"Look it over, then run: affectkit check {folder}")


@o.shared(k.EventKeywords)
def events(
    file: Annotated[Path, typer.Argument(metavar="GAZEFILE", help="An eye tracker's export.")],
    out: Annotated[Path, typer.Option(help="A .csv, .tsv or .parquet file.")],
    **options: Any,
) -> None:
    """Write the fixations, saccades, blinks and smooth pursuit of one recording."""
    found = ak.events(file, out, **options)
    print_notes(found.notes)
    console.print(f"Wrote {out}: {found.summary}.")


def datasets() -> None:
    """List the benchmarks that can be read as downloaded, and how to obtain each."""
    for one in ak.list_datasets().itertuples():
        print(f"{one.Index}: {one.people} people; {one.signals}")
        print(f"  targets: {one.targets}")
        print(f"  obtain:  {one.obtain}\n")
    print("Name a benchmark's folder wherever a study goes. affectkit downloads none of them.")
    print("These readers were tested on files built to the published layouts, not on the data.")
