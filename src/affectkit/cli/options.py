"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from affectkit.cli.terminal import progress_bar


def _choice(text: str, *names: str, **more: Any) -> Any:
    return Option(*names, help=text, rich_help_panel="Data and features", **more)


def _machine(text: str, *names: str) -> Any:
    return Option(*names, help=text, rich_help_panel="Computing")


Study = Annotated[Path, Argument(help="A table of trials, or its folder.", show_default=False)]
SavedModel = Annotated[Path, Argument(metavar="MODEL", help="A file that `train` saved.")]
Targets = Annotated[
    list[str],
    Option(help="A column of classes; or valence:5, valence:5+, valence:3,6, valence:continuous."),
]
Models = Annotated[
    list[str] | None,
    Option(help="auto, or any of `affectkit models`, as name or name:setting=value,…"),
]
Factory = Annotated[
    str | None, Option("--model", help="file.py:Net, if the saved model is your own network.")
]
HoldOut = Annotated[
    str | None, Option(help="subject (default), subject+stimulus, stimulus, session or trial.")
]
Folds = Annotated[int | None, Option(help="Group what is held out into this many folds.")]
Calibration = Annotated[str, Option(help="none, baseline, unlabelled or labelled:K.")]
Permutations = Annotated[int, Option(help="Shuffles of the permutation test; 0 skips it.")]

Inputs = Annotated[list[str] | None, _choice("Modalities and columns, such as eeg,'AU*'.")]
Where = Annotated[list[str] | None, _choice("Keep some rows, such as task=relax,stroop.")]
Channels = Annotated[list[str] | None, _choice("Electrodes, such as F3,F4.")]
Bands = Annotated[list[str] | None, _choice("Bands, such as alpha,beta or mu=8-13.")]
Sets = Annotated[list[str] | None, _choice("Feature sets, such as de,hjorth.", "--set")]
Window = Annotated[float | None, _choice("Cut trials into windows of this many seconds.")]
Step = Annotated[
    float | None, _choice("Seconds from one window to the next; no overlap by default.")
]

Seed = Annotated[int, _machine("The same seed gives the same result.")]
Jobs = Annotated[int | None, _machine("Cores to use; all by default.")]
Device = Annotated[str, _machine("auto, cpu or cuda.")]
Cluster = Annotated[str | None, _machine("A Dask scheduler's address, such as tcp://host:8786.")]
CacheFolder = Annotated[
    Path | None, _machine("Where features and finished folds are kept between runs.")
]
NoCache = Annotated[bool, _machine("Keep nothing between runs.", "--no-cache")]


def keywords(context: Context, *own: str) -> dict[str, Any]:
    """A command's parameters as the keywords of its Python function, less its `own` ones."""
    given = {name: value for name, value in context.params.items() if name not in own}
    if given.pop("no_cache", False):
        given["cache"] = False
    elif given.get("cache"):
        given["cache"] = Path(given["cache"])
    chosen = {name: value for name, value in given.items() if value not in (None, (), [])}
    return chosen | {"progress": progress_bar}
