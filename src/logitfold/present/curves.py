"""Curves and counts from held-out predictions. Their size does not grow with the rows."""

from dataclasses import dataclass

import numpy as np

from logitfold.arrays import Floats, Ints
from logitfold.assess.evaluation import Evaluation
from logitfold.assess.intervals import NORMAL_REACH, trials, wilson
from logitfold.assess.losses import log_odds
from logitfold.assess.predictions import Predictions
from logitfold.assess.spread import spread_of

MOST_CURVES = 7
_CURVE_STEPS = 300
_MOST_BINS = 10
_ROWS_PER_BIN = 20


@dataclass(frozen=True)
class Curve:
    """Points to join, and the area under the full curve from which they were thinned."""

    x: Floats
    y: Floats
    area: float


@dataclass(frozen=True)
class Bins:
    """Rows grouped by predicted probability: its mean, and the observed share with its limits."""

    predicted: Floats
    observed: Floats
    low: Floats
    high: Floats


def held_out(result: Evaluation) -> Predictions:
    return result.runs[0].run


def fairly_ranked(result: Evaluation) -> Predictions:
    """Predictions that can be pooled into one ranking: those that the AUC was taken from."""
    first = result.runs[0]
    return (first.stratified or first).run


def commonest(totals: Floats | Ints, most: int) -> Ints:
    """The places of the `most` largest totals, in their own order."""
    return np.sort(np.argsort(-totals, kind="stable")[:most])


def event_classes(result: Evaluation) -> list[int]:
    """The classes to set against the rest: the event, or else the commonest few."""
    totals = held_out(result).class_totals()
    event = result.positive_index
    labels = commonest(totals, MOST_CURVES).tolist() if event is None else [event]
    return [label for label in labels if totals[label] > 0 and np.count_nonzero(totals) > 1]


def roc_curve(run: Predictions, label: int) -> Curve:
    """The share of events caught against the share of false alarms."""
    hits, alarms = _flagged_from_the_top(run, label)
    x, y = np.append(0, alarms / alarms[-1]), np.append(0, hits / hits[-1])
    return _thinned(x, y, float(np.trapezoid(y, x)))


def precision_recall_curve(run: Predictions, label: int) -> Curve:
    """Precision against recall. Each precision holds back to the recall before it."""
    hits, alarms = _flagged_from_the_top(run, label)
    recall, precision = np.append(0, hits / hits[-1]), hits / (hits + alarms)
    return _thinned(recall, np.append(precision[0], precision), float(np.diff(recall) @ precision))


def _flagged_from_the_top(run: Predictions, label: int) -> tuple[Floats, Floats]:
    """The weight of the events and of the others, down to each distinct score."""
    weights = run.row_weights()
    scores = log_odds(run.log_probabilities, label)
    order = np.argsort(-scores)
    order = order[weights[order] > 0]
    scores, weights, is_event = scores[order], weights[order], run.labels[order] == label
    last = np.append(scores[1:] != scores[:-1], True)
    return np.cumsum(weights * is_event)[last], np.cumsum(weights * ~is_event)[last]


def _thinned(x: Floats, y: Floats, area: float) -> Curve:
    """Keep points at even distances along the curve, with both ends of every long jump."""
    travelled = np.cumsum(np.abs(np.diff(x)) + np.abs(np.diff(y)))
    starts = np.searchsorted(travelled, np.linspace(0, travelled[-1], _CURVE_STEPS))
    kept = np.unique(np.concatenate([starts, starts + 1, [len(x) - 1]]))
    return Curve(x[kept], y[kept], area)


def calibration_bins(run: Predictions, label: int) -> Bins:
    """Groups of about equal weight. Rows with the same probability stay together."""
    chances, weights = np.exp(run.log_probabilities[:, label]), run.row_weights()
    count = int(np.clip(len(run) // _ROWS_PER_BIN, 3, _MOST_BINS))
    cuts = np.quantile(chances, np.arange(1, count) / count, weights=weights, method="inverted_cdf")
    places = np.where(weights > 0, np.searchsorted(cuts, chances), -1)
    figures = []
    for rows in (np.flatnonzero(places == place) for place in range(count)):
        if len(rows):
            units = None if run.units is None else run.units[rows]
            spread = spread_of(1.0 * (run.labels[rows] == label), weights[rows], units)
            share = wilson(spread.mean, trials(spread), NORMAL_REACH)
            mean = np.average(chances[rows], weights=weights[rows])
            figures.append((mean, share.value, share.low, share.high))
    return Bins(*np.array(figures).T)


def decision_counts(run: Predictions, label: int, thresholds: Floats) -> Floats:
    """For each rising threshold, a table of the rest and the class (down) by unflagged and flagged.

    A row is flagged when its probability is above the threshold.
    """
    with np.errstate(divide="ignore"):
        passed = np.searchsorted(np.log(thresholds), run.log_probabilities[:, label])
    size = len(thresholds) + 1
    tally = np.bincount(passed + size * (run.labels == label), run.weights, 2 * size)
    unflagged = np.cumsum(tally.reshape(2, size), axis=1).T
    return np.stack([unflagged[:-1], unflagged[-1] - unflagged[:-1]], axis=2).astype(float)


def amount(weight: float) -> str:
    """A count of rows, or their weight."""
    return f"{weight:,.0f}" if weight >= 100 or float(weight).is_integer() else f"{weight:.3g}"
