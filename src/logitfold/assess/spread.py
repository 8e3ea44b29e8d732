"""How much a mean over rows would vary from sample to sample.

Rows or groups are counted, never total weight: ten times the weights is no more evidence.
"""

from dataclasses import dataclass

import numpy as np

from logitfold.arrays import Floats, Ints
from logitfold.assess.losses import weighted_mean


@dataclass(frozen=True)
class Spread:
    """A mean, its variance and third cumulant, and the effective rows and units behind it."""

    mean: float
    variance: float
    third: float
    rows: float
    units: float


def spread_of(values: Floats, weights: Floats | None, units: Ints | None) -> Spread:
    """Summarise a weighted mean whose independent parts are `units`, or rows if that is None."""
    mean = float(weighted_mean(values, weights))
    rows, independent = effective_sizes(len(values), weights, units)
    if not np.isfinite(mean):
        return Spread(mean, np.inf, 0.0, rows, independent)
    parts = by_unit(influence_of(values, weights), units)
    variance = sum_of_squares(parts) * independent / max(independent - 1, 0.5)
    return Spread(
        mean, variance, float(np.einsum("i,i,i->", parts, parts, parts)), rows, independent
    )


def influence_of(values: Floats, weights: Floats | None) -> Floats:
    """Each row's share in the weighted mean's deviation; NaN if the mean is not finite."""
    mean = weighted_mean(values, weights)
    influence = values - (mean if np.isfinite(mean) else np.nan)
    if weights is None:
        influence /= len(values)
    else:
        influence[weights == 0] = 0
        influence *= weights / weights.sum()
    return influence


def effective_sizes(rows: int, weights: Floats | None, units: Ints | None) -> tuple[float, float]:
    """The effective numbers of rows and of independent units."""
    count = float(rows) if weights is None else effective_count(weights)
    return count, count if units is None else effective_count(np.bincount(units, weights))


def effective_count(weights: Floats | Ints) -> float:
    """Kish's number of equally weighted rows that would be as informative."""
    total = weights.sum()
    if not total:
        return 0.0
    shares = weights / total
    return 1 / sum_of_squares(shares)


def sum_of_squares(values: Floats) -> float:
    """Summed without BLAS, whose rounding would depend on the number of threads."""
    return float(np.einsum("i,i->", values, values))


def by_unit(influence: Floats, units: Ints | None) -> Floats:
    """Sum the rows' influences within each unit."""
    return influence if units is None else np.bincount(units, influence).astype(float, copy=False)
