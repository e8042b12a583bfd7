"""E-MFNN: EEG, eyes, the stimulus picture and behaviour, each through its own network."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt
from torch import Tensor, nn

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
from affectkit.models.networks.method import (
    VIEW_FEATURES,
    VIEWS,
    ElectrodeFeatures,
    Method,
    Shortcut,
)
from affectkit.models.networks.model import Shapes
from affectkit.models.training.data import Input
from affectkit.models.training.settings import MethodSettings
from affectkit.signals.eeg.montage import on_grid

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
# A network this narrow hardly learns by the paper's SGD, so the small size always has Adam.
SMALL = {"steps": 4, "windows_per_epoch": 512, "optimizer": "adam", "learning_rate": 1e-3}


class Centred(nn.Module):
    """What convolutions give, less what they give for an empty grid, which would swamp it."""

    def __init__(self, convolutions: nn.Module) -> None:
        super().__init__()
        self.convolutions = convolutions

    def forward(self, grids: Tensor) -> Tensor:
        maps = self.convolutions(torch.cat([grids, torch.zeros_like(grids[:1])]))
        return maps[:-1] - maps[-1]


def ease_learning(branch: Any) -> None:
    """Let the EEG reach the end of its branch from the start. It fades, and the loss stays flat."""
    branch.frame.convolutions = Centred(branch.frame.convolutions)
    for name, weights in branch.lstm.named_parameters():
        if name.startswith("weight"):
            nn.init.orthogonal_(weights, gain=3 if name.startswith("weight_ih") else 2)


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


class EMFNNWithViews(nn.Module):
    """Lays a few features of each electrode's `views` on the scalp, beside each step's bands."""

    cells: Tensor

    def __init__(
        self,
        network: EMFNN,
        features: ElectrodeFeatures,
        electrodes: tuple[str, ...],
        shortcut: Shortcut | None,
    ) -> None:
        super().__init__()
        self.network, self.features, self.shortcut = network, features, shortcut
        cells = on_grid(np.eye(len(electrodes), dtype=np.float32), electrodes)
        self.register_buffer("cells", torch.as_tensor(cells), persistent=False)

    def forward(self, views: Tensor, eeg: Tensor, eeg_mask: Tensor, **others: Tensor) -> Tensor:
        features = self.features(views)
        grids = torch.einsum("bef,eyx->bfyx", features, self.cells)
        grids = grids.unsqueeze(1).expand(-1, eeg.shape[1], -1, -1, -1)
        mask = torch.cat([eeg_mask, eeg_mask[:, :, :1].expand_as(grids)], dim=2)
        logits = self.network(eeg=torch.cat([eeg, grids], dim=2), eeg_mask=mask, **others)
        return logits + self.shortcut(features) if self.shortcut else logits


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
    PAPER: ClassVar = {
        **{"picture": "scratch", "epochs": 100, "optimizer": "sgd", "learning_rate": 0.01},
        **{"contrast": 0, "noise": 0, "validation": 0.2, "patience": 0},
    }

    size: Literal["full", "small"] = "full"
    """`small` is narrower, and changes the defaults of the settings in `SMALL`."""
    picture: Literal["pretrained", "scratch", "colour"] = "pretrained"
    steps: NonNegativeInt = 0
    """Average the EEG's steps down to this many. 0 keeps them all."""
    contrast: float = Field(default=0.9, ge=0, le=1)
    """How much of the entropy's mean over electrodes, and over bands, is taken off the grid."""
    dropout: float = Field(default=0.2, ge=0, lt=1)
    shortcut: bool = True
    """Whether the EEG's views also reach the output by a linear path."""
    noise: NonNegativeFloat = 0.5
    epochs: PositiveInt = 40
    patience: NonNegativeInt = 15
    """This deep network's loss may be flat for ten epochs."""

    @classmethod
    def preset(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        return {**super().preset(given), **(SMALL if given.get("size") == "small" else {})}


class EMFNNModel(Method):
    """E-MFNN: fuses EEG, eyes, the stimulus picture and behaviour."""

    SETTINGS = EMFNNSettings
    INPUTS = "any of eeg, gaze, image, columns"
    FASTER = "--model emfnn:size=small is made for computers without a GPU."

    def needs(self, inputs: Inputs) -> Needs:
        views = () if self.settings.paper else VIEWS
        sets = (
            *offered_sets(inputs, ENTROPY_OVER_TIME)[:1],
            *(inputs.instead.get(name, name) for name in offered_sets(inputs, views)),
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
        for name in features.blocks.keys() & ENTROPY_OVER_TIME:
            grids = scalp_grids(features[name], self.settings.contrast)
            inputs["eeg"] = over_time(average_steps(grids, self.settings.steps))
        if self.views:
            inputs["views"] = self.views_input(features)
        if eyes := blocks_of(features, "gaze"):
            by_eye = eyes.keys() == {"eyes"}
            table = eyes["eyes"].values if by_eye else side_by_side(eyes.values())
            inputs["eyes"] = Input(table[:, None])
        for block in blocks_of(features, "image").values():
            inputs["picture"] = _picture(block)
        if columns := features.from_inputs(LEVELS).blocks:
            inputs["behaviour"] = Input(side_by_side(columns.values()))
        return inputs

    def build(self, shapes: Shapes) -> nn.Module:
        narrowing = SMALL_NARROWING if self.settings.size == "small" else 1
        shapes = dict(shapes)
        if shapes.pop("views", None):
            steps, bands, *grid = shapes["eeg"]
            shapes["eeg"] = (steps, bands + VIEW_FEATURES, *grid)
        network = EMFNN(shapes, self.task.outputs, narrowing, self.settings.dropout)
        if "eeg" in shapes and not self.settings.paper:
            ease_learning(network.branches["eeg"])
        if not self.views:
            return network
        shortcut = self.shortcut(skipped=0.5)
        return EMFNNWithViews(network, self.views_layer(), self.electrodes, shortcut)


def _picture(block: Block) -> Input:
    return Input(block.values, shared_axes=(2, 3) if block.values.ndim == 4 else ())
