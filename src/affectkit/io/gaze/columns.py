"""From a table's columns to a `RawGaze`, through roles such as `time` and `left_x`.

A format says which columns play which role, and this module does the rest. The roles are those
of `GazeColumns`, each also for one eye, with `gaze_valid`, `pupil_valid`, `openness`,
`event_index` and `block`.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from affectkit.errors import InputError
from affectkit.io.gaze.options import GazeOptions
from affectkit.io.gaze.raw import BLINK_NOTE, Events, RawGaze, longest_step_s
from affectkit.io.tables import SampleFile, is_missing
from affectkit.io.timestamps import UNITS_PER_SECOND, Sampling, in_seconds, read_stamps, usual_step
from affectkit.signals.recording import Marker
from affectkit.signals.runs import median

Pairs = tuple[tuple[str, str], ...]
Roles = dict[str, str]
Columns = dict[str, np.ndarray]
"""Values by role, and `line`."""

SAMPLING = Sampling(slowest_hz=4, fastest_hz=3000)
PREFIX_OF_EYE = {"left": "left_", "right": "right_", "both": ""}
EYE_WORDS = {"left_": "left", "right_": "right", "": ""}
TEXT_ROLES = ("marker", "event", "block")
# A lid that leaves less of its usual opening than this covers the pupil.
LEAST_OPENNESS = 0.4
THOUSANDS_REMEDY = "Write 1200, not 1,200 or 1.200."
KINDS = {"fixation": "fix|visual intake", "saccade": "sac", "blink": "blink", "pursuit": "pursuit"}


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """A column's name without the case, spaces and brackets in which exports differ.

    >>> column_key("Recording timestamp [µs]")
    'recordingtimestampus'
    """
    return re.sub(r"[^a-z0-9]", "", name.casefold().replace("μ", "u"))


def match_columns(
    names: Iterable[str], patterns: Mapping[str, str], eye_words: Mapping[str, str] = EYE_WORDS
) -> Roles:
    """Find each role's column. Its patterns match `column_key`, and are separated by spaces.

    >>> match_columns(["Pupil Left", "t"], {"time": "time t", "pupil": "pupil<eye>"})
    {'time': 't', 'left_pupil': 'Pupil Left'}
    """
    return dict(_matches(tuple(names), tuple(patterns.items()), tuple(eye_words.items())))


@lru_cache(maxsize=256)
def _matches(names: tuple[str, ...], patterns: Pairs, eye_words: Pairs) -> Roles:
    """A study's files share their header, so each is matched once."""
    name_of = {column_key(name): name for name in reversed(names)}
    keys = "\n".join(name_of)
    roles: Roles = {}
    for role, choices in patterns:
        for prefix, word in eye_words if "<eye>" in choices else [("", "")]:
            for choice in choices.replace("<eye>", word).split():
                if found := re.search(f"^(?:{choice})$", keys, re.MULTILINE):
                    roles[prefix + role] = name_of[found[0]]
                    break
    return roles


def load(
    file: SampleFile, roles: Roles, text: Sequence[str] = (), ragged: bool = False
) -> tuple[Columns, list[str]]:
    """Read each role's column: as text for roles that end as in `TEXT_ROLES` or `text`."""
    as_text = [name for role, name in roles.items() if role.endswith((*TEXT_ROLES, *text))]
    numbers = [name for name in roles.values() if name not in as_text]
    cells, lines, notes = file.read_columns(numbers, as_text, ragged)
    columns = {role: np.asarray(cells[name]) for role, name in roles.items()}
    return columns | {"line": lines}, list(notes)


def configured_roles(options: GazeOptions) -> Roles:
    """The roles that study.toml gives."""
    columns = options.columns
    return columns.model_dump(exclude_none=True) if columns.model_fields_set else {}


def time_to_seconds(
    columns: Columns, unit: str | None, path: Path, options: GazeOptions, notes: list[str]
) -> float:
    """Convert `time` from the file's unit, if it states one; return the units per second."""
    cells, unit = columns["time"], options.time_unit or unit
    if cells.dtype == float:
        stamps = in_seconds(cells, unit, SAMPLING)
    else:
        stamps = read_stamps(pd.Series(cells, columns["line"], name="time"), unit, SAMPLING, path)
    per_second, step_s = UNITS_PER_SECOND[stamps.unit], usual_step(stamps.time_s)
    is_plausible = not step_s or SAMPLING.slowest_hz <= round(1 / step_s, 3) <= SAMPLING.fastest_hz
    if not (is_plausible or options.time_unit):
        is_too_fast = stamps.unit != "s" and step_s < 1 / SAMPLING.fastest_hz
        remedy = f"They may have a separator of thousands. {THOUSANDS_REMEDY} Otherwise give"
        raise InputError(
            f"{path}: the time stamps step by {step_s * per_second:g}, which in {stamps.unit} is "
            f"not an eye tracker's rate. {remedy if is_too_fast else 'Give'} time_unit (s, ms, us, "
            "ns) under [gaze] in study.toml."
        )
    columns["time"] = stamps.time_s
    notes += stamps.notes
    return per_second


