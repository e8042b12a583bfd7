"""A plain table of gaze, whose columns have common names or are named in study.toml."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from affectkit.errors import InputError, error_context, listed
from affectkit.io.gaze import directions
from affectkit.io.gaze.columns import (
    THOUSANDS_REMEDY,
    Columns,
    Roles,
    column_key,
    configured_roles,
    from_events,
    from_samples,
    load,
    match_columns,
    time_to_seconds,
)
from affectkit.io.gaze.options import GazeOptions
from affectkit.io.gaze.raw import RawGaze
from affectkit.io.tables import NUMBER, SampleFile, is_missing, may_be_thousands, to_numbers
from affectkit.io.timestamps import (
    UNIT_SPELLINGS,
    UNITS_PER_SECOND,
    counts_rows,
    holds_dates,
    named_time_unit,
    refuse_count,
)

HEADER_NAMES = ("time", "x_deg", "y_deg", "pupil_mm", "x", "y", "pupil", "onset", "duration")
EYE_WORDS = {"left_": "(l|left)(eye)?", "right_": "(r|right)(eye)?", "": ""}
UNIT_WORDS = {
    "position": {
        "deg": "deg|degrees?|dva",
        "rad": "rad|radians?",
        "px": "px|pix|pixels?",
        "fraction": "norm|normali[sz]ed|fraction",
    },
    "pupil": {"mm": "mm|millimet(er|re)s?", "px": "px|pixels?", "area": "area", "mm2": "mm2"},
}
# Minutes are left out, since a name such as `tmin` or `duration_min` may mean a minimum.
TIME = f"({'|'.join(words for unit, words in UNIT_SPELLINGS.items() if unit != 'min')})?"
POSITION, PUPIL = (f"({'|'.join(words.values())})?" for words in UNIT_WORDS.values())
PLAIN = {
    "time": f"time{TIME} timestamps?{TIME} t{TIME} onset{TIME} start(time)?{TIME} "
    f"devicetime(stamp)?{TIME} time(stamp)?device{TIME} (system|capture)time(stamp)?{TIME}",
    "duration": f"duration{TIME}",
    "valid": "<eye>valid valid<eye>",
    "block": "block(id|index|number)? trial(id|index|number)?",
    "confidence": "<eye>confidence confidence<eye>",
    "marker": "markers? triggers? messages?",
    "event": "kind",
}
SIGNALS = ("x", "y", "pair", "pupil", "fixation", "event", "duration")
SHORTEST_USUAL_FIXATION_S, LONGEST_USUAL_EVENT_S = 0.06, 10
TIME_UNITS = ("s", "ms", "us", "ns")
VALID_WORDS = {"1": True, "true": True, "valid": True, "yes": True}
VALID_WORDS |= {"0": False, "false": False, "invalid": False, "no": False}


def _with_eye_anywhere(*parts: str) -> str:
    """Patterns for a name made of these parts, with the eye's word before, between or after."""
    return " ".join("".join([*parts[:at], "<eye>", *parts[at:]]) for at in range(len(parts) + 1))


# The name in Tobii's SDK for gaze in fractions of the screen, which it gives as a pair (x, y).
ON_DISPLAY = "gazepointondisplayarea"
DIRECTION = "(combined)?(gaze|eye)?(ray)?", "(direction|direct|dir|vector|forward)(normali[sz]ed)?"
for axis in "xyz":
    point = "(gaze|eye)?(pos|position|point)?", f"{axis}(pos|coordinate)?", POSITION
    PLAIN[axis] = f"{_with_eye_anywhere(*point)} {_with_eye_anywhere(*DIRECTION, axis)}"
    PLAIN[axis] += f" <eye>{ON_DISPLAY}{axis}"
PUPIL_SIZE = "pupil", "(size|diameter|diam|dia)?"
PLAIN |= {
    "pair": f"<eye>{ON_DISPLAY}",
    "pupil": _with_eye_anywhere(*PUPIL_SIZE, f"(value)?{PUPIL}"),
    "pupil_valid": _with_eye_anywhere(*PUPIL_SIZE, "(is)?valid"),
    "gaze_valid": _with_eye_anywhere("gaze(ray|point|direction)?", "(is)?valid"),
    "closed": _with_eye_anywhere("(is|in)?(blink|blinking|closed)"),
    "openness": _with_eye_anywhere("(eye)?openness"),
}


