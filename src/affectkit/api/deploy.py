"""The functions that make a saved model and use it. Most are methods of `TrainedModel` too."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import pandas as pd

from affectkit import keywords as k
from affectkit.datasets.reader import StudyLike, read_study
from affectkit.deploy import file
from affectkit.deploy import train as training
from affectkit.errors import InputError
from affectkit.evaluation.request import Request
from affectkit.evaluation.results import Results
from affectkit.keywords import Location, Names
from affectkit.options import CommonOptions, PredictOptions, TrainOptions, as_tuple, targets_of
from affectkit.public import public
from affectkit.trained import Recordings, TrainedModel

if TYPE_CHECKING:
    from affectkit.live.estimates import Estimate

Saved = TrainedModel | Location


@public(TrainOptions)
def train(
    study: StudyLike,
    target: Names,
    model: Any = "auto",
    out: Location | None = None,
    results: Results | Location | None = None,
    **options: Unpack[k.TrainKeywords],
) -> TrainedModel:
    """Fit one model on all of a study.

    Parameters
    ----------
    out
        A file to save the model in.
    results
        What the same `evaluate` gave, or its folder or results.json. Its score goes on the card.

    Returns
    -------
    TrainedModel
        It goes from recordings to predictions.

    Examples
    --------
    >>> ak.train(ak.example_epochs(people=2), "mood").classes
    ('calm', 'tense')
    """
    if len(targets_of(target)) > 1 or len(as_tuple(model)) != 1:
        raise InputError("A saved model has one target and one model. Train each in turn.")
    if out is not None:
        file.guard_model(Path(out))
    chosen = TrainOptions.parse(options)
    request = Request.read(read_study(study), targets_of(target), chosen)
    trained = TrainedModel(*training.train(request, as_tuple(model)[0], chosen, results))
    if out is not None:
        trained.save(out)
    return trained


@public()
def load(path: Location, factory: Any = None) -> TrainedModel:
    """Open a saved model. That runs no code from the file.

    Parameters
    ----------
    path
        A file that `train`, `calibrate` or `TrainedModel.save` wrote.

    Returns
    -------
    TrainedModel
        The model as it was saved.

    Examples
    --------
    >>> ak.train(ak.example_epochs(people=2), "mood").save("mood.model")
    >>> ak.load("mood.model")
    <TrainedModel auto for mood>
    """
    return TrainedModel(file.load_model(Path(path), factory))


@public(PredictOptions)
def predict(
    saved: Saved,
    recordings: Recordings,
    out: Location | None = None,
    factory: Any = None,
    **options: Unpack[k.PredictKeywords],
) -> pd.DataFrame:
    """Apply a trained model to new recordings, as `TrainedModel.predict` does.

    Parameters
    ----------
    out
        A .csv, .tsv or .parquet file for the table.

    Returns
    -------
    DataFrame
        A row per trial: `predicted`, `p_<class>`, and the `reason` where there is no prediction.

    Examples
    --------
    >>> *known, new = ak.example_epochs()
    >>> ak.predict(ak.train(known, "mood"), new)[["subject", "true", "predicted"]].head(2)
      subject  true predicted
    0     p06  calm      calm
    1     p06  calm      calm
    """
    return _opened(saved, factory).predict(recordings, out, **options)


@public(CommonOptions)
def calibrate(
    saved: Saved,
    recordings: Recordings,
    out: Location | None = None,
    factory: Any = None,
    **options: Unpack[k.CalibrateKeywords],
) -> TrainedModel:
    """Fit a trained model to one new person, as `TrainedModel.calibrate` does.

    Parameters
    ----------
    out
        A file to save the person's model in.

    Returns
    -------
    TrainedModel
        A new model, for this person alone.

    Examples
    --------
    >>> *known, new = ak.example_epochs()
    >>> model = ak.train(known, "mood", calibration="unlabelled")
    >>> ak.calibrate(model, new).card["calibrated"]
    True
    """
    return _opened(saved, factory).calibrate(recordings, out, **options)


@public()
def predict_live(
    saved: Saved,
    step: float = 0.25,
    factory: Any = None,
    *,
    outlet: str | None = None,
    **options: Unpack[k.LiveKeywords],
) -> Iterator["Estimate"]:
    """Estimate from LSL streams and a camera as they come, as `TrainedModel.live` does.

    Returns
    -------
    iterator of Estimate
        One for each step. Close it, or let its `seconds` run out, to release the devices.

    Examples
    --------
    >>> for estimate in ak.predict_live("mood.model", seconds=60):  # doctest: +SKIP
    ...     print(estimate.predicted)
    """
    return _opened(saved, factory).live(step, outlet=outlet, **options)


@public()
def export(saved: Saved, out: Location, factory: Any = None) -> Path:
    """Write a model's learnt part as ONNX, as `TrainedModel.export` does.

    Parameters
    ----------
    out
        An .onnx file.

    Returns
    -------
    Path
        The file beside it that describes its inputs.

    Examples
    --------
    >>> ak.export(ak.train(ak.example_epochs(people=2), "mood"), "mood.onnx").suffix
    '.json'
    """
    return _opened(saved, factory).export(out)


@public()
def card(saved: Saved, factory: Any = None) -> Mapping[str, Any]:
    """Tell what a model learnt from, its held-out score and its limits.

    Returns
    -------
    dict
        The same as `TrainedModel.card`.

    Examples
    --------
    >>> ak.card(ak.train(ak.example_epochs(people=2), "mood"))["people"]
    2
    """
    return _opened(saved, factory).card


def _opened(saved: Saved, factory: Any) -> TrainedModel:
    return saved if isinstance(saved, TrainedModel) else load(saved, factory)
