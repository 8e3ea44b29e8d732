"""Delimited text to rows. Polars parses; a count of the bytes shows that it lost nothing.

Polars pads a short line, reads `01234` as 1234 and takes either decimal mark, all in silence. So
it is given number types only where the bytes rule those out, and a file that does not add up is
split line by line instead, which finds the line to name.
"""

import re
from collections.abc import Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import reduce
from operator import and_
from typing import Any

import numpy as np
import polars as pl

from logitfold.arrays import Ints
from logitfold.tables.files.aligned import cut_lines
from logitfold.tables.files.cells import is_gap
from logitfold.tables.files.layout import BLANKS, Layout, Record, Table
from logitfold.tables.files.records import field_names, gather, split_lines
from logitfold.tables.files.source import Source
from logitfold.tables.files.tally import Tally, count, count_empty_lines, has_leading_zero, tally

_FIRST_BYTES = 1 << 16
_WHOLE = re.compile(r"(?:-?(?:0|[1-9][0-9]{0,17})\n)+")
_DIGITS = re.compile(r"(?:-?[0-9]+\n)+")
_REAL = {
    mark: re.compile(rf"(?:[-+]?(?:[0-9]+(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?\d+)?\n)+")
    for mark in ".,"
}


def scan_options(
    layout: Layout, sample: list[Record] | None = None, as_text: Collection[str] = ()
) -> dict[str, Any]:
    """Options for `polars.scan_csv` or `read_csv`.

    Columns that are plain numbers throughout `sample` get a number type, unless named in
    `as_text`. All others are text, for `casting.cast_columns` to finish.
    """
    schema: dict[str, Any] = dict.fromkeys(field_names(layout), pl.String)
    markers = {}
    rows = [record.cells for record in sample or () if len(record.cells) == layout.fields]
    for name, column in zip(schema, zip(*rows, strict=True), strict=False):
        if name not in as_text:
            schema[name], marker = _plain_type(column, layout.decimal or ".")
            if marker:
                markers[name] = marker
    return {
        "has_header": False,
        "separator": layout.delimiter,
        "skip_lines": layout.first_line - 1,
        "schema": schema,
        "null_values": markers or None,
        "decimal_comma": layout.decimal == ",",
    }


def _plain_type(column: tuple[str, ...], decimal: str) -> tuple[Any, str | None]:
    """The type that Polars can parse these cells as, and the one gap marker among them."""
    cells = set(column) - {""}
    markers = {cell for cell in cells if not cell[-1].isdigit() and is_gap(cell)}
    text = "\n".join(cells - markers) + "\n"
    if len(markers) <= 1:
        if _WHOLE.fullmatch(text):
            return pl.Int64, min(markers, default=None)
        if _REAL[decimal].fullmatch(text) and not _DIGITS.fullmatch(text):
            return pl.Float64, min(markers, default=None)
    return pl.String, None


def parse(
    source: Source, layout: Layout, sample: list[Record], as_text: Collection[str], keep_empty: bool
) -> Table:
    """Every line from the first row on. An empty line is a row of nulls.

    With `keep_empty`, a line of empty cells can be told from it: its cells are "".
    """
    start = layout.first_line - 1
    if layout.spans:
        return gather(cut_lines(source.name, source.lines(), layout.spans, start), layout)
    data = _plain_bytes(source, layout)
    if data and (table := _parse_quickly(data, layout, sample, as_text, keep_empty)):
        return table
    return gather(split_lines(source.name, source.lines(), layout.separator or ",", start), layout)


def _plain_bytes(source: Source, layout: Layout) -> bytes:
    """The text with no runs of blanks as separators, or nothing where that is not simple."""
    data = source.data
    if layout.separator != BLANKS or not _has_extra_blanks(data):
        return data
    if b'"' in data:
        return b""
    return b"\n".join(b" ".join(line.split()) for line in data.split(b"\n"))


