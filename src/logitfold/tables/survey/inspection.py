"""A table with everything that the command line decides about it: layout, roles and notes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from html import escape
from typing import Unpack

import polars as pl

from logitfold.arrays import Ints
from logitfold.errors import LogitfoldError
from logitfold.limits import MAX_LEVELS
from logitfold.notes import Note, listed
from logitfold.tables.files.layout import Layout, Reading
from logitfold.tables.files.matching import FileShape
from logitfold.tables.files.read import open_table
from logitfold.tables.files.records import shortened
from logitfold.tables.files.selection import Columns, select_column, select_columns
from logitfold.tables.files.source import PathLike, Source
from logitfold.tables.levels import level_text, match_levels
from logitfold.tables.survey.dominance import dominant_note
from logitfold.tables.survey.hints import (
    column_hints,
    spelling_note,
    target_hints,
    variant_spellings,
)
from logitfold.tables.survey.roles import (
    PREDICTORS,
    ColumnRole,
    Role,
    find_role,
    likely_targets,
    summarise,
)

_PRINTED_COLUMNS = 100
_OPTIONS: dict[Role, str] = {"target": "--target", "group": "--group", "weight": "--weights"}


@dataclass(frozen=True, eq=False, repr=False)
class Inspection:
    """Every column of a file in `frame`, how it was read, and what each column is for."""

    frame: pl.DataFrame
    layout: Layout
    columns: tuple[ColumnRole, ...]
    notes: tuple[Note, ...]
    lines: Ints  # the line of the file on which each row starts
    target: str | None = None
    group: str | None = None
    weights: str | None = None
    na: tuple[str, ...] = ()

    @property
    def used(self) -> tuple[str, ...]:
        """The predictors."""
        return tuple(column.name for column in self.columns if column.used)

    @property
    def left_out(self) -> tuple[ColumnRole, ...]:
        """The columns that are neither predictors nor the target, group or weights."""
        return tuple(c for c in self.columns if not c.used and c.role not in _OPTIONS)

    @property
    def likely_targets(self) -> tuple[str, ...]:
        return likely_targets(self.frame)

    @property
    def shape(self) -> FileShape:
        """What `matching.read_matching` needs to read a second file like this one."""
        layout = self.layout
        kinds: dict[str, str] = {name: _kind(self.frame.get_column(name)) for name in self.used}
        return FileShape(
            layout.names, kinds, self.target, layout.header, self.na, layout.decimal, layout.dates
        )

    def require_target(self) -> str:
        """The target's name, or an error that lists the likely columns."""
        if self.target is not None:
            return self.target
        likely = self.likely_targets
        columns = f"Likely columns: {listed(likely)}." if likely else "No column has few values."
        raise LogitfoldError(
            f"Which column of {self.layout.name} should be predicted? {columns}\n"
            "Name it with --target: by name, by number from 1, or as first or last."
        )

    def __str__(self) -> str:
        rows = [("", "Column", "Role", "Gaps", "Values")]
        for number, column in enumerate(self.columns[:_PRINTED_COLUMNS], start=1):
            status = "left out: " if not column.used and column.role not in _OPTIONS else ""
            remark = f" ({status}{column.reason})" if column.reason else ""
            gaps = f"{column.gaps:,}" if column.gaps else ""
            name = shortened(column.name, 30)
            rows.append((str(number), name, column.role, gaps, (column.summary + remark).strip()))
        widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
        form = "{:>%d}  {:<%d}  {:<%d}  {:>%d}  {}" % tuple(widths[:4])  # noqa: UP031
        lines = [f"{self.layout.name}: {self.layout}", "", *(form.format(*row) for row in rows)]
        if len(self.columns) > _PRINTED_COLUMNS:
            lines.append(f"... and {len(self.columns) - _PRINTED_COLUMNS:,} more columns")
        if self.target is None and (likely := self.likely_targets):
            lines += ["", f"Likely targets: {listed(likely)}."]
        lines += [""] * bool(self.notes) + [f"Note: {note}" for note in self.notes]
        return "\n".join(shortened(line.rstrip(), len(line)) for line in lines)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return f"<pre>{escape(str(self))}</pre>"


