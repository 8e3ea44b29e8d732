"""The gradient trainer against plain NumPy loops, the exact fit and scikit-learn's rules."""

import pickle
import tracemalloc

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.datasets import load_wine
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import check_estimator

import logitfold as lf
from logitfold.model.gradient.recipes import recipe
from logitfold.solve.gradient import orders

pytestmark = pytest.mark.filterwarnings("ignore::logitfold.LogitfoldWarning")

ORDERS = {
    "shuffled": orders.SHUFFLED,
    "given": orders.GIVEN,
    "once": orders.ONCE,
    "book": orders.BOOK,
}


def visits(order, rows, seed=0, epoch=0):
    found = np.empty(rows, np.uint32)
    orders.arrange(found, ORDERS[order], seed, epoch)
    return found


def table(rows=60, width=4, classes=2, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, width))
    scores = X @ random.normal(size=(width, classes)) + random.gumbel(size=(rows, classes))
    return X, scores.argmax(axis=1)


def plain_loop(Z, y, epochs, batch, order, start, rate, C=np.inf, weights=None):
    """The weights after each step. `Z` ends in the constant, which is not penalised."""
    rows, classes = len(Z), y.max() + 1
    w = np.full((Z.shape[1], 1 if classes == 2 else classes), float(start))
    truth = np.eye(classes)[y][:, -w.shape[1] :]
    weights = np.ones(rows) if weights is None else weights
    path = [w.T]
    for epoch in range(epochs):
        order_now = visits(order, rows, epoch=epoch)
        for i, first in enumerate(range(0, rows, batch)):
            chosen, step = order_now[first : first + batch], rate(epoch, i)
            scores = Z[chosen] @ w
            p = expit(scores) if classes == 2 else softmax(scores, axis=1)
            w = w + step * Z[chosen].T @ (weights[chosen, None] * (truth[chosen] - p))
            w[:-1] /= 1 + step * len(chosen) / (C * rows)
            path.append(w.T)
    return np.array(path)


def with_constant(X):
    return np.column_stack([X, np.ones(len(X))])


def all_weights(model):
    return np.column_stack([model.coef_, model.intercept_])


def annealed(epoch, i):
    return 4 / (1 + epoch + i) + 0.01


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("name", "overrides", "loop"),
    [
        ("batch", {}, (500, 60, "given", 1, lambda *_: 0.001)),
        ("stochastic", {}, (1, 1, "given", 1, lambda *_: 0.01)),
        ("annealed", {}, (150, 1, "shuffled", 1, annealed)),
        ("annealed", {"order": "book", "epochs": 9}, (9, 1, "book", 1, annealed)),
        ("online", {}, (100, 1, "once", 0, lambda *_: 0.05)),
        ("online", {"batch_size": 7, "C": 0.3}, (100, 7, "once", 0, lambda *_: 0.05, 0.3)),
        ("online", {"epochs": 2, "C": 1e-9}, (2, 1, "once", 0, lambda *_: 0.05, 1e-9)),
    ],
)
def test_recipes_match_a_plain_loop(name, overrides, loop, classes):
    X, y = table(classes=classes)
    X[3, 1] = np.nan
    model = lf.textbook(name, **overrides).fit(X, y)
    path = plain_loop(with_constant(np.nan_to_num(X)), y, *loop)
    np.testing.assert_allclose(all_weights(model), path[-1], atol=1e-9)
    history = model.history_
    assert (history.steps[0], history.steps[-1]) == (0, len(path) - 1)
    np.testing.assert_allclose(history.weights, np.squeeze(path[history.steps]), atol=1e-9)


def test_large_raw_columns_match_a_plain_loop_over_one_epoch():
    X, y = table()
    path = plain_loop(with_constant(X * 40), y, 1, 1, "given", 1, lambda *_: 0.01)
    model = lf.textbook("stochastic").fit(X * 40, y)
    np.testing.assert_allclose(all_weights(model), path[-1], atol=1e-9)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("classes", [2, 3])
