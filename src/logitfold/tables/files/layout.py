"""What the user says about a file, what was decided about it, and the table that results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypedDict

import polars as pl

from logitfold.arrays import Ints
from logitfold.errors import LogitfoldError
from logitfold.notes import Note, counted

# "text" is a column to keep exactly as written, such as an identifier carried into the output.
type Kind = Literal["number", "date", "category", "text"]
type Kinds = Mapping[str, str]

BLANKS = "blanks"  # any run of spaces and tabs, where " " is exactly one space
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "}
_SEPARATOR_WORDS = {**SEPARATORS, "\\t": "\t", "pipe": "|", " ": BLANKS}
_DECIMAL_WORDS = {".": ".", ",": ",", "point": ".", "comma": ","}


class Reading(TypedDict, total=False):
    """The keyword arguments that override what is found in a file. `None` means find out."""

    separator: str | None
    header: bool | None
    skip: int | None
    decimal: str | None
    encoding: str | None
    na: str | float | Sequence[str | float] | None
    sheet: str | int | None
    dates: str | None


@dataclass(frozen=True)
class ReadOptions:
    """`Reading`, checked and in one spelling."""

    separator: str | None = None
    header: bool | None = None
    skip: int | None = None
    decimal: str | None = None
    encoding: str | None = None
    na: tuple[str, ...] = ()
    sheet: str | int | None = None
    dates: str | None = None

    @classmethod
    def of(cls, reading: Reading) -> ReadOptions:
        if unknown := [name for name in reading if name not in Reading.__annotations__]:
            known = ", ".join(Reading.__annotations__)
            raise LogitfoldError(f'"{unknown[0]}" is not a reading option. They are: {known}.')
        separator, decimal = reading.get("separator"), reading.get("decimal")
        skip, header, dates = reading.get("skip"), reading.get("header"), reading.get("dates")
        if separator is not None:
            separator = _SEPARATOR_WORDS.get(str(separator).lower(), str(separator))
            usable = separator == BLANKS or (
                len(separator.encode()) == 1 and separator not in '"\r\n'
            )
            _require(usable, "separator", separator, "one character, or tab or blanks")
        _require(decimal is None or decimal in _DECIMAL_WORDS, "decimal", decimal, '"." or ","')
        _require(skip is None or (isinstance(skip, int) and skip >= 0), "skip", skip, "0 or more")
        _require(header is None or isinstance(header, bool), "header", header, "True or False")
        _require(dates in (None, "dmy", "mdy"), "dates", dates, '"dmy" or "mdy"')
        na = reading.get("na")
        markers = () if na is None else [na] if isinstance(na, str | int | float) else na
        return cls(
            separator=separator,
            header=header,
            skip=skip,
            decimal=_DECIMAL_WORDS.get(decimal or ""),
            encoding=reading.get("encoding"),
            na=tuple(str(marker).strip() for marker in markers),
            sheet=reading.get("sheet"),
            dates=dates,
        )


def _require(holds: bool, option: str, value: object, rule: str) -> None:
    if not holds:
        raise LogitfoldError(f"--{option} must be {rule}, not {value!r}.")


@dataclass(frozen=True)
class Expected:
    """What a training file leads us to expect of a second file."""

    names: tuple[str, ...] = ()
    header: bool | None = None
    widths: tuple[int, ...] = ()
    decimal: str | None = None
    dates: str | None = None


class Record(NamedTuple):
    """One row of a file as text, with the line on which it starts."""

    line: int
    cells: list[str]


@dataclass(frozen=True)
class Layout:
    """Every decision about how a file is read. It prints as one line."""

    name: str
    format: str
    names: tuple[str, ...]
    header: bool = True
    separator: str | None = None
    decimal: str | None = None  # None where no number shows a mark
    dates: str | None = None
    encoding: str | None = None
    compressed: bool = False
    sheet: str | None = None
    skip: int = 0  # lines above the table
    first_line: int = 1  # where the rows start
    row_names: bool = False  # the first column had no name, and is called "row"
    margins: tuple[int, int] = (0, 0)  # empty fields before and after the columns
    spans: tuple[tuple[int, int | None], ...] = ()  # character positions of aligned columns
    bare_na: bool = False  # text is quoted and NA is not, as R writes a gap
    rows: int | None = None  # known once the whole file is read
    empty_rows: int = 0
    notes: tuple[Note, ...] = ()

    @property
    def fields(self) -> int:
        """The number of fields on a line, margins included."""
        return len(self.names) + sum(self.margins)

    @property
    def delimiter(self) -> str:
        """The separator as the one character that a parser takes."""
        return " " if self.separator == BLANKS else self.separator or ","

    def place(self, line: int) -> str:
        """`titanic.csv, line 214`, to open a message."""
        return f"{self.name}, {self.unit} {line}"

    @property
    def unit(self) -> str:
        return "line" if self.format in ("delimited", "ARFF", "LIBSVM") else "row"

    def __str__(self) -> str:
        size = counted(len(self.names), "column")
        if self.rows is not None:
            size = f"{counted(self.rows, 'row')}, {size}"
        decisions = {
            "gzip": self.compressed,
            self.encoding: self.encoding,
            self._form(): True,
            "header" if self.header else "no header": self.format in ("delimited", "Excel"),
            "decimal comma": self.decimal == ",",
            "dates day first" if self.dates == "dmy" else "dates month first": self.dates,
            "unquoted NA is missing": self.bare_na,
            f"{counted(self.skip, 'title ' + self.unit)} skipped": self.skip,
            f"{counted(self.empty_rows, 'empty ' + self.unit)} skipped": self.empty_rows,
        }
        return f"{size}; " + ", ".join(str(text) for text, holds in decisions.items() if holds)

    def _form(self) -> str:
        if self.sheet is not None:
            return f'Excel sheet "{self.sheet}"'
        if self.format != "delimited":
            return self.format
        if self.separator == BLANKS:
            return "aligned columns" if self.spans else "separated by blanks"
        words = {mark: word for word, mark in SEPARATORS.items()}
        return f"{words.get(self.separator or '', repr(self.separator))}-separated"


@dataclass(frozen=True, eq=False)
class Table:
    """A file's rows, with the line of the file on which each starts."""

    frame: pl.DataFrame
    layout: Layout
    lines: Ints
    carried: pl.DataFrame = field(default_factory=pl.DataFrame)  # columns exactly as written
    absent: frozenset[bytes] = frozenset()  # bytes that no cell holds, so need not be looked for

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.layout.notes
