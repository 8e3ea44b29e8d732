"""Learning from rows as they come."""

import copy
import pickle
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss

import logitfold as lf
from logitfold.model.gradient.fitting import update
from logitfold.model.gradient.sorted_rows import is_sorted
from logitfold.model.origin import Origin
from logitfold.solve.gradient.scaling import MEANS, SPREADS

pytestmark = pytest.mark.filterwarnings("ignore::logitfold.LogitfoldWarning")


def raw_table(rows=2000, classes=2):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, 4))
    y = (X @ random.normal(size=(4, classes)) + random.gumbel(size=(rows, classes))).argmax(axis=1)
    return X * [1e-2, 1, 1e5, 1e3] + [0, 40, 0, 1.7e9], y


def frame(rows=240):
    """Later rows bring new levels, and the first gaps."""
    random, late = np.random.default_rng(1), np.arange(rows) >= rows // 2
    kind = np.where(late, random.choice(["AA", "Aa", "m", "z", ""], rows), "m")
    size = random.normal(50, 9, rows)
    y = np.where((size - 50) / 5 + 3 * (kind == "Aa") > random.logistic(size=rows), "yes", "no")
    size[late & (random.random(rows) < 0.2)] = np.nan
    return pl.DataFrame({"kind": kind, "size": size, "flag": random.random(rows) < 0.5}), y


def feed(model, X, y, size, **options):
    for first in range(0, len(y), size):
        model.partial_fit(X[first : first + size], y[first : first + size], **options)
    return model


def excess_loss(model, X, y):
    exact = lf.LogitClassifier(1.0).fit(X, y)
    return log_loss(y, model.predict_proba(X)) / log_loss(y, exact.predict_proba(X)) - 1


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("size", [1, 100])
def test_one_pass_over_raw_columns_comes_close(size, classes):
    X, y = raw_table(classes=classes)
    model = feed(lf.GradientClassifier(), X, y, size, classes=range(classes))
    assert excess_loss(model, X, y) < 0.02
    moments = model.model_.checkpoint.moments
    np.testing.assert_allclose(moments[MEANS], X.mean(axis=0), rtol=1e-9)
    np.testing.assert_allclose(moments[SPREADS] / len(y), X.var(axis=0), rtol=1e-7)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("size", [1, 500])
def test_rows_sorted_by_class_get_a_note_and_come_close(size, classes):
    X, y = raw_table(10_000, classes)
    order = np.argsort(y, kind="stable")
    model = feed(lf.GradientClassifier(), X[order], y[order], size, classes=range(classes))
    assert [note.code for note in model.notes_] == ["one-class"]
    assert excess_loss(model, X, y) < 0.15
    assert feed(lf.GradientClassifier(), X, y, size, classes=range(classes)).notes_ == []


def test_a_chunk_of_one_class_warns():
    X, y = raw_table(40)
    with pytest.warns(lf.LogitfoldWarning, match='only the class "1"'):
        lf.GradientClassifier().partial_fit(X[y == 1], y[y == 1], classes=[0, 1])


@pytest.mark.parametrize("size", [1, 20])
def test_a_rare_class_is_not_taken_for_sorting(size):
    X, y = raw_table(5000)
    y = y * (np.arange(5000) % 25 == 0)
    model = feed(lf.GradientClassifier(), X, y, size, classes=[0, 1])
    assert not is_sorted(model.model_.checkpoint)


def test_new_rows_count_after_a_fit_of_many_epochs():
    X, y = raw_table()
    model = lf.GradientClassifier().fit(X[:20], y[:20])
    assert excess_loss(model, X, y) > 0.1
    assert excess_loss(model.partial_fit(X[20:], y[20:]), X, y) < 0.01


@pytest.mark.parametrize("name", ["gradient", "annealed"])
@pytest.mark.parametrize("classes", [2, 3])
def test_one_row_of_numbers_equals_the_general_way(name, classes):
    X, y = raw_table(1100, classes)  # enough to thin the history
    X[50, 1] = np.nan
    quick, general = (lf.textbook(name, standardize=True) for _ in range(2))
    feed(quick, X, y, 1, classes=range(classes))
    feed(general, X, y, 1, classes=range(classes), sample_weight=[1.0])
    np.testing.assert_allclose(quick.predict_proba(X), general.predict_proba(X), atol=1e-9)
    np.testing.assert_array_equal(quick.history_.steps, np.arange(2, 1101, 2))
    np.testing.assert_allclose(quick.history_.weights, general.history_.weights, rtol=1e-7)
    np.testing.assert_allclose(quick.history_.losses, general.history_.losses, atol=1e-9)


