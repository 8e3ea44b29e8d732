"""How a file was read, and what was made of its columns, for the terminal."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import groupby

import numpy as np

from logitfold.model.origin import Origin
from logitfold.notes import counted, listed
from logitfold.present.terminal.text import (
    WIDTH,
    Fact,
    clipped,
    facts,
    page,
    paragraph,
    some_of,
    table,
)
from logitfold.tables.files.libsvm import SparseTable
from logitfold.tables.levels import level_text
from logitfold.tables.survey.inspection import Inspection
from logitfold.tables.survey.roles import ColumnRole
lazy from logitfold.model.dataset import Dataset

_ROOM = 110  # for a list of names: about two lines, with the words around it


def name_of(read: Inspection | SparseTable) -> str:
    return read.layout.name if isinstance(read, Inspection) else read.name


def quoted(label: object) -> str:
    return f'"{clipped(level_text(label))}"'


def file_facts(read: Inspection | SparseTable, rows: int) -> list[Fact]:
    layout = replace(read.layout, rows=rows) if isinstance(read, Inspection) else read
    return [("File", f"{name_of(read)}: {layout}")]


def target_facts(origin: Origin, dataset: Dataset) -> list[Fact]:
    event = f"; the event is {quoted(dataset.classes[1])}" if len(dataset.classes) == 2 else ""
    return [
        ("Target", f"{clipped(origin.target)}: {_class_counts(dataset)}{event}"),
        ("Groups", _groups(origin, dataset)),
        ("Weights", _weights(origin, dataset)),
    ]


def column_facts(read: Inspection | SparseTable, dataset: Dataset) -> list[Fact]:
    schema = dataset.columns.schema
    if isinstance(read, SparseTable):
        values = counted(read.matrix.nnz, "stored value")
        return [("Used", f"{counted(schema.width, 'number')}, sparse, with {values}")]
    by_role = defaultdict(list)
    for position in range(schema.width):
        by_role[schema.kind(position)].append(clipped(schema.name(position)))
    used = [
        f"{counted(len(names), role, role.replace('y', 'ie') + 's')} "
        f"({_names(names, _ROOM // len(by_role) - 10)})"
        for role, names in by_role.items()
    ]
    by_reason = defaultdict(list)
    for column in read.left_out:
        by_reason[_why(column)].append(clipped(column.name))
    left_out = [f"{_names(names, _ROOM // 3)} ({why})" for why, names in by_reason.items()]
    return [("Used", "; ".join(used)), ("Left out", "; ".join(left_out))]


def test_facts(name: str | None, test: Dataset | None) -> list[Fact]:
    if test is None:
        return []
    return [("Test", f"{name}: {counted(len(test), 'row')}; {_class_counts(test)}")]


def inspection_page(read: Inspection | SparseTable) -> str:
    """Every column, with its role and what it holds."""
    if isinstance(read, SparseTable):
        counts = read.labels.drop_nulls().value_counts().sort(read.labels.name).rows()
        labels = some_of([f"{quoted(label)} {count:,}" for label, count in counts], _ROOM)
        return facts([("File", f"{read.name}: {read}"), ("Target", f"label: {labels}")])
    left_out = {column.name for column in read.left_out}
    rows = [["", "column", "role", "gaps", "values"]]
    for number, column in enumerate(read.columns, start=1):
        role = column.role if column.name not in left_out else f"left out: {_why(column, True)}"
        gaps = f"{column.gaps:,}" if column.gaps else ""
        rows.append([str(number), clipped(column.name, WIDTH // 2), role, gaps, column.summary])
    likely = read.likely_targets if read.target is None else ()
    advice = f"Likely targets: {listed(likely)}. Name one with --target." if likely else ""
    return page(
        [paragraph(f"{read.layout.name}: {read.layout}"), table(rows, (0, 3)), paragraph(advice)]
    )


def _names(names: list[str], room: int) -> str:
    """The names that fit. Those of a file with no header shorten to ranges: c2, c7-c15."""
    if not all(re.fullmatch("c[0-9]+", name) for name in names):
        return some_of(names, room)
    by_run = groupby(enumerate(names), lambda pair: int(pair[1][1:]) - pair[0])
    runs = [[name for _, name in run] for _, run in by_run]
    ranges = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 2 else ", ".join(run) for run in runs)
    return ranges if len(ranges) <= room else some_of(names, room)


def _why(column: ColumnRole, briefly: bool = False) -> str:
    if column.reason == "as asked":
        return column.reason
    if briefly or (column.role != "identifier" and column.reason != "no values"):
        return column.role
    return column.reason if column.role == "constant" else f"{column.role}: {column.reason}"


def _class_counts(dataset: Dataset) -> str:
    counts = np.bincount(dataset.labels, minlength=len(dataset.classes))
    pairs = zip(dataset.classes.tolist(), counts.tolist(), strict=True)
    return some_of([f"{quoted(label)} {count:,}" for label, count in pairs], _ROOM)


def _groups(origin: Origin, dataset: Dataset) -> str:
    if dataset.groups is None:
        return ""
    source = "rows and their copies" if origin.group is None else clipped(origin.group)
    return f"{source}: {counted(int(dataset.groups.max()) + 1, 'group')}"


def _weights(origin: Origin, dataset: Dataset) -> str:
    if origin.weights is None:
        return ""
    return f"{clipped(origin.weights)}, adding up to {dataset.class_totals().sum():,.10g}"
