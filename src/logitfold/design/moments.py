"""The means and variances that a training set would give each number column."""

from dataclasses import dataclass

import numpy as np

from logitfold.arrays import Bools, Floats

# A variance this small beside the sums that it came from has lost too many digits.
CANCELLED = 1e-6


@dataclass(frozen=True)
class Moments:
    """One row per training set, one column per number, in the design's shifted units."""

    totals: Floats
    """The weight of each training set, as a column."""
    observed: Floats
    """The weight of the rows that have a value."""
    means: Floats
    spreads: Floats
    """Weighted sums of squares about the means. Exactly 0 for a constant column."""

    @property
    def variances(self) -> Floats:
        """After gaps have taken the mean; 1 for a constant column."""
        return np.where(self.spreads > 0, self.spreads / self.totals, 1.0)

    def without(self, values: Floats, gaps: Bools | None, weights: Floats) -> tuple[Moments, Bools]:
        """One training set less each of some rows, and the rows where subtraction is not safe."""
        weights = weights[:, None]
        removed = weights if gaps is None else weights * ~gaps
        observed = self.observed - removed
        emptied = observed <= CANCELLED * self.observed
        distances = (values - self.means) * (self.spreads > 0)
        shifts = distances * (removed / np.where(emptied, 1.0, observed))
        spreads = self.spreads - shifts * distances * self.observed
        unsafe = (spreads < CANCELLED * self.spreads) | (emptied & (removed > 0))
        totals = np.maximum(self.totals - weights, CANCELLED * self.totals)
        return Moments(totals, observed, self.means - shifts, spreads), np.asarray(
            unsafe.any(axis=1)
        )


def moments_from_sums(totals: Floats, observed: Floats, sums: Floats, squares: Floats) -> Moments:
    means = sums / np.where(observed > 0, observed, 1.0)
    return Moments(totals, observed, means, np.maximum(squares - sums * means, 0.0))
