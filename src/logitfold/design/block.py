"""A block of the design matrix, and the three products that solvers need: X B, X' R and X' D X.

The terms are laid out as `[numbers, gap flags, level flags, intercept]`. Dense numbers are a
matrix; flags and sparse numbers are compressed rows; the intercept is not stored.
"""

from typing import NamedTuple

import numpy as np

from logitfold.arrays import Floats, Ints, frozen
from logitfold.compiled import compiled

_TILE_ROWS = 2048


class Block(NamedTuple):
    dense: Floats
    """Rows by the first terms."""
    starts: Ints
    """Where each row begins in `terms` and `values`. Empty if the block has no sparse part."""
    terms: Ints
    values: Floats
    width: int
    intercept: bool

    @property
    def rows(self) -> int:
        return len(self.dense)

    def times(self, matrix: Floats) -> Floats:
        """X B."""
        product = np.empty((self.rows, matrix.shape[1]))
        multiply(self, 0, self.rows, frozen(matrix), product)
        return product

    def transposed_times(self, matrix: Floats) -> Floats:
        """X' R."""
        product = np.zeros((self.width, matrix.shape[1]))
        accumulate(self, 0, self.rows, np.require(matrix, float, ["C", "W"]), product)
        return product

    def gram(self, weights: Floats) -> Floats:
        """X' D X for a diagonal D that is nowhere negative."""
        weights, leading = frozen(weights), self.dense.shape[1]
        if len(self.starts) or self.rows <= 2 * _TILE_ROWS:
            return _gram(self, weights, np.empty(self.dense.shape))
        # One small buffer serves every tile. A Dask worker pays dearly for fresh memory.
        gram, space = np.zeros((self.width, self.width)), np.empty((_TILE_ROWS, leading))
        for first in range(0, self.rows, _TILE_ROWS):
            span = slice(first, first + _TILE_ROWS)
            tile = self._replace(dense=self.dense[span])
            gram += _gram(tile, weights[span], space[: tile.rows])
        return gram

    def squared(self) -> Block:
        return self._replace(dense=frozen(self.dense**2), values=frozen(self.values**2))

    def take(self, rows: Ints) -> Block:
        if not len(self.starts):
            return self._replace(dense=frozen(self.dense[rows]))
        first = self.starts[rows].astype(np.intp)
        lengths = self.starts[rows + 1] - first
        starts = np.concatenate([[0], lengths.cumsum()])
        stored = np.repeat(first - starts[:-1], lengths) + np.arange(starts[-1])
        parts = self.dense[rows], starts, self.terms[stored], self.values[stored]
        return make_block(*parts, self.width, self.intercept)

    def to_dense(self) -> Floats:
        matrix = np.zeros((self.rows, self.width))
        matrix[:, : self.dense.shape[1]] = self.dense
        if len(self.starts):
            matrix[np.repeat(np.arange(self.rows), np.diff(self.starts)), self.terms] = self.values
        if self.intercept:
            matrix[:, -1] = 1
        return matrix


def make_block(
    dense: Floats, starts: Ints, terms: Ints, values: Floats, width: int, intercept: bool
) -> Block:
    """A block whose arrays have the one type that the loops are compiled for."""
    # Unsigned indices spare the loops a test for negative ones.
    starts, terms = (frozen(part, np.int32).view(np.uint32) for part in (starts, terms))
    return Block(frozen(dense), starts, terms, frozen(values), width, intercept)


_NO_INDICES, _NO_VALUES = frozen([], np.uint32), frozen([])


def dense_block(dense: Floats, width: int, intercept: bool) -> Block:
    """A block with no flags, which shares the memory of a contiguous float64 array."""
    return Block(frozen(dense), _NO_INDICES, _NO_INDICES, _NO_VALUES, width, intercept)


