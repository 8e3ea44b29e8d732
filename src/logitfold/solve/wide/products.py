"""The Hessian of the loss times some directions, a block of rows at a time."""

import numpy as np

from logitfold.arrays import Floats, frozen
from logitfold.compiled import compiled
from logitfold.design.block import Block, dense_block
from logitfold.solve.prefetch import prefetch

_AHEAD = 64  # stored values: enough to cover a fetch from the last cache


def hessian_product(
    directions: Floats, block: Block, weights: Floats, chances: Floats | None
) -> tuple[Floats]:
    """With two classes, `weights` already includes the probabilities."""
    if directions.shape[1] == 1 and len(block.values):
        dense = dense_block(block.dense, block.width, block.intercept)
        moves = dense.times(directions)
        product = _there_and_back(
            block, frozen(directions[:, 0]), frozen(weights.ravel()), moves[:, 0]
        )
        return (product[:, None] + dense.transposed_times(moves),)
    moves = block.times(directions).reshape(block.rows, weights.shape[1], -1)
    if chances is not None:
        moves -= np.vecdot(moves, chances[..., 1:])[..., None]
        moves *= chances[..., 1:]
    moves *= weights
    return (block.transposed_times(moves.reshape(block.rows, -1)),)


@compiled
def _there_and_back(block: Block, direction: Floats, weights: Floats, moves: Floats) -> Floats:
    """Add the sparse terms to `moves`, weight them, and return the sparse terms' products.

    Fetching a term is the whole cost, so its direction and its product lie side by side.
    """
    starts, terms, values = block.starts, block.terms, block.values
    pairs = np.zeros((block.width, 2))
    for term in range(block.width):
        pairs[term, 0] = direction[term]
    last = np.uintp(len(terms) - 1)
    for row in range(len(moves)):
        entries, move = range(np.uintp(starts[row]), np.uintp(starts[row + 1])), moves[row]
        for entry in entries:
            prefetch(pairs, 2 * np.intp(terms[min(entry + np.uintp(_AHEAD), last)]))
            move += values[entry] * pairs[terms[entry], 0]
        moves[row] = move = move * weights[row]
        for entry in entries:
            pairs[terms[entry], 1] += values[entry] * move
    return pairs[:, 1]
