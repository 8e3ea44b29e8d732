"""Fitting by gradient steps: a whole table at once, or more rows for a model that has some."""

from dataclasses import replace
from typing import Any

from logitfold.model.dataset import Dataset
from logitfold.model.fitted import FittedModel
from logitfold.model.gradient.online import OnlineTrainer
from logitfold.model.gradient.review import review, review_epochs
from logitfold.model.gradient.trainer import Trainer
from logitfold.model.settings import Settings
from logitfold.solve.gradient.counts import ROWS
from logitfold.tables.frames import conform
from logitfold.tables.lazy import require_memory

_ROWS_FOR_A_RANGE = 30


def train_by_steps(settings: Settings, dataset: Dataset) -> FittedModel:
    require_memory(dataset.columns, "Training by gradient steps")
    trainer = Trainer(settings, dataset.classes)
    epochs = trainer.steps.epochs_for(len(dataset))
    sample = trainer.learn(dataset, epochs, tracks_loss=False)
    trainer.count_rows_once(epochs)
    notes = review(trainer, sample) or review_epochs(trainer, sample)
    return trainer.model(tuple(notes), sample.losses)


def update(model: FittedModel, X: Any, y: Any, sample_weight: Any = None) -> FittedModel:
    """The model after one more epoch, on new rows. Its notes are those of this update."""
    trainer = OnlineTrainer.resuming(model, model.settings)
    notes = trainer.learn_chunk(X, y, sample_weight)
    if model.checkpoint and model.checkpoint.counts[ROWS] >= _ROWS_FOR_A_RANGE:
        _, surprises = model.probabilities(conform(X, model.encoding.schema)[0])
        notes += [note for note in surprises if note.code == "out-of-range"]
    return replace(trainer.current(), notes=tuple(notes))
