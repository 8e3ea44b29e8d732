"""Plain text for a terminal. Users' text stays text, and wide characters keep columns aligned."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from rich.cells import cell_len, chop_cells, set_cell_size

Fact = tuple[str, str]

WIDTH = 80

_LABEL_WIDTH = 10
_GAP = "  "


def printable(text: str) -> str:
    """Control characters, which could move the cursor or recolour the screen, as escapes."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def clipped(text: object, most: int = 30) -> str:
    """A name or value from the data, no wider than `most`."""
    shown = printable(str(text))
    return shown if cell_len(shown) <= most else set_cell_size(shown, most - 3).rstrip() + "..."


def paragraph(text: str, start: str = "") -> str:
    """Wrapped text that follows `start`, with later lines indented to match."""
    lines = _wrapped(printable(text), WIDTH - len(start))
    return start + ("\n" + " " * len(start)).join(lines)


def facts(pairs: Iterable[Fact]) -> str:
    """A label and a sentence on each line. Empty sentences are left out."""
    return "\n".join(paragraph(text, label.ljust(_LABEL_WIDTH)) for label, text in pairs if text)


def table(rows: Sequence[Sequence[str]], right: Collection[int] = ()) -> str:
    """Aligned columns, those in `right` flush right. A row of one cell is a heading."""
    cells = [[printable(cell) for cell in row] for row in rows]
    full = [row for row in cells if len(row) > 1]
    widths = [max(map(cell_len, column)) for column in zip(*full, strict=True)]

    def padded(place: int, cell: str) -> str:
        room = " " * (widths[place] - cell_len(cell))
        return room + cell if place in right else cell + room

    return "\n".join(
        _GAP.join(map(padded, range(len(row)), row, strict=True)).rstrip() for row in cells
    )


def some_of(items: Sequence[str], room: int) -> str:
    """As many items as fit in about `room` characters, and a count of the rest."""
    shown, used = 0, 0
    while shown < len(items) and (used := used + cell_len(items[shown]) + 2) <= room:
        shown += 1
    if shown >= len(items) - 1:
        return ", ".join(items)
    return f"{', '.join(items[: shown or 1])} and {len(items) - (shown or 1):,} more"


def page(parts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, parts))


def _wrapped(text: str, width: int) -> Iterator[str]:
    line = ""
    for word in re.findall(r" *[^ ]+", text):
        if line and cell_len(line + word) > width:
            yield line
            line = ""
        line += word if line else word.lstrip(" ")
        if not line.isascii() and cell_len(line) > width:  # some scripts have no spaces
            *whole, line = chop_cells(line, width)
            yield from whole
    yield line
