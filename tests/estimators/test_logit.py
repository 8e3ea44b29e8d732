"""LogitClassifier as users meet it: any table, any units, and clear errors."""

from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.datasets import load_wine
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import logitfold as lf


def signal(rows=200, columns=3, classes=2, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    return X, (X @ rng.normal(size=(columns, classes)) + rng.gumbel(size=(rows, classes))).argmax(1)


def people():
    X, y = signal()
    town = np.where(X[:, 2] > 0.5, "Oslo", np.where(X[:, 2] < -1, None, "Rome"))
    age = np.where(np.arange(200) % 9 == 0, np.nan, 40 + 10 * X[:, 0])
    return pd.DataFrame({"age": age, "town": town, "owner": X[:, 1] > 0}), np.array(["no", "yes"])[
        y
    ]


@pytest.mark.filterwarnings("ignore::logitfold.LogitfoldWarning")
@parametrize_with_checks([lf.LogitClassifier()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_works_in_a_pipeline_under_grid_search():
    X, y = load_wine(return_X_y=True)
    pipeline = make_pipeline(PolynomialFeatures(1), lf.LogitClassifier())
    search = GridSearchCV(pipeline, {"logitclassifier__C": [1e-6, "auto"]}, cv=3).fit(X, y)
    assert search.best_params_ == {"logitclassifier__C": "auto"}
    assert search.best_score_ > 0.9


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("rows", [200, 40_000])
@pytest.mark.parametrize("intercept", [True, False])
def test_coefficients_are_scikit_learns(classes, rows, intercept):
    X, y = signal(rows, 6, classes)
    X = X * [1, 10, 0.1, 1, 1, 1] + 2
    ours = lf.LogitClassifier(0.3, standardize=False, fit_intercept=intercept).fit(X, y)
    theirs = LogisticRegression(
        alpha=1 / 0.3, solver="newton-cholesky", tol=1e-12, fit_intercept=intercept
    ).fit(X, y)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-5)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), rtol=0, atol=1e-6)


@pytest.mark.parametrize("layout", ["C", "F", "float32", "offset", "gaps"])
def test_a_large_array_gives_one_answer_however_it_is_stored(layout):
    X, y = signal(110_000, 40)
    X = X.astype(np.float32).astype(float)
    X[:, 0] *= np.arange(len(X)) % 5_000 == 7  # so rare that a sample misrepresents it
    stored = {"C": X, "F": np.asfortranarray(X), "float32": X.astype(np.float32), "offset": X + 1e6}
    table = stored.get(layout, X)
    if layout == "gaps":
        table = np.where(np.eye(*X.shape, dtype=bool), np.nan, X)
        flags = np.isnan(table)
        X = np.where(flags, np.nanmean(table, axis=0), table)
    terms = StandardScaler().fit_transform(X)
    terms = np.column_stack([terms, flags]) if layout == "gaps" else terms
    expected = (
        LogisticRegression(solver="newton-cholesky", tol=1e-11).fit(terms, y).predict_proba(terms)
    )
    found = lf.LogitClassifier(1.0).fit(table, y).predict_proba(table)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize("C", ["auto", 1.0, np.inf])
def test_predictions_do_not_depend_on_units_or_offsets(C):
    X, y = signal(columns=4)
    moved = X * [1e-2, 1e5, 86_400, 1e-30] + [0, 0, 1.7e9, 0]
    plain, other = (
        lf.LogitClassifier(C).fit(table, y).predict_proba(table) for table in (X, moved)
    )
    np.testing.assert_allclose(other, plain, rtol=0, atol=1e-8)


def test_huge_log_odds_give_a_finite_loss_and_no_warning():
    X, y = signal()
    model = lf.LogitClassifier().fit(X, y)
    with (
        pytest.warns(lf.LogitfoldWarning, match="far outside the training range"),
        np.errstate(all="raise"),
    ):
        logs = model.predict_log_proba(X * 1e4)
    assert np.isfinite(logs).all()
    assert logs.min() < -1_000


@pytest.mark.parametrize("options", [{}, {"C": np.inf}, {"class_weight": "balanced"}])
@pytest.mark.filterwarnings("ignore::logitfold.LogitfoldWarning")
def test_integer_weights_equal_repeated_rows(options):
    (X, y), counts = people(), np.arange(200) % 4
    weighted = lf.LogitClassifier(**options).fit(X, y, sample_weight=counts)
    repeated = lf.LogitClassifier(**options).fit(X.loc[X.index.repeat(counts)], y.repeat(counts))
    assert weighted.C_ == repeated.C_
    np.testing.assert_allclose(weighted.coef_, repeated.coef_, atol=1e-7)


