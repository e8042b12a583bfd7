"""EEG in EDF and BDF files, with or without annotations and pauses."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from affectkit.io.eeg.channels import Channel, sort_channels
from affectkit.io.eeg.edf_records import Records, Signal, paused_timeline
from affectkit.io.eeg.housekeeping import TRIGGER_BITS, biosemi_marks
from affectkit.io.eeg.marks import split_marks
from affectkit.io.eeg.options import EEGOptions
from affectkit.io.eeg.raw import RawEEG
from affectkit.signals.recording import Marker

VALUES_AT_ONCE = 2**17


def open_edf(path: Path, options: EEGOptions) -> RawEEG:
    """Open an EDF or BDF file. Signals at another rate than most of the EEG's count as not EEG."""
    file = Records.open(path)
    signals = [signal for signal in file.signals if not signal.holds_annotations]
    channels, rate_hz = _at_one_rate(signals, options)
    per_record = round(file.record_s * rate_hz)
    length = len(file.content) * per_record

    def stored(signal: Signal) -> np.ndarray:
        values = file.codes(signal) if signal is status else file.physical(signal)
        if len(values) != length:  # A trigger channel at a rate of its own keeps every pulse.
            values = np.maximum.reduceat(values, np.arange(length) * len(values) // length)
        return values

    def column(row: int) -> np.ndarray:
        values = stored(signals[row])
        return values & TRIGGER_BITS if signals[row] is status else values

    def load(rows: list[int]) -> np.ndarray:
        samples = np.empty((len(rows), length), np.float32)
        size = max(VALUES_AT_ONCE // max(length, 1), 1)
        for first in range(0, len(rows), size):
            batch = rows[first : first + size]
            chosen = [signals[row] for row in batch]
            is_plain = all(one is not status and one.rate_hz == rate_hz for one in chosen)
            is_plain &= all(one.place.stop == other.place.start for one, other in pairwise(chosen))
            samples[first : first + size] = (
                file.physical_rows(chosen) if is_plain else [column(row) for row in batch]
            )
        return samples

    is_bdf = file.sample_bytes == 3
    status = next((one for one in signals if is_bdf and one.label.lower() == "status"), None)
    starts_s, markers = file.annotations()
    raw, bits = RawEEG(channels, load, rate_hz), stored(status) if status else np.zeros(0, int)
    if file.may_pause and (paused := paused_timeline(starts_s, per_record, rate_hz)):
        raw = RawEEG.on_timeline(paused, channels, column)
        if status:
            bits = bits[np.searchsorted(paused.slots, np.arange(paused.n_slots))]
    markers, channel_marks = _by_channel(markers, {one.label for one in signals}, options)
    markers += biosemi_marks(bits, rate_hz) if status else []
    raw = replace(raw, markers=markers, channel_marks=channel_marks)
    return replace(raw, clock_s=file.clock_s(starts_s), is_local=True)


def _by_channel(
    annotations: list[Marker], labels: set[str], options: EEGOptions
) -> tuple[list[Marker], dict[str, list[Marker]]]:
    """EDF+ writes an annotation of some channels once for each, as in `blink@@Fp1`."""
    markers, events, channel_marks = [], [], dict[str, list[Marker]]()
    for one in annotations:
        text, sign, channel = one.label.rpartition("@@")
        if not sign or channel not in labels:
            markers.append(one)
        elif split_marks([one := one._replace(label=text)], options.not_marks)[1]:
            channel_marks.setdefault(channel, []).append(one)
        else:
            events.append(one)
    return [*markers, *dict.fromkeys(events)], channel_marks


def _at_one_rate(signals: list[Signal], options: EEGOptions) -> tuple[list[Channel], float]:
    channels = [Channel(signal.label, signal.unit) for signal in signals]
    rates = [signal.rate_hz for signal in signals]
    if len(set(rates)) == 1:
        return channels, rates[0]
    kinds = [channel.kind for channel in sort_channels(channels, options)[0]]
    counts = Counter(rate for kind, rate in zip(kinds, rates, strict=True) if kind == "eeg")
    [(rate_hz, _)] = counts.most_common(1)
    return [
        channel if rate == rate_hz or kind == "trigger" else channel._replace(kind="other")
        for channel, kind, rate in zip(channels, kinds, rates, strict=True)
    ], rate_hz
