"""Plain refitting: each training set is fitted from cold, exactly as `fit` would fit it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from logitfold.arrays import Bools, Floats, Ints
from logitfold.errors import ConvergenceError, LogitfoldError, SeparationError
from logitfold.model.dataset import Dataset
from logitfold.model.fitted import FittedModel
from logitfold.model.settings import Settings
from logitfold.model.train import train
from logitfold.notes import Note
from logitfold.progress import listening, tracked
from logitfold.tables.columns import Columns, subset
from logitfold.threads import in_parallel
lazy from logitfold.model.resampling.step_folds import step_through_folds

_SMALL_TABLE = 1 << 22  # values: each thread may hold a copy of such a table


def refit_folds(
    settings: Settings,
    dataset: Dataset,
    folds: Ints,
    training_rows: Callable[[int], Bools],
    logs: Floats,
    C: Floats,
) -> list[Note]:
    """Fill in `logs` for the rows that some folds hold out, and `C` for those folds."""

    def refit(fold: int) -> tuple[Ints, Floats, FittedModel]:
        training = training_rows(fold)
        held = np.flatnonzero(~training)
        model = _train_on(settings, dataset, training.astype(float))
        return held, model.log_probabilities(subset(dataset.columns, held)), model

    folds = step_through_folds(settings, dataset, folds, training_rows, logs, C)
    notes: list[Note] = []
    results = _side_by_side(refit, folds.tolist(), dataset)
    for fold, (held, found, model) in zip(folds, results, strict=True):
        logs[held], C[fold] = found, model.C
        notes += model.notes
    return notes


def refit_draws(
    settings: Settings, dataset: Dataset, draws: Ints, counts: Floats, logs: Floats, C: Floats
) -> tuple[Bools, list[Note]]:
    """Fill in `logs` and `C` for some draws. Return which of all the draws have no fit."""
    failed, notes = np.zeros(len(C), bool), list[Note]()
    models = _side_by_side(
        lambda draw: _fit_draw(settings, dataset, counts[:, draw]), draws.tolist(), dataset
    )
    for draw, model in zip(draws, models, strict=True):
        if model is None:
            logs[draw], C[draw], failed[draw] = np.nan, np.nan, True
        else:
            logs[draw], C[draw] = model.log_probabilities(dataset.columns), model.C
            notes += model.notes
    return failed, notes


def _fit_draw(settings: Settings, dataset: Dataset, counts: Floats) -> FittedModel | None:
    try:
        if settings.C == "auto" and counts.max() > 1:  # repeats are no new evidence
            chosen = _train_on(settings, dataset, np.minimum(counts, 1)).C
            settings = replace(settings, C=chosen) if chosen > 0 else settings
        return _train_on(settings, dataset, counts)
    except ConvergenceError, SeparationError:
        return None


def _train_on(settings: Settings, dataset: Dataset, counts: Floats) -> FittedModel:
    if not (counts if dataset.weights is None else counts * dataset.weights).any():
        raise LogitfoldError("A training set has no row of positive weight. Use fewer folds.")
    with listening(None):
        return train(settings, dataset.reweighted(counts), firth_if_separated=True)


def _side_by_side[T](
    work: Callable[[int], T], items: Sequence[int], dataset: Dataset
) -> Iterable[T]:
    columns = dataset.columns
    small = isinstance(columns, Columns) and columns.stored_values <= _SMALL_TABLE
    return tracked("Refitting", (in_parallel if small else map)(work, items), len(items))
