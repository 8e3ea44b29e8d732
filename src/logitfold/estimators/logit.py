"""Logistic regression, solved exactly."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from logitfold.estimators.base import Classifier
from logitfold.model.settings import Missing, Settings


class LogitClassifier(Classifier):
    """Logistic regression that takes a table as it is: raw units, gaps and categories.

    Parameters
    ----------
    C : float or "auto"
        The inverse of the penalty's strength: scikit-learn's `1 / alpha`. "auto" chooses it from
        the training rows, and `numpy.inf` means no penalty.
    l1_ratio : float
        0 is ridge, 1 is the lasso, and values between are the elastic net.
    fit_intercept : bool
        Without an intercept the columns are not centred either, so `intercept_` is 0.
    standardize : bool
        Penalise each number's coefficient per standard deviation, so that units do not matter.
    missing : "indicator", "zero" or "error"
        Fill gaps with the mean and add a flag; fill them with 0; or refuse them.
    categorical : names, or positions from 0
        Columns of numbers that are codes. Text and booleans are always categories.
    class_weight : dict, "balanced" or None
        Weights on the loss of each class.
    random_state : int
        Seeds the inner folds, where those choose C.
    n_jobs : int or None
        The most threads to use. `None` follows the BLAS limit, and -1 is every core.
    """

    def __init__(
        self,
        C: float | Literal["auto"] = "auto",
        *,
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        standardize: bool = True,
        missing: Missing = "indicator",
        categorical: Iterable[str | int] | None = None,
        class_weight: Mapping[Any, float] | Literal["balanced"] | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.missing = missing
        self.categorical = categorical
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs

    def settings(self) -> Settings:
        return self._shared_settings(l1_ratio=self.l1_ratio)
