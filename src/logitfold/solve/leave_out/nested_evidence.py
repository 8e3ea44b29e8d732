"""The C that each leave-one-out training set would choose, without fitting each one.

The step of `influence` gives the change in the evidence's tilt to first order, and the terms it
drops give a margin. That margin is generous and tested, not proved. A row whose tilt lies within it
is settled by an exact fit. Where the whole table's tilt is far beyond any row's influence, it
settles every row at once.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from logitfold.arrays import Bools, Floats, Ints
from logitfold.design.block import Block
from logitfold.design.penalty import mix_classes
from logitfold.progress import tracked
from logitfold.solve.evidence import (
    FLOOR,
    Search,
    certain,
    effective_share,
    grid_C,
    settle_tilt,
    tilt,
    walk,
)
from logitfold.solve.leave_out.influence import FullFit, Removal, each_removal, fit_in_full
from logitfold.solve.leave_out.refine import row_mask, solve_without, without_each
from logitfold.solve.problem import Problem
from logitfold.threads import in_parallel

_SAFETY = 2.0
_SPREAD_SAFETY = 10.0
_USEFUL_MARGIN = 3.0
_BATCH = 16
_NEAR = 1e-4  # a length in the metric of the Hessian
_FIRST = np.zeros(1, int)


class _Shrinkage(NamedTuple):
    """With Q the penalty's Hessian: tr(H^-1 Q) parameters are lost to it."""

    penalty: Floats
    total: float
    by_penalty: Floats
    """The slope of `total` with respect to the terms-by-terms penalty."""
    by_coefs: Floats
    """Its slope with respect to the coefficients, through the rows' curvature."""
    pull: float
    """The length of the penalty's gradient."""
    sums: tuple[float, float]
    """The training rows' class weights, and their squares, added up."""
    tilt: float
    """That of the whole table."""


class NestedSearch:
    """Walks the grid for many rows at once, and keeps the full fit at each point that it visits."""

    def __init__(
        self, problem: Problem, standardize: bool, rows: Ints, shared: bool, whole: Search
    ) -> None:
        """`shared`: the problem's class totals are already those without any one of `rows`."""
        self.problem, self.standardize, self.rows, self.shared = problem, standardize, rows, shared
        self.unsettled: Bools = np.zeros(len(rows), bool)
        """The rows that need the search that a fit of their own would make."""
        self._whole, self._whole_tilts = whole, dict[int, Floats]()
        self._fits: dict[int, FullFit | None] = {}

    def choose(self) -> Ints:
        """Rows are looked at where the whole table's walk ends, and elsewhere only if need be."""
        home = int(walk(1, self._whole_tilt)[0])
        at_home, spread = self._row_tilts(home, np.arange(len(self.rows)))

        def tilts(point: int, fits: Ints) -> Floats:
            # No row's influence changes much faster than C does.
            margin = _SPREAD_SAFETY * spread * grid_C(abs(point - home))
            if point == home:
                known = at_home[fits]
            elif margin < _USEFUL_MARGIN and (common := certain(self._whole_tilt(point), margin)):
                known = np.full(len(fits), common)
            else:
                known, _ = self._row_tilts(point, fits)
            # A row that has been given up gets the sign that ends its walk.
            known[self.unsettled[fits]] = 1.0 if point > 0 else -1.0
            return known

        return walk(len(self.rows), tilts)

    def full_fit(self, point: int) -> FullFit | None:
        if point not in self._fits:
            C = grid_C(point)
            (start,) = self._whole.forecasts(C, _FIRST)[1]
            self._fits[point] = fit_in_full(self.problem.at(C), self.standardize, start)
        return self._fits[point]

    def _whole_tilt(self, point: int, fits: Ints = _FIRST) -> Floats:
        if point not in self._whole_tilts:
            self._whole_tilts[point] = self._whole.tilts(point, fits)
        return self._whole_tilts[point]

    def _row_tilts(self, point: int, fits: Ints) -> tuple[Floats, float]:
        """Each row's tilt, and the furthest that any may lie from the whole table's."""
        problem, rows = self.problem.at(grid_C(point)), self.rows[fits]
        if (full := self.full_fit(point)) is None:
            self.unsettled[fits] = True
            return np.zeros(len(fits)), np.inf
        base = _shrinkage(problem, full)
        work = partial(each_removal, partial(_estimate, base, self.shared), full)
        vectors = (*problem.row_vectors[:2], row_mask(problem, rows))
        known, shares, awkward, spreads = problem.design.blocks.stack(work, *vectors)
        self.unsettled[fits] |= awkward
        doubtful = np.flatnonzero((known == 0) & ~self.unsettled[fits])
        batches = [doubtful[first : first + _BATCH] for first in range(0, len(doubtful), _BATCH)]
        each = in_parallel if problem.design.blocks.in_memory else map
        found = each(lambda batch: _settle(problem, full, rows[batch], shares[batch]), batches)
        for index, tilts in enumerate(tracked("Choosing C", found, len(batches))):
            known[batches[index]] = tilts
        return known, float(spreads.max())


