"""Preprocess a whole recording, or windows: bridge, resample, filter, mend channels, reject.

Both run the same steps under the rules of `artifacts`, and differ in what a decision may see. A
recording is judged from all of its samples, in blocks of a second. A window is one block, judged
from its own samples and a fixed past alone, so that a live stream gives the same numbers as a file.
Neither is filtered across a break or a gap: a recording is filtered segment by segment, and a
window lies within one.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import compress
from math import ceil
from typing import TypeVar

import numpy as np

from affectkit.signals.eeg.arrays import among
from affectkit.signals.eeg.filters import stretches
from affectkit.signals.eeg.preprocessing.artifacts import (
    Faults,
    find_bad_channels,
    find_faults,
    peak_to_peak,
    recorded_seconds,
    reject,
    segment_edges,
)
from affectkit.signals.eeg.preprocessing.ica import eye_components
from affectkit.signals.eeg.preprocessing.settings import (
    Cleaning,
    FittedPreprocessing,
    OutputMontage,
)
from affectkit.signals.eeg.preprocessing.spatial import (
    SpatialFilter,
    repair_notes,
    spatial_filter,
)
from affectkit.signals.eeg.preprocessing.swings import (
    block_swings,
    swing_without_eyes,
    swinging_channels,
    unexcused,
)
from affectkit.signals.eeg.preprocessing.temporal import (
    bridge_gaps,
    choose_filters,
    resample,
    resampling_ratio,
)
from affectkit.signals.eeg.recording import EEG
from affectkit.signals.recording import detailed

Key = TypeVar("Key")

SHORTEST_FOR_ICA_S = 30
BRIDGED = "Short gaps were bridged with straight lines."
EMPTY = "EEG was left out for missing, flat or clipped samples."
MOSTLY_LARGE = (
    "Most of the EEG was left out for its size. Check its unit, or raise reject_uv under "
    "[cleaning] in study.toml."
)


@dataclass(frozen=True, eq=False)
class CleanEEG(EEG):
    """EEG without gaps. Samples that are not `usable` were interpolated; leave them out.

    `bad_channels` could not be mended, and are zero. `breaks_s` includes the end of each gap.
    """

    usable: np.ndarray | None = None
    interpolated: tuple[str, ...] = ()


def clean(
    eeg: EEG, cleaning: Cleaning | None = None, output: OutputMontage | None = None
) -> CleanEEG:
    """Filter, mend and choose the channels, and mark the seconds that cannot be used."""
    cleaning = cleaning or Cleaning()
    output = output or OutputMontage(eeg.channels, cleaning.resample_hz or eeg.rate_hz)
    own_edges = segment_edges(eeg)
    faults = find_faults(eeg.samples_uv, own_edges)
    filtered = _filter_recording(eeg, cleaning, output)
    # Scale the original blocks: after resampling, rounding could give one block more or fewer.
    edges = _rescaled(own_edges, eeg, filtered)
    lengths = np.diff(edges)
    edges[:-1] = np.minimum(edges[:-1], edges[-1] - 1)
    recorded = ~faults.missing.all(axis=0)
    fitted = _fit(filtered, faults, cleaning, np.repeat(recorded, lengths))
    swing_uv = block_swings(filtered, edges, fitted, cleaning)
    bad = among(eeg.channels, fitted.bad_channels)
    if (
        swinging := swinging_channels(swing_uv, bad, lengths * recorded, fitted, output, cleaning)
    ).any():
        marked = replace(filtered, bad_channels=tuple(compress(eeg.channels, bad | swinging)))
        fitted = _fit(marked, faults, cleaning, np.repeat(recorded, lengths))
    spatial = spatial_filter(fitted, output.channels, output.reference)
    samples_uv = _apply_in_place(filtered.samples_uv, spatial)
    judged_uv = np.vstack([peak_to_peak(samples_uv, edges), swing_uv[unexcused(fitted, output)]])
    rejection = reject(faults, judged_uv, spatial, cleaning)
    usable = np.repeat(~rejection.lost, lengths) if rejection.lost.any() else None
    if usable is not None:
        for signal in samples_uv:
            signal[:] = bridge_gaps(np.where(usable, signal, np.nan)[None])[0]
    seconds = lengths / filtered.rate_hz
    return CleanEEG(
        samples_uv,
        filtered.rate_hz,
        output.channels,
        bad_channels=tuple(compress(output.channels, ~spatial.sound)),
        breaks_s=tuple(_rescaled(eeg.segments[1:, 0], eeg, filtered) / filtered.rate_hz),
        usable=usable,
        interpolated=tuple(spatial.interpolated),
        markers=eeg.markers,
        clock_s=eeg.clock_s,
        notes=(
            *filtered.notes,
            *repair_notes(spatial.interpolated, spatial.unrepaired),
            *spatial.notes,
            *([BRIDGED] if rejection.bridged.any() else []),
            *_loss_notes(
                seconds @ rejection.empty, seconds @ rejection.large, seconds.sum(), "s", cleaning
            ),
        ),
    )


def fit_preprocessing(eeg: EEG, cleaning: Cleaning) -> FittedPreprocessing:
    """Find a calibration recording's bad channels and eye components."""
    faults = find_faults(eeg.samples_uv, edges := segment_edges(eeg))
    filtered = _filter_recording(eeg, cleaning, OutputMontage(eeg.channels, eeg.rate_hz))
    return _fit(filtered, faults, cleaning, np.repeat(~faults.missing.all(axis=0), np.diff(edges)))


