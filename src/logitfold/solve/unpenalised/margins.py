"""Directions that separate classes, and the linear program that looks for one.

A row has a margin over each other class: its own class's score less that class's. A direction
separates if it lowers no margin and raises some. Terms are put on a common scale that outliers do
not set, and each row is given length 1, so that one tolerance suits any units.
"""

from functools import partial

import numpy as np
lazy from scipy.optimize import linprog

from logitfold.arrays import Bools, Floats, Ints, spread
from logitfold.design.block import Block
from logitfold.solve.loss import scores_of
from logitfold.solve.problem import Problem

_ROUNDING = 1e-9  # of a margin, for a direction of length 1
_CLEAR = 1e-7
_SCALE_SAMPLE = 500


class Margins:
    """Margins are rows by classes. Directions are contrasts by terms, in scaled units."""

    def __init__(self, problem: Problem) -> None:
        self.problem, design = problem, problem.design
        self.scales = typical_sizes(problem)
        (squares,) = design.blocks.stack(partial(squared_lengths, self.scales))
        self.lengths = np.sqrt(np.where(squares > 0, squares, 1.0))
        self.pairs: Bools = problem.labels[:, None] != np.arange(problem.shape[0] + 1)
        """The margins that exist: a row has none over its own class."""

    def along(self, direction: Floats) -> Floats:
        coefs = direction / (np.linalg.norm(direction) or 1.0) / self.scales
        (margins,) = self.problem.design.blocks.stack(partial(_margins, coefs), self.problem.labels)
        return margins / self.lengths[:, None]

    def raised(self, direction: Floats, among: Bools) -> Bools:
        """The margins that a direction clearly raises, or none if it lowers any."""
        margins = self.along(direction) * among
        return (margins > _CLEAR) & (margins.min() >= -_ROUNDING)

    def solve(self, among: Bools, costs: Floats, hardest: Floats, every: bool) -> Floats | None:
        """The direction of least cost that raises `every` margin, or else some; if there is one.

        `costs` has one for each term, and is infinite for a term that may not be used. The program
        starts with the margins that are least in `hardest`, and takes in those that its solution
        breaks. Only a few rows ever matter, so it stays small however tall the table is.
        """
        costs = np.broadcast_to(costs, self.problem.shape).ravel()
        if not len(used := np.flatnonzero(np.isfinite(costs))):
            return None
        batch = 100 + 2 * len(used)
        working = _least(np.where(among, hardest, np.inf), batch)
        total = self._total(among)[used]
        while True:
            rows = np.vstack([self._rows(working)[:, used], total])
            floors = np.append(np.full(len(working), float(every)), 1.0)
            answer = linprog(
                np.tile(costs[used], 2),
                -np.hstack([rows, -rows]),
                -floors,
                options={"primal_feasibility_tolerance": _ROUNDING / 10, "presolve": False},
            )
            if not answer.success:
                return None
            direction = np.zeros(self.problem.shape)
            direction.flat[used] = answer.x[: len(used)] - answer.x[len(used) :]
            margins = self.along(direction)
            broken = among & (margins <= (_CLEAR if every else -_ROUNDING))
            broken.flat[working] = False
            if not broken.any():
                return direction if self.raised(direction, among).any() else None
            working = np.append(working, _least(np.where(broken, margins, np.inf), batch))

    def _rows(self, pairs: Ints) -> Floats:
        """For some margins, their rates of change with a flattened direction."""
        rows, rivals = np.divmod(pairs, self.pairs.shape[1])
        terms = self.problem.design.gather(rows).to_dense() / self.scales / self.lengths[rows, None]
        classes = np.eye(self.pairs.shape[1])[:, 1:]
        signs = classes[self.problem.labels[rows]] - classes[rivals]
        return (signs[:, :, None] * terms[:, None, :]).reshape(len(rows), -1)

    def _total(self, among: Bools) -> Floats:
        """The same for the sum of the margins."""
        signs = (~self.pairs * among.sum(axis=1, keepdims=True) - among) / self.lengths[:, None]
        (total,) = self.problem.design.blocks.sum(_column_sums, signs[:, 1:])
        return (total.T / self.scales).ravel()


def _column_sums(block: Block, shares: Floats) -> tuple[Floats]:
    return (block.transposed_times(shares),)


def _least(values: Floats, most: int) -> Ints:
    """The flat positions of the least finite values."""
    finite = np.flatnonzero(np.isfinite(values))
    return finite[np.argsort(values.flat[finite], kind="stable")[:most]]


def typical_sizes(problem: Problem) -> Floats:
    """The median size of each term where it is not 0."""
    design = problem.design
    sizes = np.sort(np.abs(design.gather(spread(len(design), _SCALE_SAMPLE)).to_dense()), axis=0)
    middles = len(sizes) - 1 - (sizes > 0).sum(axis=0) // 2
    medians = sizes[middles, np.arange(sizes.shape[1])]
    return np.where(medians > 0, medians, np.where(design.ranges > 0, design.ranges, 1.0))


def squared_lengths(scales: Floats, block: Block) -> tuple[Floats]:
    """Those of the rows, once terms are divided by `scales`."""
    return (block.squared().times(scales[:, None] ** -2)[:, 0],)


def _margins(coefs: Floats, block: Block, labels: Ints) -> tuple[Floats]:
    scores = scores_of(block, coefs)
    return ((scores[labels, np.arange(len(labels))] - scores).T,)
