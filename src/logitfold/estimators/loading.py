"""A saved model, back as the estimator that wrote it."""

import os

from logitfold.estimators.base import Classifier
from logitfold.estimators.logit import LogitClassifier
from logitfold.model.file import load_model


def load(path: str | os.PathLike[str]) -> Classifier:
    """Read a model file. It is plain JSON, so loading runs no code from it."""
    model = load_model(path)
    arguments = {name: value for name, value in vars(model.settings).items() if name != "steps"}
    if model.settings.categorical is not None:
        arguments["categorical"] = list(model.settings.categorical)
    estimator = LogitClassifier(**arguments)
    estimator.model_ = model
    return estimator
