"""The lasso path of an estimator."""

from collections.abc import Sequence
from typing import Any

from logitfold.arrays import Floats
from logitfold.errors import LogitfoldTypeError
from logitfold.estimators.logit import LogitClassifier
from logitfold.model.dataset import as_dataset
from logitfold.model.lasso_path import LassoPath, lasso_path
from logitfold.notes import warn


def path(
    model: LogitClassifier,
    X: Any,
    y: Any,
    *,
    Cs: Sequence[float] | Floats | int | None = None,
    held_out: bool = True,
    sample_weight: Any = None,
    groups: Any = None,
) -> LassoPath:
    """The coefficients of a lasso or elastic net from the empty model to a weak penalty.

    Parameters
    ----------
    model : a `LogitClassifier` whose `l1_ratio` is above 0. It is not changed.
    Cs : values of C, or how many to spread along the path. By default, 100.
    held_out : also give the log loss on inner folds, and the C that they choose. That loss guides
        the choice and so flatters it: `evaluate` gives the honest figure.
    """
    if not isinstance(model, LogitClassifier):
        raise LogitfoldTypeError(
            f"model must be a LogitClassifier, but it is a {type(model).__name__}. "
            "Pass LogitClassifier(l1_ratio=1)."
        )
    settings = model.settings()
    dataset = as_dataset(X, y, sample_weight, groups, settings.categorical)
    warn(dataset.notes)
    return lasso_path(settings, dataset, Cs, held_out)