def recognises(head: str) -> bool:
    """Whether a text mentions gaze or a pupil. Columns called `x` and `y` could be anything."""
    return bool(
        re.search(r"gaze.?(point|x\b|pos|ray|dir|forward)|pupil|x_(deg|px)\b", head, re.IGNORECASE)
    )


def is_configured(options: GazeOptions) -> bool:
    """Whether study.toml names the signal columns, which overrules a vendor's reader."""
    return any(role.endswith(SIGNALS) for role in configured_roles(options))


def find_roles(names: Sequence[str], path: Path, options: GazeOptions, notes: list[str]) -> Roles:
    """The roles that study.toml gives, and those inferred from the other columns' names."""
    stated = configured_roles(options)
    taken = {name.casefold() for name in stated.values()}
    free = [name for name in names if name.casefold() not in taken]
    settled = {role.removeprefix("left_").removeprefix("right_") for role in stated}
    patterns = {role: choices for role, choices in PLAIN.items() if role not in settled}
    roles = match_columns(free, patterns, EYE_WORDS)
    if not column_key(roles.get("time", "")).startswith(("onset", "start")):
        roles.pop("duration", None)
    if settled & {"x", "y"}:  # a z may belong to other columns than the named ones
        roles = {role: name for role, name in roles.items() if not role.endswith("z")}
    roles |= stated
    if any(role.split("_")[-1] in ("x", "y") for role in roles):
        roles = {role: name for role, name in roles.items() if not role.endswith("pair")}
    if not any(role.endswith(SIGNALS) for role in roles):
        raise InputError(
            f"{path}: this is no known eye tracker's export, and none of its columns "
            f"({listed(names)}) is plainly gaze or a pupil. Name them time, x_deg, y_deg and "
            "pupil_mm, or describe them under [gaze.columns] in study.toml."
        )
    if unused := [name for name in free if name not in roles.values()]:
        notes.append(f"These gaze columns were not used: {listed(unused)}.")
    return roles


@lru_cache(maxsize=256)
def named_unit(name: str, quantity: str) -> str | None:
    """The unit with which a column's name ends, or that it holds as a word.

    >>> named_unit("Pupil (mm)", "pupil"), named_unit("x_deg_left", "position")
    ('mm', 'deg')
    """
    if quantity == "position" and ON_DISPLAY in column_key(name):
        return "fraction"
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).replace("°", " deg").replace("²", "2")
    words = [column_key(word) for word in re.split(r"[\W_]+", spaced)]
    for unit, pattern in UNIT_WORDS[quantity].items():
        if any(re.fullmatch(pattern, word) for word in words):
            return unit
    return None


def read(file: SampleFile, options: GazeOptions) -> RawGaze:
    notes: list[str] = []
    file = _numbered_if_headless(file)
    roles = find_roles(file.columns, file.path, options, notes)
    has_dates = "time" in roles and "duration" not in roles and holds_dates(file, roles["time"])
    text = ["valid", "closed", "pair"]
    columns, table_notes = load(file, roles, [*text, "time"] if has_dates else text)
    notes += table_notes
    _split_pairs(columns, roles, file.path)
    for role in roles:
        if role.endswith("valid"):
            columns[role] = _flags(columns[role], columns["line"], roles[role], file.path)
        elif role.endswith("closed"):
            columns[role] = _is_set(columns[role])
    if "time" in roles and len(columns["line"]) and pd.isna(columns["time"]).all():
        if "duration" in roles or not options.rate_hz:
            raise InputError(
                f"{file.path}: its column '{roles['time']}' is empty. Export it again with its "
                "times or, for evenly spaced samples, give rate_hz under [gaze] in study.toml."
            )
        del roles["time"]
    _refuse_thousands(columns, roles, file.path)
    # A row of units says what `time [ms]` would have said.
    roles = {role: f"{name} {file.unit_of(name)}".strip() for role, name in roles.items()}
    if "duration" in roles and "time" in roles:
        _time_events(columns, roles, file.path, options)
        raw = from_events(columns, file.path, notes)
        set_units(raw, columns, roles, options)
        return raw
    _add_time(columns, roles, file.path, options, notes)
    return from_labelled_samples(columns, roles, file.path, options, notes)


