"""Gaze with known events, and a pupil with a planted response."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from affectkit.signals.gaze.recording import EVENT_COLUMNS, Gaze, Screen

SCREEN = Screen(size_px=(1920, 1080), size_mm=(530, 300), distance_mm=650)
FIELD_DEG = 4.5 + 3j  # the spread of the places looked at
DRIFT_DEG = 0.1
LID_S = 0.03


class Step(NamedTuple):
    """One event, from one place to another (x + iy in degrees)."""

    kind: str
    onset_s: float
    duration_s: float
    start: complex
    end: complex


def simulate_gaze(
    duration_s: float,
    rate_hz: float = 250.0,
    *,
    seed: int | Sequence[int] | np.random.Generator = 0,
    noise_deg: float = 0.03,
    fixation_s: float = 0.28,
    blinks_per_s: float = 0.2,
    pursuit_share: float = 0.0,
    centre_deg: tuple[float, float] = (0.0, 0.0),
    pupil_mm: float = 3.5,
    pupil_effect_mm: float = 0.0,
    effect_onset_s: float = 0.0,
) -> Gaze:
    """Two eyes viewing a scene freely; the recording's `events` are the true ones.

    Saccades follow the main sequence and end in a wobble. The closing lid drags gaze down and
    hides the pupil. `pursuit_share` of the rests between saccades follow a moving target. The
    pupil widens by `pupil_effect_mm` within about two seconds of `effect_onset_s`.
    """
    rng = np.random.default_rng(seed)
    time_s = np.arange(round(duration_s * rate_hz)) / rate_hz
    steps = _plan(rng, duration_s, fixation_s, blinks_per_s, pursuit_share, complex(*centre_deg))
    position, closure = _trace(steps, time_s)
    position += _wander(rng, time_s, 0.3, DRIFT_DEG) + 1j * _wander(rng, time_s, 0.3, DRIFT_DEG)
    position += 4j * closure

    since_s = np.maximum(time_s - effect_onset_s - 0.25, 0)
    size_mm = (
        pupil_mm + _wander(rng, time_s, 0.8, 0.08) - pupil_effect_mm * np.expm1(-since_s / 0.6)
    )
    size_mm *= 1 - closure / 2
    lost = np.where(closure < 1, 1, np.nan)
    positions, pupils = {}, {}
    for eye, difference_mm in (("left", -0.08), ("right", 0.08)):
        noise = rng.normal(0, [noise_deg, noise_deg, 0.008], (len(time_s), 3))
        values = np.column_stack([position.real, position.imag, size_mm + difference_mm]) + noise
        values = (values * lost[:, None]).astype(np.float32)
        positions[eye], pupils[eye] = values[:, :2], values[:, 2]
    events = _table(steps, duration_s)
    return Gaze(time_s, positions, pupils=pupils, events=events, screen=SCREEN)


def _plan(
    rng: np.random.Generator,
    duration_s: float,
    fixation_s: float,
    blinks_per_s: float,
    pursuit_share: float,
    centre: complex,
) -> list[Step]:
    steps: list[Step] = []
    now_s, here = 0.0, centre

    def add(kind: str, length_s: float, there: complex) -> None:
        nonlocal now_s, here
        steps.append(Step(kind, now_s, length_s, here, there))
        now_s, here = now_s + length_s, there

    def rest_s() -> float:
        return 0.1 + rng.gamma(3, max(fixation_s - 0.1, 0.01) / 3)

    while now_s < duration_s:
        if rng.random() < pursuit_share:
            length_s, heading = rng.uniform(0.5, 1.2), np.exp(2j * np.pi * rng.random())
            add("pursuit", length_s, here + heading * rng.uniform(4, 12) * length_s)
        else:
            add("fixation", rest_s(), here)
            if rng.random() < blinks_per_s * (fixation_s + 0.04):
                add("blink", rng.uniform(0.16, 0.3), here)
                add("fixation", rest_s(), here)
        target = centre + complex(*rng.normal(0, [FIELD_DEG.real, FIELD_DEG.imag]))
        amplitude_deg = max(abs(target - here), 1.0)
        jump = (target - here) / abs(target - here) * amplitude_deg
        add("saccade", 0.021 + 0.0022 * amplitude_deg, here + jump)
    return steps


def _trace(steps: list[Step], time_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The position at each time, and how far the lid is closed, from 0 to 1."""
    kinds, onsets_s, durations_s, starts, ends = map(np.array, zip(*steps, strict=True))
    step = np.searchsorted(onsets_s, time_s, side="right") - 1
    elapsed_s = time_s - onsets_s[step]
    done = elapsed_s / durations_s[step]
    least_jerk = done**3 * (10 - 15 * done + 6 * done**2)
    jumps = np.where(kinds == "saccade", ends - starts, 0)
    position = starts[step] + (ends - starts)[step] * np.where(jumps[step] != 0, least_jerk, done)
    wobble = -0.05 * np.sin(2 * np.pi * 40 * elapsed_s) * np.exp(-elapsed_s / 0.008)
    position += np.append(0, jumps)[step] * wobble
    from_edge_s = np.minimum(elapsed_s, durations_s[step] - elapsed_s)
    return position, np.where((kinds == "blink")[step], np.minimum(from_edge_s / LID_S, 1), 0)


def _wander(rng: np.random.Generator, time_s: np.ndarray, step_s: float, size: float) -> np.ndarray:
    """A slow random course around 0."""
    knots_s = np.arange(0, time_s.max(initial=0) + 2 * step_s, step_s)
    return np.interp(time_s, knots_s, rng.normal(0, size, len(knots_s)))


def _table(steps: list[Step], duration_s: float) -> pd.DataFrame:
    rows = []
    for kind, onset_s, length_s, start, end in steps:
        row = {"kind": kind, "eye": "both", "onset_s": onset_s}
        row["duration_s"] = min(length_s, duration_s - onset_s)
        if kind != "blink":
            row |= {"x": start.real, "y": start.imag}
        if start != end:
            row |= {"end_x": end.real, "end_y": end.imag, "amplitude_deg": abs(end - start)}
        if kind == "saccade":
            row["peak_speed_deg_s"] = 1.875 * abs(end - start) / length_s
        if onset_s < duration_s:
            rows.append(row)
    return pd.DataFrame(rows, columns=EVENT_COLUMNS)
