"""Predictions for a lazy table, a piece at a time, so that neither is ever held whole."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from logitfold.arrays import Floats, Ints
from logitfold.model.fitted import FittedModel
from logitfold.model.surprises import Expectations, expectations_of
from logitfold.notes import Note
from logitfold.tables.frames import conform_in_memory
from logitfold.tables.pieces import Piece, as_pieces


class _Scored(NamedTuple):
    carried: pl.DataFrame | None
    probabilities: Floats
    surprises: Ints | None
    notes: list[Note]


def scored_frames(
    model: FittedModel, X: Any, notes: list[Note], carry: Sequence[str] = ()
) -> Iterator[tuple[pl.DataFrame, Floats]]:
    """Yield each piece's carried columns and probabilities, in order. Then add to `notes`."""
    pieces = as_pieces(X, carry)
    no_rows, _ = conform_in_memory(pieces.example[:0], model.encoding.schema)
    expectations = expectations_of(model.encoding, model.lows, model.highs, model.settings.missing)
    surprises, respelt = None, dict[tuple[str, ...], Note]()
    for scored in pieces.map(partial(_score, model, expectations), notes):
        if scored.surprises is not None:
            surprises = scored.surprises if surprises is None else surprises + scored.surprises
        respelt = {note.columns: note for note in scored.notes} | respelt
        yield pl.DataFrame() if scored.carried is None else scored.carried, scored.probabilities
    notes += respelt.values()
    if surprises is not None:
        notes += expectations.report(no_rows, surprises)


def _score(model: FittedModel, expectations: Expectations, piece: Piece) -> _Scored:
    columns, notes = conform_in_memory(piece.table, model.encoding.schema)
    if not len(columns):
        return _Scored(piece.beside, np.empty((0, len(model.classes))), None, notes)
    probabilities, remarks = model.probabilities(columns)
    surprises = expectations.check(columns)[1] if remarks else None
    return _Scored(piece.beside, probabilities, surprises, notes)
