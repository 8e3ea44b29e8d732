"""Reading a test, prediction or update file as the training file was read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from logitfold.cli.options import ReadingOptions
from logitfold.cli.working import Workplace
from logitfold.errors import LogitfoldError
from logitfold.model.origin import Origin
from logitfold.notes import Note, counted
from logitfold.tables.columns import Schema
from logitfold.tables.files.examples import PREFIX
from logitfold.tables.files.layout import Layout
from logitfold.tables.files.libsvm import read_libsvm
from logitfold.tables.files.matching import FileShape, read_matching
from logitfold.tables.files.source import Source, load_source
lazy from logitfold.tables.large.opening import open_large


@dataclass(frozen=True)
class Rows:
    """A file's predictors, and `beside` them its target, weights and groups where it has them."""

    name: str
    predictors: Any
    beside: pl.DataFrame
    notes: tuple[Note, ...]
    carried: pl.DataFrame = field(default_factory=pl.DataFrame)

    def column(self, name: str | None) -> pl.Series | None:
        return None if name is None else self.beside.get_column(name, default=None)


def load(path: str, reading: ReadingOptions) -> Source | str:
    """The file's content, read once, since standard input cannot be read again."""
    return path if path.startswith(PREFIX) else load_source(path, reading.encoding)


def is_libsvm(source: Source | str) -> bool:
    return isinstance(source, Source) and source.format == "LIBSVM"


def shape_of(schema: Schema, origin: Origin | None) -> FileShape:
    """What a file must have for a model. One that Python saved knows only its own columns."""
    names = schema.names or tuple(f"c{number}" for number in range(1, schema.width + 1))
    kinds: dict[str, str] = {name: schema.kind(place) for place, name in enumerate(names)}
    if origin is None or not origin.names:
        return FileShape(names, kinds, header=origin is None and schema.names is not None)
    return FileShape(
        origin.names, kinds, origin.target, origin.header, origin.na, origin.decimal, origin.dates
    )


def levels_of(schema: Schema) -> dict[str, tuple[str, ...]]:
    return {schema.name(position): levels for position, levels in schema.levels.items()}


def read_rows(
    path: str,
    schema: Schema,
    origin: Origin | None,
    reading: ReadingOptions,
    *,
    labelled: bool,
    carry: Sequence[str] | None = None,
) -> Rows:
    """Read a file into memory."""
    source = load(path, reading)
    if is_libsvm(source):
        return _sparse_rows(path, source, schema, origin, carry)
    if labelled and origin is not None and origin.first_index is not None:
        raise LogitfoldError(f"{path} is a table, but the training file was LIBSVM. Convert it.")
    shape = shape_of(schema, origin)
    table = read_matching(
        source,
        shape,
        labelled=labelled,
        also=_weights_and_group(origin) if labelled else (),
        carry=carry,
        levels=levels_of(schema),
        **reading.given,
    )
    predictors = table.frame[:, : schema.width]
    notes = (*_skipped_lines(table.layout), *table.notes)
    return Rows(table.layout.name, predictors, table.frame, notes, table.carried)


def stream_rows(
    path: str, schema: Schema, origin: Origin, reading: ReadingOptions, place: Workplace
) -> Rows:
    """Open a labelled file whose predictors stay on disk, or on the cluster."""
    shape = shape_of(schema, origin)
    file = open_large(path, place.client, shape.expected, **reading.given)
    predictors, beside, notes = file.read(
        shape, also=_weights_and_group(origin), levels=levels_of(schema)
    )
    return Rows(path, predictors, beside, tuple(notes))


def _skipped_lines(layout: Layout) -> Iterator[Note]:
    """A second file's layout is not printed, but its lines must still be accounted for."""
    if layout.skip:
        lines = counted(layout.skip, layout.unit)
        yield Note("skipped-lines", f"Skipped {lines} above the table in {layout.name}.")


def _weights_and_group(origin: Origin | None) -> list[str]:
    return [] if origin is None else list(filter(None, (origin.weights, origin.group)))


def _sparse_rows(
    path: str, source: Source | str, schema: Schema, origin: Origin | None, carry: object
) -> Rows:
    if (origin is not None and origin.first_index is None) or schema.levels:
        raise LogitfoldError(
            f"{path} is a LIBSVM file, but the model was trained on a table. "
            "Give a file with the training file's columns."
        )
    if carry:
        raise LogitfoldError(f"{path} is a LIBSVM file, which has no columns to --carry.")
    first_index = None if origin is None else origin.first_index
    table = read_libsvm(source, width=schema.width, first_index=first_index)
    return Rows(table.name, table.matrix, table.labels.to_frame(), table.notes)
