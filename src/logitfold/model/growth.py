"""New rows for a model that is still learning, and the terms that they add to it."""

from dataclasses import replace
from itertools import compress
from typing import Any, cast

import numpy as np

from logitfold.arrays import Ints
from logitfold.design.encoding import Encoding
from logitfold.errors import LogitfoldError
from logitfold.model.dataset import Dataset
from logitfold.model.settings import Settings
from logitfold.notes import Note, counted, listed
from logitfold.tables.columns import GAP, Columns, Schema
from logitfold.tables.frames import _match_columns, _Table, as_columns, conform, sorted_levels
from logitfold.tables.labels import check_weights, encode_labels, find_class
from logitfold.tables.levels import level_text
from logitfold.tables.series import factorise

_MODEL = "GradientClassifier"
_LONG_RUN = 5  # fewer rows of one class are no sign of sorting


def as_chunk(
    settings: Settings, schema: Schema | None, classes: Any, X: Any, y: Any, sample_weight: Any
) -> Dataset:
    """The rows that have a label and a weight. `schema` and `classes` are the model's, if any."""
    notes = []
    columns = as_columns(X, settings.categorical) if schema is None else _conformed(X, schema)
    labels, classes = _labels(y, len(columns), classes)
    weights = check_weights(sample_weight, len(columns))
    if unlabelled := int((labels == GAP).sum()):
        notes.append(Note("unlabelled", f"Left out {counted(unlabelled, 'row')} with no label."))
    used = labels != GAP if weights is None else (labels != GAP) & (weights > 0)
    chunk = Dataset(columns, labels, classes, weights)
    if not used.all():
        chunk = chunk.take(rows := np.flatnonzero(used))
        chunk = replace(chunk, columns=_without_idle_levels(columns.take(rows), schema))
    if len(chunk) >= _LONG_RUN and np.count_nonzero(chunk.class_totals()) == 1:
        message = (
            f'A chunk of rows has only the class "{classes[chunk.labels[0]]}". Gradient steps lean '
            "towards the rows that came last, so shuffle rows that are sorted by class."
        )
        notes.append(Note("one-class", message))
    return replace(chunk, notes=tuple(notes))


def _conformed(X: Any, schema: Schema) -> Columns:
    """The model's columns. As in any training table, each new spelling is a level of its own."""
    if schema.levels:
        table, levels = _Table(X), dict(schema.levels)
        places = _match_columns(table, schema, _MODEL)
        for position, known in schema.levels.items():
            texts = map(level_text, factorise(table.column(int(places[position])))[1])
            if new := set(texts).difference(known, [""]):
                levels[position] = sorted_levels([*known, *new])
        schema = replace(schema, levels=levels)
    return cast(Columns, conform(X, schema, _MODEL)[0])


def _without_idle_levels(columns: Columns, schema: Schema | None) -> Columns:
    """Without the new levels that only rows which were left out had."""
    codes, levels = columns.codes.copy(), {}
    for index, (position, texts) in enumerate(columns.schema.levels.items()):
        wanted = {texts[code] for code in np.unique(codes[:, index]).tolist() if code != GAP}
        wanted.update(schema.levels[position] if schema else ())
        kept = np.array([text in wanted for text in texts], bool)
        levels[position] = tuple(compress(texts, kept))
        codes[:, index] = np.append(kept.cumsum() - 1, GAP)[codes[:, index]]
    return Columns(replace(columns.schema, levels=levels), columns.numbers, codes)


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
    gap_levels = tuple(map(max, old.gap_levels, new.gap_levels))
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
