"""A table of skin conductance, ECG, pulse and breathing with planted arousal."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

# Each wave of a heartbeat (P, Q, R, S, T): its time from the R peak (s), width (s), height (mV).
ECG_WAVES = (
    (-0.16, 0.025, 0.12),
    (-0.03, 0.01, -0.1),
    (0, 0.012, 1),
    (0.03, 0.01, -0.2),
    (0.24, 0.045, 0.25),
)


def body_signals(
    duration_s: float, arousal: ArrayLike, *, seed: int, person: int = 0, rate_hz: float = 100.0
) -> pd.DataFrame:
    """Columns `time`, `EDA (uS)`, `ECG`, `PPG` and `Resp`.

    `arousal` is one number, or a series that is spread evenly over the recording. A unit of it
    adds 8 beats, 2 breaths and 3 skin responses a minute to the `person`'s own resting rates.
    """
    rng = np.random.default_rng(seed)
    times_s = np.arange(round(duration_s * rate_hz)) / rate_hz
    series = np.atleast_1d(arousal)
    planted = series[np.arange(len(times_s)) * len(series) // len(times_s)]
    heart, breathing, level_us = np.random.default_rng([person, 3]).uniform(
        (64, 13, 2), (76, 17, 8)
    )

    def cycles(per_min: np.ndarray) -> np.ndarray:
        return rng.random() + np.cumsum(per_min) / 60 / rate_hz

    breath = np.sin(2 * np.pi * cycles(breathing + rng.normal(0, 1) + 2 * planted))
    beats_per_min = heart + rng.normal(0, 3) + 8 * planted + 3 * breath
    from_beat_s = (cycles(beats_per_min) % 1 - 0.4) * 60 / beats_per_min
    ecg = sum(
        size * np.exp(-0.5 * ((from_beat_s - at) / width) ** 2) for at, width, size in ECG_WAVES
    )
    pulse = np.exp(-0.5 * ((from_beat_s - 0.1) / 0.1) ** 2)

    skin_us = np.full(len(times_s), level_us)
    for onset_s in times_s[rng.random(len(times_s)) < (4 + 3 * planted) / 60 / rate_hz]:
        since_s = np.maximum(times_s - onset_s, 0)
        skin_us += rng.uniform(0.3, 0.9) * (np.exp(-since_s / 4) - np.exp(-since_s / 0.75))
    signals = {"EDA (uS)": skin_us, "ECG": ecg, "PPG": pulse, "Resp": breath}
    noise = rng.normal(0, (0.001, 0.02, 0.02, 0.05), (len(times_s), len(signals)))
    return (pd.DataFrame(signals) + noise).assign(time=times_s)[["time", *signals]]
