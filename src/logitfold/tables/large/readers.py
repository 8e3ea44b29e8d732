"""One file of a large table, as functions that each read and type a piece of it."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from logitfold.errors import LogitfoldError
from logitfold.tables.files.layout import Expected, Kinds, Layout, ReadOptions, Table
from logitfold.tables.files.names import check_width, renaming_notes, unique_names
from logitfold.tables.files.read import TableFile
from logitfold.tables.files.source import Source
from logitfold.tables.large.chunks import Chunk, chunks_of, first_row, read_chunk
from logitfold.tables.large.paths import parquet_errors, row_count, scan_parquet
from logitfold.tables.large.pieces import Piece, read_slice, rows_per_piece


@dataclass(frozen=True)
class Plan:
    """How every piece is typed. It is settled beforehand, so that no two pieces can differ."""

    predictors: tuple[str, ...]
    beside: tuple[str, ...]
    """The target, weights and groups. Without any, empty rows are kept for prediction."""
    carried: tuple[str, ...]
    kinds: Kinds
    levels: Mapping[str, Collection[str]]
    truths: tuple[str, ...] = ()
    """Those of `beside` that hold true and false."""

    @property
    def names(self) -> list[str]:
        return [*dict.fromkeys([*self.predictors, *self.beside, *self.carried])]

    def read(self, file: TableFile) -> Table:
        return file.read(
            kinds=dict.fromkeys(set(file.layout.names) - {*self.predictors, *self.beside}, "text")
            | dict(self.kinds),
            levels=self.levels,
            exempt=self.beside,
            carry=self.carried or None,
            keep_empty=not self.beside,
        )

    def piece(self, table: Table) -> Piece:
        frame = table.frame
        beside = [frame[n].cast(pl.Boolean) if n in self.truths else frame[n] for n in self.beside]
        return Piece(
            pl.DataFrame([frame[name] for name in self.predictors]),
            pl.DataFrame(beside) if beside else table.carried,
            table.notes,
            table.layout.empty_rows,
        )


@dataclass(frozen=True)
class TextFile:
    """`head` holds the file's first lines and its layout."""

    head: TableFile

    def first_rows(self) -> TableFile:
        return self.head

    def readers(self, plan: Plan, is_remote: bool) -> Iterator[Callable[[], Piece]]:
        head, layout = self.head, self.head.layout
        if is_remote and (layout.compressed or layout.encoding):
            raise LogitfoldError(
                f"Workers cannot share {layout.name}, since it is compressed or not UTF-8. "
                "Save it as plain UTF-8 text or Parquet, or leave out --scheduler."
            )
        source = replace(head.source, data=b"")
        file, guard = (
            replace(head, source=source, layout=replace(layout, notes=())),
            first_row(head),
        )
        for chunk in chunks_of(os.path.abspath(layout.name), file, with_data=not is_remote):
            yield partial(_read_text, plan, file, guard, chunk)


def _read_text(plan: Plan, file: TableFile, guard: bytes, chunk: Chunk) -> Piece:
    return plan.piece(read_chunk(file, guard, chunk, plan.read))


@dataclass(frozen=True)
class ParquetFile:
    """`head` has the file's layout, and no rows."""

    head: TableFile
    has_keys: bool

    @classmethod
    def open(
        cls, name: str, has_keys: bool, options: ReadOptions, expected: Expected
    ) -> ParquetFile:
        with parquet_errors(name):
            query = scan_parquet(name, has_keys)
            names, rows = query.collect_schema().names(), row_count(query)
        check_width(name, len(names))
        layout = Layout(
            name, "Parquet", unique_names(names), rows=rows, notes=renaming_notes(names)
        )
        return cls(TableFile(Source(name, b"", "Parquet"), layout, options, expected), has_keys)

    def first_rows(self) -> TableFile:
        layout = self.head.layout
        rows = rows_per_piece(len(layout.names))
        return self._rows(os.path.abspath(layout.name), [*layout.names], 0, rows)

    def readers(self, plan: Plan, is_remote: bool) -> list[Callable[[], Piece]]:
        layout, step = self.head.layout, rows_per_piece(len(plan.names))
        read = partial(self._read, plan, os.path.abspath(layout.name))
        return [partial(read, first, step) for first in range(0, layout.rows or 0, step)]

    def _read(self, plan: Plan, path: str, first: int, count: int) -> Piece:
        return plan.piece(plan.read(self._rows(path, plan.names, first, count)))

    def _rows(self, path: str, names: list[str], first: int, count: int) -> TableFile:
        layout = self.head.layout
        places = {name: place for place, name in enumerate(layout.names)}
        with parquet_errors(layout.name):
            query = scan_parquet(path, self.has_keys).select(pl.nth([places[n] for n in names]))
            frame = read_slice(query.slice(first, count))
        frame.columns = names
        layout = replace(layout, names=tuple(names), notes=())
        table = Table(frame, layout, np.arange(first + 1, first + 1 + frame.height))
        return replace(self.head, layout=layout, parsed=table)
