"""Logistic regression for real tables, with fast and exact cross-validation."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from logitfold.errors import LogitfoldError, LogitfoldWarning, SeparationError
from logitfold.notes import Note

if TYPE_CHECKING:
    from logitfold import plot
    from logitfold.assess.compare import Comparison, compare
    from logitfold.assess.evaluate import evaluate
    from logitfold.assess.evaluation import Evaluation
    from logitfold.estimators.gradient import GradientClassifier, textbook
    from logitfold.estimators.loading import load
    from logitfold.estimators.logit import LogitClassifier
    from logitfold.estimators.path import path
    from logitfold.infer.odds import OddsRatios, odds_ratios
    from logitfold.model.lasso_path import LassoPath
    from logitfold.model.streamed import predict_batches
    from logitfold.present.report import report
    from logitfold.tables.files.read import read_table
    from logitfold.tables.survey.inspection import Inspection, inspect_table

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

# Names load on first use, so that a command pays only for the libraries that it needs.
_HOMES = {
    "Comparison": "assess.compare",
    "Evaluation": "assess.evaluation",
    "GradientClassifier": "estimators.gradient",
    "Inspection": "tables.survey.inspection",
    "LassoPath": "model.lasso_path",
    "LogitClassifier": "estimators.logit",
    "OddsRatios": "infer.odds",
    "compare": "assess.compare",
    "evaluate": "assess.evaluate",
    "inspect_table": "tables.survey.inspection",
    "load": "estimators.loading",
    "odds_ratios": "infer.odds",
    "path": "estimators.path",
    "predict_batches": "model.streamed",
    "read_table": "tables.files.read",
    "report": "present.report",
    "textbook": "estimators.gradient",
}


def __getattr__(name: str) -> Any:
    if name == "plot":
        return import_module("logitfold.plot")
    if name not in _HOMES:
        raise AttributeError(f"module 'logitfold' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"logitfold.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
