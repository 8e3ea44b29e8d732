"""Exact leave-one-out: step, bound, refine.

One Newton step from the full fit estimates each refit. Rows whose probability the bound pins down
are accepted, on a tall table after a second step if need be. The others are refined in batches on
exact gradients. The few that remain are left for the caller to refit.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from logitfold.arrays import Bools, Floats, Ints
from logitfold.design.weightings import leaving_out_rows
from logitfold.progress import tracked
from logitfold.solve.descent import Stopping, descend
from logitfold.solve.leave_out.influence import FullFit, Removal, each_removal
from logitfold.solve.leave_out.second_step import Skew, measure_skew, second_step, second_step_pays
from logitfold.solve.loss import probabilities_of
from logitfold.solve.problem import Problem
from logitfold.threads import in_parallel

ACCEPTED, REFINED, UNSOLVED = 0, 1, 2

_PROBABILITY_ERROR = 5e-7
_LOSS_ERROR = 1e-4  # a confidently wrong row has a settled probability long before its loss is
_MOST_PASSES = 25
_BATCH = 256
_BATCH_WORK = 2e9  # rows times fits times terms: keeps Ctrl-C prompt
_STREAMED_BATCH = 1024


class RowsLeftOut(NamedTuple):
    scores: Floats
    """Rows by classes."""
    outcomes: Ints


def leave_out(problem: Problem, full: FullFit, rows: Ints) -> RowsLeftOut:
    """The held-out scores of `rows`, which are in ascending order."""
    work = partial(each_removal, _screen, full)
    found = problem.design.blocks.stack(work, *problem.row_vectors[:2], row_mask(problem, rows))
    scores, accepted, difficulties, hopeful = found
    if second_step_pays(problem, int(hopeful.sum())):
        work = partial(each_removal, partial(_screen_again, measure_skew(problem, full)), full)
        vectors = *problem.row_vectors[:2], row_mask(problem, rows[hopeful])
        scores[hopeful], accepted[hopeful] = problem.design.blocks.stack(work, *vectors)
    outcomes = np.where(accepted, np.int8(ACCEPTED), np.int8(UNSOLVED))
    pending = np.flatnonzero(~accepted & (difficulties < np.inf))
    pending = pending[np.argsort(difficulties[pending])]  # so that a batch finishes together
    batches = _batches(problem, pending)
    spread = in_parallel if problem.design.blocks.in_memory else map
    results = spread(lambda batch: _refine(problem, full, rows[batch]), batches)
    for index, (refined, converged) in enumerate(tracked("Leave-one-out", results, len(batches))):
        scores[batches[index], 1:] = refined
        outcomes[batches[index][converged]] = REFINED
    return RowsLeftOut(scores, outcomes)


def row_mask(problem: Problem, rows: Ints) -> Bools | None:
    if len(rows) == len(problem.design):
        return None
    mask = np.zeros(len(problem.design), bool)
    mask[rows] = True
    return mask


def _batches(problem: Problem, pending: Ints) -> list[Ints]:
    size = _STREAMED_BATCH
    if problem.design.blocks.in_memory:
        values = len(problem.design) * problem.shape[0] * (10 + sum(problem.design.values_per_row))
        size = int(np.clip(_BATCH_WORK / values, 16, max(16, _BATCH // problem.shape[0])))
    return [pending[first : first + size] for first in range(0, len(pending), size)]


def _screen(removal: Removal) -> tuple[Floats, Bools, Floats, Bools]:
    scores = _stepped_scores(removal)
    allowed = _allowed_error(scores, removal.labels, 0.0)
    accepted = removal.bounds <= allowed
    # A second step tightens the bound by a factor of about the contraction.
    hopeful = ~accepted & (removal.bounds * (removal.contractions + 1e-300) <= 2 * allowed)
    return scores.T, accepted, np.where(removal.awkward, np.inf, removal.contractions), hopeful


def _screen_again(skew: Skew, removal: Removal) -> tuple[Floats, Bools]:
    scores, (moves, bounds) = _stepped_scores(removal), second_step(skew, removal)
    scores[1:] += moves.T
    return scores.T, bounds <= _allowed_error(scores, removal.labels, 0.0)


def _stepped_scores(removal: Removal) -> Floats:
    scores = removal.scores.copy()
    scores[1:] += removal.own_moves.T
    return scores


def _allowed_error(scores: Floats, labels: Ints, doubt: Floats | float) -> Floats:
    """The error in log-odds that each row can bear, if its scores are known to within `doubt`."""
    chances = probabilities_of(scores)
    swell = np.exp(np.minimum(doubt, 700.0))
    slopes = np.minimum((1 - chances.max(axis=0) + 1e-16) * swell, 0.5)
    slopes *= 1 - slopes
    misses = np.minimum((1 - chances[labels, np.arange(len(labels))] + 1e-16) * swell, 1.0)
    return np.log1p(np.minimum(_PROBABILITY_ERROR / slopes, _LOSS_ERROR / misses))


def without_each(problem: Problem, full: FullFit, rows: Ints) -> tuple[Removal, Problem]:
    """Gather some rows, and pose the fits that leave out each one."""
    labels, weights = problem.labels[rows], problem.weightings.weights
    own = np.ones(len(rows)) if weights is None else weights[rows]
    removal = Removal(full, problem.design.gather(rows), labels, own)
    batch = replace(
        problem.select(np.zeros(len(rows), int)),
        weightings=leaving_out_rows(weights, rows, len(problem.design)),
        penalty=removal.penalty,
    )
    return removal, batch


def _refine(problem: Problem, full: FullFit, rows: Ints) -> tuple[Floats, Bools]:
    removal, batch = without_each(problem, full, rows)
    # A step of length 1, in the metric without the row, moves its log-odds by at most this.
    reach = np.sqrt(removal.leverages * removal.growth) + 1e-300
    contractions = _expected_contractions(removal)
    doubt = np.where(contractions < 1, reach * removal.lengths * contractions, np.inf)
    allowed = np.minimum(_allowed_error(_stepped_scores(removal), removal.labels, doubt), 1e-2)
    coefs, converged = solve_without(removal, batch, allowed / reach)
    return removal.moves(coefs.reshape(len(rows), -1)), converged


def solve_without(
    removal: Removal, batch: Problem, lengths: Floats | float
) -> tuple[Floats, Bools]:
    """Each refit's coefficients to within a length, and whether they got there."""
    stop = Stopping(
        lambda steps, gradients: np.sqrt(np.abs(np.vecdot(steps, gradients))),
        lengths,
        _MOST_PASSES,
        _expected_contractions(removal),
        removal.lengths,
    )
    start = removal.full.coefs + removal.steps.reshape(-1, *batch.shape)
    return descend(batch, start, removal.precondition, stop)


def _expected_contractions(removal: Removal) -> Floats:
    return np.minimum(2 * removal.contractions, 3.0)
