"""Choosing the solver for a batch of ridge fits.

Newton's method suits a table whose Hessian is cheap. Otherwise a *guide*, which is something like
the Hessian, preconditions gradient passes: a sample's Hessian for a tall table, the Hessian at the
start for a broad one, and the whole table's for its resamples, which then share each pass.
Whatever does not converge that way is finished by Newton's method.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from logitfold.arrays import Bools, Floats, Ints, spread
from logitfold.design.weightings import describe_training_sets
from logitfold.solve.cholesky import factorise
from logitfold.solve.descent import Preconditioner, Stopping, descend
from logitfold.solve.newton import MOST_STEPS, TOLERANCE, Fit, newton
from logitfold.solve.problem import Problem

BORROWED = 0.3  # the staleness of a Hessian that comes from other rows
_FLAT = 10.0  # and of one that takes every row to have the same probabilities
_UNPENALISED_STEPS = 25  # more than this points to separation, which Newton's method cannot settle
_USUAL_PASSES = 30
_CHEAP_SECONDS = 1e-3
_COSTLY_PASSES = 10  # a Hessian that costs this many passes is worth doing without


def _hessian_seconds(problem: Problem) -> float:
    """Costs come from formulas, so that no choice depends on a clock."""
    dense, sparse = problem.design.values_per_row
    contrasts = problem.shape[0]
    per_row = 20 + dense + dense**2 / 40 + sparse * (dense + sparse) / 2
    grams = 1e-9 * len(problem.design) * per_row * contrasts * (contrasts + 1) / 2
    return grams + 1e-11 * problem.size**3


def passes_per_hessian(problem: Problem) -> float:
    """What a Hessian costs, in gradient passes of one fit."""
    dense, sparse = problem.design.values_per_row
    per_row = 5 + (dense + 4 * sparse + 10) * (0.2 + 0.1 * problem.shape[0])
    return _hessian_seconds(problem) / (1e-4 + 1e-9 * len(problem.design) * per_row)


def is_tall(problem: Problem) -> bool:
    """Whether a sample's Hessian is a good bargain."""
    has_rows = len(problem.design) >= 3 * _sample_size(problem)
    return has_rows and _hessian_seconds(problem) > _CHEAP_SECONDS


def minimise(
    problem: Problem, start: Floats | None = None, guide: Floats | None = None, error: float = 5e-7
) -> list[Fit]:
    """Solve every fit, until the log-odds are within about `error` of the optimum's.

    `guide` is the Hessian of a similar loss, per unit of weight.
    """
    staleness, converged = BORROWED, np.zeros(len(problem), bool)
    if is_cold := start is None and len(problem) == 1:
        start, guide = _learn_from_sample(problem) if is_tall(problem) else (None, None)
        if start is not None and guide is None and error < TOLERANCE and not problem.delicate[0]:
            start, guide = _learn_from_newton(problem, start)
    if guide is not None and start is not None:
        start, converged = _follow(guide, problem, start, error, _USUAL_PASSES)
    elif is_cold and (passes := passes_per_hessian(problem)) > _COSTLY_PASSES:
        # This guide overstates the curvature of rows that are easy to predict, so aim closer.
        guide, staleness, passes = _flat_guide(problem), _FLAT, min(4 * passes, 150)
        start, converged = _follow(guide, problem, problem.start(), error / 10, int(passes), True)
    coefs = problem.start() if start is None else start
    tolerance, totals, fits = max(TOLERANCE, error * 10), problem.totals, []
    for fit in range(len(problem)):
        if guide is not None and converged[fit] and not problem.delicate[fit]:
            fits.append(Fit(coefs[fit], True, guide * totals[fit], staleness))
        else:
            fits.append(_finish(problem.one(fit), coefs[fit], tolerance, warm=start is not None))
    return fits


def _follow(
    guide: Floats, problem: Problem, start: Floats, error: float, passes: int, rescale: bool = False
) -> tuple[Floats, Bools]:
    stop = Stopping(partial(_reach, problem), error, passes)
    return descend(problem, start, _preconditioner(problem, guide), stop, rescale)


def _reach(problem: Problem, steps: Floats, _gradients: Floats) -> Floats:
    return problem.reach(steps.reshape(-1, *problem.shape))


def _finish(problem: Problem, start: Floats, tolerance: float, warm: bool) -> Fit:
    most_steps = MOST_STEPS if problem.penalty.strengths[0] else _UNPENALISED_STEPS
    fit = newton(problem, start, tolerance, min(most_steps, 50) if warm else most_steps)
    if warm and not fit.converged:  # a start deep in saturation can be worse than none
        return newton(problem, problem.start()[0], tolerance, most_steps)
    return fit


def _preconditioner(problem: Problem, guide: Floats) -> Preconditioner:
    """One inverse Hessian for all the fits that have the same C."""
    _, firsts, kinds = np.unique(problem.penalty.strengths, return_index=True, return_inverse=True)
    loss, contrasts = guide * problem.totals.mean(), problem.shape[0]
    typical = np.median(problem.penalty.diagonals, axis=0, keepdims=True)
    penalties = (replace(problem.penalty.select(np.array([f])), diagonals=typical) for f in firsts)
    factors = [factorise(loss + penalty.matrix(contrasts)) for penalty in penalties]
    if len(factors) == 1 and len(problem) > 1:
        inverse = factors[0].inverse()
        return lambda vectors, _: vectors @ inverse

    def precondition(vectors: Floats, fits: Ints) -> Floats:
        pairs = zip(kinds[fits], vectors, strict=True)
        return np.array([factors[kind].solve(vector) for kind, vector in pairs])

    return precondition


def _flat_guide(problem: Problem) -> Floats:
    """The Hessian of the model with no predictors, which takes one product for all the classes."""
    shares = (problem.class_totals * problem.class_weights)[1:, 0] / problem.totals[0]
    return np.kron(np.diag(shares) - np.outer(shares, shares), problem.gram() / problem.totals[0])


def _sample_size(problem: Problem) -> int:
    return max(3000, 16 * problem.size, min(len(problem.design) // 25, 1000 * problem.size))


def _learn_from_newton(problem: Problem, start: Floats) -> tuple[Floats, Floats | None]:
    """Newton's steps, until their Hessian is near enough the optimum's to guide cheaper ones."""
    fit = _finish(problem, start[0], BORROWED, warm=True)
    return fit.coefs[None], fit.curvature / problem.totals[0] if fit.converged else None


def _learn_from_sample(problem: Problem) -> tuple[Floats | None, Floats | None]:
    """A rough fit to a sample; and its Hessian, unless the sample misrepresents some term."""
    sample = problem.take(spread(len(problem.design), _sample_size(problem)))
    is_thin = describe_training_sets(sample.design, sample.weightings).thin[0]
    if not sample.class_totals.all() or (is_thin and passes_per_hessian(problem) > _COSTLY_PASSES):
        return None, None
    if not sample.penalty.strengths[0]:
        sample = sample.at(1.0)  # a sample may be separated where the table is not
    start, _ = _follow(_flat_guide(sample), sample, sample.start(), 0.3, 15, rescale=True)
    return start, None if is_thin else sample.expand(start[0]).curvature / sample.totals[0]
