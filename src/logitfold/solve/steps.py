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
from logitfold.solve.loss import decay
from logitfold.solve.orders import BOOK, SHUFFLED, arrange
from logitfold.solve.scaling import FACTORS, OFFSETS
from logitfold.solve.step_rows import (
    add_row,
    fused,
    prefetch,
    prefetch_row,
    product,
    settle,
    true_weight,
)

ADAPTIVE, CONSTANT, ANNEALED = range(3)

COUNTS = ("rows", "total", "mass", "epochs", "steps", "visits", "squares", "loss", "loss_mass")
ROWS, TOTAL, MASS, EPOCHS, STEPS, VISITS, SQUARES, LOSS, LOSS_MASS = range(len(COUNTS))
"""The rows given so far, their weight, and their weight in the loss; the epochs, steps and visits
to rows; the sum of squared residuals; and the loss since the last record, with its weight."""

_AHEAD = 12  # rows: enough steps to cover a fetch from memory
_CACHED_VALUES = 1 << 15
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
    visits, residuals = np.empty(rows, np.uint32), np.empty((batch, classes))
    owed = np.zeros((2, classes))
    is_far = block.dense.size + block.values.size > _CACHED_VALUES
    ridge, least = 1 / (plan.C * counts[ROWS]), batch * length * counts[MASS] / counts[ROWS]
    steps, visited, squares = int(counts[STEPS]), counts[VISITS], counts[SQUARES]
    growth, offset_length = 1.0, settle(block, scaling, latest, owed, 1.0)
    for epoch in range(int(counts[EPOCHS]), int(counts[EPOCHS]) + epochs):
        if plan.order == SHUFFLED or plan.order == BOOK or epoch == counts[EPOCHS]:
            arrange(visits, plan.order, plan.seed, epoch)
        first = taken = unsettled = 0
        while first < rows:
            size, shrink = min(batch, rows - first), 1 / growth
            rate = _rate(plan, epoch + taken, least**2 + length * squares)
            for place in range(size):
                if is_far and first + place + _AHEAD < rows:
                    coming = int(visits[first + place + _AHEAD])
                    prefetch_row(block, coming)
                    prefetch(labels, coming)
                row = visits[first + place]
                for label in range(classes):
                    constant = latest[label, block.width - 1] if block.intercept else 0.0
                    score = product(block, row, scaling, latest, owed, label)
                    residuals[place, label] = score * shrink + constant
                weight = row_weights[row] if len(row_weights) else 1.0
                loss = _to_residuals(residuals, place, labels[row], weight, plan.tracks_loss)
                if plan.tracks_loss:
                    counts[LOSS] += weight * loss
                    counts[LOSS_MASS] += weight
            for place in range(size):
                row = visits[first + place]
                for label in range(classes):
                    residual = residuals[place, label]
                    squares += residual * residual
                    amount = rate * growth * residual
                    add_row(block, row, scaling, latest, owed, label, amount, offset_length)
                    if block.intercept:
                        latest[label, block.width - 1] += rate * residual
            growth *= 1 + rate * ridge * size
            first, taken, steps, unsettled = first + size, taken + 1, steps + 1, unsettled + size
            if steps & (plan.stride - 1) == 0:
                share, slot = _share(plan, visited, unsettled), steps // plan.stride
                _record(block, scaling, weights, owed, growth, share, records[slot])
                losses[slot] = counts[LOSS] / counts[LOSS_MASS]
                counts[LOSS] = counts[LOSS_MASS] = 0.0
            if unsettled >= plan.period or first == rows or growth > _MOST_GROWTH:
                offset_length = settle(block, scaling, latest, owed, growth)
                _blend(average, latest, _share(plan, visited, unsettled))
                growth, visited, unsettled = 1.0, visited + unsettled, 0
    counts[EPOCHS] += epochs
    counts[STEPS], counts[VISITS], counts[SQUARES] = steps, visited, squares


@fused
def _rate(plan: Plan, age: int, energy: float) -> float:
    """`age` is the epoch plus the step within it. `energy` sums the squared gradients so far."""
    if plan.schedule == ADAPTIVE:
        return plan.step / math.sqrt(energy) if energy > 0 else 0.0
    return plan.step + 4 / (1 + age) if plan.schedule == ANNEALED else plan.step


@fused
def _to_residuals(scores: Floats, place: int, truth: int, weight: float, with_loss: bool) -> float:
    """Turn one row's scores into weighted residuals, and return its loss if that is wanted."""
    classes = scores.shape[1]
    if classes == 1:
        sign = 2.0 * truth - 1.0
        lead = sign * scores[place, 0]
        odds = decay(-abs(lead))
        scores[place, 0] = sign * weight * (odds if lead > 0 else 1.0) / (1 + odds)
        return math.log1p(odds) + max(-lead, 0.0) if with_loss else 0.0
    top, total, own = scores[place, 0], 0.0, scores[place, truth]
    for label in range(1, classes):
        top = max(top, scores[place, label])
    for label in range(classes):
        scores[place, label] = odds = decay(scores[place, label] - top)
        total += odds
    for label in range(classes):
        scores[place, label] = weight * ((label == truth) - scores[place, label] / total)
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
