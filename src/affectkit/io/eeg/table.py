"""EEG from a table with a column for each channel, and perhaps for time stamps and markers."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from affectkit.errors import InputError
from affectkit.io.eeg.channels import Channel, sort_channels
from affectkit.io.eeg.housekeeping import reporting_channels
from affectkit.io.eeg.options import EEGOptions, microvolts_per
from affectkit.io.eeg.raw import NO_RATE, RawEEG
from affectkit.io.eeg.timing import amplifier_timeline, count_samples
from affectkit.io.markers import marker_runs, trigger_events
from affectkit.io.tables import MISSING, NUMBER, SampleFile, find_layout, tabbed
from affectkit.io.timestamps import (
    Sampling,
    counts_rows,
    first_row,
    named_time_unit,
    read_stamps,
    refuse_count,
    usual_step,
)
from affectkit.signals.eeg.montage import standard_name
from affectkit.signals.recording import Marker
from affectkit.signals.timeline import LONGEST_FILL, Timeline

_TIME_COLUMN = re.compile(
    r"(?:(?:lsl|unix)[ _]?)?(?:time[ _]?stamps?|times?|t|seconds)"
    r"(?::.*|[ _(\[]+\w+[)\]]?)?"
)
_NUMBERED = re.compile(r"(?i)(?:ch(?:an(?:nel)?)?|e(?:lectrode)?)?[ ._]?\d+")
_LABEL_AND_REMARK = re.compile(r"(.+?)(?: *[(\[](.*)[)\]]|_([uµmn]v))", re.IGNORECASE)
_DECLARED_RATE = re.compile(
    r"(?:sampl(?:e|ing)[ _]?(?:rate|frequency)|sampling)\W{1,4}(?:eeg_)?(\d+(?:\.\d+)?)",
    re.IGNORECASE,
)
_SAMPLING = Sampling(slowest_hz=20, fastest_hz=20_000, burst_rows=500)
HEAD_CHARACTERS = 20_000
_COUNTER = re.compile(r"(?i)(?:eeg\.)?counter|sample[ _]?(?:index|counter|number)")
_MOST_SPACING_ROWS = 3
_UNIX_TIME_S = 1e9


def names_channels(head: str) -> bool:
    """Whether the first line of a text names two or more electrodes."""
    words = re.findall(r"\w+", head.partition("\n")[0])
    return len({standard_name(word) for word in words} - {None}) >= 2


def raw_from_table(
    file: SampleFile,
    options: EEGOptions,
    declared_hz: float | None = None,
    unit: str = "",
) -> RawEEG:
    """Parse the signal, time and marker columns, and the sample counter."""
    counter = next((name for name in file.columns if _COUNTER.fullmatch(name)), None)
    counter = None if counter == options.time_column else counter
    own = [file.columns[row] for row in reporting_channels(file.columns).values()]
    time_column = options.time_column or next(
        (name for name in file.columns if _TIME_COLUMN.fullmatch(name.lower())), None
    )
    channels = _channels(file, time_column, unit)
    kinds = [channel.kind for channel in sort_channels(channels, options)[0]]
    signals, events = (
        [name for name, kind in zip(file.columns, kinds, strict=True) if kind in wanted]
        for wanted in (("eeg", "eog"), ("trigger",))
    )
    events = [name for name in events if name not in own]
    numbers = list(dict.fromkeys(signals + own + ([counter] if counter else [])))
    stamped = [time_column] if time_column else []
    frame, notes = file.read(numbers, events + stamped, ragged="Elements" in events)
    # Some programs write each event on a row of its own, between the samples.
    is_event = (frame[events] != "").any(axis=1) & frame[signals].isna().all(axis=1)
    is_sample = ~(is_event & ~frame[events].isin(["0", "0.0"]).any(axis=1)).to_numpy()
    samples = frame[is_sample]
    if len(samples) < 2:
        raise InputError("It holds no samples. Export it again, or leave it out.")

    if clocks := [name for name in signals if samples[name].iloc[0] > _UNIX_TIME_S]:
        raise InputError(
            f"Its column '{clocks[0]}' holds clock times, not EEG. Remove any title above the "
            "table, or name that column as `time_column` under [eeg] in study.toml, and list "
            "counters and other sensors in `exclude`."
        )
    counts = count_samples(samples[counter].to_numpy()) if counter else np.arange(len(samples))
    stamps = samples[time_column] if time_column else None
    if not time_column and not counter:
        counts += _empty_rows_before(frame.index, file.layout.header_line)[is_sample]
    timeline = _timeline(stamps, counts, declared_hz, options, file)
    slots = np.append(timeline.slots, timeline.slots[-1] + 1)
    row_times_s = slots[np.append(0, is_sample.cumsum())] / timeline.rate_hz
    markers = [
        Marker(float(row_times_s[start]), label, float(row_times_s[stop] - row_times_s[start]))
        for name in events
        for start, stop, label in _events(frame[name], timeline.rate_hz, options.trigger_mask)
    ]
    channels = [
        channel._replace(kind="read") if kind == "trigger" else channel
        for channel, kind in zip(channels, kinds, strict=True)
    ]
    return RawEEG.on_timeline(
        timeline, channels, lambda row: samples[file.columns[row]], markers, notes
    )


def _events(cells: pd.Series, rate_hz: float, mask: int | None) -> list[tuple[int, int, str]]:
    """The rows and label of each event. A column of codes is read as a trigger channel is."""
    runs = marker_runs(cells)
    if not all(re.fullmatch(r"0|[1-9]\d{0,8}", label) for *_, label in runs):
        return runs
    codes = np.zeros(len(cells))
    for start, stop, label in runs:
        codes[start:stop] = int(label)
    return [(start, stop, str(code)) for start, stop, code in trigger_events(codes, rate_hz, mask)]


def _channels(file: SampleFile, time_column: str | None, unit: str) -> list[Channel]:
    """A column is doubtful if it holds text, or if only other columns have names of channels."""
    stated = {name: own for name, own in file.layout.units.items() if microvolts_per(own)}
    channels = [_channel(name, stated.get(name, unit)) for name in file.columns]
    cells = first_row(file)
    has_electrodes = any(_is_electrode(channel.label) for channel in channels)
    are_numbered = sum(bool(_NUMBERED.fullmatch(channel.label)) for channel in channels) > 1

    def is_doubtful(name: str, channel: Channel) -> bool:
        cell = cells.get(name, "").strip()
        is_text = cell not in MISSING and not NUMBER.fullmatch(cell)
        is_word = are_numbered and not re.search(r"(?i)\d|eeg", channel.label)
        return not _is_electrode(channel.label) and (has_electrodes or is_text or is_word)

    return [
        channel._replace(kind="read")
        if name == time_column
        else channel._replace(is_doubtful=is_doubtful(name, channel))
        for name, channel in zip(file.columns, channels, strict=True)
    ]


def _is_electrode(label: str) -> bool:
    return bool(standard_name(label) or re.fullmatch(r"(?i)eeg[ ._]?\d+", label))


def _channel(name: str, unit: str) -> Channel:
    """Take a unit, or a remark after an electrode's name, out of a heading such as `Cz (mV)`."""
    if parts := _LABEL_AND_REMARK.fullmatch(name):
        label, remark = parts[1], parts[2] or parts[3] or ""
        if microvolts_per(remark):
            return Channel(label, remark)
        if standard_name(label):
            return Channel(label, unit)
    return Channel(name, unit)


