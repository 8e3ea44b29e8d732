"""A ridge fit to few rows and many terms, as a fit to as many terms as there are rows.

The optimum lies in the span of the standardised rows. Any Z with Z Z' = X X' has the same scores
and the same penalty, and so the same evidence: the ordinary solvers then do the rest.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpstrf

from logitfold.arrays import Floats, Ints
from logitfold.design.standardised import Scaling, Terms, correlate, gather
from logitfold.tables.columns import Columns
from logitfold.threads import in_parallel

_HEAVY = 1e5  # a term this much larger than most would round their share of X X' away
_CHUNK_VALUES = 1 << 19


@dataclass(frozen=True)
class RowSpace:
    terms: Terms
    """Without the intercept."""
    kernel: Floats
    """X X', without the heavy terms."""
    heavy: Ints
    """Terms that keep a column of their own."""
    pivots: Ints
    """Rows that span the others."""
    reduced: Floats
    """Z: a column for each pivot, and then the heavy terms."""

    def expand(self, coefs: Floats) -> Floats:
        """Coefficients of the columns of Z, as those of the standardised terms."""
        rank, width = len(self.pivots), self.terms.width
        duals = np.zeros((len(coefs), len(self.reduced)))
        if rank:
            lower = self.reduced[self.pivots, :rank]
            duals[:, self.pivots] = solve_triangular(lower, coefs[:, :rank].T, 1, True).T
        full = correlate(self.terms, np.arange(len(coefs) * width), duals).reshape(-1, width)
        full[:, self.heavy] = coefs[:, rank:]
        return full


def row_space(scaling: Scaling) -> RowSpace:
    design = scaling.design
    rows, source = len(design), design.source
    terms = scaling.terms(source if isinstance(source, Columns) else source.take(np.arange(rows)))
    if design.encoding.intercept:
        end = terms.starts[-2]
        terms = Terms(terms.dense, terms.starts[:-1], terms.rows[:end], terms.values[:end])
    sizes = scaling.sizes[: terms.width]
    typical = np.median(sizes[sizes > 0]) if sizes.any() else 0.0
    heavy = np.flatnonzero(sizes > _HEAVY * typical)
    heavy = heavy[np.argsort(-sizes[heavy], kind="stable")[:rows]]
    kernel = _kernel(terms, heavy)
    factor, order, rank, _ = dpstrf(kernel, lower=True)
    reduced = np.empty((rows, rank + len(heavy)))
    reduced[order - 1, :rank] = np.tril(factor)[:, :rank]
    reduced[:, rank:] = gather(terms, heavy, 0, np.ones(rows)).T
    return RowSpace(terms, kernel, heavy, order[:rank] - 1, reduced)


def _kernel(terms: Terms, heavy: Ints) -> Floats:
    leading, rows = terms.dense.shape
    light = np.ones(terms.width, bool)
    light[heavy] = False
    size = max(rows, _CHUNK_VALUES // rows)

    def product(first: int) -> Floats:
        chunk = terms.dense[first : first + size]
        chunk = chunk[light[:leading][first : first + size]] if len(heavy) else chunk
        return chunk.T @ chunk

    kernel = sum(in_parallel(product, range(0, leading, size)), np.zeros((rows, rows)))
    if len(terms.values):
        sparse = terms.sparse()[light[leading:]]
        kernel += (sparse.T @ sparse).toarray()
    return kernel
