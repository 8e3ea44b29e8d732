"""Peak memory, and how time grows with rows and columns."""

import tracemalloc
from functools import partial

from harness import median_seconds
from resampling import evaluated
from samples import generated, generated_sparse

import logitfold as lf

JOBS = {
    "fit": lambda X, y: lf.LogitClassifier().fit(X, y),
    "10-fold": lambda X, y: evaluated(lf.LogitClassifier(), X, y, cv=10),
    "leave-one-out": lambda X, y: evaluated(lf.LogitClassifier(), X, y, cv="loo"),
}


def added_bytes(call):
    """The peak of all that Python, NumPy and Numba allocate during a call."""
    call()
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def memory_lines():
    yield "| Job | Peak memory added | Share of the table | Limit |"
    yield "| --- | --: | --: | --: |"
    X, y = generated(1_000_000, 50)
    jobs = {**JOBS, "100-fold": lambda X, y: evaluated(lf.LogitClassifier(), X, y, cv=100)}
    for name, job in jobs.items():
        added = added_bytes(partial(job, X, y))
        yield f"| {name}, 1,000,000 x 50 | {added / 1e6:.0f} MB | {added / X.nbytes:.2f} | 0.5 |"
    X, y = generated_sparse(200_000, 100_000, 50)
    added, size = (
        added_bytes(lambda: lf.LogitClassifier(1.0).fit(X, y)),
        X.data.nbytes + X.indices.nbytes,
    )
    yield f"| fit, sparse 200,000 x 100,000 | {added / 1e6:.0f} MB | {added / size:.2f} | 2 |"


def growth_lines():
    yield "| Default settings | 50,000 x 10 | 10x the rows | 10x the columns |"
    yield "| --- | --: | --: | --: |"
    tables = [generated(*shape) for shape in ((50_000, 10), (500_000, 10), (50_000, 100))]
    for name, job in JOBS.items():
        base, taller, wider = (median_seconds(partial(job, *table)) for table in tables)
        yield f"| {name} | {base * 1e3:.1f} ms | {taller / base:.1f}x | {wider / base:.1f}x |"
