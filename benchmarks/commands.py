"""Whole processes, and reading files."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from harness import Row, median_seconds, side_by_side, workload
from samples import generated, public_path

import logitfold as lf

SCRIPT = """
import sys, numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import LeaveOneOut, StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
table = np.loadtxt(sys.argv[1]); X, y = table[:, :-1], table[:, -1]
model = make_pipeline(StandardScaler(), LogisticRegression(solver="newton-cholesky"))
for cv in StratifiedKFold(10, shuffle=True), LeaveOneOut():
    p = cross_val_predict(model, X, y, cv=cv, method="predict_proba")[:, 1]
    print(np.mean((p > 0.5) != y), log_loss(y, p), roc_auc_score(y, p))
"""


def process(*arguments):
    return partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)


def command(*arguments):
    return median_seconds(process("-m", "logitfold", *arguments), 5)


@workload("logitfold evaluate on horse colic, whole process", 2, 5)
def evaluate():
    """The script has a fixed C, while the command also chooses C inside every fold."""
    path = public_path("horseColicTraining.txt")
    ours = process("-m", "logitfold", "evaluate", path, "--target", "last")
    seconds, peer_seconds = side_by_side(ours, process("-c", SCRIPT, path))
    return Row(seconds, "scikit-learn script", peer_seconds)


@workload("Limit: logitfold --help")
def help_():
    return Row(command("--help"), "the limit", 0.3)


@workload("Limit: logitfold predict, Titanic")
def predict():
    with TemporaryDirectory() as folder:
        path, model = public_path("titanic.csv"), Path(folder, "model.json")
        command("fit", path, "--target", "Survived", "-o", model)
        return Row(command("predict", model, path), "the limit", 1.0)


@workload("Limit: logitfold report, Titanic")
def report():
    with TemporaryDirectory() as folder:
        arguments = public_path("titanic.csv"), "--target", "Survived", "-o", Path(folder, "r.html")
        return Row(command("report", *arguments), "the limit", 5.0)


@workload("Limit: logitfold odds, adult, profile intervals")
def odds():
    return Row(command("odds", public_path("adult.data"), "--target", "last"), "the limit", 30.0)


@workload("Reading 100 MB of CSV, text and numbers", 1 / 2, source="titanic.csv")
@workload("Reading 100 MB of CSV, numbers", 1 / 2, source=None)
def read(source):
    if source:
        table = pl.read_csv(public_path(source))
        table = table[np.random.default_rng(0).integers(0, len(table), 1_450_000)]
    else:
        table = pl.DataFrame(generated(530_000, 20)[0].round(6))
    with TemporaryDirectory() as folder:
        table.write_csv(path := Path(folder, "table.csv"))
        assert lf.read_table(path).shape == table.shape
        seconds, peer_seconds = side_by_side(
            lambda: lf.read_table(path), lambda: pl.read_csv(path, schema=table.schema)
        )
    return Row(seconds, "Polars, given the schema", peer_seconds)
