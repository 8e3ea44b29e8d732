"""Ridge fits without a Hessian: Newton's steps found by conjugate gradients, for many fits at once.

One pass over the rows multiplies every fit's direction by its own Hessian. The rows' scores are
kept, so the line search needs no pass, and convergence is judged on the log-odds themselves.
Arrays about rows are rows by fits by classes; those about terms are fits by contrasts by terms.
"""

from functools import partial

import numpy as np

from logitfold.arrays import Bools, Floats, Ints
from logitfold.design.block import Block
from logitfold.solve.loss import probabilities_of
from logitfold.solve.problem import Problem
from logitfold.solve.wide.preconditioner import Preconditioner, correlations
from logitfold.solve.wide.products import hessian_product

_MOST_STEPS = 300
_MOST_PRODUCTS = 1000  # for one step
_MOST_FAILURES = 8  # steps that run out of products
_LOOSEST, _TIGHTEST = 0.25, 1e-3  # shares of the gradient that a step may leave
_DOUBT = 5.0  # a step's error may be this much larger than its share of the gradient suggests
_SETTLED = 0.1  # after a step this small, the curvature is as good as it was
_RESHAPING = 1.0  # after one this large, the preconditioner is worth making again


def minimise_freely(
    problem: Problem, start: Floats | None = None, error: float = 5e-7
) -> tuple[Floats, Bools]:
    """Solve every fit to about `error` in the log-odds. Return the coefficients, and which did."""
    result = problem.start() if start is None else start.copy()
    converged, active = np.zeros(len(problem), bool), np.arange(len(problem))
    correlated, coefs = correlations(problem.design), result.copy()
    weights, scores = _row_weights(problem), _scores(problem, coefs)
    sizes, precondition, failures = np.full(len(problem), np.inf), None, 0
    left: Floats = np.ones(len(problem))
    for _ in range(_MOST_STEPS):
        chances = _probabilities(scores)
        residuals = _residuals(chances, problem.labels, weights)
        gradients = _transposed(problem, residuals) + problem.penalty.apply(coefs)
        others = chances[..., :1] if scores.shape[2] == 1 else 1 - chances
        curvatures = weights * chances[..., -others.shape[2] :] * others
        if precondition is None or sizes.max() > _RESHAPING:
            precondition = Preconditioner(problem, curvatures, correlated)
        # The last step is solved only as closely as it takes to finish.
        expected = sizes * (left + np.minimum(sizes, 1.0))
        enough = error / (2 * _DOUBT * expected + 1e-300)
        forcing = np.clip(np.maximum(np.sqrt(expected) / 10, enough), _TIGHTEST, _LOOSEST)
        hessian = (curvatures, None) if scores.shape[2] == 1 else (weights, chances)
        steps, left = _conjugate_gradients(problem, hessian, gradients, precondition, forcing)
        moves = _scores(problem, steps)
        sizes = np.maximum(
            (np.abs(moves) / np.maximum(1.0, np.abs(scores) / 30)).max(axis=(0, 2)),
            np.abs(steps * problem.design.ranges).max(axis=(1, 2))
            / max(1.0, np.abs(scores).max() / 30),
        )
        shares = _line_search(problem, weights, scores, moves, coefs, steps, gradients, sizes)
        coefs, scores = coefs + shares[:, None, None] * steps, scores + shares[:, None] * moves
        done = (sizes * np.minimum(_DOUBT * left + sizes, 1.0) <= error) & (left < 1)
        result[active], converged[active] = coefs, done
        going, failures = np.flatnonzero(~done & np.isfinite(sizes)), failures + any(left > forcing)
        if not len(going) or failures > _MOST_FAILURES:
            break
        if len(going) < len(active):
            problem, precondition = problem.select(going), None
            active, coefs, sizes, left = active[going], coefs[going], sizes[going], left[going]
            weights, scores = weights[:, going], scores[:, going]
    return result, converged


