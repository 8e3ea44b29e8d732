"""Streamed and Dask tables give the results of the same table in memory."""

import numpy as np
import polars as pl
import pytest

import logitfold as lf
from logitfold.model.dataset import as_dataset
from logitfold.model.streamed import predict_batches
from logitfold.tables.large.stored import StoredColumns
from logitfold.tables.lazy import is_lazy

PREDICTORS = ["size", "time", "colour", "code", "flag", "day"]

pytestmark = pytest.mark.filterwarnings("ignore::logitfold.errors.LogitfoldWarning")


def dask_frame(partitions):
    import dask
    import dask.dataframe as dd

    frames = [part.to_pandas() for part in partitions]
    return dd.from_delayed([dask.delayed(frame) for frame in frames], meta=frames[0][:0])


@pytest.fixture(params=["parquet", "csv", "dask"])
def lazy(request, table, partitions, folder, small_pieces):
    """Chooses columns from a lazy copy of the table."""
    if request.param == "dask":
        request.getfixturevalue("client")
        return dask_frame(partitions).__getitem__
    files = folder(request.param) / "part-*"
    if request.param == "csv":
        return pl.scan_csv(files, schema=table.schema).select
    return pl.scan_parquet(files).select


def model(**options):
    return lf.LogitClassifier(categorical=["code"], **options)


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("target", "options"),
    [("y", {}), ("kind", {"C": 0.3, "class_weight": "balanced"}), ("y", {"C": np.inf})],
)
def test_fit_and_predict(table, lazy, target, options):
    X = table[PREDICTORS]
    expected = model(**options).fit(X, table[target])
    found = model(**options).fit(lazy(PREDICTORS), lazy(target))
    assert (found.terms_, found.C_) == (expected.terms_, expected.C_)
    assert_close(found.predict_proba(lazy(PREDICTORS[::-1])), expected.predict_proba(X))


@pytest.mark.parametrize(("cv", "C"), [(10, "auto"), ("loo", 1.0)])
def test_evaluate(table, lazy, cv, C):
    expected = lf.evaluate(model(C=C), table[PREDICTORS], table["y"], cv=cv)
    found = lf.evaluate(model(C=C), lazy(PREDICTORS), lazy("y"), cv=cv)
    assert_close(found.probabilities, expected.probabilities)
    assert_close(found.auc.value, expected.auc.value)
    assert [note.code for note in found.notes] == [note.code for note in expected.notes]


def test_weights_groups_and_unlabelled_rows(table, lazy):
    y = table["y"].scatter([*range(35, 60), *range(591, 600)], None)  # with every row of one level
    extras = {"sample_weight": "weight", "groups": "group"}
    here, there = ({key: get(n) for key, n in extras.items()} for get in (table.get_column, lazy))
    expected = model().fit(table[PREDICTORS], y, **here)
    found = model().fit(lazy(PREDICTORS), y, **there)
    assert "colour=late" not in found.terms_
    assert (found.terms_, found.C_) == (expected.terms_, expected.C_)
    assert_close(found.predict_proba(table), expected.predict_proba(table))
    expected = lf.evaluate(model(C=1.0), table[PREDICTORS], y, cv=4, **here)
    found = lf.evaluate(model(C=1.0), lazy(PREDICTORS), y, cv=4, **there)
    assert_close(found.probabilities, expected.probabilities)


def test_a_lazy_test_set(table, lazy):
    training = table[:400]
    arguments = model(C=1.0), training[PREDICTORS], training["y"]
    expected = lf.evaluate(*arguments, test=(table, table["y"]))
    found = lf.evaluate(*arguments, test=(lazy(PREDICTORS), lazy("y")))
    assert_close(found.probabilities, expected.probabilities)
    assert found.notes == expected.notes


def test_odds_ratios(table, lazy):
    options = {"categorical": ["code"], "positive": "yes"}
    expected = lf.odds_ratios(table[PREDICTORS], table["y"], intervals="wald", **options).table
    found = lf.odds_ratios(lazy(PREDICTORS), lazy("y"), **options).table
    assert found["term"].to_list() == expected["term"].to_list()
    for column in ("coef", "se", "p"):
        np.testing.assert_allclose(found[column], expected[column], rtol=1e-6, atol=1e-9)