def test_class_weights_and_tiny_row_weights_get_notes():
    X, y = signal()
    with pytest.warns(lf.LogitfoldWarning):
        model = lf.LogitClassifier(class_weight="balanced").fit(
            X, y, sample_weight=np.full(200, 0.005)
        )
    notes = {note.code: note.message for note in model.notes_}
    assert "threshold" in notes["reweighted"]
    assert "0.005" in notes["small-weights"]


def test_every_kind_of_frame_gives_the_same_model():
    X, y = people()
    expected = lf.LogitClassifier().fit(X, y)
    assert expected.terms_ == [
        "age",
        "age (missing)",
        "town=Oslo",
        "town=Rome",
        "town (missing)",
        "owner=False",
        "owner=True",
    ]
    frames = [
        pl.from_pandas(X),
        pa.Table.from_pandas(X),
        X.convert_dtypes(),
        X.astype({"town": "category"}),
    ]
    frames += [X.to_numpy(), X.astype(object), pl.from_pandas(X).cast({"town": pl.Categorical})]
    for frame in frames:
        model = lf.LogitClassifier().fit(frame, pl.Series(y))
        np.testing.assert_allclose(model.coef_, expected.coef_, atol=1e-12)
        np.testing.assert_allclose(
            expected.predict_proba(frame), model.predict_proba(X), atol=1e-12
        )
        assert model.classes_.tolist() == ["no", "yes"]


def test_coefficients_are_in_the_datas_units():
    X, y = people()
    model, row = (
        lf.LogitClassifier().fit(X, y),
        X.iloc[[1]].assign(age=50.0, town="Rome", owner=True),
    )
    coefs = dict(zip(model.terms_, model.coef_[0], strict=True))
    score = model.intercept_[0] + 50 * coefs["age"] + coefs["town=Rome"] + coefs["owner=True"]
    assert model.decision_function(row)[0] == pytest.approx(score)


def test_columns_are_matched_by_name():
    X, y = people()
    model = lf.LogitClassifier().fit(X, y)
    shuffled = X[["owner", "town", "age"]].assign(extra=1)
    np.testing.assert_array_equal(model.predict_proba(shuffled), model.predict_proba(X))
    with pytest.raises(lf.LogitfoldError, match=r'lacks 1 column.*"town"'):
        model.predict(X.drop(columns="town"))


def test_numbered_columns_are_matched_by_their_numbers():
    X, y = signal()
    X = pd.DataFrame(X, columns=[1, 2, 3]).round({1: 0})
    model = lf.LogitClassifier(categorical=[1]).fit(X, y)
    assert model.terms_[:2] == ["2", "3"]
    np.testing.assert_array_equal(model.predict_proba(X[[3, 1, 2]]), model.predict_proba(X))


def test_an_unseen_level_adds_nothing_and_is_counted():
    X, y = people()
    model, rows = lf.LogitClassifier().fit(X, y), X.iloc[:3]
    with pytest.warns(lf.LogitfoldWarning, match='3 rows in "town"'):
        unseen = model.decision_function(rows.assign(town="Bern"))
    oslo = model.coef_[0, model.terms_.index("town=Oslo")]
    np.testing.assert_allclose(unseen + oslo, model.decision_function(rows.assign(town=" Oslo")))


def test_levels_keep_their_spelling_but_not_their_type():
    X = pd.DataFrame({"gene": ["AA", "Aa", "aa", "missing", None] * 8, "code": [3, 4] * 20})
    model = lf.LogitClassifier(categorical=["code"]).fit(X, np.arange(40) % 3 == 0)
    assert len(set(model.terms_)) == 7
    for code in (X.code.astype(float), X.code.astype(float).astype(str)):
        np.testing.assert_array_equal(
            model.predict_proba(X.assign(code=code)), model.predict_proba(X)
        )


def test_dates_are_numbers():
    X, y = signal(columns=1)
    days = (X * 300).round()
    dates = pd.DataFrame({"day": pd.Timestamp("2020-01-01") + pd.to_timedelta(days[:, 0], "D")})
    expected = lf.LogitClassifier().fit(days, y).predict_proba(days)
    model = lf.LogitClassifier().fit(dates, y)
    np.testing.assert_allclose(model.predict_proba(pl.from_pandas(dates).cast(pl.Date)), expected)


