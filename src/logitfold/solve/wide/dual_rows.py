"""Leave-one-out in the row space, for two classes: every row's fit is one row of a matrix.

A fit's scores are C K a + b, where K is its training set's kernel and the duals a are its weighted
residuals. All the fits iterate together, each preconditioned by the whole table's Newton system
with its own row eliminated. They use the whole table's kernel, and an offset that corrects it.

The evidence's tilt (see `evidence`) is found to first order in what differs between a fit and the
whole table. Its margin is tested, not proved. A row that it cannot settle is left for a refit.
"""

import numpy as np
lazy from scipy.special import expit

from logitfold.arrays import Bools, Floats, Ints
from logitfold.solve.cholesky import factorise
from logitfold.solve.evidence import certain, grid_C, tilt, walk
from logitfold.solve.loss import scores_of
from logitfold.solve.minimise import minimise
from logitfold.solve.problem import Problem
from logitfold.solve.wide.rescaling import Rescaling, Sensitivity

_ERROR = 2e-7  # in the log-odds
_MOST_STEPS = 60
_MOST_CORRECTIONS = 20
_SAFETY = 2.0


class DualRows:
    def __init__(
        self, reduced: Problem, kernel: Floats, rescaling: Rescaling, class_weights: Floats
    ) -> None:
        """`reduced` is the fit in the row space. `class_weights` is classes by left-out rows."""
        self.reduced, self.kernel, self.rescaling = reduced, kernel, rescaling
        labels, counts = reduced.labels, reduced.weightings.weights
        each = class_weights.T[:, labels]
        self.weights = each * (1.0 if counts is None else counts) * (1 - np.eye(len(labels)))
        """Fits by rows."""
        self.shares = self.weights.sum(axis=1) / np.vecdot(self.weights, each)
        self.unsettled: Bools = ~np.isfinite(rescaling.largest)
        """The rows that need a fit of their own."""
        self._start: Floats | None = None

    def choose(self) -> Floats:
        """The C that each row's training set would choose."""
        return grid_C(walk(len(self.kernel), self._tilts))

    def scores(self, C: float, rows: Ints) -> Floats:
        """The held-out log-odds of some rows."""
        fits = _Fits(self, self._whole(C), rows)
        places, last = np.arange(len(rows)), np.full(len(rows), np.inf)
        for _ in range(_MOST_CORRECTIONS if self.rescaling else 0):
            if not len(places := places[fits.converged[places]]):
                break
            sizes = fits.correct(places)[0]
            # What is left after a correction is about its size times the rate of convergence.
            rates = np.where(last[places] < np.inf, 3 * sizes / last[places], 1.0)
            last[places] = sizes + 1e-300
            places = places[sizes * np.clip(rates, 0.01, 1.0) > _ERROR]
        else:
            fits.converged[places] &= not self.rescaling
        self.unsettled[rows[~fits.converged]] = True
        return fits.scores[np.arange(len(rows)), rows]

    def _whole(self, C: float) -> _Whole:
        (fit,) = minimise(self.reduced.at(C), self._start)
        self._start = fit.coefs[None]
        block = self.reduced.design.gather(np.arange(len(self.kernel)))
        return _Whole(self.reduced, C * self.kernel, C, scores_of(block, fit.coefs)[1])

    def _tilts(self, point: int, rows: Ints) -> Floats:
        known = np.full(len(rows), 1.0 if point > 0 else -1.0)  # the sign that ends a walk
        if not len(open_ := np.flatnonzero(~self.unsettled[rows])):
            return known
        fits = _Fits(self, self._whole(float(grid_C(point))), rows[open_])
        values, margins, _ = fits.tilts(0.0)
        largest, typical = self.rescaling.largest[fits.rows], self.rescaling.typical[fits.rows]
        # No term's penalty changes by more than `largest`, so the tilt changes as it could with C.
        found = certain(values, margins + 2.5 * np.log1p(largest))
        doubtful = np.flatnonzero((found == 0) & fits.converged)
        if self.rescaling and len(doubtful):
            gains = np.zeros(len(open_))
            gains[doubtful] = fits.correct(doubtful, fits.whole.sensitivity())[1]
            corrected, margins, drift = fits.tilts(gains)
            second = fits.whole.exposure * (typical**2 + np.abs(corrected - values) * largest)
            found[doubtful] = certain(corrected, margins + _SAFETY * (second + typical * drift))[
                doubtful
            ]
        settled = (found != 0) & fits.converged
        self.unsettled[fits.rows[~settled]] = True
        known[open_[settled]] = found[settled]
        return known


