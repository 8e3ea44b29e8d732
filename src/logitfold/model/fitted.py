"""A fitted model, and its predictions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from logitfold.arrays import Bools, Floats, Ints, frozen
from logitfold.design.encoding import Encoding
from logitfold.design.matrix import Design
from logitfold.model.gradient.checkpoint import Checkpoint
from logitfold.model.gradient.history import History
from logitfold.model.origin import Origin
from logitfold.model.plain_scores import score_plainly
from logitfold.model.settings import Settings
from logitfold.model.surprises import Expectations, expectations_of
from logitfold.notes import Note
from logitfold.solve.loss import log_softmax, softmax
from logitfold.tables.columns import Columns, Source
from logitfold.threads import using_threads

SMALL_TABLE = 1 << 14  # values: not worth a thread
_FEW_TERMS = 1 << 12  # past this many products, BLAS scores several classes more quickly
_MODEST_OFFSET = 100  # ranges from zero: subtracting such a centre gains no accuracy


@dataclass(frozen=True)
class FittedModel:
    settings: Settings
    encoding: Encoding
    classes: Any
    coefs: Floats
    """On the encoding's terms: one row for two classes, and otherwise a row for each."""
    C: float
    lows: Floats
    highs: Floats
    """The range of each number in training."""
    notes: tuple[Note, ...] = ()
    present: Ints | None = None
    """The classes that `coefs` covers, if the training rows lacked some."""
    threshold: float = 0.5
    """With two classes, the second is predicted when its probability is above this."""
    origin: Origin | None = None
    checkpoint: Checkpoint | None = None
    """Where a gradient trainer stopped."""
    history: History | None = None
    """The way that a gradient trainer came. A model file does not keep it."""

    @cached_property
    def slopes(self) -> Floats:
        """The coefficient of every term but the intercept, in the data's units."""
        return self.coefs[:, : self.encoding.width - self.encoding.intercept]

    @cached_property
    def intercepts(self) -> Floats:
        """In the data's units: the score when every number is 0."""
        centred = self.coefs[:, -1] if self.encoding.intercept else np.zeros(len(self.coefs))
        return centred - self.coefs[:, : self.encoding.numbers] @ self.encoding.centres

    def log_probabilities(self, columns: Source) -> Floats:
        """Rows by classes."""
        return self.apply(columns, log_softmax)[0]

    def probabilities(self, columns: Source) -> tuple[Floats, list[Note]]:
        """Rows by classes, with notes on what the model had not seen in training."""
        return self.apply(columns, to_probabilities)

    def decide(self, probabilities: Floats) -> Ints:
        """The place of each row's predicted class."""
        if probabilities.shape[1] == 2:
            return (probabilities[:, 1] > self.threshold).astype(np.intp)
        return probabilities.argmax(axis=1)

    def apply(
        self, columns: Source, finish: Callable[[Floats], Floats]
    ) -> tuple[Floats, list[Note]]:
        """Score rows, and pass the scores (classes by rows) through `finish`."""
        work = partial(self._apply_to_block, finish)
        if isinstance(columns, Columns) and columns.stored_values <= SMALL_TABLE:
            values, surprises = work(columns)
        else:
            values = np.empty((len(columns), len(self.classes)))
            with using_threads(self.settings.n_jobs):
                found = [each for each in columns.blocks().fill(work, values) if each is not None]
            surprises = np.sum(found, axis=0) if found else None
        notes = [] if surprises is None else self._expectations.report(columns, surprises)
        return np.ascontiguousarray(values), notes

    def apply_plainly(self, X: Any, finish: Callable[[Floats], Floats]) -> Floats | None:
        """The same for a block's worth of numbers that need no note and no filling; else None."""
        if self._plain is None or type(X) is not np.ndarray or X.dtype.kind not in "fiu":
            return None
        limits, coefs = self._plain
        if X.shape[1:] != limits.shape[1:] or (len(coefs) > 1 and X.size * len(coefs) > _FEW_TERMS):
            return None
        scores = np.zeros((len(self.classes), len(X)))
        if not score_plainly(frozen(X), limits, coefs, scores):
            return None
        return finish(scores).T

    @cached_property
    def _plain(self) -> tuple[Floats, Floats] | None:
        encoding, expected = self.encoding, self._expectations
        if encoding.gap_levels or self.present is not None:
            return None
        coefs = np.zeros((len(self.coefs), encoding.numbers + 1))
        coefs[:, :-1] = self.coefs[:, : encoding.numbers]
        coefs[:, -1] = self.coefs[:, -1] if encoding.intercept else 0.0
        return np.array([encoding.centres, expected.floors, expected.ceilings]), coefs

    def _apply_to_block(
        self, finish: Callable[[Floats], Floats], columns: Columns
    ) -> tuple[Floats, Ints | None]:
        if (plain := self.apply_plainly(columns.numbers, finish)) is not None:
            return plain, None
        has_gaps, surprises = self._expectations.check(columns)
        if surprises is not None and surprises[-1].any():  # values that will be refused
            return np.zeros((len(columns), len(self.classes))), surprises
        model = self._uncentred if columns.is_sparse else self
        products = model.encoding.block(columns, has_gaps).times(model._coefs_by_term).T
        scores = np.zeros((max(2, len(products)), len(columns)))
        scores[-len(products) :] = products
        if self.present is not None:
            scores, found = np.full((len(self.classes), len(columns)), -np.inf), scores
            scores[self.present] = found[: len(self.present)]
        return finish(scores).T, surprises

    @cached_property
    def _coefs_by_term(self) -> Floats:
        return np.ascontiguousarray(self.coefs.T)

    @cached_property
    def _expectations(self) -> Expectations:
        return expectations_of(self.encoding, self.lows, self.highs, self.settings.missing)

    @cached_property
    def _uncentred(self) -> FittedModel:
        """The same model for sparse rows, which cannot be shifted."""
        return self.recentred(np.zeros(self.encoding.numbers))

    def recentred(self, centres: Floats) -> FittedModel:
        """The same model, with other numbers subtracted from the columns."""
        coefs = self.coefs.copy()
        coefs[:, -1] += coefs[:, : len(centres)] @ (centres - self.encoding.centres)
        return replace(self, encoding=replace(self.encoding, centres=centres), coefs=coefs)


