"""A table's terms exactly as they are penalised, stored term by term.

The lasso and the row space cannot move preprocessing into the penalty, so they work on this copy.
Gaps take the mean and numbers are scaled. The intercept absorbs any shift, so dense numbers are
centred on their medians, which outliers cannot move, and sparse ones are not filled in.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.sparse import csr_array

from logitfold.arrays import Floats, Ints, frozen
from logitfold.compiled import compiled
from logitfold.design.block import Block
from logitfold.design.matrix import Design
from logitfold.tables.columns import Columns


class Terms(NamedTuple):
    """The design's terms in its own order. The intercept, if any, is the last sparse term."""

    dense: Floats
    """The first terms, by rows."""
    starts: Ints
    """Where each other term begins in `rows` and `values`."""
    rows: Ints
    values: Floats

    @property
    def width(self) -> int:
        return len(self.dense) + len(self.starts) - 1

    def sparse(self) -> Any:
        """The sparse terms by rows, as a SciPy array."""
        parts = self.values, self.rows.view(np.int32), self.starts
        return csr_array(parts, shape=(len(self.starts) - 1, self.dense.shape[1]))

    def stored(self, chosen: Ints) -> int:
        """How many values the chosen terms hold."""
        sparse = chosen[chosen >= len(self.dense)] - len(self.dense)
        flags = (self.starts[sparse + 1] - self.starts[sparse]).sum()
        return int(flags + (len(chosen) - len(sparse)) * self.dense.shape[1])


@dataclass(frozen=True)
class Scaling:
    """What a training set's preprocessing does to the terms of its design."""

    design: Design
    factors: Floats
    """What multiplies each term: 0 for one that can have no effect."""
    fills: Floats
    """What stands for a gap in each number, in the design's shifted units."""
    offsets: Floats
    """What is subtracted from each number, beyond the design's own shift."""

    def terms(self, columns: Columns) -> Terms:
        """Standardise the training rows, or any others."""
        encoding = self.design.encoding
        centres = encoding.centres + self.offsets
        encoding = replace(encoding, fills=encoding.fills + self.fills)
        if not columns.is_sparse:
            return _by_term(replace(encoding, centres=centres).block(columns), self.factors)
        if len(shifted := np.flatnonzero(centres)):
            columns = replace(columns, numbers=_stored_in_full(columns.numbers, shifted))
        gaps = bool(np.isnan(columns.numbers.data).any())
        return _by_term(encoding.block(columns, gaps), self.factors)

    def on_design(self, coefs: Floats) -> Floats:
        """Coefficients of the standardised terms, as those of the design's own."""
        count, gapped = self.design.encoding.numbers, self.design.encoding.gapped
        coefs = coefs * self.factors
        coefs[:, count : count + len(gapped)] += coefs[:, gapped] * self.fills[gapped]
        coefs[:, -1] -= coefs[:, :count] @ self.offsets
        return coefs

    @cached_property
    def sizes(self) -> Floats:
        """Each standardised term's weighted sum of squares, about its mean if it is a number."""
        design = self.design
        squares = design.squares.copy()
        if design.encoding.intercept:
            squares[: design.encoding.numbers] = design.moments.spreads[0]
        return squares * self.factors**2


def scaling_of(design: Design, standardize: bool) -> Scaling:
    encoding, moments, source = design.encoding, design.moments, design.source
    count, means = encoding.numbers, moments.means[0]
    factors = 1.0 * (design.squares > 0)
    if standardize:
        factors[:count] /= np.sqrt(moments.variances[0])
    if encoding.intercept:
        factors[:count] *= ~design.summary.is_constant
    fills = np.zeros(count)
    fills[encoding.gapped] = means[encoding.gapped]
    is_sparse = source.take(np.arange(1)).is_sparse
    offsets = (design.summary.centres - encoding.centres) * (encoding.intercept and not is_sparse)
    return Scaling(design, factors, fills, offsets)


