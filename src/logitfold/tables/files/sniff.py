"""The layout of delimited text, found from its first lines."""

import re
from collections import Counter
from dataclasses import replace
from itertools import islice

from logitfold.errors import LogitfoldError
from logitfold.tables.files.aligned import Spans, cut_lines, find_spans
from logitfold.tables.files.cells import NUMBERS, is_gap, is_value
from logitfold.tables.files.heading import find_heading
from logitfold.tables.files.layout import BLANKS, Expected, Layout, ReadOptions, Record
from logitfold.tables.files.records import split_lines
from logitfold.tables.files.source import Source

SAMPLE_ROWS = 1000
_NA_BYTES = 1 << 22
_TRIAL_ROWS = 60
_TRIAL_CELLS = 300
_OTHER_SEPARATOR = re.compile(r"[;\t|]|,(?! \w)|\d +[-\d]|\S  +\S")
_COMMENT = re.compile(r"\s*#")


def sniff(source: Source, options: ReadOptions, expected: Expected) -> tuple[Layout, list[Record]]:
    """The layout, and a sample of the rows that it finds."""
    head = source.head()
    lines, start, separator = head.lines(), options.skip or 0, options.separator
    if start > len(lines) // 2:
        head = source
        lines = source.lines()
    if not start and (declared := re.fullmatch(r'"?sep=(.)"?[,;\t ]*', lines[0], re.IGNORECASE)):
        start, separator = 1, separator or (declared[1] if declared[1].isascii() else None)
    separator = separator or _find_separator(lines, start, expected)
    records = _sample(head, lines, separator, start)
    spans: Spans = ()
    if separator == BLANKS and lines[0].startswith(" "):
        _check_unwrapped(source)
    if separator == BLANKS and not _splits_evenly(records):
        # The widest value decides where a column starts, so every line has a say.
        titles, spans = find_spans(source.lines()[start:])
        if _is_aligned(spans, lines[start + titles :]):
            start += titles
            records = list(islice(cut_lines(source.name, lines, spans, start), SAMPLE_ROWS))
        else:
            spans = ()
    layout = Layout(
        source.name,
        "delimited",
        names=(),
        separator=separator,
        encoding=options.encoding,
        compressed=source.compressed,
        spans=spans,
    )
    layout, rows = find_heading(records, layout, options, expected)
    decimal = options.decimal or _find_decimal(rows, layout, expected)
    return replace(layout, decimal=decimal, bare_na=_has_bare_na(source, lines, layout)), rows


def _sample(head: Source, lines: list[str], separator: str, start: int) -> list[Record]:
    records = split_lines(head.name, lines, separator, start, check=head.complete)
    sample = list(islice(records, SAMPLE_ROWS))
    # The end of the head may fall inside a quoted value.
    return sample if head.complete or len(sample) < 3 else sample[:-1]


def _find_separator(lines: list[str], start: int, expected: Expected) -> str:
    trial = [line for line in lines[start:] if line.strip()]
    trial = [line for line in trial if not _COMMENT.match(line)][: 2 * _TRIAL_ROWS] or trial
    if trial and trial[0].strip(' "') in expected.names:
        return ","
    scores = {
        separator: _score(trial, separator) for separator in ("\t", ";", ",", "|", BLANKS, " ")
    }
    best = max(scores, key=scores.__getitem__)
    if best != " " and scores[best] < 0.9 and sum("  " in line for line in trial) > len(trial) / 2:
        _, spans = find_spans(trial)
        if len(spans) > 2:
            return BLANKS
    return best if scores[best] else ","


def _score(lines: list[str], separator: str) -> float:
    """High when lines split into equally many cells, and the cells need no more splitting."""
    if not any((" " if separator == BLANKS else separator) in line for line in lines):
        return 0.0
    records = islice(split_lines("", lines, separator, check=False), _TRIAL_ROWS)
    rows = [record.cells for record in records]
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    if not widths:
        return 0.0
    width, count = widths.most_common(1)[0]
    if widths.total() < len(rows) / 2 and len(rows[-1]) < 2:
        return 0.0
    cells = [cell.strip() for row in rows[::-1] if len(row) == width for cell in row[:30]]
    cells = cells[:_TRIAL_CELLS]
    clean = sum(is_value(cell) or not _OTHER_SEPARATOR.search(cell) for cell in cells) / len(cells)
    score = count / len(rows) * (1 + 3 * clean) / 4
    if separator == " " and (count < len(rows) or any(line[0] == " " for line in lines[1:])):
        return 0.0
    # Blanks also fall inside values, so they must do better than any real separator.
    return score * {BLANKS: 0.7, " ": 0.7 - 1e-6}.get(separator, 1)


