"""Fitting a ridge model with too many terms for a Hessian."""

from logitfold.model.dataset import Dataset
from logitfold.model.fitted import FittedModel
from logitfold.model.settings import Settings
from logitfold.solve.problem import Problem


def is_wide(problem: Problem) -> bool:
    return False


def train_wide(settings: Settings, dataset: Dataset, problem: Problem) -> FittedModel:
    raise NotImplementedError
