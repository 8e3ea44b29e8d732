import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from logitfold.assess import copies
from logitfold.assess.copies import find_copies, rows_also_in
from logitfold.model.dataset import as_dataset, as_test_dataset


def noise(rows, columns, seed=0):
    return np.random.default_rng(seed).standard_normal((rows, columns)), np.arange(rows) % 2


@pytest.mark.parametrize("store", [np.array, np.asfortranarray, np.float32, sparse.csr_array])
def test_tripled_rows_are_found_and_grouped(store):
    X, y = noise(60, 40)
    X[X < 0.5] = 0
    rows = np.tile(np.arange(60), 3)
    found = find_copies(as_dataset(store(X[rows]), y[rows]))
    assert (found.count, found.are_many) == (120, True)
    assert np.array_equal(found.groups, rows)


def test_gaps_and_signed_zeros_do_not_hide_a_copy():
    X, y = noise(100, 6)
    X[0, :2] = np.nan, 0.0
    X[2] = -np.nan, -0.0, *X[0, 2:]
    found = find_copies(as_dataset(X, y))
    assert (found.count, found.are_many) == (1, False)


def test_copies_inside_a_group_need_no_note():
    X, y = noise(60, 5)
    rows = np.repeat(np.arange(60), 2)
    assert find_copies(as_dataset(X[rows], y[rows], groups=rows)) is None
    assert find_copies(as_dataset(X[rows], y[rows], groups=np.arange(120) % 7)).count == 60


@pytest.mark.parametrize(("rows", "columns", "levels"), [(500, 3, 3), (2000, 12, 2), (900, 2, 40)])
def test_rows_alike_by_chance_are_not_copies(rows, columns, levels):
    X = np.random.default_rng(0).integers(levels, size=(rows, columns))
    assert len(np.unique(X, axis=0)) < 0.9 * rows
    assert find_copies(as_dataset(X, X[:, 0] % 2)) is None


def test_columns_that_restate_each_other_do_not_make_copies():
    random = np.random.default_rng(0)
    age = random.integers(18, 90, 400)
    X = np.column_stack([age, age**2, np.log(age), age**3])
    assert find_copies(as_dataset(X, random.random(400) < age / 100)) is None


def test_a_large_table_is_screened_and_then_counted_in_full(monkeypatch):
    monkeypatch.setattr(copies, "_SCREEN_ABOVE_ROWS", 5_000)
    X, y = noise(20_000, 4)
    assert find_copies(as_dataset(X, y)) is None
    X[-1000:] = X[:1000]
    assert find_copies(as_dataset(X, y)).count == 1000


def test_rows_shared_with_a_test_set_are_counted():
    X, y = noise(100, 5)
    training = as_dataset(X[:70], y[:70])
    assert rows_also_in(as_test_dataset(training, X[66:], y[66:]), training) == 4
    assert rows_also_in(as_test_dataset(training, X[70:], y[70:]), training) == 0


@pytest.mark.parametrize(
    "name",
    [
        "spambase.data",
        "adult.data",
        "horseColicTraining.txt",
        "breast-cancer-wisconsin.data",
        "iris.data",
    ],
)
def test_public_tables_are_not_regrouped(data, name):
    table = pd.read_csv(data / name, header=None, sep="\t" if "Colic" in name else ",")
    table = table.iloc[:, 1:] if "breast" in name else table
    found = find_copies(as_dataset(table.iloc[:, :-1], table.iloc[:, -1]))
    assert found is None or not found.are_many


def test_titanic_passengers_who_look_alike_are_not_regrouped(data):
    table = pd.read_csv(data / "titanic.csv")
    columns = ["Sex", "Pclass", "Fare", "Age", "SibSp", "Parch", "Embarked"]
    for count in range(1, len(columns) + 1):
        found = find_copies(as_dataset(table[columns[:count]], table["Survived"]))
        assert found is None or found.share < 0.03


def test_the_known_copies_in_horse_colic_are_found(data):
    training, test = (np.loadtxt(data / f"horseColic{part}.txt") for part in ("Training", "Test"))
    dataset = as_dataset(training[:, :-1], training[:, -1])
    assert find_copies(dataset).count == 8  # a ninth pair is nearly all gaps, so may be chance
    assert rows_also_in(as_test_dataset(dataset, test[:, :-1], test[:, -1]), dataset) == 2
