"""Synchronisation of streams that were recorded on different clocks."""

from collections.abc import Sequence
from itertools import compress, pairwise, product
from typing import NamedTuple

import numpy as np

from affectkit.errors import InputError
from affectkit.signals.recording import Marker, date_order_hint, is_wall_clock
from affectkit.study.counts import STATE_ONE_CLOCK, on_one_clock
from affectkit.study.markers import MarkerOptions, first_match, marker_key
from affectkit.study.sources import Outline, Part

JITTER_S = 0.06  # How far apart two devices may log one event: a few frames of a screen.
MOST_DRIFT = 2e-3  # Quartz clocks differ by 1e-4 at most; rounded frame rates by 1e-3.
SHORTEST_DRIFT_S = 20  # Over a shorter span, drift cannot be told from jitter.
ANCHORS = 8  # How many markers are tried as the first pair.
MOST_MARKERS = 400  # More would cost memory, and add no precision that matters.
_MEETING_S = 0.25  # Markers this near bear out a common start, even if they fit no clock.
_FEWEST_IN_RHYTHM, _MOST_IN_RHYTHM = 6, 80  # Fewer could match by chance; more add only cost.
_MOST_OVERLAP_S = 1  # Allows for drift in a part whose clock was fitted without it.


class NoClockFits(InputError):
    """The files cannot be lined up by what they hold, so the user has to say when one began."""


class ClockMap(NamedTuple):
    """A linear map from the leading stream's time to another's; `basis` says how it was found."""

    offset_s: float
    ratio: float
    basis: str

    def at(self, leading_s: float) -> float:
        return self.offset_s + self.ratio * leading_s


class Link(NamedTuple):
    """A clock map, and the stretch of the leading stream for which it holds."""

    clock: ClockMap
    start_s: float
    stop_s: float
    stops_at_break: bool


def link_by_markers(leading: Outline, other: Outline, options: MarkerOptions) -> list[Link]:
    """Fit a clock to each part between breaks. A part that cannot be placed gets no link."""
    markers = _shared(_sync_markers(leading, options), _sync_markers(other, options))
    first_keys, second_keys = ([marker_key(one.label) for one in some] for some in markers)
    links, errors = [], []
    for parts in product(leading.parts(), other.parts()):
        inside = [
            [stream.part_at(one.time_s) == part for one in some]
            for some, part, stream in zip(markers, parts, (leading, other), strict=True)
        ]
        if first_keys == second_keys:  # Neither missed a marker, so they pair in order.
            inside = [list(map(all, zip(*inside, strict=True)))] * 2
        try:
            clock = fit_clock(*map(list, map(compress, markers, inside)))
        except InputError as error:
            errors.append(error)
        else:
            links += [_link(clock, leading, other, *parts)] if clock else []
    if errors and not links:
        raise errors[0]
    for earlier, later in pairwise(links):
        # Time is lost at a break, never gained, and a pairing that says otherwise is chance.
        lost_s = later.clock.at(later.start_s) - earlier.clock.at(later.start_s)
        if (lost_s if leading.breaks_s else -lost_s) < -_MOST_OVERLAP_S:
            raise InputError(
                "By their markers, the parts of the paused recording are out of order. Under "
                "[markers] in study.toml, name as `sync` markers that both files have in each "
                "part, or give each stream's own onsets in the table, such as gaze_onset."
            )
    return links


def link_by_start(clock: ClockMap, leading: Outline, other: Outline, at_s: float = 0) -> list[Link]:
    """Extend a clock that holds at `at_s` of the leading stream over breaks of known length."""
    own_s = max((start_s for start_s in leading.breaks_s if start_s <= at_s), default=0.0)
    known_s = {0.0: 0.0, **leading.lost_s}
    leading_lost_s = (
        {start_s: lost_s - known_s[own_s] for start_s, lost_s in known_s.items()}
        if own_s in known_s
        else {own_s: 0.0}
    )
    other_lost_s = {0.0: 0.0, **other.lost_s}
    links = []
    for part, other_part in product(leading.parts(), other.parts()):
        if part[0] in leading_lost_s and other_part[0] in other_lost_s:
            offset_s = clock.offset_s + leading_lost_s[part[0]] - other_lost_s[other_part[0]]
            links.append(_link(clock._replace(offset_s=offset_s), leading, other, part, other_part))
    return links


def _link(clock: ClockMap, leading: Outline, other: Outline, part: Part, other_part: Part) -> Link:
    first_s, last_s = ((at_s - clock.offset_s) / clock.ratio for at_s in other_part)
    is_break = part[1] in leading.breaks_s if part[1] < last_s else other_part[1] in other.breaks_s
    return Link(clock, max(part[0], first_s), min(part[1], last_s), is_break)


