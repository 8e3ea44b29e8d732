"""Measure tables that are larger than memory: streamed from Parquet, and on a Dask cluster.

    python benchmarks/large.py [--scale 0.1] [--only stream|cluster] [--folder DIR]

At full size this needs about 9 GB of free disk, and 8 GB of memory for the cluster. The tables are
generated in a temporary folder and deleted. The exit status is 1 if a target is missed.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from harness import AGREEMENT, once, side_by_side

STREAM_ROWS, STREAM_COLUMNS = 5_000_000, 100  # 4 GB as float64
CLUSTER_ROWS, CLUSTER_COLUMNS = 5_000_000, 50
PART_ROWS = 250_000
PEER_SOLVERS = {
    "newton": [10.0**power for power in range(-1, -6, -1)],
    "lbfgs": [10.0**power for power in range(3, -5, -1)],
}


def generate(rows, columns, seed):
    """Columns correlated 0.7 with their neighbours, and log-odds of deviation 2."""
    random = np.random.default_rng(seed)
    X = random.standard_normal((columns, rows))
    for column in range(1, columns):
        X[column] = 0.7 * X[column - 1] + np.sqrt(0.51) * X[column]
    slopes, places = np.random.default_rng(columns).standard_normal(columns), np.arange(columns)
    slopes *= 2 / np.sqrt(slopes @ 0.7 ** np.abs(places[:, None] - places) @ slopes)
    return X.T, (random.logistic(size=rows) < slopes @ X).astype(np.int8)


def part_sizes(rows, most=PART_ROWS):
    return [min(most, rows - first) for first in range(0, rows, most)]


def write_table(folder, rows):
    import polars as pl

    folder.mkdir()
    for index, size in enumerate(part_sizes(rows)):
        X, y = generate(size, STREAM_COLUMNS, index)
        frame = pl.DataFrame({f"x{place}": column for place, column in enumerate(X.T)} | {"y": y})
        frame.write_parquet(folder / f"part-{index:04}.parquet", compression="snappy")


def peak_bytes():
    """This process's own peak. On Linux, `ru_maxrss` would include its parent's before the exec."""
    if (status := Path("/proc/self/status")).exists():
        return 1024 * int(status.read_text().partition("VmHWM:")[2].split()[0])
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def stream_in_child(folder):
    """Fit and evaluate with default settings, and print the times and the peak as JSON."""
    import polars as pl

    import logitfold as lf

    def figures(X, y, cv):
        result = lf.evaluate(lf.LogitClassifier(), X, y, cv=cv)
        str(result)  # figures are worked out on demand
        return result.log_loss.value

    def run(table):
        X, y = table.drop("y"), table.select("y")
        seconds = {"fit": once(lambda: lf.LogitClassifier().fit(X, y))[0]}
        for name, cv in (("10-fold", 10), ("leave-one-out", "loo")):
            seconds[name], _ = once(partial(figures, X, y, cv))
        return seconds

    table = pl.scan_parquet(Path(folder) / "*.parquet")
    run(table.select(pl.nth(range(10)), "y").head(200_000))  # tall enough to load every loop
    print(json.dumps({"seconds": run(table), "peak": peak_bytes()}))


def measure_stream(scale, parent):
    print("| Rows | As float64 | Fit | 10-fold | Leave-one-out | Peak memory |")
    print("| --- " * 6 + "|")
    results = []
    for rows in (round(STREAM_ROWS * scale / 10), round(STREAM_ROWS * scale)):
        with tempfile.TemporaryDirectory(dir=parent) as temporary:
            write_table(folder := Path(temporary, "table"), rows)
            command = [sys.executable, __file__, "--child", str(folder)]
            result = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        times = " | ".join(f"{seconds:.1f} s" for seconds in result["seconds"].values())
        size, peak = 8 * rows * STREAM_COLUMNS / 1e9, result["peak"] / 1e9
        print(f"| {rows:,} | {size:.2f} GB | {times} | {peak:.2f} GB |", flush=True)
        results.append((sum(result["seconds"].values()), peak))
    (tenth, _), (whole, peak) = results
    return [
        verdict("Peak memory in GB", peak, at_most=1),
        verdict("Time of the whole over that of a tenth", whole / tenth, at_most=12),
    ]


def verdict(name, value, at_least=-np.inf, at_most=np.inf):
    is_met = at_least <= value <= at_most
    target = f"at most {at_most}" if np.isfinite(at_most) else f"at least {at_least}"
    print(f"{name}: {value:.2f} (target: {target}; {'met' if is_met else 'MISSED'})", flush=True)
    return is_met


def persisted_table(rows, workers):
    import dask
    import dask.array as da
    from distributed import wait

    Xs, ys = [], []
    for index, size in enumerate(part_sizes(rows, min(PART_ROWS, -(-rows // workers)))):
        X, y = dask.delayed(generate, nout=2)(size, CLUSTER_COLUMNS, index)
        X = dask.delayed(np.ascontiguousarray)(X)
        Xs.append(da.from_delayed(X, (size, CLUSTER_COLUMNS), float))
        ys.append(da.from_delayed(y, (size,), np.int8))
    table = dask.persist(da.concatenate(Xs), da.concatenate(ys))
    wait(table)
    return table


def chances(probe, slopes, intercept):
    return 1 / (1 + np.exp(-(probe @ np.ravel(slopes) + intercept)))


def fastest_peer(X, y, distance, repeats):
    """dask-glm's best time and its error, at the loosest tolerance that is accurate enough.

    Its Newton solver takes no penalty, so it comes close enough only on the full-size table. If no
    solver does, this is the time of the closest fit.
    """
    from dask_glm import algorithms
    from dask_glm.estimators import LogisticRegression
    from scipy.optimize import fmin_l_bfgs_b

    # dask-glm still passes an argument that SciPy has dropped.
    algorithms.fmin_l_bfgs_b = lambda *given, iprint, **named: fmin_l_bfgs_b(*given, **named)
    warnings.filterwarnings("ignore", "Dask configuration key", FutureWarning)
    trials = []
    for solver, tolerances in PEER_SOLVERS.items():
        last_error = np.inf
        for tolerance in tolerances:
            model = LogisticRegression(solver=solver, regularizer="l2", lamduh=1.0, tol=tolerance)
            seconds, _ = once(partial(model.fit, X, y))
            if (error := distance(model.coef_, model.intercept_)) <= AGREEMENT:
                again = [once(partial(model.fit, X, y))[0] for _ in range(repeats - 1)]
                seconds = statistics.median([seconds, *again])
            print(f"dask-glm {solver}, tol {tolerance:g}: {seconds:.2f} s, off by {error:.1e}")
            trials.append((max(error, AGREEMENT), seconds, error))
            is_beaten = min(trials)[0] == AGREEMENT and seconds >= min(trials)[1]
            if error <= AGREEMENT or error == last_error or is_beaten:
                break
            last_error = error
    return min(trials)[1:]


def optimum_of(X, y, model):
    """Polish a fit by plain Newton steps, for a reference that owes nothing to either solver."""
    import dask
    import dask.array as da

    design = da.concatenate([X, da.ones_like(X[:, :1])], axis=1).rechunk({1: -1})
    penalty = np.append(X.var(axis=0).compute(), 0.0)
    coefs = np.append(model.coef_, model.intercept_)
    for _ in range(2):
        p = 1 / (1 + da.exp(-design @ coefs))
        gradient, hessian = dask.compute(design.T @ (p - y), (design.T * (p * (1 - p))) @ design)
        coefs = coefs - np.linalg.solve(hessian + np.diag(penalty), gradient + penalty * coefs)
    return coefs[:-1], coefs[-1]


def measure_cluster(scale, repeats):
    from distributed import Client, LocalCluster

    import logitfold as lf

    rows, workers = round(CLUSTER_ROWS * scale), os.cpu_count() or 1
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=workers, **options) as cluster, Client(cluster):
        X, y = persisted_table(rows, workers)
        model, probe = lf.LogitClassifier(C=1.0), generate(10_000, CLUSTER_COLUMNS, 2**31)[0]
        fit, folds, fits = side_by_side(
            lambda: model.fit(X, y),
            lambda: str(lf.evaluate(model, X, y, cv=10)),
            lambda: lf.evaluate(model, X, y, cv=10),
        )
        optimum = chances(probe, *optimum_of(X, y, model))

        def distance(slopes, intercept):
            return np.abs(chances(probe, slopes, intercept) - optimum).max()

        error = distance(model.coef_, model.intercept_)
        print(f"\n{rows:,} x {CLUSTER_COLUMNS} on {workers} workers, C = 1")
        print(f"logitfold: fit {fit:.2f} s, off by {error:.1e}")
        print(f"10-fold: {folds:.2f} s with every metric and interval, {fits:.2f} s without")
        met = [error <= AGREEMENT, verdict("10-fold over one fit", folds / fit, at_most=4)]
        if find_spec("dask_glm") is None:
            print("Skipped: dask-glm is not installed.")
        else:
            peer, error = fastest_peer(X, y, distance, repeats)
            caveat = "" if error <= AGREEMENT else f" (its closest, off by {error:.1e})"
            met.append(verdict(f"dask-glm's fit{caveat} over ours", peer / fit, at_least=3))
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the numbers of rows")
    parser.add_argument("--only", choices=["stream", "cluster"])
    parser.add_argument("--repeats", type=int, default=3, help="of dask-glm's timing")
    parser.add_argument("--folder", help="where to generate the Parquet tables")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    options, met = parser.parse_args(), []
    if options.child:
        stream_in_child(options.child)
        return 0
    if options.only != "cluster":
        met += measure_stream(options.scale, options.folder)
    if options.only != "stream":
        met += measure_cluster(options.scale, options.repeats)
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
