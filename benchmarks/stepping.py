"""The gradient trainers."""

import numpy as np
from harness import AbsentError, Row, check_agreement, side_by_side, workload
from peers import is_installed
from samples import generated, public, public_path
from sklearn.datasets import load_wine
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import log_loss
lazy from river import linear_model as river_models

import logitfold as lf


@workload("Five shuffled epochs, 200,000 x 20", 2, 4)
def epochs():
    X, y = generated(200_000, 20)
    ours = lf.GradientClassifier(epochs=5)
    peer = SGDClassifier("log_loss", alpha=1 / len(y), max_iter=5, tol=None, random_state=0)
    seconds, peer_seconds = side_by_side(lambda: ours.fit(X, y), lambda: peer.fit(X, y))
    losses = [log_loss(y, model.predict_proba(X)) for model in (ours, peer)]
    assert losses[0] <= losses[1] * 1.001
    return Row(
        seconds, "SGDClassifier", peer_seconds, "log loss {:.4f} against {:.4f}".format(*losses)
    )


@workload("partial_fit of one row, against River", 0, 1, peer="River")
@workload("partial_fit of one row", 20, peer="SGDClassifier")
def one_row(peer):
    X, y = generated(500, 20)
    rows = [(X[[row]], y[[row]]) for row in range(len(y))]

    def each_row(learn, rows):
        return lambda: [learn(*row) for row in rows]

    if peer == "SGDClassifier":
        theirs = each_row(SGDClassifier("log_loss").partial_fit(X, y, [0, 1]).partial_fit, rows)
    elif is_installed("river"):
        records = [(dict(enumerate(row[0].tolist())), bool(label[0])) for row, label in rows]
        theirs = each_row(river_models.LogisticRegression().learn_one, records)
    else:
        raise AbsentError("River is not installed")
    ours = each_row(lf.GradientClassifier().partial_fit(X, y).partial_fit, rows)
    seconds, peer_seconds = side_by_side(ours, theirs)
    return Row(seconds / len(rows), peer, peer_seconds / len(rows))


def plain_loop(X, y, weights, orders, step):
    """Stochastic gradient ascent as a student writes it."""
    for epoch, order in enumerate(orders):
        for place, row in enumerate(order):
            error = y[row] - 1 / (1 + np.exp(-(X[row] @ weights)))
            weights = weights + step(epoch, place) * error * X[row]
    return weights


def check_plain_loop():
    table = np.loadtxt(public_path("testSet.txt"))
    X, y = table[:, :2], table[:, 2]
    model = lf.textbook("stochastic").fit(X, y)
    plain = plain_loop(np.c_[X, np.ones(100)], y, np.ones(3), [range(100)], lambda *_: 0.01)
    check_agreement([*model.coef_[0], *model.intercept_], plain, 1e-7)


@workload("Study 1: horse colic, ten runs of 500 epochs", 100, 500)
def horse_colic():
    check_plain_loop()
    (X, y), test = public("horse colic"), np.loadtxt(public_path("horseColicTest.txt"))
    model = lf.textbook("annealed", epochs=500, fit_intercept=False)
    held = test[:, :-1], test[:, -1].astype(int)
    rng = np.random.default_rng(0)

    def one_run():
        orders = (rng.permutation(len(y)) for _ in range(500))
        plain_loop(X, y, np.ones(21), orders, lambda epoch, place: 4 / (1 + epoch + place) + 0.01)

    seconds, run = side_by_side(
        lambda: lf.evaluate(model, X, y, test=held, repeats=10).error, one_run
    )
    return Row(seconds, "NumPy loop", 10 * run)


@workload("Study 2: wine, 10-fold and leave-one-out", 100, 500)
def wine():
    check_plain_loop()
    X, y = load_wine(return_X_y=True)
    X, y, model = X[y < 2], y[y < 2], lf.textbook("online")
    terms, order = np.c_[X, np.ones(len(y))], np.random.default_rng(0).permutation(len(y))
    seconds, run = side_by_side(
        lambda: [lf.evaluate(model, X, y, cv=cv).error for cv in (10, "loo")],
        lambda: plain_loop(terms, y, np.zeros(14), [order[1:]] * 100, lambda *_: 0.05),
    )
    return Row(seconds, "NumPy loop", run * (len(y) + 9))  # ten folds visit nine tables' worth
