"""Commands that read or send streams."""

import json
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import affectkit as ak
from affectkit import keywords as k
from affectkit.cli import options as o
from affectkit.cli.terminal import console, errors, print_notes
from affectkit.errors import InputError
from affectkit.io.output import has_signature, refuse_overwrite

if TYPE_CHECKING:
    from affectkit.live.estimates import Estimate

BAR, BAR_WIDTH = "#", 30
FIRST_KEY = '{"clock_s"'
CALIBRATION_S = 120


@o.shared(k.LiveKeywords)
def live(
    saved: o.SavedModel,
    step: Annotated[float, typer.Option(help="Seconds between estimates.")] = 0.25,
    out: Annotated[Path | None, typer.Option(help="JSON lines; - is standard output.")] = None,
    outlet: Annotated[str, typer.Option(help="The LSL outlet's name; '' for none.")] = "affectkit",
    factory: o.Factory = None,
    **options: Any,
) -> None:
    """Estimate from LSL streams and a camera as they come. Ctrl-C ends it."""
    model = ak.load(saved, factory)
    estimates: Any = ak.predict_live(model, step, outlet=outlet, **options)
    if delay := model.pipeline.delay_text:
        errors.print(delay)
    given = 0
    with _ctrl_c() as pressed, closing(estimates), _lines(out) as lines, _display() as show:
        for estimate in takewhile(lambda _: not pressed.is_set(), estimates):
            if lines:
                print(json.dumps(estimate.to_json()), file=lines, flush=True)
            show(estimate)
            given += estimate.predicted is not None
    errors.print(f"Stopped after {given} estimates.")


@o.shared(k.CalibrateKeywords, k.StreamKeywords)
def calibrate(
    saved: o.SavedModel,
    out: Annotated[Path, typer.Option(help="The new model's file.")],
    recordings: Annotated[
        list[Path] | None, typer.Argument(help="A study or files; without any, the streams.")
    ] = None,
    seconds: Annotated[float, typer.Option(help="How long to record streams.")] = CALIBRATION_S,
    factory: o.Factory = None,
    **options: Any,
) -> None:
    """Fit a saved model to one new person, the way it was scored."""
    model = ak.load(saved, factory)

    def of(group: Any) -> dict[str, Any]:
        return {name: options[name] for name in k.described(group) if name in options}

    unused = of(k.StreamKeywords).keys() - {"config"} if recordings else options.keys() & {"where"}
    if unused:
        source = "streams. Leave out that or the files" if recordings else "a study. Name one"
        raise InputError(f"{k.flag_of(min(unused))} goes with {source}.")
    if recordings:
        own = model.calibrate(recordings, out, **of(k.CalibrateKeywords))
    else:
        own = model.calibrate_live(seconds, out, **of(k.StreamKeywords))
    print_notes(own.notes, most=10)
    console.print(f"Saved {out}.")


def replay(
    recordings: Annotated[list[Path], typer.Argument(help="A study, or files.")],
    speed: Annotated[float, typer.Option(help="Times as fast as it was recorded.")] = 1.0,
    loop: Annotated[bool, typer.Option("--loop", help="Start again at the end.")] = False,
    where: Annotated[list[str] | None, typer.Option(help="Play some rows of a study.")] = None,
    config: Annotated[Path | None, typer.Option(help="A file like study.toml.")] = None,
    network: Annotated[bool, typer.Option("--network", help="Use the lab's network.")] = False,
) -> None:
    """Play recordings as LSL streams, to try `live` without hardware."""
    with suppress(KeyboardInterrupt):
        ak.replay(recordings, speed, where or (), loop, network, config)


@contextmanager
def _ctrl_c() -> Iterator[threading.Event]:
    """Ctrl-C sets the event, and a second one interrupts.

    An interrupt in the middle of a call into LSL's C library would come out as another error.
    """
    pressed = threading.Event()

    def note(*_: Any) -> None:
        pressed.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    earlier = signal.signal(signal.SIGINT, note)
    try:
        with suppress(KeyboardInterrupt):
            yield pressed
    finally:
        signal.signal(signal.SIGINT, earlier)


def _lines(out: Path | None) -> Any:
    """A live session cannot be repeated, so an earlier one's file is appended to."""
    if out is None or str(out) == "-":
        return nullcontext(out and sys.stdout)
    if out.is_file() or not out.exists():  # A pipe to another program holds nothing to lose.
        refuse_overwrite(out, has_signature(FIRST_KEY, within=len(FIRST_KEY)))
    out.parent.mkdir(parents=True, exist_ok=True)
    return out.open("a", encoding="utf-8")


@contextmanager
def _display() -> Iterator[Any]:
    """A panel that redraws itself on a terminal, and else a line for each estimate."""
    from rich.live import Live
    from rich.text import Text

    if not errors.is_terminal:
        yield lambda estimate: errors.print(_headline(estimate))
        return
    with Live(console=errors, refresh_per_second=8, redirect_stdout=False) as panel:
        yield lambda estimate: panel.update(Text(_panel(estimate)))


def _headline(estimate: "Estimate") -> str:
    time = "" if estimate.end_s is None else f"{estimate.start_s:.2f} to {estimate.end_s:.2f} s: "
    if estimate.predicted is None:
        return f"{time}no estimate ({estimate.reason})"
    if isinstance(estimate.predicted, float):
        return f"{time}{estimate.predicted:.2f}"
    return f"{time}{estimate.predicted} ({estimate.probabilities[estimate.predicted]:.0%})"


def _panel(estimate: "Estimate") -> str:
    lines = [_headline(estimate)]
    width = max(map(len, [*estimate.probabilities, *estimate.quality]))
    for name, share in estimate.probabilities.items():
        bar = "" if share is None else f"{BAR * round(BAR_WIDTH * share):{BAR_WIDTH}} {share:4.0%}"
        lines.append(f"  {name:{width}}  {bar}")
    for modality, (usable, lost_percent, notes, unfamiliar) in estimate.quality.items():
        state = "unlike training" if unfamiliar else "usable" if usable else "unusable"
        lines.append(f"  {modality:{width}}  {state}, {lost_percent:.0f}% lost. {' '.join(notes)}")
    return "\n".join(lines)