def test_sparse_chunks_equal_dense_ones():
    X, y = raw_table(300)
    X[::2, 0] = X[::3, 2] = 0
    dense, thin = (feed(lf.GradientClassifier(), M, y, 30) for M in (X, sparse.csr_array(X)))
    np.testing.assert_allclose(thin.predict_proba(X), dense.predict_proba(X), atol=1e-8)
    np.testing.assert_allclose(thin.history_.weights, dense.history_.weights, rtol=1e-6, atol=1e-12)


def test_online_losses_are_those_of_rows_not_yet_learnt():
    X, y = raw_table(40)
    X, model = X[:, :2], lf.textbook("online")
    model.partial_fit(X[:1], y[:1], classes=[0, 1])
    expected = [np.log(2)]
    for row in range(1, 40):
        expected.append(-model.predict_log_proba(X[[row]])[0, y[row]])
        model.partial_fit(X[[row]], y[[row]])
    np.testing.assert_allclose(model.history_.losses, expected, atol=1e-10)


@pytest.mark.parametrize("size", [1, 40])
def test_new_levels_and_gap_flags_are_added(size):
    X, y = frame()
    model = feed(lf.GradientClassifier(), X, y, size, classes=["yes", "no"])
    assert model.terms_ == lf.LogitClassifier(1.0).fit(X, y).terms_
    assert {"kind=AA", "kind=Aa", "size (missing)", "kind (missing)"} <= set(model.terms_)
    assert excess_loss(model, X, y) < 0.15
    history = model.history_
    early = dict(zip(history.terms, history.weights[100], strict=True))
    assert early["kind=Aa"] == early["size (missing)"] == 0 != early["kind=m"]


def test_old_terms_keep_their_weights_when_others_are_added():
    X, y = frame()
    before = lf.textbook("online", missing="indicator", epochs=2).fit(X[:120], y[:120])
    after = copy.deepcopy(before).set_params(step=1e-300).partial_fit(X[120:], y[120:])
    weights = dict(zip(after.terms_, after.coef_[0], strict=True))
    assert [weights.pop(term) for term in before.terms_] == before.coef_[0].tolist()
    assert len(weights) == 5
    assert after.intercept_ == before.intercept_


def test_rows_that_are_left_out_add_no_level():
    X, y = frame()
    model = lf.GradientClassifier().partial_fit(X[:120], y[:120])
    terms = model.terms_
    new = pl.DataFrame({"kind": ["q", "r", "m"], "size": [1.0, 2.0, 50.0], "flag": [True] * 3})
    model.partial_fit(new, [None, "no", "no"], sample_weight=[1, 0, 1])
    model.partial_fit(new[:1], [None])
    assert model.terms_ == terms
    assert [note.code for note in model.notes_] == ["unlabelled"]


@pytest.mark.parametrize("name", ["batch", "annealed", "online"])
def test_each_call_is_the_next_epoch(name):
    X, y = raw_table(50)
    X = X[:, :2]
    whole = lf.textbook(name, epochs=30).fit(X, y)
    parts = lf.textbook(name, epochs=15).fit(X, y)
    for _ in range(15):
        parts.partial_fit(X, y)
    np.testing.assert_array_equal(parts.coef_, whole.coef_)
    np.testing.assert_array_equal(parts.history_.steps, whole.history_.steps)
    np.testing.assert_array_equal(parts.history_.weights, whole.history_.weights)


@pytest.mark.parametrize("name", ["gradient", "annealed"])
@pytest.mark.parametrize(("make", "size"), [(frame, 40), (raw_table, 1)])
def test_a_saved_model_resumes_exactly(tmp_path, name, make, size):
    X, y = make(240)
    model = lf.textbook(name, epochs=3, standardize=True, random_state=7).fit(X[:80], y[:80])
    feed(model, X[80:120], y[80:120], size).save(tmp_path / "model.json")
    twins = lf.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))
    feed(model, X[120:], y[120:], size)
    for twin in twins:
        feed(twin, X[120:], y[120:], size)
        np.testing.assert_array_equal(twin.predict_proba(X), model.predict_proba(X))
        np.testing.assert_array_equal(twin.history_.weights[-9:], model.history_.weights[-9:])


