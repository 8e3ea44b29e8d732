"""A first look at a file: how it is laid out, and what each column is for."""

from dataclasses import dataclass
from typing import Any

from logitfold.cli.options import DataOptions, ReadingOptions
from logitfold.cli.second_file import is_libsvm, load
from logitfold.cli.working import Workplace
from logitfold.errors import LogitfoldError
from logitfold.notes import Note
from logitfold.tables.files.libsvm import SparseTable, read_libsvm
from logitfold.tables.files.source import Source
from logitfold.tables.survey.inspection import Inspection, inspect_table
lazy from logitfold.tables.large.opening import open_large

_COLUMN_OPTIONS = ("drop", "keep", "categorical", "group", "weights")


@dataclass(frozen=True)
class Survey:
    read: Inspection | SparseTable
    notes: tuple[Note, ...]
    large: Any = None
    """The `LargeFile` to stream, where `read` covers only its first rows."""


def survey(data: DataOptions, reading: ReadingOptions, place: Workplace) -> Survey:
    names = ("target", *_COLUMN_OPTIONS, "positive", "merge_spellings")
    choices: dict[str, Any] = {name: getattr(data, name) for name in names}
    notes = tuple(_list_note(marker) for marker in reading.na or () if "," in marker)
    if place.streams(data.file):
        large = open_large(data.file, place.client, **reading.given)
        inspection = large.inspect(**choices)
        return Survey(inspection, (*notes, *inspection.notes), large)
    source = load(data.file, reading)
    if is_libsvm(source):
        return _survey_libsvm(source, data, reading)
    inspection = inspect_table(source, **choices, **reading.given)
    return Survey(inspection, (*notes, *inspection.notes))


def _survey_libsvm(source: Source | str, data: DataOptions, reading: ReadingOptions) -> Survey:
    given = [name for name in _COLUMN_OPTIONS if getattr(data, name)]
    given += [name for name in reading.given if name != "encoding"]
    given += ["target"] * ((data.target or "first").lower() not in ("first", "1", "label"))
    if given:
        raise LogitfoldError(
            f"{data.file} is a LIBSVM file: each line has its label first, and then numbers only. "
            f"Remove --{given[0]}."
        )
    table = read_libsvm(source)
    return Survey(table, table.notes)


def _list_note(marker: str) -> Note:
    message = f'"{marker}" is one marker of gaps, commas and all. For several, repeat --na.'
    return Note("na-list", message)
