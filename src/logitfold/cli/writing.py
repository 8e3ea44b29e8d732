"""Batches of predictions, to standard output or atomically to a file."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl

from logitfold.errors import LogitfoldError
from logitfold.files import replacing
from logitfold.present.terminal.text import printable

_UNWRITABLE = (".xlsx", ".xls", ".ods", ".json", ".gz", ".zip", ".arff", ".feather", ".html")
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_NUMBER = r"^\s*[+-]?(\d+([.,]\d*)*|[.,]\d+)([eE][+-]?\d+)?%?\s*$"
_ROWS_AT_ONCE = 50_000


def check_suffix(path: str) -> None:
    if (suffix := Path(path).suffix.lower()) in _UNWRITABLE:
        raise LogitfoldError(
            f"Cannot write predictions as {suffix}. Name a .csv, .tsv or .parquet file, "
            "or pass --json and no --output."
        )


def print_frames(frames: Iterable[pl.DataFrame]) -> None:
    for text, _ in _as_text(frames, ","):
        if sys.stdout.isatty():
            print("\n".join(map(printable, text.split("\n"))), end="")
        else:
            sys.stdout.buffer.write(text.encode())
    sys.stdout.flush()


def write_frames(frames: Iterable[pl.DataFrame], path: str) -> int:
    """Return the number of rows."""
    suffix, rows = Path(path).suffix.lower(), 0
    with replacing(path) as scratch:
        if suffix in (".parquet", ".pq"):
            return _write_parquet(frames, scratch)
        with scratch.open("wb") as file:
            for text, count in _as_text(frames, "\t" if suffix == ".tsv" else ","):
                file.write(text.encode())
                rows += count
    return rows


def _write_parquet(frames: Iterable[pl.DataFrame], scratch: Path) -> int:
    """A Parquet file cannot be added to, so batches wait beside it and are then joined."""
    parts, rows = [], 0
    for number, frame in enumerate(frames):
        parts.append(scratch.with_name(f"{number}.part"))
        frame.write_ipc(parts[-1])
        rows += frame.height
    pl.scan_ipc(parts, glob=False).sink_parquet(scratch)
    return rows


def _as_text(frames: Iterable[pl.DataFrame], separator: str) -> Iterator[tuple[str, int]]:
    """Delimited text, piece by piece, with the number of rows in each."""
    for number, frame in enumerate(frames):
        safe = pl.DataFrame([_inert(column) for column in frame])
        if number == 0:
            names = _inert(pl.Series(frame.columns))
            header = names.to_frame().transpose()
            yield header.write_csv(separator=separator, include_header=False), 0
        for part in safe.iter_slices(_ROWS_AT_ONCE):
            yield part.write_csv(separator=separator, include_header=False), part.height


def _inert(column: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if column.dtype.is_nested() or column.dtype == pl.Binary:
        raise LogitfoldError(
            f'Column "{column.name}" holds lists or bytes, which CSV cannot. Write to .parquet.'
        )
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    text = column.cast(pl.String)
    risky = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    return ("'" + text).zip_with(risky, text).alias(column.name) if risky.any() else text
