"""Delimited text in chunks of whole rows, each read by the same code as a whole file.

A chunk is set between two copies of the file's first row, which are then dropped. So only the
file's real end is searched for totals and footnotes, and no chunk is ever without rows.
"""

import codecs
import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import polars as pl

from logitfold.errors import LogitfoldError
from logitfold.tables.files.layout import Table
from logitfold.tables.files.read import TableFile
from logitfold.tables.files.source import Source
from logitfold.tables.large.pieces import renumber

CHUNK_BYTES = 1 << 23
_LONGEST_VALUE = 1 << 20  # a quote that stays open for longer is a stray mark, as in 5" disk


@dataclass(frozen=True)
class Chunk:
    """Some whole lines of a file: either their bytes, or where to find them."""

    path: str
    offset: int
    length: int
    line: int
    is_last: bool
    data: bytes | None = None

    def load(self) -> bytes:
        if self.data is not None:
            return self.data
        with _opened(self.path, None, compressed=False) as stream:
            stream.seek(self.offset)
            return stream.read(self.length)


@contextmanager
def _opened(path: str, encoding: str | None, compressed: bool) -> Iterator[Any]:
    try:
        with ExitStack() as stack:
            stream: Any = stack.enter_context((gzip.open if compressed else open)(path, "rb"))
            yield stream if encoding is None else io.TextIOWrapper(stream, encoding)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise LogitfoldError(f"{path} is a damaged gzip file ({error}). Copy it again.") from error
    except UnicodeError as error:
        raise LogitfoldError(f"{path} is not {encoding} throughout. Check --encoding.") from error
    except OSError as error:
        raise LogitfoldError(
            f"Cannot read {path}: {error.strerror or error}. "
            "On a cluster, every worker must see the file at this path."
        ) from error


def chunks_of(path: str, file: TableFile, with_data: bool) -> Iterator[Chunk]:
    """Cut a file's rows at line ends that lie outside quotes."""
    layout = file.layout
    with _opened(path, layout.encoding, layout.compressed) as stream:
        offset = sum(len(_bytes(stream.readline())) for _ in range(layout.first_line - 1))
        line, data = layout.first_line, _whole_rows(stream)
        if line == 1 and data.startswith(codecs.BOM_UTF8):
            offset, data = len(codecs.BOM_UTF8), data.removeprefix(codecs.BOM_UTF8)
        while data:
            following = _whole_rows(stream)
            if len(following) < CHUNK_BYTES // 8:  # keeps the closing lines together
                data, following = data + following, b""
            yield Chunk(path, offset, len(data), line, not following, data if with_data else None)
            offset, line, data = offset + len(data), line + data.count(b"\n"), following


def _bytes(text: str | bytes) -> bytes:
    return text.encode() if isinstance(text, str) else text


def _whole_rows(stream: Any) -> bytes:
    parts = [_bytes(stream.read(CHUNK_BYTES)), _bytes(stream.readline())]
    quotes, extra = sum(part.count(b'"') for part in parts), 0
    while quotes % 2 and extra < _LONGEST_VALUE and (line := _bytes(stream.readline())):
        parts.append(line)
        quotes, extra = quotes + line.count(b'"'), extra + len(line)
    return b"".join(parts)


def first_row(file: TableFile) -> bytes:
    """The text of the first complete row."""
    records, lines = file.sample, file.source.head().lines()
    ends = [*(record.line for record in records), len(lines) + 1]
    for record, (start, stop) in zip(records, pairwise(ends), strict=True):
        if len(record.cells) == file.layout.fields and "".join(record.cells).strip():
            stop = min(stop, start + 1 + "".join(record.cells).count("\n"))
            return ("\n".join(lines[start - 1 : stop - 1]) + "\n").encode()
    return b""


def read_chunk(
    file: TableFile, guard: bytes, chunk: Chunk, read: Callable[[TableFile], Table]
) -> Table:
    """Parse and type a chunk. Messages give the lines of the whole file."""
    data, name, before = chunk.load(), file.layout.name, guard.count(b"\n")
    source = Source(name, b"".join([guard, data, b"" if chunk.is_last else guard]), "delimited")

    def placed(message: str) -> str:
        return renumber(message, f"{name}, line ", chunk.line - 1 - before, form="d")

    try:
        table = read(replace(file, source=source, layout=replace(file.layout, first_line=1)))
    except LogitfoldError as error:
        raise LogitfoldError(placed(str(error))) from None
    last = table.lines[-1] if chunk.is_last else before + data.count(b"\n")
    rows = slice(*table.lines.searchsorted([before, last], "right").tolist())
    notes = tuple(replace(note, message=placed(note.message)) for note in table.notes)
    carried = table.carried[rows] if table.carried.width else pl.DataFrame()
    return Table(table.frame[rows], replace(table.layout, notes=notes), table.lines[rows], carried)
