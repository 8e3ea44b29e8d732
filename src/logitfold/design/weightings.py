"""A fold, a left-out row or group, and a bootstrap draw are all weightings of the same rows."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from logitfold.arrays import Bools, Floats, Ints
from logitfold.design.block import Block
from logitfold.design.matrix import Design
from logitfold.design.moments import CANCELLED, Moments, moments_from_sums
from logitfold.design.parts import sums_by_part
from logitfold.tables.rows import sliced

_THIN_SHARE = 0.3


@dataclass(frozen=True)
class Weightings:
    """In fit f, row i counts `weights[i] * counts[parts[i], f]` times."""

    weights: Floats | None
    parts: Ints | None
    counts: Floats
    """Parts by fits. With no `parts`, every row is in the first."""

    def __len__(self) -> int:
        return self.counts.shape[1]

    def select(self, fits: Ints | slice) -> Weightings:
        return Weightings(self.weights, self.parts, self.counts[:, fits])

    def take(self, rows: Ints) -> Weightings:
        weights, parts = sliced([self.weights, self.parts], rows)
        return Weightings(weights, parts, self.counts)

    def class_totals(self, labels: Ints, classes: int) -> Floats:
        """Classes by fits."""
        cells = labels if self.parts is None else self.parts.astype(np.intp) * classes + labels
        totals = np.bincount(cells, self.weights, len(self.counts) * classes)
        return totals.reshape(-1, classes).T @ self.counts


def whole_table(weights: Floats | None) -> Weightings:
    return Weightings(weights, None, np.ones((1, 1)))


def leaving_out_rows(weights: Floats | None, rows: Ints, count: int) -> Weightings:
    """One fit for each of `rows`, in a table of `count` rows."""
    parts = np.full(count, len(rows), np.int32)
    parts[rows] = np.arange(len(rows))
    return Weightings(weights, parts, 1 - np.eye(len(rows) + 1, len(rows)))


@dataclass(frozen=True)
class TrainingSets:
    """What preprocessing would learn from each weighting."""

    moments: Moments
    unseen: Bools
    """Fits by terms: a number or level that is 0 in every training row, and so has no effect."""
    inaccurate: Bools
    """A column is far from the table's centre in this training set, so it needs its own design."""
    thin: Bools
    """This training set has lost most of what the table knows about some term."""


def describe_training_sets(design: Design, weightings: Weightings) -> TrainingSets:
    """Sum over each set's own rows, since subtracting a held-out outlier would lose every digit."""
    work = partial(_weighted_sums, weightings.counts)
    totals, sums, squares = design.blocks.sum(work, weightings.weights, weightings.parts)
    totals, sums, squares = totals[:, None], sums.T, squares.T
    count, gapped = design.encoding.numbers, design.encoding.gapped
    observed = np.repeat(totals, count, axis=1)
    observed[:, gapped] -= sums[:, count : count + len(gapped)]
    moments = moments_from_sums(totals, observed, sums[:, :count], squares[:, :count])
    varies = ~design.summary.is_constant
    inaccurate = (moments.spreads < CANCELLED * squares[:, :count]) & varies
    thin = squares < _THIN_SHARE * design.squares * (totals / design.summary.total)
    moments = replace(moments, spreads=moments.spreads * varies)
    unseen = squares == 0
    unseen[:, count : count + len(gapped)] = False  # a gap still has to take the mean
    return TrainingSets(moments, unseen, inaccurate.any(axis=1), thin.any(axis=1))


def _weighted_sums(
    counts: Floats, block: Block, weights: Floats | None, parts: Ints | None
) -> tuple[Floats, Floats, Floats]:
    weights = np.ones(block.rows) if weights is None else weights
    parts = np.zeros(block.rows, np.int32) if parts is None else parts
    if len(counts) <= 2 * counts.shape[1]:  # few parts, as with folds: visit each row once
        sums, squares = sums_by_part(block, weights, parts, len(counts))
        totals = np.bincount(parts, weights, len(counts))
        return totals @ counts, sums.T @ counts, squares.T @ counts
    each = counts[parts] * weights[:, None]
    return each.sum(axis=0), block.transposed_times(each), block.squared().transposed_times(each)
