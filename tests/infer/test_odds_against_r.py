"""Odds ratios on public data, against R's glm, brglm2 and multinomial fits."""

import numpy as np
import pytest
from unpenalised_oracles import objective, with_intercept

import logitfold as lf

HEART = ["sbp", "tobacco", "ldl", "famhist", "obesity", "alcohol", "age"]


def close(expected):
    return pytest.approx(np.ravel(expected), rel=1e-6, abs=0)


def assert_wald_figures(result, expected):
    for ours, theirs in (("coef", "coef"), ("se", "se"), ("z", "z"), ("wald_p", "p")):
        assert result.table[ours].to_numpy() == close(expected[theirs])


@pytest.mark.parametrize("name", ["testset_glm", "horsecolic_glm", "saheart_glm"])
def test_maximum_likelihood(data, reference, name):
    expected = reference(name)
    table = lf.read_table(data / expected["data"]["file"])
    X, y = table[HEART] if name == "saheart_glm" else table[:, :-1], table[:, -1]
    result = lf.odds_ratios(X, y)
    assert result.method == "maximum likelihood"
    assert_wald_figures(result, expected)
    assert result.covariance.ravel() == close(expected["cov"])
    for figure in ("deviance", "null_deviance", "aic"):
        assert [getattr(result, figure)] == close(expected[figure])
    for figure in ("df", "statistic", "p"):
        assert result.tests[figure].to_numpy() == close(expected["lrt"][figure])
    assert result.table["p"].to_numpy()[1:] == close(expected["lrt"]["p"])
    for ours, theirs in (("low", "lower"), ("high", "upper")):
        limits = np.log(result.table[ours].to_numpy())
        assert limits == pytest.approx(expected["profile_ci95"][theirs], abs=1e-6)
    robust = lf.odds_ratios(X, y, errors="robust")
    assert robust.table["se"].to_numpy() == close(expected["se_hc0"])


@pytest.mark.parametrize("name", ["endometrial_firth", "iris_firth"])
def test_firth(data, reference, name):
    expected = reference(name)
    table = lf.read_table(data / expected["data"]["file"]).head(expected["n"])
    result = lf.odds_ratios(table[:, :-1], table[:, -1])
    assert result.method == "Firth"
    assert result.separated in ([("NV",)] if "NV" in table else [("c3",), ("c4",)])
    assert_wald_figures(result, expected)
    assert [result.deviance] == close(-2 * expected["loglik"])


def test_three_classes(data, reference):
    expected, table = reference("wine_multinom"), lf.read_table(data / "wine.data")
    result = lf.odds_ratios(table[:, 1:3], table[:, 0])
    assert result.table["class"].to_list() == [2, 2, 2, 3, 3, 3]
    for figure in ("coef", "se"):
        assert result.table[figure].to_numpy() == close(expected["poisson_glm"][figure])
    assert [result.deviance] == close(expected["poisson_glm"]["deviance"])
    assert [result.aic] == close(expected["aic"])


def test_levels_that_lack_a_class_and_a_recoded_column(data):
    table = lf.read_table(data / "adult.data")
    result = lf.odds_ratios(table[:, :-1], table[:, -1], errors="robust")
    assert set(result.separated) == {"c2", "c4", "c14"}
    assert "c5" in result.dropped


def test_a_higher_peak_met_while_profiling_is_taken(data):
    table = lf.read_table(data / "ionosphere.data").drop("c2")
    X, y = table[:, :-1], table[:, -1]
    function = objective(with_intercept(X.to_numpy()), (y == "g").to_numpy() * 1, firth=True)
    first, best = lf.odds_ratios(X, y, errors="robust"), lf.odds_ratios(X, y)
    assert function(best.table["coef"].to_numpy()) < function(first.table["coef"].to_numpy()) - 0.1
    assert [note.code for note in best.notes] == ["separated", "several-peaks"]


def test_every_limit_is_found_with_many_rare_levels(data):
    table = lf.read_table(data / "titanic.csv")
    result = lf.odds_ratios(table["Pclass", "Sex", "Age", "Cabin"], table["Survived"])
    assert result.separated == ("Cabin",)
    low, ratio, high, p = result.table["low", "odds_ratio", "high", "p"].to_numpy().T
    assert np.all((low > 0) & (low < ratio) & (ratio < high) & np.isfinite(high))
    assert np.array_equal(p < 0.05, (low > 1) | (high < 1))
