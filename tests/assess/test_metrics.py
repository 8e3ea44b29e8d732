"""The figures of one set of predictions, against independent implementations."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, log_softmax
from sklearn import metrics
from statsmodels.stats.proportion import proportion_confint

from logitfold.assess.calibration import calibration_lines
from logitfold.assess.losses import METRICS, Rule, log_odds
from logitfold.assess.predictions import Predictions
from logitfold.assess.ranking import Ranking
from logitfold.assess.scores import Scores


def predictions(seed, rows=120, classes=2, weighted=False, **layout):
    random = np.random.default_rng(seed)
    labels = np.arange(rows) % classes
    scores = random.standard_normal((rows, classes)) + np.eye(classes)[labels]
    weights = random.integers(0, 4, rows).astype(float) if weighted else None
    return Predictions(log_softmax(scores, axis=1), labels, weights, **layout)


def scored(run, **options):
    rule = Rule() if run.class_count == 2 else Rule(None, two_classes=False)
    return Scores(run, rule, **options)


@given(st.integers(0, 999), st.sampled_from([2, 3, 5]), st.booleans())
def test_headline_figures_match_scikit_learn(seed, classes, weighted):
    run = predictions(seed, classes=classes, weighted=weighted)
    chances, weight = np.exp(run.log_probabilities), {"sample_weight": run.weights}
    ranked = chances[:, 1] if classes == 2 else chances
    expected = [
        metrics.zero_one_loss(run.labels, chances.argmax(axis=1), **weight),
        metrics.log_loss(run.labels, chances, **weight),
        metrics.brier_score_loss(run.labels, ranked, **weight),
        metrics.roc_auc_score(run.labels, ranked, multi_class="ovr", **weight),
    ]
    for name, value in zip(METRICS, expected, strict=True):
        figure = scored(run).estimate(name)
        assert figure.value == pytest.approx(value, abs=1e-12)
        assert figure.low < figure.value < figure.high


@given(st.integers(0, 999))
def test_a_batch_of_tied_scores_is_ranked_like_each_alone(seed):
    random = np.random.default_rng(seed)
    scores, weights = 0.5 + random.integers(4, size=(2, 5, 30))
    is_event = np.arange(30) < 12
    expected = [
        metrics.roc_auc_score(is_event, row, sample_weight=weight)
        for row, weight in zip(scores, weights, strict=True)
    ]
    assert Ranking(scores).auc(is_event, weights) == pytest.approx(expected)


def test_auc_counts_only_pairs_within_a_fold():
    folds = np.r_[np.arange(110) % 7, [7] * 10]
    run = predictions(0, folds=folds)
    run.labels[folds == 7] = 0
    scores = log_odds(run.log_probabilities, 1)
    pairs = (run.labels[:, None] > run.labels) & (folds[:, None] == folds)
    expected = (scores[:, None] > scores)[pairs].mean()
    assert scored(run).value("auc") == pytest.approx(expected)

    tilted = log_softmax(run.log_probabilities + np.outer(folds, [0, 3]), axis=1)
    assert scored(Predictions(tilted, run.labels, folds=folds)).value("auc") == pytest.approx(
        expected
    )
    assert abs(scored(Predictions(tilted, run.labels)).value("auc") - expected) > 0.1


def test_auc_influences_give_delongs_variance():
    run = predictions(1)
    scores = log_odds(run.log_probabilities, 1)
    wins = scores[run.labels == 1][:, None] > scores[run.labels == 0]
    expected = wins.mean(axis=0).var() / 60 + wins.mean(axis=1).var() / 60
    assert np.square(scored(run).influence("auc")).sum() == pytest.approx(expected)


@pytest.mark.parametrize("classes", [2, 3])
def test_extreme_log_odds_are_neither_clipped_nor_tied(classes):
    scores = np.zeros((4, classes))
    scores[:, 1] = [3000, 2000, 1000, -500]
    run = Predictions(log_softmax(scores, axis=1), np.array([1, 1, 0, 0]))
    assert scored(run).value("log_loss") == pytest.approx(250 + np.log(classes - 1) / 4)
    assert np.all(np.diff(log_odds(run.log_probabilities, 1)) < 0)


@pytest.mark.parametrize(("positive", "threshold"), [(1, 0.5), (0, 0.5), (1, 0.3), (0, 0.8)])
def test_rates_at_a_threshold_match_scikit_learn(positive, threshold):
    run = predictions(2, weighted=True)
    is_event, weight = run.labels == positive, {"sample_weight": run.weights}
    flagged = np.exp(run.log_probabilities[:, positive]) > threshold
    scores = Scores(run, Rule(positive, threshold))
    rates = scores.rates(positive)
    assert scores.value("error") == pytest.approx(
        metrics.zero_one_loss(is_event, flagged, **weight)
    )
    for figure, expected in [
        (rates.sensitivity, metrics.recall_score(is_event, flagged, **weight)),
        (rates.specificity, metrics.recall_score(~is_event, ~flagged, **weight)),
        (rates.precision, metrics.precision_score(is_event, flagged, **weight)),
        (rates.f1, metrics.f1_score(is_event, flagged, **weight)),
    ]:
        assert figure.value == pytest.approx(expected)
        assert figure.low < expected < figure.high


def test_a_large_test_sets_auc_has_about_delongs_interval():
    scores = scored(predictions(7, rows=4000), resampled=False)
    auc, error = scores.estimate("auc"), np.linalg.norm(scores.influence("auc"))
    assert auc.high - auc.low == pytest.approx(2 * 1.96 * error, rel=0.005)


def test_a_test_sets_error_has_wilsons_interval():
    error = scored(predictions(3), resampled=False).estimate("error")
    expected = proportion_confint(round(error.value * 120), 120, method="wilson")
    assert (error.low, error.high) == pytest.approx(expected)


def test_calibration_matches_a_robust_logistic_regression():
    run = predictions(4)
    scores = sm.add_constant(log_odds(run.log_probabilities, 1))
    fit = sm.Logit(run.labels, scores).fit(disp=0, cov_type="HC0")
    found = scored(run, resampled=False).calibration()
    for figure, value, limits in zip(
        (found.intercept, found.slope), fit.params, fit.conf_int(), strict=True
    ):
        assert (figure.value, figure.low, figure.high) == pytest.approx((value, *limits), abs=1e-6)


@given(st.integers(0, 999), st.sampled_from([1e-4, 1, 300]), st.sampled_from([-12, -4, 0]))
def test_calibration_converges_on_skewed_scores_of_any_size(seed, size, offset):
    random = np.random.default_rng(seed)
    truth = random.lognormal(0, 1.2, 300) + offset - 1
    is_event = random.random(300) < expit(truth)
    line = calibration_lines(size * truth[None], is_event, np.ones(300))[0]
    if truth[is_event].min(initial=np.inf) < truth[~is_event].max():
        residual = is_event - expit(line[0] + line[1] * size * truth)
        assert np.abs([residual.mean(), (residual * truth).mean()]).max() < 1e-6
    else:
        assert np.isnan(line).all()


@pytest.mark.parametrize("name", METRICS)
def test_intervals_count_rows_and_not_weight(name):
    run = predictions(5)
    heavy = Predictions(run.log_probabilities, run.labels, np.full(120, 1000.0))
    assert vars(scored(heavy).estimate(name)) == pytest.approx(vars(scored(run).estimate(name)))


@pytest.mark.parametrize("name", METRICS)
@pytest.mark.parametrize("classes", [2, 3])
def test_intervals_count_groups_and_not_their_rows(name, classes):
    run, rows = predictions(6, classes=classes), np.repeat(np.arange(120), 9)

    def width(run):
        figure = scored(run).estimate(name)
        return figure.high - figure.low

    copies = run.log_probabilities[rows], run.labels[rows]
    assert width(Predictions(*copies, units=rows)) == pytest.approx(width(run), rel=0.03)
    assert width(Predictions(*copies)) < width(run) / 2


def test_a_perfect_score_still_has_an_interval():
    labels = np.arange(30) % 2
    found = scored(Predictions(log_softmax(40.0 * np.eye(2)[labels], axis=1), labels)).metrics()
    assert (found.error.value, found.auc.value) == (0, 1)
    assert found.error.high > 0.1
    assert found.auc.low < 0.95
    assert found.log_loss.high > 0.03
    assert found.brier.high > 0.03
