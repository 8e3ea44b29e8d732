"""Products in which each row meets only its own part, such as its fold, and not all the others."""

import numpy as np

from logitfold.arrays import Floats, Ints, frozen
from logitfold.compiled import compiled
from logitfold.design.block import Block


def own_fit_scores(coefs: Floats, block: Block, fits: Ints) -> Floats:
    """Classes by rows: each row's scores under the one fit that `fits` names for it."""
    return _own_scores(block, frozen(coefs), frozen(fits, np.int32))


def sums_by_part(block: Block, weights: Floats, parts: Ints, count: int) -> Floats:
    """The weighted sums, and sums of squares, of each term: 2 by parts by terms."""
    return _sums(block, frozen(weights), frozen(parts, np.int32), count)


@compiled
def _own_scores(block: Block, coefs: Floats, fits: Ints) -> Floats:
    dense, starts, terms, values, width, intercept = block
    scores = np.zeros((coefs.shape[1] + 1, len(fits)))
    for contrast in range(coefs.shape[1]):
        for row in range(len(fits)):
            fit = fits[row]
            total = coefs[fit, contrast, width - 1] if intercept else 0.0
            for term in range(dense.shape[1]):
                total += dense[row, term] * coefs[fit, contrast, term]
            if len(starts):
                for entry in range(starts[row], starts[row + 1]):
                    total += values[entry] * coefs[fit, contrast, terms[entry]]
            scores[contrast + 1, row] = total
    return scores


@compiled
def _sums(block: Block, weights: Floats, parts: Ints, count: int) -> Floats:
    dense, starts, terms, values, width, intercept = block
    sums = np.zeros((2, count, width))
    for row in range(len(parts)):
        part, weight = parts[row], weights[row]
        for term in range(dense.shape[1]):
            value = dense[row, term]
            sums[0, part, term] += weight * value
            sums[1, part, term] += weight * value * value
        if len(starts):
            for entry in range(starts[row], starts[row + 1]):
                sums[0, part, terms[entry]] += weight * values[entry]
                sums[1, part, terms[entry]] += weight * values[entry] ** 2
        if intercept:
            sums[0, part, width - 1] += weight
            sums[1, part, width - 1] += weight
    return sums
