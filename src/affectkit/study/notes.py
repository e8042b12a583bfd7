"""What was assumed, changed or left out, kept so that nothing happens silently."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

# Numbers in names, such as F3, bfi_2 or 'clip 3', are no counts.
NUMBER = re.compile(r"(?<!\w)'[^']*'|(?<![\w.,-])(\d+(?:,\d{3})*(?:\.\d+)?)(?![\w-]|[.,]\d)")
GRAVEST_FIRST = (
    re.compile(
        r"^No |^Too few|\b(left out|lost|missing|lacks?|dropped|skipped|unusable|damaged|empty"
        r"|could not|cannot|go without|not used|has no|gives? no)\b",
        re.IGNORECASE,
    ),
    re.compile(
        r"\b(assum\w+|taken|read as|converted|interpolated|resampled|re-referenced|filtered|removed"
        r"|moved|sorted|counts? as|overruled|was used|were told|joined|lined up|no effect)\b",
        re.IGNORECASE,
    ),
)
# What was never signal is no loss, whatever words its note has.
ROUTINE = ("These gaze columns", "Not used as", "Channels that are not EEG", "What the device")


class Note(NamedTuple):
    """A sentence, and the file or trial that it is about."""

    text: str
    place: str = ""


def group_notes(notes: Iterable[Note]) -> dict[str, list[str]]:
    """Map one sentence for each cause to the places where it applies.

    Losses come first, then what was changed or assumed, then information. Sentences that differ
    only in their numbers become one that gives the range.

    >>> group_notes([Note("Simulated."), Note("2 s lost.", "p1"), Note("10 s lost.", "p2")])
    {'2 to 10 s lost.': ['p1', 'p2'], 'Simulated.': []}
    """
    causes: dict[str, list[Note]] = {}
    for note in dict.fromkeys(notes):
        cause = NUMBER.sub(lambda found: "\0" if found[1] else found[0], note.text)
        causes.setdefault(cause, []).append(note)
    groups = {
        _with_ranges(list(dict.fromkeys(note.text for note in some))): list(
            dict.fromkeys(note.place for note in some if note.place)
        )
        for some in causes.values()
    }
    return dict(sorted(groups.items(), key=lambda group: _rank(group[0])))


def told(notes: Iterable[Note], most: int = 3) -> list[str]:
    """The gravest notes, for a short display."""
    texts = [f"Note: {text}" for text in group_notes(notes)]
    return texts[:most] + [f"... and {len(texts) - most} more in `notes`."] * (len(texts) > most)


def _with_ranges(texts: Sequence[str]) -> str:
    slots = zip(*(filter(None, NUMBER.findall(text)) for text in texts), strict=False)

    def next_range() -> str:
        numbers = sorted(next(slots), key=lambda number: float(number.replace(",", "")))
        return " to ".join(dict.fromkeys((numbers[0], numbers[-1])))

    return NUMBER.sub(lambda found: next_range() if found[1] else found[0], texts[0])


def _rank(text: str) -> int:
    if text.startswith(ROUTINE):
        return 1
    ranks = (rank for rank, words in enumerate(GRAVEST_FIRST) if words.search(text))
    return next(ranks, len(GRAVEST_FIRST))
