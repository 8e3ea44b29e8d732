"""Fitting with a lasso or elastic net penalty."""

from logitfold.model.dataset import Dataset
from logitfold.model.fitted import FittedModel
from logitfold.model.settings import Settings
from logitfold.solve.problem import Problem


def train_lasso(settings: Settings, dataset: Dataset, problem: Problem) -> FittedModel:
    raise NotImplementedError