def _fit(
    filtered: EEG, faults: Faults, cleaning: Cleaning, recorded: np.ndarray
) -> FittedPreprocessing:
    if recorded.any() and not recorded.all():
        eog_uv = None if filtered.eog_uv is None else filtered.eog_uv[:, recorded]
        filtered = replace(filtered, samples_uv=filtered.samples_uv[:, recorded], eog_uv=eog_uv)
    marked = among(filtered.channels, filtered.bad_channels + cleaning.bad_channels)
    bad = marked | find_bad_channels(filtered.samples_uv, filtered.rate_hz, faults, cleaning)
    filters, patterns = np.empty((2, 0, len(bad)))
    long_enough = filtered.duration_s >= SHORTEST_FOR_ICA_S
    if long_enough if cleaning.remove_eyes == "auto" else cleaning.remove_eyes:
        filters, patterns = eye_components(filtered, ~bad)
    return FittedPreprocessing(
        channels=filtered.channels,
        bad_channels=tuple(compress(filtered.channels, bad)),
        eye_filters=tuple(map(tuple, filters)),
        eye_patterns=tuple(map(tuple, patterns)),
    )


def _filter_recording(eeg: EEG, cleaning: Cleaning, output: OutputMontage) -> EEG:
    """Bridge, resample and filter each segment, with one new copy of the samples at most."""
    even = _resampled(eeg, output) if output.differs_from(eeg.rate_hz) else eeg
    rate_hz = even.rate_hz
    sample = recorded_seconds(even, most=10).reshape(1, len(eeg.channels), -1)
    [filters] = choose_filters(sample, rate_hz, cleaning, output.mains_hz)
    result = np.zeros(even.samples_uv.shape, np.float32)
    for start, stop in _rescaled(eeg.segments, eeg, even):
        segment, target = even.samples_uv[:, start:stop], result[:, start:stop]
        for outer, inner in stretches(stop - start, filters.design(rate_hz).reach):
            if stop - start > 1:
                stretch = filters.apply(bridge_gaps(segment[None, :, outer]), rate_hz)
                target[:, outer][:, inner] = stretch[0, :, inner]
    return replace(even, samples_uv=result, notes=even.notes + filters.notes)


def _rescaled(samples: np.ndarray, eeg: EEG, resampled: EEG) -> np.ndarray:
    """Where these samples of a recording lie after resampling."""
    ratio = resampled.samples_uv.shape[1] / eeg.samples_uv.shape[1]
    return np.rint(samples * ratio).astype(int)


def _resampled(eeg: EEG, output: OutputMontage) -> EEG:
    length = ceil(eeg.samples_uv.shape[1] * resampling_ratio(eeg.rate_hz, output.rate_hz))
    eog_uv = None if eeg.eog_uv is None else np.full((len(eeg.eog_uv), length), np.nan, np.float32)
    result = replace(
        eeg,
        samples_uv=np.full((len(eeg.channels), length), np.nan, np.float32),
        eog_uv=eog_uv,
        rate_hz=output.rate_hz,
        notes=(*eeg.notes, output.resampling_note(eeg.rate_hz)),
    )
    sources, targets = (
        [*one.samples_uv, *(() if one.eog_uv is None else one.eog_uv)] for one in (eeg, result)
    )
    places = _rescaled(eeg.segments, eeg, result)
    for (start, stop), (first, last) in zip(eeg.segments, places, strict=True):
        for source, target in zip(sources, targets, strict=True) if stop - start > 1 else ():
            part = resample(bridge_gaps(source[None, start:stop]), eeg.rate_hz, output.rate_hz)[0]
            target[first : min(first + len(part), last)] = part[: last - first]
    return result


def _apply_in_place(samples_uv: np.ndarray, spatial: SpatialFilter) -> np.ndarray:
    """Overwrite the samples, to avoid a third copy of a long recording."""
    result = samples_uv[: len(spatial.matrix)]
    for outer, _ in stretches(samples_uv.shape[1], reach=0):
        result[:, outer] = spatial.apply(samples_uv[:, outer])
    return result


def _loss_notes(
    empty: float, large: float, total: float, unit: str, cleaning: Cleaning
) -> list[str]:
    causes = {EMPTY: empty, f"EEG was left out for swings over {cleaning.limit_uv:g} µV.": large}
    notes = [
        detailed(cause, f"{round(count, 1):g} of {round(total, 1):g} {unit}")
        for cause, count in causes.items()
        if count
    ]
    if cleaning.reject_uv == "auto" and large > total / 2:
        notes.append(MOSTLY_LARGE)
    return notes


