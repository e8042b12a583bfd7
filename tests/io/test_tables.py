import errno
import gzip
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from affectkit.errors import InputError
from affectkit.io.files import MEGABYTE, read_bytes, read_text
from affectkit.io.output import atomic, write_table
from affectkit.io.tables import (
    CUT_ROW_NOTE,
    SampleFile,
    find_layout,
    is_numeric,
    non_data_rows,
    read_table,
    to_numbers,
)

CLEAN = "subject,clip,valence\n01,café,7.5\n02,b,3\n"
CELLS = {"subject": ["01", "02"], "clip": ["café", "b"], "valence": ["7.5", "3"]}


def read_samples(path, numbers=None, text=()):
    return SampleFile.open(path, [*(numbers or ()), *text]).read(numbers, text)


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def table_numbers(path):
    table = read_table(path)
    return [to_numbers(table[name], path).tolist() for name in table]


def sample_numbers(path):
    return read_samples(path).frame.to_numpy().T.tolist()


both_readers = pytest.mark.parametrize("read", [table_numbers, sample_numbers])


@pytest.mark.parametrize("expect", [(), ["SUBJECT"]])
@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", " , ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", ",\n", "\n,,\n")),
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        gzip.compress(CLEAN.encode(), mtime=0),  # A case names its test, so it holds no time.
        "My study,,\nExported,2024,\n\n" + CLEAN,
        "# Ratings; first wave\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\n01", "\n,,(1-9)\n01"),
        CLEAN.replace("\n01", "\n,,-\n01"),
        CLEAN.replace("\n02", "\nsubject,clip,valence\n02"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(saved, content, expect):
    assert read_table(saved(content), expect).to_dict("list") == CELLS


@pytest.mark.parametrize("text", ["é", "Nië Bérä-Duçsüvî,1\n" * 40, "1,2\n" * 5000 + "€"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_accents_survive_among_numbers(saved, text, encoding):
    assert read_text(saved(text.encode(encoding))) == text


def test_the_index_is_the_line_in_the_file(saved):
    table = read_table(saved('Title\n\na,b\n1,"two\nlines"\n\n3,x\n'))
    assert table.index.tolist() == [4, 7]
    with pytest.raises(InputError, match="ratings, line 4: 'two"):
        to_numbers(table["b"], "ratings")


def test_samples_count_the_lines_of_a_quoted_cell(saved):
    frame, _ = read_samples(saved('a,b\n1,"two\nlines"\n\n3,x\n'), ["a"], ["b"])
    assert frame.to_dict("index") == {2: {"a": 1, "b": "two\nlines"}, 5: {"a": 3, "b": "x"}}


def test_a_typed_table_may_have_short_rows_and_spaces_before_quotes(saved):
    table = read_table(saved('a, b\n1, "x, y"\n2\n3, "z"\n```\n'))
    assert table.to_dict("list") == {"a": ["1", "2", "3"], "b": ["x, y", "", "z"]}


def test_a_quote_left_open_in_the_last_row_is_refused(saved):
    with pytest.raises(InputError, match="after line 2: a cell never ends"):
        read_table(saved('a,b,c\n1,2,3\n4,"5,6\n'))


def test_only_filled_rows_count_towards_the_limit_on_cells(saved, monkeypatch):
    monkeypatch.setattr("affectkit.io.tables.text.MOST_CELLS", 4)
    assert read_table(saved("a,b\n1,2\n\n\n\n3,4\n")).index.tolist() == [2, 6]
    with pytest.raises(InputError, match="over 4 cells"):
        read_table(saved("a,b\n1,2\n3,4\n5,6\n"))


def test_a_row_of_descriptions_and_footer_rows_are_found(saved):
    path = saved("subject,clip,mood\nwho,what,1 is sad\np1,a,2\np2,b,3\nSource: our lab\n")
    assert non_data_rows(read_table(path), "subject") == ([2], [5])


def test_a_column_without_a_name_is_kept(saved):
    assert read_table(saved(",a,b\n0,x,y\n")).columns.tolist() == ["column 1", "a", "b"]


@both_readers
@pytest.mark.parametrize(
    "text", ["a,b\n0.5,1.25\n", "a;b\n0,5;1,25\n", 'a,b\n"0,5","1,25"\n', "a\tb\t\n0,5\t1,25\t\n"]
)
def test_decimal_commas_give_the_same_numbers(saved, read, text):
    assert read(saved(text)) == [[0.5], [1.25]]


@both_readers
def test_numbers_may_stand_apart_by_spaces(saved, read):
    assert read(saved("# a b\n  0.5   1.25\n 10.5  -1e3\n")) == [[0.5, 10.5], [1.25, -1000]]


@both_readers
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n0,5,1,25\n", "line 2: 4 fields, but the header on line 1 has 2"),
        ("a,b\n1,\n2,\n4,5,\n3,\n", "line 4: 3 fields"),
        ("a,a\n1,2\n", "more than one column is named a"),
        ("a,b\n1,2\n3,about 4\n", "line 3: 'about 4' in column 'b' is not a number"),
        ('a,b\n1,2\n3,"4\n5,6\n7,8\n', "a cell never ends"),
        ("a,b\n1,2\n3,4\nTotal,6\n", "line 4: the row 'Total' is a summary"),
        ('a,b\n1,2\n3,4\n"Total",6\n,\n\n', "line 4: the row 'Total' is a summary"),
        pytest.param("a,b\n" + "1,2,\n" * 30_000 + "3,4,5\n", "line 30002: 3 fields", id="late"),
        ("\n\n", "holds no table"),
        ("a,b\n\0\0\0", "not text"),
        (gzip.compress(b"a,b\n1,2\n", mtime=0)[:-9], "gzip file is damaged"),
        (b"PK\x03\x04 and no more", "not a readable xlsx"),
    ],
)
def test_a_broken_table_is_refused_with_its_cause(saved, read, text, message):
    with pytest.raises(InputError, match=message):
        read(saved(text))


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234.5", "2,000"], [1234.5, 2000]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1\u00a0234,5", "−2"], [1234.5, -2]),
        (["0,125", "1,500"], [0.125, 1.5]),
        (["1.500", "+2e3"], [1.5, 2000]),
        (["N/A", "", "-", "NaN", "1"], [np.nan] * 4 + [1]),
    ],
)
def test_spellings_of_numbers(cells, numbers):
    assert is_numeric(pd.Series(cells))
    assert_array_equal(to_numbers(pd.Series(cells), "file"), numbers)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["2", "1,500"], "line 1: '1,500' is ambiguous"),
        (["1.5", "2.5", "3,5"], "line 2: '3,5' has another decimal mark"),
        (["inf"], "not finite"),
        (["5%"], "not a number"),
    ],
)
def test_doubtful_numbers_are_refused(cells, message):
    with pytest.raises(InputError, match=message):
        to_numbers(pd.Series(cells), "file")


