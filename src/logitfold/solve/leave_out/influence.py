"""What leaving out each row does to a fit: one Newton step, and a bound on that step's error.

docs/methods.md derives the bound. Lengths are measured in the metric of the full fit's Hessian H.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from logitfold.arrays import Bools, Floats, Ints
from logitfold.design.block import Block
from logitfold.design.moments import Moments
from logitfold.design.penalty import Penalty, ridge_penalty
from logitfold.solve.cholesky import factorise
from logitfold.solve.loss import curvature, probabilities_of, scores_of
from logitfold.solve.newton import newton
from logitfold.solve.problem import Problem
from logitfold.tables.rows import joined

_TILE_VALUES = 1 << 17
_SOLE_WITNESS = 1e-6  # a row that leaves less than this share of some curvature behind
_PENALTY_SHARE = 0.75  # a larger change in the penalty leaves H a misleading preconditioner


@dataclass(frozen=True)
class FullFit:
    """The converged fit to every row, with all that a block needs to leave its rows out."""

    coefs: Floats
    inverse: Floats
    penalty: Penalty
    class_weights: Floats
    moments: Moments
    standardize: bool
    noise: float
    """The relative error of `inverse`."""
    radius: float = 0.0
    """The most that a step of length 1 moves any row's log-odds."""
    bending: Any = None
    """K: the loss's Hessian with each row weighted by its leverage."""

    @cached_property
    def inverse_by_term(self) -> Floats:
        contrasts, width = self.coefs.shape
        return self.inverse.reshape(contrasts, width, -1).transpose(1, 0, 2).reshape(width, -1)

    @cached_property
    def moving_terms(self) -> int:
        """How many leading terms have a penalty that depends on the training rows."""
        encoding = self.penalty.encoding
        moves = self.penalty.strengths[0] > 0 and (self.standardize or len(encoding.gapped))
        return encoding.numbers + len(encoding.gapped) if moves else 0

    @cached_property
    def moving_share(self) -> float:
        """A bound on those terms' penalty as a share of H, in any direction."""
        contrasts, width = self.coefs.shape
        shares = np.vecdot(self.inverse, self.penalty.matrix(contrasts)).reshape(contrasts, width)
        return min(1.0, float(shares[:, : self.moving_terms].sum()))


def fit_in_full(problem: Problem, standardize: bool, start: Floats) -> FullFit | None:
    """Solve a single fit and measure its rows' leverage. `None` if it does not converge."""
    if not (fit := newton(problem, start, 1e-6)).converged:
        return None
    hessian = fit.curvature + problem.penalty.matrix(problem.shape[0])
    inverse = factorise(hessian).inverse()
    noise = fit.staleness + 1e-15 * float(hessian.diagonal() @ inverse.diagonal())
    weights, moments = problem.class_weights[:, 0], problem.design.moments
    full = FullFit(fit.coefs, inverse, problem.penalty, weights, moments, standardize, noise)
    radius, bending = 0.0, np.zeros(inverse.shape)
    for top, part in problem.design.blocks.map(partial(_leverage, full), *problem.row_vectors[:2]):
        radius, bending = max(radius, top), bending + part
    return replace(full, radius=np.sqrt(radius), bending=bending)


def _leverage(
    full: FullFit, block: Block, labels: Ints, weights: Floats | None
) -> tuple[float, Floats]:
    (leverages,) = each_removal(lambda rows: (rows.leverages,), full, block, labels, weights, None)
    weights = full.class_weights[labels] * (1.0 if weights is None else weights)
    probabilities = probabilities_of(scores_of(block, full.coefs))
    return leverages.max(where=weights > 0, initial=0.0), curvature(
        block, probabilities, weights * leverages
    )


