"""Fitting one model, by whichever method its settings and the table call for."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from logitfold.model.dataset import Dataset
from logitfold.model.fitted import FittedModel, model_on_design
from logitfold.model.posing import pose
from logitfold.model.ridge import train_ridge
from logitfold.model.settings import Settings
from logitfold.model.wide import is_wide, train_wide
from logitfold.notes import Note
from logitfold.tables.labels import find_class
from logitfold.threads import using_threads
lazy from logitfold.model.gradient.fitting import train_by_steps
lazy from logitfold.model.lasso import train_lasso
lazy from logitfold.model.unpenalised import train_unpenalised

REWEIGHTED = Note(
    "reweighted",
    "Class weights move the probabilities away from the true rates, so do not read them as risks. "
    "To catch more of a rare class with honest probabilities, lower the threshold instead.",
)


def fit_model(settings: Settings, dataset: Dataset) -> FittedModel:
    """The model that a user asked for: it knows only the levels and classes that it saw."""
    model = train(settings, dataset.compacted())
    notes = (*dataset.notes, *model.notes, *[REWEIGHTED] * (settings.class_weight is not None))
    return replace(model, notes=notes) if notes else model


def train(settings: Settings, dataset: Dataset, firth_if_separated: bool = False) -> FittedModel:
    """A model with the data set's own levels and classes. An absent class gets probability 0."""
    with using_threads(settings.n_jobs):
        if dataset.weights is not None:
            dataset = dataset.reweighted(np.ones(len(dataset)))
        if len(present := np.flatnonzero(dataset.class_totals())) == len(dataset.classes):
            return _train(settings, dataset, firth_if_separated)
        if isinstance(settings.class_weight, Mapping):
            weights = settings.class_weight.items()
            kept = {
                k: w
                for k, w in weights
                if find_class(dataset.classes, k, "class_weight") in present
            }
            settings = replace(settings, class_weight=kept)
        model = _train(settings, dataset.with_classes(present), firth_if_separated)
        return replace(model, classes=dataset.classes, present=present)


def _train(settings: Settings, dataset: Dataset, firth_if_separated: bool) -> FittedModel:
    if settings.steps is not None and len(dataset.classes) > 1:
        return train_by_steps(settings, dataset)
    problem = pose(settings, dataset)
    if len(dataset.classes) == 1:
        coefs = np.zeros((1, problem.design.encoding.width))
        return model_on_design(settings, problem.design, dataset.classes, coefs, np.nan)
    if settings.unpenalised:
        return train_unpenalised(settings, dataset, problem, firth_if_separated)
    if settings.l1_ratio > 0:
        return train_lasso(settings, dataset, problem)
    if is_wide(problem):
        return train_wide(settings, dataset, problem)
    return train_ridge(settings, dataset, problem)
