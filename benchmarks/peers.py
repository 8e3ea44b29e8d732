"""The other libraries, each with its best solver and the loosest tolerance that is accurate."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import older_python
import pandas as pd
from harness import AGREEMENT, median_seconds, once
from sklearn.compose import ColumnTransformer
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

TOLERANCES = [3e-3, *10.0 ** -np.arange(3, 13)]
skipped = set()


def is_installed(module):
    return find_spec(module) is not None


@cache
def runner(module):
    """What calls a function where the peer `module` is installed, if it is anywhere."""
    if is_installed(module):
        return operator.call
    if older_python.INTERPRETER and older_python.call(is_installed, module):
        return older_python.call
    skipped.add(module)
    return None


class Glum:
    """glum, with scikit-learn's scale for C."""

    def __init__(self, C, tol):
        self.C, self.tol = C, tol

    def fit(self, X, y, sample_weight=None):
        total = len(y) if sample_weight is None else sample_weight.sum()
        self.model_ = import_module("glum").GeneralizedLinearRegressor(
            family="binomial", alpha=1 / (self.C * total), l1_ratio=0, gradient_tol=self.tol
        )
        self.model_.fit(X, y, sample_weight=sample_weight)
        return self

    def predict_proba(self, X):
        chances = self.model_.predict(X)
        return np.column_stack([1 - chances, chances])


def scikit_learn(C, tol, **options):
    return LogisticRegression(alpha=1 / C, tol=tol, max_iter=5_000, **options)


def intel(C, tol):
    return import_module("sklearnex.linear_model").LogisticRegression(C=C, tol=tol, max_iter=5_000)


def candidates(classes, terms):
    """Each peer's name, its module, and a function from C and a tolerance to its estimator."""
    names = ["newton-cg", "lbfgs"]
    if terms * classes < 2_000:
        names = ["newton-cholesky", *names, "newton-cd-gram"]
    found = [(f"scikit-learn {n}", "sklearn", partial(scikit_learn, solver=n)) for n in names]
    found.append(("scikit-learn-intelex", "sklearnex", intel))
    if classes == 2 and terms < 1_000:
        found.append(("glum", "glum", Glum))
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


@dataclass(frozen=True)
class Fitter:
    """A peer's estimator, after optional preprocessing."""

    name: str
    make: Callable
    preprocess: bool
    tol: float = 1e-12
    seconds: float = np.inf
    """Of a fit to the whole table."""
    is_older: bool = False
    """It runs in the older Python."""

    def __call__(self, X, y, weights=None):
        """Fit, and return the function that gives probabilities."""
        if not self.preprocess:
            return self.make(tol=self.tol).fit(X, y, sample_weight=weights).predict_proba
        encoder = preprocessing(X)
        model = self.make(tol=self.tol).fit(encoder.fit_transform(X), y, sample_weight=weights)
        return lambda rows: model.predict_proba(encoder.transform(rows))


def fastest_fitter(X, y, preprocess, weights=None, C=1.0, rivals=None, **options):
    """The fastest peer, and the optimum's probabilities for the first rows."""
    head = rows_of(X, slice(20_000))
    terms = preprocessing(X).fit_transform(head).shape[1] if preprocess else X.shape[1]
    exact = "newton-cholesky" if terms < 1_000 else "newton-cg"
    best = Fitter(exact, partial(scikit_learn, C, solver=exact, **options), preprocess)
    optimum = best(X, y, weights)(head)
    for name, module, make in rivals or candidates(int(y.max()) + 1, terms):
        if run := runner(module):
            fitter = Fitter(name, partial(make, C, **options), preprocess)
            fitter = run(_loosest, fitter, X, y, weights, optimum, best.seconds)
            if fitter.seconds < best.seconds:
                best = replace(fitter, is_older=run is older_python.call)
    return best, optimum


def _loosest(fitter, X, y, weights, optimum, time_to_beat):
    """The fitter at the loosest tolerance that is accurate enough, with its time."""
    fitter.make(tol=1e-3)  # imports the peer
    for tol in TOLERANCES:
        trial = replace(fitter, tol=tol)
        seconds, predict = once(partial(trial, X, y, weights))
        if seconds > 1.5 * time_to_beat + 0.3:  # a tighter tolerance is slower still
            break
        if np.abs(predict(rows_of(X, slice(len(optimum)))) - optimum).max() <= AGREEMENT:
            return replace(trial, seconds=median_seconds(partial(trial, X, y, weights), 0.3, False))
    return fitter


def refits(fitter, X, y, held_sets):
    """The mean seconds for one training set, and each held-out set's probabilities."""

    def refit(held):
        rest = np.delete(np.arange(len(y)), held)
        return fitter(rows_of(X, rest), y[rest])(rows_of(X, held))

    refit(held_sets[0])
    seconds, probabilities = zip(*(once(partial(refit, held)) for held in held_sets), strict=True)
    return float(np.mean(seconds)), probabilities


def adelie_path(X, y, Cs, coefs):
    """adelie's seconds for a path as accurate as `coefs`, and at its default tolerance."""
    adelie, columns = import_module("adelie"), np.asfortranarray(X)

    def path(tol, threads):
        glm, strengths = adelie.glm.binomial(y.astype(float)), 1 / (len(y) * Cs)
        options = {"early_exit": False, "progress_bar": False, "n_threads": threads}
        return adelie.grpnet(columns, glm, lmda_path=strengths, tol=tol, irls_tol=tol, **options)

    def moves(tol):
        return X[:2_000] @ (path(tol, 1).betas.toarray() - coefs).T

    # A probability moves by at most a quarter of its log-odds.
    tol = next(t for t in 10.0 ** -np.arange(7, 20) if np.abs(moves(t)).max() <= 4 * AGREEMENT)
    accurate = min(median_seconds(partial(path, tol, threads)) for threads in (1, 2))
    return accurate, median_seconds(partial(path, 1e-7, 1))


def rows_of(X, rows):
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]
