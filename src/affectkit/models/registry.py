"""The table of models, and how a user names one."""

import runpy
from collections.abc import Mapping
from inspect import isabstract
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from affectkit.errors import InputError, listed, require, suggest
from affectkit.models.base import Model, Task
from affectkit.study.config import validate

# Named, not imported: `auto` should not wait for PyTorch.
MODELS = {
    "auto": "auto:Auto",
    "attgraph": "networks.attgraph:AttGraphModel",
    "ictd": "networks.ictd:ICTDModel",
    "emfnn": "networks.emfnn:EMFNNModel",
    "emotrans": "networks.emotrans:EmoTransModel",
    "gazetrait": "networks.gazetrait:GazeTraitModel",
    "logistic": "classical:Logistic",
    "svm": "classical:SVM",
    "knn": "classical:Neighbours",
    "tree": "classical:Tree",
    "forest": "classical:Forest",
    "boosting": "classical:Boosting",
    "mlp": "classical:MLP",
    "tca": "classical:TCA",
    "dbn": "networks.flat:DBNModel",
    "cnn1d": "networks.sequences:CNN1D",
    "cnn2d": "networks.scalp:CNN2D",
    "cnn3d": "networks.scalp:CNN3D",
    "cnn4d": "networks.scalp:CNN4D",
    "lstm": "networks.sequences:LSTM",
    "cnn_transformer": "networks.sequences:CNNTransformer",
    "dcca": "networks.flat:DCCAModel",
    "spectral_cnn": "networks.sequences:SpectralCNN",
    "dgcnn": "networks.graphs:DGCNNModel",
    "rgnn": "networks.graphs:RGNNModel",
    "bidann": "networks.hemispheres:BiDANNModel",
    "bihdm": "networks.hemispheres:BiHDMModel",
    "bfgcn": "networks.bfgcn:BFGCNModel",
    "eegnet": "networks.eegnet:EEGNetModel",
}
OWN_MODELS = {
    "own_estimator": "own_estimator:OwnEstimator",
    "own_model": "base:Model",
    "own_network": "networks.custom:CustomModel",
    "own_eeg_network": "networks.custom:SamplesModel",
}


def model_class(kind: str) -> Any:
    known = MODELS | OWN_MODELS
    if kind not in known:
        raise InputError(f"There is no model '{kind}'. {suggest(kind, MODELS)}")
    return resolve_name(f"affectkit.models.{known[kind]}")


def kind_of(model: Model) -> str:
    path = f"{type(model).__module__.removeprefix('affectkit.models.')}:{type(model).__name__}"
    return {path: kind for kind, path in (MODELS | OWN_MODELS).items()}.get(path, "own_model")


def name_of(choice: Any) -> str:
    """What the tables call a model."""
    if isinstance(choice, str):
        return choice.strip()
    return getattr(choice, "__name__", type(choice).__name__)


def build_model(choice: Any, task: Task) -> Model:
    """Build `logistic`, `attgraph:epochs=10`, `file.py:Net`, an estimator or a module factory."""
    where = f"--model {name_of(choice)}"
    if isinstance(choice, str) and ".py:" not in choice:
        name, _, settings = choice.strip().partition(":")
        if name.casefold() not in MODELS:
            raise InputError(f"{where} is unknown. {suggest(name, MODELS)}")
        kind = model_class(name.casefold())
        return kind(validate(kind.SETTINGS, _parse_settings(settings, where), where), task)
    own, settings = _from_file(choice) if isinstance(choice, str) else (choice, "")
    if isinstance(own, type) and issubclass(own, Model):
        if isabstract(own):
            raise InputError(
                f"{where} lacks {listed(sorted(own.__abstractmethods__))}. Write those."
            )
        return own(validate(own.SETTINGS, _parse_settings(settings, where), where), task)
    if hasattr(own, "get_params"):
        kind, own = model_class("own_estimator"), own() if isinstance(own, type) else own
    elif callable(own) and (isinstance(own, type) or not hasattr(own, "state_dict")):
        kind = model_class("own_eeg_network" if hasattr(own, "samples_request") else "own_network")
    else:
        raise InputError(
            f"{where}: give a model's name, a scikit-learn estimator, a subclass of Model, or a "
            "function or class "
            "(input_shape, n_classes) that makes a new nn.Module for each fold."
        )
    return kind(validate(kind.SETTINGS, _parse_settings(settings, where), where), task, own)


def rebuild_model(kind: str, settings: Mapping[str, Any], task: Task, factory: Any) -> Model:
    """Build the model that a saved state belongs to. Code comes only from the user's `factory`."""
    cls = model_class(kind)
    if kind not in ("own_network", "own_eeg_network", "own_model"):
        return cls(cls.SETTINGS.model_validate(settings), task)
    if factory is None:
        # The equals sign keeps the flag from becoming `model`, which `ak.load` does not take.
        raise InputError(
            "It holds the weights of your own model, but never its code. Name that again, with "
            "ak.load(path, factory=Net) in Python, or --model=file.py:Net in a command."
        )
    factory = _from_file(factory)[0] if isinstance(factory, str) else factory
    if kind == "own_model":
        return factory(factory.SETTINGS.model_validate(settings), task)
    return cls(cls.SETTINGS.model_validate(settings), task, factory)


def _parse_settings(text: str, where: str) -> dict[str, str]:
    pairs = [pair.partition("=") for pair in text.split(",") if pair.strip()]
    if not all(equals for _, equals, _ in pairs):
        raise InputError(f"{where}: write settings as name=value, with commas between them.")
    return {name.strip().replace("-", "_"): value.strip() for name, _, value in pairs}


def _from_file(spec: str) -> tuple[Any, str]:
    """Take `file.py:Name:settings` apart, into the named object and the settings."""
    file, _, rest = spec.partition(".py:")
    name, _, settings = rest.partition(":")
    path = Path(f"{file}.py")
    if not path.is_file():
        raise InputError(f"--model: {path} does not exist.")
    try:
        defined = runpy.run_path(str(path))
    except ModuleNotFoundError as error:
        if error.name == "torch":
            require("torch", "networks")
        raise
    if name not in defined:
        public = [one for one in defined if not one.startswith("_")]
        raise InputError(f"--model: {path} defines no '{name}'. {suggest(name, public)}")
    return defined[name], settings
