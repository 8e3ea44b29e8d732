"""All that a gradient trainer needs in order to go on exactly where it stopped."""

from typing import NamedTuple

from logitfold.arrays import Floats

LARGEST_WEIGHT = 1e150  # times the largest value, this is still finite


class Checkpoint(NamedTuple):
    weights: Floats
    """The latest weights and their average, each as rows by terms, in the units of the steps."""
    moments: Floats
    """For each number: the weight observed, the mean, the sum of squares about it, low and high."""
    class_totals: Floats
    counts: Floats
    """Laid out as `solve.steps.COUNTS`. Every random order follows from the seed and the epoch."""

    def copy(self) -> "Checkpoint":
        return Checkpoint(*(part.copy() for part in self))
