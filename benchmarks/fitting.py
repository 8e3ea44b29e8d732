"""One fit, and prediction."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from harness import AbsentError, Row, check_agreement, median_seconds, side_by_side, workload
from peers import fastest_fitter, installed
from samples import generated, generated_sparse, many_levels, public, rows_of
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import logitfold as lf

FITS = {
    "1,000,000 x 50": (partial(generated, 1_000_000, 50), 4, 8),
    "50,000 x 500": (partial(generated, 50_000, 500), 2, 4),
    "horse colic": (partial(public, "horse colic"), 2, 5),
    "adult, from a frame": (partial(public, "adult"), 2, 5),
    "100,000 x 50, 5 classes": (partial(generated, 100_000, 50, 5), 2, 5),
}


def fit(table, weighted=False, C=1.0):
    """Arrays are fitted as they are, which spares the peer a scaler."""
    X, y = table()
    weights = np.random.default_rng(0).lognormal(size=len(y)) if weighted else None
    is_frame = isinstance(X, pd.DataFrame)
    peer, fitter, _, optimum = fastest_fitter(X, y, is_frame, weights, C=C)
    model = lf.LogitClassifier(C, standardize=is_frame)
    seconds, peer_seconds = side_by_side(*(partial(f, X, y, weights) for f in (model.fit, fitter)))
    check_agreement(model.predict_proba(rows_of(X, slice(len(optimum)))), optimum)
    return Row(seconds, peer, peer_seconds)


def tuned_fit(table):
    X, y = table()
    fixed, tuned = side_by_side(*(partial(lf.LogitClassifier(C).fit, X, y) for C in (1.0, "auto")))
    return Row(tuned, "logitfold at C = 1", fixed)


for name, (table, floor, goal) in FITS.items():
    workload(f"Fit, {name}", floor, goal, table=table)(fit)
for name, (table, _, _) in FITS.items():
    workload(f'Fit with C="auto", {name}', 1 / 4, 1 / 2, table=table)(tuned_fit)


@workload("predict_proba, 1,000,000 rows", 2, 10, rows=1_000_000)
@workload("predict_proba, one row", 2, 10, rows=1)
def predict(rows):
    X, y = generated(max(rows, 5_000), 50)
    solver = LogisticRegression(solver="newton-cholesky", tol=1e-10)
    peer = make_pipeline(StandardScaler(), solver).fit(X[:5_000], y[:5_000])
    ours, X = lf.LogitClassifier(1.0).fit(X[:5_000], y[:5_000]), X[:rows]
    check_agreement(ours.predict_proba(X), peer.predict_proba(X))
    seconds, peer_seconds = side_by_side(*(partial(m.predict_proba, X) for m in (ours, peer)))
    return Row(seconds, "scikit-learn pipeline", peer_seconds)


@workload("Lasso path, 10,000 x 120", 1, 2)
def lasso_path():
    if not (adelie := installed("adelie")):
        raise AbsentError("adelie is not installed")
    X, y = generated(10_000, 120)
    model = lf.LogitClassifier(1.0, l1_ratio=1.0, standardize=False)
    ours = partial(lf.path, model, X, y, held_out=False)
    found, columns = ours(), np.asfortranarray(X)

    def theirs(tol, threads):
        glm, strengths = adelie.glm.binomial(y.astype(float)), 1 / (len(y) * found.C)
        options = {"early_exit": False, "progress_bar": False, "n_threads": threads}
        return adelie.grpnet(columns, glm, lmda_path=strengths, tol=tol, irls_tol=tol, **options)

    def moves(tol):
        return X[:2_000] @ (theirs(tol, 1).betas.toarray() - found.coefs[:, 0]).T

    # A probability moves by at most a quarter of its log-odds.
    tol = next(tol for tol in 10.0 ** -np.arange(7, 20) if np.abs(moves(tol)).max() <= 4e-5)
    peer_seconds = min(median_seconds(partial(theirs, tol, threads)) for threads in (1, 2))
    loose = median_seconds(partial(theirs, 1e-7, 1))
    remark = f"adelie at its default, less accurate, tolerance: {loose:.2g} s"
    return Row(median_seconds(ours), "adelie", peer_seconds, remark)


@workload("Sparse fit, 200,000 x 100,000", 1.5, 3)
def sparse_fit():
    """Without an intercept, since LIBLINEAR would penalise it."""
    X, y = generated_sparse(200_000, 100_000, 50)
    model = lf.LogitClassifier(1.0, standardize=False, fit_intercept=False)
    seconds = median_seconds(lambda: model.fit(X, y))
    make = partial(LogisticRegression, fit_intercept=False, max_iter=5_000)
    candidates = {
        f"LIBLINEAR {name}": partial(make, solver="liblinear", dual=name == "dual")
        for name in ("dual", "primal")
    }
    peer, _, peer_seconds, optimum = fastest_fitter(X, y, False, None, candidates, intercept=False)
    check_agreement(model.predict_proba(X[: len(optimum)]), optimum)
    return Row(seconds, peer, peer_seconds)


def stored_as(convert, *shape):
    X, y = generated(*shape)
    return convert(X), y


OTHER_FITS = {
    "300,000 x 30, skewed": {"table": partial(generated, 300_000, 30, skewed=True)},
    "400,000 x 20, 0.3% events": {"table": partial(generated, 400_000, 20, shift=-7.8)},
    "100,000 rows, 2,000 levels": {"table": partial(many_levels, 100_000, 2_000)},
    "2,000,000 x 4, weighted": {"table": partial(generated, 2_000_000, 4), "weighted": True},
    "3,000 x 800, C = 0.01": {"table": partial(generated, 3_000, 800), "C": 0.01},
    "20,000 x 40, 20 classes": {"table": partial(generated, 20_000, 40, 20)},
    "5,000 x 100, 10 classes": {"table": partial(generated, 5_000, 100, 10)},
    "100 x 4": {"table": partial(generated, 100, 4)},
    "300,000 x 60, column-major": {"table": partial(stored_as, np.asfortranarray, 300_000, 60)},
    "300,000 x 60, from Polars": {"table": partial(stored_as, pl.DataFrame, 300_000, 60)},
    "300,000 x 60, from pandas": {"table": partial(stored_as, pd.DataFrame, 300_000, 60)},
    "300 x 10,000": {"table": partial(generated, 300, 10_000)},
}
for name, arguments in OTHER_FITS.items():
    workload(f"Other: fit, {name}", **arguments)(fit)
