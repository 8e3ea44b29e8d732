"""Calibration: the line that turns predicted log-odds into observed ones."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from logitfold.arrays import Bools, Floats, Ints
from logitfold.assess.intervals import UNDEFINED, Estimate, normal_interval
from logitfold.assess.spread import by_unit, sum_of_squares

_MOST_STEPS = 50
_ROWS_AT_ONCE = 1 << 14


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
    line = calibration_lines(scores[None], is_event, weights)
    if np.isnan(line).any():
        return Calibration()
    flat, cross, steep = _sums(scores[None], is_event, weights, line)[3:, 0]
    residual = np.empty(len(scores))
    for span in _spans(len(scores)):
        chance = _chance_and_softplus(line[0, 0] + line[0, 1] * scores[span])[0]
        residual[span] = weights[span] * (is_event[span] - chance)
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


def _sums(scores: Floats, is_event: Bools, weights: Floats, line: Floats) -> Floats:
    """The loss, its two downhill slopes and its three curvatures, for each line."""
    sums = np.zeros((6, len(scores)))
    for span in _spans(scores.shape[1]):
        part, events, weight = scores[:, span], is_event[span] * 1.0, weights[span].copy()
        fitted = line[:, :1] + line[:, 1:] * part
        chance, softplus = _chance_and_softplus(fitted)
        residual, curvature = events - chance, chance * (1 - chance)
        moment = curvature * part
        terms = (
            softplus - events * fitted,
            residual,
            residual * part,
            curvature,
            moment,
            moment * part,
        )
        sums += [np.einsum("lr,r->l", term, weight) for term in terms]
    return sums


def _chance_and_softplus(fitted: Floats) -> tuple[Floats, Floats]:
    chance = 1 / (1 + np.exp(np.minimum(-fitted, 700)))
    return chance, np.maximum(fitted, 0) - np.log(np.maximum(chance, 1 - chance))


def _spans(rows: int) -> Iterator[slice]:
    """Stretches of rows that stay in the cache, and need no full-length scratch arrays."""
    return (slice(start, start + _ROWS_AT_ONCE) for start in range(0, rows, _ROWS_AT_ONCE))
