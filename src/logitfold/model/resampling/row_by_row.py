"""Leave-one-out for a ridge model, with class weights and C decided without the held-out row."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from logitfold.arrays import Floats, Ints
from logitfold.model.posing import class_weights
from logitfold.model.resampling.shared_fits import SharedFits
from logitfold.solve.evidence import Search, grid_C
from logitfold.solve.leave_out.influence import FullFit, fit_in_full
from logitfold.solve.leave_out.nested_evidence import NestedSearch
from logitfold.solve.leave_out.refine import UNSOLVED, leave_out
from logitfold.solve.problem import Problem

_FEW_ROWS = 4  # too few to repay a full fit of their own


def step_and_refine(shared: SharedFits) -> tuple[Floats, Floats, Ints]:
    """Each row's held-out scores, its C, and how it was solved, which may be `UNSOLVED`."""
    count = len(shared.dataset)
    scores, C = np.zeros((count, len(shared.dataset.classes))), np.full(count, np.nan)
    outcomes = np.full(count, UNSOLVED, np.int8)
    for problem, cohort in _cohorts(shared):
        for value, full, rows in _by_C(shared, problem, cohort):
            if full is not None:
                where = slice(None) if len(rows) == count else rows
                scores[where], outcomes[where] = leave_out(problem.at(value), full, rows)
                C[where] = value
    return scores, C, outcomes


def _cohorts(shared: SharedFits) -> Iterator[tuple[Problem, Ints]]:
    """Rows whose training sets have the same class weights, and the problem with those weights."""
    dataset, whole = shared.dataset, shared.whole
    labels, totals = dataset.labels, dataset.class_totals()
    weights = 1.0 if dataset.weights is None else dataset.weights
    # Leaving out the last of a class, or nearly all of its weight, is another problem altogether.
    rows = np.flatnonzero(weights < (totals * (1 - 1e-6))[labels])
    if shared.settings.class_weight != "balanced":
        yield whole, rows
        return
    weights = np.broadcast_to(weights, len(labels))
    rows = rows[np.lexsort((weights[rows], labels[rows]))]
    edges = np.flatnonzero(np.diff(labels[rows]) | (np.diff(weights[rows]) != 0)) + 1
    for cohort in np.split(rows, edges):
        if len(cohort) >= _FEW_ROWS:
            left = totals[:, None].copy()
            left[labels[cohort[0]]] -= weights[cohort[0]]
            balanced = class_weights(shared.settings, dataset, left)
            yield replace(whole, class_weights=balanced, class_totals=left), cohort


def _by_C(
    shared: SharedFits, problem: Problem, rows: Ints
) -> Iterator[tuple[float, FullFit | None, Ints]]:
    """Rows whose training sets have the same C, and the full fit at that C."""
    settings, start = shared.settings, shared.fit.coefs
    if settings.C != "auto":
        yield settings.C, fit_in_full(problem, settings.standardize, start), rows
        return
    whole = Search(problem, start[None], shared.guide)
    search = NestedSearch(
        problem, settings.standardize, rows, settings.class_weight == "balanced", whole
    )
    points = search.choose()
    for point in np.unique(points[~search.unsettled]).tolist():
        yield (
            float(grid_C(point)),
            search.full_fit(point),
            rows[(points == point) & ~search.unsettled],
        )
