"""A sheet of a workbook to records, so that it is laid out and typed as text files are."""

from dataclasses import replace

import numpy as np
import polars as pl
lazy import fastexcel

from logitfold.errors import LogitfoldError
from logitfold.notes import Note, listed
from logitfold.tables.files.heading import find_heading
from logitfold.tables.files.layout import Expected, Layout, ReadOptions, Record, Table
from logitfold.tables.files.records import field_names
from logitfold.tables.files.source import Source

_SAMPLE_ROWS = 1000


def read_sheet(source: Source, options: ReadOptions, expected: Expected) -> Table:
    """The rows of the chosen sheet, or of the first that has any, as text."""
    try:
        book = fastexcel.read_excel(source.data)
        names = book.sheet_names
        for name in names if options.sheet is None else [_chosen(source, names, options.sheet)]:
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if sheet.height and (sheet.visible == "visible" or options.sheet is not None):
                numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float")
                cells = _exact(sheet.to_polars(), numbers.to_polars())
                break
        else:
            raise LogitfoldError(f"{source.name} has no rows. Check the file, and --sheet.")
    except (fastexcel.FastExcelError, RuntimeError) as error:
        raise LogitfoldError(
            f"{source.name} is not a workbook that can be read ({str(error).splitlines()[0]}).\n"
            "If it is a zip archive, unpack it; if it has a password, save it without one."
        ) from error
    skip = options.skip or 0
    top = cells.slice(skip, _SAMPLE_ROWS).fill_null("").iter_rows()
    records = [Record(line, list(row)) for line, row in enumerate(top, start=skip + 1)]
    layout = Layout(source.name, "Excel", (), sheet=name, compressed=source.compressed)
    layout, _ = find_heading(records, layout, options, expected)
    if options.sheet is None and (others := [other for other in names if other != name]):
        message = f'Read the sheet "{name}". Pass --sheet to read {listed(others)} instead.'
        layout = replace(layout, notes=(*layout.notes, Note("other-sheets", message)))
    cells.columns = field_names(layout)
    lines = np.arange(layout.first_line, cells.height + 1)
    return Table(cells.slice(layout.first_line - 1), layout, lines)


def _chosen(source: Source, names: list[str], sheet: str | int) -> str:
    wanted = str(sheet)
    matches = [name for name in names if name.casefold() == wanted.casefold()]
    if matches:
        return matches[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise LogitfoldError(f'{source.name} has no sheet "{sheet}". It has {listed(names, 10)}.')


def _exact(texts: pl.DataFrame, numbers: pl.DataFrame) -> pl.DataFrame:
    """The library rounds a number that it turns to text, so put the lost digits back."""
    columns = []
    for text, number in zip(texts, numbers, strict=True):
        rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
        columns.append(number.cast(pl.String).zip_with(rounded, text).alias(text.name))
    return pl.DataFrame(columns)
