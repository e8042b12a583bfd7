"""The EEG recording type."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from affectkit.errors import InputError, listed
from affectkit.signals.lazy import cached_property
from affectkit.signals.recording import Recording
from affectkit.signals.runs import find_runs, lasting

LONGEST_BRIDGE_S = 0.1


@dataclass(frozen=True, eq=False)
class EEG(Recording):
    """Evenly sampled scalp voltages, shape (channels, samples), float32; a gap is NaN.

    `bad_channels` are those that the file itself marks. `eog_uv` holds the eye channels, which
    may help to find blinks and are never features. At each of `breaks_s` the samples on either side
    do not follow each other, though no gap lies between them: the recording was paused or cut.
    `lost_s` gives, for each break that the file dates, all the time that was lost up to there.
    The source has filtered out all below `lowest_hz`. `labels` are all of the file's own, kept only
    where the reader's options name channels, so that a study can tell a misspelt name.
    """

    samples_uv: np.ndarray
    rate_hz: float
    channels: tuple[str, ...]
    bad_channels: tuple[str, ...] = ()
    eog_uv: np.ndarray | None = None
    breaks_s: tuple[float, ...] = ()
    lost_s: Mapping[float, float] = field(default_factory=dict)
    lowest_hz: float = field(default=0.0, kw_only=True)
    labels: tuple[str, ...] = field(default=(), kw_only=True)

    @property
    def duration_s(self) -> float:
        return self.samples_uv.shape[1] / self.rate_hz

    @cached_property
    def segments(self) -> np.ndarray:
        """The start and stop of each continuous run of samples, shape (segments, 2).

        Breaks end a segment, and so does a gap in all channels that is too long to be bridged.
        """
        if not self.breaks_s and self.samples_uv.size and not np.isnan(self.samples_uv[0].max()):
            return np.array([[0, self.samples_uv.shape[1]]])
        gap = np.ones(self.samples_uv.shape[1], bool)
        for signal in self.samples_uv:
            gap &= np.isnan(signal)
            if not gap.any():
                break
        recorded = ~lasting(gap, int(LONGEST_BRIDGE_S * self.rate_hz) + 1)
        starts, stops = find_runs(recorded)
        cuts = np.unique(np.rint(np.multiply(self.breaks_s, self.rate_hz)).astype(int))
        cuts = cuts[(cuts > 0) & (cuts < len(gap))]
        cuts = cuts[recorded[cuts - 1] & recorded[cuts]]
        return np.sort([np.append(starts, cuts), np.append(cuts, stops)]).T

    def between(self, start_s: float, end_s: float) -> Self:
        """The samples of this stretch, as a recording without markers."""
        span = slice(round(start_s * self.rate_hz), round(end_s * self.rate_hz))
        return replace(
            self,
            samples_uv=self.samples_uv[:, span],
            eog_uv=None if self.eog_uv is None else self.eog_uv[:, span],
            breaks_s=tuple(at_s - span.start / self.rate_hz for at_s in self.breaks_s),
            lost_s={},
            markers=(),
        )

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
