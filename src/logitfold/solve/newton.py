"""Damped Newton's method for one fit. It stops on the change in log-odds, which has no units."""

from functools import partial
from typing import NamedTuple

import numpy as np

from logitfold.arrays import Floats
from logitfold.design.block import Block
from logitfold.solve.cholesky import factorise
from logitfold.solve.problem import Expansion, Problem

TOLERANCE = 3e-5  # the error after a Newton step is about the square of its size
MOST_STEPS = 1000  # a value of 1e100 takes hundreds of steps to saturate
_SAFE_REACH = 0.5  # curvature changes too little over such a step for it to go uphill
_SINGULAR = 1e-13
_ROUNDING_MOVE = 1e-7


class Fit(NamedTuple):
    coefs: Floats
    converged: bool
    curvature: Floats
    """The Hessian of the loss, at or near `coefs`."""
    staleness: float
    """About how wrong `curvature` is, relative to its size."""
    steps: int = 0


def newton(
    problem: Problem, start: Floats, tolerance: float = TOLERANCE, most_steps: int = MOST_STEPS
) -> Fit:
    """Minimise the first fit of `problem`. Without a penalty, a singular Hessian is a failure."""
    penalty = problem.penalty.matrix(problem.shape[0])
    unpenalised = problem.penalty.strengths[0] == 0
    coefs, here, last_reach = start, problem.expand(start), np.inf
    for steps in range(1, most_steps + 1):
        factor = factorise(here.curvature + penalty)
        if unpenalised and factor.independence < _SINGULAR:
            break
        step = -factor.solve(here.gradient)
        reach = float(problem.reach(step[None])[0])
        if reach <= tolerance:
            return Fit(coefs + step, True, here.curvature, reach, steps)
        slope = float(np.vdot(step, here.gradient))
        stalled = reach > last_reach / 2 and -slope <= 1e-12 * here.objective
        if stalled and _largest_move(problem, coefs, step) <= _ROUNDING_MOVE:
            return Fit(coefs, True, here.curvature, _ROUNDING_MOVE, steps)
        if not (found := _backtrack(problem, coefs, step, reach, slope, here.objective)):
            break
        (coefs, here), last_reach = found, reach
    return Fit(coefs, False, here.curvature, np.inf, steps)


def _backtrack(
    problem: Problem, coefs: Floats, step: Floats, reach: float, slope: float, objective: float
) -> tuple[Floats, Expansion] | None:
    """Shorten a step until it goes downhill."""
    share = 1.0
    while np.isfinite(reach):
        moved = coefs + share * step
        there = problem.expand(moved)
        allowed = objective * (1 + 1e-13) + 1e-4 * share * slope
        if share * reach <= _SAFE_REACH or there.objective <= allowed:
            return moved, there
        share *= min(0.5, max(share, 1e-3))  # a wild step shrinks ever faster
    return None


def _largest_move(problem: Problem, coefs: Floats, step: Floats) -> float:
    """The true change in the log-odds, which `reach` overstates when terms are nearly collinear."""
    return max(problem.design.blocks.map(partial(_relative_move, coefs, step)))


def _relative_move(coefs: Floats, step: Floats, block: Block) -> float:
    moves = np.abs(block.times(step.T)) / (1 + np.abs(block.times(coefs.T)))
    return float(moves.max(initial=0.0))
