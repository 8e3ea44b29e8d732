"""The order in which an epoch visits the rows. It depends only on the seed and the epoch."""

import numpy as np

from logitfold.arrays import Ints
from logitfold.compiled import compiled, inlined

SHUFFLED, GIVEN, ONCE, BOOK = range(4)

_STRIDE = np.uint64(0x9E3779B97F4A7C15)


@inlined
def _scramble(bits: np.uint64) -> np.uint64:
    """The output function of the SplitMix64 generator."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@compiled
def arrange(visits: Ints, order: int, seed: int, epoch: int) -> None:
    """Fill `visits` with the row of each of the epoch's places."""
    rows = len(visits)
    state = _scramble(_scramble(np.uint64(seed)) + np.uint64(0 if order == ONCE else epoch))
    for place in range(rows):
        visits[place] = place
        if order == GIVEN:
            continue
        state += _STRIDE
        # The book takes a position in a shrinking pool for a row number.
        choices = rows - place if order == BOOK else place + 1
        drawn = (_scramble(state) >> np.uint64(32)) * np.uint64(choices) >> np.uint64(32)
        if order == BOOK:
            visits[place] = drawn
        else:
            visits[place] = visits[drawn]
            visits[drawn] = place
