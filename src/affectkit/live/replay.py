"""Play recordings as LSL streams, so that `live` can be tried without hardware."""

import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import count
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from affectkit.datasets.reader import StudyLike, read_study
from affectkit.deploy.inputs import PERSON, ConfigLike, study_of_files, table_among, with_settings
from affectkit.errors import InputError, listed
from affectkit.features.extractor import extractor_class
from affectkit.features.jobs import plan_jobs
from affectkit.io.body.options import BodyOptions
from affectkit.io.eeg.options import EEGOptions
from affectkit.io.gaze.options import GazeOptions
from affectkit.io.xdf import Stream
from affectkit.keywords import Location, Names
from affectkit.live.feeds import SILENCE_S
from affectkit.live.lsl import Outlet, open_lsl
from affectkit.live.sources import streamed
from affectkit.modalities import live_sources
from affectkit.options import as_tuple
from affectkit.public import public
from affectkit.signals.body.recording import Body
from affectkit.signals.eeg.recording import EEG
from affectkit.signals.gaze.recording import Gaze
from affectkit.study.memory import config_advice, is_in_memory, study_in_memory
from affectkit.study.study import Study

# The type and unit of each body signal's stream.
BODY_KINDS = {
    "skin": ("EDA", "microsiemens"),
    "ecg": ("ECG", ""),
    "pulse": ("PPG", ""),
    "breath": ("Respiration", ""),
    "temperature": ("Temperature", "celsius"),
    "motion": ("Accelerometer", "g"),
}


class ReplayStream(NamedTuple):
    """A stream timed from its trial's onset, and the reader options that bring it back."""

    stream: Stream
    options: EEGOptions | GazeOptions | BodyOptions


def eeg_streams(eeg: EEG, onset_s: float, length_s: float) -> Iterator[ReplayStream]:
    first = round(onset_s * eeg.rate_hz)
    span = slice(first, first + round(length_s * eeg.rate_hz))
    signals = [one[:, span] for one in (eeg.samples_uv, eeg.eog_uv) if one is not None]
    values = np.concatenate(signals).T
    eyes = [f"EOG{number + 1}" for number in range(values.shape[1] - len(eeg.channels))]
    channels = dict.fromkeys(eeg.channels, ("microvolts", "EEG"))
    channels |= dict.fromkeys(eyes, ("microvolts", "EOG"))
    stream = _stream("EEG", channels, eeg.rate_hz, np.arange(len(values)) / eeg.rate_hz, values)
    yield ReplayStream(stream, EEGOptions(channels=eeg.channels))


def gaze_streams(whole: Gaze, onset_s: float, length_s: float) -> Iterator[ReplayStream]:
    gaze = whole.cut(onset_s, length_s)
    signals: dict[str, tuple[np.ndarray, str, str]] = {}
    for eye, points in gaze.positions.items():
        signals[f"{eye}_x"] = points[:, 0], gaze.position_unit, "ScreenX"
        signals[f"{eye}_y"] = points[:, 1], gaze.position_unit, "ScreenY"
    for eye, sizes in gaze.pupils.items():
        signals[f"{eye}_pupil"] = sizes, gaze.pupil_unit, "Diameter"
    if not signals or len(gaze.time_s) < 2:
        return
    channels = {role.removeprefix("both_"): one[1:] for role, one in signals.items()}
    values = np.column_stack([one[0] for one in signals.values()])
    options: dict[str, Any] = {
        "columns": {label: label for label in channels},
        "position_unit": gaze.position_unit,
        "pupil_unit": gaze.pupil_unit,
        "screen_px": gaze.screen.size_px,
        "screen_mm": gaze.screen.size_mm,
        "distance_mm": gaze.screen.distance_mm,
        "px_per_deg": gaze.screen.px_per_deg and gaze.screen.px_per_deg[0],
        "head_mounted": gaze.head_mounted,
        "wraps": gaze.wraps,
    }
    stream = _stream("Gaze", channels, round(whole.rate_hz), gaze.time_s, values)
    yield ReplayStream(stream, GazeOptions(**options))


def body_streams(body: Body, onset_s: float, length_s: float) -> Iterator[ReplayStream]:
    if body.beats:
        log.info(f"Not played: the {listed(body.beats)}, as it is a list of beats and no samples.")
    is_arbitrary = "skin" in body.traces and body.traces["skin"].is_arbitrary
    options = BodyOptions(skin_unit="arbitrary" if is_arbitrary else "uS")
    for signal, whole in body.traces.items():
        trace, (kind, unit) = whole.cut(onset_s, onset_s + length_s), BODY_KINDS[signal]
        labels = [f"{kind} {axis}" for axis in "XYZ"] if signal == "motion" else [kind]
        times_s = trace.time_s(np.arange(len(trace.samples))) - onset_s
        values = trace.samples.reshape(-1, len(labels))
        channels = dict.fromkeys(labels, (unit, kind))
        yield ReplayStream(_stream(kind, channels, trace.rate_hz, times_s, values), options)


def _stream(
    kind: str, channels: dict[str, Any], rate_hz: float, times_s: np.ndarray, values: np.ndarray
) -> Stream:
    """`channels` gives each label's unit and type."""
    units, kinds = zip(*channels.values(), strict=True)
    name = f"affectkit replay {kind}"
    return Stream(name, kind, tuple(channels), units, kinds, float(rate_hz), times_s, values)


