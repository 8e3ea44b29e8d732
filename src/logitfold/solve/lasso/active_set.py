"""The lasso's quadratic model on a small working set, minimised exactly on its Gram matrix.

Coefficients join and leave the active set one at a time, and a Cholesky factor follows them. Unlike
coordinate descent this is indifferent to correlation, and it keeps one of two identical terms.
"""

import numpy as np
from scipy.linalg.lapack import dpotrf

from logitfold.arrays import Floats, Ints, frozen
from logitfold.compiled import compiled
from logitfold.design.standardised import Terms, gather

ENTRY = 1 + 1e-9  # a gradient that only ties with the penalty leaves its coefficient at 0
_DAMPING = 1e-14
_TILE_VALUES = 1 << 16


class GramModel:
    """A Hessian that serves many steps. Each step's change of gradient corrects it (BFGS)."""

    def __init__(self, terms: Terms, places: Ints, probabilities: Floats, weights: Floats) -> None:
        self.gram = _hessian(terms, places, probabilities, weights)
        self.lifetime = 1 + len(places) / 10
        """The passes over the rows that cost as much as a new Hessian."""

    def minimum(self, coefs: Floats, gradient: Floats, lasso: Floats, ridge: Floats) -> Floats:
        """The coefficients that minimise the model and the penalties, given for each one."""
        active = np.flatnonzero((coefs != 0) | (lasso == 0))
        for damping in (_DAMPING, 1e-11, 1e-7, 1e-3, 10.0):
            matrix = self.gram.copy()
            matrix.flat[:: len(matrix) + 1] += ridge + damping * np.abs(matrix.diagonal()) + 1e-300
            upper, failed = dpotrf(matrix[active][:, active].T, overwrite_a=True)
            if not failed:
                break
        lower, order = np.empty(matrix.shape), np.empty(len(coefs), np.intp)
        lower[: len(active), : len(active)], order[: len(active)] = upper.T, active
        target = coefs.copy()
        _pivot(matrix, lower, order, len(active), target, gradient + ridge * coefs, frozen(lasso))
        return target

    def learn(self, step: Floats, change: Floats) -> None:
        expected = self.gram @ step
        modelled, found = step @ expected, step @ change
        if 0 < modelled / 4 < found < modelled * 4:
            pair = np.array([change / np.sqrt(found), expected / np.sqrt(modelled)])
            self.gram += (pair.T * [1, -1]) @ pair


def _hessian(terms: Terms, places: Ints, probabilities: Floats, weights: Floats) -> Floats:
    """The loss's Hessian at some places, which are in ascending order."""
    classes, chosen = np.divmod(places, terms.width)
    hessian = np.zeros((len(places), len(places)))
    edges = np.searchsorted(classes, np.arange(len(probabilities) + 1))
    size = max(256, _TILE_VALUES // len(places))
    for first in range(0, len(weights), size):
        chances, roots = probabilities[:, first : first + size], weights[first : first + size]
        if len(chances) == 2:
            tile = gather(terms, chosen, first, np.sqrt(roots * chances[0] * chances[1]))
            hessian += tile @ tile.T
            continue
        tile = gather(terms, chosen, first, np.sqrt(roots))
        shared = tile * chances[classes]
        part = -(shared @ shared.T)
        for label in range(len(chances)):
            own = slice(edges[label], edges[label + 1])
            others = np.delete(chances, label, axis=0).sum(axis=0)  # 1 - p would cancel
            scaled = tile[own] * np.sqrt(chances[label] * others)
            part[own, own] = scaled @ scaled.T
        hessian += part
    return hessian


@compiled
def _pivot(
    matrix: Floats,
    lower: Floats,
    order: Ints,
    count: int,
    coefs: Floats,
    gradient: Floats,
    lasso: Floats,
) -> None:
    """Move `coefs` to the minimum. `lower` factors the matrix of the first `count` of `order`."""
    size = len(coefs)
    signs, step = np.empty(size), np.empty(size)
    for index in range(size):
        signs[index] = 1.0 if coefs[index] > 0 else -1.0 if coefs[index] < 0 else 0.0
    for _ in range(10 * size + 10):
        for slot in range(count):
            step[slot] = -gradient[order[slot]] - lasso[order[slot]] * signs[order[slot]]
        _forward(lower, step, count)
        for slot in range(count - 1, -1, -1):
            step[slot] = solved = step[slot] / lower[slot, slot]
            for other in range(slot):
                step[other] -= solved * lower[slot, other]
        share, blocking = 1.0, -1
        for slot in range(count):
            index = order[slot]
            if lasso[index] > 0 and signs[index] * (coefs[index] + share * step[slot]) < 0:
                share, blocking = -coefs[index] / step[slot], slot
        for slot in range(count):
            move, row = share * step[slot], matrix[order[slot]]
            coefs[order[slot]] += move
            for index in range(size):
                gradient[index] += move * row[index]
        if blocking >= 0:
            if share == 0 and blocking == count - 1:  # it joined through rounding alone
                return
            coefs[order[blocking]] = signs[order[blocking]] = 0.0
            _leave(lower, order, count, blocking)
            count -= 1
            continue
        joining, largest = -1, ENTRY
        for index in range(size):
            # Among ties, the first term wins, whatever the rounding.
            if lasso[index] > 0 == signs[index] and abs(gradient[index]) > largest * lasso[index]:
                joining, largest = index, ENTRY * abs(gradient[index]) / lasso[index]
        if joining < 0:
            return
        signs[joining] = -1.0 if gradient[joining] > 0 else 1.0
        _join(matrix, lower, order, count, joining)
        count += 1


@compiled
def _forward(lower: Floats, vector: Floats, count: int) -> None:
    for slot in range(count):
        total = 0.0
        for other in range(slot):
            total += lower[slot, other] * vector[other]
        vector[slot] = (vector[slot] - total) / lower[slot, slot]


@compiled
def _join(matrix: Floats, lower: Floats, order: Ints, count: int, index: int) -> None:
    row, rest = lower[count], matrix[index, index]
    for slot in range(count):
        row[slot] = matrix[index, order[slot]]
    _forward(lower, row, count)
    for slot in range(count):
        rest -= row[slot] ** 2
    row[count], order[count] = max(rest, _DAMPING * matrix[index, index]) ** 0.5, index


@compiled
def _leave(lower: Floats, order: Ints, count: int, gone: int) -> None:
    """Close the gap in the factor, and rotate it back to a triangle."""
    cosines, sines = np.empty(count), np.empty(count)
    for slot in range(gone, count - 1):
        order[slot], row = order[slot + 1], lower[slot]
        for other in range(slot + 2):
            row[other] = lower[slot + 1, other]
        for other in range(gone, slot + 1):
            left, right = row[other], row[other + 1]
            if other == slot:
                length = (left * left + right * right) ** 0.5
                cosines[slot], sines[slot] = left / length, right / length
            row[other] = cosines[other] * left + sines[other] * right
            row[other + 1] = cosines[other] * right - sines[other] * left
