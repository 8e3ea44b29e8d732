"""The log loss of a block of rows, with its gradient and its curvature.

Scores and probabilities are classes by rows, so that every loop runs along memory and vectorises.
The first class is the reference and scores 0; two classes are simply the smallest case.
"""

import math

import numpy as np

from logitfold.arrays import Floats, Ints
from logitfold.compiled import compiled, inlined
from logitfold.design.block import Block, accumulate, multiply

_TILE_SCORES = 1 << 14  # a tile's scores and rows stay in the cache between the two products
_TILE_VALUES = 1 << 15
_ROUNDER = 1.5 * 2.0**52  # adding this leaves the nearest integer in a float's low bits
_LOG2_HIGH, _LOG2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_TAYLOR = tuple(1 / math.factorial(power) for power in range(12, -1, -1))


@inlined
def decay(x: float) -> float:
    """exp(x) for x <= 0, to full precision. Unlike the library's, it vectorises."""
    rounded = x * 1.4426950408889634 + _ROUNDER
    twos = rounded - _ROUNDER
    rest = x - twos * _LOG2_HIGH - twos * _LOG2_LOW
    series = 0.0
    for index in range(len(_TAYLOR)):
        series = series * rest + _TAYLOR[index]
    power = np.int64((np.float64(rounded).view(np.int64) + 1023) << 52).view(np.float64)
    return 0.0 if x < -708.0 else series * float(power)


@compiled
def softmax(scores: Floats) -> None:
    """Turn scores into probabilities, in place."""
    classes, count = scores.shape
    if classes == 2:
        first, second = scores[0], scores[1]
        for index in range(count):
            lead = second[index] - first[index]
            odds = decay(-abs(lead))
            likely = 1.0 / (1.0 + odds)
            first[index] = odds * likely if lead > 0 else likely
            second[index] = likely if lead > 0 else odds * likely
        return
    tops, totals = scores[0].copy(), np.zeros(count)
    for label in range(1, classes):
        for index in range(count):
            score = scores[label, index]
            tops[index] = score if score > tops[index] else tops[index]
    for label in range(classes):
        for index in range(count):
            scores[label, index] = odds = decay(scores[label, index] - tops[index])
            totals[index] += odds
    for index in range(count):
        totals[index] = 1.0 / totals[index]
    for label in range(classes):
        for index in range(count):
            scores[label, index] *= totals[index]


def probabilities_of(scores: Floats) -> Floats:
    probabilities = np.array(scores, order="C")
    softmax(probabilities)
    return probabilities


def log_softmax(scores: Floats) -> Floats:
    """Log probabilities, which stay finite however large the scores are."""
    below = scores - scores.max(axis=0)
    return below + np.log(probabilities_of(below).max(axis=0))


def scores_of(block: Block, coefs: Floats) -> Floats:
    """Classes by rows, for one fit's coefficients."""
    scores = np.zeros((len(coefs) + 1, block.rows))
    scores[1:] = block.times(coefs.T).T
    return scores


@compiled
def batch_gradients(
    block: Block,
    labels: Ints,
    weights: Floats,
    parts: Ints,
    counts: Floats,
    class_weights: Floats,
    coefs: Floats,
) -> Floats:
    """The gradients of many weighted fits in one pass. `coefs` is contrasts by terms by fits."""
    contrasts, _, fits = coefs.shape
    tile = max(
        32, min(_TILE_SCORES // (fits * contrasts), _TILE_VALUES // (block.dense.shape[1] + 1))
    )
    gradients = np.zeros(coefs.shape)
    space = np.empty((contrasts + 1) * tile * fits)
    for first in range(0, len(labels), tile):
        last = min(first + tile, len(labels))
        scores = space[: (contrasts + 1) * (last - first) * fits].reshape(-1, last - first, fits)
        flat = scores.reshape(contrasts + 1, -1)
        flat[0] = 0.0
        for contrast in range(contrasts):
            multiply(block, first, last, coefs[contrast], scores[contrast + 1])
        softmax(flat)
        for label in range(1, contrasts + 1):
            residuals = scores[label]
            for row in range(first, last):
                truth = np.uintp(labels[row])
                part = np.uintp(parts[row] if len(parts) else 0)
                weight, hit = weights[row] if len(weights) else 1.0, 1.0 * (truth == label)
                for fit in range(fits):
                    share = weight * counts[part, fit] * class_weights[truth, fit]
                    residuals[row - first, fit] = share * (residuals[row - first, fit] - hit)
            accumulate(block, first, last, residuals, gradients[label - 1])
    return gradients


@compiled
def loss_terms(scores: Floats, labels: Ints, weights: Floats) -> tuple[float, Floats, Floats]:
    """The total loss; weighted residuals, rows by contrasts; and probabilities, classes by rows.

    Residuals keep their relative accuracy when a probability is within rounding of 1.
    """
    classes, rows = scores.shape
    probabilities = scores.copy()
    softmax(probabilities)
    loss, residuals = 0.0, np.empty((rows, classes - 1))
    for row in range(rows):
        truth, weight = labels[row], weights[row]
        others, top = 0.0, 0.0
        for label in range(classes):
            others += (label != truth) * probabilities[label, row]
            top = max(top, scores[label, row])
        for label in range(1, classes):
            hit = label == truth
            residuals[row, label - 1] = weight * (
                (not hit) * probabilities[label, row] - hit * others
            )
        own = probabilities[truth, row]
        loss += weight * (-np.log(own) if own > 1e-200 else top - scores[truth, row])
    return loss, residuals, probabilities


@compiled
def loss_and_gradient(
    block: Block, labels: Ints, weights: Floats, coefs: Floats
) -> tuple[float, Floats, Floats]:
    """One fit's loss, gradient and probabilities. `coefs` is terms by contrasts."""
    rows, contrasts = len(labels), coefs.shape[1]
    products, scores = np.empty((rows, contrasts)), np.zeros((contrasts + 1, rows))
    first = int(np.intp(0))  # a literal would have the products compiled a second time
    multiply(block, first, rows, coefs, products)
    for contrast in range(contrasts):
        for row in range(rows):
            scores[contrast + 1, row] = products[row, contrast]
    loss, residuals, probabilities = loss_terms(scores, labels, weights)
    gradient = np.zeros(coefs.shape)
    accumulate(block, first, rows, residuals, gradient)
    return loss, gradient, probabilities


def curvature(block: Block, probabilities: Floats, weights: Floats) -> Floats:
    """The Hessian of the weighted loss, for coefficients flattened class by class.

    It is a sum over pairs of classes, each weighted by the product of their probabilities.
    """
    contrasts, width = len(probabilities) - 1, block.width
    if contrasts == 1:
        return block.gram(weights * probabilities[0] * probabilities[1])
    hessian = np.zeros((contrasts, width, contrasts, width))
    for one in range(contrasts):
        weighted = weights * probabilities[one + 1]
        hessian[one, :, one] += block.gram(weighted * probabilities[0])
        for other in range(one):
            pair = block.gram(weighted * probabilities[other + 1])
            hessian[one, :, one] += pair
            hessian[other, :, other] += pair
            hessian[one, :, other] = hessian[other, :, one] = -pair
    return hessian.reshape(contrasts * width, -1)
