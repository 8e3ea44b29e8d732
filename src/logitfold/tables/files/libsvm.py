"""LIBSVM files: a label, then index:value pairs, on each line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
lazy from scipy.sparse import csr_array

from logitfold.arrays import Floats, Ints
from logitfold.errors import LogitfoldError
from logitfold.limits import MAX_TERMS
from logitfold.notes import Note, counted
from logitfold.tables.files.numerals import parse_numbers
from logitfold.tables.files.records import shortened
from logitfold.tables.files.source import PathLike, Source, load_source

_BLOCK_BYTES = 1 << 22


@dataclass(frozen=True, eq=False)
class SparseTable:
    """A LIBSVM file's rows. It prints as one line, as a `Layout` does."""

    name: str
    matrix: Any  # SciPy's csr_array, which a dataclass would import just to name it
    labels: pl.Series  # null where a line has none
    first_index: int  # the index of the first column in the file: 1, or 0
    notes: tuple[Note, ...] = ()

    def __str__(self) -> str:
        rows, columns = self.matrix.shape
        size = f"{counted(rows, 'row')}, {counted(columns, 'column')}"
        return f"{size}; LIBSVM, indices from {self.first_index}"


def read_libsvm(
    path: PathLike | Source,
    *,
    width: int | None = None,
    first_index: int | None = None,
    encoding: str | None = None,
) -> SparseTable:
    """Read a LIBSVM file. For a second file, pass the first one's `width` and `first_index`."""
    source = load_source(path, encoding)
    blocks = [_parse(source.name, lines) for lines in _line_blocks(source)]
    if not sum(len(block[0]) for block in blocks):
        raise LogitfoldError(f"{source.name} has no rows. Check the file.")
    labels = pl.concat([block[0] for block in blocks]).alias("label")
    lines, counts, indices, values = map(np.concatenate, list(zip(*blocks, strict=True))[1:])
    del blocks
    starts = np.concatenate([[0], np.cumsum(counts)])
    lowest = int(indices.min(initial=1))
    if first_index is None:
        first_index = lowest
    elif lowest < first_index:
        line = lines[np.searchsorted(starts, indices.argmin(), side="right") - 1]
        raise LogitfoldError(
            f"{source.name}, line {line}: index 0 occurs, but the training file's indices start "
            "at 1.\nNumber the columns of both files alike."
        )
    indices -= first_index
    reached = max(int(indices.max(initial=0)) + 1, width or 0)
    starts = starts.astype(np.int32 if len(values) < 2**31 else np.int64)
    matrix = csr_array((values, indices, starts), shape=(len(labels), reached))
    _check_repeats(matrix, source.name, lines, first_index)
    notes = []
    if width is not None and reached > width:
        message = (
            f"Ignored {counted(int((indices >= width).sum()), 'value')} in {source.name} past the "
            f"{counted(width, 'column')} of the training data."
        )
        notes.append(Note("unseen-indices", message))
        matrix = matrix[:, :width]
    numbers = parse_numbers(labels, ".")
    labels = numbers if numbers.null_count() == labels.null_count() else labels
    return SparseTable(source.name, matrix, labels, first_index, tuple(notes))


def _line_blocks(source: Source) -> Iterator[pl.DataFrame]:
    """Numbered lines, a few megabytes at a time, since a token takes more room than its value."""
    data, start, line = source.data, 0, 1
    while start < len(data):
        end = data.find(b"\n", start + _BLOCK_BYTES) + 1 or len(data)
        text = re.sub(r"#[^\n]*", "", data[start:end].decode(errors="replace"))
        lines = text.replace("\t", " ").replace("\r", " ").removesuffix("\n").split("\n")
        yield pl.DataFrame({"text": lines}).with_row_index("line", offset=line)
        start, line = end, line + len(lines)


def _parse(name: str, lines: pl.DataFrame) -> tuple[pl.Series, Ints, Ints, Ints, Floats]:
    """Each row's label, line and number of pairs, and then all the indices and values."""
    text, token = pl.col("text"), pl.col("token")
    rows = lines.with_columns(text.str.strip_chars()).filter(text != "")
    label = text.str.extract(r"^([^ :]+)(?: |$)")
    rows = rows.with_columns(label=label, token=text.str.replace(r"^[^ :]+(?: |$)", ""))
    pairs = (
        rows.lazy()
        .select("line", token.str.split(" "))
        .explode("token")
        .filter((token != "") & ~token.str.starts_with("qid:"))
        .with_columns(token.str.splitn(":", 2).struct.rename_fields(["index", "value"]).alias("_"))
        .unnest("_")
        .with_columns(
            pl.col("index").cast(pl.Int64, strict=False),
            pl.col("value").cast(pl.Float64, strict=False),
        )
        .collect()
    )
    index, value = pl.col("index"), pl.col("value")
    for wrong, rule in (
        (~((index >= 0) & value.is_finite()), "is not an index:value pair of numbers. Correct it"),
        (index > MAX_TERMS, f"is past the limit of {MAX_TERMS:,} columns. Renumber the columns"),
    ):
        if (bad := pairs.filter(wrong.fill_null(True))).height:
            shown = shortened(bad["token"][0])
            raise LogitfoldError(f'{name}, line {bad["line"][0]}: "{shown}" {rule}.')
    numbers = rows["line"].to_numpy()
    ends = np.searchsorted(pairs["line"].to_numpy(), numbers, side="right")
    indices = pairs["index"].cast(pl.Int32).to_numpy()
    labels = rows["label"].replace("?", None)
    return labels, numbers, np.diff(ends, prepend=0), indices, pairs["value"].to_numpy()


def _check_repeats(matrix: csr_array, name: str, lines: Ints, first_index: int) -> None:
    matrix.sort_indices()
    if not matrix.has_canonical_format:
        rows = np.repeat(np.arange(len(lines)), np.diff(matrix.indptr))
        place = np.argmax((np.diff(matrix.indices) == 0) & (np.diff(rows) == 0))
        raise LogitfoldError(
            f"{name}, line {lines[rows[place]]}: index {matrix.indices[place] + first_index} "
            "occurs twice. Keep one of the two."
        )