def test_standardised_weighted_steps_match_a_loop_on_the_encoded_table(storage, classes):
    X, y = table(90, 5, classes)
    X[:, :3] *= (np.abs(X[:, :3]) > 0.7) * [1, 100, 0.01]
    X[:, 3], X[:, 4], X[::7, 0] = X[:, 3] + 1e7, np.digitize(X[:, 4], [-0.5, 0.5]), np.nan
    weights, gaps = np.random.default_rng(1).uniform(0.5, 2, 90), np.isnan(X[:, 0])
    numbers = X[:, :4].copy()
    numbers[gaps, 0] = np.average(X[~gaps, 0], weights=weights[~gaps])
    numbers -= np.average(numbers, axis=0, weights=weights)
    numbers /= np.sqrt(np.average(numbers**2, axis=0, weights=weights))
    Z = with_constant(np.column_stack([numbers, gaps, np.eye(3)[X[:, 4].astype(int)]]))
    in_loss = weights * np.where(y == 1, 2.0, 1.0)
    path = plain_loop(Z, y, 5, 2, "shuffled", 1, annealed, 0.5, in_loss)
    options = {"standardize": True, "missing": "indicator", "categorical": [4], "C": 0.5}
    model = lf.textbook("annealed", epochs=5, batch_size=2, class_weight={1: 2}, **options)
    model.fit(storage(X), y, weights)
    scores = np.squeeze(Z @ path.transpose(0, 2, 1))
    np.testing.assert_allclose(model.decision_function(storage(X)), scores[-1], atol=1e-6)
    each = expit(scores) if classes == 2 else softmax(scores, axis=2)
    losses = [log_loss(y, each[step], sample_weight=in_loss) for step in model.history_.steps[::50]]
    np.testing.assert_allclose(model.history_.losses[::50], losses, atol=1e-6)


def test_without_an_intercept_columns_are_scaled_but_not_centred():
    X, y = table()
    X = X * [1, 5, 9, 0.1] + 1
    model = lf.textbook("online", standardize=True, fit_intercept=False, epochs=3).fit(X, y)
    Z = np.column_stack([X / X.std(axis=0), np.zeros(60)])
    w = plain_loop(Z, y, 3, 1, "once", 0, lambda *_: 0.05)[-1, 0, :-1]
    np.testing.assert_allclose(model.coef_[0], w / X.std(axis=0), atol=1e-10)
    assert model.intercept_ == 0
    assert model.history_.terms == model.terms_


@pytest.mark.parametrize("rows", [1, 2, 7, 1000])
def test_a_permuted_epoch_visits_every_row_once(rows):
    for order in ("shuffled", "once", "given"):
        for epoch in range(3):
            assert sorted(visits(order, rows, 5, epoch)) == list(range(rows))


def test_orders_depend_on_what_they_should():
    assert (visits("once", 50, 1, 0) == visits("once", 50, 1, 8)).all()
    assert (visits("once", 50, 1, 0) != visits("once", 50, 2, 0)).any()
    assert (visits("shuffled", 50, 1, 0) != visits("shuffled", 50, 1, 1)).any()
    assert (visits("shuffled", 50, 1, 1) != visits("shuffled", 50, 2, 0)).any()
    drawn = [visits("shuffled", 4, 0, epoch) for epoch in range(12_000)]
    counts = np.unique(drawn, axis=0, return_counts=True)[1]
    assert len(counts) == 24
    assert np.abs(counts - 500).max() < 90  # four deviations


def test_the_books_order_visits_half_of_the_rows():
    drawn = visits("book", 20_000)
    assert (drawn < 20_000 - np.arange(20_000)).all()
    assert len(set(drawn)) / 20_000 == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(
    "options",
    [{}, {"batch_size": 16}, {"batch_size": "all"}, {"C": 1e-6}, {"fit_intercept": False}],
)
def test_defaults_come_near_the_exact_fit(options):
    X, y = table(300, 6, 3)
    X = X * [1e-3, 1, 1e5, 1, 1, 1] + [0, 0, 0, 1.7e9 * ("fit_intercept" not in options), 0, 0]
    model = lf.GradientClassifier(**options).fit(X, y)
    shared = {name: options[name] for name in options.keys() - {"batch_size"}}
    exact = lf.LogitClassifier(**{"C": 1.0} | shared).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), exact.predict_proba(X), atol=0.01)
    assert model.notes_ == []


def test_huge_row_weights_need_no_other_step():
    X, y = table(300)
    weights = np.random.default_rng(0).uniform(1e4, 1e6, 300)
    exact = lf.LogitClassifier(1.0).fit(X, y, weights).predict_proba(X)
    found = lf.GradientClassifier().fit(X, y, weights).predict_proba(X)
    np.testing.assert_allclose(found, exact, atol=0.01)


def test_a_wide_sparse_table_is_never_made_dense():
    X = sparse.random_array((4000, 100_000), density=1e-4, format="csr", rng=0)
    y = np.arange(4000) % 2
    lf.GradientClassifier(epochs=1).fit(X[:10], y[:10])  # compiling takes memory too
    tracemalloc.start()
    model = lf.GradientClassifier(epochs=3).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60e6  # dense, it is 3,200e6
    assert model.score(X, y) > 0.95
    assert model.history_.weights.size < 1.2e6