def _conjugate_gradients(
    problem: Problem,
    hessian: tuple[Floats, Floats | None],
    gradients: Floats,
    precondition: Preconditioner,
    forcing: Floats,
) -> tuple[Floats, Floats]:
    """Newton's steps, and the share of each gradient that they leave."""
    steps, residuals = np.zeros(gradients.shape), -gradients
    directions = precondition(residuals)
    first = energies = _dots(residuals, directions)
    for _ in range(_MOST_PRODUCTS):
        work = partial(hessian_product, _by_term(directions))
        (products,) = problem.design.blocks.sum(work, *hessian)
        products = products.T.reshape(steps.shape) + problem.penalty.apply(directions)
        lengths = _ratios(energies, _dots(directions, products))[:, None, None]
        steps += lengths * directions
        residuals -= lengths * products
        solved = precondition(residuals)
        energies, before = _dots(residuals, solved), energies
        if not (energies > forcing**2 * first).any():
            break
        directions = solved + _ratios(energies, before)[:, None, None] * directions
    return steps, np.sqrt(_ratios(np.abs(energies), first))


def _line_search(
    problem: Problem,
    weights: Floats,
    scores: Floats,
    moves: Floats,
    coefs: Floats,
    steps: Floats,
    gradients: Floats,
    sizes: Floats,
) -> Floats:
    """The share of each step at which the slope has all but vanished."""
    shares, open_ = np.ones(len(steps)), sizes > _SETTLED
    if not open_.any():
        return shares
    pulled, first = problem.penalty.apply(steps), _dots(steps, gradients)
    pull, bend = _dots(pulled, coefs), _dots(pulled, steps)
    lows, highs = np.zeros(len(steps)), np.full(len(steps), np.inf)
    for _ in range(60):
        chances = _probabilities(scores + shares[:, None] * moves)
        residuals = _residuals(chances, problem.labels, weights)
        slopes = np.einsum("ijk,ijk->j", residuals, moves) + pull + shares * bend
        open_ &= (slopes > -0.1 * first) | ((slopes < 0.25 * first) & (shares < 4))
        if not open_.any():
            break
        lows, highs = np.where(slopes < 0, shares, lows), np.where(slopes < 0, highs, shares)
        shares = np.where(open_, np.minimum((lows + highs) / 2, 1.5 * shares), shares)
    return shares


def _row_weights(problem: Problem) -> Floats:
    each = [problem.one(fit).weigher(*problem.row_vectors) for fit in range(len(problem))]
    return np.stack(each, axis=1)[..., None]


def _scores(problem: Problem, coefs: Floats) -> Floats:
    (scores,) = problem.design.blocks.stack(partial(_times, _by_term(coefs)))
    return scores.reshape(-1, *coefs.shape[:2])


def _times(matrix: Floats, block: Block) -> tuple[Floats]:
    return (block.times(matrix),)


def _transposed(problem: Problem, values: Floats) -> Floats:
    (product,) = problem.design.blocks.sum(_transposed_times, values.reshape(len(values), -1))
    return product.T.reshape(*values.shape[1:], -1)


def _transposed_times(block: Block, values: Floats) -> tuple[Floats]:
    return (block.transposed_times(values),)


def _probabilities(scores: Floats) -> Floats:
    """Of every class, the first included."""
    rows, fits, contrasts = scores.shape
    full = np.zeros((contrasts + 1, rows * fits))
    full[1:] = scores.reshape(-1, contrasts).T
    return probabilities_of(full).T.reshape(rows, fits, -1)


def _residuals(chances: Floats, labels: Ints, weights: Floats) -> Floats:
    """Accurate even when a probability is within rounding of 1."""
    hits = (labels == np.arange(chances.shape[2])[:, None]).T[:, None]
    wrong = chances * ~hits
    return weights * (wrong[..., 1:] - hits[..., 1:] * wrong.sum(axis=2, keepdims=True))


def _by_term(coefs: Floats) -> Floats:
    return np.ascontiguousarray(coefs.reshape(-1, coefs.shape[2]).T)


def _dots(left: Floats, right: Floats) -> Floats:
    return np.vecdot(left, right).sum(axis=1)


def _ratios(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros(len(above)), where=below > 0)
