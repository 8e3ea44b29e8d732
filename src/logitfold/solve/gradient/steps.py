"""The one gradient trainer. Each step moves the weights by

    rate * sum over its rows of (row weight * (truth - probability) * row)

and then divides them by `1 + rate * ridge * rows`, which is stable for any penalty and leaves the
ridge optimum at rest. Two classes share one row of weights; more have a row each.
"""

import math
from typing import NamedTuple

import numpy as np

from logitfold.arrays import Floats, Ints
from logitfold.compiled import compiled
from logitfold.design.block import Block
from logitfold.solve.gradient.counts import (
    EPOCHS,
    LOSS,
    LOSS_MASS,
    MASS,
    ROWS,
    SQUARES,
    STEPS,
    VISITS,
)
from logitfold.solve.gradient.orders import BOOK, SHUFFLED, arrange
from logitfold.solve.gradient.rows import (
    add_row,
    fused,
    prefetch_row,
    product,
    settle,
    true_weight,
)
from logitfold.solve.gradient.scaling import FACTORS, OFFSETS
from logitfold.solve.loss import decay
from logitfold.solve.prefetch import prefetch

ADAPTIVE, CONSTANT, ANNEALED = range(3)

_AHEAD = 12  # rows: enough steps to cover a fetch from memory
_CACHED_VALUES = 1 << 15
_CERTAIN = 37.0  # log-odds past which a probability is within rounding of 0 or 1
_MOST_GROWTH = 1e6


class Plan(NamedTuple):
    batch: int
    order: int
    seed: int
    step: float
    schedule: int
    C: float
    averaged: bool
    period: int
    """How many rows pass between settlements, each of which also feeds the average."""
    stride: int
    """How many steps pass between records: a power of two."""
    tracks_loss: bool


class _Table(NamedTuple):
    block: Block
    labels: Ints
    row_weights: Floats
    scaling: Floats


class _Desk(NamedTuple):
    """What a step writes to."""

    weights: Floats
    owed: Floats
    residuals: Floats
    counts: Floats


class _Pace(NamedTuple):
    rate: float
    growth: float
    shrink: float
    offset_length: float
    tracks_loss: bool
    is_far: bool
    """Whether the rows are too many for the cache."""


@compiled
def take_steps(
    block: Block,
    labels: Ints,
    row_weights: Floats,
    plan: Plan,
    epochs: int,
    length: float,
    scaling: Floats,
    weights: Floats,
    counts: Floats,
    records: Floats,
    losses: Floats,
) -> None:
    """Run epochs, and update the last four arguments. `length` is a row's mean squared length.

    Step `k * stride` is written to `records[k]`, in the units of the block.
    """
    rows, batch, classes = len(labels), min(plan.batch, len(labels)), weights.shape[1]
    latest, average = weights[0], weights[1]
    visits, residuals = np.empty(rows, np.uint32), np.empty(batch * classes)
    owed = np.zeros((2, classes))
    table = _Table(block, labels, row_weights, scaling)
    desk = _Desk(latest, owed, residuals, counts)
    is_far = block.dense.size + block.values.size > _CACHED_VALUES
    ridge, least = 1 / (plan.C * counts[ROWS]), batch * length * counts[MASS] / counts[ROWS]
    steps, visited, squares = int(counts[STEPS]), counts[VISITS], counts[SQUARES]
    growth, shrink, offset_length = 1.0, 1.0, settle(block, scaling, latest, owed, 1.0)
    for epoch in range(int(counts[EPOCHS]), int(counts[EPOCHS]) + epochs):
        if plan.order == SHUFFLED or plan.order == BOOK or epoch == counts[EPOCHS]:
            arrange(visits, plan.order, plan.seed, epoch)
        first = taken = unsettled = 0
        while first < rows:
            size = min(batch, rows - first)
            rate = _rate(plan, epoch + taken, least**2 + length * squares)
            pace = _Pace(rate, growth, shrink, offset_length, plan.tracks_loss, is_far)
            if classes == 1 and size == 1:  # given as constants, these leave no loops behind
                squares += _step(table, desk, pace, visits, first, 1, 1)
            else:
                squares += _step(table, desk, pace, visits, first, size, classes)
            if ridge > 0:
                growth *= 1 + rate * ridge * size
                shrink = 1 / growth
            first, taken, steps, unsettled = first + size, taken + 1, steps + 1, unsettled + size
            if steps & (plan.stride - 1) == 0:
                share, slot = _share(plan, visited, unsettled), steps // plan.stride
                _record(block, scaling, weights, owed, growth, share, records[slot])
                losses[slot] = counts[LOSS] / counts[LOSS_MASS]
                counts[LOSS] = counts[LOSS_MASS] = 0.0
            if unsettled >= plan.period or first == rows or growth > _MOST_GROWTH:
                offset_length = settle(block, scaling, latest, owed, growth)
                _blend(average, latest, _share(plan, visited, unsettled))
                growth, shrink, visited, unsettled = 1.0, 1.0, visited + unsettled, 0
    counts[EPOCHS] += epochs
    counts[STEPS], counts[VISITS], counts[SQUARES] = steps, visited, squares


