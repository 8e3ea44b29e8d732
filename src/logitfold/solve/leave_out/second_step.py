"""A second leave-one-out step from the loss's third derivatives, with its own bound.

The tensor takes a few passes to build. After that a row costs the cube of the number of
coefficients, however many rows the table has, while an exact gradient costs a whole pass.
"""

from functools import partial
from itertools import combinations_with_replacement, permutations
from typing import NamedTuple

import numpy as np

from logitfold.arrays import Floats, Ints
from logitfold.design.block import Block
from logitfold.solve.leave_out.influence import FullFit, Removal, each_removal
from logitfold.solve.loss import curvature, probabilities_of, scores_of
from logitfold.solve.problem import Problem

LARGEST_TENSOR = 160  # coefficients on each side
_TILE_VALUES = 1 << 17


class Skew(NamedTuple):
    tensor: Floats
    """Third derivatives of the loss, for coefficients flattened class by class."""
    bending: Floats
    """The loss's Hessian with each row weighted by the square of its leverage."""


def second_step_pays(problem: Problem, rows: int) -> bool:
    """Whether second steps for so many rows cost much less than one exact gradient each."""
    dense, sparse = problem.design.values_per_row
    contrasts = problem.shape[0]
    exact = len(problem.design) * contrasts * (1 + dense / 13 + sparse / 4)
    triples = contrasts * (contrasts + 1) * (contrasts + 2) / 6
    per_gram = len(problem.design) * (30 + 2 * dense + dense**2 / 40 + sparse**2)
    building = triples * ((dense + sparse + 1) * per_gram + 5e4 * problem.shape[1])
    stepping = 2_000 + problem.size**3 / 45
    return problem.size <= LARGEST_TENSOR and building + rows * stepping < 0.4 * rows * exact


def measure_skew(problem: Problem, full: FullFit) -> Skew:
    corners, bending = problem.design.blocks.sum(partial(_skew, full), *problem.row_vectors[:2])
    contrasts, width = problem.shape
    triples = np.zeros((contrasts,) * 3, int)
    for index, classes in enumerate(_triples(contrasts)):
        for order in permutations(classes):
            triples[order] = index
    least, middle, greatest = np.sort(np.indices((width,) * 3), axis=0)
    tensor = corners[:, greatest, middle, least][triples].transpose(0, 3, 1, 4, 2, 5)
    return Skew(tensor.reshape((problem.size,) * 3), bending)


def _triples(contrasts: int) -> list[tuple[int, ...]]:
    return list(combinations_with_replacement(range(contrasts), 3))


def _skew(
    full: FullFit, block: Block, labels: Ints, weights: Floats | None
) -> tuple[Floats, Floats]:
    """For each triple of classes, the entries whose first term is the greatest; and `bending`."""
    (leverages,) = each_removal(lambda rows: (rows.leverages,), full, block, labels, weights, None)
    weights = full.class_weights[labels] * (1.0 if weights is None else weights)
    probabilities = probabilities_of(scores_of(block, full.coefs))
    contrasts, width = full.coefs.shape
    cumulants = weights * [
        _third_cumulant(probabilities[1:], *each) for each in _triples(contrasts)
    ]
    corners = np.zeros((len(cumulants), width, width, width))
    for tile in np.array_split(np.arange(block.rows), 1 + block.rows * width // _TILE_VALUES):
        terms, shares = np.ascontiguousarray(block.take(tile).to_dense().T), cumulants[:, tile]
        for term, values in enumerate(terms):
            rows = slice(None) if term < block.dense.shape[1] else np.flatnonzero(values)
            earlier = terms[: term + 1, rows]
            weighted = (shares[:, rows] * values[rows])[:, None] * earlier
            corners[:, term, : term + 1, : term + 1] += weighted @ earlier.T
    return corners, curvature(block, probabilities, weights * leverages**2)


def _third_cumulant(chances: Floats, a: int, b: int, c: int) -> Floats:
    """The third derivative of a row's loss with respect to three of its scores."""
    p, q, r = chances[a], chances[b], chances[c]
    return p * (((a == b) - q) * ((a == c) - r) - q * ((b == c) - r))


def second_step(skew: Skew, removal: Removal) -> tuple[Floats, Floats]:
    """The further move in each row's own scores, and a bound on the error that is then left."""
    full, steps, lengths = removal.full, removal.steps, removal.lengths
    gradients = _half_contracted(skew.tensor, steps) - _own_share(removal)
    if full.moving_terms:
        shaped = steps.reshape(-1, *full.coefs.shape)
        gradients += (removal.penalty.apply(shaped) - full.penalty.apply(shaped)).reshape(
            steps.shape
        )
    further = -removal.precondition(gradients)
    extra = np.sqrt(removal.growth * np.abs(np.vecdot(further, gradients)))
    cubic = removal.swell * lengths**2 * removal.bends_under(skew.bending, 2) / 6
    drift = removal.swell**2 * (removal.bends + full.radius * extra) + removal.slack
    remainder = cubic + extra * drift + full.noise * lengths
    return removal.moves(further), removal.bound_from(remainder, lengths - extra)


def _half_contracted(tensor: Floats, steps: Floats) -> Floats:
    """T(u, u) / 2 for each row's u, using each pair of coefficients once."""
    result = np.zeros(steps.shape)
    for index in range(steps.shape[1]):
        pairs = steps[:, : index + 1] * steps[:, index, None]
        pairs[:, index] /= 2
        result += pairs @ tensor[index, : index + 1]
    return result


def _own_share(removal: Removal) -> Floats:
    """What each left-out row itself adds to T(u, u) / 2."""
    chances, moves = removal.probabilities, removal.own_moves
    mean = np.vecdot(chances, moves)[:, None]
    variance = np.vecdot(chances, moves**2)[:, None] - mean**2
    forces = removal.loss_weights[:, None] * chances * ((moves - mean) ** 2 - variance) / 2
    return (forces[:, :, None] * removal.terms[:, None]).reshape(removal.steps.shape)
