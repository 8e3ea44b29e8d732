"""Fitting with a lasso or elastic net penalty, and choosing its C by inner folds."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import cast

import numpy as np

from logitfold.arrays import Bools, Floats
from logitfold.design.standardised import combine, scaling_of
from logitfold.model.dataset import Dataset
from logitfold.model.fitted import FittedModel, model_on_design
from logitfold.model.inner_folds import LEAST_GAIN, inner_folds
from logitfold.model.posing import pose
from logitfold.model.ridge import not_converged
from logitfold.model.settings import Settings
from logitfold.solve.lasso.proximal import Lasso
from logitfold.solve.loss import log_softmax
from logitfold.solve.problem import Problem
from logitfold.tables.columns import Columns
from logitfold.tables.lazy import require_memory
from logitfold.threads import in_parallel

_ERROR = 1e-8  # in the log-odds
_FOLD_ERROR = 1e-4
_POINTS_PER_DECADE = 10
_DECADES = 4
_LEAST_RATIO = 1e-3  # below this, the ridge part alone keeps the first model all but empty
_PATIENCE = 5
_CLEARLY_WORSE = 2e-3  # in mean log loss
_THREADED_VALUES = 1 << 18  # smaller folds spend their time in Python, one thread at a time


def train_lasso(settings: Settings, dataset: Dataset, problem: Problem) -> FittedModel:
    fit = LassoFit(settings, dataset, problem)
    C = choose_C(settings, dataset, fit) if settings.C == "auto" else settings.C
    coefs = fit.scaling.on_design(fit.at(C, _ERROR))
    if len(coefs) > 1 and settings.fit_intercept:  # in the data's units, intercepts add up to 0
        centres = problem.design.encoding.centres
        coefs[:, -1] -= np.mean(coefs[:, -1] - coefs[:, : len(centres)] @ centres)
    return model_on_design(settings, problem.design, dataset.classes, coefs, C)


def in_memory(dataset: Dataset) -> Columns:
    require_memory(dataset.columns, "The lasso")
    return cast(Columns, dataset.columns)


class LassoFit:
    """The fit to one training set, which follows C along the path."""

    def __init__(self, settings: Settings, dataset: Dataset, problem: Problem) -> None:
        columns = in_memory(dataset)
        self.scaling = scaling_of(problem.design, settings.standardize)
        terms = self.scaling.terms(columns)
        weights = problem.weigher(*problem.row_vectors)
        self.solver = Lasso(
            terms, dataset.labels, weights, settings.fit_intercept, settings.l1_ratio
        )
        self.first_C = max(settings.l1_ratio, _LEAST_RATIO) / max(self.solver.steepest, 1e-9)
        """Where the path begins: the weakest penalty that leaves every term out."""
        self._C = self.first_C

    def at(self, C: float, error: float) -> Floats:
        """The standardised coefficients at C. A distant C is approached in rough stages."""
        stages = int(np.clip(2 * np.log10(C / self._C), 0, 30))
        for stage in np.geomspace(self._C, C, stages + 2)[1:-1] if stages else ():
            self.solver.solve(stage, 0.3)
        if not self.solver.solve(C, error):
            raise not_converged(C)
        self._C = max(C, self.first_C)
        return self.solver.coefs

    @property
    def decades(self) -> float:
        """How far past `first_C` the penalty still matters to some term."""
        design = self.scaling.design
        sizes = self.scaling.sizes[: design.encoding.numbers] / design.summary.total
        sizes = np.append(sizes[sizes > 0], [1.0] * bool(design.encoding.gap_levels))
        units = np.log10(sizes.max() / sizes.min()) / 2 if len(sizes) else 0.0
        ridge = -np.log10(max(self.solver.l1_ratio, _LEAST_RATIO))
        return _DECADES + round(min(units, 12.0) + ridge, 1)


def choose_C(settings: Settings, dataset: Dataset, whole: LassoFit) -> float:
    """Weaken the penalty until the held-out log loss is clearly past its best."""
    points = np.arange(round(whole.decades * _POINTS_PER_DECADE) + 1)
    grid = whole.first_C * 10 ** (points / _POINTS_PER_DECADE)
    best, least = None, np.inf
    for point, loss in enumerate(held_out_losses(settings, dataset, whole, grid)):
        if best is None or loss < least - LEAST_GAIN:
            best, least = point, loss
        elif point >= best + _PATIENCE and loss > least + _CLEARLY_WORSE:
            break
    return 1.0 if best is None else float(grid[best])


def held_out_losses(
    settings: Settings, dataset: Dataset, whole: LassoFit, Cs: Iterable[float]
) -> Iterator[float]:
    """The inner folds' mean log loss at each C. Nothing, if every fold would lose a class."""
    numbers = inner_folds(settings, dataset)
    large = in_memory(dataset).stored_values > _THREADED_VALUES
    spread = in_parallel if large else map
    masks = [numbers == fold for fold in range(numbers.max() + 1)]
    masks = [
        held
        for held in masks
        if held.any() and np.bincount(dataset.labels[~held], minlength=len(dataset.classes)).all()
    ]
    folds = list(spread(lambda held: _Fold(settings, dataset, whole, held), masks))
    total = sum(fold.weights.sum() for fold in folds)
    for C in Cs if folds else ():
        yield sum(spread(partial(_Fold.loss, C=C), folds)) / total


class _Fold:
    """An inner training set with its own preprocessing, and the rows that it holds out."""

    def __init__(self, settings: Settings, dataset: Dataset, whole: LassoFit, held: Bools) -> None:
        training, rows = dataset.reweighted(1.0 - held), np.flatnonzero(held)
        self.fit = LassoFit(settings, training, pose(settings, training))
        self.terms = self.fit.scaling.terms(dataset.columns.take(rows))
        self.labels, self.weights = dataset.labels[rows], whole.solver.weights[rows]

    def loss(self, C: float) -> float:
        coefs = self.fit.at(C, _FOLD_ERROR)
        scores, places = np.zeros((max(2, len(coefs)), len(self.labels))), np.flatnonzero(coefs)
        combine(self.terms, places, coefs.ravel()[places], scores[-len(coefs) :])
        return -float(self.weights @ log_softmax(scores)[self.labels, np.arange(len(self.labels))])
