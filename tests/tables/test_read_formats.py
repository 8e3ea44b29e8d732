"""Excel, Parquet, ARFF, LIBSVM, the examples and the public files."""

import subprocess
import sys
from datetime import date

import numpy as np
import polars as pl
import pytest
import scipy.sparse
import xlsxwriter
from sklearn import datasets

from logitfold import LogitfoldError, LogitfoldWarning
from logitfold.tables.files import libsvm
from logitfold.tables.files.libsvm import read_libsvm
from logitfold.tables.files.read import open_table, read_table
from logitfold.tables.files.source import Source, load_source


def test_excel_sheets_digits_and_row_numbers(tmp_path):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Empty")
        for name, middle in (("Good", 1.2345678901234e-11), ("Bad", "oops")):
            sheet = book.add_worksheet(name)
            rows = [["Title"], [], ["x", "code", "y"], [1 / 3, "007", 1], [middle, "7", 0]]
            for number, row in enumerate([*rows, [2, "8", 1], [3, "8", 0]], start=1):
                sheet.write_row(number, 0, row)
    with pytest.warns(LogitfoldWarning, match='Read the sheet "Good"'):
        frame = read_table(path)
    assert frame.rows()[:2] == [(1 / 3, "007", 1), (1.2345678901234e-11, "7", 0)]
    for sheet in ("bad", 3):
        with pytest.raises(LogitfoldError, match='row 6: column "x" holds numbers'):
            read_table(path, sheet=sheet)
    with pytest.raises(LogitfoldError, match=r'no sheet "Other"\. It has "Empty"'):
        read_table(path, sheet="Other")


def test_parquet_keeps_its_types(tmp_path):
    frame = pl.DataFrame({"x": [1.0, np.nan, -9], "code": ["1", "2", "3"], "list": [[1], [], [2]]})
    frame.write_parquet(tmp_path / "t")
    assert read_table(tmp_path / "t", na=-9).rows() == [
        (1, "1", [1]),
        (None, "2", []),
        (None, "3", [2]),
    ]


ARFF = """% A comment
@RELATION weather
@attribute 'wind speed' REAL
@attribute grade {1, 2, 'very, high'}
@attribute day date "yyyy-MM-dd"
@data
1.5, 'very, high', 2024-01-02
% Another
?,2,?
{2 2024-01-03}
"""


def test_arff(tmp_path):
    (tmp_path / "t").write_text(ARFF)
    assert read_table(tmp_path / "t").to_dict(as_series=False) == {
        "wind speed": [1.5, None, 0],
        "grade": ["very, high", "2", "1"],
        "day": [date(2024, 1, 2), None, date(2024, 1, 3)],
    }
    (tmp_path / "t").write_text(ARFF + "1,2\n")
    with pytest.raises(LogitfoldError, match="line 11: 2 fields"):
        read_table(tmp_path / "t")


@pytest.mark.parametrize("name", ["iris", "wine", "breast-cancer"])
def test_examples_are_scikit_learns(name):
    bunch = getattr(datasets, "load_" + name.replace("-", "_"))()
    file = open_table(f"example:{name}")
    frame = file.read().frame
    assert np.array_equal(frame.drop(file.default_target).to_numpy(), bunch.data)
    assert frame[file.default_target].to_list() == bunch.target_names[bunch.target].tolist()
    assert [column[:4] for column in frame.columns[:-1]] == [n[:4] for n in bunch.feature_names]


def test_reading_imports_no_heavy_library():
    script = (
        "import sys, logitfold; logitfold.inspect_table('example:iris');"
        "sys.exit(sorted({'sklearn', 'numba', 'pandas', 'scipy'} & set(sys.modules)) or 0)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def sparse(content):
    return Source("t", content.encode(), "LIBSVM")


@pytest.mark.parametrize("zero_based", [False, True])
def test_libsvm_agrees_with_scikit_learn(tmp_path, monkeypatch, zero_based):
    monkeypatch.setattr(libsvm, "_BLOCK_BYTES", 500)
    matrix = scipy.sparse.random(200, 30, density=0.1, format="csr", random_state=0)
    path = str(tmp_path / "t")
    datasets.dump_svmlight_file(
        matrix, np.arange(200) % 3, path, zero_based=zero_based, comment="c"
    )
    assert load_source(path).format == "LIBSVM"
    table, (expected, labels) = read_libsvm(path), datasets.load_svmlight_file(path)
    assert np.array_equal(table.matrix.toarray(), expected.toarray())
    assert table.labels.to_list() == labels.tolist()


def test_libsvm_second_file():
    table = read_libsvm(sparse("3:1 1:2 9:5\n+1 qid:4 2:1\r\n"), width=4, first_index=1)
    assert table.matrix.toarray().tolist() == [[2, 0, 1, 0], [0, 1, 0, 0]]
    assert table.labels.to_list() == [None, 1]
    assert "Ignored 1 value" in table.notes[0].message
    assert read_libsvm(sparse("1 1:1\n"), width=4).matrix.shape == (1, 4)


@pytest.mark.parametrize("pairs", ["2:x", "2", "-1:3", "2:nan", "2:1 2:1", "0:1", "99999999999:1"])
def test_libsvm_faults_give_the_line(pairs):
    with pytest.raises(LogitfoldError, match="line 3:"):
        read_libsvm(sparse(f"1 1:1\n\n0 {pairs}\n1 1:2\n"), first_index=1)


def test_times_of_day_are_not_libsvm(tmp_path):
    (tmp_path / "t").write_text("y start\n1 10:30\n0 11:45\n1 12:00\n")
    assert load_source(tmp_path / "t").format == "delimited"


@pytest.mark.parametrize(
    ("name", "rows", "columns", "texts", "gaps"),
    [
        ("SAheart.data", 462, 11, 1, 0),
        ("adult.data", 32_561, 15, 9, 4262),
        ("adult.test", 16_281, 15, 9, 2203),
        ("bank-additional.csv", 4119, 21, 11, 0),
        ("breast-cancer-wisconsin.data", 699, 11, 0, 16),
        ("endometrial.csv", 79, 4, 0, 0),
        ("horse-colic.data", 300, 28, 3, 1605),
        ("horse-colic.test", 68, 28, 3, 322),
        ("horseColicTest.txt", 67, 22, 0, 0),
        ("horseColicTraining.txt", 299, 22, 0, 0),
        ("ionosphere.data", 351, 35, 1, 0),
        ("iris.data", 150, 5, 1, 0),
        ("processed.cleveland.data", 303, 14, 0, 6),
        ("sonar.all-data", 208, 61, 1, 0),
        ("spambase.data", 4601, 58, 0, 0),
        ("testSet.txt", 100, 3, 0, 0),
        ("titanic.csv", 891, 12, 5, 866),
        ("wine.data", 178, 14, 0, 0),
    ],
)
@pytest.mark.filterwarnings("error")
def test_public_tables(data, name, rows, columns, texts, gaps):
    frame = read_table(data / name)
    assert frame.shape == (rows, columns)
    assert (frame.dtypes.count(pl.String), sum(frame.null_count().row(0))) == (texts, gaps)


@pytest.mark.parametrize(("name", "shape"), [("a1a", (1605, 119)), ("heart_scale", (270, 13))])
def test_public_libsvm_files(data, name, shape):
    assert load_source(data / name).format == "LIBSVM"
    assert read_libsvm(data / name).matrix.shape == shape
