"""Finding trials among a recording's markers: the `[markers]` table of study.toml."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from affectkit.errors import InputError, listed
from affectkit.io.markers import PULSE_S
from affectkit.modalities import timed_modalities
from affectkit.signals.recording import Marker

SHORTEST_TRIAL_S = PULSE_S  # A shorter marker is a trigger pulse, not the length of a trial.


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple | dict) else [value]


def _as_names(value: Any) -> Any:
    return value if isinstance(value, dict) else dict.fromkeys(_as_list(value), "")


def _timed_modality(name: str) -> str:
    if name not in timed_modalities():
        raise ValueError(f"name one of the streams {listed(timed_modalities())}")
    return name


Labels = Annotated[tuple[str, ...], BeforeValidator(_as_list)]


class MarkerOptions(BaseModel):
    """Which markers start and end trials, and how the streams' clocks relate."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False
    )

    trials: Annotated[dict[str, str], BeforeValidator(_as_names)] = {}
    """The markers that start a trial: a list, or a table that gives each one a name."""
    column: str = "condition"
    """The column that gets each trial's name, or else its marker."""
    start_s: float = 0.0
    """How long after its marker a trial starts."""
    duration_s: float | None = Field(None, gt=0)
    end: Labels = ()
    """The markers that end a trial, where trials have no fixed `duration_s`."""
    baseline_s: float | None = Field(None, gt=0)
    """The stretch before each trial against which it is measured."""
    rest: Labels = ()
    """The markers that start a rest recording, which lasts `rest_s` or up to the next marker."""
    rest_s: float | None = Field(None, gt=0)
    sync: Labels = ()
    """The markers by which streams are lined up; by default, all that they share."""
    same: dict[str, str] = {}
    """Other spellings of a marker, as in another device's file, and the marker that they mean."""
    stream_starts_s: dict[Annotated[str, AfterValidator(_timed_modality)], float] = {}
    """For a stream without markers or time stamps: when it began, on the markers' clock."""
    one_clock: bool = False
    """Whether the files' stamps or dates are on one clock, where they do not show it."""

    def respelt(self, markers: Iterable[Marker]) -> list[Marker]:
        """Replace the labels that `same` lists with the ones that they stand for."""
        return [
            marker._replace(
                label=self.same.get(first_match(marker.label, self.same) or "", marker.label)
            )
            for marker in markers
        ]


class Span(NamedTuple):
    """A trial in a recording. `marker` is the index of the marker that starts it."""

    marker: int
    name: str
    onset_s: float
    duration_s: float
    is_rest: bool = False


def marker_key(label: str) -> str:
    """A label without the prefixes and padding by which devices differ.

    >>> [marker_key(label) for label in ("Stimulus/S  7", "S7", "07", "7.0", "Comment/Go")]
    ['7', '7', '7', '7', 'go']
    """
    plain = unicodedata.normalize("NFKC", label).casefold()
    key = re.sub(r"^(stimulus|response|comment|event)/|\s", "", plain)
    code = re.fullmatch(r"s?(\d+)(\.0*)?", key)
    if code is None:
        return key
    # BioSemi's upper eight inputs read high where nothing is connected to them.
    return str(number & 0xFF if (number := int(code[1])) >> 8 == 0xFF else number)


def first_match(label: str, patterns: Iterable[str]) -> str | None:
    """The first pattern that matches a label; `*` and `?` are wildcards."""
    key = marker_key(label)
    spellings = (key, f"s{key}") if key.isdigit() else (key,)
    for pattern in patterns:
        wanted = marker_key(pattern)
        if wanted == key or any(fnmatchcase(spelling, wanted) for spelling in spellings):
            return pattern
    return None


def lasting_labels(recordings: Iterable[Iterable[Marker]]) -> list[str]:
    """The markers that are long enough to be trials; none unless every recording has some."""
    labels = [
        {one.label for one in markers if one.duration_s >= SHORTEST_TRIAL_S}
        for markers in recordings
    ]
    return sorted(set().union(*labels)) if all(labels) else []


def describe_markers(markers: Iterable[Marker]) -> str:
    """Say which markers a recording has, for a message."""
    counts = Counter(marker.label for marker in markers).most_common()
    described = (f"'{label[:40]}' ({count})" for label, count in counts)
    return f"Its markers, with their counts: {listed(described, 20)}." if counts else "It has none."


def find_spans(markers: Sequence[Marker], options: MarkerOptions) -> list[Span]:
    """The trials and rests that the markers start, in order. A trial without an end lasts NaN."""
    labels = {marker.label for marker in markers}
    rests, ends = (
        {label for label in labels if first_match(label, patterns)}
        for patterns in (options.rest, options.end)
    )
    names = {
        label: options.trials[pattern] or label.removeprefix("Stimulus/")
        for label in labels - rests
        if (pattern := first_match(label, options.trials))
        and (label not in ends or "*" not in pattern)
    }
    if names and options.end and not ends:
        raise InputError(
            f"The marker {listed(options.end)}, which should end a trial, never occurs. "
            + describe_markers(markers)
        )

    def duration_s(place: int) -> float:
        if options.duration_s:
            return options.duration_s
        start = markers[place]
        if not options.end:
            return (
                start.duration_s - options.start_s
                if start.duration_s >= SHORTEST_TRIAL_S
                else float("nan")
            )
        later = (one for one in markers[place + 1 :] if one.label in ends or one.label in names)
        stop = next(later, None)
        if stop is None or stop.label not in ends:
            return float("nan")
        return stop.time_s - start.time_s - options.start_s

    spans = []
    for place, marker in enumerate(markers):
        if marker.label in names:
            onset_s = marker.time_s + options.start_s
            spans.append(Span(place, names[marker.label], onset_s, duration_s(place)))
        elif marker.label in rests:
            length_s = options.rest_s or _rest_length_s(markers[place:])
            spans.append(Span(place, "", marker.time_s, length_s, is_rest=True))
    return spans


def _rest_length_s(markers: Sequence[Marker]) -> float:
    rest = markers[0]
    if rest.duration_s >= SHORTEST_TRIAL_S:
        return rest.duration_s
    waits_s = (marker.time_s - rest.time_s for marker in markers)
    return next((wait_s for wait_s in waits_s if wait_s >= SHORTEST_TRIAL_S), float("nan"))
