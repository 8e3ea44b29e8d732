"""The other libraries, each with its best solver and the loosest tolerance that is accurate."""

from functools import partial
from importlib import import_module

import numpy as np
import pandas as pd
from harness import AGREEMENT, median_seconds, once
from samples import rows_of
from sklearn.compose import ColumnTransformer
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

TOLERANCES = [3e-3, *10.0 ** -np.arange(3, 13)]
skipped = set()


def installed(module):
    try:
        return import_module(module)
    except ImportError:
        skipped.add(module.partition(".")[0])
        return None


class Glum:
    """glum, with scikit-learn's scale for C."""

    def __init__(self, C, tol):
        self.C, self.tol = C, tol

    def fit(self, X, y, sample_weight=None):
        total = len(y) if sample_weight is None else sample_weight.sum()
        self.model_ = installed("glum").GeneralizedLinearRegressor(
            family="binomial", alpha=1 / (self.C * total), l1_ratio=0, gradient_tol=self.tol
        )
        self.model_.fit(X, y, sample_weight=sample_weight)
        return self

    def predict_proba(self, X):
        chances = self.model_.predict(X)
        return np.column_stack([1 - chances, chances])


def solvers(classes, terms, C=1.0):
    """Each peer's name, and a function from a tolerance to its estimator."""
    names = ["newton-cholesky"] * (terms * classes < 2_000) + ["lbfgs", "newton-cg"]
    found = {
        f"scikit-learn {name}": partial(LogisticRegression, C=C, solver=name, max_iter=3_000)
        for name in names
    }
    if intel := installed("sklearnex.linear_model"):
        found["scikit-learn-intelex"] = partial(intel.LogisticRegression, C=C, max_iter=3_000)
    if classes == 2 and terms < 1_000 and installed("glum"):
        found["glum"] = partial(Glum, C)
    return found


def preprocessing(X):
    """What logitfold does to a table by default."""
    if not isinstance(X, pd.DataFrame):
        return StandardScaler()
    numbers = list(X.select_dtypes("number"))
    steps = [("levels", OneHotEncoder(handle_unknown="ignore"), [c for c in X if c not in numbers])]
    if X[numbers].isna().any(axis=None):
        steps.append(("numbers", make_pipeline(SimpleImputer(), StandardScaler()), numbers))
        steps.append(("gaps", MissingIndicator(error_on_new=False), numbers))
    else:
        steps.append(("numbers", StandardScaler(), numbers))
    return ColumnTransformer(steps)


class Fitter:
    """A peer's estimator, after optional preprocessing."""

    def __init__(self, make, tol, preprocess):
        self.make, self.tol, self.preprocess = make, tol, preprocess

    def __call__(self, X, y, weights=None):
        """Fit, and return the function that gives probabilities."""
        if not self.preprocess:
            return self.make(tol=self.tol).fit(X, y, sample_weight=weights).predict_proba
        encoder = preprocessing(X)
        model = self.make(tol=self.tol).fit(encoder.fit_transform(X), y, sample_weight=weights)
        return lambda rows: model.predict_proba(encoder.transform(rows))


def fastest_fitter(X, y, preprocess, weights=None, candidates=None, C=1.0, intercept=True):
    """The name, fitter and seconds of the fastest peer; and the optimum's first probabilities."""
    head = rows_of(X, slice(20_000))
    terms = preprocessing(X).fit_transform(head).shape[1] if preprocess else X.shape[1]
    candidates = candidates or solvers(int(y.max()) + 1, terms, C)
    exact = "newton-cholesky" if terms < 1_000 else "newton-cg"
    reference = Fitter(
        partial(LogisticRegression, C=C, solver=exact, fit_intercept=intercept), 1e-12, preprocess
    )
    optimum, best = reference(X, y, weights)(head), (None, None, np.inf)
    for name, make in candidates.items():
        for tol in TOLERANCES:
            fitter = Fitter(make, tol, preprocess)
            seconds, predict = once(partial(fitter, X, y, weights))
            if seconds > 1.5 * best[2] + 0.3:  # a tighter tolerance is slower still
                break
            if np.abs(predict(head) - optimum).max() <= AGREEMENT:
                seconds = median_seconds(partial(fitter, X, y, weights), 0.3, warm=False)
                best = min(best, (name, fitter, seconds), key=lambda found: found[2])
                break
    return *best, optimum
