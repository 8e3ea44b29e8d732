"""The tables that are timed."""

import os
from functools import cache
from pathlib import Path

import numpy as np
from harness import AbsentError
from scipy import sparse

import logitfold as lf

PUBLIC = {
    "horse colic": ("horseColicTraining.txt", "c22", []),
    "spambase": ("spambase.data", "c58", []),
    "bank": ("bank-additional.csv", "y", []),
    "adult": ("adult.data", "c15", []),
    "Titanic": ("titanic.csv", "Survived", ["PassengerId", "Name", "Ticket", "Cabin"]),
    "Cleveland": ("processed.cleveland.data", "c14", []),
    "sonar": ("sonar.all-data", "c61", []),
}


def public_path(name):
    folder = Path(os.environ.get("LOGITFOLD_DATA", Path(__file__).parents[2] / "shared"))
    if not (path := folder / "data" / name).exists():
        raise AbsentError(f"{name} is absent; set LOGITFOLD_DATA")
    return path


@cache
def public(name):
    """A pandas frame if the table has text or gaps, and otherwise an array; and labels from 0."""
    file, target, dropped = PUBLIC[name]
    table = lf.read_table(public_path(file))
    X, y = table.drop(target, *dropped), np.unique(table[target].to_numpy(), return_inverse=True)[1]
    if all(dtype.is_numeric() for dtype in X.dtypes) and not X.null_count().sum_horizontal()[0]:
        return np.ascontiguousarray(X.to_numpy(), float), y
    return X.to_pandas(), y


def generated(rows, columns, classes=2, skewed=False, shift=0.0, seed=0):
    """Columns correlated 0.7 with their neighbours, and log-odds of deviation 2 about `shift`."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((columns, rows))
    for column in range(1, columns):
        X[column] = 0.7 * X[column - 1] + np.sqrt(1 - 0.7**2) * X[column]
    X = np.ascontiguousarray(np.exp(X.T) if skewed else X.T)
    return X, labels_for(X, classes, shift, rng)


def labels_for(X, classes, shift, rng):
    scores = X @ rng.standard_normal((X.shape[1], classes))
    scores = (scores - scores.mean(axis=0)) * 2 / (scores[:, 1] - scores[:, 0]).std()
    scores[:, 1] += shift
    return (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def generated_sparse(rows, columns, per_row, seed=0):
    rng = np.random.default_rng(seed)
    places = rng.integers(0, columns, rows * per_row, np.int32)
    starts = np.arange(rows + 1, dtype=np.int32) * per_row
    X = sparse.csr_array((rng.standard_normal(len(places)), places, starts), (rows, columns))
    X.sum_duplicates()
    return X, labels_for(X, 2, 0.0, rng)


def many_levels(rows, levels, seed=0):
    """Five numbers, and two categories whose levels are of very unequal sizes."""
    import pandas as pd

    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.standard_normal((rows, 5)), columns=list("abcde"))
    scores = X.to_numpy() @ rng.standard_normal(5) / 2
    for name, count in (("shop", levels), ("town", 30)):
        codes = (count * rng.random(rows) ** 3).astype(int)
        X[name], scores = (
            [f"{name}{code}" for code in codes],
            scores + rng.normal(size=count)[codes],
        )
    return X, (scores > rng.logistic(size=rows)).astype(int)
