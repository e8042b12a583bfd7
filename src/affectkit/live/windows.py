"""A window of live samples as a recording, through the code that reads XDF files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from affectkit.errors import InputError
from affectkit.features.extractor import Trial, extractor_class
from affectkit.io.body.options import BodyOptions
from affectkit.io.body.xdf import body_of_streams
from affectkit.io.eeg.options import EEGOptions
from affectkit.io.eeg.raw import NO_RATE, RawEEG
from affectkit.io.eeg.xdf import stream_channels
from affectkit.io.gaze.options import GazeOptions
from affectkit.io.gaze.raw import to_gaze
from affectkit.io.gaze.xdf import from_stream
from affectkit.io.xdf import Stream
from affectkit.live.feeds import Feed, InletFeed, Window
from affectkit.modalities import live_sources
from affectkit.signals.face.recording import Face
from affectkit.signals.recording import Recording
from affectkit.signals.timeline import fit_timeline
from affectkit.study.config import Config

JITTER_S = 0.1
MOST_RATE_ERROR = 0.1
FEWEST_SAMPLES = 3
# MNE-LSL gives units as powers of ten.
VOLTAGES = {"0": "V", "-3": "mV", "-6": "uV", "-9": "nV"}


class Unusable(Exception):
    """This window has no signal to measure; the next may."""


class WindowRecording(NamedTuple):
    """A recording with `past_s` before the window, which lacks a `lost` share of its samples."""

    recording: Recording
    past_s: float
    lost: float

    def trial(self, window: Window) -> Trial:
        return Trial(0.0, np.array([self.past_s]), window.length_s)


def cut(modality: str, feeds: Sequence[Feed], window: Window, config: Config) -> WindowRecording:
    """Raises Unusable for a passing fault, and an InputError for a stream that cannot be read."""
    past_s = min(extractor_class(modality).PAST_S, window.start_s)
    return resolve_name(live_sources()[modality].window)(feeds, window, past_s, config)


def eeg_window(
    feeds: Sequence[InletFeed], window: Window, past_s: float, config: Config
) -> WindowRecording:
    """Samples are counted back from the window's last one, so jitter cannot tear the signal."""
    (feed,) = feeds
    options, stream = _options(feed, "eeg", EEGOptions, config), feed.stream
    if not (rate_hz := stream.rate_hz or options.rate_hz):
        raise InputError(NO_RATE)
    past, length = round(past_s * rate_hz), int(np.ceil(window.length_s * rate_hz - 1e-6))
    last_s = window.origin_s + (round(window.start_s * rate_hz) + length - 1) / rate_hz
    first_s = max(last_s - (past + length) / rate_hz - JITTER_S, window.origin_s)
    times_s, values = _samples(feed, first_s, last_s + 0.5 / rate_hz)
    try:
        timeline = fit_timeline(times_s, rate_hz)
    except InputError:
        raise Unusable("its time stamps stand still") from None
    if abs(timeline.rate_hz / rate_hz - 1) > MOST_RATE_ERROR:
        raise Unusable(f"it comes at {timeline.rate_hz:.0f} Hz, not the stated {rate_hz:g} Hz")
    unheard_s = last_s - times_s[-1]
    end = past + length - 1 - (round(unheard_s * rate_hz) if unheard_s > JITTER_S else 0)
    slots = timeline.slots + end - timeline.slots[-1]
    samples = np.full((len(stream.labels), past + length), np.nan, np.float32)
    samples[:, slots[slots >= 0]] = values[slots >= 0].T
    units = tuple(VOLTAGES.get(unit, unit) for unit in stream.units)
    raw = RawEEG(stream_channels(replace(stream, units=units)), samples.__getitem__, rate_hz)
    eeg = raw.to_eeg(options)
    return WindowRecording(eeg, past / rate_hz, float(np.isnan(eeg.samples_uv[:, past:]).mean()))


def gaze_window(
    feeds: Sequence[InletFeed], window: Window, past_s: float, config: Config
) -> WindowRecording:
    (feed,) = feeds
    options, stream = _options(feed, "gaze", GazeOptions, config), _stream(feed, window, past_s)
    gaze = to_gaze(from_stream(stream, Path(stream.name), options), options)
    gaze = replace(gaze, time_s=gaze.time_s + stream.times_s[0], span_s=past_s + window.length_s)
    eyes = [points[:, 0] for points in gaze.positions.values()] or list(gaze.pupils.values())
    seen = np.any(~np.isnan(eyes), axis=0)[gaze.time_s >= past_s]
    return WindowRecording(gaze, past_s, _lost(seen, feed.period_s, window))


def body_window(
    feeds: Sequence[InletFeed], window: Window, past_s: float, config: Config
) -> WindowRecording:
    streams = [_stream(feed, window, past_s) for feed in feeds]
    body = body_of_streams(streams, _options(feeds[0], "body", BodyOptions, config))
    traces = {
        kind: trace._replace(start_s=trace.start_s + (body.clock_s or 0))
        for kind, trace in body.traces.items()
    }
    lost = max(
        _lost(trace.cut(past_s, past_s + window.length_s).is_known, 1 / trace.rate_hz, window)
        for trace in traces.values()
    )
    return WindowRecording(replace(body, traces=traces, clock_s=None), past_s, lost)


def face_window(
    feeds: Sequence[Feed], window: Window, past_s: float, config: Config
) -> WindowRecording:
    from affectkit.signals.face.frames import crop_slots

    times_s, frames = _samples(feeds[0], window.opens_s - past_s, window.closes_s)
    if frames[-1].notes:  # It has turned out that the face may be another person's.
        raise Unusable(*frames[-1].notes)
    found = np.concatenate([frame.found for frame in frames])
    slots = crop_slots(times_s[found] - window.origin_s)
    cropped = np.flatnonzero(found)[np.unique(slots, return_index=True)[1]]
    times_s = times_s - (window.opens_s - past_s)
    face = Face(
        times_s=times_s,
        frame_s=float(np.median(np.diff(times_s))),
        found=found,
        measures=frames[0].measures,
        values=np.concatenate([frame.values for frame in frames]),
        crops=np.concatenate([frames[0].crops[:0], *(frame.crops for frame in frames[cropped])]),
        crop_times_s=times_s[cropped],
    )
    return WindowRecording(
        face, past_s, _lost(found[times_s >= past_s - 1e-6], face.frame_s, window)
    )


def _samples(feed: Feed, start_s: float, end_s: float) -> tuple[np.ndarray, np.ndarray]:
    times_s, values = feed.between(start_s, end_s)
    if len(times_s) < FEWEST_SAMPLES:
        raise Unusable("the window holds no samples")
    return times_s, values


def _stream(feed: InletFeed, window: Window, past_s: float) -> Stream:
    """The window and its past, timed from the start of that past."""
    times_s, values = _samples(feed, window.opens_s - past_s, window.closes_s)
    # Large clock values lose precision, and rounding keeps a sample on its side of an edge.
    times_s = np.round(times_s - window.origin_s, 8) - (window.start_s - past_s)
    return replace(feed.stream, times_s=times_s, values=values)


def _lost(seen: np.ndarray, period_s: float, window: Window) -> float:
    expected = window.length_s / period_s if period_s else len(seen)
    return max(1 - float(seen.sum()) / max(expected, 1), 0.0)


def _options(feed: InletFeed, modality: str, kind: Any, config: Config) -> Any:
    """A replayed stream is converted already, and says so."""
    if feed.own_options:
        return kind.model_validate_json(feed.own_options)
    return config.table(modality, kind)
