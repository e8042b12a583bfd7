"""How a user's own network asks for the EEG's samples, and what it is told about them."""

from collections.abc import Callable
from dataclasses import replace
from math import inf
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from affectkit.errors import InputError
from affectkit.features.blocks import Features
from affectkit.signals.eeg.montage import positions

if TYPE_CHECKING:
    import mne

AnyFactory = TypeVar("AnyFactory", bound=Callable[..., Any])

HEAD_RADIUS_M = 0.095


class EEGWindow(NamedTuple):
    """One window as the network gets it: `channels` by `samples`, in µV."""

    channels: tuple[str, ...]
    samples: int
    rate_hz: float

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.channels), self.samples

    @property
    def positions_m(self) -> np.ndarray:
        """Shape (channels, 3) on a spherical head: x right, y front, z up; NaN if unknown."""
        return HEAD_RADIUS_M * positions(self.channels)

    @property
    def info(self) -> "mne.Info":
        """The names, rate and positions as MNE holds them."""
        import mne

        info = mne.create_info(list(self.channels), self.rate_hz, "eeg")
        for channel, position in zip(info["chs"], self.positions_m, strict=True):
            channel["loc"][:3] = position
        return info


class SamplesRequest(NamedTuple):
    rate_hz: float
    window_s: float
    encoder: Callable[[EEGWindow], Any] | None


def takes_samples(
    rate_hz: float, window_s: float = 2.0, encoder: Callable[[EEGWindow], Any] | None = None
) -> Callable[[AnyFactory], AnyFactory]:
    """Mark a factory as `(eeg: EEGWindow, n_classes) -> nn.Module`, fed unscaled samples.

    Parameters
    ----------
    rate_hz
        The rate at which the network wants its samples.
    window_s
        The length of its windows.
    encoder
        `(eeg) -> nn.Module`, which is never trained, and runs once on each window. The factory is
        then `(input_shape, n_classes) -> nn.Module`, and is fed the encoder's output.

    Examples
    --------
    >>> @ak.takes_samples(rate_hz=200, window_s=4)
    ... def linear(eeg, n_classes):
    ...     from torch import nn
    ...     return nn.Sequential(nn.Flatten(), nn.LazyLinear(n_classes))
    """
    for name, value in (("rate_hz", rate_hz), ("window_s", window_s)):
        if not (isinstance(value, Real) and 0 < value < inf):
            raise InputError(
                f"takes_samples: {name} must be a number above 0, as in "
                "@ak.takes_samples(rate_hz=200, window_s=4)."
            )

    def mark(factory: Any) -> Any:
        factory.samples_request = SamplesRequest(float(rate_hz), float(window_s), encoder)
        return factory

    return mark


def by_channel(windows: Features) -> Features:
    """Give each sample of `raw` a row, so that statistics over rows are a channel's own."""
    block = windows["raw"]
    values = block.values.mT.reshape(-1, len(block.axes["channel"]), 1)
    return replace(windows, blocks={"raw": replace(block, values=values)})
