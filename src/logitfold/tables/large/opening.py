"""A table in Parquet or delimited files that is read a piece at a time, here or on a cluster."""

import io
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Unpack

import polars as pl

from logitfold.errors import LogitfoldError
from logitfold.notes import Note, counted, listed
from logitfold.tables.files.layout import Expected, Reading, ReadOptions
from logitfold.tables.files.matching import FileShape, match_file
from logitfold.tables.files.read import peek_table
from logitfold.tables.files.selection import Columns, select_columns
from logitfold.tables.files.source import PathLike, Source
from logitfold.tables.large.paths import files_in, is_large, signature
from logitfold.tables.large.pieces import Pieces
from logitfold.tables.large.readers import ParquetFile, Plan, TextFile
from logitfold.tables.large.stored import StoredColumns, store_pieces
from logitfold.tables.survey.inspection import Inspection, inspect_table

__all__ = ["LargeFile", "is_large", "open_large"]

Levels = Mapping[str, Collection[str]]
File = ParquetFile | TextFile


def open_large(
    path: PathLike,
    client: Any = None,
    expected: Expected | None = None,
    /,
    **reading: Unpack[Reading],
) -> LargeFile:
    """Find the layout of a file, a folder or a glob, and check that its files agree."""
    name, files, heading = os.fspath(path), list[File](), None
    for each in files_in(name):
        if heading is not None and signature(each, len(heading) + 1) == heading:
            continue  # a part with a header and no rows
        file = _open_file(each, name, expected or Expected(), reading)
        if not files and isinstance(file, TextFile):
            layout = file.head.layout
            lines = file.head.source.data.split(b"\n", layout.first_line)[: layout.first_line - 1]
            heading = b"".join(line + b"\n" for line in lines)
            expected = expected or Expected(layout.names, layout.header, (len(layout.names),))
        elif files:
            _check_agreement(files[0], file)
            file = replace(file, head=replace(file.head, source=file.head.source.head()))
        files.append(file)
    if not (files := [file for file in files if file.head.layout.rows != 0]):
        raise LogitfoldError(f"{name} has no rows. Check the path.")
    return LargeFile(name, tuple(files), client, reading)


def _open_file(path: str, whole: str, expected: Expected, reading: Reading) -> File:
    if signature(path) == b"PAR1" or path.lower().endswith(".parquet"):
        has_keys = os.path.isdir(whole) and "=" in os.path.dirname(os.path.relpath(path, whole))
        return ParquetFile.open(path, has_keys, ReadOptions.of(reading), expected)
    head = peek_table(path, expected, **reading)
    if head is None or (head.source.rewritten and not head.layout.encoding):
        raise LogitfoldError(
            f"{path} cannot be streamed. Save it as Parquet, or as CSV with ordinary line ends "
            "and quotes."
        )
    return TextFile(head)


def _check_agreement(first: File, other: File) -> None:
    ours, theirs = first.head.layout, other.head.layout
    odd = {"lacks": {*ours.names} - {*theirs.names}, "has": {*theirs.names} - {*ours.names}}
    if differences := [f"{verb} {listed(sorted(names))}" for verb, names in odd.items() if names]:
        raise LogitfoldError(
            f"The files' columns disagree: unlike {ours.name}, {theirs.name} "
            f"{' and '.join(differences)}.\nGive every file the same columns, or leave this one "
            "out with a glob."
        )


