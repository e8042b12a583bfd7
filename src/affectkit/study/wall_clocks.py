"""Which streams are timed by date, and in which time zone."""

import math
import re
from collections.abc import Mapping

from affectkit.errors import InputError
from affectkit.io.body import BodyOptions, may_have_wall_clock
from affectkit.io.body.zones import unix_time_s
from affectkit.io.dates import has_date_field, has_local_date
from affectkit.signals.body.recording import SAME_ZONE_S
from affectkit.signals.recording import is_wall_clock
from affectkit.study.config import Config
from affectkit.study.sources import Outline, Source

_SAME_LENGTH_S = 2  # EDF is padded to whole records, and slow signals end on a whole sample.
_ZONE_STEP_S, _FARTHEST_ZONE_S = 1800, 14.5 * 3600
_DAY_S = 24 * 3600
_TIME_OF_DAY = re.compile(r"(?<![\d:])(?!0?0:)\d\d?:\d\d:\d\d")


def may_be_dated(source: Source) -> bool:
    """Judged by the file's name and first lines, so that opening a study stays quick."""
    is_file = source.in_memory is None and source.reader is None
    return is_file and may_have_wall_clock(source.path)


def are_dated(*streams: Outline) -> bool:
    return all(is_wall_clock(stream.clock_s) for stream in streams)


def are_equally_long(*streams: Outline, slack: float = 0.0) -> bool:
    shorter_s, longer_s = sorted(stream.duration_s for stream in streams)
    return longer_s - shorter_s <= max(_SAME_LENGTH_S, slack * longer_s)


def are_counted(*streams: Outline) -> bool:
    """Whether each has stamps without a date, such as the seconds since its device started."""
    return all(one.clock_s is not None and not is_wall_clock(one.clock_s) for one in streams)


def are_dated_by_header(*streams: Outline) -> bool:
    """Such a date may be the sitting's, which a file that was cut to its trial often keeps."""
    return are_dated(*streams) and any(has_date_field(one.source.path) for one in streams)


def dated_lead_s(pair: Mapping[str, Outline], config: Config) -> float:
    """How much later the second stream starts; the least such time, if a zone is unknown."""
    try:
        first_s, second_s = (one.clock_s or 0.0 for one in in_one_zone(pair, config))
    except InputError:
        first_s, second_s = (one.clock_s or 0.0 for one in pair.values())
        if abs(second_s - first_s) <= _FARTHEST_ZONE_S:
            return math.remainder(second_s - first_s, _ZONE_STEP_S)
    return second_s - first_s


def in_one_zone(streams: Mapping[str, Outline], config: Config) -> list[Outline]:
    """Two streams, by modality, with their dates in one time zone."""
    if not are_dated(*streams.values()):
        return list(streams.values())
    # The body's reader knows its own kind of date, and has applied the zone already.
    are_local = [
        one.is_local or (name != "body" and has_local_date(_some_rows(one.source)))
        for name, one in streams.items()
    ]
    if zone := config.table("body", BodyOptions).time_zone:
        return [
            one._replace(clock_s=unix_time_s(one.clock_s or 0.0, zone)) if is_local else one
            for one, is_local in zip(streams.values(), are_local, strict=True)
        ]
    first_s, second_s = (one.clock_s or 0.0 for one in streams.values())
    apart_s, longer_s = abs(first_s - second_s), max(one.duration_s for one in streams.values())
    # Files that lie farther apart overlap in no zone, and are refused for that.
    if SAME_ZONE_S < apart_s <= _FARTHEST_ZONE_S + longer_s and len(set(are_local)) > 1:
        raise InputError(
            f"By their time stamps they start {apart_s:.6g} s apart, but only one states its "
            "time zone. Give the other's under [body] in study.toml, such as time_zone = "
            f'"Europe/Berlin" or "UTC". If a date is wrong, add a column {list(streams)[1]}_onset.'
        )
    return list(streams.values())


def has_times_of_day(source: Source) -> bool:
    """Stamps such as 00:03:20 more likely count from the file's start, and are not taken."""
    return bool(_TIME_OF_DAY.search(_some_rows(source)))


def on_day_of(leading: Outline, other: Outline) -> Outline:
    """Give a stream that has only times of day the date that brings it nearest to a dated one."""
    if not (are_dated(leading) and are_counted(other) and has_times_of_day(other.source)):
        return other
    leading_s = leading.stamps().start_s
    lead_s = math.remainder(other.stamps().start_s - leading_s, _DAY_S)
    return other._replace(clock_s=leading_s + lead_s, is_local=True)


def _some_rows(source: Source) -> str:
    """A few rows of a table, from below any preamble; empty for any other source."""
    from affectkit.io.head import is_text, read_head

    if source.in_memory is not None or source.reader or not is_text(source.path):
        return ""
    return "\n".join(read_head(source.path).splitlines()[-3:])
