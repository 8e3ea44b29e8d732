"""Telling a table that is not in memory from one that is, without importing Polars or Dask."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from logitfold.errors import LogitfoldError

_UNORDERED_QUERY = re.compile(
    r"^\s*(?:(?!ASOF)\w+ JOIN:|\w+\[maintain_order: false)|\)\.(?:shuffle|sample)\(", re.MULTILINE
)
_UNORDERED_TASK = re.compile("diskshuffle|shuffle-transfer|hash-join-transfer")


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
    except LogitfoldError, MemoryError, KeyboardInterrupt, SystemExit, GeneratorExit:
        raise
    except BaseException as error:  # a panic in Polars is no Exception
        reason = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise LogitfoldError(
            f"Cannot read {name}: {reason}\n"
            "Check that its files are undamaged and that they all have the same columns."
        ) from error


def require_fixed_order(table: Any, name: str) -> None:
    """X and y are read apart, so rows that came in another order would get the wrong labels."""
    if isinstance(table, Lazy):
        return
    with reading(name):
        if hasattr(table, "__dask_graph__"):
            varies = any(_UNORDERED_TASK.search(str(key)) for key in table.__dask_graph__())
            remedy = "Call persist on the table, or write it to Parquet,"
        else:
            varies = bool(_UNORDERED_QUERY.search(table.explain(optimized=False)))
            remedy = "Write the table with sink_parquet and scan that file,"
    if varies:
        raise LogitfoldError(
            f"The rows of {name} come from a join, a grouping or a shuffle, so their order can "
            f"change each time they are read. {remedy} before choosing X and y from it."
        )


def collected(column: Any) -> Any:
    """A lazy column of labels, weights or groups, in memory."""
    name = "a column of labels, weights or groups"
    require_fixed_order(column, name)
    with reading(name):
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
