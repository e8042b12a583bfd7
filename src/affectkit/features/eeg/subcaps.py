"""Dense caps as several sparse ones, whose covariances a study's trials can support.

The 32,896 pairs of 256 electrodes would take gigabytes, and neighbours say nearly the same. So
every k-th electrode goes into one subcap, and only the pairs within a subcap are kept.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from affectkit.features.blocks import Block
from affectkit.features.eeg.tangent import tangent_block

MOST_PAIRS = 4500


def subcap_count(electrodes: int) -> int:
    """The fewest that leave about `MOST_PAIRS`.

    >>> [subcap_count(electrodes) for electrodes in (94, 95, 128, 256)]
    [1, 2, 2, 8]
    """
    return -(-electrodes * (electrodes + 1) // (2 * MOST_PAIRS))


def tangent_by_subcap(covariance: Block) -> Block:
    channels = covariance.axes["channel"]
    if (count := subcap_count(len(channels))) == 1:
        return tangent_block(covariance)
    parts = []
    for own in (slice(first, None, count) for first in range(count)):
        axes = {**covariance.axes, "channel": channels[own], "channel2": channels[own]}
        values = covariance.values[..., own, own]
        parts.append(tangent_block(replace(covariance, values=values, axes=axes)))
    pairs = tuple(pair for part in parts for pair in part.axes["pair"])
    values = np.concatenate([part.values for part in parts], axis=-1)
    return replace(parts[0], values=values, axes={**parts[0].axes, "pair": pairs})


def rows_of_electrodes(pairs: Sequence[str]) -> dict[str, np.ndarray]:
    """Where in `pairs` each electrode's row of its matrix is, in the cap's order.

    A subcap that is one electrode short repeats its last column.

    >>> rows_of_electrodes(["F3-F3", "F3-F4", "F4-F4"])
    {'F3': array([0, 1]), 'F4': array([1, 2])}
    """
    halves = (pair[: len(pair) // 2] for pair in pairs)
    own = {at: half for at, half in enumerate(halves) if pairs[at] == f"{half}-{half}"}
    count = 1 if 2 * len(pairs) == len(own) * (len(own) + 1) else subcap_count(len(own))
    rows: dict[int, tuple[str, np.ndarray]] = {}
    start, width = 0, -(-len(own) // count)
    for first in range(count):
        size = len(members := range(first, len(own), count))
        places = np.zeros((size, size), int)
        places[np.triu_indices(size)] = start + np.arange(size * (size + 1) // 2)
        start = places.max() + 1
        square = np.maximum(places, places.T)[:, np.arange(width).clip(max=size - 1)]
        rows |= {member: (own[places[at, at]], square[at]) for at, member in enumerate(members)}
    return dict(rows[member] for member in sorted(rows))
