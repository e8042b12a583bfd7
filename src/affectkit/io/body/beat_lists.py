"""Lists of heartbeats or of the intervals between them, as chest straps and HRV programs write."""

import numpy as np

from affectkit.errors import InputError
from affectkit.io.body.channels import unused_note
from affectkit.io.body.columns import find_time_column, has_local_dates, unix_unit
from affectkit.io.body.names import INTERVAL_WORDS, kinds_named, words
from affectkit.io.body.options import BodyOptions
from affectkit.io.tables import SampleFile
from affectkit.io.timestamps import (
    UNITS_PER_SECOND,
    Sampling,
    holds_dates,
    named_time_unit,
    read_stamps,
)
from affectkit.signals.body.recording import BeatList, Body
from affectkit.signals.recording import is_wall_clock

_BEAT_WORDS = {"beat", "beats", "peak", "peaks", "rpeak", "rpeaks"}
_PULSE_WORDS = {"pp", "ppi", "ppg", "systolic"}
_USUAL_INTERVAL_S = (0.27, 2.0)
_BEATS = Sampling(slowest_hz=0.1, fastest_hz=10, burst_rows=20)
# A phone stamps an interval on arrival, up to a second or two after its beat.
_EXACT_S, _LATEST_ARRIVAL_S = 0.02, 2.0
# No heart beats this fast, so such stamps come from one packet. Polar's armbands send one in 5 s.
_ONE_PACKET_S = 0.15
_MOST_STRAY_ROWS = 2  # So few intervals move a beat no more than a phone's stamp does.


def find_beat_column(file: SampleFile) -> str | None:
    """The column of intervals, or else of beats, in a table that holds no samples."""
    if any(map(kinds_named, file.columns)):
        return None
    spelt = {name: set(words(name)) for name in file.columns}
    found = (
        name
        for known in (INTERVAL_WORDS, _BEAT_WORDS)
        for name, own in spelt.items()
        if own & known and not own & {"breathing", "rpm", "bpm", "minute"}
    )
    return next(found, None)


def read_beat_list(file: SampleFile, column: str, options: BodyOptions) -> Body:
    """Numbers that keep rising are the times of beats, and any others are intervals."""
    time = find_time_column(file, options)
    others = [name for name in (time, file.find("blocker")) if name and name != column]
    is_dated = time in others and holds_dates(file, str(time))
    text = [str(time)] if is_dated else []
    rows, reading_notes = file.read([column, *(one for one in others if one not in text)], text)
    lines = rows.index.to_numpy()
    # An interval that was struck out took its time too, about as long as those beside it.
    filled = rows[column].interpolate(limit_direction="both")
    totals = filled.cumsum()[rows[column].notna()].to_numpy()
    rows = rows[rows[column].notna()]
    values = rows[column].to_numpy()
    if len(values) < 3:
        raise InputError("It lists under three beats. Export it again, or leave it out.")
    unit = named_time_unit(f"{column} {file.unit_of(column)}")
    steps = np.diff(values)
    clock_s: float | None = None
    if np.mean(steps > 0) > 0.9 and np.ptp(values) > values.min() * 1e-12 + 2 * np.median(steps):
        if (steps <= 0).any():
            raise InputError(
                f"Line {rows.index[np.argmax(steps <= 0) + 1]}: this beat is not later than the "
                "one before. Sort the beats, and remove those that are listed twice."
            )
        times_s = values / _per_second_of_beats(values, unit, options)
        intervals_s, what = np.diff(times_s, prepend=np.nan), "the times of beats"
        # Beats that are timed from a recording's start keep that start.
        clock_s = times_s[0] if is_wall_clock(times_s[0]) else 0.0
        beats = BeatList(times_s - clock_s, intervals_s)
    else:
        per_second, what = _per_second(values, unit), "intervals between beats"
        intervals_s, ends_s = values / per_second, totals / per_second
        if time in others:
            stamps_unit = options.time_unit or named_time_unit(str(time))
            stamps = rows[time].ffill().bfill()
            ends_s = read_stamps(stamps, stamps_unit, _BEATS, file.path).time_s
        else:
            _refuse_emptied_rows(lines)
        beats = beats_of_intervals(ends_s, intervals_s)
        if time in others:
            clock_s = float(beats.times_s[0])
            beats = beats._replace(times_s=beats.times_s - clock_s)
        if blocker := file.find("blocker"):  # Polar's flag for movement.
            listed_s = beats.intervals_s[~np.isnan(beats.intervals_s)]
            listed_s[rows[blocker].to_numpy()[intervals_s > 0] > 0] = np.nan
            beats.intervals_s[~np.isnan(beats.intervals_s)] = listed_s
    kind = "pulse" if _PULSE_WORDS & set(words(column)) else "ecg"
    unused = [name for name in file.columns if name not in (column, *others)]
    notes = [f"The numbers were read as {what}, and give the input {kind}.", *unused_note(unused)]
    is_local = is_dated and has_local_dates(file, str(time))
    all_notes = (*reading_notes, *notes)
    return Body({}, {kind: beats}, clock_s=clock_s, is_local=is_local, notes=all_notes)


