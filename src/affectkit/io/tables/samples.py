"""Large tables of numbers, as devices export them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from affectkit.errors import InputError, suggest
from affectkit.io.tables.layout import Layout, find_layout, refuse_repeats
from affectkit.io.tables.numerals import to_numbers
from affectkit.io.tables.parser import IrregularRow, TableBody, split_at_header
from affectkit.io.tables.workbook import read_sheet
from affectkit.signals.lazy import cached_property

CUT_ROW_NOTE = "The last row was cut short, and was left out."


class Samples(NamedTuple):
    """Columns of an export, indexed by line, and notes on what was left out."""

    frame: pd.DataFrame
    notes: tuple[str, ...]


@dataclass(frozen=True)
class SampleFile:
    """An export whose header is known, so that a reader can choose its columns before parsing.

    `line_numbers` gives the line of each row of `body`, if they are not consecutive in the file.
    """

    path: Path
    layout: Layout
    preamble: str
    body: bytes
    line_numbers: np.ndarray | None = None

    @classmethod
    def open(cls, path: str | Path, expect: Sequence[str] = ()) -> Self:
        text = read_sheet(path, expect)
        return cls.from_text(text, path, find_layout(text, path, expect))

    @classmethod
    def from_text(cls, text: str, path: str | Path, layout: Layout) -> Self:
        """Take text that is already read; a `header_line` of 0 means that it has no header."""
        return cls(Path(path), layout, *split_at_header(text, layout))

    def named(self, names: Sequence[str]) -> Self:
        """Give names to a table whose first row of samples was taken for its header."""
        layout = self.layout
        first_row = layout.separator.join(layout.columns).encode()
        layout = replace(layout, header_line=layout.header_line - 1, columns=tuple(names))
        return replace(self, layout=layout, body=first_row + b"\n" + self.body)

    def unit_of(self, column: str) -> str:
        """What the row of units under the header says of a column, if there is one."""
        return self.layout.units.get(self.find(column) or "", "")

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(name for name in self.layout.columns if name)

    def find(self, *names: str) -> str | None:
        """The file's own spelling of the first of these columns that it has, in any case."""
        for name in names:
            if name in self.layout.columns:
                return name
            for column in self.columns:
                if column.casefold() == name.casefold():
                    return column
        return None

    def read(
        self, numbers: Sequence[str] | None = None, text: Sequence[str] = (), ragged: bool = False
    ) -> Samples:
        """As `read_columns`, in a frame."""
        columns, lines, notes = self.read_columns(numbers, text, ragged)
        return Samples(pd.DataFrame(columns, index=lines, copy=False), notes)

    def read_columns(
        self, numbers: Sequence[str] | None = None, text: Sequence[str] = (), ragged: bool = False
    ) -> tuple[dict[str, Any], np.ndarray, tuple[str, ...]]:
        """Parse columns as float64 (by default all that are not `text`) and as stripped text.

        Returns them by the names that were asked for, each row's line, and notes. Rows with too
        few fields are refused, unless the format is `ragged`, as where messages stand between
        the samples.
        """
        if numbers is None:
            as_text = {self.find(name) for name in text}
            numbers = [name for name in self.columns if name not in as_text]
        places = {name: self._place(name) for name in [*numbers, *text]}
        body = TableBody(self.path, self.layout, self.body, self.line_numbers)
        notes = set()

        def keep(row: IrregularRow) -> bool:
            if row.text.startswith("#"):
                return False
            if self._is_cut_off(row, ragged):
                notes.add(CUT_ROW_NOTE)
                return False
            if len(row.fields) < self.layout.named_fields and not ragged:
                raise InputError(
                    f"{self.path}, line {row.line}: {len(row.fields)} fields, but the header has "
                    f"{self.layout.named_fields}. Complete or remove the row."
                )
            return True

        text_types = dict.fromkeys(places.values(), pa.string())
        number_types = {places[name]: pa.float64() for name in numbers if name not in text}
        try:
            parsed, lines = body.parse(text_types | number_types, keep)
        except pa.ArrowInvalid:  # An unusual spelling or a mistake; `to_numbers` tells which.
            try:
                parsed, lines = body.parse(text_types, keep)
            except pa.ArrowInvalid as error:
                raise InputError(f"{self.path}: not a table ({error}). Export it again.") from error
        columns: dict[str, Any] = {}
        filled = np.zeros(len(lines), dtype=bool)
        for name, place in places.items():
            if name in text:
                cells = pc.utf8_trim_whitespace(parsed[place])
                filled |= pc.binary_length(cells).to_numpy() > 0
                columns[name] = pd.array(cells, dtype="str")
            else:
                columns[name] = self._numbers(parsed[place], lines, name)
                filled |= ~np.isnan(columns[name])
        if not filled.all():
            kept = _not_blank(lines, filled, body)
            columns, lines = {name: cells[kept] for name, cells in columns.items()}, lines[kept]
        return columns, lines, tuple(notes)

    def _is_cut_off(self, row: IrregularRow, ragged: bool) -> bool:
        """Whether the file ends in the middle of this row."""
        if not row.is_last:
            return False
        if not self.body.endswith(b"\n"):
            return len(row.fields) < row.width
        return not ragged and len(row.fields) < self.layout.named_fields

    def _place(self, name: str) -> int:
        """A column's position in the header."""
        column = self.find(name)
        if column is None:
            raise InputError(
                f"{self.path}, line {self.layout.header_line}: there is no column '{name}'. "
                + suggest(name, self.columns)
            )
        if (count := self.layout.columns.count(column)) > 1:
            refuse_repeats([column] * count, self.path, self.layout.header_line)
        return self.layout.columns.index(column)

    def _numbers(self, cells: pa.ChunkedArray, lines: np.ndarray, name: str) -> np.ndarray:
        if pa.types.is_string(cells.type):
            column = pd.Series(pd.array(cells, dtype="str"), index=lines, name=name)
            return to_numbers(column, self.path, grouped=False)
        values = cells.to_numpy().copy()
        values[np.isinf(values)] = np.nan
        return values


def _not_blank(lines: np.ndarray, filled: np.ndarray, body: TableBody) -> np.ndarray:
    """Mask the rows that hold anything; a row of NaN is a lost sample and keeps its place."""
    ends = np.flatnonzero(np.frombuffer(body.content + b"\n", np.uint8) == ord("\n"))
    starts = np.append(0, ends + 1)
    padding = f' "{body.layout.separator}'.encode()
    empty = np.flatnonzero(~filled)
    places = np.searchsorted(body.lines(len(ends)), lines[empty])
    for row, at in zip(empty, places, strict=True):
        filled[row] = bool(body.content[starts[at] : ends[at]].strip(padding))
    return filled
