"""Likelihood-ratio tests, and the intervals that invert them.

The profile of a coefficient is the least objective that the others can reach while it is held at
a value. A limit is where the profile has risen by half the chi-square quantile. The search for one
moves along the profile as soon as the other coefficients are roughly settled, so it costs about as
much as one refit.
"""

import math
from dataclasses import dataclass

import numpy as np

from logitfold.arrays import Floats
from logitfold.solve.cholesky import factorise
from logitfold.solve.unpenalised.likelihood import Likelihood, Point
from logitfold.solve.unpenalised.quasi_newton import Search

_MOST_STEPS = 400
_SETTLED = 1e-10  # of log-likelihood
_NEAR_LIMIT = 1e-4  # of the rise: the last Newton step leaves about its square


class HigherPeak(Exception):
    """A profile has passed a point that fits better than the optimum, as Firth's penalty allows."""

    def __init__(self, point: Point) -> None:
        self.point = point


@dataclass(frozen=True)
class Profiles:
    likelihood: Likelihood
    optimum: Point
    inverse: Floats
    """The inverse Hessian at the optimum."""
    several_peaks: bool = False

    def statistic(self, combinations: Floats) -> float:
        """The likelihood-ratio chi-square for some combinations all being 0; NaN if unsettled."""
        coefs, paths = self.optimum.coefs, combinations @ self.inverse
        distances = factorise(paths @ combinations.T).solve(combinations @ coefs)
        start = self.likelihood.at(coefs - distances @ paths)
        expected = float(distances @ combinations @ coefs) / 2
        if abs(start.value - self.optimum.value - expected) < 1:
            search = Search(self.likelihood, start, self.inverse)
        else:  # the quadratic has misled, perhaps deep into saturation
            origin = self.likelihood.at(np.zeros(len(coefs)))
            search = Search(self.likelihood, start if start.value < origin.value else origin)
        tolerance = _SETTLED * min(1.0, max(expected, 1e-6))
        if not search.settle(tolerance, combinations):
            return math.nan
        return max(2 * self._rise(search.point), 0.0)

    def limit(self, combination: Floats, quantile: float) -> float:
        """The upper limit of a combination, for a normal quantile; NaN if it was not found."""
        distance, exact = self._distance_to_limit(combination, quantile, 0.05)
        if not exact:  # roughly settled points have misled the search, or the profile has a cliff
            distance, _ = self._distance_to_limit(combination, quantile, 0.0)
        return float(combination @ self.optimum.coefs) + distance

    def _rise(self, point: Point) -> float:
        if point.is_clearly_below(self.optimum):
            raise HigherPeak(point)
        return point.value - self.optimum.value

    def _distance_to_limit(
        self, combination: Floats, quantile: float, roughness: float
    ) -> tuple[float, bool]:
        """Newton's method on the profile's square root, which is nearly linear, in a bracket."""
        search, fixed = Search(self.likelihood, self.optimum, self.inverse), combination[None]
        target, inside, outside = quantile**2 / 2, 0.0, math.inf
        wanted = quantile * math.sqrt(combination @ self.inverse @ combination)
        distance = self._advance(search, combination, np.zeros(len(combination)), wanted, target)
        for _ in range(_MOST_STEPS):
            step = search.step(fixed)
            rise = self._rise(search.point) - step.gain
            gap, noise = abs(rise - target), search.point.noise + self.optimum.noise
            allowed = roughness * min(gap, 1.0) if rise > 0 else 0.0
            if step.gain > allowed + 10 * _SETTLED + noise:
                if search.descend(step):
                    continue
                break
            path = search.inverse @ combination
            slope = float(path @ search.point.gradient / (path @ combination))
            root = math.sqrt(2 * max(rise, 0.0))
            wanted = distance + (quantile - root) * root / slope if slope * root > 0 else math.inf
            near = gap < _NEAR_LIMIT * target + noise and step.gain < 1e3 * _SETTLED + noise
            if near and slope * root > 0:
                return wanted, True
            inside, outside = (distance, outside) if rise < target else (inside, distance)
            if outside - inside < 1e-9 * inside:
                return distance, False
            if not inside < wanted < min(outside, 3 * distance):
                wanted = min((inside + outside) / 2, 3 * distance)
            distance += self._advance(search, combination, step.move, wanted - distance, target)
        return math.nan, False

    def _advance(
        self, search: Search, combination: Floats, settling: Floats, change: float, target: float
    ) -> float:
        """Change the combination by as much of `change` as stays in reach, and return that."""
        here, path = search.point, search.inverse @ combination
        move = settling + path * (change / (path @ combination))
        for share in 0.5 ** np.arange(200):
            there = self.likelihood.at(here.coefs + share * move)
            if there.value < max(here.value, self.optimum.value + target) + 4 * target:
                search.move_to(there)
                return share * change
        return math.nan
