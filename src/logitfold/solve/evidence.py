"""Choosing C by the evidence, on a grid of quarter decades.

The Laplace evidence is stationary where the effective number of parameters equals the penalty's
quadratic form (MacKay, 1992). The *tilt* is the log of their ratio, and is positive where the
evidence asks for a stronger penalty. Starting at C = 1, the rule walks the grid the way the tilt
points, and takes the weaker penalty of the first two neighbours between which it changes sign.

Only signs matter. So an estimate of the tilt settles a grid point whenever it is further from zero
than its margin of error, and exact fits are needed only near the answer.
"""

from collections.abc import Callable

import numpy as np

from logitfold.arrays import Floats, Ints
from logitfold.solve.cholesky import factorise
from logitfold.solve.minimise import BORROWED, is_tall, minimise
from logitfold.solve.newton import Fit, newton
from logitfold.solve.problem import Problem

LOWEST, HIGHEST = -40, 16  # C runs from 1e-10 to 1e4
FLOOR = 0.01  # on noise, stop once this little of a parameter is left
_STEEPEST = 2.5 * np.log(10) / 4  # the most that the tilt changes from one grid point to the next
_ROUGH = 2e-3
_TIGHT = 1e-9

Tilts = Callable[[int, Ints], Floats]
"""For a grid point and some fits: a number with each tilt's sign, and no larger than it."""


def grid_C(points: Ints | int) -> Floats:
    return 10.0 ** (np.asarray(points) / 4)


def walk(count: int, tilts: Tilts) -> Ints:
    """The grid point that the rule chooses for each of `count` fits."""
    chosen, everyone = np.zeros(count, np.int8), np.arange(count, dtype=np.int32)
    first = tilts(0, everyone)
    for direction, end in ((-1, LOWEST), (1, HIGHEST)):
        going = (first > 0) == (direction < 0)
        fits, known, point = everyone[going], first[going], 0
        while len(fits):
            point += direction * (1 + int(np.abs(known).min() / _STEEPEST))
            if direction * point > direction * end:
                chosen[fits] = end
                break
            known = tilts(point, fits)
            going = (known > 0) == (direction < 0)
            chosen[fits[~going]] = point + (direction < 0)
            fits, known = fits[going], known[going]
    return chosen


def tilt(parameters: Floats, quadratic: Floats) -> Floats:
    return np.log(np.maximum(parameters, 1e-6) / (quadratic + FLOOR))


def certain(tilts: Floats, margins: Floats) -> Floats:
    """Move tilts toward zero by their margins. Those whose sign is in doubt become 0."""
    return np.sign(tilts) * np.maximum(np.abs(tilts) - margins, 0.0)


def effective_share(problem: Problem) -> Floats:
    """Class weights make some rows look like many. This scales them to their effective number."""
    return problem.totals / (problem.class_totals * problem.class_weights**2).sum(axis=0)


def settle_tilt(problem: Problem, start: Floats, share: float) -> tuple[float, Fit]:
    """Solve a single fit at its own C, only as closely as the sign of its tilt requires."""
    strength = problem.penalty.strengths[0]
    for tolerance in (10 * _ROUGH, _TIGHT):
        fit = newton(problem, start, tolerance)
        value, margin, start = _Anchor(problem.at(1.0), fit, strength, share).forecast(strength)
        if abs(value) > margin:
            return value - np.copysign(margin, value), fit
    return value, fit


