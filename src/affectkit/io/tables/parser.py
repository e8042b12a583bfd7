"""The parser of the rows under a table's header, for every kind of table.

Arrow parses all rows of the usual width at once. It cannot pad a short row or count the lines of a
quoted cell, so such rows are first rewritten in a form that it can read.
"""

import csv
import io
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from affectkit.errors import InputError
from affectkit.io.tables.layout import NUMBER, Layout, checked_rows
from affectkit.io.tables.numerals import MISSING

SUMMARY = re.compile(r"((grand )?totals?|sum|summe|gesamt|mean|average):?", re.IGNORECASE)
# Arrow trims numbers but not missing values, and some devices right-align their columns.
PADDED_MISSING = [*MISSING, *(" " * width + word for word in (".", "nan") for width in range(1, 8))]


class IrregularRow(NamedTuple):
    """A row with another number of fields than the `width` of the usual row."""

    line: int
    text: str
    fields: list[str]
    width: int
    is_last: bool


@dataclass(frozen=True)
class TableBody:
    """The rows under a header, as UTF-8.

    `line_numbers` gives each row's line in the file; by default they follow the header one by one.
    """

    path: str | Path
    layout: Layout
    content: bytes
    line_numbers: np.ndarray | None = None
    is_requoted: bool = False

    def parse(
        self, types: Mapping[int, pa.DataType], keep: Callable[[IrregularRow], bool] | None = None
    ) -> tuple[dict[int, pa.ChunkedArray], np.ndarray]:
        """Return the columns at the positions in `types`, and the line of each row.

        A row that is too long is refused. One that is too short is padded with empty cells,
        unless `keep` rejects it. A cell that is not of its type raises `ArrowInvalid`.
        """
        layout = self.layout
        width = layout.usual_fields
        if width < max(layout.named_fields, max(types, default=0) + 1):
            width = len(layout.columns)
        unnamed = range(len(layout.columns), width)
        with_unnamed = {**types, **dict.fromkeys(unnamed, pa.string())}
        table, irregular = self._read_csv(self.content, width, with_unnamed)
        n_rows = len(table) + len(irregular)
        if not self.is_requoted and self._has_cells_across_lines(n_rows):
            return self.requoted().parse(types, keep)
        lines = self.lines(n_rows)
        self._refuse_summary(lines)
        if irregular:
            padded = self._padded(irregular, lines, width, keep)
            lines = np.delete(lines, list(irregular))
            if padded:
                others, _ = self._read_csv(self._as_csv(padded.values()), width, with_unnamed)
                lines = np.concatenate([lines, list(padded)])
                order = np.argsort(lines)
                table, lines = pa.concat_tables([table, others]).take(order), lines[order]
        for place in unnamed:
            filled = pc.not_equal(pc.utf8_trim_whitespace(table[str(place)]), "")
            if (row := pc.index(filled, True).as_py()) >= 0:
                raise layout.too_wide(width, self.path, lines[row])
        return dict(zip(types, table.columns, strict=False)), lines

    def lines(self, n_rows: int) -> np.ndarray:
        if self.line_numbers is not None:
            return self.line_numbers
        first = self.layout.header_line + 1
        return np.arange(first, first + n_rows)

    def requoted(self) -> Self:
        """The same rows with standard quoting and known lines, and without blank rows."""
        lines = self.lines(self.content.count(b"\n") + 1)
        rows = dict(checked_rows(self.content.decode(), self.layout.separator, self.path, lines[0]))
        kept = lines[np.array(list(rows), dtype=int) - lines[0]]
        content = self._as_csv(rows.values())
        return replace(self, content=content, line_numbers=kept, is_requoted=True)

    def _has_cells_across_lines(self, n_rows: int) -> bool:
        return b'"' in self.content and self.content.count(b"\n", 0, -1) >= n_rows

    def _padded(
        self,
        irregular: Mapping[int, str],
        lines: np.ndarray,
        width: int,
        keep: Callable[[IrregularRow], bool] | None,
    ) -> dict[int, list[str]]:
        """The irregular rows that are kept, by line, each with `width` fields."""
        n_blank_at_end = self.content.count(b"\n", len(self.content.rstrip()), -1)
        last = len(lines) - 1 - n_blank_at_end
        padded = {}
        for row, text in irregular.items():
            line = int(lines[row])
            _, fields = next(checked_rows(text, self.layout.separator, self.path, line), (0, []))
            self.layout.check_fits(fields, self.path, line)
            if fields and (not keep or keep(IrregularRow(line, text, fields, width, row == last))):
                padded[line] = (fields + [""] * width)[:width]
        return padded

    def _refuse_summary(self, lines: np.ndarray) -> None:
        """Refuse a last row that sums up the others: one word such as Total, and numbers."""
        separator = self.layout.separator
        end = self.content[-20_000:].decode(errors="replace")
        filled = end.rstrip(f' \t\n"{separator}')
        cells = [cell.strip(' "') for cell in filled.rpartition("\n")[2].split(separator)]
        words = [cell for cell in cells if cell and not NUMBER.fullmatch(cell)]
        is_label = len(words) == 1 and next(filter(None, cells)) == words[0]
        row = len(lines) - 1 - end.count("\n", len(filled), -1)
        # A table's only row sums up nothing.
        if is_label and SUMMARY.fullmatch(words[0]) and row > 0:
            raise InputError(
                f"{self.path}, line {lines[row]}: the row '{words[0]}' is a summary. Remove it."
            )

    def _as_csv(self, rows: Iterable[list[str]]) -> bytes:
        text = io.StringIO()
        csv.writer(text, delimiter=self.layout.separator, lineterminator="\n").writerows(rows)
        return text.getvalue().encode()

    def _read_csv(
        self, content: bytes, width: int, types: Mapping[int, pa.DataType]
    ) -> tuple[pa.Table, dict[int, str]]:
        """The rows of this width, and the text of the others by their position."""
        irregular: dict[int, str] = {}

        def set_aside(row: arrow_csv.InvalidRow) -> str:
            irregular[row.number - 1] = row.text
            return "skip"

        if not content:
            schema = pa.schema({str(place): kind for place, kind in types.items()})
            return schema.empty_table(), irregular
        separator = self.layout.separator
        comma_in_number = rb'"-?\d+,\d+"' if separator == "," else rb",(?<=\d,)\d"
        has_quotes = b'"' in content
        may_have_commas = has_quotes or separator != ","
        decimal = "," if may_have_commas and re.search(comma_in_number, content[:20_000]) else "."
        reading, converting = _options(width, tuple(types.items()), decimal)
        table = arrow_csv.read_csv(
            pa.BufferReader(content),
            reading,
            arrow_csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=has_quotes,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            converting,
        )
        return table, irregular


@lru_cache(maxsize=16)
def _options(
    width: int, types: tuple[tuple[int, pa.DataType], ...], decimal: str
) -> tuple[arrow_csv.ReadOptions, arrow_csv.ConvertOptions]:
    """Arrow's settings, which a study's files share."""
    reading = arrow_csv.ReadOptions(
        column_names=[str(place) for place in range(width)],
        use_threads=False,  # Files are read in parallel, and threads lose row numbers.
        block_size=2**22,
    )
    named_types = {str(place): kind for place, kind in types}
    return reading, arrow_csv.ConvertOptions(
        include_columns=list(named_types),
        column_types=named_types,
        null_values=PADDED_MISSING,
        decimal_point=decimal,
        check_utf8=False,
    )


def split_at_header(text: str, layout: Layout) -> tuple[str, bytes]:
    """The preamble above the header, and the rows under it as UTF-8."""
    *above, body = text.split("\n", layout.header_line)
    if len(above) < layout.header_line:
        above, body = [*above, body], ""
    return "\n".join(above[:-1]), body.encode()