def _refuse_emptied_rows(lines: np.ndarray) -> None:
    """Without stamps, a row that was emptied cannot be told from one that only adds space."""
    steps = np.diff(lines)
    before = np.flatnonzero(steps > steps.min())
    if len(before) > _MOST_STRAY_ROWS and np.ptp(np.diff(before)):
        raise InputError(
            f"Line {lines[before[0]] + 1} is empty, as are lines in {len(before) - 1} more places. "
            "Write NaN where an interval was struck out, so that later beats keep their times, "
            "and delete the other empty rows."
        )


def beats_of_intervals(ends_s: np.ndarray, intervals_s: np.ndarray) -> BeatList:
    """Beats from intervals and their stamps. Where the stamps leap, beats were left out.

    >>> beats_of_intervals(np.array([1.0, 2, 3, 9]), np.ones(4)).times_s.tolist()
    [0.0, 1.0, 2.0, 3.0, 8.0, 9.0]
    """
    ends_s, intervals_s = ends_s[intervals_s > 0], intervals_s[intervals_s > 0]
    totals_s = np.cumsum(intervals_s)
    # A packet's stamp tells only when the last of its intervals ended.
    lasts = np.flatnonzero(np.abs(np.diff(ends_s, append=np.inf)) > _ONE_PACKET_S)
    lateness_s = np.repeat((ends_s - totals_s)[lasts], np.diff(lasts, prepend=-1))
    if (np.diff(ends_s) < -2 * _LATEST_ARRIVAL_S).any():
        raise InputError("Its time stamps run backwards. Sort the rows by time.")
    leaps_s = np.diff(lateness_s)
    is_exact = np.mean(np.abs(leaps_s[lasts[:-1]]) < _EXACT_S) > 0.5 if len(lasts) > 1 else True
    starts = np.flatnonzero(np.append(True, leaps_s > (0.2 if is_exact else _LATEST_ARRIVAL_S)))
    offsets_s = [np.median(run) for run in np.split(lateness_s, starts[1:])]
    times_s = totals_s + np.repeat(offsets_s, np.diff(starts, append=len(ends_s)))
    times_s = np.insert(times_s, starts, times_s[starts] - intervals_s[starts])
    return BeatList(np.maximum.accumulate(times_s), np.insert(intervals_s, starts, np.nan))


def _per_second(intervals: np.ndarray, unit: str | None) -> float:
    usual = float(np.median(intervals))
    for one in [unit] if unit else ["s", "ms"]:
        if _USUAL_INTERVAL_S[0] <= usual / UNITS_PER_SECOND[one] <= _USUAL_INTERVAL_S[1]:
            return UNITS_PER_SECOND[one]
    raise InputError(
        f"Its beats lie {usual:g} {unit or 's or ms'} apart, which no heart does. List intervals "
        "in seconds or milliseconds; for samples, add a header that names the signal, such as ECG."
    )


def _per_second_of_beats(times: np.ndarray, unit: str | None, options: BodyOptions) -> float:
    steps = np.diff(times)
    if unit := unit or options.time_unit or unix_unit(times[0]):
        return _per_second(steps, unit)
    if np.median(steps) <= _USUAL_INTERVAL_S[1]:
        return _per_second(steps, "s")
    if not options.rate_hz:
        raise InputError(
            "Its beats may be counted in milliseconds or in samples. Under [body] in study.toml, "
            'give time_unit = "ms", or the rate_hz of the samples.'
        )
    return options.rate_hz * _per_second(steps / options.rate_hz, "s")
