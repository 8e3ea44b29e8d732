import tracemalloc

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import logitfold as lf
from logitfold.model import train, wide
from logitfold.model.dataset import as_dataset
from logitfold.model.resampling import held_out as resample
from logitfold.model.settings import Settings

pytestmark = pytest.mark.filterwarnings("ignore::logitfold.LogitfoldWarning")


def table(rows, columns, classes=2, seed=0, density=1.0):
    random = np.random.default_rng(seed)
    factors = random.normal(size=(rows, 3))
    X = random.normal(size=(rows, columns)) + 0.3 * factors @ random.normal(size=(3, columns))
    scores = factors @ random.normal(size=(3, classes)) * 1.5
    y = (scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    return X * (random.random(X.shape) < density), y


def awkward(rows, columns, classes):
    """Gaps, units, a constant, a category with rare levels, and two identical rows."""
    X, y = table(rows, columns, classes)
    X[::5, 0], X[3, 1], X[:, 2], X[11] = np.nan, np.nan, 7.0, X[12]
    X[:, 3] = X[:, 3] * 1e5 + 1.7e9
    levels = (np.random.default_rng(1).random(rows) ** 3 * 25).astype(int)
    return pl.DataFrame(X).with_columns(level=pl.Series(levels).cast(pl.String)), y


def fit(X, y, C="auto", sample_weight=None, groups=None, **options):
    return lf.LogitClassifier(C, **options).fit(X, y, sample_weight, groups)


def assert_same(left, right):
    np.testing.assert_allclose(left, right, atol=1e-6, rtol=0)


def assert_equals_refits(held, X, y, folds, weights=None, groups=None, **options):
    for fold in np.unique(folds):
        kept, out = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        own = (None if part is None else part[kept] for part in (weights, groups))
        fresh = lf.LogitClassifier(**options).fit(X[kept], y[kept], *own)
        assert held.C[fold] == pytest.approx(fresh.C_, rel=1e-12)
        assert_same(np.exp(held.log_probabilities[out]), fresh.predict_proba(X[out]))


@pytest.fixture
def low_limit(monkeypatch):
    """Small tables take the routes of very large ones."""
    monkeypatch.setattr(wide, "LARGEST_HESSIAN", 40)
    monkeypatch.setattr(wide, "_CHEAP_KERNEL", 0)


OPTIONS = [{}, {"standardize": False}, {"class_weight": "balanced"}, {"missing": "zero"}]


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize(("classes", "C"), [(2, "auto"), (3, "auto"), (2, 100.0)])
def test_row_space_equals_the_hessian(monkeypatch, classes, C, options):
    X, y = awkward(70, 260, classes)
    weights = np.arange(50) % 3 + 1
    found = fit(X[:50], y[:50], C, weights, **options)
    monkeypatch.setattr(train, "is_wide", lambda _: False)
    plain = fit(X[:50], y[:50], C, weights, **options)
    assert found.C_ == plain.C_
    assert_same(found.predict_proba(X), plain.predict_proba(X))


@pytest.mark.usefixtures("low_limit")
@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize(("classes", "C"), [(2, 0.01), (4, 1.0), (2, 1e4)])
@pytest.mark.parametrize("shape", [(400, 30), (90, 150)])
def test_conjugate_gradients_equal_the_hessian(monkeypatch, shape, classes, C, options):
    X, y = awkward(*shape, classes)
    weights = np.arange(len(y) - 20) % 3 + 1
    found = fit(X[20:], y[20:], C, weights, **options)
    monkeypatch.setattr(train, "is_wide", lambda _: False)
    plain = fit(X[20:], y[20:], C, weights, **options)
    assert_same(found.predict_proba(X), plain.predict_proba(X))


@pytest.mark.parametrize(("rows", "classes"), [(100, 2), (100, 3), (700, 2), (700, 3)])
@pytest.mark.parametrize("intercept", [True, False])
def test_matches_scikit_learn(rows, classes, intercept):
    X, y = table(rows + 50, 2100, classes, density=0.02)
    X = sparse.csr_array(X)
    peer = LogisticRegression(solver="newton-cg", tol=1e-12, fit_intercept=intercept)
    model = fit(X[:rows], y[:rows], 1.0, standardize=False, fit_intercept=intercept)
    assert_same(model.predict_proba(X), peer.fit(X[:rows], y[:rows]).predict_proba(X))


def test_a_category_with_50_000_levels_beside_correlated_numbers():
    random = np.random.default_rng(0)
    X = random.normal(size=(80_000, 5)) * 0.05 + random.normal(size=(80_000, 1))
    codes = np.append(np.arange(50_000), random.integers(0, 30, 30_000))
    y = 10 * (X[:, 0] - X[:, 1]) + codes % 3 + random.logistic(size=80_000) > 1
    frame = pl.DataFrame(X).with_columns(level=pl.Series(codes).cast(pl.String).str.zfill(5))
    model = fit(frame, y, 1.0)
    residuals, coefs = model.predict_proba(frame)[:, 1] - y, model.coef_[0]
    # At the optimum each coefficient is -C times its gradient, and the levels' add up to 0.
    assert_same(coefs[5:], -np.bincount(codes, residuals))
    assert abs(coefs[5:].mean()) < 1e-7
    assert abs(residuals @ X + coefs[:5] * X.var(axis=0)).max() < 1e-4


@pytest.mark.parametrize(
    ("rows", "levels", "options"),
    [
        (300, 20, {}),
        (60, 400, {}),
        (2300, 100_000, {"C": 0.5}),
        (300, 20, {"l1_ratio": 0.5}),
        (300, 20, {"l1_ratio": 1.0, "C": 0.5}),
    ],
)
def test_dense_sparse_and_coded_storage_agree(rows, levels, options):
    X, y = table(rows, 300 if rows == 60 else 4, density=0.7)
    codes = np.unique(np.random.default_rng(0).integers(0, levels, rows), return_inverse=True)[1]
    y[codes % 5 == 0] = 1
    dense = np.hstack([X, np.eye(codes.max() + 1)[codes]])
    coded = pl.DataFrame(X).with_columns(level=pl.Series(codes).cast(pl.String).str.zfill(5))
    model = lf.LogitClassifier(standardize=False, **options)
    found = []
    for stored in (sparse.csr_array(dense), dense, coded):
        model.fit(stored, y)
        held = lf.evaluate(model, stored, y, cv=3).probabilities
        found.append((model.C_, model.coef_, model.intercept_, held))
    for first, *others in zip(*found, strict=True):
        for other in others:
            assert_same(first, other)


def wide_tables():
    X, y = table(40, 400)
    yield "plain", X, y
    yield "noise", X, np.arange(40) % 2
    yield "rare events", X, (np.arange(40) % 8 == 0).astype(int)
    yield "skewed", np.exp(X), y
    yield "sparse", sparse.csr_array(table(40, 400, density=0.06)[0]), y
    spoilt = X.copy()
    spoilt[5, 0], spoilt[:, 1], spoilt[6, 1], spoilt[7], spoilt[8] = 1e9, 2, 3, X[9], 30 * X[8]
    yield "outliers", spoilt, y
    yield "levels", pl.DataFrame(X).with_columns(level=pl.Series([*"ab" * 19, *"cd"])), y


@pytest.mark.parametrize(("name", "X", "y"), [pytest.param(*t, id=t[0]) for t in wide_tables()])
@pytest.mark.parametrize("C", ["auto", 1.0])
def test_leave_one_out_in_the_row_space_equals_refits(name, X, y, C):
    held = resample.hold_out_rows(Settings(C), as_dataset(X, y))
    assert_equals_refits(held, X, y, np.arange(40), C=C)
    assert name in ("skewed", "sparse", "outliers") or held.counts["refined"] > 20


@pytest.mark.parametrize("options", [*OPTIONS[1:3], {"fit_intercept": False}])
def test_leave_one_out_in_the_row_space_with_weights(options):
    X, y = table(40, 400)
    weights = np.arange(40) % 3 + 0.5
    held = resample.hold_out_rows(Settings(**options), as_dataset(X, y, weights))
    assert_equals_refits(held, X, y, np.arange(40), weights, **options)
    assert held.counts["refined"] > 20


@pytest.mark.parametrize(("classes", "C"), [(2, 0.3), (3, 0.3), (3, "auto")])
def test_leave_one_out_with_gaps_or_more_classes(classes, C):
    X, y = awkward(30, 260, classes)
    held = resample.hold_out_rows(Settings(C), as_dataset(X, y))
    assert_equals_refits(held, X, y, np.arange(30), C=C)


@pytest.mark.usefixtures("low_limit")
@pytest.mark.parametrize("C", [0.3, "auto"])
@pytest.mark.parametrize(("classes", "grouped"), [(2, False), (3, False), (2, True)])
def test_folds_without_a_hessian_equal_refits(C, classes, grouped):
    X, y = awkward(200, 40, classes)
    groups = np.arange(200) // 2 if grouped else None
    folds = np.arange(200) // 2 % 4
    held = resample.hold_out_folds(Settings(C), as_dataset(X, y, groups=groups), folds)
    assert_equals_refits(held, X, y, folds, groups=groups, C=C)
    assert held.counts["shared"] == (0 if C == "auto" else 4)


@pytest.mark.usefixtures("low_limit")
@pytest.mark.parametrize(("rows", "levels"), [(41, 41), (44, 44), (120, 38), (120, 42)])
def test_the_rule_for_C_follows_the_training_rows_across_a_limit(rows, levels):
    X, y = table(rows, 3)
    codes = np.minimum(np.arange(rows), levels - 1)
    X = pl.DataFrame(X).with_columns(level=pl.Series(codes).cast(pl.String))
    folds = np.minimum(np.arange(rows) // 2 if rows < 50 else np.arange(rows) // 5, 6)
    folds[folds == 6] = np.arange((folds == 6).sum()) % 3 + 6
    assert wide.is_wide_shape(rows, 1, levels + 4)
    assert_equals_refits(resample.hold_out_folds(Settings(), as_dataset(X, y), folds), X, y, folds)


@pytest.mark.parametrize("options", [{"C": 0.3}, {}, {"l1_ratio": 1.0}])
def test_bootstrap_draws_equal_refits(options):
    X, y = table(40, 300)
    counts = np.random.default_rng(0).multinomial(40, np.ones(40) / 40, 3).T
    draws = resample.fit_draws(Settings(**options), as_dataset(X, y), counts)
    for draw, times in enumerate(counts.T):
        C = fit(X[times > 0], y[times > 0], **options).C_
        fresh = fit(X, y, **{**options, "C": C}, sample_weight=times)
        assert_same(np.exp(draws.log_probabilities[draw]), fresh.predict_proba(X))


def test_a_streamed_table_needs_no_hessian(low_limit):
    X, y = awkward(200, 45, 2)
    assert_same(fit(X.lazy(), y).predict_proba(X), fit(X, y).predict_proba(X))


def test_a_table_of_constants():
    model = fit(np.ones((12, 300)), np.arange(12) % 3 == 0)
    assert_same(model.predict_proba(np.zeros((1, 300))), [[2 / 3, 1 / 3]])


@pytest.mark.parametrize("options", [{"C": 1e-3}, {"C": 0.01, "l1_ratio": 1.0}])
def test_a_sparse_table_is_never_made_dense(options):
    random = np.random.default_rng(0)
    X = sparse.random_array((20_000, 10_000), density=0.005, format="csr", rng=random)
    y = X @ random.normal(size=10_000) > 0
    fit(X[:3000], y[:3000], **options)  # compiling takes memory too
    tracemalloc.start()
    fit(X, y, **options)
    added = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert added < 2 * (X.data.nbytes + X.indices.nbytes)


def test_results_do_not_depend_on_threads():
    X, y = table(60, 10_000)
    one, two = (resample.hold_out_rows(Settings(n_jobs=n), as_dataset(X, y)) for n in (1, 2))
    np.testing.assert_array_equal(one.log_probabilities, two.log_probabilities)


def test_the_cost_of_leave_one_out_follows_the_route():
    def seconds(X, **options):
        dataset = as_dataset(X, np.arange(X.shape[0]) % 2)
        return resample.leave_one_out_seconds(Settings(**options), dataset)

    few_rows = np.zeros((200, 20_000))
    assert seconds(few_rows) < 5
    assert seconds(few_rows, l1_ratio=1.0) > 30
    assert seconds(np.full((200, 20_000), np.nan)) > 5 * seconds(few_rows)
    assert seconds(sparse.eye_array(50_000, format="csr"), C=1.0) > 30
