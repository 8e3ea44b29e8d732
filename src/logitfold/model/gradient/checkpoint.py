"""All that a gradient trainer needs in order to go on exactly where it stopped."""

from typing import NamedTuple

import numpy as np

from logitfold.arrays import Floats, Ints

LARGEST_WEIGHT = 1e150  # times the largest value, this is still finite


class Checkpoint(NamedTuple):
    weights: Floats
    """The latest weights and their average, each as rows by terms, in the units of the steps."""
    moments: Floats
    """Each number's observed weight, sum of squares about the mean, mean, low and high."""
    class_totals: Floats
    class_sums: Floats
    """Classes by terms: the weighted sum of each class's rows, in the data's units."""
    counts: Floats
    """Laid out as `solve.gradient.counts.COUNTS`. The seed and the epoch fix every order."""

    def widened(self, width: int, places: Ints | slice) -> Checkpoint:
        """With the terms at `places` among new ones, which start at 0."""
        if width == self.weights.shape[2]:
            return self
        weights = np.zeros((*self.weights.shape[:2], width))
        sums = np.zeros((len(self.class_sums), width))
        weights[..., places], sums[:, places] = self.weights, self.class_sums
        return self._replace(weights=weights, class_sums=sums)

    def copy(self) -> Checkpoint:
        return Checkpoint(*(part.copy() for part in self))
