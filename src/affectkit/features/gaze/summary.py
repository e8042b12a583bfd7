"""The summary of a row: one number per named feature, none of which grows with its length."""

from collections.abc import Callable

import numpy as np

from affectkit.features.gaze.segment import Segment
from affectkit.signals.gaze.events import Kind
from affectkit.signals.gaze.recording import SIDES, wrapped

Named = dict[str, float]

PUPIL_STEP_S = 0.05
PUPIL_BANDS_HZ = ((0, 0.2), (0.2, 0.4), (0.4, 0.6), (0.6, 1))
PUPIL_PARTS = 5
THIRDS = ("early", "middle", "late")


def _moment(values: np.ndarray, power: int) -> float:
    spread = values.std()
    return (((values - values.mean()) / spread) ** power).mean() if spread > 1e-9 else np.nan


# Each statistic, with the fewest values that it needs.
STATISTICS: dict[str, tuple[int, Callable[[np.ndarray], float]]] = {
    "mean": (1, np.mean),
    "median": (1, np.median),
    "min": (1, np.min),
    "max": (1, np.max),
    "p5": (1, lambda values: float(np.percentile(values, 5))),
    "p95": (1, lambda values: float(np.percentile(values, 95))),
    "sd": (2, lambda values: values.std(ddof=1)),
    "variance": (2, lambda values: values.var(ddof=1)),
    "cv": (2, lambda values: values.std(ddof=1) / (values.mean() or np.nan)),
    "skew": (3, lambda values: _moment(values, 3)),
    "kurtosis": (4, lambda values: _moment(values, 4) - 3),
}


def describe(name: str, values: np.ndarray, statistics: str) -> Named:
    """Statistics of the known values; NaN where there are too few.

    >>> describe("size", np.array([3.0, np.nan]), "mean sd")
    {'size_mean': 3.0, 'size_sd': nan}
    """
    known = values[~np.isnan(values)]
    described = {}
    for statistic in statistics.split():
        fewest, compute = STATISTICS[statistic]
        described[f"{name}_{statistic}"] = float(compute(known)) if len(known) >= fewest else np.nan
    return described


def summarise(segment: Segment, baseline_s: float) -> Named:
    """Every feature of the set `gaze`, in the same order for any recording."""
    loss = segment.loss
    return {
        **_pupil(segment, baseline_s),
        **_position(segment),
        **_fixations(segment),
        **_saccades(segment),
        "blink_rate": rate(segment, Kind.BLINK),
        **describe("blink_duration", segment.whole(Kind.BLINK)["duration_s"], "mean sd"),
        "pursuit_share": _share(segment, Kind.PURSUIT),
        "lost_share": loss.share if loss.allows_events or segment.pupils else np.nan,
    }


def rate(segment: Segment, kind: Kind) -> float:
    """Events a second, while the eyes were tracked."""
    count = len(segment.ended(kind)) if kind in segment.kinds else np.nan
    return count / segment.tracked_s


def _share(segment: Segment, kind: Kind) -> float:
    return segment.share(kind)[0] * (segment.end_s - segment.start_s) / segment.tracked_s


def _pupil(segment: Segment, baseline_s: float) -> Named:
    length_s = segment.end_s - segment.start_s
    steps = max(round(length_s / PUPIL_STEP_S), 1)
    size, step_s = segment.pupil(steps), length_s / steps
    baseline = segment.pupil_baseline(baseline_s)
    features = describe("pupil", size, "mean sd variance cv min max p5 p95")
    for side in SIDES:
        features |= describe(f"pupil_{side}", segment.pupil(steps, side), "mean sd")
    features |= describe("pupil_change", size - baseline, "mean min max")
    features |= describe("pupil_speed", np.abs(np.diff(size)) / step_s, "mean")
    features["pupil_slope"] = _slope(size) / step_s
    for part, value in enumerate(segment.pupil(PUPIL_PARTS) - features["pupil_mean"], 1):
        features[f"pupil_shape_{part}"] = value
    for (low, high), entropy in zip(PUPIL_BANDS_HZ, _band_entropies(size, step_s), strict=True):
        features[f"pupil_de_{low}_{high}hz"] = entropy
    return features


