"""Preconditioned L-BFGS for many fits at once.

One pass over the rows gives every fit its gradient. Each fit keeps its own history and leaves the
batch when it has converged. No objective is computed: a step that overshoots is not taken, but it
still enters the history, which shortens the next one.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from logitfold.arrays import Bools, Floats, Ints
from logitfold.solve.problem import Problem

Preconditioner = Callable[[Floats, Ints], Floats]
"""Applies an approximate inverse Hessian to one flat vector for each of the given fits."""
Measure = Callable[[Floats, Floats], Floats]
"""The size of each fit's step, from the flat steps and gradients."""

_MEMORY = 10
_OVERSHOOT = 0.6


@dataclass(frozen=True)
class Stopping:
    """A fit has converged when the error expected after its next step is within its tolerance."""

    measure: Measure
    tolerances: Floats | float
    most_passes: int
    contractions: Floats | float = 0.05
    """The least share of a step that is expected to remain as error."""
    last_sizes: Floats | float = 0.0
    """The sizes of the steps that led to the start, if there were any."""


def descend(
    problem: Problem,
    start: Floats,
    precondition: Preconditioner,
    stop: Stopping,
    rescale: bool = False,
) -> tuple[Floats, Bools]:
    """Return the coefficients and which fits converged.

    `rescale` suits a preconditioner that has the Hessian's shape but not its size.
    """
    count = len(problem)
    result, converged = start.reshape(count, -1).copy(), np.zeros(count, bool)
    tolerances, contractions, last_sizes = (
        np.full(count, value) for value in (stop.tolerances, stop.contractions, stop.last_sizes)
    )
    active, coefs = np.arange(count), result.copy()
    gradients = _gradients(problem, coefs)
    history: deque[tuple[Floats, Floats, Floats]] = deque(maxlen=_MEMORY)
    for passes in range(1, stop.most_passes + 1):
        steps = _steps(gradients, history, precondition, active, rescale)
        sizes = stop.measure(steps, gradients)
        shrinkage = 3 * sizes / np.maximum(last_sizes[active], sizes + 1e-300)
        done = sizes * np.maximum(shrinkage, contractions[active]) <= tolerances[active]
        last_sizes[active], converged[active] = sizes, done
        result[active] = coefs + steps * done[:, None]
        going = np.flatnonzero(~done & (sizes < 1e100))
        if not len(going) or passes == stop.most_passes:
            break
        if len(going) < len(active):
            problem = problem.select(going)
            active = active[going]
            coefs, gradients, steps = coefs[going], gradients[going], steps[going]
            history = deque(((s[going], y[going], r[going]) for s, y, r in history), _MEMORY)
        ahead = _gradients(problem, coefs + steps)
        changes = ahead - gradients
        bends = _dots(steps, changes)
        history.append((steps, changes, (bends > 1e-300) / np.maximum(bends, 1e-300)))
        taken = _dots(steps, ahead) <= -_OVERSHOOT * _dots(steps, gradients)
        coefs, gradients = coefs + steps * taken, np.where(taken, ahead, gradients)
    return result.reshape(start.shape), converged


def _gradients(problem: Problem, coefs: Floats) -> Floats:
    return problem.gradients(coefs.reshape(-1, *problem.shape)).reshape(coefs.shape)


def _dots(left: Floats, right: Floats) -> Floats:
    return np.vecdot(left, right)[:, None]


def _steps(
    gradients: Floats,
    history: deque[tuple[Floats, Floats, Floats]],
    precondition: Preconditioner,
    fits: Ints,
    rescale: bool,
) -> Floats:
    """The two-loop recursion, for every fit at once."""
    steps, shares = -gradients, []
    for step, change, scale in reversed(history):
        shares.append(scale * _dots(step, steps))
        steps -= shares[-1] * change
    steps = precondition(steps, fits)
    if rescale and history:
        _, change, scale = history[-1]
        ratios = scale * _dots(change, precondition(change, fits))
        steps /= np.where(ratios > 0, ratios, 1.0)
    for step, change, scale in history:
        steps += (shares.pop() - scale * _dots(change, steps)) * step
    return steps
