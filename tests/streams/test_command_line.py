"""Commands give the same results with --scheduler as with the file in memory."""

import json
import socket
from functools import partial

import numpy as np
import polars as pl
import pytest

from logitfold.cli.app import run
from logitfold.tables.large import cluster as providers

COLUMNS = "--target y --drop kind,group,weight --categorical code"


@pytest.fixture
def command(capfd, tmp_path, monkeypatch, table, small_pieces):
    """Runs a command beside whole.csv. Returns what it printed, or its error if it should fail."""
    monkeypatch.chdir(tmp_path)
    table.write_csv("whole.csv")

    def call(line, status=0):
        capfd.readouterr()
        found, printed = run(line.split()), capfd.readouterr()
        assert found == status, printed.err
        return printed.err if status else printed.out

    return call


def test_evaluate_on_a_cluster(command, folder, cluster):
    folder("parquet")
    options = f"{COLUMNS} --C 1 --cv 10,loo --json"
    expected = json.loads(command(f"evaluate whole.csv {options}"))
    found = json.loads(
        command(f"evaluate parquet {options} --scheduler {cluster.scheduler_address}")
    )
    assert (found["rows"], found["used"]) == (expected["rows"], expected["used"])
    for ours, theirs in zip(found["results"], expected["results"], strict=True):
        assert ours["log_loss"] == pytest.approx(theirs["log_loss"], abs=1e-6)


def test_predict_on_a_cluster_is_whole_or_absent(command, folder, cluster, tmp_path):
    path, scheduler = folder("csv"), f"--scheduler {cluster.scheduler_address}"
    command(f"fit csv {COLUMNS} -o model.json {scheduler}")
    command("predict model.json whole.csv --carry group -o here.parquet")
    command(f"predict model.json csv --carry group -o there.parquet {scheduler}")
    here, there = pl.read_parquet("here.parquet"), pl.read_parquet("there.parquet")
    assert here[["group", "prediction"]].equals(there[["group", "prediction"]])
    np.testing.assert_allclose(there["p_yes"], here["p_yes"], atol=1e-12)

    with (path / "part-5.csv").open("a") as file:
        file.write("1,2,3\n")
    before = {*tmp_path.iterdir()}
    assert "part-5.csv, line 182" in command(f"predict model.json csv -o bad.csv {scheduler}", 2)
    assert {*tmp_path.iterdir()} == before


def test_an_unreachable_scheduler_leaves_no_output(command, tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(providers, "connected", partial(providers.connected, seconds=0.3))
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{listener.getsockname()[1]}"
    error = command(f"fit whole.csv {COLUMNS} -o model.json --scheduler {address}", status=2)
    assert "Cannot reach a Dask scheduler" in error
    assert address in error
    assert not (tmp_path / "model.json").exists()
