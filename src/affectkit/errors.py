"""The error that a user can mend, and help with wording it."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from importlib import import_module
from importlib.util import find_spec
from itertools import islice
from types import ModuleType


class InputError(ValueError):
    """A mistake in what the user supplied. The message names the place, cause and remedy."""


@contextmanager
def error_context(*places: object) -> Iterator[None]:
    """Put the places, such as a table's line and a file, in front of a user's mistake.

    A place that the message names already is not repeated.
    """
    try:
        yield
    except InputError as error:
        unnamed = [str(place) for place in places if str(place) not in str(error)]
        error.args = (": ".join([*unnamed, str(error)]),)
        raise


def listed(names: Iterable[object], most: int = 12) -> str:
    """Join names for a message, cutting a long list short.

    >>> listed("abcd", most=2)
    'a, b and 2 more'
    """
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def suggest(name: str, known: Iterable[str]) -> str:
    """Offer the known name nearest to a misspelt one, or else list the choices.

    >>> suggest("valance", ["arousal", "valence"])
    "Did you mean 'valence'?"
    """
    by_folded = {choice.casefold(): choice for choice in known}
    if near := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean '{by_folded[near[0]]}'?"
    return f"Choose from: {listed(by_folded.values(), most=30)}."


def require(module: str, extra: str) -> ModuleType:
    """Import an optional library, or give the line that installs its extra."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs the library '{error.name}', from affectkit's extra '{extra}'. "
            f"To install that, type:\n{install_line(extra)}"
        ) from error


def install_line(extra: str) -> str:
    """The command that adds an extra to this Python, wherever affectkit itself came from.

    It names the extra's libraries, since a package index knows no affectkit, or a stranger's.
    """
    from importlib.metadata import distributions

    wanted = [
        f'"{line.partition(";")[0].strip()}"'
        for installed in islice(distributions(name="affectkit"), 1)
        for line in installed.requires or ()
        if line.replace('"', "'").endswith(f"extra == '{extra}'")
    ]
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    pip = f"{python} -m pip install" if find_spec("pip") else f"uv pip install --python {python}"
    return " ".join([pip, *(wanted or [f'".[{extra}]"'])])
