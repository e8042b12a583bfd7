"""The table of body signals: how each is processed and measured, and how much of it is usable."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np

from affectkit.signals.body.beats import Beats, find_beats
from affectkit.signals.body.breath import Breaths, find_breaths, measure_breath
from affectkit.signals.body.heart import BANDS, measure_heart
from affectkit.signals.body.motion import find_movement, measure_motion
from affectkit.signals.body.recording import BeatList, Body, Trace
from affectkit.signals.body.skin import Skin, measure_skin, process_skin
from affectkit.signals.body.stretches import Stretches
from affectkit.signals.body.temperature import measure_temperature, on_skin

Processed = Skin | Beats | Breaths | Trace


class SignalSpec(NamedTuple):
    """A signal's measures, of which the first needs the least, and why that one may be missing."""

    measure: Callable[[Any, Stretches], dict[str, np.ndarray]]
    names: tuple[str, ...]
    trouble: str


_SKIN = (
    *("level_us", "slope_us_min", "phasic_sd_us"),
    *("responses_per_min", "response_us", "rising_percent"),
)
_HEART = ("rate_per_min", "sdnn_ms", "rmssd_ms", "pnn50_percent", *BANDS)
SIGNALS = {
    "skin": SignalSpec(measure_skin, _SKIN, "has lost contact, or is flat, noisy or too short"),
    "ecg": SignalSpec(measure_heart, _HEART, "has too few good beats"),
    "pulse": SignalSpec(measure_heart, _HEART, "has too few good beats"),
    "breath": SignalSpec(
        measure_breath, ("rate_per_min", "period_sd_s", "depth"), "has too few clear breaths"
    ),
    "temperature": SignalSpec(
        measure_temperature, ("level_c", "slope_c_min"), "is lost, or outside 20 to 42 °C"
    ),
    "motion": SignalSpec(measure_motion, ("mean_g", "moving_percent"), "is lost or too slow"),
}


def process(body: Body, kinds: Collection[str] = SIGNALS) -> dict[str, Processed]:
    """Clean each of these signals that the recording has, and find and judge its events."""
    movement = None
    if "motion" in body.traces and ("motion" in kinds or "pulse" in kinds):
        movement = find_movement(body.traces["motion"])
    steps: dict[str, Callable[[Any], Any]] = {
        "skin": process_skin,
        "ecg": lambda signal: find_beats("ecg", signal),
        "pulse": lambda signal: find_beats("pulse", signal, movement),
        "breath": find_breaths,
        "temperature": on_skin,
        "motion": lambda _: movement,
    }
    return {kind: steps[kind](body.signals[kind]) for kind in kinds if kind in body.signals}


def usable_share(signal: Trace | BeatList, processed: Processed) -> float:
    """The share of a signal's time that good beats, good breaths or sound samples fill."""
    if isinstance(processed, Beats | Breaths):
        cycles_s = processed.intervals_s if isinstance(processed, Beats) else processed.periods_s
        start_s = signal.start_s if isinstance(signal, Trace) else signal.times_s[0]
        return min(float(np.nansum(cycles_s) / (signal.end_s - start_s)), 1.0)
    trace = processed.level if isinstance(processed, Skin) else processed
    return float(trace.is_known.mean())
