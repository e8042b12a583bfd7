"""Body signals as the columns of a table: a lab's own, or Shimmer's, Polar's or EmbracePlus's."""

import re
from collections.abc import Sequence

import numpy as np

from affectkit.errors import InputError
from affectkit.io.body.channels import even_traces, find_signals, side_by_side
from affectkit.io.body.columns import below_units, find_time_column, has_local_dates, seconds
from affectkit.io.body.names import kinds_named
from affectkit.io.body.options import BodyOptions
from affectkit.io.body.units import convert_units
from affectkit.io.markers import marker_runs
from affectkit.io.tables import SampleFile
from affectkit.io.timestamps import holds_dates
from affectkit.signals.body.recording import Body, Trace
from affectkit.signals.recording import Marker

# Polar and EmbracePlus name some signals only in the file's name.
_NAMELESS = re.compile(r"([xyz]|channel 0|values?)( ?\[.*\])?", re.IGNORECASE)
_WORD_OF = {"skin": "EDA", "motion": "acceleration"}


def read_body_samples(file: SampleFile, options: BodyOptions) -> Body:
    """Read an open table. A slower signal may leave its cells empty between its samples."""
    file = below_units(file)
    time = find_time_column(file, options)
    marker = file.find("marker", "markers", "trigger", "event", "events") or next(
        (name for name in file.columns if name.endswith("_Event_Marker_CAL")), None
    )
    names = [name for name in file.columns if name not in (time, marker)]
    places, notes = find_signals(_labels(names, file), options)
    columns = {kind: [names[at] for at in own] for kind, own in places.items()}
    numbers, text = [name for own in columns.values() for name in own], [marker] if marker else []
    if time:
        (text if holds_dates(file, time) else numbers).append(time)
    rows, reading_notes = file.read(numbers, text)
    known = {kind: rows[own].notna().all(axis=1).to_numpy() for kind, own in columns.items()}
    empty = [kind for kind in columns if known[kind].sum() < 2]
    notes += [f"The column '{columns.pop(kind)[0]}' is empty." for kind in empty]
    if not columns:
        raise InputError("It holds no samples. Export it again, or leave it out.")
    values = {
        kind: side_by_side([rows[name].to_numpy() for name in own]) for kind, own in columns.items()
    }

    clock_s = None
    if time:
        stamps_s, _, unit_notes = seconds(rows[time], file, options, values)
        stamped = {kind: (stamps_s[known[kind]], one[known[kind]]) for kind, one in values.items()}
        traces, clock_s, timing_notes = even_traces(stamped, dict.fromkeys(columns))
        times_s, notes = stamps_s - clock_s, [*notes, *unit_notes, *timing_notes]
    elif rate_hz := options.rate_hz:
        traces = {kind: Trace(one.astype(np.float32), rate_hz) for kind, one in values.items()}
        times_s = np.arange(len(rows)) / rate_hz
    else:
        raise InputError(
            "It has no column of times. Give rate_hz or time_column under [body] in study.toml."
        )
    units = {kind: f"{own[0]} {file.unit_of(own[0])}" for kind, own in columns.items()}
    notes += convert_units(traces, units, options)
    runs = marker_runs(rows[marker]) if marker else []
    none = "-1" if marker and marker.endswith("_CAL") else ""  # Shimmer's word for no event.
    return Body(
        traces,
        is_local=bool(time and has_local_dates(file, time)),
        markers=tuple(Marker(float(times_s[at]), label) for at, _, label in runs if label != none),
        clock_s=clock_s,
        notes=(*reading_notes, *notes),
    )


def _labels(names: Sequence[str], file: SampleFile) -> list[str]:
    """The columns' names; if none names a signal, with the one that the file's name does."""
    kinds = kinds_named(file.path.name)
    if len(kinds) != 1 or any(map(kinds_named, names)):
        return list(names)
    word = _WORD_OF.get(kinds[0], kinds[0])
    return [f"{word} {name}" if _NAMELESS.fullmatch(name) else name for name in names]