def _slope(values: np.ndarray) -> float:
    steps = np.flatnonzero(~np.isnan(values))
    centred = steps - steps.sum() / max(len(steps), 1)
    return centred @ values[steps] / (centred @ centred) if len(steps) > 1 else np.nan


def _band_entropies(size: np.ndarray, step_s: float) -> np.ndarray:
    """Differential entropy in nats, ½·ln(2πe·power), of an even trace in `PUPIL_BANDS_HZ`."""
    known = ~np.isnan(size)
    if known.sum() < 2:
        return np.full(len(PUPIL_BANDS_HZ), np.nan)
    # Zero padding puts frequency bins in every band, even for a short row.
    padded = max(2 * len(size), 1024)
    spectrum = np.fft.rfft(np.where(known, size - size[known].mean(), 0), padded)
    below = np.append(0, np.cumsum(np.abs(spectrum) ** 2)) * 2 / (padded * known.sum())
    low, high = below[np.searchsorted(np.fft.rfftfreq(padded, step_s), PUPIL_BANDS_HZ)].T
    return np.log(2 * np.pi * np.e * np.maximum(high - low, 1e-10)) / 2


def _position(segment: Segment) -> Named:
    positions = segment.positions
    features: Named = {}
    weights = positions.ends_s.clip(segment.start_s) - positions.onsets_s.clip(segment.start_s)
    for axis, values in (("x", positions.values.real), ("y", positions.values.imag)):
        names = ["mean", "sd", "p10", "median", "p90", *THIRDS]
        numbers = np.full(len(names), np.nan)
        if weights.sum() > 0:
            numbers[0] = np.average(values, weights=weights)
            numbers[1] = np.sqrt(np.average((values - numbers[0]) ** 2, weights=weights))
            numbers[2:5] = np.percentile(
                values, [10, 50, 90], method="inverted_cdf", weights=weights
            )
            numbers[5:] = positions._replace(values=values).mean(segment.edges(3))
        features |= {f"{axis}_{name}": one for name, one in zip(names, numbers, strict=True)}
    return features


def _fixations(segment: Segment) -> Named:
    fixations, ended = segment.whole(Kind.FIXATION), segment.ended(Kind.FIXATION)
    dispersions = fixations["dispersion_x"] + fixations["dispersion_y"]
    earlier, later = segment.pairs(Kind.FIXATION)
    across, down = later["x"] - earlier["x"], later["y"] - earlier["y"]
    jumps = np.hypot(wrapped(across) if segment.gaze.wraps else across, down)
    features = {
        "fixation_rate": rate(segment, Kind.FIXATION),
        "fixation_share": _share(segment, Kind.FIXATION),
        **describe("fixation_duration", fixations["duration_s"], "mean median sd variance cv max"),
        **describe("fixation_dispersion", dispersions, "mean median variance max"),
        **describe("fixation_dispersion_x", fixations["dispersion_x"], "mean sd"),
        **describe("fixation_dispersion_y", fixations["dispersion_y"], "mean sd"),
        **describe("fixation_jump", jumps, "mean sd"),
    }
    total = features["fixation_dispersion_mean"] * len(ended)
    return features | {"fixation_dispersion_per_s": total / segment.tracked_s}


def _saccades(segment: Segment) -> Named:
    saccades, (earlier, later) = segment.whole(Kind.SACCADE), segment.pairs(Kind.SACCADE)
    latencies_s = later["onset_s"] - earlier["onset_s"] - earlier["duration_s"]
    rise = np.abs(saccades["end_y"] - saccades["y"])
    amplitudes = saccades["amplitude"]
    return {
        "saccade_rate": rate(segment, Kind.SACCADE),
        **describe("saccade_duration", saccades["duration_s"], "mean sd cv skew kurtosis"),
        **describe("saccade_amplitude", amplitudes, "mean sd skew kurtosis"),
        **describe("saccade_peak_speed", saccades["peak_speed"], "mean skew kurtosis"),
        **describe("saccade_peak_acceleration", saccades["peak_acceleration"], "mean"),
        **describe("saccade_latency", latencies_s, "mean"),
        **describe(
            "saccade_verticality", rise / np.where(amplitudes > 0, amplitudes, np.nan), "mean"
        ),
    }
