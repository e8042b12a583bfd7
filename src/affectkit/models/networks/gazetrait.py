"""The gaze-and-personality network: an LSTM on gaze, beside dense branches for its context."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from affectkit.features.blocks import Features
from affectkit.features.recipe import Inputs, Needs
from affectkit.models.networks.inputs import (
    EYE_SEQUENCES,
    average_steps,
    offered_sets,
    require_sets,
)
from affectkit.models.networks.layers import Dense, Fusion, Recurrent
from affectkit.models.networks.method import Method
from affectkit.models.networks.model import Shapes
from affectkit.models.training.data import Input
from affectkit.models.training.settings import LayerSettings, MethodSettings
from affectkit.signals.face.regions import LANDMARK_REGIONS

BRANCHES = {
    "person_columns": "traits",
    "stimulus_columns": "stimulus",
    "trial_columns": "room",
    "action_units": "action_units",
    "gaze": "statistics",
}
NOISY = ("traits", "room")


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


class GazeTraitSettings(MethodSettings, LayerSettings):
    PAPER: ClassVar = {
        **{"stand_ins": False, "learning_rate": 3e-4, "epochs": 200, "batch_size": 32},
        **{"validation": 0.2, "class_weights": True, "context_width": 16},
    }

    context_width: PositiveInt = 64
    layers: PositiveInt = 1
    stand_ins: bool = True
    """Add the pupil's change from the trial's start, and x and y where no face gives regions."""
    learning_rate: PositiveFloat = 2e-3
    noise: NonNegativeFloat = 0.1


class GazeTraitModel(Method):
    """An LSTM on gaze, with dense branches for traits, the stimulus and the room."""

    SETTINGS = GazeTraitSettings
    INPUTS = "gaze, columns, or both"
    SEARCH: ClassVar[Mapping[str, Sequence[Any]]] = {
        "learning_rate": (1e-3, 1e-4, 1e-5),
        "dropout": (0.2, 0.3, 0.5),
        "weight_decay": (0.0, 1e-3),
    }

    def needs(self, inputs: Inputs) -> Needs:
        gaze = ("gazetrait_steps", *(EYE_SEQUENCES if self.settings.stand_ins else ()))
        gaze += () if self.settings.paper else ("gaze",)
        sets = (*offered_sets(inputs, gaze), *inputs.column_blocks)
        wanted = "eye-tracker recordings (a 'gaze' column), or columns such as traits"
        return require_sets(sets, inputs, "gazetrait", wanted)

    def inputs(self, features: Features) -> dict[str, Input]:
        inputs = {
            branch: Input(features[name].values, noisy=branch in NOISY)
            for name, branch in BRANCHES.items()
            if name in features.blocks
        }
        if "gazetrait_steps" in features.blocks:
            inputs["gaze"] = Input(_gaze(features), shared_axes=(1,), masked=True, noisy=False)
        return inputs

    def build(self, shapes: Shapes) -> GazeTrait:
        sizes = self.settings.model_dump(include={"width", "context_width", "layers", "dropout"})
        return GazeTrait(shapes, self.task.outputs, **sizes)


def _gaze(features: Features) -> np.ndarray:
    """The paper's measures at each step, plus substitutes for those that a study may lack."""
    steps = features["gazetrait_steps"]
    if "gaze_steps" not in features.blocks:
        return steps.values
    change, position = (
        average_steps(features[name].select("feature", labels).values, steps.values.shape[1])
        for name, labels in (("pupil_steps", ["change"]), ("gaze_steps", ["x", "y"]))
    )
    position[steps.select("feature", list(LANDMARK_REGIONS)).present] = np.nan
    return np.concatenate([steps.values, change, position], axis=2)
