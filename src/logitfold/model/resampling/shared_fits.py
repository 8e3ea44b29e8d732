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
from logitfold.model.wide import is_wide
from logitfold.solve.minimise import BORROWED, is_tall, minimise, passes_per_hessian
from logitfold.solve.newton import Fit, newton
from logitfold.solve.problem import Problem
from logitfold.solve.unpenalised.redundancy import pinned, unseen_directions
from logitfold.solve.wide.conjugate import minimise_freely

_BATCH_VALUES = 1 << 22  # of the Hessians that a batch holds at once
_WIDE_BATCH_VALUES = 1 << 22  # of each array of scores or coefficients
_ROUGH = 1e-3
_PASSES_SAVED = 2  # for each resample, by an exact Hessian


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
    """That of a wide problem has no curvature."""

    @property
    def guide(self) -> Floats:
        """The Hessian of the loss, per unit of weight."""
        return self.fit.curvature / self.whole.totals[0]

    @property
    def batch_size(self) -> int:
        if is_wide(self.whole):
            each = max(self.whole.size, len(self.dataset) * self.whole.shape[0])
            return int(np.clip(_WIDE_BATCH_VALUES // each, 2, 64))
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
        coefs[usable], C[usable], solved[usable] = self._minimise(
            problem.select(usable), distinct_rows
        )
        if not settings.unpenalised:  # exactly 0, however large the held-out value that it meets
            coefs *= ~sets.unseen[:, None, :]
        return Batch(coefs, C, solved)

    def _minimise(self, problem: Problem, distinct_rows: bool) -> Batch:
        settings, starts = self.settings, np.repeat(self.fit.coefs[None], len(problem), axis=0)
        if is_wide(self.whole):
            C = np.full(len(problem), settings.C)
            coefs, converged = minimise_freely(problem.at(C), starts)
            return Batch(coefs, C, converged)
        solved = np.ones(len(problem), bool)
        if distinct_rows and settings.C == "auto":
            weightings = problem.weightings
            once = self.solve(replace(weightings, counts=np.minimum(weightings.counts, 1)))
            C, solved = np.where(once.solved, once.C, 1.0), once.solved
            fits = minimise(problem.at(C), once.coefs)
        else:
            C, fits = solve(settings, problem, starts, self.guide)
        converged = np.array([fit.converged for fit in fits])
        return Batch(np.array([fit.coefs for fit in fits]), C, solved & converged)


def shared_problem(settings: Settings, dataset: Dataset) -> Problem | None:
    """The whole table's problem, or `None` where each resample has to be fitted alone."""
    if settings.steps is not None or (settings.l1_ratio > 0 and not settings.unpenalised):
        return None
    if (settings.C == "auto" and dataset.groups is not None) or not dataset.class_totals().all():
        return None
    return pose(settings, dataset)


def share_fits(
    settings: Settings, dataset: Dataset, resamples: int, whole: Problem | None = None
) -> SharedFits | None:
    """Prepare for resampling, or return `None` where each resample has to be fitted alone."""
    if not (whole := whole or shared_problem(settings, dataset)):
        return None
    if is_wide(whole):
        return _share_wide_fits(settings, dataset, whole)
    if settings.unpenalised:
        whole = pinned(whole, unseen_directions(whole))
    elif settings.C != "auto":
        whole = whole.at(settings.C)
    repays = passes_per_hessian(whole) <= _PASSES_SAVED * resamples
    # The step that comes with an exact Hessian finishes a tall table's fit.
    (fit,) = minimise(whole, error=_ROUGH * (10 if repays and is_tall(whole) else 1))
    if fit.converged and fit.staleness > (0.1 if repays else BORROWED):
        fit = newton(whole, fit.coefs, 0.1)
    return SharedFits(settings, dataset, whole, fit) if fit.converged else None


def _share_wide_fits(settings: Settings, dataset: Dataset, whole: Problem) -> SharedFits | None:
    # Which rule chooses C depends on each training set's own size, so each chooses for itself.
    if settings.C == "auto" or settings.unpenalised:
        return None
    whole = whole.at(settings.C)
    (coefs,), (converged,) = minimise_freely(whole, error=100 * _ROUGH)
    fit = Fit(coefs, True, np.empty((0, 0)), np.inf)
    return SharedFits(settings, dataset, whole, fit) if converged else None
