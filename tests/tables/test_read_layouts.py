"""One table, saved in many ways, always reads the same."""

import gzip
import io
import shutil
import subprocess
import sys
from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from logitfold import LogitfoldError, LogitfoldWarning
from logitfold.tables.files.read import open_table, peek_table, read_table

random = np.random.default_rng(0)
CLEAN = pl.DataFrame(
    {
        "town": random.choice(["New York", "Köln", "Oslo, east", "Rio de Janeiro"], 24),
        "net income": random.uniform(-900, 9000, 24).round(2),
        "age": [None, *random.integers(18, 90, 23).tolist()],
        "joined": [date(2024, 1 + day % 12, 1 + day) for day in range(24)],
        "member": random.random(24) < 0.5,
        "outcome": random.choice(["yes", "no"], 24),
    }
)
CSV = CLEAN.write_csv()
HEADER, *ROWS = CSV.splitlines()


def lines(*texts):
    return "\n".join(texts) + "\n"


def german():
    income = [f"{value:_.2f}".replace(".", ",").replace("_", ".") for value in CLEAN["net income"]]
    frame = CLEAN.with_columns(pl.Series("net income", income))
    return frame.write_csv(separator=";", date_format="%d.%m.%Y", line_terminator="\r\n")


def american():
    income = [f"(${-v:,.2f})" if v < 0 else f"${v:,.2f}" for v in CLEAN["net income"]]
    truths = pl.col("member").cast(pl.String).str.to_uppercase()
    frame = CLEAN.with_columns(pl.Series("net income", income), truths)
    return frame.write_csv(date_format="%-m/%-d/%Y")


SAVED = {
    "plain": CSV,
    "bom": "\ufeff" + CSV,
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "no final newline": CSV.rstrip(),
    "tabs": CLEAN.write_csv(separator="\t"),
    "bars": CLEAN.write_csv(separator="|"),
    "blanks": CLEAN.write_csv(separator=" ", null_value="?"),
    "single spaces": CLEAN.write_csv(separator=" "),
    "all quoted": CLEAN.write_csv(quote_style="always"),
    "padded": CLEAN.write_csv(separator=";").replace(";", " ; "),
    "blank before quote": CLEAN.write_csv(separator=";", quote_style="always").replace(";", "; "),
    "german excel": german(),
    "american excel": american(),
    "sep line": "sep=;\n" + german(),
    "titles": lines("Members, by town", "Exported 2024-05-01", "") + CSV,
    "padded titles": lines("Members,,,,,", "Year:,2024,,,,", ",,,,,") + CSV,
    "comments": lines("# a, b, c, d, e, f", "# more") + CSV,
    "empty rows": lines(HEADER, "", *ROWS[:5], ",,,,,", "", *ROWS[5:], ",,,,,", ""),
    "trailing separators": CSV.replace("\n", ",,\n"),
    "trailing in rows only": lines(HEADER, *(row + "," for row in ROWS)),
    "trailing in header only": lines(HEADER + ",", *ROWS),
    "trailing in one row": lines(HEADER, ROWS[0], ROWS[1] + ",", *ROWS[2:]),
    "empty first column": lines(*("," + line for line in (HEADER, *ROWS))),
    "markdown": lines(
        *(f"|{line}|" for line in CLEAN.write_csv(separator="|").splitlines())
    ).replace("\n", "\n|---|---|---|---|---|---|\n", 1),
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def assert_clean(frame):
    assert_frame_equal(frame.with_columns(pl.col("age").cast(pl.Int64)), CLEAN, check_exact=True)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", SAVED)
def test_text_forms(saved, form):
    assert_clean(read_table(saved(SAVED[form])))


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (lines(HEADER, ",EUR,years,,,", *ROWS), "line 2 holds units"),
        (CSV + "Total,123,,,,\n", "line 26 holds totals"),
        (CSV + f",{CLEAN['net income'].sum():.2f},{CLEAN['age'].sum()},,,\n", "line 26 holds tot"),
        (CSV + "\nSource: a survey, 2024\n", "line 27 holds a remark"),
        (CSV + "Source: a survey,,,,,\n", "line 26 holds a remark"),
        (lines(HEADER, *ROWS[:3], "# checked", *ROWS[3:]), "line 5 holds a remark"),
        (lines(HEADER, *ROWS[:9], HEADER, *ROWS[9:]), "line 11 repeats the header"),
    ],
    ids=["units", "total", "bare sums", "footnote", "padded footnote", "comment", "header again"],
)
def test_rows_that_are_not_data_are_named(saved, text, named):
    with pytest.warns(LogitfoldWarning, match=named):
        assert_clean(read_table(saved(text)))


