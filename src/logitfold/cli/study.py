"""From a file and its options to a data set, with every decision that was made on the way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

from logitfold.assess.cautions import shared_groups
from logitfold.assess.copies import find_copies
from logitfold.cli.options import DataOptions, ReadingOptions
from logitfold.cli.second_file import Rows, read_rows, stream_rows
from logitfold.cli.surveying import Survey, survey
from logitfold.cli.targets import (
    class_names,
    measurement_notes,
    relabelled,
    tidy_labels,
    with_choices,
)
from logitfold.cli.working import Workplace
from logitfold.errors import LogitfoldError
from logitfold.limits import MAX_FILE_COLUMNS
from logitfold.model.dataset import Dataset, as_dataset, as_test_dataset
from logitfold.model.origin import Origin
from logitfold.notes import Note, counted, listed
from logitfold.present.terminal import data as terminal_data
from logitfold.present.terminal.text import Fact
from logitfold.tables.columns import Columns
from logitfold.tables.files.libsvm import SparseTable
from logitfold.tables.files.selection import select_columns
from logitfold.tables.labels import renumbered
from logitfold.tables.survey.inspection import Inspection


@dataclass(frozen=True)
class Study:
    """A training file, and perhaps a test file, ready for any command."""

    read: Inspection | SparseTable
    origin: Origin
    dataset: Dataset
    notes: tuple[Note, ...]
    test: Dataset | None = None
    test_name: str | None = None

    @property
    def inspection(self) -> Inspection | None:
        return self.read if isinstance(self.read, Inspection) else None

    def predictors(self, columns: Sequence[str], option: str, count: int) -> tuple[str, ...]:
        """The names of `count` predictors, chosen among the file's columns."""
        schema = self.dataset.columns.schema
        used = [schema.name(position) for position in range(schema.width)]
        names = select_columns(columns, self.origin.names or used, option)
        if len(names) != count:
            wanted = counted(count, "column")
            raise LogitfoldError(f"{option} takes {wanted}, but it names {len(names):,}.")
        if unused := [name for name in names if name not in used]:
            raise LogitfoldError(f"{option} names {listed(unused)}, which the model does not use.")
        return names

    def facts(self) -> list[Fact]:
        return [
            *terminal_data.file_facts(self.read, self.dataset.input_rows),
            *terminal_data.target_facts(self.origin, self.dataset),
            *terminal_data.column_facts(self.read, self.dataset),
            *terminal_data.test_facts(self.test_name, self.test),
        ]

    def to_dict(self) -> dict[str, Any]:
        dataset, schema = self.dataset, self.dataset.columns.schema
        classes = class_names(dataset.classes)
        left_out = self.inspection.left_out if self.inspection else ()
        return {
            "file": terminal_data.name_of(self.read),
            "rows": len(dataset),
            "target": self.origin.target,
            "classes": classes,
            "class_counts": np.bincount(dataset.labels, minlength=len(classes)),
            "event": classes[1] if len(classes) == 2 else None,
            "used": [schema.name(position) for position in range(schema.width)],
            "left_out": [{"name": c.name, "role": c.role, "reason": c.reason} for c in left_out],
            "group": self.origin.group,
            "weights": self.origin.weights,
        }


def load_study(
    data: DataOptions, reading: ReadingOptions, place: Workplace, test: str | None = None
) -> Study:
    if test == data.file == "-":
        raise LogitfoldError("Standard input can be read only once. Save one of the two as a file.")
    found = survey(data, reading, place)
    rows, origin = _training_rows(found)
    groups = rows.column(origin.group)
    whole = as_dataset(
        rows.predictors,
        tidy_labels(rows.beside[origin.target]),
        rows.column(origin.weights),
        groups,
        _categories(found),
    )
    whole = _with_index_names(whole, origin)
    origin = with_choices(origin, whole, data.classes, data.positive)
    dataset = relabelled(whole, origin, rows.name)
    if len(present := dataset.classes[dataset.class_totals() > 0]) < 2:
        raise LogitfoldError(
            f"Only {listed(present) or 'no class'} has rows of positive weight, and a model needs "
            "two classes. Check --weights against --classes and --positive."
        )
    notes = (*measurement_notes(dataset, origin.target), *rows.notes, *dataset.notes)
    study = Study(found.read, origin, dataset, notes)
    return study if test is None else _with_test(study, whole, groups, test, reading, place)


