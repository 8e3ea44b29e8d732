"""The files behind a path, a folder or a glob, and whether they are too large to load."""

import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from logitfold.errors import LogitfoldError
from logitfold.tables.files.source import PathLike

LARGE_BYTES = 1 << 30
_GZIP_RATIO = 5


def is_large(path: PathLike) -> bool:
    """Whether to stream: a folder, a glob, or a file that would take a gigabyte once loaded."""
    name = os.fspath(path)
    if not os.path.isfile(name):
        return os.path.isdir(name) or (not os.path.exists(name) and glob.escape(name) != name)
    opening = signature(name)
    if opening == b"PAR1":
        with parquet_errors(name):
            query = scan_parquet(name)
            return 8 * row_count(query) * len(query.collect_schema()) > LARGE_BYTES
    ratio = _GZIP_RATIO if opening.startswith(b"\x1f\x8b") else 1
    return os.path.getsize(name) * ratio > LARGE_BYTES


def files_in(path: PathLike) -> list[str]:
    """The data files, by name. Those that start with . or _ are other programs' bookkeeping."""
    name = os.fspath(path)
    if os.path.isfile(name):
        return [name]
    if name == "-" or name.startswith("example:") or (os.path.exists(name) != os.path.isdir(name)):
        raise LogitfoldError(f'"{name}" cannot be streamed. Give a file, a folder or a glob.')
    if os.path.isdir(name):
        inside = (each.relative_to(name) for each in Path(name).rglob("*"))
        found = [os.path.join(name, each) for each in inside if not _is_hidden(*each.parts)]
    else:
        matches = glob.glob(name, recursive=True)
        found = [each for each in matches if not _is_hidden(os.path.basename(each))]
    if files := sorted(filter(os.path.isfile, found)):
        return files
    raise LogitfoldError(f"There is no file at {name}. Check the path.")


def _is_hidden(*names: str) -> bool:
    return any(name.startswith((".", "_")) for name in names)


def signature(path: str, size: int = 4) -> bytes:
    """A file's first bytes."""
    try:
        with open(path, "rb") as file:
            return file.read(size)
    except OSError as error:
        raise LogitfoldError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def scan_parquet(path: str, has_keys: bool = False) -> pl.LazyFrame:
    """`has_keys`: folders named like `year=2020` hold columns of the table."""
    return pl.scan_parquet(os.path.abspath(path), glob=False, hive_partitioning=has_keys)


def row_count(query: pl.LazyFrame) -> int:
    return int(query.select(pl.len()).collect().item())


@contextmanager
def parquet_errors(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise LogitfoldError(
            f"Cannot find {name}. On a cluster, every worker must see the file at this path."
        ) from error
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).splitlines()[0]
        raise LogitfoldError(
            f"{name} is a damaged Parquet file ({reason}). Save or copy it again."
        ) from error
