"""One fit, and prediction."""

from functools import partial

import numpy as np
import older_python
import pandas as pd
import polars as pl
from harness import (
    AbsentError,
    Row,
    check_agreement,
    in_turns,
    median_seconds,
    side_by_side,
    turn,
    workload,
)
from peers import adelie_path, fastest_fitter, rows_of, runner, scikit_learn
from samples import generated, generated_sparse, many_levels, public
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
    peer, optimum = fastest_fitter(X, y, is_frame, weights, C)
    model = lf.LogitClassifier(C, standardize=is_frame)
    ours, theirs = (partial(call, X, y, weights) for call in (model.fit, peer))
    if peer.is_older:
        their_turn = partial(older_python.call, turn, theirs, True)
        times = in_turns(partial(turn, ours, True), their_turn, rounds=5)
    else:
        times = side_by_side(ours, theirs)
    check_agreement(model.predict_proba(rows_of(X, slice(len(optimum)))), optimum)
    return Row(times[0], peer.name, times[1])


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
    if not (run := runner("adelie")):
        raise AbsentError("adelie is not installed")
    X, y = generated(10_000, 120)
    model = lf.LogitClassifier(1.0, l1_ratio=1.0, standardize=False)
    ours = partial(lf.path, model, X, y, held_out=False)
    found = ours()
    peer_seconds, loose = run(adelie_path, X, y, found.C, found.coefs[:, 0])
    remark = f"adelie at its default, less accurate, tolerance: {loose:.2g} s"
    return Row(median_seconds(ours), "adelie", peer_seconds, remark)


@workload("Sparse fit, 200,000 x 100,000", 1.5, 3)
def sparse_fit():
    """Without an intercept, since LIBLINEAR would penalise it."""
    X, y = generated_sparse(200_000, 100_000, 50)
    model = lf.LogitClassifier(1.0, standardize=False, fit_intercept=False)
    solvers = {
        "LIBLINEAR dual": {"solver": "liblinear", "dual": True},
        "LIBLINEAR primal": {"solver": "liblinear"},
        "scikit-learn newton-cg": {"solver": "newton-cg"},
        "scikit-learn lbfgs": {"solver": "lbfgs"},
    }
    rivals = [(name, "sklearn", partial(scikit_learn, **how)) for name, how in solvers.items()]
    peer, optimum = fastest_fitter(X, y, False, rivals=rivals, fit_intercept=False)
    seconds, peer_seconds = side_by_side(partial(model.fit, X, y), partial(peer, X, y))
    check_agreement(model.predict_proba(X[: len(optimum)]), optimum)
    return Row(seconds, peer.name, peer_seconds)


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
