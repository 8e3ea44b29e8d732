"""Calibration: the line that turns predicted log-odds into observed ones."""

from dataclasses import dataclass

import numpy as np

from logitfold.arrays import Bools, Floats, Ints
from logitfold.assess.intervals import UNDEFINED, Estimate, normal_interval
from logitfold.assess.spread import by_unit

_MOST_STEPS = 50
_CELLS_AT_ONCE = 1 << 15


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
    """Fit the line, with sandwich intervals that count rows or groups."""
    weights = np.where(np.isfinite(scores), weights, 0)
    scores = np.where(weights > 0, scores, 0)
    line = calibration_lines(scores[None], is_event, weights)[0]
    if np.isnan(line).any():
        return Calibration()
    chance = _sigmoid(line[0] + line[1] * scores)
    curvature, residual = weights * chance * (1 - chance), weights * (is_event - chance)
    moments = curvature.sum(), curvature @ scores, (curvature * scores) @ scores
    inverse = np.linalg.inv([moments[:2], moments[1:]])
    parts = (by_unit(residual * (first + second * scores), units) for first, second in inverse)
    intercept, slope = (
        normal_interval(float(value), float(part @ part), reach)
        for value, part in zip(line, parts, strict=True)
    )
    return Calibration(intercept, slope)


def calibration_lines(scores: Floats, is_event: Bools, weights: Floats) -> Floats:
    """The intercept and slope for each row of `scores`; NaN where no finite line fits best."""
    lines = np.full((len(scores), 2), np.nan)
    if not weights.all():
        scores, is_event, weights = (
            scores[:, weights > 0],
            is_event[weights > 0],
            weights[weights > 0],
        )
    usable = np.flatnonzero(_overlap(scores, is_event))
    step = max(1, _CELLS_AT_ONCE // max(len(weights), 1))
    for start in range(0, len(usable), step):
        chosen = usable[start : start + step]
        lines[chosen] = _newton(scores[chosen], is_event, weights / weights.sum())
    return lines


def _overlap(scores: Floats, is_event: Bools) -> Bools:
    if is_event.all() or not is_event.any():
        return np.zeros(len(scores), dtype=bool)
    events, others = scores[:, is_event], scores[:, ~is_event]
    mixed = (events.min(axis=1) < others.max(axis=1)) & (others.min(axis=1) < events.max(axis=1))
    return mixed & np.isfinite(scores).all(axis=1)


def _newton(scores: Floats, is_event: Bools, shares: Floats) -> Floats:
    """Newton's method from a flat line, whence its steps fall short and need no damping."""
    centre = scores @ shares
    scores = scores - centre[:, None]
    rate, target = shares @ is_event, scores @ (shares * is_event)
    size = np.sqrt(np.square(scores) @ shares)
    intercept, slope = np.full(len(scores), np.log(rate / (1 - rate))), np.zeros(len(scores))
    with np.errstate(all="ignore"):
        for _ in range(_MOST_STEPS):
            chance = _sigmoid(intercept[:, None] + slope[:, None] * scores)
            level, tilt = rate - chance @ shares, target - (chance * scores) @ shares
            curvature = chance * (1 - chance)
            moment = curvature * scores
            flat, cross, steep = curvature @ shares, moment @ shares, (moment * scores) @ shares
            turn = (flat * tilt - cross * level) / (flat * steep - cross**2)
            shift = (level - cross * turn) / flat
            intercept, slope = intercept + shift, slope + turn
            moving = np.abs(shift) + np.abs(turn) * size > 1e-4
            if not moving.any():
                break
        lines = np.column_stack([intercept - slope * centre, slope])
    lines[moving | ~np.isfinite(lines).all(axis=1)] = np.nan
    return lines


def _sigmoid(values: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-values))
