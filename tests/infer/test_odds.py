"""Odds ratios on generated tables: the usual pitfalls, the options, and independent references."""

import json
import pickle

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy import sparse
from scipy.special import expit
from scipy.stats import chi2
from unpenalised_oracles import least, objective, with_intercept

import logitfold as lf
from logitfold.progress import listening

FIGURES = ["coef", "se", "coef_low", "coef_high", "p"]


def two_by_two(events, rows):
    x = np.repeat([0.0, 1.0], rows)
    y = np.concatenate([np.arange(count) < some for some, count in zip(events, rows, strict=True)])
    return pl.DataFrame({"x": x}), y


def generated(rows=150, classes=2, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 3))
    return X, (X[:, :classes] + random.gumbel(size=(rows, classes))).argmax(axis=1)


def clinic(rows=240):
    random = np.random.default_rng(1)
    age, ward = random.normal(60, 10, rows), random.choice(["east", "north", "west"], rows)
    y = random.random(rows) < expit((age - 60) / 10 + (ward == "west"))
    return pl.DataFrame({"age": age, "ward": ward}), np.where(y, "yes", "no")


def figures(result):
    return result.table[FIGURES].to_numpy()


def codes(result):
    return [note.code for note in result.notes]


def test_separation_is_named_and_firth_is_used():
    X, y = two_by_two([15, 10], [40, 10])
    result = lf.odds_ratios(X, y)
    assert (result.method, result.separated, result.notes[0].columns) == ("Firth", ("x",), ("x",))
    assert result.table["coef"][1] == pytest.approx(3.54236, abs=5e-6)
    assert result.table["se"][1] == pytest.approx(1.5528, abs=5e-5)
    with pytest.raises(lf.SeparationError, match=r'"x".*firth'):
        lf.odds_ratios(X, y, method="ml")


def test_profile_and_wald_intervals_of_a_small_table():
    X, y = two_by_two([6, 11], [20, 12])
    profile = lf.odds_ratios(X, y).table.row(1, named=True)
    found = [profile[name] for name in ("odds_ratio", "low", "high", "p")]
    assert found == pytest.approx([25.667, 3.77, 527, 0.000325], rel=2e-3)
    wald = lf.odds_ratios(X, y, intervals="wald").table.row(1, named=True)
    assert [wald["low"], wald["high"]] == pytest.approx([2.68, 246], rel=2e-3)
    assert wald["p"] == wald["wald_p"] == profile["wald_p"]


def test_redundant_columns_are_dropped_and_named():
    X, y = two_by_two([6, 11], [20, 12])
    result = lf.odds_ratios(X.with_columns(other=1 - pl.col("x"), flat=3.0), y)
    assert result.dropped == result.notes[0].columns == ("other", "flat")
    assert figures(result) == pytest.approx(figures(lf.odds_ratios(X, y)))


@pytest.mark.parametrize("labels", [("no", "yes"), (False, True), ("case", "control")])
def test_the_event_is_printed_and_can_be_set(labels):
    X, y = two_by_two([6, 11], [20, 12])
    y = np.array(labels)[y * 1]
    usual, flipped = lf.odds_ratios(X, y), lf.odds_ratios(X, y, positive=labels[0])
    assert f'"{labels[1]}" against "{labels[0]}"' in str(usual)
    assert (flipped.event, flipped.reference_class) == labels
    assert flipped.table["low"].to_numpy() == pytest.approx(1 / usual.table["high"].to_numpy())


@pytest.mark.parametrize("method", ["ml", "firth"])
def test_units_and_offsets_change_only_what_they_should(method):
    X, y = generated()
    X, units = np.round(X * 64), np.array([1e-9, 100, 1e12])
    usual = lf.odds_ratios(X, y, method=method)
    moved = lf.odds_ratios(X * units + [0, 1.7e12, 0], y, method=method)
    rescaled = figures(moved)[1:] * np.column_stack([units] * 4 + [np.ones(3)])
    assert rescaled == pytest.approx(figures(usual)[1:], rel=1e-6)
    assert figures(moved)[0, :4] == pytest.approx(
        -1.7e12 * figures(moved)[2, [0, 1, 3, 2]] * [1, -1, 1, 1], rel=1e-6
    )
    assert moved.deviance == pytest.approx(usual.deviance)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("method", ["ml", "firth"])
