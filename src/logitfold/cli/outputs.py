"""Checks on an output path, made before the work that would fill it."""

import glob
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from logitfold.errors import LogitfoldError


def check_output(output: str, inputs: Iterable[str | None], overwrite: bool) -> None:
    """Refuse a path that cannot be written, or that would replace an input unasked."""
    if output in ("", "-"):
        raise LogitfoldError("--output must name a file for this command.")
    if os.path.isdir(output) or output.endswith(("/", os.sep)):
        raise LogitfoldError(f"Cannot write {output}: it is a folder. Name a file in it.")
    if not os.path.isdir(folder := os.path.dirname(output) or "."):
        raise LogitfoldError(f"Cannot write {output}: there is no folder {folder}. Make it first.")
    if overwrite or not os.path.exists(output):
        return
    if any(os.path.samestat(os.stat(output), each) for each in _files_of(inputs)):
        raise LogitfoldError(
            f"{output} is an input of this command. Write to another file, or pass --overwrite."
        )


def _files_of(inputs: Iterable[str | None]) -> Iterator[os.stat_result]:
    for path in filter(None, inputs):
        if path == "-":
            yield os.fstat(0)
        elif os.path.isdir(path):
            yield from (each.stat() for each in Path(path).rglob("*") if each.exists())
        else:
            matches = [path] if os.path.exists(path) else glob.glob(path, recursive=True)
            yield from map(os.stat, filter(os.path.exists, matches))
