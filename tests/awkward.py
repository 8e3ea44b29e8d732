"""Random tables with the features that break fast paths, and plain refitting to check them."""

import warnings
from dataclasses import dataclass

import numpy as np
import polars as pl
from sklearn.base import clone

import logitfold as lf


@dataclass
class Case:
    model: lf.LogitClassifier
    X: pl.DataFrame
    y: np.ndarray
    weights: np.ndarray | None


def _number_column(rng, rows):
    values = rng.normal(size=rows)
    style = rng.choice(["plain", "plain", "heavy", "outlier", "lone", "rare", "offset", "constant"])
    if style == "heavy":
        values = rng.standard_t(1.5, size=rows)
    elif style == "outlier":
        values[rng.integers(rows)] = rng.choice([-1, 1]) * 10.0 ** rng.integers(2, 11)
    elif style == "lone":
        values = np.full(rows, rng.choice([0.0, 3.3]))
        values[rng.integers(rows)] = 10.0 ** rng.integers(0, 10)
    elif style == "rare":
        values = (rng.random(rows) < rng.choice([0.05, 0.95])).astype(float)
    elif style == "offset":
        values = 1.7e9 + 1e3 * values
    elif style == "constant":
        values = np.full(rows, 0.1)
    return values * 10.0 ** rng.integers(-3, 4)


def _labels(rng, numbers, classes):
    ranks = np.argsort(np.argsort(numbers, axis=0), axis=0) / len(numbers) - 0.5
    scores = ranks @ rng.normal(size=(ranks.shape[1], classes)) * rng.choice([0, 2, 6, 100])
    scores += rng.normal(size=classes) * rng.choice([0, 1.5])
    labels = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    labels[rng.permutation(len(labels))[: 2 * classes]] = np.arange(2 * classes) // 2
    return labels


def _has_offset(numbers):
    """A model with no intercept refuses a column that is very far from zero."""
    return bool(((np.abs(numbers) > 1e6).sum(axis=0) > 1).any())


def awkward_case(seed, rows=None):
    """Heavy tails, gaps, rare levels and classes, copies, near-separation, odd C and weights."""
    rng = np.random.default_rng(seed)
    rows = rows or int(rng.choice([12, 25, 50]))
    numbers = np.column_stack([_number_column(rng, rows) for _ in range(rng.choice([1, 3, 6, 20]))])
    y = _labels(rng, numbers, rng.choice([2, 2, 3, 4]))
    if rng.random() < 0.2:
        numbers = np.column_stack([numbers, 2 * numbers[:, 0]])
    if rng.random() < 0.5:
        numbers[rng.random(numbers.shape) < rng.choice([0.01, 0.2, 0.9], numbers.shape[1])] = np.nan
    X = pl.DataFrame(numbers, orient="row")
    for index in range(rng.choice([0, 0, 1, 2])):
        levels = rng.geometric(0.4, rows)
        X = X.with_columns(
            pl.Series(f"kind{index}", [None if v == 3 else f"k{v}" for v in levels], pl.String)
        )
    if rng.random() < 0.2:
        X, y = pl.concat([X, X[:5]]), np.concatenate([y, y[:5]])
    weights = [None, None, rng.integers(1, 4, len(y)), rng.lognormal(0, 2, len(y))][rng.integers(4)]
    model = lf.LogitClassifier(
        ["auto", "auto", "auto", 1.0, 1e-4, 30.0, 1e5][rng.integers(7)],
        fit_intercept=rng.random() < 0.9 or _has_offset(numbers),
        standardize=rng.random() < 0.85,
        missing="zero" if rng.random() < 0.15 else "indicator",
        class_weight=[None, None, None, "balanced", {0: 5.0}][rng.integers(5)],
    )
    return Case(model, X, y, weights)


def refitted(model, X, y, splits, weights=None, groups=None):
    """Held-out probabilities from a fresh copy of `model` for each split; NaN for other rows."""
    classes = np.unique(y)
    probabilities = np.full((len(y), len(classes)), np.nan)
    for train, test in splits:
        probabilities[test] = 0.0
        counted = train if weights is None else train[weights[train] > 0]
        if len(seen := np.unique(y[counted])) == 1:
            probabilities[test, np.searchsorted(classes, seen[0])] = 1.0
            continue
        fresh = clone(model)
        if isinstance(chosen := getattr(fresh, "class_weight", None), dict):
            fresh.class_weight = {label: chosen[label] for label in chosen if label in seen}
        extras = {"sample_weight": weights, "groups": groups}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", lf.LogitfoldWarning)
            fresh.fit(
                X[train], y[train], **{k: v[train] for k, v in extras.items() if v is not None}
            )
            probabilities[np.ix_(test, np.searchsorted(classes, seen))] = fresh.predict_proba(
                X[test]
            )
    return probabilities


def each_row(count, rows=None):
    everyone = np.arange(count)
    return [
        (np.delete(everyone, row), np.array([row])) for row in (everyone if rows is None else rows)
    ]


def in_folds(count, folds):
    part = np.arange(count) % folds
    return [(np.flatnonzero(part != fold), np.flatnonzero(part == fold)) for fold in range(folds)]
