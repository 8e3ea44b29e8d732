"""Predictions for a lazy table, a piece at a time, so that neither is ever held whole."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from logitfold.arrays import Floats, Ints
from logitfold.errors import LogitfoldError
from logitfold.model.fitted import FittedModel
from logitfold.model.surprises import Expectations, expectations_of
from logitfold.notes import Note, listed, warn
from logitfold.tables.frames import conform_in_memory
from logitfold.tables.large.pieces import Piece, as_pieces
from logitfold.tables.lazy import is_lazy
from logitfold.tables.levels import level_text


class _Scored(NamedTuple):
    carried: pl.DataFrame | None
    probabilities: Floats
    surprises: Ints | None
    notes: list[Note]


def predict_batches(model: Any, X: Any, carry: Sequence[str] = ()) -> Iterator[pl.DataFrame]:
    """Score a `LazyFrame` or a Dask collection in one pass, keeping neither it nor the results.

    Yields Polars frames in row order, with the columns of X named in `carry`, then `prediction`
    and `p_<class>` for each class. Notes are issued as warnings after the last frame.
    """
    if not is_lazy(X):
        raise LogitfoldError(
            f"X must be a Polars LazyFrame or a Dask collection, not a {type(X).__name__}. "
            "Use predict_proba for a table in memory."
        )
    fitted, notes = model.model_, list[Note]()
    for scored in scored_frames(fitted, X, notes, [carry] if isinstance(carry, str) else carry):
        yield prediction_frame(fitted, *scored)
    warn(notes)


def prediction_frame(
    model: FittedModel, carried: pl.DataFrame, probabilities: Floats
) -> pl.DataFrame:
    """The carried columns, then `prediction` and `p_<class>` for each class."""
    classes = [level_text(label) for label in model.classes.tolist()]
    labels = model.classes if model.classes.dtype.kind in "iu" else classes
    added = [pl.Series("prediction", labels).gather(model.decide(probabilities))]
    added += [pl.Series(f"p_{name}", probabilities[:, k]) for k, name in enumerate(classes)]
    if clashes := [column.name for column in added if column.name in carried.columns]:
        raise LogitfoldError(
            f"{listed(clashes)} cannot be carried, since the output has that column already. "
            "Leave it out."
        )
    return pl.DataFrame([*carried, *added])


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