def _split_pairs(columns: Columns, roles: Roles, path: Path) -> None:
    """Turn each column of cells such as `(0.3, 0.6)` into an x and a y."""
    for role in [role for role in roles if role.endswith("pair")]:
        name = roles.pop(role)
        cells = pd.Series(columns.pop(role), columns["line"], dtype=str)
        parts = cells.str.strip("()[] ").str.split(r"\s*,\s*|\s+", n=1, regex=True)
        for at, axis in enumerate("xy"):
            own = role.replace("pair", axis)
            numbers = to_numbers(parts.str[at].fillna("").astype(str).rename(name), path)
            roles[own], columns[own] = name, np.asarray(numbers)


def from_labelled_samples(
    columns: Columns, labels: Roles, path: Path, options: GazeOptions, notes: list[str]
) -> RawGaze:
    """Convert samples whose units only their columns' labels, or their values, tell."""
    are_vectors = directions.to_angles(columns, path, options)
    raw = from_samples(columns, path, options, notes)
    if are_vectors:
        directions.describe(raw)
        pupils = [label for role, label in labels.items() if role.endswith("pupil")]
        raw.pupil_unit = _one_unit(pupils, "pupil", path) or "mm"
    else:
        set_units(raw, columns, labels, options)
    return raw


def set_units(raw: RawGaze, columns: Columns, labels: Roles, options: GazeOptions) -> None:
    """Take the units of positions and pupils from the columns' labels, else from their values."""
    axes = [role for role in labels if role.split("_")[-1] in ("x", "y")]
    if axes and not options.position_unit:
        unit = _one_unit([labels[role] for role in axes], "position", raw.path)
        raw.position_unit = unit or _evident_unit([columns[role] for role in axes], raw)
    pupils = [label for role, label in labels.items() if role.endswith("pupil")]
    if pupils and not options.pupil_unit:
        raw.pupil_unit = _one_unit(pupils, "pupil", raw.path) or "arbitrary"


def _one_unit(labels: list[str], quantity: str, path: Path) -> str | None:
    units = {named_unit(label, quantity) for label in labels} - {None}
    if len(units) > 1:
        raise InputError(
            f"{path}: the columns {listed(labels)} differ in unit. Name those to use under "
            "[gaze.columns] in study.toml."
        )
    return units.pop() if units else None


def _evident_unit(axes: list[np.ndarray], raw: RawGaze) -> str:
    """Pixels, where the values are too large for angles. Anything else must be stated."""
    seen = [values[np.isfinite(values) & (values != 0)] for values in axes]
    middles = [np.median(values) for values in seen if len(values)]
    if not middles or (min(middles) > 0 and max(middles) > 180):
        raw.notes.append("Gaze has no stated unit, and was read as pixels from the top left.")
        return "px"
    raise InputError(
        f"{raw.path}: the unit of gaze is unclear. Give position_unit (deg, rad, px or "
        "fraction) under [gaze] in study.toml, or name the columns x_deg and y_deg."
    )


def too_long_for_seconds(durations: np.ndarray) -> bool:
    """Whether most of these durations of eye events must be in a smaller unit."""
    return bool((durations > LONGEST_USUAL_EVENT_S).sum() > len(durations) / 2)


def _refuse_thousands(columns: Columns, roles: Roles, path: Path) -> None:
    """Among whole milliseconds or pixels, a spreadsheet's 1,200 would be read as 1.2."""
    for role, name in roles.items():
        values = columns[role]
        if not role.endswith(("time", "duration", "x", "y", "pupil")) or values.dtype != float:
            continue
        if role == "time":  # It rises without bound, so only its first fraction tells.
            values = values[: np.argmax(np.append(values > np.floor(values), True)) + 1]
        if (odd := may_be_thousands(values)).any():
            raise InputError(
                f"{path}, line {columns['line'][odd.argmax()]}: '{name}' seems to have a "
                f"separator of thousands. {THOUSANDS_REMEDY}"
            )