def _splits_evenly(records: list[Record]) -> bool:
    """Every line has as many cells, but for a header that lacks one over the row names."""
    widths = [len(record.cells) for record in records if record.cells]
    if len(set(widths)) <= 1:
        return True
    firsts = [record.cells[0] for record in records if record.cells][1:]
    return set(widths[1:]) == {widths[0] + 1} and firsts in (
        [str(row + origin) for row in range(len(firsts))] for origin in (0, 1)
    )


def _check_unwrapped(source: Source) -> None:
    """R and pandas print a table that is wider than the screen as blocks, one below another."""
    blocks = list(islice(re.finditer(rb"(?m)^ +\S.*\n[01] .*\n[12] ", source.data), 2))
    if len(blocks) == 2 and re.search(rb"[A-Za-z]", blocks[1][0].partition(b"\n")[0]):
        line = source.data.count(b"\n", 0, blocks[1].start()) + 1
        raise LogitfoldError(
            f"{source.name}, line {line}: the table was printed in blocks of columns, and a second "
            "block starts here.\nSave it as CSV instead (write.csv in R, to_csv in pandas)."
        )


def _is_aligned(spans: Spans, lines: list[str]) -> bool:
    """Most lines have one value in most spans; chance gutters leave several in each."""
    if len(spans) < 2:
        return False
    cells = [line[left:right].split() for line in lines[1:_TRIAL_ROWS] for left, right in spans]
    crowded = sum(len(words) > 1 and all(map(_is_number_or_gap, words)) for words in cells)
    return crowded <= 0.01 * len(cells) and any("  " in line for line in lines)


def _is_number_or_gap(cell: str) -> bool:
    return is_gap(cell) or is_value(cell)


def _find_decimal(rows: list[Record], layout: Layout, expected: Expected) -> str | None:
    """The mark that more cells need. `1,234` needs neither, and alone is an ambiguity."""
    needs = {".": 0, ",": 0}
    either: list[tuple[int, str]] = []
    rows = [row for row in rows if len(row.cells) >= len(layout.names)]
    for column in islice(zip(*(row.cells for row in rows), strict=False), 200):
        cells = {cell.strip(): row.line for cell, row in zip(column, rows, strict=True)}
        cells = {cell: line for cell, line in cells.items() if not is_gap(cell)}
        marked = [cell for cell in cells if "." in cell or "," in cell][:40]
        fits = {mark: set(filter(NUMBERS[mark].fullmatch, marked)) for mark in needs}
        if len(fits["."] | fits[","]) > 0.8 * len(marked):
            needs["."] += len(fits["."] - fits[","])
            needs[","] += len(fits[","] - fits["."])
            either += [(cells[cell], cell) for cell in fits["."] & fits[","]]
    if any(needs.values()):
        return max(needs, key=needs.__getitem__)
    if not either:
        return None
    if expected.decimal or layout.separator == ",":
        return "." if layout.separator == "," else expected.decimal
    line, cell = min(either)
    if layout.separator != ";" and not any("," in cell for _, cell in either):
        return "."
    raise LogitfoldError(
        f'{layout.place(line)}: "{cell}" may have a decimal mark or a thousands mark, and no other '
        'number settles it.\nPass --decimal "," or --decimal "." to name the decimal mark.'
    )


def _has_bare_na(source: Source, lines: list[str], layout: Layout) -> bool:
    """R quotes all text, so that NA without quotes is a gap even in a text column."""
    if not layout.header or layout.spans:
        return False
    quoted = lines[layout.skip].count('"') >= 2 * (len(layout.names) - layout.row_names)
    if not quoted or not any('"' in line for line in lines[layout.first_line - 1 :]):
        return False
    return b"NA" in source.data[:_NA_BYTES] and b'"NA"' not in source.data
