"""What users hand to a plot or a report, in the forms that the drawing code takes."""

from typing import Any

from logitfold.assess.compare import Comparison
from logitfold.assess.evaluation import Evaluation
from logitfold.assess.learners import settings_of
from logitfold.errors import LogitfoldError, LogitfoldTypeError
from logitfold.model.dataset import Dataset, as_dataset
from logitfold.model.fitted import FittedModel
from logitfold.model.settings import Settings


def first_evaluation(result: Any) -> Evaluation:
    """An evaluation itself, or a comparison's first model under its first method."""
    if isinstance(result, Comparison):
        return result[result.models[0], result.methods[0]]
    if not isinstance(result, Evaluation):
        raise LogitfoldTypeError(
            f"This plot takes the result of evaluate or compare, not a {type(result).__name__}."
        )
    return result


def fitted_of(model: Any) -> FittedModel | None:
    """The fit inside one of our estimators, or None if it has not been fitted."""
    fitted = getattr(model, "model_", model)
    return fitted if isinstance(fitted, FittedModel) else None


def own_settings(model: Any) -> Settings:
    """The settings of an estimator, fitted or not."""
    if settings := model.settings if isinstance(model, FittedModel) else settings_of(model):
        return settings
    raise LogitfoldTypeError(
        f"This plot takes a LogitClassifier or a GradientClassifier, not a {type(model).__name__}."
    )


def dataset_of(
    settings: Settings, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
) -> Dataset:
    """The user's table checked, unless it already has been."""
    if isinstance(X, Dataset):
        return X
    if y is None:
        raise LogitfoldError("This plot needs the labels too. Pass y after X.")
    return as_dataset(X, y, sample_weight, groups, settings.categorical)


def method_title(result: Evaluation) -> str:
    """Where an evaluation's predictions come from, to follow a comma or "by"."""
    if result.method == "leave-one-out":
        return "leave-one-group-out" if result.grouped else result.method
    names = {"test": "the test rows", "bootstrap": "the bootstrap"}
    return names.get(result.method, f"{result.method} cross-validation")


def line_name(terms: list[str], classes: Any, line: int, lines: int) -> str:
    """The name of one of `lines` coefficients, which run through the terms class by class."""
    label, term = divmod(int(line), len(terms))
    return terms[term] if lines == len(terms) else f"{terms[term]}, for {classes[label]}"
