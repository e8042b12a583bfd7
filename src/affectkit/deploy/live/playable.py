"""A stretch of a recording as the streams that its device might have sent."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from affectkit.io.body.options import BodyOptions
from affectkit.io.eeg.options import EEGOptions
from affectkit.io.gaze.options import GazeOptions
from affectkit.io.xdf import Stream
from affectkit.signals.body.recording import Body
from affectkit.signals.eeg.recording import EEG
from affectkit.signals.gaze.recording import Gaze

BODY_KINDS = {"skin": "EDA", "ecg": "ECG", "pulse": "PPG", "breath": "Respiration"}


class Playable(NamedTuple):
    """A stream timed from its trial's onset, and the reader options that bring it back."""

    stream: Stream
    options: EEGOptions | GazeOptions | BodyOptions


def _eeg(eeg: EEG, onset_s: float, length_s: float) -> Iterator[Playable]:
    first = round(onset_s * eeg.rate_hz)
    span = slice(first, first + round(length_s * eeg.rate_hz))
    signals = [one[:, span] for one in (eeg.samples_uv, eeg.eog_uv) if one is not None]
    values = np.concatenate(signals).T
    eyes = [f"EOG{number + 1}" for number in range(values.shape[1] - len(eeg.channels))]
    channels = dict.fromkeys(eeg.channels, ("microvolts", "EEG"))
    channels |= dict.fromkeys(eyes, ("microvolts", "EOG"))
    stream = _stream("EEG", channels, eeg.rate_hz, np.arange(len(values)) / eeg.rate_hz, values)
    yield Playable(stream, EEGOptions(channels=eeg.channels))


def _gaze(whole: Gaze, onset_s: float, length_s: float) -> Iterator[Playable]:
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
    yield Playable(stream, GazeOptions(**options))


def _body(body: Body, onset_s: float, length_s: float) -> Iterator[Playable]:
    for signal, trace in body.traces.items():
        values, kind = trace.between(onset_s, onset_s + length_s), BODY_KINDS[signal]
        first = len(trace.between(trace.start_s, onset_s))
        times_s = trace.start_s - onset_s + (first + np.arange(len(values))) / trace.rate_hz
        channels = {kind: ("microsiemens" if signal == "skin" else "", kind)}
        stream = _stream(kind, channels, trace.rate_hz, times_s, values[:, None])
        yield Playable(stream, BodyOptions(skin_unit="arbitrary"))


def _stream(
    kind: str, channels: dict[str, Any], rate_hz: float, times_s: np.ndarray, values: np.ndarray
) -> Stream:
    """`channels` gives each label's unit and type."""
    units, kinds = zip(*channels.values(), strict=True)
    name = f"affectkit replay {kind}"
    return Stream(name, kind, tuple(channels), units, kinds, float(rate_hz), times_s, values)


PLAYABLE: dict[str, Callable[..., Iterator[Playable]]] = {"eeg": _eeg, "gaze": _gaze, "body": _body}
