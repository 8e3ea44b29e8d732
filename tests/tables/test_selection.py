import pytest

from logitfold import LogitfoldError
from logitfold.tables.files.selection import select_column, select_columns

NAMES = ["Age", "1", "last", "a-b", "x,y", "dup", "DUP", "End"]


@pytest.mark.parametrize(
    ("given", "chosen"),
    [
        ("AGE", ["Age"]),
        ("1", ["1"]),
        (1, ["Age"]),
        ("last", ["last"]),
        ("first, 8", ["Age", "End"]),
        ("a-b", ["a-b"]),
        ("3-5,age,4", ["last", "a-b", "x,y", "Age"]),
        ("x,y,end", ["x,y", "End"]),
        (["DUP-end", 6], ["DUP", "End", "dup"]),
        (None, []),
    ],
)
def test_selection(given, chosen):
    assert list(select_columns(given, NAMES, "--drop")) == chosen


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("agee", 'no column "agee". Did you mean "Age"'),
        ("0", "no column 0. The table has 8 columns"),
        ("7-9", "no column 9"),
        ("5-3", "runs backwards"),
        ("Dup", "exact letter case"),
        ("3-4", "takes one column"),
        (1.5, "names or numbers"),
    ],
)
def test_refusals(given, message):
    with pytest.raises(LogitfoldError, match=f"--target.*{message}"):
        select_column(given, NAMES, "--target")
