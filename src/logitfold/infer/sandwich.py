"""Robust and clustered covariances, which stay right when the model or independence is wrong."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.linalg import eigh

from logitfold.arrays import Floats, Ints, frozen
from logitfold.design.block import Block
from logitfold.solve.loss import loss_terms, scores_of
from logitfold.solve.problem import Problem

_CHUNK_VALUES = 1 << 20


def sandwich(problem: Problem, coefs: Floats, covariance: Floats, groups: Ints | None) -> Floats:
    """White's covariance (HC0); with groups, Liang and Zeger's, times G / (G - 1)."""
    blocks, coefs = problem.design.blocks, coefs.reshape(problem.shape)
    vectors = problem.labels, problem.weightings.weights
    if groups is None:
        (spread,) = blocks.sum(partial(_row_products, coefs), *vectors)
    else:
        count = int(groups.max()) + 1
        totals = np.zeros((count, problem.size))
        for present, sums in blocks.map(partial(_group_sums, coefs), *vectors, groups):
            totals[present] += sums
        spread = totals.T @ totals * (count / (count - 1))
    return covariance @ spread @ covariance


def at_least(covariance: Floats, floor: Floats) -> Floats:
    """Raise a covariance to `floor` in every direction in which it is smaller."""
    ratios, directions = eigh(covariance, floor)
    factors = floor @ directions
    return (factors * np.maximum(ratios, 1.0)) @ factors.T


def _row_products(
    coefs: Floats, block: Block, labels: Ints, weights: Floats | None
) -> tuple[Floats]:
    # A weight counts independent rows, so it enters the product of two gradients once.
    roots = None if weights is None else np.sqrt(weights)
    chunks = _gradients(coefs, block, labels, roots)
    return (sum((rows.T @ rows for _, rows in chunks), np.zeros((coefs.size, coefs.size))),)


def _group_sums(
    coefs: Floats, block: Block, labels: Ints, weights: Floats | None, groups: Ints
) -> tuple[Ints, Floats]:
    present, places = np.unique(groups, return_inverse=True)
    sums = np.zeros((len(present), coefs.size))
    for rows, gradients in _gradients(coefs, block, labels, weights):
        np.add.at(sums, places[rows], gradients)
    return present, sums


def _gradients(
    coefs: Floats, block: Block, labels: Ints, weights: Floats | None
) -> Iterator[tuple[Ints, Floats]]:
    """A few rows at a time, and the gradient of each one's weighted loss."""
    weights = np.ones(block.rows) if weights is None else weights * 1.0
    _, residuals, _ = loss_terms(scores_of(block, coefs), frozen(labels, np.int32), weights)
    size = max(1, _CHUNK_VALUES // coefs.size)
    for first in range(0, block.rows, size):
        rows = np.arange(first, min(first + size, block.rows))
        gradients = residuals[rows, :, None] * block.take(rows).to_dense()[:, None, :]
        yield rows, gradients.reshape(len(rows), -1)
