"""A result as lines and tables, for the console or a notebook. Users' text stays text."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

Table = Sequence[Sequence[str]]

_WIDTH = 92


@dataclass(frozen=True)
class Page:
    """A title, then paragraphs and tables. A table's first row is its heading."""

    title: str
    parts: Sequence[str | Table]

    def text(self) -> str:
        parts = (self.title, *self.parts)
        return "\n\n".join(
            _wrapped(part) if isinstance(part, str) else _aligned(part) for part in parts
        )

    def html(self) -> str:
        body = (
            f"<p>{escape(part)}</p>" if isinstance(part, str) else _html_table(part)
            for part in self.parts
        )
        # The classes keep notebooks from reading dollar signs in labels as mathematics.
        start = '<div class="tex2jax_ignore mathjax_ignore">'
        return f"{start}<p><b>{escape(self.title)}</b></p>{''.join(body)}</div>"


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def _wrapped(paragraph: str) -> str:
    return textwrap.fill(_printable(paragraph), _WIDTH, break_on_hyphens=False)


def _aligned(table: Table) -> str:
    cells = [[_printable(cell) for cell in row] for row in table]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("   ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in cells)


def _html_table(table: Table) -> str:
    def row(cells: Sequence[str], tag: str) -> str:
        inner = (f'<{tag} style="text-align:left">{escape(cell)}</{tag}>' for cell in cells)
        return f"<tr>{''.join(inner)}</tr>"

    body = "".join(row(cells, "td") for cells in table[1:])
    return f"<table><thead>{row(table[0], 'th')}</thead><tbody>{body}</tbody></table>"