def test_limits_and_tests_match_a_direct_search(method, classes):
    X, y = generated(60, classes)
    X = X[:, 1:] + 1
    if method == "firth":
        X[:, 1] = (y == 1) & (np.arange(60) < 25)
    result = lf.odds_ratios(X, y, method=method, level=0.9)
    function = objective(with_intercept(X), y, firth=method == "firth")
    best, coefs = least(function, np.zeros(len(result.table)))
    assert result.table["coef"].to_numpy() == pytest.approx(coefs, abs=1e-6)

    def statistic(held, value):
        start = coefs.copy()
        start[held] = value
        return 2 * (least(function, start, held)[0] - best)

    for term, (low, high, p) in enumerate(result.table["coef_low", "coef_high", "p"].rows()):
        found = [statistic([term], value) for value in (low, high, 0)]
        assert found == pytest.approx([chi2.ppf(0.9, 1)] * 2 + [chi2.isf(p, 1)], abs=1e-6)
    expected = [statistic(np.arange(column, len(coefs), 3), 0) for column in (1, 2)]
    assert result.tests["statistic"].to_list() == pytest.approx(expected, abs=1e-6)


def test_firth_adds_half_a_row_of_each_class_to_each_level():
    counts = np.random.default_rng(0).integers(0, 4, (20, 3)) + np.eye(3, dtype=int)[[0] * 20]
    level, y = np.divmod(np.repeat(np.arange(60), counts.ravel()), 3)
    result = lf.odds_ratios(level[:, None], y, categorical=[0], fit_intercept=False)
    expected = np.log((counts[:, 1:] + 0.5) / (counts[:, :1] + 0.5))
    assert result.table["coef"].to_numpy() == pytest.approx(expected.T.ravel(), abs=1e-7)
    assert result.reference_levels == {}


def test_categories_have_named_references_and_one_test():
    X, y = clinic()
    result = lf.odds_ratios(X, y, reference={"ward": "north"})
    assert result.table["term"].to_list() == ["(Intercept)", "age", "ward=east", "ward=west"]
    assert result.reference_levels == {"ward": "north"}
    assert lf.odds_ratios(X, y).reference_levels == {"ward": "east"}
    terms = with_intercept(np.column_stack([X["age"], X["ward"] == "east", X["ward"] == "west"]))
    full, less = (sm.Logit(y == "yes", terms[:, :end]).fit(disp=0) for end in (4, 2))
    assert result.table["coef"].to_numpy() == pytest.approx(full.params)
    assert result.tests.row(1)[:3] == ("ward", 2, pytest.approx(2 * (full.llf - less.llf)))


@pytest.mark.parametrize("gapped", [1, 2])
@pytest.mark.parametrize("missing", ["indicator", "zero"])
def test_gaps_are_filled_and_explained(missing, gapped):
    X, y = generated()
    X += 5
    gaps = np.arange(150) % 7 == 0
    X[gaps, :gapped] = np.nan
    result = lf.odds_ratios(X, y, missing=missing)
    filled = np.where(np.isnan(X), np.nanmean(X, axis=0) * (missing == "indicator"), X)
    terms = np.insert(filled, 1, gaps, axis=1) if missing == "indicator" else filled
    expected = sm.Logit(y, with_intercept(terms)).fit(disp=0)
    assert figures(result)[:, :2] == pytest.approx(np.column_stack([expected.params, expected.bse]))
    assert result.dropped == ("x1 (missing)",) * (missing == "indicator" and gapped == 2)
    assert "assumes" in result.notes[-1].message
    with pytest.raises(lf.LogitfoldError, match="x0"):
        lf.odds_ratios(X, y, missing="error")


def test_a_level_with_no_weight_is_not_a_reference():
    X, y = clinic()
    result = lf.odds_ratios(X, y, sample_weight=(X["ward"] != "east").to_numpy() * 1.0)
    assert (result.reference_levels, result.dropped) == ({"ward": "north"}, ())


