"""The held-out loss of ridge models around the C that was chosen or given."""

from dataclasses import dataclass, replace

import numpy as np

from logitfold.arrays import Floats, Ints, spread
from logitfold.assess.losses import weighted_mean
from logitfold.errors import ConvergenceError
from logitfold.model.dataset import Dataset
from logitfold.model.inner_folds import inner_folds
from logitfold.model.resampling.held_out import hold_out_folds
from logitfold.model.settings import Settings
from logitfold.progress import listening, tracked
from logitfold.tables.lazy import is_lazy

_FACTORS = 10 ** np.arange(-2, 2.1, 0.5)
_MOST_ROWS = 50_000


@dataclass(frozen=True)
class Neighbours:
    """The mean log loss at each `C`, over so many `folds` of so many `rows`."""

    C: Floats
    losses: Floats
    folds: int
    rows: int


def neighbours_of(settings: Settings, dataset: Dataset, C: float) -> Neighbours:
    """Cross-validate two decades either side of `C`, on a sample of a large table."""
    if len(dataset) > _MOST_ROWS or is_lazy(dataset.columns):
        # The best C describes the size of the coefficients, so it changes little with the rows.
        rows = spread(len(dataset), _MOST_ROWS)
        dataset = replace(dataset.take(rows), columns=dataset.columns.take(rows))
    folds, grid, losses = inner_folds(settings, dataset), C * _FACTORS, []
    for each in tracked("Trying other C", grid.tolist(), len(grid)):
        with listening(None):
            losses.append(_held_out_loss(replace(settings, C=each), dataset, folds))
    return Neighbours(grid, np.array(losses), int(folds.max()) + 1, len(dataset))


def _held_out_loss(settings: Settings, dataset: Dataset, folds: Ints) -> float:
    try:
        logs = hold_out_folds(settings, dataset, folds).log_probabilities
    except ConvergenceError:  # the penalty is too weak for this table: a gap in the curve
        return np.nan
    losses = -logs[np.arange(len(dataset)), dataset.labels]
    # A row whose class its training set lacks costs infinity at every C, and so says nothing.
    weights = np.isfinite(losses) * (1.0 if dataset.weights is None else dataset.weights)
    return float(weighted_mean(losses, weights)) if weights.any() else np.nan