def _empty_rows_before(lines: pd.Index, header_line: int) -> np.ndarray:
    """Count the empty rows before each row, since pandas writes lost samples that way."""
    empty = np.diff(lines, prepend=header_line) - 1
    return np.cumsum(np.where(empty > _MOST_SPACING_ROWS, empty, 0))


def _timeline(
    stamps: pd.Series | None,
    counts: np.ndarray,
    declared_hz: float | None,
    options: EEGOptions,
    file: SampleFile,
) -> Timeline:
    notes: tuple[str, ...] = ()
    rate_hz = declared_hz or options.rate_hz
    if counts[-1] - len(counts) > LONGEST_FILL:  # No loss is that long; the counter is at fault.
        counts = np.arange(len(counts))
    if stamps is not None:
        stamps_s = _seconds(stamps, rate_hz, file)
        if len(np.unique(stamps_s)) > max(1, len(stamps_s) / 4000) or rate_hz is None:
            timeline = amplifier_timeline(stamps_s, declared_hz, options.rate_hz, counts)
            if timeline.rate_hz < _SAMPLING.slowest_hz:
                raise InputError(
                    f"It has {timeline.rate_hz:.3g} rows a second, too few for raw EEG. Export "
                    "every sample; in Mind Monitor, set the recording interval to Constant."
                )
            return timeline
        notes = ("The time stamps hardly change, so the declared rate was used.",)
    if rate_hz is None:
        raise InputError(NO_RATE)
    return Timeline.counted(counts, rate_hz, notes)


def _seconds(cells: pd.Series, declared_hz: float | None, file: SampleFile) -> np.ndarray:
    """The time stamps in seconds, with missing ones interpolated."""
    unit = named_time_unit(f"{cells.name} {file.unit_of(str(cells.name))}")
    if not unit and not declared_hz and counts_rows(cells):
        refuse_count(str(cells.name), "eeg")
    stamps = read_stamps(cells, unit, _SAMPLING, file.path)
    known = np.flatnonzero(~np.isnan(stamps.time_s))
    if len(known) < 2:
        return np.zeros(len(cells))
    time_s = np.interp(np.arange(len(cells)), known, stamps.time_s[known])
    if declared_hz and not unit and stamps.unit == "ms":
        counts = time_s * 1000
        if np.isclose(usual_step(counts, _SAMPLING.burst_rows), 1):  # The column counts samples.
            return counts / declared_hz
    return time_s


def open_table(text: str, path: Path, options: EEGOptions) -> SampleFile:
    expect = [options.time_column or "Timestamp", *(options.channels or ())]
    # Columns without a header go by their numbers, which any row of samples may hold.
    layout = find_layout(text, path, [name for name in expect if not name.isdigit()])
    if len(layout.columns) == 1 and " " in layout.columns[0] and "\t" not in text[:HEAD_CHARACTERS]:
        return open_table(tabbed(text), path, options)
    return SampleFile.from_text(text, path, layout)


def is_headerless(columns: Sequence[str]) -> bool:
    names = [name for name in columns if name]
    counting = [[str(start + place) for place in range(len(names))] for start in (0, 1)]
    return names not in counting and all(
        NUMBER.fullmatch(name) or name.lower() == "nan" for name in names
    )


def declared_rate(preamble: str) -> float | None:
    """The sampling rate in Hz that the lines above a header state."""
    rate = _DECLARED_RATE.search(preamble)
    return float(rate[1]) or None if rate else None
