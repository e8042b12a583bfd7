"""Which markers bound the trials, going by what the sheets of ratings hold."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

import pandas as pd

from affectkit.errors import InputError, listed
from affectkit.io.eeg.stored import HoldsEpochs
from affectkit.signals.recording import Marker
from affectkit.study.config import Config, locate
from affectkit.study.joining import naming_columns, stimulus_keys
from affectkit.study.markers import SHORTEST_TRIAL_S, MarkerOptions, describe_markers, first_match
from affectkit.study.notes import Note
from affectkit.study.outlines import outline
from affectkit.study.sheets import Sheet
from affectkit.study.sources import STREAMS, Source

Sitting = tuple[str, str]  # A subject and a session, as the recordings spell them.


def with_guessed_markers(
    config: Config, recordings: pd.DataFrame, sheets: Mapping[Sitting, Sheet], notes: list[Note]
) -> Config:
    """Where sheets rate more trials than there are files, find the markers that bound them."""
    options = config.table("markers", MarkerOptions)
    stream = next(name for name in STREAMS if name in recordings)
    by_sitting = {
        sitting: [file for file in rows[stream] if file]
        for sitting, rows in recordings.groupby(["subject", "session"])
    }
    long = [one for one, sheet in sheets.items() if 0 < 2 * len(by_sitting[one]) <= len(sheet)]
    if not options.trials and len(long) <= len(sheets) / 2:
        return config
    if options.trials and (options.duration_s or options.end):
        return config

    def markers_of(sitting: Sitting) -> list[Marker]:
        sources = (Source(locate(config.folder, file)) for file in by_sitting[sitting])
        return options.respelt(
            one for source in sources for one in outline(source, stream, config).markers
        )

    try:
        markers = {
            sitting: markers_of(sitting) for sitting in (by_sitting if options.trials else long)
        }
    except HoldsEpochs:
        return config.with_defaults("markers", trials="*")
    starts = list(options.trials)
    if not starts:
        starts = sorted(
            {label for one in long for label in _start_labels(markers[one], sheets[one])}
        )
        if not starts:
            raise InputError(
                f"{by_sitting[long[0]][0]}: it is not clear which markers start the "
                f"{len(sheets[long[0]])} trials of {sheets[long[0]].path.name}. "
                f"{describe_markers(markers[long[0]])} Name them with --start."
            )
        notes.append(Note(f"Trials were taken to start at {listed(starts, 6)}; --start overrules."))
    config = config.with_defaults("markers", trials=starts)
    if not (options.duration_s or options.end) and (end := _end_label(markers.values(), starts)):
        notes.append(Note(f"Trials were taken to end at {end}; --end or --duration overrules."))
        config = config.with_defaults("markers", end=end)
    return config


def _start_labels(markers: Sequence[Marker], sheet: Sheet) -> list[str]:
    """The markers that the sheet names, or else the one that occurs once for each of its rows."""
    counts = Counter(marker.label for marker in markers)
    for column in naming_columns(sheet):
        named = set(stimulus_keys(sheet.rows[column]))
        labels = [
            label for label, key in zip(counts, stimulus_keys(counts), strict=True) if key in named
        ]
        if len(labels) > len(named) / 2:
            return labels
    fitting = [label for label, n in counts.items() if n in (len(sheet), sum(~sheet.is_practice))]
    # Of a pair, the first starts the trial and the second ends it. Among more it could be any, and
    # so it could where as many markers again have a code each.
    n_others = counts.total() - sum(counts[label] for label in fitting)
    return fitting[:1] if len(fitting) <= 2 and n_others < sum(~sheet.is_practice) else []


def _end_label(recordings: Iterable[Sequence[Marker]], starts: Sequence[str]) -> str | None:
    """The marker that follows nearly every start, unless the starts have lengths of their own."""
    following: Counter[str] = Counter()
    for markers in recordings:
        for start, after in pairwise(markers):
            if start.duration_s < SHORTEST_TRIAL_S and first_match(start.label, starts):
                following[after.label] += 1
    for label, count in following.most_common(1):
        if count >= 0.9 * following.total() and not first_match(label, starts):
            return label
    return None
