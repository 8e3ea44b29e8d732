"""The training rows on which the loss along a run is worked out."""

from typing import NamedTuple

import numpy as np

from logitfold.arrays import Floats, Ints, frozen, spread
from logitfold.design.block import Block
from logitfold.solve.loss import loss_terms, scores_of

_SAMPLE_VALUES = 300_000
_SAMPLE_ROWS = 200, 5_000


class Sample(NamedTuple):
    """A copy of the training rows, or of an even spread of them if they are many."""

    block: Block
    centres: Floats
    labels: Ints
    weights: Floats

    def losses(self, records: Floats) -> Floats:
        """The mean log loss of each record of weights in the data's units."""
        coefs = records.copy() if records.shape[1] == 1 else records[:, 1:] - records[:, :1]
        coefs[..., -1] += coefs[..., : len(self.centres)] @ self.centres
        scores = (scores_of(self.block, record) for record in coefs)
        return np.array([loss_terms(each, self.labels, self.weights)[0] for each in scores])


def sample_of(block: Block, centres: Floats, labels: Ints, weights: Floats) -> Sample:
    fitting = _SAMPLE_VALUES * block.rows // (block.dense.size + block.values.size + 1)
    rows = spread(block.rows, min(max(fitting, _SAMPLE_ROWS[0]), _SAMPLE_ROWS[1]))
    weights = weights[rows] if len(weights) else np.ones(len(rows))
    return Sample(
        block.take(rows), centres, frozen(labels[rows], np.int32), weights / weights.sum()
    )
