"""A cheap likeness of the Hessian, for problems with too many terms to make the real one.

Terms are centred, which frees them from the intercept, and then taken to be independent. Two
dependencies are too strong to ignore. Dense numbers keep their correlations, if they are few. And
a category's levels add up to the intercept, so that only the penalty curves that direction.
"""

from functools import partial
from itertools import pairwise

import numpy as np

from logitfold.arrays import Floats, spread
from logitfold.design.block import Block
from logitfold.design.matrix import Design
from logitfold.solve.cholesky import factorise
from logitfold.solve.problem import Problem

_MOST_CORRELATED = 1000
_FLOOR = 1e-3  # of the sampled correlations, in case the sample makes two terms look alike


def correlations(design: Design) -> Floats:
    """Those of the dense numbers in a sample of the rows. Empty if they are too many."""
    count = design.values_per_row[0]
    if not 0 < count <= min(_MOST_CORRELATED, len(design) // 2):
        return np.empty((0, 0))
    sample = design.gather(spread(len(design), 2000 + 10 * count)).dense
    sample = sample - sample.mean(axis=0) * design.encoding.intercept
    sample /= np.maximum(np.linalg.norm(sample, axis=0), 1e-300)
    matrix = sample.T @ sample * (1 - _FLOOR)
    np.fill_diagonal(matrix, 1.0)
    return matrix


class Preconditioner:
    """For vectors that are fits by contrasts by terms. It treats all the classes alike."""

    def __init__(self, problem: Problem, curvatures: Floats, correlated: Floats) -> None:
        """`curvatures` is rows by fits by classes, or by 1 for two classes."""
        encoding, penalty = problem.design.encoding, problem.penalty
        self.intercept, shape = encoding.intercept, (*curvatures.shape[1:], -1)
        work = partial(_sums, self.intercept)
        found = problem.design.blocks.sum(work, curvatures.reshape(len(curvatures), -1))
        squares, *firsts = (part.T.reshape(shape) for part in found)
        ridge = penalty.diagonals.copy()
        ridge[:, encoding.gapped] += penalty.gap_means**2
        ridge = (ridge * penalty.strengths[:, None])[:, None]
        spreads = squares
        if self.intercept:
            (sums,) = firsts
            self.means = sums / np.maximum(sums[..., -1:], 1e-300)
            self.means[..., -1] = 0.0
            spreads = np.maximum(squares - self.means * sums, 1e-12 * squares)
        self.inverses = 1 / (spreads + ridge + 1e-300)
        self.head = _head_inverses(correlated, spreads, ridge)
        self.categories = list(pairwise(encoding.level_starts.tolist())) * self.intercept
        self.strengths = penalty.strengths[:, None, None]

    def __call__(self, vectors: Floats) -> Floats:
        if is_softmax := vectors.shape[1] > 1:
            vectors = np.concatenate([-vectors.sum(axis=1, keepdims=True), vectors], axis=1)
        centred = vectors - self.means * vectors[..., -1:] if self.intercept else vectors
        solved = centred * self.inverses
        if count := self.head.shape[-1]:
            solved[..., :count] = (self.head @ centred[..., :count, None])[..., 0]
        if self.intercept:
            solved[..., -1] -= np.vecdot(self.means, solved)
        for first, end in self.categories:
            excess = vectors[..., first:end].sum(axis=-1, keepdims=True) - vectors[..., -1:]
            shift = excess / (self.strengths * max(end - first, 1))
            solved[..., first:end] += shift
            solved[..., -1:] -= shift * (end > first)
        return solved[:, 1:] - solved[:, :1] if is_softmax else solved


def _sums(centring: bool, block: Block, curvatures: Floats) -> tuple[Floats, ...]:
    squares = block.squared().transposed_times(curvatures)
    return (squares, block.transposed_times(curvatures)) if centring else (squares,)


def _head_inverses(correlated: Floats, spreads: Floats, ridge: Floats) -> Floats:
    count = len(correlated)
    inverses = np.empty((*spreads.shape[:2], count, count))
    for fit, label in np.ndindex(*spreads.shape[:2]) if count else ():
        roots = np.sqrt(spreads[fit, label, :count])
        matrix = roots[:, None] * correlated * roots + np.diag(ridge[fit, 0, :count])
        inverses[fit, label] = factorise(matrix).inverse()
    return inverses
