"""--classes keeps some of a file's labels, and --positive sets one against the rest."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from logitfold.arrays import Ints
from logitfold.errors import LogitfoldError
from logitfold.limits import MAX_CLASSES
from logitfold.model.dataset import Dataset, as_test_dataset
from logitfold.model.origin import Origin
from logitfold.notes import Note, counted, listed
from logitfold.tables.frames import as_columns
from logitfold.tables.labels import find_class
from logitfold.tables.levels import level_text, match_levels
from logitfold.tables.survey.roles import is_whole

_MANY_CLASSES = 20
_FEWEST_ROWS_PER_CLASS = 4


def class_names(classes: np.ndarray) -> tuple[str, ...]:
    return tuple(map(level_text, classes.tolist()))


def tidy_labels(labels: pl.Series) -> pl.Series:
    """One spelling for each class: 1.0 is 1, and blanks and Unicode form make no difference."""
    if labels.dtype.is_nested() or labels.dtype == pl.Binary:
        raise LogitfoldError(f'The target "{labels.name}" holds lists or bytes. Choose another.')
    if labels.dtype.is_float():
        labels = labels.fill_nan(None)
        return (
            labels.cast(pl.Int64) if (labels.abs() < 2**53).all() and is_whole(labels) else labels
        )
    if labels.dtype.is_integer() or labels.dtype == pl.Boolean:
        return labels
    labels = labels.cast(pl.String)
    texts = labels.unique().drop_nulls().head(MAX_CLASSES + 1)
    respelt = {text: level_text(text) for text in texts if level_text(text) != text}
    return labels.replace(respelt) if respelt else labels


def measurement_notes(dataset: Dataset, target: str) -> list[Note]:
    """A target with many classes is usually a slip, which could take hours to fit."""
    classes, rows = len(dataset.classes), len(dataset)
    if classes <= _MANY_CLASSES:
        return []
    if rows < _FEWEST_ROWS_PER_CLASS * classes:
        raise LogitfoldError(
            f'The target "{target}" has {classes:,} different values in {rows:,} rows, like an '
            "identifier or a measurement, and too few rows of each to learn from.\n"
            "Choose another --target, or some of its values with --classes or --positive."
        )
    message = (
        f'Each of the {classes:,} values of "{target}" is a class of its own, in no order. If it '
        "is a measurement, cut it at a threshold first."
    )
    return [Note("many-classes", message, (target,))] * (dataset.classes.dtype.kind in "iu")


def with_choices(
    origin: Origin, dataset: Dataset, classes: Sequence[str] | None, positive: str | None
) -> Origin:
    """Record the training file's labels, and what the options make of them."""
    labels = class_names(dataset.classes)
    kept = None
    if classes:
        # A label may hold commas, so a whole value that is a label wins.
        texts = [t for text in classes for t in ([text] if text in labels else text.split(","))]
        places = sorted({_place(labels, text, "--classes") for text in texts})
        kept = tuple(labels[place] for place in places)
        if len(kept) < 2:
            raise LogitfoldError(
                f"--classes names one class, {listed(kept)}, and a model needs two. "
                "To set it against the rest, pass --positive."
            )
    if positive is not None:
        positive = (kept or labels)[_place(kept or labels, positive, "--positive")]
    return replace(origin, labels=labels, kept_labels=kept, positive=positive)


def _place(labels: tuple[str, ...], text: str, option: str) -> int:
    if text not in labels:
        text = text.removeprefix("+")  # LIBSVM's "+1" is read as the number 1
    return find_class(np.array(labels, object), text, option)


def relabelled(dataset: Dataset, origin: Origin, file: str) -> Dataset:
    """A file's rows, with the classes that the model has in place of the file's own labels."""
    if origin.kept_labels is None and origin.positive is None:
        return dataset
    found = class_names(dataset.classes)
    places, _ = match_levels(found, origin.labels)
    if all(place is None for place in places):
        raise LogitfoldError(
            f"The labels of {file} ({listed(found)}) share no class with the training labels "
            f"({listed(origin.labels)}). Write them the same way in both."
        )
    labels = [
        text if p is None else origin.labels[p] for text, p in zip(found, places, strict=True)
    ]
    if origin.kept_labels is not None:
        present = np.flatnonzero([label in origin.kept_labels for label in labels])
        dataset, labels = _only(dataset, present, file), [labels[place] for place in present]
    return dataset if origin.positive is None else _against_rest(dataset, labels, origin, file)


def new_labels(
    labels: Any, origin: Origin, classes: np.ndarray, file: str
) -> tuple[np.ndarray, Ints, tuple[Note, ...]]:
    """For an update: the labels as the model's classes, the rows that they are for, and notes."""
    rows = np.zeros((len(labels), 1))
    known = np.array(origin.labels or class_names(classes))
    training = Dataset(as_columns(rows[:1]), np.zeros(1, np.int32), known)
    dataset = relabelled(as_test_dataset(training, rows, labels), origin, file)
    found, names = class_names(dataset.classes), class_names(classes)
    if new := [found[k] for k in np.unique(dataset.labels) if found[k] not in names]:
        raise LogitfoldError(
            f"{file} has labels that the model was not trained on: {listed(new)}. Its classes are "
            f"{listed(names, 10)}. Correct them, or fit a new model on all the rows."
        )
    places = np.array([names.index(name) if name in names else -1 for name in found])
    kept = np.arange(len(labels)) if dataset.kept is None else dataset.kept
    notes = tuple(replace(n, message=n.message.replace("test ", "new ")) for n in dataset.notes)
    return classes[places[dataset.labels]], kept, notes


def _only(dataset: Dataset, present: Ints, file: str) -> Dataset:
    rows = np.flatnonzero(np.isin(dataset.labels, present))
    if not len(rows):
        raise LogitfoldError(f"{file} has no row of the classes that --classes keeps.")
    if len(rows) < len(dataset):
        message = f"Left out {counted(len(dataset) - len(rows), 'row')} of other classes in {file}."
        dataset = replace(
            dataset.take(rows), notes=(*dataset.notes, Note("other-classes", message))
        )
    return dataset.with_classes(present)


def _against_rest(dataset: Dataset, labels: list[str], origin: Origin, file: str) -> Dataset:
    """The event comes second. Where the rest is a single class, it keeps its name."""
    others = [label for label in origin.kept_labels or origin.labels if label != origin.positive]
    rest = others[0] if len(others) == 1 else "rest" if origin.positive == "other" else "other"
    notes = dataset.notes
    if new := [label for label in labels if label not in origin.labels]:
        message = f'{file} has labels that training did not, {listed(new)}. They count as "{rest}".'
        notes = (*notes, Note("new-labels", message))
    is_event = np.array([label == origin.positive for label in labels], np.int32)
    classes = np.array([rest, origin.positive])
    return replace(dataset, labels=is_event[dataset.labels], classes=classes, notes=notes)