def to_probabilities(scores: Floats) -> Floats:
    softmax(scores)
    return scores


def symmetric(contrasts: Floats) -> Floats:
    """Coefficients against the first class, as those of the symmetric softmax."""
    if len(contrasts) == 1:
        return contrasts
    coefs = np.vstack([np.zeros(contrasts.shape[1]), contrasts])
    return coefs - coefs.mean(axis=0)


def model_on_design(
    settings: Settings, design: Design, classes: Any, coefs: Floats, C: float
) -> FittedModel:
    """The model whose coefficients on `design` are `coefs`, with gaps taking the training mean."""
    encoding, means, summary = design.encoding, design.moments.means[0], design.summary
    coefs, count, gapped = coefs.copy(), encoding.numbers, encoding.gapped
    if settings.missing != "zero":
        coefs[:, count : count + len(gapped)] -= coefs[:, gapped] * means[gapped]
        encoding = replace(encoding, fills=encoding.centres + means)
    empty = summary.lows > summary.highs
    lows, highs = np.where(empty, 0.0, summary.lows), np.where(empty, 0.0, summary.highs)
    model = FittedModel(settings, encoding, classes, coefs, float(C), lows, highs)
    return model.recentred(encoding.centres * is_distant(encoding.centres, lows, highs))


def is_distant(centres: Floats, lows: Floats, highs: Floats) -> Bools:
    """Which columns need their centre. The others can be scored where they lie, without a copy."""
    return np.abs(centres) > _MODEST_OFFSET * (highs - lows)