def each_removal(
    work: Callable[[Removal], tuple[Any, ...]],
    full: FullFit,
    block: Block,
    labels: Ints,
    weights: Floats | None,
    chosen: Bools | None,
) -> tuple[Any, ...]:
    """Join what `work` finds for the chosen rows of a block, a cache-sized tile at a time."""
    rows = np.arange(block.rows) if chosen is None else np.flatnonzero(chosen)
    weights = np.ones(block.rows) if weights is None else weights
    tiles = np.array_split(rows, 1 + len(rows) * full.inverse_by_term.shape[1] // _TILE_VALUES)
    return joined([work(Removal(full, block.take(t), labels[t], weights[t])) for t in tiles])


class Removal:
    """Some rows, each left out alone. Arrays run over those rows first."""

    def __init__(self, full: FullFit, block: Block, labels: Ints, weights: Floats) -> None:
        self.full, self.block, self.labels, self.weights = full, block, labels, weights
        self.terms = block.to_dense()
        contrasts = len(full.coefs)
        self.solved = block.times(full.inverse_by_term).reshape(
            block.rows, contrasts, full.coefs.size
        )
        """H^-1 times the row, once for each of its scores."""
        self.couplings = self.moves(self.solved)
        self.leverages = _widest_contrast(self.couplings)

    def moves(self, vectors: Floats, rows: Ints | slice = slice(None)) -> Floats:
        """How flat coefficient vectors change their own row's scores."""
        terms = self.terms[rows]
        shaped = vectors.reshape(*vectors.shape[:-1], *self.full.coefs.shape)
        return np.vecdot(
            shaped, terms.reshape(len(terms), *[1] * (shaped.ndim - 2), terms.shape[1])
        )

    @cached_property
    def scores(self) -> Floats:
        return scores_of(self.block, self.full.coefs)

    @cached_property
    def _chances(self) -> tuple[Floats, Floats]:
        chances = probabilities_of(self.scores)
        # Adding up the other classes keeps the digits that subtracting from 1 would lose.
        return chances[1:].T, chances.T @ (1 - np.eye(len(chances))[:, 1:])

    @property
    def probabilities(self) -> Floats:
        return self._chances[0]

    @cached_property
    def loss_weights(self) -> Floats:
        return self.weights * self.full.class_weights[self.labels]

    @cached_property
    def curvatures(self) -> Floats:
        chances, complements = self._chances
        same = np.eye(chances.shape[1], dtype=bool)
        weighted = (self.loss_weights[:, None] * chances)[:, :, None]
        return weighted * np.where(same, complements[:, None, :], -chances[:, None, :])

    @cached_property
    def gains(self) -> Floats:
        """Without its row, the inverse Hessian is larger by `solved' gains solved`."""
        curvatures, contrasts = self.curvatures, len(self.full.coefs)
        if contrasts == 1:
            return curvatures / np.maximum(1 - curvatures * self.couplings, _SOLE_WITNESS / 2)
        left = np.eye(contrasts) * (1 + 1e-14) - curvatures @ self.couplings
        return np.linalg.solve(left, curvatures)

    @cached_property
    def growth(self) -> Floats:
        """k: a bound on the factor by which the inverse Hessian grows."""
        return 1 + np.abs((self.gains * self.couplings).sum(axis=(1, 2)))

    @cached_property
    def _preprocessing(self) -> tuple[Penalty, Bools]:
        full, encoding = self.full, self.full.penalty.encoding
        if not full.moving_terms:
            return full.penalty.select(np.zeros(len(self.terms), int)), np.zeros(
                len(self.terms), bool
            )
        count, gaps = encoding.numbers, None
        if len(encoding.gapped):
            gaps = np.zeros((len(self.terms), count), bool)
            gaps[:, encoding.gapped] = self.terms[:, count : full.moving_terms] > 0
        moments, unsafe = full.moments.without(self.terms[:, :count], gaps, self.weights)
        return ridge_penalty(encoding, moments, full.standardize).at(
            1 / full.penalty.strengths[0]
        ), unsafe

    @property
    def penalty(self) -> Penalty:
        """The penalty that each training set would have."""
        return self._preprocessing[0]

    @cached_property
    def awkward(self) -> Bools:
        """Rows that hold nearly all of a column's spread, or of the curvature in some direction."""
        reshapes_penalty = self.penalty_changes > _PENALTY_SHARE
        return self._preprocessing[1] | reshapes_penalty | ~(self.growth < 1 / _SOLE_WITNESS)

    @cached_property
    def penalty_changes(self) -> Floats:
        """A bound on the change in the penalty, as a share of H."""
        if not self.full.moving_terms:
            return np.zeros(len(self.terms))
        return self.penalty.distances(self.full.penalty) * self.full.moving_share

    def precondition(self, vectors: Floats, rows: Ints | slice = slice(None)) -> Floats:
        """Solve with the Hessian less each vector's own row."""
        plain = vectors @ self.full.inverse
        return plain + _combine(
            _combine(self.moves(plain, rows), self.gains[rows]), self.solved[rows]
        )

    @cached_property
    def _step(self) -> tuple[Floats, Floats, Floats]:
        full, (contrasts, width) = self.full, self.full.coefs.shape
        hits = self.labels[:, None] == np.arange(1, contrasts + 1)
        forces = self.loss_weights[:, None] * np.where(hits, -self._chances[1], self.probabilities)
        own = _combine(forces, self.couplings)
        if count := full.moving_terms:
            coefs = full.coefs[None]
            pulls = self.penalty.apply(coefs)[..., :count] - full.penalty.apply(coefs)[..., :count]
            inverse = full.inverse.reshape(contrasts, width, -1)[:, :count].reshape(
                contrasts * count, -1
            )
            pulled = pulls.reshape(len(pulls), len(inverse)) @ inverse
            own -= self.moves(pulled)
        forces += _combine(own, self.gains)
        steps = _combine(forces, self.solved)
        if count:
            steps -= pulled
        moves = self.moves(steps)
        squares = np.vecdot(moves, forces)
        if count:
            squares -= np.vecdot(steps.reshape(-1, contrasts, width)[..., :count], pulls).sum(
                axis=1
            )
        return steps, moves, np.sqrt(np.abs(squares))

    @property
    def steps(self) -> Floats:
        """u: the Newton step toward each refit, flat."""
        return self._step[0]

    @property
    def own_moves(self) -> Floats:
        return self._step[1]

    @property
    def lengths(self) -> Floats:
        return self._step[2]

    @cached_property
    def bends(self) -> Floats:
        """sqrt(u' K u) over the other rows: how much the step changes the Hessian."""
        return self.bends_under(self.full.bending, 1)

    def bends_under(self, bending: Floats, power: int) -> Floats:
        """The same for a Hessian whose rows are weighted by any power of their leverage."""
        every = np.vecdot(self.steps @ bending, self.steps)
        own = np.vecdot(_combine(self.own_moves, self.curvatures), self.own_moves)
        return np.sqrt(np.abs(every - self.leverages**power * own) + 1e-14 * np.abs(every))

    @cached_property
    def slack(self) -> Floats:
        """How far the Hessian behind the step may be from the true one, as a share of H."""
        return self.penalty_changes + self.full.noise

    @cached_property
    def contractions(self) -> Floats:
        """About what share of a step remains as error."""
        return self.growth * (self.bends + self.slack)

    @cached_property
    def swell(self) -> Floats:
        """exp(t): the most that the step multiplies any row's curvature by."""
        return np.exp(np.minimum(self.lengths * self.full.radius, 100.0))

    @cached_property
    def bounds(self) -> Floats:
        """How far the step's held-out log-odds can be from the refit's. Infinite if unknown."""
        remainder = self.lengths * (self.swell * self.bends / 2 + self.slack)
        return self.bound_from(remainder, self.lengths)

    def bound_from(self, remainder: Floats, room: Floats) -> Floats:
        """The error in log-odds at a point with so much gradient left, `room` inside 2|u|."""
        floor = 1 / (self.swell**2 * self.growth) - self.slack
        holds = (remainder <= floor * room) & (floor > 0) & ~self.awkward
        errors = np.sqrt(self.leverages) * remainder / np.where(holds, floor, 1.0)
        return np.where(holds, errors, np.inf)


def _combine(shares: Floats, vectors: Floats) -> Floats:
    """For each row, add up its vectors in the given shares."""
    if shares.shape[1] == 1:
        return shares * vectors[:, 0]
    return (shares[:, None, :] @ vectors)[:, 0]


def _widest_contrast(couplings: Floats) -> Floats:
    """h: the largest x' H^-1 x for the log-odds between any two classes."""
    own = couplings.diagonal(axis1=1, axis2=2)
    if own.shape[1] == 1:
        return np.abs(own[:, 0])
    between = own[:, :, None] + own[:, None, :] - 2 * couplings
    return np.maximum(own.max(axis=1), between.max(axis=(1, 2)))
