"""The error that a user can mend, and help with wording it."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A mistake in what the user supplied. The message names the place, cause and remedy."""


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
