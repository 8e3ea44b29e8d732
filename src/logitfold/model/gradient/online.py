"""Learning from rows as they come: a chunk at a time, or, far more quickly, one row of numbers."""

import copy
from collections.abc import Set
from dataclasses import replace
from typing import Any

import numpy as np

from logitfold.arrays import frozen
from logitfold.design.block import dense_block
from logitfold.errors import LogitfoldError
from logitfold.model.fitted import FittedModel
from logitfold.model.gradient.growth import as_chunk
from logitfold.model.gradient.review import review
from logitfold.model.gradient.sorted_rows import SORTED, is_sorted
from logitfold.model.gradient.trainer import NO_WEIGHTS, Trainer, plan_of
from logitfold.model.settings import Settings, require
from logitfold.notes import Note, listed
from logitfold.solve.gradient.counts import CHANGES, LAST_CLASS, MASS, ROWS, STEPS, TOTAL
from logitfold.solve.gradient.scaling import HIGHS, MEANS, OBSERVED, absorb
from logitfold.tables.labels import encode_labels
from logitfold.tables.lazy import require_memory

_SAFE_STEP = 100.0  # with finite values, no number of such steps can overflow
_ROWS_TO_JUDGE = 100


class OnlineTrainer:
    """A call that fails changes nothing. The model is built only when it is asked for."""

    def __init__(self, settings: Settings, classes: Any, model: FittedModel | None = None) -> None:
        self._trainer = Trainer(settings, classes, model)
        self._model = model
        self._lane: _Lane | None = None
        self._kept: dict[str, Any] = (
            {"threshold": model.threshold, "origin": model.origin} if model else {}
        )
        self._notes = {note.code: note for note in model.notes} if model else {}

    @classmethod
    def starting(cls, settings: Settings, classes: Any, notes: list[Note]) -> OnlineTrainer:
        """`notes` are given out with the first chunk's."""
        online = cls(settings, None if classes is None else _sorted_classes(classes))
        online._notes = {note.code: note for note in notes}
        return online

    @classmethod
    def resuming(cls, model: FittedModel, settings: Settings) -> OnlineTrainer:
        if model.checkpoint is None:
            raise LogitfoldError(
                "This model was solved exactly, and only one trained by gradient steps can be "
                "updated. Fit it again on all the rows, or train it with GradientClassifier "
                "(--trainer gradient)."
            )
        for name in ("fit_intercept", "standardize", "missing", "categorical"):
            if (new := getattr(settings, name)) != (old := getattr(model.settings, name)):
                raise LogitfoldError(
                    f"{name} is {new!r}, but the model has been learning with {old!r}. "
                    "Change it back, or start again with fit."
                )
        return cls(settings, model.classes, model)

    def check_classes(self, classes: Any) -> None:
        """Refuse a list of classes that is not the model's."""
        known = self._trainer.classes.tolist()
        given = classes.tolist() if type(classes) is np.ndarray else classes
        if type(given) in (list, tuple, range) and list(given) == known:
            return
        if (given := _sorted_classes(given).tolist()) != known:
            raise LogitfoldError(
                f"classes lists {listed(given, 10)}, but the model has {listed(known, 10)}. "
                "To change them, start again with a new model."
            )

    def current(self) -> FittedModel:
        if self._model is None:
            notes = {SORTED.code: SORTED} if is_sorted(self._trainer.state) else {}
            model = self._trainer.model(tuple((notes | self._notes).values()))
            self._model = replace(model, **self._kept) if self._kept else model
        return self._model

    def learn_chunk(self, X: Any, y: Any, sample_weight: Any) -> list[Note]:
        """Take one epoch over the rows, and return what the user should know about them."""
        require_memory(X, "Training by gradient steps")
        trainer = copy.copy(self._trainer)
        schema = None if trainer.is_new else trainer.encoding.schema
        chunk = as_chunk(trainer.settings, schema, trainer.classes, X, y, sample_weight)
        notes = list(chunk.notes)
        if trainer.is_new:
            if not len(chunk):
                raise LogitfoldError("No row has a label and a weight. Start with one that has.")
            trainer.classes = chunk.classes
            notes += self._notes.values()
        else:
            trainer.state = trainer.state.copy()
        if len(chunk):
            sample = trainer.learn(chunk, 1, tracks_loss=True)
            # The loss on a few rows, or on some of the classes, says little about the model.
            is_telling = len(chunk) >= _ROWS_TO_JUDGE and chunk.class_totals().all()
            if is_telling or trainer.steps.step_size > _SAFE_STEP:
                notes += review(trainer, sample)
        self._trainer, self._model, self._lane = trainer, None, None
        self._notes |= {note.code: note for note in notes}
        return notes

    def learn_row(self, X: Any, y: Any) -> bool:
        """Do the same for one row of plain numbers. False means that `learn_chunk` must."""
        if self._lane is None:
            self._lane = _Lane(self._trainer)
        if learnt := self._lane.learn(X, y):
            self._model = None
        return learnt

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_lane": None}  # a copy of its views would share no memory


def _sorted_classes(classes: Any) -> Any:
    classes = list(classes) if isinstance(classes, Set) else classes
    require(np.ndim(classes) == 1, "classes", classes, "a list of every class")
    return encode_labels(classes, len(classes))[1]


class _Lane:
    """Everything that one row's step needs, made ready once."""

    def __init__(self, trainer: Trainer) -> None:
        self.trainer, self.shape = trainer, None
        if trainer.is_new or trainer.settings.class_weight is not None:
            return
        encoding = trainer.encoding
        if encoding.gap_levels or trainer.steps.step_size > _SAFE_STEP:
            return
        self.shape = (1, encoding.numbers)
        self.places = {label: place for place, label in enumerate(trainer.classes.tolist())}
        self.labels = [frozen([place], np.int32) for place in self.places.values()]
        self.moments = np.zeros((5, encoding.numbers))
        self.moments[OBSERVED] = 1.0
        self.values = self.moments[MEANS : HIGHS + 1]
        self.row = self.values[0]
        self.block = dense_block(self.values[:1], encoding.width, encoding.intercept)
        self.sums = list(trainer.state.class_sums[:, : encoding.numbers])
        self.plan = plan_of(trainer.settings, 1, encoding.width, trainer.recorder.stride, True)

    def learn(self, X: Any, y: Any) -> bool:
        if type(X) is not np.ndarray or X.shape != self.shape or X.dtype.kind not in "fiu":
            return False
        labels = y.tolist() if type(y) is np.ndarray else y
        try:
            place = self.places[labels[0]] if type(labels) is list and len(labels) == 1 else -1
        except KeyError, TypeError:
            return False
        trainer = self.trainer
        _, moments, class_totals, _, counts = trainer.state
        if place < 0 or not trainer.recorder.has_room(counts.item(STEPS) + 1):
            return False
        self.values[:] = X
        total = counts.item(TOTAL) + 1
        length = absorb(
            moments, self.moments, total, trainer.scaled, trainer.centred, trainer.scaling
        )
        if length < 0:
            return False
        trainer.length = length + trainer.encoding.intercept
        class_totals[place] = class_totals.item(place) + 1
        counts[ROWS], counts[TOTAL] = counts.item(ROWS) + 1, total
        counts[MASS] = counts.item(MASS) + 1
        counts[CHANGES] = counts.item(CHANGES) + (place != counts.item(LAST_CLASS))
        counts[LAST_CLASS] = place
        self.sums[place] += self.row
        trainer.run(self.block, self.labels[place], NO_WEIGHTS, self.plan, 1, trainer.scaling)
        return True
