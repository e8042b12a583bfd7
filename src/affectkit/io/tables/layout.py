"""A table's separator, header and row of units, found among title rows or a preamble."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

from affectkit.errors import InputError, listed
from affectkit.io.tables.numerals import MISSING, is_number

SEPARATORS = "\t;,|"
HEAD_ROWS = 120
HEAD_CHARACTERS = 2**18
NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)
UNIT = re.compile(
    r"-|%|°|[mµμun]?[sSV]|m?sec|(milli)?seconds|min|[kK]?([oO]hms?|Ω)|[mc]m|px|deg|Hz|years"
    r"|[(\[][^\d].{0,12}[)\]]|\(\d-\d+\)"
)
RULE = re.compile("[-=_:]+")  # A cell of a line drawn under the header.
_ALIKE_ROWS = 3  # The first of them may be the header, and the next two show a row of units.

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Layout:
    """How a table is written.

    `header_line` is where the header ends, a row of units included. `usual_fields` counts the
    fields of most rows under it. `units` holds the row of units by column, without brackets.
    """

    separator: str
    header_line: int
    columns: tuple[str, ...]
    usual_fields: int
    units: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def named_fields(self) -> int:
        """The number of fields up to the last that has a name."""
        return _extent(self.columns)

    def check_fits(self, fields: Sequence[str], path: str | Path, line: int) -> None:
        """Refuse a row with more fields than the header, unless separators only trail it."""
        if len(fields) <= len(self.columns):
            return
        # In a CSV, an unquoted decimal comma may have pushed an empty cell past the last column.
        may_be_shifted = self.separator == "," and len(fields) != self.usual_fields
        if may_be_shifted or _extent(fields) > len(self.columns):
            raise self.too_wide(len(fields), path, line)

    def too_wide(self, n_fields: int, path: str | Path, line: int) -> InputError:
        remedy = (
            "If numbers have decimal commas, save the file with semicolons or with decimal "
            "points; put text that holds a comma in quotes."
            if self.separator == ","
            else "Remove the extra fields, or name their columns."
        )
        return InputError(
            f"{path}, line {line}: {n_fields} fields, but the header on line "
            f"{self.header_line} has {len(self.columns)}. {remedy}"
        )


class _Score(NamedTuple):
    """How well a separator fits a table; earlier fields count for more."""

    n_wanted: int
    has_several_columns: bool
    share_of_rows_that_fit: float
    earliness_of_header: int
    is_not_comma: bool


class _Head(NamedTuple):
    """A table's first lines, and how many `more` follow that have the form of the last."""

    text: str
    more: int


def split_rows(text: str, separator: str) -> Iterator[Row]:
    """Yield each row that holds something, with the line on which it starts."""
    lines = [line + "\n" for line in text.split("\n")]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    for fields in reader:
        if reader.line_num > line:  # a stray quotation mark must not swallow the rows below it
            next(csv.reader(lines[line - 1 : reader.line_num], reader.dialect, strict=True))
        if any(map(str.strip, fields)):
            yield line, fields
        line = reader.line_num + 1


def checked_rows(text: str, separator: str, path: str | Path, first_line: int = 1) -> Iterator[Row]:
    """As `split_rows`, for text that starts on `first_line`; an unclosed quote is refused."""
    line = first_line - 1
    try:
        for at, fields in split_rows(text, separator):
            yield (line := at + first_line - 1), fields
    except csv.Error as error:
        raise InputError(
            f"{path}, after line {line}: a cell never ends ({error}). Close or remove its "
            "quotation mark."
        ) from error


def find_layout(text: str, path: str | Path, expect: Sequence[str] = ()) -> Layout:
    """Find the separator and the header; names in `expect`, in any case, point to the header.

    >>> find_layout("My study\\n\\nx;y\\n0,5;1,25\\n", "a.csv")
    Layout(separator=';', header_line=3, columns=('x', 'y'), usual_fields=2)
    """
    head = _head(text)
    wanted = {name.casefold() for name in expect}
    separators = [mark for mark in SEPARATORS if mark in head.text]
    candidates = [found for mark in separators if (found := _candidate(head, mark, wanted))]
    # A table of one column has no separator. It cannot beat several columns with a wanted name.
    is_clear = any(score.n_wanted and score.has_several_columns for score, _ in candidates)
    if "\t" not in head.text and not is_clear and (found := _candidate(head, "\t", wanted)):
        candidates.insert(0, found)
    if not candidates:
        raise InputError(f"{path}: the file holds no table. It needs a header and rows under it.")
    return max(candidates, key=lambda candidate: candidate[0])[1]


def refuse_repeats(columns: Sequence[str], path: str | Path, line: int) -> None:
    """Refuse column names that could not be told apart."""
    if repeated := [name for name, count in Counter(columns).items() if name and count > 1]:
        raise InputError(
            f"{path}, line {line}: more than one column is named {listed(repeated)}. "
            "Give each column a name of its own."
        )


