import numpy as np
import pytest
from sklearn import metrics

from logitfold.assess.predictions import Predictions
from logitfold.present import curves


def predictions(rows, classes=2, decimals=1, weighted=True):
    """Scores with ties, and weights of which some are 0."""
    random = np.random.default_rng(rows)
    labels = random.integers(classes, size=rows)
    scores = (random.normal(size=(rows, classes)) + np.eye(classes)[labels]).round(decimals)
    scores = scores[random.integers(rows // 3, size=rows)] if decimals == 1 else scores
    logs = scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)
    weights = random.integers(4, size=rows).astype(float) if weighted else None
    return Predictions(logs, labels, weights)


@pytest.mark.parametrize(("classes", "label"), [(2, 1), (2, 0), (4, 2)])
def test_curves_agree_with_scikit_learn(classes, label):
    run = predictions(90, classes)
    own = run.log_probabilities[:, label]
    scores = own - run.log_probabilities[:, 1 - label] if classes == 2 else own
    given = {"y_true": run.labels == label, "y_score": scores, "sample_weight": run.weights}
    roc = curves.roc_curve(run, label)
    x, y, _ = metrics.roc_curve(**given, drop_intermediate=False)
    assert np.column_stack([roc.x, roc.y]) == pytest.approx(np.column_stack([x, y]))
    assert roc.area == pytest.approx(metrics.roc_auc_score(**given))
    area = curves.precision_recall_curve(run, label).area
    assert area == pytest.approx(metrics.average_precision_score(**given))


def test_a_long_curve_is_thinned_but_keeps_its_shape():
    run = predictions(200_000, decimals=9, weighted=False)
    roc, recall = curves.roc_curve(run, 1), curves.precision_recall_curve(run, 1)
    assert max(len(roc.x), len(recall.x)) <= 601
    assert np.trapezoid(roc.y, roc.x) == pytest.approx(roc.area, abs=1e-4)
    assert np.diff(recall.x) @ recall.y[1:] == pytest.approx(recall.area, abs=2e-3)


def test_counts_at_each_threshold_equal_counting_afresh():
    run, thresholds = predictions(300, 3), np.arange(101) / 100
    for threshold, table in zip(
        thresholds, curves.decision_counts(run, 2, thresholds), strict=True
    ):
        flagged = np.exp(run.log_probabilities[:, 2]) > threshold
        expected = metrics.confusion_matrix(run.labels == 2, flagged, sample_weight=run.weights)
        assert table == pytest.approx(expected)


def test_calibration_bins_find_the_true_shares():
    chances = np.repeat([0.1, 0.5, 0.9], 100)
    labels = np.concatenate([np.arange(100) < events for events in (30, 50, 70)]).astype(int)
    bins = curves.calibration_bins(Predictions(np.log(np.c_[1 - chances, chances]), labels), 1)
    assert bins.predicted == pytest.approx([0.1, 0.5, 0.9])
    assert bins.observed == pytest.approx([0.3, 0.5, 0.7])
    assert (bins.low[1], bins.high[1]) == pytest.approx((0.4038, 0.5962), abs=1e-4)  # Wilson's
