"""`events`: one eye-tracking recording to a table of events."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union, Unpack

import pandas as pd

from affectkit.displays import Displayed
from affectkit.errors import InputError, error_context, listed
from affectkit.io.gaze import read_gaze
from affectkit.io.gaze.options import GazeOptions
from affectkit.io.ledger import made_by
from affectkit.io.memory import gaze_in_memory
from affectkit.io.output import Content, refuse_overwrite, write_files
from affectkit.keywords import EventKeywords, Location, Tables
from affectkit.public import public
from affectkit.signals.gaze.detection import detect_events, event_table
from affectkit.signals.gaze.options import EventOptions
from affectkit.study.config import Config, validate
from affectkit.study.notes import Note

if TYPE_CHECKING:
    import mne

PLOT_SUFFIXES = (".png", ".svg", ".pdf")
# A study keeps its recordings no deeper than this, as in gaze/p01/session1/.
STUDY_DEPTH = 4


@dataclass(frozen=True, eq=False, repr=False)
class GazeEvents(Displayed):
    """The `table` has a row per event of a recording that lasts `duration_s`."""

    table: pd.DataFrame
    duration_s: float
    notes: tuple[Note, ...]

    @property
    def summary(self) -> str:
        counts = self.table["kind"].value_counts().items()
        found = listed(f"{kind} {count}" for kind, count in counts) or "no events"
        return f"{found}, in {self.duration_s:.1f} s of recording"

    def _display(self) -> list[str | pd.DataFrame]:
        return [f"Gaze events: {self.summary}", self.table]


@public()
def events(
    file: Union[Location, pd.DataFrame, "mne.io.BaseRaw"],
    out: Location | None = None,
    **options: Unpack[EventKeywords],
) -> GazeEvents:
    """Find the fixations, saccades, blinks and smooth pursuit of one recording.

    Parameters
    ----------
    file
        An eye tracker's export, or its samples as a DataFrame or an MNE `Raw`.
    out
        A .csv, .tsv or .parquet file for the table.

    Returns
    -------
    GazeEvents
        Its `table` has each event's `kind`, `onset` and `duration` in seconds, and more.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> time = np.arange(250) / 250
    >>> x_deg = np.interp(time, [0.5, 0.54], [0, 10])
    >>> gaze = pd.DataFrame({"time": time, "x_deg": x_deg, "y_deg": 1.0})
    >>> ak.events(gaze, detector="ivt").table["kind"].tolist()
    ['fixation', 'saccade', 'fixation']
    """
    given: dict[str, Any] = dict(options)
    plot = Path(given["plot"]) if "plot" in given else None
    if plot and plot.suffix.lower() not in PLOT_SUFFIXES:
        raise InputError(f"--plot {plot}: end the name with one of {listed(PLOT_SUFFIXES)}.")
    for flag, written in {"--out": out, "--plot": plot}.items():
        if written:
            refuse_overwrite(Path(written), made_by("events"), flag)
    path = Path(file) if isinstance(file, str | Path) else None
    config = _find_config(path, given.get("study"))
    for size in ("screen_px", "screen_mm"):
        if isinstance(given.get(size), str):
            given[size] = re.split("[xX×,]", given[size])

    def settings(table: str, kind: Any) -> Any:
        chosen = {name: value for name, value in given.items() if name in kind.model_fields}
        stated = config.table(table, kind).model_dump(exclude_unset=True)
        return validate(kind, stated | chosen, "Options")

    rules, geometry = settings("events", EventOptions), settings("gaze", GazeOptions)
    if "max_speed_deg_s" in given and rules.detector != "ivt":
        raise InputError("--max-speed-deg-s needs --detector ivt. Add that.")
    if "max_dispersion_deg" in given and rules.detector != "idt":
        raise InputError("--max-dispersion-deg needs --detector idt. Add that.")
    gaze = read_gaze(path, geometry) if path else gaze_in_memory(file, geometry)
    with error_context(path or ""):
        found = detect_events(gaze, rules)
    table = event_table(gaze, found.events)
    files: dict[Path, Content] = {Path(out): table} if out else {}
    if plot:
        from affectkit.report.gaze import events_figure

        picture = BytesIO()
        events_figure(gaze, found.events).savefig(picture, format=plot.suffix[1:], dpi=120)
        files[plot] = picture.getvalue()
    if files:
        write_files(files, command="events")
    is_from_file = config.tables and not isinstance(given.get("study"), Mapping)
    used = [f"Settings come from {config.path}."] if is_from_file else []
    notes = dict.fromkeys((*used, *gaze.notes, *found.notes))
    return GazeEvents(table, gaze.duration_s, tuple(map(Note, notes)))


def _find_config(file: Path | None, study: Location | Tables | None) -> Config:
    if study is None:
        above = file.resolve().parents[:STUDY_DEPTH] if file else ()
        return next((Config.read(one) for one in above if (one / "study.toml").is_file()), Config())
    if isinstance(study, Mapping):
        return Config(study)
    path = Path(study) / "study.toml" if Path(study).is_dir() else Path(study)
    if path.name != "study.toml" or not path.is_file():
        raise InputError(f"--study {study}: name a file study.toml, or the folder that holds it.")
    return Config.read(path.parent)
