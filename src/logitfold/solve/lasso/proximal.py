"""The lasso and the elastic net, by proximal Newton steps on a working set.

Only the coefficients in the working set may leave 0. When they have converged, the gradient of
every other is checked against the penalty, and any that break the optimality conditions join.
A solver keeps its coefficients, its working set and its Hessian from one C to the next.

Two classes have one row of coefficients, and more have a row each. A *place* is an index into the
flattened rows.
"""

import numpy as np

from logitfold.arrays import Floats, Ints, frozen
from logitfold.compiled import compiled
from logitfold.design.standardised import Terms, combine, correlate
from logitfold.solve.lasso.active_set import ENTRY, GramModel
from logitfold.solve.lasso.coordinates import SweptModel
from logitfold.solve.loss import log_softmax, softmax

_MOST_STEPS = 1000
_PATIENCE, _ROUNDING = 50, 1e-6  # after so many steps, one this small is taken for rounding
_LEAST_SPARE = 20  # places in the working set beyond those in use
_USUAL_GRAM, _LARGEST_GRAM = 1500, 5000  # the second is for terms on which sweeps crawl
_CHEAP_GRAM = 1e8  # operations
_SMALL_MOVE = 0.5  # over such a change of log-odds, the trapezium rule gives the change in loss


class Lasso:
    def __init__(
        self, terms: Terms, labels: Ints, weights: Floats, intercept: bool, l1_ratio: float
    ) -> None:
        """`weights` are the rows' weights in the loss. Every class must have some."""
        self.terms, self.l1_ratio = terms, l1_ratio
        self.labels, self.weights = frozen(labels, np.int32), frozen(weights)
        shares = np.log(np.bincount(labels, weights))
        self.coefs = np.zeros((1 if len(shares) == 2 else len(shares), terms.width))
        self._penalised = np.ones(self.coefs.size)
        self._scores = np.zeros((len(shares), len(labels)))
        if intercept:
            self._penalised[terms.width - 1 :: terms.width] = 0.0
            self.coefs[:, -1] = (shares - shares[0])[-len(self.coefs) :]
            self._scores[-len(self.coefs) :] = self.coefs[:, -1:]
        self._probabilities, self._residuals = _respond(self._scores, self.labels, self.weights)
        self._everything = np.arange(self.coefs.size)
        self._gradient = correlate(terms, self._everything, self._residuals)
        self._places = self._everything[:0]
        self._model: GramModel | SweptModel | None = None
        self._age, self._crawls = 0.0, False
        self.steepest = float(np.abs(self._gradient * self._penalised).max())
        """The L1 strength above which the model has no terms."""

    def solve(self, C: float, error: float) -> bool:
        """Move to within about `error` of the optimum's log-odds. Return whether that worked."""
        lasso, ridge = self.l1_ratio / C, (1 - self.l1_ratio) / C
        if lasso * ENTRY >= self.steepest and not (self.coefs.ravel() * self._penalised).any():
            return True
        self._admit(lasso)
        for _ in range(_MOST_STEPS):
            penalised = self._penalised[self._places]
            if not self._descend(lasso * penalised, ridge * penalised, error):
                return False
            self._gradient = correlate(self.terms, self._everything, self._residuals)
            if not self._admit(lasso):
                return True
        return False

    def _admit(self, lasso: float) -> bool:
        """If a coefficient outside the working set should leave 0, choose the set anew."""
        pulls = np.abs(self._gradient)
        wanted = pulls > lasso * ENTRY
        wanted[self._places] = False
        if not wanted.any():
            return False
        in_use = (self.coefs.ravel() != 0) | (self._penalised == 0)
        pulls[in_use] = 0.0
        # Room to spare lets one Hessian serve many values of C.
        spare = max(_LEAST_SPARE, int(in_use.sum()) // 2, min(int(wanted.sum()) // 16, 2000))
        if spare < len(pulls):
            pulls[pulls * ENTRY < np.partition(pulls, -spare)[-spare]] = 0.0
        if not pulls[wanted].any():  # crowded out by members whose gradients have not yet settled
            pulls[wanted] = 1.0
        self._places, self._model = np.flatnonzero(in_use | (pulls > 0)), None
        return True

    def _descend(self, lasso: Floats, ridge: Floats, error: float) -> bool:
        """Converge on the working set."""
        places, last = self._places, 0.0
        coefs, gradient = self.coefs.ravel()[places], self._gradient[places]
        for steps in range(_MOST_STEPS):
            if is_fresh := self._model is None or self._age >= self._model.lifetime:
                self._model, self._age = self._new_model(), 0.0
            assert self._model is not None
            step = self._model.minimum(coefs, gradient, lasso, ridge) - coefs
            share, size = self._advance(coefs, step, lasso, ridge, error)
            if share == 0 and is_fresh:
                return False
            self.coefs.ravel()[places] = coefs = coefs + share * step
            # What is left after a step is about its size times the rate of convergence.
            left = size * min(max(2 * size / (last or 1e-300), 0.03), 1) if share == 1 else size
            if left <= (error if steps < _PATIENCE else max(error, _ROUNDING)):
                return True
            gradient, before = correlate(self.terms, places, self._residuals), gradient
            self._model.learn(share * step, gradient - before)
            slow = share < 1 or size > _SMALL_MOVE or size > last / 2 > 0
            self._age += np.inf if slow else steps >= 2
            self._crawls |= steps >= _PATIENCE
            last = size
        return False

    def _new_model(self) -> GramModel | SweptModel:
        count, stored = len(self._places), self.terms.stored(self._places % self.terms.width)
        self._crawls |= isinstance(self._model, SweptModel) and self._model.crawled
        affordable = len(self.labels) * count**2 <= max(_CHEAP_GRAM, _USUAL_GRAM * stored)
        by_gram = count <= _LARGEST_GRAM and (self._crawls or (affordable and count <= _USUAL_GRAM))
        kind = GramModel if by_gram else SweptModel
        return kind(self.terms, self._places, self._probabilities, self.weights)

    def _advance(
        self, coefs: Floats, step: Floats, lasso: Floats, ridge: Floats, error: float
    ) -> tuple[float, float]:
        """Take as much of a step as goes downhill. Return that share, and the step's size."""
        moves = np.zeros(self._scores.shape)
        own = moves[-len(self.coefs) :]
        combine(self.terms, self._places, step, own)
        reach, size = _sizes(moves, self._scores)
        share = min(1.0, 20 / size) if size > 0 else 1.0
        for _ in range(60 if np.isfinite(reach) else 0):
            scores, moved = self._scores + share * moves, coefs + share * step
            probabilities, residuals = _respond(scores, self.labels, self.weights)
            penalty = lasso @ (abs(moved) - abs(coefs)) + share * ridge * step @ (moved + coefs) / 2
            # The loss is convex, so it changes by less than its slope at the end would suggest.
            change = share * float(np.vdot(residuals, own))
            if change + penalty > 0 and share * reach > _SMALL_MOVE:
                change = self._loss(scores) - self._loss(self._scores)
            elif change + penalty > 0:
                change = (change + share * float(np.vdot(self._residuals, own))) / 2
            if change + penalty <= 0 or share * size <= max(error, 1e-5):  # too small to judge
                self._scores, self._probabilities, self._residuals = (
                    scores,
                    probabilities,
                    residuals,
                )
                return share, size
            share /= 2
        return 0.0, size

    def _loss(self, scores: Floats) -> float:
        return -float(self.weights @ log_softmax(scores)[self.labels, np.arange(len(self.labels))])


@compiled
def _respond(scores: Floats, labels: Ints, weights: Floats) -> tuple[Floats, Floats]:
    """Probabilities, and weighted residuals that stay accurate when a probability is near 1."""
    classes, rows = scores.shape
    probabilities = scores.copy()
    softmax(probabilities)
    residuals = np.empty((1 if classes == 2 else classes, rows))
    if classes == 2:
        for row in range(rows):
            miss, hit = probabilities[0, row], probabilities[1, row]
            residuals[0, row] = weights[row] * (-miss if labels[row] else hit)
        return probabilities, residuals
    for row in range(rows):
        others = 0.0
        for label in range(classes):
            residuals[label, row] = share = (
                (label != labels[row]) * weights[row] * probabilities[label, row]
            )
            others += share
        residuals[labels[row], row] = -others
    return probabilities, residuals


@compiled
def _sizes(moves: Floats, scores: Floats) -> tuple[float, float]:
    """The largest move in any log-odds; and the largest beside log-odds that may be huge."""
    reach = size = 0.0
    for label in range(1, len(moves)):
        for row in range(moves.shape[1]):
            move = abs(moves[label, row] - moves[0, row])
            if not move <= size:
                reach = reach if move < reach else move
                size = max(size, move / max(1.0, abs(scores[label, row] - scores[0, row]) / 30))
    return reach, size