def take_rows(columns: Columns, rows: np.ndarray) -> Columns:
    return columns if rows.all() else {role: values[rows] for role, values in columns.items()}


def from_samples(columns: Columns, path: Path, options: GazeOptions, notes: list[str]) -> RawGaze:
    """Convert rows that are all samples, with `time` in seconds and flags that are 1 if valid."""
    raw = RawGaze(path, columns["time"], columns.get("line"), notes=notes)
    for eye, prefix in PREFIX_OF_EYE.items():
        good = [flags == 1 for flags in _of_eye(columns, prefix, "valid")]
        good += [one >= options.min_confidence for one in _of_eye(columns, prefix, "confidence")]
        if shut := [mask for mask in _shut(columns, prefix) if mask.any()]:
            good += [~mask for mask in shut]
            notes.append(BLINK_NOTE)
        axes = [columns[role] for role in (f"{prefix}x", f"{prefix}y") if role in columns]
        if len(axes) == 1:
            raise InputError(f"{path}: gaze has only one of x and y. Export, or name, both.")
        if axes:
            flags = columns.get(f"{prefix}gaze_valid")
            raw.positions[eye] = _where_good(np.column_stack(axes), good, flags)
        if f"{prefix}pupil" in columns:
            flags = columns.get(f"{prefix}pupil_valid")
            raw.pupils[eye] = _where_good(columns[f"{prefix}pupil"], good, flags)
    if any(role.endswith("confidence") for role in columns):
        notes.append(f"Samples with a confidence below {options.min_confidence:g} count as lost.")
    for eye, prefix in PREFIX_OF_EYE.items():
        raw.events += _labelled_events(columns, prefix, eye, raw)
    for signals in raw.positions, raw.pupils:
        if len(signals) == len(PREFIX_OF_EYE):  # the device's average jumps when one eye is lost
            del signals["both"]
    if "marker" in columns:
        raw.markers += label_markers(raw.time_s, columns["marker"])
    if "block" in columns:
        starts_s = raw.time_s[1:][columns["block"][1:] != columns["block"][:-1]]
        raw.blocks_s = starts_s[~np.isnan(starts_s)].tolist()
    return raw


def _of_eye(columns: Columns, prefix: str, role: str) -> list[np.ndarray]:
    """The columns in a role that speak for one eye: its own, and that of both."""
    return [columns[name] for name in {role, prefix + role} if name in columns]


def _shut(columns: Columns, prefix: str) -> list[np.ndarray]:
    """Masks of where a flag, or the opening between the lids, says that an eye is closed."""
    masks = [flags > 0 for flags in _of_eye(columns, prefix, "closed")]
    for openness in _of_eye(columns, prefix, "openness"):
        masks.append(openness < LEAST_OPENNESS * median(openness[openness > 0]))
    return masks


def _where_good(values: np.ndarray, good: list[np.ndarray], flags: np.ndarray | None) -> np.ndarray:
    """A copy with NaN wherever a mask, or the signal's own flag, is not set."""
    values = values.astype(float)
    for mask in good if flags is None else [*good, flags == 1]:
        values[~mask] = np.nan
    return values


def from_events(columns: Columns, path: Path, notes: list[str]) -> RawGaze:
    """Convert rows that are each an event, with `time` and `duration` in seconds."""
    raw = RawGaze(path, notes=notes)
    kinds = kinds_of(columns["event"]) if "event" in columns else None
    if kinds is not None and (kinds == "").any():
        notes.append("Events other than fixations, saccades, blinks and pursuit were left out.")
        columns, kinds = take_rows(columns, kinds != ""), kinds[kinds != ""]
    events: dict[str, Any] = {"kind": "fixation" if kinds is None else kinds}
    events |= {"onset_s": columns["time"], "duration_s": columns["duration"]}
    for name in "eye", "x", "y", "end_x", "end_y", "amplitude_deg", "peak_speed_deg_s", "pupil":
        if (values := columns.get(f"fixation_{name}", columns.get(name))) is not None:
            events[name] = values
    _refuse_overlapping(events, path)
    raw.events.append(events)
    return raw


def _refuse_overlapping(events: Events, path: Path) -> None:
    """Two eyes may fixate at once, but no more. Such a list would multiply every rate."""
    onsets_s, durations_s = events["onset_s"], events["duration_s"]
    own = (events["kind"] == "fixation") & np.isfinite(onsets_s + durations_s)
    onsets_s, durations_s = onsets_s[own], durations_s[own]
    if own.any() and durations_s.sum() > 2.01 * ((onsets_s + durations_s).max() - onsets_s.min()):
        raise InputError(
            f"{path}: its fixations overlap. If their times start again with each trial or person, "
            "save each as a file of its own. The onsets may also have a separator of thousands. "
            f"{THOUSANDS_REMEDY} If a heading names the wrong unit, correct it."
        )