def _stored_in_full(matrix: Any, columns: Ints) -> Any:
    """The same sparse matrix with explicit zeros in some columns, so that they can be shifted."""
    rows, found = matrix.shape[0], matrix.tocoo()
    places = (
        np.concatenate([found.row, np.arange(rows).repeat(len(columns))]),
        np.concatenate([found.col, np.tile(columns, rows)]),
    )
    values = np.concatenate([found.data, np.zeros(rows * len(columns))])
    return type(matrix)((values, places), shape=matrix.shape)


def _by_term(block: Block, factors: Floats) -> Terms:
    leading = block.dense.shape[1]
    counts = np.bincount(block.terms.view(np.int32), minlength=block.width)[leading:]
    if block.intercept:
        counts[-1] = block.rows
    starts = np.concatenate([[0], counts.cumsum()])
    dense = np.empty((leading, block.rows))
    rows, values = np.empty(starts[-1], np.uint32), np.empty(starts[-1])
    _transpose(block, frozen(factors), starts[:-1].copy(), dense, rows, values)
    return Terms(frozen(dense), frozen(starts, np.intp), frozen(rows, np.uint32), frozen(values))


@compiled
def _transpose(
    block: Block, factors: Floats, ends: Ints, dense: Floats, rows: Ints, values: Floats
) -> None:
    count, leading = block.dense.shape
    for first in range(0, count, 32):  # a band of rows stays in the cache
        for term in range(leading):
            for row in range(first, min(first + 32, count)):
                dense[term, row] = block.dense[row, term] * factors[term]
    for row in range(count):
        if len(block.starts):
            for entry in range(block.starts[row], block.starts[row + 1]):
                term = block.terms[entry]
                place = ends[term - leading]
                rows[place], values[place] = row, block.values[entry] * factors[term]
                ends[term - leading] = place + 1
        if block.intercept:
            rows[ends[-1] + row], values[ends[-1] + row] = row, 1.0


@compiled
def combine(terms: Terms, places: Ints, coefs: Floats, scores: Floats) -> None:
    """Add X b to `scores`, which is classes by rows. A place is `class * width + term`."""
    dense, starts, rows, values = terms
    width = len(dense) + len(starts) - 1
    for index in range(len(places)):
        coef, term, out = coefs[index], places[index] % width, scores[places[index] // width]
        if coef == 0:
            continue
        if term < len(dense):
            column = dense[term]
            for row in range(len(out)):
                out[row] += coef * column[row]
        else:
            term -= len(dense)
            for entry in range(np.uintp(starts[term]), np.uintp(starts[term + 1])):
                out[rows[entry]] += coef * values[entry]


@compiled
def correlate(terms: Terms, places: Ints, residuals: Floats) -> Floats:
    """X' r at some places, for residuals that are classes by rows."""
    dense, starts, rows, values = terms
    width = len(dense) + len(starts) - 1
    products = np.empty(len(places))
    for index in range(len(places) - 1, -1, -1):  # the terms that `combine` left in the cache first
        total, term, own = 0.0, places[index] % width, residuals[places[index] // width]
        if term < len(dense):
            column = dense[term]
            for row in range(len(own)):
                total += own[row] * column[row]
        else:
            term -= len(dense)
            for entry in range(np.uintp(starts[term]), np.uintp(starts[term + 1])):
                total += own[rows[entry]] * values[entry]
        products[index] = total
    return products


@compiled
def gather(terms: Terms, chosen: Ints, first: int, factors: Floats) -> Floats:
    """Some terms by consecutive rows from `first`, as a dense matrix with its rows scaled."""
    dense, starts, rows, values = terms
    count = len(factors)
    tile = np.zeros((len(chosen), count))
    for index in range(len(chosen)):
        term, out = chosen[index], tile[index]
        if term < len(dense):
            column = dense[term, first : first + count]
            for row in range(count):
                out[row] = column[row] * factors[row]
            continue
        entry, end = starts[term - len(dense)], starts[term - len(dense) + 1]
        above = end
        while entry < above:  # bisect to the first row of the tile
            middle = (entry + above) // 2
            entry, above = (middle + 1, above) if rows[middle] < first else (entry, middle)
        while entry < end and rows[entry] < first + count:
            out[rows[entry] - first] = values[entry] * factors[rows[entry] - first]
            entry += 1
    return tile
