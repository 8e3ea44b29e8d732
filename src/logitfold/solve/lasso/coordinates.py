"""The lasso's quadratic model on a large or sparse working set, by coordinate descent.

No Gram matrix is made: each update moves the rows' scores directly. Every few sweeps, Anderson's
extrapolation jumps along the directions in which correlated terms make descent crawl.
"""

from functools import partial

import numpy as np

from logitfold.arrays import Floats, Ints
from logitfold.compiled import compiled
from logitfold.design.standardised import Terms, combine
from logitfold.solve.lasso.active_set import ENTRY

_FORCING = 0.03  # sweeps end when they move this much less than the first did
_MEMORY = 6
_MOST_ROUNDS = 40


class SweptModel:
    """The exact Hessian at one point, held as the rows' probabilities."""

    lifetime = 0.0

    def __init__(self, terms: Terms, places: Ints, probabilities: Floats, weights: Floats) -> None:
        self.terms, self.places, self.weights = terms, places, weights
        self.coupled = len(probabilities) > 2
        self.chances = probabilities if self.coupled else probabilities[1:]
        # Each score's curvature, before classes are coupled, lies beside its move in memory.
        self.state = np.zeros((*self.chances.shape, 2))
        self.state[..., 0] = weights * self.chances * (1.0 if self.coupled else probabilities[0])
        self.diagonal = np.full(len(places), -1.0)
        self.families = _families(places, terms.width, len(self.chances))
        self.crawled = False
        """Whether the sweeps ran out before they reached the minimum."""

    def minimum(self, coefs: Floats, gradient: Floats, lasso: Floats, ridge: Floats) -> Floats:
        """Coefficients near the minimum of the model and the penalties, given for each one."""
        target, means = coefs.copy(), np.zeros(len(self.weights) * self.coupled)
        self.state[..., 1] = 0.0
        sweep = partial(_sweep, self.terms, self.places, self.chances, gradient, lasso, ridge)
        enough = None

        def value(point: Floats, moves: Floats) -> float:
            centred = moves - (self.chances * moves).sum(axis=0) * self.coupled
            smooth = gradient @ (point - coefs) + np.vdot(self.state[..., 0], centred**2) / 2
            return smooth + lasso @ (abs(point) - abs(coefs)) + ridge @ (point**2 - coefs**2) / 2

        for _ in range(_MOST_ROUNDS):
            trail = [target.copy()]
            for count in range(_MEMORY):
                moved = sweep(count == 0, self.diagonal, target, self.state, means)
                _recentre(target, self.families, lasso, ridge)
                enough = _FORCING**2 * moved if enough is None else enough
                if moved <= enough:
                    return target
                trail.append(target.copy())
            ahead, moves = _extrapolated(np.array(trail), lasso), np.zeros(self.chances.shape)
            combine(self.terms, self.places, ahead - coefs, moves)
            if value(ahead, moves) < value(target, self.state[..., 1]):
                target, self.state[..., 1] = ahead, moves
                means = (self.chances * moves).sum(axis=0) if self.coupled else means
        self.crawled = True
        return target

    def learn(self, step: Floats, change: Floats) -> None:
        """There is nothing to correct in a model that serves one step."""


def _families(places: Ints, width: int, classes: int) -> Ints:
    """Classes by terms: where in `places` are the terms that every one of several classes has."""
    common = np.flatnonzero(np.bincount(places % width) == classes) if classes > 1 else places[:0]
    return np.searchsorted(places, common + width * np.arange(classes)[:, None])


def _recentre(coefs: Floats, families: Ints, lasso: Floats, ridge: Floats) -> None:
    """Shift each term's coefficients, in all classes alike, to where their penalty is least.

    The loss cannot see such a shift, so sweeps would make it only by tiny steps.
    """
    if not families.size:
        return
    values, lasso, ridge = coefs[families], lasso[families[0]], ridge[families[0]]
    # The best shift is the median of the values and of the stationary points between them.
    balance = np.linspace(-1, 1, len(values) + 1).round(12)[:, None]
    turning = values.mean(axis=0) * (ridge > 0) + balance * lasso / np.maximum(ridge, 1e-200)
    coefs[families] -= np.sort(np.vstack([values, turning]), axis=0)[len(values)]


def _extrapolated(trail: Floats, lasso: Floats) -> Floats:
    """The mixture of some iterates whose steps most nearly cancel, with no change of sign."""
    steps = np.diff(trail, axis=0)
    products = steps @ steps.T
    products += np.eye(len(steps)) * (1e-12 * products.trace() + 1e-300)
    shares = np.linalg.solve(products / products.trace(), np.ones(len(steps)))
    ahead = shares / shares.sum() @ trail[1:]
    return np.where((ahead * trail[-1] > 0) | (lasso == 0), ahead, 0.0)


@compiled
def _sweep(
    terms: Terms,
    places: Ints,
    chances: Floats,
    gradient: Floats,
    lasso: Floats,
    ridge: Floats,
    everything: bool,
    diagonal: Floats,
    coefs: Floats,
    state: Floats,
    means: Floats,
) -> float:
    """Update each coefficient, or each that is not 0. Return the sum of their squared moves."""
    dense, starts, rows, values = terms
    width, coupled, moved = len(dense) + len(starts) - 1, len(means) > 0, 0.0
    for index in range(len(places)):
        coef = coefs[index]
        if coef == 0 and lasso[index] > 0 and not everything:
            continue
        label, term = places[index] // width, places[index] % width
        own, chance, is_dense = state[label], chances[label], term < len(dense)
        sparse = max(term - len(dense), 0)
        span = slice(starts[sparse], starts[sparse + (not is_dense)])
        column, where = dense[term] if is_dense else values[span], rows[span]
        slope, bend, is_new = gradient[index], 0.0, diagonal[index] < 0
        for entry in range(len(column)):
            row = np.uint32(entry) if is_dense else where[entry]
            pull = column[entry] * own[row, 0]
            slope += pull * (own[row, 1] - means[row] if coupled else own[row, 1])
            if is_new:
                bend += pull * column[entry] * (1 + 1e-12 - chance[row] if coupled else 1.0)
        if is_new:
            diagonal[index] = bend + 1e-300
        free = diagonal[index] * coef - slope
        excess = abs(free) - lasso[index] * (ENTRY if coef == 0 else 1.0)
        excess = 0.0 if excess <= 0 else abs(free) - lasso[index]
        coefs[index] = (excess if free > 0 else -excess) / (diagonal[index] + ridge[index])
        step = coefs[index] - coef
        moved += (diagonal[index] + ridge[index]) * step * step
        for entry in range(len(column) if step != 0 else 0):
            row = np.uint32(entry) if is_dense else where[entry]
            own[row, 1] += step * column[entry]
            if coupled:
                means[row] += step * column[entry] * chance[row]
    return moved
