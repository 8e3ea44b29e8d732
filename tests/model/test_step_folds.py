"""Held-out predictions of gradient trainers equal those of fresh fits."""

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.datasets import load_wine

import logitfold as lf
from logitfold.model.dataset import as_dataset
from logitfold.model.resampling.step_folds import step_through_folds

pytestmark = pytest.mark.filterwarnings("ignore::logitfold.LogitfoldWarning")


def quick_folds(model, X, y, folds):
    logs, every = np.full((len(y), len(set(y))), np.nan), np.arange(folds.max() + 1)
    dataset, C = as_dataset(X, y), np.zeros(len(every))
    return logs, step_through_folds(model.settings(), dataset, every, folds.__ne__, logs, C)


@pytest.mark.parametrize("rows", [130, 178])
@pytest.mark.parametrize(
    "model",
    [
        lf.textbook("online"),
        lf.textbook("batch", C=0.1),
        lf.textbook("annealed", order="book", fit_intercept=False, average=True, random_state=3),
    ],
)
def test_bare_steps_equal_fresh_fits_even_where_they_are_chaotic(model, rows):
    X, y = (part[:rows] for part in load_wine(return_X_y=True))
    folds = np.arange(rows) % 4
    logs, left = quick_folds(model, X, y, folds)
    assert left.tolist() == [0]
    for held in (folds == fold for fold in (1, 2, 3)):
        expected = clone(model).fit(X[~held], y[~held]).predict_log_proba(X[held])
        np.testing.assert_allclose(logs[held], expected, rtol=1e-9, atol=1e-9)


def test_other_folds_are_left_to_the_ordinary_fit():
    X, y = load_wine(return_X_y=True)
    folds = np.where(y == 2, 2, np.arange(178) % 2)
    assert quick_folds(lf.textbook("online"), X, y, folds)[1].tolist() == [0, 2]
    for model in (lf.GradientClassifier(standardize=False), lf.textbook("online", step=1e300)):
        assert quick_folds(model, X, y, folds)[1].tolist() == [0, 1, 2]
    X[5, 5] = np.nan
    assert quick_folds(lf.textbook("online"), X, y, folds)[1].tolist() == [0, 1, 2]


@pytest.mark.parametrize("model", [lf.GradientClassifier(epochs=20), lf.textbook("annealed")])
def test_a_level_or_gap_that_only_the_held_out_row_has(model):
    random = np.random.default_rng(0)
    size, y = random.normal(size=24), np.arange(24) % 2
    size[3] = np.nan
    X = pl.DataFrame({"size": size, "kind": ["rare", None, *random.choice(["a", "z"], 22)]})
    found = lf.evaluate(model, X, y, cv="loo").probabilities
    for row in range(5):
        rest = np.delete(np.arange(24), row)
        expected = clone(model).fit(X[rest], y[rest]).predict_proba(X[[row]])
        np.testing.assert_allclose(found[[row]], expected, atol=1e-9)