def test_one_column_settles_the_comma_of_another(saved):
    assert table_numbers(saved("a;b\n1,500;0,5\n")) == [[1.5], [0.5]]


def test_a_workbook_gives_what_its_user_sees(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("trials")
    for row in ["Title"], [], ["subject", "clip", "valence"], [1, "café", 7.5], ["02", "b", 3.0]:
        sheet.append(row)
    sheet["A4"].number_format = "00"
    book.save(tmp_path / "trials.xlsx")
    table = read_table(tmp_path / "trials.xlsx", ["subject"])
    assert table.to_dict("list") == CELLS
    assert table.index.tolist() == [4, 5]


def test_samples_skip_a_preamble_blank_lines_and_a_cut_end(saved):
    path = saved("Rate:\t60\n\nT\tx\tnote\ty\t\n1\t2,5\ta\t3\t\n\n2\tnan\t\t4\t\n3\t2")
    frame, notes = read_samples(path, ["t", "x", "y"], ["note"])
    assert frame.index.tolist() == [4, 6]
    assert_array_equal(frame[["t", "x", "y"]], [[1, 2.5, 3], [2, np.nan, 4]])
    assert frame["note"].tolist() == ["a", ""]
    assert notes == (CUT_ROW_NOTE,)
    assert SampleFile.open(path, ["t"]).preamble == "Rate:\t60\n"


def test_a_row_of_missing_samples_keeps_its_place(saved):
    assert len(read_samples(saved("a,b\n1,2\nnan,nan\n3,4\n")).frame) == 3


def test_a_short_row_is_refused_unless_the_format_is_ragged(saved):
    file = SampleFile.open(saved("a,b\n1,2\n3\n5,6\n7,8\n"))
    with pytest.raises(InputError, match="line 3: 1 fields"):
        file.read()
    assert_array_equal(file.read(ragged=True).frame["b"], [2, np.nan, 6, 8])


def test_a_misspelt_column_gets_a_suggestion(saved):
    with pytest.raises(InputError, match="Did you mean 'valence'"):
        read_samples(saved(CLEAN), ["valance"])


def test_threads_read_side_by_side(saved):
    path = saved("a;b\n" + "0,5;1\n" * 500 + "7")
    with ThreadPoolExecutor(4) as pool:
        sums = pool.map(lambda _: read_samples(path).frame["a"].sum(), range(8))
    assert set(sums) == {250}


def test_files_that_are_or_unpack_too_large_are_refused(saved, tmp_path):
    with pytest.raises(InputError, match="too large"):
        read_bytes(saved(CLEAN), most_bytes=10)
    with pytest.raises(InputError, match="limit for this file is 64 MB"):
        read_table(saved(gzip.compress(bytes(MEGABYTE)) * 70))
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", bytes(65 * MEGABYTE))
    with pytest.raises(InputError, match="too large"):
        read_table(tmp_path / "big.xlsx")


def test_formulas_are_written_as_text_and_numbers_as_numbers(tmp_path):
    frame = pd.DataFrame({"=name": ["=1+1", "@a", "-1.5", "-x"], "score": [-1, 2, 3, 4]})
    write_table(frame, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "'=name,score\n'=1+1,-1\n'@a,2\n-1.5,3\n'-x,4\n"
    write_table(frame, tmp_path / "out.parquet")
    assert pd.read_parquet(tmp_path / "out.parquet").equals(frame)


@given(st.lists(st.text("=+-@'\",;\t\n é1", max_size=5).map(str.strip), min_size=1, max_size=5))
def test_written_text_reads_back(tmp_path_factory, cells):
    for name in "out.csv", "out.tsv":
        path = tmp_path_factory.getbasetemp() / name
        write_table(pd.DataFrame({"subject": "p", "text": cells}), path)
        assert read_table(path, ["subject"])["text"].tolist() == cells


def test_a_failed_write_leaves_the_old_file_and_no_other(saved, tmp_path):
    path = saved(CLEAN)
    with pytest.raises(InputError, match="No space left"), atomic(path) as temporary:
        temporary.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert list(tmp_path.iterdir()) == [path]
    assert read_text(path) == CLEAN
    with pytest.raises(InputError, match="cannot be written"):
        write_table(pd.DataFrame(), path / "under a file.csv")


def test_a_wanted_name_finds_a_header_of_numbers_but_not_a_row_of_data(saved):
    assert list(read_table(saved("Title\nsubject,0,1\np,5,6\n"), ["subject"])) == [
        "subject",
        "0",
        "1",
    ]
    assert list(read_table(saved("t,a,key\n1,2,x\n3,4,y\n"), ["x"])) == ["t", "a", "key"]


@pytest.mark.parametrize(("short", "usual_fields"), [(10, 3), (100, 2)])
def test_every_like_row_counts_towards_the_usual_width(short, usual_fields):
    text = "a,b,c\n" + "1.5,2\n" * short + "".join(f"{at},-2,3.5\n" for at in range(200))
    assert find_layout(text, "a.csv").usual_fields == usual_fields


def test_a_header_is_found_under_a_long_table_of_numbers():
    text = "x,y\n" + "1,2\n" * 60 + "time,x,y\n" + "0,1,2\n" * 200
    assert find_layout(text, "a.csv", ["time", "x", "y"]).header_line == 62
