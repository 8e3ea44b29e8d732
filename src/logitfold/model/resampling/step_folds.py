"""The folds of a teaching trainer on a small table of plain numbers.

Such a fit needs nothing from its rows but the steps themselves, which take less time than building
a model does. So each fold goes straight to the loop that `fit` uses, with the same plan.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from logitfold.arrays import Bools, Floats, Ints, frozen
from logitfold.design.block import dense_block
from logitfold.design.summary import LARGEST_VALUE
from logitfold.model.dataset import Dataset
from logitfold.model.gradient.checkpoint import LARGEST_WEIGHT
from logitfold.model.gradient.trainer import NO_WEIGHTS, plan_of
from logitfold.model.settings import Settings, Steps
from logitfold.progress import tracked
from logitfold.solve.gradient.counts import COUNTS, ROWS
from logitfold.solve.gradient.scaling import unit_scaling
from logitfold.solve.gradient.steps import take_steps
from logitfold.solve.loss import log_softmax
from logitfold.tables.columns import Columns
from logitfold.threads import in_parallel

_SMALL_RUN = 1 << 24  # values visited in a fit: past this, building a model costs nothing beside it
_NEVER = 1 << 62  # a stride that leaves no record


def step_through_folds(
    settings: Settings,
    dataset: Dataset,
    folds: Ints,
    training_rows: Callable[[int], Bools],
    logs: Floats,
    C: Floats,
) -> Ints:
    """Fill in `logs` and `C` where the steps alone will do, and return the other folds.

    The first fold is always returned: its ordinary fit gives the notes, and finds divergence.
    """
    steps = settings.steps
    if steps is None or len(folds) < 2 or (numbers := _plain(settings, steps, dataset)) is None:
        return folds
    work = partial(_score_fold, settings, steps, dataset, numbers, training_rows)
    results = tracked("Refitting", in_parallel(work, folds[1:].tolist()), len(folds) - 1)
    left, scores = [folds[0]], np.zeros(logs.shape)
    done = np.zeros(len(logs), bool)
    for fold, result in zip(folds[1:], results, strict=True):
        if result is None:
            left.append(fold)
        else:
            held, found = result
            scores[held, -found.shape[1] :], done[held], C[fold] = found, True, settings.C
    logs[done] = log_softmax(scores[done].T).T
    return np.array(left)


def _plain(settings: Settings, steps: Steps, dataset: Dataset) -> Floats | None:
    """The table as a matrix, if its fits are short and need no moments, weights or flags."""
    columns = dataset.columns
    if settings.standardize or steps.schedule == "adaptive":
        return None
    if dataset.weights is not None or settings.class_weight is not None:
        return None
    if not isinstance(columns, Columns) or columns.is_sparse or columns.schema.levels:
        return None
    if columns.stored_values * steps.epochs_for(len(dataset)) > _SMALL_RUN:
        return None
    numbers = frozen(columns.numbers)
    return numbers if np.abs(numbers).max() <= LARGEST_VALUE else None


def _score_fold(
    settings: Settings,
    steps: Steps,
    dataset: Dataset,
    numbers: Floats,
    training_rows: Callable[[int], Bools],
    fold: int,
) -> tuple[Bools, Floats] | None:
    training, classes = training_rows(fold), len(dataset.classes)
    labels = frozen(dataset.labels[training], np.int32)
    if np.count_nonzero(np.bincount(labels)) < classes:
        return None
    rows, width = len(labels), numbers.shape[1] + int(settings.fit_intercept)
    block = dense_block(numbers[training], width, bool(settings.fit_intercept))
    weights = np.full((2, 1 if classes == 2 else classes, width), float(steps.start == "ones"))
    counts = np.zeros(len(COUNTS))
    counts[ROWS] = rows
    plan, epochs = plan_of(settings, rows, width, _NEVER, False), steps.epochs_for(rows)
    moving = weights, counts, np.empty((0, 0, 0)), np.empty(0)
    take_steps(block, labels, NO_WEIGHTS, plan, epochs, 0.0, unit_scaling(width), *moving)
    if not np.abs(weights).max() < LARGEST_WEIGHT:
        return None
    held, coefs = ~training, weights[1]
    scores = numbers[held] @ coefs[:, : numbers.shape[1]].T
    return held, scores + coefs[:, -1] if settings.fit_intercept else scores