@dataclass(frozen=True)
class LargeFile:
    """Files with the same columns, whose rows follow one another in the order of their names."""

    name: str
    files: tuple[File, ...]
    client: Any
    reading: Reading

    def inspect(self, **choices: Any) -> Inspection:
        """`inspect_table`, on the first rows. A column that is constant there may vary later."""
        if choices.get("merge_spellings"):
            raise LogitfoldError(
                "Merging spellings is not offered for a table that is streamed or on a cluster. "
                "Correct the spellings in the files."
            )
        inspect = partial(inspect_table, self._sample(), **self.reading)
        found = inspect(**choices)
        names, first = found.layout.names, self.files[0].head
        is_whole = first.source.complete and first.layout.rows in (None, found.frame.height)
        dropped = select_columns(choices.get("drop"), names, "--drop")
        constant = [column.name for column in found.left_out if column.role == "constant"]
        steady = [name for name in constant if name not in dropped]
        if steady and not (is_whole and len(self.files) == 1):
            kept = select_columns(choices.get("keep"), names, "--keep")
            choices["keep"] = [*kept, *steady]
            found = inspect(**choices)
        counts = [file.head.layout.rows for file in self.files]
        rows = None if None in counts else sum(filter(None, counts))
        message = (
            f"{self.name} is read in pieces, so the columns' types, roles and summaries come from "
            f"its first {counted(found.frame.height, 'row')}."
        )
        # Rows that are left out are named when they are read.
        notes = [note for note in found.notes if not note.code.endswith(("-row", "-header"))]
        layout = replace(found.layout, name=self.name, rows=rows, empty_rows=0)
        return replace(found, layout=layout, notes=(Note("streamed", message), *notes))

    def read(
        self, shape: FileShape, also: Sequence[str] = (), levels: Levels | None = None
    ) -> tuple[StoredColumns, pl.DataFrame, list[Note]]:
        """The predictors; and in memory the target, with those of `also` that the files have."""
        beside = [*dict.fromkeys(filter(None, [shape.target, *also]))]
        pieces = self._pieces(shape, beside, also, None, levels)
        table, parts, notes = store_pieces(pieces)
        return table, pl.concat(parts, how="vertical_relaxed"), notes

    def frames(
        self, shape: FileShape, carry: Columns = None, levels: Levels | None = None
    ) -> Pieces:
        """The predictors, to be scored piece by piece, with the carried columns beside them."""
        return self._pieces(shape, [], (), carry, levels)

    def _pieces(
        self,
        shape: FileShape,
        beside: list[str],
        optional: Sequence[str],
        carry: Columns,
        levels: Levels | None,
    ) -> Pieces:
        wanted = [*shape.kinds, *beside]
        files = [replace(f, head=match_file(f.head, shape, wanted, optional)) for f in self.files]
        layout = files[0].head.layout
        beside = [name for name in beside if name in layout.names]
        carried = select_columns(carry, layout.names, "--carry")
        plan = Plan(tuple(shape.kinds), tuple(beside), tuple(carried), shape.kinds, levels or {})
        sample = plan.read(files[0].first_rows())
        plan = _settled(plan, sample.frame)

        def readers() -> Iterator[Any]:
            for file in files:
                yield from file.readers(plan, is_remote=self.client is not None)

        is_light = all(isinstance(file, ParquetFile) for file in files)
        return Pieces(
            plan.piece(sample).table.clear(),
            (lambda: [*readers()]) if is_light else readers,
            self.client,
            tuple(note for note in layout.notes if note.code == "by-position"),
        )

    def _sample(self) -> Source:
        head = self.files[0].first_rows()
        if head.parsed is None:
            return head.source
        head.parsed.frame.write_parquet(buffer := io.BytesIO(), compression="uncompressed")
        return replace(head.source, data=buffer.getvalue())


class _Words(frozenset[str]):
    """The levels of a column of words, in which any text is a level, even `NA`."""

    def __contains__(self, text: object) -> bool:
        return True


def _settled(plan: Plan, sample: pl.DataFrame) -> Plan:
    """Fix for every piece whatever the first rows had left to their values."""
    kinds, levels = dict(plan.kinds), dict(plan.levels)
    truths = tuple(name for name in plan.beside if sample[name].dtype == pl.Boolean)
    for column in (sample[name] for name in plan.beside):
        if column.dtype == pl.String or not column.count():
            kinds[column.name] = "category"
        elif column.dtype.is_numeric() or column.name in truths:
            kinds[column.name] = "number"
    for name in (name for name, kind in kinds.items() if kind == "category"):
        if name not in levels and sample[name].dtype == pl.String:
            values = sample[name].drop_nulls().unique()
            is_word = values.cast(pl.Float64, strict=False).is_null()
            has_words = (is_word & ~values.is_in(["True", "False"])).any()
            levels[name] = _Words() if has_words else frozenset()
    return replace(plan, kinds=kinds, levels=levels, truths=truths)
