"""Fitting a ridge model whose Hessian fits in memory."""

from typing import NamedTuple

import numpy as np

from logitfold.arrays import Floats
from logitfold.errors import ConvergenceError
from logitfold.model.dataset import Dataset
from logitfold.model.fitted import FittedModel, model_on_design, symmetric
from logitfold.model.inner_folds import choose_by_folds
from logitfold.model.settings import Settings
from logitfold.solve.evidence import tune
from logitfold.solve.minimise import minimise
from logitfold.solve.newton import Fit
from logitfold.solve.problem import Problem


class Solved(NamedTuple):
    C: Floats
    fits: list[Fit]


def solve(
    settings: Settings, problem: Problem, start: Floats | None = None, guide: Floats | None = None
) -> Solved:
    """Solve a batch at the settings' C, or at the C that the evidence gives each fit."""
    if settings.C == "auto":
        return Solved(*tune(problem, start, guide))
    return Solved(np.full(len(problem), settings.C), minimise(problem.at(settings.C), start, guide))


def train_ridge(settings: Settings, dataset: Dataset, problem: Problem) -> FittedModel:
    if settings.C == "auto" and dataset.groups is not None:
        # The evidence takes rows to be independent, which rows in groups are not.
        C = choose_by_folds(settings, dataset, problem)
        (fit,) = minimise(problem.at(C))
    else:
        (C,), (fit,) = solve(settings, problem)
    if not fit.converged:
        raise not_converged(C)
    return model_on_design(settings, problem.design, dataset.classes, symmetric(fit.coefs), C)


def not_converged(C: float) -> ConvergenceError:
    return ConvergenceError(
        f"The fit did not converge at C = {C:g}: the penalty is too weak for this table to be "
        "solved in floating point. Use a smaller C, or correct any extreme values."
    )
