"""Cells become the right numbers, dates and levels, in small files and far past the sample."""

from datetime import date, datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from logitfold import LogitfoldError
from logitfold.tables.files import delimited, tally
from logitfold.tables.files.read import open_table, read_table
from logitfold.tables.files.source import Source
from logitfold.tables.survey.inspection import inspect_table


def text(content):
    return Source("t.csv", content.encode(), "delimited")


def column(cells, **options):
    rows = "".join(f"{row};{cell}\n" for row, cell in enumerate(cells.split("|")))
    return read_table(text("row;x\n" + rows), **options)["x"].to_list()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("1|NA|NaN|null|#N/A|?||n/a|2", [1, *[None] * 7, 2]),
        ("None|NA|missing|?||Aa|aa", ["None", "NA", "missing", None, None, "Aa", "aa"]),
        ("01234|1234", ["01234", "1234"]),
        ("123456789012345678901|123456789012345678902",) * 1
        + (["123456789012345678901", "123456789012345678902"],),
        ("9007199254740993|1", [9007199254740993, 1]),
        (".28|+1|1e3|5.", [0.28, 1, 1000, 5]),
        ("1,234.5|12|1,000,000", [1234.5, 12, 1e6]),
        ("1.234,5|1.000|0,5", [1234.5, 1000, 0.5]),
        ("1.5-|2.5", [-1.5, 2.5]),
        ("1\u202f234,5|\u22122,5", [1234.5, -2.5]),
        ("1'234.5|2", [1234.5, 2]),
        ("7%|12.5 %", [0.07, 0.125]),
        ("TRUE|false|True|NA", [True, False, True, None]),
        ("1|2|3+|3+|1", ["1", "2", "3+", "3+", "1"]),
        ("2024-02-01|", [date(2024, 2, 1), None]),
        ("01/02/2024|13/02/2024", [date(2024, 2, 1), date(2024, 2, 13)]),
        ("1/2/24|2/13/24", [date(2024, 1, 2), date(2024, 2, 13)]),
        ("01.02.2024|03.04.2024", [date(2024, 2, 1), date(2024, 4, 3)]),
        ("1-Feb-24|March 3, 2024", [date(2024, 2, 1), date(2024, 3, 3)]),
        ("2024-02-01T10:30:00+02:00|", [datetime(2024, 2, 1, 8, 30), None]),
        ("2/13/2024 12:05 AM|", [datetime(2024, 2, 13, 0, 5), None]),
        ("1.2.10|1.3.11", ["1.2.10", "1.3.11"]),
    ],
)
def test_cells(cells, values):
    assert column(cells) == values


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("1|2|about 30|4", r'(?s)line 4: column "x" holds numbers.*--na "about 30"'),
        ("1.5|inf|2.5", r'line 3: column "x" holds numbers, but this value is "inf"'),
        ("2024-01-01|2024-02-30|2024-01-02|2024-01-03", r'line 3: column "x" holds dates'),
        ("01/02/2024|03/04/2024", r"(?s)line 2.*--dates dmy"),
        ("1,234|5,678", r"(?s)line 2.*--decimal"),
    ],
)
def test_doubtful_cells_are_refused(cells, message):
    with pytest.raises(LogitfoldError, match=message):
        column(cells)


def test_gap_markers_spare_the_target():
    frame = read_table(text("a,b,y\n-999.0,x,-999\n2,no,1\n3,x,0\n"), na=[-999, "no"], target="y")
    assert frame.rows() == [(None, "x", -999), (2, None, 1), (3, "x", 0)]


def test_kinds_overrule_the_values():
    assert column("3.0|3|NA", kinds={"x": "category"}) == ["3", "3", None]
    assert column("007|8", kinds={"x": "number"}) == [7, 8]
    assert column(" 1.50|?", kinds={"x": "text"}) == [" 1.50", "?"]


def long_file(last, separator=";", row="12;3,5;ab"):
    """A file whose last rows lie far past the sample. Its first value takes two lines."""
    rows = ["n;x;t", '1;2,5;"two\nlines"', *[row] * 12_000, last, row]
    return text("\n".join(rows).replace(";", separator) + "\n")


