"""EyeLink ASC files, as SR Research's edf2asc writes them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from affectkit.errors import InputError
from affectkit.io.gaze.options import GazeOptions
from affectkit.io.gaze.raw import RawGaze
from affectkit.io.tables import CUT_ROW_NOTE, Layout, SampleFile
from affectkit.signals.gaze.recording import Screen
from affectkit.signals.recording import Marker

SIGN = re.compile(r"^(\*\* (CONVERTED FROM|VERSION: EYELINK)|(MSG|START)\s+\d|EFIX [LR])", re.M)
EYE_OF_WORD = {"LEFT": "left", "RIGHT": "right", "L": "left", "R": "right"}
# What follows the eye, start, end and duration on each event's line.
EVENTS = {
    "EFIX": ("fixation", ("x", "y", "pupil")),
    "ESACC": ("saccade", ("x", "y", "end_x", "end_y", "amplitude_deg", "peak_speed_deg_s")),
    "EBLINK": ("blink", ()),
}
OFFSET = re.compile(r"(-?\d{1,5})\s+(\S.*)")
NEGATIVE_OFFSET = re.compile(r"-\d+\s+[^\d\s.-]")
MOST_FIELDS = 40
HREF_DISTANCE = 15_000  # to the plane on which head-referenced positions lie, in their own unit

Entry = tuple[int, list[str]]
"""A line's number and its words."""


@dataclass
class _Lines:
    """A file's lines: an array of them all, and by keyword the few that are not samples."""

    path: Path
    array: pa.Array
    is_sample: np.ndarray
    entries: dict[str, list[Entry]] = field(default_factory=lambda: defaultdict(list))

    def numbers(self, entries: list[Entry], first: int, *names: str) -> dict[str, np.ndarray]:
        """Parse some words of each line, from the `first` on."""
        if not entries:
            return dict.fromkeys(names, np.empty(0))
        rows = ("\t".join(words[first : first + len(names)]) or "nan" for _, words in entries)
        body = "\n".join(rows).encode() + b"\n"
        return self.parse(body, np.array([line for line, _ in entries]), names, len(names))

    def parse(
        self, body: bytes, lines: np.ndarray, names: Sequence[str], width: int
    ) -> dict[str, np.ndarray]:
        """Parse the first fields of tab-separated rows, which usually have `width` of them."""
        layout = Layout("\t", 0, (*names, *[""] * MOST_FIELDS), width)
        frame, _ = SampleFile(self.path, layout, "", body, lines).read(names, ragged=True)
        frame = frame if len(frame) == len(lines) else frame.reindex(lines)
        return {name: frame[name].to_numpy() for name in names}


def is_asc(text: str) -> bool:
    head = text[:20_000]
    # Looking for a letter of each sign is much quicker than trying the pattern at every place.
    return any(letter in head for letter in "*SX") and bool(SIGN.search(head))


def read(text: str, path: Path, options: GazeOptions) -> RawGaze:
    raw = RawGaze(path, keeps_lost_rows=True)
    if cut_characters := _cut_end(text[-2000:]):
        text = text[:-cut_characters]
        raw.notes.append(CUT_ROW_NOTE)
    lines = _split(text, path)
    entries = lines.entries
    _add_samples(raw, lines)
    raw.blocks_s = (lines.numbers(entries["START"], 1, "time")["time"] / 1000).tolist()
    _add_events(raw, lines)
    _add_markers(raw, lines, has_offsets="** SREB" in text[:2000])
    kinds = {words[1] for _, words in entries["PUPIL"] if len(words) > 1}
    if len(kinds) > 1:
        raise InputError(f"{path}: its blocks mix pupil area and diameter. Split the file.")
    raw.pupil_unit = "arbitrary" if kinds == {"DIAMETER"} else "area"
    raw.screen = _screen(lines)
    if raw.screen.px_per_deg and not (
        options.px_per_deg or (options.screen_mm and options.distance_mm)
    ):
        raw.notes.append("Degrees rest on the screen and distance set in the EyeLink tracker.")
    recorded = {words[1] for _, words in entries["SAMPLES"] if len(words) > 1}
    if recorded & {"HREF", "PUPIL"}:
        _convert_off_screen(raw, recorded)
    return raw


