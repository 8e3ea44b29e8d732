"""Reading a test or prediction file so that it matches the file that a model was trained on."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Unpack

import polars as pl

from logitfold.errors import LogitfoldError
from logitfold.notes import Note, counted, listed
from logitfold.tables.files.layout import Expected, Layout, Reading, Table
from logitfold.tables.files.names import tidy_name, unique_names
from logitfold.tables.files.read import TableFile, open_table
from logitfold.tables.files.selection import Columns
from logitfold.tables.files.source import PathLike, Source


@dataclass(frozen=True)
class FileShape:
    """What a second file must share with the training file. Every field suits JSON."""

    names: tuple[str, ...]  # every column, in order: the width, and the target's position
    kinds: dict[str, str]  # of the columns that the model uses
    target: str | None = None
    header: bool = True
    na: tuple[str, ...] = ()
    decimal: str | None = None
    dates: str | None = None

    @property
    def expected(self) -> Expected:
        widths = (len(self.names), len(self.names) - (self.target in self.names))
        return Expected(tuple(self.kinds), self.header, widths, self.decimal, self.dates)


def read_matching(
    path: PathLike | Source,
    shape: FileShape,
    *,
    labelled: bool = False,
    also: Sequence[str] = (),
    carry: Columns = None,
    levels: Mapping[str, Collection[str]] | None = None,
    **reading: Unpack[Reading],
) -> Table:
    """Read a file with the training file's names and types.

    The frame has the model's columns in training order, then those in `also` (weights, say) that
    the file has, and the target if the file must be `labelled`. `carry` picks columns for
    `Table.carried`, exactly as written. A model's `levels` settle whether a lone `NA` in a category
    is a level or a gap.
    """
    target = [shape.target] if labelled and shape.target is not None else []
    wanted = list(dict.fromkeys([*shape.kinds, *also, *target]))
    file = match_file(open_table(path, shape.expected, **reading), shape, wanted, optional=also)
    wanted = [name for name in wanted if name not in also or name in file.layout.names]
    ignored = dict.fromkeys(set(file.layout.names) - set(wanted), "text")
    table = file.read(
        kinds=shape.kinds | ignored,
        levels=levels,
        exempt=[*target, *also],
        unused=target,
        carry=carry,
        keep_empty=not labelled,
    )
    return replace(table, frame=pl.DataFrame([table.frame[name] for name in wanted]))


def match_file(
    file: TableFile, shape: FileShape, wanted: Sequence[str], optional: Collection[str] = ()
) -> TableFile:
    """Give an opened file the training file's names and gap markers."""
    layout = file.layout
    names = _by_name(layout.names, wanted) if layout.header else layout.names
    if not layout.header or (not shape.header and not set(wanted) <= set(names)):
        names = _by_position(layout, shape)
        if layout.header != shape.header:
            lacking = "The training file" if layout.header else layout.name
            note = Note(
                "by-position", f"{lacking} has no header, so columns were matched by order."
            )
            layout = replace(layout, notes=(*layout.notes, note))
    present = {*names, *optional}
    if missing := [name for name in wanted if name not in present]:
        raise LogitfoldError(
            f"{layout.name} lacks the {'column' if len(missing) == 1 else 'columns'} "
            f"{listed(missing)}. It has {listed(layout.names, 12)}.\n"
            "Add or rename what is missing; a column may be empty."
        )
    options = replace(file.options, na=tuple(dict.fromkeys((*shape.na, *file.options.na))))
    return replace(file.renamed(replace(layout, names=names)), options=options)


def _by_name(names: Sequence[str], wanted: Sequence[str]) -> tuple[str, ...]:
    """Respell a name that differs from one wanted name, and from no other, only by case."""
    present, needed = set(names), set(wanted)
    spare: dict[str, list[str]] = {}
    sought: dict[str, list[str]] = {}
    for name in present - needed:
        spare.setdefault(name.casefold(), []).append(name)
    for name in needed - present:
        sought.setdefault(tidy_name(name).casefold(), []).append(name)
    spellings = {
        spare[key][0]: fits[0]
        for key, fits in sought.items()
        if len(fits) == len(spare.get(key, ())) == 1
    }
    return tuple(spellings.get(name, name) for name in names)


def _by_position(layout: Layout, shape: FileShape) -> tuple[str, ...]:
    width = len(layout.names) - layout.row_names
    predictors = tuple(name for name in shape.names if name != shape.target)
    for names in (shape.names, predictors):
        if len(names) == width:
            return (unique_names([*names, "row"])[-1], *names) if layout.row_names else names
    without = f", or {len(predictors):,} without the target" if predictors != shape.names else ""
    raise LogitfoldError(
        f"{layout.name} has {counted(width, 'column')}, but the training file had "
        f"{len(shape.names):,}{without}.\nWith no header to match by, give the same columns in the "
        "same order."
    )
