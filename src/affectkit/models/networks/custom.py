"""A user's own network, on the shared trainer."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import replace
from functools import lru_cache
from threading import Lock
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from affectkit.errors import InputError
from affectkit.features.blocks import Features
from affectkit.features.recipe import Inputs, Needs
from affectkit.models.base import Task
from affectkit.models.calibration import SubjectStatistics
from affectkit.models.networks.inputs import TIME_AXES, offered_sets, require_sets, side_by_side
from affectkit.models.networks.model import NetworkModel, Shapes
from affectkit.models.networks.samples import EEGWindow, SamplesRequest, by_channel
from affectkit.models.training.data import Input
from affectkit.models.training.device import choose_device, in_passes, reproducibly

Factory = Callable[[Any, int], nn.Module]

PROBE_ROWS = 8
TOLERANCE = 1e-3
# What a network raises when its input does not suit it, or its weights cannot be fetched.
FAULTS = (TypeError, ValueError, RuntimeError, LookupError, AssertionError, AttributeError, OSError)


class CustomModel(NetworkModel):
    """Your own factory, `(input_shape, n_classes) -> nn.Module`, called anew for each fold.

    The state holds weights and no code, so restoring it takes the same factory again.
    """

    SPARE_VALUES = 2**28  # A factory may make a large network, and keep a part of it.
    OTHER_INPUT = "choose other features with --set"

    def __init__(self, settings: Any, task: Task, factory: Factory) -> None:
        super().__init__(settings, task)
        self.factory = factory

    def inputs(self, features: Features) -> dict[str, Input]:
        """One set keeps its axes; several are flattened side by side."""
        blocks = list(features.blocks.values())
        if len(blocks) > 1:
            return {"features": Input(side_by_side(blocks))}
        time = tuple(1 + k for k, axis in enumerate(blocks[0].axes) if axis in TIME_AXES)
        return {"features": Input(blocks[0].values, shared_axes=time)}

    def build(self, shapes: Shapes) -> nn.Module:
        shape, outputs = shapes["features"], self.task.outputs
        described = self._described(shape)
        call = f"{_name(self.factory)}({described}, {outputs})"
        try:
            # A factory that hands out one instance would carry weights from fold to fold.
            network = deepcopy(self.factory(described, outputs))
            if not isinstance(network, nn.Module):
                raise TypeError(f"it gave a {type(network).__name__}")
            logits = network.eval()(torch.zeros(2, *shape))
        except InputError:
            raise
        except FAULTS as error:
            raise InputError(
                f"{call} must give an nn.Module that takes a tensor of shape (batch, *{shape}), "
                f"but: {error}. Mend it, or {self.OTHER_INPUT}."
            ) from error
        found = tuple(logits.shape) if isinstance(logits, Tensor) else type(logits).__name__
        if found != (2, outputs):
            raise InputError(
                f"The module of {call} gave {found} for 2 rows. It must give logits of shape "
                f"(2, {outputs})."
            )
        if not logits.requires_grad and torch.is_grad_enabled():
            raise InputError(f"The module of {call} has no weights to train. Give it some.")
        return OwnNetwork(network)

    def state(self) -> dict[str, Any]:
        return super().state() | {"probe": self._probe()}

    def restore(self, state: Mapping[str, Any]) -> None:
        try:
            super().restore(state)
        except RuntimeError as error:
            raise InputError(
                f"The saved weights do not fit {_name(self.factory)}. Pass the factory that the "
                f"model was trained with. {error}"
            ) from error
        then = state.get("probe")
        if then is not None and not _agree(self._probe(), then):
            raise InputError(
                f"{_name(self.factory)} no longer computes what it did in training, so its code "
                "has changed. Put the code back as it was, or train again."
            )

    def _described(self, shape: tuple[int, ...]) -> Any:
        """The factory's first argument."""
        return shape

    def _probe(self) -> np.ndarray:
        return _response(self.module, self.shapes["features"])


