"""SMI's exports: samples and events from the IDF converter, and BeGaze's tables of both."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from affectkit.io.gaze.columns import (
    column_key,
    configured_roles,
    from_events,
    from_samples,
    kinds_of,
    label_markers,
    load,
    match_columns,
    preamble_value,
    stated_size,
    take_rows,
    time_to_seconds,
)
from affectkit.io.gaze.options import GazeOptions
from affectkit.io.gaze.raw import RawGaze
from affectkit.io.tables import Layout, SampleFile
from affectkit.signals.gaze.recording import Screen
from affectkit.signals.recording import Marker

HEADER_NAMES = ("Time", "Type", "Trial", "RecordingTime [ms]", "Event Duration [ms]")
EYE_WORDS = {"left_": "(l|left)", "right_": "(r|right)", "": "(b|binocular)?"}
SAMPLES = {
    "time": "time recordingtimems",
    "type": "type",
    "block": "trial",
    "x": "<eye>porxpx pointofregard<eye>xpx",
    "y": "<eye>porypx pointofregard<eye>ypx",
    "event": "<eye>eventinfo category<eye>",
    "event_index": "index<eye>",
    "group": "categorygroup",
    "stimulus": "stimulus",
    "marker": "trigger",
}
PUPILS = {
    "mm": "<eye>(mapped|pupil)diametermm pupildiameter<eye>mm",
    "px": "<eye>diax?px pupilsize<eye>xpx",
}
EVENTS = {
    "time": "start eventstartrawtimems eventstarttrialtimems",
    "duration": "duration eventdurationms",
    "event": "eventtype category",
    "side": "eyelr",
    "x": "locationx startlocx (fixation|visualintake)positionxpx",
    "y": "locationy startlocy (fixation|visualintake)positionypx",
    "end_x": "endlocx",
    "end_y": "endlocy",
    "amplitude_deg": "amplitude saccadeamplitude",
    "peak_speed_deg_s": "peakspeed saccadevelocitypeaks",
    "pupil": "avgpupilsizex",
}
EVENT_HEADER = re.compile(r"^\W*Table\sHeader\sfor\s(\w+).*\n(Event\sType(\W).*)", re.M | re.I)
MESSAGE_START = re.compile(r"^#\s*Message:\s*")


def recognises(file: SampleFile) -> bool:
    own = "[lrb](porxpx|diax?px|(mapped|pupil)diametermm) recordingtimems eventstart.*timems"
    times = f"{SAMPLES['time']} {EVENTS['time']}"
    return len(match_columns(file.columns, {"own": own, "time": times})) == 2


def read(file: SampleFile, options: GazeOptions) -> RawGaze:
    roles = match_columns(file.columns, SAMPLES, EYE_WORDS)
    if "time" not in roles:
        return _events(file, per_second=1e3)
    pupils = {
        unit: match_columns(file.columns, {"pupil": names}, EYE_WORDS)
        for unit, names in PUPILS.items()
    }
    pupil_unit = "mm" if pupils["mm"] else "px"
    roles |= pupils[pupil_unit] | configured_roles(options)
    file, markers = _without_messages(file)
    columns, notes = load(file, roles, ("type", "group", "stimulus"))
    unit = "ms" if column_key(roles["time"]).endswith("ms") else "us"
    time_to_seconds(columns, unit, file.path, options, notes)
    if "group" in columns:
        columns = take_rows(columns, columns["group"] == "Eye")
    raw = from_samples(columns, file.path, options, notes)
    raw.markers += markers
    if "stimulus" in columns:
        announced = {marker.label for marker in markers}
        shown = label_markers(raw.time_s, columns["stimulus"])
        raw.markers += [marker for marker in shown if marker.label not in announced]
    raw.pupil_unit, raw.screen = pupil_unit, _screen(file.preamble)
    raw.head_mounted = "both" in raw.positions and roles["x"].startswith(
        ("B ", "Point of Regard B")
    )
    return raw


def is_event_list(text: str) -> bool:
    head = text[:20_000]
    return "header" in head.lower() and bool(EVENT_HEADER.search(head))


def read_event_list(text: str, path: Path, options: GazeOptions) -> RawGaze:
    """Each kind of event has its own header, and their rows are mixed below them all."""
    raw = RawGaze(path, screen=_screen(text[:20_000]), pupil_unit="px")
    lines = text.split("\n")
    numbers_of_kind = defaultdict(list)
    for number, line in enumerate(lines, start=1):
        numbers_of_kind[line.lstrip('"')[:4].casefold()].append(number)
    for kind, header, separator in EVENT_HEADER.findall(text[:20_000]):
        numbers = numbers_of_kind[kind[:4].casefold()]
        rows = [lines[number - 1] for number in numbers]
        if kind.casefold() == "user":
            row_pattern = re.compile(rf"(?:.*?{re.escape(separator)}){{3}}(\d+).(.*)")
            for found in filter(None, map(row_pattern.match, rows)):
                raw.markers.append(_message(found[1], found[2], separator))
        elif rows and kinds_of(np.array([kind], dtype=object))[0]:
            names = tuple(name.strip() for name in header.split(separator))
            layout = Layout(separator, 0, names, rows[0].count(separator) + 1)
            body = "\n".join(rows).encode() + (b"" if numbers[-1] == len(lines) else b"\n")
            raw.add(_events(SampleFile(path, layout, "", body, np.array(numbers)), 1e6))
    return raw


def _events(file: SampleFile, per_second: float) -> RawGaze:
    needed = {"time": "Start", "duration": "Duration", "event": "Event Type"}
    roles = needed | match_columns(file.columns, EVENTS)
    columns, notes = load(file, roles, ["side"], ragged=True)
    columns["time"], columns["duration"] = (
        columns["time"] / per_second,
        columns["duration"] / per_second,
    )
    sides = np.char.lower(columns.get("side", columns["event"]).astype(str))
    left = np.char.endswith(sides, " l") | (sides == "left")
    right = np.char.endswith(sides, " r") | (sides == "right")
    columns["eye"] = np.select([left, right], ["left", "right"], "both")
    return from_events(columns, file.path, notes)


def _without_messages(file: SampleFile) -> tuple[SampleFile, list[Marker]]:
    """Lift out the rows of type MSG, whose text stands in a column of numbers."""
    separator = re.escape(file.layout.separator).encode()
    markers = []

    def lift(row: re.Match[bytes]) -> bytes:
        markers.append(_message(row[1].decode(), row[2].decode(), file.layout.separator))
        return b""

    row_pattern = rb'(?m)^"?(\d+)"?%b *"?MSG"?%b[^%b\n]*%b?(.*)' % ((separator,) * 4)
    body = re.sub(row_pattern, lift, file.body) if b"MSG" in file.body else file.body
    return SampleFile(file.path, file.layout, file.preamble, body), markers


def _message(time_us: str, text: str, separator: str) -> Marker:
    return Marker(float(time_us) / 1e6, MESSAGE_START.sub("", text.strip(f' "{separator}')))


def _screen(preamble: str) -> Screen:
    def size(name: str) -> tuple[float, float] | None:
        return stated_size(preamble_value(preamble, name).replace(",", " "))

    distance = re.search(r"[1-9]\d*", preamble_value(preamble, "Head Distance [mm]"))
    distance_mm = float(distance[0]) if distance else None
    return Screen(size("Calibration Area"), size("Stimulus Dimension [mm]"), distance_mm)
