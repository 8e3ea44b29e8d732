"""Files that are read in pieces give the table that reading them whole would."""

import gzip

import numpy as np
import polars as pl
import pytest

from logitfold.errors import LogitfoldError
from logitfold.model.dataset import as_dataset
from logitfold.model.settings import Settings
from logitfold.model.streamed import scored_frames
from logitfold.model.train import fit_model
from logitfold.tables.files import read
from logitfold.tables.frames import as_columns, conform
from logitfold.tables.large import paths as large_files
from logitfold.tables.large.opening import is_large, open_large
from logitfold.tables.survey.inspection import inspect_table

pytestmark = pytest.mark.usefixtures("small_pieces")

CHOICES = {"target": "y", "weights": "weight", "categorical": "code", "drop": "kind,group"}


def assert_same_table(path, whole, client=None, choices=CHOICES, **reading):
    """Return the notes."""
    expected = inspect_table(whole, **choices, **reading)
    file = open_large(path, client, **reading)
    shape = file.inspect(**choices).shape
    assert shape.kinds == expected.shape.kinds
    X, beside, notes = file.read(shape, also=["weight", "absent"])
    found, columns = X.take(np.arange(len(X))), as_columns(expected.frame[list(expected.used)])
    assert found.schema == columns.schema
    np.testing.assert_array_equal(found.numbers, columns.numbers)
    np.testing.assert_array_equal(found.codes, columns.codes)
    assert beside.equals(expected.frame[beside.columns])
    assert beside.columns == [choices["target"], "weight"]
    return notes


@pytest.fixture
def csv(tmp_path, table):
    table.write_csv(path := tmp_path / "whole.csv")
    return path


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("where", ["here", "cluster"])
def test_a_folder(request, folder, csv, suffix, where):
    client = request.getfixturevalue("client") if where == "cluster" else None
    assert not assert_same_table(folder(suffix), csv, client)


def test_a_glob_whose_files_order_their_columns_differently(folder, csv, partitions):
    path = folder("csv")
    partitions[3][:, ::-1].write_csv(path / "part-3.csv")
    (path / "README.txt").write_text("Not data.")
    assert_same_table(path / "*.csv", csv)


def test_columns_in_the_names_of_folders(tmp_path, table):
    table.drop("kind").write_parquet(tmp_path / "keyed", partition_by="y")
    file = open_large(tmp_path / "keyed")
    _, beside, _ = file.read(file.inspect(target="y").shape)
    assert beside["y"].to_list() == table["y"].sort().to_list()


@pytest.mark.parametrize("target", ["flag", "kind"])
def test_targets_keep_their_type(csv, target):
    assert_same_table(csv, csv, choices={"target": target, "weights": "weight"})


@pytest.mark.parametrize(
    ("rewrite", "reading"),
    [
        (gzip.compress, {}),
        (lambda data: b"\xef\xbb\xbfA title\r\n\r\n" + data.replace(b"\n", b"\r\n"), {}),
        (lambda data: data.replace(b",", b";").replace(b".", b","), {}),
        (lambda data: data.replace(b"green", b'"dark\ngreen, ""ish"""'), {}),
        (lambda data: data.replace(b"\n,", b"\n?,").replace(b",2,", b",-9,"), {"na": "-9"}),
        (lambda data: data.decode().replace("red", "rød").encode("utf-16"), {"encoding": "utf-16"}),
    ],
)
def test_text_as_people_have_it(csv, rewrite, reading):
    csv.write_bytes(rewrite(csv.read_bytes()))
    assert_same_table(csv, csv, **reading)


def test_rows_that_are_left_out_are_named_by_their_lines(csv):
    lines = csv.read_text().splitlines()
    lines[300:300], lines[500:500] = [lines[0]], ["", ""]
    csv.write_text("\n".join([*lines, "Source: a survey"]))
    messages = [note.message for note in assert_same_table(csv, csv)]
    assert messages[:2] == [note.message for note in inspect_table(csv, **CHOICES).layout.notes]
    assert messages[2:] == ["Skipped 2 empty lines."]