def _shared(*both: list[Marker]) -> list[list[Marker]]:
    """The markers whose labels both streams have; all of them if there are none."""
    keys = set.intersection(*({marker_key(one.label) for one in some} for some in both))
    return [[one for one in some if not keys or marker_key(one.label) in keys] for some in both]


def share_markers(leading: Outline, other: Outline, options: MarkerOptions) -> bool:
    first, second = (
        {marker_key(marker.label) for marker in _sync_markers(one, options)}
        for one in (leading, other)
    )
    return bool(first & second)


def markers_meet(leading: Outline, other: Outline, options: MarkerOptions) -> bool:
    """Whether most markers fall on the same second in both files, as if they began together."""
    fewer, more = sorted(
        _shared(_sync_markers(leading, options), _sync_markers(other, options)), key=len
    )
    keys, other_keys = _keys(fewer), _keys(more)
    other_s, by_label = np.array([one.time_s for one in more]), bool(set(keys) & set(other_keys))
    met = sum(
        np.abs((other_s[other_keys == key] if by_label else other_s) - one.time_s).min()
        <= _MEETING_S
        for one, key in zip(fewer, keys, strict=True)
    )
    return met > len(fewer) / 2 and (by_label or met >= _FEWEST_IN_RHYTHM)


def share_rhythm(leading: Outline, other: Outline) -> bool:
    """Whether nearly all markers of one file come at the intervals of the other's, by any name."""
    fewer_s, more_s = sorted(
        (np.unique([marker.time_s for marker in one.markers]) for one in (leading, other)), key=len
    )
    # Among many more markers, any few would find partners.
    if len(fewer_s) < _FEWEST_IN_RHYTHM or len(more_s) > min(len(fewer_s), _MOST_IN_RHYTHM) ** 2:
        return False
    fewer_s = fewer_s[:_MOST_IN_RHYTHM]
    paired_s = _pairings(fewer_s, np.zeros(len(fewer_s)), more_s, np.zeros(len(more_s)))
    return bool(np.isfinite(paired_s).mean(axis=1).max() >= 0.9)


def _keys(markers: Sequence[Marker]) -> np.ndarray:
    return np.array([marker_key(marker.label) for marker in markers])


def by_time_stamps(leading: Outline, other: Outline, is_one_clock: bool) -> ClockMap:
    """Unless it is known that there `is_one_clock`, stamps without a date have to show it."""
    are_alike = is_wall_clock(leading.clock_s) == is_wall_clock(other.clock_s)
    if leading.clock_s is None or other.clock_s is None or not are_alike:
        raise NoClockFits(
            "They share neither markers nor a clock, so they cannot be lined up. Under [markers] "
            'in study.toml, say which markers are the same event (same = {clip_on = "S 1"}).'
        )
    lead_s = other.clock_s - leading.clock_s
    if leading.stamps().overlap_s(other.stamps()) <= 0:
        raise NoClockFits(
            f"They do not overlap: by their time stamps one starts {abs(lead_s):.6g} s after the "
            "other, and they share no markers. Check that both are of the same sitting."
            + date_order_hint(lead_s)
        )
    is_one_clock |= is_wall_clock(leading.clock_s)
    if not (is_one_clock or on_one_clock(leading.stamps(), other.stamps())):
        raise NoClockFits(
            f"They share no markers, and their stamps begin at {leading.clock_s:.6g} and "
            f"{other.clock_s:.6g} s, so each may count from its own start. {STATE_ONE_CLOCK}"
        )
    return ClockMap(-lead_s, 1.0, "their time stamps, taken to be on one clock")


