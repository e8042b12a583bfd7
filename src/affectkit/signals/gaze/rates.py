"""Gaze at another sampling rate: an even one where it changes, as a webcam's does, or a lower."""

from dataclasses import replace

import numpy as np

from affectkit.signals.gaze.recording import Gaze, wrapped
from affectkit.signals.gaze.track import ends_pause, gaze_timeline
from affectkit.signals.runs import find_runs, lasting, run_indices

SUSTAINED_STEPS = 8  # fewer long steps in a row are dropped samples, not another rate
MOST_FILLED = 64
# Between closer rates, interpolation would blur saccades by as much as the rate changes them.
OTHER_RATE = 1.25
# From this ratio of rates the nearest sample is near enough, and unlike a blend it keeps its noise.
NEAREST_FROM = 4


def at_one_rate(gaze: Gaze) -> Gaze:
    """Interpolate slower stretches to the fastest rate, so that they count by their time."""
    time_s = gaze.time_s
    if len(time_s) <= 2 * SUSTAINED_STEPS:
        return gaze
    steps_s = np.diff(time_s)
    period_s = np.percentile(np.diff(time_s[::SUSTAINED_STEPS]), 5) / SUSTAINED_STEPS
    is_slow = lasting(steps_s > 1.5 * period_s, SUSTAINED_STEPS)
    if not is_slow.any():
        return gaze
    for start, stop in zip(*find_runs(is_slow), strict=True):
        is_slow[start:stop] = steps_s[start:stop] < 2.5 * np.median(steps_s[start:stop])
    is_slow &= (steps_s < MOST_FILLED * period_s) & ~ends_pause(time_s, gaze.resumes_s)
    parts = np.append(np.where(is_slow, np.rint(steps_s / period_s), 1), 1).astype(int)
    before = np.repeat(np.arange(len(time_s)), parts)
    share = run_indices(0 * parts, parts) / parts[before]
    return _between_samples(gaze, before, share)


def at_most_rate(gaze: Gaze, rate_hz: float) -> Gaze:
    """Gaze of one rate, as a slower tracker would have sampled it.

    Nothing is averaged first, since a slower tracker's samples are no less noisy.
    """
    if len(gaze.time_s) < 2:
        return gaze
    timeline = gaze_timeline(gaze.time_s, gaze.resumes_s)
    stride, slots = timeline.rate_hz / rate_hz, timeline.slots
    if stride < OTHER_RATE or slots[-1] < stride:
        return gaze
    wanted = np.arange(0, slots[-1] + 1e-6, stride).round(6)
    # Where the tracker wrote no rows, the slower one has none either.
    wanted = wanted[np.isin(np.rint(wanted), slots)]
    places = np.interp(wanted, slots, np.arange(len(slots)))
    is_beside_gap = ~(np.isin(np.floor(wanted), slots) & np.isin(np.ceil(wanted), slots))
    places = np.where(is_beside_gap | (stride >= NEAREST_FROM), np.rint(places), places)
    return _between_samples(gaze, places.astype(int), places % 1, keeps_edges=True)


def _between_samples(
    gaze: Gaze, before: np.ndarray, share: np.ndarray, keeps_edges: bool = False
) -> Gaze:
    """New samples, each a `share` of the way from the sample `before` it to the next.

    One beside a lost sample is lost too; with `keeps_edges`, it is the nearer of the two.
    """
    after, nearest = before + (share > 0), before + (share > 0.5)

    def filled(values: np.ndarray, wraps: bool = False) -> np.ndarray:
        change = values[after] - values[before]
        change = wrapped(change) if wraps else change
        between = (values[before] + (change.T * share).T).astype(values.dtype)
        return np.where(np.isnan(between), values[nearest], between) if keeps_edges else between

    return replace(
        gaze,
        time_s=filled(gaze.time_s.astype(float)),
        positions={eye: filled(points, gaze.wraps) for eye, points in gaze.positions.items()},
        pupils={eye: filled(sizes) for eye, sizes in gaze.pupils.items()},
        span_s=gaze.duration_s,
    )
