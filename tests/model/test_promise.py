"""Held-out probabilities are those of a fresh fit to each training set, within 1e-6."""

import os

import numpy as np
import pandas as pd
import polars as pl
import pytest
from awkward import awkward_case, each_row, in_folds, refitted
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.datasets import load_iris, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import logitfold as lf
from logitfold.solve.leave_out import nested_evidence

pytestmark = pytest.mark.filterwarnings("ignore::logitfold.LogitfoldWarning")

# A long run: LOGITFOLD_CASES=2000 pytest tests/model/test_promise.py -k awkward
CASES = int(os.environ.get("LOGITFOLD_CASES", 30))
ONCE_WRONG = [39, 43, 100, 143, 234, 275]


class Terms(TransformerMixin, BaseEstimator):
    """The documented preprocessing, written plainly with pandas."""

    def __init__(self, missing="indicator"):
        self.missing = missing

    def fit(self, X, y=None):
        numbers = X.select_dtypes("number")
        self.fills_ = numbers.mean() * (self.missing == "indicator")
        self.flagged_ = [c for c in numbers if self.missing == "indicator" and X[c].isna().any()]
        self.scaler_ = StandardScaler().fit(numbers.fillna(self.fills_))
        self.levels_ = {c: X[c].fillna("?").unique() for c in X if c not in numbers}
        return self

    def transform(self, X):
        scaled = self.scaler_.transform(X[self.fills_.index].fillna(self.fills_))
        flags = [X[c].fillna("?") == v for c, levels in self.levels_.items() for v in levels]
        return np.column_stack([scaled, X[self.flagged_].isna(), *flags])


def messy_table(classes, rows=48):
    rng = np.random.default_rng(classes)
    X = pd.DataFrame(rng.normal(size=(rows, 4)) * [1, 1e3, 1e-2, 1], columns=list("abcd"))
    y = (np.outer(X.a, np.arange(classes)) + rng.gumbel(size=(rows, classes))).argmax(axis=1)
    X.loc[rng.random(rows) < 0.25, "b"] = np.nan
    X.loc[3, "c"] = np.nan  # the column's only gap
    X.loc[5, "d"] = 1e9
    X["lone"] = np.where(np.arange(rows) == 7, 1e9, 2.5)  # constant once that row is held out
    X["kind"] = rng.choice(["u", "v", None], rows)
    X.loc[9, "kind"] = "rare"
    return X, y


def by_pipeline(X, y, splits, missing="indicator", C=1.0, **options):
    probabilities = np.empty((len(y), y.max() + 1))
    for train, test in splits:
        solver = LogisticRegression(alpha=1 / C, solver="newton-cholesky", tol=1e-12, **options)
        pipeline = make_pipeline(Terms(missing), solver).fit(X.iloc[train], y[train])
        probabilities[test] = pipeline.predict_proba(X.iloc[test])
    return probabilities


def assert_kept(model, X, y, cv, weights=None, groups=None, rows=None):
    result = lf.evaluate(model, X, y, cv=cv, sample_weight=weights, groups=groups)
    expected = refitted(model, X, y, each_row(len(y), rows) if cv == "loo" else cv, weights, groups)
    checked = ~np.isnan(expected[:, 0])
    np.testing.assert_allclose(result.probabilities[checked], expected[checked], rtol=0, atol=1e-6)
    return result


@pytest.mark.parametrize("cv", ["folds", "loo"])
@pytest.mark.parametrize(
    ("classes", "options"),
    [
        (2, {"C": 1.0}),
        (3, {"C": 5.0}),
        (2, {"C": 0.1, "missing": "zero"}),
        (3, {"C": 1.0, "class_weight": "balanced"}),
    ],
)
def test_matches_an_independent_pipeline(cv, classes, options):
    X, y = messy_table(classes)
    splits = each_row(len(y)) if cv == "loo" else in_folds(len(y), 6)
    result = lf.evaluate(lf.LogitClassifier(**options), X, y, cv="loo" if cv == "loo" else splits)
    expected = by_pipeline(X, y, splits, **options)
    np.testing.assert_allclose(result.probabilities, expected, rtol=0, atol=1e-6)


def test_the_comparison_would_notice_preprocessing_that_leaks():
    X, y = messy_table(2)
    X, splits = X.drop(columns=["d", "lone"]), in_folds(len(y), 6)
    leaky = refitted(
        lf.LogitClassifier(1.0, standardize=False), Terms().fit_transform(X), y, splits
    )
    assert np.abs(leaky - by_pipeline(X, y, splits)).max() > 1e-3


@pytest.mark.parametrize("seed", [*range(CASES), *ONCE_WRONG])
def test_awkward_tables_match_fresh_fits(seed):
    case = awkward_case(seed)
    for cv in (in_folds(len(case.y), 4), "loo"):
        assert_kept(case.model, case.X, case.y, cv, case.weights)


