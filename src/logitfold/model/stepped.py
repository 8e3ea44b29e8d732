"""Fitting by gradient steps."""

from logitfold.model.dataset import Dataset
from logitfold.model.fitted import FittedModel
from logitfold.model.settings import Settings


def train_by_steps(settings: Settings, dataset: Dataset) -> FittedModel:
    raise NotImplementedError
