"""What a bank of zero-phase band filters yields: power, differential entropy, covariance."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from affectkit.signals.eeg.bands import Band
from affectkit.signals.eeg.filters import Filter, Tile, butterworth, stretches, tiles

# Far below any amplifier's noise; it keeps logarithms and ratios of a flat stretch finite.
POWER_FLOOR_UV2 = 1e-12


class BandStatistics(NamedTuple):
    """In µV². Parts that were not asked for are empty."""

    power: np.ndarray  # (rows, bands, channels)
    step_power: np.ndarray  # (rows, steps, bands, channels)
    covariance: np.ndarray  # (rows, bands, channels, channels)


def band_statistics(
    rows_uv: np.ndarray,
    rate_hz: float,
    bands: Sequence[Band],
    *,
    own: slice = slice(None),
    usable: np.ndarray | None = None,
    step: int = 0,
    covariance: bool = False,
) -> BandStatistics:
    """Filter (rows, channels, samples) once per band, and gather all that is asked for.

    Samples outside `own` only warm the filters up. Of the others, those that are not `usable`
    are left out after filtering. `step` is the number of samples in each step.
    """
    from affectkit.signals.eeg.kernels import add_sums

    rows, channels, _ = rows_uv.shape
    span = range(rows_uv.shape[-1])[own]
    length = step or len(span)
    shape = (rows, -(-len(span) // length), len(bands), channels)
    by_step = np.zeros((2, *shape))  # Sums, and sums of squares.
    products = np.zeros((rows * covariance, len(bands), channels, channels), np.float32)
    designs = [butterworth(band.low_hz, band.high_hz, rate_hz) for band in bands]
    for run, first, tile, inner in _pieces(rows_uv, designs, span, step or 1):
        steps = -(-(inner.stop - inner.start) // length)
        totals = np.zeros((2, len(bands), steps, tile.width))
        for band, design in enumerate(designs):
            by_lane = tile.filtered(design, inner.start)[inner]
            if usable is not None:
                by_lane[~usable[first : first + len(by_lane)]] = 0
            add_sums(by_lane, length, totals[0, band], totals[1, band])
            if covariance:
                signals = tile.unpack(by_lane)
                products[run, band] += signals @ signals.mT
        by_row = totals[..., : tile.rows * channels].reshape(*totals.shape[:3], -1, channels)
        by_step[:, run, first // length : first // length + steps] += by_row.swapaxes(1, 3)

    count = len(span) if usable is None else int(usable.sum())
    means, mean_squares = by_step.sum(axis=2) / count
    if covariance:
        products /= count
        single = means.astype(np.float32)
        products -= single[..., :, None] * single[..., None, :]
    whole_steps = by_step[:, :, : len(span) // step if step else 0] / length
    return BandStatistics(_variance(means, mean_squares), _variance(*whole_steps), products)


def _pieces(
    rows_uv: np.ndarray, designs: Sequence[Filter], span: range, multiple: int
) -> Iterator[tuple[slice, int, Tile, slice]]:
    """Yield each piece's rows, its first sample within `span`, its tile, and its part of that."""
    reach = max(design.reach for design in designs)
    for outer, inner in stretches(span.stop, reach, span.start, multiple):
        for run, tile in tiles(rows_uv[..., outer]):
            yield run, outer.start + inner.start - span.start, tile, inner


def _variance(means: np.ndarray, mean_squares: np.ndarray) -> np.ndarray:
    return np.maximum(mean_squares - means**2, 0).astype(np.float32)


def gaussian_entropy(power_uv2: np.ndarray) -> np.ndarray:
    """½·ln(2πe·σ²) in nats.

    >>> gaussian_entropy(np.array([50.0])).round(3).tolist()
    [3.375]
    """
    return 0.5 * np.log(2 * np.pi * np.e * np.maximum(power_uv2, POWER_FLOOR_UV2))
