"""Choosing a ridge penalty by cross-validation inside the training rows."""

from collections.abc import Callable
from functools import partial

import numpy as np

from logitfold.arrays import Floats, Ints
from logitfold.design.block import Block
from logitfold.design.parts import own_fit_scores
from logitfold.design.weightings import Weightings
from logitfold.model.dataset import Dataset
from logitfold.model.posing import pose_resamples
from logitfold.model.settings import Settings
from logitfold.solve.evidence import HIGHEST, LOWEST, grid_C
from logitfold.solve.folds import grouped_folds, stratified_folds
from logitfold.solve.loss import log_softmax
from logitfold.solve.minimise import minimise
from logitfold.solve.problem import Problem

INNER_FOLDS = 5
_STRIDE = 2  # half decades
LEAST_GAIN = 1e-4  # in mean log loss: less does not justify a weaker penalty

BatchSolver = Callable[[Problem, Floats], Floats]
"""Solves a batch of fits from a start, closely enough to compare held-out losses."""


def inner_folds(settings: Settings, dataset: Dataset) -> Ints:
    """Each row's fold. Groups stay whole."""
    if dataset.groups is None:
        return stratified_folds(
            dataset.labels, min(INNER_FOLDS, len(dataset)), settings.random_state
        )
    count = min(INNER_FOLDS, int(dataset.groups.max()) + 1)
    return grouped_folds(dataset.labels, dataset.groups, count, settings.random_state)


def _solve_roughly(problem: Problem, start: Floats) -> Floats:
    return np.array([fit.coefs for fit in minimise(problem, start, error=3e-3)])


def choose_by_folds(
    settings: Settings, dataset: Dataset, whole: Problem, solver: BatchSolver = _solve_roughly
) -> float:
    """Weaken the penalty by half decades until the held-out loss has twice failed to improve."""
    folds = inner_folds(settings, dataset)
    weightings = Weightings(dataset.weights, folds, 1 - np.eye(folds.max() + 1))
    usable = np.flatnonzero(
        weightings.class_totals(dataset.labels, len(dataset.classes)).all(axis=0)
    )
    if not len(usable):  # every fold would lose a class, so there is nothing to compare
        return 1.0
    batch, _ = pose_resamples(settings, dataset, whole, weightings.select(usable))
    places = np.full(folds.max() + 1, -1)
    places[usable] = np.arange(len(usable))
    vectors = dataset.labels, dataset.weights, places[folds]
    coefs, first = batch.start(), _first_point(whole)
    best, least = first, np.inf
    for point in range(first, HIGHEST + 1, _STRIDE):
        coefs = solver(batch.at(grid_C(point)), coefs)
        work = partial(_held_out_loss, coefs, whole.class_weights[:, 0])
        loss = whole.design.blocks.sum(work, *vectors)[0] / whole.totals[0]
        if loss < least - LEAST_GAIN:
            best, least = point, loss
        elif point >= best + 2 * _STRIDE and (loss > least or best > first):
            break
    return float(grid_C(best))


def _first_point(whole: Problem) -> int:
    """A penalty under which the whole model has a fraction of one effective parameter."""
    design = whole.design
    count, terms = design.encoding.numbers, design.encoding.width - design.encoding.intercept
    spreads = design.squares[:terms].copy()
    spreads[:count] = design.moments.spreads[0]
    information = (spreads / whole.penalty.diagonals[0, :terms]).sum() / 4
    point = 4 * np.log10(0.5 / max(information, 1e-3))
    return int(np.clip(point // _STRIDE * _STRIDE, LOWEST, 0))


def _held_out_loss(
    coefs: Floats,
    class_weights: Floats,
    block: Block,
    labels: Ints,
    weights: Floats | None,
    fits: Ints,
) -> tuple[float]:
    losses = -log_softmax(own_fit_scores(coefs, block, fits))[labels, np.arange(block.rows)]
    each = class_weights[labels] * (fits >= 0) * (1.0 if weights is None else weights)
    return (float(losses @ each),)
