"""Logistic regression for real tables, with fast and exact cross-validation."""

from logitfold.errors import LogitfoldError, LogitfoldWarning, SeparationError
from logitfold.notes import Note
lazy from logitfold import plot
lazy from logitfold.assess.compare import Comparison, compare
lazy from logitfold.assess.evaluate import evaluate
lazy from logitfold.assess.evaluation import Evaluation
lazy from logitfold.estimators.gradient import GradientClassifier, textbook
lazy from logitfold.estimators.loading import load
lazy from logitfold.estimators.logit import LogitClassifier
lazy from logitfold.estimators.path import path
lazy from logitfold.infer.odds import OddsRatios, odds_ratios
lazy from logitfold.model.lasso_path import LassoPath
lazy from logitfold.model.streamed import predict_batches
lazy from logitfold.present.report import report
lazy from logitfold.tables.files.read import read_table
lazy from logitfold.tables.survey.inspection import Inspection, inspect_table

__version__ = "0.1.0"

__all__ = [
    "Comparison",
    "Evaluation",
    "GradientClassifier",
    "Inspection",
    "LassoPath",
    "LogitClassifier",
    "LogitfoldError",
    "LogitfoldWarning",
    "Note",
    "OddsRatios",
    "SeparationError",
    "compare",
    "evaluate",
    "inspect_table",
    "load",
    "odds_ratios",
    "path",
    "plot",
    "predict_batches",
    "read_table",
    "report",
    "textbook",
]