class SamplesModel(CustomModel):
    """A factory that `takes_samples`: it gets µV, or what its frozen encoder makes of them."""

    OTHER_INPUT = "choose other --channels or another --window"

    eeg: EEGWindow

    @property
    def request(self) -> SamplesRequest:
        return self.factory.samples_request  # type: ignore[attr-defined]

    def needs(self, inputs: Inputs) -> Needs:
        name = _name(self.factory)
        if self.task.calibration.uses_session and not self.request.encoder:
            raise InputError(
                f"{name} takes microvolts, which --calibration unlabelled would rescale. Choose "
                "another calibration, or give takes_samples an encoder, whose output is rescaled."
            )
        needs = require_sets(offered_sets(inputs, ["raw"]), inputs, name, "EEG recordings")
        return needs._replace(window_s=self.request.window_s, rate_hz=self.request.rate_hz)

    def encode(self, features: Features) -> Features:
        block = features["raw"]
        self.eeg = EEGWindow(block.axes["channel"], block.values.shape[2], self.request.rate_hz)
        if not self.request.encoder:
            return features
        device, present = choose_device(self.task.device), block.present
        # People are prepared in threads, and share one encoder.
        with _ENCODING:
            encoder, response = self._encoder()
            values = np.full((len(features), *response.shape[1:]), np.nan, np.float32)
            if present.any():
                samples = {"features": np.nan_to_num(block.values[present])}
                parts = in_passes(encoder.to(device), samples, device)
                values[present] = torch.cat([part.float().cpu() for part in parts]).numpy()
        axes = {f"axis{k}": tuple(map(str, range(n))) for k, n in enumerate(values.shape[1:], 1)}
        return replace(features, blocks={"raw": replace(block, values=values, axes=axes)})

    def statistics(self, recordings: Features) -> SubjectStatistics:
        return super().statistics(recordings if self.request.encoder else by_channel(recordings))

    def inputs(self, features: Features) -> dict[str, Input]:
        return {"features": Input(features["raw"].values, scaled=bool(self.request.encoder))}

    def state(self) -> dict[str, Any]:
        encoded = self._encoder()[1] if self.request.encoder else None
        return super().state() | {"eeg": list(self.eeg), "encoded": encoded}

    def restore(self, state: Mapping[str, Any]) -> None:
        channels, samples, rate_hz = state["eeg"]
        self.eeg = EEGWindow(tuple(channels), samples, rate_hz)
        marked = getattr(self.factory, "samples_request", None)
        if not marked or bool(marked.encoder) != (state["encoded"] is not None):
            raise InputError(
                f"{_name(self.factory)} lacks the takes_samples that it had in training. Pass the "
                "factory that the model was trained with."
            )
        if marked.rate_hz != rate_hz:
            raise InputError(
                f"It was trained with takes_samples(rate_hz={rate_hz:g}). Put that back."
            )
        if marked.encoder and not _agree(self._encoder()[1], state["encoded"]):
            raise InputError(
                f"The encoder {_name(marked.encoder)} no longer computes what it did in training, "
                "so its code or weights have changed. Put them back as they were, or train again."
            )
        super().restore(state)

    def _described(self, shape: tuple[int, ...]) -> Any:
        return shape if self.request.encoder else self.eeg

    def _encoder(self) -> tuple[nn.Module, np.ndarray]:
        return _frozen(self.request, self.eeg, self.task.seed)


_ENCODING = Lock()


@lru_cache(maxsize=2)
def _frozen(request: Any, eeg: EEGWindow, seed: int) -> tuple[nn.Module, np.ndarray]:
    """The encoder and its `_response`. It is kept out of the model, which each fold copies."""
    try:
        with reproducibly(seed, torch.device("cpu")):
            encoder = OwnNetwork(request.encoder(eeg).eval())
        response = _response(encoder, eeg.shape)
        if response.ndim < 2 or len(response) != PROBE_ROWS:
            raise ValueError(f"it gave {response.shape} for {PROBE_ROWS} rows")
    except FAULTS as error:
        raise InputError(
            f"{_name(request.encoder)}(eeg) must give an nn.Module that maps a tensor of shape "
            f"(batch, *{eeg.shape}) to one of shape (batch, ...), but: {error}. Mend it, or "
            f"{SamplesModel.OTHER_INPUT}."
        ) from error
    return encoder, response


def _response(module: nn.Module, shape: tuple[int, ...]) -> np.ndarray:
    """The outputs for fixed noise, which change with any edit that matters, in any file."""
    # NumPy promises that this generator's stream never changes.
    noise = np.random.RandomState(0).standard_normal((PROBE_ROWS, *shape))
    with reproducibly(0, torch.device("cpu")), torch.no_grad():
        return module.eval()(torch.tensor(noise, dtype=torch.float32)).float().numpy()


def _agree(now: np.ndarray, then: np.ndarray) -> bool:
    return now.shape == then.shape and np.allclose(now, then, TOLERANCE, TOLERANCE)


def _name(factory: Any) -> str:
    return getattr(factory, "__name__", repr(factory))


class OwnNetwork(nn.Module):
    """Passes the input by position, so a user's `forward` may give it any name."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, features: Tensor) -> Tensor:
        return self.network(features)
