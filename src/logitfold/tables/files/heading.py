"""The top of a table: title rows, the header, a row of units and the columns' names."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from logitfold.errors import LogitfoldError
from logitfold.notes import Note
from logitfold.tables.files.cells import is_gap, is_rule, is_value, is_word
from logitfold.tables.files.layout import BLANKS, Expected, Layout, ReadOptions, Record
from logitfold.tables.files.names import check_width, renaming_notes, tidy_name, unique_names
from logitfold.tables.files.records import ragged, shortened

_MOST_TITLES = 50
_BODY_ROWS = 30
_BODY_COLUMNS = 300


def find_heading(
    records: list[Record], layout: Layout, options: ReadOptions, expected: Expected
) -> tuple[Layout, list[Record]]:
    """Complete `layout` from the first records of a file, and return the rows among them."""
    records = [Record(line, [cell.strip() for cell in cells]) for line, cells in records]
    records = [record for record in records if any(record.cells) and not is_rule(record.cells)]
    if not records:
        raise LogitfoldError(f"{layout.name} has no rows. Check the file, and --skip if given.")
    width = _usual_width(records)
    check_width(layout.name, width)
    if options.skip is None:
        records = records[_count_titles(records, width, expected) :]
    top, *body = records
    cells = _uncommented(top.cells, width, layout)
    names = _lined_up(cells, body, width)
    header = options.header
    if header is None:
        header = _is_header(names, [row.cells for row in body if len(row.cells) == width], expected)
    if header and not body:
        raise LogitfoldError(
            f"{layout.name} has a header but no rows. If its one line is data, pass --no-header."
        )
    rows = body if header else records
    before, after = _margins(names if header else None, rows, width, expected)
    names = names[before : width - after] if header else [""] * (width - before - after)
    row_names = header and len(names) > 1 and not names[0]
    if row_names and "row" not in names:
        names[0] = "row"
    layout = replace(
        layout,
        names=unique_names(names),
        header=header,
        skip=top.line - 1,
        first_line=rows[0].line,
        row_names=row_names,
        margins=(before, after),
        notes=renaming_notes(names),
    )
    if len(names) != width - before - after:
        raise ragged(top, replace(layout, names=("",) * (width - before - after)))
    if header and any(cells[width:]):
        raise ragged(rows[0], replace(layout, names=tuple(top.cells), margins=(0, 0)))
    return _without_units(layout, rows, width, options)


def _usual_width(records: list[Record]) -> int:
    """The commonest number of cells. In a tie the widest wins, since titles are narrow."""
    rows = [row.cells for row in records if not row.cells[0].startswith("#")]
    widths = Counter(len(cells) for cells in rows or [records[0].cells])
    if len(widths) > 1 and len(records[-1].cells) > 1:
        del widths[1]
    return max(widths, key=lambda width: (widths[width], width))


def _count_titles(records: list[Record], width: int, expected: Expected) -> int:
    top = records[:_MOST_TITLES]
    for index, record in enumerate(top):
        if _has_known_names(record.cells, expected):
            return index
    body = [record.cells for record in records[-_BODY_ROWS:] if len(record.cells) == width]
    usual = sorted(sum(map(bool, cells)) for cells in body)[len(body) // 2] if body else width
    valued = _valued_columns(body[len(body) // 2 :])
    named = [_names_values(record.cells, valued, width, usual) for record in top]
    for index, record in enumerate(records[:-1]):
        following = records[index + 1]
        if index + 1 < len(top) and any(named[index + 1 :]):
            # With a header still to come, a comment or a thin row is a title whatever it holds.
            coming = records[named.index(True, index + 1)]
            repeated = coming.cells == record.cells
            spaced = coming is following and following.line > record.line + 1
            thin = _filled(record) <= _filled(coming) / 2
            if not repeated and (spaced or thin or record.cells[0].startswith("#")):
                continue
            if len(record.cells) not in (width, width - 1) and _filled(record) != _filled(coming):
                continue
        if not _is_title(record.cells, width, usual):
            return index
    return len(records) - 1


def _filled(record: Record) -> int:
    return sum(map(bool, record.cells))


def _names_values(cells: list[str], valued: list[int], width: int, usual: int) -> bool:
    """The row could be the header of the columns of values."""
    if len(cells) < width - 1 or 2 * sum(map(bool, cells)) <= usual:
        return False
    cells = [""] * (width - len(cells)) + cells
    return 2 * sum(is_word(cells[index]) for index in valued) > len(valued)


def _is_title(cells: list[str], width: int, usual: int) -> bool:
    filled = [cell for cell in cells if cell]
    if cells[0].startswith("#") and len(cells) not in (width, width + 1):
        return True
    if not is_word(filled[0]):
        return False
    if len(cells) == width:
        return len(filled) == 1 and usual > 2
    return len(filled) <= width / 2 and sum(map(is_value, filled)) <= len(filled) / 2


def _uncommented(cells: list[str], width: int, layout: Layout) -> list[str]:
    """NumPy writes its header as a comment."""
    if cells[0] == "#" and layout.separator == BLANKS and len(cells) > width:
        return cells[1:]
    return [cells[0].removeprefix("# "), *cells[1:]]


def _lined_up(cells: list[str], body: list[Record], width: int) -> list[str]:
    """The first row with a cell for each column, where there is a reason for it to lack one."""
    if len(cells) >= width:
        return cells[:width]
    if not any(any(row.cells[len(cells) :]) for row in body):
        return cells + [""] * (width - len(cells))
    if len(cells) == width - 1 and len({row.cells[0] for row in body}) == len(body):
        return ["", *cells]  # R and pandas put no name over the row names
    return cells


def _valued_columns(body: Sequence[list[str]]) -> list[int]:
    """The positions of the columns that hold mostly numbers, dates or truth values."""
    columns = zip(*(cells[:_BODY_COLUMNS] for cells in body[:_BODY_ROWS]), strict=True)
    return [
        index
        for index, column in enumerate(columns)
        if sum(map(is_value, column)) > sum(map(is_word, column))
    ]


def _has_known_names(cells: list[str], expected: Expected) -> bool:
    if expected.header is False or not expected.names:
        return False
    known = {tidy_name(name).casefold() for name in expected.names}
    found = known & {tidy_name(cell).casefold() for cell in cells}
    if not any(map(is_word, found)):
        return found == known
    return 2 * len(found) > len(known)


def _is_header(top: list[str], body: list[list[str]], expected: Expected) -> bool:
    if _has_known_names(top, expected):
        return True
    if not body or len(top) != len(body[0]):
        return not any(map(is_value, top)) and not (expected.header is False and not body)
    valued = _valued_columns(body)
    words = sum(is_word(top[index]) for index in valued)
    values = [top[index] for index in valued if is_value(top[index])]
    if words and words >= len(values):
        return True
    texts = [
        (top[index], [cells[index] for cells in body])
        for index in range(min(len(top), _BODY_COLUMNS))
        if index not in valued and not is_gap(top[index])
    ]
    recurring = sum(cell in column for cell, column in texts)
    if not values:
        return expected.header is not False and 2 * recurring < max(len(texts), 1)
    # Names may be numbers: pandas' 0, 1, 2, or years or wavelengths beside a named label.
    numbering = top[not top[0] :]
    if len(numbering) > 2 and numbering == [str(index) for index in range(len(numbering))]:
        return not all(cell.isdigit() for cell in body[0]) or not _is_within(top, body)
    lone = any(cell not in column and 5 * len(set(column)) <= len(column) for cell, column in texts)
    return (
        not recurring and (words > 0 or lone) and _is_rising(values) and not _is_within(top, body)
    )


def _is_within(top: list[str], body: list[list[str]]) -> bool:
    """Every number in `top` is written like, and lies among, the numbers below it."""
    for cell, column in zip(top[:_BODY_COLUMNS], zip(*body, strict=True), strict=False):
        below = [number for number in map(_number, column) if number is not None]
        if below and (number := _number(cell)) is not None:
            spread = max(below) - min(below)
            whole = cell.isdigit() and not any(map(str.isdigit, column))
            if whole or not min(below) - spread / 2 <= number <= max(below) + spread / 2:
                return False
    return True


def _is_rising(cells: list[str]) -> bool:
    numbers = [number for number in map(_number, cells) if number is not None]
    rising = all(left < right for left, right in pairwise(numbers))
    falling = all(left > right for left, right in pairwise(numbers))
    return len(numbers) == len(cells) > 1 and (rising or falling)


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


def _margins(
    names: list[str] | None, rows: list[Record], width: int, expected: Expected
) -> tuple[int, int]:
    """How many fields at each end of a line have neither a name nor a value."""
    if names is None and width in expected.widths:
        return 0, 0
    full = [cells for cells in (names or [], *(row.cells for row in rows)) if len(cells) > 1]
    used = [
        index
        for index in range(width)
        if any(index < len(cells) and cells[index] for cells in full)
    ]
    return (used[0], width - 1 - used[-1]) if used else (0, 0)


def _without_units(
    layout: Layout, rows: list[Record], width: int, options: ReadOptions
) -> tuple[Layout, list[Record]]:
    """Leave out a row under the header that has words, and no values, over the numbers."""
    if not layout.header or len(rows) < 3 or len(rows[0].cells) != width:
        return layout, rows
    cells = rows[0].cells
    valued = _valued_columns([row.cells for row in rows[1:] if len(row.cells) == width])
    words = [cells[index] for index in valued if is_word(cells[index])]
    index_name = layout.row_names and cells[0] and not any(cells[1:])  # as pandas prints it
    if not index_name:
        if not words or set(words) & set(options.na) or any(map(is_value, cells)):
            return layout, rows
        # A single word beside other text may as well be a slip in an ordinary row.
        if len(words) == 1 and all(cells) and not re.fullmatch(r"[(\[].*[)\]]", words[0]):
            return layout, rows
    text = shortened(", ".join(filter(None, cells)), 40)
    message = f'{layout.place(rows[0].line)} holds units or labels ("{text}") and was left out.'
    notes = (*layout.notes, Note("units-row", message))
    return replace(layout, first_line=rows[1].line, notes=notes), rows[1:]
