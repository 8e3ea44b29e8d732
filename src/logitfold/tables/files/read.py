"""A file to a typed frame, in two steps: its layout first, and then its rows."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Unpack

import numpy as np
import polars as pl

from logitfold.errors import LogitfoldError
from logitfold.notes import warn
from logitfold.tables.files import delimited
from logitfold.tables.files.arff import read_arff
from logitfold.tables.files.casting import Typing, cast_columns
from logitfold.tables.files.clutter import data_rows
from logitfold.tables.files.examples import PREFIX, load_example
from logitfold.tables.files.excel import read_sheet
from logitfold.tables.files.layout import (
    BLANKS,
    Expected,
    Kinds,
    Layout,
    Reading,
    ReadOptions,
    Record,
    Table,
)
from logitfold.tables.files.names import check_width, renaming_notes, unique_names
from logitfold.tables.files.selection import Columns, select_column, select_columns
from logitfold.tables.files.sniff import sniff
from logitfold.tables.files.source import PathLike, Source, load_source

_KINDS = ("number", "date", "category", "text")
_PEEK_BYTES = 1 << 24


def read_table(
    path: PathLike,
    *,
    kinds: Kinds | None = None,
    target: str | int | None = None,
    **reading: Unpack[Reading],
) -> pl.DataFrame:
    """Read delimited text, Excel, Parquet or ARFF. With no header, columns are c1, c2, ...

    `path` may be compressed with gzip, "-" for standard input, or "example:iris". The layout is
    found from the file; `separator`, `header`, `skip`, `decimal`, `dates`, `encoding` and `sheet`
    override it. `na` lists more markers of missing values, for every column but `target`. `kinds`
    maps columns to "number", "date", "category" or "text" (exactly as written). A row that is left
    out, such as a row of totals, is named in a `LogitfoldWarning`.
    """
    file = open_table(path, Expected(names=tuple(kinds or ())), **reading)
    names = file.layout.names
    table = file.read(
        kinds={select_column(name, names, "kinds"): kind for name, kind in (kinds or {}).items()},
        exempt=select_columns(target, names, "target"),
    )
    warn(table.notes)
    return table.frame


@dataclass(frozen=True, repr=False)
class TableFile:
    """A file whose layout is known, so that columns can be chosen before they are typed."""

    source: Source
    layout: Layout
    options: ReadOptions
    expected: Expected
    sample: list[Record] = field(default_factory=list)  # of delimited text
    parsed: Table | None = None  # of every other format
    declared: Kinds = field(default_factory=dict)
    default_target: str | None = None

    def read(
        self,
        *,
        kinds: Kinds | None = None,
        levels: Mapping[str, Collection[str]] | None = None,
        exempt: Collection[str] = (),
        unused: Collection[str] = (),
        carry: Columns = None,
        keep_empty: bool = False,
    ) -> Table:
        """Parse and type the rows. See `casting.Typing` and `clutter.data_rows`."""
        for name, kind in (kinds or {}).items():
            if kind not in _KINDS:
                raise LogitfoldError(f'The kind of "{name}" must be one of {_KINDS}, not {kind!r}.')
        kinds = {**self.declared, **(kinds or {})}
        carried = select_columns(carry, self.layout.names, "--carry")
        as_text = {*carried, *(name for name, kind in kinds.items() if kind != "number")}
        table = self._rows(as_text, keep_empty)
        table = replace(table, carried=pl.DataFrame([table.frame[name] for name in carried]))
        typing = replace(
            self.typing(kinds), levels=levels or {}, exempt=set(exempt), unused=set(unused)
        )
        return cast_columns(table, typing)

    def renamed(self, layout: Layout) -> TableFile:
        """The same file, with the names and notes of `layout`."""
        parsed, names = self.parsed, dict(zip(self.layout.names, layout.names, strict=True))
        if parsed is not None:
            parsed = replace(parsed, frame=parsed.frame.rename(names), layout=layout)
        declared = {names[name]: kind for name, kind in self.declared.items()}
        return replace(self, layout=layout, parsed=parsed, declared=declared)

    def typing(self, kinds: Kinds) -> Typing:
        """The settings for `casting.cast_columns` that the reading options imply."""
        options = self.options
        return Typing(
            kinds,
            na=options.na,
            decimal=options.decimal,
            dates=options.dates,
            usual_dates=self.expected.dates,
        )

    def scan_options(self, as_text: Collection[str] = ()) -> dict[str, Any] | None:
        """Options for `polars.scan_csv`, or `None` for a file that it cannot scan as it is."""
        layout = self.layout
        if layout.format != "delimited" or layout.separator == BLANKS or self.source.rewritten:
            return None
        return delimited.scan_options(layout, self.sample, as_text)

    def _rows(self, as_text: Collection[str], keep_empty: bool) -> Table:
        if self.layout.format == "Parquet" and self.parsed:
            return self.parsed
        table = self.parsed or delimited.parse(
            self.source, self.layout, self.sample, as_text, keep_empty
        )
        return data_rows(table, keep_empty)


def open_table(
    path: PathLike | Source, expected: Expected | None = None, /, **reading: Unpack[Reading]
) -> TableFile:
    """Load a file and find its layout."""
    options, expected, target = ReadOptions.of(reading), expected or Expected(), None
    if isinstance(path, str) and path.startswith(PREFIX):
        path, target = load_example(path)
    source = load_source(path, options.encoding)
    if source.format == "delimited":
        layout, sample = sniff(source, options, expected)
        return TableFile(source, layout, options, expected, sample, default_target=target)
    if source.format == "LIBSVM":
        raise LogitfoldError(
            f"{source.name} is a LIBSVM file, which holds a sparse matrix and not a table. "
            "Read it with logitfold.tables.files.libsvm.read_libsvm."
        )
    declared: Kinds = {}
    if source.format == "ARFF":
        table, declared = read_arff(source)
    elif source.format == "Excel":
        table = read_sheet(source, options, expected)
    else:
        table = _read_parquet(source)
    return TableFile(source, table.layout, options, expected, parsed=table, declared=declared)


def peek_table(
    path: PathLike, expected: Expected | None = None, /, **reading: Unpack[Reading]
) -> TableFile | None:
    """Open the first megabytes of a text file, to stream it. `None` for any other format."""
    source = load_source(path, reading.get("encoding"), most=_PEEK_BYTES)
    return open_table(source, expected, **reading) if source.format == "delimited" else None


def _read_parquet(source: Source) -> Table:
    try:
        check_width(source.name, len(pl.read_parquet_schema(source.data)))
        frame = pl.read_parquet(source.data)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).splitlines()[0]
        raise LogitfoldError(
            f"{source.name} is a damaged Parquet file ({reason}). Save or copy it again."
        ) from error
    if frame.is_empty():
        raise LogitfoldError(f"{source.name} has no rows. Check the file.")
    notes = renaming_notes(frame.columns)
    frame.columns = list(unique_names(frame.columns))
    layout = Layout(source.name, "Parquet", tuple(frame.columns), rows=frame.height, notes=notes)
    return Table(frame, layout, np.arange(1, frame.height + 1))