@pytest.mark.parametrize("options", [{}, {"method": "firth"}, {"errors": "robust"}])
def test_weights_equal_repeated_rows(options):
    X, y = generated(classes=3)
    weights = np.arange(150) % 4
    weighted = lf.odds_ratios(X, y, sample_weight=weights, **options)
    repeated = lf.odds_ratios(X.repeat(weights, axis=0), y.repeat(weights), **options)
    assert figures(weighted) == pytest.approx(figures(repeated), rel=1e-6)
    assert weighted.null_deviance == pytest.approx(repeated.null_deviance)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("clustered", [False, True])
def test_robust_and_clustered_errors_match_statsmodels(classes, clustered):
    X, y = generated(classes=classes)
    groups = np.arange(150) % 37 if clustered else None
    result = lf.odds_ratios(X, y, groups=groups, errors="auto" if clustered else "robust")
    model = sm.MNLogit(y, with_intercept(X))
    if clustered:
        options = {"groups": groups, "use_correction": False}
        expected = model.fit(disp=0, cov_type="cluster", cov_kwds=options).bse * (37 / 36) ** 0.5
    else:
        expected = model.fit(disp=0, cov_type="HC0").bse
    assert result.table["se"].to_numpy() == pytest.approx(expected.T.ravel(), rel=1e-6)
    assert result.errors == ("clustered" if clustered else "robust")
    assert (result.intervals, result.column_test) == ("wald", "Wald")
    coefs, first = result.table["coef"].to_numpy()[1::4], result.covariance[1::4, 1::4]
    assert result.tests["statistic"][0] == pytest.approx(coefs @ np.linalg.solve(first, coefs))


def test_separation_does_not_shrink_robust_errors():
    X, y = two_by_two([15, 10], [40, 10])
    robust = lf.odds_ratios(X, y, errors="robust")
    assert robust.table["se"][1] >= lf.odds_ratios(X, y).table["se"][1] - 1e-9
    assert codes(robust) == ["separated", "raised-errors"]


def test_doubtful_errors_get_a_note():
    X, y = generated()
    groups = np.arange(150) % 5
    assert codes(lf.odds_ratios(X, y, groups=groups)) == ["few-groups"]
    assert codes(lf.odds_ratios(X, y, groups=groups, errors="classical")) == ["groups-ignored"]
    assert codes(lf.odds_ratios(X, y, sample_weight=groups + 0.5)) == ["fractional-weights"]


def test_another_reference_class():
    X, y = generated(classes=3)
    usual, other = lf.odds_ratios(X, y), lf.odds_ratios(X, y, reference_class=2)
    assert other.table["class"].to_list() == [0] * 4 + [1] * 4
    assert other.table["coef"][:4].to_numpy() == pytest.approx(-usual.table["coef"][4:].to_numpy())


@pytest.mark.parametrize("method", ["ml", "firth"])
def test_storage_and_threads_make_no_difference(method):
    X, y = generated(6000)
    X[X < 0] = 0
    usual = figures(lf.odds_ratios(X, y, method=method, n_jobs=1))
    assert np.array_equal(figures(lf.odds_ratios(X, y, method=method, n_jobs=2)), usual)
    stored = lf.odds_ratios(sparse.csr_array(X), y, method=method)
    assert figures(stored) == pytest.approx(usual, rel=1e-6)


def test_a_huge_value_limits_its_slope_on_one_side_only():
    X, y = generated()
    usual = lf.odds_ratios(X, y)
    sign = np.sign(usual.table["coef"][3])
    result = lf.odds_ratios(np.vstack([X, [0, 0, sign * 1e9]]), np.append(y, 1))
    near, far = ("coef_low", "coef_high")[:: int(sign)]
    assert usual.table[near][3] * sign < 0
    assert result.table[near][3] == pytest.approx(0, abs=1e-6)
    assert result.table[far][3] == pytest.approx(usual.table[far][3])
    low, high, p = result.table["low", "high", "p"].row(3)
    assert (low <= 1 <= high) == (p > 0.05)
    assert not result.notes


def test_a_huge_value_in_a_column_with_gaps():
    X, y = generated()
    X[::9, 1] = np.nan
    result = lf.odds_ratios(np.vstack([X, [0, 1e12, 0]]), np.append(y, 1))
    slopes = [1, 2, 4]
    assert figures(result)[slopes, :4] == pytest.approx(figures(lf.odds_ratios(X, y))[slopes, :4])


