"""Held-out predictions, equal to those of a fresh fit to each training set.

Ridge resamples share one design. Every other trainer, and any resample that sharing cannot settle,
is refitted plainly.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

import numpy as np

from logitfold.arrays import Bools, Floats, Ints
from logitfold.design.block import Block
from logitfold.design.weightings import Weightings, leaving_out_rows
from logitfold.errors import ConvergenceError, LogitfoldError, SeparationError
from logitfold.model.cost import leave_one_out_seconds
from logitfold.model.dataset import Dataset
from logitfold.model.fitted import FittedModel
from logitfold.model.inner_folds import own_fit_scores
from logitfold.model.row_by_row import step_and_refine
from logitfold.model.settings import Settings
from logitfold.model.shared_fits import SharedFits, share_fits
from logitfold.model.train import REWEIGHTED, train
from logitfold.notes import Note
from logitfold.progress import listening, tracked
from logitfold.solve.leave_one_out import UNSOLVED
from logitfold.solve.loss import log_softmax
from logitfold.tables.columns import Columns, Source
from logitfold.threads import in_parallel, using_threads

T = TypeVar("T")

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
    pending = np.arange(count)
    with using_threads(settings.n_jobs):
        if shared := share_fits(settings, dataset):
            pending = _solve_folds(shared, folds, pending, logs, C)
        notes = _refit_folds(settings, dataset, pending, lambda fold: folds != fold, logs, C)
    return HeldOut(logs, C, notes, {"shared": count - len(pending), "refitted": len(pending)})


def hold_out_rows(settings: Settings, dataset: Dataset) -> HeldOut:
    """Score each row with a fit to all the others."""
    count = len(dataset)
    with using_threads(settings.n_jobs):
        if shared := share_fits(settings, dataset):
            scores, C, outcomes = step_and_refine(shared)
            logs = np.ascontiguousarray(log_softmax(scores.T).T)
            pending = _solve_rows(shared, np.flatnonzero(outcomes == UNSOLVED), logs, C)
            tally = np.bincount(outcomes, minlength=3).tolist()
        else:
            logs, C = np.empty((count, len(dataset.classes))), np.full(count, np.nan)
            pending, tally = np.arange(count), [0, 0, count]
        notes = _refit_folds(
            settings, dataset, pending, lambda row: np.arange(count) != row, logs, C
        )
    return HeldOut(
        logs, C, notes, dict(zip(("accepted", "refined", "refitted"), tally, strict=True))
    )


def fit_draws(settings: Settings, dataset: Dataset, counts: Floats) -> Draws:
    """Score every row under each draw. `counts` is rows by draws."""
    rows, draws = counts.shape
    counts = counts.astype(float, copy=False)
    logs, C = np.full((draws, rows, len(dataset.classes)), np.nan), np.full(draws, np.nan)
    pending, notes = np.ones(draws, bool), []
    with using_threads(settings.n_jobs):
        if shared := share_fits(settings, dataset):
            for batch in _batches(shared, np.arange(draws), "Resampling"):
                weightings = Weightings(dataset.weights, np.arange(rows), counts[:, batch])
                coefs, C[batch], solved = shared.solve(weightings, distinct_rows=True)
                (found,) = shared.whole.design.blocks.stack(partial(_every_fit_logs, coefs))
                logs[batch], pending[batch] = found.transpose(1, 0, 2), ~solved
        unsolved = np.flatnonzero(pending).tolist()
        models = _spread(
            lambda draw: _fit_draw(settings, dataset, counts[:, draw]), unsolved, dataset
        )
        for draw, model in zip(unsolved, models, strict=True):
            logs[draw] = model.log_probabilities(dataset.columns) if model else np.nan
            C[draw], pending[draw] = model.C if model else np.nan, model is None
            notes += model.notes if model else ()
    return Draws(logs, C, pending, _distinct(settings, notes))


def _batches(shared: SharedFits, fits: Ints, task: str) -> Iterable[Ints]:
    firsts = range(0, len(fits), shared.batch_size)
    return (fits[first : first + shared.batch_size] for first in tracked(task, firsts, len(firsts)))


def _solve_folds(shared: SharedFits, folds: Ints, pending: Ints, logs: Floats, C: Floats) -> Ints:
    """Fill in the folds that sharing settles, and return the others."""
    solved = np.zeros(len(pending), bool)
    for batch in _batches(shared, pending, "Cross-validating"):
        places = np.full(len(pending), len(batch), np.int32)
        places[batch] = np.arange(len(batch))
        parts, counts = places[folds], 1 - np.eye(len(batch) + 1, len(batch))
        coefs, C[batch], solved[batch] = shared.solve(
            Weightings(shared.dataset.weights, parts, counts)
        )
        first = 0
        for found, held in shared.whole.design.blocks.map(partial(_own_fit_logs, coefs), parts):
            logs[first : (first := first + len(held))][held if not held.all() else ...] = found
    return pending[~solved]


def _solve_rows(shared: SharedFits, rows: Ints, logs: Floats, C: Floats) -> Ints:
    """Fill in the rows that a weighting of the shared design settles, and return the others."""
    dataset, unsolved = shared.dataset, [rows[:0]]
    for batch in _batches(shared, rows, "Leave-one-out"):
        coefs, C[batch], solved = shared.solve(
            leaving_out_rows(dataset.weights, batch, len(dataset))
        )
        logs[batch] = _own_fit_logs(
            coefs, shared.whole.design.gather(batch), np.arange(len(batch))
        )[0]
        unsolved.append(batch[~solved])
    return np.concatenate(unsolved)


def _own_fit_logs(coefs: Floats, block: Block, parts: Ints) -> tuple[Floats, Bools]:
    if not (held := parts < len(coefs)).all():
        block, parts = block.take(np.flatnonzero(held)), parts[held]
    return np.ascontiguousarray(log_softmax(own_fit_scores(coefs, block, parts)).T), held


def _every_fit_logs(coefs: Floats, block: Block) -> tuple[Floats]:
    """Rows by fits by classes."""
    count, contrasts, _ = coefs.shape
    scores = np.zeros((contrasts + 1, block.rows * count))
    for contrast in range(contrasts):
        scores[contrast + 1] = block.times(coefs[:, contrast].T).ravel()
    return (log_softmax(scores).T.reshape(block.rows, count, -1),)


def _refit_folds(
    settings: Settings,
    dataset: Dataset,
    folds: Ints,
    training_rows: Callable[[int], Bools],
    logs: Floats,
    C: Floats,
) -> tuple[Note, ...]:
    def refit(fold: int) -> tuple[Ints, Floats, FittedModel]:
        training = training_rows(fold)
        held = np.flatnonzero(~training)
        model = _train_on(settings, dataset, training)
        return held, model.log_probabilities(dataset.columns.take(held)), model

    notes: list[Note] = []
    for fold, (held, found, model) in zip(
        folds, _spread(refit, folds.tolist(), dataset), strict=True
    ):
        logs[held], C[fold] = found, model.C
        notes += model.notes
    return _distinct(settings, notes)


def _fit_draw(settings: Settings, dataset: Dataset, counts: Floats) -> FittedModel | None:
    try:
        if settings.C == "auto" and counts.max() > 1:  # repeats are no new evidence
            chosen = _train_on(settings, dataset, np.minimum(counts, 1)).C
            settings = replace(settings, C=chosen) if chosen > 0 else settings
        return _train_on(settings, dataset, counts)
    except (ConvergenceError, SeparationError):
        return None


def _train_on(settings: Settings, dataset: Dataset, counts: Floats | Bools) -> FittedModel:
    if not (counts if dataset.weights is None else counts * dataset.weights).any():
        raise LogitfoldError("A training set has no row of positive weight. Use fewer folds.")
    with listening(None):
        return train(settings, dataset.reweighted(counts), firth_if_separated=True)


def _spread(work: Callable[[int], T], items: Sequence[int], dataset: Dataset) -> Iterable[T]:
    """Refit side by side, unless each refit would copy a large table."""
    columns = dataset.columns
    small = isinstance(columns, Columns) and columns.stored_values <= 1 << 22
    return tracked("Refitting", (in_parallel if small else map)(work, items), len(items))


def _distinct(settings: Settings, notes: Iterable[Note]) -> tuple[Note, ...]:
    """The first note of each kind."""
    kinds: dict[str, Note] = {} if settings.class_weight is None else {REWEIGHTED.code: REWEIGHTED}
    for note in notes:
        kinds.setdefault(note.code, note)
    return tuple(kinds.values())