def test_total_may_be_a_level(saved):
    text = lines("brand,price,sold", "Shell,3,1", "Total,4,0", "Esso,5,1", "Total,6,")
    assert read_table(saved(text)).height == 4


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("Oslo,1.5,30", "line 8: 3 fields where the table has 6"),
        (ROWS[0] + ",extra", "line 8: 7 fields where the table has 6"),
        ("Oslo", "line 8: 1 field where"),
        ('Oslo,1.5,30,2024-01-01,true,"yes', "line 8: a double quote opens"),
    ],
)
def test_ragged_rows_are_refused(saved, row, message):
    with pytest.raises(LogitfoldError, match=message):
        read_table(saved(lines("Title", HEADER, *ROWS[:5], row, *ROWS[5:])))


@pytest.mark.parametrize(
    "way", ["index", "to_string", "to_string without index", "excel", "parquet"]
)
def test_saved_by_pandas(saved, way):
    frame, buffer = CLEAN.to_pandas(), io.BytesIO()
    if way == "excel":
        frame.to_excel(buffer, startrow=2, startcol=1, index=False)
    elif way == "parquet":
        frame.assign(joined=frame["joined"].dt.date).to_parquet(buffer)
    elif way == "index":
        frame.to_csv(buffer)
    else:
        buffer.write(frame.to_string(index=way == "to_string").encode())
    table = open_table(saved(buffer.getvalue())).read()
    assert table.layout.row_names == (way in ("index", "to_string"))
    assert_clean(table.frame[:, int(table.layout.row_names) :])


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_saved_by_r(saved, tmp_path):
    saved(CSV.replace("Köln", "Koln").replace("true", "TRUE").replace("false", "FALSE"))
    script = """d <- read.csv("table.csv", check.names=FALSE); d$outcome[2] <- NA
    write.csv(d, "1"); write.csv2(d, "2"); write.table(d, "3"); write.table(d, "4", sep="\\t")
    options(width=200); sink("5"); print(d); sink(); sink("6"); print(d, right=FALSE); sink()"""
    subprocess.run(["Rscript", "-e", script], cwd=tmp_path, check=True)
    expected = CLEAN.with_columns(
        pl.col("town").replace("Köln", "Koln"), CLEAN["outcome"].clone().scatter(1, None)
    )
    for name in "123456":
        assert_frame_equal(read_table(tmp_path / name)[:, 1:], expected)


def test_printout_with_rows_hidden_is_refused(saved):
    frame = pl.concat([CLEAN.select("age", "member", "outcome")] * 4).to_pandas()
    with pytest.raises(LogitfoldError, match="printout"):
        read_table(saved(repr(frame)))


def test_printout_in_blocks_is_refused(saved):
    with pytest.raises(LogitfoldError, match="line 4: the table was printed in blocks"):
        read_table(saved(lines("  a b", "1 5 6", "2 7 8", "  c d", "1 5 6", "2 7 8")))


def test_quotes_escaped_with_a_backslash(saved):
    frame = read_table(saved(lines('"name" "y"', r'"1" "Al \"Big\" Li" 0', '"2" "Bo" 1')))
    assert frame["name"].to_list() == ['Al "Big" Li', "Bo"]


