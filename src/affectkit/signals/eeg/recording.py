"""The EEG recording type."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from affectkit.errors import InputError, listed
from affectkit.signals.recording import Recording


@dataclass(frozen=True, eq=False)
class EEG(Recording):
    """Evenly sampled scalp voltages, shape (channels, samples), float32; a gap is NaN.

    `bad_channels` are those that the file itself marks. `eog_uv` holds the eye channels, which
    may help to find blinks and are never features.
    """

    samples_uv: np.ndarray
    rate_hz: float
    channels: tuple[str, ...]
    bad_channels: tuple[str, ...] = ()
    eog_uv: np.ndarray | None = None

    @property
    def duration_s(self) -> float:
        return self.samples_uv.shape[1] / self.rate_hz

    def pick(self, channels: Sequence[str]) -> Self:
        """Return these channels, in this order."""
        if tuple(channels) == self.channels:
            return self
        if missing := [name for name in channels if name not in self.channels]:
            raise InputError(
                f"The recording lacks channel {listed(missing)}. Leave the recording out, or "
                "name channels that every file has with --channels."
            )
        rows = [self.channels.index(name) for name in channels]
        bad = tuple(name for name in self.bad_channels if name in channels)
        return replace(
            self, samples_uv=self.samples_uv[rows], channels=tuple(channels), bad_channels=bad
        )
