"""C = inf: the limit of ridge, separation, and Firth's method for resamples."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy import sparse
from scipy.special import expit, softmax
from unpenalised_oracles import least, objective, raised_margins, with_intercept

import logitfold as lf
from logitfold.model.dataset import as_dataset
from logitfold.model.resampling.held_out import fit_draws
from logitfold.model.settings import Settings
from logitfold.model.train import train

NO_PENALTY = Settings(C=np.inf)


def fit(X, y, **options):
    return lf.LogitClassifier(C=np.inf, **options).fit(X, y)


def separation(X, y, **options):
    with pytest.raises(lf.SeparationError) as caught:
        fit(X, y, **options)
    return caught.value


def overlapping(rows=200, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 3))
    return X, (random.random(rows) < expit(X @ [1.0, -1.0, 0.5])).astype(int)


def small_table(seed):
    """Few distinct values, so that ties and every kind of separation are common."""
    random = np.random.default_rng(seed)
    rows, classes = random.integers(8, 30), 2 + seed % 2
    X = random.integers(0, random.integers(2, 5), (rows, 3)).astype(float)
    scores = X @ random.normal(size=(3, classes)) * 1.5
    y = (scores - scores.mean(axis=0) + random.gumbel(size=scores.shape)).argmax(axis=1)
    y[:classes] = np.arange(classes)
    return X, y


@pytest.mark.parametrize("seed", range(60))
def test_separation_agrees_with_one_large_linear_program(seed):
    X, y = small_table(seed)
    share = raised_margins(with_intercept(X), y)
    rescaled = X * [2.0**-20, 1, 2.0**20] + [0, 1.7e9, 0]
    notes = train(NO_PENALTY, as_dataset(rescaled, y), firth_if_separated=True).notes
    assert [note.code for note in notes] == ["separated"] * (share > 0)
    if share == 0:
        fit(rescaled, y)
        return
    error = separation(rescaled, y)
    assert ("quasi" not in str(error)) == (share == 1)
    named = [int(name[1:]) for name in error.columns]
    assert raised_margins(with_intercept(X[:, named]), y) == share


def test_only_the_columns_to_blame_are_named():
    X, y = overlapping(400)
    rare = (np.arange(400) % 20 == 0) & (y == 1)
    part = np.random.default_rng(1).integers(0, 5, 400)
    hidden = (np.arange(400) % 20 == 1) & (y == 0)
    table = pl.DataFrame(X).with_columns(
        level=np.where(rare, "rare", "usual"), part=part, total=part + hidden
    )
    error = separation(table, y)
    assert set(error.columns) == {"level", "part", "total"}
    assert "quasi-completely" in str(error)
    assert "Give C a finite value" in str(error)


def test_complete_separation_by_one_column_among_others():
    X, _ = overlapping()
    error = separation(X, X[:, 1] > 0.3)
    assert error.columns == ("x1",)
    assert 'are completely separated by "x1"' in str(error)


def test_columns_that_separate_together_are_picked_from_many():
    X = np.random.default_rng(0).normal(size=(3000, 30))
    assert set(separation(X, X[:, 4] + X[:, 9] > 0).columns) == {"x4", "x9"}


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_few_separated_rows_are_found_in_a_tall_table(form):
    X, y = overlapping(30_000)
    flag = np.zeros(len(y))
    flag[np.flatnonzero(y)[[7, 9000]]] = 1
    assert separation(form(np.column_stack([X, flag])), y).columns == ("x3",)


def test_without_an_intercept_only_the_sign_can_separate():
    x, y = np.arange(1.0, 9)[:, None], np.arange(8) > 3
    assert np.isfinite(fit(x, y, fit_intercept=False).coef_).all()
    assert separation(x - 4.5, y, fit_intercept=False).columns == ("x0",)


@pytest.mark.parametrize("size", [1e6, 1e12, 1e30, 1e90])
def test_a_huge_value_is_not_separation(size):
    X, y = overlapping()
    model = fit(np.vstack([X, [size, 0, 0]]), np.append(y, 1))
    assert model.coef_[0] == pytest.approx(sm.Logit(y, with_intercept(X)).fit(disp=0).params[1:])


def test_huge_values_in_one_row_do_not_make_columns_redundant():
    X, y = overlapping()
    X[:, 1] = 0.1 * X[:, 0] - X[:, 1]
    model = fit(np.vstack([X, [1e7, 1e7, 0]]), np.append(y, 1))
    assert model.coef_[0] == pytest.approx(fit(X, y).coef_[0])


@pytest.mark.parametrize("overlap", [1e-3, 1e-6])
def test_the_slightest_overlap_is_fitted(overlap):
    x = np.append(np.linspace(-1, 1, 40), [overlap, -overlap])
    y = np.append(x[:40] > 0, [False, True])
    residuals = y - fit(x[:, None], y).predict_proba(x[:, None])[:, 1]
    assert abs(residuals @ x) < 1e-6 * overlap


def test_more_terms_than_rows_and_too_many_terms():
    random = np.random.default_rng(0)
    assert "for 40 rows" in str(separation(random.normal(size=(40, 20_000)), np.arange(40) % 2))
    X = sparse.random_array((3000, 100_000), density=1e-4, rng=random)
    with pytest.raises(lf.LogitfoldError, match=r"100,001 coefficients.*finite"):
        fit(X, np.arange(3000) % 2)
    with pytest.raises(lf.LogitfoldError, match="cannot tell apart"):
        lf.evaluate(lf.LogitClassifier(C=np.inf), random.normal(size=(40, 3000)), np.arange(40) % 2)


@pytest.mark.parametrize("classes", [2, 3])
def test_redundant_terms_and_unseen_levels_follow_the_limit_of_ridge(classes):
    X, _ = overlapping(300)
    random = np.random.default_rng(2)
    y = (X[:, :classes] + random.gumbel(size=(300, classes))).argmax(axis=1)
    table = pl.DataFrame({"a": X[:, 0], "b": X[:, 1], "sum": 3 * X[:, 0] + X[:, 1], "flat": 7.0})
    table = table.with_columns(level=random.choice(list("pqr"), 300))
    new = table.head(20).with_columns(sum=0.0, level=pl.lit("new"))
    with pytest.warns(lf.LogitfoldWarning):
        found, ridge = (
            lf.LogitClassifier(C=C).fit(table, y).predict_proba(new) for C in (np.inf, 1e7)
        )
    assert found == pytest.approx(ridge, abs=1e-6)


def plain_refit(X, y, held):
    """Probabilities from a direct search, by Firth's method if the rows are separated."""
    terms = with_intercept(X)
    function = objective(terms, y, firth=raised_margins(terms, y) > 0)
    _, coefs = least(function, np.zeros(y.max() * terms.shape[1]))
    scores = with_intercept(held) @ coefs.reshape(y.max(), -1).T
    return softmax(np.column_stack([np.zeros(len(held)), scores]), axis=1)