def test_gzip_and_standard_input(saved, monkeypatch):
    packed = gzip.compress(CSV.encode())
    assert_clean(read_table(saved(packed)))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(packed)))
    assert_clean(read_table("-"))
    with pytest.raises(LogitfoldError, match="damaged gzip"):
        read_table(saved(packed[:-20]))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_must_be_named(saved, encoding):
    path = saved(CSV.encode(encoding))
    with pytest.raises(LogitfoldError, match=r"(?s)line \d+: the text is not UTF-8.*--encoding"):
        read_table(path)
    assert_clean(read_table(path, encoding=encoding))


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("1.5,2,a\n2.5,3,b\n", ["c1", "c2", "c3"], 2),
        ("?,2,a\n2.5,3,b\n1,1,a\n", ["c1", "c2", "c3"], 3),
        ("1,5;2,5\n3,5;4,25\n", ["c1", "c2"], 2),
        ("x,p\ny,q\nx,q\ny,p\n", ["c1", "c2"], 4),
        ("colour,class\nx,p\ny,q\nx,q\n", ["colour", "class"], 3),
        ("0,1,2\n1.5,2.5,0\n2.5,0.5,1\n", ["0", "1", "2"], 2),
        ("0,1,2\n1,2,0\n2,0,1\n0,1,2\n", ["c1", "c2", "c3"], 4),
        ("kind,400,410\n" + "a,0.1,0.2\nb,0.3,0.1\n" * 6, ["kind", "400", "410"], 12),
        ("# x y\n1.0 2.0\n3.0 4.0\n", ["x", "y"], 2),
        ("town\nNew York\nOslo\nOslo\n", ["town"], 3),
        (" a ,,a,a_2,a\n1,2,3,4,5\n", ["a", "c2", "a_3", "a_2", "a_4"], 1),
        ('"a\nb",*,^c$\n1,2,3\n', ["a b", "*_", "^c$_"], 1),
    ],
)
def test_headers(saved, text, names, rows):
    frame = open_table(saved(text)).read().frame
    assert (frame.columns, frame.height) == (names, rows)


def test_every_decision_has_an_override(saved):
    path = saved("9:9\n1:2\n1,234:01/02/2024\n")
    frame = read_table(path, separator=":", skip=1, header=True, decimal=",", dates="mdy")
    assert frame.to_dicts() == [{"1": 1.234, "2": date(2024, 1, 2)}]
    assert read_table(saved("a,b\nx,y\n"), header=False).height == 2


def test_layout_prints_its_decisions(saved):
    layout = open_table(saved("Members\n" + german() + ";;;;;\r\n")).read().layout
    assert str(layout) == (
        "24 rows, 6 columns; semicolon-separated, header, decimal comma, "
        "1 title line skipped, 1 empty line skipped"
    )


def test_layout_alone_gives_options_for_scanning(saved):
    path = saved("Title\n\nx;y\n" + "1,5;NA\n2,5;3\n" * 9)
    frame = pl.scan_csv(path, **peek_table(path).scan_options()).collect()
    assert frame.to_dict(as_series=False) == {"x": [1.5, 2.5] * 9, "y": [None, 3] * 9}


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "has no rows"),
        ("a,b\n", {}, "header but no rows"),
        ('[{"a": 1}]', {}, "JSON"),
        (b"PAR1 and no more", {}, "damaged Parquet"),
        (b"PK\x03\x04 and no more", {}, "not a workbook"),
        ("1 1:2\n0 2:1\n", {}, "LIBSVM"),
        ("1," * 100_000 + "1\n", {}, "100,001 columns, and the limit"),
        (CSV, {"separator": "ab"}, "--separator must be"),
        (CSV, {"encoding": "hex"}, "not a known text encoding"),
        (CSV, {"sep": ","}, "not a reading option"),
    ],
    ids=range(10),
)
def test_refusals(saved, content, options, message):
    with pytest.raises(LogitfoldError, match=message):
        read_table(saved(content), **options)


def test_missing_file(tmp_path):
    with pytest.raises(LogitfoldError, match=r"Cannot read .*absent\.csv: No such file"):
        read_table(tmp_path / "absent.csv")
