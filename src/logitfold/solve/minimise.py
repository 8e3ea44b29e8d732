"""Choosing the solver for a batch of ridge fits.

Newton's method suits a table whose Hessian is cheap. On a tall table, a sample's Hessian guides
gradient passes instead. Resamples are guided by the whole table's Hessian, and share each pass.
Whatever does not converge that way is finished by Newton's method.
"""

from dataclasses import replace

import numpy as np

from logitfold.arrays import Floats, Ints, spread
from logitfold.design.weightings import describe_training_sets
from logitfold.solve.cholesky import factorise
from logitfold.solve.descent import Preconditioner, Stopping, descend
from logitfold.solve.newton import MOST_STEPS, TOLERANCE, Fit, newton
from logitfold.solve.problem import Problem

_BORROWED = 0.3  # the staleness of a Hessian that comes from other rows
_UNPENALISED_STEPS = 25  # more than this points to separation, which Newton's method cannot settle
_MOST_PASSES = 30
_CHEAP_SECONDS = 1e-3


def hessian_seconds(problem: Problem) -> float:
    """A rough cost of one Hessian, by formula, so that no choice depends on a clock."""
    dense, sparse = problem.design.values_per_row
    contrasts = problem.shape[0]
    per_row = 20 + dense + dense**2 / 40 + sparse * (dense + sparse) / 2
    return 1e-9 * len(problem.design) * per_row * contrasts * (contrasts + 1) / 2


def is_tall(problem: Problem) -> bool:
    """Whether exact Hessians are worth avoiding."""
    return (
        len(problem.design) >= 3 * _sample_size(problem)
        and hessian_seconds(problem) > _CHEAP_SECONDS
    )


def minimise(
    problem: Problem, start: Floats | None = None, guide: Floats | None = None, error: float = 5e-7
) -> list[Fit]:
    """Solve every fit, until the log-odds are within about `error` of the optimum's.

    `guide` is the Hessian of a similar loss per unit of weight.
    """
    if start is None and len(problem) == 1 and is_tall(problem):
        start, guide = _learn_from_sample(problem)
    coefs = problem.start() if start is None else start
    converged = np.zeros(len(problem), bool)
    if guide is not None:
        stop = Stopping(
            lambda steps, _: problem.reach(steps.reshape(-1, *problem.shape)), error, _MOST_PASSES
        )
        coefs, converged = descend(problem, coefs, _guided(problem, guide), stop)
    tolerance = max(TOLERANCE, error * 10)
    totals, fits = problem.totals, []
    for fit in range(len(problem)):
        if guide is not None and converged[fit] and not problem.delicate[fit]:
            fits.append(Fit(coefs[fit], True, guide * totals[fit], _BORROWED))
        else:
            fits.append(_finish(problem.one(fit), coefs[fit], tolerance, warm=start is not None))
    return fits


def _finish(problem: Problem, start: Floats, tolerance: float, warm: bool) -> Fit:
    most_steps = MOST_STEPS if problem.penalty.strengths[0] else _UNPENALISED_STEPS
    fit = newton(problem, start, tolerance, min(most_steps, 50) if warm else most_steps)
    if warm and not fit.converged:  # a start deep in saturation can be worse than none
        return newton(problem, problem.start()[0], tolerance, most_steps)
    return fit


def _guided(problem: Problem, guide: Floats) -> Preconditioner:
    """One inverse Hessian for all the fits that have the same C."""
    _, firsts, kinds = np.unique(problem.penalty.strengths, return_index=True, return_inverse=True)
    loss, contrasts = guide * problem.totals.mean(), problem.shape[0]
    typical = np.median(problem.penalty.diagonals, axis=0, keepdims=True)
    penalties = (replace(problem.penalty.select(np.array([f])), diagonals=typical) for f in firsts)
    inverses = [factorise(loss + penalty.matrix(contrasts)).inverse() for penalty in penalties]

    def precondition(vectors: Floats, fits: Ints) -> Floats:
        if len(inverses) == 1:
            return vectors @ inverses[0]
        return np.array([inverses[kinds[fit]] @ v for fit, v in zip(fits, vectors, strict=True)])

    return precondition


def _sample_size(problem: Problem) -> int:
    return max(3000, 16 * problem.size, min(len(problem.design) // 25, 1000 * problem.size))


def _learn_from_sample(problem: Problem) -> tuple[Floats | None, Floats | None]:
    """A rough fit to a sample; and its Hessian, unless the sample misrepresents some term."""
    sample = problem.take(spread(len(problem.design), _sample_size(problem)))
    if not sample.class_totals.all():
        return None, None
    if not sample.penalty.strengths[0]:
        sample = sample.at(1.0)  # a sample may be separated where the table is not
    start = sample.start()
    guide = sample.expand(start[0]).curvature / sample.totals[0]
    stop = Stopping(lambda steps, _: sample.reach(steps.reshape(start.shape)), 0.3, 15)
    start, _ = descend(sample, start, _guided(sample, guide), stop, rescale=True)
    if describe_training_sets(sample.design, sample.weightings).thin[0]:
        return start, None
    return start, sample.expand(start[0]).curvature / sample.totals[0]
