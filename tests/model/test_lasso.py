import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import logitfold as lf
from logitfold.estimators.path import path
from logitfold.model.dataset import as_dataset
from logitfold.model.inner_folds import inner_folds
from logitfold.solve.lasso import proximal as lasso

pytestmark = pytest.mark.filterwarnings("ignore::logitfold.LogitfoldWarning")


def table(rows, columns, classes=2, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns))
    X[:, 1:] += 0.8 * X[:, :-1]
    scores = X[:, :4] @ random.normal(size=(4, classes))
    return X, (scores + random.gumbel(size=scores.shape)).argmax(axis=1)


def fit(X, y, C="auto", l1_ratio=1.0, sample_weight=None, groups=None, **options):
    return lf.LogitClassifier(C, l1_ratio=l1_ratio, **options).fit(X, y, sample_weight, groups)


def violation(model, X, y, terms, scales, weights=1.0):
    """How far the optimality conditions are from holding, in units of the penalty."""
    residuals = (model.predict_proba(X) - (y[:, None] == model.classes_)).T * weights
    gradient = model.C_ * residuals[-len(model.coef_) :] @ terms / scales
    coefs, ratio = model.coef_ * scales, model.l1_ratio
    gradient += (1 - ratio) * coefs
    gaps = np.where(coefs != 0, abs(gradient + ratio * np.sign(coefs)), abs(gradient) - ratio)
    return max(gaps.max(), model.C_ * abs(residuals.sum(axis=1)).max() * model.fit_intercept)


@pytest.fixture(params=["gram", "sweeps"])
def either_solver(request, monkeypatch):
    if request.param == "sweeps":
        monkeypatch.setattr(lasso, "_LARGEST_GRAM", 0)


def test_matches_glmnet(data, reference):
    heart = pl.read_csv(data / "SAheart.data", infer_schema=False)
    heart = heart.with_columns(pl.col("famhist") == "Present")
    heart = heart.with_columns(pl.col(pl.String).str.strip_chars()).cast(pl.Float64)
    fits = reference("saheart_glmnet")["fits"]
    assert len(fits) == 6
    for known in fits:
        C = 1 / (len(heart) * known["lambda"])
        model = fit(heart.drop("row.names", "chd"), heart["chd"], C, known["alpha"])
        found = np.append(model.intercept_, model.coef_)
        np.testing.assert_allclose(found, known["coef"], atol=1e-5, rtol=0)
        assert np.count_nonzero(model.coef_) == known["nonzero"]


@pytest.mark.usefixtures("either_solver")
@pytest.mark.parametrize("classes", [2, 3, 4])
@pytest.mark.parametrize("shape", [(200, 12), (40, 300)])
@pytest.mark.parametrize(("C", "ratio", "intercept"), [(0.2, 1, 1), (20, 1, 1), (1, 0.3, 0)])
def test_is_optimal(shape, classes, C, ratio, intercept):
    X, y = table(*shape, classes)
    X = X * np.geomspace(1e-3, 1e3, shape[1])
    weights = np.random.default_rng(0).integers(1, 4, len(y))
    model = fit(X, y, C, ratio, weights, fit_intercept=bool(intercept), class_weight={0: 2.0})
    scales = X.repeat(weights, axis=0).std(axis=0)
    assert violation(model, X, y, X, scales, weights * np.where(y == 0, 2, 1)) < 1e-5
    assert C > 1 or (model.coef_ == 0).any() or shape[1] == 12


