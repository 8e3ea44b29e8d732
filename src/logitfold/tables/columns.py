"""A table as the model sees it: a matrix of numbers and a matrix of category codes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Protocol

import numpy as np

from logitfold.arrays import Ints
from logitfold.tables.rows import MemoryRows, Rows, block_spans

GAP = -1
UNSEEN = -2

Kind = Literal["number", "date", "category"]


@dataclass(frozen=True)
class Schema:
    """What each column is. Columns are known by their position in the user's table."""

    width: int
    names: tuple[str, ...] | None = None
    levels: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    """The levels of each category, in the order of the table's columns."""
    dates: tuple[int, ...] = ()
    """Number columns that count days from 1970-01-01."""

    @cached_property
    def number_positions(self) -> Ints:
        positions = np.arange(self.width)
        return np.delete(positions, list(self.levels)) if self.levels else positions

    def name(self, position: int) -> str:
        return self.names[position] if self.names else f"x{position}"

    def number_name(self, index: int) -> str:
        """The name of a column of `Columns.numbers`."""
        return self.name(int(self.number_positions[index]))

    def kind(self, position: int) -> Kind:
        if position in self.levels:
            return "category"
        return "date" if position in self.dates else "number"


class Source(Protocol):
    """A table that can be read in blocks, in memory or not."""

    @property
    def schema(self) -> Schema: ...

    def __len__(self) -> int: ...

    def blocks(self) -> Rows[Columns]: ...

    def take(self, rows: Ints) -> Columns:
        """Gather the chosen rows into memory."""

    def subset(self, rows: Ints) -> Source:
        """The chosen rows, which must be in order, left wherever the table is kept."""

    def without_unused_levels(self) -> Source: ...


def subset(source: Source, rows: Ints) -> Source:
    """The chosen rows. They are gathered into memory only if they are out of order."""
    is_lazy = not isinstance(source, Columns) and (rows[1:] >= rows[:-1]).all()
    return source.subset(rows) if is_lazy else source.take(rows)


@dataclass(frozen=True)
class Columns:
    """A table in memory."""

    schema: Schema
    numbers: Any
    """Rows by number columns, with NaN for gaps: the user's own array, or a SciPy CSR array."""
    codes: Ints
    """Rows by categories: the level's place in the schema, `GAP` or `UNSEEN`."""

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.numbers, np.ndarray)

    @property
    def stored_values(self) -> int:
        return int(self.numbers.size + self.codes.size)

    def take(self, rows: Ints | slice) -> Columns:
        return Columns(self.schema, self.numbers[rows], self.codes[rows])

    def subset(self, rows: Ints) -> Columns:
        return self.take(rows)

    def blocks(self) -> Rows[Columns]:
        return self._blocks

    def without_unused_levels(self) -> Columns:
        codes, levels = self.codes.copy(), {}
        for index, (position, texts) in enumerate(self.schema.levels.items()):
            known = codes[:, index] >= 0
            used, codes[known, index] = np.unique(codes[known, index], return_inverse=True)
            levels[position] = tuple(texts[code] for code in used)
        return Columns(replace(self.schema, levels=levels), self.numbers, codes)

    @cached_property
    def _blocks(self) -> Rows[Columns]:
        width = self.schema.width + sum(map(len, self.schema.levels.values()))
        spans = block_spans(len(self), self.stored_values, width)
        parts = [Columns(self.schema, self._numbers_in(span), self.codes[span]) for span in spans]
        return MemoryRows(spans, parts.__getitem__)

    def _numbers_in(self, span: slice) -> Any:
        """Consecutive rows without a copy, which SciPy's own slicing would make."""
        numbers = self.numbers
        if not self.is_sparse:
            return numbers[span]
        starts = numbers.indptr[span.start : span.stop + 1]
        stored = slice(starts[0], starts[-1])
        part = type(numbers)((len(starts) - 1, numbers.shape[1]))
        part.data, part.indices = numbers.data[stored], numbers.indices[stored]
        part.indptr = starts - starts[0]
        return part
