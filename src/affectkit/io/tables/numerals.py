"""Columns of text as numbers, however a locale or a spreadsheet spelt them."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from affectkit.errors import InputError

_MISSING = ["", "-", "--", "–", "—", ".", "?", "na", "n/a", "n.a.", "#n/a", "<na>"]
_MISSING += ["nan", "-nan", "-nan(ind)", "null", "none", "missing"]
_MISSING += ["#null!", "#nv"]  # SPSS's export to Excel, and #N/A in German.
MISSING = sorted(
    {"NaN", *(spell(word) for word in _MISSING for spell in (str.lower, str.upper, str.title))}
)
_MISSING_CELLS = pc.SetLookupOptions(pa.array(MISSING))
_NULL = pa.scalar(None, pa.large_string())
FORMULA_ERROR = r"#[A-ZÄÖÜ¡¿/0_]{3,}[!?]|#{3,}|Err:\d{3}"
_MONTH = "(jan|feb|m[aä]r|mrz|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])"
DATE = rf"\d{{1,4}}([-/.]\d{{1,4}}){{2}}( [\d:]+)?|\d\d?[-. ]+{_MONTH}\.?|{_MONTH}[- ]\d\d"
_SPACES = "[ '’\u00a0\u202f]"


def _number_pattern(decimal: str, grouping: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(({grouping}|{_SPACES})\d{{3}})+"
    return rf"^[-+−]?((\d+|{grouped})({decimal}\d*)?|{decimal}\d+)([eE][-+]?\d+)?$"


WITH_POINT = _number_pattern(r"\.", ",")
WITH_COMMA = _number_pattern(",", r"\.")
NO_COMMA = "^[^,]*$"
_IN_THREES = r"^[^.,]*$|\.\d{3}$"
# Set in a table's `attrs` when any column has decimal commas, so that `1,500` is 1.5 in all.
DECIMAL_COMMA = "decimal_comma"


def shows_decimal_comma(cells: pa.ChunkedArray) -> bool:
    """Whether some cell, such as `0,5`, is a number only if its comma marks decimals."""
    cells = cells.filter(pc.match_substring(cells, ","))
    return len(cells) > 0 and bool((_fit(cells, WITH_COMMA) & ~_fit(cells, WITH_POINT)).any())


def is_number(cell: str) -> bool:
    return any(re.match(pattern, cell, re.ASCII) for pattern in (WITH_POINT, WITH_COMMA))


def is_missing(column: pd.Series) -> np.ndarray:
    """Which cells are empty, or hold a usual spelling of missing such as `NA`."""
    return _cells(column).is_null().to_numpy(zero_copy_only=False)


def is_numeric(column: pd.Series) -> bool:
    """Whether a column holds numbers, and otherwise only missing cells.

    >>> is_numeric(pd.Series(["1,5", "n/a"])), is_numeric(pd.Series(["1", "calm"]))
    (True, False)
    """
    if pd.api.types.is_numeric_dtype(column):
        return True
    cells = _cells(column).drop_null()
    return len(cells) > 0 and bool((_fit(cells, WITH_POINT) | _fit(cells, WITH_COMMA)).all())


def is_mostly_numeric(column: pd.Series) -> bool:
    """Dates among numbers count, since a spreadsheet makes them of numbers such as 3.5."""
    cells = _cells(column).drop_null()
    numbers = _fit(cells, r"^[-+−]?[\d.,]+([eE][-+]?\d+)?$")
    if not numbers.any():
        return False
    return bool(numbers.all() or (numbers | _fit(cells, f"(?i)^({DATE})$")).mean() > 0.5)


def to_numbers(column: pd.Series, where: object, *, grouped: bool = True) -> np.ndarray:
    """Read a column, indexed by line, as float64 with NaN for missing.

    `where` names the file in messages. `grouped=False` is for devices, which never separate
    thousands, so that their `3,125` is not ambiguous.

    >>> to_numbers(pd.Series(["0,5", "NA", "-2"]), "ratings.csv").tolist()
    [0.5, nan, -2.0]
    """
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(dtype=float, na_value=np.nan)
    cells = _cells(column)
    try:
        numbers = cells.cast(pa.float64())
    except pa.ArrowInvalid:
        numbers = _in_plain_spelling(cells, column, where, grouped).cast(pa.float64())
    values = numbers.to_numpy(zero_copy_only=False, writable=True)
    if np.isinf(values).any():
        raise _refusal(column, where, np.isinf(values), "is not finite. Correct or empty the cell.")
    if grouped and (odd := may_be_thousands(values)).any() and _fit(cells, _IN_THREES).all():
        cause = (
            "is ambiguous: beside whole numbers, its point may mark thousands. Write the column "
            "without separators of thousands, or else with four decimals."
        )
        raise _refusal(column, where, odd, cause)
    return values


def may_be_thousands(values: np.ndarray) -> np.ndarray:
    """Which values look like 1,200 or 1.200 read as 1.2, since the others are whole hundreds.

    >>> may_be_thousands(np.array([850, 1.2, 940])).tolist()
    [False, True, False]
    """
    sizes = np.abs(values)
    if 100 <= np.fmax.reduce(sizes, initial=0) < 1000:
        odd = sizes > np.floor(sizes)
        are_thousands = odd.any() and 1 < sizes[odd].min() < 10 and sizes[odd].max() < 100
        if are_thousands and np.ptp(sizes[sizes >= 100]):  # One value alone may be a code.
            return odd
    return np.zeros(len(values), bool)


def _in_plain_spelling(
    cells: pa.Array, column: pd.Series, where: object, grouped: bool
) -> pa.Array:
    point, comma = _fit(cells, WITH_POINT), _fit(cells, WITH_COMMA)
    if not (point | comma).all():
        cause = "is not a number. Correct the cell, or leave it empty if the value is missing."
        if re.fullmatch(DATE, str(column.iloc[int((point | comma).argmin())]).strip(), re.I):
            cause = (
                "is a date, which a spreadsheet may have made of a number. Format the column as "
                "numbers, and type the value again."
            )
        raise _refusal(column, where, ~(point | comma), cause)
    if not point.all() and not comma.all():
        rarer = ~point if point.sum() >= comma.sum() else ~comma
        cause = "has another decimal mark than the rest of its column. Use one mark throughout."
        raise _refusal(column, where, rarer, cause)
    has_comma = ~_fit(cells, NO_COMMA)
    undecided = grouped and not column.attrs.get(DECIMAL_COMMA)
    if undecided and point.all() and comma.all() and has_comma.any():
        cause = (
            "is ambiguous: its comma may mark decimals or thousands. Write the column with "
            "decimal points and without separators of thousands."
        )
        raise _refusal(column, where, has_comma, cause)
    decimal_comma = comma.all() and has_comma.any()
    grouping = r"\." if decimal_comma or not point.all() else ","
    cells = pc.replace_substring_regex(cells, f"{grouping}|{_SPACES}", "")
    return pc.replace_substring(pc.replace_substring(cells, ",", "."), "−", "-")


def _cells(column: pd.Series) -> pa.Array:
    """A column as trimmed text, with null for missing."""
    is_text = isinstance(column.array, pd.arrays.ArrowStringArray)
    cells = pa.array(column.array if is_text else column.array.astype("string[pyarrow]"))
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.combine_chunks()
    cells = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.is_in(cells, options=_MISSING_CELLS), _NULL, cells)


def _fit(cells: pa.Array, pattern: str) -> np.ndarray:
    """Which cells match a pattern, or are missing."""
    return pc.match_substring_regex(cells, pattern).fill_null(True).to_numpy(zero_copy_only=False)


def _refusal(column: pd.Series, where: object, wrong: np.ndarray, cause: str) -> InputError:
    first = int(wrong.argmax())
    within = "" if column.name is None else f" in column '{column.name}'"
    value = str(column.iloc[first]).strip()[:60]
    return InputError(f"{where}, line {column.index[first]}: '{value}'{within} {cause}")