def fragile_table(classes):
    """Without one row the third column separates; without that row's twins it is constant."""
    random = np.random.default_rng(classes)
    X = random.normal(size=(45, 3))
    y = (X[:, :classes] + 2 * random.gumbel(size=(45, classes))).argmax(axis=1)
    X[:, 2], y[:4] = np.arange(45) < 4, [0, 1, classes - 1, classes - 1]
    return X, y


@pytest.mark.parametrize("classes", [2, 3])
def test_leave_one_out_refits_separated_rows_with_firth(classes):
    X, y = fragile_table(classes)
    result = lf.evaluate(lf.LogitClassifier(C=np.inf), X, y, cv="loo")
    for row in range(8):
        others = np.arange(45) != row
        expected = plain_refit(X[others], y[others], X[[row]])[0]
        assert result.probabilities[row] == pytest.approx(expected, abs=1e-6)
    assert [note.columns for note in result.notes if note.code == "separated"] == [("x2",)]


@pytest.mark.parametrize("classes", [2, 3])
def test_folds_that_are_separated_or_lose_a_term(classes):
    X, y = fragile_table(classes)
    rows = np.arange(45)
    for first, columns in ((rows < 4, [0, 1]), (rows == 0, [0, 1, 2])):
        folds = np.where(first, 0, np.where(rows < 4, 1, rows % 5))
        pairs = [(rows[folds != fold], rows[folds == fold]) for fold in range(5)]
        result = lf.evaluate(lf.LogitClassifier(C=np.inf), X, y, cv=pairs)
        training, held = pairs[0]
        expected = plain_refit(X[training][:, columns], y[training], X[held][:, columns])
        assert result.probabilities[held] == pytest.approx(expected, abs=1e-6)


def test_bootstrap_draws_equal_repeated_rows():
    X, y = fragile_table(2)
    counts = np.random.default_rng(5).multinomial(45, np.full(45, 1 / 45), 8).T
    draws = fit_draws(NO_PENALTY, as_dataset(X, y), counts)
    assert not draws.failed.any()
    assert "separated" in [note.code for note in draws.notes]
    for logs, count in zip(draws.log_probabilities, counts.T, strict=True):
        rows = np.repeat(np.arange(45), count)
        varied = np.ptp(X[rows], axis=0) > 0
        expected = plain_refit(X[rows][:, varied], y[rows], X[:, varied])
        assert np.exp(logs) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "file"), [("testset_glm", "testSet.txt"), ("horsecolic_glm", "horseColicTraining.txt")]
)
def test_leave_one_out_matches_r(data, reference, name, file):
    table = np.loadtxt(data / file)
    result = lf.evaluate(lf.LogitClassifier(C=np.inf), table[:, :-1], table[:, -1], cv="loo")
    expected = reference(name)["loo"]["probability"]
    assert result.probabilities[:, 1] == pytest.approx(expected, abs=1e-6)
