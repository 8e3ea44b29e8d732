"""Columns lined up with blanks, as R and pandas print them. Their values may hold blanks too."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from logitfold.errors import LogitfoldError
from logitfold.tables.files.layout import Record

Spans = tuple[tuple[int, int | None], ...]

_MOST_TITLES = 8
_FOOTER = re.compile(r"\[\d+ rows x \d+ columns\]|\(\d+ rows?\)")


def find_spans(lines: Sequence[str]) -> tuple[int, Spans]:
    """The number of title lines, and the stretch of characters that each column takes."""
    filled = [
        (index, line)
        for index, line in enumerate(lines)
        if line.strip() and not _FOOTER.fullmatch(line)
    ]
    if len(filled) < 2 or any("\t" in line for _, line in filled):
        return 0, ()
    texts = [line for _, line in filled]
    titles = min(_MOST_TITLES, len(texts) // 3)
    body = _ink(texts[titles:])
    columns = _runs(body)
    if len(columns) < 2:
        return 0, ()
    # The table starts at the first line that has a name over (nearly) every column.
    for top in range(titles + 1):
        ink = body | _ink(texts[top:titles])
        if _reaches(texts[top], columns) and len(_runs(ink)) >= 0.75 * len(columns):
            runs = _merged(_runs(ink), texts[top], texts[top + 1 :])
            cuts = [0, *(start for start, _ in runs[1:])]
            return filled[top][0], tuple(zip(cuts, [*cuts[1:], None], strict=True))
    return 0, ()


def cut_lines(name: str, lines: Sequence[str], spans: Spans, start: int) -> Iterator[Record]:
    for number, line in enumerate(islice(lines, start, None), start=start + 1):
        if _FOOTER.fullmatch(line):
            yield Record(number, [line])
        elif any(line[cut - 1 : cut].strip() for cut, _ in spans[1:]):
            raise LogitfoldError(
                f"{name}, line {number}: the values do not line up with the columns above.\n"
                "Realign the line, or save the table as CSV."
            )
        else:
            yield Record(number, [line[left:right].strip() for left, right in spans])


def _reaches(line: str, columns: list[tuple[int, int]]) -> bool:
    return len(line.rstrip()) > columns[-2][1] or 2 * len(line.split()) > len(columns)


def _ink(lines: Sequence[str]) -> int:
    """A bit for each position at which some line has a character."""
    ink = 0
    for line in lines:
        ink |= int("0" + re.sub("[^ ]", "1", line).replace(" ", "0")[::-1], 2)
    return ink


def _runs(ink: int) -> list[tuple[int, int]]:
    return [match.span() for match in re.finditer("1+", f"{ink:b}"[::-1])]


def _merged(runs: list[tuple[int, int]], top: str, body: Sequence[str]) -> list[tuple[int, int]]:
    """Join a stretch with no name, or with no values, to the column one blank away from it."""
    edges = [
        (line[left : left + 1], line[right - 1 : right])
        for line in (top, *body[:100])
        for left, right in runs
    ]
    right_aligned = sum(bool(last.strip()) - bool(first.strip()) for first, last in edges) >= 0
    index = 0
    while index < len(runs):
        left, right = runs[index]
        row_names = index == 0 and all(line[left:right].strip() for line in body[1:])
        named = row_names or top[left:right].strip()
        after = index + 1 < len(runs) and runs[index + 1][0] - right == 1
        before = index > 0 and left - runs[index - 1][1] == 1
        if (named and any(line[left:right].strip() for line in body)) or not (before or after):
            index += 1
            continue
        index -= not (after and (right_aligned or not before))
        runs[index : index + 2] = [(runs[index][0], runs[index + 1][1])]
    return runs
