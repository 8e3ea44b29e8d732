"""A table that is never held whole. One pass counts its rows, learns its levels and stores it.

A piece knows only its own levels, so its blocks are stored with codes of their own. A short list
for each piece turns those into the table's codes whenever a block is opened.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from logitfold.arrays import Ints
from logitfold.errors import LogitfoldError
from logitfold.limits import MAX_LEVELS
from logitfold.notes import Note, listed
from logitfold.progress import tell
from logitfold.tables import frames
from logitfold.tables.columns import GAP, Columns, Schema
from logitfold.tables.large.parts import Part, Store, StoredRows
from logitfold.tables.large.pieces import Piece, Pieces, as_pieces
from logitfold.tables.lazy import Lazy, require_fixed_order
from logitfold.tables.rows import Rows, block_spans
from logitfold.tables.series import not_a_number


class _Block(NamedTuple):
    place: int
    rows: int
    entries: Ints
    """The entry in the table's vocabulary for each of the block's own codes. 0 is a gap."""
    chosen: Ints | None = None
    """The stored rows that are in use, if not all are."""


@dataclass(frozen=True, eq=False)
class StoredColumns(Lazy):
    """A `Source` whose blocks are in a scratch file or on a cluster."""

    schema: Schema
    store: Store
    stored: tuple[_Block, ...]
    vocabulary: tuple[dict[str, int], ...]
    """For each category, the entry of each text that it holds."""
    codes: Ints
    """The code of each entry."""

    def __len__(self) -> int:
        return sum(block.rows for block in self.stored)

    def blocks(self) -> Rows[Columns]:
        parts = [Part(b.place, b.rows, (self.codes[b.entries], b.chosen)) for b in self.stored]
        return StoredRows(self.store, parts, partial(_open, self.schema))

    def subset(self, rows: Ints) -> StoredColumns:
        """The chosen rows, which must be in order. Nothing is read."""
        edges = np.cumsum([0, *(block.rows for block in self.stored)])
        stored = []
        for block, first, (start, stop) in zip(
            self.stored, edges, pairwise(np.searchsorted(rows, edges)), strict=False
        ):
            own = (rows[start:stop] - first).astype(np.int32)
            if len(own) == block.rows and np.diff(own).all():
                stored.append(block)
            elif len(own):
                chosen = own if block.chosen is None else block.chosen[own]
                stored.append(block._replace(rows=len(own), chosen=chosen))
        return replace(self, stored=tuple(stored))

    def take(self, rows: Ints) -> Columns:
        """Gather rows. Only the blocks that hold them are opened, and only those rows are read."""
        order = np.argsort(rows, kind="stable")
        numbers = np.empty((len(rows), len(self.schema.number_positions)))
        codes, first = np.empty((len(rows), len(self.schema.levels)), np.int32), 0
        for own_numbers, own_codes in self.subset(rows[order]).blocks().map(_arrays):
            places = order[first : (first := first + len(own_codes))]
            numbers[places], codes[places] = own_numbers, own_codes
        return Columns(self.schema, numbers, codes)

    def without_unused_levels(self) -> StoredColumns:
        if not self.schema.levels:
            return self
        counts = self.blocks().sum(_level_counts)
        levels = {
            position: tuple(texts[code] for code in np.flatnonzero(used))
            for (position, texts), used in zip(self.schema.levels.items(), counts, strict=True)
        }
        return self.matched(replace(self.schema, levels=levels))[0]

    def matched(self, schema: Schema) -> tuple[StoredColumns, list[Note]]:
        """The same rows with the levels of `schema`, which has the same columns."""
        codes, notes = np.full(len(self.codes), GAP, np.int32), list[Note]()
        for position, entries in zip(schema.levels, self.vocabulary, strict=True):
            codes[[*entries.values()]] = frames.level_codes([*entries], schema, position, notes)
        return replace(self, schema=schema, codes=codes), notes


def _open(schema: Schema, stored: tuple[Any, Ints], codes: Ints, chosen: Ints | None) -> Columns:
    numbers, own_codes = stored if chosen is None else (part[chosen] for part in stored)
    return Columns(schema, numbers, codes[own_codes])


def _arrays(columns: Columns) -> tuple[Any, Ints]:
    return columns.numbers, columns.codes


def _level_counts(columns: Columns) -> tuple[Ints, ...]:
    pairs = zip(columns.codes.T, columns.schema.levels.values(), strict=True)
    return tuple(np.bincount(codes[codes >= 0], minlength=len(texts)) for codes, texts in pairs)


class _Findings(NamedTuple):
    """What the caller learns about one piece."""

    sizes: list[int]
    levels: list[tuple[str, ...]]
    beside: Any


def _cut_up(kinds: Schema, piece: Piece) -> tuple[list[Any], _Findings]:
    """A piece as blocks. Its codes run from 1 through every category's levels, and 0 is a gap."""
    columns = frames.with_own_levels(piece.table, kinds)
    if columns.is_sparse:
        raise LogitfoldError(
            "The chunks of X are sparse, which is not offered for a Dask array. "
            "Pass one SciPy matrix, or make the chunks dense."
        )
    levels = [*columns.schema.levels.values()]
    starts = np.cumsum([1, *map(len, levels)])
    codes = np.where(columns.codes == GAP, 0, columns.codes + starts[:-1])
    arrays = columns.numbers, codes.astype(np.min_scalar_type(starts[-1]))
    width = kinds.width + int(starts[-1])
    spans = block_spans(len(columns), columns.stored_values, width, few=1) if len(columns) else []
    blocks = [tuple(np.ascontiguousarray(array[span]) for array in arrays) for span in spans]
    return blocks, _Findings([span.stop - span.start for span in spans], levels, piece.beside)