@dataclass
class WindowLog:
    """What cleaning did to the windows of one trial, which come in several batches."""

    cleaning: Cleaning
    windows: int = 0
    empty: int = 0
    large: int = 0
    interpolated: Counter[str] = field(default_factory=Counter)
    unrepaired: Counter[str] = field(default_factory=Counter)
    steps: list[str] = field(default_factory=list)

    @property
    def notes(self) -> tuple[str, ...]:
        channels = (
            [f"{name} in {count} of {self.windows} windows" for name, count in one.most_common()]
            for one in (self.interpolated, self.unrepaired)
        )
        return (
            *dict.fromkeys(self.steps),
            *repair_notes(*channels),
            *_loss_notes(self.empty, self.large, self.windows, "windows", self.cleaning),
        )


def clean_windows(
    rows_uv: np.ndarray,
    past: int,
    rate_hz: float,
    cleaning: Cleaning,
    fitted: FittedPreprocessing,
    output: OutputMontage,
    log: WindowLog,
) -> tuple[np.ndarray, np.ndarray]:
    """Clean (windows, `fitted.channels`, samples), of which the first `past` precede the window.

    Returns the clean windows with their past, and which of their channels are lost, shape
    (windows, `output.channels`). `rows_uv` may be overwritten.
    """
    faults = find_faults(rows_uv, np.array([past, rows_uv.shape[-1]]))
    own_share, bridged_uv = 1 - past / rows_uv.shape[-1], bridge_gaps(rows_uv)
    has_gaps = np.zeros(len(rows_uv), bool)
    if bridged_uv is not rows_uv:
        has_gaps = ~np.isfinite(rows_uv[..., :past]).all(axis=(1, 2))
    rows_uv, notes = _filter_windows(bridged_uv, rate_hz, cleaning, output)
    marked = among(fitted.channels, fitted.bad_channels + cleaning.bad_channels)
    bad = marked | find_bad_channels(rows_uv, output.rate_hz, faults, cleaning)
    if has_gaps.any():  # A gap that was bridged in the past would pass for a silent channel.
        own_uv = rows_uv[..., -round(own_share * rows_uv.shape[-1]) :]
        bad[has_gaps] = (marked | find_bad_channels(own_uv, output.rate_hz, faults, cleaning))[
            has_gaps
        ]

    # The swing includes the past, from which the filters would carry an artefact in.
    swing_uv = swing_without_eyes(rows_uv, fitted)[..., None]
    for row in np.flatnonzero((swing_uv > cleaning.limit_uv).any(axis=(1, 2))):
        bad[row] |= swinging_channels(swing_uv[row], bad[row], np.ones(1), fitted, output, cleaning)

    result = np.empty((len(rows_uv), len(output.channels), rows_uv.shape[-1]), np.float32)
    lost, bridged = np.zeros(result.shape[:2], bool), np.zeros(len(rows_uv), bool)
    for flags, rows in _groups([row.tobytes() for row in bad]):
        own = fitted.model_copy(update={"bad_channels": tuple(compress(fitted.channels, flags))})
        spatial = spatial_filter(own, output.channels, output.reference)
        result[rows] = mixed = spatial.apply(rows_uv[rows])
        judged_uv = np.hstack([peak_to_peak(mixed), swing_uv[rows][:, unexcused(own, output)]])
        rejection = reject(Faults(*(one[rows] for one in faults)), judged_uv, spatial, cleaning)
        lost[rows], bridged[rows] = rejection.lost | ~spatial.sound, rejection.bridged[:, 0]
        log.empty += int(np.count_nonzero(rejection.empty))
        log.large += int(np.count_nonzero(rejection.large))
        if kept := int(np.count_nonzero(~rejection.lost)):
            notes += spatial.notes
            log.interpolated.update(dict.fromkeys(spatial.interpolated, kept))
            log.unrepaired.update(dict.fromkeys(spatial.unrepaired, kept))
    log.windows += len(lost)
    log.steps += [*notes, BRIDGED] if bridged.any() else notes
    return result, lost


def _filter_windows(
    rows_uv: np.ndarray, rate_hz: float, cleaning: Cleaning, output: OutputMontage
) -> tuple[np.ndarray, list[str]]:
    notes = []
    if output.differs_from(rate_hz):
        rows_uv = resample(rows_uv, rate_hz, output.rate_hz)
        notes.append(output.resampling_note(rate_hz))
    for filters, rows in _groups(
        choose_filters(rows_uv, output.rate_hz, cleaning, output.mains_hz)
    ):
        if any(filters):
            rows_uv[rows] = filters.apply(rows_uv[rows], output.rate_hz)
            notes += filters.notes
    return rows_uv, notes


def _groups(keys: list[Key]) -> list[tuple[Key, np.ndarray | slice]]:
    """The rows of each distinct key. If all rows share one key, a slice avoids a copy."""
    distinct = dict.fromkeys(keys)
    if len(distinct) == 1:
        return [(keys[0], slice(None))]
    return [(key, np.flatnonzero([own == key for own in keys])) for key in distinct]