def _settle(problem: Problem, full: FullFit, rows: Ints, shares: Floats) -> list[float]:
    """Exact tilts. Shared gradient passes come first, so that most rows need only one Hessian."""
    removal, problems = without_each(problem, full, rows)
    coefs, converged = solve_without(removal, problems, _NEAR)
    starts = np.where(converged[:, None, None], coefs, full.coefs)
    return [settle_tilt(problems.one(f), starts[f], shares[f])[0] for f in range(len(rows))]


def _shrinkage(problem: Problem, full: FullFit) -> _Shrinkage:
    contrasts, width = problem.shape
    penalty = problem.penalty.matrix(contrasts)
    shrunk = full.inverse @ penalty
    slope = (full.inverse - shrunk @ full.inverse).reshape(contrasts, width, contrasts, width)
    by_penalty = np.einsum("ab,aibj->ij", mix_classes(np.eye(contrasts)), slope)
    (by_coefs,) = problem.design.blocks.sum(
        partial(_slope, full, penalty), *problem.row_vectors[:2]
    )
    gradient = penalty @ full.coefs.ravel()
    pull = float(np.sqrt(abs(gradient @ full.inverse @ gradient)))
    total, share = float(problem.totals[0]), float(effective_share(problem)[0])
    lost, free = float(shrunk.trace()), contrasts * (width - problem.design.encoding.intercept)
    own = tilt(np.asarray(free - lost), share * abs(gradient @ full.coefs.ravel()))
    sums = total, total / share
    return _Shrinkage(penalty, lost, by_penalty, by_coefs.T.ravel(), pull, sums, float(own))


def _slope(
    full: FullFit, penalty: Floats, block: Block, labels: Ints, weights: Floats | None
) -> tuple[Floats]:
    (slopes,) = each_removal(
        lambda rows: _row_slopes(penalty, rows)[1:], full, block, labels, weights, None
    )
    return (block.transposed_times(slopes),)


def _row_slopes(penalty: Floats, removal: Removal) -> tuple[Floats, Floats]:
    """Each row's x' H^-1 Q H^-1 x, and how the shrinkage responds to that row's scores."""
    solved, chances = removal.solved, removal.probabilities
    penalised = (solved.reshape(-1, len(penalty)) @ penalty).reshape(solved.shape)
    exposures = np.vecdot(penalised[:, :, None], solved[:, None])
    inner = exposures.diagonal(axis1=1, axis2=2) - 2 * np.vecdot(exposures, chances[:, None])
    inner = np.vecdot(chances, inner)[:, None] - inner
    return exposures, removal.loss_weights[:, None] * chances * inner


def _estimate(
    base: _Shrinkage, shared: bool, removal: Removal
) -> tuple[Floats, Floats, Bools, Floats]:
    full, penalty = removal.full, removal.penalty
    contrasts, width = full.coefs.shape
    exposures, own_slopes = _row_slopes(base.penalty, removal)
    by_row = (removal.gains * exposures).sum(axis=(1, 2))
    by_coefs = removal.steps @ base.by_coefs - np.vecdot(removal.own_moves, own_slopes)
    by_penalty = penalty.traces(base.by_penalty) - full.penalty.traces(base.by_penalty)
    parameters = contrasts * (width - penalty.encoding.intercept) - base.total
    parameters = parameters - by_row - by_coefs - by_penalty

    removed = removal.loss_weights * (not shared)
    squares = base.sums[1] - removed * full.class_weights[removal.labels]
    shares = (base.sums[0] - removed) / np.maximum(squares, 1e-300)
    moved = full.coefs + removal.steps.reshape(-1, contrasts, width)
    quadratic = shares * np.vecdot(moved, penalty.apply(moved)).sum(axis=1)

    change = np.minimum(removal.contractions, 1e3)
    drift = penalty.distances(full.penalty) if full.moving_terms else 0.0
    exposed = min(1.0, base.total)
    parameters_error = (
        exposed * change**2 + change * np.abs(by_row) + (change + drift) * np.abs(by_penalty)
    )
    error = change * removal.lengths
    quadratic_error = shares * error * (base.pull + removal.lengths * exposed + error)
    margins = parameters_error / np.maximum(parameters, 1e-6) + quadratic_error / (
        quadratic + FLOOR
    )
    margins = np.where(margins < 0.4, _SAFETY * margins + 1e-5, np.inf)
    tilts = tilt(parameters, np.abs(quadratic))
    spread = (np.abs(tilts - base.tilt) + margins).max(where=~removal.awkward, initial=0.0)
    return certain(tilts, margins), shares, removal.awkward, np.array([spread])
