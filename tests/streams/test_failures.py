"""Lost workers, lost schedulers, bad input and features that need the table in memory."""

import os
import sys
from functools import partial

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import ShuffleSplit

import logitfold as lf
from logitfold.errors import LogitfoldError
from logitfold.tables.frames import as_columns
from logitfold.tables.large import cluster as providers
from logitfold.tables.large import scratch, stored

pytestmark = pytest.mark.usefixtures("small_pieces")

PREDICTORS = ["size", "colour", "code"]


def dask_frame(table, partitions=6):
    return pytest.importorskip("dask.dataframe").from_pandas(table.to_pandas(), partitions)


def test_a_worker_killed_during_a_fit_changes_nothing(client, table, monkeypatch):
    X, y = dask_frame(table[PREDICTORS]), table["y"]
    expected = lf.LogitClassifier().fit(X, y)
    visit, passes, lost = providers.Partitions.visit, [], []

    def visit_after_a_death(store, *arguments, **options):
        passes.append(store)
        if len(passes) == 4:  # encoded blocks are on the workers by now, and more passes follow
            holders = [*map(set, client.who_has(store.partitions).values())]
            worker = min(holders[0])
            lost.extend(holder for holder in holders if holder == {worker})
            os.kill(client.run(os.getpid, workers=[worker])[worker], 9)
        return visit(store, *arguments, **options)

    monkeypatch.setattr(providers.Partitions, "visit", visit_after_a_death)
    found = lf.LogitClassifier().fit(X, y)
    assert lost
    assert len(passes) > 4
    np.testing.assert_array_equal(found.coef_, expected.coef_)
    client.wait_for_workers(2, timeout=60)


def test_blocks_stay_on_the_workers_with_one_blas_thread(client, table):
    def whereabouts(block):
        from threadpoolctl import threadpool_info

        pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
        return os.getpid(), max(pool["num_threads"] for pool in pools)

    blocks = as_columns(dask_frame(table[PREDICTORS])).blocks()
    processes, threads = zip(*blocks.map(whereabouts), strict=True)
    assert set(processes) <= set(client.run(os.getpid).values())
    assert threads == (1,) * 6


def test_vectors_reach_the_workers_unchanged(client, table):
    blocks = as_columns(dask_frame(table[PREDICTORS])).blocks()
    ramp = np.arange(len(table))
    vectors = ramp % 2 == 0, ramp > -1, (ramp - 300).astype(np.int8), ramp % 2 - 1, ramp * 2**40
    padding = np.zeros(1 << 15)  # so large a function is sent once to each worker
    for sent, back in zip(
        vectors, blocks.stack(partial(lambda _, block, *own: own, padding), *vectors), strict=True
    ):
        np.testing.assert_array_equal(back, sent, strict=True)


def test_a_scheduler_with_no_workers(start_cluster):
    with start_cluster(n_workers=0) as empty:
        connecting = providers.connected(empty.scheduler_address, seconds=1)
        with pytest.raises(LogitfoldError, match="has no workers"), connecting:
            pass


def test_a_connection_that_is_lost(cluster, table):
    with providers.connected(cluster.scheduler_address):
        source = as_columns(dask_frame(table[PREDICTORS]))
    with pytest.raises(LogitfoldError, match="connection to the Dask scheduler was lost"):
        source.take(np.arange(3))


