"""The two classic detectors, with one fixed threshold each: on speed and on dispersion."""

import numpy as np

from affectkit.signals.gaze.events import Kind, label_gaps
from affectkit.signals.gaze.runs import lasting
from affectkit.signals.gaze.track import Track, velocity

IVT_REACH_S = 0.006


def label_ivt(
    track: Track, max_speed_deg_s: float = 30.0, min_fixation_s: float = 0.06
) -> np.ndarray:
    """I-VT: a sample is in a saccade if it is faster than the threshold, else in a fixation."""
    clock = track.clock
    reach = max(clock.samples(IVT_REACH_S), 1)
    fast = np.abs(velocity(track.position, clock.rate_hz, reach)) > max_speed_deg_s
    labels = np.where(fast, np.int8(Kind.SACCADE), np.int8(Kind.NONE))
    unusable, gap_labels = label_gaps(track, fast)
    labels[unusable] = gap_labels
    labels[lasting(~(fast | unusable), clock.samples(min_fixation_s))] = Kind.FIXATION
    return labels


def label_idt(
    track: Track, max_dispersion_deg: float = 1.0, min_fixation_s: float = 0.1
) -> np.ndarray:
    """I-DT: a fixation lasts while its width plus its height stays within the threshold."""
    from affectkit.signals.gaze.dispersion import find_compact

    shortest = max(track.clock.samples(min_fixation_s), 2)
    still = find_compact(track.position, track.gaps.lost, max_dispersion_deg, shortest)
    labels = np.where(still, np.int8(Kind.FIXATION), np.int8(Kind.SACCADE))
    unusable, gap_labels = label_gaps(track, ~still)
    labels[unusable] = gap_labels
    return labels
