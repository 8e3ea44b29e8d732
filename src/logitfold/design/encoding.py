"""Columns to terms: shifted numbers, a flag for each column's gaps, and a flag for each level."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from logitfold.arrays import Floats, Ints, frozen
from logitfold.compiled import compiled
from logitfold.design.block import Block, dense_block, make_block
from logitfold.tables.columns import GAP, Columns, Schema


@dataclass(frozen=True)
class Encoding:
    """Terms come in the order numbers, gap flags, level flags, intercept. Nothing is scaled."""

    schema: Schema
    centres: Floats
    """What is subtracted from each number."""
    fills: Floats
    """What stands for a gap in each number, before the centre is subtracted."""
    gapped: Ints
    """The numbers that have a gap flag."""
    gap_levels: tuple[bool, ...]
    """Whether each category has a flag for gaps, after those for its levels."""
    intercept: bool

    @property
    def numbers(self) -> int:
        return len(self.centres)

    @cached_property
    def level_starts(self) -> Ints:
        """The first term of each category, and then the end of the last."""
        pairs = zip(self.schema.levels.values(), self.gap_levels, strict=True)
        sizes = [len(levels) + gap for levels, gap in pairs]
        return frozen([*accumulate(sizes, initial=self.numbers + len(self.gapped))], np.intp)

    @cached_property
    def width(self) -> int:
        return int(self.level_starts[-1]) + self.intercept

    @cached_property
    def term_columns(self) -> Ints:
        """The position of the column behind each term but the intercept."""
        positions = self.schema.number_positions
        categories = np.repeat(np.array([*self.schema.levels], int), np.diff(self.level_starts))
        return np.concatenate([positions, positions[self.gapped], categories])

    def term_names(self) -> list[str]:
        """`Age`, `Age (missing)` and `Sex=male`, for every term but the intercept."""
        schema = self.schema
        names = [schema.name(position) for position in schema.number_positions.tolist()]
        names += [f"{names[index]} (missing)" for index in self.gapped]
        for (position, levels), gap in zip(schema.levels.items(), self.gap_levels, strict=True):
            names += [f"{schema.name(position)}={level}" for level in levels]
            names += [f"{schema.name(position)} (missing)"] * gap
        return names

    @cached_property
    def is_identity(self) -> bool:
        """Whether numbers without gaps are already their own terms."""
        return not self.gap_levels and not self.centres.any()

    def block(self, columns: Columns, has_gaps: bool = True) -> Block:
        """Encode rows. Where nothing has to change, the block shares their memory."""
        if columns.is_sparse:
            return self._sparse_block(columns, has_gaps)
        if self.is_identity and not has_gaps:
            return dense_block(columns.numbers, self.width, self.intercept)
        numbers = frozen(columns.numbers)
        dense = _shifted(numbers, frozen(self.centres), frozen(self.fills))
        if not self.gap_levels and not (has_gaps and len(self.gapped)):
            return dense_block(dense, self.width, self.intercept)
        starts, terms = self._flags(np.isnan(numbers[:, self.gapped]), columns.codes)
        return make_block(dense, starts, terms, np.ones(len(terms)), self.width, self.intercept)

    def _flags(self, gaps: Ints, codes: Ints) -> tuple[Ints, Ints]:
        gap_levels = frozen(self.gap_levels, bool)
        return _flags(frozen(gaps, bool), frozen(codes, np.int32), self.level_starts, gap_levels)

    def _sparse_block(self, columns: Columns, has_gaps: bool) -> Block:
        """Only stored values can be shifted, so only columns stored in full may have a centre."""
        matrix = columns.numbers
        starts, terms, values = matrix.indptr, matrix.indices, matrix.data
        if has_gaps:
            values = np.where(np.isnan(values), self.fills[terms], values)
        if self.centres.any():
            values = values - self.centres[terms]
        if self.gap_levels or len(self.gapped):
            gaps = np.isnan(matrix[:, self.gapped].toarray())
            flag_starts, flag_terms = self._flags(gaps, columns.codes)
            places = np.repeat(starts[1:], np.diff(flag_starts))
            terms, values = np.insert(terms, places, flag_terms), np.insert(values, places, 1.0)
            starts = starts + flag_starts
        dense = np.empty((len(columns), 0))
        return make_block(dense, starts, terms, values, self.width, self.intercept)


@compiled
def _shifted(numbers: Floats, centres: Floats, fills: Floats) -> Floats:
    shifted = np.empty(numbers.shape)
    for row in range(numbers.shape[0]):
        for column in range(numbers.shape[1]):
            value, fill = numbers[row, column], fills[column]
            shifted[row, column] = (fill if value != value else value) - centres[column]
    return shifted


@compiled
def _flags(gaps: Ints, codes: Ints, level_starts: Ints, gap_levels: Ints) -> tuple[Ints, Ints]:
    """The flags that are set in each row, as compressed rows."""
    rows, categories = codes.shape
    first_gap = level_starts[0] - gaps.shape[1]
    starts = np.zeros(rows + 1, np.int32)
    terms = np.empty(rows * (categories + gaps.shape[1]), np.int32)
    stored = 0
    for row in range(rows):
        for index in range(gaps.shape[1]):
            terms[stored] = first_gap + index
            stored += gaps[row, index]
        for index in range(categories):
            code = codes[row, index]
            if code >= 0:
                terms[stored] = level_starts[index] + code
                stored += 1
            elif code == GAP and gap_levels[index]:
                terms[stored] = level_starts[index + 1] - 1
                stored += 1
        starts[row + 1] = stored
    return starts, terms[:stored]
