"""The baseline `eegnet`, on samples.

It follows "EEGNet: A Compact Convolutional Neural Network for EEG-based Brain-Computer Interfaces".
"""

from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from affectkit.errors import InputError
from affectkit.features.blocks import Features
from affectkit.features.recipe import Inputs, Needs
from affectkit.models.calibration import SubjectStatistics
from affectkit.models.networks.inputs import offered_sets, require_sets
from affectkit.models.networks.model import NetworkModel, Shapes
from affectkit.models.networks.samples import by_channel
from affectkit.models.training.data import Input
from affectkit.models.training.settings import TrainingSettings

# The lengths of the kernels and the pooling are the paper's, and hold for its rate.
RATE_HZ = 128.0
KERNELS = (64, 16)
POOLS = (4, 8)
WINDOW_S = 1.0


class EEGNet(nn.Module):
    """Maps (batch, channels, samples) to logits, by `depth` spatial filters for each temporal one.

    The paper filters in time and then in space. Both steps are linear, so the other order gives
    the same, and filters a few mixtures instead of every channel.
    """

    def __init__(
        self,
        shape: tuple[int, ...],
        outputs: int,
        filters: int = 8,
        depth: int = 2,
        dropout: float = 0.25,
    ) -> None:
        super().__init__()
        (channels, samples), maps = shape, filters * depth
        self.depth = depth
        self.spatial = nn.Conv1d(channels, maps, 1, bias=False)
        self.temporal = nn.Conv1d(1, filters, KERNELS[0], bias=False)
        first, second = (
            (nn.BatchNorm1d(maps), nn.ELU(), nn.AvgPool1d(pool), nn.Dropout(dropout))
            for pool in POOLS
        )
        self.classify = nn.Sequential(
            *first,
            nn.Conv1d(maps, maps, KERNELS[1], padding=KERNELS[1] // 2, groups=maps, bias=False),
            nn.Conv1d(maps, maps, 1, bias=False),
            *second,
            nn.Flatten(),
            nn.Linear(maps * ((((samples + 1) // POOLS[0]) + 1) // POOLS[1]), outputs),
        )

    def forward(self, eeg: Tensor) -> Tensor:
        return self.classify(self.filtered(eeg))

    def filtered(self, eeg: Tensor) -> Tensor:
        """Shape (batch, filters × depth, samples + 1)."""
        kernels = self.temporal.weight.repeat_interleave(self.depth, dim=0)
        mixed = self.spatial(eeg)
        return functional.conv1d(mixed, kernels, padding=KERNELS[0] // 2, groups=len(kernels))


class EEGNetModel(NetworkModel):
    """A compact network on samples: filters in time and space, then a separable convolution."""

    class SETTINGS(TrainingSettings):
        learning_rate: PositiveFloat = 5e-3
        filters: PositiveInt = 8
        depth: PositiveInt = 2
        dropout: float = Field(default=0.25, ge=0, lt=1)

    INPUTS = "eeg recordings"

    def needs(self, inputs: Inputs) -> Needs:
        needs = require_sets(offered_sets(inputs, ["raw"]), inputs, "eegnet", "EEG recordings")
        return needs._replace(window_s=WINDOW_S, rate_hz=RATE_HZ)

    def statistics(self, recordings: Features) -> SubjectStatistics:
        return super().statistics(by_channel(recordings))

    def inputs(self, features: Features) -> dict[str, Input]:
        return {"eeg": Input(features["raw"].values, shared_axes=(2,), selectable=False)}

    def build(self, shapes: Shapes) -> EEGNet:
        if shapes["eeg"][1] < (fewest := POOLS[0] * POOLS[1]):
            raise InputError(f"eegnet needs a --window of {fewest / RATE_HZ:g} s or more.")
        own = self.settings.model_dump(include={"filters", "depth", "dropout"})
        return EEGNet(shapes["eeg"], self.task.outputs, **own)
