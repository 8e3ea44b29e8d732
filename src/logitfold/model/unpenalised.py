"""Fitting with no penalty, as the limit of ridge."""

import numpy as np

from logitfold.errors import SeparationError
from logitfold.model.dataset import Dataset
from logitfold.model.fitted import FittedModel, model_on_design, symmetric
from logitfold.model.settings import Settings
from logitfold.solve.minimise import minimise
from logitfold.solve.problem import Problem
from logitfold.solve.redundancy import least_penalised, pinned, unseen_directions


def train_unpenalised(
    settings: Settings, dataset: Dataset, problem: Problem, firth_if_separated: bool
) -> FittedModel:
    directions = unseen_directions(problem)
    (fit,) = minimise(pinned(problem, directions))
    if not fit.converged:
        raise SeparationError("The classes are separated, so no unpenalised fit exists.")
    coefs = symmetric(least_penalised(problem, directions, fit.coefs))
    return model_on_design(settings, problem.design, dataset.classes, coefs, np.inf)
