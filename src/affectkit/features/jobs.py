"""The work on one file: read it once, then cut and measure every trial in it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from affectkit.errors import InputError, error_context, listed
from affectkit.features.cache import Cache, contents, digest
from affectkit.features.extractor import Extractor, Trial
from affectkit.features.fingerprints import fingerprint
from affectkit.signals.recording import Recording
from affectkit.study.config import Config
from affectkit.study.sources import Source
from affectkit.study.study import Study

# Durations are typed to a few decimals, and devices drop a last sample or frame.
OVERRUN_S = 0.05
MOST_FILES_IN_THREADS = 1000
MOST_BYTES_IN_THREADS = 250e6


class TrialSpan(NamedTuple):
    """A trial's place in its file; a duration of NaN runs to the end."""

    part: str
    onset_s: float
    duration_s: float
    context: Mapping[str, Any]


@dataclass(frozen=True)
class FileJob:
    """One file and the trials in it. `places` are their lines in the study's table."""

    modality: str
    source: Source
    config: Config
    extractor: Extractor
    step_s: float | None
    cuts: tuple[TrialSpan, ...]
    trial_ids: tuple[int, ...]
    places: tuple[str, ...]

    @property
    def name(self) -> str:
        """The file as the study's table names it."""
        path, folder = self.source.path, self.config.folder
        return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()

    @property
    def title(self) -> str:
        """The file with its first line in the table, for messages."""
        return f"{self.places[0]}: {self.source}"

    def measure(self, cache: Cache, resolve: bool = False) -> dict[str, Any]:
        """Return the file's `facts` and `notes`, the `axes` of each set, and the `trials`.

        With `resolve` the extractor first resolves on this file alone, and `used` has its settings.
        """
        if cache.folder is None:
            return self._measure(resolve)
        key = [*self._key(), self.step_s, self.cuts, resolve]
        return cache.remember(key, lambda: self._measure(resolve))

    def calibrated(self, index: int) -> Extractor:
        recording = self.recording(self.read(), index)
        with self.error_context(index):
            return self.extractor.calibrated(recording, self.trial(recording, index))

    def read(self) -> Mapping[str, Recording]:
        with self.error_context(0):
            if self.source.in_memory is None and not self.source.path.exists():
                raise InputError("The file does not exist. Paths are relative to the table.")
            return self.source.read(self.modality, self.config)

    def recording(self, parts: Mapping[str, Recording], index: int) -> Recording:
        part = self.cuts[index].part
        with self.error_context(index):
            if part not in parts:
                raise InputError(f"The file has no part '{part}', only {listed(parts)}.")
            return parts[part]

    def each_recording(
        self, parts: Mapping[str, Recording], look: Callable[[Recording], Any]
    ) -> dict[str, Any]:
        """What `look` finds in each part of the file that has a trial."""
        found = {}
        for part, index in {cut.part: at for at, cut in enumerate(self.cuts)}.items():
            recording = self.recording(parts, index)
            with self.error_context(index):
                found[part] = look(recording)
        return found

    def trial(self, recording: Recording, index: int) -> Trial:
        _, onset_s, duration_s, context = self.cuts[index]
        if self.extractor.LEVEL != "row":
            return Trial(0.0, np.zeros(1), 0.0, context)
        left_s = recording.duration_s - onset_s
        if onset_s < -OVERRUN_S or duration_s <= 0 or left_s < 0 or duration_s > left_s + OVERRUN_S:
            lasting = "" if np.isnan(duration_s) else f" and lasts {duration_s:g} s"
            raise InputError(
                f"The trial starts at {onset_s:g} s{lasting}, but the recording runs from 0 to "
                f"{recording.duration_s:g} s. Give onset and duration in seconds from its start."
            )
        onset_s = max(onset_s, 0.0)
        length_s = float(np.fmin(duration_s, recording.duration_s - onset_s))
        if (window_s := self.extractor.window_s) is None:
            return Trial(onset_s, np.array([onset_s]), length_s, context)
        step_s = self.step_s or window_s
        count = max(0, int(np.floor((length_s - window_s) / step_s + 1e-6)) + 1)
        return Trial(onset_s, onset_s + step_s * np.arange(count), window_s, context)

    def error_context(self, index: int) -> AbstractContextManager[None]:
        """Put the trial's line in the table, and the file, in front of a user's mistake."""
        return error_context(self.places[index], self.source.path)

    def _key(self) -> list[Any]:
        source = self.source
        with self.error_context(0):
            files = source.files(self.modality) if source.path.exists() else []
        reader = source.reader and f"{source.reader.__module__}.{source.reader.__qualname__}"
        reading = self.config.tables.get(self.modality)
        kind = "".join(source.path.suffixes)
        return [self.modality, files, kind, source.in_memory, reader, reading, self.extractor]

    def _measure(self, resolve: bool) -> dict[str, Any]:
        parts = self.read()
        result: dict[str, Any] = {"facts": {}, "used": [], "notes": [], "axes": {}, "trials": []}
        for part, indices in groupby(range(len(self.cuts)), lambda index: self.cuts[index].part):
            first, *others = indices
            recording, extractor = self.recording(parts, first), self.extractor
            with self.error_context(first):
                result["facts"][part] = facts = dict(extractor.inspect(recording))
                if resolve:
                    extractor = extractor.resolved({str(self.source): facts})
                samples = _samples_digest(recording)
                output = getattr(extractor, "output", None)
                marks = {
                    at: fingerprint(recording, *self.cuts[at][1:3], output)
                    for at in (first, *others)
                }
                recording = extractor.prepare(recording)
            result["used"].append(extractor.model_dump_json())
            result["notes"] += recording.notes
            for index in (first, *others):
                with self.error_context(index):
                    trial, axes = self._measure_trial(extractor, recording, index)
                    for name, own in axes.items():
                        if result["axes"].setdefault(name, own) != own:
                            raise InputError(unlike_the_others(name))
                result["trials"].append(trial | {"samples": samples, "fingerprint": marks[index]})
        return result

    def _measure_trial(
        self, extractor: Extractor, recording: Recording, index: int
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        trial = self.trial(recording, index)
        if len(trial.starts_s):
            blocks, notes = extractor.measure(recording, trial)
        else:
            blocks, notes = {}, (f"The {self.modality} is shorter than one window.",)
        measured = {
            "values": {name: np.asarray(one.values, np.float32) for name, one in blocks.items()},
            "rows": len(trial.starts_s),
            "onset_s": trial.onset_s,
            "end_s": float(trial.starts_s.max(initial=trial.onset_s)) + trial.length_s,
            "notes": list(notes),
        }
        return measured, {name: dict(block.axes) for name, block in blocks.items()}


def unlike_the_others(name: str) -> str:
    return (
        f"Its '{name}' features have another shape than those of the trials before it. Export all "
        "recordings in the same way; for raw samples of trials that differ in length, use --window."
    )


def _samples_digest(recording: Recording) -> str:
    """Recognise a copy of a recording, whatever its file's name and header say."""
    return digest([one for one in contents(recording) if not isinstance(one, str | tuple | float)])


def plan_jobs(
    study: Study, modality: str, extractor: Extractor, step_s: float | None = None
) -> list[FileJob]:
    """One job per file, in the order of the table; none for a file whose stream is dead."""
    onsets_s, durations_s = study.spans(modality)
    rows = study.trials.to_dict("records")
    # A cluster's workers start in other folders than ours.
    config = replace(study.config, folder=study.config.folder.absolute())
    by_file: dict[Source, list[int]] = {}
    for trial_id, row in enumerate(rows):
        if row[modality] is not None:
            by_file.setdefault(row[modality].whole, []).append(trial_id)

    def job(source: Source, trial_ids: list[int]) -> FileJob:
        trial_ids.sort(key=lambda one: rows[one][modality].part)
        cuts = tuple(
            TrialSpan(
                rows[one][modality].part,
                float(onsets_s[one]),
                float(durations_s[one]),
                extractor.context(rows[one], config),
            )
            for one in trial_ids
        )
        places = tuple(study.place(one) for one in trial_ids)
        source = source.absolute()
        return FileJob(modality, source, config, extractor, step_s, cuts, tuple(trial_ids), places)

    return [
        job(source, trial_ids)
        for source, trial_ids in by_file.items()
        if not source.dead_streams(modality, config)
    ]


def worth_processes(jobs: Sequence[FileJob]) -> bool:
    """Processes take a second or two to start, which only many or large files repay."""
    paths = [job.source.path for job in jobs if job.source.in_memory is None]
    size_bytes = sum(path.stat().st_size for path in paths if path.is_file())
    return len(paths) > MOST_FILES_IN_THREADS or size_bytes > MOST_BYTES_IN_THREADS
