"""Held-out predictions, equal to those of a fresh fit to each training set.

Ridge resamples share one design. Every other trainer, and any resample that sharing cannot settle,
is refitted plainly.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from logitfold.arrays import Bools, Floats, Ints
from logitfold.model.dataset import Dataset
from logitfold.model.resampling.cost import leave_one_out_seconds
from logitfold.model.resampling.refits import refit_draws, refit_folds
from logitfold.model.resampling.row_by_row import step_and_refine
from logitfold.model.resampling.shared_fits import share_fits, shared_problem
from logitfold.model.resampling.shared_scores import score_draws, score_folds, score_rows
from logitfold.model.resampling.wide_rows import leave_out_in_row_space
from logitfold.model.settings import Settings
from logitfold.model.train import REWEIGHTED, train
from logitfold.model.wide import is_wide
from logitfold.notes import Note
from logitfold.solve.leave_out.refine import UNSOLVED
from logitfold.solve.loss import log_softmax
from logitfold.tables.columns import Source
from logitfold.threads import using_threads

__all__ = [
    "Draws",
    "HeldOut",
    "fit_draws",
    "hold_out_folds",
    "hold_out_rows",
    "hold_out_test",
    "leave_one_out_seconds",
]


@dataclass(frozen=True)
class HeldOut:
    log_probabilities: Floats
    """Rows by classes."""
    C: Floats
    """One for each training set."""
    notes: tuple[Note, ...] = ()
    counts: Mapping[str, int] = field(default_factory=dict)
    """How many training sets were solved in each way."""


@dataclass(frozen=True)
class Draws:
    log_probabilities: Floats
    """Draws by rows by classes."""
    C: Floats
    failed: Bools
    notes: tuple[Note, ...] = ()


def hold_out_test(settings: Settings, dataset: Dataset, test: Source) -> HeldOut:
    """Fit the whole data set and score another."""
    model = train(settings, dataset, firth_if_separated=True)
    logs, surprises = model.apply(test, log_softmax)
    return HeldOut(logs, np.array([model.C]), _distinct(settings, [*model.notes, *surprises]))


def hold_out_folds(settings: Settings, dataset: Dataset, folds: Ints) -> HeldOut:
    """Score each row with a fit to the other folds. Folds are numbered from 0."""
    count = int(folds.max()) + 1
    logs, C = np.empty((len(dataset), len(dataset.classes))), np.full(count, np.nan)
    with using_threads(settings.n_jobs):
        shared = share_fits(settings, dataset, count)
        pending = score_folds(shared, folds, logs, C) if shared else np.arange(count)
        notes = refit_folds(settings, dataset, pending, lambda fold: folds != fold, logs, C)
    counts = {"shared": count - len(pending), "refitted": len(pending)}
    return HeldOut(logs, C, _distinct(settings, notes), counts)


def hold_out_rows(settings: Settings, dataset: Dataset) -> HeldOut:
    """Score each row with a fit to all the others."""
    count = len(dataset)
    with using_threads(settings.n_jobs):
        logs, C, outcomes, pending = _share_rows(settings, dataset)
        notes = refit_folds(
            settings, dataset, pending, lambda row: np.arange(count) != row, logs, C
        )
    tally = np.bincount(outcomes, minlength=3).tolist()
    counts = dict(zip(("accepted", "refined", "refitted"), tally, strict=True))
    return HeldOut(logs, C, _distinct(settings, notes), counts)


def fit_draws(settings: Settings, dataset: Dataset, counts: Floats) -> Draws:
    """Score every row under each draw. `counts` is rows by draws."""
    (rows, draws), counts = counts.shape, counts.astype(float, copy=False)
    logs, C = np.full((draws, rows, len(dataset.classes)), np.nan), np.full(draws, np.nan)
    with using_threads(settings.n_jobs):
        shared = share_fits(settings, dataset, draws)
        pending = score_draws(shared, counts, logs, C) if shared else np.arange(draws)
        failed, notes = refit_draws(settings, dataset, pending, counts, logs, C)
    return Draws(logs, C, failed, _distinct(settings, notes))


def _share_rows(settings: Settings, dataset: Dataset) -> tuple[Floats, Floats, Ints, Ints]:
    """Each row's held-out logs, C and outcome, as far as sharing goes; and the rows to refit."""
    count, shared, found = len(dataset), None, None
    if (whole := shared_problem(settings, dataset)) and is_wide(whole):
        found = leave_out_in_row_space(settings, dataset, whole)
    if whole and not found:
        shared = share_fits(settings, dataset, count, whole)
        found = step_and_refine(shared) if shared and not is_wide(whole) else None
    scores, C, outcomes = found or (
        np.zeros((count, len(dataset.classes))),
        np.full(count, np.nan),
        np.full(count, UNSOLVED, np.int8),
    )
    logs = np.ascontiguousarray(log_softmax(scores.T).T)
    pending = np.flatnonzero(outcomes == UNSOLVED)
    return logs, C, outcomes, score_rows(shared, pending, logs, C) if shared else pending


def _distinct(settings: Settings, notes: Iterable[Note]) -> tuple[Note, ...]:
    """The first note of each kind."""
    kinds: dict[str, Note] = {} if settings.class_weight is None else {REWEIGHTED.code: REWEIGHTED}
    for note in notes:
        kinds.setdefault(note.code, note)
    return tuple(kinds.values())
