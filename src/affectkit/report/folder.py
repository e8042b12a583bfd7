"""The folder that `evaluate` writes."""

import json
from pathlib import Path

from affectkit.errors import InputError
from affectkit.evaluation.results import Results
from affectkit.io.ownership import refuse_other_table
from affectkit.io.writing import atomic, write_table

# What the start of each of our files holds, and no file of the user's would.
SIGNATURES = {"report.html": b'content="affectkit', "results.json": b'"affectkit_results"'}
TABLES = ("predictions.csv", "windows.csv")


def refuse_other_files(folder: Path) -> None:
    """Fail before the work, not after it, if writing would replace something of the user's."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder with --out.")
    for name, signature in SIGNATURES.items():
        if (path := folder / name).exists() and signature not in path.read_bytes()[:500]:
            raise InputError(f"{path} exists and is not from affectkit. Choose another --out.")
    for name in TABLES:
        refuse_other_table(folder / name, ("target", "model", "fold", "predicted"))


def write_results(results: Results, folder: Path) -> None:
    from affectkit.report.page import render_page

    write_table(results.predictions, folder / "predictions.csv")
    if results.has_windows:
        write_table(results.window_predictions, folder / "windows.csv")
    else:
        (folder / "windows.csv").unlink(missing_ok=True)
    texts = {
        "results.json": json.dumps(results.to_json(), indent=1, allow_nan=False),
        "report.html": render_page(results),
    }
    for name, text in texts.items():
        with atomic(folder / name) as temporary:
            temporary.write_text(text, encoding="utf-8")
