"""Held-out scores from fits that share one design, a batch of resamples at a time.

Each function fills in `logs` and `C` for the resamples that it settles, and returns the others.
"""

from collections.abc import Iterable
from functools import partial

import numpy as np

from logitfold.arrays import Bools, Floats, Ints
from logitfold.design.block import Block
from logitfold.design.parts import own_fit_scores
from logitfold.design.weightings import Weightings, leaving_out_rows
from logitfold.model.resampling.shared_fits import SharedFits
from logitfold.progress import tracked
from logitfold.solve.loss import log_softmax


def score_folds(shared: SharedFits, folds: Ints, logs: Floats, C: Floats) -> Ints:
    solved = np.zeros(len(C), bool)
    for batch in _batches(shared, np.arange(len(C)), "Cross-validating"):
        places = np.full(len(C), len(batch), np.int32)
        places[batch] = np.arange(len(batch))
        parts, counts = places[folds], 1 - np.eye(len(batch) + 1, len(batch))
        weightings = Weightings(shared.dataset.weights, parts, counts)
        coefs, C[batch], solved[batch] = shared.solve(weightings)
        first = 0
        for found, held in shared.whole.design.blocks.map(partial(_own_fit_logs, coefs), parts):
            logs[first : first + len(held)][... if held.all() else held] = found
            first += len(held)
    return np.flatnonzero(~solved)


def score_rows(shared: SharedFits, rows: Ints, logs: Floats, C: Floats) -> Ints:
    dataset, unsolved = shared.dataset, [rows[:0]]
    for batch in _batches(shared, rows, "Leave-one-out"):
        weightings = leaving_out_rows(dataset.weights, batch, len(dataset))
        coefs, C[batch], solved = shared.solve(weightings)
        block = shared.whole.design.gather(batch)
        logs[batch] = _own_fit_logs(coefs, block, np.arange(len(batch)))[0]
        unsolved.append(batch[~solved])
    return np.concatenate(unsolved)


def score_draws(shared: SharedFits, counts: Floats, logs: Floats, C: Floats) -> Ints:
    solved = np.zeros(len(C), bool)
    for batch in _batches(shared, np.arange(len(C)), "Resampling"):
        weightings = Weightings(shared.dataset.weights, np.arange(len(counts)), counts[:, batch])
        coefs, C[batch], solved[batch] = shared.solve(weightings, distinct_rows=True)
        (found,) = shared.whole.design.blocks.stack(partial(_every_fit_logs, coefs))
        logs[batch] = found.transpose(1, 0, 2)
    return np.flatnonzero(~solved)


def _batches(shared: SharedFits, fits: Ints, task: str) -> Iterable[Ints]:
    firsts = range(0, len(fits), shared.batch_size)
    return (fits[first : first + shared.batch_size] for first in tracked(task, firsts, len(firsts)))


def _own_fit_logs(coefs: Floats, block: Block, parts: Ints) -> tuple[Floats, Bools]:
    """For the rows that one of these fits holds out; and which rows those are."""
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
