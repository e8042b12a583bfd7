"""Commands that make a saved model and use it on files."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

import affectkit as ak
from affectkit import keywords as k
from affectkit.cli import options as o
from affectkit.cli.terminal import console, print_frame, print_notes
from affectkit.errors import InputError, listed


@o.shared(k.TrainKeywords)
def train(
    study: o.Study,
    target: o.Targets,
    out: Annotated[Path, typer.Option(help="The model's file.")],
    model: o.Models = None,
    results: Annotated[
        Path | None, typer.Option(help="results.json of the same `evaluate`, for the model card.")
    ] = None,
    **options: Any,
) -> None:
    """Fit a model on a whole study and save it."""
    trained = ak.train(study, target, model or "auto", out, results, **options)
    print_notes(trained.notes, most=10)
    print_card(trained.card)
    console.print(f"Saved {out}.")


@o.shared(k.PredictKeywords)
def predict(
    saved: o.SavedModel,
    recordings: Annotated[list[Path], typer.Argument(help="A study, or one person's files.")],
    out: Annotated[Path | None, typer.Option(help="A row per trial: .csv, .tsv, .parquet.")] = None,
    factory: o.Factory = None,
    **options: Any,
) -> None:
    """Apply a saved model to new recordings."""
    from affectkit.study.notes import group_notes

    model = ak.load(saved, factory)
    with warnings.catch_warnings(action="ignore", category=ak.PredictionWarning):
        predicted = model.predict_in_full(recordings, out, **options)
    print_notes(predicted.notes, most=10)
    for table in (one for one in (predicted.windows, predicted.trials) if one is not None):
        shown = table.drop(columns=["session", "target", "model", "unfamiliar", "reason"])
        print_frame(shown.astype(object).where(shown.notna() & (shown != ""), "-"))
    for text, trials in group_notes(predicted.warnings).items():
        console.print(f"Warning: {text} ({listed(trials, 3)})", style="yellow")
    if predicted.score is not None:
        console.print(predicted.score_text)
    if not (predicted.trials["predicted"].fillna("") != "").any():
        raise InputError("No trial got a prediction; the warnings say why.")


def export(
    saved: o.SavedModel,
    out: Annotated[Path, typer.Option(help="An .onnx file; its description goes beside it.")],
    factory: o.Factory = None,
) -> None:
    """Write a model's learnt part as ONNX."""
    description = ak.export(saved, out, factory)
    console.print(f"Saved {out}. Its inputs are described in {description}.")


def card(saved: o.SavedModel, factory: o.Factory = None) -> None:
    """Show what a saved model learnt from, its score and its limits."""
    print_card(ak.card(saved, factory))


def print_card(card: Mapping[str, Any]) -> None:
    from affectkit.deploy.card import card_lines

    console.print("\n".join(card_lines(card)))