class _Whole:
    """The whole table's fit at one C. With R the roots of the rows' curvatures, `inverse` is
    B = (I + R C K R)^-1, less the direction that the intercept takes up."""

    def __init__(self, reduced: Problem, kernel: Floats, C: float, scores: Floats) -> None:
        self.kernel, self.C, self.signs = kernel, C, 2.0 * reduced.labels - 1
        self.intercept = reduced.design.encoding.intercept
        weights = reduced.weigher(*reduced.row_vectors)
        self.roots = roots = np.sqrt(weights * expit(scores) * expit(-scores) + 1e-100)
        self.duals = weights * self.signs * expit(-self.signs * scores)
        self.inverse = factorise(np.eye(len(roots)) + roots[:, None] * kernel * roots).inverse()
        self.lift, self.level = np.zeros(len(roots)), 0.0
        """How the intercept answers a residual; and the intercept."""
        if self.intercept:
            pulled = self.inverse @ roots
            self.lift = pulled / (roots @ pulled)
            self.inverse -= np.outer(self.lift, pulled)
            self.duals -= roots * self.lift * self.duals.sum()
            self.level = float(np.mean(scores - kernel @ self.duals))
        self.square = self.inverse @ self.inverse
        hat = len(roots) - self.intercept - 2 * self.inverse.trace() + self.square.trace()
        self.exposure = min(1.0, np.sqrt(abs(hat)))
        """At least the largest share of any direction that the data decide."""

    def sensitivity(self) -> Sensitivity:
        inverse, square = self.inverse, self.square
        return Sensitivity(
            inverse * self.roots, square * self.roots, inverse.diagonal(), square.diagonal()
        )


class _Fits:
    """The fits that leave out each of some rows, at one C. Matrices are fits by rows."""

    def __init__(self, table: DualRows, whole: _Whole, rows: Ints) -> None:
        self.table, self.whole, self.rows = table, whole, rows
        self.duals = np.tile(whole.duals, (len(rows), 1))
        self.scores = np.tile(whole.kernel @ whole.duals + whole.level, (len(rows), 1))
        self.offsets = np.zeros(self.scores.shape)
        self.converged = np.zeros(len(rows), bool)
        rounding = 1e-16 * whole.kernel.diagonal().max() * np.abs(whole.duals).sum()
        if rounding < _ERROR / 10:
            self._solve(np.flatnonzero(whole.inverse.diagonal()[rows] > 1e-12))

    def correct(self, fits: Ints, sensitivity: Sensitivity | None = None) -> tuple[Floats, Floats]:
        """Give some fits their own kernels' scores. Return how far they move; and the parameters
        that they gain, if there is a `sensitivity`."""
        products, gains = self.table.rescaling.products(
            self.rows[fits], self.duals[fits], sensitivity
        )
        moves = self.whole.C * products - self.offsets[fits]
        self.offsets[fits] += moves
        self.scores[fits] += moves
        self._solve(fits)
        return np.abs(moves).max(axis=1), self.whole.C * gains

    def tilts(self, gains: Floats | float) -> tuple[Floats, Floats, Floats]:
        """Each fit's tilt, its margin for the change in curvatures, and that change's size."""
        whole, rows, places = self.whole, self.rows, np.arange(len(self.rows))
        inverse, square = whole.inverse, whole.square
        pivots = np.maximum(inverse.diagonal()[rows, None], 1e-12)
        ratios = inverse[rows] / pivots
        # The diagonals of B and of B B with each fit's row eliminated.
        first = inverse.diagonal() - ratios * inverse[rows]
        second = square.diagonal() - ratios * (
            2 * square[rows] - ratios * square.diagonal()[rows, None]
        )
        curvatures = self.table.weights[rows] * expit(self.scores) * expit(-self.scores) + 1e-100
        changes = np.log(curvatures / whole.roots**2)
        changes[places, rows] = 0.0
        parameters = len(inverse) - 1 - whole.intercept - first.sum(axis=1)
        parameters += np.vecdot(first - second, changes) + gains
        # Each row's share of the parameters, which is what its curvature can change.
        shares = 1 - first - whole.intercept * curvatures / curvatures.sum(axis=1, keepdims=True)
        shares = np.abs(first - second) + np.clip(shares, 0.0, 1.0) + 1e-16
        squared = np.vecdot(shares, np.expm1(np.minimum(np.abs(changes), 30.0)) * np.abs(changes))
        errors = squared / np.maximum(parameters, 1e-6)
        quadratic = self.table.shares[rows] * np.abs(np.vecdot(self.duals, self.scores))
        margins = np.where(errors < 0.4, errors * _SAFETY / 2 + 1e-6, np.inf)
        return tilt(parameters, quadratic), margins, np.sqrt(errors)

    def _solve(self, fits: Ints) -> None:
        whole, signs = self.whole, self.whole.signs
        self.converged[fits] = False
        for _ in range(_MOST_STEPS):
            if not len(fits):
                break
            rows, places = self.rows[fits], np.arange(len(fits))
            wanted = self.table.weights[rows] * signs * expit(-signs * self.scores[fits])
            residuals = (wanted - self.duals[fits]) / whole.roots
            residuals[places, rows] = 0.0
            steps = residuals @ whole.inverse
            # The left-out row's own residual is whatever brings its dual to 0.
            forced = -self.duals[fits, rows] / whole.roots[rows] - steps[places, rows]
            residuals[places, rows] = forced = forced / whole.inverse[rows, rows]
            steps = (steps + forced[:, None] * whole.inverse[rows]) * whole.roots
            moves = steps @ whole.kernel + (residuals @ whole.lift)[:, None]
            self.duals[fits] += steps
            self.scores[fits] += moves
            sizes = np.abs(moves).max(axis=1)
            self.converged[fits] = sizes <= _ERROR / 10
            fits = fits[(sizes > _ERROR / 10) & (sizes < 1e3)]