class _Anchor:
    """One fit solved at one strength, whose quadratic model forecasts the other strengths."""

    def __init__(self, problem: Problem, fit: Fit, strength: float, share: float) -> None:
        self.problem, self.share = problem, share
        self.penalty = problem.penalty.matrix(problem.shape[0])
        self.move(fit, strength)

    def move(self, fit: Fit, strength: float) -> None:
        self.fit, self.strength = fit, strength
        slopes = fit.coefs * (self.problem.penalty.diagonals > 0)
        size = max(float(self.problem.reach(slopes[None])[0]), _ROUGH)
        self.roughness = 4 * min(fit.staleness**2, _ROUGH) / size
        """The error in the tilt from a fit that stopped early."""

    def aged(self, fit: Fit) -> Fit:
        """A fit that borrowed this anchor's Hessian, which is the staler for the distance."""
        change, curvature = (fit.coefs - self.fit.coefs).ravel(), self.fit.curvature
        design = self.problem.design
        squares = np.resize(design.squares, len(change))
        per_row = np.mean(curvature.diagonal()[squares > 0] / squares[squares > 0])
        typical_move = np.sqrt(abs(change @ curvature @ change) / (per_row * design.summary.total))
        return fit._replace(staleness=max(fit.staleness, self.fit.staleness) + float(typical_move))

    def forecast(self, strength: float) -> tuple[float, float, Floats]:
        """The tilt, its margin of error, and the coefficients."""
        problem, fit, penalty = self.problem, self.fit, self.penalty
        (contrasts, width), coefs = problem.shape, fit.coefs.ravel()
        inverse = factorise(fit.curvature + strength * penalty).inverse()
        step = inverse @ (penalty @ coefs) * (self.strength - strength)
        moved = coefs + step
        shrunk = strength * abs(np.vdot(inverse, penalty))
        parameters = contrasts * (width - problem.design.encoding.intercept) - shrunk
        scale = self.share * strength
        quadratic = scale * abs(moved @ penalty @ moved)
        # A change in curvature matters only through what the penalty shrinks and the step moves.
        exposure = min(1.0, shrunk / max(parameters, 1e-6))
        exposure += 2 * np.sqrt(scale * abs(step @ penalty @ step) / (quadratic + FLOOR))
        drift = float(problem.reach(step.reshape(1, contrasts, width))[0]) / 2 + fit.staleness
        margin = exposure * np.expm1(min(drift, 50.0)) + self.roughness
        return float(tilt(parameters, quadratic)), margin, moved.reshape(problem.shape)


class Search:
    """The tilts of a batch of fits, from the cheapest source that settles their signs."""

    def __init__(self, problem: Problem, start: Floats | None, guide: Floats | None) -> None:
        """`start` and `guide` are for C = 1."""
        self.problem = problem = problem.at(1.0)
        solved = minimise(problem, start, guide if is_tall(problem) else None, _ROUGH)
        shares = effective_share(problem)
        self.anchors = [
            _Anchor(problem.one(f), fit, 1.0, shares[f]) for f, fit in enumerate(solved)
        ]

    def tilts(self, point: int, fits: Ints) -> Floats:
        C = float(grid_C(point))
        known, starts = self.forecasts(C, fits)
        if len(open_ := np.flatnonzero(known == 0)):
            solved = self.solve(fits[open_], C, starts[open_], _ROUGH)
            for index, fit in zip(fits[open_], solved, strict=True):
                self.anchors[index].move(fit, 1 / C)
            known[open_], starts[open_] = self.forecasts(C, fits[open_])
        for index in np.flatnonzero(known == 0):
            anchor = self.anchors[fits[index]]
            known[index], fit = settle_tilt(anchor.problem.at(C), starts[index], anchor.share)
            anchor.move(fit, 1 / C)
        return known

    def forecasts(self, C: float | Floats, fits: Ints) -> tuple[Floats, Floats]:
        pairs = zip(fits.tolist(), np.full(len(fits), 1 / C).tolist(), strict=True)
        found = [self.anchors[fit].forecast(strength) for fit, strength in pairs]
        tilts, margins, coefs = map(np.array, zip(*found, strict=True))
        return certain(tilts, margins), coefs

    def solve(self, fits: Ints, C: float | Floats, starts: Floats, error: float) -> list[Fit]:
        whole = len(fits) == len(self.problem)
        batch = (self.problem if whole else self.problem.select(fits)).at(C)
        lender = self.anchors[fits[0]]
        borrows = is_tall(batch) and lender.fit.staleness < 1
        guide = lender.fit.curvature / batch.totals[0] if borrows else None
        solved = minimise(batch, starts, guide, error)
        return [lender.aged(fit) if fit.staleness == BORROWED else fit for fit in solved]


def tune(
    problem: Problem, start: Floats | None = None, guide: Floats | None = None
) -> tuple[Floats, list[Fit]]:
    """Choose C for each fit, and solve it there. `start` and `guide` are for C = 1."""
    search, everyone = Search(problem, start, guide), np.arange(len(problem))
    C = grid_C(walk(len(problem), search.tilts))
    return C, search.solve(everyone, C, search.forecasts(C, everyone)[1], 5e-7)
