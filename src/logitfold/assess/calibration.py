"""Calibration: the line that turns predicted log-odds into observed ones."""

from dataclasses import dataclass

import numpy as np

from logitfold.arrays import Bools, Floats, Ints, frozen
from logitfold.assess.intervals import UNDEFINED, Estimate, normal_interval
from logitfold.assess.spread import by_unit, sum_of_squares
from logitfold.compiled import compiled, inlined
from logitfold.solve.loss import decay, softmax

_MOST_STEPS = 50
_ODD_INVERSES = tuple(1 / power for power in range(29, 0, -2))


@dataclass(frozen=True)
class Calibration:
    """The logistic regression of the outcome on the predicted log-odds. Ideal: 0 and 1.

    A slope below 1 means that the probabilities are too extreme. Both are undefined where the
    predictions are constant or separate the classes.
    """

    intercept: Estimate = UNDEFINED
    slope: Estimate = UNDEFINED


def calibration(
    scores: Floats, is_event: Bools, weights: Floats, units: Ints | None, reach: float
) -> Calibration:
    """Fit the line to the finite scores, with sandwich intervals that count rows or groups."""
    if not (finite := np.isfinite(scores)).all():
        scores, weights = np.where(finite, scores, 0), weights * finite
    scores, is_event, weights = frozen(scores), frozen(is_event, bool), frozen(weights)
    line = calibration_lines(scores[None], is_event, weights)
    if np.isnan(line).any():
        return Calibration()
    flat, cross, steep = _sums(scores[None], is_event, weights, line)[3:, 0]
    chances = np.zeros((2, len(scores)))
    chances[1] = line[0, 0] + line[0, 1] * scores
    softmax(chances)
    residual = weights * (is_event - chances[1])
    del chances  # a streamed table has little room for more vectors
    figures = []
    for value, row in zip(line[0], np.linalg.pinv([[flat, cross], [cross, steep]], 0), strict=True):
        parts = by_unit((row[1] * scores + row[0]) * residual, units)
        figures.append(normal_interval(float(value), sum_of_squares(parts), reach))
    return Calibration(*figures)


def calibration_lines(scores: Floats, is_event: Bools, weights: Floats) -> Floats:
    """The intercept and slope for each row of `scores`; NaN where no finite line fits best."""
    lines = np.full((len(scores), 2), np.nan)
    usable = _overlap(scores, is_event, weights > 0)
    if usable.any():
        with np.errstate(all="ignore"):
            lines[usable] = _newton(scores if usable.all() else scores[usable], is_event, weights)
    return lines


def _overlap(scores: Floats, is_event: Bools, counts: Bools) -> Bools:
    """Whether neither class lies wholly above the other."""
    sides = (scores.compress(side & counts, axis=1) for side in (is_event, ~is_event))
    (event_low, event_high), (other_low, other_high) = (
        (side.min(axis=1, initial=np.inf), side.max(axis=1, initial=-np.inf)) for side in sides
    )
    return (event_low < other_high) & (other_low < event_high) & np.isfinite(scores).all(axis=1)


def _newton(scores: Floats, is_event: Bools, weights: Floats) -> Floats:
    """Damped Newton steps from the ideal line, or from a flat one where that fits better."""
    scores, is_event, weights = frozen(scores), frozen(is_event, bool), frozen(weights)
    total = weights.sum()
    rate = np.einsum("i,i->", weights, is_event) / total
    line = np.tile([np.log(rate / (1 - rate)), 0.0], (len(scores), 1))
    least = np.full(len(scores), -total * (rate * np.log(rate) + (1 - rate) * np.log1p(-rate)))
    step = np.array([0.0, 1.0]) - line
    for attempt in range(_MOST_STEPS):
        loss, level, tilt, flat, cross, steep = _sums(scores, is_event, weights, line + step)
        better = loss <= least * (1 + 1e-9)
        turn = (flat * tilt - cross * level) / (flat * steep - cross**2)
        shift = (level - cross * turn) / flat
        line[better] += step[better]
        least[better] = loss[better]
        step = np.where(better[:, None], np.column_stack([shift, turn]), step / 2 * (attempt > 0))
        # Once a step is this small, the one after it would be negligible.
        settled = better & (np.abs(shift * level + turn * tilt) < 1e-8 * flat)
        if (settled | np.isnan(step[:, 1])).all():
            break
    return np.where(settled[:, None], line + step, np.nan)


@compiled
def _sums(scores: Floats, is_event: Bools, weights: Floats, lines: Floats) -> Floats:
    """The loss, its two downhill slopes and its three curvatures, for each line."""
    sums = np.empty((6, len(scores)))
    for line in range(len(scores)):
        intercept, slope, own = lines[line, 0], lines[line, 1], scores[line]
        loss = level = tilt = flat = cross = steep = 0.0
        for row in range(len(own)):
            score, weight, event = own[row], weights[row], 1.0 * is_event[row]
            fitted = intercept + slope * score
            odds = decay(-abs(fitted))
            likely = 1 / (1 + odds)
            residual = weight * (event - (likely if fitted > 0 else odds * likely))
            curvature = weight * odds * likely * likely
            loss += weight * ((fitted if fitted > 0 else 0.0) + _log1p(odds) - event * fitted)
            level, tilt = level + residual, tilt + residual * score
            flat, cross = flat + curvature, cross + curvature * score
            steep += curvature * score * score
        for place, value in enumerate((loss, level, tilt, flat, cross, steep)):
            sums[place, line] = value
    return sums


@inlined
def _log1p(x: float) -> float:
    """log(1 + x) for x from 0 to 1, as twice an inverse tanh, whose series vectorises."""
    ratio, series = x / (2 + x), 0.0
    for index in range(len(_ODD_INVERSES)):
        series = series * ratio * ratio + _ODD_INVERSES[index]
    return 2 * ratio * series
