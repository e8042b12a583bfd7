"""E-MFNN: EEG, eyes, the stimulus picture and behaviour, each through its own network."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import nn

from affectkit.features.blocks import Block, Features
from affectkit.features.columns import LEVELS
from affectkit.features.recipe import Inputs, Needs
from affectkit.models.networks.inputs import (
    ENTROPY_OVER_TIME,
    average_steps,
    blocks_of,
    default_sets,
    offered_sets,
    over_time,
    require_sets,
    scalp_grids,
    side_by_side,
)
from affectkit.models.networks.layers import (
    ConvNet,
    Dense,
    Fusion,
    Recurrent,
    initialise_for_relu,
    start_near_identity,
)
from affectkit.models.networks.model import NetworkModel, Shapes
from affectkit.models.training.data import Input
from affectkit.models.training.settings import MethodSettings, Optimizer

EEG_CONVOLUTIONS = (64, 64, 128, 128, 256, 256, 64, 64)
EEG_DENSE = (512, 256, 256)
EYE_CONVOLUTIONS = (32, 64)
VGG16_STAGES = ((64, 64), (128, 128), (256, 256, 256), (512, 512, 512), (512, 512, 512))
VGG16_DENSE = (4096, 4096, 256)
BRANCH_WIDTH = 256
FUSED_DENSE = (256, 128)

# The paper leaves gamma's upper edge open. Its headset records up to 45 Hz.
PAPER_BANDS = ("delta=1-3", "theta=4-7", "alpha=8-13", "beta=14-30", "gamma=30-45")
PICTURE_SETS = {"pretrained": "embedding", "scratch": "pixels", "colour": "colour"}
SMALL_NARROWING = 8
SMALL = {
    "steps": 4,
    "windows_per_epoch": 512,
    "optimizer": "adam",
    "learning_rate": 1e-3,
    "patience": 20,
    "contrast": 0.9,
    "noise": 0.5,
    "label_smoothing": 0.1,
}


class EMFNN(Fusion):
    """Takes any subset of these inputs, each given in `shapes` without its batch axis.

    - `eeg` (steps, bands, rows, columns), called with an `eeg_mask` of the same shape.
    - `eyes` (1, features, eyes), or (1, features) where the eyes are not told apart.
    - `picture` (3, height, width) for VGG16, or (features,) from a frozen encoder.
    - `behaviour` (columns,), which joins the concatenation as it is.

    Convolutions are narrower by the factor `narrowing`, and the other layers by half of it.

    >>> import torch
    >>> network = EMFNN({"eyes": (1, 52, 2), "behaviour": (1,)}, outputs=2)
    >>> network(eyes=torch.ones(5, 1, 52, 2), behaviour=torch.ones(5, 1)).shape
    torch.Size([5, 2])
    """

    def __init__(
        self,
        shapes: Mapping[str, Sequence[int]],
        outputs: int,
        narrowing: int = 1,
        dropout: float = 0.0,
    ) -> None:
        branches = {name: _branch(name, shape, narrowing) for name, shape in shapes.items()}
        super().__init__(branches, _narrowed(FUSED_DENSE, narrowing // 2), outputs, dropout)
        initialise_for_relu(self.classifier[:-1])


def _branch(name: str, shape: Sequence[int], narrowing: int) -> nn.Module:
    def convolutions(
        shape: Sequence[int], stages: Sequence[Sequence[int]], widths: Sequence[int], pool: bool
    ) -> ConvNet:
        stages = [_narrowed(stage, narrowing) for stage in stages]
        return ConvNet(shape, stages, _narrowed(widths, narrowing // 2), pool)

    (width,) = _narrowed([BRANCH_WIDTH], narrowing // 2)
    match name, len(shape):
        case "eeg", 4:
            frame = convolutions(shape[1:], [EEG_CONVOLUTIONS], EEG_DENSE, pool=False)
            if narrowing > 1:
                start_near_identity(frame)
            return Recurrent(frame, width, layers=2)
        case "eyes", 2 | 3:
            return convolutions(shape, [EYE_CONVOLUTIONS], [BRANCH_WIDTH], pool=False)
        case "picture", 3:
            return convolutions(shape, VGG16_STAGES, VGG16_DENSE, pool=True)
        case "picture", 1:
            return Dense(shape[0], [width])
        case "behaviour", 1:
            return Dense(shape[0])
    raise ValueError(f"E-MFNN has no input '{name}' of shape {tuple(shape)}; see help(EMFNN).")


def _narrowed(widths: Sequence[int], factor: int) -> list[int]:
    return [max(1, width // max(1, factor)) for width in widths]


class EMFNNSettings(MethodSettings):
    PAPER: ClassVar = {"picture": "scratch", "class_weights": False, "validation": 0}

    size: Literal["full", "small"] = "full"
    """`small` is narrower, and changes the defaults of the settings in `SMALL`."""
    picture: Literal["pretrained", "scratch", "colour"] = "pretrained"
    steps: NonNegativeInt = 0
    """Average the EEG's steps down to this many. 0 keeps them all."""
    contrast: float = Field(default=0.0, ge=0, le=1)
    """How much of the entropy's mean over electrodes, and over bands, is taken off the grid."""
    dropout: float = Field(default=0.2, ge=0, lt=1)
    epochs: PositiveInt = 100
    optimizer: Optimizer = "sgd"
    learning_rate: PositiveFloat = 0.01
    patience: NonNegativeInt = 0
    """No early stopping: this deep network's loss is flat for the first epochs."""

    @classmethod
    def preset(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        return {**super().preset(given), **(SMALL if given.get("size") == "small" else {})}


class EMFNNModel(NetworkModel):
    """E-MFNN: fuses EEG, eyes, the stimulus picture and behaviour."""

    SETTINGS = EMFNNSettings
    INPUTS = "any of eeg, gaze, image, columns"
    FASTER = "--model emfnn:size=small is made for computers without a GPU."

    def needs(self, inputs: Inputs) -> Needs:
        sets = (
            *offered_sets(inputs, ENTROPY_OVER_TIME)[:1],
            *default_sets(inputs, "gaze", ["eyes"]),
            *default_sets(inputs, "image", [PICTURE_SETS[self.settings.picture]])[:1],
            *inputs.column_blocks,
        )
        wanted = "EEG, eye tracking, stimulus pictures or columns of behaviour"
        needs = require_sets(sets, inputs, "emfnn", wanted)
        filters = self.settings.paper and inputs.offers("raw")
        return needs._replace(bands=PAPER_BANDS) if filters else needs

    def inputs(self, features: Features) -> dict[str, Input]:
        inputs = {}
        for block in blocks_of(features, "eeg").values():
            grids = scalp_grids(block, self.settings.contrast)
            inputs["eeg"] = over_time(average_steps(grids, self.settings.steps))
        if eyes := blocks_of(features, "gaze"):
            by_eye = eyes.keys() == {"eyes"}
            table = eyes["eyes"].values if by_eye else side_by_side(eyes.values())
            inputs["eyes"] = Input(table[:, None])
        for block in blocks_of(features, "image").values():
            inputs["picture"] = _picture(block)
        if columns := features.from_inputs(LEVELS).blocks:
            inputs["behaviour"] = Input(side_by_side(columns.values()))
        return inputs

    def build(self, shapes: Shapes) -> EMFNN:
        narrowing = SMALL_NARROWING if self.settings.size == "small" else 1
        return EMFNN(shapes, self.task.outputs, narrowing, self.settings.dropout)


def _picture(block: Block) -> Input:
    return Input(block.values, shared_axes=(2, 3) if block.values.ndim == 4 else ())
