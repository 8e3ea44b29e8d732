"""Rows that are not data: empty rows, comments, repeated headers, totals and footnotes."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from logitfold.arrays import Bools
from logitfold.errors import LogitfoldError
from logitfold.notes import Note, counted
from logitfold.tables.files.cells import is_value, is_word
from logitfold.tables.files.layout import BLANKS, Layout, Table
from logitfold.tables.files.numerals import parse_numbers
from logitfold.tables.files.records import field_names, shortened

_LAST_ROWS = 20
_TOTAL = (
    r"(?i)^\W*(?:(?:grand |sub-? ?)?totals?|sum|summe|gesamt|totale|totaal|somme|suma|average|mean"
    r"|median|合计|合計|总计)(?:[ :(].*)?$"
)


def data_rows(table: Table, keep_empty: bool = False) -> Table:
    """Leave out the margins and every row that is not data, and record each in the layout.

    With `keep_empty`, an empty row among the others stays, since it is owed a prediction.
    """
    _check_printout(table)
    filled = _filled_cells(table.frame)
    empty = filled == 0
    if keep_empty:
        empty &= _is_empty_line(table) | (np.cumsum(filled[::-1])[::-1] == 0)
    layout = replace(table.layout, empty_rows=int(empty.sum()))
    table = _without(replace(table, layout=layout), empty)
    filled = filled[~empty]
    for code, what, find in (
        ("repeated-header", "repeats the header", _repeated_headers),
        ("remark-row", "holds a remark", _remarks),
        ("totals-row", "holds totals", _totals),
    ):
        if table.frame.height > 1 and (found := find(table, filled)).any():
            table, filled = _without(_noted(table, found, code, what), found), filled[~found]
    if table.frame.is_empty():
        raise LogitfoldError(f"{layout.name} has no rows of data. Check --skip and --header.")
    return _without_margins(table)


def _without(table: Table, rows: Bools) -> Table:
    if not rows.any():
        return table
    kept = len(rows) - int(rows.sum())
    frame = table.frame[:kept] if rows[kept:].all() else table.frame.filter(pl.Series(~rows))
    return replace(table, frame=frame, lines=table.lines[~rows])


def _noted(table: Table, rows: Bools, code: str, what: str) -> Table:
    first, layout = int(rows.argmax()), table.layout
    text = shortened(", ".join(_cells(table.frame, first)), 40)
    message = f'{layout.place(table.lines[first])} {what} ("{text}") and was left out'
    if others := int(rows.sum()) - 1:
        message += f", with {counted(others, 'more ' + layout.unit)} like it"
    return replace(table, layout=replace(layout, notes=(*layout.notes, Note(code, message + "."))))


def _cells(frame: pl.DataFrame, row: int) -> list[str]:
    texts = (str(cell).strip() for cell in frame.row(row) if cell is not None)
    return [text for text in texts if text]


def _filled_cells(frame: pl.DataFrame) -> np.ndarray:
    """For each row 0, 1 or 2: the number of cells that hold something, counted up to two."""
    if sum(column.dtype != pl.String and not column.has_nulls() for column in frame) >= 2:
        return np.full(frame.height, 2, dtype=np.int8)
    filled = np.zeros(frame.height, dtype=np.int8)
    for column in sorted(frame, key=lambda column: column.dtype == pl.String):
        rows = np.flatnonzero(filled < 2)
        if not rows.size:
            break
        cells = column if rows.size == frame.height else column.gather(rows)
        if cells.dtype == pl.String:
            filled[rows] += (cells.str.strip_chars() != "").fill_null(False).to_numpy()
        else:
            filled[rows] += cells.is_not_null().to_numpy()
    return filled


def _is_empty_line(table: Table) -> Bools:
    """Lines with no separators. `records.gather` gives them nulls, and empty cells ""."""
    if table.frame.width == 1 or table.layout.format == "Excel":
        return np.zeros(table.frame.height, dtype=bool)
    return table.frame.to_series(-1).is_null().to_numpy()


def _first_column(table: Table) -> pl.Series:
    return table.frame.to_series(table.layout.margins[0])


def _repeated_headers(table: Table, filled: np.ndarray) -> Bools:
    frame, layout = table.frame, table.layout
    names = layout.names[layout.row_names :][:3]
    found = np.full(frame.height, layout.header and len(names) > 1)
    for name in names:
        column = frame.get_column(name)
        if column.dtype != pl.String or not found.any():
            return np.zeros(frame.height, dtype=bool)
        found &= (column.str.strip_chars(" \t\ufeff") == name).fill_null(False).to_numpy()
    return found


def _remarks(table: Table, filled: np.ndarray) -> Bools:
    """Comments, and prose under the table: one cell of text, in the first column."""
    found = np.zeros(table.frame.height, dtype=bool)
    first = _first_column(table)
    if len(table.layout.names) < 2 or first.dtype != pl.String or filled.min() > 1:
        return found
    alone = filled == 1
    found = alone & first.str.contains(r"^\s*#").fill_null(False).to_numpy()
    values = _holds_values(first)
    end = len(filled)
    while end > 1 and alone[end - 1] and is_word((first[end - 1] or "").strip()):
        end -= 1
    apart = False
    for row in range(end, len(filled)):
        # In a column of names, a lone name is a row with gaps unless something sets it apart.
        apart |= table.lines[row] > table.lines[row - 1] + 1
        prose = re.search(r"^\W|: |(\s\S+){3}|^(?i:source|note|end\b)", first[row].strip())
        found[row] |= apart or values or prose is not None
    return found


def _holds_values(column: pl.Series) -> bool:
    cells = [cell.strip() for cell in column.head(50).drop_nulls()]
    return sum(map(is_value, cells)) > sum(map(is_word, cells))


def _totals(table: Table, filled: np.ndarray) -> Bools:
    frame, first = table.frame, _first_column(table)
    found = np.zeros(frame.height, dtype=bool)
    if first.dtype == pl.String and _holds_values(first):
        found = first.str.contains(_TOTAL).fill_null(False).to_numpy(writable=True)
    for row in range(frame.height - 1, max(frame.height - _LAST_ROWS, 1), -1):
        if not (found[row] or _is_total(frame, row, table.layout)):
            break
        found[row] = True
    return found


def _is_total(frame: pl.DataFrame, row: int, layout: Layout) -> bool:
    """A closing row labelled like a total, unless the label is an ordinary level; or bare sums."""
    cells = {name: cell for name, cell in frame.row(row, named=True).items() if name[0] != " "}
    words = {name: cell for name, cell in cells.items() if is_word(str(cell or "").strip())}
    blank = any(not str("" if cell is None else cell).strip() for cell in cells.values())
    for name, word in words.items():
        if re.match(_TOTAL, str(word).strip()):
            column = frame.get_column(name)
            if (column == word).sum() == 1 and (len(words) == 1 or _holds_values(column)):
                return blank or _holds_values(column) or _sums(frame, row, layout) > 0
    return not words and row >= 5 and _sums(frame, row, layout) >= 2 - blank


def _sums(frame: pl.DataFrame, row: int, layout: Layout) -> int:
    """The number of columns whose value in `row` is the sum above it; 0 if most are not."""
    tried = agreeing = 0
    for column in frame[:, :12]:
        if column[row] is None or not is_value(str(column[row]).strip()):
            continue
        if column.dtype == pl.String:
            column = parse_numbers(column.str.strip_chars(), layout.decimal or ".")
        total, above = column[row], column[:row]
        if total:
            tried += 1
            equal = abs(float(above.sum()) - total) <= 1e-4 * abs(total)
            agreeing += equal and (above != 0).sum() >= 3 and (above.abs() < abs(total)).all()
            if tried - agreeing > 1 + agreeing:
                return 0
    return agreeing if 2 * agreeing > tried else 0


def _check_printout(table: Table) -> None:
    """pandas prints `...` in place of the rows or columns that do not fit."""
    layout = table.layout
    if layout.separator != BLANKS:
        return
    last = table.frame.to_series(-1).head(100)
    if "..." in layout.names or (last.dtype == pl.String and (last == "...").any()):
        raise LogitfoldError(
            f'{layout.name} is a printout with "..." in place of some rows or columns.\n'
            "Save the whole table instead, for example with to_csv."
        )


def _without_margins(table: Table) -> Table:
    layout = table.layout
    margins = [name for name in field_names(layout) if name[0] == " "]
    for name in margins:
        used = table.frame.get_column(name).cast(pl.String).str.strip_chars() != ""
        if used.any():
            row = used.arg_true()[0]
            raise LogitfoldError(
                f'{layout.place(table.lines[row])}: "{shortened(table.frame[row, name])}" lies '
                "outside the table's columns.\nRemove it, or give its column a name in the header."
            )
    frame = table.frame[:, layout.margins[0] : layout.fields - layout.margins[1]]
    return replace(table, frame=frame, layout=replace(layout, rows=frame.height))
