"""Figures for yes-or-no decisions, from all the held-out predictions at once."""

from dataclasses import dataclass

import numpy as np

from logitfold.arrays import Bools, Floats, Ints
from logitfold.assess.intervals import UNDEFINED, Estimate, trials, wilson
from logitfold.assess.predictions import Predictions
from logitfold.assess.spread import spread_of


@dataclass(frozen=True)
class Rates:
    """How well one class is told from the rest. Precision is undefined if it is never predicted."""

    sensitivity: Estimate
    specificity: Estimate
    precision: Estimate
    f1: Estimate


def confusion_table(run: Predictions, predicted: Ints) -> Floats | Ints:
    """Rows (or their weight) by true class, down, and predicted class, across."""
    count = run.class_count
    cells = run.labels * np.int32(count) + predicted
    return np.bincount(cells, run.weights, count**2).reshape(count, count)


def rates(run: Predictions, is_event: Bools, flagged: Bools, reach: float) -> Rates:
    """The rates for rows `flagged` as events."""

    def share_right(among: Bools) -> Estimate:
        weights = None if run.weights is None else run.weights[among]
        if not (among if weights is None else weights).any():
            return UNDEFINED
        units = None if run.units is None else run.units[among]
        spread = spread_of((is_event == flagged).compress(among).astype(float), weights, units)
        return wilson(spread.mean, trials(spread), reach)

    # F1 is not a share of trials, but it rises with one: the hits among events and alarms.
    overlap = share_right(is_event | flagged)
    f1 = Estimate(*(2 * each / (1 + each) for each in (overlap.value, overlap.low, overlap.high)))
    return Rates(share_right(is_event), share_right(~is_event), share_right(flagged), f1)