def test_a_column_that_varies_only_later_is_kept(tmp_path, table, monkeypatch):
    monkeypatch.setattr(read, "_PEEK_BYTES", 5000)
    table.with_columns(year=2020 + pl.int_range(pl.len()) // 400).write_csv(tmp_path / "t.csv")
    inspection = open_large(tmp_path / "t.csv").inspect(target="y")
    assert inspection.frame.height < 100
    assert "year" in inspection.used


def test_scoring_carries_columns_as_written(csv, table):
    lines = csv.read_text().splitlines()
    names = ["id", *(f"{number:05}" for number in range(len(table)))]
    csv.write_text("".join(f"{name},{line}\n" for name, line in zip(names, lines, strict=True)))
    inspection = inspect_table(csv, target="y", drop="id")
    X = inspection.frame[list(inspection.used)]
    model = fit_model(Settings(), as_dataset(X, inspection.frame["y"]))
    frames = open_large(csv, None, inspection.shape.expected).frames(inspection.shape, carry="id")
    carried, chances = zip(*scored_frames(model, frames, []), strict=True)
    assert pl.concat(carried)["id"].to_list() == names[1:]
    expected, _ = model.probabilities(conform(X, model.encoding.schema)[0])
    np.testing.assert_allclose(np.vstack(chances), expected, atol=1e-12)


def test_what_counts_as_large(tmp_path, csv, table, monkeypatch):
    table.write_parquet(parquet := tmp_path / "whole.parquet")
    assert not any(map(is_large, [csv, parquet, "-", "example:iris", tmp_path / "absent.csv"]))
    assert all(map(is_large, [tmp_path, tmp_path / "*.csv"]))
    monkeypatch.setattr(large_files, "LARGE_BYTES", 8 * table.height * table.width - 1)
    assert parquet.stat().st_size < large_files.LARGE_BYTES  # it is the loaded size that counts
    assert is_large(parquet)


def read_all(path, client=None):
    file = open_large(path, client)
    return file.read(file.inspect(**CHOICES).shape)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b"about 3,1,red,1,true,2020-01-01,no,1,1,1", 'line 501: column "size" holds numbers'),
        (b"1,2,3", "line 501: 3 fields where the table has 10"),
        (b"1,1,r\xf8d,1,true,2020-01-01,no,1,1,1", "line 501: the text is not UTF-8"),
    ],
)
def test_a_bad_line_is_named(csv, monkeypatch, line, message):
    monkeypatch.setattr(read, "_PEEK_BYTES", 5000)
    lines = csv.read_bytes().split(b"\n")
    csv.write_bytes(b"\n".join([*lines[:500], line, *lines[500:]]))
    with pytest.raises(LogitfoldError, match=rf"whole\.csv, {message}"):
        read_all(csv)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_files_whose_columns_disagree(folder, partitions, suffix):
    path = folder(suffix)
    getattr(partitions[4].rename({"size": "mass"}), f"write_{suffix}")(path / f"part-4.{suffix}")
    with pytest.raises(LogitfoldError, match=r'part-4\.\w+ lacks "size" and has "mass"'):
        open_large(path)


def test_files_whose_types_disagree(folder, partitions):
    path = folder("parquet")
    partitions[4].with_columns(size=pl.lit("big")).write_parquet(path / "part-4.parquet")
    with pytest.raises(LogitfoldError, match=r'part-4\.parquet, row 1: column "size" holds numb'):
        read_all(path)


@pytest.mark.parametrize("damage", [lambda b: b[:-50], lambda b: b[:4] + bytes(3000) + b[3004:]])
@pytest.mark.parametrize("where", ["here", "cluster"])
def test_a_damaged_parquet_file(request, folder, damage, where):
    client = request.getfixturevalue("client") if where == "cluster" else None
    path = folder("parquet") / "part-3.parquet"
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(LogitfoldError, match=r"part-3\.parquet is a damaged Parquet file"):
        read_all(path.parent, client)


def test_a_damaged_gzip_file(csv, monkeypatch):
    monkeypatch.setattr(read, "_PEEK_BYTES", 5000)
    csv.write_bytes(gzip.compress(csv.read_bytes())[:-200])
    with pytest.raises(LogitfoldError, match="damaged gzip file"):
        read_all(csv)


def test_nothing_to_stream(tmp_path):
    for path, message in [(tmp_path, "no file"), (tmp_path / "*.csv", "no file"), ("-", "cannot")]:
        with pytest.raises(LogitfoldError, match=message):
            open_large(path)
