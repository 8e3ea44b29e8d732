"""Telling a table that is not in memory from one that is, without importing Polars or Dask."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from logitfold.errors import LogitfoldError


class Lazy:
    """Marks our own tables whose rows are on disk or on a cluster."""


def is_lazy(table: object) -> bool:
    """Whether this is a Polars `LazyFrame`, a Dask collection, or a table read from either."""
    return _is_lazy_type(type(table))  # type: ignore[arg-type]


@cache
def _is_lazy_type(kind: type) -> bool:
    names = [(base.__module__.partition(".")[0], base.__name__) for base in kind.__mro__]
    is_dask = any(package in ("dask", "dask_expr") for package, _ in names)
    return is_dask or ("polars", "LazyFrame") in names or issubclass(kind, Lazy)


def require_memory(table: object, feature: str) -> None:
    """Refuse a feature, such as "The lasso", that needs every row at hand."""
    if is_lazy(table):
        raise LogitfoldError(
            f"{feature} is not offered for a table that is streamed or on a cluster. "
            "Use a ridge model with k-fold or leave-one-out, or load a sample that fits in memory."
        )


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Name the table when the library that evaluates it fails. A query can raise anything."""
    try:
        yield
    except (LogitfoldError, MemoryError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # a panic in Polars is no Exception
        reason = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise LogitfoldError(
            f"Cannot read {name}: {reason}\n"
            "Check that its files are undamaged and that they all have the same columns."
        ) from error


def collected(column: Any) -> Any:
    """A lazy column of labels, weights or groups, in memory."""
    with reading("a column of labels, weights or groups"):
        if hasattr(column, "compute"):
            values = column.compute()
            is_frame = hasattr(values, "iloc") and values.shape[1:] == (1,)
            return values.iloc[:, 0] if is_frame else values
        if (width := len(column.collect_schema())) != 1:
            raise LogitfoldError(
                f"Labels, weights and groups are one column each, but this LazyFrame has {width}. "
                "Choose one with select."
            )
        return column.collect(engine="streaming").to_series()
