"""Ridge fits to many resamples of one data set, which share its design and start from its fit."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from logitfold.arrays import Bools, Floats
from logitfold.design.weightings import Weightings
from logitfold.model.dataset import Dataset
from logitfold.model.posing import pose, pose_resamples
from logitfold.model.ridge import solve
from logitfold.model.settings import Settings
from logitfold.solve.minimise import minimise
from logitfold.solve.newton import Fit, newton
from logitfold.solve.problem import Problem
from logitfold.solve.redundancy import pinned, unseen_directions

_BATCH_VALUES = 1 << 22  # of the Hessians that a batch holds at once
_ROUGH = 1e-3


class Batch(NamedTuple):
    coefs: Floats
    C: Floats
    solved: Bools
    """The others need a plain refit."""


@dataclass(frozen=True)
class SharedFits:
    settings: Settings
    dataset: Dataset
    whole: Problem
    """At the settings' C, or at C = 1 when that is to be chosen."""
    fit: Fit

    @property
    def batch_size(self) -> int:
        return int(np.clip(_BATCH_VALUES // self.whole.size**2, 10, 256))

    def solve(self, weightings: Weightings, distinct_rows: bool = False) -> Batch:
        """Fit each weighting. With `distinct_rows`, repeats count once in the choice of C."""
        settings, count = self.settings, len(weightings)
        problem, sets = pose_resamples(settings, self.dataset, self.whole, weightings)
        problem = replace(problem, penalty=replace(problem.penalty, pin=self.whole.penalty.pin))
        solved = problem.class_totals.all(axis=0) & ~sets.inaccurate
        coefs, C = np.repeat(self.fit.coefs[None], count, axis=0), np.full(count, np.nan)
        if not len(usable := np.flatnonzero(solved)):
            return Batch(coefs, C, solved)
        problem, guide = problem.select(usable), self.fit.curvature / self.whole.totals[0]
        if distinct_rows and settings.C == "auto":
            once = self.solve(
                replace(weightings, counts=np.minimum(weightings.counts[:, usable], 1))
            )
            C[usable] = np.where(once.solved, once.C, 1.0)
            fits = minimise(problem.at(C[usable]), once.coefs)
            solved[usable] = once.solved
        else:
            C[usable], fits = solve(settings, problem, coefs[usable], guide)
        coefs[usable] = [fit.coefs for fit in fits]
        solved[usable] &= [fit.converged for fit in fits]
        if not settings.unpenalised:  # exactly 0, however large the held-out value that it meets
            coefs *= ~sets.unseen[:, None, :]
        return Batch(coefs, C, solved)


def share_fits(settings: Settings, dataset: Dataset) -> SharedFits | None:
    """Prepare for resampling, or return `None` where each resample has to be fitted alone."""
    if settings.steps is not None or (settings.l1_ratio > 0 and not settings.unpenalised):
        return None
    if (settings.C == "auto" and dataset.groups is not None) or not dataset.class_totals().all():
        return None
    whole = pose(settings, dataset)
    if settings.unpenalised:
        whole = pinned(whole, unseen_directions(whole))
    elif settings.C != "auto":
        whole = whole.at(settings.C)
    (fit,) = minimise(whole, error=_ROUGH)
    if fit.converged and fit.staleness > 0.1:  # an exact Hessian saves passes for every resample
        fit = newton(whole, fit.coefs, 0.1)
    return SharedFits(settings, dataset, whole, fit) if fit.converged else None
