"""The one-pass scoring of plain numbers, against the coefficients themselves."""

import numpy as np
import pytest
from scipy.special import softmax

import logitfold as lf


def fitted(classes, **options):
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 5)) * 10 + [0, 0, 0, 0, 1e4]
    X[0, 0] = np.nan
    y = (X[:, 1 : classes + 1] + random.gumbel(size=(200, classes)) * 10).argmax(axis=1)
    return lf.LogitClassifier(1.0, **options).fit(X, y), X[1:]


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("rows", [0, 1, 50, 40_000])
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.float32, np.int64])
def test_probabilities_follow_from_the_coefficients(form, rows, classes, intercept):
    model, X = fitted(classes, fit_intercept=intercept)
    X = form(X[np.arange(rows) % len(X)])
    scores = np.zeros((rows, classes))
    scores[:, -len(model.coef_) :] = X @ model.coef_[:, :5].T + model.intercept_
    np.testing.assert_allclose(model.predict_proba(X), softmax(scores, axis=1), atol=1e-10)


@pytest.mark.parametrize("rows", [1, 40_000])
def test_one_unusual_value_is_never_missed(rows):
    model, X = fitted(2)
    mean, X = X[:, 0].mean(), X[np.arange(rows) % len(X)]
    X[-1, 0] = np.nan
    expected = [mean, *X[-1, 1:], 1] @ model.coef_[0] + model.intercept_[0]
    assert model.decision_function(X)[-1] == pytest.approx(expected)
    X[-1, 0] = 500
    with pytest.warns(lf.LogitfoldWarning, match='1 row in "x0"'):
        model.predict_proba(X)
    X[-1, 0] = np.inf
    with pytest.raises(lf.LogitfoldError, match=f"holds inf in row {rows:,}"):
        model.predict_proba(X)
