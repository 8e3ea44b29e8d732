"""Running means and deviations, and the units that they give to gradient steps."""

import math

import numpy as np

from logitfold.arrays import Floats
from logitfold.compiled import compiled
from logitfold.design.summary import LARGEST_VALUE

OBSERVED, SPREADS, MEANS, LOWS, HIGHS = range(5)
OFFSETS, FACTORS = range(2)


def unit_scaling(width: int) -> Floats:
    """Offsets and factors that leave every term as it is."""
    scaling = np.zeros((2, width))
    scaling[FACTORS] = 1.0
    return scaling


@compiled
def absorb(
    moments: Floats, more: Floats, total: float, scaled: bool, centred: bool, scaling: Floats
) -> float:
    """Merge `more` into `moments`, and set the offset and the factor of each number.

    `total` is the weight of all the rows, old and new. Returns the mean squared length of a row's
    numbers and gap flags as the steps see them; or -1, with nothing changed, if a new mean is a
    gap or is too large.
    """
    for index in range(moments.shape[1]):
        if not abs(more[MEANS, index]) <= LARGEST_VALUE:
            return -1.0
    length = 0.0
    for index in range(moments.shape[1]):
        before, added = moments[OBSERVED, index], more[OBSERVED, index]
        if added > 0:
            share = added / (before + added)
            distance = more[MEANS, index] - moments[MEANS, index]
            moments[OBSERVED, index] += added
            moments[MEANS, index] += distance * share
            moments[SPREADS, index] += more[SPREADS, index] + distance**2 * before * share
            low, high = more[LOWS, index], more[HIGHS, index]
            moments[LOWS, index] = min(moments[LOWS, index], low) if before else low
            moments[HIGHS, index] = max(moments[HIGHS, index], high) if before else high
        mean, variance = moments[MEANS, index], moments[SPREADS, index] / total
        factor = 1 / math.sqrt(variance) if scaled and variance > LARGEST_VALUE**-2 else 1.0
        offset = mean if centred else 0.0
        scaling[OFFSETS, index], scaling[FACTORS, index] = offset, factor
        length += (variance + (mean - offset) ** 2) * factor**2
        length += 1 - moments[OBSERVED, index] / total
    return length