@dataclass
class _Survey:
    """Joins up what the pieces hold, as their findings arrive."""

    kinds: Schema
    vocabulary: tuple[dict[str, int], ...]
    entries: int = 1
    stored: list[_Block] = field(default_factory=list)
    beside: list[Any] = field(default_factory=list)

    def add(self, findings: _Findings) -> None:
        entries = np.array([0, *self._entries(findings.levels)], np.int32)
        for rows in findings.sizes:
            self.stored.append(_Block(len(self.stored), rows, entries))
        self.beside.append(findings.beside)

    def _entries(self, levels: list[tuple[str, ...]]) -> Iterator[int]:
        for position, known, texts in zip(self.kinds.levels, self.vocabulary, levels, strict=True):
            for text in texts:
                if text not in known:
                    known[text], self.entries = self.entries, self.entries + 1
                yield known[text]
            if len(known) > MAX_LEVELS:
                raise frames.too_many_levels(self.kinds.name(position), len(known))


def _store(pieces: Pieces, kinds: Schema, notes: list[Note]) -> tuple[StoredColumns, list[Any]]:
    """Read every piece with the columns and types of `kinds`, and with the levels that it has."""
    kinds = replace(kinds, levels=dict.fromkeys(kinds.levels, ()))
    survey = _Survey(kinds, tuple({} for _ in kinds.levels))
    tell("Reading", 0, 1)
    store = pieces.keep(partial(_cut_up, kinds), survey.add, notes)
    tell("Reading", 1, 1)
    levels = dict(zip(kinds.levels, map(frames.sorted_levels, survey.vocabulary), strict=True))
    codes = np.empty(survey.entries, np.int32)
    table = StoredColumns(kinds, store, tuple(survey.stored), survey.vocabulary, codes)
    return table.matched(replace(kinds, levels=levels))[0], survey.beside


def store_pieces(pieces: Pieces) -> tuple[StoredColumns, list[Any], list[Note]]:
    """Store pieces that are already typed. Return also the columns beside each, and notes."""
    notes: list[Note] = []
    return *_store(pieces, frames.as_columns(pieces.example).schema, notes), notes


def store_training(X: Any, categorical: Iterable[str | int] | None) -> StoredColumns:
    """`frames.as_columns`, for a lazy table."""
    if isinstance(X, StoredColumns):
        return X
    require_fixed_order(X, "X")
    pieces, categorical = as_pieces(X), tuple(categorical or ())
    kinds = frames.as_columns(pieces.example, categorical).schema
    table, _ = _store(pieces, kinds, [])
    chosen = {frames.position_of(kinds, column) for column in categorical}
    for index, (position, levels) in enumerate(table.schema.levels.items()):
        if position not in chosen and (word := frames.stray_word(levels)) is not None:
            (found,) = table.blocks().stack(partial(_holds, index, word))
            raise not_a_number(kinds.name(position), levels[word], int(found.argmax()))
    return table


def _holds(category: int, code: int, columns: Columns) -> tuple[Any]:
    return (columns.codes[:, category] == code,)


def store_matching(X: Any, schema: Schema, model: str) -> tuple[StoredColumns, list[Note]]:
    """`frames.conform`, for a lazy table."""
    if not isinstance(X, StoredColumns):
        require_fixed_order(X, "X")
        pieces = as_pieces(X)
        frames.conform(pieces.example, schema, model)  # a missing column is refused before the pass
        X, _ = _store(pieces, schema, [])
    if (X.schema.names, [*X.schema.levels]) != (schema.names, [*schema.levels]):
        raise LogitfoldError(
            f"The columns of X ({listed(X.schema.names or ())}) differ in name or type from those "
            f"that {model} was trained on. Read it with the training file's shape."
        )
    return X.matched(schema)
