"""Weka's ARFF files, dense or sparse. Their header declares the kind of each column."""

import re
from collections.abc import Iterator

from logitfold.errors import LogitfoldError
from logitfold.tables.files.layout import Layout, Record, Table
from logitfold.tables.files.names import check_width, renaming_notes, unique_names
from logitfold.tables.files.records import gather, ragged, shortened
from logitfold.tables.files.source import Source

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
_CELL = re.compile(rf"(?:^|,)\s*((?:\d+\s+)?(?:{_QUOTED})(?=\s*(?:,|$))|[^,]*)\s*")
_KINDS = {"numeric": "number", "real": "number", "integer": "number", "string": "category"}


def read_arff(source: Source) -> tuple[Table, dict[str, str]]:
    """The rows as text, and the kinds that the header declares."""
    stripped = ((number, line.strip()) for number, line in enumerate(source.lines(), start=1))
    lines = ((number, line) for number, line in stripped if line and line[0] != "%")
    names, kinds, zeros = [], [], []
    for number, line in lines:
        if line.lower().startswith("@data"):
            break
        if not line.lower().startswith("@relation"):
            name, kind, zero = _attribute(line, f"{source.name}, line {number}")
            names.append(name)
            kinds.append(kind)
            zeros.append(zero)
    if not names:
        raise LogitfoldError(f"{source.name} declares no columns. Add its @attribute lines.")
    check_width(source.name, len(names))
    layout = Layout(
        source.name,
        "ARFF",
        unique_names(names),
        decimal=".",
        compressed=source.compressed,
        notes=renaming_notes(names),
    )
    table = gather(_records(lines, zeros, layout), layout)
    return table, dict(zip(layout.names, kinds, strict=True))


def _attribute(line: str, place: str) -> tuple[str, str, str]:
    """A column's name and kind, and the value that a sparse row leaves out."""
    if match := _ATTRIBUTE.fullmatch(line):
        name, declared = _unquoted(match[1]), match[2]
        if declared.startswith("{"):
            return name, "category", _unquoted(_CELL.findall(declared.strip("{} \t"))[0])
        word = declared.split()[0].lower()
        if word in _KINDS or word == "date":
            return name, _KINDS.get(word, "date"), "0"
    raise LogitfoldError(
        f'{place}: cannot read "{shortened(line)}".\nExpected @data, or @attribute with a name and '
        "then numeric, string, date or {levels}."
    )


def _records(
    lines: Iterator[tuple[int, str]], zeros: list[str], layout: Layout
) -> Iterator[Record]:
    for number, line in lines:
        if line.startswith("{"):
            cells = _sparse(line, zeros, layout.place(number))
        elif "'" in line or '"' in line:
            cells = [_unquoted(cell) for cell in _CELL.findall(line)]
        else:
            cells = line.partition("%")[0].split(",") if " %" in line else line.split(",")
        if len(cells) < len(zeros):
            raise ragged(Record(number, cells), layout)
        yield Record(number, cells)


def _sparse(line: str, zeros: list[str], place: str) -> list[str]:
    cells = zeros.copy()
    for pair in filter(None, _CELL.findall(line.strip("{} \t"))):
        match = re.fullmatch(r"([0-9]{1,9})\s+(.+)", pair.strip())
        if match is None or int(match[1]) >= len(cells):
            raise LogitfoldError(
                f'{place}: "{shortened(pair)}" should be a column index below {len(cells)} and a '
                "value. Correct it."
            )
        cells[int(match[1])] = _unquoted(match[2])
    return cells


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    return re.sub(r"\\(.)", r"\1", cell[1:-1]) if re.fullmatch(_QUOTED, cell) else cell