def test_predictions_in_batches(table, lazy):
    fitted = model(C=1.0).fit(table[:400][PREDICTORS], table[:400]["y"])
    late = (table["colour"] == "late").sum()
    with pytest.warns(lf.LogitfoldWarning, match=f'{late} rows in "colour"'):
        batches = [*predict_batches(fitted, lazy([*PREDICTORS, "group"]), carry="group")]
    assert len(batches) > 2
    found = pl.concat(batches)
    assert found.columns == ["group", "prediction", "p_no", "p_yes"]
    assert found["group"].equals(table["group"])
    assert found["prediction"].to_list() == fitted.predict(table).tolist()
    assert_close(found[["p_no", "p_yes"]], fitted.predict_proba(table))


def test_subsets_stay_lazy_and_rows_can_be_gathered(table, lazy):
    expected = as_dataset(table[PREDICTORS], table["y"])
    found = as_dataset(lazy(PREDICTORS), table["y"])
    counts = np.arange(len(table)) % 3
    expected, found = (
        each.reweighted(counts).take(np.arange(5, 390)) for each in (expected, found)
    )
    assert isinstance(found.columns, StoredColumns)
    for rows in ([300, 2, 2, 384, 41], []):
        ours, theirs = (each.columns.take(np.array(rows, int)) for each in (found, expected))
        np.testing.assert_array_equal(ours.numbers, theirs.numbers)
        np.testing.assert_array_equal(ours.codes, theirs.codes)


def test_leave_one_out_chooses_C_and_compare_shares_the_table(table, small_pieces):
    X, y = table[:150][PREDICTORS], table[:150]["kind"]
    expected, found = (lf.compare(model(), each, y, cv=(3, "loo")) for each in (X, X.lazy()))
    assert str(found) == str(expected)


@pytest.mark.parametrize("where", ["cluster", "here"])
def test_a_tall_dask_array(request, where):
    da = pytest.importorskip("dask.array")
    if where == "cluster":
        request.getfixturevalue("client")
    random = np.random.default_rng(1)
    X = random.normal(size=(60_000, 40)).astype(np.float32)
    y = random.random(len(X)) < 1 / (1 + np.exp(-X[:, :4].sum(axis=1)))
    rows = (55_000, 0, 4_999, 1)  # the first makes several blocks
    lazy_X, lazy_y = da.from_array(X, (rows, (15, 25))), da.from_array(y, 7_000)
    expected = lf.evaluate(lf.LogitClassifier(), X, y)
    assert_close(
        lf.evaluate(lf.LogitClassifier(), lazy_X, lazy_y).probabilities, expected.probabilities
    )


def test_python_objects_in_a_dask_frame(table):
    dask, dd = pytest.importorskip("dask"), pytest.importorskip("dask.dataframe")
    frame = table[["size", "colour"]].to_pandas().astype(object)
    frame.loc[:250, "colour"] = None
    with dask.config.set({"dataframe.convert-string": False}):
        found = lf.LogitClassifier().fit(dd.from_pandas(frame, npartitions=3), table["y"])
    expected = lf.LogitClassifier().fit(frame, table["y"])
    assert found.terms_ == expected.terms_
    assert_close(found.coef_, expected.coef_)


def test_a_query_that_cannot_be_sliced(table, folder, small_pieces):
    query = pl.scan_parquet(folder("parquet") / "part-*").filter(pl.col("code") > 1)
    query = query.with_columns(pl.col("size") - pl.col("size").mean())
    frame = query.collect()
    found = model().fit(query.select(PREDICTORS), query.select("y"))
    expected = model().fit(frame[PREDICTORS], frame["y"])
    assert_close(found.predict_proba(frame), expected.predict_proba(frame))


def test_only_lazy_tables_are_lazy(table):
    assert is_lazy(table.lazy())
    assert not any(map(is_lazy, [table, table.to_pandas(), table["y"], np.eye(2), [[1]], None]))