def test_history_is_bounded_and_ends_at_the_model():
    X, y = table()
    model = lf.GradientClassifier(epochs=20_001).fit(X * 7 + 3, y)
    history = model.history_
    assert 512 <= len(history.steps) == len(history.weights) == len(history.losses) <= 1025
    assert history.terms == ["x0", "x1", "x2", "x3", "(intercept)"]
    np.testing.assert_allclose(history.weights[-1], all_weights(model)[0])
    assert history.losses[0] == pytest.approx(np.log(2))
    assert history.losses[-1] == pytest.approx(log_loss(y, model.predict_proba(X * 7 + 3)))


def test_history_neither_follows_nor_pickles_the_training_rows():
    X, y = table()
    model, twin = (lf.textbook("batch").fit(X, y) for _ in range(2))
    saved, row = pickle.dumps(twin), X[20].tobytes()
    X[:] = 0
    assert row not in saved
    np.testing.assert_array_equal(model.history_.losses, pickle.loads(saved).history_.losses)


def test_seeds_repeat_and_differ():
    X, y = table()
    a, b, c = (lf.textbook("annealed", random_state=seed).fit(X, y).coef_ for seed in (1, 1, 2))
    assert (a == b).all()
    assert (a != c).all()


@pytest.mark.parametrize("classes", [2, 3])
def test_large_log_odds_never_overflow(classes):
    X, y = table(classes=classes)
    model = lf.textbook("online").fit(X * 1e8, y)
    assert np.abs(model.decision_function(X * 1e8)).max() > 1e10
    assert np.isfinite(model.predict_log_proba(X * 1e8)).all()
    assert np.isfinite(model.history_.losses).all()


@pytest.mark.parametrize("step", [1e6, 1e200, 1e308])
@pytest.mark.parametrize("name", ["batch", "online"])
def test_divergence_names_the_step(name, step):
    with pytest.raises(lf.LogitfoldError, match="diverged") as caught:
        lf.textbook(name, step=step).fit(*table())
    assert f"{step:g}" in str(caught.value)


def test_notes_give_the_cause_of_a_poor_fit():
    X, y = load_wine(return_X_y=True, as_frame=True)
    (note,) = lf.textbook("online").fit(X, y).notes_
    assert (note.code, note.columns[:2]) == ("unscaled", ("proline", "magnesium"))
    assert lf.textbook("online", standardize=True).fit(X, y).notes_ == []
    assert "unscaled" in [note.code for note in lf.evaluate(lf.textbook("online"), X, y).notes]
    X, y = table()
    assert [n.code for n in lf.textbook("online").fit(X * 1e-4, y).notes_] == ["unscaled"]
    assert [n.code for n in lf.textbook("online", step=20).fit(X, y).notes_] == ["unsettled"]
    X, y = table(40, 30)
    assert [n.code for n in lf.GradientClassifier(1e4).fit(X, y).notes_] == ["unsettled"]


@pytest.mark.parametrize(
    "wrong",
    [
        {"epochs": 0},
        {"epochs": 2.5},
        {"batch_size": 0},
        {"order": "random"},
        {"start": 1},
        {"step": -1},
        {"step": np.nan},
        {"schedule": None},
        {"average": "yes"},
        {"C": "auto"},
        {"l1_ratio": 0.5},
        {"speed": 3},
    ],
)
@pytest.mark.parametrize("make", [lf.textbook, recipe])
def test_a_wrong_setting_is_named(make, wrong):
    with pytest.raises(lf.LogitfoldError, match=next(iter(wrong))):
        make("batch", **wrong)


def test_recipes_are_the_estimators_settings():
    assert recipe("gradient") == lf.GradientClassifier().settings()
    assert recipe("online", epochs=3, C=2) == lf.textbook("online", epochs=3, C=2).settings()
    with pytest.raises(lf.LogitfoldError, match='"batch", "stochastic"'):
        lf.textbook("newton")


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_lazy_table_is_refused(method):
    X, y = table()
    with pytest.raises(lf.LogitfoldError, match="gradient steps"):
        getattr(lf.GradientClassifier(), method)(pl.LazyFrame(X), y)


def test_scikit_learns_checks():
    reason = "a heavy row takes one long step, and repeated rows take several short ones"
    expected = {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }
    check_estimator(lf.GradientClassifier(), expected_failed_checks=expected, on_skip=None)
