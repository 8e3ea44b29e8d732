"""The design matrix of a table: fixed once, and shared by every resample of its rows."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate, pairwise

import numpy as np

from logitfold.arrays import Floats, Ints
from logitfold.design.block import Block
from logitfold.design.encoding import Encoding
from logitfold.design.moments import Moments, moments_from_sums
from logitfold.design.summary import Summary, summarise
from logitfold.errors import LogitfoldError
from logitfold.limits import MAX_TERMS
from logitfold.notes import listed
from logitfold.tables.columns import Columns, Source
from logitfold.tables.rows import Rows

_LARGE_VALUES = 1 << 22  # a table with more values than this is never copied
_MODEST_OFFSET = 30  # deviations from zero at which a shift gains nothing


@dataclass(frozen=True)
class Design:
    source: Source
    encoding: Encoding
    summary: Summary
    moments: Moments
    """Those of the whole table."""
    has_gaps: bool

    def __len__(self) -> int:
        return len(self.source)

    @cached_property
    def blocks(self) -> Rows[Block]:
        source = self.source
        # Only a large array promises not to be copied. A frame's columns are worth turning once.
        keep = (
            not isinstance(source, Columns)
            or source.is_sparse
            or source.schema.names is not None
            or source.numbers.size <= _LARGE_VALUES
        )
        return source.blocks().derive(partial(self.encoding.block, has_gaps=self.has_gaps), keep)

    def take(self, rows: Ints) -> Design:
        """Some rows gathered into memory, with the whole table's encoding and statistics."""
        return replace(self, source=self.source.take(rows))

    def gather(self, rows: Ints) -> Block:
        return self.encoding.block(self.source.take(rows), self.has_gaps)

    @cached_property
    def ranges(self) -> Floats:
        """The largest size of each term."""
        summary, centres = self.summary, self.encoding.centres
        ranges = np.ones(self.encoding.width)
        ranges[: len(centres)] = np.maximum(summary.highs - centres, centres - summary.lows)
        return np.maximum(ranges, 0.0)

    @cached_property
    def squares(self) -> Floats:
        """The weighted sum of squares of each term."""
        summary, encoding, moments = self.summary, self.encoding, self.moments
        parts = [(moments.spreads + moments.observed * moments.means**2)[0]]
        parts.append(summary.gap_weights[encoding.gapped])
        weights = by_category(self.source, summary.level_weights)
        for part, gap in zip(weights, encoding.gap_levels, strict=True):
            parts += [part[1:], part[: int(gap)]]
        return np.concatenate([*parts, [summary.total] * encoding.intercept])

    @cached_property
    def values_per_row(self) -> tuple[int, float]:
        """How many dense values, and how many sparse ones, an average row has."""
        source, encoding = self.source, self.encoding
        flags = len(encoding.gap_levels) + len(encoding.gapped) / 2
        if isinstance(source, Columns) and source.is_sparse:
            return 0, flags + source.numbers.nnz / len(source)
        return encoding.numbers, flags


def by_category(source: Source, figures: Floats) -> list[Floats]:
    """Split a summary's figures for levels by category. Each part starts with the gaps."""
    edges = accumulate((len(levels) + 1 for levels in source.schema.levels.values()), initial=0)
    return [figures[start:end] for start, end in pairwise(edges)]


def build_design(source: Source, weights: Floats | None, missing: str, intercept: bool) -> Design:
    summary = summarise(source, weights, gaps_are_zero=missing == "zero")
    gap_levels = tuple(bool(rows[0]) for rows in by_category(source, summary.level_rows))
    gapped = np.flatnonzero(summary.gap_rows)
    if missing == "error" and (len(gapped) or any(gap_levels)):
        categories = np.array([*source.schema.levels], int)[list(gap_levels)]
        raise gaps_error(source, [*source.schema.number_positions[gapped], *categories])
    moments = _moments(summary, missing)
    has_gaps = len(gapped) > 0
    shift = intercept and (has_gaps or _needs_shift(source, summary, moments))
    centres = summary.centres if shift else np.zeros_like(summary.centres)
    fills = centres if missing == "indicator" else np.zeros_like(centres)
    flagged = gapped if missing == "indicator" else gapped[:0]
    encoding = Encoding(source.schema, centres, fills, flagged, gap_levels, bool(intercept))
    if encoding.width > MAX_TERMS:
        raise LogitfoldError(
            f"The columns and their levels make {encoding.width:,} terms; the limit is "
            f"{MAX_TERMS:,}. Leave out some columns, or merge rare levels."
        )
    moments = replace(moments, means=moments.means + (summary.centres - centres))
    return Design(source, encoding, summary, moments, has_gaps)


def gaps_error(source: Source, positions: list[int]) -> LogitfoldError:
    names = [source.schema.name(int(position)) for position in sorted(positions)]
    return LogitfoldError(
        f'There are gaps (NaN) in {listed(names)}, and missing="error". '
        'Fill them, or use missing="indicator".'
    )


def _moments(summary: Summary, missing: str) -> Moments:
    observed = np.maximum(summary.total - summary.gap_weights * (missing != "zero"), 0.0)
    figures = observed[None], summary.sums[None], summary.squares[None]
    moments = moments_from_sums(np.array([[summary.total]]), *figures)
    moments.spreads[0, summary.is_constant] = 0.0
    return moments


def _needs_shift(source: Source, summary: Summary, moments: Moments) -> bool:
    """A large array near zero is used as it is, which saves a copy of each block in every pass."""
    if isinstance(source, Columns) and source.numbers.size <= _LARGE_VALUES:
        return True
    deviations = np.sqrt(moments.spreads[0] / summary.total)
    return bool((np.abs(summary.centres) > _MODEST_OFFSET * deviations).any())
