"""Trials from a recording's events, timed on each stream's own clock."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from affectkit.errors import InputError, error_context, listed
from affectkit.io.eeg.options import EEGOptions
from affectkit.io.eeg.raw import HoldsEpochs
from affectkit.modalities import timed_modalities
from affectkit.signals.recording import Marker
from affectkit.study.alignment import Aligner, file_names, may_need_alignment
from affectkit.study.bids import read_events
from affectkit.study.config import Config
from affectkit.study.epochs import epoch_rows, holds_epochs, renaming_notes
from affectkit.study.markers import (
    SHORTEST_TRIAL_S,
    MarkerOptions,
    Span,
    describe_markers,
    find_spans,
    first_match,
)
from affectkit.study.notes import Note
from affectkit.study.rows import LEFT_OUT, LINE, ROUNDING_S, Row, has_onset
from affectkit.study.sittings import Sittings
from affectkit.study.sources import Outline, Part, Source, outline
from affectkit.workers import Workers

KEYS = ("subject", "session")  # Metadata of events or epochs never overwrites these.


@dataclass(frozen=True)
class Cutter:
    """Cuts one set of files into trials, synchronises its streams, and collects `notes`."""

    config: Config
    options: MarkerOptions
    sources: Mapping[str, Source]
    notes: list[Note]
    sittings: Sittings

    def cut(self, rows: Sequence[Row]) -> list[Row]:
        if "eeg" in self.sources and holds_epochs(self.sources["eeg"]):
            return self._epochs(rows)
        is_cut = any(map(has_onset, rows)) or any(one.part for one in self.sources.values())
        by_markers = bool(self.options.trials) and not is_cut
        aligner = Aligner(self.config, self.options, self.sources, self.notes, self.sittings)
        if self.options.trials and any(map(has_onset, rows)):
            self._refuse_half_timed(rows, aligner)
        aligner = aligner.without_timed(rows)
        if not by_markers and not aligner.needs_sync:
            return aligner.unasked(rows)
        try:
            streams = {
                name: outline(one, name, self.config) for name, one in aligner.sources.items()
            }
        except HoldsEpochs:
            return self._epochs(rows)
        leader = next(iter(streams))
        if by_markers:
            leader = next((name for name in streams if self._has_trials(streams[name])), leader)
            with error_context(file_names(self.sources, leader)):
                rows = self._by_markers(rows, streams[leader])
        return aligner.synchronised(rows, streams, leader)

    def _refuse_half_timed(self, rows: Sequence[Row], aligner: Aligner) -> None:
        """An onset on one stream stops the cutting, and another would then be taken whole."""
        for name, source in self.sources.items():
            onsets = (row.get(key) for row in rows for key in ("onset", f"{name}_onset"))
            if source.part or not all(map(pd.isna, onsets)) or rows[0].get("baseline"):
                continue
            if self._has_trials(aligner.rough_outline(name)):
                raise InputError(
                    f"{source}: the table gives another stream's onset, so its markers cut no "
                    "trials. Give each trial a row, with its `onset` and `duration` in this file."
                )

    def _has_trials(self, stream: Outline) -> bool:
        labels = {marker.label for marker in self.options.respelt(stream.markers)}
        return any(first_match(label, self.options.trials) for label in labels)

    def _epochs(self, rows: Sequence[Row]) -> list[Row]:
        with error_context(file_names(self.sources, "eeg")):
            if len(rows) > 1:
                raise InputError("Several rows name this file of epochs. Add a column `epoch`.")
            trials = epoch_rows(self.sources["eeg"], self.config, self.options)
        self.notes.extend(renaming_notes(trials[0]))
        return _numbered(rows[0], trials)

    def _by_markers(self, rows: Sequence[Row], stream: Outline) -> list[Row]:
        not_marks = self.config.table("eeg", EEGOptions).not_marks
        markers, details = read_events(stream.source.path, not_marks) or (stream.markers, None)
        spans = find_spans(self.options.respelt(markers), self.options)
        if all(span.is_rest for span in spans):
            if all(row.get("baseline") for row in rows):
                return list(rows)
            raise InputError(
                f"The marker {listed(self.options.trials)}, which should start a trial, never "
                f"occurs. {describe_markers(markers)} Correct `trials` under [markers]."
            )
        if all(np.isnan(span.duration_s) for span in spans if not span.is_rest):
            raise InputError(
                "Its markers start trials, but nothing ends them. Give `duration_s` or `end` "
                f"under [markers] in study.toml. {describe_markers(markers)}"
            )
        trials = [
            (details[span.marker] if details else {})
            | self._trial(span, markers[span.marker], stream)
            for span in spans
        ]
        return _numbered(rows[0], trials) if len(rows) == 1 else _matched(rows, trials)

    def _trial(self, span: Span, marker: Marker, stream: Outline) -> Row:
        part = stream.part_at(marker.time_s)
        # A fixed length counts real seconds, and the file's seconds stop being those at a break.
        is_fixed = self.options.rest_s if span.is_rest else self.options.duration_s
        if is_fixed and part[1] in stream.breaks_s:
            left_s = part[1] - span.onset_s
            if SHORTEST_TRIAL_S <= left_s < span.duration_s - ROUNDING_S:
                span = span._replace(duration_s=left_s)
                text = "Some trials were ended early, at a break in their recording."
                self.notes.append(Note(text, stream.source.path.name))
        return {
            self.options.column: span.name,
            "marker": marker.label,
            "onset": span.onset_s,
            "duration": span.duration_s,
            LEFT_OUT: self._why_unusable(span, stream, part, bool(is_fixed)),
        } | ({"baseline": True} if span.is_rest else {})

    def _why_unusable(self, span: Span, stream: Outline, part: Part, is_fixed: bool) -> str:
        first_s = span.onset_s - (0 if span.is_rest else self.options.baseline_s or 0)
        last_s = span.onset_s + span.duration_s
        if not span.duration_s > 0:
            return "Left out: nothing marks the trial's end."
        if last_s > stream.duration_s + ROUNDING_S:
            return "Left out: the trial runs past the end of its recording."
        if first_s < -ROUNDING_S:
            return "Left out: the trial or its baseline starts before its recording."
        if first_s < part[0] - ROUNDING_S or (is_fixed and last_s > part[1] + ROUNDING_S):
            return "Left out: a break in the recording parts the trial or baseline from its marker."
        return ""


def needs_cutting(trials: pd.DataFrame, config: Config) -> bool:
    """Whether any row may stand for many trials, or hold streams that have to be lined up."""
    sources = trials["eeg"].dropna() if "eeg" in trials else ()
    return (
        bool(config.tables.get("markers"))
        or any(map(holds_epochs, sources))
        or may_need_alignment(trials, config)
    )


def cut_rows(rows: Sequence[Row], config: Config) -> tuple[list[Row], list[Note]]:
    """Cut and line up rows whose modalities are `Source`s and whose times are numbers or NaN.

    Unusable trials are kept, with the reason in `LEFT_OUT`, so that trials still match ratings.
    """
    options = config.table("markers", MarkerOptions)
    by_files: dict[tuple, list[Row]] = {}
    for row in rows:
        files = tuple((name, row[name]) for name in timed_modalities() if row.get(name) is not None)
        by_files.setdefault(files, []).append(row)
    sittings = Sittings(config, [(some[0]["subject"], dict(one)) for one, some in by_files.items()])

    def cut(files: tuple) -> tuple[list[Row], list[Note]]:
        cutter = Cutter(config, options, dict(files), [], sittings)
        return (cutter.cut(by_files[files]) if files else by_files[files]), cutter.notes

    results = list(Workers().map(cut, list(by_files), "Reading markers"))
    trials = sorted((row for some, _ in results for row in some), key=lambda row: row[LINE])
    _refuse_unseen_markers(trials, options)
    return trials, [note for _, some in results for note in some]


def _refuse_unseen_markers(trials: Sequence[Row], options: MarkerOptions) -> None:
    """Refuse a marker that no recording has, as it is probably misspelt."""
    markers = [Marker(0, row["marker"]) for row in trials if LEFT_OUT in row]
    labels = {marker.label for marker in options.respelt(markers)}
    for pattern in (*options.trials, *options.rest) if labels else ():
        if not any(first_match(label, [pattern]) for label in labels):
            raise InputError(
                f"The marker '{pattern}' never occurs in any recording. Correct or remove it "
                "under [markers] in study.toml."
            )


def _numbered(row: Row, trials: Sequence[Row]) -> list[Row]:
    """Give each trial its recording's cells, and a name that starts with the recording's."""
    prefix = f"{row['trial']}_" if row.get("trial") else ""
    given = {key: value for key, value in row.items() if value != ""}
    counts = {True: 0, False: 0}
    numbered = []
    for trial in trials:
        is_rest = bool(trial.get("baseline"))
        counts[is_rest] += 1
        name = f"{prefix}{'rest' if is_rest else ''}{counts[is_rest]}"
        numbered.append(
            given
            | {key: value for key, value in trial.items() if key not in KEYS}
            | {"trial": name}
        )
    return numbered


def _matched(rows: Sequence[Row], trials: Sequence[Row]) -> list[Row]:
    """Time rows that name their `marker`: the second row with one gets its second occurrence."""
    if not all(row.get("marker") for row in rows):
        raise InputError(
            "Several rows name this file, but not where their trials lie. Give each an `onset` or "
            "a `marker`, or list the file once to make a trial of every marker."
        )
    matched = []
    for wanted in dict.fromkeys(row["marker"] for row in rows):
        asking = [row for row in rows if row["marker"] == wanted]
        found = [trial for trial in trials if first_match(trial["marker"], [wanted])]
        if len(found) != len(asking):
            raise InputError(
                f"{len(asking)} rows name the marker '{wanted}', but it starts {len(found)} "
                "trials. Add or remove rows until the counts match."
            )
        matched += [
            trial | row | {key: trial[key] for key in ("onset", "duration", LEFT_OUT)}
            for row, trial in zip(asking, found, strict=True)
        ]
    return matched