def _time_events(columns: Columns, roles: Roles, path: Path, options: GazeOptions) -> None:
    """Bring onsets and durations to seconds. Each may have a unit of its own, stated or not."""
    durations, onsets = (one[np.isfinite(one)] for one in (columns["duration"], columns["time"]))
    usual = np.median(durations) if len(durations) else 0
    kinds = pd.Series(columns.get("event", ["fixation"]), dtype=str)
    shortest_s = SHORTEST_USUAL_FIXATION_S if kinds.str.match("(?i)fix").all() else 0.01
    unit = options.time_unit or named_time_unit(roles["duration"])
    if not unit:
        fitting = (
            one for one in TIME_UNITS if usual <= LONGEST_USUAL_EVENT_S * UNITS_PER_SECOND[one]
        )
        unit = next(fitting, "ns")
        if unit != "s" and usual < shortest_s * UNITS_PER_SECOND[unit]:
            raise InputError(
                f"{path}: its events last about {usual:g}, which fits no unit of time. If that "
                "counts samples, write onsets and durations in seconds; else give time_unit under "
                "[gaze] in study.toml."
            )
    columns["duration"] = columns["duration"] / UNITS_PER_SECOND[unit]
    # Events follow each other, though those of two eyes overlap and a list of blinks is sparse.
    step = np.ptp(onsets) / (len(onsets) - 1) if len(onsets) > 1 else 0
    usual_s = usual / UNITS_PER_SECOND[unit]
    fitting = (
        one
        for one in (unit, *TIME_UNITS)
        if usual_s / 5 < step / UNITS_PER_SECOND[one] < 800 * usual_s
    )
    unit = options.time_unit or named_time_unit(roles["time"]) or next(fitting, unit)
    columns["time"] = columns["time"] / UNITS_PER_SECOND[unit]


def _add_time(
    columns: Columns, roles: Roles, path: Path, options: GazeOptions, notes: list[str]
) -> None:
    if "time" in roles:
        plain = column_key(roles["time"]) == "time"
        unit = "s" if plain else named_time_unit(roles["time"])
        if not (unit or options.time_unit) and counts_rows(pd.Series(columns["time"])):
            with error_context(path):
                rate_hz = options.rate_hz or refuse_count(roles["time"], "gaze")
            columns["time"], unit = columns["time"] / rate_hz, "s"
        time_to_seconds(columns, unit, path, options, notes)
    elif options.rate_hz:
        columns["time"] = np.arange(len(columns["line"])) / options.rate_hz
    else:
        raise InputError(
            f"{path}: there is no column 'time'. In study.toml, name it under [gaze.columns], or "
            "give rate_hz under [gaze]."
        )


def _flags(cells: np.ndarray, lines: np.ndarray, name: str, path: Path) -> np.ndarray:
    column = pd.Series(cells, dtype=str)
    flags = column.str.casefold().str.replace(r"[.,]0+$", "", regex=True).map(VALID_WORDS)
    unknown = flags.isna().to_numpy() & ~is_missing(column)
    if unknown.any():
        raise InputError(
            f"{path}, line {lines[unknown.argmax()]}: '{cells[unknown.argmax()]}' in column "
            f"'{name}' says neither valid nor lost. Use 1 and 0, or true and false."
        )
    return flags.eq(True).to_numpy()


def _is_set(cells: np.ndarray) -> np.ndarray:
    """A column of blinks holds true, 1 or the blink's number while it lasts."""
    column = pd.Series(cells, dtype=str).str.casefold()
    return column.str.fullmatch(r"true|yes|blink|[1-9]\d*([.,]0+)?", na=False).to_numpy()


def _numbered_if_headless(file: SampleFile) -> SampleFile:
    """Put a first row of numbers back among the samples, and call the columns 1, 2, 3 and so on."""
    if not file.columns or not all(NUMBER.fullmatch(name) for name in file.columns):
        return file
    return file.named([str(at + 1) for at in range(len(file.layout.columns))])
