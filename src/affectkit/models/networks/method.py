"""What the five methods share in their default form: `auto`'s inputs, arranged by electrode."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from affectkit.features.blocks import Block, Features
from affectkit.features.eeg.subcaps import rows_of_electrodes
from affectkit.models.auto.encodings import encoded, without_late_waveform
from affectkit.models.base import Training
from affectkit.models.networks.model import NetworkModel
from affectkit.models.training.data import Input
from affectkit.models.training.loop import TrainingRun
from affectkit.models.training.settings import TrainingSettings

VIEWS = ("log_covariance", "log_power", "relative_power", "evoked")
# Windows that have a memory bring the second, and `encode` takes its logarithm.
COVARIANCES = ("log_covariance", "covariance")
# How many features of an electrode's views join its bands, in AttGraph and E-MFNN.
VIEW_FEATURES = 3
# These set how fast Adam learns from a view, from a wide view, and along the shortcut.
VIEW_GAIN, WIDTH_DISCOUNT, SHORTCUT_GAIN = 5.0, 0.75, 8.0


class ElectrodeFeatures(nn.Module):
    """Maps (batch, electrodes, columns) to (batch, electrodes, width), each by its own weights.

    The columns are those of several views, side by side. The weights start at 0: with far more
    columns than trials, whatever they start with stays in the result as noise.
    """

    gains: Tensor

    def __init__(self, electrodes: int, columns: Sequence[int], width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(electrodes, sum(columns), width))
        # Adam moves every weight alike, so a wide view would drown a narrow one.
        gains = [torch.full((count, 1), VIEW_GAIN / count**WIDTH_DISCOUNT) for count in columns]
        self.register_buffer("gains", torch.cat(gains), persistent=False)

    def forward(self, views: Tensor) -> Tensor:
        # The batch goes last, since products with a narrow last axis are slow.
        return ((self.gains * self.weight).mT @ views.permute(1, 2, 0)).permute(2, 0, 1)


class Shortcut(nn.Linear):
    """A linear path from `ElectrodeFeatures` to the logits.

    A few hundred trials cannot teach those features through a deep stack alone. A share
    `skipped` of the training rows go without it, so that a slow stack has something left to learn.
    """

    def __init__(self, electrodes: int, outputs: int, skipped: float) -> None:
        super().__init__(electrodes * VIEW_FEATURES, outputs, bias=False)
        self.skipped = skipped

    def forward(self, features: Tensor) -> Tensor:
        logits = SHORTCUT_GAIN * super().forward(features.flatten(1))
        return (
            logits * (torch.rand_like(logits[:, :1]) >= self.skipped) if self.training else logits
        )


class Method(NetworkModel):
    """One of the five methods. With `paper=true` it has no encodings and no views."""

    def encode(self, features: Features) -> Features:
        return (
            features if self.settings.paper else replace(features, blocks=encoded(features.blocks))
        )

    @property
    def views(self) -> dict[str, Block]:
        """The training blocks that `ElectrodeFeatures` takes, by electrode and without rows."""
        if self.settings.paper or self.axes.keys().isdisjoint(COVARIANCES):
            return {}
        return {
            name: by_electrode(Block.missing(0, axes, "eeg"))
            for name, axes in self.axes.items()
            if name in (*VIEWS, *COVARIANCES)
        }

    @property
    def electrodes(self) -> tuple[str, ...]:
        return next(iter(self.views.values())).axes["channel"]

    def views_input(self, features: Features) -> Input:
        parts = [by_electrode(features[name]).values for name in self.views]
        return Input(np.concatenate(parts, axis=2))

    def views_layer(self, width: int = VIEW_FEATURES) -> ElectrodeFeatures:
        columns = [view.values.shape[2] for view in self.views.values()]
        return ElectrodeFeatures(len(self.electrodes), columns, width)

    def shortcut(self, skipped: float = 0.0) -> Shortcut | None:
        if not self.settings.shortcut:
            return None
        return Shortcut(len(self.electrodes), self.task.outputs, skipped)

    def _start(self, fold: Training, settings: TrainingSettings) -> list[TrainingRun]:
        features = without_late_waveform(fold.features)
        return super()._start(replace(fold, features=features), settings)


def by_electrode(block: Block) -> Block:
    """Give a block the axes (channel, column). Of a matrix, each electrode gets its row."""
    if "pair" in block.axes:
        rows = rows_of_electrodes(block.axes["pair"])
        channels, values = tuple(rows), block.values[..., np.column_stack(list(rows.values()))]
    else:
        channels, values = block.axes["channel"], block.values
    columns = np.prod(values.shape[1:-1], dtype=int)
    values = values.reshape(len(values), columns, len(channels)).swapaxes(1, 2)
    return Block(values, {"channel": channels, "column": tuple(map(str, range(columns)))})