def inspect_table(
    path: PathLike | Source,
    *,
    target: str | int | None = None,
    drop: Columns = None,
    keep: Columns = None,
    categorical: Columns = None,
    group: str | int | None = None,
    weights: str | int | None = None,
    positive: object = None,
    merge_spellings: bool = False,
    **reading: Unpack[Reading],
) -> Inspection:
    """Read a file as `read_table` does, give each column a role, and note what needs a look.

    Identifiers, constants and free text are left out unless named in `keep` or `categorical`.
    Columns are given by name, number from 1, range, "first" or "last". `positive` only tells the
    search for a dominant column which class matters. `merge_spellings` joins levels that differ by
    letter case or a trailing full stop.
    """
    file = open_table(path, **reading)
    names = file.layout.names
    target = file.default_target if target is None else target
    special = _special_columns({"target": target, "group": group, "weight": weights}, names)
    dropped = set(select_columns(drop, names, "--drop"))
    kept = set(select_columns(keep, names, "--keep"))
    levelled = set(select_columns(categorical, names, "--categorical"))
    if both := [name for name in names if name in dropped and name in kept]:
        raise LogitfoldError(f"{listed(both)} is in both --drop and --keep. Remove it from one.")
    chosen = {role: name for name, role in special.items()}
    kinds = dict.fromkeys(levelled, "category")
    kinds |= {name: "number" for name, role in special.items() if role == "weight"}
    unused = (dropped - set(special)) | {name for name, role in special.items() if role == "group"}
    table = file.read(kinds=kinds, exempt=special, unused=unused)
    frame, layout = table.frame, table.layout
    columns = [
        _describe(column, layout, special, dropped, kept | levelled) for column in table.frame
    ]
    spelt = [c.name for c in columns if (c.used or c.role == "target") and _is_text(frame[c.name])]
    variants = {name: found for name in spelt if (found := variant_spellings(frame[name]))}
    if merge_spellings:
        frame = frame.with_columns(frame[name].replace(found) for name, found in variants.items())
        columns = [
            replace(c, summary=summarise(frame[c.name], c.role)) if c.name in variants else c
            for c in columns
        ]
    notes = [*layout.notes, *_target_notes(frame, columns, chosen.get("target"), positive)]
    notes += column_hints(
        [frame[c.name] for c in columns if c.used and c.role == "number" and c.name not in kept],
        [frame[c.name] for c in columns if c.used and c.role == "category" and not c.reason],
    )
    notes += [spelling_note(variants, merge_spellings)] if variants else []
    return Inspection(
        frame,
        layout,
        tuple(columns),
        tuple(notes),
        table.lines,
        target=chosen.get("target"),
        group=chosen.get("group"),
        weights=chosen.get("weight"),
        na=file.options.na,
    )


def _special_columns(
    given: Mapping[Role, str | int | None], names: Sequence[str]
) -> dict[str, Role]:
    special: dict[str, Role] = {}
    for role, column in given.items():
        if column is not None:
            name = select_column(column, names, _OPTIONS[role])
            if name in special:
                raise LogitfoldError(
                    f'"{name}" cannot be both {_OPTIONS[special[name]]} and {_OPTIONS[role]}. '
                    "Choose another column for one of them."
                )
            special[name] = role
    return special


def _describe(
    column: pl.Series,
    layout: Layout,
    special: Mapping[str, Role],
    dropped: set[str],
    kept: set[str],
) -> ColumnRole:
    name = column.name
    if name in special:
        role, reason, used = special[name], "", False
    else:
        row_names = layout.row_names and name == layout.names[0]
        role, reason = find_role(column, row_names, leading=name in layout.names[:2])
        used = role in PREDICTORS
        if name in dropped:
            reason, used = "as asked", False
        elif name in kept and not used:
            role, reason, used = _kind(column), "kept as asked", True
        if used and role == "category" and len(column) > MAX_LEVELS < column.n_unique():
            raise LogitfoldError(
                f'{layout.name}: column "{name}" has {column.n_unique():,} levels, and the limit '
                f'is {MAX_LEVELS:,}. Pass --drop "{name}", or merge its rare levels.'
            )
    return ColumnRole(name, role, used, reason, summarise(column, role), column.null_count())


def _kind(column: pl.Series) -> Role:
    if column.dtype in (pl.Date, pl.Datetime):
        return "date"
    return "number" if column.dtype.is_numeric() or column.dtype.is_temporal() else "category"


def _is_text(column: pl.Series) -> bool:
    return column.dtype == pl.String


def _target_notes(
    frame: pl.DataFrame, columns: Sequence[ColumnRole], target: str | None, positive: object
) -> list[Note]:
    if target is None or frame[target].dtype.is_nested():
        return []
    labels = frame[target]
    notes = list(target_hints(labels))
    if positive is not None:
        classes = labels.drop_nulls().unique().to_list()
        (place,), _ = match_levels([level_text(positive)], [level_text(c) for c in classes])
        labels = labels if place is None else labels == classes[place]
    dominant = dominant_note(frame, [column.name for column in columns if column.used], labels)
    return [dominant, *notes] if dominant else notes
