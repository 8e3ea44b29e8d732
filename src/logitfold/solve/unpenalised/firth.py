"""Firth's method: the likelihood times the square root of the information's determinant.

Its estimates are finite even when the classes are separated. With V the inverse information, let
d_kl be the variance, under V, of a row's log-odds of class k against class l, and let
r_k = sum_l p_l d_kl. The log determinant then rises with the row's score for class k at the rate
w p_k (r_k - p . r), and the row's leverage is w (p . r) / 2.
"""

from dataclasses import replace
from itertools import combinations

import numpy as np

from logitfold.arrays import Floats, Ints, frozen
from logitfold.compiled import compiled
from logitfold.design.block import Block
from logitfold.errors import ConvergenceError
from logitfold.solve.loss import curvature, probabilities_of
from logitfold.solve.newton import newton
from logitfold.solve.unpenalised.likelihood import Likelihood, Point
from logitfold.solve.unpenalised.margins import typical_sizes
from logitfold.solve.unpenalised.quasi_newton import Search

_TOLERANCE = 1e-18  # of log-likelihood: about 1e-9 standard errors
_EXTREME = 20  # times a term's typical size
_ROUNDING, _MOST_NOISE = 1e-15, 0.1


class FirthLikelihood(Likelihood):
    @np.errstate(over="ignore", invalid="ignore")  # a trial step can saturate nearly every row
    def at(self, coefs: Floats) -> Point:
        loss, gradient, information = self.problem.expand(coefs.reshape(self.problem.shape))
        inverse = self.invert(information)
        value = loss - inverse.log_determinant / 2
        # A determinant loses as many digits as collinearity inflates the variances by.
        noise = _ROUNDING * float(inverse.matrix.diagonal() @ information.diagonal())
        if not (np.isfinite(value) and noise < _MOST_NOISE):
            return Point(coefs, np.inf, gradient.ravel())
        (rise,) = self.sum(_determinant_gradient, coefs, inverse.matrix)
        return Point(coefs, value, (gradient - rise.T / 2).ravel(), noise)

    def guide(self, coefs: Floats) -> Floats:
        """The penalty acts much as if each row's weight were raised by its leverage."""
        (hessian,) = self.sum(_raised_curvature, coefs, self.covariance(coefs))
        return self.invert(hessian).matrix


def firth_peaks(likelihood: Likelihood, starts: list[Floats] | None = None) -> list[Search]:
    """A search at each distinct peak that the starts lead to, the highest first."""
    peaks: list[Search] = []
    for coefs in starts or _starts(likelihood):
        start = likelihood.at(coefs.ravel())
        if not np.isfinite(start.value):
            continue
        search = Search(likelihood, start)
        if search.settle(_TOLERANCE) and not any(_level(search.point, p.point) for p in peaks):
            peaks.append(search)
    if not peaks:
        raise ConvergenceError(
            "Firth's method did not converge: the columns are too nearly redundant to be told "
            "apart in floating point. Leave out near-copies, or correct any extreme values."
        )
    return sorted(peaks, key=lambda peak: peak.point.value)


def _level(one: Point, other: Point) -> bool:
    return not (one.is_clearly_below(other) or other.is_clearly_below(one))


def _starts(likelihood: Likelihood) -> list[Floats]:
    """The model with no predictors; and, if some value is extreme, a ridge fit as well.

    The penalty has a peak wherever an extreme row is left in doubt, so near a slope of 0. A ridge
    fit on scales that ignore that row starts beyond it.
    """
    problem = likelihood.problem
    origin, sizes = problem.start()[0], typical_sizes(problem)
    if (problem.design.ranges < _EXTREME * sizes).all():
        return [origin]
    diagonals = np.where(likelihood.free, sizes**2, 1e12 * (problem.design.squares + 1))
    ridge = replace(problem, penalty=replace(problem.penalty, diagonals=diagonals[None])).at(1.0)
    return [origin, newton(ridge, origin, tolerance=0.1).coefs * likelihood.free]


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
