import logging
import os
from functools import partial
from itertools import pairwise
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest

from logitfold.tables.large import chunks, pieces

ROWS = 600


@pytest.fixture(scope="session")
def table():
    """Gaps, categories, dates and rare levels. The first 40 rows are all of one class."""
    random = np.random.default_rng(0)
    size, noise = random.normal(size=(2, ROWS))
    colour = random.choice(["red", "green", "NA", "blue"], ROWS).astype(object)
    odds = 1.5 * size + (colour == "red")
    y = random.random(ROWS) < 1 / (1 + np.exp(-odds))
    y[:40] = False
    colour[-9:] = "late"
    colour[random.random(ROWS) < 0.05] = None
    return pl.DataFrame(
        {
            "size": np.where(random.random(ROWS) < 0.1, np.nan, size),
            "time": 1.7e9 + 1e4 * noise,
            "colour": colour.tolist(),
            "code": random.integers(1, 4, ROWS),
            "flag": random.random(ROWS) < 0.4,
            "day": np.datetime64("2020-01-01") + random.integers(0, 900, ROWS),
            "y": np.where(y, "yes", "no"),
            "kind": np.digitize(size + random.normal(size=ROWS), [-0.5, 0.6]),
            "weight": random.integers(0, 4, ROWS).astype(float),
            "group": random.integers(0, 60, ROWS),
        },
        nan_to_null=True,
    )


@pytest.fixture(scope="session")
def partitions(table):
    """Uneven. One is empty, one has a single class, and one has a single row."""
    edges = [0, 40, 40, 41, 350, 420, ROWS]
    return [table[start:stop] for start, stop in pairwise(edges)]


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_VALUES", 800)
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 4000)


@pytest.fixture
def folder(tmp_path, partitions):
    """Writes the partitions as files of one format."""

    def write(suffix):
        (path := tmp_path / suffix).mkdir()
        (path / "_SUCCESS").touch()
        for index, part in enumerate(partitions):
            getattr(part, f"write_{suffix}")(path / f"part-{index}.{suffix}")
        return path

    return write


@pytest.fixture(scope="session")
def start_cluster():
    """Worker processes on loopback. Even with no dashboard, a scheduler would claim port 8787."""
    return partial(
        pytest.importorskip("distributed").LocalCluster,
        host="127.0.0.1",
        processes=True,
        threads_per_worker=1,
        silence_logs=logging.CRITICAL,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )


@pytest.fixture(scope="session")
def cluster(start_cluster):
    """Dask would hold BLAS to one thread by itself, which would hide a failure of ours to."""
    import dask

    threads = {"distributed.nanny.pre-spawn-environ": {"OPENBLAS_NUM_THREADS": 2}}
    with patch.dict(os.environ), dask.config.set(threads), start_cluster(n_workers=2) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    from distributed import Client

    with Client(cluster) as client:
        yield client