@given(st.integers(0, 2**32), st.integers(2, 4), st.sampled_from(["auto", 0.01, 100.0]))
def test_any_small_table_matches_fresh_fits(seed, classes, C):
    rng = np.random.default_rng(seed)
    X, y = rng.standard_t(2, size=(16, 3)), rng.permutation(16) % classes
    X[rng.random(X.shape) < 0.1] = np.nan
    assert_kept(lf.LogitClassifier(C), X, y, "loo")


@pytest.mark.parametrize("C", ["auto", 1e4])
@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_separable_classes(load, C):
    X, y = load(return_X_y=True)
    assert_kept(lf.LogitClassifier(C), X[::2], y[::2], "loo")


@pytest.mark.parametrize("C", ["auto", 1.0])
def test_more_columns_than_rows(C):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(24, 60))
    for cv in ("loo", in_folds(24, 4)):
        assert_kept(lf.LogitClassifier(C), X, (X[:, :5].sum(axis=1) > 0).astype(int), cv)


@pytest.mark.parametrize(("classes", "C"), [(2, "auto"), (2, np.inf), (3, 1.0), (3, "auto")])
def test_a_tall_table_has_most_rows_accepted_by_the_bounds(classes, C):
    rng = np.random.default_rng(1)
    X = rng.standard_t(5, size=(8_000, 5))
    y = (X[:, :classes] + rng.gumbel(size=(len(X), classes))).argmax(axis=1)
    X[rng.random(len(X)) < 0.1, 1] = np.nan
    rows = np.concatenate([np.arange(10), np.argsort(-np.nansum(X**2, axis=1))[:40:2]])
    result = assert_kept(lf.LogitClassifier(C), X, y, "loo", rows=rows)
    assert result.counts["accepted"] > 5_000
    assert result.counts["refined"] > 0
    assert_kept(lf.LogitClassifier(C), X, y, in_folds(len(y), 3))


@pytest.mark.parametrize("class_weight", [None, {0: 3.0}, "balanced"])
@pytest.mark.parametrize("classes", [2, 3])
def test_weighted_folds_of_a_tall_table(classes, class_weight):
    X, y = messy_table(classes, rows=7_000)
    weights = np.random.default_rng(0).integers(1, 4, 7_000).astype(float)
    model = lf.LogitClassifier(1.0, class_weight=class_weight)
    assert_kept(model, pl.from_pandas(X), y, in_folds(7_000, 5), weights)


def heavy_tailed_table(seed):
    rng = np.random.default_rng(seed)
    rows, classes = int(rng.choice([3_000, 10_000])), int(rng.choice([2, 2, 3]))
    X = rng.standard_t(rng.choice([3, 30]), size=(rows, rng.choice([2, 8])))
    scores = X @ rng.normal(size=(X.shape[1], classes)) * rng.choice([0.05, 0.2, 1, 4])
    X[rng.random(rows) < 0.1, 0] = np.nan
    levels = rng.geometric(0.5, rows).clip(max=rng.choice([3, 99]))
    return np.column_stack([levels, X]), (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def test_settling_awkward_rows_together_changes_no_row_s_C(monkeypatch):
    search, looks = nested_evidence.NestedSearch, []
    look = search._row_tilts
    monkeypatch.setattr(search, "_row_tilts", lambda *given: looks.append(1) or look(*given))

    def chosen():
        model, tables = (
            lf.LogitClassifier(categorical=[0]),
            map(heavy_tailed_table, range(CASES // 5)),
        )
        return np.concatenate([lf.evaluate(model, *table, cv="loo").chosen_C for table in tables])

    together, fewer = chosen(), len(looks)
    monkeypatch.setattr(nested_evidence, "_USEFUL_MARGIN", 0.0)
    np.testing.assert_array_equal(together, chosen())
    assert fewer < len(looks) - fewer


def test_each_left_out_row_gets_its_own_C():
    X, y = messy_table(2)
    chosen = lf.evaluate(lf.LogitClassifier(), X, y, cv="loo").chosen_C
    expected = [lf.LogitClassifier().fit(X.iloc[rest], y[rest]).C_ for rest, _ in each_row(len(y))]
    assert len(set(expected)) > 1
    np.testing.assert_allclose(chosen, expected)


def test_rows_of_weight_zero_are_scored_but_teach_nothing():
    case = awkward_case(3, rows=40)
    weights = (np.arange(len(case.y)) % 5 > 0) * 2.0
    assert_kept(lf.LogitClassifier(), case.X, case.y, "loo", weights)


def test_groups_and_overlapping_splits():
    rng = np.random.default_rng(2)
    X, y, groups = rng.normal(size=(60, 3)), rng.integers(0, 2, 60), np.arange(60) // 3
    X[:, 0] += y
    splits = list(GroupKFold(4).split(X, y, groups))
    assert_kept(lf.LogitClassifier(), X, y, splits, groups=groups)
    assert_kept(
        lf.LogitClassifier(),
        X,
        y,
        list(ShuffleSplit(1, train_size=30, test_size=9, random_state=0).split(X)),
    )


def test_a_class_absent_from_training_gets_probability_zero():
    X, y = load_iris(return_X_y=True)
    result = assert_kept(lf.LogitClassifier(), X[70:101], y[70:101], "loo")
    assert result.probabilities[-1, 1] == 0
