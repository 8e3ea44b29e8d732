"""The textbooks' published results, and the default trainer on public tables."""

import numpy as np
import pytest
from sklearn.metrics import log_loss

import logitfold as lf

pytestmark = pytest.mark.filterwarnings("ignore::logitfold.LogitfoldWarning")


def read(path, target=-1):
    table = lf.read_table(path)
    name = table.columns[target]
    table = table.drop_nulls(name)
    return table.drop(name), table[name].to_numpy()


@pytest.mark.parametrize(
    ("name", "published", "errors"),
    [
        ("batch", [4.12414349, 0.48007329, -0.6168482], 4),
        ("stochastic", [1.01702007, 0.85914348, -0.36579921], 28),
    ],
)
def test_the_books_weights(data, name, published, errors):
    X, y = read(data / "testSet.txt")
    model = lf.textbook(name).fit(X, y)
    np.testing.assert_allclose([*model.intercept_, *model.coef_[0]], published, atol=1e-7, rtol=0)
    assert (model.predict(X) != y).sum() == errors
    assert model.notes_ == []


def test_horse_colic_is_poor_until_it_is_standardised(data):
    training, test = read(data / "horseColicTraining.txt"), read(data / "horseColicTest.txt")

    def runs(**options):
        models = [lf.textbook("annealed", epochs=500, random_state=s, **options) for s in range(40)]
        errors = [1 - model.fit(*training).score(*test) for model in models]
        return np.mean(errors), [note.code for model in models for note in model.notes_]

    error, notes = runs(order="book", fit_intercept=False)
    assert 0.3 <= error <= 0.4
    assert notes == ["unscaled"] * 40
    error, notes = runs(standardize=True)
    assert error <= 0.3
    assert notes == []


@pytest.mark.parametrize("cv", [10, "loo"])
def test_iris_and_wine(data, cv):
    X, y = read(data / "iris.data")
    result = lf.evaluate(lf.textbook("online"), X[:100], y[:100], cv=cv)
    assert result.error.value == 0
    assert "unscaled" not in [note.code for note in result.notes]
    X, y = read(data / "wine.data", 0)
    models = [lf.textbook("online", random_state=seed) for seed in range(20)]
    errors = [lf.evaluate(model, X[:130], y[:130], cv=cv).error.value for model in models]
    assert 0.8 <= 1 - np.median(errors) <= 0.92


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("wine.data", 0),
        ("horseColicTraining.txt", -1),
        ("horse-colic.data", 22),
        ("spambase.data", -1),
        ("adult.data", -1),
    ],
)
def test_defaults_are_within_two_percent_of_the_exact_fit(data, name, target):
    X, y = read(data / name, target)
    model = lf.GradientClassifier().fit(X, y)
    exact = log_loss(y, lf.LogitClassifier(1.0).fit(X, y).predict_proba(X))
    assert log_loss(y, model.predict_proba(X)) == pytest.approx(exact, rel=0.02)
    assert model.notes_ == []


@pytest.mark.parametrize(("size", "is_sorted"), [(1, False), (30, False), (1, True), (30, True)])
def test_one_pass_over_raw_horse_colic_comes_close(data, size, is_sorted):
    X, y = read(data / "horseColicTraining.txt")
    X, model = X.to_numpy(), lf.GradientClassifier()
    order = np.argsort(y, kind="stable") if is_sorted else np.arange(len(y))
    for first in range(0, len(y), size):
        rows = order[first : first + size]
        model.partial_fit(X[rows], y[rows], classes=[0, 1])
    exact = log_loss(y, lf.LogitClassifier(1.0).fit(X, y).predict_proba(X))
    assert log_loss(y, model.predict_proba(X)) < (1.15 if is_sorted else 1.06) * exact
