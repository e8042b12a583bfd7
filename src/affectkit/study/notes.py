"""What was assumed, changed or left out, kept so that nothing happens silently."""

from collections.abc import Iterable
from typing import NamedTuple


class Note(NamedTuple):
    """A sentence, and the file or trial that it is about."""

    text: str
    place: str = ""


def group_notes(notes: Iterable[Note]) -> dict[str, list[str]]:
    """Map each sentence to the places where it applies.

    >>> group_notes([Note("No label.", "p1"), Note("No label.", "p2"), Note("Simulated.")])
    {'No label.': ['p1', 'p2'], 'Simulated.': []}
    """
    places: dict[str, list[str]] = {}
    for text, place in dict.fromkeys(notes):
        places.setdefault(text, []).extend([place] if place else [])
    return places