def test_update_is_partial_fit_on_a_frozen_model():
    X, y = frame()
    estimator = lf.GradientClassifier(epochs=2).fit(X[:120], y[:120])
    model = replace(estimator.model_, threshold=0.2, origin=Origin("y"))
    weights = model.checkpoint.weights.copy()
    newer = update(model, X[120:].select("flag", "size", "kind"), y[120:])
    np.testing.assert_array_equal(newer.coefs, estimator.partial_fit(X[120:], y[120:]).model_.coefs)
    np.testing.assert_array_equal(model.checkpoint.weights, weights)
    assert (newer.threshold, newer.origin) == (0.2, Origin("y"))
    with pytest.raises(lf.LogitfoldError, match="solved exactly"):
        update(lf.LogitClassifier(1.0).fit(X, y).model_, X, y)


@pytest.mark.parametrize(
    ("row", "label", "options", "message"),
    [
        ([[1.0, 2, np.inf, 4]], [0], {}, 'Column "x2" holds inf'),
        ([[1.0, 2, np.nan, 4]], [0], {}, "gaps"),
        ([[1.0, 2, 3]], [0], {}, "3 features"),
        ([[1.0, 2, 3, 4]], [5], {}, '"5", which is not a class'),
        ([[1.0, 2, 3, 4]], [0, 1], {}, "y has 2"),
        ([[1.0, 2, 3, 4]], [0], {"classes": [0, 1, 2]}, "classes lists"),
        ([[1.0, 2, 3, 4]], [0], {"classes": 2}, "classes must be"),
    ],
)
def test_a_refused_row_changes_nothing(row, label, options, message):
    X, y = raw_table(60)
    model, twin = (feed(lf.GradientClassifier(missing="error"), X, y, 20) for _ in range(2))
    with pytest.raises(lf.LogitfoldError, match=message):
        model.partial_fit(np.array(row), label, **options)
    np.testing.assert_array_equal(model.partial_fit(X, y).coef_, twin.partial_fit(X, y).coef_)


def test_divergence_leaves_the_model_as_it_was():
    X, y = raw_table(60)
    model = lf.textbook("online", standardize=True).partial_fit(X, y)
    before = model.predict_proba(X)
    with pytest.raises(lf.LogitfoldError, match=r"step size of 1e\+200"):
        model.set_params(step=1e200).partial_fit(X, y)
    np.testing.assert_array_equal(model.predict_proba(X), before)


def test_starting_and_starting_again():
    X, y = raw_table(60)
    model = lf.GradientClassifier()
    with pytest.raises(lf.LogitfoldError, match="classes="):
        model.partial_fit(X[:1], y[:1])
    with pytest.raises(NotFittedError):
        model.predict(X)
    model.partial_fit(X, y).fit(X, y)
    np.testing.assert_array_equal(model.coef_, lf.GradientClassifier().fit(X, y).coef_)
    with pytest.raises(lf.LogitfoldError, match="standardize is False"):
        model.set_params(standardize=False).partial_fit(X, y)


def test_balanced_class_weights_follow_the_rows_so_far():
    X, y = raw_table()
    rows = np.flatnonzero((y == 0) | (np.arange(len(y)) % 8 == 0))
    model = feed(lf.GradientClassifier(class_weight="balanced"), X[rows], y[rows], 100)
    exact = lf.LogitClassifier(1.0, class_weight="balanced").fit(X[rows], y[rows])
    assert np.abs(model.predict_proba(X) - exact.predict_proba(X)).mean() < 0.03
    assert "reweighted" in [note.code for note in model.notes_]


def test_one_wild_row_is_not_divergence():
    X = np.random.default_rng(0).normal(size=(300_000, 1))
    model = lf.GradientClassifier().partial_fit(X, X[:, 0] > 0)
    model.partial_fit([[1e9]], [False])
    assert model.notes_ == []
