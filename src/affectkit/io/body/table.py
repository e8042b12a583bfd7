"""Body signals as the columns of a table."""

from pathlib import Path

import numpy as np
import pandas as pd

from affectkit.errors import InputError
from affectkit.io.body.channels import convert_skin, find_signals, words
from affectkit.io.body.options import BodyOptions
from affectkit.io.body.stamped import even_traces
from affectkit.io.device_columns import SECONDS_PER, marker_runs
from affectkit.io.tables import SampleFile
from affectkit.signals.body.recording import Body, Trace
from affectkit.signals.recording import Marker

_TIME_WORDS = {"time", "timestamp", "timestamps", "onset", "seconds"}


def read_body_table(path: Path, options: BodyOptions) -> Body:
    return read_body_samples(SampleFile.open(path, ["time", "eda", "gsr", "ecg", "ppg"]), options)


def read_body_samples(file: SampleFile, options: BodyOptions) -> Body:
    """A slower signal may leave its cells empty between its samples."""
    places, notes = find_signals(file.columns, options)
    columns = {kind: file.columns[at] for kind, at in places.items()}
    time = (
        options.time_column
        or file.find("t")
        or next((name for name in file.columns if _TIME_WORDS & set(words(name))), None)
    )
    marker = file.find("marker", "markers", "trigger", "event", "events")
    rows, reading_notes = file.read(
        [*columns.values(), *filter(None, [time])], [marker] if marker else []
    )
    notes += [
        f"The column '{name}' is empty." for name in columns.values() if rows[name].count() < 2
    ]
    columns = {kind: name for kind, name in columns.items() if rows[name].count() >= 2}
    if not columns:
        raise InputError("It holds no samples. Export it again, or leave it out.")

    clock_s = None
    if time:
        stamps_s = _seconds(rows[time], f"{time} {file.unit_of(time)}", options, notes)
        known = {kind: rows[name].notna().to_numpy() for kind, name in columns.items()}
        stamped = {
            kind: (stamps_s[known[kind]], rows[name].to_numpy()[known[kind]])
            for kind, name in columns.items()
        }
        traces, clock_s, timing_notes = even_traces(stamped, dict.fromkeys(columns))
        times_s, notes = stamps_s - clock_s, notes + timing_notes
    elif rate_hz := options.rate_hz:
        traces = {
            kind: Trace(rows[name].to_numpy(np.float32), rate_hz) for kind, name in columns.items()
        }
        times_s = np.arange(len(rows)) / rate_hz
    else:
        raise InputError(
            "It has no column of times. Give rate_hz or time_column under [body] in study.toml."
        )
    if skin := columns.get("skin"):
        notes += convert_skin(traces, f"{skin} {file.unit_of(skin)}", options)
    runs = marker_runs(rows[marker]) if marker else []
    markers = tuple(Marker(float(times_s[start]), label) for start, _, label in runs)
    return Body(traces, markers=markers, clock_s=clock_s, notes=(*reading_notes, *notes))


def _seconds(stamps: pd.Series, heading: str, options: BodyOptions, notes: list[str]) -> np.ndarray:
    if stamps.isna().any():
        raise InputError(
            f"Line {stamps.isna().idxmax()} has no time. Fill it in, or remove the row."
        )
    unit: str | None = options.time_unit or next(
        (word for word in words(heading) if word in SECONDS_PER), None
    )
    if unit is None:
        step = np.ptp(stamps) / (len(stamps) - 1)
        if step > 500:
            raise InputError(
                f"'{stamps.name}' steps by {step:g}. Give its time_unit under [body] in study.toml."
            )
        unit = "s" if step < 0.45 else "ms"  # no body signal is sampled under twice a second
        notes += [f"'{stamps.name}' was read as milliseconds."] if unit == "ms" else []
    return stamps.to_numpy() * SECONDS_PER[unit]
