"""Choosing C by the evidence, on a grid of quarter decades.

The Laplace evidence is stationary where the effective number of parameters equals the penalty's
quadratic form (MacKay, 1992). The *tilt* is the log of their ratio, and is positive where the
evidence asks for a stronger penalty. Starting at C = 1, the rule walks the grid the way the tilt
points, and takes the weaker penalty of the first two neighbours between which it changes sign.

Only signs matter. So an estimate of the tilt settles a grid point whenever it is further from zero
than its margin of error, and exact fits are needed only near the answer.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from logitfold.arrays import Floats, Ints
from logitfold.solve.cholesky import factorise
from logitfold.solve.minimise import is_tall, minimise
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
        self.problem, self.fit, self.strength, self.share = problem, fit, strength, share
        self.penalty = problem.penalty.matrix(problem.shape[0])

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
        margin = exposure * np.expm1(min(drift, 50.0)) + fit.staleness**2
        return float(tilt(parameters, quadratic)), margin, moved.reshape(problem.shape)


@dataclass
class _Search:
    """The tilts of a batch of fits, from the cheapest source that settles their signs."""

    problem: Problem
    anchors: list[_Anchor]

    def tilts(self, point: int, fits: Ints) -> Floats:
        C = float(grid_C(point))
        known, starts = self.forecasts(C, fits)
        if len(open_ := np.flatnonzero(known == 0)):
            self.solve(fits[open_], C, starts[open_], _ROUGH)
            known[open_], starts[open_] = self.forecasts(C, fits[open_])
        for index in np.flatnonzero(known == 0):
            anchor = self.anchors[fits[index]]
            known[index], anchor.fit = settle_tilt(
                anchor.problem.at(C), starts[index], anchor.share
            )
        return known

    def forecasts(self, C: float | Floats, fits: Ints) -> tuple[Floats, Floats]:
        pairs = zip(fits.tolist(), np.full(len(fits), 1 / C).tolist(), strict=True)
        found = [self.anchors[fit].forecast(strength) for fit, strength in pairs]
        tilts, margins, coefs = map(np.array, zip(*found, strict=True))
        return certain(tilts, margins), coefs

    def solve(self, fits: Ints, C: float | Floats, starts: Floats, error: float) -> list[Fit]:
        whole = len(fits) == len(self.problem)
        batch = (self.problem if whole else self.problem.select(fits)).at(C)
        first = self.anchors[fits[0]].fit
        guide = first.curvature / batch.totals[0] if is_tall(batch) else None
        solved = minimise(batch, starts, guide, error)
        for index, fit, strength in zip(fits, solved, batch.penalty.strengths, strict=True):
            self.anchors[index].fit, self.anchors[index].strength = fit, strength
        return solved


def tune(
    problem: Problem, start: Floats | None = None, guide: Floats | None = None
) -> tuple[Floats, list[Fit]]:
    """Choose C for each fit, and solve it there. `start` and `guide` are for C = 1."""
    problem, everyone = problem.at(1.0), np.arange(len(problem))
    solved = minimise(problem, start, guide if is_tall(problem) else None, _ROUGH)
    shares = effective_share(problem)
    search = _Search(
        problem, [_Anchor(problem.one(f), solved[f], 1.0, shares[f]) for f in everyone]
    )
    C = grid_C(walk(len(problem), search.tilts))
    return C, search.solve(everyone, C, search.forecasts(C, everyone)[1], 5e-7)
