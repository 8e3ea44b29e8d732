"""Leave-one-out for a ridge model with few rows and many terms."""

import numpy as np

from logitfold.arrays import Floats, Ints
from logitfold.design.standardised import scaling_of
from logitfold.model.dataset import Dataset
from logitfold.model.posing import class_weights
from logitfold.model.settings import Settings
from logitfold.model.wide import has_few_rows, pose_reduced
from logitfold.progress import tracked
from logitfold.solve.leave_out.refine import REFINED, UNSOLVED
from logitfold.solve.problem import Problem
from logitfold.solve.wide.dual_rows import DualRows
from logitfold.solve.wide.rescaling import Rescaling
from logitfold.solve.wide.row_space import row_space


def leave_out_in_row_space(
    settings: Settings, dataset: Dataset, whole: Problem
) -> tuple[Floats, Floats, Ints] | None:
    """Each row's held-out scores, its C, and how it was solved. None where no row can be."""
    count, contrasts = len(dataset), whole.shape[0]
    # A gap's fill moves with every row left out, which no product of shared matrices follows.
    has_fills = len(whole.design.encoding.gapped) > 0
    if contrasts > 1 or has_fills or settings.unpenalised or not has_few_rows(count, contrasts):
        return None
    weights = np.ones(count) if dataset.weights is None else dataset.weights
    if not weights.all():
        return None
    totals = np.repeat(whole.class_totals, count, axis=1)
    totals[dataset.labels, np.arange(count)] -= weights
    # Leaving out the last of a class, or nearly all of its weight, is another problem altogether.
    lonely = (totals < 1e-6 * whole.class_totals).any(axis=0)
    scaling = scaling_of(whole.design, settings.standardize)
    space = row_space(scaling)
    if len(space.heavy):
        return None
    table = DualRows(
        pose_reduced(settings, dataset, space),
        space.kernel,
        Rescaling(scaling, space.terms, weights, settings.standardize),
        class_weights(settings, dataset, totals),
    )
    table.unsettled |= lonely
    C = table.choose() if settings.C == "auto" else np.full(count, float(settings.C))
    scores, values = np.zeros((count, 2)), np.unique(C[~table.unsettled])
    for value in tracked("Leave-one-out", values.tolist(), len(values)):
        rows = np.flatnonzero(np.equal(C, value) & ~table.unsettled)
        scores[rows, 1] = table.scores(value, rows)
    scores[table.unsettled] = 0.0
    return scores, C, np.where(table.unsettled, UNSOLVED, REFINED)