@pytest.mark.parametrize(
    ("last", "values"),
    [
        ("012;1,5;a", ("012", 1.5, "a")),
        ("1,5;1,5;a", (1.5, 1.5, "a")),
        ("NA;null;NA", (None, None, "NA")),
        ("1;1.500;a", (1, 1500, "a")),
        ("1;1,5; a ", (1, 1.5, "a")),
        ("1;1,5;?", (1, 1.5, None)),
        ("1;1,5;", (1, 1.5, None)),
        ('1;1,5;5" pipe', (1, 1.5, '5" pipe')),
    ],
)
def test_surprises_past_the_sample(last, values):
    frame = read_table(long_file(last))
    assert (frame.height, frame.row(-2)) == (12_003, values)


@pytest.mark.parametrize("last", ["1;2,5", "1;2,5;a;b", "1;oops;a", '1;2,5;"a'])
def test_faults_past_the_sample_give_the_real_line(last):
    with pytest.raises(LogitfoldError, match="line 12004:"):
        read_table(long_file(last))


def test_ordinary_files_are_not_split_line_by_line(monkeypatch):
    monkeypatch.setattr(delimited, "gather", None)
    table = open_table(long_file('\n1;2,5;"a;b"\n2;;')).read()
    assert (table.frame.height, table.layout.empty_rows, table.lines[-1]) == (12_004, 1, 12_007)


CELLS = ["1", "0", "-2.5", "3,5", "007", "", "?", "NA", "a", "b c", '"q"', '"x,\ny"', " 4", "TRUE"]
CELLS += ["Total", "#", "2024-01-02", "1/2/24", "5%", "1e999", "é", '"', "---", "1:2", "\t", "*"]
GRIDS = st.integers(1, 4).flatmap(
    lambda width: st.lists(
        st.one_of(
            *[st.lists(st.sampled_from(CELLS), min_size=width, max_size=width)] * 2,
            st.lists(st.sampled_from(CELLS[:3]), min_size=width, max_size=width),
            st.lists(st.sampled_from(CELLS), max_size=5),
        ),
        max_size=9,
    )
)


@settings(max_examples=300)
@given(GRIDS, st.sampled_from([",", ";", "\t", " ", "  ", "|"]), st.sampled_from(["\n", "\r\n"]))
def test_any_text_reads_the_same_by_both_routes_or_is_refused(grid, separator, end):
    source = text(end.join(separator.join(cells) for cells in grid))

    def outcome():
        try:
            inspection = inspect_table(source, target="last")
        except LogitfoldError:
            return None
        assert str(inspection)
        return inspection.frame.insert_column(0, pl.Series(" line", inspection.lines))

    fast = outcome()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_attempts", lambda *_: ())
        slow = outcome()
    assert (fast is None) == (slow is None)
    if fast is not None:
        assert_frame_equal(fast, slow, check_dtypes=False)


@settings(max_examples=100)
@given(
    st.sampled_from([b"", b"a,b\n1,2\n", b"PAR1", b"PK\x03\x04", b"\x1f\x8b", b"@relation r\n"]),
    st.binary(max_size=30),
)
def test_any_bytes_are_read_or_refused(tmp_path, start, rest):
    (tmp_path / "file").write_bytes(start + rest)
    try:
        table = open_table(tmp_path / "file").read()
    except LogitfoldError:
        return
    assert table.frame.height == len(table.lines) > 0


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        ('7, "b"', (7, "b")),
        ("007,b", ("007", "b")),
        ("7,b\xa0", (7, "b")),
        ("7,?", (7, None)),
        ("7,b c ", (7, "b c")),
        ('7,"b c\n"', (7, "b c")),
    ],
)
def test_an_oddity_far_below_the_sample_is_still_seen(last, expected):
    content = "code,word\n" + "12,apple\n13,pear\n" * 20_000 + last + "\n"
    assert read_table(text(content)).row(-1) == expected


def test_a_row_of_gap_markers_is_a_row():
    assert read_table(text("a,b\n1,2\n?,?\n3,4\n")).rows() == [(1, 2), (None, None), (3, 4)]


@given(st.text('a,"', max_size=400))
def test_counting_outside_quotes(content):
    expected = sum(part.count(",") for part in content.split('"')[::2])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tally, "_BLOCK", 128)
        assert tally.tally(content.encode() * 4, ",", 3 * len(content)).separators == expected
        repeated = sum(part.count(",") for part in (content * 40).split('"')[::2])
        assert tally.tally(content.encode() * 40, ",", 0).separators == repeated
