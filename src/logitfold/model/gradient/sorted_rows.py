"""Rows that come sorted by class: how that is noticed, and how the intercepts are repaired.

While only one class comes, steps drive the intercepts towards it, and the log loss can end far
above that of guessing. The slopes suffer much less. So the intercepts are then taken from the
classes' means, as in discriminant analysis: midway between two means, the odds are those of the
classes' totals.
"""

import numpy as np

from logitfold.arrays import Floats, Ints
from logitfold.compiled import compiled
from logitfold.design.block import Block
from logitfold.model.gradient.checkpoint import Checkpoint
from logitfold.notes import Note
from logitfold.solve.gradient.counts import CHANGES, LAST_CLASS, ROWS, TOTAL
from logitfold.solve.gradient.rows import add_row

_FEW_CHANGES = 0.25  # of those that shuffled rows would bring
_LEAST_EXPECTED = 20  # with fewer changes to expect, so few could be chance

SORTED = Note(
    "one-class",
    "The rows came in long runs of one class. Gradient steps lean towards the rows that came last, "
    "so shuffle rows that are sorted by class.",
)


def count_changes(counts: Floats, labels: Ints, totals: Floats) -> None:
    """Count how often the class changes from row to row, with the chunk itself shuffled."""
    total = totals.sum()
    counts[CHANGES] += max(total - totals @ (totals / total), 0.0)
    counts[CHANGES] += (labels[0] != counts[LAST_CLASS]) * total / len(labels)
    counts[LAST_CLASS] = labels[-1]


def is_sorted(state: Checkpoint) -> bool:
    rows, total, changes = (state.counts.item(index) for index in (ROWS, TOTAL, CHANGES))
    if changes > _FEW_CHANGES * total:
        return False
    shares = state.class_totals / total
    rate = 1 - shares @ shares
    return bool(rate * rows >= _LEAST_EXPECTED and changes < _FEW_CHANGES * rate * total)


def intercepts_from_means(coefs: Floats, state: Checkpoint, class_weights: Floats) -> Floats:
    """For slopes in the data's units. A class that has not come yet counts as half a row."""
    totals, counts = state.class_totals, state.counts
    seen = totals > 0
    means = state.class_sums[seen, :-1] / totals[seen, None]
    slopes = coefs[:, :-1] if len(coefs) > 1 else np.outer([0, 1], coefs[0, :-1])
    scores = np.empty((len(totals), len(totals)))  # each class's score at each class's mean
    scores[:, seen] = slopes @ means.T
    scores[:, ~seen] = (scores[:, seen] @ totals[seen] / counts[TOTAL])[:, None]
    own = scores.diagonal()
    midpoints = (own[:, None] + scores - scores.T - own) / 2
    priors = np.log(np.where(seen, totals, counts[TOTAL] / counts[ROWS] / 2) * class_weights)
    intercepts = priors - priors.mean() - midpoints.mean(axis=1)
    return intercepts if len(coefs) > 1 else np.diff(intercepts)


@compiled
def add_by_class(block: Block, labels: Ints, weights: Floats, units: Floats, sums: Floats) -> None:
    """Add each row, but for its constant, to the sums of its class."""
    owed = np.zeros((2, len(sums)))
    for row in range(len(labels)):
        weight = weights[row] if len(weights) else 1.0
        add_row(block, row, units, sums, owed, labels[row], weight, 0.0)