def is_unit_row(cells: Sequence[str], numeric: Iterable[bool], *, in_words: bool = False) -> bool:
    """Whether the row under the header describes the columns, of which some are `numeric`.

    It may hold only units, such as `ms` or `[mm]`. With `in_words`, any text above the numbers
    will do, and so will a line of dashes.

    >>> is_unit_row(["", "[mm]"], [False, True]), is_unit_row(["Who", "1 is sad"], [False, True])
    (True, False)
    >>> is_unit_row(["Who", "1 is sad"], [False, True], in_words=True)
    True
    """
    if not in_words and not all(map(UNIT.fullmatch, filter(None, cells))):
        return False
    above_numbers = [cell for cell, is_above in zip(cells, numeric, strict=False) if is_above]
    if not in_words:
        return any(above_numbers)
    words = [cell for cell in above_numbers if cell not in MISSING]
    return all(map(RULE.fullmatch, cells)) or (bool(words) and not any(map(is_number, words)))


def _head(text: str) -> _Head:
    """Lines that differ only in their numbers show the same layout, so most are only counted."""
    lines = text[:HEAD_CHARACTERS].split("\n", 2 * HEAD_ROWS)[: 2 * HEAD_ROWS]
    if len(lines) > 1 and not lines[-1]:
        lines.pop()
    forms = "\n".join(lines).encode(errors="replace").translate(None, b"0123456789.+-")
    _, alike = next(groupby(reversed(forms.split(b"\n"))))
    run = lines[-len(list(alike)) :]
    # A line must end in a digit, or its last cells may be empty.
    is_filled = all(run) and "".join(map(itemgetter(-1), run)).isdigit()
    more = max(len(run) - _ALIKE_ROWS, 0) if is_filled else 0
    return _Head("\n".join(lines[: len(lines) - more]), more)


def _candidate(head: _Head, separator: str, wanted: set[str]) -> tuple[_Score, Layout] | None:
    """The layout under one separator, and a score by which to compare it with the others."""
    rows: list[Row] = []
    more = 0
    with suppress(csv.Error):  # a wrong separator can make one endless field
        rows.extend(islice(split_rows(head.text, separator), HEAD_ROWS))
        more = min(head.more, HEAD_ROWS - len(rows))
    if not rows:
        return None
    place, hits = _find_header([fields for _, fields in rows], more, wanted)
    line, header = rows[place]
    body = rows[place + 1 :]
    columns = tuple(name.strip() for name in header)
    units = {}
    if len(body) > 1 and _gives_units(body[0][1], header, body[1][1]):
        (line, cells), *body = body
        units = {name: cell.strip(" ()[]") for name, cell in zip(columns, cells, strict=False)}
    widths = [len(fields) for _, fields in body] or [len(header)]
    counts = Counter(widths)
    counts[widths[-1]] += more
    named = _extent(header)
    fitting = sum(count for width, count in counts.items() if named <= width <= len(header) + 1)
    score = _Score(hits, named > 1, round(fitting / counts.total(), 1), -place, separator != ",")
    return score, Layout(separator, line, columns, max(counts, key=counts.__getitem__), units)


def _find_header(rows: list[list[str]], more: int, wanted: set[str]) -> tuple[int, int]:
    """The header's place among the rows, and how many of the wanted names it holds."""
    extents = [_extent(row) for row in rows]
    extents += extents[-1:] * more
    usual = max(median_low(extents[len(extents) // 2 :]), min(2, max(extents)))
    possible = [place for place, row in enumerate(rows) if _could_be_header(row)]
    widest = max(possible, key=extents.__getitem__, default=0)
    likely = next((place for place in possible if extents[place] >= usual), widest)
    # A row of numbers further down is data, even if a cell of it spells a wanted name.
    last = likely if possible and extents[likely] >= usual else len(rows) - 1
    hits = {
        place: len(wanted.intersection(cell.strip().casefold() for cell in rows[place]))
        for place in sorted({*range(last + 1), *possible})
    }
    best = max(hits, key=lambda place: (hits[place], min(extents[place], usual)))
    return (best, hits[best]) if hits[best] else (likely, 0)


def _gives_units(fields: Sequence[str], header: Sequence[str], below: Sequence[str]) -> bool:
    cells = [cell.strip() for cell in fields]
    # A row of dashes is a lost sample, unless there is a time column: lost samples have a time.
    if set(cells) == {"-"} and not any("time" in name.casefold() for name in header):
        return False
    return is_unit_row(cells, (bool(NUMBER.fullmatch(cell.strip())) for cell in below))


def _extent(fields: Sequence[str]) -> int:
    """The number of fields up to the last that holds something."""
    extent = len(fields)
    while extent and not fields[extent - 1].strip():
        extent -= 1
    return extent


def _could_be_header(fields: Sequence[str]) -> bool:
    """Whether a row could be a header, going by its first cells: names rather than numbers."""
    cells = list(filter(None, map(str.strip, fields[:8])))
    return 2 * len(list(filter(NUMBER.fullmatch, cells))) < len(cells)