@compiled
def multiply(block: Block, first: int, last: int, matrix: Floats, out: Floats) -> None:
    """Set `out` to the product of some consecutive rows with `matrix`."""
    dense, starts, terms, values, width, intercept = block
    leading, count = dense.shape[1], matrix.shape[1]
    flat_matrix, flat_out = matrix.reshape(-1), out.reshape(-1)
    if leading == 0 or last == first:
        flat_out[:] = 0.0
    elif count == 1:
        np.dot(dense[first:last], flat_matrix[:leading], flat_out)
    else:
        np.dot(dense[first:last], matrix[:leading], out)
    if count == 1:
        constant = flat_matrix[width - 1] if intercept else 0.0
        for row in range(last - first):
            flat_out[row] += constant
        for row in range(last - first if len(starts) else 0):
            total = 0.0
            for entry in range(np.uintp(starts[first + row]), np.uintp(starts[first + row + 1])):
                total += values[entry] * flat_matrix[terms[entry]]
            flat_out[row] += total
        return
    for row in range(last - first):
        for column in range(count if intercept else 0):
            out[row, column] += matrix[width - 1, column]
        if len(starts):
            for entry in range(starts[first + row], starts[first + row + 1]):
                value, term = values[entry], terms[entry]
                for column in range(count):
                    out[row, column] += value * matrix[term, column]


@compiled
def accumulate(block: Block, first: int, last: int, matrix: Floats, out: Floats) -> None:
    """Add to `out` the product of some consecutive rows, transposed, with `matrix`."""
    dense, starts, terms, values, width, intercept = block
    leading, count = dense.shape[1], matrix.shape[1]
    flat_matrix, flat_out = matrix.reshape(-1), out.reshape(-1)
    if leading and last > first:
        if count == 1:
            product = np.dot(flat_matrix, dense[first:last])
        else:
            product = np.dot(dense[first:last].T, matrix).reshape(-1)
        for index in range(len(product)):
            flat_out[index] += product[index]
    if count == 1:
        total = 0.0
        for row in range(last - first if intercept else 0):
            total += flat_matrix[row]
        flat_out[width - 1] += total
        for row in range(last - first if len(starts) else 0):
            factor = flat_matrix[row]
            for entry in range(np.uintp(starts[first + row]), np.uintp(starts[first + row + 1])):
                flat_out[terms[entry]] += values[entry] * factor
        return
    for row in range(last - first):
        for column in range(count if intercept else 0):
            out[width - 1, column] += matrix[row, column]
        if len(starts):
            for entry in range(starts[first + row], starts[first + row + 1]):
                value, term = values[entry], terms[entry]
                for column in range(count):
                    out[term, column] += value * matrix[row, column]


def _gram(block: Block, weights: Floats, scaled: Floats) -> Floats:
    gram = _gram_of_flags(block, weights, scaled)
    gram[: scaled.shape[1], : scaled.shape[1]] = scaled.T @ scaled
    return gram


@compiled
def _gram_of_flags(block: Block, weights: Floats, scaled: Floats) -> Floats:
    """X' D X without its dense corner. BLAS makes that from the rows that this puts in `scaled`."""
    dense, starts, terms, values, width, intercept = block
    rows, leading = dense.shape
    gram, sums = np.zeros((width, width)), np.zeros(width)
    for row in range(rows):
        weight = weights[row]
        root = np.sqrt(weight)
        for column in range(leading):
            scaled[row, column] = root * dense[row, column]
            sums[column] += weight * dense[row, column]
        if intercept:
            sums[width - 1] += weight
        if len(starts) and weight > 0:
            start = np.uintp(starts[row])
            for entry in range(start, np.uintp(starts[row + 1])):
                value, term = weight * values[entry], terms[entry]
                sums[term] += value
                for column in range(leading):
                    gram[term, column] += value * dense[row, column]
                for other in range(start, entry + np.uintp(1)):
                    gram[term, terms[other]] += value * values[other]
    for column in range(width if intercept else 0):
        gram[width - 1, column] = sums[column]
    for term in range(leading, width):
        for column in range(term):
            gram[column, term] = gram[term, column]
    return gram