def _cut_end(tail: str) -> int:
    """The length of a last line that stops short, with what follows it; else 0."""
    *above, last = tail.rstrip().split("\n")
    if last[:1].isdigit():
        samples = [line for line in above[1:] if line[:1].isdigit()]
        is_cut = bool(samples) and len(last.split()) < len(samples[-1].split())
    else:
        is_cut = not tail.endswith("\n") and last.startswith(tuple(EVENTS))
    return len(tail) - len(tail.rstrip()) + len(last) if is_cut else 0


def _split(text: str, path: Path) -> _Lines:
    content = np.frombuffer(text.encode() + b"\n", np.uint8)
    offsets = np.append(0, np.flatnonzero(content == ord("\n")) + 1)
    array = pa.LargeStringArray.from_buffers(
        len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(content)
    )
    first_bytes = content[offsets[:-1]]
    lines = _Lines(path, array, (first_bytes >= ord("0")) & (first_bytes <= ord("9")))
    rows = np.flatnonzero((first_bytes >= ord("A")) & (first_bytes <= ord("Z")))
    for number, line in zip((rows + 1).tolist(), array.take(rows).to_pylist(), strict=True):
        words = line.split(maxsplit=2 if line.startswith("MSG") else -1)
        lines.entries[words[0]].append((number, words))
    return lines


def _rows_by_eyes(lines: _Lines, notes: list[str]) -> dict[tuple[str, ...], np.ndarray]:
    """Which lines are samples, for each choice of eyes that the recording blocks make."""
    starts = lines.entries["START"]
    if not starts and lines.is_sample.any():  # converted with samples only
        words = lines.array[int(lines.is_sample.argmax())].as_py().split()
        notes.append("The file does not say which eyes it holds; its columns were counted.")
        flags = [word for word in words if re.fullmatch(r"[.A-Z]{3}|[.A-Z]{5}", word)]
        binocular = len(flags[0]) == 5 if flags else len(words) >= 7
        return {("left", "right") if binocular else ("both",): lines.is_sample}
    rows: dict[tuple[str, ...], np.ndarray] = {}
    # A block runs to the next START if its END is missing. Digits outside are from messages.
    edges = np.sort([*(line for line, _ in starts + lines.entries["END"]), len(lines.array) + 1])
    for line, words in starts:
        eyes = tuple(EYE_OF_WORD[word] for word in ("LEFT", "RIGHT") if word in words)
        block = slice(line, edges[np.searchsorted(edges, line, side="right")])
        if lines.is_sample[block].any():
            inside = rows.setdefault(eyes or ("both",), np.zeros(len(lines.array), dtype=bool))
            inside[block] = lines.is_sample[block]
    return rows


def _add_samples(raw: RawGaze, lines: _Lines) -> None:
    rows_by_eyes = _rows_by_eyes(lines, raw.notes)
    if not rows_by_eyes:
        return
    is_sample = np.any(list(rows_by_eyes.values()), axis=0)
    raw.lines = np.flatnonzero(is_sample) + 1
    time_ms = np.full(len(raw.lines), np.nan)
    for eyes, rows in rows_by_eyes.items():
        frame = _parse_samples(lines, rows, eyes)
        places = slice(None) if len(rows_by_eyes) == 1 else rows[is_sample]
        time_ms[places] = frame["time"]
        for eye in eyes:
            points = raw.positions.setdefault(eye, np.full((len(time_ms), 2), np.nan))
            points[places, 0], points[places, 1] = frame[f"{eye} x"], frame[f"{eye} y"]
            sizes = raw.pupils.setdefault(eye, np.full(len(time_ms), np.nan))
            sizes[places] = frame[f"{eye} pupil"]
    repeats = np.diff(time_ms) == 0
    if repeats.sum() > len(repeats) / 4:  # 2,000 Hz in whole milliseconds
        time_ms[1:] += repeats / 2
    raw.time_s = time_ms / 1000


