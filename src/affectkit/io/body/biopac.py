"""The files of Biopac's AcqKnowledge, through bioread."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from affectkit.errors import InputError, require
from affectkit.io.body.channels import Channel, gather
from affectkit.io.body.options import BodyOptions
from affectkit.io.files import MOST_BYTES, check_size, unpacking_limit
from affectkit.io.markers import trigger_markers
from affectkit.signals.body.recording import Body
from affectkit.signals.recording import Marker

_TRIGGER_WORDS = ("digital", "stp input", "trigger")


def read_biopac(path: Path, options: BodyOptions) -> Body:
    """Markers are AcqKnowledge's events, and each pulse on a digital channel, under its name."""
    bioread = require("bioread", "body")
    with path.open("rb") as file:
        if (header := bioread.read_headers(file)) is None:
            raise InputError("It is no AcqKnowledge file, or is damaged. Save it again.")
        size_bytes = sum(channel.data_length for channel in header.channels)
        check_size(path, size_bytes, unpacking_limit(path.stat().st_size, MOST_BYTES))
        if not header.is_compressed and size_bytes > path.stat().st_size:
            raise InputError("The file is cut off. Copy it again.")
        file.seek(0)
        recorded = bioread.read(file)
    events = recorded.event_markers or []
    markers = [Marker(float(event.time_index), event.text or event.type) for event in events]
    channels = []
    for one in recorded.channels:
        if any(word in one.name.casefold() for word in _TRIGGER_WORDS):
            pulses = trigger_markers(1.0 * (one.data > 0.5), one.samples_per_second)
            markers += [pulse._replace(label=one.name) for pulse in pulses]
        else:
            load = partial(np.asarray, one.data)
            channels.append(Channel(one.name, one.units, one.samples_per_second, load))
    # Each segment starts with an event. Several mean pauses, after which no clock holds.
    segments = [event for event in events if event.type_code == "apnd"]
    started = segments[0].date_created_utc if len(segments) == 1 else None
    clock_s = started and started.timestamp() - segments[0].time_index
    body = gather(channels, options)
    starts_s = sorted({float(event.time_index) for event in segments})
    body = body.broken_at([at_s for at_s in starts_s if 0 < at_s < body.duration_s])
    return replace(body, markers=tuple(sorted(markers)), clock_s=clock_s)
