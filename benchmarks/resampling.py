"""Cross-validation, leave-one-out and the bootstrap. Our time includes the error and log loss."""

import operator
import shutil
import subprocess
from functools import partial

import numpy as np
import older_python
from harness import AbsentError, Row, check_agreement, median_seconds, side_by_side, workload
from peers import fastest_fitter, preprocessing, refits
from samples import generated, many_levels, public, public_path
from sklearn.linear_model import LogisticRegressionCV
from sklearn.pipeline import make_pipeline

import logitfold as lf

REFITS = 20  # of a peer's leave-one-out refits are timed, and scaled up


def evaluated(model, X, y, **options):
    result = lf.evaluate(model, X, y, **options)
    assert result.error.high >= 0
    assert result.log_loss.high >= 0
    return result


def time_refits(fitter, X, y, result, held_sets, check=True):
    """The peer's mean seconds for one training set."""
    run = older_python.call if getattr(fitter, "is_older", False) else operator.call
    seconds, found = run(refits, fitter, X, y, held_sets)
    if check:  # the peer's tolerance was chosen on the whole table, so it is nearly enough
        for held, probabilities in zip(held_sets, found, strict=True):
            check_agreement(result.probabilities[held], probabilities, 1e-4)
    return seconds


def some_rows(count, most=REFITS):
    return np.random.default_rng(0).choice(count, most, replace=False)[:, None]


def tuned_pipeline(X, y):
    search = LogisticRegressionCV(
        solver="newton-cholesky",
        scoring="neg_log_loss",
    )
    return make_pipeline(preprocessing(X), search).fit(X, y).predict_proba


def how_solved(result):
    return ", ".join(f"{count:,} {way}" for way, count in result.counts.items())


@workload(
    "Other: 10-fold, 100,000 rows, 2,000 levels",
    table=partial(many_levels, 100_000, 2_000),
    scaled=True,
)
@workload("Other: 10-fold, 50,000 x 40, 6 classes", table=partial(generated, 50_000, 40, 6))
@workload("10-fold, 1,000,000 x 50", 10, 25, table=partial(generated, 1_000_000, 50))
def ten_fold(table, scaled=False):
    X, y = table()
    ours = partial(evaluated, lf.LogitClassifier(1.0, standardize=scaled), X, y, cv=10)
    fitter, _ = fastest_fitter(X, y, scaled)
    result = ours()
    folds = [np.flatnonzero(result.fold_of_row == fold) for fold in range(10)]
    return Row(
        median_seconds(ours), f"{fitter.name} refits", 10 * time_refits(fitter, X, y, result, folds)
    )


@workload('10-fold with C="auto", adult', 10, 50, name="adult")
@workload('10-fold with C="auto", horse colic', 10, 50, name="horse colic")
def tuned_ten_fold(name):
    X, y = public(name)
    ours = partial(evaluated, lf.LogitClassifier(), X, y, cv=10)
    result = ours()
    folds = [np.flatnonzero(result.fold_of_row == fold) for fold in range(10)]
    peer_seconds = 10 * time_refits(tuned_pipeline, X, y, result, folds, check=False)
    return Row(median_seconds(ours), "LogisticRegressionCV pipeline", peer_seconds)


def leave_one_out(table, C=1.0):
    X, y = table()
    ours = partial(evaluated, lf.LogitClassifier(C), X, y, cv="loo")
    fitter, _ = fastest_fitter(X, y, True)
    result = ours()
    each = time_refits(fitter, X, y, result, some_rows(len(y)), check=C != "auto")
    return Row(
        median_seconds(ours, warm=False), f"{fitter.name} refits", each * len(y), how_solved(result)
    )


for name, table, floor, goal in [
    ("spambase", partial(public, "spambase"), 150, 1_000),
    ("bank", partial(public, "bank"), 150, 1_000),
    ("adult", partial(public, "adult"), 500, 5_000),
    ("100,000 x 20", partial(generated, 100_000, 20), 10_000, 50_000),
    ("5,000 x 20, 4 classes", partial(generated, 5_000, 20, 4), 50, 500),
]:
    workload(f"Leave-one-out, {name}", floor, goal, table=table)(leave_one_out)
workload(
    "Leave-one-out, 200 x 20,000, default settings",
    20,
    table=partial(generated, 200, 20_000),
    C="auto",
)(leave_one_out)
for name, table in [
    ("20,000 x 30, skewed", partial(generated, 20_000, 30, skewed=True)),
    ("Cleveland, 5 classes", partial(public, "Cleveland")),
    ("sonar", partial(public, "sonar")),
]:
    workload(f"Other: leave-one-out, {name}", table=table)(leave_one_out)


@workload("Leave-one-out, Titanic frame, default settings", 500, 5_000)
def tuned_leave_one_out():
    X, y = public("Titanic")
    ours = partial(evaluated, lf.LogitClassifier(), X, y, cv="loo")
    result = ours()
    each = time_refits(tuned_pipeline, X, y, result, some_rows(len(y)), check=False)
    return Row(median_seconds(ours), "tuned pipeline refits", each * len(y), how_solved(result))


@workload('Leave-one-out with C="auto", spambase', 1 / 5, 1 / 2)
def cost_of_tuning():
    X, y = public("spambase")
    runs = (partial(evaluated, lf.LogitClassifier(C), X, y, cv="loo") for C in (1.0, "auto"))
    fixed, tuned = side_by_side(*runs)
    return Row(tuned, "logitfold at C = 1", fixed)


@workload("Leave-one-out with AUC and every interval, spambase", 150, 1_000)
def everything():
    X, y = public("spambase")
    model, row = lf.LogitClassifier(1.0), leave_one_out(lambda: (X, y))
    row.seconds = median_seconds(lambda: lf.evaluate(model, X, y, cv="loo").to_dict())
    return row


VALIDATE = """
suppressMessages(library(rms)); table <- read.table(commandArgs(TRUE)[1])
fit <- lrm(V22 ~ ., table, x = TRUE, y = TRUE); invisible(validate(fit, B = 20)); set.seed(0)
seconds <- system.time(found <- validate(fit, B = 1000))[["elapsed"]]
cat(seconds, found["B", "index.corrected"])
"""


@workload("Bootstrap, 1,000 draws, horse colic, no penalty", 10, 40)
def bootstrap():
    X, y = public("horse colic")
    command = [
        "Rscript",
        "-e",
        VALIDATE.replace("\n", ";").strip(";"),
        public_path("horseColicTraining.txt"),
    ]
    if (
        not shutil.which("Rscript")
        or (run := subprocess.run(command, capture_output=True)).returncode
    ):
        raise AbsentError("R's rms is not installed")
    peer_seconds, brier = map(float, run.stdout.split()[-2:])

    def ours():
        result = evaluated(lf.LogitClassifier(np.inf), X, y, cv="bootstrap", draws=1_000)
        return result.to_dict()["brier"]["value"]

    check_agreement(ours(), brier, 0.003)  # Monte Carlo error
    return Row(median_seconds(ours), "R rms::validate", peer_seconds)
