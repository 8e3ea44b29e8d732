"""A table with its labels, weights and groups, ready to train on."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from logitfold.arrays import Floats, Ints
from logitfold.errors import LogitfoldError
from logitfold.notes import Note, counted, listed
from logitfold.tables.columns import GAP, Columns, Source
from logitfold.tables.frames import as_columns, conform, respelt_note
from logitfold.tables.labels import check_weights, encode_groups, encode_labels, renumbered
from logitfold.tables.levels import level_text, match_levels

_SMALL_MEAN_WEIGHT = 0.1


@dataclass(frozen=True)
class Dataset:
    columns: Source
    labels: Ints
    """Each row's place in `classes`."""
    classes: Any
    weights: Floats | None = None
    groups: Ints | None = None
    kept: Ints | None = None
    """Where the rows stood in the input, if some of it was left out."""
    input_rows: int = 0
    notes: tuple[Note, ...] = ()

    def __len__(self) -> int:
        return len(self.labels)

    def class_totals(self) -> Floats:
        """The weight of each class."""
        return self._class_totals

    @cached_property
    def _class_totals(self) -> Floats:
        return np.bincount(self.labels, self.weights, len(self.classes)).astype(float)

    def take(self, rows: Ints) -> Dataset:
        """The chosen rows, with the same levels and classes. A lazy table keeps its own order."""
        if not isinstance(self.columns, Columns):
            rows = np.sort(rows)
        return replace(
            self,
            columns=self.columns.subset(rows),
            labels=self.labels[rows],
            weights=None if self.weights is None else self.weights[rows],
            groups=None if self.groups is None else renumbered(self.groups[rows]),
            kept=rows if self.kept is None else self.kept[rows],
        )

    def reweighted(self, counts: Floats) -> Dataset:
        """The training set in which each row appears `counts` times."""
        weights = counts.astype(float) if self.weights is None else counts * self.weights
        dataset = replace(self, weights=weights)
        if not weights.all():
            dataset = dataset.take(np.flatnonzero(weights))
        return replace(dataset, weights=None) if np.all(dataset.weights == 1) else dataset

    def with_classes(self, present: Ints) -> Dataset:
        """The same rows, none of which is outside the `present` classes, with only those."""
        labels = np.searchsorted(present, self.labels).astype(np.int32)
        return replace(self, labels=labels, classes=self.classes[present])

    def compacted(self) -> Dataset:
        """Without rows of weight 0, and without levels and classes that no row has."""
        dataset = self if self.weights is None else self.reweighted(np.ones(len(self)))
        if dataset.kept is None:
            return dataset
        dataset = replace(dataset, columns=dataset.columns.without_unused_levels())
        return dataset.with_classes(np.flatnonzero(dataset.class_totals()))


def as_dataset(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    groups: Any = None,
    categorical: Iterable[str | int] | None = None,
) -> Dataset:
    """Check the user's training data. Rows with no label are left out, and counted in a note."""
    columns = as_columns(X, categorical)
    labels, classes = encode_labels(y, len(columns))
    dataset = _labelled(columns, labels, classes, sample_weight, groups, [])
    if len(present := classes[dataset.class_totals() > 0]) < 2:
        raise LogitfoldError(
            f"The target has one class, {listed(present)}, and a model needs two. "
            "Check that it is the right column, and that no class was filtered out."
        )
    if dataset.weights is not None and (mean := dataset.weights.mean()) < _SMALL_MEAN_WEIGHT:
        message = (
            f"The row weights average {mean:.2g}. Weights count rows, so this table is penalised "
            f"as if it had {dataset.weights.sum():.3g}. If they are shares, make them average 1."
        )
        return replace(dataset, notes=(*dataset.notes, Note("small-weights", message)))
    return dataset


def as_test_dataset(
    training: Dataset, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
) -> Dataset:
    """A test set with the training set's columns, levels and classes. New classes come last."""
    columns, notes = conform(X, training.columns.schema)
    labels, found = encode_labels(y, len(columns))
    known = training.classes.tolist()
    places, respelt = match_levels(map(level_text, found.tolist()), [*map(level_text, known)])
    if respelt:
        notes.append(respelt_note("the test labels", respelt))
    if len(found) and all(place is None for place in places):
        raise LogitfoldError(
            f"The test labels ({listed(found)}) share no class with the training labels "
            f"({listed(known)}). Write them the same way in both."
        )
    for index, label in enumerate(found.tolist()):
        if places[index] is None:
            places[index] = len(known)
            known.append(label)
    classes = training.classes if len(known) == len(training.classes) else np.array(known, object)
    labels = np.array([*places, GAP], np.int32)[labels]
    return _labelled(columns, labels, classes, sample_weight, groups, notes, "test row")


def _labelled(
    columns: Source,
    labels: Ints,
    classes: Any,
    sample_weight: Any,
    groups: Any,
    notes: list[Note],
    noun: str = "row",
) -> Dataset:
    rows = len(labels)
    if rows == 0:
        raise LogitfoldError(f"The table has no {noun}s (0 samples). Give at least one per class.")
    if len(classes) == 0:
        raise LogitfoldError(
            f"No {noun} has a label: the target is all gaps (NaN). Choose another."
        )
    weights, groups = check_weights(sample_weight, rows), encode_groups(groups, rows)
    dataset = Dataset(columns, labels, classes, weights, groups, None, rows, tuple(notes))
    if labels.min() != GAP:
        return dataset
    kept = np.flatnonzero(labels != GAP)
    note = Note("unlabelled", f"Left out {counted(rows - len(kept), noun)} with no label.")
    return replace(dataset.take(kept), notes=(*notes, note))
