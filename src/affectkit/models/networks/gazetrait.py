"""The gaze-and-personality network: an LSTM on gaze, beside dense branches for its context."""

from collections.abc import Mapping, Sequence

from affectkit.models.networks.layers import Dense, Fusion, Recurrent


class GazeTrait(Fusion):
    """Takes any set of inputs, each given in `shapes` without its batch axis.

    One of shape (steps, features) goes through the LSTM, and is called with a `<name>_mask`.
    Each of shape (columns,), such as traits, the stimulus or the room, has a dense branch.

    >>> import torch
    >>> network = GazeTrait({"gaze": (15, 12), "traits": (5,)}, outputs=3)
    >>> gaze = torch.ones(8, 15, 12)
    >>> network(gaze=gaze, gaze_mask=gaze, traits=torch.ones(8, 5)).shape
    torch.Size([8, 3])
    """

    def __init__(
        self,
        shapes: Mapping[str, Sequence[int]],
        outputs: int,
        width: int = 64,
        context_width: int = 16,
        layers: int = 1,
        dropout: float = 0.3,
    ) -> None:
        branches = {
            name: Recurrent(Dense(shape[1]), width, layers)
            if len(shape) == 2
            else Dense(shape[0], [context_width], dropout)
            for name, shape in shapes.items()
        }
        super().__init__(branches, [width], outputs, dropout)
