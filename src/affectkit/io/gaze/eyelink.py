"""EyeLink ASC files, as SR Research's edf2asc writes them."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from affectkit.errors import InputError
from affectkit.io.gaze.draft import Draft
from affectkit.io.gaze.options import GazeOptions
from affectkit.io.layout import Layout
from affectkit.io.samples import CUT_ROW_NOTE, SampleFile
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
MOST_SAMPLE_FIELDS = 40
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

    def numbers(self, entry: Entry, first: int, count: int) -> list[float]:
        line, words = entry
        try:
            wanted = (words[at].replace(",", ".") for at in range(first, first + count))
            return [np.nan if word == "." else float(word) for word in wanted]
        except (ValueError, IndexError):
            raise InputError(
                f"{self.path}, line {line}: this {words[0]} line lacks a number. Convert the EDF "
                "file again."
            ) from None


def is_asc(text: str) -> bool:
    return bool(SIGN.search(text[:20_000]))


def read(text: str, path: Path, options: GazeOptions) -> Draft:
    draft = Draft(path)
    if not text.endswith("\n") and not text[text.rfind("\n") + 1 :].startswith(
        ("END", "MSG", "INPUT")
    ):
        text = text[: text.rfind("\n") + 1]
        draft.notes.append(CUT_ROW_NOTE)
    lines = _split(text, path)
    entries = lines.entries
    _add_samples(draft, lines)
    _add_events(draft, lines)
    _add_markers(draft, lines, has_offsets="** SREB" in text[:2000])
    kinds = {words[1] for _, words in entries["PUPIL"] if len(words) > 1}
    if len(kinds) > 1:
        raise InputError(f"{path}: its blocks mix pupil area and diameter. Split the file.")
    draft.pupil_unit = "arbitrary" if kinds == {"DIAMETER"} else "area"
    draft.screen = _screen(lines)
    if draft.screen.px_per_deg and not (
        options.px_per_deg or (options.screen_mm and options.distance_mm)
    ):
        draft.notes.append("Degrees rest on the screen and distance set in the EyeLink tracker.")
    recorded = {words[1] for _, words in entries["SAMPLES"] if len(words) > 1}
    if recorded & {"HREF", "PUPIL"}:
        _leave_screen(draft, recorded)
    return draft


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
    edges = sorted([line for line, _ in starts + lines.entries["END"]] + [len(lines.array)])
    for line, words in starts:
        eyes = tuple(EYE_OF_WORD[word] for word in ("LEFT", "RIGHT") if word in words)
        block = slice(line, edges[np.searchsorted(edges, line, side="right")])
        if lines.is_sample[block].any():
            inside = rows.setdefault(eyes or ("both",), np.zeros(len(lines.array), dtype=bool))
            inside[block] = lines.is_sample[block]
    return rows


def _add_samples(draft: Draft, lines: _Lines) -> None:
    rows_by_eyes = _rows_by_eyes(lines, draft.notes)
    if not rows_by_eyes:
        return
    is_sample = np.any(list(rows_by_eyes.values()), axis=0)
    draft.lines = np.flatnonzero(is_sample) + 1
    time_ms = np.full(len(draft.lines), np.nan)
    for eyes, rows in rows_by_eyes.items():
        frame = _parse_samples(lines, rows, eyes)
        places = slice(None) if len(rows_by_eyes) == 1 else rows[is_sample]
        time_ms[places] = frame["time"]
        for eye in eyes:
            points = draft.positions.setdefault(eye, np.full((len(time_ms), 2), np.nan))
            points[places, 0], points[places, 1] = frame[f"{eye} x"], frame[f"{eye} y"]
            sizes = draft.pupils.setdefault(eye, np.full(len(time_ms), np.nan))
            sizes[places] = frame[f"{eye} pupil"]
    repeats = np.diff(time_ms) == 0
    if repeats.mean() > 0.25 if len(repeats) else False:  # 2,000 Hz in whole milliseconds
        time_ms[1:] += repeats / 2
    draft.time_s = time_ms / 1000


def _parse_samples(lines: _Lines, rows: np.ndarray, eyes: tuple[str, ...]) -> dict[str, np.ndarray]:
    """Time and each eye's three fields. Speeds, flags and the remote target follow, unread."""
    samples = lines.array.filter(rows)
    if "\t" not in samples[0].as_py():
        samples = pc.replace_substring_regex(samples, "[ \t]+", "\t")
    names = ["time", *(f"{eye} {what}" for eye in eyes for what in ("x", "y", "pupil"))]
    width = samples[len(samples) // 2].as_py().count("\t") + 1
    layout = Layout("\t", 0, (*names, *[""] * MOST_SAMPLE_FIELDS), width)
    size = pc.sum(pc.binary_length(samples)).as_py()
    body = samples.buffers()[2][:size].to_pybytes()
    frame, _ = SampleFile(lines.path, layout, "", body, np.flatnonzero(rows) + 1).read(
        names, ragged=True
    )
    return {name: frame[name].to_numpy() for name in names}


def _add_events(draft: Draft, lines: _Lines) -> None:
    for keyword, (kind, names) in EVENTS.items():
        if entries := lines.entries[keyword]:
            values = np.array([lines.numbers(entry, 2, 3 + len(names)) for entry in entries]).T
            eyes = [EYE_OF_WORD.get(words[1], "both") for _, words in entries]
            draft.events.append(
                {"kind": kind, "eye": np.array(eyes), "onset_s": values[0] / 1000}
                | {"duration_s": values[2] / 1000}
                | dict(zip(names, values[3:], strict=True))
            )


def _add_markers(draft: Draft, lines: _Lines, has_offsets: bool) -> None:
    """Experiment Builder starts a message with the milliseconds by which it came late."""
    messages = lines.entries["MSG"]
    labels = ["".join(words[2:]).strip() for _, words in messages]
    has_offsets = has_offsets or any(re.match(r"-\d+\s+[^\d\s.-]", label) for label in labels)
    for entry, label in zip(messages, labels, strict=True):
        (time_ms,) = lines.numbers(entry, 1, 1)
        if has_offsets and (offset := re.fullmatch(r"(-?\d{1,5})\s+(\S.*)", label)):
            time_ms, label = time_ms - int(offset[1]), offset[2]
            draft.notes.append("Messages that begin with a time offset were moved by it.")
        draft.markers.append(Marker(time_ms / 1000, label))
    for entry in lines.entries["INPUT"] + lines.entries["BUTTON"]:
        words = entry[1]
        if words[-1] != "0":  # 0 is the port at rest, or a button's release
            label = " ".join([words[0], *words[2:3]])
            draft.markers.append(Marker(lines.numbers(entry, 1, 1)[0] / 1000, label))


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
    ends = [entry for entry in lines.entries["END"] if "RES" in entry[1][:-2]]
    scales = np.array([lines.numbers(entry, entry[1].index("RES") + 1, 2) for entry in ends])
    scales = scales[(scales > 0).all(axis=1)] if ends else scales
    if not len(scales) or not size_px:
        return Screen(size_px)
    across, down = np.median(scales, axis=0).tolist()
    return Screen(size_px, px_per_deg=(across, down))


def _leave_screen(draft: Draft, recorded: set[str]) -> None:
    """Handle samples that are head-referenced or raw camera positions, not gaze on the screen."""
    draft.events = [
        {name: values for name, values in events.items() if not name.endswith(("x", "y"))}
        for events in draft.events
    ]
    if recorded == {"HREF"}:
        draft.position_unit, draft.head_mounted = "rad", True
        draft.positions = {
            eye: np.arctan(xy / HREF_DISTANCE) for eye, xy in draft.positions.items()
        }
    else:
        draft.positions = {}
        draft.notes.append("The samples hold raw camera positions, not gaze; those were left out.")
