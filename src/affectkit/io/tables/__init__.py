"""Reading tables: those that people keep (`read_table`) and devices' exports (`SampleFile`)."""

from affectkit.io.tables.layout import NUMBER, Layout, find_layout, split_rows
from affectkit.io.tables.numerals import (
    DATE,
    FORMULA_ERROR,
    MISSING,
    is_missing,
    is_mostly_numeric,
    is_number,
    is_numeric,
    may_be_thousands,
    to_numbers,
)
from affectkit.io.tables.samples import CUT_ROW_NOTE, SampleFile, Samples
from affectkit.io.tables.text import UNITS, non_data_rows, read_table
from affectkit.io.tables.workbook import read_sheet, tabbed

__all__ = [
    "CUT_ROW_NOTE",
    "DATE",
    "FORMULA_ERROR",
    "MISSING",
    "NUMBER",
    "UNITS",
    "Layout",
    "SampleFile",
    "Samples",
    "find_layout",
    "is_missing",
    "is_mostly_numeric",
    "is_number",
    "is_numeric",
    "may_be_thousands",
    "non_data_rows",
    "read_sheet",
    "read_table",
    "split_rows",
    "tabbed",
    "to_numbers",
]
