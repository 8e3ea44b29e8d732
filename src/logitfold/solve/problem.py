"""A batch of fits to one design: each has its own weighting of the rows and its own penalty."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from logitfold.arrays import Bools, Floats, Ints, frozen
from logitfold.design.block import Block
from logitfold.design.matrix import Design
from logitfold.design.parts import sums_by_part
from logitfold.design.penalty import Penalty
from logitfold.design.weightings import Weightings
from logitfold.solve.loss import (
    batch_gradients,
    curvature,
    loss_and_gradient,
    probabilities_of,
    scores_of,
)

_NO_WEIGHTS, _NO_PARTS = frozen([]), frozen([], np.int32)
_ROWS_PER_PART, _FEW_FITS = 1000, 5


class Expansion(NamedTuple):
    """One fit's objective and gradient, and the Hessian of its loss alone."""

    objective: float
    gradient: Floats
    curvature: Floats


@dataclass(frozen=True)
class Problem:
    """Coefficients are `(fits, contrasts, terms)`, with each class set against the first."""

    design: Design
    labels: Ints
    weightings: Weightings
    class_weights: Floats
    """Classes by fits."""
    class_totals: Floats
    """Classes by fits, before class weights."""
    penalty: Penalty
    delicate: Bools
    """The fits whose convergence only their own Hessian can confirm."""

    def __len__(self) -> int:
        return len(self.weightings)

    @property
    def shape(self) -> tuple[int, int]:
        """That of one fit's coefficients."""
        return len(self.class_weights) - 1, self.design.encoding.width

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def totals(self) -> Floats:
        """Each fit's weight in the loss."""
        return (self.class_totals * self.class_weights).sum(axis=0)

    def select(self, fits: Ints | slice) -> Problem:
        return Problem(
            self.design,
            self.labels,
            self.weightings.select(fits),
            self.class_weights[:, fits],
            self.class_totals[:, fits],
            self.penalty.select(fits),
            self.delicate[fits],
        )

    def one(self, fit: int) -> Problem:
        return self if len(self) == 1 else self.select(slice(fit, fit + 1))

    def at(self, C: float | Floats) -> Problem:
        return replace(self, penalty=self.penalty.at(C))

    def take(self, rows: Ints) -> Problem:
        """The same fits to some of the rows, gathered into memory."""
        labels, weightings = self.labels[rows], self.weightings.take(rows)
        totals = weightings.class_totals(labels, len(self.class_weights))
        design = self.design.take(rows)
        return replace(
            self, design=design, labels=labels, weightings=weightings, class_totals=totals
        )

    def start(self) -> Floats:
        """The models with no predictors."""
        coefs = np.zeros((len(self), *self.shape))
        if self.design.encoding.intercept:
            shares = np.log(self.class_totals * self.class_weights)
            coefs[:, :, -1] = (shares[1:] - shares[0]).T
        return coefs

    def reach(self, steps: Floats) -> Floats:
        """About how far each fit's step could move any row's log-odds. It has no units."""
        moves = (steps * self.design.ranges).reshape(len(steps), -1)
        return np.sqrt(np.vecdot(moves, moves))

    @property
    def row_vectors(self) -> tuple[Ints, Floats | None, Ints | None]:
        """What a function sent to the blocks needs to know about each row."""
        return self.labels, self.weightings.weights, self.weightings.parts

    @cached_property
    def weigher(self) -> Weigher:
        """How the first fit weighs rows."""
        return Weigher(self.weightings.counts[:, 0], self.class_weights[:, 0])

    def gradients(self, coefs: Floats) -> Floats:
        shared = frozen(self.weightings.counts), frozen(self.class_weights)
        if self._parts_share(coefs):
            work = partial(_gradients_by_part, *shared, coefs[0])
        else:
            work = partial(_gradients, *shared, frozen(coefs.transpose(1, 2, 0)))
        (gradients,) = self.design.blocks.sum(work, *self.row_vectors)
        return gradients.transpose(2, 0, 1) + self.penalty.apply(coefs)

    def _parts_share(self, coefs: Floats) -> bool:
        """Folds that start from one fit need each row's residual only once."""
        weightings = self.weightings
        is_large = len(self.design) >= _ROWS_PER_PART * len(weightings.counts)
        if not is_large or weightings.parts is None or len(self) < _FEW_FITS:
            return False
        weights = self.class_weights
        return bool((coefs == coefs[:1]).all() and (weights == weights[:, :1]).all())

    def gram(self) -> Floats:
        """X' W X, with the first fit's weights."""
        return self.design.blocks.sum(partial(_gram, self.weigher), *self.row_vectors)[0]

    def expand(self, coefs: Floats) -> Expansion:
        """Expand the first fit about its coefficients."""
        work = partial(_expand, self.weigher, frozen(coefs.T))
        loss, gradient, hessian = self.design.blocks.sum(work, *self.row_vectors)
        pull = self.penalty.apply(coefs[None])[0]
        return Expansion(loss + np.vdot(pull, coefs) / 2, gradient.T + pull, hessian)


class Weigher(NamedTuple):
    """Gives one fit's weight in the loss to each row of a block."""

    counts: Floats
    class_weights: Floats

    def __call__(self, labels: Ints, weights: Floats | None, parts: Ints | None) -> Floats:
        each = self.class_weights.take(labels)
        each *= self.counts[0] if parts is None else self.counts.take(parts)
        return each if weights is None else each * weights


def _gradients(
    counts: Floats,
    class_weights: Floats,
    coefs: Floats,
    block: Block,
    labels: Ints,
    weights: Floats | None,
    parts: Ints | None,
) -> tuple[Floats]:
    weights = _NO_WEIGHTS if weights is None else frozen(weights)
    parts = _NO_PARTS if parts is None else frozen(parts, np.int32)
    labels = frozen(labels, np.int32)
    return (batch_gradients(block, labels, weights, parts, counts, class_weights, coefs),)


def _gradients_by_part(
    counts: Floats,
    class_weights: Floats,
    coefs: Floats,
    block: Block,
    labels: Ints,
    weights: Floats | None,
    parts: Ints,
) -> tuple[Floats]:
    hits = labels == np.arange(1, len(class_weights))[:, None]
    residuals = probabilities_of(scores_of(block, coefs))[1:] - hits
    residuals *= class_weights[:, 0].take(labels) * (1.0 if weights is None else weights)
    sums = (sums_by_part(block, each, parts, len(counts))[0] for each in residuals)
    return (np.array([each.T @ counts for each in sums]),)


def _gram(
    weigher: Weigher, block: Block, labels: Ints, weights: Floats | None, parts: Ints | None
) -> tuple[Floats]:
    return (block.gram(weigher(labels, weights, parts)),)


def _expand(
    weigher: Weigher,
    coefs: Floats,
    block: Block,
    labels: Ints,
    weights: Floats | None,
    parts: Ints | None,
) -> tuple[float, Floats, Floats]:
    weights = weigher(labels, weights, parts)
    loss, gradient, probabilities = loss_and_gradient(
        block, frozen(labels, np.int32), weights, coefs
    )
    return loss, gradient, curvature(block, probabilities, weights)
