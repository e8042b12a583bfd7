"""The command line: arguments, progress and messages. Commands import the rest when they run."""

import atexit
import gc
import io
import logging
import sys

import typer

from affectkit import __version__
from affectkit.cli import compare, deploy, live, models, studies
from affectkit.cli.options import OWN_PROCESS
from affectkit.cli.terminal import errors
from affectkit.errors import InputError
from affectkit.public import speaking_shell

OBJECTS_BETWEEN_COLLECTIONS = 10_000

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

for command in (
    studies.demo,
    studies.init,
    studies.check,
    studies.features,
    studies.events,
    models.evaluate,
    models.explain,
    compare.compare,
    models.reproduce,
    deploy.train,
    deploy.predict,
    live.calibrate,
    live.live,
    live.replay,
    deploy.export,
    deploy.card,
    models.models,
    studies.datasets,
    studies.cache,
):
    app.command()(command)


@app.callback(invoke_without_command=True)
def about(
    context: typer.Context,
    version: bool = typer.Option(False, "--version", help="Show the version."),
) -> None:
    """From a study's recordings to an emotion model you can trust."""
    context.with_resource(speaking_shell())
    if version:
        typer.echo(f"affectkit {__version__}")
        raise typer.Exit


def main() -> None:
    # Libraries make objects that live to the end. Python would search them all for garbage several
    # times while they load, and again on leaving, which takes a sixth of a short command.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        # A Windows console, or a file that it writes to, may lack a character.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("affectkit").setLevel(logging.INFO)
    try:
        app(obj=OWN_PROCESS)
    except (InputError, OSError) as error:
        errors.print(f"Error: {error}", style="red")
        raise SystemExit(2) from None