@pytest.mark.parametrize(("classes", "ratio"), [(2, 1.0), (3, 1.0), (3, 0.5)])
def test_matches_scikit_learn(classes, ratio):
    X, y = table(150, 8, classes)
    peer = LogisticRegression(alpha=10, l1_ratio=ratio, solver="saga", tol=1e-11, max_iter=10**5)
    peer.fit(X, y)
    model = fit(X, y, 0.1, ratio, standardize=False)
    np.testing.assert_allclose(model.coef_, peer.coef_, atol=1e-6)
    np.testing.assert_allclose(model.intercept_, peer.intercept_, atol=1e-6)
    np.testing.assert_array_equal(model.coef_ == 0, peer.coef_ == 0)
    assert (model.coef_ == 0).any()


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("intercept", [True, False])
def test_penalises_the_filled_number_and_its_flag(store, intercept):
    X, y = table(300, 6)
    random = np.random.default_rng(1)
    X[:, 1] *= random.random(300) < 0.5
    X[:, 2] += 50
    X[:, :3][random.random((300, 3)) < np.where(y[:, None], [0.4, 0.1, 0.1], 0.1)] = np.nan
    terms = np.hstack([np.where(np.isnan(X), np.nanmean(X, axis=0), X), np.isnan(X[:, :3])])
    scales = np.append(terms[:, :6].std(axis=0), np.ones(3))
    model = fit(store(X), y, 0.3, fit_intercept=intercept)
    assert violation(model, X, y, terms, scales) < 1e-6
    assert model.coef_[0, 6] != 0
    assert (model.coef_[0, 7:] == 0).any()


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_units_offsets_and_constants_do_not_matter(store):
    X, y = table(120, 6)
    moved = np.hstack([X * [1e-8, 1, 1e8, 1, 1, 1] + [0, 1.7e6, 0, 0, 0, 0], np.full((120, 1), 3)])
    plain, model = fit(X, y), fit(store(moved), y)
    np.testing.assert_allclose(model.predict_proba(moved), plain.predict_proba(X), atol=1e-6)
    assert model.coef_[0, -1] == 0


def test_a_fold_may_store_a_sparse_column_in_full_where_the_table_does_not():
    X, y = table(80, 5)
    X[:, 0] += 10
    X[3, 0] = 0
    model = lf.LogitClassifier(l1_ratio=1)
    np.testing.assert_allclose(
        path(model, sparse.csr_array(X), y, Cs=8).losses, path(model, X, y, Cs=8).losses, atol=1e-4
    )


def test_keeps_one_of_two_identical_columns():
    X, y = table(200, 5)
    model = fit(np.hstack([X, X]), y, 1.0)
    np.testing.assert_allclose(model.coef_[:, :5], fit(X, y, 1.0).coef_, atol=1e-6)
    assert not model.coef_[:, 5:].any()


@pytest.mark.parametrize("C", [1e-50, 1e8, 1e30])
def test_extreme_penalties_on_separated_classes(C):
    X, _ = table(50, 4)
    y = X[:, 0] > 0.3
    model = fit(X, y, C)
    assert (model.predict(X) == y).all() if C > 1 else not model.coef_.any()


def test_a_table_with_nothing_to_learn():
    model = fit(np.ones((12, 3)), np.arange(12) % 3 == 0)
    np.testing.assert_allclose(model.predict_proba(np.ones((1, 3))), [[2 / 3, 1 / 3]])


def test_weights_are_repeated_rows():
    X, y = table(80, 10, 3)
    counts = np.arange(80) % 3
    repeated = fit(X.repeat(counts, axis=0), y.repeat(counts), 0.5)
    np.testing.assert_allclose(fit(X, y, 0.5, 1, counts).coef_, repeated.coef_, atol=1e-6)


@pytest.mark.parametrize("cv", [4, "loo"])
@pytest.mark.parametrize("grouped", [False, True])
def test_evaluation_equals_fresh_fits(cv, grouped):
    X, y = table(36, 8, 3)
    X[::7, 0] = np.nan
    X = pl.DataFrame(X).with_columns(level=pl.Series([*"abc" * 11, *"xyz"]))
    groups = np.arange(36) // 2 if grouped else None
    units = groups if grouped else np.arange(36)
    folds = units % 4 if cv == 4 else units
    splits = [(np.flatnonzero(folds != f), np.flatnonzero(folds == f)) for f in np.unique(folds)]
    model = lf.LogitClassifier(l1_ratio=1)
    found = lf.evaluate(model, X, y, cv=splits if cv == 4 else cv, groups=groups).probabilities
    for train, test in splits[-6:]:
        fresh = fit(X[train], y[train], groups=groups[train] if grouped else None)
        np.testing.assert_allclose(found[test], fresh.predict_proba(X[test]), atol=1e-6)


