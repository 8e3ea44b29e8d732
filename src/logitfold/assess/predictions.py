"""Held-out predictions, the raw material of every figure."""

from dataclasses import dataclass, field

import numpy as np

from logitfold.arrays import Floats, Ints
from logitfold.notes import Note


@dataclass(frozen=True, eq=False)
class Predictions:
    """One run of a method: an entry each time that a row was held out.

    `units` numbers the independent units (groups, or rows that were held out more than once), and
    is None where every entry is its own. `folds` says which fit made each entry, and is None
    where one fit made them all. `rows` gives each entry's row, and is None where entries are the
    rows in order. `one_unit_each` marks leave-one-out, of rows or of groups. `are_probabilities`
    is false for a classifier that gives only scores, and `follows_class_shares` for one that
    ignores how common each class is.
    """

    log_probabilities: Floats
    labels: Ints
    weights: Floats | None = None
    units: Ints | None = None
    folds: Ints | None = None
    rows: Ints | None = None
    C: Floats | None = None
    notes: tuple[Note, ...] = ()
    counts: dict[str, int] = field(default_factory=dict)
    one_unit_each: bool = False
    are_probabilities: bool = True
    follows_class_shares: bool = True
    n_jobs: int | None = 1
    """The threads that its figures may use."""

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def class_count(self) -> int:
        return int(self.log_probabilities.shape[1])

    @property
    def fold_count(self) -> int:
        return 1 if self.folds is None else int(self.folds.max()) + 1

    def class_totals(self) -> Floats:
        """The weight of each class."""
        return np.bincount(self.labels, self.weights, self.class_count).astype(float)

    def row_weights(self) -> Floats:
        """The weights, as a view of ones where there are none."""
        return np.broadcast_to(1.0, len(self)) if self.weights is None else self.weights