TICK_S = 0.02
PAUSE_S = 2 * SILENCE_S
# A reader opens its streams one by one, and may want only some.
STRAGGLERS_S = 4.0
# Readers lose what they have not fetched when an outlet closes.
LINGER_S = 1.0

log = logging.getLogger(__name__)


@public()
def replay(
    recordings: StudyLike | Sequence[Location],
    speed: float = 1.0,
    where: Names | Mapping[str, Any] = (),
    loop: bool = False,
    network: bool = False,
    config: ConfigLike = None,
) -> None:
    """Play a study's trials or some files in turn, with pauses between, once a reader connects.

    At any `speed` the time stamps keep the recording's own spacing.

    Parameters
    ----------
    recordings
        A study, or files, MNE objects or arrays.
    speed
        Times as fast as it was recorded.
    where
        Play some rows of a study.
    loop
        Start again at the end.
    network
        Use the lab's network, not just this machine.
    config
        A file like study.toml, or its tables, for bare files and data in memory.

    Examples
    --------
    >>> ak.replay("session.edf", speed=2)  # doctest: +SKIP
    """
    if not 0 < speed < np.inf:
        raise InputError(f"--speed {speed:g}: give a factor above 0, such as 10.")
    study = _study(recordings, config).where(*as_tuple(where))
    player = Player(speed, network)
    try:
        for _ in count() if loop else range(1):
            for name, replayed in _trials(study):
                player.open(replayed)
                log.info(f"Playing {name}.")
                player.play(replayed)
        time.sleep(LINGER_S)
    finally:
        player.close()


def _study(recordings: Any, config: ConfigLike) -> Study:
    settings = with_settings({}, config)
    if is_in_memory(recordings):
        with config_advice():
            return study_in_memory(recordings, settings, person=PERSON)
    if isinstance(recordings, pd.DataFrame):
        return read_study(recordings, settings.tables)
    if (table := table_among(recordings, config)) is not None:
        return read_study(table)
    return study_of_files(list(map(Path, as_tuple(recordings))), streamed(), settings)


def _trials(study: Study) -> Iterator[tuple[str, list[ReplayStream]]]:
    modalities = [one for one in streamed() if one in study.modalities and one not in study.shipped]
    if others := [one for one in study.modalities if one not in modalities]:
        log.info(f"Not played: {listed(others)}. For a face, give `live` the video as --camera.")
    jobs = {
        (job.modality, trial_id): (job, index)
        for modality in modalities
        for job in plan_jobs(study, modality, extractor_class(modality)(sets=()))
        for index, trial_id in enumerate(job.trial_ids)
    }

    @lru_cache(maxsize=len(streamed()))
    def read(modality: str, first_trial_id: int) -> Any:
        return jobs[modality, first_trial_id][0].read()

    has_played = False
    for trial_id, name in enumerate(study.trial_names(np.arange(len(study)))):
        replayed: list[ReplayStream] = []
        for job, index in (jobs[one, trial_id] for one in modalities if (one, trial_id) in jobs):
            recording = job.recording(read(job.modality, job.trial_ids[0]), index)
            with job.error_context(index):
                trial = job.trial(recording, index)
            replayed += resolve_name(live_sources()[job.modality].replay)(
                recording, trial.onset_s, trial.length_s
            )
        if replayed:
            has_played = True
            yield name, replayed
    if not has_played:
        raise InputError(f"{study.table_name} has no samples of {listed(streamed())} to play.")


class Player:
    """Keeps its outlets from trial to trial, for as long as the channels stay the same."""

    def __init__(self, speed: float, network: bool) -> None:
        self._speed, self._network, self._clock = speed, network, open_lsl(network).local_clock
        self._outlets: list[Outlet] = []
        self._described: list[Any] = []
        self._next_s = -np.inf

    def open(self, replayed: Sequence[ReplayStream]) -> None:
        described = [(one.labels, one.units, one.rate_hz, options) for one, options in replayed]
        if described == self._described:
            return
        time.sleep(LINGER_S if self._outlets else 0)
        self.close()
        self._described, self._next_s = described, -np.inf
        for stream, options in replayed:
            self._outlets.append(Outlet(stream, self._network, options.model_dump_json()))
        log.info(f"Waiting for a reader of {listed(repr(one.name) for one, _ in replayed)}.")
        while not any(outlet.is_read for outlet in self._outlets):
            time.sleep(TICK_S)
        until_s = time.monotonic() + STRAGGLERS_S
        while not all(outlet.is_read for outlet in self._outlets) and time.monotonic() < until_s:
            time.sleep(TICK_S)
        time.sleep(LINGER_S)

    def play(self, replayed: Sequence[ReplayStream]) -> None:
        streams = [stream for stream, _ in replayed]
        length_s = max(stream.times_s.max(initial=0) for stream in streams)
        began_s = self._clock()
        origin_s, sent_s = max(began_s, self._next_s), -np.inf
        while sent_s <= length_s + PAUSE_S:
            time.sleep(TICK_S)
            due_s = (self._clock() - began_s) * self._speed
            for stream, outlet in zip(streams, self._outlets, strict=True):
                new = slice(*np.searchsorted(stream.times_s, [sent_s, due_s]))
                outlet.push(origin_s + stream.times_s[new], stream.values[new])
            sent_s = due_s
        self._next_s = origin_s + length_s + PAUSE_S

    def close(self) -> None:
        while self._outlets:
            self._outlets.pop().close()