def _parse_samples(lines: _Lines, rows: np.ndarray, eyes: tuple[str, ...]) -> dict[str, np.ndarray]:
    """Time and each eye's three fields. Speeds, flags and the remote target follow, unread."""
    samples = lines.array.filter(rows)
    if "\t" not in samples[0].as_py():
        samples = pc.replace_substring_regex(samples, "[ \t]+", "\t")
    names = ["time", *(f"{eye} {what}" for eye in eyes for what in ("x", "y", "pupil"))]
    width = samples[len(samples) // 2].as_py().count("\t") + 1
    size = pc.sum(pc.binary_length(samples)).as_py()
    body = samples.buffers()[2][:size].to_pybytes()
    return lines.parse(body, np.flatnonzero(rows) + 1, names, width)


def _add_events(raw: RawGaze, lines: _Lines) -> None:
    for keyword, (kind, names) in EVENTS.items():
        entries = lines.entries[keyword]
        events = lines.numbers(entries, 2, "start", "end", "duration", *names)
        eyes = np.array([EYE_OF_WORD.get("".join(words[1:2]), "both") for _, words in entries], str)
        times = {"onset_s": events["start"] / 1000, "duration_s": events["duration"] / 1000}
        raw.events.append({"kind": kind, "eye": eyes, **times, **events})


def _add_markers(raw: RawGaze, lines: _Lines, has_offsets: bool) -> None:
    """Experiment Builder starts a message with the milliseconds by which it came late."""
    messages = lines.entries["MSG"]
    # 0 is the port at rest, or a button's release.
    signals = [
        entry for entry in lines.entries["INPUT"] + lines.entries["BUTTON"] if entry[1][-1] != "0"
    ]
    labels = ["".join(words[2:]).strip() for _, words in messages]
    labels += [" ".join([words[0], *words[2:3]]) for _, words in signals]
    times_ms = [lines.numbers(part, 1, "time")["time"].tolist() for part in (messages, signals)]
    has_offsets = has_offsets or any(map(NEGATIVE_OFFSET.match, labels))
    for time_ms, label in zip(chain(*times_ms), labels, strict=True):
        if has_offsets and (offset := OFFSET.fullmatch(label)):
            raw.markers.append(Marker((time_ms - int(offset[1])) / 1000, offset[2]))
            raw.notes.append("Messages that begin with a time offset were moved by it.")
        else:
            raw.markers.append(Marker(time_ms / 1000, label))


def _screen(lines: _Lines) -> Screen:
    size_px = None
    corners = re.compile(r"(GAZE|DISPLAY)_COORDS[\s=]+" + r"(-?\d+)(?:[.,]\d*)?\s+" * 4)
    found = [
        corners.search(words[-1]) for _, words in lines.entries["MSG"] if "_COORDS" in words[-1]
    ]
    if stated := max(filter(None, found), key=lambda match: match[1] == "GAZE", default=None):
        left, top, right, bottom = map(float, stated.groups()[1:])
        # The corners are meant to be inclusive, but many scripts send the width and height.
        width, height = (side + side % 2 for side in (right - left, bottom - top))
        size_px = (width, height) if width > 0 and height > 0 else None
    ends = [
        (line, words[words.index("RES") :])
        for line, words in lines.entries["END"]
        if "RES" in words
    ]
    scales = np.column_stack([*lines.numbers(ends, 1, "across", "down").values()])
    scales = scales[(scales > 0).all(axis=1)]
    if not len(scales) or not size_px:
        return Screen(size_px)
    across, down = np.median(scales, axis=0).tolist()
    return Screen(size_px, px_per_deg=(across, down))


def _convert_off_screen(raw: RawGaze, recorded: set[str]) -> None:
    """Handle samples that are head-referenced or raw camera positions, not gaze on the screen."""
    raw.events = [
        {name: values for name, values in events.items() if not name.endswith(("x", "y"))}
        for events in raw.events
    ]
    if recorded == {"HREF"}:
        raw.position_unit, raw.head_mounted = "rad", True
        raw.positions = {eye: np.arctan(xy / HREF_DISTANCE) for eye, xy in raw.positions.items()}
    else:
        raw.positions = {}
        raw.notes.append("The samples hold raw camera positions, not gaze; those were left out.")