def _parse_quickly(
    data: bytes, layout: Layout, sample: list[Record], as_text: Collection[str], keep_empty: bool
) -> Table | None:
    with ThreadPoolExecutor(1) as pool:  # the bytes are counted while Polars parses
        counting = pool.submit(tally, data, layout.delimiter, _start(data, layout))
        for options in _attempts(data, layout, sample, as_text, counting):
            try:
                frame = pl.read_csv(data, **options)
            except pl.exceptions.PolarsError, pl.exceptions.PanicException:
                continue
            counts = counting.result()
            if counts.late_quote:  # Polars keeps the quotes of a value that has a blank before it
                return None
            if counts.leading_zero and pl.Int64 in frame.dtypes:
                continue
            if layout.decimal == "," and _lost_points(data, frame, layout):
                continue
            if (keep_empty or options["null_values"]) and _has_hollow_rows(data, frame, layout):
                continue
            return _accounted(data, frame, layout, counts)
    return None


def _has_hollow_rows(data: bytes, frame: pl.DataFrame, layout: Layout) -> bool:
    """Some lines that are not empty came out all null, at least after their first cell."""
    columns = frame.get_columns()[frame.width > 1 :]
    if not all(column.has_nulls() for column in columns):
        return False
    hollow = reduce(and_, (column.is_null() for column in columns)).sum()
    return hollow > 0 and hollow != count_empty_lines(data, _start(data, layout))


def _has_extra_blanks(data: bytes) -> bool:
    return data.startswith(b" ") or any(
        run in data for run in (b"\t", b"  ", b" \r", b" \n", b"\n ")
    )


def _attempts(
    data: bytes,
    layout: Layout,
    sample: list[Record],
    as_text: Collection[str],
    counting: Future[Tally],
) -> Iterator[dict[str, Any]]:
    """Options with every number typed, then with whole numbers as text, then with all as text."""
    options = scan_options(layout, sample, as_text)
    whole = [name for name, dtype in options["schema"].items() if dtype == pl.Int64]
    if not whole or not has_leading_zero(data[:_FIRST_BYTES], layout.delimiter):
        yield options
    if whole and counting.result().leading_zero:
        yield options | {"schema": options["schema"] | dict.fromkeys(whole, pl.String)}
    if any(dtype != pl.String for dtype in options["schema"].values()):
        yield scan_options(layout, as_text=as_text)


def _inside(frame: pl.DataFrame, mark: str) -> Ints:
    """How many times `mark` occurs in the text of each row."""
    if pl.String not in frame.dtypes:
        return np.zeros(frame.height, dtype=np.int64)
    counts = pl.col(pl.String).str.count_matches(mark, literal=True)
    return frame.select(pl.sum_horizontal(counts)).to_series().to_numpy().astype(np.int64)


def _start(data: bytes, layout: Layout) -> int:
    offset = 0
    for _ in range(layout.first_line - 1):
        offset = data.find(b"\n", offset) + 1
    return offset


def _lost_points(data: bytes, frame: pl.DataFrame, layout: Layout) -> bool:
    """With decimal commas, a point in a number may mark thousands, which Polars would miss."""
    start = _start(data, layout)
    return data.find(b".", start) >= 0 and count(data, ".", start) != _inside(frame, ".").sum()


def _accounted(data: bytes, frame: pl.DataFrame, layout: Layout, counts: Tally) -> Table | None:
    """The rows with their lines, or `None` if the separators or line ends do not add up."""
    lines = np.arange(layout.first_line, layout.first_line + frame.height)
    inner = counts.line_ends + (not data.endswith(b"\n")) - frame.height
    if inner:
        breaks = _inside(frame, "\n")
        if breaks.sum() != inner:
            return None
        lines += np.cumsum(breaks) - breaks
    table = Table(frame, layout, lines, absent=counts.absent if inner else counts.absent | {b"\n"})
    if not frame.to_series(-1).has_nulls():
        return table
    # No line has too many separators, so the total is right only if none has too few.
    surplus = counts.separators - (frame.width - 1) * frame.height
    if surplus:
        surplus += (frame.width - 1) * count_empty_lines(data, _start(data, layout))
    return None if surplus else table
