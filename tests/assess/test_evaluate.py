"""`evaluate` as a whole: its methods, its results and its refusals."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics, model_selection
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import logitfold as lf
from logitfold.model.settings import Settings

RIDGE = Settings(C=1.0)
PIPELINE = make_pipeline(StandardScaler(), LogisticRegression(solver="newton-cholesky", tol=1e-10))


def table(rows=60, seed=0):
    random = np.random.default_rng(seed)
    X = random.standard_normal((rows, 3))
    return X, np.where(X[:, 0] + random.standard_normal(rows) > 0, "yes", "no")


def codes(result):
    return {note.code for note in result.notes}


def test_k_fold_gives_what_refitting_on_its_folds_gives():
    X, y = load_wine(return_X_y=True)
    result = lf.evaluate(RIDGE, X, y, cv=5)
    split = model_selection.PredefinedSplit(result.fold_of_row)
    expected = model_selection.cross_val_predict(PIPELINE, X, y, cv=split, method="predict_proba")
    assert np.abs(result.probabilities - expected).max() < 1e-6
    assert result.log_loss.value == pytest.approx(metrics.log_loss(y, expected), abs=1e-6)
    assert np.array_equal(result.confusion, metrics.confusion_matrix(y, expected.argmax(axis=1)))
    accuracies = model_selection.cross_val_score(PIPELINE, X, y, cv=split)
    assert result.fold_accuracy == pytest.approx(accuracies)
    assert result.folds["accuracy"].to_list() == pytest.approx(accuracies)
    assert (result.method, result.rows, result.chosen_C.tolist()) == ("5-fold", 178, [1] * 5)


@pytest.mark.parametrize(
    "options",
    [
        {"cv": 4, "repeats": 2},
        {"cv": "loo"},
        {"cv": "loo", "groups": np.arange(40) // 3},
        {"cv": "bootstrap", "draws": 15},
        {"cv": model_selection.ShuffleSplit(4, test_size=0.3, random_state=0)},
        {"test": table(30, seed=1)},
    ],
)
def test_our_model_and_a_refitted_pipeline_agree(options):
    ours, theirs = (lf.evaluate(model, *table(40), **options) for model in (RIDGE, PIPELINE))
    np.testing.assert_allclose(ours.probabilities, theirs.probabilities, atol=1e-6)
    for name in ("error", "log_loss", "brier", "auc"):
        assert vars(getattr(ours, name)) == pytest.approx(vars(getattr(theirs, name)), abs=1e-5)
    assert not hasattr(PIPELINE[-1], "coef_")
    assert json.loads(json.dumps(ours.to_dict(), allow_nan=False))["method"] == ours.method
    assert len(ours.folds) == len(ours.runs) * len(ours.chosen_C)


def test_an_estimator_is_evaluated_as_its_settings_and_left_unfitted():
    model = lf.LogitClassifier(C=1.0)
    assert lf.evaluate(model, *table()).log_loss == lf.evaluate(RIDGE, *table()).log_loss
    assert not hasattr(model, "classes_")


@pytest.mark.parametrize(
    ("splitter", "method", "runs"),
    [
        (model_selection.KFold(4), "4-fold", 1),
        (model_selection.GroupKFold(3), "3-fold", 1),
        (
            model_selection.RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0),
            "3-fold",
            2,
        ),
        (model_selection.TimeSeriesSplit(3), "3-split", 1),
    ],
)
def test_splitters_and_their_pairs_are_followed(splitter, method, runs):
    X, y = table()
    groups = np.arange(60) % 11 if "Group" in repr(splitter) else None
    pairs = list(splitter.split(X, y, groups))
    expected = np.full((60, 2), np.nan)
    for train, test in reversed(pairs):
        expected[test] = clone(PIPELINE).fit(X[train], y[train]).predict_proba(X[test])
    for cv in (splitter, pairs, iter(pairs)):
        result = lf.evaluate(RIDGE, X, y, cv=cv, groups=groups)
        np.testing.assert_allclose(result.probabilities, expected, atol=1e-6)
        assert (result.method, len(result.runs), len(result.folds)) == (method, runs, len(pairs))


@pytest.mark.parametrize("model", [RIDGE, PIPELINE])
@pytest.mark.parametrize("cv", ["loo", [(range(30), range(30, 60))]])
def test_rows_with_no_label_keep_their_place(model, cv):
    X, y = table()
    y = y.astype(object)
    y[[3, 40]] = None
    kept = np.delete(np.arange(60), [3, 40])
    result = lf.evaluate(model, X, y, cv=cv)
    plain_cv = cv if cv == "loo" else [(range(29), range(29, 58))]
    expected = lf.evaluate(model, X[kept], y[kept], cv=plain_cv).probabilities
    np.testing.assert_allclose(result.probabilities[kept], expected, atol=1e-9)
    assert np.isnan(result.probabilities[[3, 40]]).all()
    assert (result.labels[40], result.weights[40]) == (-1, 0)
    assert "unlabelled" in codes(result)


@pytest.mark.parametrize("model", [RIDGE, LogisticRegression(solver="newton-cholesky", tol=1e-10)])
def test_weights_equal_repeated_rows_held_out_together(model):
    X, y = table(30)
    counts = np.arange(30) % 3 + 1
    rows = np.repeat(np.arange(30), counts)
    weighted = lf.evaluate(model, X, y, cv="loo", sample_weight=counts)
    repeated = lf.evaluate(model, X[rows], y[rows], cv="loo", groups=rows)
    assert np.array_equal(weighted.confusion, repeated.confusion)
    assert weighted.log_loss.value == pytest.approx(repeated.log_loss.value, abs=1e-6)


def test_repeats_reseed_the_folds_and_average():
    X, y = table()
    result = lf.evaluate(RIDGE, X, y, repeats=3, random_state=5)
    singles = [lf.evaluate(RIDGE, X, y, random_state=seed) for seed in (5, 6, 7)]
    losses = [each.log_loss.value for each in singles]
    assert len(set(losses)) == 3
    assert result.repeats["log_loss"].values == pytest.approx(losses)
    assert result.repeats["log_loss"].deviation == pytest.approx(np.std(losses, ddof=1))
    assert result.log_loss.value == pytest.approx(np.mean(losses))
    assert np.array_equal(result.probabilities, singles[0].probabilities)


def test_repeats_reseed_the_trainer():
    forest = RandomForestClassifier(3, random_state=0)
    result = lf.evaluate(forest, *table(), test=table(seed=1), repeats=3)
    assert len(set(result.repeats["brier"].values)) == 3
    assert forest.random_state == 0


def test_positive_names_the_event_and_merges_nothing():
    X, y = load_wine(return_X_y=True)
    plain, named = (lf.evaluate(RIDGE, X[:, :2], y, positive=event) for event in (None, "2"))
    assert (named.error, named.auc, named.positive) == (plain.error, plain.auc, 2)
    assert named.sensitivity.value == np.mean(named.probabilities[y == 2, 2] > 0.5)
    assert np.isnan(plain.sensitivity.value)
    assert plain.rates[2].sensitivity.value == plain.confusion[2, 2] / 48


def test_a_test_set_is_scored_against_the_training_shares_with_new_classes_last():
    X, y = table()
    test_X, test_y = table(40, seed=1)
    result = lf.evaluate(RIDGE, X, y, test=(test_X, test_y), threshold=0.2)
    chance = np.where(test_y == "yes", np.mean(y == "yes"), np.mean(y == "no"))
    assert result.baseline.log_loss.value == pytest.approx(-np.log(chance).mean())

    test_y = np.r_[["maybe"], test_y[1:]]
    wider = lf.evaluate(RIDGE, X, y, test=(test_X, test_y), threshold=0.2)
    assert wider.classes.tolist() == ["no", "yes", "maybe"]
    assert not wider.probabilities[:, 2].any()
    assert np.array_equal(wider.confusion.sum(axis=0)[:2], result.confusion.sum(axis=0))


def test_rows_and_groups_shared_with_a_test_set_are_noted():
    X, y = table(100)
    options = {"groups": np.arange(60), "test_groups": np.arange(57.0, 100)}
    notes = lf.evaluate(RIDGE, X[:60], y[:60], test=(X[57:], y[57:]), **options).notes
    messages = {note.code: note.message for note in notes}
    assert "3 test rows" in messages["shared-rows"]
    assert '3 of the 43 test groups ("57", "58" and "59")' in messages["shared-groups"]


def test_splits_that_leak_are_noted():
    X, y = table()
    assert "split-overlap" in codes(lf.evaluate(RIDGE, X, y, cv=[(range(40), range(30, 60))]))
    halves, groups = [(range(30), range(30, 60))], np.arange(60)
    assert "split-groups" in codes(lf.evaluate(RIDGE, X, y, cv=halves, groups=groups % 7))
    assert not codes(lf.evaluate(RIDGE, X, y, cv=halves, groups=groups // 6))


def test_fewer_groups_than_folds_gives_a_fold_each():
    result = lf.evaluate(RIDGE, *table(), groups=np.arange(60) % 4)
    assert (result.method, codes(result)) == ("4-fold", {"few-groups"})


def test_a_classifier_without_probabilities_gets_error_and_auc_only():
    X, y = table()
    result = lf.evaluate(LinearSVC(), pd.DataFrame(X, columns=list("abc")), pd.Series(y), cv=3)
    split = model_selection.PredefinedSplit(result.fold_of_row)
    predicted = model_selection.cross_val_predict(LinearSVC(), X, y, cv=split)
    assert result.error.value == pytest.approx(np.mean(predicted != y))
    assert result.auc.value > 0.7
    assert result.to_dict()["log_loss"] == {"value": None, "low": None, "high": None}
    assert "no-probabilities" in codes(result)


def test_a_pipeline_may_take_what_is_not_a_table():
    texts, y = ["a good day", "a bad day"] * 10, [1, 0] * 10
    model = make_pipeline(CountVectorizer(), LogisticRegression())
    result = lf.compare(model, texts, y, cv=2, test=(["good", "bad", "bad"], [1, 0, 1]))
    assert result["2-fold"].error.value == 0
    assert result["test"].error.value == pytest.approx(1 / 3)


@pytest.mark.parametrize("cv", [3, "bootstrap"])
def test_tiny_weights_do_not_underflow(cv):
    options = {"cv": cv, "draws": 5, "sample_weight": np.full(60, 1e-200)}
    result = lf.evaluate(DummyClassifier(), *table(), **options)
    assert result.auc.value == pytest.approx(0.5)
    assert result.error.low < result.error.value < result.error.high


def test_a_result_outlives_its_inputs_and_pickles_without_the_table():
    X, y = table()
    X, weights = np.tile(X, 100), np.arange(60.0)
    expected = lf.evaluate(RIDGE, X, y, sample_weight=weights).to_dict()
    result = lf.evaluate(RIDGE, X, y, sample_weight=weights)
    weights[:] = 1
    stored = pickle.dumps(result)
    assert pickle.loads(stored).to_dict() == expected
    assert len(stored) < X.nbytes / 4


def test_labels_stay_text_when_printed():
    X, y = table()
    result = lf.evaluate(RIDGE, X, np.where(y == "yes", "z<script>\x1b[2J", "no"))
    assert f"{result.error.value:.1%}" in str(result)
    assert "\x1b" not in str(result)
    assert "<script>" not in result._repr_html_()
    assert "z&lt;script&gt;" in result._repr_html_()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"cv": 1}, "cv is 1"),
        ({"cv": 2.5}, "cv is 2.5"),
        ({"cv": "kfold"}, "cv is 'kfold'"),
        ({"cv": 61}, "only 60 labelled rows"),
        ({"cv": (10, "loo")}, "use compare"),
        ({"cv": []}, "holds out no labelled row"),
        ({"cv": [([0, 1], [60])]}, "names row 60"),
        ({"cv": [([], [1])]}, "no labelled row to train on"),
        ({"cv": [([0.5], [1])]}, "float64"),
        ({"cv": model_selection.GroupKFold(3)}, "cannot split"),
        ({"repeats": 0}, "repeats must be"),
        ({"draws": 1.5}, "draws must be"),
        ({"threshold": 1}, "threshold must be"),
        ({"random_state": -1}, "random_state must be"),
        ({"positive": "maybe"}, "not a class"),
        ({"groups": np.zeros(60)}, "same group"),
        ({"test": table()[0]}, "must be a pair"),
        ({"test_groups": [1]}, "need a test set"),
        ({"model": LinearRegression()}, "not a classifier"),
        ({"model": LogisticRegression}, "not a classifier"),
        ({"model": KNeighborsClassifier(), "sample_weight": np.arange(60)}, "with weights"),
        ({"y": np.arange(60) % 3, "threshold": 0.3}, "Name that class"),
    ],
)
def test_bad_arguments_are_named(options, words):
    X, y = table()
    with pytest.raises(lf.LogitfoldError, match=words):
        lf.evaluate(**{"model": RIDGE, "X": X, "y": y, **options})


def test_comparing_settings_loads_no_slow_library():
    script = """
import sys, numpy as np, logitfold as lf
from logitfold.model.settings import Settings
str(lf.compare(Settings(), np.random.default_rng(0).random((40, 2)), np.arange(40) % 2))
print(*[m for m in ("sklearn", "polars", "pandas", "scipy.stats") if m in sys.modules])
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert done.stdout.strip() == ""
