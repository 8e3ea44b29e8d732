"""The likelihood of one unpenalised fit, as a function of the terms that are not redundant.

Coefficients are flattened class by class and keep every term. The redundant ones stay at 0,
because the inverse Hessian that steers each step is 0 in their rows and columns.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg.lapack import dtrtri

from logitfold.arrays import Bools, Floats, Ints, frozen
from logitfold.design.block import Block
from logitfold.solve.cholesky import factorise
from logitfold.solve.loss import loss_terms, scores_of
from logitfold.solve.problem import Problem, Weigher

Work = Callable[..., tuple[Any, ...]]

_MANY_LEVELS = 16


class Point(NamedTuple):
    coefs: Floats
    value: float
    """Minus the log-likelihood, with any penalty. Infinite where it cannot be computed."""
    gradient: Floats
    noise: float = 0.0
    """How far rounding may have moved the value, beyond its last digits."""

    def is_clearly_below(self, other: Point) -> bool:
        rounding = 1e-9 * abs(self.value) + 10 * (self.noise + other.noise)
        return self.value < other.value - 1e-3 - rounding


class Inverse(NamedTuple):
    matrix: Floats
    log_determinant: float
    """That of the matrix that was inverted. Minus infinity if it was singular."""


@dataclass(frozen=True)
class Likelihood:
    problem: Problem
    """Its first fit, with no penalty."""
    free: Bools
    """The terms that are not redundant."""

    def at(self, coefs: Floats) -> Point:
        loss, gradient = self.sum(_loss_and_gradient, coefs)
        return Point(coefs, loss, gradient.T.ravel())

    def guide(self, coefs: Floats) -> Floats:
        """The inverse of a positive definite matrix that is close to the Hessian."""
        return self.covariance(coefs)

    def covariance(self, coefs: Floats) -> Floats:
        """The inverse of the Fisher information."""
        return self.invert(self.problem.expand(coefs.reshape(self.problem.shape)).curvature).matrix

    def sum(self, work: Work, coefs: Floats, *shared: object) -> tuple[Any, ...]:
        """Add up `work(*shared, block, scores, labels, weights)` over the blocks."""
        problem = self.problem
        work = partial(_on_block, partial(work, *shared), problem.weigher)
        work = partial(work, coefs.reshape(problem.shape))
        return problem.design.blocks.sum(work, *problem.row_vectors)

    def invert(self, hessian: Floats) -> Inverse:
        """Invert the part of a Hessian that belongs to the free terms.

        No row has two levels of one category, so their corner of the Hessian is diagonal.
        Eliminating the largest category first leaves only a small matrix to factorise.
        """
        levels, others = self._partition
        rows, diagonal = hessian[others], hessian.diagonal()[levels]
        singular = not (diagonal > 0).all()
        diagonal = np.where(diagonal > 0, diagonal, 1.0) if singular else diagonal
        crossed = rows[:, levels]
        means = crossed / diagonal
        half, log_determinant = np.zeros(rows.shape), np.log(diagonal).sum()
        if len(others):
            factor = factorise(rows[:, others] - means @ crossed.T)
            singular |= not factor.independence > 0
            half[:, others] = whitening = dtrtri(factor.lower, lower=True)[0]
            half[:, levels] = -whitening @ means
            log_determinant += 2 * np.log(factor.lower.diagonal()).sum()
        inverse = half.T @ half
        inverse[levels, levels] += 1 / diagonal
        return Inverse(inverse, -np.inf if singular else log_determinant)

    @cached_property
    def _partition(self) -> tuple[Ints, Ints]:
        """The free levels of the largest category, for one class; and the other free terms."""
        free = np.tile(self.free, self.problem.shape[0])
        starts, is_level = self.problem.design.encoding.level_starts, np.zeros(len(free), bool)
        if (sizes := np.diff(starts)).max(initial=0) >= _MANY_LEVELS:
            largest = sizes.argmax()
            is_level[starts[largest] : starts[largest + 1]] = True
        return np.flatnonzero(free & is_level), np.flatnonzero(free & ~is_level)


def _on_block(
    work: Work,
    weigher: Weigher,
    coefs: Floats,
    block: Block,
    labels: Ints,
    weights: Floats | None,
    parts: Ints | None,
) -> tuple[Any, ...]:
    weights = weigher(labels, weights, parts)
    return work(block, scores_of(block, coefs), frozen(labels, np.int32), weights)


def _loss_and_gradient(
    block: Block, scores: Floats, labels: Ints, weights: Floats
) -> tuple[float, Floats]:
    loss, residuals, _ = loss_terms(scores, labels, weights)
    return loss, block.transposed_times(residuals)
