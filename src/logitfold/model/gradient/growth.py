"""New rows for a model that is still learning, and the terms that they add to it."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from logitfold.arrays import Ints
from logitfold.design.encoding import Encoding
from logitfold.errors import LogitfoldError
from logitfold.model.dataset import Dataset
from logitfold.model.settings import Settings
from logitfold.notes import Note, counted, listed
from logitfold.tables.columns import GAP, Columns, Schema
from logitfold.tables.frames import as_columns, conform_in_memory, sorted_levels, with_own_levels
from logitfold.tables.labels import check_weights, encode_labels, find_class

_LONG_RUN = 5  # fewer rows of one class are no sign of sorting


def as_chunk(
    settings: Settings, schema: Schema | None, classes: Any, X: Any, y: Any, sample_weight: Any
) -> Dataset:
    """The rows that have a label and a weight. `schema` and `classes` are the model's, if any."""
    notes = []
    if schema is None:
        columns = cast(Columns, as_columns(X, settings.categorical))
    elif schema.levels:
        columns = with_own_levels(X, schema)
    else:
        columns = conform_in_memory(X, schema, "GradientClassifier")[0]
    labels, classes = _labels(y, len(columns), classes)
    weights = check_weights(sample_weight, len(columns))
    if unlabelled := int((labels == GAP).sum()):
        notes.append(Note("unlabelled", f"Left out {counted(unlabelled, 'row')} with no label."))
    used = labels != GAP if weights is None else (labels != GAP) & (weights > 0)
    if not used.all():
        columns = columns.take(np.flatnonzero(used)).without_unused_levels()
        labels, weights = labels[used], None if weights is None else weights[used]
    if schema is not None and schema.levels:
        columns = _with_levels_of(schema, columns)
    chunk = Dataset(columns, labels, classes, weights)
    if len(chunk) >= _LONG_RUN and np.count_nonzero(chunk.class_totals()) == 1:
        message = (
            f'A chunk of rows has only the class "{classes[chunk.labels[0]]}". Gradient steps lean '
            "towards the rows that came last, so shuffle rows that are sorted by class."
        )
        notes.append(Note("one-class", message))
    return replace(chunk, notes=tuple(notes))


def _with_levels_of(schema: Schema, columns: Columns) -> Columns:
    """With the model's levels too. As in any training table, a new spelling is a new level."""
    codes, levels = columns.codes.copy(), {}
    for index, (position, known) in enumerate(schema.levels.items()):
        texts = columns.schema.levels[position]
        is_known = set(texts) <= set(known)
        levels[position] = known if is_known else sorted_levels([*known, *texts])
        places = {level: place for place, level in enumerate(levels[position])}
        codes[:, index] = np.array([*(places[text] for text in texts), GAP])[codes[:, index]]
    return Columns(replace(schema, levels=levels), columns.numbers, codes)


def _labels(y: Any, rows: int, classes: Any) -> tuple[Ints, Any]:
    labels, found = encode_labels(y, rows)
    classes = found if classes is None else classes
    if len(classes) < 2:
        known = f"one class, {listed(classes)}" if len(classes) else "no class"
        raise LogitfoldError(
            f"The first call has {known}, and a model needs two. "
            "List them all, as in partial_fit(X, y, classes=[0, 1])."
        )
    places = [find_class(classes, label, "The target") for label in found.tolist()]
    return np.array([*places, GAP], np.int32)[labels], classes


def joined_terms(old: Encoding, new: Encoding) -> tuple[Encoding, Ints | slice]:
    """The terms of both, and where the old ones stand among them. `new` has every old level."""
    if old is new or not (old.gap_levels or len(new.gapped)):
        return old, slice(None)
    gap_levels = tuple(map(max, old.gap_levels, new.gap_levels, strict=True))
    both = replace(new, gapped=np.union1d(old.gapped, new.gapped), gap_levels=gap_levels)
    if both.width == old.width:
        return old, slice(None)
    places = [*range(old.numbers), *(old.numbers + np.searchsorted(both.gapped, old.gapped))]
    starts = both.level_starts.tolist()
    for index, (position, levels) in enumerate(old.schema.levels.items()):
        terms = {
            level: term for term, level in enumerate(both.schema.levels[position], starts[index])
        }
        places += [terms[level] for level in levels]
        places += [starts[index + 1] - 1] * old.gap_levels[index]
    return both, np.array(places + [both.width - 1] * both.intercept, np.intp)