@fused
def _step(
    table: _Table, desk: _Desk, pace: _Pace, visits: Ints, first: int, size: int, classes: int
) -> float:
    """Move the weights for some consecutive visits, and return the sum of squared residuals."""
    block, labels, row_weights, scaling = table
    weights, owed, residuals, counts = desk
    intercept, squares = np.uintp(block.width - 1), 0.0
    for place in range(size):
        if pace.is_far and first + place + _AHEAD < len(visits):
            coming = visits[np.uintp(first + place + _AHEAD)]
            prefetch_row(block, coming)
            prefetch(labels, coming)
        row = visits[np.uintp(first + place)]
        for label in range(classes):
            constant = weights[label, intercept] if block.intercept else 0.0
            score = product(block, row, scaling, weights, owed, label)
            residuals[place * classes + label] = score * pace.shrink + constant
        weight = row_weights[row] if len(row_weights) else 1.0
        scores = residuals[place * classes : (place + 1) * classes]
        loss = _to_residuals(scores, classes, labels[row], weight, pace.tracks_loss)
        if pace.tracks_loss:
            counts[LOSS] += weight * loss
            counts[LOSS_MASS] += weight
    for place in range(size):
        row = visits[np.uintp(first + place)]
        for label in range(classes):
            residual = residuals[place * classes + label]
            if residual != 0:
                squares += residual * residual
                amount = pace.rate * pace.growth * residual
                add_row(block, row, scaling, weights, owed, label, amount, pace.offset_length)
                if block.intercept:
                    weights[label, intercept] += pace.rate * residual
    return squares


@fused
def _rate(plan: Plan, age: int, energy: float) -> float:
    """`age` is the epoch plus the step within it. `energy` sums the squared gradients so far."""
    if plan.schedule == ADAPTIVE:
        return plan.step / math.sqrt(energy) if energy > 0 else 0.0
    return plan.step + 4 / (1 + age) if plan.schedule == ANNEALED else plan.step


@fused
def _to_residuals(
    scores: Floats, classes: int, truth: int, weight: float, with_loss: bool
) -> float:
    """Turn one row's scores into weighted residuals, and return its loss if that is wanted."""
    if classes == 1:
        sign = 2.0 * truth - 1.0
        lead = sign * scores[0]
        if abs(lead) > _CERTAIN:
            scores[0] = 0.0 if lead > 0 else sign * weight
            return max(-lead, 0.0)
        odds = math.exp(-abs(lead))  # the next step waits, and this answers sooner than `decay`
        scores[0] = sign * weight * (odds if lead > 0 else 1.0) / (1 + odds)
        return math.log1p(odds) + max(-lead, 0.0) if with_loss else 0.0
    top, total, own = scores[0], 0.0, scores[truth]
    for label in range(1, classes):
        top = max(top, scores[label])
    for label in range(classes):
        scores[label] = odds = decay(scores[label] - top)
        total += odds
    for label in range(classes):
        scores[label] = weight * ((label == truth) - scores[label] / total)
    return math.log(total) + (top - own) if with_loss else 0.0


@fused
def _share(plan: Plan, before: float, since: int) -> float:
    """The latest weights' share of an average that counts each visit by its number squared."""
    kept = before / (before + since)
    return 1 - kept * kept * kept if plan.averaged else 1.0


@fused
def _blend(average: Floats, latest: Floats, share: float) -> None:
    rest = 1 - share
    for label in range(len(average)):
        for term in range(average.shape[1]):
            average[label, term] = rest * average[label, term] + share * latest[label, term]


@fused
def _record(
    block: Block,
    scaling: Floats,
    weights: Floats,
    owed: Floats,
    growth: float,
    share: float,
    record: Floats,
) -> None:
    """Write down the model as it stands. Nothing is settled, so records cannot change a run."""
    for label in range(len(record)):
        shift = 0.0
        for term in range(block.width):
            latest = true_weight(block, scaling, weights[0], owed, label, term, growth)
            weight = (1 - share) * weights[1, label, term] + share * latest
            record[label, term] = weight * scaling[FACTORS, term]
            shift += record[label, term] * scaling[OFFSETS, term]
        record[label, block.width - 1] -= shift
