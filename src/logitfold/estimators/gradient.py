"""Logistic regression, trained by gradient steps."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self

from logitfold.estimators.base import Classifier
from logitfold.model.fitted import FittedModel
from logitfold.model.gradient.history import History
from logitfold.model.gradient.online import OnlineTrainer
from logitfold.model.gradient.recipes import arguments_of, check_names, recipe
from logitfold.model.settings import Missing, Order, Schedule, Settings, Start, Steps
from logitfold.model.train import REWEIGHTED
from logitfold.notes import warn


class GradientClassifier(Classifier):
    """The model of `LogitClassifier`, trained by steps that can go on as new rows come.

    Parameters
    ----------
    C : float
        The inverse of the ridge penalty's strength. `numpy.inf` means no penalty.
    epochs : int or None
        Passes over the rows in `fit`. `None` is a million visits to rows, in 10 to 1,000 epochs.
    batch_size : int or "all"
        Rows per step. Their gradients are summed.
    order : "shuffled", "given", "once" or "book"
        A new permutation each epoch; the rows as they are; one permutation for every epoch; or
        the slipped sampling of *Machine Learning in Action*, which misses half of the rows.
    start : "zeros" or "ones"
        The first weights.
    step : float or None
        The step size. `None` is 2.5 for the adaptive schedule, and 0.01 for the others.
    schedule : "adaptive", "constant" or "annealed"
        `step` over the root of the sum of squared gradients so far; `step` itself; or
        `step + 4 / (1 + epoch + i)` at step `i` of an epoch.
    average : bool or None
        Predict with a running average of the weights. `None` does so for the adaptive schedule.
    fit_intercept : bool
        Without an intercept the columns are not centred either.
    standardize : bool
        Step, and penalise, on centred and scaled numbers. Otherwise they are taken as they are.
    missing, categorical, class_weight, n_jobs
        As for `LogitClassifier`.
    random_state : int
        Seeds the order of the rows.
    """

    _online: OnlineTrainer | None = None

    def __init__(
        self,
        C: float = 1.0,
        *,
        epochs: int | None = None,
        batch_size: int | Literal["all"] = 1,
        order: Order = "shuffled",
        start: Start = "zeros",
        step: float | None = None,
        schedule: Schedule = "adaptive",
        average: bool | None = None,
        fit_intercept: bool = True,
        standardize: bool = True,
        missing: Missing = "indicator",
        categorical: Iterable[str | int] | None = None,
        class_weight: Mapping[Any, float] | Literal["balanced"] | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.epochs = epochs
        self.batch_size = batch_size
        self.order = order
        self.start = start
        self.step = step
        self.schedule = schedule
        self.average = average
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.missing = missing
        self.categorical = categorical
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs

    def settings(self) -> Settings:
        steps = Steps(**{name: getattr(self, name) for name in Steps.__dataclass_fields__})
        return self._shared_settings(steps=steps)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Take one epoch over new rows, from where the last call, `fit` or a saved model stopped.

        Means and deviations are running ones, and new levels and gap flags are added. The first
        call needs `classes` unless its rows have them all.
        """
        online = self._online or self._resume(classes)
        if classes is not None:
            online.check_classes(classes)
        if sample_weight is not None or not online.learn_row(X, y):
            notes = online.learn_chunk(X, y, sample_weight)
            self._online = online
            warn(notes)
        elif online is not self._online:
            self._online = online
        return self

    def _resume(self, classes: Any) -> OnlineTrainer:
        if self._model is None:
            notes = [] if self.class_weight is None else [REWEIGHTED]
            return OnlineTrainer.starting(self.settings(), classes, notes)
        return OnlineTrainer.resuming(self._model, self.settings())

    def __setattr__(self, name: str, value: Any) -> None:
        # A changed argument applies from the next call on.
        if self._online is not None and name != "_online":
            model, self._online = self._online.current(), None
            self._model = model
        super().__setattr__(name, value)

    def _current(self) -> FittedModel | None:
        return self._model if self._online is None else self._online.current()

    @property
    def history_(self) -> History:
        """The weights and the loss along the way: `steps`, `terms`, `weights` and `losses`."""
        if (history := self.model_.history) is None:
            raise AttributeError("A model file keeps no history. It starts again with partial_fit.")
        return history


def textbook(name: str, **overrides: Any) -> GradientClassifier:
    """The trainer `batch`, `stochastic`, `annealed` or `online`, exactly as it is taught.

    Each takes the columns raw, fills gaps with 0 and has no penalty. `overrides` are arguments of
    `GradientClassifier`.
    """
    arguments = arguments_of(recipe(name))
    check_names(overrides, arguments)
    estimator = GradientClassifier(**arguments | overrides)
    estimator.settings()  # a wrong value is refused here, where it was written
    return estimator