def test_nearly_collinear_columns_still_give_limits():
    X, y = generated()
    X[:, 1] = np.round(X[:, 1] * 8)
    centred = np.column_stack([X[:, 1], X[:, 1] ** 2])
    raw = np.column_stack([X[:, 1] + 1e5, (X[:, 1] + 1e5) ** 2])
    found, expected = (figures(lf.odds_ratios(each, y, method="firth")) for each in (raw, centred))
    assert found[-1] == pytest.approx(expected[-1], rel=1e-4)


@pytest.mark.parametrize(("extreme", "higher"), [(300, 1), (10_000, 0)])
def test_the_higher_of_two_peaks_is_reported(extreme, higher):
    """Firth's penalty favours a slope so small that it leaves an extreme row in doubt."""
    x = np.append(np.linspace(-2, 2, 30), extreme)[:, None]
    y = (x[:, 0] + 1.5 * np.sin(np.arange(31) * 2.0) > 0) * 1
    peaks = []
    for unit in (extreme, 1):
        _, scaled = least(objective(with_intercept(x / unit), y, firth=True), np.array([0, 1.0]))
        peaks.append(scaled / [1, unit])
    coefs, function = peaks[higher], objective(with_intercept(x), y, firth=True)
    assert function(coefs) < function(peaks[1 - higher]) - 0.1
    result = lf.odds_ratios(x, y, method="firth")
    assert result.table["coef"].to_numpy() == pytest.approx(coefs, rel=1e-4)
    assert codes(result) == ["several-peaks"]


def test_a_streamed_table_gets_wald_intervals_and_no_firth():
    X, y = clinic()
    for options in ({}, {"errors": "robust"}, {"groups": np.arange(240) % 40}):
        streamed = lf.odds_ratios(X.lazy(), y, **options)
        expected = lf.odds_ratios(X, y, intervals="wald", **options)
        assert figures(streamed) == pytest.approx(figures(expected))
        assert streamed.deviance == pytest.approx(expected.deviance)
    for options in ({"intervals": "profile"}, {"method": "firth"}):
        with pytest.raises(lf.LogitfoldError, match=r"in memory.*Wald"):
            lf.odds_ratios(X.lazy(), y, **options)
    with pytest.raises(lf.SeparationError, match=r'seem to be separated by "age".*in memory'):
        lf.odds_ratios(X.lazy(), X["age"] > 60)


def test_progress_is_reported():
    told = []
    with listening(lambda *step: told.append(step)):
        lf.odds_ratios(*generated())
    assert ("Profile intervals", 4, 4) in told


def test_the_result_prints_and_serialises_safely():
    X, y = clinic()
    X = X.with_columns(pl.col("age") * 1e-6).rename({"ward": "<b>\x1b[31m"})
    result = pickle.loads(pickle.dumps(lf.odds_ratios(X, y)))
    assert "\x1b" not in str(result)
    assert "&lt;b&gt;" in result._repr_html_()
    assert "maximum likelihood" in repr(result)
    values = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert values["table"][1]["odds_ratio"] is None
    assert (values["event"], values["term_test"]) == ("yes", "likelihood-ratio")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"level": 95}, "level must be between 0 and 1"),
        ({"method": "exact"}, "method must be"),
        ({"missing": "drop"}, "missing must be"),
        ({"positive": "maybe"}, '"maybe", which is not a class'),
        ({"positive": "no", "reference_class": "no"}, "both name"),
        ({"reference": "east"}, "a dict"),
        ({"reference": {"age": 60}}, '"age", which is not a column of categories'),
        ({"reference": {"ward": "south"}}, '"south" for column "ward"'),
        ({"errors": "robust", "intervals": "profile"}, "Use Wald intervals"),
        ({"groups": np.zeros(240)}, "same group"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(lf.LogitfoldError, match=message):
        lf.odds_ratios(*clinic(), **options)


def test_tables_that_cannot_have_odds_ratios():
    X, y = generated(classes=3)
    with pytest.raises(lf.LogitfoldError, match="reference_class"):
        lf.odds_ratios(X, y, positive=1)
    with pytest.raises(lf.LogitfoldError, match=r'150 rows.*"x0" makes 150 terms'):
        lf.odds_ratios(X, y, categorical=[0])
    with pytest.raises(lf.LogitfoldError, match=r"limit.*with a penalty"):
        lf.odds_ratios(sparse.eye_array(150, 100_000), y)
