"""One row's part in a gradient step, at the cost of its stored values.

Steps see each term as `(value - offset) * factor`. Two things would make a step touch every term
of a sparse row: the penalty, which shrinks all the weights, and the offsets, which turn zeros into
other values. Both are put off. Between settlements a class's true weights are

    (weights - drift * offset * factor) / growth

where `drift` applies only to the terms that are stored sparsely, and neither to the intercept.
"""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np

from logitfold.arrays import Floats
from logitfold.design.block import Block
from logitfold.solve.gradient.scaling import FACTORS, OFFSETS
from logitfold.solve.prefetch import prefetch

DRIFT, LEAN = range(2)
"""What is owed for each class: the drift, and the weights' product with the scaled offsets."""

_LINE = 8  # floats in a cache line
_MOST_LINES = 8


def fused[F: Callable[..., Any]](function: F) -> F:
    """Compile into the caller, without counting references, which would cost more than a step."""
    options = {"fastmath": {"contract", "reassoc"}, "error_model": "numpy", "_nrt": False}
    return cast(F, numba.njit(forceinline=True, no_cpython_wrapper=True, **options)(function))


@fused
def prefetch_row(block: Block, row: int) -> None:
    leading = block.dense.shape[1]
    for line in range(min(leading // _LINE + 2, _MOST_LINES)):
        prefetch(block.dense, np.intp(row) * leading + min(line * _LINE, leading - 1))
    if len(block.starts):
        first = np.intp(block.starts[row])
        for line in range(min((block.starts[row + 1] - first) // _LINE + 1, _MOST_LINES)):
            prefetch(block.values, first + line * _LINE)
            prefetch(block.terms, first + line * _LINE)


@fused
def product(
    block: Block, row: int, scaling: Floats, weights: Floats, owed: Floats, label: int
) -> float:
    """The row times one class's weights, without the intercept, and still to be shrunk."""
    total = 0.0
    for term in range(block.dense.shape[1]):
        value = (block.dense[row, term] - scaling[OFFSETS, term]) * scaling[FACTORS, term]
        total += value * weights[label, term]
    if len(block.starts):
        drift = owed[DRIFT, label]
        for entry in range(np.uintp(block.starts[row]), np.uintp(block.starts[row + 1])):
            place = block.terms[entry]
            factor = scaling[FACTORS, place]
            weight = weights[label, place] - drift * scaling[OFFSETS, place] * factor
            total += block.values[entry] * factor * weight
        total -= owed[LEAN, label]
    return total


@fused
def add_row(
    block: Block,
    row: int,
    scaling: Floats,
    weights: Floats,
    owed: Floats,
    label: int,
    amount: float,
    offset_length: float,
) -> None:
    """Add a multiple of the row to one class's weights, but for the intercept."""
    for term in range(block.dense.shape[1]):
        value = (block.dense[row, term] - scaling[OFFSETS, term]) * scaling[FACTORS, term]
        weights[label, term] += amount * value
    if len(block.starts):
        overlap = 0.0
        for entry in range(np.uintp(block.starts[row]), np.uintp(block.starts[row + 1])):
            place = block.terms[entry]
            factor = scaling[FACTORS, place]
            value = block.values[entry] * factor
            weights[label, place] += amount * value
            overlap += value * scaling[OFFSETS, place] * factor
        owed[DRIFT, label] += amount
        owed[LEAN, label] += amount * (overlap - offset_length)


@fused
def true_weight(
    block: Block,
    scaling: Floats,
    weights: Floats,
    owed: Floats,
    label: int,
    term: int,
    growth: float,
) -> float:
    if term == block.width - block.intercept:
        return float(weights[label, term])
    drift = owed[DRIFT, label] if term >= block.dense.shape[1] else 0.0
    return (
        float(weights[label, term] - drift * scaling[OFFSETS, term] * scaling[FACTORS, term])
        / growth
    )


@fused
def settle(block: Block, scaling: Floats, weights: Floats, owed: Floats, growth: float) -> float:
    """Make `weights` the true ones. Returns the squared length of the sparse terms' offsets."""
    length = 0.0
    for label in range(len(weights)):
        lean = length = 0.0
        for term in range(block.width):
            weights[label, term] = true_weight(block, scaling, weights, owed, label, term, growth)
        for term in range(block.dense.shape[1], block.width):
            offset = scaling[OFFSETS, term] * scaling[FACTORS, term]
            lean += weights[label, term] * offset
            length += offset * offset
        owed[DRIFT, label], owed[LEAN, label] = 0.0, lean
    return length
