"""From a file's channels to traces: which are body signals, and their time grid."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from affectkit.errors import InputError, listed, suggest
from affectkit.io.body.names import SIGNAL_WORDS, TIME_WORDS, is_rescaled, kinds_named, words
from affectkit.io.body.options import BodyOptions
from affectkit.io.body.units import convert_units, skin_rank
from affectkit.signals.body.recording import Body, Trace
from affectkit.signals.timeline import fit_timeline

Places = dict[str, list[int]]
"""Each signal's places among a file's channels: three for motion, and else one."""


class NoBodySignal(InputError):
    """A readable file without a body signal. Inside a device's folder it is skipped."""


class Channel(NamedTuple):
    """An evenly sampled channel, whose samples are loaded only if it is a body signal."""

    label: str
    unit: str
    rate_hz: float
    load: Callable[[], np.ndarray]


def gather(channels: Sequence[Channel], options: BodyOptions) -> Body:
    """The body signals among channels that start together."""
    places, notes = find_signals([channel.label for channel in channels], options)
    traces, units = {}, {}
    for kind, own in places.items():
        samples = side_by_side([channels[at].load() for at in own]).astype(np.float32)
        first = channels[own[0]]
        if not len(samples) or not 0 < first.rate_hz < np.inf:
            raise InputError(
                f"Its channel '{first.label}' is empty or has no rate. Export it again."
            )
        traces[kind], units[kind] = Trace(samples, first.rate_hz), first.unit
    notes += convert_units(traces, units, options)
    return Body(traces, notes=tuple(notes))


def side_by_side(columns: Sequence[np.ndarray]) -> np.ndarray:
    return columns[0] if len(columns) == 1 else np.column_stack(columns)


def find_signals(labels: Sequence[str], options: BodyOptions) -> tuple[Places, list[str]]:
    """The places of the signals among the labels, and notes on the channels left out."""
    folded = [label.casefold() for label in labels]
    places: Places = {}
    notes, lacking = [], []
    for kind in SIGNAL_WORDS:
        if named := getattr(options, kind):
            names = [named] if isinstance(named, str) else named
            if absent := [name for name in names if name.casefold() not in folded]:
                lacking.append((kind, absent[0]))
            else:
                places[kind] = [folded.index(name.casefold()) for name in names]
            continue
        matches = [at for at, label in enumerate(labels) if kind in kinds_named(label)]
        if kind == "motion":
            axes = [[at for at in matches if axis in words(labels[at])] for axis in "xyz"]
            places |= {kind: [own[0] for own in axes]} if all(axes) else {}
        elif matches:
            if kind == "skin":
                matches.sort(key=lambda at: skin_rank(labels[at]))
            matches.sort(key=lambda at: is_rescaled(labels[at]))
            places[kind] = matches[:1]
            if len(matches) > 1:
                notes.append(
                    f"Of {listed(labels[at] for at in matches)}, the first was read as {kind}; to "
                    f"choose another, set {kind} under [body] in study.toml."
                )
    used = {at for own in places.values() for at in own}
    unused = [
        label
        for at, label in enumerate(labels)
        if at not in used and not TIME_WORDS & set(words(label))
    ]
    # If every channel is in use, the name in study.toml is meant for another device's file.
    for kind, name in lacking if unused else ():
        raise InputError(f"There is no {kind} channel '{name}'. {suggest(name, labels)}")
    if not places:
        raise NoBodySignal(
            "No skin conductance, ECG, pulse, breathing, temperature or acceleration is among "
            f"{listed(labels) or 'its columns'}. Name their channels under [body] in "
            'study.toml, such as skin = "Channel 1".'
        )
    return places, [*notes, *unused_note(unused)]


def unused_note(names: Sequence[str]) -> list[str]:
    return [f"Not used as a body signal: {listed(names, most=20)}."] if names else []


def even_traces(
    stamped: Mapping[str, tuple[np.ndarray, np.ndarray]], declared_hz: Mapping[str, float | None]
) -> tuple[dict[str, Trace], float, list[str]]:
    """Put each signal's (stamps, samples) on an even grid; return traces, start time and notes."""
    lines = {
        kind: fit_timeline(stamps_s, declared_hz[kind]) for kind, (stamps_s, _) in stamped.items()
    }
    starts_s = {kind: line.clock_s or 0.0 for kind, line in lines.items()}
    clock_s = min(starts_s.values())
    traces = {}
    for kind, line in lines.items():
        columns = np.atleast_2d(stamped[kind][1].T)
        samples = side_by_side([line.place(column, np.float32) for column in columns])
        traces[kind] = Trace(samples, line.rate_hz, starts_s[kind] - clock_s)
    notes = dict.fromkeys(note for line in lines.values() for note in line.notes)
    return traces, clock_s, list(notes)