def kinds_of(labels: np.ndarray) -> np.ndarray:
    """Our word for each of a device's event labels, or ''."""
    codes, words = pd.factorize(labels)
    kinds = [
        next((kind for kind, stem in KINDS.items() if re.search(stem, word, re.IGNORECASE)), "")
        for word in (unicodedata.normalize("NFKC", word) for word in words)
    ]
    return np.array(kinds, dtype=str)[codes]


def label_markers(time_s: np.ndarray, labels: np.ndarray) -> list[Marker]:
    """A marker for each run of one label; it lasts as long as the run, if that has several rows."""
    codes, words = pd.factorize(labels)
    idle = is_missing(pd.Series(words, dtype=str)) | np.isin(words, ("0", "0.0", "0,0", "No media"))
    starts = np.flatnonzero(np.diff(codes, prepend=-1))
    lasts = np.append(starts, len(codes))[1:] - 1
    lengths_s = np.where(lasts > starts, time_s[lasts] - time_s[starts] + usual_step(time_s), 0)
    shown = ~idle[codes[starts]] & np.isfinite(time_s[starts] + lengths_s)
    return list(
        map(
            Marker, time_s[starts[shown]].tolist(), labels[starts[shown]], lengths_s[shown].tolist()
        )
    )


def numbered_runs(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and last row of each event, from running numbers that are NaN in between."""
    rows = np.flatnonzero(~np.isnan(numbers))
    firsts = np.flatnonzero(np.diff(numbers[rows], prepend=np.nan))
    return rows[firsts], rows[np.append(firsts, len(rows))[1:] - 1]


def _labelled_events(columns: Columns, prefix: str, eye: str, raw: RawGaze) -> list[Events]:
    """The events that a device marks on its samples, by running numbers or by words."""
    numbers = {kind: columns[prefix + kind] for kind in KINDS if prefix + kind in columns}
    if f"{prefix}event" in columns:
        kinds = kinds_of(columns[f"{prefix}event"])
        is_new = (kinds[1:] != kinds[:-1]) | (np.diff(raw.time_s) > longest_step_s(raw.time_s))
        runs = np.cumsum(np.append(True, is_new))[: len(kinds)]
        index = columns.get(f"{prefix}event_index", runs)
        numbers = {kind: np.where(kinds == kind, index, np.nan) for kind in KINDS} | numbers
    if not numbers:
        return []
    points = pd.DataFrame(_points(columns, eye, raw))
    step_s = usual_step(raw.time_s)
    held_s = np.diff(raw.time_s, append=np.inf)
    ends_s = raw.time_s + np.where(held_s < 2 * step_s, held_s, step_s)
    found: list[Events] = []
    for kind, values in numbers.items():
        firsts, lasts = numbered_runs(values)
        onsets_s = raw.time_s[firsts]
        events = {"kind": kind, "eye": eye, "onset_s": onsets_s}
        events["duration_s"] = ends_s[lasts] - onsets_s
        if kind == "fixation":
            inside = ~np.isnan(values)
            event_of_row = np.searchsorted(firsts, np.flatnonzero(inside), side="right")
            events["x"], events["y"] = points[inside].groupby(event_of_row).mean().to_numpy().T
        elif kind != "blink":
            events["x"], events["y"] = points.to_numpy()[np.maximum(firsts - 1, 0)].T
            events["end_x"], events["end_y"] = points.to_numpy()[lasts].T
        found.append(events)
    return found


def _points(columns: Columns, eye: str, raw: RawGaze) -> np.ndarray:
    """The positions from which an eye's events take their places."""
    if "fixation_x" in columns and "fixation_y" in columns:
        return np.column_stack([columns["fixation_x"], columns["fixation_y"]])
    if not raw.positions:
        return np.full((len(raw.time_s), 2), np.nan)
    eyes = np.array([raw.positions[eye]] if eye in raw.positions else [*raw.positions.values()])
    seen = np.isfinite(eyes) & eyes.any(axis=-1, keepdims=True)
    with np.errstate(invalid="ignore"):
        return np.where(seen, eyes, 0).sum(axis=0) / seen.sum(axis=0)


def angles_deg(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Azimuth and elevation of points in camera space; one behind the camera is mirrored."""
    side = np.where(z == 0, np.nan, np.sign(z))
    x, y, z = x * side, y * side, z * side
    return np.degrees(np.arctan2(x, z)), np.degrees(np.arctan2(y, np.hypot(x, z)))


def stated_size(text: str) -> tuple[float, float] | None:
    """The width and height in text such as `1280 x 1024`."""
    sides = [float(side.replace(",", ".")) for side in re.findall(r"\d+(?:[.,]\d{1,2}\b)?", text)]
    return (sides[0], sides[1]) if len(sides) == 2 and all(sides) else None


def preamble_value(preamble: str, name: str) -> str:
    """What follows `name:` above a table's header."""
    found = re.search(re.escape(name) + r":(.*)", preamble, re.IGNORECASE)
    return found[1] if found else ""