def test_rows_with_gaps_are_used_and_rows_without_labels_are_counted():
    X, y = signal(300, 10)
    X[np.random.default_rng(0).random(X.shape) < 0.15] = np.nan
    assert lf.evaluate(lf.LogitClassifier(), X, y).rows == 300
    with pytest.warns(lf.LogitfoldWarning, match="Left out 2 rows with no label"):
        model = lf.LogitClassifier().fit(X, [None, np.nan, *y[2:]])
    np.testing.assert_allclose(model.coef_, lf.LogitClassifier().fit(X[2:], y[2:]).coef_)


def test_no_penalty_is_the_limit_of_ridge():
    X, y = people()
    X["twice"] = 2 * X.age
    new = X.assign(town="Bern", twice=X.twice + 5)
    limit, near = (lf.LogitClassifier(C).fit(X, y) for C in (np.inf, 1e6))
    with pytest.warns(lf.LogitfoldWarning):
        np.testing.assert_allclose(limit.predict_proba(new), near.predict_proba(new), atol=1e-5)


def test_the_chosen_C_follows_the_signal():
    X, y = signal(300, 20)
    noise = np.random.default_rng(1).permutation(y)
    assert lf.LogitClassifier().fit(X, noise).C_ < lf.LogitClassifier().fit(X, y).C_ / 10


def with_value(X, value):
    X = X.astype(object) if isinstance(value, str) else X.copy()
    X[4, 1] = value
    return X


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: ({}, X, y * 0), 'one class, "0"'),
        (lambda X, y: ({}, X, X[:, 0]), "continuous"),
        (lambda X, y: ({}, X, y[1:]), "200 rows, but y has 199"),
        (lambda X, y: ({}, X[:0], y[:0]), "no rows"),
        (lambda X, y: ({}, with_value(X, -np.inf), y), '"x1" holds -inf in row 5'),
        (lambda X, y: ({}, with_value(X, 1e200), y), "larger unit"),
        (lambda X, y: ({}, with_value(X, "about 30"), y), 'row 5 is "about 30"'),
        (lambda X, y: ({"missing": "error"}, with_value(X, np.nan), y), 'gaps .* in "x1"'),
        (lambda X, y: ({"categorical": ["age"]}, X, y), "'age', which is not a column"),
        (lambda X, y: ({"C": -1}, X, y), "C must be a positive number"),
        (lambda X, y: ({"class_weight": {7: 2}}, X, y), '"7", which is not a class'),
        (lambda X, y: ({"fit_intercept": False}, X + 1e9, y), "fit an intercept"),
        (lambda X, y: ({"C": np.inf}, X, X[:, 2] > 0), "x2"),
    ],
)
def test_bad_input_is_named(change, message):
    options, X, y = change(*signal())
    with pytest.raises(lf.LogitfoldError, match=message):
        lf.LogitClassifier(**options).fit(X, y)


def test_bad_input_at_prediction_is_named():
    X, y = signal()
    with pytest.raises(NotFittedError):
        lf.LogitClassifier().predict(X)
    model = lf.LogitClassifier(missing="error").fit(X, y)
    for value, message in ((np.inf, "inf in row 5"), (np.nan, 'gaps .* in "x1"'), ("n/a", "row 5")):
        with pytest.raises(lf.LogitfoldError, match=message):
            model.predict(with_value(X, value))


@pytest.mark.parametrize("classes", [(0, 1), (b"a", b"b"), (date(2020, 1, 1), date(2021, 1, 1))])
def test_score_takes_the_labels_that_fit_takes(classes):
    X, y = signal()
    labels, weights = [classes[each] for each in y], np.arange(200) % 3
    model = lf.LogitClassifier().fit(X, labels)
    right = model.predict(X) == np.array(labels)
    assert model.score(X, labels, weights) == pytest.approx(np.average(right, weights=weights))
    with pytest.warns(lf.LogitfoldWarning, match="50 rows with no label"):
        assert model.score(X, [None] * 50 + labels[50:]) == pytest.approx(right[50:].mean())
    with pytest.raises(lf.LogitfoldError, match="No row has"):
        model.score(X, [None] * 200)


def test_score_counts_an_unknown_class_as_wrong():
    X, y = signal()
    assert lf.LogitClassifier().fit(X, y).score(X, y + 2) == 0


def test_a_seed_is_a_number_or_a_random_state():
    lf.LogitClassifier(random_state=np.random.RandomState(0)).fit(*signal())
    with pytest.raises(lf.LogitfoldError, match="random_state"):
        lf.LogitClassifier(random_state=[1]).fit(*signal())
