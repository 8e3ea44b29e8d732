"""Scoring rows of plain numbers, with their checks, in one pass."""

from logitfold.arrays import Floats
from logitfold.compiled import compiled


@compiled
def score_plainly(numbers: Floats, limits: Floats, coefs: Floats, scores: Floats) -> bool:
    """Fill the last rows of `scores`. False means that a value is a gap, or is out of its range.

    `limits` holds each number's centre, floor and ceiling. A row of `coefs` ends in a constant.
    """
    rows, width = numbers.shape
    usual = 0
    for label in range(len(coefs)):
        place = len(scores) - len(coefs) + label
        for row in range(rows):
            total = 0.0
            for column in range(width):
                value = numbers[row, column]
                usual += (value >= limits[1, column]) & (value <= limits[2, column])
                total += (value - limits[0, column]) * coefs[label, column]
            scores[place, row] = total + coefs[label, width]
    return usual == len(coefs) * numbers.size
