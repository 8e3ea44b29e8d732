"""A table as a run of pieces that each fit in memory: from files, a `LazyFrame` or Dask."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
lazy import dask
lazy import polars as pl

from logitfold.errors import LogitfoldError
from logitfold.notes import Note, counted, listed
from logitfold.tables.large import cluster
from logitfold.tables.large.parts import Store
from logitfold.tables.large.scratch import Scratch
from logitfold.tables.lazy import Lazy, reading
from logitfold.threads import in_parallel, using_threads

PIECE_VALUES = 1 << 22
_LEAST_ROWS = 64
_LEAST_COLUMNS, _MOST_TURNS = 12, 8
_READ_AHEAD = 4
_KIND_SAMPLE = 1000
_MOST_SLICED_FILES = 100  # each slice reads the footer of every file before it
_PLAIN_STEP = re.compile(
    r"\s*(Parquet SCAN|PROJECT|SLICE: |ESTIMATED|SELECT |WITH_COLUMNS|simple π|\[|FROM|$)"
)


class Piece(NamedTuple):
    """Some consecutive rows."""

    table: Any
    beside: Any = None
    """A Polars frame of columns that the model does not use: the target, or carried columns."""
    notes: tuple[Note, ...] = ()
    empty_rows: int = 0


class Report(NamedTuple):
    """What comes back from a piece: its rows and notes, and either a result or an error."""

    rows: int
    notes: tuple[Note, ...]
    empty_rows: int
    result: Any
    error: LogitfoldError | None


@dataclass(frozen=True)
class Pieces(Lazy):
    """Work runs on this process's threads, or on the workers of `client`."""

    example: Any
    """A few rows, or none, that show the columns' names and types."""
    readers: Callable[[], Iterable[Any]]
    """For each piece a function that reads it, or a Dask `Delayed` if there is a client."""
    client: Any = None
    notes: tuple[Note, ...] = ()

    def map[R](self, work: Callable[[Piece], R], notes: list[Note]) -> Iterator[R]:
        """Yield each `work(piece)` in order. Notes on the reading are added to `notes`."""
        reporting = partial(_report, work)
        notes += self.notes
        if self.client is None:
            return _results(self._map_here(reporting), notes)
        return _results(cluster.map_pieces(self.client, reporting, [*self.readers()]), notes)

    def keep[R](
        self,
        work: Callable[[Piece], tuple[list[Any], R]],
        listen: Callable[[R], None],
        notes: list[Note],
    ) -> Store:
        """Store the blocks that `work` makes of each piece. The rest goes to `listen`, in order."""
        if self.client is not None:
            notes += self.notes
            keeping = partial(_blocks_and_report, work)
            partitions, reports = cluster.keep_pieces(self.client, keeping, [*self.readers()])
            counts = []
            for count, result in _results(reports, notes):
                counts.append(count)
                listen(result)
            return cluster.Partitions(self.client, partitions, cluster.homes_of(counts))
        scratch = Scratch()
        with using_threads(None):
            for slots, result in self.map(partial(_write, scratch, work), notes):
                scratch.slots += slots
                listen(result)
        return scratch

    def _map_here[R](self, work: Callable[[Piece], R]) -> Iterator[R]:
        readers = self.readers()
        if isinstance(readers, Sequence):
            yield from in_parallel(lambda read: work(read()), readers)
            return
        stream = iter(readers)  # these hold their rows already, so only a few are drawn at a time
        while some := [*islice(stream, _READ_AHEAD)]:
            yield from in_parallel(lambda read: work(read()), some)


def _report(work: Callable[[Piece], Any], piece: Piece) -> Report:
    about = piece.table.shape[0], piece.notes, piece.empty_rows
    try:
        return Report(*about, work(piece), None)
    except LogitfoldError as error:  # only the caller knows where the piece starts
        return Report(*about, None, error)


def _blocks_and_report(work: Callable[[Piece], Any], piece: Piece) -> tuple[list[Any], Report]:
    if (report := _report(work, piece)).error:
        return [], report
    blocks, result = report.result
    return blocks, report._replace(result=(len(blocks), result))


def _write(scratch: Scratch, work: Callable[[Piece], Any], piece: Piece) -> tuple[list[Any], Any]:
    blocks, result = work(piece)
    return [*map(scratch.write, blocks)], result


def _results(reports: Iterator[Report], notes: list[Note]) -> Iterator[Any]:
    """Each piece's result. Errors count rows from the table's start, and notes are not repeated."""
    rows = empty_rows = 0
    found: dict[str, list[Note]] = {}
    while True:
        with reading("X"):
            report = next(reports, None)
        if report is None:
            break
        if report.error:
            raise type(report.error)(renumber(str(report.error), "in row ", rows))
        for note in report.notes:
            found.setdefault(note.code, []).append(note)
        rows, empty_rows = rows + report.rows, empty_rows + report.empty_rows
        yield report.result
    for first, *others in found.values():
        more = " There are more like it further on." * any(note != first for note in others)
        notes.append(replace(first, message=first.message + more))
    if empty_rows:
        notes.append(Note("empty-rows", f"Skipped {counted(empty_rows, 'empty line')}."))


