"""Simulated studies of people who rate films with a joystick, while they sit on the toy mat."""

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from tests.toy_modality import SENSORS, Mat

RATE_HZ, DELAY_S, WINDOW_S = 4, 2.0, 2.0
DESIGNS = {
    "effect": "the signal follows each person's own feeling, which they rate 2 s later",
    "moment": "the signal and the rating both follow the film, and nothing else is shared",
    "trend": "the signal and the rating both drift the same way in everyone",
    "drift": "the signal and the rating drift at random",
}


def traced_study(folder, design, seed=0, people=10, films=1, seconds=60):
    """Write the traces into `folder`, and return the table. The mat must be registered."""
    random, count, lag = np.random.default_rng(seed), seconds * RATE_HZ, int(DELAY_S * RATE_HZ)

    def wave():
        values = gaussian_filter1d(random.standard_normal(count + lag), 1.5 * RATE_HZ, mode="wrap")
        return values / values.std()

    def walk():
        return 2 * random.standard_normal(count + lag).cumsum() / count**0.5

    own = wave if design in ("effect", "moment") else walk
    trend = np.linspace(-1, 1, count + lag) * (design == "trend")
    courses, rows = [wave() if own is wave else trend for _ in range(films)], []
    for person in range(people):
        # People differ in their levels, and in how strongly the film moves each of their measures.
        levels, gains = random.normal(0, 0.5, 3), random.lognormal(0, 0.3, 3)
        for film, course in enumerate(courses):
            felt, seat, back = (gain * course + own() for gain in gains)
            seat += felt * (design == "effect")
            signals = np.array([seat, back])[:, lag:] + levels[1:, None]
            signals += random.standard_normal(signals.shape)
            path = folder / f"p{person}_{film}.csv"
            ratings = np.c_[np.arange(count) / RATE_HZ, 5 + levels[0] + felt[:count]]
            np.savetxt(path, ratings, "%.2f", ",", header="time,valence", comments="")
            mat = Mat(dict(zip(SENSORS, signals, strict=True)), RATE_HZ)
            rows.append((f"p{person}", f"film {film}", mat, str(path)))
    return pd.DataFrame(rows, columns=["subject", "stimulus", "mat", "trace"])