def with_copies_grouped(study: Study) -> Study:
    """Many copies of rows would flatter every estimate, and mislead the choice of C."""
    dataset = study.dataset
    copies = find_copies(dataset)
    if copies is None or not copies.are_many:
        return study
    groups = copies.groups if dataset.groups is None else _joined(dataset.groups, copies.groups)
    message = (
        f"{counted(copies.count, 'row')} ({copies.share:.1%}) are copies of other rows, too alike "
        "to be chance. Each row and its copies are treated as one group, and held out together."
    )
    notes = (*study.notes, Note("copies-grouped", message))
    return replace(study, dataset=replace(dataset, groups=groups), notes=notes)


def _joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The smallest groups that split neither of two groupings."""
    rows = len(first)
    links = coo_array((np.ones(rows), (first, rows + second)), shape=(2 * rows, 2 * rows))
    return renumbered(connected_components(links, directed=False)[1][first])


def _training_rows(found: Survey) -> tuple[Rows, Origin]:
    read = found.read
    if isinstance(read, SparseTable):
        rows = Rows(read.name, read.matrix, read.labels.to_frame(), found.notes)
        return rows, Origin(read.labels.name, header=False, first_index=read.first_index)
    target, shape = read.require_target(), read.shape
    if not read.used:
        raise LogitfoldError(
            f"{read.layout.name} has no column left to predict from. "
            "See why with logitfold inspect, and name any that should stay with --keep."
        )
    origin = Origin(
        target,
        shape.names,
        shape.header,
        shape.na,
        shape.decimal,
        shape.dates,
        read.weights,
        read.group,
        merged_spellings=any(note.code == "merged-spellings" for note in read.notes),
    )
    if found.large is None:
        predictors = pl.DataFrame([read.frame[name] for name in read.used])
        return Rows(read.layout.name, predictors, read.frame, found.notes), origin
    also = list(filter(None, (read.weights, read.group)))
    source, beside, notes = found.large.read(shape, also=also)
    return Rows(read.layout.name, source, beside, (*found.notes, *notes)), origin


def _categories(found: Survey) -> list[str] | None:
    if isinstance(found.read, SparseTable) or found.large is not None:
        return None
    return [c.name for c in found.read.columns if c.used and c.role == "category"] or None


def _with_index_names(dataset: Dataset, origin: Origin) -> Dataset:
    """Name a LIBSVM file's columns by their indices in the file."""
    columns, first = dataset.columns, origin.first_index
    if not first or not isinstance(columns, Columns) or columns.schema.width > MAX_FILE_COLUMNS:
        return dataset
    names = tuple(f"x{first + place}" for place in range(columns.schema.width))
    return replace(dataset, columns=replace(columns, schema=replace(columns.schema, names=names)))


def _with_test(
    study: Study,
    whole: Dataset,
    groups: pl.Series | None,
    path: str,
    reading: ReadingOptions,
    place: Workplace,
) -> Study:
    origin, schema = study.origin, whole.columns.schema
    if place.streams(path):
        rows = stream_rows(path, schema, origin, reading, place)
    else:
        rows = read_rows(path, schema, origin, reading, labelled=True)
    weights, test_groups = rows.column(origin.weights), rows.column(origin.group)
    test = as_test_dataset(
        whole, rows.predictors, tidy_labels(rows.beside[origin.target]), weights, test_groups
    )
    test = relabelled(test, origin, rows.name)
    notes = (*rows.notes, *test.notes, *shared_groups(groups, test_groups))
    notes += absent_weights(rows, origin)
    return replace(study, test=test, test_name=rows.name, notes=(*study.notes, *notes))


def absent_weights(rows: Rows, origin: Origin) -> tuple[Note, ...]:
    if origin.weights is None or rows.column(origin.weights) is not None:
        return ()
    message = f'{rows.name} has no column "{origin.weights}", so each of its rows counts once.'
    return (Note("no-weights", message),)
