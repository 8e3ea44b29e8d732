"""Arrays, sparse matrices and frames to `Columns`, for training or to match a trained model."""

import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
lazy import polars as pl

from logitfold.arrays import Floats, Ints
from logitfold.errors import LogitfoldError, LogitfoldTypeError
from logitfold.limits import MAX_LEVELS, MAX_TERMS
from logitfold.notes import Note, counted, listed
from logitfold.tables.columns import GAP, UNSEEN, Columns, Schema, Source
from logitfold.tables.lazy import is_lazy
from logitfold.tables.levels import level_text, match_levels
from logitfold.tables.series import (
    as_series,
    factorise,
    kind_of,
    library_of,
    not_a_number,
    to_numbers,
)
lazy from logitfold.tables.large.stored import store_matching, store_training

_MANY_NUMBERS = 30  # text with this many numeric levels and a stray word is a column of numbers


class _Table:
    """The user's table, with its shape, its names and a way to get one column."""

    def __init__(self, X: Any) -> None:
        self.library = "" if type(X) is np.ndarray else library_of(X)
        self.names: tuple[str, ...] | None = None
        self.is_sparse = "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X)
        if self.library == "pyarrow":
            X, self.library = as_series(X) if len(X.shape) == 1 else _from_arrow(X), "polars"
        elif not self.library and not self.is_sparse:
            X = _as_array(X)
        self.X = X
        _check_shape(X.shape)
        self.rows, self.width = X.shape
        if self.library:
            self.names = tuple(map(str, X.columns))
            if len(set(self.names)) < self.width:
                twice = [name for name, count in Counter(self.names).items() if count > 1]
                raise LogitfoldError(
                    f"X has more than one column named {listed(twice)}. Rename them."
                )

    def name(self, position: int) -> str:
        return self.names[position] if self.names else f"x{position}"

    def column(self, position: int) -> Any:
        if self.library == "polars":
            return self.X.to_series(position)
        if self.is_sparse:
            return self.X.tocsr()[:, [position]].toarray()[:, 0]
        return self._series[position] if self.library else self.X[:, position]

    @cached_property
    def _series(self) -> list[Any]:
        """A pandas frame's columns, which `iloc` is slow to fetch one by one."""
        return [series for _, series in self.X.items()]

    def is_plain(self) -> bool:
        """Whether the table holds nothing but numbers, so that it needs no look at each column."""
        if self.library == "polars":
            return all(dtype.is_float() or dtype.is_integer() for dtype in set(self.X.dtypes))
        dtypes = set(self.X.dtypes) if self.library else [self.X.dtype]
        kinds = "biuf" if self.is_sparse else "iuf"
        return all(isinstance(dtype, np.dtype) and dtype.kind in kinds for dtype in dtypes)

    def numbers(self, positions: Sequence[int] | Ints, kinds: Schema) -> Any:
        """The chosen columns as one matrix, which is the user's own where that will do."""
        if self.is_plain():
            if len(positions) == self.width and (not self.library or kinds.names == self.names):
                return self._matrix()
            if self.is_sparse:
                return self._matrix()[:, positions]
        numbers: Floats = np.empty((self.rows, len(positions)), order="F")
        for index, position in enumerate(positions):
            kind = kinds.kind(int(kinds.number_positions[index]))
            numbers[:, index] = to_numbers(self.column(position), self.name(position), kind)
        return numbers

    def _matrix(self) -> Any:
        if self.library == "polars":
            return self.X.to_numpy(order="c")
        if not self.is_sparse:
            return self.X.to_numpy() if self.library else self.X
        matrix = sys.modules["scipy.sparse"].csr_array(self.X, dtype=float)
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        return matrix


def _from_arrow(table: Any) -> Any:
    return pl.from_arrow(table)


def _as_array(X: Any) -> Any:
    if isinstance(X, str | dict):
        raise LogitfoldTypeError(
            f"X must be an array or a table, not a {type(X).__name__}. "
            "Use logitfold.read_table for a file, or make a data frame."
        )
    if isinstance(X, np.ma.MaskedArray):
        return np.ma.filled(X.astype(float), np.nan)
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise LogitfoldError(
            "The rows of X differ in length. Give each row every column."
        ) from error
    # A list that mixes numbers and text keeps both.
    is_list = not isinstance(X, np.ndarray)
    return np.asarray(X, dtype=object) if is_list and array.dtype.kind == "U" else array


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise LogitfoldError(
            f"X must have rows and columns, but its shape is {shape}. Reshape your data with "
            "X.reshape(-1, 1) for one column or X.reshape(1, -1) for one row."
        )
    if shape[1] == 0:
        raise LogitfoldError(
            f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required. Add a column."
        )
    if shape[1] > MAX_TERMS:
        raise LogitfoldError(f"X has {shape[1]:,} columns; the limit is {MAX_TERMS:,}.")


def as_columns(X: Any, categorical: Iterable[str | int] | None = None) -> Source:
    """Read a training table. `categorical` holds names, or positions from 0."""
    if is_lazy(X):
        return store_training(X, categorical)
    table = _Table(X)
    chosen = {position_of(table, column) for column in categorical or ()}
    kinds = {} if table.is_plain() else _kinds(table)
    categories = sorted(chosen.union(p for p, kind in kinds.items() if kind == "category"))
    codes = np.empty((table.rows, len(categories)), np.int32)
    levels = {}
    for index, position in enumerate(categories):
        codes[:, index], levels[position] = _learn_levels(table, position)
        if position not in chosen and (word := stray_word(levels[position])) is not None:
            row = int(np.argmax(codes[:, index] == word))
            raise not_a_number(table.name(position), levels[position][word], row)
    dates = tuple(p for p, kind in kinds.items() if kind == "date" and p not in chosen)
    schema = Schema(table.width, table.names, levels, dates)
    return Columns(schema, table.numbers(schema.number_positions, schema), codes)


