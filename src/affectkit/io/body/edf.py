"""Body signals in EDF and BDF files, where each has its own rate."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from affectkit.io.body.channels import Channel, gather
from affectkit.io.body.options import BodyOptions
from affectkit.io.eeg.edf_records import Records, Signal, paused_timeline
from affectkit.io.eeg.housekeeping import TRIGGER_BITS
from affectkit.io.markers import trigger_markers
from affectkit.signals.body.recording import Body


def read_body_edf(path: Path, options: BodyOptions) -> Body:
    """The pauses of an EDF+D file keep their length, as gaps."""
    file = Records.open(path)
    signals = [signal for signal in file.signals if not signal.holds_annotations]
    starts_s, markers = file.annotations()

    def in_time(signal: Signal, values: np.ndarray) -> np.ndarray:
        per_record = len(values) // len(starts_s)
        paused = paused_timeline(starts_s, per_record, signal.rate_hz) if file.may_pause else None
        return paused.place(values, np.float32) if paused else values

    def load(signal: Signal) -> np.ndarray:
        return in_time(signal, file.physical(signal))

    for status in (one for one in signals if one.label == "Status"):
        codes = in_time(status, file.codes(status) & TRIGGER_BITS)
        markers += trigger_markers(codes, status.rate_hz)
    channels = [Channel(one.label, one.unit, one.rate_hz, partial(load, one)) for one in signals]
    return replace(
        gather(channels, options),
        markers=tuple(sorted(markers)),
        clock_s=file.clock_s(starts_s),
        is_local=True,
    )
