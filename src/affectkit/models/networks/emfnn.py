"""E-MFNN: EEG, eyes, the stimulus picture and behaviour, each through its own network."""

from collections.abc import Mapping, Sequence

from torch import nn

from affectkit.models.networks.layers import (
    ConvNet,
    Dense,
    Fusion,
    Recurrent,
    initialise_for_relu,
    start_near_identity,
)

EEG_CONVOLUTIONS = (64, 64, 128, 128, 256, 256, 64, 64)
EEG_DENSE = (512, 256, 256)
EYE_CONVOLUTIONS = (32, 64)
VGG16_STAGES = ((64, 64), (128, 128), (256, 256, 256), (512, 512, 512), (512, 512, 512))
VGG16_DENSE = (4096, 4096, 256)
BRANCH_WIDTH = 256
FUSED_DENSE = (256, 128)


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
