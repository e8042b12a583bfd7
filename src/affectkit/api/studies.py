"""The functions that make, check or measure a study."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack, get_args

import pandas as pd

from affectkit import keywords as k
from affectkit.datasets import DATASETS
from affectkit.datasets.reader import StudyLike, read_study
from affectkit.deploy.inputs import files_of
from affectkit.errors import InputError, suggest
from affectkit.evaluation import checkup
from affectkit.evaluation.request import Request, extract_needs
from affectkit.features.blocks import Features
from affectkit.features.cache import Cache
from affectkit.features.recipe import Needs
from affectkit.io.output import guard_table, keeping_a_copy, refuse_clashes, write_files
from affectkit.keywords import Location, Names
from affectkit.models.listing import read_listing
from affectkit.options import EvaluateOptions, FeatureOptions, as_tuple, targets_of
from affectkit.public import public
from affectkit.study.notes import Note

if TYPE_CHECKING:
    from affectkit.study.init.draft import DraftedTable


@public()
def init(folder: Location, **options: Unpack[k.InitKeywords]) -> "DraftedTable":
    """Draft trials.csv from a folder's files, their markers and sheets of ratings.

    Parameters
    ----------
    folder
        The folder that holds the recordings.

    Returns
    -------
    DraftedTable
        The table's `path`, its `trials`, and `notes` on what was assumed.

    Examples
    --------
    >>> from pathlib import Path
    >>> for name in ("ada", "bob"):
    ...     _ = Path(f"{name}.csv").write_text("time,x_deg,y_deg\\n0,0,0\\n0.01,0,0\\n")
    >>> ak.init(".", gaze="{subject}.csv").trials["subject"].tolist()
    ['ada', 'bob']
    """
    from affectkit.study.file_patterns import match_files
    from affectkit.study.init.draft import draft_study
    from affectkit.study.init.ratings import JoinMethod

    folder, ratings, force = Path(folder), options.get("ratings"), options.get("force", False)
    if (join := options.get("join", "auto")) not in get_args(JoinMethod):
        raise InputError(f"--join {join} is unknown. {suggest(join, get_args(JoinMethod))}")
    markers = {
        "trials": _markers(options.get("start")),
        "end": _markers(options.get("end")),
        "rest": _markers(options.get("rest")),
        "duration_s": options.get("duration"),
    }
    files = {name: options.get(name) for name in ("eeg", "gaze", "face", "body")}
    settings = {"markers": _given(markers), "files": _given(files)}
    table = folder / "trials.csv"
    if force and ratings and table.is_file():
        for file, _ in match_files(folder, ratings):
            if table.samefile(folder / file):
                raise InputError(
                    f"--ratings reads {table}, where the draft goes. Rename the sheet."
                )
    with keeping_a_copy(table, "init") as copy:
        draft = draft_study(folder, ratings, join, options.get("stimulus_column"), settings, force)
    kept = [Note(f"Your earlier table is kept as {copy}.")] if copy else []
    return draft._replace(notes=(*draft.notes, *kept))


def _markers(names: Names | None) -> list[str] | None:
    return [part.strip() for name in as_tuple(names) for part in str(name).split(",")] or None


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


@public(EvaluateOptions)
def check(
    study: StudyLike,
    target: Names = (),
    out: Location | None = None,
    **options: Unpack[k.CheckKeywords],
) -> checkup.Checkup:
    """Find every problem of a study at once, describe its design, and measure its signals.

    Parameters
    ----------
    target
        Check these labels too, written as for `evaluate`.
    out
        A folder for the page check.html.

    Returns
    -------
    Checkup
        The `problems` that make the study unusable, `notes`, and `quality` by modality.

    Examples
    --------
    >>> ak.check(ak.example_epochs(people=2), "mood").problems
    []
    """
    chosen, targets = EvaluateOptions.parse(options), targets_of(target, needed=False)
    if out is None:
        return checkup.check(read_study(study), targets, chosen)
    from affectkit.report.check.page import check_with_page

    return check_with_page(study, targets, chosen, Path(out))


@public(FeatureOptions)
def extract_features(
    study: StudyLike, out: Location | None = None, **options: Unpack[k.FeatureKeywords]
) -> Features:
    """Compute features for each trial or window: those of `sets`, or else the usual ones.

    Parameters
    ----------
    out
        A .csv, .tsv or .parquet file for their tidy table.

    Returns
    -------
    Features
        Arrays with labelled axes, by set. `to_frame` gives the tidy table.

    Examples
    --------
    >>> epochs = ak.example_epochs(people=1)
    >>> features = ak.extract_features(epochs, bands={"mu": (8, 13)}, channels=["F3", "F4"])
    >>> list(features.to_frame().columns[-2:])
    ['de_mu_F3', 'de_mu_F4']
    """
    chosen, study = FeatureOptions.parse(options), read_study(study)
    if out is not None:
        refuse_clashes([Path(out)], files_of(study))
        guard_table(Path(out), "features")
    request = Request.read(study, (), chosen)
    (extracted,) = extract_needs(request, [Needs(request.inputs.usual())], chosen).values()
    features = replace(
        extracted.features,
        notes=request.notes([extracted], chosen),
        facts=request.study.trials[request.study.text_columns],
    )
    if out is not None:
        write_files({Path(out): features.to_frame()}, command="features")
    return features


@public()
def list_models() -> pd.DataFrame:
    """List the models that can be named.

    Returns
    -------
    DataFrame
        By name: `about`, `inputs`, the default `settings`, and whether it `is_network` and so
        needs PyTorch.

    Examples
    --------
    >>> ak.list_models().loc["forest", "settings"]
    {'trees': 200}
    """
    return pd.DataFrame.from_dict(read_listing(), "index")


@public()
def list_datasets() -> pd.DataFrame:
    """List the benchmarks whose folders can be read as downloaded.

    Returns
    -------
    DataFrame
        By name: `people`, `signals`, `targets` and how to `obtain` it.

    Examples
    --------
    >>> ak.list_datasets().loc["DEAP", "signals"]
    'EEG, body, face'
    """
    return pd.DataFrame(DATASETS).drop(columns="module").set_index("name")


class CacheUse(NamedTuple):
    """A cache's `folder`, which is None if nothing can be kept, and what it held."""

    folder: Path | None
    entries: int
    megabytes: float


@public()
def cache(folder: Location | None = None, clear: bool = False) -> CacheUse:
    """Measure, or clear, the features and finished folds that are kept between runs.

    Parameters
    ----------
    folder
        Another cache than the usual one.
    clear
        Delete its entries.

    Returns
    -------
    CacheUse
        Its `folder`, and the `entries` and `megabytes` that it held.

    Examples
    --------
    >>> ak.cache("elsewhere").entries
    0
    """
    store = Cache(Path(folder)) if folder else Cache.default()
    sizes = [path.stat().st_size for path in store.entries()]
    if clear:
        store.clear()
    return CacheUse(store.folder, len(sizes), sum(sizes) / 1e6)
