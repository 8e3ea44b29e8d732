import json

import numpy as np
import pytest
from sklearn.model_selection import KFold

import logitfold as lf
from logitfold.assess.compare import compare_dataset
from logitfold.assess.intervals import NORMAL_REACH
from logitfold.model.dataset import as_dataset
from logitfold.model.resampling import held_out as resample
from logitfold.model.settings import Settings

GOOD, POOR = Settings(C=1.0), Settings(C=1e-4)


def table(rows=150, seed=0, signal=2):
    random = np.random.default_rng(seed)
    X = random.standard_normal((rows, 3))
    return X, signal * X[:, 0] + random.standard_normal(rows) > 1


def test_each_evaluation_is_the_one_that_evaluate_gives():
    X, y = table()
    test = table(seed=1)
    result = lf.compare(GOOD, X, y, cv=(10, "loo", "bootstrap"), test=test, draws=20)
    assert result.methods == ("10-fold", "leave-one-out", "bootstrap", "test")
    options = [{}, {"cv": "loo"}, {"cv": "bootstrap", "draws": 20}, {"test": test}]
    for method, each in zip(result.methods, options, strict=True):
        assert result[method].to_dict() == lf.evaluate(GOOD, X, y, **each).to_dict()
    assert len(json.loads(json.dumps(result.to_dict(), allow_nan=False))["results"]) == 4


def test_the_verdict_sets_leave_one_out_against_other_seeds():
    X, y = table()
    result = lf.compare(GOOD, X, y)
    errors = [lf.evaluate(GOOD, X, y, random_state=seed).error.value for seed in range(10)]
    assert result.seeds["model"].values == pytest.approx(errors)
    assert not result.findings[0].differs
    assert "no more than a change of seed" in result.verdict
    assert f"{min(errors):.1%} to {max(errors):.1%}" in result.verdict


@pytest.mark.parametrize("seeds", [None, 1])
@pytest.mark.parametrize("cv", [(10, "loo"), ("loo", 10)])
def test_the_verdict_says_when_leave_one_out_is_distorted(seeds, cv):
    result = lf.compare(POOR, table(40)[0], np.arange(40) % 2, cv=cv, seeds=seeds)
    assert result.findings[0].differs
    assert "Trust 10-fold" in result.verdict
    assert "points lower" not in result.verdict
    assert "balanced folds" in str(result)


def test_seeds_bounds_the_extra_work(monkeypatch):
    calls, original = [], resample.hold_out_folds
    monkeypatch.setattr(
        resample, "hold_out_folds", lambda *args: calls.append(1) or original(*args)
    )
    for seeds in (1, 4):
        calls.clear()
        compare_dataset(GOOD, as_dataset(*table()), seeds=seeds)
        assert len(calls) == seeds


def test_a_better_model_is_named_and_an_equal_one_is_not():
    result = lf.compare({"poor": POOR, "<good>": GOOD, "same": POOR}, *table(), cv=5)
    better, same = result.findings
    assert better.differs
    assert '"<good>" is better than "poor" in error and log loss' in better.message
    assert not same.differs
    assert "cannot be told apart" in same.message
    assert "<good>" not in result._repr_html_()
    assert result["<good>"].error.value < result["poor"].error.value


def test_differences_are_paired_by_row():
    X, y = table(seed=1)
    result = lf.compare({"a": GOOD, "b": Settings(C=0.3)}, *table(), cv=(), test=(X, y))
    a, b = (-np.log(result[name].probabilities[np.arange(150), y * 1]) for name in "ab")
    gap = result.differences[0].log_loss
    assert gap.value == pytest.approx(np.mean(b - a))
    assert gap.high - gap.value == pytest.approx(NORMAL_REACH * np.std(b - a) / np.sqrt(150))


def test_models_meet_the_same_folds_even_without_a_seed():
    for options in ({"cv": 5, "random_state": None}, {"cv": KFold(5, shuffle=True)}):
        result = lf.compare([GOOD, POOR], *table(), **options)
        assert np.array_equal(result["model 1"].fold_of_row, result["model 2"].fold_of_row)


def test_a_list_of_pairs_is_one_method():
    pairs = list(KFold(2).split(table()[0]))
    assert lf.compare(GOOD, *table(), cv=pairs).methods == ("2-fold",)
    assert lf.compare(GOOD, *table(), cv=[pairs, 3]).methods == ("2-fold", "3-fold")


@pytest.mark.parametrize(
    ("models", "options", "words"),
    [({}, {}, "models must be"), (GOOD, {"cv": ()}, "no method"), (GOOD, {"seeds": 0}, "seeds")],
)
def test_bad_arguments_are_named(models, options, words):
    with pytest.raises(lf.LogitfoldError, match=words):
        lf.compare(models, *table(), **options)
