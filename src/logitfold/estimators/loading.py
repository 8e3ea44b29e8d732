"""A saved model, back as the estimator that wrote it."""

import os

from logitfold.estimators.base import Classifier
from logitfold.estimators.gradient import GradientClassifier
from logitfold.estimators.logit import LogitClassifier
from logitfold.model.gradient.recipes import arguments_of
from logitfold.model.storage.file import load_model


def load(path: str | os.PathLike[str]) -> Classifier:
    """Read a model file. It is plain JSON, so loading runs no code from it."""
    model = load_model(path)
    kind = LogitClassifier if model.settings.steps is None else GradientClassifier
    estimator: Classifier = kind(**arguments_of(model.settings))
    estimator.model_ = model
    return estimator
