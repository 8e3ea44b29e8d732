"""How the kernel X X' of a wide table changes when a row is left out.

Leaving a row out changes every number's deviation. In that row's training set, each standardised
term's share of the kernel is multiplied by 1 + its *change*. The kernels themselves are never made:
what is needed of them comes from matrix products shared by all the rows.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from logitfold.arrays import Bools, Floats, Ints
from logitfold.design.moments import CANCELLED
from logitfold.design.standardised import Scaling, Terms, gather
from logitfold.threads import in_parallel

_CHUNK_VALUES = 1 << 16
_CHUNKS_PER_TASK = 8
_KEPT_VALUES = 1 << 25
_MODEST_MEAN = 30  # deviations from zero


class Sensitivity(NamedTuple):
    """What gives |B_i R x|^2 for any term x, where B_i is a symmetric B with row i eliminated.

    That is how the effective number of parameters responds to the term's share of the kernel.
    """

    solved: Floats
    """B R."""
    twice: Floats
    """B B R."""
    pivots: Floats
    """The diagonal of B."""
    squares: Floats
    """The diagonal of B B."""


class Rescaling:
    def __init__(self, scaling: Scaling, terms: Terms, weights: Floats, standardize: bool) -> None:
        design, rows = scaling.design, len(weights)
        self._terms, self._weights = terms, weights[:, None]
        self._centred = design.encoding.intercept
        varying = np.flatnonzero(~design.summary.is_constant) if standardize else np.arange(0)
        size = max(64, _CHUNK_VALUES // rows)
        self._chunks = [varying[first : first + size] for first in range(0, len(varying), size)]
        self._means = (design.moments.means[0] - scaling.offsets) * scaling.factors[
            : design.encoding.numbers
        ]
        self._is_modest = np.abs(self._means).max(initial=0.0) < _MODEST_MEAN
        self._kept: dict[int, tuple[Floats, Floats]] | None = (
            {} if rows * len(varying) <= _KEPT_VALUES else None
        )
        self.largest, squares = np.zeros(rows), np.zeros(rows)
        """Each row's largest change in size. Infinite if its training set needs its own design."""
        for largest, part in in_parallel(self._measure, range(len(self._chunks))):
            self.largest, squares = np.maximum(self.largest, largest), squares + part
        self.typical = np.sqrt(squares / max(len(varying), 1))

    def __bool__(self) -> bool:
        return bool(self._chunks)

    def products(
        self, rows: Ints, duals: Floats, sensitivity: Sensitivity | None
    ) -> tuple[Floats, Floats]:
        """For each of `rows`: its change of kernel times its duals, and summed by `sensitivity`."""
        # A sensitivity serves only an estimate, for which single precision is twice as fast.
        kind: Any = np.float32 if sensitivity is not None and self._is_modest else np.float64
        duals = duals.astype(kind, copy=False)
        if sensitivity is not None:
            solved, twice = (part.astype(kind) for part in sensitivity[:2])
            sensitivity = sensitivity._replace(solved=solved, twice=twice)

        def work(first: int) -> tuple[Floats, Floats]:
            products, slopes = np.zeros(duals.shape), np.zeros(len(rows))
            for values, changes in self._some_chunks(first):
                changes = changes if len(rows) == len(changes) else changes[rows]
                values, changes = values.astype(kind, copy=False), changes.astype(kind, copy=False)
                products += (duals @ values * changes) @ values.T
                if sensitivity is not None:
                    slopes += _slopes(sensitivity, rows, values, changes)
            return products, slopes

        products, slopes = np.zeros(duals.shape), np.zeros(len(rows))
        for part, slope in in_parallel(work, range(0, len(self._chunks), _CHUNKS_PER_TASK)):
            products, slopes = products + part, slopes + slope
        return products, slopes

    def _some_chunks(self, first: int) -> Iterator[tuple[Floats, Floats]]:
        for index in range(first, min(first + _CHUNKS_PER_TASK, len(self._chunks))):
            yield self._kept[index] if self._kept else self._chunk(index)[:2]

    def _measure(self, index: int) -> tuple[Floats, Floats]:
        values, changes, unsafe = self._chunk(index)
        if self._kept is not None:
            self._kept[index] = values, changes
        largest = np.maximum(changes.max(axis=1), 1 / (1 + changes.min(axis=1)) - 1)
        return np.where(unsafe, np.inf, largest), np.vecdot(changes, changes)

    def _chunk(self, index: int) -> tuple[Floats, Floats, Bools]:
        """Some terms' values and changes, rows by terms; and the rows whose changes are unknown."""
        chosen, weights = self._chunks[index], self._weights
        values = np.ascontiguousarray(gather(self._terms, chosen, 0, np.ones(len(weights))).T)
        total = weights.sum()
        rest = np.maximum(total - weights, CANCELLED * total)
        left = 1 - (values - self._means[chosen]) ** 2 * (weights / rest)  # of the sum of squares
        rows, terms = np.nonzero(left < CANCELLED)
        left[rows, terms] = rest[rows, 0] / total
        # A term that only one row moves has no effect without it. Any other has lost its digits.
        others = values[rows - 1, terms]
        idle = (values[:, terms] == others).sum(axis=0) == len(values) - 1
        unsafe = np.zeros(len(values), bool)
        unsafe[rows[~(idle & (self._centred | (others == 0)))]] = True
        return values, rest / total / left - 1, unsafe


def _slopes(sensitivity: Sensitivity, rows: Ints, values: Floats, changes: Floats) -> Floats:
    solved, twice, pivots, squares = sensitivity
    first = solved @ values
    own = first[rows]
    own *= changes
    crossed = np.vecdot(own, twice[rows] @ values) / pivots[rows]
    removed = np.vecdot(own, first[rows]) * squares[rows] / pivots[rows] ** 2
    return changes @ np.einsum("ij,ij->j", first, first) - 2 * crossed + removed
