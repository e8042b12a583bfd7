"""A row as a fixed number of equal steps, whatever its length. NaN is the mask."""

import numpy as np

from affectkit.features.gaze.stretch import Stretch
from affectkit.signals.gaze.events import Kind
from affectkit.signals.gaze.eyes import SIDES, wrapped
from affectkit.signals.gaze.runs import bridge
from affectkit.signals.gaze.spans import Spans

Series = dict[str, np.ndarray]

STEPS, GAZETRAIT_STEPS, TRACE_STEPS = 64, 15, 50
MAP_SHAPE = (27, 48)


def pupil_steps(stretch: Stretch, baseline_s: float) -> Series:
    size = stretch.pupil(STEPS)
    # A tracker that reports one pupil for both eyes still has a size to give.
    sides = SIDES if stretch.pupils.keys() & set(SIDES) else ("both", "both")
    return {
        **{name: stretch.pupil(STEPS, eye) for name, eye in zip(SIDES, sides, strict=True)},
        "change": size - stretch.pupil_baseline(baseline_s),
        "speed": np.gradient(size, (stretch.end_s - stretch.start_s) / STEPS),
    }


def gaze_steps(stretch: Stretch) -> Series:
    """Position and the measures of the nearest events, masked where the eye was not seen."""
    position = stretch.looks.mean(stretch.edges(STEPS)).astype(complex)
    unseen = np.isnan(position) & bool(len(stretch.looks.values))
    measures = _event_steps(stretch, STEPS)
    del measures["saccade_peak_acceleration"]
    return {
        "x": position.real,
        "y": np.where(np.isnan(position), np.nan, position.imag),
        **{name: np.where(unseen, np.nan, values) for name, values in measures.items()},
        "blink_share": stretch.share(Kind.BLINK, STEPS),
    }


def gazetrait_steps(stretch: Stretch, region_shares: Series) -> Series:
    measures = _event_steps(stretch, GAZETRAIT_STEPS)
    return {"pupil": stretch.pupil(GAZETRAIT_STEPS), **measures, **region_shares}


def _event_steps(stretch: Stretch, steps: int) -> Series:
    """Each step's mean over the events in it; steps between two events are interpolated."""

    def course(events: np.ndarray, values: np.ndarray) -> np.ndarray:
        means = Spans.of_events(events, values).mean(stretch.edges(steps))
        return bridge(means, np.isnan(means))

    fixations, saccades = stretch.whole(Kind.FIXATION), stretch.whole(Kind.SACCADE)
    dispersions = fixations["dispersion_x"] + fixations["dispersion_y"]
    return {
        "fixation_duration_s": course(fixations, fixations["duration_s"]),
        "fixation_dispersion": course(fixations, dispersions),
        **{
            f"saccade_{name}": course(saccades, saccades[name])
            for name in ("duration_s", "amplitude", "peak_speed", "peak_acceleration")
        },
    }


def gaze_map(stretch: Stretch, field: tuple[float, float, float, float]) -> np.ndarray:
    """The share of looking time in each cell of `field` (left, top, right, bottom)."""
    onsets_s, ends_s, points = stretch.looks
    seconds = ends_s.clip(stretch.start_s) - onsets_s.clip(stretch.start_s)
    if not seconds.sum() > 0:
        return np.full(MAP_SHAPE, np.nan)
    x = wrapped(points.real) if stretch.gaze.wraps else points.real
    limits = [field[1::2], field[::2]]
    return np.histogram2d(points.imag, x, MAP_SHAPE, limits, weights=seconds / seconds.sum())[0]