def test_tuning_on_noise_is_not_flattered():
    errors, leaked = [], []
    for seed in range(6):
        X, y = np.random.default_rng(seed).normal(size=(60, 2000)), np.arange(60) % 2
        model = lf.LogitClassifier(l1_ratio=1)
        errors.append(lf.evaluate(model, X, y, cv=5).error.value)
        selected = fit(X, y, 1.0).coef_[0] != 0
        leaked.append(lf.evaluate(model, X[:, selected], y, cv=5).error.value)
    assert 0.43 < np.mean(errors) < 0.57
    assert np.mean(leaked) < 0.3


def test_tuning_finds_a_sparse_signal():
    X, y = table(1150, 1000)
    model = fit(X[:150], y[:150])
    assert model.coef_[0, :4].any()
    assert np.count_nonzero(model.coef_) < 60
    ridge = lf.LogitClassifier().fit(X[:150], y[:150])
    assert model.score(X[150:], y[150:]) > ridge.score(X[150:], y[150:]) + 0.05


def test_tuning_keeps_groups_together():
    X, y = np.random.default_rng(0).normal(size=(40, 60)), np.arange(40) % 2
    X, y, groups = X.repeat(5, axis=0), y.repeat(5), np.arange(40).repeat(5)
    assert fit(X, y, groups=groups).C_ < fit(X, y).C_ / 100


@pytest.mark.parametrize("classes", [2, 3])
def test_path_equals_separate_fits(classes):
    X, y = table(120, 9, classes)
    X = X * np.arange(1, 10)
    model = lf.LogitClassifier(l1_ratio=0.8)
    found = path(model, X, y, Cs=30)
    assert found.nonzero[0] == 0 < found.nonzero[1]
    assert found.nonzero[-1] == len(found.terms) == 9
    assert found.chosen == fit(X, y, l1_ratio=0.8).C_
    folds = inner_folds(model.settings(), as_dataset(X, y))
    for point in (2, 9, 20):
        C, loss = found.C[point], 0.0
        coefs = fit(X, y, C, 0.8).coef_ * X.std(axis=0)
        np.testing.assert_allclose(found.coefs[point], coefs, atol=1e-5)
        for held in folds == np.arange(5)[:, None]:
            logs = fit(X[~held], y[~held], C, 0.8).predict_log_proba(X[held])
            loss -= logs[np.arange(held.sum()), y[held]].sum() / len(y)
        assert found.losses[point] == pytest.approx(loss, abs=1e-4)


def test_path_arguments():
    X, y = table(40, 5)
    model = lf.LogitClassifier(l1_ratio=1)
    found = path(model, X, y, Cs=[1, 1e-9, 0.1], held_out=False)
    assert (found.C.tolist(), found.losses, found.chosen) == ([1e-9, 0.1, 1], None, None)
    for Cs in (1, [], [0.0], [np.inf], "many", [[1.0]], 10**9):
        with pytest.raises(lf.LogitfoldError, match="Cs"):
            path(model, X, y, Cs=Cs)
    with pytest.raises(lf.LogitfoldError, match="l1_ratio"):
        path(lf.LogitClassifier(), X, y)
    with pytest.raises(TypeError, match="LogitClassifier"):
        path(LogisticRegression(), X, y)


def test_a_streamed_table_is_refused():
    X, y = table(40, 5)
    with pytest.raises(lf.LogitfoldError, match="lasso is not offered"):
        fit(pl.DataFrame(X).lazy(), y)
