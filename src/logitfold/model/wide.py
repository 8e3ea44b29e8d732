"""Fitting a ridge model with too many terms for a Hessian.

With few rows the fit is made in the row space, and otherwise by conjugate gradients. The evidence
chooses C wherever the terms or the rows are few enough for it, and inner folds do elsewhere.
"""

from dataclasses import replace

import numpy as np

from logitfold.arrays import Floats
from logitfold.design.standardised import scaling_of
from logitfold.model.dataset import Dataset
from logitfold.model.fitted import FittedModel, model_on_design, symmetric
from logitfold.model.inner_folds import choose_by_folds
from logitfold.model.posing import pose
from logitfold.model.ridge import not_converged, solve, train_ridge
from logitfold.model.settings import Settings
from logitfold.solve.problem import Problem
from logitfold.solve.wide.conjugate import minimise_freely
from logitfold.solve.wide.row_space import RowSpace, row_space
from logitfold.tables.columns import Columns, Schema

LARGEST_HESSIAN = 2000  # coefficients, or rows times contrasts in the row space
_SMALL_HESSIAN = 250
_TERMS_PER_ROW = 1.5
_CHEAP_KERNEL = 400  # rows times contrasts: past this, a fit at one C is faster without a kernel
_FOLD_ERROR = 3e-3


def is_wide(problem: Problem) -> bool:
    return is_wide_shape(len(problem.design), *problem.shape)


def is_wide_shape(rows: int, contrasts: int, terms: int) -> bool:
    size = contrasts * terms
    return size > LARGEST_HESSIAN or (size > _SMALL_HESSIAN and terms > _TERMS_PER_ROW * rows)


def has_few_rows(rows: int, contrasts: int) -> bool:
    """Whether the row space is small enough for a Hessian."""
    return rows * contrasts <= LARGEST_HESSIAN


def train_wide(settings: Settings, dataset: Dataset, problem: Problem) -> FittedModel:
    rows, contrasts = len(dataset), problem.shape[0]
    if settings.C == "auto" and _has_unused_levels(problem):
        settings_at_C = replace(settings, C=_C_without_unused_levels(settings, dataset))
        return replace(train_wide(settings_at_C, dataset, problem), settings=settings)
    by_evidence = settings.C == "auto" and dataset.groups is None and has_few_rows(rows, contrasts)
    if settings.C != "auto" or by_evidence:
        C = settings.C
    else:
        C = choose_by_folds(settings, dataset, problem, _solve_roughly)
    converged = False
    if not by_evidence and rows * contrasts > _CHEAP_KERNEL:
        (coefs,), (converged,) = minimise_freely(problem.at(float(C)))
    if not converged and has_few_rows(rows, contrasts):
        C, coefs, converged = _in_row_space(replace(settings, C=C), dataset, problem)
    if not converged:
        raise not_converged(float(C))
    return model_on_design(settings, problem.design, dataset.classes, symmetric(coefs), float(C))


def pose_reduced(settings: Settings, dataset: Dataset, space: RowSpace) -> Problem:
    """The same fit, at C = 1, with the row space's columns for terms."""
    # A column of zeros changes nothing, and keeps a table of constants from having no terms.
    numbers = space.reduced if space.reduced.size else np.zeros((len(dataset), 1))
    columns = Columns(Schema(numbers.shape[1]), numbers, np.empty((len(dataset), 0), np.int32))
    return pose(replace(settings, standardize=False), replace(dataset, columns=columns))


def _in_row_space(
    settings: Settings, dataset: Dataset, problem: Problem
) -> tuple[float, Floats, bool]:
    scaling = scaling_of(problem.design, settings.standardize)
    space = row_space(scaling)
    reduced = pose_reduced(settings, dataset, space)
    (C,), (fit,) = solve(settings, reduced)
    centres, coefs = reduced.design.encoding.centres, np.zeros(problem.shape)
    coefs[:, : space.terms.width] = space.expand(fit.coefs[:, : space.reduced.shape[1]])
    if settings.fit_intercept:
        coefs[:, -1] = fit.coefs[:, -1] - fit.coefs[:, :-1] @ centres
    return C, scaling.on_design(coefs), fit.converged


def _solve_roughly(problem: Problem, start: Floats) -> Floats:
    return minimise_freely(problem, start, _FOLD_ERROR)[0]


def _has_unused_levels(problem: Problem) -> bool:
    return not problem.design.squares[problem.design.encoding.level_starts[0] :].all()


def _C_without_unused_levels(settings: Settings, dataset: Dataset) -> float:
    """Levels that only held-out rows have must not decide which rule chooses C."""
    dataset = replace(dataset, columns=dataset.columns.without_unused_levels())
    problem = pose(settings, dataset)
    return (train_wide if is_wide(problem) else train_ridge)(settings, dataset, problem).C