def _kinds(table: _Table) -> dict[int, str]:
    return {p: kind_of(table.column(p), table.name(p)) for p in range(table.width)}


def position_of(table: _Table | Schema, column: str | int) -> int:
    """The position of a column that `categorical` lists."""
    names = table.names or ()
    # A frame whose columns are numbered, as pandas numbers them, is read by those numbers.
    if str(column) in names and (isinstance(column, str) or all(map(str.isdecimal, names))):
        return names.index(str(column))
    if isinstance(column, int | np.integer) and -table.width <= column < table.width:
        return int(column) % table.width
    known = f"names ({listed(table.names, 10)}) or " if table.names else ""
    raise LogitfoldError(
        f"`categorical` lists {column!r}, which is not a column of X. "
        f"Give {known}positions from 0 to {table.width - 1}."
    )


def _learn_levels(table: _Table, position: int) -> tuple[Ints, tuple[str, ...]]:
    codes, values = factorise(table.column(position))
    if len(values) > MAX_LEVELS:
        raise too_many_levels(table.name(position), len(values))
    texts = [level_text(value) for value in values]
    levels = sorted_levels(texts)
    places = {level: place for place, level in enumerate(levels)}
    return np.array([*(places.get(text, GAP) for text in texts), GAP], np.int32)[codes], levels


def too_many_levels(name: str, count: int) -> LogitfoldError:
    return LogitfoldError(
        f'Column "{name}" has {count:,} levels or more; the limit is {MAX_LEVELS:,}. '
        "Leave it out, or merge its rare levels."
    )


def sorted_levels(texts: Iterable[str]) -> tuple[str, ...]:
    """Numbers by size, then words. Empty text is a gap, not a level."""
    return tuple(sorted(set(texts) - {""}, key=lambda text: (_value_of(text), text)))


def _value_of(text: str) -> float:
    return float(text) if text.removeprefix("-").replace(".", "", 1).isdecimal() else np.inf


def stray_word(levels: tuple[str, ...]) -> int | None:
    """The place of a word among levels that are otherwise many numbers."""
    words = [place for place in range(len(levels))[-4:] if _value_of(levels[place]) == np.inf]
    return words[0] if len(levels) > _MANY_NUMBERS and 0 < len(words) < 4 else None


def conform(X: Any, schema: Schema, model: str = "the model") -> tuple[Source, list[Note]]:
    """Read a new table with the columns, types and levels of a training table."""
    if is_lazy(X):
        return store_matching(X, schema, model)
    return conform_in_memory(X, schema, model)


def conform_in_memory(
    X: Any, schema: Schema, model: str = "the model"
) -> tuple[Columns, list[Note]]:
    """`conform`, for a table that is known not to be lazy."""
    table = _Table(X)
    places = _match_columns(table, schema, model)
    codes = np.empty((table.rows, len(schema.levels)), np.int32)
    notes: list[Note] = []
    for index, position in enumerate(schema.levels):
        found, values = factorise(table.column(int(places[position])))
        lookup = level_codes([level_text(value) for value in values], schema, position, notes)
        codes[:, index] = np.array([*lookup, GAP], np.int32)[found]
    return Columns(schema, table.numbers(places[schema.number_positions], schema), codes), notes


def level_codes(texts: list[str], schema: Schema, position: int, notes: list[Note]) -> list[int]:
    """Each text's code in one of the schema's categories. Loose matches are added to `notes`."""
    matches, respelt = match_levels(texts, schema.levels[position])
    if respelt:
        name = schema.name(position)
        notes.append(respelt_note(f'column "{name}"', respelt, name))
    return [
        GAP if not text else UNSEEN if match is None else match
        for text, match in zip(texts, matches, strict=True)
    ]


def with_own_levels(X: Any, kinds: Schema) -> Columns:
    """Read a piece of a table with the columns and types of `kinds`, and the levels that it has."""
    table = _Table(X)
    places = _match_columns(table, kinds, "the model")
    codes, levels = np.empty((table.rows, len(kinds.levels)), np.int32), {}
    for index, position in enumerate(kinds.levels):
        codes[:, index], levels[position] = _learn_levels(table, int(places[position]))
    numbers = table.numbers(places[kinds.number_positions], kinds)
    return Columns(replace(kinds, levels=levels), numbers, codes)


def respelt_note(place: str, respelt: dict[str, str], *columns: str) -> Note:
    """Say which values were matched to a training value that is spelt differently."""
    message = (
        f"In {place}, {listed(respelt)} matched the training values {listed(respelt.values())}."
    )
    return Note("matched-loosely", message, columns)


def _match_columns(table: _Table, schema: Schema, model: str) -> Ints:
    """Where each training column is in the new table."""
    if table.names and schema.names and table.names != schema.names:
        places = {name: place for place, name in enumerate(table.names)}
        if absent := [name for name in schema.names if name not in places]:
            raise LogitfoldError(
                f"X lacks {counted(len(absent), 'column')} that the model was trained on: "
                f"{listed(absent)}. Its columns are {listed(table.names, 10)}."
            )
        return np.array([places[name] for name in schema.names])
    if table.width != schema.width:
        raise LogitfoldError(
            f"X has {table.width} features, but {model} is expecting {schema.width} features as "
            "input. Give the columns that it was trained on, in the same order."
        )
    return np.arange(schema.width)
