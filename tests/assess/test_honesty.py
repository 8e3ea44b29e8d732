"""Tables on which the usual ways of estimating error mislead."""

import numpy as np
import pytest
from scipy.special import expit, log_expit
from sklearn import metrics
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

import logitfold as lf
from logitfold.assess.copies import find_copies
from logitfold.model.dataset import as_dataset
from logitfold.model.settings import Settings


def noise(rows, columns, seed=0, classes=2):
    return np.random.default_rng(seed).standard_normal((rows, columns)), np.arange(rows) % classes


def subjects(seed):
    X, y = noise(40, 60, seed)
    groups = np.repeat(np.arange(40), 5)
    return X[groups] + 0.1 * noise(200, 60, seed + 1000)[0], y[groups], groups


def message(result, code):
    return next((note.message for note in result.notes if note.code == code), None)


def test_a_table_sorted_by_class_is_stratified_and_shuffled():
    result = lf.evaluate(Settings(), *load_iris(return_X_y=True), cv=3)
    assert result.error.value < 0.07
    assert set(result.fold_of_row[:10]) == {0, 1, 2}


@pytest.mark.parametrize(
    ("settings", "classes"),
    [
        (Settings(C=1e-4), 2),
        (Settings(C=100.0), 2),
        (Settings(), 2),
        (Settings(C=1e-4, class_weight="balanced"), 2),
        (Settings(C=1e-4, fit_intercept=False), 2),
        (Settings(C=1e-4), 4),
    ],
)
def test_leave_one_out_auc_on_noise_averages_a_half(settings, classes):
    aucs = [
        lf.evaluate(settings, *noise(40, 3, seed, classes), cv="loo").auc.value
        for seed in range(60)
    ]
    assert abs(np.mean(aucs) - 0.5) < 3 * np.std(aucs) / np.sqrt(60) < 0.06


def test_a_balanced_error_stands_beside_a_distorted_one():
    X, y = noise(40, 3)
    result = lf.evaluate(Settings(C=1e-4), X, y, cv="loo")
    assert metrics.roc_auc_score(y, result.probabilities[:, 1]) == 0
    assert result.error.value == 1
    assert result.error.low < 0.5
    assert result.balanced.error.low < 0.5 < result.balanced.error.high
    assert f"{result.balanced.error:.1%}" in str(result)
    assert "100.0%" in message(result, "class-balance")


def test_a_sound_leave_one_out_error_stands_alone():
    X, y = noise(80, 3)
    assert lf.evaluate(Settings(C=1.0), X + y[:, None], y, cv="loo").balanced is None


@pytest.mark.parametrize("option", [{"class_weight": "balanced"}, {"fit_intercept": False}])
def test_class_shares_are_not_blamed_for_a_model_that_ignores_them(option):
    for seed in range(20):
        assert (
            lf.evaluate(Settings(C=1e-4, **option), *noise(40, 3, seed), cv="loo").balanced is None
        )


def test_leave_one_out_auc_is_fair_to_a_column_with_two_values():
    random = np.random.default_rng(0)
    x = random.random(3000) < 0.4
    y = random.random(3000) < np.where(x, 0.75, 0.2)
    result = lf.evaluate(Settings(C=1.0), x[:, None] * 1.0, y, cv="loo")
    truth = metrics.roc_auc_score(y, x)
    assert metrics.roc_auc_score(y, result.probabilities[:, 1]) < truth - 0.1
    assert result.auc.value == pytest.approx(truth, abs=0.005)


def test_leave_one_out_auc_is_pooled_where_that_is_harmless():
    X, _ = noise(4000, 3)
    y = np.random.default_rng(1).random(4000) < expit(2 * X[:, 0])
    result = lf.evaluate(Settings(C=1.0), X, y, cv="loo")
    assert result.auc_folds is None
    assert result.auc.value == pytest.approx(metrics.roc_auc_score(y, result.probabilities[:, 1]))
    assert result.auc.value == pytest.approx(
        lf.evaluate(Settings(C=1.0), X, y).auc.value, abs=0.003
    )


@pytest.mark.parametrize("cv", ["loo", 50])
def test_folds_of_one_row_give_every_metric(cv):
    X, y = noise(50, 3)
    result = lf.evaluate(Settings(C=1.0), X + y[:, None], y, cv=cv)
    assert result.f1.value == pytest.approx(metrics.f1_score(y, result.probabilities[:, 1] > 0.5))
    assert result.auc.value > 0.75


