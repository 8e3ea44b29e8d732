"""Roles, notes, and a second file read to match the first."""

from datetime import date

import numpy as np
import polars as pl
import pytest

from logitfold import LogitfoldError
from logitfold.tables.files.matching import read_matching
from logitfold.tables.files.source import Source
from logitfold.tables.survey import inspection
from logitfold.tables.survey.inspection import inspect_table

ROWS = 400


def text(content):
    return Source("t.csv", content.encode(), "delimited")


def inspected(columns, **options):
    random = np.random.default_rng(1)
    noise = {name: random.normal(size=ROWS) for name in "uvw"}
    frame = pl.DataFrame({**columns, **noise, "y": np.arange(ROWS) // (ROWS // 2)})
    return inspect_table(text(frame.write_csv()), target="y", **options)


def noted(result):
    return {note.code: note.columns for note in result.notes}


def test_roles():
    random = np.random.default_rng(0)
    columns = {
        "n": (np.arange(1, ROWS + 1), "identifier"),
        "shuffled": (random.permutation(ROWS) + 5000, "identifier"),
        "CustomerID": (random.integers(10**7, size=ROWS), "identifier"),
        "ref": ([f"A{row}" for row in range(ROWS)], "identifier"),
        "remark": ([f"seen on day {row}" for row in range(ROWS)], "free text"),
        "site": (["a"] * ROWS, "constant"),
        "blank": ([None] * ROWS, "constant"),
        "tick": (["x", None] * (ROWS // 2), "category"),
        "paid": (np.sort(random.integers(10**6, size=ROWS)), "number"),
        "seconds": (1_700_000_000 + np.arange(ROWS), "number"),
        "day": (np.datetime64("2020-01-01") + np.arange(ROWS), "date"),
    }
    values = {name: cells for name, (cells, _) in columns.items()}
    result = inspected(values)
    assert [c.role for c in result.columns[:-4]] == [role for _, role in columns.values()]
    assert result.used == ("tick", "paid", "seconds", "day", "u", "v", "w")
    assert "(left out: row numbers)" in str(result)
    chosen = inspected(values, keep="n", categorical="ref", drop="5-11", group="shuffled")
    assert (chosen.used, chosen.group) == (("n", "ref", "u", "v", "w"), "shuffled")


def test_a_dropped_column_may_hold_anything():
    cells = {"x": ["oops", *map(str, range(1, ROWS))]}
    with pytest.raises(LogitfoldError, match="line 2"):
        inspected(cells)
    assert inspected(cells, drop="x").frame["x"][0] == "oops"


def test_notes():
    random = np.random.default_rng(0)
    result = inspected(
        {
            "grade": random.integers(1, 5, ROWS),
            "children": random.integers(0, 5, ROWS),
            "days": np.where(random.random(ROWS) < 0.1, -999, random.integers(0, 60, ROWS)),
            "percent": random.integers(0, 100, ROWS),
            "patient_id": random.integers(40, size=ROWS),
            "after": np.arange(ROWS) // (ROWS // 2) + random.normal(0, 0.4, ROWS),
            "many": random.integers(150, size=ROWS).astype(str).astype(object) + "x",
        }
    )
    assert noted(result) == {
        "dominant-column": ("after",),
        "repeated-identifier": ("patient_id",),
        "looks-like-codes": ("grade",),
        "gap-code": ("days",),
    }
    assert not inspected({}).notes


def test_spellings_merge_only_on_request():
    cells = {"x": ["Yes", "Yes", "yes", "YES.", "no"] * (ROWS // 5)}
    apart, merged = inspected(cells), inspected(cells, merge_spellings=True)
    assert apart.frame["x"].n_unique() == 4
    assert "--merge-spellings" in apart.notes[0].message
    assert set(merged.frame["x"]) == {"Yes", "no"}
    assert noted(merged) == {"merged-spellings": ("x",)}


def test_too_many_levels(monkeypatch):
    monkeypatch.setattr(inspection, "MAX_LEVELS", 100)
    with pytest.raises(LogitfoldError, match='"u" has 400 levels'):
        inspected({}, categorical="u")


def test_missing_target_lists_likely_columns():
    result = inspect_table(text("x,sex,churn,z\n" + "1.5,f,0,7.5\n2.5,m,1,1.5\n" * 4))
    with pytest.raises(LogitfoldError, match='Likely columns: "churn" and "sex"'):
        result.require_target()


def test_printing_shows_no_control_characters():
    assert "\x1b" not in str(inspect_table(text("a\x1b[2J,b\n\x1b[31m,1\nx,2\n")))


@pytest.mark.parametrize(
    ("name", "target", "left_out", "dominant"),
    [
        ("titanic.csv", "Survived", ["PassengerId", "Name", "Ticket"], None),
        ("adult.data", "last", [], None),
        ("SAheart.data", "chd", ["row.names"], None),
        ("bank-additional.csv", "y", [], ("duration",)),
        ("breast-cancer-wisconsin.data", 11, ["c1"], None),
        ("ionosphere.data", 35, ["c2"], None),
    ],
)
def test_public_tables(data, name, target, left_out, dominant):
    result = inspect_table(data / name, target=target)
    assert [column.name for column in result.left_out] == left_out
    assert noted(result).get("dominant-column") == dominant


NAMED = "id,code,day,y,x\n" + "a,3,13/01/2024,0,1.5\nb,4,14/01/2024,1,-9\n" * 3


@pytest.fixture(scope="module")
def named():
    return inspect_table(text(NAMED), target="y", drop="id", categorical="code", na="-9").shape


@pytest.fixture(scope="module")
def unnamed():
    return inspect_table(text("1.5,0,a\n2.5,1,b\n3.5,0,a\n"), target=2).shape


def test_second_file_takes_names_and_types_from_the_first(named):
    table = read_matching(text("X;Day;ID;CODE\n-9;01/02/2024;007;3.0\n"), named, carry="id")
    assert table.frame.to_dicts() == [{"code": "3", "day": date(2024, 2, 1), "x": None}]
    assert table.carried.to_dicts() == [{"ID": "007"}]


def test_prediction_keeps_rows_of_gaps(named):
    frame = read_matching(text("code,day,x\n3,,\n,,\n\n4,,\n,,\n"), named).frame
    assert frame["code"].to_list() == ["3", None, "4"]
    assert frame.dtypes == [pl.String, pl.Date, pl.Float64]


def test_levels_settle_what_na_means(named):
    source = text("code,day,x\nNA,,1\n")
    assert read_matching(source, named, levels={"code": ["3"]}).frame["code"][0] is None
    assert read_matching(source, named, levels={"code": ["NA"]}).frame["code"][0] == "NA"


@pytest.mark.parametrize(
    ("content", "labelled", "message"),
    [
        ("code,day\n3,\n", False, 'lacks the column "x"'),
        ("code,day,x\n3,,1\n", True, 'lacks the column "y"'),
        ("code,day,x\n3,,low\n", False, 'line 2: column "x" holds numbers'),
        ("1,2\n3,4\n", False, "has 2 columns, but the training file had 5, or 4 without"),
    ],
)
def test_second_file_refusals(named, content, labelled, message):
    with pytest.raises(LogitfoldError, match=message):
        read_matching(text(content), named, labelled=labelled)


@pytest.mark.parametrize(
    ("content", "row"),
    [
        ("4.5,1,b\n", (4.5, "b")),
        ("4.5,b\n", (4.5, "b")),
        ("4.5,?,b\n", (4.5, "b")),
        ("?,b\n", (None, "b")),
        ("4.5,1,\n", (4.5, None)),
        ("c3,c1\nb,4.5\n", (4.5, "b")),
        ("size,kind\n4.5,b\n", (4.5, "b")),
    ],
)
def test_files_with_no_header_match_by_width(unnamed, content, row):
    assert read_matching(text(content), unnamed).frame.rows() == [row]


def test_copies_of_rows_do_not_make_noise_look_dominant(tmp_path):
    for seed in range(10):
        noise = pl.DataFrame(np.random.default_rng(seed).normal(size=(60, 40)))
        noise = noise.with_columns(y=pl.int_range(60) % 2)
        pl.concat([noise] * 3).write_csv(tmp_path / "thrice.csv")
        notes = inspect_table(tmp_path / "thrice.csv", target="y").notes
        assert "dominant-column" not in [note.code for note in notes]
