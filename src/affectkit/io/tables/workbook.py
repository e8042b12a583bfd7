"""Any table, an xlsx workbook too, as separated text, so that all are parsed in one way."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from datetime import datetime, time
from pathlib import Path
from typing import Any

from affectkit.errors import InputError, listed
from affectkit.io.files import MOST_BYTES, check_size, decode, read_bytes, unpacking_limit
from affectkit.io.tables.sheet_marks import SheetMarks

ZIP_START = b"PK\x03\x04"
OLD_EXCEL_START = b"\xd0\xcf\x11\xe0"
SPACED_NUMBERS = re.compile(r" *[-+.\de]+( +([-+.\de]+|nan|na))+ *", re.IGNORECASE)
MOST_ROWS = 2**20  # as in Excel


def read_sheet(path: str | Path, expect: Sequence[str] = (), most_bytes: int = MOST_BYTES) -> str:
    """Return the text of a text file, or of the first sheet that names an expected column."""
    content = read_bytes(path, most_bytes)
    if content.startswith(OLD_EXCEL_START):
        raise InputError(
            f"{path}: this is an old or password-protected Excel file. Save it as xlsx or CSV."
        )
    if not content.startswith(ZIP_START):
        return _spaces_as_tabs(decode(content, path))
    wanted = {name.casefold() for name in expect}
    first = ""
    try:
        for text, flaw in _sheets(Path(path), content, most_bytes):
            if not wanted or wanted & set(re.split(r" *[\t\n] *", text[:100_000].casefold())):
                if flaw:
                    raise InputError(f"{path}, {flaw}")
                return text
            first = first or text
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise InputError(
            f"{path}: this is not a readable xlsx workbook ({error}). Save it as xlsx or CSV."
        ) from error
    return first


def _spaces_as_tabs(text: str) -> str:
    """Turn a table into TSV if it has only numbers, which stand apart by spaces."""
    rows = head.split("\n")[1:-1] if " " in (head := text[:20_000]) else []
    if not rows or not all(SPACED_NUMBERS.fullmatch(row) for row in rows[len(rows) // 2 :]):
        return text
    return tabbed(text)


def tabbed(text: str) -> str:
    """Separate by tabs what `numpy.savetxt` and MATLAB separate by spaces."""
    return re.sub(r" +", "\t", re.sub(r"(?m)^[# ]+| +$", "", text))


def _sheets(path: Path, content: bytes, most_bytes: int) -> Iterator[tuple[str, str]]:
    """The text of each visible sheet that holds something, and why it is not to be trusted."""
    from openpyxl.reader.excel import ExcelReader

    limit = unpacking_limit(len(content), most_bytes)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_size(path, sum(member.file_size for member in archive.infolist()), limit)
    reader = ExcelReader(io.BytesIO(content), read_only=True, data_only=True)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles
        reader.read()
    members = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
    for sheet in reader.wb.worksheets:
        if sheet.sheet_state != "visible":
            continue
        marks = SheetMarks.read(reader.archive.read(members[sheet.title]))
        sheet.reset_dimensions()  # some programs state a wrong size
        rows = ([_shown(cell) for cell in row] for row in sheet.iter_rows(max_row=MOST_ROWS))
        text = io.StringIO()
        writer = csv.writer(text, delimiter="\t", lineterminator="\n")
        width, hidden = 0, []
        for line, cells in enumerate(marks.filled_down(rows), start=1):
            width = max(width, len(cells))
            writer.writerow(cells + [""] * (width - len(cells)) if any(cells) else [])
            check_size(path, text.tell(), limit)
            if line in marks.hidden_rows and any(cells):
                hidden.append(line)
        if text.getvalue().strip():
            yield text.getvalue(), _flaw(hidden, marks.uncalculated)


def _flaw(hidden_lines: Sequence[int], uncalculated: str) -> str:
    if hidden_lines:
        return (
            f"line {listed(hidden_lines, 4)}: the row is hidden or filtered out, so it may be "
            "meant to count or not. Show all rows, and delete those that should not count."
        )
    if uncalculated:
        return (
            f"cell {uncalculated}: its formula has no saved result. Open the workbook in a "
            "spreadsheet program, and save it again."
        )
    return ""


def _shown(cell: Any) -> str:
    """A cell's value as its user would type it."""
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if value != int(value):
        return f"{value:.15g}"
    padded = re.fullmatch("0+", cell.number_format or "")
    return str(int(value)).zfill(len(padded[0]) if padded else 0)
