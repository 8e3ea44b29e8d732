"""Firth's method: the likelihood times the square root of the information's determinant.

Its estimates are finite even when the classes are separated. With V the inverse information, let
d_kl be the variance, under V, of a row's log-odds of class k against class l, and let
r_k = sum_l p_l d_kl. The log determinant then rises with the row's score for class k at the rate
w p_k (r_k - p . r), and the row's leverage is w (p . r) / 2.
"""

from itertools import combinations

import numpy as np

from logitfold.arrays import Floats, Ints, frozen
from logitfold.compiled import compiled
from logitfold.design.block import Block
from logitfold.errors import ConvergenceError
from logitfold.solve.likelihood import Likelihood, Point
from logitfold.solve.loss import curvature, probabilities_of
from logitfold.solve.quasi_newton import Search

_TOLERANCE = 1e-18  # of log-likelihood: about 1e-9 standard errors


class FirthLikelihood(Likelihood):
    def at(self, coefs: Floats) -> Point:
        loss, gradient, information = self.problem.expand(coefs.reshape(self.problem.shape))
        inverse = self.invert(information)
        value = loss - inverse.log_determinant / 2
        if not np.isfinite(value):
            return Point(coefs, np.inf, gradient.ravel())
        (rise,) = self.sum(_determinant_gradient, coefs, inverse.matrix)
        return Point(coefs, value, (gradient - rise.T / 2).ravel())

    def guide(self, coefs: Floats) -> Floats:
        """The penalty acts much as if each row's weight were raised by its leverage."""
        (hessian,) = self.sum(_raised_curvature, coefs, self.covariance(coefs))
        return self.invert(hessian).matrix


def fit_firth(likelihood: FirthLikelihood) -> Search:
    """The search, at Firth's estimate. The optimum need not be unique, so the start is fixed."""
    start = likelihood.at(likelihood.problem.start()[0].ravel())
    if np.isfinite(start.value) and (search := Search(likelihood, start)).settle(_TOLERANCE):
        return search
    raise ConvergenceError(
        "Firth's method did not converge: the columns are too nearly redundant to be told apart "
        "in floating point. Leave out near-copies, or correct any extreme values."
    )


def _determinant_gradient(
    inverse: Floats, block: Block, scores: Floats, labels: Ints, weights: Floats
) -> tuple[Floats]:
    probabilities = probabilities_of(scores)
    spreads = _spreads(block, inverse, probabilities)
    rates = probabilities[1:] * (spreads[1:] - (probabilities * spreads).sum(axis=0))
    return (block.transposed_times((weights * rates).T),)


def _raised_curvature(
    inverse: Floats, block: Block, scores: Floats, labels: Ints, weights: Floats
) -> tuple[Floats]:
    probabilities, classes = probabilities_of(scores), len(scores)
    leverages = (probabilities * _spreads(block, inverse, probabilities)).sum(axis=0) / 2
    # This is exact for a level on its own, to which the penalty adds half a row of each class.
    raised = weights * (1 + np.maximum(leverages, 0) * classes / (2 * classes - 2))
    return (curvature(block, probabilities, raised),)


def _spreads(block: Block, inverse: Floats, probabilities: Floats) -> Floats:
    """r, classes by rows."""
    contrasts = len(probabilities) - 1
    parts = inverse.reshape(contrasts, block.width, contrasts, block.width)
    spreads = np.zeros(probabilities.shape)
    for one, other in combinations(range(contrasts + 1), 2):
        matrix = parts[other - 1, :, other - 1]
        if one:
            crossed = parts[one - 1, :, other - 1]
            matrix = matrix + parts[one - 1, :, one - 1] - crossed - crossed.T
        variances = _quadratic_forms(block, frozen(matrix))
        spreads[one] += probabilities[other] * variances
        spreads[other] += probabilities[one] * variances
    return spreads


def _quadratic_forms(block: Block, matrix: Floats) -> Floats:
    """x' M x for each row, for a symmetric M."""
    leading = block.dense.shape[1]
    return _finish_forms(block, matrix, block.dense @ matrix[:leading, :leading])


@compiled
def _finish_forms(block: Block, matrix: Floats, corner: Floats) -> Floats:
    """The quadratic forms, given the dense terms' product with their corner of the matrix."""
    dense, starts, terms, values, width, intercept = block
    rows, leading = dense.shape
    forms, last, one = np.empty(rows), width - 1, 1.0 if intercept else 0.0
    for row in range(rows):
        total = one * matrix[last, last]
        for column in range(leading):
            total += dense[row, column] * (corner[row, column] + 2 * one * matrix[last, column])
        if len(starts):
            start = np.uintp(starts[row])
            for entry in range(start, np.uintp(starts[row + 1])):
                value, term = values[entry], terms[entry]
                half = one * matrix[term, last] + value * matrix[term, term] / 2
                for column in range(leading):
                    half += dense[row, column] * matrix[term, column]
                for other in range(start, entry):
                    half += values[other] * matrix[term, terms[other]]
                total += 2 * value * half
        forms[row] = total
    return forms