def renumber(message: str, lead: str, offset: int, form: str = ",") -> str:
    """Add `offset` to the row or line number that follows `lead` in a message about one piece."""

    def moved(match: re.Match[str]) -> str:
        return f"{lead}{int(match[1].replace(',', '')) + offset:{form}}"

    return re.sub(re.escape(lead) + r"(\d+(?:,\d{3})*)", moved, message, count=1)


def rows_per_piece(width: int) -> int:
    return max(_LEAST_ROWS, PIECE_VALUES // max(width, 1))


def as_pieces(X: Any, carry: Sequence[str] = ()) -> Pieces:
    """A `LazyFrame` or a Dask collection. The columns in `carry` are also put beside each piece."""
    if isinstance(X, Pieces):
        return X
    with reading("X"):
        pieces = _of_dask(X, carry) if hasattr(X, "to_delayed") else _of_query(X, carry)
    names = [*getattr(pieces.example, "columns", ())]
    if absent := [name for name in carry if name not in names]:
        raise LogitfoldError(
            f"`carry` lists {listed(absent)}, which X lacks. Its columns are {listed(names, 10)}."
        )
    return pieces


def _piece(carry: Sequence[str], table: Any) -> Piece:
    if not carry:
        return Piece(table)
    return Piece(table, pl.DataFrame([pl.Series(name, table[name]) for name in carry]))


def _of_query(query: Any, carry: Sequence[str]) -> Pieces:
    example = query.collect_schema().to_frame()
    rows = rows_per_piece(example.width)

    def slices() -> list[Callable[[], Piece]]:
        firsts = range(0, query.select(pl.len()).collect().item(), rows)
        return [partial(_read_slice, carry, query.slice(first, rows)) for first in firsts]

    def batches() -> Iterator[Callable[[], Piece]]:
        for batch in query.collect_batches(chunk_size=max(rows // 4, 1), engine="streaming"):
            yield partial(_piece, carry, batch)

    return Pieces(example, slices if _is_sliceable(query) else batches)


def _is_sliceable(query: Any) -> bool:
    """Whether Polars can go straight to a range of rows, which takes far less memory."""
    plan = query.slice(1, 1).explain()
    files = re.search(r"(\d+) other sources", plan)
    is_plain = all(map(_PLAIN_STEP.match, plan.splitlines())) and "SLICE: " in plan
    return (
        is_plain and "Parquet SCAN" in plan and not (files and int(files[1]) > _MOST_SLICED_FILES)
    )


def _read_slice(carry: Sequence[str], query: Any) -> Piece:
    return _piece(carry, read_slice(query))


def read_slice(query: Any) -> Any:
    """Collect some rows of Parquet.

    Polars fetches whole row groups, which can be gigabytes, so the columns are read in a few turns.
    """
    width = len(query.collect_schema())
    step = max(_LEAST_COLUMNS, -(-width // _MOST_TURNS))
    turns = (range(first, min(first + step, width)) for first in range(0, width, step))
    return pl.DataFrame([each for turn in turns for each in query.select(pl.nth(turn)).collect()])


def _of_dask(X: Any, carry: Sequence[str]) -> Pieces:
    if X.ndim != 2:
        raise LogitfoldError(
            f"X must have rows and columns, but it has {counted(X.ndim, 'dimension')}. "
            "Make it a Dask data frame, or an array of two dimensions."
        )
    if hasattr(X, "columns"):
        # Only their values tell what columns of Python objects hold.
        has_objects = any(str(dtype) == "object" for dtype in X.dtypes)
        example = X.map_partitions(_first_values).compute() if has_objects else X._meta
        partitions = X.to_delayed()
    else:
        X = X.rechunk({1: -1})
        example = X.blocks[0].compute()[:_KIND_SAMPLE] if X.dtype == object else _no_rows(X)
        partitions = X.to_delayed().ravel()
    readers = [dask.delayed(partial(_piece, carry), pure=False)(part) for part in partitions]
    if (client := cluster.current_client()) is None:
        readers = [partial(reader.compute, scheduler="synchronous") for reader in readers]
    return Pieces(example, readers.copy, client)


def _first_values(frame: Any) -> Any:
    """The rows that hold each column's first few values."""
    known = frame.notna().to_numpy()
    return frame[(known & (known.cumsum(axis=0) <= 10)).any(axis=1)]


def _no_rows(array: Any) -> Any:
    return np.empty((0, array.shape[1]), array.dtype)
