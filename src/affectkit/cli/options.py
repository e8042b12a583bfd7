"""Arguments that several commands share."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from typer import Argument, Context, Option

from affectkit.cli.terminal import progress_bar
from affectkit.keywords import COMPUTING, About, described, flag_of

# Says that the command is the whole program, and not called from another one.
OWN_PROCESS = "own process"
TO_EXTRACT = ("affectkit.features.extraction",)
TO_REPORT = ("affectkit.evaluation.evaluate", "affectkit.report.page")

Study = Annotated[Path, Argument(help="A table of trials, or its folder.", show_default=False)]
SavedModel = Annotated[Path, Argument(metavar="MODEL", help="A file that `train` saved.")]
Targets = Annotated[
    list[str],
    Option(help="Classes; or valence:5, valence:3,6, valence:continuous, trace.valence:5."),
]
Models = Annotated[
    list[str] | None,
    Option(help="auto, or any of `affectkit models`, as name or name:setting=value,…"),
]
Factory = Annotated[
    str | None, Option("--model", help="file.py:Net, if the saved model is your own network.")
]


def shared(
    *groups: Any, loads: Sequence[str] = TO_EXTRACT
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the keywords of these groups. It gets those that were typed as `**options`.

    `loads` are the modules that its standby processes import.
    """
    keywords = {name: one for group in groups for name, one in described(group).items()}
    progress = {"progress": progress_bar} if keywords.pop("progress", None) else {}
    if "cache" in keywords:
        keywords["no_cache"] = bool, About("Keep nothing between runs.", COMPUTING)

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        def run(context: Context, **arguments: Any) -> None:
            typed = {name: one for name in keywords if (one := arguments.pop(name)) is not None}
            if typed.pop("no_cache", False):
                typed["cache"] = False
            if context.obj == OWN_PROCESS and "jobs" in keywords and "cluster" not in typed:
                context.with_resource(_standby(typed.get("jobs"), loads))
            command(**arguments, **typed, **progress)

        *own, _ = signature(command).parameters.values()
        first, _ = signature(run).parameters.values()
        added = [
            Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=_option(name, *one))
            for name, one in keywords.items()
        ]
        run.__name__, run.__doc__ = command.__name__, command.__doc__
        run.__signature__ = Signature([first, *own, *added])  # type: ignore[attr-defined]
        return run

    return decorate


def _standby(jobs: int | None, modules: Sequence[str]) -> AbstractContextManager[None]:
    """Start processes now, so that they load their libraries while this one does."""
    from affectkit.workers import Workers
    from affectkit.workers.standby import standing_by

    return standing_by(Workers(jobs).count - 1, *modules)


def _option(name: str, kind: Any, about: About) -> Any:
    """A flag takes the first of the keyword's types, and may repeat if that takes several texts."""
    kinds = get_args(kind) or (kind,)
    first = str if get_origin(kind) is Literal else kinds[0]
    typed: Any = list[str] if Sequence[str] in kinds else first
    flag = Option(
        flag_of(name), help=about.text, rich_help_panel=about.panel, metavar=about.metavar
    )
    return Annotated[typed | None, flag]
