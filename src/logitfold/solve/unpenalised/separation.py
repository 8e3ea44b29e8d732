"""Maximum likelihood where it exists, and the columns to blame where it does not.

The likelihood has no maximum if the classes are separated: some direction raises every margin
(complete separation), or raises some and lowers none (quasi-complete). The cheap proofs come
first. A level that lacks a class separates; a quick convergence of Newton's method shows that
nothing does; and a run that diverges usually does so along a separating direction. A linear
program settles the rest.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from logitfold.arrays import Bools, Floats, Ints
from logitfold.design.block import Block
from logitfold.errors import ConvergenceError, SeparationError
from logitfold.notes import listed
from logitfold.solve.cholesky import factorise
from logitfold.solve.minimise import minimise
from logitfold.solve.newton import Fit, newton
from logitfold.solve.problem import Problem
from logitfold.solve.unpenalised.margins import Margins

_TRUSTED_STEPS, _TRUSTED_INDEPENDENCE = 15, 1e-8
_MOST_SEARCHED = 400  # coefficients: past this, the search for a small set of columns is slow
_MOST_PRUNED = 12
_NAMED_COST = 1e-3


class Separation(NamedTuple):
    columns: tuple[str, ...]
    complete: bool | None = None
    """Whether every row is predicted perfectly, if that is known."""
    proved: bool = True

    def __str__(self) -> str:
        kind = {True: "completely ", False: "quasi-completely ", None: ""}[self.complete]
        by = f" by {listed(self.columns)}" if self.columns else ""
        if not self.proved:
            return f"The classes seem to be separated{by}: the unpenalised fit does not settle."
        effect = (
            "every row can be classed" if self.complete else "some rows can have a class ruled out"
        )
        return (
            f"The classes are {kind}separated{by}: {effect} without error, so no unpenalised fit "
            "exists."
        )

    def error(self, remedy: str) -> SeparationError:
        return SeparationError(f"{self} {remedy}", self.columns)


def maximise(problem: Problem, thorough: bool) -> Floats | Separation:
    """The coefficients of an unpenalised problem whose redundant terms are pinned, if they exist.

    A `thorough` answer names columns that account for all the separation, with few to spare. Rows
    that are not in memory are never gathered: for them, a run that diverges counts as separation.
    """
    design = problem.design
    absent = _absent_classes(problem)
    found = _columns(problem, absent.max(axis=1))
    searched = thorough and design.blocks.in_memory and problem.size <= _MOST_SEARCHED
    if found and not searched:
        return _separation(problem, found)
    (fit,) = minimise(problem)
    if not found and fit.converged and (not design.blocks.in_memory or _is_trusted(problem, fit)):
        return fit.coefs
    step = _last_step(problem, fit)
    if not design.blocks.in_memory:
        suspects = _moving_columns(problem, step * design.ranges)
        return _separation(problem, suspects)._replace(proved=False)
    margins = Margins(problem)
    if searched and (separation := _explain(margins, fit, absent)):
        return separation
    if (direction := _any_direction(margins, fit, step, not searched)) is not None:
        return _separation(problem, _moving_columns(problem, direction))
    if fit.converged or (fit := newton(problem, fit.coefs)).converged:
        return fit.coefs
    raise ConvergenceError(
        "The unpenalised fit did not converge: the columns are too nearly redundant, or the "
        "classes too nearly separated, for floating point. Leave out near-copies, correct any "
        "extreme values, or use a penalty."
    )


def _is_trusted(problem: Problem, fit: Fit) -> bool:
    """A long run, or one whose Hessian is nearly singular, may have stopped only by rounding."""
    hessian = fit.curvature + problem.penalty.matrix(problem.shape[0])
    return fit.steps <= _TRUSTED_STEPS and factorise(hessian).independence > _TRUSTED_INDEPENDENCE


def _any_direction(margins: Margins, fit: Fit, step: Floats, solve: bool) -> Floats | None:
    for direction in (fit.coefs * margins.scales, step * margins.scales):
        if np.isfinite(direction).all() and margins.raised(direction, margins.pairs).any():
            return direction
    hardest, costs = margins.along(fit.coefs * margins.scales), np.ones(len(margins.scales))
    return margins.solve(margins.pairs, costs, hardest, every=False) if solve else None


def _explain(margins: Margins, fit: Fit, absent: Bools) -> Separation | None:
    """Set aside the margins that some columns raise, until no direction raises the others."""
    problem = margins.problem
    named = _columns(problem, absent.max(axis=1))
    (ruled_out,) = problem.design.blocks.stack(partial(_product, absent * 1.0))
    among = margins.pairs & (ruled_out == 0)
    hardest = margins.along(fit.coefs * margins.scales)
    while among.any():
        solve = partial(_solve, margins, among, hardest, bool(hardest[among].min() > 0), named)
        if (direction := solve(None)) is None:
            break
        new = [column for column in _moving_columns(problem, direction) if column not in named]
        direction, new = _pruned(solve, direction, new)
        named, among = named + new, among & ~margins.raised(direction, among)
    return _separation(problem, named, not among.any()) if named else None


def _pruned(
    solve: Callable[[list[int]], Floats | None], direction: Floats, columns: list[int]
) -> tuple[Floats, list[int]]:
    """Do without the least used columns: half at a time, and then one by one."""
    while len(columns) > _MOST_PRUNED:
        fewer = columns[: max(_MOST_PRUNED, len(columns) // 2)]
        if (found := solve(fewer)) is None:
            return direction, columns
        direction, columns = found, fewer
    for column in columns[::-1]:
        fewer = [other for other in columns if other != column]
        if (found := solve(fewer)) is not None:
            direction, columns = found, fewer
    return direction, columns


def _solve(
    margins: Margins,
    among: Bools,
    hardest: Floats,
    every: bool,
    named: list[int],
    allowed: list[int] | None,
) -> Floats | None:
    """A direction that prefers the `named` columns, and beside them uses only the `allowed`."""
    columns = margins.problem.design.encoding.term_columns
    costs = np.full(len(margins.scales), _NAMED_COST)
    usable = True if allowed is None else np.isin(columns, allowed)
    costs[: len(columns)] = np.where(usable, 1.0, np.inf)
    costs[: len(columns)][np.isin(columns, named)] = _NAMED_COST
    return margins.solve(among, costs, hardest, every)


def _absent_classes(problem: Problem) -> Bools:
    """Terms by classes: a flag that is set in some rows, but in none of that class."""
    encoding, classes = problem.design.encoding, problem.shape[0] + 1
    absent = np.zeros((encoding.width, classes), bool)
    flags = slice(encoding.numbers, encoding.level_starts[-1])
    if flags.stop > flags.start:
        (counts,) = problem.design.blocks.sum(partial(_class_counts, classes), problem.labels)
        absent[flags] = (counts[flags] == 0) & counts[flags].any(axis=1, keepdims=True)
    return absent


def _last_step(problem: Problem, fit: Fit) -> Floats:
    here = problem.expand(fit.coefs)
    hessian = here.curvature + problem.penalty.matrix(problem.shape[0])
    return -factorise(hessian).solve(here.gradient)


def _moving_columns(problem: Problem, direction: Floats) -> list[int]:
    """The columns that a direction in scaled units uses, the most used first."""
    sizes = np.abs(direction).max(axis=0)
    return _columns(problem, sizes * (sizes > 1e-6 * sizes.max()))


def _columns(problem: Problem, sizes: Floats | Bools) -> list[int]:
    columns = problem.design.encoding.term_columns
    order = np.argsort(-1.0 * sizes[: len(columns)], kind="stable")
    return list(dict.fromkeys(columns[order[sizes[order] > 0]].tolist()))


def _separation(problem: Problem, columns: list[int], complete: bool | None = None) -> Separation:
    return Separation(tuple(map(problem.design.encoding.schema.name, columns)), complete)


def _class_counts(classes: int, block: Block, labels: Ints) -> tuple[Floats]:
    return (block.transposed_times(np.eye(classes)[labels]),)


def _product(matrix: Floats, block: Block) -> tuple[Floats]:
    return (block.times(matrix),)
