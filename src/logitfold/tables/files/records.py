"""Lines of text to records, slowly and exactly: for the sample, and for files with odd lines."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from logitfold.errors import LogitfoldError
from logitfold.notes import counted
from logitfold.tables.files.cells import is_rule, is_value
from logitfold.tables.files.layout import BLANKS, Layout, Record, Table

_BATCH_CELLS = 500_000


def split_lines(
    name: str, lines: Sequence[str], separator: str, start: int = 0, check: bool = True
) -> Iterator[Record]:
    """Split `lines[start:]` into cells. A quoted cell may run over several lines."""
    reader = _reader(islice(lines, start, None), separator, strict=False)
    first = start
    try:
        for cells in reader:
            end = start + reader.line_num
            if check and (end - first > 1 or (cells and cells[-1].endswith("\n"))):
                # An unclosed quote would otherwise swallow the lines below it.
                list(_reader(lines[first:end], separator, strict=True))
            yield Record(first + 1, cells)
            first = end
    except csv.Error:
        if check:
            raise LogitfoldError(
                f"{name}, line {first + 1}: a double quote opens here and is not closed.\n"
                "Close it, or remove it. Inside a quoted value, write a quote twice."
            ) from None


def _reader(lines: Iterable[str], separator: str, strict: bool) -> Any:
    if separator == BLANKS:
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(
        (line + "\n" for line in lines),
        delimiter=" " if separator == BLANKS else separator,
        skipinitialspace=separator != " ",
        strict=strict,
    )


def gather(records: Iterable[Record], layout: Layout) -> Table:
    """Put records in a table of text. Remarks below the table are kept, for `clutter` to name."""
    width = layout.fields
    schema = dict.fromkeys(field_names(layout), pl.String)
    frames, rows, lines = [], [], []
    remark: Record | None = None
    for record in records:
        cells: Sequence[str | None] = record.cells
        if len(cells) != width:
            cells = _fitted(record, layout)
            if cells[-1] is None and _is_remark(record):
                remark = remark or record
        elif remark and sum(bool(cell.strip()) for cell in record.cells) > 1:
            raise ragged(remark, layout)
        rows.append(cells)
        lines.append(record.line)
        if len(rows) * width >= _BATCH_CELLS:
            frames.append(pl.DataFrame(rows, schema=schema, orient="row"))
            rows = []
    frames.append(pl.DataFrame(rows, schema=schema, orient="row"))
    return Table(pl.concat(frames), layout, np.array(lines, dtype=np.int64))


def field_names(layout: Layout) -> list[str]:
    """A name for every field. Those of the margins start with a blank, as no column's can."""
    before, after = layout.margins
    margins = [f" margin {index}" for index in range(before + after)]
    return [*margins[:before], *layout.names, *margins[before:]]


def _fitted(record: Record, layout: Layout) -> Sequence[str | None]:
    """Pad or trim a record whose length differs harmlessly. An empty line is all `None`."""
    cells, width = record.cells, layout.fields
    before, after = layout.margins
    if not "".join(cells).strip() or is_rule(cells):
        return [None] * width
    if len(cells) >= width - after and not "".join(cells[width:]).strip():
        return [*cells, *[""] * after][:width]
    if _is_remark(record) or cells[0].lstrip().startswith("#"):
        text = layout.delimiter.join(cells)
        return [*[None] * before, text, *[None] * (width - before - 1)]
    raise ragged(record, layout)


def _is_remark(record: Record) -> bool:
    """Prose, such as `Source: survey, 2024` or `(891 rows)`, as against a row cut short."""
    cells = [cell.strip() for cell in record.cells if cell.strip()]
    if not cells or is_rule(cells) or record.cells[0].lstrip().startswith("#"):
        return False
    opening = cells[0].lower()
    if opening.startswith(("source", "note", "*", "(", "[")):
        return True
    return len(cells) == 1 and not is_value(opening)


def ragged(record: Record, layout: Layout) -> LogitfoldError:
    """The error for a line with too many or too few fields."""
    shown = layout.delimiter.join(record.cells)
    expected = layout.fields - layout.margins[1]
    remedy = (
        "Put double quotes round a value that holds the separator"
        if len(record.cells) > expected
        else "Complete the line (write ? for a missing value) or delete it"
    )
    return LogitfoldError(
        f"{layout.place(record.line)}: {counted(len(record.cells), 'field')} where the table has "
        f'{expected:,}: "{shortened(shown)}".\n{remedy}; or check --separator and --skip.'
    )


def shortened(text: str, most: int = 60) -> str:
    """Text from a file, cut to fit a message and with no control characters."""
    text = "".join(letter if letter.isprintable() else " " for letter in text[: most + 1])
    return text if len(text) <= most else text[: most - 3] + "..."