def test_the_extra_is_named_where_dask_is_absent(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(LogitfoldError, match=r"logitfold\[dask\]"), providers.connected("unused"):
        pass


@pytest.mark.parametrize("library", ["polars", "dask"])
def test_a_damaged_file_behind_a_lazy_table(request, folder, table, library):
    path = folder("parquet")
    files = sorted(path.glob("part-*"))
    if library == "dask":
        request.getfixturevalue("client")
        X = pytest.importorskip("dask.dataframe").read_parquet(files, columns=PREDICTORS)
    else:
        X = pl.scan_parquet(files).select(PREDICTORS)
    files[3].write_bytes(b"PAR1" + bytes(3000) + files[3].read_bytes()[3004:])
    with pytest.raises(LogitfoldError, match="Cannot read X"):
        lf.LogitClassifier().fit(X, table["y"])


def test_files_that_disagree_behind_a_lazy_frame(folder, partitions, table):
    path = folder("parquet")
    partitions[4].drop("size").write_parquet(path / "part-4.parquet")
    with pytest.raises(LogitfoldError, match=r"Cannot read X.*size"):
        lf.LogitClassifier().fit(pl.scan_parquet(path / "part-*").select(PREDICTORS), table["y"])


def test_a_query_whose_order_can_vary_is_refused(table):
    rows, fit = table.lazy().with_row_index(), lf.LogitClassifier().fit
    joined = rows.drop("y").join(rows.select("index", "y"), on="index")
    for query in (joined, rows.unique("index"), rows.select(pl.all().shuffle())):
        for X, y in [
            (query.select(PREDICTORS), table["y"]),
            (table[PREDICTORS], query.select("y")),
        ]:
            with pytest.raises(LogitfoldError, match="sink_parquet"):
                fit(X, y)
    ordered = rows.unique("index", maintain_order=True).sort("time")
    found = fit(ordered.select(PREDICTORS), ordered.select("y")).coef_
    np.testing.assert_allclose(found, fit(table[PREDICTORS], table["y"]).coef_, atol=1e-6)


def test_a_shuffled_dask_frame_is_refused_until_it_is_persisted(client, table):
    rows, fit = dask_frame(table.with_row_index()), lf.LogitClassifier().fit
    merged = rows[["index", *PREDICTORS]].merge(rows[["index", "y"]], on="index")
    for frame in (merged, rows.shuffle("group")):
        with pytest.raises(LogitfoldError, match="Call persist"):
            fit(frame[PREDICTORS], frame["y"])
    merged = merged.persist()
    found = fit(merged[PREDICTORS], merged["y"]).coef_
    np.testing.assert_allclose(found, fit(table[PREDICTORS], table["y"]).coef_, atol=1e-6)


def test_errors_count_rows_from_the_start_of_the_table(table):
    def spoilt(value, dtype):
        return table["time"].cast(dtype).scatter(432, value).to_frame().lazy()

    model = lf.LogitClassifier()
    for X in (spoilt(np.inf, pl.Float64), spoilt("about 3", pl.String)):
        with pytest.raises(LogitfoldError, match="in row 433"):
            model.fit(X, table["y"])
    with pytest.raises(LogitfoldError, match='in row 433 is "about 3"'):
        model.fit(table[["time"]], table["y"]).predict(spoilt("about 3", pl.String))


def test_other_bad_input(table, monkeypatch):
    X, y, fit = table[PREDICTORS].lazy(), table["y"], lf.LogitClassifier().fit
    for arguments, message in [
        ((X, y[1:]), "X has 600 rows, but y has 599"),
        ((X, table.lazy()), "this LazyFrame has 10"),
        ((X.head(0), y[:0]), "no rows"),
        ((X.select("absent"), y), "Cannot read X.*absent"),
    ]:
        with pytest.raises(LogitfoldError, match=message):
            fit(*arguments)
    with pytest.raises(LogitfoldError, match=r'lacks 1 column .* "size"'):
        fit(X, y).predict(X.drop("size"))
    monkeypatch.setattr(stored, "MAX_LEVELS", 3)
    with pytest.raises(LogitfoldError, match='"colour" has 4 levels or more'):
        fit(X, y)


def test_the_scratch_file_has_no_name_and_its_failure_is_explained(table, tmp_path, monkeypatch):
    monkeypatch.setattr(scratch, "scratch_folder", lambda: str(tmp_path))
    source = as_columns(table.lazy())
    assert (len(source), [*tmp_path.iterdir()]) == (len(table), [])
    monkeypatch.setattr(scratch, "scratch_folder", lambda: str(tmp_path / "absent"))
    with pytest.raises(LogitfoldError, match="Set TMPDIR"):
        as_columns(table.lazy())


LASSO = lf.LogitClassifier(l1_ratio=1.0)


@pytest.mark.parametrize(
    ("call", "feature"),
    [
        (LASSO.fit, "The lasso"),
        (partial(lf.evaluate, LASSO), "The lasso"),
        (lf.GradientClassifier().fit, "gradient steps"),
        (lf.GradientClassifier().partial_fit, "gradient steps"),
        (partial(lf.compare, [lf.LogitClassifier(), lf.GradientClassifier()]), "gradient steps"),
        (partial(lf.evaluate, lf.LogitClassifier(), cv="bootstrap"), "The bootstrap"),
        (partial(lf.compare, lf.LogitClassifier(), cv=(5, "bootstrap")), "The bootstrap"),
        (partial(lf.evaluate, LogisticRegression()), "another library's estimator"),
        (partial(lf.odds_ratios, intervals="profile"), "(?i:profile)"),
    ],
)
def test_what_is_not_offered_is_refused_before_any_reading(tmp_path, call, feature):
    unreadable = pl.scan_parquet(tmp_path / "absent.parquet")
    with pytest.raises(LogitfoldError, match=feature):
        call(unreadable, unreadable)


def test_a_splitter_works_on_a_lazy_table(table):
    X, cv = table[PREDICTORS], ShuffleSplit(2, train_size=0.7, test_size=0.2, random_state=0)
    here, there = (lf.evaluate(lf.LogitClassifier(), x, table["y"], cv=cv) for x in (X, X.lazy()))
    np.testing.assert_allclose(there.probabilities, here.probabilities, atol=1e-6)
