"""The seam between the solvers and the rows, wherever those are kept.

A solver sees a table only as blocks of consecutive rows. It sends a function to the blocks and
gets back their results in row order, so one solver serves memory, disk and a cluster.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from logitfold.threads import in_parallel

_LEAST_VALUES = 1 << 16  # a smaller block does not repay its hand-over to a thread
_USUAL_VALUES = 1 << 20
_FEW_BLOCKS = 8


class Rows[T](ABC):
    """Blocks of type `T`. `vectors` have one entry per row, and each block gets its own slice."""

    in_memory: ClassVar[bool] = False
    """Whether a pass is cheap. If not, solvers do as much as they can in each one."""

    @abstractmethod
    def map[R](self, work: Callable[..., R], *vectors: Any) -> Iterator[R]:
        """Yield `work(block, *slices)` for each block in order. A `None` stays `None`."""

    @abstractmethod
    def derive[U](self, convert: Callable[[T], U], keep: bool) -> Rows[U]:
        """The same rows, converted. `keep` says that the converted blocks are worth storing."""

    def sum(self, work: Callable[..., tuple[Any, ...]], *vectors: Any) -> tuple[Any, ...]:
        """Add up the tuples that `work` returns, in block order."""
        return added(self.map(work, *vectors))

    def stack(self, work: Callable[..., tuple[Any, ...]], *vectors: Any) -> tuple[Any, ...]:
        """Join the tuples of per-row arrays that `work` returns."""
        return joined(list(self.map(work, *vectors)))

    def fill[R](self, work: Callable[[T], tuple[Any, R]], out: Any) -> Iterator[R]:
        """`work` gives a block's rows of `out`, and a report to yield."""
        first = 0
        for part, report in self.map(work):
            out[first : (first := first + len(part))] = part
            yield report


def added(results: Iterator[Any]) -> tuple[Any, ...]:
    """Add up tuples in order."""
    totals = next(results)
    for result in results:
        totals = tuple(total + part for total, part in zip(totals, result, strict=True))
    return totals


def joined(results: Sequence[tuple[Any, ...]]) -> tuple[Any, ...]:
    """Join tuples of arrays end to end."""
    if len(results) == 1:
        return results[0]
    return tuple(np.concatenate(parts) for parts in zip(*results, strict=True))


def sliced(vectors: Sequence[Any], span: Any) -> list[Any]:
    """Each per-row vector's part for some rows."""
    return [None if vector is None else vector[span] for vector in vectors]


@dataclass(frozen=True)
class MemoryRows[T](Rows[T]):
    """Blocks in this process, worked on by threads."""

    in_memory: ClassVar[bool] = True
    spans: Sequence[slice]
    block: Callable[[int], T]

    def map[R](self, work: Callable[..., R], *vectors: Any) -> Iterator[R]:
        def run(index: int) -> R:
            return work(self.block(index), *sliced(vectors, self.spans[index]))

        if len(self.spans) == 1:  # a small table notices the cost of slicing and handing over
            return iter([work(self.block(0), *vectors)])
        return in_parallel(run, range(len(self.spans)))

    def fill[R](self, work: Callable[[T], tuple[Any, R]], out: Any) -> Iterator[R]:
        def write(block: T, own: Any) -> R:  # in the block's thread, while its cache is warm
            part, report = work(block)
            for column in range(own.shape[1]):  # NumPy is slow to copy many short rows
                own[:, column] = part[:, column]
            return report

        return self.map(write, out)

    def derive[U](self, convert: Callable[[T], U], keep: bool) -> Rows[U]:
        if keep:
            return MemoryRows(self.spans, list(self.map(convert)).__getitem__)
        return MemoryRows(self.spans, lambda index: convert(self.block(index)))


def block_spans(rows: int, values: int, width: int, few: int = _FEW_BLOCKS) -> list[slice]:
    """Cut a table of so many stored values into equal blocks, whatever the number of threads.

    A small table still gets up to `few` blocks, so that threads can share it.
    """
    count = max(min(values // _LEAST_VALUES, few), values // _USUAL_VALUES)
    # Every block returns sums as wide as the table, which must stay a small part of its work.
    count = max(1, min(count, values // (24 * max(width, 1)), rows))
    count -= count % 2 if count > 1 else 0
    edges = [rows * index // count for index in range(count + 1)]
    return [slice(start, stop) for start, stop in pairwise(edges)]