def test_repeats_do_not_narrow_the_interval():
    X, y = noise(100, 3)
    once, often = (lf.evaluate(Settings(C=1.0), X, y, repeats=count).error for count in (1, 50))
    assert often.high - often.low == pytest.approx(once.high - once.low, rel=0.05)


def test_intervals_cover_the_final_models_true_figures():
    random, covered = np.random.default_rng(0), []
    for _ in range(100):
        X = random.standard_normal((5080, 5))
        chance = expit(X[:, 0] - 1)
        y = random.random(5080) < chance
        result = lf.evaluate(Settings(C=1.0), X[:80], y[:80])
        scores = LogisticRegression().fit(X[:80], y[:80]).decision_function(X[80:])
        truth = {
            "error": np.mean((scores > 0) != y[80:]),
            "log_loss": -log_expit(np.where(y[80:], scores, -scores)).mean(),
            "auc": metrics.roc_auc_score(y[80:], scores),
        }
        figures = {name: getattr(result, name) for name in truth}
        covered.append([each.low <= truth[name] <= each.high for name, each in figures.items()])
    assert np.mean(covered, axis=0).min() >= 0.9


@pytest.mark.parametrize("cv", [10, "loo", "bootstrap"])
def test_groups_stop_a_subject_from_predicting_itself(cv):
    errors = []
    for seed in range(4):
        X, y, groups = subjects(seed)
        result = lf.evaluate(Settings(C=1.0), X, y, cv=cv, groups=groups, draws=30)
        assert result.error.high - result.error.low > 0.28
        errors.append(result.error.value)
    assert 0.35 < np.mean(errors) < 0.65
    assert lf.evaluate(Settings(C=1.0), X, y, cv=cv, draws=30).error.value < 0.05


def test_groups_govern_the_choice_of_C():
    X, y, groups = subjects(0)
    assert lf.evaluate(Settings(), X, y, groups=groups).log_loss.value < 0.85


def test_tripled_rows_are_noted_and_their_groups_undo_the_flattery():
    X, y = (np.repeat(part, 3, axis=0) for part in noise(60, 40))
    flattered = lf.evaluate(Settings(C=1.0), X, y)
    assert flattered.error.value < 0.15
    assert message(flattered, "copies").startswith("120 rows (66.7%) are copies")
    honest = lf.evaluate(Settings(C=1.0), X, y, groups=find_copies(as_dataset(X, y)).groups)
    assert honest.error.low < 0.5 < honest.error.high
    assert message(honest, "copies") is None


@pytest.mark.parametrize("model", [Settings(C=1.0), LogisticRegression()])
def test_a_class_with_fewer_rows_than_folds_is_named_and_scored(model):
    X, _ = noise(63, 3)
    result = lf.evaluate(model, X, ["a"] * 30 + ["b"] * 30 + ["rare"] * 3)
    assert result.probabilities.shape == (63, 3)
    assert np.isfinite([result.error.value, result.log_loss.value, result.auc.value]).all()
    assert '"rare"' in message(result, "rare-class")


@pytest.mark.parametrize("model", [Settings(C=1.0), LogisticRegression()])
@pytest.mark.parametrize(
    "y", [["a"] * 10 + ["lone"] + ["z"] * 10, ["a"] * 10 + ["lone"] + ["a"] * 10]
)
@pytest.mark.parametrize("cv", [5, "loo"])
def test_a_class_absent_from_training_gets_probability_zero(model, y, cv):
    result = lf.evaluate(model, noise(21, 3)[0], y, cv=cv)
    assert result.probabilities[10, 1] == 0
    assert result.probabilities.sum(axis=1) == pytest.approx(1)
    assert result.log_loss.value == np.inf
    assert result.to_dict()["log_loss"]["value"] is None
    rest = np.delete(result.probabilities[np.arange(21), result.labels], 10)
    assert '"lone"' in message(result, "zero-probability")
    assert f"{-np.log(rest).mean():.3f}" in message(result, "zero-probability")


def test_the_baseline_stands_beside_every_figure():
    result = lf.evaluate(Settings(), noise(200, 3)[0], np.arange(200) < 22)
    base = result.baseline
    entropy = -0.11 * np.log(0.11) - 0.89 * np.log(0.89)
    found = base.error.value, base.log_loss.value, base.brier.value, base.auc.value
    assert found == pytest.approx((0.11, entropy, 0.11 * 0.89, 0.5))
    lines = str(result).splitlines()
    assert [line.split()[-1] for line in lines[3:7]] == ["11.0%", "0.347", "0.098", "0.500"]
