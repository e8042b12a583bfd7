"""The folder that `evaluate` writes."""

import json
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from affectkit.evaluation.results import Results, flat_header
from affectkit.io.ledger import made_by
from affectkit.io.output import Content, has_columns, has_signature, refuse_overwrite, write_files
from affectkit.workers.standby import elsewhere

COMMAND = "evaluate"
IS_PREDICTIONS = has_columns("target", "model", "fold", "predicted")
IS_RESULTS = has_signature('"affectkit_results"')
FILES = {
    "report.html": has_signature('content="affectkit'),
    "results.json": IS_RESULTS,
    "predictions.csv": IS_PREDICTIONS,
    "windows.csv": IS_PREDICTIONS,
}
FIGURES, FIGURE_LIST = "figures", ".affectkit-figures"


def guard_results(folder: Path, names: Iterable[str] = ()) -> list[Path]:
    """Return the last run's files, and refuse a folder in which another would be replaced.

    `names` are those of this run's figures, once they are known.
    """
    results, listing = folder / "results.json", folder / FIGURES / FIGURE_LIST

    def looks_ours(path: Path) -> bool:
        """For a folder that was copied without its ledger, or is from a release that kept none."""
        if path.parent == listing.parent:
            return path in earlier
        return results.is_file() and IS_RESULTS(results) and FILES[path.name](path)

    stems = listing.read_text("utf-8").split("\n") if listing.is_file() else ()
    figures = [path for path in listing.parent.glob("*") if path.suffix in (".svg", ".csv")]
    earlier = [folder / name for name in FILES] + [one for one in figures if one.stem in stems]
    for path in dict.fromkeys([*earlier, *(folder / name for name in names)]):
        refuse_overwrite(path, made_by(COMMAND, looks_ours))
    return earlier


def write_results(results: Results, folder: Path) -> None:
    files = elsewhere(_contents, results)
    stale = guard_results(folder, files.keys() - {f"{FIGURES}/{FIGURE_LIST}"})
    write_files({folder / name: content for name, content in files.items()}, stale, COMMAND)


def _contents(results: Results) -> dict[str, Content]:
    from affectkit.report.page import charts, render_page, sections
    from affectkit.report.plots import as_svg

    outline = sections(results)
    images = {chart.name: as_svg(chart.figure()) for chart in charts(outline)}
    files: dict[str, Content] = {
        "report.html": render_page(results, outline, images),
        "results.json": json.dumps(results.to_json(), indent=1, allow_nan=False),
        "predictions.csv": results.predictions,
    }
    if results.has_windows:
        files["windows.csv"] = results.window_predictions
    for chart in charts(outline):
        files[f"{FIGURES}/{chart.name}.svg"] = images[chart.name]
        files[f"{FIGURES}/{chart.name}.csv"] = tidy(chart.data)
    return files | {f"{FIGURES}/{FIGURE_LIST}": "\n".join(images)}


def tidy(data: pd.DataFrame) -> pd.DataFrame:
    return flat_header(data).reset_index(drop=data.index.names == [None], allow_duplicates=True)