def fit_clock(leading: Sequence[Marker], other: Sequence[Marker]) -> ClockMap | None:
    """Fit offset and drift to shared markers, some of which either stream may have missed.

    If the streams share no label, markers are paired by their intervals, and most must match.

    >>> leading = [Marker(0, "S 1"), Marker(40, "S 2"), Marker(100, "S 3")]
    >>> round(fit_clock(leading, [Marker(5, "1"), Marker(105.1, "3")]).at(40), 3)
    45.04
    """
    if min(len(leading), len(other)) > MOST_MARKERS:
        leading = [leading[at] for at in np.linspace(0, len(leading) - 1, MOST_MARKERS, dtype=int)]
    keys = [_keys(leading), _keys(other)]
    times_s = [np.array([marker.time_s for marker in one]) for one in (leading, other)]
    shared = set(keys[0]) & set(keys[1])
    if shared:
        kept = [np.isin(one, list(shared)) for one in keys]
        keys, times_s = (
            [one[kept[side]] for side, one in enumerate(both)] for both in (keys, times_s)
        )
        needed = min(map(len, keys)) // 2 + 1
    elif min(map(len, keys)) >= 4:
        keys = [np.zeros(len(one)) for one in keys]
        needed = max(4, min(map(len, keys)) // 2 + 1)
    else:
        return None
    pairings = _pairings(times_s[0], keys[0], times_s[1], keys[1])
    counts = np.isfinite(pairings).sum(axis=1)
    if counts.max() < needed:
        if not shared:
            return None
        raise NoClockFits(
            f"Their markers share labels, but just {counts.max()} of {min(map(len, keys))} come at "
            "the same intervals. Check that both files are of the same sitting."
        )
    offset_s, ratio = _best_line(times_s[0], pairings[counts == counts.max()])
    basis = "the markers they share" if shared else "the rhythm of their differently named markers"
    drift = "offset and drift" if ratio != 1 else "offset only"
    return ClockMap(offset_s, ratio, f"{basis} ({drift})")


def _sync_markers(recording: Outline, options: MarkerOptions) -> list[Marker]:
    markers = sorted(options.respelt(recording.markers))
    return [one for one in markers if not options.sync or first_match(one.label, options.sync)]


def _pairings(
    times_s: np.ndarray, keys: np.ndarray, other_s: np.ndarray, other_keys: np.ndarray
) -> np.ndarray:
    """For each guess at one pair, the other stream's time of every marker; NaN where it has none.

    A guess updates its offset at each marker that it matches, and so follows the drift.
    """
    partners_s = {key: other_s[other_keys == key] for key in set(keys)}
    anchors = np.unique(np.linspace(0, len(times_s) - 1, ANCHORS).astype(int))
    offsets_s = np.concatenate([partners_s[keys[at]] - times_s[at] for at in anchors])
    last_hits_s = np.repeat(times_s[anchors], [len(partners_s[keys[at]]) for at in anchors])
    paired_s = np.full((len(offsets_s), len(times_s)), np.nan)
    for place, (time_s, key) in enumerate(zip(times_s, keys, strict=True)):
        candidates_s, expected_s = partners_s[key], time_s + offsets_s
        midpoints_s = (candidates_s[1:] + candidates_s[:-1]) / 2
        nearest_s = candidates_s[np.searchsorted(midpoints_s, expected_s)]
        hit = np.abs(nearest_s - expected_s) <= JITTER_S + MOST_DRIFT * np.abs(time_s - last_hits_s)
        paired_s[hit, place] = nearest_s[hit]
        offsets_s[hit], last_hits_s[hit] = nearest_s[hit] - time_s, time_s
    return paired_s


def _best_line(times_s: np.ndarray, pairings: np.ndarray) -> tuple[float, float]:
    """Offset and ratio of the best-fitting pairing; refused if another fits nearly as well."""
    distinct = np.unique(np.nan_to_num(pairings, nan=np.inf), axis=0)
    (error_s, offset_s, ratio), *others = sorted(_line(times_s, one) for one in distinct)
    if any(
        abs(other_offset_s - offset_s) > JITTER_S and other_error_s < 3 * error_s + 1e-3
        for other_error_s, other_offset_s, _ in others
    ):
        raise NoClockFits(
            "Their markers can be paired in more than one way. Under [markers] in study.toml, "
            'name one that occurs once in each (sync = "S 99"), or say which are the same event '
            '(same = {clip_on = "S 1"}).'
        )
    return offset_s, ratio


def _line(times_s: np.ndarray, paired_s: np.ndarray) -> tuple[float, float, float]:
    """Error, offset and ratio by least squares, refitted without the markers that came late."""
    times_s, paired_s = times_s[np.isfinite(paired_s)], paired_s[np.isfinite(paired_s)]
    degree = int(np.ptp(times_s) >= SHORTEST_DRIFT_S)
    lead_s, kept = paired_s - times_s, np.ones(len(times_s), dtype=bool)
    for _ in range(2):
        line = np.polyfit(times_s[kept] + (degree == 0), lead_s[kept], degree)
        errors_s = np.abs(lead_s - np.polyval(line, times_s))
        kept = errors_s <= 4 * np.median(errors_s) + 1e-6
    return float(errors_s.mean()), float(line[-1]), 1 + float(line[0]) * degree
