"""Pictures of models and of their evaluations.

Every function draws on `ax`, or on a new figure, and returns the Matplotlib axes.
"""

from logitfold.present.plots.boundary import boundary
from logitfold.present.plots.estimates import epochs, folds
from logitfold.present.plots.forest import odds
from logitfold.present.plots.held_out import calibration, confusion, precision_recall, roc
from logitfold.present.plots.penalty import choice_of_C, path
from logitfold.present.plots.saving import check_path, save
from logitfold.present.plots.training import loss, sigmoid, weights

__all__ = [
    "boundary",
    "calibration",
    "check_path",
    "choice_of_C",
    "confusion",
    "epochs",
    "folds",
    "loss",
    "odds",
    "path",
    "precision_recall",
    "roc",
    "save",
    "sigmoid",
    "weights",
]
