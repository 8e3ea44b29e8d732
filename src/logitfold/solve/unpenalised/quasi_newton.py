"""BFGS on a likelihood, with some combinations of the coefficients held fixed.

It starts from a Hessian and takes a fresh one whenever it has moved far, so it behaves as Newton's
method at a distance, and near the optimum learns whatever that Hessian leaves out.
"""

from typing import NamedTuple

import numpy as np

from logitfold.arrays import Floats
from logitfold.solve.cholesky import factorise
from logitfold.solve.unpenalised.likelihood import Likelihood, Point

_MOST_STEPS = 2000
_STALE_STEPS = 40
_FAR = 0.5  # a step that gains this much log-likelihood has changed the Hessian
_TINY_GAIN = 1e-9  # rounding can hide such a gain, so the step is taken on trust
_MOST_TINY_GAINS = 30


class Step(NamedTuple):
    move: Floats
    gain: float
    """The fall in the objective that the move is expected to bring."""


class Search:
    """A point, and what has been learnt about the inverse Hessian there."""

    def __init__(self, likelihood: Likelihood, point: Point, inverse: Floats | None = None) -> None:
        self.likelihood, self.point = likelihood, point
        self.inverse = likelihood.guide(point.coefs) if inverse is None else inverse
        self._age = 0

    def step(self, fixed: Floats | None = None) -> Step:
        """The quasi-Newton step that leaves `fixed @ coefs` as it is."""
        gradient: Floats = self.point.gradient
        move: Floats = self.inverse @ gradient
        if fixed is not None:
            paths = fixed @ self.inverse
            couplings, pulls = paths @ fixed.T, fixed @ move
            forces = pulls / couplings[0] if len(fixed) == 1 else factorise(couplings).solve(pulls)
            move, gradient = move - forces @ paths, gradient - forces @ fixed
        return Step(-move, float(move @ gradient) / 2)

    def settle(self, tolerance: float, fixed: Floats | None = None) -> bool:
        """Go downhill until less than `tolerance` is left to gain. Say whether that happened."""
        tiny_gains = 0
        for _ in range(_MOST_STEPS):
            step = self.step(fixed)
            tiny_gains += abs(step.gain) < _TINY_GAIN + self.point.noise
            if abs(step.gain) <= tolerance or tiny_gains > _MOST_TINY_GAINS:
                return True
            if not self.descend(step):
                return False
        return False

    def descend(self, step: Step) -> bool:
        """Take as much of a step as goes downhill. False if nothing more can be done."""
        here, share = self.point, 1.0
        slack = 1e-13 * abs(here.value) + here.noise + 1e3 * _TINY_GAIN * (step.gain < _TINY_GAIN)
        while np.isfinite(step.gain) and (share == 1 or share * step.gain > _TINY_GAIN / 1e3):
            there = self.likelihood.at(here.coefs + share * step.move)
            if there.value <= here.value - 1e-4 * share * step.gain + slack:
                self.move_to(there)
                if share < 0.5 or here.value - there.value > _FAR or self._age > _STALE_STEPS:
                    self.refresh()
                return True
            share *= min(0.5, max(share, 1e-3))  # a wild step shrinks ever faster
        was_stale = self._age > 0
        self.refresh()
        return was_stale

    def move_to(self, there: Point) -> None:
        """Move, and learn from the change in the gradient."""
        move, change = there.coefs - self.point.coefs, there.gradient - self.point.gradient
        bend, expected = move @ change, self.inverse @ change
        if bend > 1e-8 * (size := change @ expected) > 0:
            pair = np.array([move, (move * (1 + size / bend) / 2 - expected) / bend])
            self.inverse = self.inverse + pair.T @ pair[::-1].copy()
        self.point, self._age = there, self._age + 1

    def refresh(self) -> None:
        self.inverse, self._age = self.likelihood.guide(self.point.coefs), 0
